//! Keeps secrets out of what is logged and shown.

use std::sync::{PoisonError, RwLock};

use serde_json::Value;
use teamai_core::Machine;

const MASK: &str = "[REDACTED]";
/// A shorter value would mask ordinary words.
const SHORTEST: usize = 6;
/// In characters.
const LONGEST_TEXT: usize = 20_000;

/// Knows the values to mask. A model's key joins them once it has been looked up.
pub(crate) struct Redactor(RwLock<Vec<String>>);

/// `GITHUB_TOKEN` and `apiKey` are, and `max_tokens` is not.
pub(crate) fn is_credential_name(name: &str) -> bool {
    const ENDINGS: &str = "token secret password passwd passphrase apikey accesskey secretkey \
        privatekey authorization credential credentials cookie";
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_ascii_lowercase();
    name.ends_with("_KEY") || ENDINGS.split(' ').any(|ending| letters.ends_with(ending))
}

impl Redactor {
    pub(crate) fn new<'a>(machine: &'a Machine, secrets: impl Iterator<Item = &'a String>) -> Self {
        let redactor = Self(RwLock::default());
        let named = machine.variables.iter().filter(|(name, _)| is_credential_name(name));
        named.map(|(_, value)| value).chain(secrets).for_each(|value| redactor.learn(value));
        redactor
    }

    pub(crate) fn learn(&self, secret: &str) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if secret.len() >= SHORTEST && known.iter().all(|other| other != secret) {
            known.push(secret.to_owned());
            // One may hold another.
            known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// Masks the values that it knows.
    pub(crate) fn text(&self, text: &str) -> String {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// How much of a text that is still arriving can be shown: all but what may begin a secret.
    pub(crate) fn settled(&self, text: &str) -> usize {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let reach = text.len().saturating_sub(known.first().map_or(0, String::len));
        let mut starts = (reach..text.len()).filter(|at| text.is_char_boundary(*at));
        starts
            .find(|at| known.iter().any(|secret| secret.starts_with(&text[*at..])))
            .unwrap_or(text.len())
    }

    /// For the audit log: also masks what looks like a credential or is named like one, and cuts
    /// long texts.
    pub(crate) fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = teamai_schemas::redact(&self.text(text)).into_owned();
                if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
                    text.replace_range(end.., "…[truncated]");
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    match is_credential_name(key) && !value.is_null() {
                        true => *value = MASK.into(),
                        false => self.value(value),
                    }
                }
            }
            _ => {}
        }
    }
}
