//! One request and its answer.

use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use serde_json::Value;
use teamai_base::{Cancel, TICK};
use teamai_secrets::bytes_without_bom;
use ureq::http::{HeaderMap, Method, Request, Uri};

use super::error::RequestError;
use super::{ModelError, ReplyBuilder};
use crate::Failure;
use crate::net::{self, Piece, header};
use crate::text::{head, one_line};

/// How long the end of a response may follow its last event, for the connection to be used again.
const LINGER: Duration = Duration::from_millis(100);
/// In bytes. The longest answer that a model may give fits, at an event for each token.
const LARGEST_ANSWER: usize = 64 << 20;
const LARGEST_REFUSAL: usize = 64 << 10;

/// Where requests go, and what they carry.
pub(super) struct Route {
    pub(super) provider: String,
    pub(super) uri: Uri,
    /// All of the address that is shown: the rest may hold a secret.
    pub(super) origin: String,
    pub(super) headers: HeaderMap,
    pub(super) secrets: Vec<String>,
    pub(super) may_use_proxy: bool,
    /// The longest silence.
    pub(super) idle: Duration,
    /// What to check if the key is refused, and what if the address is wrong.
    pub(super) key_advice: String,
    pub(super) url_advice: String,
}

impl Route {
    /// Gives the answer to `builder`. False if it stopped with no word that it was over.
    pub(super) fn exchange(
        &self,
        body: &str,
        builder: &mut dyn ReplyBuilder,
        show: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<bool, RequestError> {
        let pieces = self.send(body, cancel)?;
        let (status, headers) = match self.next(&pieces, cancel)? {
            Piece::Head(status, headers) => (status, headers),
            Piece::Broken(why) => return Err(self.unreached(&why)),
            _ => return Err(RequestError::cut()),
        };
        if (300..400).contains(&status) {
            return Err(self.misdirected("redirects the request, and no key follows a redirect"));
        }
        if status >= 400 {
            let mut bytes = Vec::new();
            while bytes.len() < LARGEST_REFUSAL {
                let Piece::Bytes(more) = self.next(&pieces, cancel)? else { break };
                bytes.extend(more);
            }
            let body = serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
            return Err(RequestError::refusal(self, Some(status), &headers, &body));
        }

        let (mut events, mut size, mut has_events) = (Events::default(), 0, false);
        // All of the body, for as long as it may be something else than a stream.
        let mut plain = Vec::new();
        let is_whole = loop {
            let piece = self.next(&pieces, cancel)?;
            let bytes: &[u8] = match &piece {
                Piece::Bytes(bytes) => bytes,
                // Some servers leave out the last blank line.
                _ => b"\n\n",
            };
            size += bytes.len();
            if size > LARGEST_ANSWER {
                let (provider, most) = (&self.provider, LARGEST_ANSWER >> 20);
                let message = format!("the answer of {provider} is larger than {most} MiB");
                let hint = "Set max_output_tokens in agent.yaml.";
                return Err(Failure::model_logic(message, hint).into());
            }
            for data in events.feed(bytes) {
                has_events = true;
                let is_last = match data.trim_ascii() {
                    b"" => false,
                    b"[DONE]" => true,
                    _ => builder.event(&self.event(&data)?, show),
                };
                if is_last {
                    if matches!(piece, Piece::Bytes(_)) {
                        let _ = pieces.recv_timeout(LINGER);
                    }
                    return Ok(true);
                }
            }
            match piece {
                Piece::Bytes(_) if has_events => {}
                Piece::Bytes(bytes) => plain.extend(bytes),
                piece => break matches!(piece, Piece::End),
            }
        };
        if has_events || !is_whole {
            return Ok(false);
        }
        let is_stream =
            header(&headers, "content-type").is_some_and(|it| it.contains("event-stream"));
        match serde_json::from_slice::<Value>(bytes_without_bom(&plain)) {
            Ok(body) if is_error(&body) => Err(RequestError::refusal(self, None, &headers, &body)),
            Ok(body) if builder.whole(&body, show) => Ok(true),
            Err(error) if is_stream || error.is_eof() => Ok(false),
            _ => Err(self.misdirected("does not answer as a model's API does")),
        }
    }

    fn event(&self, data: &[u8]) -> Result<Value, RequestError> {
        // To skip what cannot be read might drop the middle of a call's arguments.
        let event: Value = serde_json::from_slice(data).map_err(|_| RequestError::cut())?;
        if is_error(&event) {
            return Err(RequestError::refusal(self, None, &HeaderMap::new(), &event));
        }
        Ok(event)
    }

    fn send(&self, body: &str, cancel: &Cancel) -> Result<Receiver<Piece>, RequestError> {
        if cancel.is_due() {
            return Err(RequestError::Final(ModelError::Cancelled));
        }
        let mut request = Request::new(body.to_owned());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        let (sender, pieces) = sync_channel(16);
        let sent = net::send(self.client(), request, move |piece| sender.send(piece).is_ok());
        sent.map(|()| pieces).map_err(|error| self.unreached(&error.to_string()))
    }

    /// Shared by a run, its subagents and its later prompts, so that they share connections.
    fn client(&self) -> ureq::Agent {
        static CLIENTS: [OnceLock<ureq::Agent>; 2] = [OnceLock::new(), OnceLock::new()];
        let new = || net::client(self.may_use_proxy, Some(self.idle));
        CLIENTS[usize::from(self.may_use_proxy)].get_or_init(new).clone()
    }

    /// For an answer which suggests that the address is wrong.
    fn misdirected(&self, what: &str) -> RequestError {
        let hint = format!("Check {}.", self.url_advice);
        Failure::system(format!("{} {what}", self.origin), hint).into()
    }

    fn next(&self, pieces: &Receiver<Piece>, cancel: &Cancel) -> Result<Piece, RequestError> {
        let patience = cancel.within(Some(self.idle));
        while !patience.is_due() {
            match pieces.recv_timeout(TICK) {
                Ok(piece) => return Ok(piece),
                Err(RecvTimeoutError::Disconnected) => return Err(RequestError::cut()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        if cancel.is_due() {
            return Err(RequestError::Final(ModelError::Cancelled));
        }
        let seconds = self.idle.as_secs();
        Err(RequestError::passing(format!("{} sent nothing for {seconds} s", self.provider)))
    }

    fn unreached(&self, why: &str) -> RequestError {
        let message = format!("cannot reach {}{}", self.origin, self.quote(why));
        // rustls's verdict arrives wrapped in an I/O error.
        if why.contains("certificate") {
            let hint =
                "Add the server's CA to the system's store. On Linux, SSL_CERT_FILE may name it.";
            return Failure::system(message, hint).into();
        }
        RequestError::passing(message)
    }

    /// Someone else's words, to end a message with. Some servers repeat a key that they refuse.
    pub(super) fn quote(&self, text: &str) -> String {
        let mask = |text: String, secret| text.replace(secret, teamai_secrets::MASK);
        let text = head(&one_line(&self.secrets.iter().fold(text.to_owned(), mask)), 400);
        if text.is_empty() { text } else { format!(": {text}") }
    }
}

fn is_error(body: &Value) -> bool {
    let error = &body["error"];
    error.is_object() || !super::text(error).is_empty() || body["object"] == "error"
}

/// Splits server-sent events, wherever the reads happen to end. Both formats say all in the data.
#[derive(Default)]
struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    follows_return: bool,
}

impl Events {
    /// The data of each event that these bytes complete.
    fn feed(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut complete = Vec::new();
        for &byte in bytes {
            let follows_return = std::mem::replace(&mut self.follows_return, byte == b'\r');
            match byte {
                b'\n' if follows_return => {}
                b'\n' | b'\r' if self.line.is_empty() => {
                    complete.extend(self.data.pop().map(|_| std::mem::take(&mut self.data)));
                }
                b'\n' | b'\r' => {
                    if let Some(data) = bytes_without_bom(&self.line).strip_prefix(b"data:") {
                        self.data.extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
                        self.data.push(b'\n');
                    }
                    self.line.clear();
                }
                _ => self.line.push(byte),
            }
        }
        complete
    }
}
