//! Combines the answers of several hooks as Claude Code would, had it run each of them itself.

use serde_json::Value;
use teamai_schemas::Event;

use crate::output::HookOutput;
use crate::payload::{Object, parse};

/// The events on which plain stdout is context for the model.
const PLAIN_CONTEXT: &[&str] =
    &["SessionStart", "UserPromptSubmit", "UserPromptExpansion", "PostModelSwitch"];

/// A field in which hooks compete.
struct RankedField {
    key: &'static str,
    /// The weakest first.
    ranks: &'static [&'static str],
    /// The field that explains it, and so is kept only from the winners.
    detail: &'static str,
}

const DECISION: RankedField =
    RankedField { key: "decision", ranks: &["approve", "block"], detail: "reason" };
const PERMISSION: RankedField = RankedField {
    key: "permissionDecision",
    ranks: &["allow", "ask", "defer", "deny"],
    detail: "permissionDecisionReason",
};
const ACTION: RankedField =
    RankedField { key: "action", ranks: &["accept", "cancel", "decline"], detail: "content" };
/// PermissionRequest's `decision` is an object, ranked by its `behavior`.
const BEHAVIOR: RankedField =
    RankedField { key: "decision", ranks: &["allow", "deny"], detail: "" };

/// The answers of several hooks, as one.
#[derive(Debug, Default)]
pub(crate) struct Merged {
    /// The top-level fields of the JSON reply.
    pub(crate) common: Object,
    /// Its `hookSpecificOutput`, without the event's name.
    pub(crate) specific: Object,
    /// Stdout that is neither JSON nor context.
    pub(super) plain: Vec<String>,
    /// Some hook exited with 2.
    pub(super) exit_2: bool,
    /// Why, from each hook that exited with 2 or refused in JSON.
    pub(crate) refusals: Vec<String>,
    /// From each hook that failed without refusing.
    pub(crate) errors: Vec<String>,
}

impl Merged {
    pub(super) fn add(&mut self, event: Event, id: &str, output: &HookOutput) {
        let (stdout, stderr) = (output.stdout.trim(), output.stderr.trim());
        let reply = reply_in(stdout);
        match (&reply, output.code) {
            (None, 0) if stdout.is_empty() => {}
            (None, 0) if PLAIN_CONTEXT.contains(&event.name()) => self.add_context(stdout),
            (None, 0) => self.plain.push(stdout.to_owned()),
            (None, 2) | (Some(_), _) => {}
            (None, code) => self.errors.push(format!("hook.{id}: exit code {code}. {stderr}")),
        }
        let (mut common, mut specific) = split(event, reply.unwrap_or_default());
        if event == Event::PRE_TOOL_USE {
            respell_decision(&mut common, &mut specific);
        }

        let stated = PERMISSION.refusal(&specific).or_else(|| DECISION.refusal(&common));
        if output.code == 2 || stated.is_some() {
            let reason = stated.into_iter().chain([stderr]).find(|text| !text.is_empty());
            // Codex lets a call through if the refusal has no reason.
            let reason = reason.map_or_else(|| format!("Blocked by hook.{id}."), str::to_owned);
            if !self.refusals.contains(&reason) {
                self.refusals.push(reason);
            }
        }
        self.exit_2 |= output.code == 2;

        DECISION.merge(&mut self.common, &mut common);
        for verdict in [PERMISSION, ACTION, BEHAVIOR] {
            verdict.merge(&mut self.specific, &mut specific);
        }
        common.into_iter().for_each(|(key, value)| combine(&mut self.common, &key, value));
        specific.into_iter().for_each(|(key, value)| combine(&mut self.specific, &key, value));
    }

    pub(super) fn add_context(&mut self, text: &str) {
        combine(&mut self.specific, "additionalContext", text.into());
    }

    pub(super) fn add_message(&mut self, text: &str) {
        combine(&mut self.common, "systemMessage", text.into());
    }

    /// Makes the JSON agree with `refusals`. Claude Code shows a reason there in place of stderr,
    /// so it has to hold them all; and no approval may stand beside a refusal.
    pub(super) fn reconcile(&mut self) {
        if self.refusals.is_empty() {
            return;
        }
        let reasons = self.refusals.join("\n");
        for (verdict, fields) in [(DECISION, &mut self.common), (PERMISSION, &mut self.specific)] {
            if verdict.refusal(fields).is_some() {
                fields.insert(verdict.detail.to_owned(), reasons.as_str().into());
            } else {
                verdict.take(fields);
            }
        }
        for verdict in [ACTION, BEHAVIOR] {
            if verdict.rank(&self.specific) == Some(0) {
                verdict.take(&mut self.specific);
            }
        }
    }
}

impl RankedField {
    fn rank(&self, fields: &Object) -> Option<usize> {
        let value = fields.get(self.key)?;
        let word = if self.detail.is_empty() { &value["behavior"] } else { value };
        self.ranks.iter().position(|rank| word == rank)
    }

    /// The reason, perhaps empty, if the fields hold the strongest verdict.
    fn refusal<'a>(&self, fields: &'a Object) -> Option<&'a str> {
        (self.rank(fields)? + 1 == self.ranks.len())
            .then(|| fields.get(self.detail).and_then(Value::as_str).unwrap_or_default())
    }

    fn take(&self, fields: &mut Object) -> Vec<(String, Value)> {
        [self.key, self.detail].iter().filter_map(|key| fields.shift_remove_entry(*key)).collect()
    }

    /// Moves the verdict out of `from`, and into `into` unless a stronger one is there.
    fn merge(&self, into: &mut Object, from: &mut Object) {
        let (held, offered) = (self.rank(into), self.rank(from));
        let fields = self.take(from);
        if offered > held {
            self.take(into);
            into.extend(fields);
        } else if offered == held && offered.is_some() {
            fields.into_iter().for_each(|(key, value)| combine(into, &key, value));
        }
    }
}

/// The JSON reply, if all of stdout is one object.
fn reply_in(stdout: &str) -> Option<Object> {
    let whole =
        stdout.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(stdout).is_ok();
    whole.then(|| parse(stdout.as_bytes()))
}

/// The common and the event's own fields. Those of the wrong type are dropped: Claude Code would
/// refuse the whole merged reply over one, and with it another hook's denial.
fn split(event: Event, mut common: Object) -> (Object, Object) {
    let mut specific = match common.shift_remove("hookSpecificOutput") {
        Some(Value::Object(fields)) => fields,
        _ => Object::new(),
    };
    if specific.shift_remove("hookEventName").is_some_and(|name| name != event.name()) {
        specific.clear();
    }
    for fields in [&mut common, &mut specific] {
        fields.retain(|key, value| match key.as_str() {
            "continue" | "suppressOutput" | "suppressOriginalPrompt" | "retry" | "reloadSkills" => {
                value.is_boolean()
            }
            "updatedInput" | "content" => value.is_object(),
            "watchPaths" => value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
            "terminalSequence" | "sessionTitle" | "displayContent" => value.is_string(),
            // It would turn the other hooks' answers into one that nobody waits for.
            "async" => false,
            key => !is_prose(key) || value.is_string(),
        });
    }
    (common, specific)
}

/// PreToolUse's older `decision` would lose to another hook's `permissionDecision`, even to `allow`.
fn respell_decision(common: &mut Object, specific: &mut Object) {
    let permission = DECISION.rank(common).map(|rank| ["allow", "deny"][rank]);
    if let Some(permission) = permission.filter(|_| PERMISSION.rank(specific).is_none()) {
        specific.insert(PERMISSION.key.to_owned(), permission.into());
        let reason = common.get(DECISION.detail).cloned();
        specific.extend(reason.map(|reason| (PERMISSION.detail.to_owned(), reason)));
    }
    DECISION.take(common);
}

fn is_prose(key: &str) -> bool {
    matches!(
        key,
        "additionalContext"
            | "classifierContext"
            | "initialUserMessage"
            | "permissionDecisionReason"
            | "reason"
            | "stopReason"
            | "systemMessage"
    )
}

/// Prose and lists add up, a flag that was raised stays so, and otherwise the later value wins.
fn combine(into: &mut Object, key: &str, value: Value) {
    match (into.get_mut(key), value) {
        (Some(held), value) if *held == value => {}
        (Some(Value::String(held)), Value::String(text)) if is_prose(key) => {
            held.extend([if key.ends_with("Context") { "\n\n" } else { "\n" }, &text]);
        }
        (Some(Value::Array(held)), Value::Array(more)) if key == "watchPaths" => held.extend(more),
        (Some(Value::Bool(held)), Value::Bool(_)) => *held = key != "continue",
        (_, value) => _ = into.insert(key.to_owned(), value),
    }
}
