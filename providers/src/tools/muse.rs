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
    hooks: HookEntries::Own(dispatch),
    ..Provider::new("muse", "Muse Code", ".config/muse", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "bash"),
    ("Read", "read_file"),
    ("Write", "write_file"),
    ("Edit", "edit_file"),
    ("Grep", "search"),
    ("Glob", "search"),
    ("WebFetch", "web_fetch"),
    ("WebSearch", "web_search"),
    ("Task", "subagent_spawn"),
    ("TodoWrite", "write_todos"),
    ("Skill", "read_skill"),
];

/// Without its version key, Muse Code does not start.
fn settings(tool: &Provider, facts: &Facts<'_>) -> SharedFile {
    let document = Document::new(Format::Json).requiring("schema_version", 1).private();
    SharedFile::new(tool.home(facts).join("settings.json"), document)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let (servers, also) = match facts.project() {
        None => (
            Ok(Servers::new(settings(tool, facts), &["mcpServers"])),
            [AGENTS_SKILLS, CLAUDE_SKILLS],
        ),
        Some(root) => (
            Servers::usual(root.join(".mcp.json"), Format::Json, facts),
            [CLAUDE_SKILLS, CODEX_SKILLS],
        ),
    };
    let mut layout = Layout::inline(&folder, folder.join("AGENTS.md"), servers, facts);
    if facts.project().is_some() && facts.serves("agy") {
        layout.agents = Err("the project's `.agents/agents` is Antigravity's");
    }
    layout.also(&also, facts)
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    let known = |key: &str, _: &Value| ["name", "description", "model", "tools"].contains(&key);
    copy.keep_extras_if(known, "turns off an agent with an unknown key, so");
    copy.usual(ToolList::Mapped(TOOLS, None), None)
}

/// One sse entry would turn off all its servers.
fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let transport = without_sse(context.without_references(server)?)?;
    if context.file.ends_with(".mcp.json") {
        return Ok(common(transport).with("timeout", server.timeout));
    }
    context.lose_timeout(server);
    Ok(common(transport))
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    hook::claim_usual(tool.id, &settings(tool, facts), events, out);
}
