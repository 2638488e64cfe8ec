//! Pi.

use super::prelude::*;

pub(super) const PI: Provider = Provider {
    variables: &["PI_CODING_AGENT_DIR"],
    project_folder: ".pi",
    commands: |tool, facts| Commands::at(tool.path("prompts", facts), CommandFile::Template),
    server,
    hooks: EXTENSION,
    ..Provider::new("pi", "Pi", ".pi/agent", layout)
};

/// Pi and Oh My Pi have extensions in place of hooks. One in the project too would fire twice.
pub(super) const EXTENSION: HookEntries =
    HookEntries::Plugin("extensions/teamai-hooks.ts", bridges::PI);

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let file =
        facts.first_in(&folder, &["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "AGENTS.md"]);
    let servers = tool.servers("mcp.json", Format::Json, facts);
    let layout = Layout::new(&folder, RulePlace::inline(file, facts), servers);
    Layout { agents: Err(NO_AGENTS), ..layout.also(&[AGENTS_SKILLS], facts) }
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let transport = without_sse(copy.without_references()?)?;
    copy.remarks.push("has MCP servers from version 0.99 on".into());
    Ok(common(transport).with("timeout", copy.seconds()))
}
