//! Muse Code.

use super::claude;
use super::prelude::*;

pub(super) const MUSE: Provider = Provider {
    variables: &["XDG_CONFIG_HOME"],
    project_folder: ".agents",
    home: |_, facts| facts.config_home().join("muse"),
    agent,
    server,
    server_place: |_, server, facts| {
        claude::upsets_muse(server, facts).then_some(Err("has no sse transport"))
    },
    hooks: HookEntries::UsualIn(settings),
    ..Provider::new("muse", "Muse Code", ".config/muse", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "bash"),
    ("Read", "read_file"),
    ("Write", "write_file"),
    ("Edit", "edit_file"),
    ("Grep|Glob", "search"),
    ("WebFetch", "web_fetch"),
    ("WebSearch", "web_search"),
    ("Task", "subagent_spawn"),
    ("TodoWrite", "write_todos"),
    ("Skill", "read_skill"),
];

/// Without its version key, Muse Code does not start.
fn settings(tool: &Provider, facts: &Facts<'_>) -> SharedFile {
    let file = SharedFile::private(tool.home(facts).join("settings.json"), Format::Json);
    file.requiring("schema_version", 1)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = match facts.project() {
        None => ServerMap::new(settings(tool, facts), &["mcpServers"]),
        Some(root) => ServerMap::usual(root.join(".mcp.json"), Format::Json, facts),
    };
    let mut layout =
        Layout::new(&folder, RulePlace::inline(folder.join("AGENTS.md"), facts), servers);
    if facts.project().is_some() && facts.serves("agy") {
        layout.agents = Err("the project's `.agents/agents` is Antigravity's");
    }
    layout
        .also(&facts.by_scope([AGENTS_SKILLS, CLAUDE_SKILLS], [CLAUDE_SKILLS, CODEX_SKILLS]), facts)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let known = |key: &str, _: &Value| ["name", "description", "model", "tools"].contains(&key);
    copy.keep_extras_if(known, "turns off an agent with an unknown key, so");
    copy.usual(ToolList::Mapped(TOOLS, None), None)
}

/// One sse entry would turn off all its servers.
fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let transport = without_sse(copy.without_references()?)?;
    if copy.file.path.ends_with(".mcp.json") {
        return Ok(common(transport).with("timeout", copy.server.timeout));
    }
    copy.lose_timeout();
    Ok(common(transport))
}
