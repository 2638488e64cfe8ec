//! Serves on stdin and stdout. rmcp's own transport leaves a line that is not JSON unanswered.

use std::io::{self, BufRead, Read, Write};

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::handler::Handler;

/// In bytes.
const LONGEST_LINE: u64 = 16 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

pub(super) async fn serve(handler: Handler) -> io::Result<()> {
    let (sender, messages) = mpsc::channel(16);
    // It is never joined: nothing can interrupt a read of stdin.
    std::thread::Builder::new().spawn(move || read(&sender))?;
    match handler.serve(Lines(messages)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

struct Lines(mpsc::Receiver<ClientJsonRpcMessage>);

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        item: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&item))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let (line, mut stdout) = (serde_json::to_string(message)? + "\n", io::stdout().lock());
    stdout.write_all(line.as_bytes()).and_then(|()| stdout.flush())
}

fn refuse(id: &Value, code: i32, message: &str) -> io::Result<()> {
    write(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}

fn read(sender: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut bytes = Vec::new();
        let length = stdin.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
        if length == 0 {
            return Ok(());
        }
        if length as u64 == LONGEST_LINE && !bytes.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
            refuse(&Value::Null, INVALID_REQUEST, "the line is longer than 16 MiB")?;
            continue;
        }
        let line = teamai_secrets::bytes_without_bom(&bytes).trim_ascii();
        let value: Value = match serde_json::from_slice(line) {
            Ok(value) => value,
            Err(_) if line.is_empty() => continue,
            Err(error) => {
                refuse(&Value::Null, PARSE_ERROR, &format!("the line is not JSON: {error}"))?;
                continue;
            }
        };
        let has = |key: &str| value.get(key).is_some();
        match serde_json::from_slice(line) {
            // This server asks nothing, and answering an answer could go on for ever.
            _ if !has("method") && (has("result") || has("error")) => {}
            Ok(message) => sender.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(_) if value["method"].is_string() && !has("id") => {}
            Err(_) => {
                refuse(&value["id"], INVALID_REQUEST, "this is not one JSON-RPC 2.0 request")?
            }
        }
    }
}
