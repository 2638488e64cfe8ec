//! Gemini CLI.

use super::prelude::*;

pub(super) const GEMINI: Provider = Provider {
    variables: &["GEMINI_CLI_HOME"],
    home: |tool, facts| tool.moved_home(facts).as_deref().unwrap_or(facts.home).join(".gemini"),
    installed,
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Gemini),
    permissions: grammars::gemini::permissions,
    agent,
    server,
    hooks: HookEntries::Own(dispatch),
    ..Provider::new("gemini", "Gemini CLI", ".gemini", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "run_shell_command"),
    ("Read", "read_file"),
    ("Write", "write_file"),
    ("Edit", "replace"),
    ("Grep", "grep_search"),
    ("Glob", "glob"),
    ("WebFetch", "web_fetch"),
    ("WebSearch", "google_web_search"),
    ("Skill", "activate_skill"),
];

const EVENTS: &[(Event, &str)] = &[
    (Event::SESSION_START, "SessionStart"),
    (Event::PROMPT_SUBMIT, "BeforeAgent"),
    (Event::PRE_TOOL_USE, "BeforeTool"),
    (Event::POST_TOOL_USE, "AfterTool"),
    (Event::STOP, "AfterAgent"),
];

/// With any other key in its frontmatter, an agent is dropped.
const AGENT_KEYS: &[&str] = &[
    "kind",
    "name",
    "display_name",
    "description",
    "tools",
    "mcp_servers",
    "model",
    "temperature",
    "max_turns",
    "timeout_mins",
];

/// The entry of Gemini CLI and its forks, where `url` means sse.
pub(super) fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let fields = match context.forwarding(server, dollar_reference) {
        Transport::Remote { sse: false, url, headers } => {
            Fields::default().with("httpUrl", url).with_map("headers", headers)
        }
        other => untyped(other),
    };
    Ok(fields.with("timeout", server.timeout))
}

/// Antigravity keeps its own folders in this home, so beside them it takes a second sign.
fn installed(tool: &Provider, facts: &Facts<'_>) -> bool {
    let (home, files) = (tool.home(facts), facts.files);
    let has = |name: &str| files.exists(&home.join(name));
    files.is_folder(&home)
        && (has("settings.json")
            || !["config", "antigravity", "antigravity-cli"].into_iter().any(has)
            || files.has_program("gemini"))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = Servers::usual(folder.join("settings.json"), Format::Jsonc, facts);
    let layout = Layout::inline(&folder, folder.join("GEMINI.md"), servers, facts);
    // It reads no AGENTS.md.
    let rules = facts.project().map_or(layout.rules, |_| Ok(Rules::SessionStart(None)));
    Layout { rules, ..layout }.also(&[AGENTS_SKILLS], facts)
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.require_name(is_lower_word, "lower-case letters, digits, `_` and `-`")?;
    let why = "drops an agent with an unknown key, so";
    copy.keep_extras_if(|key, _| AGENT_KEYS.contains(&key), why);
    if !copy.model_is_alias {
        let known = |id: &str| id == "inherit" || id.starts_with("gemini");
        copy.keep_model_if(known, "runs only Gemini's models, so");
    }
    let tools = ToolList::Mapped(TOOLS, Some(|server, tool| format!("mcp_{server}_{tool}")));
    copy.usual(tools, None)
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let settings = SharedFile::plain(tool.home(facts).join("settings.json"), Format::Jsonc);
    let needed = |event| hook::is_needed_with_late_start(event, events);
    for &(event, name) in EVENTS.iter().filter(|(event, _)| needed(*event)) {
        let mut handler = hook::handler(event, tool.id);
        handler["timeout"] = json!(hook::TIMEOUT * 1000);
        out.dispatcher(&settings, hook::entry(name, event, tool.id, true), handler);
    }
}
