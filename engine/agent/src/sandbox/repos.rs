//! The files that decide what git and teamai run in a checkout, which the agent must not change.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use teamai_base::real_path;

use super::logins::{entries, text};
use crate::Setup;

/// As they are named, with no link followed. They need not exist.
#[derive(Default)]
pub(crate) struct Controls {
    pub(super) folders: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
}

impl Controls {
    /// Those of the root, of the checkouts around it, and of these others.
    pub(crate) fn of<'a>(setup: &Setup, others: impl Iterator<Item = &'a Path>) -> Self {
        let mut controls = Self::default();
        controls.files.extend(std::env::current_exe());
        let is_top = |folder: &&Path| folder.join(".git").symlink_metadata().is_ok();
        let mut tops: Vec<&Path> = others.filter(is_top).collect();
        tops.extend(setup.root.ancestors().filter(is_top).chain([&*setup.root]));
        tops.sort();
        tops.dedup();
        for top in tops {
            controls.add(setup, top);
        }
        // The root itself may be a clone's `.teamai`, or the place of the hooks.
        controls.folders.retain(|it| it.ends_with(".git") || !setup.root.starts_with(it));
        controls
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(&self.files)
    }

    fn add(&mut self, setup: &Setup, top: &Path) {
        self.folders.extend([top.join(".git"), top.join(".teamai")]);
        let own = git_folders(top);
        let mut hooks: Vec<PathBuf> = own.iter().map(|folder| folder.join("hooks")).collect();
        self.folders.extend(own);
        let listed = config(setup, top);
        let words: Vec<&str> = listed.split('\0').collect();
        for pair in words.chunks_exact(2) {
            let Some(file) = pair[0].strip_prefix("file:").map(|it| top.join(it)) else { continue };
            let (key, value) = pair[1].split_once('\n').unwrap_or_default();
            let from = |folder: &Path| match value.strip_prefix("~/") {
                Some(inside) => setup.machine.home.join(inside),
                None => folder.join(value),
            };
            match key {
                "core.hookspath" if !value.is_empty() => hooks.push(from(top)),
                "core.fsmonitor" if value.contains('/') => self.files.push(from(top)),
                _ if key.starts_with("include") && key.ends_with(".path") => {
                    self.files.push(from(file.parent().unwrap_or(top)));
                }
                _ => {}
            }
            if self.files.last() != Some(&file) {
                self.files.push(file);
            }
        }
        for folder in hooks {
            self.files.extend(entries(&folder).filter(|hook| hook.is_symlink()));
            // Husky's own hooks only call those in the folder above.
            self.folders
                .extend(folder.parent().filter(|_| folder.ends_with("_")).map(Path::to_owned));
            self.folders.push(folder);
        }
    }
}

/// The git folder of the checkout whose top this is, and the one that its worktrees share.
pub(super) fn git_folders(top: &Path) -> Vec<PathBuf> {
    let named =
        |file: PathBuf, start: &str| Some(text(&file)?.strip_prefix(start)?.trim().to_owned());
    let own = top.join(named(top.join(".git"), "gitdir:").unwrap_or_else(|| ".git".to_owned()));
    let common = named(own.join("commondir"), "").map(|common| real_path(&own.join(common)));
    [own].into_iter().chain(common).filter(|folder| folder.is_dir()).collect()
}

/// Each setting as its origin and then its key and value. Listing them runs nothing that they name.
fn config(setup: &Setup, top: &Path) -> String {
    let Some(git) = super::program("git", setup) else { return String::new() };
    let mut git = Command::new(git);
    git.args(["config", "--list", "--show-origin", "--null"]).current_dir(top).stdin(Stdio::null());
    git.env_clear().envs(&setup.machine.variables).env_remove("GIT_DIR").env_remove("GIT_CONFIG");
    git.output().map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
}

/// What a walk through some folders meets.
#[derive(Default)]
pub(super) struct Survey {
    /// The folders that have a `.git`.
    pub(super) tops: Vec<PathBuf>,
    /// Bare repos, and folders that cannot be listed and so may hold any repo.
    pub(super) closed: Vec<PathBuf>,
}

impl Survey {
    /// It follows no link. Nobody runs git in `node_modules`, which is most of many a project.
    pub(super) fn of(folders: &[PathBuf], passed_over: &[PathBuf]) -> Self {
        let mut survey = Self::default();
        let mut open: Vec<PathBuf> = folders.iter().filter(|it| it.is_dir()).cloned().collect();
        while let Some(folder) = open.pop() {
            let Ok(listing) = fs::read_dir(&folder) else {
                survey.closed.push(folder);
                continue;
            };
            for entry in listing.flatten() {
                let name = entry.file_name();
                if name.eq_ignore_ascii_case(".git") {
                    survey.tops.push(folder.clone());
                } else if name == "HEAD" && is_bare(&folder) && !folders.contains(&folder) {
                    survey.closed.push(folder.clone());
                } else if name != "node_modules" && entry.file_type().is_ok_and(|it| it.is_dir()) {
                    open.extend(Some(entry.path()).filter(|it| !passed_over.contains(it)));
                }
            }
        }
        survey
    }
}

fn is_bare(folder: &Path) -> bool {
    ["objects", "refs"].iter().all(|name| folder.join(name).is_dir())
}
