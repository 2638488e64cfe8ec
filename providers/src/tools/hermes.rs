//! Hermes.

use super::prelude::*;

pub(super) const HERMES: Provider = Provider {
    variables: &["HERMES_HOME", "HERMES_DATA_DIR_SUFFIX"],
    home,
    commands: |tool, facts| Commands::at(tool.user_path("skills", facts)?, CommandFile::OpenSkill),
    permissions,
    server,
    hooks: HookEntries::Own(dispatch),
    ..Provider::new("hermes", "Hermes", ".hermes", layout)
};

/// It has no event for the start of a session: the dispatcher runs that with the first prompt.
const EVENTS: &[(Event, &str)] = &[
    (Event::PROMPT_SUBMIT, "pre_llm_call"),
    (Event::PRE_TOOL_USE, "pre_tool_call"),
    (Event::POST_TOOL_USE, "post_tool_call"),
    (Event::STOP, "post_llm_call"),
];

/// The longest that it waits for a hook, in seconds.
const TIMEOUT: u64 = 300;

fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let top = facts.path_in("HERMES_HOME").unwrap_or_else(|| {
        let local = facts.path_in("LOCALAPPDATA").filter(|_| cfg!(windows));
        let usual =
            local.map_or_else(|| facts.home.join(tool.usual_home), |data| data.join("hermes"));
        let mut path = usual.into_os_string();
        path.push(facts.variables.get("HERMES_DATA_DIR_SUFFIX").map_or("", String::as_str));
        path.into()
    });
    let active = facts.files.read(&top.join("active_profile")).unwrap_or_default();
    let active = teamai_secrets::decode(&active).0;
    let profile = profile(&active).map(|name| top.join("profiles").join(name));
    profile.filter(|folder| facts.files.is_folder(folder)).unwrap_or(top)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let home = tool.home(facts);
    let servers = Servers::under(home.join("config.yaml"), Format::Yaml, &["mcp_servers"], facts);
    let layout = Layout::inline(&home, home.join("SOUL.md"), servers, facts);
    let layout = Layout { agents: Err(NO_AGENTS), ..layout };
    match facts.project() {
        None => layout,
        Some(_) => Layout { skills: Err(USER_ONLY), servers: Err(USER_ONLY), ..layout },
    }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<Permissions> {
    let config = SharedFile::private(tool.user_path("config.yaml", facts)?, Format::Yaml);
    Ok(Permissions::new(config, rule_entries))
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let sse = matches!(server.transport, Transport::Remote { sse: true, .. }).then_some("sse");
    let fields = untyped(context.forwarding(server, dollar_reference));
    Ok(fields.with("transport", sse).with("timeout", in_seconds(server)))
}

/// It skips a hook without consent to that exact command, so each entry comes with its own.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let home = tool.home(facts);
    let config = SharedFile::private(home.join("config.yaml"), Format::Yaml);
    let consents = SharedFile::plain(home.join("shell-hooks-allowlist.json"), Format::Json);
    let needed = |event| hook::is_needed_with_late_start(event, events);
    for &(event, name) in EVENTS.iter().filter(|(event, _)| needed(*event)) {
        // It splits the command into words, and starts no shell.
        let command = format!("sh -c '{}'", hook::command(event, tool.id));
        let mention = || hook::mention(event, tool.id);
        let handler = json!({"command": command, "timeout": TIMEOUT});
        out.dispatcher(&config, item(&["hooks", name], mention()), handler);
        let consent = json!({"event": name, "command": command});
        out.dispatcher(&consents, item(&["approvals"], mention()), consent);
    }
    out.note_hooks("allows teamai's own hook entries, and nothing else");
}

/// Hermes's globs over whole commands. It cannot be told to ask.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let pattern = glob(rule)?;
    match rule.effect {
        // Text without a wildcard may name a whole class of dangerous commands.
        Effect::Allow if !pattern.contains('*') => Err(WIDER),
        Effect::Allow => Ok(element(&["command_allowlist"], pattern, false)),
        Effect::Ask => Err(NO_FORM),
        Effect::Deny => Ok(element(&["approvals", "deny"], pattern, false)),
    }
}
