//! Finds the folders whose scopes govern a call: where the session began, and where it is now.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::Machine;

use crate::host::Host;
use crate::payload::Object;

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
    for folder in host.project(machine).into_iter().chain(shells.map(Path::new)) {
        let folder = directory.join(folder);
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}
