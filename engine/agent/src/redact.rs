//! The secret gate as a run uses it, for tool results, events and the audit log.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError, RwLock, RwLockReadGuard};

use serde_json::Value;
use teamai_base::Machine;
use teamai_base::threads::locked;
use teamai_core::read_credentials;
use teamai_secrets::{Cleared, Gate, MASK, Scrubber, holds_only_credentials, is_secret_name};

/// In characters.
const LONGEST_TEXT: usize = 20_000;

/// Masks a run's secrets. It learns as the run goes on, as when a model's key is looked up.
pub(crate) struct Redactor {
    gate: RwLock<Gate>,
    /// The files that it has learnt from, as they were then.
    files: Mutex<HashSet<(PathBuf, String)>>,
}

impl Redactor {
    pub(crate) fn new<'a>(machine: &'a Machine, secrets: impl Iterator<Item = &'a String>) -> Self {
        let mut gate = teamai_core::masking_gate(machine);
        secrets.for_each(|value| gate.learn("", value));
        Self { gate: RwLock::new(gate), files: Mutex::default() }
    }

    pub(crate) fn gate(&self) -> RwLockReadGuard<'_, Gate> {
        self.gate.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn learn(&self, secret: &str) {
        self.gate.write().unwrap_or_else(PoisonError::into_inner).learn("", secret);
    }

    /// Learns the secrets of each file of credentials that a call names, before it can show them.
    pub(crate) fn learn_files(&self, input: &Value, machine: &Machine) {
        for name in Scrubber::files_in(input) {
            let path =
                name.strip_prefix("~/").map_or(machine.cwd.join(name), |it| machine.home.join(it));
            self.learn_file(&path);
        }
    }

    /// Learns the secrets that this file has now, if by its name it is one of credentials.
    pub(crate) fn learn_file(&self, path: &Path) {
        // An `auth.json` is as often the translated labels of a login page.
        let is_json = path.extension().is_some_and(|ending| ending == "json");
        self.learn_values(path, |value| !(is_json && is_prose(value)));
    }

    /// The same for a file that no call names, where a mistake would mask source code unasked.
    pub(crate) fn learn_in_passing(&self, path: &Path) {
        let has_digit = |value: &str| value.contains(|c: char| c.is_ascii_digit());
        self.learn_values(path, |value| has_digit(value) && !is_prose(value));
    }

    /// `counts` chooses the values of a file that may hold settings or text too.
    fn learn_values(&self, path: &Path, counts: impl Fn(&str) -> bool) {
        let bytes = may_hold_credentials(path).then(|| read_credentials(path));
        let Some(bytes) = bytes.flatten() else { return };
        let (name, text) = (path.to_string_lossy(), teamai_secrets::decode(&bytes).0);
        let is_pure = holds_only_credentials(&name);
        let lines = text.split_inclusive('\n').filter(|line| {
            let value = line.split_once([':', '=']).map_or(*line, |(_, value)| value);
            is_pure || counts(value.split(" #").next().unwrap_or(value).trim())
        });
        let text: String = lines.collect();
        // Held until the gate knows them, since another call may be about to show the same file.
        let mut files = locked(&self.files);
        if files.insert((path.to_owned(), text.clone())) {
            let mut gate = self.gate.write().unwrap_or_else(PoisonError::into_inner);
            gate.learn_file(&name, text.as_bytes());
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

    /// For the audit log: also masks what looks like a credential or is named like one, and cuts
    /// long texts.
    pub(crate) fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => {
                let mut text = teamai_secrets::redact(&self.mask(&text)).into_owned();
                if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
                    text.replace_range(end.., "…[truncated]");
                }
                text.into()
            }
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => Value::from_iter(fields.into_iter().map(|(key, value)| {
                let is_secret = is_secret_name(&key) && !value.is_null();
                (key, if is_secret { MASK.into() } else { self.value(value) })
            })),
            other => other,
        }
    }
}

fn is_prose(value: &str) -> bool {
    value.contains(' ') || !value.is_ascii()
}

/// By its name. A walk asks this of every file, so source code and build output are ruled out first.
fn may_hold_credentials(path: &Path) -> bool {
    const WORK: &str = "c cc cpp cs css d go h hpp html java js jsx kt map md o php png py pyc rb \
        rlib rmeta rs svg swift ts tsx vue";
    static ENDINGS: LazyLock<HashSet<&OsStr>> =
        LazyLock::new(|| WORK.split(' ').map(OsStr::new).collect());
    if path.extension().is_some_and(|ending| ENDINGS.contains(ending)) {
        return false;
    }
    // From the root, it is taken for a path even if it has a space.
    !Scrubber::files_in(&format!("/{}", path.display()).into()).is_empty()
}
