//! A scripted model for agents that call it at the same time. Each part has its own lines: a task
//! by its id, `lead`, and `design` for the planning.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::model::{KEY, Step, anthropic, say, sse};
use crate::support::{Member, eventually};

/// An answer, which is held back until its cue has been given.
pub(super) struct Line(Option<String>, Step);

impl From<Step> for Line {
    fn from(step: Step) -> Self {
        Self(None, step)
    }
}

/// A cue is given by [`Cast::cue`], and a part's name is given by its first request.
pub(super) fn after(cue: &str, step: Step) -> Line {
    Line(Some(cue.to_owned()), step)
}

#[derive(Default)]
struct State {
    lines: BTreeMap<String, VecDeque<Line>>,
    seen: Vec<(String, Value)>,
    cues: BTreeSet<String>,
}

#[derive(Clone)]
pub(super) struct Cast {
    url: String,
    state: Arc<Mutex<State>>,
}

fn part_of(body: &Value) -> String {
    let text = body["messages"].to_string();
    let task = text.split_once("## Your task: ").and_then(|(_, rest)| rest.split('\\').next());
    match task {
        // Claude Code also asks for such things as a title.
        _ if body["tools"][0].is_null() => "aside",
        _ if text.contains("Plan a crew for") => "design",
        _ if text.contains("You lead a crew") => "lead",
        task => task.unwrap_or("other"),
    }
    .to_owned()
}

impl Cast {
    /// Once a part's lines have run out, it says "PART is done."
    pub(super) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let cast = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let server = cast.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(stream));
            }
        });
        cast
    }

    pub(super) fn part(
        &self,
        name: &str,
        lines: impl IntoIterator<Item = impl Into<Line>>,
    ) -> &Self {
        let mut state = self.state.lock().unwrap();
        state.lines.entry(name.to_owned()).or_default().extend(lines.into_iter().map(Into::into));
        self
    }

    pub(super) fn cue(&self, cue: &str) {
        self.state.lock().unwrap().cues.insert(cue.to_owned());
    }

    pub(super) fn serve(&self, member: &Member) -> Member {
        member.with("ANTHROPIC_BASE_URL", &self.url).with("ANTHROPIC_API_KEY", KEY)
    }

    pub(super) fn requests(&self, part: &str) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        state.seen.iter().filter(|(name, _)| name == part).map(|(_, body)| body.clone()).collect()
    }

    pub(super) fn count(&self) -> usize {
        self.state.lock().unwrap().seen.len()
    }

    #[track_caller]
    pub(super) fn awaits(&self, part: &str, requests: usize) {
        eventually(&format!("request {requests} of {part}"), || {
            self.requests(part).len() >= requests
        });
    }

    /// All the messages of a part's request, as JSON text.
    #[track_caller]
    pub(super) fn heard(&self, part: &str, request: usize) -> String {
        self.requests(part)[request]["messages"].to_string()
    }

    /// The tool results in a part's last request. An error starts with `!`.
    pub(super) fn results(&self, part: &str) -> Vec<String> {
        let last = self.requests(part).pop().unwrap();
        let messages = last["messages"].as_array().unwrap().iter();
        let blocks = messages.flat_map(|it| it["content"].as_array().into_iter().flatten());
        let result = |block: &Value| {
            let mark = if block["is_error"] == true { "!" } else { "" };
            format!("{mark}{}", block["content"].as_str().unwrap_or_default())
        };
        blocks.filter(|block| block["type"] == "tool_result").map(result).collect()
    }

    pub(super) fn tools(&self, part: &str) -> Vec<String> {
        let tools = self.requests(part)[0]["tools"].as_array().unwrap().clone();
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    fn answer(&self, mut stream: TcpStream) -> Option<()> {
        let (mut reader, mut head) = (BufReader::new(stream.try_clone().ok()?), String::new());
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
        }
        let head = head.to_lowercase();
        let length =
            head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok())?;
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        let body: Value = serde_json::from_slice(&body).ok()?;
        let (part, model) = (part_of(&body), body["model"].clone());
        let (line, number) = {
            let mut state = self.state.lock().unwrap();
            state.seen.push((part.clone(), body));
            state.cues.insert(part.clone());
            (state.lines.get_mut(&part).and_then(VecDeque::pop_front), state.seen.len())
        };
        let Line(cue, step) = line.unwrap_or_else(|| say(&format!("{part} is done.")).into());
        if let Some(cue) = cue {
            eventually(&cue, || self.state.lock().unwrap().cues.contains(&cue));
        }
        let response = match step {
            Step::Raw(response) => response,
            Step::Hang => return reader.read(&mut [0]).ok().map(drop),
            Step::Turn(text, calls, tokens) => {
                let mut events = anthropic(&text, &calls, tokens, number);
                let usage = events[0]["message"]["usage"].take();
                events[0]["message"] = json!({
                    "id": format!("msg_{number}"), "type": "message", "role": "assistant",
                    "model": model, "content": [], "usage": usage,
                });
                sse(&events)
            }
        };
        stream.write_all(response.as_bytes()).ok()
    }
}
