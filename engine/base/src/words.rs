//! Pieces of the messages that several crates word.

use teamai_schemas::did_you_mean;

/// Such as "1 task" or "2 tasks".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "Did you mean …?", if one of `known` is close to `word`.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    did_you_mean(word, known).map(|near| format!("Did you mean `{near}`?"))
}
