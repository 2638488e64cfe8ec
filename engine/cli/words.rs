//! Small helpers for what commands print: counts, lists, commits, times, rows and JSON fields.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
pub(crate) use teamai_agent::text::one_line;
pub(crate) use teamai_base::json::{map_strings, text as text_of};
pub(crate) use teamai_base::lists::{distinct, grouped};
pub(crate) use teamai_base::words::{counted, suggestion};

/// The first seven digits of a commit.
pub(crate) fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// A time in the member's zone, to the minute.
pub(crate) fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// A time that is stored as seconds since 1970.
pub(crate) fn timestamp(seconds: u64) -> Timestamp {
    Timestamp::from_second(seconds as i64).unwrap_or_default()
}

/// A time that is stored as text, such as `2026-01-02T03:04:05Z`. Other text is shown as it is.
pub(crate) fn local_time_of(text: &str) -> String {
    text.parse().map_or_else(|_| text.to_owned(), local_time)
}

/// All of them, with commas between.
pub(crate) fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The text of a JSON string, and any other value as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// How often each occurs.
pub(crate) fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    grouped(keys.map(|key| (key, ()))).into_iter().map(|(key, all)| (key, all.len())).collect()
}

/// A part of a sentence: the value between two texts, or nothing if there is no value.
pub(crate) fn clause(before: &str, value: Option<impl Display>, after: &str) -> String {
    value.map(|value| format!("{before}{value}{after}")).unwrap_or_default()
}

/// One row of a table.
pub(crate) fn cells(values: &[&dyn Display]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

/// A JSON object, followed by the fields of `more`.
pub(crate) fn extended(object: impl serde::Serialize, more: Value) -> Value {
    teamai_base::json::merged(json!(object), more)
}
