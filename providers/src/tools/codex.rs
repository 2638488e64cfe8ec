//! Codex: the CLI, the app and the IDE extension, and the internal builds that copy its layout.

use sha2::{Digest, Sha256};
use teamai_schemas::{Segment, segments};

use super::prelude::*;

pub(super) const CODEX: Provider = Provider {
    variables: &["CODEX_HOME"],
    commands: |tool, facts| Commands::at(tool.path("skills", facts), CommandFile::CodexSkill),
    permissions,
    agent,
    server,
    hooks: HookEntries::Own(dispatch),
    deny_loss,
    finish,
    ..Provider::new("codex", "Codex", ".codex", layout)
};

pub(super) const INTERNAL: Provider =
    CODEX.edition("codex-internal", "Codex Internal", ".codex-internal");
pub(super) const TCODEX: Provider = CODEX.edition("tcodex", "tcodex", ".tcodex");

/// Codex's `rules/` holds command policy, and Markdown there is never read.
fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let file = facts.first_in(&folder, &["AGENTS.override.md", "AGENTS.md"]);
    let layout = Layout::new(&folder, RulePlace::inline(file, facts), Err(UNKNOWN));
    // No one has confirmed what else the internal builds read.
    if tool.id != CODEX.id {
        return layout;
    }
    let skills = match facts.project() {
        None => SkillDirs::at(folder.join("skills"), &[AGENTS_SKILLS], facts),
        Some(_) => SkillDirs::at(facts.under(AGENTS_SKILLS), &[CODEX_SKILLS], facts),
    };
    let servers = ServerMap::at(folder.join("config.toml"), Format::Toml, &["mcp_servers"], facts);
    Layout { skills, servers, ..layout }
}

/// Codex reads 32 KiB of all a project's `AGENTS.md` files together, and the nested ones come last.
/// So blocks in the first would crowd out the project's own.
fn finish(tool: &Provider, layout: &Layout, facts: &Facts<'_>, out: &mut Output) {
    const KEY: &str = "project_doc_max_bytes";
    /// One value for all projects, since they share the key.
    const ROOM: u64 = 1 << 20;
    let (Some(_), Ok(RulePlace::Blocks(file))) = (facts.project(), &layout.rules) else { return };
    let blocks = out.claims.iter().filter(|claim| claim.place.path == *file);
    let sizes = blocks.filter_map(|claim| match &claim.content {
        Content::Entry { value, .. } => Some(value.as_str()?.len() as u64),
        _ => None,
    });
    let (size, loader) = (sizes.sum::<u64>(), Support::RuleLoader.address());
    let own = tool.read("config.toml", Format::Toml, facts)[KEY].as_u64();
    if size > 0 && own.is_none_or(|own| own == ROOM) {
        let config = SharedFile::private(tool.home(facts).join("config.toml"), Format::Toml);
        out.set(&loader, &config, &[KEY], json!(ROOM));
    }
    let room = own.unwrap_or(ROOM);
    if size > room / 2 {
        let loss = format!(
            "the team's rules take {size} of the {room} bytes that it reads of AGENTS.md files"
        );
        out.note(&loader, format!("{loss}; raise `{KEY}` in its config.toml"));
    }
}

fn deny_loss(deny: &Permission) -> Option<&'static str> {
    match deny.tool() {
        "Read" | "Grep" | "Glob" => Some(
            "reads through its shell, so only what `cat`, `rg` and the like would show is refused",
        ),
        "WebFetch" | "WebSearch" => Some("is not enforced: its web search passes no hook"),
        _ => None,
    }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let file = tool.folder(facts).join("rules").join("teamai.rules");
    NativeRules::plain(SharedFile::plain(file, Format::Lines), rule_entries)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let both = [copy.tool, CODEX.id];
    copy.take_from(if copy.tool == TCODEX.id { &both } else { &both[..1] }, &both);
    let read_only = ToolList::ReadOnly("sandbox_mode", "read-only".into());
    copy.start()?.set_usual(read_only, Some("model_reasoning_effort"));
    if !copy.may_use("Bash") && !copy.may_use("WebSearch") {
        copy.set("web_search", "disabled");
    }
    copy.set("developer_instructions", copy.agent.instructions.as_str());
    let (mut document, fields) = (toml_edit::DocumentMut::new(), copy.fields());
    document.extend(fields.iter().filter_map(|(key, value)| Some((key, toml_value(value)?))));
    Ok(Rendered::File(format!("{}.toml", copy.name), document.to_string()))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let transport = without_sse(copy.transport(dollar_reference))?;
    copy.require_plain_url()?;
    let fields = match transport {
        Transport::Stdio { command, args, env } => {
            let fields = Fields::default().with("command", command).with("args", args);
            fields.with("env_vars", copy.secrets()).with_map("env", env)
        }
        Transport::Remote { url, headers, .. } => remote(url, headers)?,
    };
    Ok(fields.with("tool_timeout_sec", copy.seconds()))
}

/// Codex skips a hook until its exact definition is trusted, so each entry comes with its hash.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    // Trust is recorded by position, so the member's hooks must not move when ours go. No
    // one has trusted the filler, so it never runs.
    let filler = json!({"type": "command", "command": "exit 0"});
    let document = Document { filler: Some(filler), ..Document::new(Format::Json) };
    let hooks = SharedFile::new(tool.home(facts).join("hooks.json"), document);
    let config = SharedFile::private(tool.home(facts).join("config.toml"), Format::Toml);
    let present = facts.parse(&hooks.path, Format::Json);
    // Codex follows the links in `CODEX_HOME`, but takes `HOME` as it is spelled.
    let named = match (tool.moved_home(facts), facts.path_in("HOME")) {
        (None, Some(home)) if !facts.is_windows() => home.join(tool.usual_home).join("hooks.json"),
        (Some(moved), _) => facts.files.real(&moved).join("hooks.json"),
        _ => hooks.path.to_path_buf(),
    };
    out.note_hooks("marks teamai's own hook entries as trusted in config.toml, and nothing else");
    for &event in events {
        let mut handler = hook::handler(event, tool.id, facts);
        if event == Event::SESSION_START || event == Event::PROMPT_SUBMIT {
            // No limit. By default Codex cuts the middle out of context above 2500 tokens.
            handler["additionalContextLimit"] = json!(0);
        }
        let (group, index) = position(&present, event, tool.id);
        let key = format!("{}:{}:{group}:{index}", named.display(), snake_case(event));
        let trust = Entry::Key(keys(&["hooks", "state", &key]));
        out.dispatcher(&config, trust, json!({"trusted_hash": trusted_hash(event, &handler)}));
        out.dispatcher(&hooks, hook::grouped(&["hooks", event.name()], event, tool.id), handler);
    }
}

/// Codex takes a variable by name, and only as a bearer token or as a whole header.
fn remote(url: String, headers: Vec<(String, String)>) -> Result<Fields, String> {
    let (mut bearer, mut named, mut plain) = (None, Vec::new(), Vec::new());
    for (header, value) in &headers {
        let is_login = header.eq_ignore_ascii_case("authorization");
        match segments(value)[..] {
            [Segment::Text("Bearer "), Segment::Variable(name, _)] if is_login => {
                bearer = Some(name)
            }
            [Segment::Variable(name, _)] => named.push((header.clone(), name.to_owned())),
            _ if !has_reference(value) => plain.push((header.clone(), value.clone())),
            _ => return Err(cannot_refer_in(&format!("part of the header {header}"))),
        }
    }
    let fields = Fields::default().with("url", url).with("bearer_token_env_var", bearer);
    Ok(fields.with_map("env_http_headers", named).with_map("http_headers", plain))
}

/// The group and index at which the handler stands, or will stand once it is appended.
fn position(file: &Value, event: Event, tool: &str) -> (usize, usize) {
    // An entry of an earlier release has another command, and is replaced where it stands.
    let Select::Mentions(call) = hook::mention(event, tool) else { return (0, 0) };
    let is_ours = |other: &Value| other["command"].as_str().is_some_and(|it| it.contains(&call));
    let groups = file["hooks"][event.name()].as_array().map_or(&[][..], Vec::as_slice);
    let found = groups.iter().enumerate().find_map(|(group, value)| {
        Some((group, value["hooks"].as_array()?.iter().position(is_ours)?))
    });
    found.unwrap_or((groups.len(), 0))
}

fn snake_case(event: Event) -> String {
    let is_prompt = event == Event::PROMPT_SUBMIT;
    if is_prompt { "user_prompt_submit".to_owned() } else { event.argument().replace('-', "_") }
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

/// Codex's `.rules` files: prefixes of commands, of which the strictest match wins.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let words: Vec<&str> = prefix(rule)?.split_whitespace().collect();
    let decision = word(rule, ["allow", "prompt", "forbidden"]);
    block(rule, format!("prefix_rule(pattern = {}, decision = \"{decision}\")\n", json!(words)))
}
