//! Finds the folders whose scopes govern a call: where the session began, and where it is now.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::Machine;

use crate::host::Host;
use crate::payload::Object;

/// The variable in which a tool names its session's project, by the start of the tool's id. The
/// other tools keep that folder as the payload's directory, wherever a shell goes.
const PROJECTS: &[(&str, &str)] = &[
    ("codebuddy", "CODEBUDDY_PROJECT_DIR"),
    ("workbuddy", "CODEBUDDY_PROJECT_DIR"),
    ("copilot", "COPILOT_PROJECT_DIR"),
    ("cursor", "CURSOR_PROJECT_DIR"),
    ("gemini", "GEMINI_PROJECT_DIR"),
    ("qoder", "QODER_PROJECT_DIR"),
    ("qwen", "QWEN_PROJECT_DIR"),
    ("trae", "TRAE_PROJECT_DIR"),
    ("windsurf", "DEVIN_PROJECT_DIR"),
];

/// The folder in which the session began. Another tool's variable is left over from a session
/// around this one.
pub(crate) fn project(host: Host, machine: &Machine) -> Option<&Path> {
    let own = PROJECTS.iter().find(|(id, _)| host.id().starts_with(id)).map(|(_, name)| *name);
    let name = if host.native { Some("CLAUDE_PROJECT_DIR") } else { own };
    machine.variable(name?).map(Path::new)
}

/// The session's `directory` first, then its project, then the folder of this one command.
pub(crate) fn folders(
    host: Host,
    fields: &Object,
    directory: &Path,
    machine: &Machine,
) -> Vec<PathBuf> {
    let input = fields.get("tool_input").unwrap_or(&Value::Null);
    let own = ["workdir", "dir_path", "cwd", "Cwd", "working_directory"].map(|key| &input[key]);
    let shells = fields.get("cwd").into_iter().chain(own).filter_map(Value::as_str);
    let mut folders = vec![directory.to_owned()];
    for folder in project(host, machine).into_iter().chain(shells.map(Path::new)) {
        let folder = directory.join(folder);
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}
