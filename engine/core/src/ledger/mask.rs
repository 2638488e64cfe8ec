//! A config's entry with each of the member's values replaced by its name, and back.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use teamai_base::Machine;

use crate::install::Secrets;

/// A shorter value may be part of any other text, so it counts only as a whole word.
pub(crate) const TELLING: usize = 8;

/// An entry with the member's values taken out: its pieces of text, with a value's name between
/// each two.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Masked(Vec<String>);

impl Masked {
    /// Stands for an entry whose value is gone, and was under an unknown name.
    pub(crate) fn gone() -> Self {
        Self(vec![String::new(); 3])
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().skip(1).step_by(2).map(String::as_str)
    }

    pub(crate) fn has_values(&self) -> bool {
        self.names().next().is_some()
    }

    /// `None` if `value` lacks one.
    pub(crate) fn fill(&self, value: impl Fn(&str) -> Option<String>) -> Option<Vec<u8>> {
        let part = |(at, part): (usize, &String)| match at % 2 {
            0 => Some(part.clone()),
            _ => value(part).map(|value| escaped(&value)),
        };
        self.0.iter().enumerate().map(part).collect::<Option<String>>().map(String::into_bytes)
    }

    /// With [`blank`] for each value.
    pub(crate) fn blanked(&self) -> Vec<u8> {
        self.fill(|name| Some(blank(name))).unwrap_or_default()
    }
}

/// What stands where a value was: a reference to its variable, if it has one.
pub(crate) fn blank(name: &str) -> String {
    match name.split_once('/') {
        Some((_, key)) if !key.contains(':') => format!("${{{key}}}"),
        _ => "removed".to_owned(),
    }
}

/// As it stands in a JSON string.
pub(crate) fn escaped(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// All that the member has stored, for any team, at one moment. A name is `STORE/KEY`.
#[derive(Clone)]
pub struct Stored {
    /// With `None` for a value that the keychain or the environment does not give now.
    values: Vec<(String, Option<String>)>,
    /// Whether every store could be read.
    is_whole: bool,
}

impl Stored {
    pub fn read(machine: &Machine) -> Self {
        let (stores, mut values) = (Secrets::all(machine), Vec::new());
        for store in stores.iter().flatten() {
            values.extend(store.keys().map(|key| (store.account(key), store.get(key))));
        }
        Self { values, is_whole: stores.iter().all(Result::is_ok) }
    }

    /// Adds texts that may hold a value which is no longer stored. They have no name.
    pub(crate) fn add_former(&mut self, texts: impl Iterator<Item = String>) {
        let telling = texts.filter(|text| text.len() >= TELLING);
        self.values.extend(telling.map(|text| (String::new(), Some(text))));
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.values.iter().find(|(own, _)| own == name)?.1.clone()
    }

    /// Whether there may be such a value that cannot be had now.
    pub(crate) fn is_out_of_reach(&self, name: &str) -> bool {
        let found = self.values.iter().find(|(own, _)| own == name);
        found.map_or(!self.is_whole, |(_, value)| value.is_none())
    }

    pub(crate) fn is_all_in_reach(&self) -> bool {
        self.is_whole && self.values.iter().all(|(_, value)| value.is_some())
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)))
    }

    /// A value that is stored twice goes by the name that `team` knows it by.
    pub(crate) fn mask(&self, entry: &[u8], team: &str) -> Masked {
        let mut values = Vec::from_iter(self.values().map(|(name, value)| (name, escaped(value))));
        values.sort_by_key(|(name, value)| {
            (Reverse(value.len()), !name.starts_with(team), !name.starts_with("machine/"))
        });
        let (text, mut parts, mut done) = (String::from_utf8_lossy(entry), Vec::new(), 0);
        for (at, _) in text.char_indices() {
            let is_here = |value: &str| {
                let is_word = || {
                    !text[..at].ends_with(char::is_alphanumeric)
                        && !text[at + value.len()..].starts_with(char::is_alphanumeric)
                };
                at >= done && text[at..].starts_with(value) && (value.len() >= TELLING || is_word())
            };
            if let Some((name, value)) = values.iter().find(|(_, value)| is_here(value)) {
                parts.extend([text[done..at].to_owned(), (*name).to_owned()]);
                done = at + value.len();
            }
        }
        parts.push(text[done..].to_owned());
        Masked(parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_back_from_its_mask_which_holds_no_value() {
        let values = [
            ("b/A", "plum\"orchard"),
            ("a/A", "plum\"orchard"),
            ("a/B", "plum\"orchard-2"),
            ("a/C", "x"),
        ];
        let values = values.map(|(name, value)| (name.to_owned(), Some(value.to_owned()))).to_vec();
        let stored = Stored { values, is_whole: true };
        let entry = r#"["é plum\"orchard-2", "plum\"orchard", "https://x.example"]"#.as_bytes();
        let masked = stored.mask(entry, "a");
        assert_eq!(masked.blanked(), r#"["é ${B}", "${A}", "https://${C}.example"]"#.as_bytes());
        assert_eq!(Vec::from_iter(masked.names()), ["a/B", "a/A", "a/C"]);
        assert_eq!(masked.fill(|name| stored.get(name)).unwrap(), entry);
    }
}
