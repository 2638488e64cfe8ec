//! Finds the npm release's data folder: its config, its clone and its records. It only reads.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::state::read_optional;
use teamai_base::{Machine, Result, Workspace, older_slug, real_path};

use super::Install;
use super::config::Config;
use super::single_repo::FOUND_FILE;
use crate::repo::{FOLDER, Git};

/// The folders in which older versions kept a project's data.
fn older_folders(workspace: &Workspace) -> [PathBuf; 2] {
    [workspace.data.with_file_name(older_slug(&workspace.main)), workspace.main.join(FOLDER)]
}

/// A project's config in an older data folder, if today's has never had one.
pub fn older_config(machine: &Machine, workspace: &Workspace) -> Result<Option<(PathBuf, Config)>> {
    if machine.home.starts_with(&workspace.root) {
        return Ok(None);
    }
    for folder in older_folders(workspace) {
        let old = folder.join("config.yaml");
        let known = |name| workspace.data.join(name).exists();
        let is_new = !known(FOUND_FILE) && !known("config.yaml");
        if !old.is_file() || !is_new || came_with_the_project(workspace, &old) {
            continue;
        }
        let config = Config::read(&old)?.unwrap_or_default();
        let named = config.project_root.as_deref().map(|root| real_path(Path::new(root)));
        if config.old_clone().is_some() && named.as_ref() == Some(&workspace.main) {
            return Ok(Some((old, config)));
        }
    }
    Ok(None)
}

/// A config that a repo brings along would join a team that the member never chose.
fn came_with_the_project(workspace: &Workspace, config: &Path) -> bool {
    let asked = ["--", ":(icase).teamai/config.yaml"];
    let tracked = || Git::in_folder(&workspace.main).ls_files(&asked) != Ok(String::new());
    config.starts_with(&workspace.main)
        && (real_path(config) != config || (workspace.git_dir.is_some() && tracked()))
}

/// Null if it is missing or does not parse.
pub fn read_json(path: &Path) -> Value {
    read_optional(path).unwrap_or_default()
}

impl Install {
    /// The npm release's data folder for this install, if that release set it up.
    pub fn npm_data(&self) -> Option<PathBuf> {
        let clone = self.config.old_clone()?;
        let Some(workspace) = self.product() else { return clone.parent().map(Path::to_owned) };
        let folders = [self.data.clone()].into_iter().chain(older_folders(workspace));
        let mut folders = folders.filter(|folder| folder.join("state.json").exists());
        Some(folders.next().unwrap_or_else(|| self.data.clone()))
    }
}
