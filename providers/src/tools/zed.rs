//! Zed.

use super::prelude::*;

pub(super) const ZED: Provider = Provider {
    project_folder: ".zed",
    home,
    events: &[],
    permissions,
    server: |copy| {
        Ok(untyped(without_sse(copy.without_references()?)?).with("timeout", copy.seconds()))
    },
    ..Provider::new("zed", "Zed", ".config/zed", layout)
};

/// It reads only the first of these that a project has. The last is for a project with none.
const RULE_FILES: &[&str] = &[
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "AGENTS.md",
];

fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let roaming = facts.on_windows("APPDATA");
    roaming.map_or_else(|| facts.home.join(tool.usual_home), |data| data.join("Zed"))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    // These tools make an AGENTS.md, which then hides the files after it.
    let coming = facts.serves("amp") || facts.serves("agents");
    let names = if coming { &RULE_FILES[..7] } else { RULE_FILES };
    let text = facts.project().map_or(folder.join("AGENTS.md"), |root| facts.first_in(root, names));
    let servers =
        ServerMap::at(folder.join("settings.json"), Format::Jsonc, &["context_servers"], facts);
    let layout = Layout::new(&folder, Ok(RulePlace::Blocks(text)), servers);
    let skills = SkillDirs::at(facts.under(AGENTS_SKILLS), &[], facts);
    Layout { skills, agents: Err(NO_AGENTS), hooks: Err(NO_HOOKS), ..layout }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    facts.in_user_scope()?;
    NativeRules::plain(layout(tool, facts).servers?.file, grammars::zed::rule_entries)
}
