//! Finds the folders whose scopes govern a call: where the session began, and where it is now.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::{Error, Machine, Workspace};
use teamai_core::Install;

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

/// What a session start says of scopes that should govern `session`, and that no pull can reach.
pub(crate) fn lost(machine: &Machine, session: &Path) -> Vec<String> {
    let around = machine.workspaces_of(session);
    let lost =
        around.iter().map(Workspace::check).chain([Install::governing_user(machine).map(drop)]);
    // A config that does not parse is for the pull to report.
    let lost = lost.filter_map(Result::err).filter(|it| !matches!(it, Error::Unreadable(_)));
    let mut faults = Vec::from_iter(lost.map(|error| format!("{error}; run `teamai doctor`")));
    let projects = machine.data().join("projects").read_dir().into_iter().flatten().flatten();
    for project in projects.filter(|it| around.iter().all(|own| own.data != it.path())) {
        let anchor = std::fs::read_to_string(project.path().join("anchor")).unwrap_or_default();
        let old = Path::new(anchor.trim_end());
        let is_like = |it: &&Path| it.file_name().is_some() && it.file_name() == old.file_name();
        let here =
            session.ancestors().find(is_like).filter(|it| around.iter().all(|own| own.root != *it));
        if let Some(here) = here.filter(|_| !old.exists()) {
            let (old, here) = (old.display(), here.display());
            faults.push(format!("the project {old} is gone; if it is now {here}, its denies and hooks are off until you run `teamai init REPO` there"));
        }
    }
    faults
}
