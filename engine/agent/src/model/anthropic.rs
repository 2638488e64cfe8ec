//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::error::RequestError;
use super::{
    Endpoint, ModelError, ModelRequest, Reply, ReplyBuilder, Stop, Usage, append, call, items, text,
};
use crate::conversation::{CallResult, Message, Turn};

pub(super) const VERSION: &str = "2023-06-01";
/// The kinds of token that `usage` counts.
const COUNTED: [&str; 4] = ["input", "cache_creation_input", "cache_read_input", "output"];

pub(super) fn body(endpoint: &Endpoint, request: &ModelRequest<'_>) -> Value {
    // The roles must alternate, so results and what the user says after them are one message.
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in request.messages {
        let (role, blocks) = match message {
            Message::User { text } => ("user", text_block(text).into_iter().collect()),
            Message::Assistant(turn) => ("assistant", blocks_of(endpoint, turn)),
            Message::Result(result) => ("user", vec![result_block(result)]),
        };
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    let mut tools = Vec::from_iter(request.tools.iter().map(|it| it.to_wire("input_schema")));
    // A request without tools is not followed by a longer one, so caching it would only cost.
    if let Some(last) = tools.last_mut() {
        // The mark before last is where the previous request ended, however many blocks ago.
        let users = turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2);
        for block in users.filter_map(|(_, blocks)| blocks.last_mut()).chain([last]) {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    let mut body = json!({"model": endpoint.model, "max_tokens": endpoint.output, "stream": true});
    if !request.system.is_empty() {
        body["system"] = request.system.into();
    }
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    let message = |(role, content)| json!({"role": role, "content": content});
    body["messages"] = turns.into_iter().map(message).collect();
    body
}

fn result_block(result: &CallResult) -> Value {
    let (id, is_error) = (safe_id(&result.call_id), result.is_error);
    let content = if is_error && result.text.is_empty() { "Failed." } else { &result.text };
    json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error})
}

/// `None` for a blank text, which the API refuses.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn blocks_of(endpoint: &Endpoint, turn: &Turn) -> Vec<Value> {
    if let Some(blocks) = endpoint.wire(turn) {
        return items(blocks).to_vec();
    }
    let calls = turn.calls.iter().map(
        |it| json!({"type": "tool_use", "id": safe_id(&it.id), "name": it.name, "input": it.input}),
    );
    text_block(&turn.text).into_iter().chain(calls).collect()
}

/// Other providers' ids hold signs that this API refuses.
fn safe_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

struct Block {
    /// An object.
    fields: Value,
    /// The fragments of its `input`.
    json: String,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Answer {
    blocks: BTreeMap<u64, Block>,
    stop: Option<String>,
    /// In the order of [`COUNTED`].
    counts: [u64; 4],
}

impl Answer {
    /// Later counts include the earlier ones.
    fn count(&mut self, usage: &Value) {
        for (count, kind) in self.counts.iter_mut().zip(COUNTED) {
            *count =
                usage[format!("{kind}_tokens")].as_u64().filter(|it| *it > 0).unwrap_or(*count);
        }
    }

    fn open(&mut self, index: u64, fields: &Value, is_closed: bool, show: &mut dyn FnMut(&str)) {
        if fields["type"] == "text" {
            show(text(&fields["text"]));
        }
        let block = || Block { fields: fields.clone(), json: String::new(), is_closed };
        self.blocks.extend(fields.is_object().then(|| (index, block())));
    }

    fn extend(&mut self, index: u64, delta: &Value, show: &mut dyn FnMut(&str)) {
        if delta["type"] == "text_delta" && !self.blocks.contains_key(&index) {
            self.open(index, &json!({"type": "text"}), false, show);
        }
        let Some(block) = self.blocks.get_mut(&index) else { return };
        let key = match text(&delta["type"]) {
            "input_json_delta" => return block.json.push_str(text(&delta["partial_json"])),
            "citations_delta" => {
                let earlier = items(&block.fields["citations"]).iter();
                let all: Value = earlier.chain([&delta["citation"]]).cloned().collect();
                block.fields["citations"] = all;
                return;
            }
            "text_delta" => "text",
            "thinking_delta" => "thinking",
            "signature_delta" => "signature",
            _ => return,
        };
        append(&mut block.fields[key], text(&delta[key]));
        if key == "text" {
            show(text(&delta[key]));
        }
    }
}

impl ReplyBuilder for Answer {
    fn event(&mut self, event: &Value, show: &mut dyn FnMut(&str)) -> bool {
        let index = event["index"].as_u64().unwrap_or_default();
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.open(index, &event["content_block"], false, show),
            "content_block_delta" => self.extend(index, &event["delta"], show),
            "content_block_stop" => {
                _ = self.blocks.entry(index).and_modify(|it| it.is_closed = true)
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop =
                    event["delta"]["stop_reason"].as_str().map(str::to_owned).or(self.stop.take());
            }
            _ => {}
        }
        event["type"] == "message_stop"
    }

    fn whole(&mut self, body: &Value, show: &mut dyn FnMut(&str)) -> bool {
        for (index, block) in (0..).zip(items(&body["content"])) {
            self.open(index, block, true, show);
        }
        self.count(&body["usage"]);
        self.stop = body["stop_reason"].as_str().map(str::to_owned);
        body["content"].is_array()
    }

    fn finish(self: Box<Self>, ended: bool, wire: String) -> Result<Reply, RequestError> {
        let stop = match self.stop.as_deref() {
            None if !ended => return Err(RequestError::cut()),
            Some("max_tokens" | "model_context_window_exceeded") => Stop::Length,
            Some("pause_turn") => Stop::Pause,
            Some("refusal") => Stop::Refusal,
            _ => Stop::Done,
        };
        let (mut turn, mut blocks, count) = (Turn::default(), Vec::new(), self.blocks.len());
        for (at, Block { mut fields, json, is_closed }) in self.blocks.into_values().enumerate() {
            let is_cut = !is_closed || (stop == Stop::Length && at + 1 == count);
            match text(&fields["type"]) {
                "text" => {
                    turn.text += text(&fields["text"]);
                    if text(&fields["text"]).trim().is_empty() {
                        continue;
                    }
                }
                "thinking" if is_cut && text(&fields["signature"]).is_empty() => continue,
                "tool_use" => {
                    let given =
                        Some(&fields["input"]).filter(|it| json.is_empty() && !it.is_null());
                    let arguments = given.map_or(json, Value::to_string);
                    let id = safe_id(text(&fields["id"]));
                    let call = call(&id, text(&fields["name"]), &arguments, is_cut);
                    (fields["id"], fields["name"]) = (json!(call.id), json!(call.name));
                    fields["input"] = call.input.clone();
                    turn.calls.push(call);
                }
                // A tool that the server runs itself.
                _ if !json.is_empty() => {
                    fields["input"] = serde_json::from_str(&json).unwrap_or_else(|_| json!({}))
                }
                _ => {}
            }
            blocks.push(fields);
        }
        let is_empty = turn.text.trim().is_empty() && turn.calls.is_empty();
        if is_empty && self.stop.as_deref() == Some("model_context_window_exceeded") {
            let why = "no room is left for an answer".to_owned();
            return Err(RequestError::Final(ModelError::Overflow(why)));
        }
        turn.wire = Some((wire, blocks.into()));
        let [plain, written, cached, output] = self.counts;
        let input = plain.saturating_add(written).saturating_add(cached);
        Ok(Reply { turn, stop, usage: Usage { input, cached, output } })
    }
}
