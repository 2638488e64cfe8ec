//! Walks a document and takes typed values out of it. What does not fit is reported and reading
//! goes on, so that one run shows every finding.

use std::cell::RefMut;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use teamai_documents::yaml::{Content, Parsed};

use super::document::Document;
use super::found::Collector;
use super::page::quoted;
use crate::CheckName::Spelling;
use crate::forms::keys;
use crate::{CheckName, Problem, Severity, Source, TOOL_IDS, did_you_mean};

/// A name, and the field in which it is written.
pub(super) type Located<'a> = (&'a str, Field<'a>);

/// A value in its document. It knows where it is written, so a fault in it can be reported there.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    /// The key that it stands under. Empty for a list item and for the root.
    pub(super) key: &'a str,
    document: &'a Document,
    parsed: &'a Parsed,
    /// Whether a problem points at the key, and not at the value.
    is_at_key: bool,
}

/// A problem that was just reported, for naming the check that `validate` lists it under.
pub(super) struct Reported<'a>(RefMut<'a, Problem>);

impl Reported<'_> {
    pub(super) fn under(mut self, name: CheckName) {
        self.0.check = name;
    }

    /// The same, and it fails `validate` even if it is only a warning on a member's machine.
    pub(super) fn failing(mut self, name: CheckName) {
        (self.0.check, self.0.strict) = (name, true);
    }
}

/// Looking at a value. None of these reports anything.
impl<'a> Field<'a> {
    pub(super) fn new(document: &'a Document, parsed: &'a Parsed) -> Self {
        let is_at_key = matches!(parsed.content, Content::Null);
        Self { key: &parsed.key, document, parsed, is_at_key }
    }

    pub(super) fn content(self) -> &'a Content {
        &self.parsed.content
    }

    pub(super) fn is_null(self) -> bool {
        matches!(self.content(), Content::Null)
    }

    pub(super) fn is_list(self) -> bool {
        matches!(self.content(), Content::List(_))
    }

    pub(super) fn is_map(self) -> bool {
        matches!(self.content(), Content::Map(_))
    }

    /// Whether it has no value, or is `{}`.
    pub(super) fn is_blank(self) -> bool {
        self.is_null() || self.is_map() && self.children().len() == 0
    }

    /// Whether its keys, if it has any, have nothing after them. A file's `version` is no content.
    pub(super) fn is_bare(self) -> bool {
        let says_nothing = |entry: Self| entry.is_null() || entry.key == "version";
        self.is_null() || self.is_map() && self.entries().all(says_nothing)
    }

    /// Whether a scalar other than a `version` is anywhere in it.
    pub(super) fn has_value(self) -> bool {
        self.text().is_some() || self.children().any(|it| it.key != "version" && it.has_value())
    }

    /// Any scalar but null, as it was written.
    pub(super) fn text(self) -> Option<&'a str> {
        self.parsed.text()
    }

    pub(super) fn children(self) -> impl ExactSizeIterator<Item = Self> {
        self.parsed.children().iter().map(|child| Self::new(self.document, child))
    }

    /// None unless it is a list.
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        self.children().take_while(move |_| self.is_list())
    }

    /// None unless it is a mapping.
    pub(super) fn entries(self) -> impl Iterator<Item = Self> {
        self.children().take_while(move |_| self.is_map())
    }

    /// The items of a list, or else the value itself.
    pub(super) fn one_or_more(self) -> impl Iterator<Item = Self> {
        self.items().chain((!self.is_list()).then_some(self))
    }

    /// The entries whose keys are not `known`.
    pub(super) fn others(self, known: &[&str]) -> impl Iterator<Item = Self> {
        self.entries().filter(|entry| !known.contains(&entry.key))
    }

    pub(super) fn entry(self, key: &str) -> Option<Self> {
        self.entries().find(|entry| entry.key == key)
    }

    /// Like [`Self::entry`], but a key with no value counts as absent.
    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.entry(key).filter(|entry| !entry.is_null())
    }

    /// The text under `key`, if that is what is there.
    pub(super) fn text_of(self, key: &str) -> Option<&'a str> {
        self.get(key)?.text()
    }

    /// None unless a list is under `key`.
    pub(super) fn items_of(self, key: &str) -> impl Iterator<Item = Self> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// Its type, in the words of a message.
    pub(super) fn sort(self) -> &'static str {
        match self.content() {
            Content::Null => "empty",
            Content::Text(_) => "text",
            Content::Typed(_, Value::Bool(_)) => "a boolean",
            Content::Typed(..) => "a number",
            Content::List(_) => "a list",
            Content::Map(_) => "a mapping",
        }
    }

    pub(super) fn to_json(self) -> Value {
        self.parsed.to_json()
    }

    /// Empty unless it is a mapping.
    pub(super) fn to_object(self) -> Map<String, Value> {
        self.entries().map(|entry| (entry.key.to_owned(), entry.to_json())).collect()
    }
}

/// Reporting a fault at a value.
impl<'a> Field<'a> {
    pub(super) fn path(self) -> &'a str {
        &self.document.page.path
    }

    pub(super) fn found(self) -> &'a Collector {
        &self.document.page.found
    }

    /// Whether an error has been reported anywhere in its document.
    pub(super) fn has_failed(self) -> bool {
        self.document.failed.get()
    }

    pub(super) fn at_key(self) -> Self {
        Self { is_at_key: true, ..self }
    }

    pub(super) fn source(self) -> Source {
        self.document.page.source(self.document.range(self.parsed, self.is_at_key).start)
    }

    /// The error that points at it, not yet reported.
    pub(super) fn problem(self, message: &str, help: &str) -> Problem {
        let range = self.document.range(self.parsed, self.is_at_key);
        self.document.page.error(range, message, help)
    }

    pub(super) fn report(self, severity: Severity, message: &str, help: &str) -> Reported<'a> {
        let mut problem = self.problem(message, help);
        problem.severity = severity;
        self.document.failed.set(self.has_failed() || problem.is_error());
        Reported(RefMut::map(self.found().problems.borrow_mut(), |all| all.push_mut(problem)))
    }

    pub(super) fn error(self, message: impl AsRef<str>, help: impl AsRef<str>) -> Reported<'a> {
        self.report(Severity::Error, message.as_ref(), help.as_ref())
    }

    pub(super) fn warn(self, message: impl AsRef<str>, help: impl AsRef<str>) -> Reported<'a> {
        self.report(Severity::Warning, message.as_ref(), help.as_ref())
    }

    /// Reports an error that leaves nothing to be read.
    pub(super) fn refuse<T>(self, message: impl AsRef<str>, help: impl AsRef<str>) -> Option<T> {
        self.error(message, help);
        None
    }

    /// Reports that it is not `wanted`, such as "a list".
    pub(super) fn mismatch(self, wanted: &str, help: &str) {
        self.error(format!("{} must be {wanted}, but is {}", self.subject(), self.sort()), help);
    }

    /// Reports a mismatch, for a reader that then has nothing to give.
    pub(super) fn misfit<T>(self, wanted: &str, help: &str) -> Option<T> {
        self.mismatch(wanted, help);
        None
    }

    fn subject(self) -> String {
        match self.key {
            "" if self.parsed.id == self.document.root().parsed.id => "the top level".to_owned(),
            "" => "this item".to_owned(),
            key => quoted(key),
        }
    }

    /// Reports that there is no such `noun`, such as "tool", as `name`.
    pub(super) fn unknown(self, severity: Severity, noun: &str, name: &str, help: &str) {
        self.report(severity, &format!("unknown {noun} {}", quoted(name)), help).failing(Spelling);
    }

    pub(super) fn unknown_key(self, severity: Severity, known: &[&str]) {
        let is_slip = meant(self.key, known).is_some();
        // In `{ value: a,b }` the unknown key is half of a value.
        let message = match self.document.page.is_private() && !is_slip {
            true => "unknown key".to_owned(),
            false => format!("unknown key {}", quoted(self.key)),
        };
        let reported = self.at_key().report(severity, &message, &choices(self.key, known));
        if is_slip { reported.failing(Spelling) } else { reported.under(Spelling) }
    }

    /// Checks that it is a mapping, or empty, and has only the keys of the form `T`.
    pub(super) fn only_keys_of<T: DeserializeOwned>(self, severity: Severity) {
        _ = self.expect_map();
        self.others(keys::<T>()).for_each(|entry| entry.unknown_key(severity, keys::<T>()));
    }

    /// Reports the keys that look like a slip for a `known` one, and lets the rest be.
    pub(super) fn near_misses(self, severity: Severity, known: &[&str]) {
        let slips = self.entries().filter(|entry| meant(entry.key, known).is_some());
        slips.for_each(|entry| entry.unknown_key(severity, known));
    }
}

/// Taking a value of some type. Each of these reports a value that does not fit.
impl<'a> Field<'a> {
    pub(super) fn expect_text(self) -> Option<&'a str> {
        match self.text() {
            None if self.is_null() => self.misfit("text", "give it a value, or write \"\""),
            None => self.misfit("text", "write one value, in quotes"),
            Some(text) if text.contains('\0') => {
                self.refuse("the text holds a NUL character", "remove the `\\0`")
            }
            text => text,
        }
    }

    /// The items of a list. No value is an empty one.
    pub(super) fn expect_list(self) -> impl Iterator<Item = Self> {
        if !self.is_list() && !self.is_null() {
            self.mismatch("a list", "write `[a, b]`, or start each item with `- `");
        }
        self.items()
    }

    /// The entries of a mapping. No value is an empty one.
    pub(super) fn expect_map(self) -> impl Iterator<Item = Self> {
        if !self.is_null() {
            self.must_be_map("write it as `key: value` lines");
        }
        self.entries()
    }

    /// Itself, if it is a mapping.
    pub(super) fn must_be_map(self, help: &str) -> Option<Self> {
        if self.is_map() { Some(self) } else { self.misfit("a mapping", help) }
    }

    /// Whether `id`, which is written here, is that of a tool.
    pub(super) fn must_be_tool(self, severity: Severity, id: &str) -> bool {
        if !TOOL_IDS.contains(&id) {
            let help = "use a tool id, such as `claude`, `codex` or `cursor`";
            self.unknown(severity, "tool", id, &suggestion_or(id, TOOL_IDS, help));
        }
        TOOL_IDS.contains(&id)
    }

    /// Its text, if that is one of `known`.
    pub(super) fn choice(self, severity: Severity, known: &[&str]) -> Option<&'a str> {
        let text = self.text().filter(|text| known.contains(text));
        if text.is_none() {
            let written = self.text().map_or_else(|| self.sort().to_owned(), quoted);
            let message = format!("{} cannot be {written}", self.subject());
            let help = choices(self.text().unwrap_or_default(), known);
            self.report(severity, &message, &help).failing(Spelling);
        }
        text
    }

    /// A list, or one text with commas. Each name comes with the field that holds it.
    pub(super) fn names(self) -> Vec<Located<'a>> {
        if let Some(text) = self.text() {
            return split_commas(text).into_iter().map(|name| (name, self)).collect();
        }
        let names = self.expect_list().filter_map(|item| Some((item.expect_text()?.trim(), item)));
        names.filter(|(name, _)| !name.is_empty()).collect()
    }

    /// The entry `key`, which must be there.
    pub(super) fn present(self, key: &str) -> Option<Self> {
        self.entry(key).or_else(|| {
            let Some(near) = self.entries().find(|it| meant(it.key, &[key]).is_some()) else {
                let message = format!("`{key}` is missing");
                return self.at_key().refuse(message, format!("add `{key}:`"));
            };
            near.unknown_key(Severity::Error, &[key]);
            None
        })
    }

    /// The text under `key`, if there is any.
    pub(super) fn optional(self, key: &str) -> Option<String> {
        self.get(key)?.expect_text().map(str::to_owned)
    }

    /// The same without the space around it, unless it is blank.
    pub(super) fn trimmed(self, key: &str) -> Option<String> {
        Some(self.optional(key)?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Text that must be under `key`, and not blank.
    pub(super) fn required(self, key: &str) -> Option<&'a str> {
        let node = self.present(key)?;
        if node.is_null() || node.text().is_some_and(|text| text.trim().is_empty()) {
            return node.refuse(format!("`{key}` is blank"), "give it a value");
        }
        node.expect_text()
    }

    /// The same, with its field.
    pub(super) fn located(self, key: &str) -> Option<Located<'a>> {
        self.required(key).zip(self.entry(key))
    }

    /// The text under a key that must be there, and must be one of `known`.
    pub(super) fn required_of(self, key: &str, known: &[&str]) -> Option<&'a str> {
        let (name, node) = self.located(key)?;
        if !known.contains(&name) {
            node.unknown(Severity::Error, key, name, &choices(name, known));
        }
        known.contains(&name).then_some(name)
    }

    pub(super) fn flag(self, key: &str) -> Option<bool> {
        let node = self.get(key)?;
        let help = "write `true` or `false`, without quotes";
        node.to_json().as_bool().or_else(|| node.misfit("true or false", help))
    }

    /// A flag in any plain spelling, such as `Off` or `yes`.
    pub(super) fn switch(self, key: &str) -> Option<bool> {
        crate::yes_or_no(&self.get(key)?.to_json()).or_else(|| self.flag(key))
    }

    /// The text under `key`, if it is one of `known`.
    pub(super) fn one_of(self, key: &str, known: &[&str]) -> Option<String> {
        self.get(key)?.choice(Severity::Error, known).map(str::to_owned)
    }

    /// The whole number under `key`, which must be above 0.
    pub(super) fn positive(self, key: &str, help: &str) -> Option<u64> {
        let node = self.get(key)?;
        let number = node.text().and_then(|text| text.parse().ok()).filter(|&number| number > 0);
        number.or_else(|| node.refuse(format!("`{key}` must be a whole number above 0"), help))
    }

    pub(super) fn timeout(self, unit: &str) -> Option<u64> {
        self.positive("timeout", &format!("write the number of {unit}, with no unit"))
    }

    /// The entries of the mapping under `key`, if there is one.
    pub(super) fn mapping(self, key: &str) -> impl Iterator<Item = Self> {
        self.get(key).map(Self::expect_map).into_iter().flatten()
    }

    /// The items of the list under `key`, if there is one.
    pub(super) fn list(self, key: &str) -> impl Iterator<Item = Self> {
        self.get(key).map(Self::expect_list).into_iter().flatten()
    }

    /// The same for a list that must be there, and have some.
    pub(super) fn filled_list(self, key: &str) -> impl Iterator<Item = Self> {
        let is_empty = |list: &Self| list.is_null() || list.one_or_more().next().is_none();
        if let Some(list) = self.present(key).filter(is_empty) {
            list.error(format!("`{key}` is empty"), "list at least one");
        }
        self.list(key)
    }

    pub(super) fn texts(self, key: &str) -> Vec<String> {
        self.list(key).filter_map(Self::expect_text).map(str::to_owned).collect()
    }

    /// The names under `key`, if there are any.
    pub(super) fn names_of(self, key: &str) -> Vec<Located<'a>> {
        self.get(key).map(Self::names).unwrap_or_default()
    }

    /// Names that narrow something. A key with no value could mean all or none, so it is refused.
    pub(super) fn limit(self, key: &str) -> Option<Vec<Located<'a>>> {
        let node = self.entry(key)?;
        if node.is_null() {
            node.mismatch("a list", "write `[]` for none, or remove the key for all");
        }
        Some(node.names())
    }

    pub(super) fn tool_ids(self, key: &str) -> Option<Vec<String>> {
        let ids = self.limit(key)?;
        ids.iter().for_each(|(id, node)| _ = node.must_be_tool(Severity::Error, id));
        Some(owned(ids))
    }
}

/// The known word that `word` is a slip for. `None` for a known word itself.
pub(super) fn meant<'k>(word: &str, known: &[&'k str]) -> Option<&'k str> {
    // The length check keeps the edit distance cheap.
    if word.len() > 100 || known.contains(&word) {
        return None;
    }
    did_you_mean(word, known.iter().copied())
}

pub(super) fn suggestion(word: &str, known: &[&str]) -> Option<String> {
    meant(word, known).map(|meant| format!("did you mean `{meant}`?"))
}

/// The same, or `otherwise`.
pub(super) fn suggestion_or(word: &str, known: &[&str], otherwise: &str) -> String {
    suggestion(word, known).unwrap_or_else(|| otherwise.to_owned())
}

/// An error if `is_grave`, and otherwise a warning.
pub(super) fn error_if(is_grave: bool) -> Severity {
    if is_grave { Severity::Error } else { Severity::Warning }
}

/// The help for a word that is not one of `known`.
pub(super) fn choices(word: &str, known: &[&str]) -> String {
    suggestion(word, known).unwrap_or_else(|| format!("use one of `{}`", known.join("`, `")))
}

pub(super) fn owned(names: Vec<Located<'_>>) -> Vec<String> {
    names.into_iter().map(|(name, _)| name.to_owned()).collect()
}

/// Splits at the commas outside brackets, so that `*.{c,h}` and `Bash(a, b)` stay whole.
pub fn split_commas(text: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let parts = text.split(|c| {
        match c {
            '{' | '(' | '[' => depth += 1,
            '}' | ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        matches!(c, ',' | '\n') && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}
