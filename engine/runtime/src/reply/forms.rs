//! Words a refusal, or context for the model, as each host wants it.

use serde_json::{Value, json};
use teamai_schemas::Event;

use super::{Additions, claude_json, field, line};
use crate::host::{ContextForm, Host, RefusalForm};
use crate::output::HookOutput;
use crate::own_line;
use crate::payload::Object;

const CUT: &str = "\n\n(The rest was cut: this tool takes no more from a hook.)";

/// `decision` is `deny`, or `ask` for a host that asks.
pub(super) fn refusal(host: Host, decision: &str, reason: &str) -> HookOutput {
    let verdict = |reason: &str| {
        let mut verdict = field("permissionDecision", Some(decision.into()));
        verdict.insert("permissionDecisionReason".to_owned(), reason.into());
        verdict
    };
    let event = Event::PRE_TOOL_USE.name();
    let (text, _) = fitted(host, reason, |reason| match host.refusal {
        RefusalForm::Exit2 => format!("{reason}\n"),
        RefusalForm::Claude => claude_json(event, Object::new(), verdict(reason)),
        RefusalForm::Copilot => claude_json(event, verdict(reason), verdict(reason)),
        RefusalForm::Cursor => {
            line(json!({"permission": decision, "agent_message": reason, "user_message": reason}))
        }
        RefusalForm::Decision(word) => line(json!({"decision": word, "reason": reason})),
        RefusalForm::Cline => line(json!({"cancel": true, "errorMessage": reason})),
    });
    match host.refusal {
        RefusalForm::Exit2 => HookOutput::blocking(text),
        _ => HookOutput::saying(text),
    }
}

/// The reply that lets the host go on. `context` may be empty.
pub(super) fn consent(host: Host, event: Event, context: &str, own: &mut Additions) -> HookOutput {
    if !matches!(host.context, ContextForm::Claude | ContextForm::Gemini) {
        own.faults.append(&mut own.messages);
    }
    let messages: Vec<String> = own.messages.iter().map(|text| own_line(text)).collect();
    let message = (!messages.is_empty()).then(|| Value::from(messages.join("\n")));
    let starts = event == Event::SESSION_START;
    let (stdout, cut) = fitted(host, context, |text| {
        let nested = |name| {
            let context = (!text.is_empty()).then(|| text.into());
            let common = field("systemMessage", message.clone());
            claude_json(name, common, field("additionalContext", context))
        };
        match host.context {
            ContextForm::Gemini if event == Event::PROMPT_SUBMIT => nested("BeforeAgent"),
            ContextForm::Claude | ContextForm::Gemini => nested(event.name()),
            ContextForm::Cline if text.is_empty() => line(json!({"cancel": false})),
            ContextForm::Cline => line(json!({"cancel": false, "contextModification": text})),
            ContextForm::None => String::new(),
            _ if text.is_empty() => String::new(),
            ContextForm::Plain => format!("{text}\n"),
            ContextForm::Key(key) => line(json!({key: text})),
            ContextForm::Copilot => {
                let context = || field("additionalContext", Some(text.into()));
                claude_json(event.name(), context(), context())
            }
            ContextForm::Cursor if starts => line(json!({"additional_context": text})),
            ContextForm::Cursor => line(json!({"continue": true, "additional_context": text})),
            ContextForm::Antigravity if starts => {
                line(json!({"injectSteps": [{"systemMessage": {"systemMessage": text}}]}))
            }
            ContextForm::Antigravity => line(json!({"injectSteps": [{"ephemeralMessage": text}]})),
        }
    });
    if cut {
        let (id, limit) = (host.id, host.longest_reply >> 10);
        own.faults.push(format!("cut the context to the {limit} KiB that {id} takes from a hook"));
    }
    HookOutput::saying(stdout)
}

/// The reply, with as much of the text as the host takes, and whether that is less than all.
fn fitted(host: Host, text: &str, word: impl Fn(&str) -> String) -> (String, bool) {
    let (mut reply, mut end) = (word(text), text.len());
    while reply.len() > host.longest_reply && end > 0 {
        // Escapes make a reply longer than its text, so the text shrinks in proportion.
        let fitting = end as u64 * host.longest_reply as u64 / reply.len() as u64;
        end = (0..=fitting as usize).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        reply = word(&[&text[..end], CUT].concat());
    }
    (reply, end < text.len())
}
