//! Carries an edit of any tool's copy of an agent over to the team's YAML, whose comments stay.

use serde_json::Value;
use teamai_core::Local;
use teamai_documents::{Entry, Format};
use teamai_providers::{AgentForm, AgentForms, Facts, agent_edit, new_agent};
use teamai_schemas::Agent;

use super::copies::{EditedCopy, EditedFile};
use super::text::merged;
use super::{Patch, Refusal};
use crate::team_yaml::set_entries;

/// A path of keys, and its new value.
pub(super) type Field = (Vec<String>, Option<Value>);

/// Adds the edit of one tool's copy to `patch`.
pub(super) fn edit(
    path: &str,
    agent: &Agent,
    copy: &EditedCopy,
    file: &EditedFile,
    patch: &mut Patch<'_>,
) -> Result<(), Refusal> {
    let (Some((base, _)), Some((mine, _)), Some((mut yaml, executable))) =
        (&file.delivered, &file.edited, patch.get(path)?)
    else {
        return Ok(());
    };
    let (delivered, edited) =
        (AgentForm::read(&file.name, base)?, AgentForm::read(&file.name, mine)?);
    let newest = AgentForm::read(&file.name, file.newest.as_ref().unwrap_or(base))?;
    let forms = AgentForms { delivered: &delivered, edited: &edited, newest: &newest };
    let edit = agent_edit(agent, &forms, &copy.tools, patch.scan.facts)?;
    let clashes = |new: &Field| patch.fields.iter().any(|old| old.0 == new.0 && old.1 != new.1);
    if edit.set.iter().any(clashes) {
        return Err(Refusal::Conflict);
    }
    yaml = set(&yaml, &edit.set)?;
    patch.fields.extend(edit.set);

    let current = teamai_documents::parse(Format::Yaml, &yaml).unwrap_or_default();
    let current = format!("{}\n", current["instructions"].as_str().unwrap_or_default().trim());
    let [base, mine] = [&delivered, &edited].map(|form| form.instructions.as_bytes());
    let text = merged(base, mine, current.as_bytes())?;
    if text != current.as_bytes() {
        yaml = with_instructions(&yaml, &String::from_utf8_lossy(&text))?;
    }
    let why = "is not pushed: the team's file has no place for it";
    patch.lost.extend(edit.lost.iter().map(|key| format!("your change of `{key}` {why}")));
    patch.set(path, Some((yaml, executable)))
}

/// The team's file for an agent that the member wrote in a tool.
pub(super) fn create(own: &Local, bytes: &[u8], facts: &Facts<'_>) -> Result<Vec<u8>, Refusal> {
    let form = AgentForm::read(&own.path.to_string_lossy(), bytes)?;
    if form.instructions.trim().is_empty() {
        return Err("it has no instructions".to_owned().into());
    }
    let mut fields = new_agent(&form, own.tool, facts)?.set;
    fields.insert(0, (vec!["name".to_owned()], Some(own.resource.name().into())));
    with_instructions(&set(b"", &fields)?, &form.instructions)
}

fn set(yaml: &[u8], fields: &[Field]) -> Result<Vec<u8>, Refusal> {
    let entry = |(keys, value): &Field| (Entry::Key(keys.clone()), value.clone());
    let edited = set_entries(Some(yaml), &Vec::from_iter(fields.iter().map(entry)));
    let failed = |why| format!("the team's file cannot be edited: {why}");
    Ok(edited.map_err(|error| failed(error.message))?.unwrap_or_default())
}

/// Writes the text as a `|` block, which a reviewer can read, wherever that says the same.
fn with_instructions(yaml: &[u8], text: &str) -> Result<Vec<u8>, Refusal> {
    let quoted = set(yaml, &[(vec!["instructions".to_owned()], Some(text.into()))])?;
    let old = String::from_utf8_lossy(yaml);
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<&str> = old.split_inclusive('\n').collect();
    let start = lines.iter().position(|line| line.starts_with("instructions:"));
    let start = start.unwrap_or(lines.len());
    let rest = lines.iter().copied().skip(start + 1);
    let inside = Vec::from_iter(rest.take_while(|line| line.starts_with([' ', '\r', '\n'])));
    let length = inside.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
    let first = inside.iter().find(|line| !line.trim().is_empty());
    let indent = first.map_or(2, |line| line.len() - line.trim_start().len());

    let is_block = |line: &&str| {
        line["instructions:".len()..].split('#').next().is_some_and(|mark| mark.trim() == "|")
    };
    let header = lines.get(start).copied().filter(is_block);
    let header = header.map_or(format!("instructions: |{newline}"), str::to_owned);
    let body = text.lines().map(|line| {
        format!("{:width$}{line}{newline}", "", width = if line.is_empty() { 0 } else { indent })
    });
    let block = header + &body.collect::<String>();
    lines.splice(start..(start + 1 + length).min(lines.len()), [block.as_str()]);
    let block = lines.concat().into_bytes();
    let [meant, read] = [&quoted, &block].map(|bytes| teamai_documents::parse(Format::Yaml, bytes));
    Ok(if meant == read { block } else { quoted })
}
