//! OpenAI Chat Completions, and the servers that imitate it.

use serde_json::{Map, Value, json};

use super::error::RequestError;
use super::{Endpoint, ModelRequest, Reply, ReplyBuilder, Stop, Usage, append, call, items, text};
use crate::conversation::{Call, CallResult, Message, Turn};

pub(super) fn body(endpoint: &Endpoint, request: &ModelRequest<'_>) -> Value {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in request.messages {
        match (message, messages.last_mut()) {
            // Many chat templates want the roles to alternate.
            (Message::User { text }, Some(last)) if last["role"] == "user" => {
                append(&mut last["content"], &format!("\n\n{text}"));
            }
            (Message::User { text }, last) => {
                // Mistral refuses a user's message straight after a result.
                if endpoint.provider == "mistral" && last.is_some_and(|it| it["role"] == "tool") {
                    messages.push(json!({"role": "assistant", "content": "Noted."}));
                }
                messages.push(json!({"role": "user", "content": text}));
            }
            (Message::Assistant(turn), _) => {
                messages.push(endpoint.wire(turn).cloned().unwrap_or_else(|| rebuilt(turn)));
            }
            (Message::Result(CallResult { call_id, text, .. }), _) => {
                messages.push(json!({"role": "tool", "tool_call_id": call_id, "content": text}));
            }
        }
    }
    let mut body =
        json!({"model": endpoint.model, "stream": true, "stream_options": {"include_usage": true}});
    if let Some(most) = endpoint.output {
        // OpenAI's newer models refuse the older name, and many other servers know no other.
        let is_openai = endpoint.provider == "gpt" || endpoint.model.starts_with("gpt-");
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = most.into();
    }
    if !request.tools.is_empty() {
        let functions = request.tools.iter().map(|it| it.to_wire("parameters"));
        body["tools"] = functions.map(|it| json!({"type": "function", "function": it})).collect();
    }
    body["messages"] = messages.into();
    body
}

/// A turn that another provider gave.
fn rebuilt(turn: &Turn) -> Value {
    let calls = turn.calls.iter().map(|it| wire_call(it, &it.input.to_string(), Map::new()));
    assistant(&turn.text, calls.collect(), Map::new())
}

fn assistant(text: &str, calls: Vec<Value>, extras: Map<String, Value>) -> Value {
    let mut message = Value::Object(extras);
    message["role"] = "assistant".into();
    message["content"] = json!((calls.is_empty() || !text.is_empty()).then_some(text));
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn wire_call(call: &Call, arguments: &str, extras: Map<String, Value>) -> Value {
    let mut wire = Value::Object(extras);
    (wire["id"], wire["type"]) = (json!(call.id), json!("function"));
    wire["function"] = json!({"name": call.name, "arguments": arguments});
    wire
}

/// Gathers the fields of `delta` that are not `known`, such as reasoning and its signatures.
fn gather(extras: &mut Map<String, Value>, delta: &Value, known: &[&str]) {
    for (key, more) in delta.as_object().into_iter().flatten() {
        let is_empty = more.is_null() || more.as_array().is_some_and(Vec::is_empty);
        if is_empty || known.contains(&key.as_str()) {
            continue;
        }
        let is_prose =
            key.starts_with("reasoning") || ["text", "summary", "thinking"].contains(&key.as_str());
        match (extras.get_mut(key), more) {
            (Some(Value::String(so_far)), Value::String(more)) if is_prose => so_far.push_str(more),
            (Some(Value::Object(so_far)), Value::Object(_)) => gather(so_far, more, &[]),
            (Some(Value::Array(so_far)), Value::Array(more)) => {
                more.iter().for_each(|it| gather_item(so_far, it))
            }
            _ => drop(extras.insert(key.clone(), more.clone())),
        }
    }
}

/// OpenRouter streams each item of `reasoning_details` in parts that have its type and index.
fn gather_item(so_far: &mut Vec<Value>, item: &Value) {
    let goes_on = |last: &Value| {
        item["index"].is_u64()
            && item["data"].is_null()
            && ["index", "type"].iter().all(|key| last[key] == item[key])
    };
    match so_far.last_mut().filter(|last| goes_on(last)).and_then(Value::as_object_mut) {
        Some(last) => gather(last, item, &[]),
        None => so_far.push(item.clone()),
    }
}

#[derive(Default)]
struct Part {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extras: Map<String, Value>,
}

#[derive(Default)]
pub(super) struct Answer {
    text: String,
    calls: Vec<Part>,
    extras: Map<String, Value>,
    finish: Option<String>,
    refused: bool,
    usage: Usage,
}

impl Answer {
    /// `key` holds the choice's message, or a part of it.
    fn take(&mut self, chunk: &Value, key: &str, show: &mut dyn FnMut(&str)) {
        let (choice, usage) = (&chunk["choices"][0], &chunk["usage"]);
        let delta = &choice[key];
        let parts = items(&delta["content"]).iter().map(|part| text(&part["text"]));
        for more in [text(&delta["content"])].into_iter().chain(parts) {
            self.text += more;
            show(more);
        }
        self.refused |= !text(&delta["refusal"]).is_empty();
        items(&delta["tool_calls"]).iter().for_each(|part| self.take_call(part, key == "message"));
        gather(&mut self.extras, delta, &["role", "content", "tool_calls", "refusal", "index"]);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.finish = Some(reason.to_owned());
        }
        if let Some(input) = usage["prompt_tokens"].as_u64() {
            let cached = usage["prompt_tokens_details"]["cached_tokens"].as_u64();
            let cached = cached.or(usage["prompt_cache_hit_tokens"].as_u64()).unwrap_or_default();
            // Some count reasoning, which is paid for, in the total alone.
            let rest = usage["total_tokens"].as_u64().map(|total| total.saturating_sub(input));
            let output = usage["completion_tokens"].as_u64().max(rest).unwrap_or_default();
            self.usage = Usage { input, cached, output };
        }
    }

    fn take_call(&mut self, delta: &Value, is_whole: bool) {
        let (index, id, name) =
            (delta["index"].as_u64(), text(&delta["id"]), text(&delta["function"]["name"]));
        // Some servers give every call the same index, or none.
        let is_another = |part: &Part| {
            let is_named_again = !name.is_empty() && !part.name.is_empty();
            is_whole
                || (is_named_again && if id.is_empty() { index.is_none() } else { id != part.id })
        };
        let open = self.calls.iter().rposition(|part| index.is_none() || part.index == index);
        let at = open.filter(|at| !is_another(&self.calls[*at])).unwrap_or(self.calls.len());
        if at == self.calls.len() {
            self.calls.push(Part { index, ..Part::default() });
        }
        let part = &mut self.calls[at];
        for (field, given) in [(&mut part.id, id), (&mut part.name, name)] {
            if field.is_empty() {
                field.push_str(given);
            }
        }
        match &delta["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => part.arguments += more,
            parsed => part.arguments += &parsed.to_string(),
        }
        gather(&mut part.extras, delta, &["index", "id", "type", "function"]);
    }
}

impl ReplyBuilder for Answer {
    fn event(&mut self, event: &Value, show: &mut dyn FnMut(&str)) -> bool {
        self.take(event, "delta", show);
        false
    }

    fn whole(&mut self, body: &Value, show: &mut dyn FnMut(&str)) -> bool {
        self.take(body, "message", show);
        body["choices"][0]["message"].is_object()
    }

    fn finish(self: Box<Self>, ended: bool, wire: String) -> Result<Reply, RequestError> {
        let stop = match self.finish.as_deref() {
            None if !ended => return Err(RequestError::cut()),
            Some("error" | "network_error" | "insufficient_system_resource") => {
                return Err(RequestError::cut());
            }
            Some("length" | "model_length") => Stop::Length,
            Some("content_filter") => Stop::Refusal,
            _ if self.refused => Stop::Refusal,
            _ => Stop::Done,
        };
        let (count, mut calls, mut wire_calls) = (self.calls.len(), Vec::new(), Vec::new());
        for (at, part) in self.calls.into_iter().enumerate() {
            // No arguments mean `{}` only if the model is known to have finished.
            let is_blank = part.arguments.trim().is_empty();
            let is_cut = (stop == Stop::Length && (is_blank || at + 1 == count))
                || (is_blank && self.finish.is_none());
            let call = call(&part.id, &part.name, &part.arguments, is_cut);
            let arguments = if is_blank || call.fault.is_some() { "{}" } else { &part.arguments };
            wire_calls.push(wire_call(&call, arguments, part.extras));
            calls.push(call);
        }
        let wire = Some((wire, assistant(&self.text, wire_calls, self.extras)));
        Ok(Reply { turn: Turn { text: self.text, calls, wire }, stop, usage: self.usage })
    }
}
