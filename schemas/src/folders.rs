//! The top-level folders of a team repo.

use crate::Kind;

/// Where the files of sources stand among a team's. No repo holds it.
pub const SOURCES_FOLDER: &str = ".sources/";

/// Those that hold resources.
pub(crate) const FOLDERS: &[(&str, Kind)] = &[
    ("skills", Kind::Skill),
    ("rules", Kind::Rule),
    ("claudemd", Kind::Instructions),
    ("agents", Kind::Agent),
    ("commands", Kind::Command),
    ("permissions", Kind::Permission),
    ("models", Kind::Alias),
    ("env", Kind::Env),
    ("hooks", Kind::Hook),
    ("team-scripts", Kind::Script),
    ("mcp", Kind::Mcp),
    ("docs", Kind::Doc),
    ("workflows", Kind::Workflow),
];

/// Whether teamai reads this top-level folder.
pub(crate) fn is_team_folder(name: &str) -> bool {
    FOLDERS.iter().any(|(folder, _)| *folder == name)
        || ["manifest", "prompts", "scorers"].contains(&name)
}
