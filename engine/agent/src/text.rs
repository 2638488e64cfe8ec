//! Helpers for the texts of prompts and messages, which workflows and crews use too.

use teamai_schemas::{did_you_mean, listed};

/// With each run of white space as one space.
pub fn one_line(text: &str) -> String {
    joined(text.split_whitespace(), " ")
}

/// The parts that are not empty, with `gap` between them.
pub fn joined(parts: impl IntoIterator<Item = impl Into<String>>, gap: &str) -> String {
    parts.into_iter().map(Into::into).filter(|it| !it.is_empty()).collect::<Vec<_>>().join(gap)
}

/// At most `most` characters of its start.
pub fn head(text: &str, most: usize) -> String {
    text.chars().take(most).collect()
}

/// At most `most` bytes of its end.
pub fn tail(text: &str, most: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(most))..]
}

/// A Markdown list under a heading, or nothing if there are no items.
pub fn bullets(title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: String = items.into_iter().map(|it| format!("\n- {}", it.as_ref())).collect();
    if lines.is_empty() { lines } else { format!("## {title}\n{lines}") }
}

/// The help for a `name` that is none of the `known` ones. `plural` says what those are.
pub fn choices<'a>(name: &str, known: impl Iterator<Item = &'a String>, plural: &str) -> String {
    let known: Vec<&str> = known.map(String::as_str).collect();
    match did_you_mean(name, known.iter().copied()) {
        Some(near) => format!("Did you mean `{near}`?"),
        None if known.is_empty() => format!("You receive no {plural} from a team here."),
        None => format!("Choose from {}.", listed(known)),
    }
}
