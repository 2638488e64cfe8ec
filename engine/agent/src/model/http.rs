//! One request and its answer. A thread does the waiting, so that a cancellation need not.

use std::io::Read;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::trouble::{Trouble, header};
use super::{Assembly, Fault};
use crate::cancel::TICK;
use crate::{Cancel, Category};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long the end of a response may follow its last event, for the connection to be used again.
const LINGER: Duration = Duration::from_millis(100);
/// In bytes. The longest answer that a model may give fits, at an event for each token.
const LARGEST_ANSWER: usize = 64 << 20;
const LARGEST_REFUSAL: usize = 64 << 10;

/// Where requests go, and what they carry.
pub(super) struct Link {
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

enum Piece {
    Head(u16, HeaderMap),
    Bytes(Vec<u8>),
    End,
    Broken(String),
}

impl Link {
    /// Gives the answer to `assembly`. False if it stopped with no word that it was over.
    pub(super) fn exchange(
        &self,
        body: &str,
        assembly: &mut dyn Assembly,
        show: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<bool, Trouble> {
        let pieces = self.send(body, cancel)?;
        let (status, headers) = match self.next(&pieces, cancel)? {
            Piece::Head(status, headers) => (status, headers),
            Piece::Broken(why) => return Err(self.unreached(&why)),
            _ => return Err(Trouble::cut()),
        };
        if (300..400).contains(&status) {
            let message =
                format!("{} redirects the request, and no key follows a redirect", self.origin);
            return Err(Trouble::failed(
                Category::System,
                message,
                format!("Check {}.", self.url_advice),
            ));
        }
        if status >= 400 {
            let mut bytes = Vec::new();
            while bytes.len() < LARGEST_REFUSAL {
                let Piece::Bytes(more) = self.next(&pieces, cancel)? else { break };
                bytes.extend(more);
            }
            let body = serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
            return Err(Trouble::refusal(self, Some(status), &headers, &body));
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
                let message = format!(
                    "the answer of {} is larger than {} MiB",
                    self.provider,
                    LARGEST_ANSWER >> 20
                );
                return Err(Trouble::failed(
                    Category::ModelLogic,
                    message,
                    "Set max_output_tokens in agent.yaml.",
                ));
            }
            for data in events.feed(bytes) {
                has_events = true;
                if self.take(&data, assembly, show)? {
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
        match serde_json::from_slice::<Value>(without_bom(&plain)) {
            Ok(body) if is_error(&body) => Err(Trouble::refusal(self, None, &headers, &body)),
            Ok(body) if assembly.whole(&body, show) => Ok(true),
            Err(error) if is_stream || error.is_eof() => Ok(false),
            _ => {
                let message = format!("{} does not answer as a model's API does", self.origin);
                Err(Trouble::failed(
                    Category::System,
                    message,
                    format!("Check {}.", self.url_advice),
                ))
            }
        }
    }

    /// True if this event is the last.
    fn take(
        &self,
        data: &[u8],
        assembly: &mut dyn Assembly,
        show: &mut dyn FnMut(&str),
    ) -> Result<bool, Trouble> {
        match data.trim_ascii() {
            b"" => return Ok(false),
            b"[DONE]" => return Ok(true),
            _ => {}
        }
        // To skip what cannot be read might drop the middle of a call's arguments.
        let event: Value = serde_json::from_slice(data).map_err(|_| Trouble::cut())?;
        if is_error(&event) {
            return Err(Trouble::refusal(self, None, &HeaderMap::new(), &event));
        }
        Ok(assembly.event(&event, show))
    }

    fn send(&self, body: &str, cancel: &Cancel) -> Result<Receiver<Piece>, Trouble> {
        if cancel.is_due() {
            return Err(Trouble::Final(Fault::Cancelled));
        }
        let mut request = Request::new(body.to_owned());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        let (agent, (sender, pieces)) = (self.agent(), sync_channel(16));
        let work = move || {
            let last = pump(agent, request, &sender)
                .map_or_else(|error| Piece::Broken(error.to_string()), |()| Piece::End);
            let _ = sender.send(last);
        };
        std::thread::Builder::new()
            .spawn(work)
            .map_err(|error| self.unreached(&error.to_string()))?;
        Ok(pieces)
    }

    /// Shared by a run, its subagents and its later prompts, so that they share connections.
    /// Certificates are loaded at the first handshake.
    fn agent(&self) -> &'static ureq::Agent {
        static AGENTS: [OnceLock<ureq::Agent>; 2] = [OnceLock::new(), OnceLock::new()];
        AGENTS[usize::from(self.may_use_proxy)].get_or_init(|| {
            #[allow(
                deprecated,
                reason = "ring has no post-quantum key exchange, but builds quickly"
            )]
            let tls = TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .unversioned_rustls_crypto_provider(Arc::new(
                    rustls::crypto::ring::default_provider(),
                ));
            // These only end a thread that no one waits for any more.
            let abandoned = Some(self.idle + CONNECT_TIMEOUT);
            let config = ureq::Agent::config_builder()
                .tls_config(tls.build())
                .user_agent(concat!("teamai/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_age(Duration::from_secs(60))
                .timeout_connect(Some(CONNECT_TIMEOUT))
                .timeout_per_read(abandoned)
                .timeout_per_write(abandoned);
            let config = if self.may_use_proxy { config } else { config.proxy(None) };
            config.build().into()
        })
    }

    fn next(&self, pieces: &Receiver<Piece>, cancel: &Cancel) -> Result<Piece, Trouble> {
        let patience = cancel.within(Some(self.idle));
        while !patience.is_due() {
            match pieces.recv_timeout(TICK) {
                Ok(piece) => return Ok(piece),
                Err(RecvTimeoutError::Disconnected) => return Err(Trouble::cut()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(match cancel.is_due() {
            true => Trouble::Final(Fault::Cancelled),
            false => Trouble::passing(format!(
                "{} sent nothing for {} s",
                self.provider,
                self.idle.as_secs()
            )),
        })
    }

    fn unreached(&self, why: &str) -> Trouble {
        let message = format!("cannot reach {}{}", self.origin, self.quote(why));
        // rustls's verdict arrives wrapped in an I/O error.
        if why.contains("certificate") {
            let hint =
                "Add the server's CA to the system's store. On Linux, SSL_CERT_FILE may name it.";
            return Trouble::failed(Category::System, message, hint);
        }
        Trouble::passing(message)
    }

    /// Someone else's words, to end a message with. Some servers repeat a key that they refuse.
    pub(super) fn quote(&self, text: &str) -> String {
        let text = self
            .secrets
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, teamai_secrets::MASK));
        let text: String =
            text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(400).collect();
        if text.is_empty() { text } else { format!(": {text}") }
    }
}

/// Passes the response on until it ends, or no one listens.
fn pump(
    agent: &ureq::Agent,
    request: Request<String>,
    sender: &SyncSender<Piece>,
) -> Result<(), ureq::Error> {
    let (head, body) = agent.run(request)?.into_parts();
    let (mut reader, mut buffer) = (body.into_reader(), [0; 16 << 10]);
    let mut piece = Piece::Head(head.status.as_u16(), head.headers);
    while sender.send(piece).is_ok() {
        piece = match reader.read(&mut buffer)? {
            0 => break,
            count => Piece::Bytes(buffer[..count].to_vec()),
        };
    }
    Ok(())
}

fn is_error(body: &Value) -> bool {
    body["error"].is_object()
        || !super::text(&body["error"]).is_empty()
        || body["object"] == "error"
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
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
                    if let Some(data) = without_bom(&self.line).strip_prefix(b"data:") {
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
