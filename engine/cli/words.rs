//! Small helpers for what commands print: counts, lists, commits, times, rows and JSON fields.

use std::collections::BTreeMap;
use std::fmt::Display;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use teamai_schemas::did_you_mean;

/// Such as "1 task" or "2 tasks".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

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

/// The text with each run of white space as one space.
pub(crate) fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// The text of a JSON string, and nothing for any other value.
pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text of a JSON string, and any other value as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// "Did you mean …?", if one of `known` is close to `word`.
pub(crate) fn suggestion<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    did_you_mean(word, known).map(|near| format!("Did you mean `{near}`?"))
}

/// Each once, in the order given.
pub(crate) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        seen.extend((!seen.contains(&item)).then_some(item));
        seen
    })
}

/// The values of each key, in the order given.
pub(crate) fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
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
    let mut object = json!(object);
    more.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object
}

/// Replaces each string in a JSON value. Keys stay.
pub(crate) fn map_strings(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|it| map_strings(it, change)),
        Value::Object(fields) => fields.values_mut().for_each(|it| map_strings(it, change)),
        _ => {}
    }
}
