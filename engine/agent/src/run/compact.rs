//! Keeps the conversation inside the model's window.

use serde_json::json;

use super::turn::Voice;
use super::{Halt, Run, event};
use crate::conversation::{Message, compactable, tokens};
use crate::model::{Endpoint, Request};
use crate::store::Entry;
use crate::{Category, Failure};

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
        let sizes = self.voice(endpoint, "").and_then(|voice| self.compact_with(&voice, "manual"));
        sizes.map_err(|halt| match halt {
            Halt::Failed(failure) | Halt::Budget(failure) => failure,
            _ => Failure::new(
                Category::Transient,
                "compaction was cancelled",
                "Nothing has changed.",
            ),
        })
    }

    /// The tokens of the next request: as the provider last counted, and an estimate of the rest.
    fn size(&self, voice: &Voice) -> u64 {
        let tools = voice
            .tools
            .iter()
            .map(|tool| tokens(&tool.description) + tokens(&tool.input.to_string()));
        let (known, covered) =
            self.measured.unwrap_or_else(|| (tokens(&voice.system) + tools.sum::<u64>(), 0));
        known.saturating_add(
            self.state.messages[covered..].iter().map(|it| tokens(&it.plain())).sum(),
        )
    }

    pub(super) fn make_room(&mut self, voice: &Voice, hinted: &mut bool) -> Result<(), Halt> {
        let Some(window) = voice.endpoint.window else { return Ok(()) };
        let share = self.size(voice) as f64 / window as f64;
        if share >= RED && !compactable(&self.state.messages).is_empty() {
            self.compact_with(voice, "window")?;
            return self.may_go_on(crate::budget::Next::Model);
        }
        if share >= YELLOW && !std::mem::replace(hinted, true) {
            let (now, red) = (100.0 * share, 100.0 * RED);
            self.warn(&format!(
                "The context is {now:.0}% full. From {red:.0}% on, older steps are summarised."
            ));
        }
        Ok(())
    }

    pub(super) fn compact_with(&mut self, voice: &Voice, cause: &str) -> Result<(u64, u64), Halt> {
        let (before, range) = (self.size(voice), compactable(&self.state.messages));
        self.hooks(
            event("PreCompact"),
            json!({"trigger": if cause == "manual" { cause } else { "auto" }}),
        );
        let mut messages = self.state.messages.clone();
        if !range.is_empty() {
            let summary = self.summarise(voice, &messages[range.clone()], before)?;
            let summary = Message::user(format!("A summary of the work so far:\n\n{summary}"));
            // In a chat, the latest prompt is the task.
            let latest = messages.iter().rposition(
                |it| matches!(it, Message::User { text } if !text.starts_with("A summary of")),
            );
            let latest = latest.filter(|at| range.contains(at)).map(|at| messages[at].clone());
            messages.splice(range.clone(), [summary].into_iter().chain(latest));
        }
        // The last exchanges stay whole, unless they are themselves what does not fit.
        let weight =
            |messages: &[Message]| messages.iter().map(|it| tokens(&it.plain())).sum::<u64>();
        let is_huge = voice
            .endpoint
            .window
            .is_some_and(|window| weight(&messages) as f64 >= RED * window as f64);
        if cause == "overflow" && (range.is_empty() || is_huge) {
            for message in &mut messages {
                if let Message::Result(result) = message {
                    result.text = shortened(&result.text, SHORT_RESULT);
                }
            }
        }
        self.record(Entry::Compacted { messages, spent: self.spent() })?;
        self.measured = None;
        let after = self.size(voice);
        let fields = json!({"cause": cause, "messages": range.len(), "tokens_before": before, "tokens_after": after});
        self.audit("context_compacted", fields.clone())?;
        self.emit("context_compacted", fields);
        Ok((before, after))
    }

    fn summarise(&self, voice: &Voice, messages: &[Message], size: u64) -> Result<String, Halt> {
        // Half of what did not fit, in bytes, and shared evenly so that no step is lost.
        let room = 2 * voice.endpoint.window.unwrap_or(size).min(size) as usize;
        let parts =
            messages.iter().map(|it| shortened(&it.plain(), (room / messages.len()).max(200)));
        let messages = [Message::user(parts.collect::<Vec<_>>().join("\n\n"))];
        let request = Request { system: SUMMARISE, messages: &messages, tools: &[] };
        let reply = voice.endpoint.complete(&request, &mut |_| {}, &self.cancel);
        let reply = reply.map_err(|fault| self.halt_for(fault))?;
        self.charge(&voice.endpoint, &reply.usage);
        if reply.turn.text.trim().is_empty() {
            let hint = "Resume the run; nothing of the conversation is lost.";
            return Err(Failure::new(
                Category::ModelLogic,
                "the model gave an empty summary",
                hint,
            )
            .into());
        }
        Ok(reply.turn.text)
    }
}

/// Its start and its end.
fn shortened(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let (start, end) =
        (text.floor_char_boundary(room / 2), text.ceil_char_boundary(text.len() - room / 2));
    format!(
        "{}\n[{} bytes left out to fit the context]\n{}",
        &text[..start],
        end - start,
        &text[end..]
    )
}
