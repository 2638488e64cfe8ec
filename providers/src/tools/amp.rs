//! Amp.

use super::prelude::*;

pub(super) const AMP: Provider = Provider {
    project_folder: ".amp",
    permissions: |tool, facts| {
        Ok(NativeRules::plain(layout(tool, facts).servers?.file, rule_entries)?.ordered())
    },
    server: |copy| Ok(untyped(copy.lose_timeout().transport(dollar_reference))),
    hooks: HookEntries::Plugin("plugins/teamai-hooks.ts", bridges::AMP),
    ..Provider::new("amp", "Amp", ".config/amp", layout)
};

/// A hook's context is one message, which compaction may drop, so rules go in `AGENTS.md`.
fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let settings = facts.first_in(&folder, &["settings.jsonc", "settings.json"]);
    let format = if settings.ends_with("settings.jsonc") { Format::Jsonc } else { Format::Json };
    let servers = ServerMap::at(settings, format, &["amp.mcpServers"], facts);
    let skills = facts.under(facts.by_scope(".config/agents/skills", AGENTS_SKILLS));
    let skills = SkillDirs::at(skills, &[CLAUDE_SKILLS], facts);
    let rules = Ok(RulePlace::Blocks(facts.project().unwrap_or(&folder).join("AGENTS.md")));
    Layout { skills, agents: Err(NO_AGENTS), ..Layout::new(&folder, rules, servers) }
}

/// Amp's list, in which the first match wins. A deny goes first, and the rest after the member's.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let patterns = globs(rule)?;
    // Text between slashes would be a regex.
    if patterns.iter().any(|pattern| pattern.starts_with('/') && pattern.ends_with('/')) {
        return Err(NO_FORM);
    }
    // Its `*` is tried on the whole line, and so would take in a second command.
    if rule.effect == RuleEffect::Allow && patterns[0].contains('*') {
        return Err(WIDER);
    }
    let action = word(rule, ["allow", "ask", "reject"]);
    let value = json!({"tool": "Bash", "matches": {"cmd": patterns}, "action": action});
    Ok(element(&["amp.permissions"], value, rule.effect == RuleEffect::Deny))
}
