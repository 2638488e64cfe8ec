//! The way back: from a tool's copy of a rule or an agent to what the team would write.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use teamai_documents::Format;
use teamai_schemas::{Agent, read_markdown, split_frontmatter};

use crate::shapes::agent::{AgentCopy, Rendered, TOOL_KEYS, plain_agent};
use crate::shapes::rule::SCOPE_LEAD;
use crate::{Facts, Models, provider};

/// The names that a list of `tools` is built from.
const CLAUDE_TOOLS: &[&str] = &[
    "Read",
    "Grep",
    "Glob",
    "Write",
    "Edit",
    "Bash",
    "WebFetch",
    "WebSearch",
    "Task",
    "TodoWrite",
    "Skill",
];
const PROMPT_KEYS: &[&str] = &["developer_instructions", "prompt", "roleDefinition"];

/// A copy of a rule as what a provider put above its body, and that body.
pub fn split_rule(text: &str) -> (&str, &str) {
    let (head, body) = split_frontmatter(text);
    let lead = body.strip_prefix(SCOPE_LEAD).and_then(|rest| rest.split_once("\n\n"));
    lead.map_or((head, body), |(_, body)| (&text[..text.len() - body.len()], body))
}

/// One tool's copy of an agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentForm {
    pub(crate) fields: Map<String, Value>,
    /// With LF line endings, and one at its end.
    pub instructions: String,
}

impl AgentForm {
    /// The ending of `file` says which syntax it has.
    pub fn read(file: &str, bytes: &[u8]) -> Result<Self, String> {
        let document = |format| match teamai_documents::parse(format, bytes) {
            Some(Value::Object(mut fields)) => {
                let prompt = PROMPT_KEYS.iter().find_map(|key| fields.shift_remove(*key));
                Ok((fields, prompt.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned()))
            }
            _ => Err(format!("{file} does not parse")),
        };
        let (fields, text) = match file.rsplit('.').next() {
            Some("toml") => document(Format::Toml)?,
            Some("json") => document(Format::Jsonc)?,
            _ => read_markdown(file, bytes).map_err(|problem| problem.to_string())?,
        };
        Ok(Self { fields, instructions: format!("{}\n", text.replace("\r\n", "\n").trim()) })
    }

    /// How `tool` would have `agent`.
    pub(crate) fn of(agent: &Agent, tool: &str, facts: &Facts<'_>) -> Option<Self> {
        let (tool, models) = (provider(tool)?, Models::default());
        match (tool.agent)(&mut AgentCopy::new("probe", agent, &models, tool.id, facts)).ok()? {
            Rendered::File(name, text) => Self::read(&name, text.as_bytes()).ok(),
            Rendered::Listed(.., value) => Self::read(".json", value.to_string().as_bytes()).ok(),
        }
    }
}

/// What a member changed in the fields of one copy, in the team's terms.
#[derive(Debug, Default)]
pub struct AgentEdit {
    /// Each path of keys in the team's file, with its new value. `None` removes it.
    pub set: Vec<(Vec<String>, Option<Value>)>,
    /// The keys whose change the team's file cannot express.
    pub lost: Vec<String>,
}

/// The three states of a copy.
pub struct AgentForms<'a> {
    pub delivered: &'a AgentForm,
    pub edited: &'a AgentForm,
    /// What would be delivered now.
    pub newest: &'a AgentForm,
}

/// `tools` are those that read the copy, and `agent` is the team's newest. Fails with the reason.
pub fn agent_edit(
    agent: &Agent,
    forms: &AgentForms<'_>,
    tools: &[String],
    facts: &Facts<'_>,
) -> Result<AgentEdit, String> {
    let [old, mine, newest] =
        [forms.delivered, forms.edited, forms.newest].map(|form| &form.fields);
    let has_extra =
        |tool: &str, key: &str| agent.extras.get(tool).is_some_and(|own| own.contains_key(key));
    let first = tools.first().map_or("claude", String::as_str);
    let shared_by_editions = first.starts_with("trae") && facts.project().is_some();
    let mut edit = AgentEdit::default();
    for key in old.keys().chain(mine.keys().filter(|key| !old.contains_key(*key))) {
        let (was, is) = (old.get(key), mine.get(key));
        if was == is || newest.get(key) == is {
            continue;
        }
        let tool =
            tools.iter().map(String::as_str).find(|tool| has_extra(tool, key)).unwrap_or(first);
        let is_other = |id: &&str| shared_by_editions && *id != tool && has_extra(id, key);
        if let Some(edition) = ["trae", "trae-cn"].into_iter().find(is_other) {
            let lead = format!("`{key}` comes from tool_extras.{edition}, the other edition");
            return Err(format!("{lead}, and cannot be changed from here"));
        }
        let own = has_extra(tool, key);
        let lists_tools = TOOL_KEYS.contains(&key.as_str()) && !own;
        if lists_tools && let Some(list) = tool_list(agent, key, [was, is], tool, facts) {
            edit.set.push((vec!["tools".to_owned()], list.map(Value::from)));
            continue;
        }
        if newest.get(key) != was {
            return Err(format!("you and the team both changed `{key}`"));
        }
        // A model is the agent's own only where the tool has it as the team wrote it.
        let as_written = was.and_then(Value::as_str) == agent.model.as_deref();
        let plain_model = key == "model" && as_written && (was.is_some() || tool == "claude");
        match key.as_str() {
            "name" | "slug" => edit.lost.push(key.clone()),
            "model" if shared_by_editions => edit.lost.push(key.clone()),
            "description" if is.is_none() => edit.lost.push(key.clone()),
            _ if !own && (key == "description" || plain_model) => {
                edit.set.push((vec![key.clone()], is.cloned()))
            }
            _ => {
                // A null takes away a key that the provider would write.
                let value = is.cloned().or((!own).then_some(Value::Null));
                edit.set.push((["tool_extras", tool, key].map(str::to_owned).into(), value));
            }
        }
    }
    Ok(edit)
}

/// The fields of the team's file for an agent that a member wrote in `tool`, but its instructions.
pub fn new_agent(form: &AgentForm, tool: &str, facts: &Facts<'_>) -> Result<AgentEdit, String> {
    let description = form.fields.get("description").and_then(Value::as_str);
    let description = description.filter(|text| !text.trim().is_empty());
    let description = description.ok_or("it has no description")?.to_owned();
    let agent = plain_agent(description, form.instructions.clone());
    let mut plain = AgentForm::of(&agent, tool, facts).unwrap_or_default();
    // Its name is its file's, and what the provider adds of its own accord it will add again.
    plain.fields.retain(|key, _| form.fields.contains_key(key));
    for key in ["name", "slug", "description"] {
        plain.fields.extend(form.fields.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    let forms = AgentForms { delivered: &plain, edited: form, newest: &plain };
    let mut edit = agent_edit(&agent, &forms, &[tool.to_owned()], facts)?;
    edit.set.insert(0, (vec!["description".to_owned()], Some(agent.description.into())));
    edit.set.extend(kept_limit(form, &edit, tool).map(|(key, to)| (vec![key.into()], Some(to))));
    Ok(edit)
}

/// The field that keeps a limit in the tool's own terms from being lost in the other tools: the
/// `tools` that say it, or else `targets`.
fn kept_limit(form: &AgentForm, edit: &AgentEdit, tool: &str) -> Option<(&'static str, Value)> {
    let says = |key: &str, value: Value| form.fields.get(key) == Some(&value);
    let is_extra = |key: &&str| {
        let sets = |keys: &[String]| keys.len() == 3 && keys[2] == **key;
        edit.set.iter().any(|(keys, value)| sets(keys) && value.is_some())
    };
    let has_list = edit.set.iter().any(|(keys, _)| *keys == ["tools"]);
    let denies = ["disallowedTools", "disallowed-tools", "excludeTools"].iter().any(is_extra);
    if denies || says("permissionMode", "plan".into()) || TOOL_KEYS.iter().any(is_extra) {
        return Some(("targets", vec![tool].into()));
    }
    let reads = says("sandbox_mode", "read-only".into()) || says("readonly", true.into());
    let count = if says("web_search", "disabled".into()) { 3 } else { 4 };
    (reads && !has_list).then(|| ("tools", ["Read", "Grep", "Glob", "WebSearch"][..count].into()))
}

/// The tools that a field grants, in the tool's own names.
pub(crate) fn granted(value: Option<&Value>) -> BTreeSet<String> {
    let names: Vec<&str> = match value {
        Some(Value::String(text)) => text.split(',').collect(),
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
        Some(Value::Object(map)) => {
            map.iter().filter(|(_, how)| *how == "allow").map(|(name, _)| &**name).collect()
        }
        _ => Vec::new(),
    };
    names.into_iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

/// The agent's `tools` after the member's additions and removals, found by asking the provider what
/// each name becomes. `Some(None)` is no limit. `None` if no list gives what the member wrote.
fn tool_list(
    agent: &Agent,
    key: &str,
    [was, is]: [Option<&Value>; 2],
    tool: &str,
    facts: &Facts<'_>,
) -> Option<Option<Vec<String>>> {
    let field = |tools: &[String]| {
        let probe = Agent { tools: Some(tools.to_vec()), extras: [].into(), ..agent.clone() };
        AgentForm::of(&probe, tool, facts)?.fields.shift_remove(key)
    };
    let empty = field(&[])?;
    let Some(value) = is else { return Some(None) };
    // A map says more than a list can, unless it only allows.
    let limits = |(name, how): (&String, &Value)| how != "allow" && empty.get(name) != Some(how);
    let mut needed = empty.as_object().into_iter().flat_map(Map::keys);
    if value.as_object().into_iter().flatten().any(limits)
        || needed.any(|it| value.get(it).is_none())
    {
        return None;
    }
    let names = |name: &String| granted(field(std::slice::from_ref(name)).as_ref());
    let (before, after) =
        (if agent.tools.is_some() { granted(was) } else { BTreeSet::new() }, granted(is));
    let (removed, mut added) = (&before - &after, &after - &before);
    let mut tools = agent.tools.clone().unwrap_or_default();
    tools.retain(|name| names(name).is_disjoint(&removed));
    let written = added.clone();
    for name in CLAUDE_TOOLS.iter().map(|name| (*name).to_owned()).chain(written) {
        let own = names(&name);
        if !own.is_disjoint(&added) && own.is_subset(&after) {
            added = &added - &own;
            tools.extend((!tools.contains(&name)).then_some(name));
        }
    }
    added.is_empty().then_some(Some(tools))
}
