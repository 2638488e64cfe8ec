//! Keeps the conversation inside the model's window.

use serde_json::json;

use super::turn::ModelContext;
use super::{Halt, Run, Step, event};
use crate::Failure;
use crate::conversation::{Message, compactable, tokens};
use crate::model::{Endpoint, ModelRequest};
use crate::spec::Spec;
use crate::store::Entry;

/// Shares of the window.
pub(crate) const YELLOW: f64 = 0.75;
pub(crate) const RED: f64 = 0.92;
/// In bytes: what is left of a result that must be cut.
const SHORT_RESULT: usize = 2_000;

const SUMMARISE: &str = "Summarise this part of a coding agent's work, for the agent to go on from. \
    Keep what it was asked, what it found, each file that it changed, what failed or was refused, \
    and what is left. Be exact and brief. Answer with the summary alone.";

impl Run<'_> {
    /// Summarises now. Gives the estimated tokens before and after.
    pub fn compact(&mut self) -> Result<(u64, u64), Failure> {
        self.cancel = self.given_cancel.clone();
        let endpoint = Endpoint::resolve(self.setup, &self.options)?;
        let sizes = self.model(endpoint, "").and_then(|model| self.compact_with(&model, "manual"));
        sizes.map_err(|halt| match halt {
            Halt::Failed(failure) | Halt::Budget(failure) => failure,
            _ => Failure::transient("compaction was cancelled", "Nothing has changed."),
        })
    }

    /// The tokens of the next request: as the provider last counted, and an estimate of the rest.
    fn size(&self, model: &ModelContext) -> u64 {
        let tools = model.tools.iter().map(Spec::tokens);
        let (known, covered) =
            self.measured.unwrap_or_else(|| (tokens(&model.system) + tools.sum::<u64>(), 0));
        known.saturating_add(weight(&self.state.messages[covered..]))
    }

    pub(super) fn make_room(&mut self, model: &ModelContext, warned: &mut bool) -> Step<()> {
        let Some(window) = model.endpoint.window else { return Ok(()) };
        let share = self.size(model) as f64 / window as f64;
        if share >= RED && !compactable(&self.state.messages).is_empty() {
            self.compact_with(model, "window")?;
            return self.may_go_on(crate::budget::NextCall::Model);
        }
        if share >= YELLOW && !std::mem::replace(warned, true) {
            let (now, red) = (100.0 * share, 100.0 * RED);
            self.warn(&format!(
                "The context is {now:.0}% full. From {red:.0}% on, older steps are summarised."
            ));
        }
        Ok(())
    }

    pub(super) fn compact_with(&mut self, model: &ModelContext, cause: &str) -> Step<(u64, u64)> {
        let (before, range) = (self.size(model), compactable(&self.state.messages));
        let trigger = if cause == "manual" { cause } else { "auto" };
        self.hooks(event("PreCompact"), json!({"trigger": trigger}));
        let mut messages = self.state.messages.clone();
        if !range.is_empty() {
            let summary = self.summarise(model, &messages[range.clone()], before)?;
            let summary = Message::user(format!("A summary of the work so far:\n\n{summary}"));
            // In a chat, the latest prompt is the task.
            let is_prompt =
                |it: &_| matches!(it, Message::User { text } if !text.starts_with("A summary of"));
            let latest = messages.iter().rposition(is_prompt);
            let latest = latest.filter(|at| range.contains(at)).map(|at| messages[at].clone());
            messages.splice(range.clone(), [summary].into_iter().chain(latest));
        }
        // The last exchanges stay whole, unless they are themselves what does not fit.
        let fills = |window: u64| weight(&messages) as f64 >= RED * window as f64;
        let is_huge = model.endpoint.window.is_some_and(fills);
        if cause == "overflow" && (range.is_empty() || is_huge) {
            for message in &mut messages {
                if let Message::Result(result) = message {
                    result.text = shortened(&result.text, SHORT_RESULT);
                }
            }
        }
        self.record(Entry::Compacted { messages, spent: self.spent() })?;
        self.measured = None;
        let after = self.size(model);
        let fields = json!({"cause": cause, "messages": range.len(), "tokens_before": before, "tokens_after": after});
        self.audit("context_compacted", fields.clone())?;
        self.emit("context_compacted", fields);
        Ok((before, after))
    }

    fn summarise(&self, model: &ModelContext, messages: &[Message], size: u64) -> Step<String> {
        // Half of what did not fit, in bytes, and shared evenly so that no step is lost.
        let room = 2 * model.endpoint.window.unwrap_or(size).min(size) as usize;
        let parts =
            messages.iter().map(|it| shortened(&it.plain(), (room / messages.len()).max(200)));
        let messages = [Message::user(parts.collect::<Vec<_>>().join("\n\n"))];
        let request = ModelRequest { system: SUMMARISE, messages: &messages, tools: &[] };
        let reply = model.endpoint.complete(&request, &mut |_| {}, &self.cancel);
        let reply = reply.map_err(|fault| self.halt_for(fault))?;
        self.charge(&model.endpoint, &reply.usage);
        if reply.turn.text.trim().is_empty() {
            let hint = "Resume the run; nothing of the conversation is lost.";
            return Err(Failure::model_logic("the model gave an empty summary", hint).into());
        }
        Ok(reply.turn.text)
    }
}

/// An estimate of their tokens.
fn weight(messages: &[Message]) -> u64 {
    messages.iter().map(|it| tokens(&it.plain())).sum()
}

/// The start and the end of a text that is longer than `room`.
fn shortened(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let (start, end) =
        (text.floor_char_boundary(room / 2), text.ceil_char_boundary(text.len() - room / 2));
    let (head, left_out, tail) = (&text[..start], end - start, &text[end..]);
    format!("{head}\n[{left_out} bytes left out to fit the context]\n{tail}")
}
