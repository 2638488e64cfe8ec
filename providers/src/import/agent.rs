//! Agents, from any tool's form.

use serde_json::{Map, Value};
use teamai_documents::Select;
use teamai_schemas::{Agent, Kind};

use super::{Fields, Imported, Item, Reading, ToolId, agree, document, file_name, fill, markdown};
use crate::output::item;
use crate::reverse::granted;
use crate::shapes::agent::{TOOL_KEYS, plain_agent};
use crate::shapes::frontmatter::one_line;
use crate::{AgentForm, Facts, new_agent, provider};

const KEPT: &str = "so no other tool gets it; add `tools` and remove `targets` to share it";

/// The ending of `file` says which syntax it has.
pub(super) fn form(file: &str, bytes: &[u8]) -> Result<AgentForm, String> {
    // These two say which line is at fault.
    match file.ends_with(".toml") || file.ends_with(".json") {
        true => _ = document(file, bytes)?,
        false => _ = markdown(file, bytes)?,
    }
    AgentForm::read(file, bytes)
}

/// Roo Code lists its agents in one file.
pub(super) fn modes(document: &Value, facts: &Facts<'_>) -> Vec<Imported> {
    let modes = document["customModes"].as_array().into_iter().flatten();
    let one = |mode: &Value| {
        let form = AgentForm::read(".json", mode.to_string().as_bytes()).ok()?;
        let slug = mode["slug"].as_str()?;
        let select = Select::Field { key: "slug".to_owned(), value: slug.to_owned() };
        let (name, entry) = (&file_name(slug), item(&["customModes"], select));
        Some(Imported::of(Kind::Agent, name, read(name, form, "roo", facts), Some(entry)))
    };
    modes.filter_map(one).collect()
}

pub(super) fn read(name: &str, mut form: AgentForm, tool: ToolId, facts: &Facts<'_>) -> Reading {
    if form.instructions.trim().is_empty() {
        return Err("it has no instructions".to_owned());
    }
    let mut item = Item { text: form.instructions.clone(), ..Item::new(Kind::Agent, name, tool) };
    form.fields = item.for_claude(form.fields, |key, _| key == "name" || key == "description");
    item.tool = provider(tool).map_or("claude", |known| known.id);
    // It is the default, and no other tool knows the word.
    form.fields.retain(|key, value| !value.is_null() && (key != "model" || value != "inherit"));
    let edit = new_agent(&form, item.tool, facts)?;
    item.lose(&edit.lost);
    for (keys, value) in edit.set {
        let nest = |inner, key: &String| Value::Object(Map::from_iter([(key.clone(), inner)]));
        if let Some(Value::Object(field)) = value.map(|value| keys.iter().rev().fold(value, nest)) {
            fill(&mut item.fields, field);
        }
    }
    if item.fields.contains_key("targets") {
        item.notes.push(format!("its limit on tools holds only in {}, {KEPT}", item.tool));
    }
    Ok(item)
}

/// `more` starts as the fields of `copy`, and keeps those that `agent` does not imply in its tool.
pub(super) fn is_copy(agent: &Item, more: &mut Fields, copy: &Item, facts: &Facts<'_>) -> bool {
    if one_line(&agent.text) != one_line(&copy.text) {
        return false;
    }
    let there = |item: &Item| {
        let tools = item.fields.get("tools").and_then(Value::as_array);
        let agent = Agent {
            model: item.fields.get("model").and_then(Value::as_str).map(str::to_owned),
            tools: tools.map(|all| all.iter().filter_map(Value::as_str).map(Into::into).collect()),
            ..plain_agent("-".to_owned(), item.text.clone())
        };
        AgentForm::of(&agent, copy.tool, facts).unwrap_or_default().fields
    };
    let (implied, own) = (there(agent), there(copy));
    // A tool's names are coarser than Claude Code's, so the lists are compared in its own.
    if TOOL_KEYS.iter().all(|key| granted(implied.get(*key)) == granted(own.get(*key)))
        && agent.fields.contains_key("tools")
    {
        more.shift_remove("tools");
    }
    if let Some(Value::Object(extras)) =
        more.get_mut("tool_extras").and_then(|extras| extras.get_mut(copy.tool))
    {
        extras.retain(|key, value| implied.get(key) != Some(value));
        if extras.is_empty() {
            more.shift_remove("tool_extras");
        }
    }
    more.shift_remove("targets");
    agree(&agent.fields, more)
}

/// Sends an agent that is kept to some tools also to those that `copy` reaches.
pub(super) fn add_targets(agent: &mut Item, copy: &Item) {
    match (agent.fields.get_mut("targets"), copy.fields.get("targets")) {
        (Some(Value::Array(own)), Some(Value::Array(more))) => {
            own.retain(|tool| !more.contains(tool));
            own.extend(more.iter().cloned());
        }
        _ => _ = agent.fields.shift_remove("targets"),
    }
    if !agent.fields.contains_key("targets") {
        agent.notes.retain(|note| !note.ends_with(KEPT));
    }
}
