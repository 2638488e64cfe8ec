//! Takes secrets and local paths out of everything that leaves the machine.
//!
//! A secret is found by its value, which `known` gathers, by its `shapes`, or by how it is `named`.
//! One that a shape or a name gave away is then masked wherever else the session has it.

mod known;
mod named;
mod paths;
mod shapes;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde_json::Value;
use teamai_core::{Error, Trace};

pub(super) use self::known::Known;
pub(super) use self::paths::Paths;
use super::message::{Block, Transcript};

pub(super) struct Scrubber<'a> {
    values: AhoCorasick,
    /// One for each of `values`.
    labels: Vec<String>,
    traces: &'a [Trace],
    salt: &'a str,
    paths: Paths,
    /// How often each label was written.
    pub(super) masked: BTreeMap<String, usize>,
}

impl<'a> Scrubber<'a> {
    /// `traces` were made with `salt`.
    pub(super) fn new(
        mut known: Known,
        (traces, salt): (&'a [Trace], &'a str),
        paths: Paths,
        transcript: &Transcript,
    ) -> Result<Self, Error> {
        let mut learn = |text: &str| {
            let text = without_escapes(text);
            for (range, label) in shapes::find(&text) {
                known.add_found(label, &text[range]);
            }
            if traces.is_empty() {
                return;
            }
            // A trace is of the plain value. Once that is known, so are its other spellings.
            let text = known::with_decodings(&text);
            for trace in traces {
                let found = trace.find(&text, salt).into_iter().find_map(|range| text.get(range));
                found.into_iter().for_each(|value| known.add(&trace.name, value));
            }
        };
        transcript.title.as_deref().into_iter().for_each(&mut learn);
        let mut fields = Vec::new();
        for block in transcript.blocks() {
            match block {
                Block::ToolCall { arguments, .. } => {
                    each_text(&mut arguments.clone(), "", &mut |text, name| {
                        learn(text);
                        fields.extend(
                            named::label_of_field(name, text).map(|label| (label, text.clone())),
                        );
                    })
                }
                other => other.body().into_iter().for_each(&mut learn),
            }
        }
        fields.iter().for_each(|(label, value)| known.add_found(label, value));
        let (values, labels): (Vec<String>, Vec<String>) = known.into_values().into_iter().unzip();
        let values = AhoCorasick::new(values).map_err(|error| {
            Error::failed(format!("cannot scrub the session: {error}"), "Leave this session out.")
        })?;
        Ok(Self { values, labels, traces, salt, paths, masked: BTreeMap::new() })
    }

    pub(super) fn text(&mut self, text: &str) -> String {
        let text = without_escapes(text);
        let known = self.values.find_overlapping_iter(text.as_ref());
        let mut spans: Vec<(Range<usize>, &str)> = known
            .map(|found| (found.range(), self.labels[found.pattern().as_usize()].as_str()))
            .collect();
        for trace in self.traces {
            let found = trace
                .find(&text, self.salt)
                .into_iter()
                .filter(|range| text.get(range.clone()).is_some());
            spans.extend(found.map(|range| (range, trace.name.as_str())));
        }
        for (range, label) in shapes::find(&text) {
            spans.push((range, label));
        }
        // Stable, so that of two at one place the one with a name comes first.
        spans.sort_by_key(|(range, _)| range.start);

        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        for (range, label) in spans {
            if range.start >= done {
                let label = known::label(label);
                clean += &text[done..range.start];
                clean += &format!("<REDACTED:{label}>");
                *self.masked.entry(label).or_default() += 1;
            }
            done = done.max(range.end);
        }
        self.paths.replace(&(clean + &text[done..]))
    }

    pub(super) fn in_place(&mut self, text: &mut String) {
        *text = self.text(text);
    }

    pub(super) fn value(&mut self, value: &mut Value) {
        each_text(value, "", &mut |text, name| {
            let clean = self.text(text);
            let is_masked =
                clean.starts_with("<REDACTED:") && clean.find('>') == Some(clean.len() - 1);
            *text = match named::label_of_field(name, text).filter(|_| !is_masked) {
                Some(label) => {
                    *self.masked.entry(label.to_owned()).or_default() += 1;
                    format!("<REDACTED:{label}>")
                }
                None => clean,
            };
        });
    }

    pub(super) fn transcript(&mut self, transcript: &mut Transcript) {
        transcript.title.iter_mut().for_each(|title| self.in_place(title));
        for message in &mut transcript.messages {
            message.metadata.values_mut().for_each(|value| self.value(value));
            for block in &mut message.content {
                match block {
                    Block::Text { text } | Block::Thinking { text } => self.in_place(text),
                    Block::ToolCall { call_id, name, arguments } => {
                        [call_id, name].into_iter().for_each(|text| self.in_place(text));
                        self.value(arguments);
                    }
                    Block::ToolResult { call_id, content, .. } => {
                        [call_id, content].into_iter().for_each(|text| self.in_place(text));
                    }
                    Block::Image { media_type } => {
                        media_type.iter_mut().for_each(|it| self.in_place(it))
                    }
                }
            }
        }
    }
}

/// Lets `change` change every key, string and number. It is also given the key or the flag that
/// names the text, if any does.
pub(super) fn each_text(value: &mut Value, name: &str, change: &mut dyn FnMut(&mut String, &str)) {
    match value {
        Value::String(text) => change(text, name),
        Value::Number(number) => {
            let mut text = number.to_string();
            change(&mut text, name);
            if text != number.to_string() {
                *value = text.into();
            }
        }
        Value::Array(items) => {
            let mut flag = None;
            for item in items {
                let next = item
                    .as_str()
                    .filter(|it| it.starts_with("--") && !it.contains('='))
                    .map(str::to_owned);
                each_text(item, flag.as_deref().unwrap_or(name), change);
                flag = next;
            }
        }
        Value::Object(fields) => {
            // As in `{"name": "DB_PASSWORD", "value": "…"}`.
            let paired = fields.get("name").and_then(Value::as_str).map(str::to_owned);
            for (mut key, mut field) in std::mem::take(fields) {
                let name = paired.as_ref().filter(|_| key == "value").unwrap_or(&key);
                each_text(&mut field, name, change);
                change(&mut key, "");
                fields.insert(key, field);
            }
        }
        Value::Bool(_) | Value::Null => {}
    }
}

/// Colours, as from `grep`, would split a secret in two.
fn without_escapes(text: &str) -> Cow<'_, str> {
    let mut pieces = text.split("\x1b[");
    let Some(first) = pieces.next().filter(|first| first.len() < text.len()) else {
        return text.into();
    };
    let rest = pieces.map(|piece| {
        let end = piece.trim_start_matches(|c: char| matches!(c, ' '..='?'));
        end.strip_prefix(|c: char| matches!(c, '@'..='~')).unwrap_or(piece)
    });
    [first].into_iter().chain(rest).collect::<String>().into()
}

#[cfg(test)]
mod tests;
