//! The risks in added lines: text that is suspicious, and characters that cannot be seen.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use serde_json::Value;
use teamai_plans::{Risk, RiskKind};
use teamai_schemas::{
    Blobs, Body, Source, hidden_characters, read_markdown, redact, split_frontmatter,
};
use teamai_secrets::decode;

use super::received::{Filled, Item, Side};
use super::texts::{Pair, pairs};
use crate::suspicious::{SuspiciousLine, added_lines};

/// Those of a resource, whose `files` differ.
pub(super) fn of_item(item: &Item<'_>, files: &[Pair<'_>]) -> Vec<Risk> {
    let hidden = hidden(item.resource.address.name(), files);
    suspicious(item, files).into_iter().chain(hidden).collect()
}

/// Those of a file of the repo, at `path` from its top.
pub(super) fn of_file(path: &str, file: &Pair<'_>) -> Vec<Risk> {
    let risk = |line: SuspiciousLine| {
        flagged(Source { line: Some(line.number), ..Source::file(path) }, line)
    };
    let found = added_lines(file.bytes(0), file.bytes(1)).into_iter().map(risk);
    found.chain(hidden("", std::slice::from_ref(file))).collect()
}

/// Every suspicious line of one version's resources.
pub(crate) fn in_team(side: &Side<'_>) -> Vec<Risk> {
    let items = side.team.resources.iter().map(|resource| Item::alone(side, resource));
    items.flat_map(|item| suspicious(&item, &pairs([None, Some(&item)]))).collect()
}

fn flagged(source: Source, line: SuspiciousLine) -> Risk {
    Risk {
        source: Some(source),
        ..Risk::new(RiskKind::SuspiciousText, line.reasons).showing(&line.quote)
    }
}

/// It reads the text as a model gets it, with YAML's escapes undone, and then finds it in the file.
fn suspicious(item: &Item<'_>, files: &[Pair<'_>]) -> Vec<Risk> {
    let (snapshot, own) = (item.side.snapshot, &item.resource.source);
    let mut risks = Vec::new();
    for file in files.iter().filter(|_| !item.resource.is_built_in()) {
        let [was, is] = [0, 1].map(|at| unescaped(file.bytes(at)));
        let found = added_lines(&was, &is);
        if found.is_empty() {
            continue;
        }
        let path = match (&item.resource.body, &item.filled) {
            (Body::Skill(_), _) => format!("{}/{}", own.path, file.name),
            (_, Filled::Texts(..)) => file.name.to_owned(),
            (Body::Workflow(_), _) if !file.name.is_empty() => format!("prompts/{}", file.name),
            _ => own.path.clone(),
        };
        let written = snapshot
            .files
            .iter()
            .find(|it| it.path == path)
            .and_then(|it| snapshot.read(&it.id).ok());
        let written = written.unwrap_or_default();
        let text = decode(&written).0;
        let lines = text.lines().collect_vec();
        for line in found {
            let (key, value) =
                line.first_line.split_once(": ").unwrap_or((&line.first_line, &line.first_line));
            let find = |words: &str| {
                let holds = |at: &usize| lines.get(at - 1).is_some_and(|it| it.contains(words));
                [line.number].into_iter().chain(own.line.unwrap_or(1)..=lines.len()).find(holds)
            };
            let number = find(value).or_else(|| find(key));
            let source = Source::file(format!("{}{path}", snapshot.prefix));
            risks.push(flagged(Source { line: number.or(own.line), ..source }, line));
        }
    }
    risks
}

/// A Markdown file with the values of its frontmatter as they are read, where escapes could hide any.
fn unescaped(bytes: &[u8]) -> Cow<'_, [u8]> {
    let text = decode(bytes).0;
    let read =
        || split_frontmatter(&text).0.contains('\\').then(|| read_markdown("", bytes).ok())?;
    let Some((fields, body)) = read() else { return bytes.into() };
    let line = |(key, value): (&String, &Value)| {
        format!("{key}: {}\n\n", value.as_str().map_or(value.to_string(), Into::into))
    };
    (String::from_iter(fields.iter().map(line)) + &body).into_bytes().into()
}

/// Characters that a reviewer cannot see and a model can, on the lines that are new.
fn hidden(name: &str, files: &[Pair<'_>]) -> Option<Risk> {
    const SHOWN: usize = 5;
    let mut hidden = hidden_characters(name);
    let mut lines = Vec::from_iter(hidden.first().map(|_| format!("its name: {name}")));
    for file in files {
        // A stray byte does not make a text binary.
        let text = decode(file.bytes(1)).0;
        if text.is_ascii() || text.matches('\u{fffd}').count() * 50 > text.len() {
            continue;
        }
        let before = decode(file.bytes(0)).0;
        let known: HashSet<&str> = before.lines().collect();
        for (index, line) in text.lines().enumerate() {
            // The space keeps a mark at the start of a line from passing as a byte order mark.
            let found = hidden_characters(&format!(" {line}"));
            let Some(&(first, _)) = found.first().filter(|_| !known.contains(line)) else {
                continue;
            };
            hidden.extend(found);
            if lines.len() < SHOWN {
                let masked = redact(line);
                let start = masked.floor_char_boundary(first.saturating_sub(60));
                let part: String = masked[start..].chars().take(120).collect();
                let place = if file.name.is_empty() { "line " } else { &format!("{}:", file.name) };
                lines.push(format!("{place}{}: {part}", index + 1));
            }
        }
    }
    let (count, kinds) = (hidden.len(), BTreeSet::from_iter(hidden.iter().map(|it| it.1)));
    let codes = kinds.iter().take(4).map(|c| format!("`U+{:04X}`", *c as u32)).join(", ");
    let more = if kinds.len() > 4 { " and others" } else { "" };
    let noun = if count == 1 { "character" } else { "characters" };
    let message = format!("has {count} hidden {noun}: {codes}{more}");
    (count > 0).then(|| Risk::new(RiskKind::HiddenText, message).showing(&lines.join("\n")))
}
