//! Claude Code, and the internal builds that copy its layout.

use super::prelude::*;

pub(super) const CLAUDE: Provider = Provider {
    variables: &["CLAUDE_CONFIG_DIR"],
    configs: |tool, facts| vec![state_file(tool, facts)],
    events: Event::ALL,
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Claude),
    permissions: grammars::claude::own,
    agent,
    server,
    server_place,
    hooks: HookEntries::Usual("settings.json", Format::Json),
    ..Provider::new("claude", "Claude Code", ".claude", layout)
};

pub(super) const INTERNAL: Provider =
    CLAUDE.edition("claude-internal", "Claude Internal", ".claude-internal");
pub(super) const TCLAUDE: Provider = CLAUDE.edition("tclaude", "tclaude", ".tclaude");

/// Whether Claude Code's servers are in the project's `.mcp.json`, which other tools read too.
/// Otherwise they are in its local scope.
pub(super) fn uses_project_file(facts: &Facts<'_>) -> bool {
    facts.serves("tclaude")
        || facts.serves("muse")
        || (facts.serves("claude") && (!facts.prefers_local_scope() || facts.settings.single_repo))
}

/// One sse server in the file that Muse Code shares would turn off all of its servers.
pub(super) fn upsets_muse(server: &Server, facts: &Facts<'_>) -> bool {
    facts.project().is_some() && facts.serves("muse") && is_sse(server)
}

pub(super) const UPSETS_MUSE: &str =
    "shares `.mcp.json` with Muse Code, where an sse server would turn off all others";

/// The entry that every reader of `.mcp.json` takes.
pub(super) fn shared_entry(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    Ok(common(copy.transport(dollar_reference)).with("timeout", copy.server.timeout))
}

/// Holds the user's servers, beside account state that Claude Code rewrites all the time.
fn state_file(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let is_outside = tool.id == CLAUDE.id && tool.moved_home(facts).is_none();
    if is_outside { facts.home.join(".claude.json") } else { tool.home(facts).join(".claude.json") }
}

fn state(tool: &Provider, facts: &Facts<'_>) -> Slot<ServerMap> {
    let file = SharedFile::private(state_file(tool, facts), Format::Json);
    let Scope::Workspace { main, .. } = facts.scope else {
        return ServerMap::new(file, &["mcpServers"]);
    };
    ServerMap::new(file, &["projects", &main.to_string_lossy(), "mcpServers"])
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let servers = match facts.project() {
        _ if tool.id == INTERNAL.id => Err(UNKNOWN),
        Some(root) if !facts.prefers_local_scope() || uses_project_file(facts) => {
            ServerMap::usual(root.join(".mcp.json"), Format::Json, facts)
        }
        _ => state(tool, facts),
    };
    Layout::usual(&tool.folder(facts), RuleFile::Verbatim, servers)
        .instructions(tool.user_path("CLAUDE.md", facts))
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let both = [copy.tool, CLAUDE.id];
    copy.take_from(if copy.tool == TCLAUDE.id { &both } else { &both[..1] }, &both);
    Ok(copy.in_claudes_dialect(ToolList::Commas, "effort"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    if copy.server.timeout.is_some_and(|ms| ms < 1000) {
        copy.note("ignores a timeout under 1000 ms");
    }
    shared_entry(copy)
}

fn server_place(tool: &Provider, server: &Server, facts: &Facts<'_>) -> Option<Slot<ServerMap>> {
    upsets_muse(server, facts)
        .then(|| if tool.id == "claude" { state(tool, facts) } else { Err(UPSETS_MUSE) })
}
