//! Oh My Pi.

use super::prelude::*;

pub(super) const OH_MY_PI: Provider = Provider {
    variables: &["OMP_PROFILE", "PI_CONFIG_DIR", "PI_PROFILE"],
    project_folder: ".omp",
    home,
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Template),
    permissions,
    agent: |copy| Ok(copy.in_claudes_dialect(ToolList::Mapped(TOOLS, None), "thinkingLevel")),
    server: super::claude::shared_entry,
    hooks: super::pi::EXTENSION,
    hook_loss: &[(Event::PRE_TOOL_USE, "lets the call go ahead after 25 s without an answer")],
    ..Provider::new("omp", "Oh My Pi", ".omp/agent", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "bash"),
    ("Read", "read"),
    ("Write", "write"),
    ("Edit", "edit"),
    ("Grep", "grep"),
    ("Glob", "glob"),
    ("WebSearch", "web_search"),
    ("Task", "task"),
];

/// It obeys `PI_CODING_AGENT_DIR` too, but following that would put its files on top of Pi's.
fn home(_: &Provider, facts: &Facts<'_>) -> PathBuf {
    let top = facts.path_in("PI_CONFIG_DIR").unwrap_or_else(|| facts.home.join(".omp"));
    let name = facts.variables.get("OMP_PROFILE").or(facts.variables.get("PI_PROFILE"));
    let own = name.and_then(|name| profile(name)).map(|name| top.join("profiles").join(name));
    own.unwrap_or(top).join("agent")
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let servers = tool.servers("mcp.json", Format::Json, facts);
    Layout::usual(&tool.folder(facts), RuleFile::OhMyPi, servers)
        .also(facts.by_scope(&[AGENTS_SKILLS], &[AGENTS_SKILLS, CLAUDE_SKILLS]), facts)
        .instructions(tool.user_path("RULES.md", facts))
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let config = SharedFile::plain(tool.user_path("config.yml", facts)?, Format::Yaml);
    Ok(NativeRules::plain(config, rule_entries)?.ordered())
}

/// Oh My Pi's ordered patterns for commands. A deny goes first, and the rest after the member's.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let approval = word(rule, ["allow", "prompt", "deny"]);
    let one = |pattern: &str| {
        let value = json!({"match": pattern, "approval": approval});
        element(&["bash", "patterns"], value, rule.effect == RuleEffect::Deny)
    };
    Ok(globs(rule)?.into_iter().flat_map(one).collect())
}
