//! A slash command, in Claude Code's form.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

/// A slash command.
/// All text has LF line endings and no byte order mark.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// The whole file, with frontmatter that is strict YAML.
    pub text: Arc<str>,
    /// The text after the frontmatter, without leading blank lines.
    pub body: String,
    /// That of the frontmatter, or else the first line.
    pub description: String,
    /// The frontmatter, in the order written.
    pub fields: Map<String, Value>,
}

/// A piece of a command's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandPiece<'a> {
    Text(&'a str),
    /// `$ARGUMENTS`: all that the member typed after the command.
    Arguments,
    /// `$0` or `$ARGUMENTS[0]`: one word of that, counted from 0.
    Argument {
        index: usize,
        written: &'a str,
    },
    /// Shell text whose output takes its place.
    Shell(&'a str),
}

impl Command {
    pub fn parts(&self) -> Vec<CommandPiece<'_>> {
        CommandPiece::of_prompt(&self.body)
    }
}

impl<'a> CommandPiece<'a> {
    pub(crate) fn of_prompt(mut rest: &'a str) -> Vec<Self> {
        let mut parts = Vec::new();
        while let Some((range, shell)) = next_shell(rest) {
            parts.extend(CommandPiece::of_text(&rest[..range.start]));
            parts.push(CommandPiece::Shell(shell.trim()));
            rest = &rest[range.end..];
        }
        parts.extend(CommandPiece::of_text(rest));
        parts
    }

    /// Splits text at its arguments, as Claude Code does: `\$1`, `$1x` and `$1.50` are text.
    pub fn of_text(text: &'a str) -> Vec<Self> {
        let (mut parts, mut done) = (Vec::new(), 0);
        for (at, _) in text.match_indices('$') {
            let Some((part, length)) = argument(&text[at..]) else { continue };
            if text[..at].ends_with('\\') {
                parts.push(CommandPiece::Text(&text[done..at - 1]));
                done = at;
            } else {
                parts.extend([CommandPiece::Text(&text[done..at]), part]);
                done = at + length;
            }
        }
        parts.push(CommandPiece::Text(&text[done..]));
        parts.retain(|part| *part != CommandPiece::Text(""));
        parts
    }
}

/// The argument at the start of `text`, and its length.
fn argument(text: &str) -> Option<(CommandPiece<'_>, usize)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let numbered = |start: &str, end: &str| {
        let digits = text.strip_prefix(start)?;
        let after = digits.trim_start_matches(is_digit);
        let index = digits[..digits.len() - after.len()].parse::<u8>().ok()?.into();
        let written = &text[..text.len() - after.strip_prefix(end)?.len()];
        Some((CommandPiece::Argument { index, written }, written.len()))
    };
    let ends = |&(_, length): &(CommandPiece<'_>, usize)| {
        let after = &text[length..];
        !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && !after.strip_prefix('.').is_some_and(|cents| cents.starts_with(is_digit))
    };
    let all =
        text.starts_with("$ARGUMENTS").then_some((CommandPiece::Arguments, "$ARGUMENTS".len()));
    numbered("$ARGUMENTS[", "]").or(all).or_else(|| numbered("$", "").filter(ends))
}

/// Claude Code runs a fence marked `!`, and !`command` at the start of a word.
fn next_shell(text: &str) -> Option<(Range<usize>, &str)> {
    text.match_indices('!').find_map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        if before.ends_with("```") {
            let (shell, _) = after.split_once("```")?;
            return Some((at - 3..at + shell.len() + 4, shell));
        }
        let starts_word = before.chars().next_back().is_none_or(char::is_whitespace);
        let inside = after.strip_prefix('`').filter(|_| starts_word);
        let (shell, _) = inside?.split_once('`').filter(|(shell, _)| !shell.is_empty())?;
        Some((at..at + shell.len() + 3, shell))
    })
}
