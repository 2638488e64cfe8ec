//! Qwen Code.

use super::prelude::*;

pub(super) const QWEN: Provider = Provider {
    variables: &["QWEN_HOME"],
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Qwen),
    permissions: grammars::claude::alike,
    agent,
    server: super::gemini::server,
    // It reads a timeout below 1000 as seconds.
    hooks: HookEntries::Usual("settings.json", Format::Jsonc),
    ..Provider::new("qwen", "Qwen Code", ".qwen", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "run_shell_command"),
    ("Read", "read_file"),
    ("Write", "write_file"),
    ("Edit", "edit"),
    ("Grep", "grep_search"),
    ("Glob", "glob"),
    ("WebFetch", "web_fetch"),
    ("WebSearch", "web_search"),
    ("Task", "agent"),
];

const RESERVED: &[&str] = &["self", "system", "user", "model", "tool", "config", "default", "main"];

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let servers = tool.servers("settings.json", Format::Jsonc, facts);
    let layout = Layout::usual(&tool.folder(facts), RuleFile::Verbatim, servers);
    layout.also(&[AGENTS_SKILLS], facts).instructions(tool.user_path("QWEN.md", facts))
}

/// It ignores an agent that fails one of these checks, and says nothing.
fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let name = copy.name;
    copy.require_name(|c| c.is_alphanumeric() || "-_".contains(c), "letters, digits, `_` and `-`")?;
    if !(2..=50).contains(&name.chars().count()) || name.trim_matches(['-', '_']) != name {
        let rule = "2 to 50 characters, and no `-` or `_` at either end";
        return Err(format!("an agent's name must have {rule} there"));
    }
    if RESERVED.contains(&name.to_lowercase().as_str()) {
        return Err(format!("reserves the name `{name}`"));
    }
    if copy.agent.instructions.trim().chars().count() < 10 {
        return Err("takes no agent whose instructions are under 10 characters".to_owned());
    }
    copy.usual(ToolList::Mapped(TOOLS, Some(claudes_mcp_name)), None)
}
