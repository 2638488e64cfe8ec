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
const EVENTS: hook::EventNames =
    ["", "pre_llm_call", "pre_tool_call", "post_tool_call", "post_llm_call"];

/// The longest that it waits for a hook, in seconds.
const TIMEOUT: u64 = 300;

fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let top = facts.path_in("HERMES_HOME").unwrap_or_else(|| {
        let local = facts.on_windows("LOCALAPPDATA");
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
    let servers = ServerMap::at(home.join("config.yaml"), Format::Yaml, &["mcp_servers"], facts);
    let rules = RulePlace::inline(home.join("SOUL.md"), facts);
    let layout = Layout::new(&home, rules, facts.in_user_scope().and(servers));
    Layout { skills: facts.in_user_scope().and(layout.skills), agents: Err(NO_AGENTS), ..layout }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let config = SharedFile::private(tool.user_path("config.yaml", facts)?, Format::Yaml);
    NativeRules::plain(config, rule_entries)
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let (fields, sse) = (untyped(copy.forwarding(dollar_reference)), is_sse(&copy.server));
    Ok(fields.with("transport", sse.then_some("sse")).with("timeout", copy.seconds()))
}

/// It skips a hook without consent to that exact command, so each entry comes with its own.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let home = tool.home(facts);
    let config = SharedFile::private(home.join("config.yaml"), Format::Yaml);
    let consents = SharedFile::plain(home.join("shell-hooks-allowlist.json"), Format::Json);
    for (event, name) in hook::named(&hook::with_late_start(events), EVENTS) {
        // It splits the command into words, and starts no shell.
        let command = match facts.is_windows() {
            true => hook::command(event, tool.id, facts),
            false => format!("sh -c '{}'", hook::posix(event, tool.id)),
        };
        let handler = json!({"command": command, "timeout": TIMEOUT});
        out.dispatcher(&config, hook::flat(name, event, tool.id), handler);
        let consent = json!({"event": name, "command": command});
        out.dispatcher(&consents, item(&["approvals"], hook::mention(event, tool.id)), consent);
    }
    out.note_hooks("allows teamai's own hook entries, and nothing else");
}

/// Hermes's globs over whole commands. It cannot be told to ask.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let pattern = glob(rule)?;
    match rule.effect {
        // Text without a wildcard may name a whole class of dangerous commands.
        RuleEffect::Allow if !pattern.contains('*') => Err(WIDER),
        RuleEffect::Allow => Ok(element(&["command_allowlist"], pattern, false)),
        RuleEffect::Ask => Err(NO_FORM),
        RuleEffect::Deny => Ok(element(&["approvals", "deny"], pattern, false)),
    }
}
