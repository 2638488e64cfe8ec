//! MCP servers, and how a secret reaches one.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};
use teamai_schemas::{Segment, Server, Transport, segments};

use crate::{Env, Facts};

/// The subcommand that starts a server with its secrets. Tool configs hold it, so it never changes.
pub const LAUNCH_COMMAND: &str = "mcp-launch";

/// Rewrites one server's `${VAR}` references for one config file, and remembers what to say of it.
pub(crate) struct ServerContext {
    pub(crate) name: String,
    pub(crate) file: Arc<Path>,
    /// How the config file calls teamai. Set only for a stdio server that needs a secret.
    program: Option<String>,
    /// Names the member's values. In a file that teammates share, the directory decides instead.
    team: Option<String>,
    /// Whether the member has stored every secret, so that none is needed from the environment.
    stored: bool,
    pub(crate) secrets: Vec<String>,
    pub(crate) notes: Vec<String>,
}

impl ServerContext {
    pub(crate) fn new(
        name: &str,
        server: &Server,
        file: &Arc<Path>,
        env: &Env<'_>,
        facts: &Facts<'_>,
    ) -> Self {
        let secrets = server.transport.variables();
        let launched = !secrets.is_empty() && matches!(server.transport, Transport::Stdio { .. });
        let program = launched.then(|| {
            if facts.reaches_git(file) {
                return "teamai".to_owned();
            }
            let name = format!("teamai{}", std::env::consts::EXE_SUFFIX);
            facts.home.join(".teamai").join("bin").join(name).to_string_lossy().into_owned()
        });
        let team = Some(env.team.clone()).filter(|id| !id.is_empty() && !facts.reaches_git(file));
        let stored = secrets.iter().all(|name| env.stored.contains_key(name));
        let (name, file) = (name.to_owned(), file.clone());
        Self { name, file, program, team, stored, secrets, notes: Vec::new() }
    }

    /// The transport to write. A stdio server that needs a secret starts through teamai, which
    /// fills in `{{VAR}}` and refuses to start it without a value. A remote one gets the tool's
    /// own `reference` to each variable.
    pub(crate) fn transport(
        &mut self,
        server: &Server,
        reference: fn(&str) -> String,
    ) -> Transport {
        if self.secrets.is_empty() {
            return server.transport.clone();
        }
        let names = self.secrets.join(", ");
        let Some(program) = self.program.clone() else {
            self.notes.push(format!(
                "refers to {names} by name, so start the tool from a shell that sets it"
            ));
            return server.transport.map_text(|text| refer(text, reference));
        };
        let or = if self.stored { "" } else { " or the tool's environment" };
        self.notes.push(format!(
            "starts through teamai, which passes on {names} from your stored values{or}"
        ));
        let placeholders =
            server.transport.map_text(|text| refer(text, |name| format!("{{{{{name}}}}}")));
        let Transport::Stdio { command, args, env } = placeholders else { return placeholders };
        let (secret, plain): (Vec<_>, Vec<_>) =
            env.into_iter().partition(|(_, value)| value.contains("{{"));
        let mut launch = vec![LAUNCH_COMMAND.to_owned()];
        launch.extend(self.team.iter().flat_map(|id| ["--team".to_owned(), id.clone()]));
        launch.extend(self.secrets.iter().flat_map(|name| ["--needs".to_owned(), name.clone()]));
        launch.extend(
            secret.iter().flat_map(|(key, value)| ["--env".to_owned(), format!("{key}={value}")]),
        );
        launch.extend(["--".to_owned(), command].into_iter().chain(args));
        Transport::Stdio { command: program, args: launch, env: plain }
    }

    /// For a tool that cannot refer to a variable. It would send the reference as the token.
    pub(crate) fn without_references(&mut self, server: &Server) -> Result<Transport, String> {
        match self.secrets.first().filter(|_| self.program.is_none()) {
            Some(name) => Err(match self.stored {
                true => format!("cannot refer to {name}, and its value is not safe in this file"),
                false => format!("cannot refer to {name}; store it with `teamai env set {name}`"),
            }),
            None => Ok(self.transport(server, dollar_reference)),
        }
    }

    /// For a tool that fills in variables in `env` and headers, and not in a URL.
    pub(crate) fn in_headers(
        &mut self,
        server: &Server,
        reference: fn(&str) -> String,
    ) -> Result<Transport, String> {
        match &server.transport {
            Transport::Remote { url, .. } if refer(url, |_| String::new()) != *url => {
                Err("cannot refer to a variable in a URL, and teamai does not write the value"
                    .to_owned())
            }
            _ => Ok(self.forwarding(server, reference)),
        }
    }

    pub(crate) fn lose_timeout(&mut self, server: &Server) {
        if server.timeout.is_some() {
            self.notes.push("has no timeout setting, so `timeout` is dropped".to_owned());
        }
    }

    /// The nearest timeout from 1 s to 1 h. `second` is one second in the tool's unit.
    pub(crate) fn up_to_an_hour(&mut self, timeout: Option<u64>, second: u64) -> Option<u64> {
        let nearest = timeout.map(|timeout| timeout.clamp(second, 3600 * second));
        if nearest != timeout {
            self.notes.push("takes a timeout from 1 s to 1 h, so the nearest is used".to_owned());
        }
        nearest
    }

    /// For a tool that gives a server only the variables that its entry names.
    pub(crate) fn forwarding(
        &mut self,
        server: &Server,
        reference: fn(&str) -> String,
    ) -> Transport {
        let mut transport = self.transport(server, reference);
        if let Transport::Stdio { env, .. } = &mut transport {
            env.extend(self.secrets.iter().map(|name| (name.clone(), reference(name))));
        }
        transport
    }
}

/// A remote server with the member's stored values in place of its references, where that is safe.
pub(crate) fn with_values(
    server: &Server,
    env: &Env<'_>,
    file: &Path,
    facts: &Facts<'_>,
) -> Option<Server> {
    // A tool would take such a value for a reference of its own, and send something else.
    let inert = |value: &&String| !["$", "{env:", "{file:"].iter().any(|mark| value.contains(mark));
    let value = |name: &str| env.stored.get(name)?.as_ref().filter(inert);
    let fills = matches!(server.transport, Transport::Remote { .. })
        && server.transport.variables().iter().any(|name| value(name).is_some())
        && facts.files.may_hold_secret(file);
    let fill = |name: &str| value(name).cloned().unwrap_or_else(|| dollar_reference(name));
    fills.then(|| Server {
        transport: server.transport.map_text(|text| refer(text, fill)),
        ..server.clone()
    })
}

pub(crate) fn refer(text: &str, reference: impl Fn(&str) -> String) -> String {
    let write = |segment| match segment {
        Segment::Text(text) => text.to_owned(),
        Segment::Variable(name) => reference(name),
    };
    segments(text).into_iter().map(write).collect()
}

/// `${VAR}`, as the team wrote it.
pub(crate) fn dollar_reference(name: &str) -> String {
    format!("${{{name}}}")
}

/// `${env:VAR}`
pub(crate) fn env_reference(name: &str) -> String {
    format!("${{env:{name}}}")
}

pub(crate) fn in_seconds(server: &Server) -> Option<u64> {
    server.timeout.map(|ms| ms.div_ceil(1000))
}

pub(crate) fn without_sse(transport: Transport) -> Result<Transport, String> {
    match transport {
        Transport::Remote { sse: true, .. } => Err("has no sse transport".to_owned()),
        other => Ok(other),
    }
}

/// An entry under construction, which leaves out what is empty.
#[derive(Default)]
pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(map) if map.is_empty() => {}
            value => _ = self.0.insert(key.to_owned(), value),
        }
        self
    }

    /// For a key that the tool wants even when it is empty.
    pub(crate) fn always(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.to_owned(), value.into());
        self
    }

    pub(crate) fn with_map(self, key: &str, pairs: Vec<(String, String)>) -> Self {
        self.with(key, pairs.into_iter().collect::<Value>())
    }
}

impl From<Fields> for Value {
    fn from(fields: Fields) -> Self {
        Self::Object(fields.0)
    }
}

/// The entry for a tool that has no timeouts and fills in no variables.
pub(crate) fn plain_entry(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    context.lose_timeout(server);
    Ok(common(context.without_references(server)?))
}

/// An entry of the `mcpServers` map that most tools share.
pub(crate) fn common(transport: Transport) -> Fields {
    match transport {
        Transport::Stdio { command, args, env } => Fields::default()
            .with("type", "stdio")
            .with("command", command)
            .with("args", args)
            .with_map("env", env),
        Transport::Remote { sse, url, headers } => {
            let kind = if sse { "sse" } else { "http" };
            Fields::default().with("type", kind).with("url", url).with_map("headers", headers)
        }
    }
}

/// The same, for a tool that tells the transport by the fields.
pub(crate) fn untyped(transport: Transport) -> Fields {
    let mut fields = common(transport);
    fields.0.shift_remove("type");
    fields
}
