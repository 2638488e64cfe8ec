//! What other hosts call Claude Code's tools and their arguments. No two disagree on a name.

pub(super) use teamai_providers::import::TOOL_NAMES as TOOLS;

/// The other names of `file_path`.
pub(super) const FILE: &[&str] = &[
    "filePath",
    "path",
    "absolute_path",
    "TargetFile",
    "targetFile",
    "target_file",
    "AbsolutePath",
    "Path",
];

/// Claude Code's tools, its name for an argument of theirs, and the other names.
pub(super) const ARGUMENTS: &[(&[&str], &str, &[&str])] = &[
    (&["Bash"], "command", &["cmd", "CommandLine"]),
    (&["Bash"], "cwd", &["Cwd", "working_dir", "working_directory", "directory"]),
    (&["Read", "Write", "Edit"], "file_path", FILE),
    (&["Write"], "content", &["file_text", "contents", "text", "CodeContent", "new_text"]),
    (&["Edit"], "old_string", OLD),
    (&["Edit"], "new_string", NEW),
    (&["Edit"], "replace_all", &["replaceAll", "allow_multiple", "AllowMultiple"]),
    (&["Grep", "Glob"], "path", &["dir_path", "SearchPath", "SearchDirectory", "DirectoryPath"]),
    (&["Grep", "Glob"], "pattern", &["regex", "Query", "Pattern"]),
    (&["WebFetch"], "url", &["Url"]),
    (&["Agent"], "subagent_type", &["agent_type", "agent_name", "agentName"]),
    (&["Skill"], "skill", &["name", "skill_name"]),
];

const OLD: &[&str] =
    &["oldString", "old_str", "oldStr", "oldText", "old_text", "before", "TargetContent"];
const NEW: &[&str] =
    &["newString", "new_str", "newStr", "newText", "new_text", "after", "ReplacementContent"];

/// The arguments that hold several commands, reads or edits.
pub(super) const BATCHES: &[&str] =
    &["commands", "operations", "edits", "replacements", "ReplacementChunks"];

/// The arguments that hold a patch.
pub(super) const PATCHES: &[&str] = &["command", "patchText", "patch", "input"];

/// OpenCode's own tools whose names look like `server_tool`.
pub(super) const NOT_MCP: &[&str] = &["plan_enter", "plan_exit"];
