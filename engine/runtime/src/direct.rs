//! Runs hooks for a host in this process, the built-in agent, as the dispatcher runs them for
//! Claude Code.

use std::path::Path;
use std::time::Instant;

use serde_json::{Map, Value};
use teamai_base::Machine;
use teamai_schemas::{Event, Hook, RuleEffect};

use crate::host::Host;
use crate::payload;
use crate::reply::{Additions, merge};
use crate::run::{HookResult, HookSite, run};

/// What the hooks of one event said, together.
#[derive(Clone, Debug, Default)]
pub struct HookVerdict {
    /// The reasons of those that exited with 2, or refused in JSON.
    pub block: Option<String>,
    /// Why the whole run is to end, if one said `continue: false`.
    pub halt: Option<String>,
    /// For the model.
    pub context: Option<String>,
    /// `allow` or `ask`, on a tool call.
    pub permission: Option<RuleEffect>,
    pub updated_input: Option<Value>,
    /// For the member: failures that block nothing, and messages.
    pub warnings: Vec<String>,
}

/// Runs those of `hooks` that match, side by side, in `project`. `fields` is Claude Code's payload.
pub fn run_hooks(
    machine: &Machine,
    project: &Path,
    hooks: &[(String, Hook)],
    event: Event,
    mut fields: Map<String, Value>,
    deadline: Instant,
) -> HookVerdict {
    let hooks = hooks.iter().filter(|(_, hook)| hook.event == event);
    let hooks: Vec<(&str, &Hook)> = hooks.map(|(id, hook)| (id.as_str(), hook)).collect();
    let Some(host) = Host::from_id("claude").filter(|_| !hooks.is_empty()) else {
        return HookVerdict::default();
    };
    fields.insert("hook_event_name".to_owned(), event.name().into());
    let input = format!("{}\n", Value::Object(fields.clone()));
    let calls = payload::calls(host, event, fields, input.as_bytes(), project, &machine.home);
    let place = HookSite { machine, host, directory: project, project, deadline };

    let (mut answers, mut warnings) = (Vec::new(), Vec::new());
    for HookResult { id, result } in run(&hooks, &calls, &place) {
        match result {
            Ok(output) => answers.push((id, output)),
            Err(why) => warnings.push(format!("hook.{id}: {why}")),
        }
    }
    let merged = merge(event, &answers, &Additions::default());
    let text = |fields: &Map<String, Value>, key| Some(fields.get(key)?.as_str()?.to_owned());
    warnings.extend(merged.errors.iter().cloned().chain(text(&merged.common, "systemMessage")));
    let halts = merged.common.get("continue").is_some_and(|go| go == false);
    HookVerdict {
        block: (!merged.refusals.is_empty()).then(|| merged.refusals.join("\n")),
        halt: halts.then(|| text(&merged.common, "stopReason").unwrap_or_default()),
        context: text(&merged.specific, "additionalContext"),
        permission: match text(&merged.specific, "permissionDecision").as_deref() {
            Some("allow") => Some(RuleEffect::Allow),
            Some("ask" | "defer") => Some(RuleEffect::Ask),
            _ => None,
        },
        updated_input: merged.specific.get("updatedInput").cloned(),
        warnings,
    }
}
