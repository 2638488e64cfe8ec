//! Rules under any tool's header, and instruction files.

use std::collections::BTreeSet;

use serde_json::Value;
use teamai_schemas::{Kind, split_commas};

use super::{Fields, Imported, Item, Parts, ToolId, file_name, label, slug};
use crate::Facts;
use crate::shapes::frontmatter::one_line;
use crate::shapes::rule::{SCOPE_LEAD, without_braces};

const GLOB_KEYS: &[&str] = &["paths", "globs", "glob", "applyTo", "fileMatchPattern"];
const SWITCHES: &[&str] = &["alwaysApply", "trigger", "inclusion", "name", "root", "enabled"];
/// How the description starts in a tool whose model picks rules by it.
const DESCRIBED_SCOPE: &str = "Applies when reading or editing files matching ";

pub(super) fn read(name: &str, (mut fields, text): Parts, tool: ToolId) -> Imported {
    let left = |why: &str| Imported::Left(label(Kind::Rule, name), why.to_owned(), None);
    let flag = |key: &str| fields.get(key).and_then(Value::as_bool);
    match (flag("localRoot"), flag("enabled")) {
        _ if text.is_empty() => return left("it has no text"),
        (Some(true), _) => return left("it is for you alone"),
        (_, Some(false)) => return left("it is turned off"),
        _ => {}
    }
    let own = if name == "AGENTS" { "instructions" } else { name };
    let mut item = Item { text, ..Item::new(Kind::Rule, own, tool) };
    drop_open_targets(&mut fields);
    let word = |key: &str| fields.get(key).and_then(Value::as_str);
    let switch = word("trigger").or(word("inclusion"));
    let always = fields.get("alwaysApply").map(|flag| *flag == true || *flag == "true");
    let mut description = word("description").map(one_line).filter(|text| !text.is_empty());
    let mut globs: Vec<String> = Vec::new();
    if let Some(text) = description.take_if(|text| text.starts_with(DESCRIBED_SCOPE)) {
        globs = names(&text[DESCRIBED_SCOPE.len()..].into());
    }
    let scoped = item.text.strip_prefix(SCOPE_LEAD).and_then(|text| text.split_once("\n\n"));
    if let Some((lead, body)) = scoped {
        globs = lead.split('`').skip(1).step_by(2).map(str::to_owned).collect();
        item.text = body.to_owned();
    }
    let mut lists = GLOB_KEYS.iter().filter_map(|key| fields.get(*key)).map(names);
    let mut globs = lists.find(|list| !list.is_empty()).unwrap_or(globs);
    let is_always = always == Some(true)
        || matches!(switch, Some("always" | "always_on"))
        || fields.get("root") == Some(&true.into())
        || globs.iter().any(|glob| glob == "**" || glob == "**/*");
    let on_request = switch.is_some()
        || always == Some(false)
        || (matches!(tool, "cursor" | "copilot") && description.is_some());
    if is_always || switch == Some("manual") {
        globs.clear();
    }
    let known = [GLOB_KEYS, SWITCHES, &["description", "related"]].concat();
    item.lose(fields.keys().filter(|key| !known.contains(&key.as_str())));

    // As a rule it would be in every prompt, which is what its author ruled out.
    if on_request && !is_always && globs.is_empty() {
        if description.is_some() && switch != Some("manual") {
            item.kind = Kind::Skill;
            item.name = slug(&name.to_lowercase(), char::is_alphanumeric);
            item.set("name", item.name.clone());
            item.notes.push("was a rule that the agent loads when it fits".to_owned());
        } else {
            (item.kind, item.name) = (Kind::Command, file_name(name));
            item.notes.push("was a rule that is loaded only when you name it".to_owned());
        }
    }
    item.set("description", description);
    item.set("paths", Some(globs).filter(|globs| !globs.is_empty()));
    item.set("related", fields.get("related").cloned());
    Imported::Item(item, None)
}

/// Drops rulesync's `targets` if it leaves no tool out.
fn drop_open_targets(fields: &mut Fields) {
    fields.retain(|key, value| key != "targets" || !names(value).iter().any(|name| name == "*"));
}

/// Takes the section for Claude Code out of rulesync's fields, and drops an open `targets`.
pub(super) fn take_claudes(fields: &mut Fields) -> Fields {
    drop_open_targets(fields);
    fields.shift_remove("claudecode").and_then(|it| it.as_object().cloned()).unwrap_or_default()
}

/// A list, or one text with commas.
fn names(value: &Value) -> Vec<String> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let names = all.iter().filter_map(Value::as_str).flat_map(split_commas);
    names.map(|name| name.trim_matches(['"', '\'']).to_owned()).filter(|n| !n.is_empty()).collect()
}

/// The globs, however a tool spells them.
pub(super) fn scope(item: &Item) -> BTreeSet<String> {
    let globs = item.fields.get("paths").map(names).unwrap_or_default();
    globs.iter().flat_map(|glob| without_braces(glob)).collect()
}

/// What the member wrote in an instruction file, around teamai's blocks.
pub(super) fn instructions(text: String, tool: ToolId, facts: &Facts<'_>) -> Vec<Imported> {
    let (mut found, mut own, mut end) = (Vec::new(), String::new(), None);
    for line in text.split_inclusive('\n') {
        let marker = line.trim().strip_prefix("<!-- [teamai:");
        match (&end, marker.and_then(|marker| marker.strip_suffix(":start] -->"))) {
            (Some(wanted), _) if line.trim() == *wanted => end = None,
            (Some(_), _) => {}
            (None, Some(name)) => {
                end = Some(format!("<!-- [teamai:{name}:end] -->"));
                found.push(Imported::Delivered);
            }
            (None, None) => own += line,
        }
    }
    if end.is_some() {
        let why = "one of teamai's blocks has no end marker, so all after its start stays behind";
        found.push(Imported::left(why));
    }
    let includes = |line: &str| line.starts_with('@') && !line.trim().contains(' ');
    let text = own.trim_start_matches('\n').trim_end().to_owned();
    if text.lines().all(|line| includes(line) || line.trim().is_empty()) {
        found.extend((!text.is_empty()).then(|| Imported::left("it only includes other files")));
        return found;
    }
    let name = facts.by_scope("user", "project");
    let mut item = Item { text, ..Item::new(Kind::Instructions, name, tool) };
    if item.text.lines().any(includes) {
        item.notes.push("the files that it includes with `@` do not come along".to_owned());
    }
    found.push(Imported::Item(item, None));
    found
}
