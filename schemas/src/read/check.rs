//! Takes typed values out of a document. What does not fit is reported and reading goes on, so
//! that one run shows every finding.

use serde::de::DeserializeOwned;

use super::document::Document;
use super::node::{Node, Spot, Value};
use super::page::quoted;
use crate::CheckName::Spelling;
use crate::forms::keys;
use crate::{About, CheckName, Problem, Severity, Source, TOOL_IDS, did_you_mean};

/// A name, and the node in which it is written.
pub(super) type Located<'n> = (&'n str, &'n Node);

/// Reads the values of one document, and reports what does not fit.
pub(super) struct Check<'a> {
    document: &'a Document,
    about: About,
    problems: &'a mut Vec<Problem>,
    failed: bool,
}

/// A problem that was just reported, for naming the check that `validate` lists it under.
pub(super) struct Reported<'a>(&'a mut Problem);

impl Reported<'_> {
    pub(super) fn under(self, name: CheckName) {
        self.0.check = name;
    }

    /// The same, and it fails `validate` even if it is only a warning on a member's machine.
    pub(super) fn failing(self, name: CheckName) {
        (self.0.check, self.0.strict) = (name, true);
    }
}

impl<'a> Check<'a> {
    pub(super) fn new(
        document: &'a Document,
        about: About,
        problems: &'a mut Vec<Problem>,
    ) -> Self {
        Self { document, about, problems, failed: false }
    }

    /// A check of one part of the document, which fails on its own.
    pub(super) fn part(&mut self, about: About) -> Check<'_> {
        Check::new(self.document, about, self.problems)
    }

    /// Reads what no delivery depends on, so that a fault in it holds nothing back.
    pub(super) fn leniently<T>(&mut self, read: impl FnOnce(&mut Check<'_>) -> T) -> T {
        let before = self.problems.len();
        let value = read(&mut self.part(self.about.clone()));
        for problem in self.problems[before..].iter_mut().filter(|it| it.is_error()) {
            (problem.severity, problem.strict) = (Severity::Warning, true);
        }
        value
    }

    /// Whether it has reported an error.
    pub(super) fn failed(&self) -> bool {
        self.failed
    }

    pub(super) fn path(&self) -> &'a str {
        &self.document.page.path
    }

    pub(super) fn source(&self, spot: impl Into<Spot>) -> Source {
        self.document.source(spot.into())
    }

    pub(super) fn report(
        &mut self,
        severity: Severity,
        spot: impl Into<Spot>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported<'_> {
        let mut problem = self.document.page.error(self.document.range(spot.into()), message, help);
        problem.severity = severity;
        self.failed |= problem.is_error();
        Reported(self.problems.push_mut(problem.about(self.about.clone())))
    }

    pub(super) fn error(
        &mut self,
        spot: impl Into<Spot>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported<'_> {
        self.report(Severity::Error, spot, message, help)
    }

    pub(super) fn warn(
        &mut self,
        spot: impl Into<Spot>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported<'_> {
        self.report(Severity::Warning, spot, message, help)
    }

    /// Reports that a node is not `wanted`, such as "a list".
    pub(super) fn mismatch(&mut self, node: &Node, wanted: &str, help: &str) {
        let name = self.subject(node);
        self.error(node, format!("{name} must be {wanted}, but is {}", node.sort()), help);
    }

    fn subject(&self, node: &Node) -> String {
        match node.key.as_str() {
            "" if node.id == self.document.root.id => "the top level".to_owned(),
            "" => "this item".to_owned(),
            key => quoted(key),
        }
    }

    pub(super) fn text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        match node.text() {
            None if node.is_null() => self.mismatch(node, "text", "give it a value, or write \"\""),
            None => self.mismatch(node, "text", "write one value, in quotes"),
            Some(text) if text.contains('\0') => {
                self.error(node, "the text holds a NUL character", "remove the `\\0`");
            }
            text => return text,
        }
        None
    }

    pub(super) fn optional(&mut self, map: &Node, key: &str) -> Option<String> {
        self.text(map.get(key)?).map(str::to_owned)
    }

    /// The text under `key` without the space around it, unless it is blank.
    pub(super) fn trimmed(&mut self, map: &Node, key: &str) -> Option<String> {
        Some(self.text(map.get(key)?)?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The entry `key` of `map`, which must be there.
    pub(super) fn present<'n>(&mut self, map: &'n Node, key: &str) -> Option<&'n Node> {
        let misspelt = || map.entries().iter().find(|entry| meant(&entry.key, &[key]).is_some());
        if let Some(entry) = map.entry(key) {
            return Some(entry);
        } else if let Some(near) = misspelt() {
            self.unknown_key(Severity::Error, near, &[key]);
        } else {
            self.error(map.at_key(), format!("`{key}` is missing"), format!("add `{key}:`"));
        }
        None
    }

    /// Text that must be there, and not blank.
    pub(super) fn required<'n>(&mut self, map: &'n Node, key: &str) -> Option<&'n str> {
        let node = self.present(map, key)?;
        if node.is_null() || node.text().is_some_and(|text| text.trim().is_empty()) {
            self.error(node, format!("`{key}` is blank"), "give it a value");
            return None;
        }
        self.text(node)
    }

    /// The same, with its node.
    pub(super) fn located<'n>(&mut self, map: &'n Node, key: &str) -> Option<Located<'n>> {
        self.required(map, key).zip(map.entry(key))
    }

    pub(super) fn flag(&mut self, map: &Node, key: &str) -> Option<bool> {
        let node = map.get(key)?;
        if let Value::Typed { meaning: serde_json::Value::Bool(flag), .. } = node.value {
            return Some(flag);
        }
        self.mismatch(node, "true or false", "write `true` or `false`, without quotes");
        None
    }

    /// A flag in any plain spelling, such as `Off` or `yes`.
    pub(super) fn switch(&mut self, map: &Node, key: &str) -> Option<bool> {
        crate::yes_or_no(&map.get(key)?.to_json()).or_else(|| self.flag(map, key))
    }

    /// The text under `key`, if it is one of `known`.
    pub(super) fn one_of(&mut self, map: &Node, key: &str, known: &[&str]) -> Option<String> {
        self.choice(Severity::Error, map.get(key)?, known).map(str::to_owned)
    }

    /// The text of a node, if it is one of `known`.
    pub(super) fn choice<'n>(
        &mut self,
        severity: Severity,
        node: &'n Node,
        known: &[&str],
    ) -> Option<&'n str> {
        let text = node.text().filter(|text| known.contains(text));
        if text.is_none() {
            let written = node.text().map_or_else(|| node.sort().to_owned(), quoted);
            let message = format!("{} cannot be {written}", self.subject(node));
            let help = choices(node.text().unwrap_or_default(), known);
            self.report(severity, node, message, help).failing(Spelling);
        }
        text
    }

    /// The whole number under `key`, which must be above 0.
    pub(super) fn positive(&mut self, map: &Node, key: &str, help: &str) -> Option<u64> {
        let node = map.get(key)?;
        let number = node.text().and_then(|text| text.parse().ok()).filter(|&number| number > 0);
        if number.is_none() {
            self.error(node, format!("`{key}` must be a whole number above 0"), help);
        }
        number
    }

    pub(super) fn timeout(&mut self, map: &Node, unit: &str) -> Option<u64> {
        self.positive(map, "timeout", &format!("write the number of {unit}, with no unit"))
    }

    /// Whether a node is a mapping, as it must be.
    pub(super) fn is_map(&mut self, node: &Node, help: &str) -> bool {
        if !node.is_map() {
            self.mismatch(node, "a mapping", help);
        }
        node.is_map()
    }

    /// The items that are mappings, as each must be.
    pub(super) fn maps<'n>(&mut self, items: &'n [Node], help: &str) -> Vec<&'n Node> {
        items.iter().filter(|item| self.is_map(item, help)).collect()
    }

    /// The entries of the mapping under `key`, if there is one.
    pub(super) fn entries<'n>(&mut self, map: &'n Node, key: &str) -> &'n [Node] {
        map.get(key).map_or(&[], |node| self.map(node))
    }

    /// The entries of a mapping. No value is an empty one.
    pub(super) fn map<'n>(&mut self, node: &'n Node) -> &'n [Node] {
        if !node.is_map() && !node.is_null() {
            self.mismatch(node, "a mapping", "write it as `key: value` lines");
        }
        node.entries()
    }

    /// The items of the list under `key`. No value is an empty list.
    pub(super) fn list<'n>(&mut self, map: &'n Node, key: &str) -> &'n [Node] {
        map.get(key).map_or(&[], |node| self.items(node))
    }

    /// The same for a list that must be there, and have some.
    pub(super) fn filled_list<'n>(&mut self, map: &'n Node, key: &str) -> &'n [Node] {
        let Some(node) = self.present(map, key) else { return &[] };
        if node.is_null() || node.items().is_some_and(<[Node]>::is_empty) {
            self.error(node, format!("`{key}` is empty"), "list at least one");
        }
        self.items(node)
    }

    pub(super) fn items<'n>(&mut self, node: &'n Node) -> &'n [Node] {
        if node.items().is_none() && !node.is_null() {
            self.mismatch(node, "a list", "write `[a, b]`, or start each item with `- `");
        }
        node.items().unwrap_or_default()
    }

    pub(super) fn texts(&mut self, map: &Node, key: &str) -> Vec<String> {
        let items = self.list(map, key);
        items.iter().filter_map(|item| self.text(item).map(str::to_owned)).collect()
    }

    /// A list, or one text with commas. Each name comes with the node that holds it.
    pub(super) fn names<'n>(&mut self, node: &'n Node) -> Vec<Located<'n>> {
        if let Some(text) = node.text() {
            return split_commas(text).into_iter().map(|name| (name, node)).collect();
        }
        let items = self.items(node);
        let names = items.iter().filter_map(|item| Some((self.text(item)?.trim(), item)));
        names.filter(|(name, _)| !name.is_empty()).collect()
    }

    /// The names under `key`, if there are any.
    pub(super) fn names_of<'n>(&mut self, map: &'n Node, key: &str) -> Vec<Located<'n>> {
        map.get(key).map(|node| self.names(node)).unwrap_or_default()
    }

    /// Names that narrow something. A key with no value could mean all or none, so it is refused.
    pub(super) fn limit<'n>(&mut self, map: &'n Node, key: &str) -> Option<Vec<Located<'n>>> {
        let node = map.entry(key)?;
        if node.is_null() {
            self.mismatch(node, "a list", "write `[]` for none, or remove the key for all");
        }
        Some(self.names(node))
    }

    pub(super) fn tool_ids(&mut self, map: &Node, key: &str) -> Option<Vec<String>> {
        let ids = self.limit(map, key)?;
        for &(id, node) in ids.iter().filter(|(id, _)| !TOOL_IDS.contains(id)) {
            self.unknown_tool(Severity::Error, node, id);
        }
        Some(owned(ids))
    }

    pub(super) fn unknown_tool(&mut self, severity: Severity, spot: impl Into<Spot>, id: &str) {
        let help =
            suggestion_or(id, TOOL_IDS, "use a tool id, such as `claude`, `codex` or `cursor`");
        self.report(severity, spot, format!("unknown tool {}", quoted(id)), help).failing(Spelling);
    }

    /// Reports each key of `map` that is not `known`.
    pub(super) fn unknown_keys(&mut self, severity: Severity, map: &Node, known: &[&str]) {
        map.others(known).for_each(|entry| self.unknown_key(severity, entry, known));
    }

    /// Checks that a node is a mapping, or empty, and has only the keys of the form `T`.
    pub(super) fn only_keys_of<T: DeserializeOwned>(&mut self, node: &Node) {
        self.map(node);
        self.unknown_keys(Severity::Error, node, keys::<T>());
    }

    /// Reports the keys of `map` that look like a slip for a `known` one, and lets the rest be.
    pub(super) fn near_misses(&mut self, severity: Severity, map: &Node, known: &[&str]) {
        for entry in map.entries().iter().filter(|entry| meant(&entry.key, known).is_some()) {
            self.unknown_key(severity, entry, known);
        }
    }

    pub(super) fn unknown_key(&mut self, severity: Severity, entry: &Node, known: &[&str]) {
        let is_slip = meant(&entry.key, known).is_some();
        // In `{ value: a,b }` the unknown key is half of a value.
        let message = match self.document.page.is_private() && !is_slip {
            true => "unknown key".to_owned(),
            false => format!("unknown key {}", quoted(&entry.key)),
        };
        let reported = self.report(severity, entry.at_key(), message, choices(&entry.key, known));
        if is_slip { reported.failing(Spelling) } else { reported.under(Spelling) }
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

pub(super) fn owned(names: Vec<(&str, &Node)>) -> Vec<String> {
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
