//! Codex: the CLI, the app and the IDE extension, and the internal builds that copy its layout.

use sha2::{Digest, Sha256};
use teamai_schemas::{Permission, Segment, segments};

use super::prelude::*;

pub(super) struct Codex(Edition);

pub(super) const CODEX: Codex = Codex(Edition { id: "codex", name: "Codex", home: ".codex" });
pub(super) const INTERNAL: Codex =
    Codex(Edition { id: "codex-internal", name: "Codex Internal", home: ".codex-internal" });
pub(super) const TCODEX: Codex = Codex(Edition { id: "tcodex", name: "tcodex", home: ".tcodex" });

impl Codex {
    fn moved(&self, facts: &Facts<'_>) -> Option<PathBuf> {
        facts.path_in("CODEX_HOME").filter(|_| self.id() == CODEX.id())
    }
}

impl Provider for Codex {
    edition!();

    fn home(&self, facts: &Facts<'_>) -> PathBuf {
        self.moved(facts).unwrap_or_else(|| facts.home.join(self.usual_home()))
    }

    /// Codex's `rules/` holds command policy, and Markdown there is never read.
    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let folder = facts.folder(self, self.usual_home());
        let file = facts.first_in(&folder, &["AGENTS.override.md", "AGENTS.md"]);
        let layout = Layout::inline(&folder, file, Err(UNKNOWN), facts);
        // No one has confirmed what else the internal builds read.
        if self.id() != CODEX.id() {
            return layout;
        }
        let skills = match facts.project() {
            None => Skills::at(folder.join("skills"), &[AGENTS_SKILLS], facts),
            Some(_) => Skills::at(facts.under(AGENTS_SKILLS), &[CODEX_SKILLS], facts),
        };
        let servers =
            Servers::under(folder.join("config.toml"), Format::Toml, &["mcp_servers"], facts);
        Layout { skills, servers, ..layout }
    }

    fn commands(&self, facts: &Facts<'_>) -> Slot<Commands> {
        Commands::at(facts.folder(self, self.usual_home()).join("skills"), CommandFile::CodexSkill)
    }

    fn deny_loss(&self, deny: &Permission) -> Option<&'static str> {
        match deny.tool() {
            "Read" | "Grep" | "Glob" => Some(
                "reads through its shell, so only what `cat`, `rg` and the like would show is refused",
            ),
            "WebFetch" | "WebSearch" => Some("is not enforced: its web search passes no hook"),
            _ => None,
        }
    }

    fn permissions(&self, facts: &Facts<'_>) -> Slot<Permissions> {
        permissions::codex::at(facts.folder(self, self.usual_home()))
    }

    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        copy.portable()?;
        let both = [self.id(), CODEX.id()];
        copy.take_from(if self.id() == TCODEX.id() { &both } else { &both[..1] }, &both);
        let read_only = ToolList::ReadOnly("sandbox_mode", "read-only".into());
        copy.set_usual(read_only, Some("model_reasoning_effort"));
        if !copy.may_use("Bash") && !copy.may_use("WebSearch") {
            copy.set("web_search", "disabled");
        }
        copy.set("developer_instructions", copy.agent.instructions.as_str());
        let mut document = toml_edit::DocumentMut::new();
        document.extend(
            copy.fields().iter().filter_map(|(key, value)| Some((key, toml_value(value)?))),
        );
        Ok(Rendered::File(format!("{}.toml", copy.name), document.to_string()))
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        let fields = match launcher.transport(server, dollar_reference) {
            Transport::Stdio { command, args, env } => Fields::default()
                .with("command", command)
                .with("args", args)
                .with("env_vars", launcher.secrets.clone())
                .with_map("env", env),
            Transport::Remote { sse: true, .. } => return Err("has no sse transport".to_owned()),
            Transport::Remote { url, headers, .. } => remote(url, headers)?,
        };
        Ok(fields.with("tool_timeout_sec", in_seconds(server)).into_value())
    }

    /// Codex skips a hook until its exact definition is trusted, so each entry comes with its hash.
    fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let own = Support::Hooks.address();
        // Trust is recorded by position, so the member's hooks must not move when ours go. No
        // one has trusted the filler, so it never runs.
        let filler = json!({"type": "command", "command": "exit 0"});
        let document = Document { filler: Some(filler), ..Document::new(Format::Json) };
        let hooks = Shared::new(self.home(facts).join("hooks.json"), document);
        let config = Shared::new(
            self.home(facts).join("config.toml"),
            Document::new(Format::Toml).private(),
        );
        let present = facts
            .files
            .read(&hooks.path)
            .and_then(|bytes| teamai_documents::parse(Format::Json, &bytes));
        // Codex follows the links in `CODEX_HOME`, but takes `HOME` as it is spelled.
        let named = match (self.moved(facts), facts.path_in("HOME")) {
            (None, Some(home)) if cfg!(unix) => home.join(self.usual_home()).join("hooks.json"),
            (Some(moved), _) => facts.files.real(&moved).join("hooks.json"),
            _ => hooks.path.to_path_buf(),
        };
        if !events.is_empty() {
            out.note(
                &own,
                "marks teamai's own hook entries as trusted in config.toml, and nothing else",
            );
        }
        for &event in events {
            let mut handler = hook::handler(event, self.id());
            if event == Event::SESSION_START || event == Event::PROMPT_SUBMIT {
                // No limit. By default Codex cuts the middle out of context above 2500 tokens.
                handler["additionalContextLimit"] = json!(0);
            }
            let (group, index) = position(present.as_ref(), event, self.id());
            let key = format!("{}:{}:{group}:{index}", named.display(), snake_case(event));
            let trust = Entry::Key(keys(&["hooks", "state", &key]));
            out.entry(&own, &config, trust, json!({"trusted_hash": trusted_hash(event, &handler)}));
            out.entry(&own, &hooks, hook::entry(event.name(), event, self.id(), true), handler);
        }
    }
}

/// Codex takes a variable by name, and only as a bearer token or as a whole header.
fn remote(url: String, headers: Vec<(String, String)>) -> Result<Fields, String> {
    let refused = |what: &str| {
        format!("cannot refer to a variable in {what}, and teamai does not write the value")
    };
    let literal =
        |text: &str| !segments(text).iter().any(|segment| matches!(segment, Segment::Variable(_)));
    if !literal(&url) {
        return Err(refused("a URL"));
    }
    let (mut bearer, mut named, mut plain) = (None, Vec::new(), Vec::new());
    for (header, value) in &headers {
        match segments(value)[..] {
            [Segment::Text("Bearer "), Segment::Variable(name)]
                if header.eq_ignore_ascii_case("authorization") =>
            {
                bearer = Some(name);
            }
            [Segment::Variable(name)] => named.push((header.clone(), name.to_owned())),
            _ if literal(value) => plain.push((header.clone(), value.clone())),
            _ => return Err(refused(&format!("part of the header {header}"))),
        }
    }
    let fields = Fields::default().with("url", url).with("bearer_token_env_var", bearer);
    Ok(fields.with_map("env_http_headers", named).with_map("http_headers", plain))
}

/// The group and index at which the handler stands, or will stand once it is appended.
fn position(file: Option<&Value>, event: Event, tool: &str) -> (usize, usize) {
    // An entry of an earlier release has another command, and is replaced where it stands.
    let Select::Mentions(call) = hook::mention(event, tool) else { return (0, 0) };
    let is_ours = |other: &Value| other["command"].as_str().is_some_and(|it| it.contains(&call));
    let groups =
        file.and_then(|file| file["hooks"][event.name()].as_array()).map_or(&[][..], Vec::as_slice);
    let found = groups.iter().enumerate().find_map(|(group, value)| {
        Some((group, value["hooks"].as_array()?.iter().position(is_ours)?))
    });
    found.unwrap_or((groups.len(), 0))
}

fn snake_case(event: Event) -> String {
    if event == Event::PROMPT_SUBMIT {
        "user_prompt_submit".to_owned()
    } else {
        event.argument().replace('-', "_")
    }
}

/// SHA-256 of the hook as Codex holds it: compact JSON, with sorted keys and defaults filled in.
fn trusted_hash(event: Event, handler: &Value) -> String {
    let mut hook = json!({"event_name": snake_case(event), "hooks": [handler]});
    hook["hooks"][0]["async"] = json!(false);
    hook.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(hook.to_string())))
}

/// `None` for null, which TOML lacks.
fn toml_value(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(toml_value).collect(),
        Value::Object(map) => {
            map.iter().filter_map(|(key, value)| Some((key, toml_value(value)?))).collect()
        }
    })
}
