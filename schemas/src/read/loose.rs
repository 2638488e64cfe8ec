//! Puts quotes where frontmatter, as people write it, lacks them. Only the statement at fault
//! changes, and it keeps its number of lines.

use std::ops::Range;

use super::check::split_commas;

/// The keys whose value is one glob or several.
pub(super) const GLOB_KEYS: &[&str] = &["paths", "globs", "applyTo"];

/// A `key: value` or `- value`, with the deeper lines that continue the value.
pub(super) struct Statement {
    /// Its own key, or for a list item the key of the list.
    pub(super) key: String,
    pub(super) is_top_level: bool,
    is_item: bool,
    /// Counted from 0.
    pub(super) lines: Range<usize>,
    /// Where the value starts in the first line.
    pub(super) column: usize,
}

pub(super) fn statements(lines: &[String]) -> Vec<Statement> {
    let mut found = Vec::new();
    let (mut next, mut last_key) = (0, "");
    while let Some(line) = lines.get(next) {
        let first = next;
        next += 1;
        let item = line.trim_start_matches(' ').strip_prefix("- ").map(str::trim_start);
        let rest = item.unwrap_or(line.trim_start_matches(' '));
        let (depth, value, is_item) = match split_key(rest) {
            Some((key, value)) => {
                last_key = key;
                (line.len() - rest.len(), value, false)
            }
            None if item.is_some() => (indent(line), rest, true),
            None => continue,
        };
        if value.is_empty() || value.starts_with('#') || is_anchor(value) {
            continue;
        }
        let later = lines.iter().enumerate().skip(next).filter(|(_, it)| !it.trim().is_empty());
        let deeper = later.take_while(|(_, it)| indent(it) > depth);
        next = deeper.last().map_or(next, |(number, _)| number + 1);
        found.push(Statement {
            key: last_key.to_owned(),
            is_top_level: depth == 0 && !is_item,
            is_item,
            lines: first..next,
            column: line.len() - value.len(),
        });
    }
    found
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn is_anchor(value: &str) -> bool {
    value.starts_with('&') && !value.trim_end().contains(' ')
}

pub(super) fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once(':')?;
    let key = key.trim_end();
    let plain = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (plain && (value.is_empty() || value.starts_with([' ', '\t'])))
        .then(|| (key, value.trim_start()))
}

impl Statement {
    /// Rewrites the value as quoted text. Returns false, and changes nothing, where that would be
    /// a guess.
    pub(super) fn quote(&self, lines: &mut [String]) -> bool {
        let lines = &mut lines[self.lines.clone()];
        let rest = lines[1..].iter().map(|line| line.trim());
        // A key that is indented by mistake must not vanish into the text above it.
        let is_key =
            |line| split_key(line).is_some_and(|(key, _)| !key.starts_with(char::is_uppercase));
        if rest.clone().any(is_key) {
            return false;
        }
        let value = [lines[0][self.column..].trim()].into_iter().chain(rest).collect::<Vec<_>>();
        let value = value.join("\n");
        if is_block_header(&value) || is_left_open(&value) {
            return false;
        }
        let spelled = if GLOB_KEYS.contains(&self.key.as_str()) {
            self.globs(&value)
        } else {
            let parts: Vec<_> = unquoted(&value).split('\n').map(escaped).collect();
            format!("\"{}\"", parts.join("\n"))
        };
        let mut parts = spelled.split('\n');
        for (number, line) in lines.iter_mut().enumerate() {
            line.truncate(if number == 0 { self.column } else { indent(line) });
            line.push_str(parts.next().unwrap_or_default());
        }
        true
    }

    fn globs(&self, value: &str) -> String {
        let lines = value.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
        let value = lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
        if self.is_item {
            return in_quotes(unquoted(&value));
        }
        let list = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let globs: Vec<_> =
            split_commas(list.unwrap_or(&value)).into_iter().map(unquoted).collect();
        match list {
            Some(_) => format!("[{}]", Vec::from_iter(globs.into_iter().map(in_quotes)).join(", ")),
            None => in_quotes(&globs.join(", ")),
        }
    }
}

fn is_block_header(value: &str) -> bool {
    let header = value.split(['\n', '#']).next().unwrap_or_default().trim_end();
    let indicator = |c: char| c.is_ascii_digit() || c == '+' || c == '-';
    header.strip_prefix(['|', '>']).is_some_and(|rest| rest.chars().all(indicator))
}

fn is_left_open(value: &str) -> bool {
    [('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')]
        .into_iter()
        .any(|(open, close)| value.strip_prefix(open).is_some_and(|rest| !rest.contains(close)))
}

/// Drops the quotes around `'it's'` and `"say "hi" now"`, but not those of `"a" or "b"`.
fn unquoted(value: &str) -> &str {
    let inside = |quote: char| {
        let inner = value.strip_prefix(quote)?.strip_suffix(quote)?;
        let closes_early = inner.split_once(quote).is_some_and(|(before, after)| {
            !before.ends_with(' ') && after.starts_with([' ', ',']) && after.contains(quote)
        });
        (!closes_early).then_some(inner)
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// A double-quoted YAML scalar on one line.
pub(super) fn in_quotes(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

fn escaped(text: &str) -> String {
    let is_unprintable = |c: char| c.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(c);
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if is_unprintable(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
