//! The files that a call takes without naming each: through a glob, or as part of a folder.

use std::path::PathBuf;

use serde_json::Value;

/// What to look for on the disk, to learn which files a call takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sweep {
    /// A file or a folder. Any part of it may be a glob.
    pub path: PathBuf,
    /// The files are changed, and not read.
    pub edits: bool,
    /// A folder stands for all the files below it.
    pub recursive: bool,
    pub skips_hidden: bool,
    /// It leaves out what git ignores.
    pub skips_ignored: bool,
    /// Globs that choose among a folder's files. One that starts with `!` excludes.
    pub filters: Vec<String>,
    /// Only lines that match one of these are shown. Empty if any line may be.
    pub patterns: Vec<String>,
}

pub(super) fn is_glob(word: &str) -> bool {
    word.contains(['*', '?', '[', '{'])
}

/// The search of a `Grep` tool, under any host's names for its arguments.
pub(super) fn of_tool(input: &Value) -> Sweep {
    let texts = |keys: &[&str]| -> Vec<String> {
        let values = keys.iter().map(|key| &input[key]);
        let values = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
        values.filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let globs = texts(&["glob", "include", "include_pattern", "includePattern", "file_glob"]);
    // Hosts disagree on where these start, so each is tried at any depth.
    let anywhere = |glob: &str| match glob.trim_start_matches("./") {
        glob if glob.starts_with('!') => vec![glob.to_owned()],
        glob if glob.starts_with(['/', '~']) || glob.contains([':', '\\']) => vec!["*".to_owned()],
        glob => vec![format!("**/{glob}"), format!("**/{}/**", glob.trim_end_matches('/'))],
    };
    let listed = globs.iter().flat_map(|list| {
        list.split(|c: char| c == ' ' || (c == ',' && !list.contains('{')))
            .filter(|it| !it.is_empty())
    });
    Sweep {
        recursive: true,
        filters: listed.flat_map(anywhere).collect(),
        patterns: texts(&["pattern", "query", "queries"]),
        ..Sweep::default()
    }
}
