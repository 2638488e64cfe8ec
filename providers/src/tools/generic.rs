//! Any tool that reads `.agents/skills` and `AGENTS.md`.

use super::prelude::*;

pub(super) const GENERIC: Provider = Provider {
    installed,
    events: &[],
    ..Provider::new("agents", "Other tools (AGENTS.md)", ".agents", layout)
};

/// A file in `~/.agents` which says that teamai created the folder, for other tools.
pub(crate) const MADE_BY_TEAMAI: &str = ".teamai";

fn installed(tool: &Provider, facts: &Facts<'_>) -> bool {
    tool.has_home(facts) && !facts.files.exists(&tool.home(facts).join(MADE_BY_TEAMAI))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let text = facts.project().map_or_else(|| tool.home(facts), PathBuf::from).join("AGENTS.md");
    let layout = Layout::skills_only(&facts.under(".agents"), "has no common form for these");
    Layout { rules: Ok(RulePlace::Blocks(text)), ..layout }
}
