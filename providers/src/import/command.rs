//! Slash commands, back in Claude Code's syntax.

use serde_json::Map;
use teamai_schemas::{Command, Kind};

use super::rule::take_claudes;
use super::{Imported, Item, Parts, ToolId, document, file_name, markdown};
use crate::shapes::command::CommandFile::{self, Bare, Claude, Gemini, OpenCode, Qwen, Template};
use crate::shapes::command::{UNFILLED_LEAD, prompt};
use crate::shapes::frontmatter::one_line;

/// The ending of `file` says which syntax it has.
pub(super) fn parts(file: &str, bytes: &[u8]) -> Result<Parts, String> {
    if !file.ends_with(".toml") {
        return markdown(file, bytes);
    }
    let mut fields = document(file, bytes)?.as_object().cloned().unwrap_or_default();
    let text = fields.shift_remove("prompt").unwrap_or_default();
    Ok((fields, text.as_str().unwrap_or_default().replace("\r\n", "\n")))
}

pub(super) fn read(name: &str, parts: Parts, form: CommandFile, tool: ToolId) -> Imported {
    let ((mut fields, text), mut item) = (parts, Item::new(Kind::Command, &file_name(name), tool));
    if tool == "rulesync" {
        item.fields = take_claudes(&mut fields);
    }
    let is_claudes = form == Claude && tool != "rulesync";
    let (kept, lost): (Map<_, _>, Map<_, _>) = fields.into_iter().partition(|(key, _)| {
        is_claudes || ["description", "argument-hint", "disable-model-invocation"].contains(&&**key)
    });
    item.fields.extend(kept);
    item.lose(lost.keys().filter(|key| *key != "name"));
    let text = without_lead(text.trim());
    item.text = match form {
        Gemini | Qwen => from_braces(text, &mut item.notes),
        OpenCode | Template => counted_from_zero(text),
        _ => text.to_owned(),
    };
    let runs_shell = matches!(form, Claude | OpenCode | Gemini | Qwen);
    if !runs_shell && (text.contains(" !`") || text.starts_with("!`") || text.contains("\n!`")) {
        item.notes.push("its !`...` is run as shell from now on".to_owned());
    }
    Imported::Item(item, None)
}

/// Without the sentence that teamai adds for a tool that fills in no arguments.
fn without_lead(text: &str) -> &str {
    let rest = text.strip_prefix(UNFILLED_LEAD).and_then(|rest| rest.split_once("\n\n"));
    rest.map_or(text, |(_, body)| body)
}

/// `{{args}}` and `!{shell}`, which ends at the brace that closes the first.
fn from_braces(text: &str, notes: &mut Vec<String>) -> String {
    if text.contains("@{") {
        notes.push("its `@{file}` is plain text from now on".to_owned());
    }
    let text = text.replace("{{args}}", "$ARGUMENTS");
    let (mut done, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("!{") {
        let mut depth = 1;
        let closes = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        let Some(end) = after.find(closes) else { break };
        let shell = &after[..end];
        done += before;
        if shell.contains(['\n', '`']) {
            done += &format!("\n```!\n{shell}\n```\n");
        } else {
            // Claude Code runs it only after white space.
            let gap = if done.ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
            done += &format!("{gap}!`{shell}`");
        }
        rest = &after[end + 1..];
    }
    done + rest
}

/// `$1` is the first argument there, and the second in Claude Code. `$1.50` is a price.
fn counted_from_zero(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut done = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, rest) =
            piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
        let after = rest.strip_prefix(['.', ',']).unwrap_or(rest);
        done += &match digits.parse::<u8>() {
            Ok(number @ 1..=9) if !after.starts_with(|c: char| c.is_ascii_digit()) => {
                format!("${}{rest}", number - 1)
            }
            _ => format!("${piece}"),
        };
    }
    done
}

/// Whether both say the same to a tool that fills in nothing.
pub(super) fn is_copy(a: &Item, b: &Item) -> bool {
    let plain = |item: &Item| {
        let command = Command { body: without_lead(&item.text).into(), ..Command::default() };
        one_line(without_lead(&prompt(&command, Bare).0))
    };
    plain(a) == plain(b)
}
