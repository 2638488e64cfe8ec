//! What a tool reads that was written for another, and which of two skills it takes.

use std::cmp::max_by_key;
use std::path::{Path, PathBuf};

use teamai_schemas::Address;

use crate::layout::AGENTS_SKILLS;
use crate::{Facts, Provider};

/// Tools that read a project's `AGENTS.md`, although they get their rules elsewhere.
const READ_AGENTS_FILE: &[&str] = &[
    "agy", "cline", "copilot", "cursor", "junie", "kilo", "kiro", "omp", "opencode", "qoder",
    "qoder-cn", "qwen", "roo", "windsurf",
];

/// Other tools' files and folders from which this one would load the rule again.
pub fn other_rules(tool: &Provider, rule: &Address, facts: &Facts<'_>) -> Vec<PathBuf> {
    let id = tool.id();
    let lacks = |path: PathBuf| !facts.files.exists(&path);
    let paths = match facts.project() {
        None => vec![
            (".gemini/GEMINI.md", id == "agy"),
            (".agents/AGENTS.md", matches!(id, "cline" | "goose" | "omp")),
            (".claude/CLAUDE.md", id == "opencode" && lacks(tool.home(facts).join("AGENTS.md"))),
        ],
        Some(root) => vec![
            ("AGENTS.md", READ_AGENTS_FILE.contains(&id)),
            ("AGENTS.md", id == "claude" && lacks(root.join("CLAUDE.md"))),
            (".claude/rules", id == "copilot"),
            // It loads one rule of each name, but its own copy of `web/style` is named `web.style`.
            (".github/instructions", id == "omp" && rule.name().contains('/')),
        ],
    };
    paths.into_iter().filter(|(_, read)| *read).map(|(path, _)| facts.under(path)).collect()
}

/// Of two skill folders that hold one name, the one that the tool takes, or else what it does.
/// Each comes with whether it is in a project.
pub fn skill_winner<'p>(
    tool: &Provider,
    [one, other]: [(&'p Path, bool); 2],
) -> Result<&'p Path, &'static str> {
    let (project_wins, shared_wins) = match tool.id() {
        "claude" => (false, false),
        "gemini" => (true, true),
        "copilot" | "pi" | "qwen" => (true, false),
        "codex" => return Err("it lists both"),
        "opencode" => return Err("either may win"),
        _ => return Err(UNKNOWN),
    };
    let rank = |&(folder, in_project): &(&Path, bool)| {
        (in_project == project_wins, folder.ends_with(AGENTS_SKILLS) == shared_wins)
    };
    if rank(&one) == rank(&other) { Err(UNKNOWN) } else { Ok(max_by_key(one, other, rank).0) }
}

const UNKNOWN: &str = "it is not known which wins";
