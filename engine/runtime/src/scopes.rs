//! Finds the folders whose scopes govern a call: where the session began, and where it is now.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::lists::distinct;
use teamai_base::{Error, Machine};
use teamai_core::Install;

use crate::payload::Object;

/// The session's `directory` first, then its project, then the folder of this one command.
pub(crate) fn folders(fields: &Object, directory: &Path, project: Option<&Path>) -> Vec<PathBuf> {
    let input = fields.get("tool_input").unwrap_or(&Value::Null);
    let own = ["workdir", "dir_path", "cwd", "Cwd", "working_directory"].map(|key| &input[key]);
    let shells = fields.get("cwd").into_iter().chain(own).filter_map(Value::as_str);
    let others = project.into_iter().chain(shells.map(Path::new));
    distinct([directory.to_owned()].into_iter().chain(others.map(|it| directory.join(it))))
}

/// What a session start says of scopes that should govern `session`, and that no pull can reach.
pub(crate) fn lost(machine: &Machine, session: &Path) -> Vec<String> {
    let here = &Machine { cwd: session.to_owned(), ..machine.clone() };
    let errors =
        [Install::find(here)].into_iter().chain(Install::enclosing(here)).filter_map(Result::err);
    // The pull that this start sets off follows a move.
    let has_moved = machine.workspaces_of(session).iter().any(|it| it.moved.is_some());
    let errors = errors.filter(|error| !has_moved && !matches!(error, Error::NotJoined));
    let mut faults = Vec::from_iter(errors.map(|error| format!("{error}; run `teamai doctor`")));
    // A folder that is no clone is known only by its name, once it has moved to another disk.
    let (top, around) = (machine.checkout_of(session), machine.workspaces_of(session));
    let folders = top.as_deref().unwrap_or(session).ancestors();
    let folders = Vec::from_iter(folders.filter(|it| around.iter().all(|own| own.root != *it)));
    for project in teamai_base::disk::entries(&machine.data().join("projects")) {
        let anchor = std::fs::read_to_string(project.path().join("anchor")).unwrap_or_default();
        let old = Path::new(anchor.trim_end());
        let is_like = |it: &&&Path| old.file_name().is_some_and(|name| it.ends_with(name));
        if let Some(new) = folders.iter().find(is_like).filter(|_| !old.exists() && !has_moved) {
            let (old, new) = (old.display(), new.display());
            faults.push(format!(
                "the project {old} is gone. If it is now {new}, its denies and hooks are off until \
                 you run `teamai init REPO` there. If not, run `teamai -C {old} uninstall`"
            ));
        }
    }
    faults
}
