//! The secret gate as a run uses it, for tool results, events and the audit log.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use serde_json::Value;
use teamai_base::Machine;
use teamai_core::read_credentials;
use teamai_secrets::{Cleared, Gate, MASK, Scrubber, is_secret_name};

/// In characters.
const LONGEST_TEXT: usize = 20_000;

/// Masks a run's secrets. It learns as the run goes on, as when a model's key is looked up.
pub(crate) struct Redactor(RwLock<Gate>);

impl Redactor {
    pub(crate) fn new<'a>(machine: &'a Machine, secrets: impl Iterator<Item = &'a String>) -> Self {
        let mut gate = teamai_core::masking_gate(machine);
        secrets.for_each(|value| gate.learn("", value));
        Self(RwLock::new(gate))
    }

    pub(crate) fn gate(&self) -> RwLockReadGuard<'_, Gate> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn learn(&self, secret: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).learn("", secret);
    }

    /// Learns the secrets of each file of credentials that a call names, before it can show them.
    pub(crate) fn learn_files(&self, input: &Value, machine: &Machine) {
        for name in Scrubber::files_in(input) {
            let path =
                name.strip_prefix("~/").map_or(machine.cwd.join(name), |it| machine.home.join(it));
            if let Some(bytes) = read_credentials(&path) {
                self.0.write().unwrap_or_else(PoisonError::into_inner).learn_file(name, &bytes);
            }
        }
    }

    /// Masks the values that it knows, and what is left of one where a tool has cut its output.
    pub(crate) fn mask(&self, text: &str) -> Cleared<String> {
        let cuts = text.match_indices("[truncated").filter_map(|(at, _)| {
            let start = text[..at].strip_suffix([' ', '\n']).map_or(at, str::len);
            let end = at + text[at..].bytes().take(80).position(|byte| byte == b']')? + 1;
            Some(start..end + usize::from(text[end..].starts_with('\n')))
        });
        self.gate().mask_cut(text, cuts)
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.mask(text).into_inner()
    }

    /// How much of a text that is still arriving can be shown: all but what may begin a secret.
    pub(crate) fn showable(&self, text: &str) -> usize {
        self.gate().maskable_length(text)
    }

    /// For the audit log: also masks what looks like a credential or is named like one, and cuts
    /// long texts.
    pub(crate) fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = teamai_secrets::redact(&self.mask(text)).into_owned();
                if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
                    text.replace_range(end.., "…[truncated]");
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    match is_secret_name(key) && !value.is_null() {
                        true => *value = MASK.into(),
                        false => self.value(value),
                    }
                }
            }
            _ => {}
        }
    }
}
