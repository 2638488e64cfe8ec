//! A scripted model on loopback. It streams Anthropic Messages or Chat Completions, by the path.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Member;

pub(crate) const KEY: &str = "key-of-the-mock-model";

/// The answer to one request.
#[derive(Clone)]
pub(crate) enum Step {
    /// Text, and calls as a name and the arguments' text. The number is the input tokens to report.
    Turn(String, Vec<(String, String)>, u64),
    /// A whole HTTP response, after which the connection closes.
    Raw(String),
    /// No answer, until the client goes.
    Hang,
}

pub(crate) fn say(text: &str) -> Step {
    Step::Turn(text.to_owned(), Vec::new(), 100)
}

pub(crate) fn call(tool: &str, input: Value) -> Step {
    calls(&[(tool, input)])
}

pub(crate) fn calls(all: &[(&str, Value)]) -> Step {
    Step::Turn(
        String::new(),
        all.iter().map(|(tool, input)| (tool.to_string(), input.to_string())).collect(),
        100,
    )
}

/// An error response. Each of `headers` ends in CRLF.
pub(crate) fn status(code: u16, headers: &str, body: Value) -> Step {
    Step::Raw(format!(
        "HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-type: application/json\r\n{headers}\r\n{body}"
    ))
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// The request line and the headers, in lower case.
    pub(crate) head: String,
    pub(crate) body: Value,
}

#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) url: String,
    script: Arc<Mutex<VecDeque<Step>>>,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// Once the script has run out, it says "Done."
    pub(crate) fn new(script: impl IntoIterator<Item = Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let model = Self {
            url,
            script: Arc::new(Mutex::new(script.into_iter().collect())),
            seen: Arc::default(),
        };
        let server = model.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(stream));
            }
        });
        model
    }

    pub(crate) fn then(&self, script: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().extend(script);
    }

    /// The member, with this model behind `--provider claude`, which is the default, and `gpt`.
    pub(crate) fn serve(&self, member: &Member) -> Member {
        let member = member.with("ANTHROPIC_BASE_URL", &self.url).with("ANTHROPIC_API_KEY", KEY);
        member.with("OPENAI_BASE_URL", &self.url).with("OPENAI_API_KEY", KEY)
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    /// The tool results in the last request, in order. In Anthropic's form, an error starts with `!`.
    pub(crate) fn results(&self) -> Vec<String> {
        let text = |content: &Value| {
            content.as_str().or(content[0]["text"].as_str()).unwrap_or_default().to_owned()
        };
        let mut results = Vec::new();
        for message in self.requests().last().unwrap().body["messages"].as_array().unwrap() {
            results.extend((message["role"] == "tool").then(|| text(&message["content"])));
            let blocks = message["content"].as_array().into_iter().flatten();
            results.extend(blocks.filter(|block| block["type"] == "tool_result").map(|block| {
                format!(
                    "{}{}",
                    if block["is_error"] == true { "!" } else { "" },
                    text(&block["content"])
                )
            }));
        }
        results
    }

    fn answer(&self, mut stream: TcpStream) -> Option<()> {
        let (mut reader, mut head) = (BufReader::new(stream.try_clone().ok()?), String::new());
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
        }
        let head = head.to_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        let is_anthropic = head.lines().next()?.contains("/messages");
        let step = self.script.lock().unwrap().pop_front().unwrap_or_else(|| say("Done."));
        let number = {
            let mut seen = self.seen.lock().unwrap();
            seen.push(Request { head, body: serde_json::from_slice(&body).ok()? });
            seen.len()
        };
        let response = match step {
            Step::Raw(response) => response,
            Step::Hang => return reader.read(&mut [0]).ok().map(drop),
            Step::Turn(text, calls, tokens) => {
                let form = if is_anthropic { anthropic } else { chat };
                sse(&form(&text, &calls, tokens, number))
            }
        };
        stream.write_all(response.as_bytes()).ok()
    }
}

/// A response that streams these events. A string is sent bare.
pub(crate) fn sse(events: &[Value]) -> String {
    let events = events.iter().map(|event| match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    });
    "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n".to_owned()
        + &events.collect::<String>()
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

pub(crate) fn anthropic(
    text: &str,
    calls: &[(String, String)],
    tokens: u64,
    number: usize,
) -> Vec<Value> {
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": tokens, "output_tokens": 1}}}),
    ];
    let said = (!text.is_empty())
        .then(|| (json!({"type": "text", "text": ""}), "text_delta", "text", text));
    let called = calls.iter().enumerate().map(|(at, (name, input))| {
        let block = json!({"type": "tool_use", "id": format!("call_{number}_{at}"), "name": name, "input": {}});
        (block, "input_json_delta", "partial_json", input.as_str())
    });
    for (index, (block, kind, key, text)) in said.into_iter().chain(called).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(halves(text).map(|half| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: half}})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    events
}

pub(crate) fn chat(
    text: &str,
    calls: &[(String, String)],
    tokens: u64,
    number: usize,
) -> Vec<Value> {
    let chunk = |delta: Value| json!({"choices": [{"index": 0, "delta": delta}]});
    let mut events: Vec<Value> = halves(text).map(|half| chunk(json!({"content": half}))).into();
    for (index, (name, input)) in calls.iter().enumerate() {
        let start = json!({"index": index, "id": format!("call_{number}_{index}"), "function": {"name": name, "arguments": ""}});
        let parts =
            halves(input).map(|half| json!({"index": index, "function": {"arguments": half}}));
        events.extend(
            [start].into_iter().chain(parts).map(|part| chunk(json!({"tool_calls": [part]}))),
        );
    }
    let stop = if calls.is_empty() { "stop" } else { "tool_calls" };
    events.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}));
    events
        .push(json!({"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 10}}));
    events.push("[DONE]".into());
    events
}
