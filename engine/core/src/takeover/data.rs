//! The npm release's data folder: its config, its clone and its records. All of it is only read.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::{Error, Machine, Workspace, disk, older_slug, real_path};

use crate::git::{FOLDER, Git, seed};
use crate::ledger::Owner;
use crate::plan::read_file;
use crate::single_repo::FOUND_FILE;
use crate::{Config, Drafts, Install};

/// In the data folder, once the old clone's commits and edits have been read.
const READ_FILE: &str = "applied/npm-clone-read";

/// The folders in which older versions kept a project's data.
fn older_folders(workspace: &Workspace) -> [PathBuf; 2] {
    [workspace.data.with_file_name(older_slug(&workspace.main)), workspace.main.join(FOLDER)]
}

/// Copies a project's config from an older data folder to today's, once. Whether there was one.
pub(crate) fn adopt_config(machine: &Machine, workspace: &Workspace) -> Result<bool, Error> {
    if machine.home.starts_with(&workspace.root) {
        return Ok(false);
    }
    for folder in older_folders(workspace) {
        let old = folder.join("config.yaml");
        if !old.is_file() {
            continue;
        }
        let known = |name| workspace.data.join(name).exists();
        if known(FOUND_FILE) || known("config.yaml") || came_with_the_project(workspace, &old) {
            continue;
        }
        let config = Config::read(&old)?.unwrap_or_default();
        let named = config.project_root.as_deref().map(|root| real_path(Path::new(root)));
        if config.old_clone().is_none() || named.as_ref() != Some(&workspace.main) {
            continue;
        }
        let bytes = fs::read(&old).map_err(Error::io("read", &old))?;
        let _lock = disk::lock(&machine.data().join("lock"), || {})?;
        let anchor = workspace.main.as_os_str().as_encoded_bytes();
        for (name, bytes) in [("anchor", anchor), ("config.yaml", &bytes), (FOUND_FILE, b"")] {
            let path = workspace.data.join(name);
            disk::save(&path, bytes).map_err(Error::io("write", &path))?;
        }
        return Ok(true);
    }
    Ok(false)
}

/// A config that a repo brings along would join a team that the member never chose.
fn came_with_the_project(workspace: &Workspace, config: &Path) -> bool {
    let listed = ["-c", "core.fsmonitor=false", "ls-files", "--", ":(icase).teamai/config.yaml"];
    let tracked = || Git::in_folder(&workspace.main).text(&listed) != Ok(String::new());
    config.starts_with(&workspace.main)
        && (real_path(config) != config || (workspace.git_dir.is_some() && tracked()))
}

impl Install {
    /// The npm release's data folder for this install, if that release set it up.
    pub fn npm_data(&self) -> Option<PathBuf> {
        let clone = self.config.old_clone()?;
        let Some(workspace) = self.workspace.as_ref().filter(|_| self.config.is_single_repo())
        else {
            return clone.parent().map(Path::to_owned);
        };
        let folders = [self.data.clone()].into_iter().chain(older_folders(workspace));
        let mut folders = folders.filter(|folder| folder.join("state.json").exists());
        Some(folders.next().unwrap_or_else(|| self.data.clone()))
    }

    /// Exists once this checkout has been taken over.
    pub(super) fn takeover_mark(&self) -> PathBuf {
        let checkout = self.workspace.as_ref().map(|workspace| workspace.root.clone());
        let holder = Owner::new(self.id(), checkout, String::new());
        self.data.join("applied").join(format!("taken-over-{:012x}", holder.id))
    }

    /// Whether the npm release has pulled here since the last take-over. It costs two `stat`s,
    /// and none for an install that teamai made itself.
    pub(crate) fn needs_takeover(&self) -> bool {
        let Some(clone) = self.config.old_clone() else { return false };
        let data = clone.parent().filter(|_| !self.config.is_single_repo()).unwrap_or(&self.data);
        let time = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        time(self.takeover_mark()).is_none_or(|done| time(data.join("state.json")) > Some(done))
    }

    /// Notes whether a take-over is due. Before the first, it takes the old clone's commits, so
    /// that it needs no network, and makes drafts of the edits there.
    pub(crate) fn ready_for_takeover(mut self) -> Result<Self, Error> {
        self.taking_over = self.needs_takeover();
        let read = self.data.join(READ_FILE);
        let old = self.config.old_clone().filter(|_| !self.config.is_single_repo());
        if let Some(old) = old.filter(|old| self.taking_over && old.join(".git").exists())
            && !read.exists()
        {
            seed(old, &self.clone)?;
            self.draft_edits(old)?;
            disk::touch_private(&read).map_err(Error::io("write", &read))?;
        }
        Ok(self)
    }

    fn draft_edits(&self, old: &Path) -> Result<(), Error> {
        let git = |words: &[&str]| {
            let quiet = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
            Git::in_folder(old).offline().run(&[&quiet[..], words].concat()).ok()
        };
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let listed = git(&status).unwrap_or_default();
        let drafts = Drafts::of(self);
        let drafted: Vec<String> = drafts.list()?.into_iter().map(|draft| draft.path).collect();
        for line in String::from_utf8_lossy(&listed).split_terminator('\0') {
            let Some(path) = line.get(3..).filter(|path| is_drafted(path)) else { continue };
            let base = git(&["cat-file", "blob", &format!("HEAD:{path}")]);
            let Ok((sight, (bytes, executable))) = read_file(&old.join(path)) else { continue };
            let content = match sight.found {
                teamai_plans::Found::Content(_) => Some(bytes),
                teamai_plans::Found::Nothing => None,
                _ => continue,
            };
            if base != content && !drafted.iter().any(|other| other == path) {
                let executable = executable && base.is_none();
                drafts.put(path, base.as_deref(), content.as_deref(), executable)?;
            }
        }
        Ok(())
    }
}

/// Reports and learnings have branches of their own, and never go through a pull request.
fn is_drafted(path: &str) -> bool {
    crate::git::is_read(path)
        && !path.contains('\\')
        && !path.ends_with(".DS_Store")
        && !path.ends_with('/')
}

/// Null if it is missing or does not parse.
pub(crate) fn read_json(path: &Path) -> Value {
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten();
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
