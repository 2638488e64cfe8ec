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

pub(super) const TOOLS: ToolNames = &[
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

const EVENTS: hook::EventNames =
    ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"];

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
pub(super) fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let texts = copy.server.transport.texts();
    let mut words = texts.iter().flat_map(|text| text.split('$').skip(1));
    if words.any(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase())) {
        copy.note("takes `$NAME` for a variable, and fills it in if one of that name is set");
    }
    let url = if is_sse(&copy.server) { "url" } else { "httpUrl" };
    let fields = untyped(copy.forwarding(dollar_reference)).renamed("url", url);
    Ok(fields.with("timeout", copy.server.timeout))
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
    // It reads no AGENTS.md.
    let rules = facts
        .by_scope(RulePlace::Blocks(tool.path("GEMINI.md", facts)), RulePlace::SessionStart(None));
    let servers = tool.servers("settings.json", Format::Jsonc, facts);
    Layout::new(&tool.folder(facts), Ok(rules), servers).also(&[AGENTS_SKILLS], facts)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.require_name(|c| is_slug(c) || c == '_', "lower-case letters, digits, `_` and `-`")?;
    let why = "drops an agent with an unknown key, so";
    copy.keep_extras_if(|key, _| AGENT_KEYS.contains(&key), why);
    if !copy.model_is_alias() {
        let known = |id: &str| id == "inherit" || id.starts_with("gemini");
        copy.keep_model_if(known, "runs only Gemini's models, so");
    }
    let tools = ToolList::Mapped(TOOLS, Some(|server, tool| format!("mcp_{server}_{tool}")));
    copy.usual(tools, None)
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let settings = SharedFile::plain(tool.home(facts).join("settings.json"), Format::Jsonc);
    for (event, name) in hook::named(&hook::with_late_start(events), EVENTS) {
        let mut handler = hook::handler(event, tool.id, facts);
        handler["timeout"] = json!(hook::TIMEOUT * 1000);
        out.dispatcher(&settings, hook::grouped(&["hooks", name], event, tool.id), handler);
    }
}
