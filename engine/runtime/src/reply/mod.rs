//! Puts what the hooks said, and what teamai adds, into the form that the host understands.

mod forms;
mod merge;

use std::path::PathBuf;

use serde_json::Value;
use teamai_schemas::Event;

use self::merge::Merged;
use crate::host::{Host, RefusalForm};
use crate::output::HookOutput;
use crate::payload::Object;
use crate::request::Arguments;
use crate::run::HookResult;
use crate::{own_line, session_files};

/// What each hook said, by its id.
type Answers<'a> = Vec<(&'a str, HookOutput)>;

/// What teamai itself has to say.
#[derive(Debug, Default)]
pub(crate) struct Additions {
    /// For the model.
    pub(crate) context: Vec<String>,
    /// For the member.
    pub(crate) messages: Vec<String>,
    /// For stderr.
    pub(crate) faults: Vec<String>,
    /// A file that takes the context in place of the reply.
    pub(crate) hold_in: Option<PathBuf>,
}

impl Additions {
    /// Notes that one of teamai's own jobs failed, if it did.
    pub(crate) fn report(&mut self, job: &str, result: std::io::Result<()>) {
        self.faults.extend(result.err().map(|error| format!("could not {job}: {error}")));
    }
}

pub(crate) fn reply(
    host: Host,
    event: Event,
    outcomes: Vec<HookResult<'_>>,
    mut own: Additions,
) -> HookOutput {
    let mut answers = Vec::new();
    for HookResult { id, result } in outcomes {
        match result {
            Ok(output) if output == HookOutput::default() => {}
            Ok(output) => answers.push((id, output)),
            Err(why) if host.native => own.messages.push(format!("hook.{id}: {why}")),
            Err(why) => own.faults.push(format!("hook.{id}: {why}")),
        }
    }
    let mut reply = match host.native {
        true => claude(event, answers, &own),
        false => portable(host, event, answers, &mut own),
    };
    // The stderr of a refusal goes to the model, which has no use for our faults.
    if reply.code != 2 {
        reply.stderr.extend(own.faults.iter().map(|fault| own_line(fault) + "\n"));
    }
    reply
}

/// Claude Code reads the JSON whatever the exit code, so one reply can carry both.
fn claude(event: Event, mut answers: Answers<'_>, own: &Additions) -> HookOutput {
    if answers.len() <= 1 && own.context.is_empty() && own.messages.is_empty() {
        return answers.pop().map(|(_, output)| output).unwrap_or_default();
    }
    let mut merged = merge(event, &answers, own);
    own.messages.iter().for_each(|message| merged.add_message(&own_line(message)));
    let errors = std::mem::take(&mut merged.errors).join("\n");
    let silent = merged.common.is_empty() && merged.specific.is_empty() && merged.plain.is_empty();
    if !errors.is_empty() {
        if silent && !merged.exit_2 {
            return HookOutput { code: 1, stdout: String::new(), stderr: errors + "\n" };
        }
        // Beside an answer, exit code 1 would not be shown, or would void plain text.
        if merged.plain.is_empty() {
            merged.add_message(&errors);
        }
    }
    let json = claude_json(event.name(), merged.common, merged.specific);
    HookOutput {
        code: if merged.exit_2 { 2 } else { 0 },
        stdout: if json.is_empty() { merged.plain.join("\n") } else { json },
        stderr: if merged.exit_2 { merged.refusals.join("\n") + "\n" } else { errors },
    }
}

/// The same refusal as JSON. PowerShell turns exit code 2 into 1, which lets the call go ahead.
pub(crate) fn without_exit_2(request: &Arguments, reply: HookOutput) -> HookOutput {
    // These two read no JSON, and get a line that keeps the code.
    if reply.code != 2 || ["kiro", "goose"].contains(&request.tool.id) {
        return reply;
    }
    let reason = reply.stderr.trim_end();
    match request.event.name() {
        "PreToolUse" => {
            let mut host = request.tool;
            host.refusal = RefusalForm::Claude;
            forms::refusal(host, "deny", reason)
        }
        "UserPromptSubmit" | "PostToolUse" | "Stop" | "SubagentStop" | "PreCompact" => {
            HookOutput::saying(line(serde_json::json!({"decision": "block", "reason": reason})))
        }
        _ => reply,
    }
}

/// The contract that holds in every tool: PreToolUse can block, and two events add context.
fn portable(host: Host, event: Event, mut answers: Answers<'_>, own: &mut Additions) -> HookOutput {
    for (_, output) in &mut answers {
        if output.code != 0 && (output.code != 2 || event != Event::PRE_TOOL_USE) {
            output.stdout.clear();
        }
    }
    let mut merged = merge(event, &answers, own);
    own.faults.append(&mut merged.errors);
    if event == Event::PRE_TOOL_USE {
        return permission(host, &merged, own);
    }
    let takes_context = event == Event::SESSION_START || event == Event::PROMPT_SUBMIT;
    let context = merged.specific.shift_remove("additionalContext").filter(|_| takes_context);
    let context = context.as_ref().and_then(Value::as_str);
    let held = |text: &&str| {
        own.hold_in.as_ref().is_some_and(|file| session_files::keep(file, text).is_ok())
    };
    forms::consent(host, event, context.filter(|text| !held(text)).unwrap_or_default(), own)
}

/// An `allow` is never passed on: the host's own permission rules still decide.
fn permission(host: Host, merged: &Merged, own: &mut Additions) -> HookOutput {
    fn text<'a>(fields: &'a Object, key: &str) -> &'a str {
        fields.get(key).and_then(Value::as_str).unwrap_or_default()
    }
    let asked = text(&merged.specific, "permissionDecisionReason");
    let (decision, reason) = match text(&merged.specific, "permissionDecision") {
        _ if !merged.refusals.is_empty() => ("deny", merged.refusals.join("\n")),
        _ if merged.common.get("continue").is_some_and(|go| go == false) => {
            ("deny", format!("A team hook stopped this. {}", text(&merged.common, "stopReason")))
        }
        "ask" if host.asks => ("ask", asked.to_owned()),
        // The other hosts would run the call unasked.
        "ask" | "defer" => {
            let why = "The member must confirm this, and this tool cannot ask. Leave it to them.";
            ("deny", format!("{why} {asked}"))
        }
        _ => {
            if merged.specific.contains_key("updatedInput") {
                own.faults.push("only Claude Code applies a hook's updatedInput".to_owned());
            }
            return forms::consent(host, Event::PRE_TOOL_USE, "", own);
        }
    };
    forms::refusal(host, decision, reason.trim_end())
}

pub(crate) fn merge(event: Event, answers: &[(&str, HookOutput)], own: &Additions) -> Merged {
    let mut merged = Merged::default();
    own.context.iter().for_each(|text| merged.add_context(text));
    answers.iter().for_each(|(id, output)| merged.add(event, id, output));
    merged.reconcile();
    merged
}

/// Empty if there is nothing to say.
fn claude_json(event: &str, mut common: Object, specific: Object) -> String {
    if !specific.is_empty() {
        let mut named = field("hookEventName", Some(event.into()));
        named.extend(specific);
        common.insert("hookSpecificOutput".to_owned(), named.into());
    }
    if common.is_empty() { String::new() } else { line(common.into()) }
}

fn field(key: &str, value: Option<Value>) -> Object {
    value.map(|value| (key.to_owned(), value)).into_iter().collect()
}

fn line(value: Value) -> String {
    format!("{value}\n")
}

#[cfg(test)]
mod tests;
