//! Words a refusal, or context for the model, as each host wants it.

use serde_json::{Value, json};
use teamai_schemas::Event;

use super::{Own, claude_json, field, line};
use crate::host::{Context, Host, Refusal};
use crate::own_line;
use crate::payload::Object;
use crate::process::Output;

const CUT: &str = "\n\n(The rest was cut: this tool takes no more from a hook.)";

/// `decision` is `deny`, or `ask` for a host that asks.
pub(super) fn refusal(host: Host, decision: &str, reason: &str) -> Output {
    let verdict = |reason: &str| {
        let mut verdict = field("permissionDecision", Some(decision.into()));
        verdict.insert("permissionDecisionReason".to_owned(), reason.into());
        verdict
    };
    let (text, _) = fitted(host, reason, |reason| match host.refusal {
        Refusal::Exit2 => format!("{reason}\n"),
        Refusal::Claude => claude_json(Event::PRE_TOOL_USE.name(), Object::new(), verdict(reason)),
        Refusal::Copilot => {
            claude_json(Event::PRE_TOOL_USE.name(), verdict(reason), verdict(reason))
        }
        Refusal::Cursor => {
            line(json!({"permission": decision, "agent_message": reason, "user_message": reason}))
        }
        Refusal::Decision(word) => line(json!({"decision": word, "reason": reason})),
        Refusal::Cline => line(json!({"cancel": true, "errorMessage": reason})),
    });
    match host.refusal {
        Refusal::Exit2 => Output { code: 2, stdout: String::new(), stderr: text },
        _ => Output { stdout: text, ..Output::default() },
    }
}

/// The reply that lets the host go on.
pub(super) fn consent(host: Host, event: Event, context: Option<&str>, own: &mut Own) -> Output {
    if !matches!(host.context, Context::Claude | Context::Gemini) {
        own.faults.append(&mut own.messages);
    }
    let messages: Vec<String> = own.messages.iter().map(|text| own_line(text)).collect();
    let message = (!messages.is_empty()).then(|| Value::from(messages.join("\n")));
    let starts = event == Event::SESSION_START;
    let (stdout, cut) = fitted(host, context.unwrap_or_default(), |text| {
        let nested = |name| {
            let context = (!text.is_empty()).then(|| text.into());
            let common = field("systemMessage", message.clone());
            claude_json(name, common, field("additionalContext", context))
        };
        match host.context {
            Context::Gemini if event == Event::PROMPT_SUBMIT => nested("BeforeAgent"),
            Context::Claude | Context::Gemini => nested(event.name()),
            Context::Cline if text.is_empty() => line(json!({"cancel": false})),
            Context::Cline => line(json!({"cancel": false, "contextModification": text})),
            Context::None => String::new(),
            _ if text.is_empty() => String::new(),
            Context::Plain => format!("{text}\n"),
            Context::Key(key) => line(json!({key: text})),
            Context::Copilot => {
                let context = || field("additionalContext", Some(text.into()));
                claude_json(event.name(), context(), context())
            }
            Context::Cursor if starts => line(json!({"additional_context": text})),
            Context::Cursor => line(json!({"continue": true, "additional_context": text})),
            Context::Antigravity if starts => {
                line(json!({"injectSteps": [{"systemMessage": {"systemMessage": text}}]}))
            }
            Context::Antigravity => line(json!({"injectSteps": [{"ephemeralMessage": text}]})),
        }
    });
    if cut {
        let (id, limit) = (host.id(), host.longest_reply >> 10);
        own.faults.push(format!("cut the context to the {limit} KiB that {id} takes from a hook"));
    }
    Output { stdout, ..Output::default() }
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
