//! A tool's own permission rules, and the helpers that their grammars are written with.

use serde_json::Value;
use teamai_documents::{Entry, Select};
use teamai_plans::Fingerprint;
use teamai_schemas::{Mode, Permission, RuleEffect, Subject};

use crate::Slot;
use crate::output::{SharedFile, keys};

/// The entries that say one rule. Never empty.
pub(crate) type Entries = Vec<(Entry, Value)>;

pub(crate) const NO_FORM: &str = "has no rule that says this";
pub(crate) const WIDER: &str = "has no rule as narrow as this one, and an allow is never widened";

/// A rule's entries, or why nothing says it. Only an ask may come to cover more than it did.
type Grammar = Box<dyn Fn(&Permission) -> Slot<Entries>>;

/// A tool's grammar, with the file that takes it.
pub(crate) struct NativeRules {
    pub(crate) file: SharedFile,
    pub(crate) entries: Grammar,
    /// Whether a rule's place decides between it and another, and not which is stricter.
    pub(crate) is_ordered: bool,
    /// Whether a deny or an ask needs no help from the dispatcher.
    pub(crate) is_complete: fn(&Permission) -> bool,
    /// The rules that the tool has now, the member's among them.
    pub(crate) present: Vec<Permission>,
    pub(crate) modes: Option<ModeSwitches>,
}

/// The settings that switch off a tool's permission modes.
pub(crate) struct ModeSwitches {
    pub(crate) file: SharedFile,
    /// A mode, with the keys and the value that switch it off.
    pub(crate) switches: Vec<(Mode, [&'static str; 2], Value)>,
    /// The mode that the member's own settings start in.
    pub(crate) own: Option<Mode>,
}

impl NativeRules {
    /// For a tool in which the strictest rule that matches wins.
    pub(crate) fn new(file: SharedFile, entries: Grammar) -> Self {
        let present = Vec::new();
        Self { file, entries, is_ordered: false, is_complete: |_| false, present, modes: None }
    }

    /// The same, for a grammar that needs nothing but the rule.
    pub(crate) fn plain(file: SharedFile, entries: fn(&Permission) -> Slot<Entries>) -> Slot<Self> {
        Ok(Self::new(file, Box::new(entries)))
    }

    /// The same, for a tool in which the first or the last match wins.
    pub(crate) fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }
}

/// One element of the list at these keys.
pub(crate) fn element(array: &[&str], value: impl Into<Value>, front: bool) -> Entries {
    let value = value.into();
    let select = Select::exactly(&value);
    vec![(Entry::Item { array: keys(array), group: None, select, front }, value)]
}

/// An element of `permissions.allow`, `.ask` or `.deny`.
pub(crate) fn in_list(rule: &Permission, text: String) -> Slot<Entries> {
    Ok(element(&["permissions", rule.effect.key()], text, false))
}

/// A marked block, in a file that holds nothing else.
pub(crate) fn block(rule: &Permission, text: String) -> Slot<Entries> {
    let id = Fingerprint::of_bytes(text.as_bytes());
    Ok(vec![(Entry::Block(format!("{}-{id:?}", rule.effect.key())), text.into())])
}

/// The pattern of a rule about commands, if `*` is all that a tool could find special in it.
pub(crate) fn glob(rule: &Permission) -> Slot<&str> {
    match &rule.subject {
        Subject::Command(pattern) if is_plain(pattern) => Ok(pattern),
        _ => Err(NO_FORM),
    }
}

pub(crate) fn is_plain(pattern: &str) -> bool {
    !pattern.contains(|c| "?[]{}()\\$'\"`|&;<>".contains(c))
}

/// The words with which the commands of a rule start, for a tool that knows only such prefixes.
pub(crate) fn prefix(rule: &Permission) -> Slot<&str> {
    let pattern = glob(rule)?;
    match (pattern.strip_suffix(" *"), rule.effect) {
        (Some(words), _) if !words.contains('*') => Ok(words.trim_end()),
        (None, RuleEffect::Ask) if !pattern.contains('*') => Ok(pattern),
        (_, RuleEffect::Allow) => Err(WIDER),
        _ => Err(NO_FORM),
    }
}

/// The globs for a tool in which `x *` does not match `x`.
pub(crate) fn globs(rule: &Permission) -> Slot<Vec<&str>> {
    let pattern = glob(rule)?;
    Ok([pattern].into_iter().chain(pattern.strip_suffix(" *")).collect())
}

/// A regex without anchors for a [`glob`], with `any` for each `*`.
pub(crate) fn regex(pattern: &str, any: &str) -> String {
    let one = |c: char| match c {
        '*' => any.to_owned(),
        '.' | '+' | '^' => format!("\\{c}"),
        c => c.to_string(),
    };
    match pattern.strip_suffix(" *") {
        Some(words) => format!("{}(?:| {any})", words.chars().map(one).collect::<String>()),
        None => pattern.chars().map(one).collect(),
    }
}

/// A server, and one of its tools or `*`. Other wildcards are not portable.
pub(crate) fn mcp(rule: &Permission) -> Slot<(&str, &str)> {
    let Subject::Mcp { server, tool } = &rule.subject else { return Err(NO_FORM) };
    let has_form = !server.contains('*') && (tool == "*" || !tool.contains('*'));
    if has_form { Ok((server, tool)) } else { Err(NO_FORM) }
}

/// The effect that a word of a config names.
pub(crate) fn effect(word: &Value) -> Option<RuleEffect> {
    RuleEffect::ALL.into_iter().find(|effect| word == effect.key())
}

/// The rules in `allow`, `ask` and `deny` lists of Claude Code's grammar.
pub(crate) fn listed(lists: &Value) -> Vec<Permission> {
    let of = |effect: RuleEffect| {
        let texts = lists[effect.key()].as_array().into_iter().flatten().filter_map(Value::as_str);
        texts.filter_map(move |text| Permission::parse(effect, text).ok())
    };
    RuleEffect::ALL.into_iter().flat_map(of).collect()
}

/// The tool's word for the rule's list, from those for allow, ask and deny.
pub(crate) fn word(rule: &Permission, words: [&'static str; 3]) -> &'static str {
    words[rule.effect as usize]
}
