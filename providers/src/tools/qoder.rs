//! Qoder and Qoder CN. Each has its own home, and they share a project's `.qoder`.

use super::prelude::*;

pub(super) const QODER: Provider = Provider {
    variables: &["QODER_CONFIG_DIR", "QODER_CLI_HOME"],
    home,
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    permissions: grammars::claude::alike,
    agent,
    server: |copy| Ok(common(copy.without_references()?).with("timeout", copy.server.timeout)),
    hooks: HookEntries::Usual("settings.json", Format::Jsonc),
    ..Provider::new("qoder", "Qoder", ".qoder", layout)
};

pub(super) const QODER_CN: Provider = Provider {
    variables: &["QODERCN_CONFIG_DIR", "QODERCN_CLI_HOME"],
    project_folder: ".qoder",
    ..QODER.edition("qoder-cn", "Qoder CN", ".qoder-cn")
};

/// Its first variable names its home, and the second the folder around that.
fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let around = facts.path_in(tool.variables[1]);
    let usual = around.as_deref().unwrap_or(facts.home).join(tool.usual_home);
    tool.moved_home(facts).unwrap_or(usual)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let servers = tool.servers("settings.json", Format::Jsonc, facts);
    Layout::usual(&tool.folder(facts), RuleFile::Qoder, servers)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    // One file cannot hold two editions' copies.
    let shared = copy.facts.project().is_some() && copy.facts.serves(QODER.id);
    let own = if shared { QODER.id } else { copy.tool };
    copy.take_from(&[own], &[own, QODER.id]);
    copy.usual(ToolList::Commas, Some("effort"))
}
