//! Amp.

use super::prelude::*;

pub(super) const AMP: Provider = Provider {
    project_folder: ".amp",
    permissions: |tool, facts| {
        Ok(Permissions::ordered(layout(tool, facts).servers?.file, rule_entries))
    },
    server,
    hooks: HookEntries::Plugin("plugins/teamai-hooks.ts", bridges::AMP),
    ..Provider::new("amp", "Amp", ".config/amp", layout)
};

/// A hook's context is one message, which compaction may drop, so rules go in `AGENTS.md`.
fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let settings = facts.first_in(&folder, &["settings.jsonc", "settings.json"]);
    let format = if settings.ends_with("settings.jsonc") { Format::Jsonc } else { Format::Json };
    let (skills, text) = match facts.project() {
        None => (".config/agents/skills", folder.join("AGENTS.md")),
        Some(root) => (AGENTS_SKILLS, root.join("AGENTS.md")),
    };
    Layout {
        skills: Skills::at(facts.under(skills), &[CLAUDE_SKILLS], facts),
        rules: Ok(Rules::Blocks(text)),
        instructions: None,
        agents: Err(NO_AGENTS),
        servers: Servers::under(settings, format, &["amp.mcpServers"], facts),
        hooks: Ok(()),
    }
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    context.lose_timeout(server);
    Ok(untyped(context.transport(server, dollar_reference)))
}

/// Amp's list, in which the first match wins. A deny goes first, and the rest after the member's.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let patterns = globs(rule)?;
    // Text between slashes would be a regex.
    if patterns.iter().any(|pattern| pattern.starts_with('/') && pattern.ends_with('/')) {
        return Err(NO_FORM);
    }
    // Its `*` is tried on the whole line, and so would take in a second command.
    if rule.effect == Effect::Allow && patterns[0].contains('*') {
        return Err(WIDER);
    }
    let action = word(rule, ["allow", "ask", "reject"]);
    let value = json!({"tool": "Bash", "matches": {"cmd": patterns}, "action": action});
    Ok(element(&["amp.permissions"], value, rule.effect == Effect::Deny))
}
