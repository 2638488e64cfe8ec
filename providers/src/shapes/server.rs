//! MCP servers, and how a secret reaches one.

use itertools::chain;
use serde_json::{Map, Value};
use teamai_schemas::{Segment, Server, Transport, segments};

use crate::output::SharedFile;
use crate::{Facts, TeamEnv};

/// The subcommand that starts a server with its secrets. Tool configs hold it, so it never changes.
pub const LAUNCH_COMMAND: &str = "mcp-launch";

/// Makes a server's entry in a tool's form, or says why the tool gets none.
pub(crate) type ServerRenderer = fn(&mut ServerCopy<'_>) -> Result<Fields, String>;

/// One tool's copy of a server, while its `${VAR}` references are rewritten for one config file.
pub(crate) struct ServerCopy<'a> {
    pub(crate) name: &'a str,
    pub(crate) server: Server,
    pub(crate) file: SharedFile,
    pub(crate) env: &'a TeamEnv<'a>,
    pub(crate) facts: &'a Facts<'a>,
    /// What is lost.
    pub(crate) notes: Vec<String>,
    /// What only the member need know.
    pub(crate) remarks: Vec<String>,
}

impl ServerCopy<'_> {
    pub(crate) fn note(&mut self, message: impl Into<String>) {
        self.notes.push(message.into());
    }

    /// The variables that it still refers to.
    pub(crate) fn secrets(&self) -> Vec<String> {
        self.server.transport.variables()
    }

    /// Whether the member has stored every secret, so that none is needed from the environment.
    fn is_stored(&self) -> bool {
        self.secrets().iter().all(|name| self.env.stored.contains_key(name))
    }

    /// Puts the member's stored values in place of a remote server's references, where that is safe.
    pub(crate) fn fill_in_values(&mut self) {
        // A tool would take such a value for a reference of its own, and send something else.
        let inert = |value: &&String| !["$", "{env:", "{file:"].iter().any(|it| value.contains(it));
        let value = |name: &str| self.env.stored.get(name)?.as_ref().filter(inert);
        let fill = |name: &str| value(name).cloned().unwrap_or_else(|| dollar_reference(name));
        let has_value = self.secrets().iter().any(|name| value(name).is_some());
        if is_remote(&self.server) && has_value && self.facts.files.may_hold_secret(&self.file.path)
        {
            self.server.transport = refer_all(&self.server, fill);
            self.file = self.file.secret();
            self.remarks
                .push("holds your stored value, so its file is readable by you alone".into());
        }
    }

    /// The transport to write. A stdio server that needs a secret starts through teamai, which
    /// fills in `{{VAR}}` and `~/`, and refuses to start it without a value. A remote one gets the tool's
    /// own `reference` to each variable.
    pub(crate) fn transport(&mut self, reference: fn(&str) -> String) -> Transport {
        let names = self.secrets().join(", ");
        // A file that teammates share holds no path of the member's, and there the directory
        // decides whose values apply.
        let is_shared = self.facts.reaches_git(&self.file.path);
        let spelled = self.server.transport.in_home(self.facts.home);
        if names.is_empty() && !(is_shared && spelled != self.server.transport) {
            return spelled;
        }
        let placeholders = refer_all(&self.server, |name| format!("{{{{{name}}}}}"));
        let Transport::Stdio { command, args, env } = placeholders else {
            self.remarks.push(format!(
                "refers to {names} by name, so start the tool from a shell that sets it"
            ));
            return refer_all(&self.server, reference);
        };
        let or = if self.is_stored() { "" } else { " or the tool's environment" };
        self.remarks.push(match &*names {
            "" => "starts through teamai, which finds each member's `~`".to_owned(),
            _ => format!(
                "starts through teamai, which passes on {names} from your stored values{or}"
            ),
        });
        let name = format!("teamai{}", std::env::consts::EXE_SUFFIX);
        let own = self.facts.home.join(".teamai").join("bin").join(name);
        let program = if is_shared { "teamai".into() } else { own.to_string_lossy().into_owned() };
        let team = Some(self.env.team.clone()).filter(|id| !id.is_empty() && !is_shared);

        let (secret, plain): (Vec<_>, Vec<_>) =
            env.into_iter().partition(|(_, value)| value.contains("{{") || value.starts_with("~/"));
        let options = (team.into_iter().map(|id| ("--team", id)))
            .chain(self.secrets().into_iter().map(|name| ("--needs", name)))
            .chain(secret.iter().map(|(key, value)| ("--env", format!("{key}={value}"))))
            .flat_map(|(option, value)| [option.to_owned(), value]);
        let args = chain!([LAUNCH_COMMAND.to_owned()], options, ["--".to_owned(), command], args);
        Transport::Stdio { command: program, args: args.collect(), env: plain }
    }

    /// For a tool that cannot refer to a variable. It would send the reference as the token.
    pub(crate) fn without_references(&mut self) -> Result<Transport, String> {
        match self.secrets().first().filter(|_| is_remote(&self.server)) {
            Some(name) => Err(match self.is_stored() {
                true => format!("cannot refer to {name}, and its value is not safe in this file"),
                false => format!("cannot refer to {name}; store it with `teamai env set {name}`"),
            }),
            None => Ok(self.transport(dollar_reference)),
        }
    }

    /// For a tool that gives a server only the variables that its entry names.
    pub(crate) fn forwarding(&mut self, reference: fn(&str) -> String) -> Transport {
        let mut transport = self.transport(reference);
        if let Transport::Stdio { env, .. } = &mut transport {
            env.extend(self.secrets().iter().map(|name| (name.clone(), reference(name))));
        }
        transport
    }

    /// Fails for a tool that fills in no variable in a URL.
    pub(crate) fn require_plain_url(&self) -> Result<(), String> {
        match &self.server.transport {
            Transport::Remote { url, .. } if has_reference(url) => Err(cannot_refer_in("a URL")),
            _ => Ok(()),
        }
    }

    /// For a tool that has no timeouts.
    pub(crate) fn lose_timeout(&mut self) -> &mut Self {
        if self.server.timeout.is_some() {
            self.note("has no timeout setting, so `timeout` is dropped");
        }
        self
    }

    /// Its timeout in whole seconds.
    pub(crate) fn seconds(&self) -> Option<u64> {
        self.server.timeout.map(|ms| ms.div_ceil(1000))
    }

    /// The nearest timeout from 1 s to 1 h. `second` is one second in the tool's unit.
    pub(crate) fn up_to_an_hour(&mut self, timeout: Option<u64>, second: u64) -> Option<u64> {
        let nearest = timeout.map(|timeout| timeout.clamp(second, 3600 * second));
        if nearest != timeout {
            self.note("takes a timeout from 1 s to 1 h, so the nearest is used");
        }
        nearest
    }
}

pub(crate) fn is_remote(server: &Server) -> bool {
    matches!(server.transport, Transport::Remote { .. })
}

pub(crate) fn is_sse(server: &Server) -> bool {
    matches!(server.transport, Transport::Remote { sse: true, .. })
}

pub(crate) fn has_reference(text: &str) -> bool {
    segments(text).iter().any(|segment| matches!(segment, Segment::Variable(..)))
}

pub(crate) fn cannot_refer_in(what: &str) -> String {
    format!("cannot refer to a variable in {what}, and teamai does not write the value")
}

/// The server's transport, with each variable as `reference` writes it.
pub(crate) fn refer_all(server: &Server, reference: impl Fn(&str) -> String) -> Transport {
    server.transport.fill(|name, _| reference(name))
}

/// The same for one text.
pub(crate) fn refer(text: &str, reference: impl Fn(&str) -> String) -> String {
    teamai_schemas::fill(text, |name, _| reference(name))
}

/// `${VAR}`, as the team wrote it.
pub(crate) fn dollar_reference(name: &str) -> String {
    format!("${{{name}}}")
}

/// `${env:VAR}`
pub(crate) fn env_reference(name: &str) -> String {
    format!("${{env:{name}}}")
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

    /// Gives a field the tool's own name for it, where it stands.
    pub(crate) fn renamed(self, from: &str, to: &str) -> Self {
        let rename = |(key, value)| (if key == from { to.to_owned() } else { key }, value);
        Self(self.0.into_iter().map(rename).collect())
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

/// An entry of the `mcpServers` map that most tools share.
pub(crate) fn common(transport: Transport) -> Fields {
    typed(transport, ["stdio", "http", "sse"])
}

/// The same, with the tool's own `type` for each transport.
pub(crate) fn typed(transport: Transport, [stdio, http, events]: [&str; 3]) -> Fields {
    let of = |kind: &str| Fields::default().with("type", kind);
    match transport {
        Transport::Stdio { command, args, env } => {
            of(stdio).with("command", command).with("args", args).with_map("env", env)
        }
        Transport::Remote { sse, url, headers } => {
            of(if sse { events } else { http }).with("url", url).with_map("headers", headers)
        }
    }
}

/// The same, for a tool that tells the transport by the fields.
pub(crate) fn untyped(transport: Transport) -> Fields {
    let mut fields = common(transport);
    fields.0.shift_remove("type");
    fields
}
