//! Single-repo mode, in which the team lives under `.teamai/` in the product's own repo.

use std::path::{Path, PathBuf};

use teamai_base::{Machine, Workspace, disk};
use teamai_schemas::read_yaml;

use super::Install;
use crate::repo::FOLDER;

/// In a project's data folder. It says that the project has been set up once, so that one which
/// the member has left does not set itself up again.
pub const FOUND_FILE: &str = "found";

/// Whether the checkout's `.teamai/teamai.yaml` says `mode: self`.
pub(crate) fn holds_team(root: &Path) -> bool {
    let bytes = disk::read_plain(&root.join(FOLDER).join("teamai.yaml"));
    let settings = bytes.and_then(|bytes| read_yaml::<serde_json::Value>("", &bytes).ok());
    settings.is_some_and(|settings| settings["mode"] == "self")
}

/// The checkout around `dir`, if it holds a team and has never been set up on this machine.
pub fn fresh_clone(machine: &Machine, dir: &Path) -> Option<Workspace> {
    let workspace = machine.new_workspace(dir);
    let known = |name| workspace.data.join(name).exists();
    let fresh = workspace.git_dir.is_some()
        && !machine.home.starts_with(&workspace.root)
        && holds_team(&workspace.root)
        && !known("config.yaml")
        && !known(FOUND_FILE);
    fresh.then_some(workspace)
}

impl Install {
    /// In single-repo mode, this checkout of the product's repo.
    pub(crate) fn product(&self) -> Option<&Workspace> {
        self.workspace.as_ref().filter(|_| self.config.is_single_repo())
    }

    /// In single-repo mode, the team's folder in this checkout.
    pub fn team_folder(&self) -> Option<PathBuf> {
        Some(self.product()?.root.join(FOLDER))
    }

    /// False for a clone that set itself up, until the member runs `init`. Nothing of its team's
    /// may run, connect or reach a shell before then.
    pub fn agreed(&self) -> bool {
        self.config.agreed != Some(false)
    }

    /// Whether the path is in the team's own folder, which no plan writes to.
    pub(crate) fn is_source(&self, path: &Path) -> bool {
        self.team_folder().is_some_and(|folder| path.starts_with(folder))
    }
}
