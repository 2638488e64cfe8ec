//! Antigravity: the CLI, 2.0 and the IDE, which read the same folders.

use super::prelude::*;

pub(super) const ANTIGRAVITY: Provider = Provider {
    project_folder: ".agents",
    commands,
    permissions,
    agent,
    server: |copy| {
        Ok(untyped(without_sse(copy.lose_timeout().without_references()?)?)
            .renamed("url", "serverUrl"))
    },
    hooks: HookEntries::Own(dispatch),
    finish: |_, layout, facts, out| layout.claim_plugin("teamai", facts, out),
    ..Provider::new("agy", "Antigravity", ".gemini/config", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "run_command"),
    ("Read", "view_file"),
    ("Read", "read_file"),
    ("Write", "write_to_file"),
    ("Edit", "replace_file_content"),
    ("Edit", "multi_replace_file_content"),
    ("Grep", "grep_search"),
    ("Glob", "find_by_name"),
    ("WebFetch", "read_url_content"),
    ("WebSearch", "search_web"),
    ("Task", "invoke_subagent"),
];

/// It ignores an agent with any other model.
const MODELS: &[&str] = &["inherit", "flash_lite", "flash", "pro"];

/// It has no MCP file for a project, so a project's servers come as a plugin.
fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let holder = facts.project().map_or(folder.clone(), |_| folder.join("plugins").join("teamai"));
    let servers = ServerMap::usual(holder.join("mcp_config.json"), Format::Json, facts);
    Layout::usual(&folder, RuleFile::Antigravity, servers).also(&[AGENTS_SKILLS], facts)
}

fn commands(tool: &Provider, facts: &Facts<'_>) -> Slot<Commands> {
    facts.project().ok_or(UNKNOWN)?;
    Commands::at(tool.path("workflows", facts), CommandFile::Described)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let aliased = copy.model_is_alias();
    let why = "ignores an agent whose model it does not know, so";
    copy.keep_model_if(|id| aliased && MODELS.contains(&id), why);
    let is_known = |key: &str, value: &Value| key != "model" || MODELS.iter().any(|id| value == id);
    copy.keep_extras_if(is_known, why);
    copy.usual(ToolList::Mapped(TOOLS, None), None)
}

/// The file maps a name to each owner's hooks. Tool events hold groups, the others handlers.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let file = SharedFile::plain(tool.home(facts).join("hooks.json"), Format::Json);
    for &event in events {
        let name = if event == Event::PROMPT_SUBMIT { "PreInvocation" } else { event.name() };
        let mut handler = hook::handler(event, tool.id, facts);
        if matches!(event, Event::PRE_TOOL_USE | Event::POST_TOOL_USE) {
            handler = json!({"matcher": "*", "hooks": [handler]});
        }
        let entry = item(&["teamai", name], hook::mention(event, tool.id));
        out.dispatcher(&file, entry, handler);
    }
}

fn permissions(_: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    facts.in_user_scope()?;
    let folder = facts.home.join(".gemini").join("antigravity-cli");
    if !facts.files.is_folder(&folder) {
        return Err("only its CLI has a file of permission rules");
    }
    NativeRules::plain(SharedFile::plain(folder.join("settings.json"), Format::Json), rule_entries)
}

/// The lists of Antigravity's CLI, in which a command is a prefix.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let text = match &rule.subject {
        // `regex:` and the like change what the rest means.
        Subject::Command(pattern) if pattern.starts_with("regex:") => return Err(NO_FORM),
        Subject::Command(_) => format!("command({})", prefix(rule)?),
        _ => mcp(rule).map(|(server, tool)| format!("mcp({server}/{tool})"))?,
    };
    in_list(rule, text)
}
