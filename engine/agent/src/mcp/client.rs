//! The tools of the team's servers, as tools of the agent.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use teamai_base::Cancel;
use teamai_base::json::items;
use teamai_base::threads::locked;
use teamai_core::TeamServer;
use teamai_schemas::Transport;
use teamai_secrets::is_secret_name;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::connection::{Connection, McpError, limited};
use crate::Setup;
use crate::spec::{CAP, Class, Spec, capped};
use crate::text::head;
use crate::tools::{Output, Tool, Workspace};

/// The limits for a server that sets no `timeout`.
const STARTING: Duration = Duration::from_secs(30);
const CALLING: Duration = Duration::from_secs(120);
/// What both model APIs take.
const LONGEST_NAME: usize = 64;

/// Starts the team's servers and gives their tools, with a warning for each that does not answer.
/// A server stops when the last of its tools is dropped.
pub(crate) fn connect(setup: &Setup, cancel: &Cancel) -> (Vec<Tool>, Vec<String>) {
    let left_out = |it: &TeamServer, why: &str| format!("mcp.{} is left out: {why}", it.name);
    let is_wanted = |it: &&TeamServer| setup.servers.iter().all(|only| only.contains(&it.name));
    let wanted = setup.resources.servers.iter().filter(is_wanted);
    let (old, declared): (Vec<_>, Vec<_>) =
        wanted.partition(|it| matches!(it.server.transport, Transport::Remote { sse: true, .. }));
    let why = "the agent speaks stdio and http, not sse";
    let mut warnings: Vec<String> = old.into_iter().map(|it| left_out(it, why)).collect();
    if declared.is_empty() {
        return (Vec::new(), warnings);
    }
    let driver = match Driver::start() {
        Ok(driver) => Arc::new(driver),
        Err(error) => {
            warnings.extend(declared.iter().map(|it| left_out(it, &error.to_string())));
            return (Vec::new(), warnings);
        }
    };
    let servers: Vec<_> = declared.into_iter().map(|it| Server::new(it, &driver, setup)).collect();
    let lists: Vec<_> = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter(servers.iter().map(|it| scope.spawn(|| it.list(setup, cancel))));
        let lists = threads.into_iter().map(|thread| thread.join());
        lists.map(|list| list.unwrap_or_else(|_| Err("it cannot be started".into()))).collect()
    });
    let (mut tools, mut names) = (Vec::new(), BTreeSet::new());
    for (server, list) in servers.iter().zip(lists) {
        let mut seen = BTreeSet::new();
        tracing::debug!(server = server.declared.name, answers = list.is_ok(), "list MCP tools");
        match list {
            Ok(mut list) => {
                list.retain(|it| server.declared.filter.admits(&it.name));
                list.retain(|it| seen.insert(it.name.clone()));
                tools.extend(list.iter().map(|tool| remote_tool(server, tool, &mut names)));
            }
            Err(_) if cancel.is_due() => {}
            Err(why) => warnings.push(left_out(&server.declared, &why)),
        }
    }
    (tools, warnings)
}

/// The thread that keeps the connections going, also between calls.
struct Driver {
    handle: Handle,
    _until_dropped: oneshot::Sender<()>,
}

impl Driver {
    fn start() -> std::io::Result<Self> {
        let (runtime, (sender, dropped)) = (super::runtime()?, oneshot::channel());
        let handle = runtime.handle().clone();
        std::thread::Builder::new().spawn(move || _ = runtime.block_on(dropped))?;
        Ok(Self { handle, _until_dropped: sender })
    }
}

struct Server {
    declared: TeamServer,
    connection: Mutex<Connection>,
    driver: Arc<Driver>,
}

impl Server {
    fn new(declared: &TeamServer, driver: &Arc<Driver>, setup: &Setup) -> Arc<Self> {
        let (Transport::Stdio { env: pairs, .. } | Transport::Remote { headers: pairs, .. }) =
            &declared.server.transport;
        for (_, value) in pairs.iter().filter(|(name, _)| is_secret_name(name)) {
            setup.redactor.learn(value.strip_prefix("Bearer ").unwrap_or(value));
        }
        let (declared, driver) = (declared.clone(), driver.clone());
        Arc::new(Self { declared, connection: Mutex::default(), driver })
    }

    fn limit(&self, usual: Duration) -> Duration {
        self.declared.server.timeout.map_or(usual, Duration::from_millis)
    }

    fn list(&self, setup: &Setup, cancel: &Cancel) -> Result<Vec<rmcp::model::Tool>, String> {
        let connection = &mut *locked(&self.connection);
        let listed = self.driver.handle.block_on(limited(self.limit(STARTING), cancel, async {
            connection.open(&self.declared.server.transport, setup).await?;
            connection.tools().await
        }));
        listed.map_err(|error| self.give_up(connection, error, setup))
    }

    /// Sends the call at most once. A server that is gone is started first.
    fn call(&self, call: CallToolRequestParams, at: &Workspace<'_>) -> Result<Value, String> {
        let Workspace { setup, cancel, .. } = at;
        let connection = &mut *locked(&self.connection);
        let (name, handle) = (&self.declared.name, &self.driver.handle);
        if !connection.is_open() {
            handle.block_on(connection.close());
            let opening = connection.open(&self.declared.server.transport, setup);
            if let Err(error) = handle.block_on(limited(self.limit(STARTING), cancel, opening)) {
                let why = self.give_up(connection, error, setup);
                return Err(format!("The server {name} is gone, and the call was not made: {why}"));
            }
        }
        let unsure = "The call may or may not have taken effect";
        match handle.block_on(limited(self.limit(CALLING), cancel, connection.call(call))) {
            Ok(result) => serde_json::to_value(result).map_err(|error| error.to_string()),
            Err(McpError::Refused(why)) => {
                Err(format!("The server {name} answered with an error: {}", self.mask(why, setup)))
            }
            Err(error @ McpError::Lost(_)) => Err(format!(
                "The server {name} stopped: {}. {unsure}. The next call starts the server again.",
                self.give_up(connection, error, setup)
            )),
            Err(McpError::Unanswered(why)) => {
                Err(format!("The server {name}: {}. {unsure}.", self.mask(why, setup)))
            }
        }
    }

    /// Closes the connection. Gives the error, masked, with the last lines that the server wrote.
    fn give_up(&self, connection: &mut Connection, error: McpError, setup: &Setup) -> String {
        let said = setup.scrub(&self.driver.handle.block_on(connection.close()));
        let lines = Vec::from_iter(said.lines().map(str::trim).filter(|line| !line.is_empty()));
        let last = head(&lines[lines.len().saturating_sub(4)..].join("; "), 600);
        let (McpError::Refused(why) | McpError::Lost(why) | McpError::Unanswered(why)) = error;
        let why = self.mask(why, setup);
        if last.is_empty() { why } else { format!("{why} ({last})") }
    }

    fn mask(&self, mut text: String, setup: &Setup) -> String {
        if let Transport::Remote { url, .. } = &self.declared.server.transport
            && let Ok(url) = url::Url::parse(url)
        {
            // A path or a query may hold a secret, in an encoding that the redactor does not know.
            let end = &url[url::Position::BeforePath..url::Position::AfterQuery];
            text = if end.len() > 1 { text.replace(end, "/…") } else { text };
        }

        setup.scrub(&text)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.driver.handle.block_on(locked(&self.connection).close());
    }
}

/// One exists only for a tool that the server's filter admits, so no other can be called.
fn remote_tool(
    server: &Arc<Server>,
    tool: &rmcp::model::Tool,
    taken: &mut BTreeSet<String>,
) -> Tool {
    let server_name = &server.declared.name;
    let is_invalid = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
    let full_name = format!("mcp__{server_name}__{}", tool.name).replace(is_invalid, "_");
    let mut name = full_name.clone();
    while name.len() > LONGEST_NAME || !taken.insert(name.clone()) {
        let hash = Sha256::digest(format!("{server_name}\0{}\0{name}", tool.name));
        name.truncate(LONGEST_NAME - 9);
        name = format!("{name}_{}", hex::encode(&hash[..4]));
    }
    // The model APIs refuse a whole request for one schema that is not plainly an object's.
    let mut input = (*tool.input_schema).clone();
    input.retain(|key, _| !["oneOf", "anyOf", "allOf", "not", "enum"].contains(&key.as_str()));
    input.insert("type".to_owned(), json!("object"));
    input.entry("properties").or_insert_with(|| json!({}));
    let hints = tool.annotations.clone().unwrap_or_default();
    let reads = hints.read_only_hint == Some(true);
    let description = tool.description.as_deref().or(tool.title.as_deref());
    let class = if reads { Class::Read } else { Class::Execute };
    let spec = Spec {
        output: tool.output_schema.as_deref().cloned().map(Value::Object),
        destructive: !reads && hints.destructive_hint != Some(false),
        idempotent: reads || hints.idempotent_hint == Some(true),
        ..Spec::new(&name, class, description.unwrap_or(&tool.name), input.into())
    };
    let (server, own_name) = (server.clone(), tool.name.clone());
    let run = move |input: &Value, workspace: &Workspace<'_>| {
        let mut call = CallToolRequestParams::new(own_name.clone());
        call.arguments = input.as_object().cloned();
        Ok(output(&server.call(call, workspace).map_err(capped)?, workspace.setup))
    };
    // Rules and hooks see the name before it was shortened or made unique.
    let mut tool = Tool::new(spec, Arc::new(run));
    tool.as_claude = Arc::new(move |input, _| (full_name.clone(), input.clone()));
    tool
}

fn output(result: &Value, setup: &Setup) -> Output {
    let structured = result.get("structuredContent");
    let mut parts: Vec<String> = items(&result["content"]).iter().map(text_of).collect();
    if parts.is_empty() {
        parts.push(structured.map_or_else(|| "(no output)".to_owned(), Value::to_string));
    }
    let text = capped(setup.mask(&parts.join("\n")));
    let structured = structured.filter(|it| it.to_string().len() <= CAP).cloned();
    Output { text, structured, is_error: result["isError"] == true, halt: None }
}

/// The model is given text only, so anything else is just named.
fn text_of(block: &Value) -> String {
    let inner = block.get("resource").unwrap_or(block);
    inner["text"].as_str().map(str::to_owned).unwrap_or_else(|| {
        let facts = [&block["type"], &inner["uri"], &inner["mimeType"]].map(Value::as_str);
        format!("[{}]", facts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    })
}
