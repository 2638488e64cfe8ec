//! Takes every secret, and all that may be one, out of the texts of a session.
//!
//! A session is read twice. The first time the scrubber learns what a shape, a name or a file gives
//! away, so that the second time it masks those values wherever else the session has them.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::find::find;
use crate::known::{KnownValues, SHORTEST, replace, with_decodings};
use crate::matched::Sign;
use crate::named::label_of_field;
use crate::text::{lines, without_escapes};
use crate::values::{is_odd, is_plain_password, password_of_login};
use crate::{Gate, SecretDigest, each_text, files, is_env_file, is_secret_name};

/// Of what a shape found. A longer value is found by its shape again.
const LONGEST_FOUND: usize = 512;

/// Masks the secrets of one session. It must `learn` from all of it before it changes any text.
pub struct Scrubber<'a> {
    known: KnownValues,
    digests: &'a [SecretDigest],
    salt: &'a str,
    /// How often each label was written.
    pub masked: BTreeMap<String, usize>,
}

impl<'a> Scrubber<'a> {
    /// `digests` were made with `salt`.
    pub fn new(gate: Gate, digests: &'a [SecretDigest], salt: &'a str) -> Self {
        Self { known: gate.known.widened(), digests, salt, masked: BTreeMap::new() }
    }

    /// The files of credentials that a tool is to read, print or write, by its arguments.
    pub fn files_in(arguments: &Value) -> Vec<&str> {
        match arguments {
            Value::String(text) => files::named_in(text),
            Value::Array(items) => items.iter().flat_map(Self::files_in).collect(),
            Value::Object(fields) => fields.values().flat_map(Self::files_in).collect(),
            _ => Vec::new(),
        }
    }

    /// The one of them by whose form the tool's output is read. That of a `.env` is the narrowest.
    /// What a command takes out of a store of secrets is read as such a file too.
    pub fn file_in(arguments: &Value) -> Option<String> {
        let mut from_store = false;
        let command = ["command", "cmd"].into_iter().find_map(|key| arguments.get(key));
        each_text(&mut command.cloned().unwrap_or_default(), "", &mut |text, _| {
            from_store |= files::prints_from_store(text);
        });
        let files =
            Self::files_in(arguments).into_iter().chain(from_store.then_some("credentials"));
        files.min_by_key(|it| is_env_file(it)).map(str::to_owned)
    }

    /// `file` is the file of credentials that the text came out of.
    pub fn learn(&mut self, text: &str, file: Option<&str>) {
        let text = without_escapes(text);
        for found in find(&text).into_iter().filter(|found| found.sign != Sign::Hint) {
            self.learn_found(found.label, &text[found.range], found.sign == Sign::SurePlace);
        }
        for (key, range) in from_files(&text, file) {
            self.learn_value(key, &text[range]);
        }
        if self.digests.is_empty() {
            return;
        }
        // A digest is of the plain value. Once that is known, so are its other spellings.
        let text = with_decodings(&text);
        for digest in self.digests {
            let found = digest.find(&text, self.salt).into_iter().find_map(|range| text.get(range));
            found.into_iter().for_each(|value| self.known.add(&digest.name, value));
        }
    }

    /// Learns each value of a file of credentials, whether or not the session shows the file.
    pub fn learn_file(&mut self, path: &str, bytes: &[u8]) {
        self.learn(&crate::decode(bytes).0.replace('\r', "\n"), Some(path));
    }

    pub fn learn_arguments(&mut self, arguments: &Value, file: Option<&str>) {
        each_text(&mut arguments.clone(), "", &mut |text, name| {
            self.learn(text, file.filter(|_| is_content(text)));
            if let Some(label) = label_of_field(name, text) {
                self.learn_found(label, text, label == "password");
            }
        });
    }

    /// Unless it may be a piece of a program. A word counts if its place `is_sure`.
    fn learn_found(&mut self, label: &str, value: &str, is_sure: bool) {
        let password = password_of_login(value).unwrap_or(value);
        if is_sure && (is_plain_password(password) || password != value && is_odd(password)) {
            self.known.add(label, password);
        }
        let is_name = value.chars().all(|c| c.is_alphabetic() || "_.:&' <>()[]{},".contains(c));
        if (SHORTEST..=LONGEST_FOUND).contains(&value.len())
            && (!is_name || label == "url-password")
        {
            self.known.add(label, value);
        }
    }

    /// A setting such as `development` or `3000` is masked only after its name.
    fn learn_value(&mut self, key: &str, value: &str) {
        let is_word = value.len() < 16 && value.chars().all(char::is_lowercase);
        match value.len() >= SHORTEST && (!is_word || is_secret_name(key)) {
            true => self.known.add(key, value),
            false if value.len() >= 6 => self.known.add_after_name(key, value),
            false => {}
        }
    }

    pub fn text(&mut self, text: &str, file: Option<&str>) -> String {
        let text = without_escapes(text);
        let mut spans = self.known.find(&text);
        for digest in self.digests {
            let found = digest.find(&text, self.salt).into_iter();
            let found = found.filter(|range| text.get(range.clone()).is_some());
            spans.extend(found.map(|range| (range, digest.name.as_str())));
        }
        spans.extend(find(&text).into_iter().map(|found| (found.range, found.label)));
        spans.extend(from_files(&text, file).into_iter().map(|(key, range)| (range, key)));
        replace(&text, spans, |name| mask(&mut self.masked, name))
    }

    /// For an id, which is random and must stay as it is: masks only what is known.
    pub fn id(&mut self, id: &str) -> String {
        replace(id, self.known.find(id), |name| mask(&mut self.masked, name))
    }

    /// Scrubs each key, string and number, and then lets `finish` change it.
    pub fn value(
        &mut self,
        value: &mut Value,
        file: Option<&str>,
        finish: impl Fn(&str) -> String,
    ) {
        each_text(value, "", &mut |text, name| {
            let clean = self.text(text, file.filter(|_| is_content(text)));
            let is_masked =
                clean.starts_with("<REDACTED:") && clean.find('>') == Some(clean.len() - 1);
            *text = match label_of_field(name, text).filter(|_| !is_masked) {
                Some(label) => mask(&mut self.masked, label),
                None => finish(&clean),
            };
        });
    }
}

/// Whether an argument may be the text of a file, and is not its path or a key.
fn is_content(argument: &str) -> bool {
    argument.contains(['\n', '='])
}

fn mask(counts: &mut BTreeMap<String, usize>, name: &str) -> String {
    // A stored key may be any text.
    let is_plain = (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let label = match name {
        "key-line" => "private-key",
        name if is_plain => name,
        _ => "secret",
    };
    *counts.entry(label.to_owned()).or_default() += 1;
    format!("<REDACTED:{label}>")
}

/// The values of `file`, or else those on lines that name their file, as `grep` prints them.
fn from_files<'t>(text: &'t str, file: Option<&str>) -> Vec<(&'t str, Range<usize>)> {
    let mut found = file.map(|file| files::values(file, text)).unwrap_or_default();
    for (start, line) in lines(text) {
        let named =
            line.split_once(':').filter(|(path, _)| path.len() < 200 && path.contains(['.', '/']));
        if let Some((path, rest)) = named.filter(|(path, _)| files::may_hold_credentials(path)) {
            let at = start + path.len() + 1;
            let values = files::values(path, rest).into_iter();
            found.extend(values.map(|(key, range)| (key, at + range.start..at + range.end)));
        }
    }
    found
}
