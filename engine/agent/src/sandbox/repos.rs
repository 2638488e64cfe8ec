//! The files that decide what git and teamai run in a checkout, which the agent must not change.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use teamai_base::disk::paths_in;
use teamai_base::real_path;
use teamai_base::threads::locked;

use super::logins::{places, text};
use crate::Setup;

/// Where git looks for settings outside a repo.
const GIT_CONFIGS: &str =
    "/etc/gitconfig, $GIT_CONFIG_SYSTEM, .gitconfig, .config/git/config, $GIT_CONFIG_GLOBAL";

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
        let mut tops: BTreeSet<&Path> = others.filter(is_top).collect();
        tops.extend(setup.root.ancestors().filter(is_top).chain([&*setup.root]));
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
        let config = setup.memo.get::<KnownConfigs>().of(setup, top);
        hooks.extend(config.hooks);
        self.files.extend(config.files);
        for folder in hooks {
            self.files.extend(paths_in(&folder).filter(|hook| hook.is_symlink()));
            // Husky's own hooks only call those in the folder above.
            self.folders
                .extend(folder.parent().filter(|_| folder.ends_with("_")).map(Path::to_owned));
            self.folders.push(folder);
        }
    }
}

/// Those in the root that exist, for a tool that protects `.git` by itself and nothing else.
pub fn protected_paths(setup: &Setup) -> Vec<PathBuf> {
    let controls = Controls::of(setup, std::iter::empty());
    let mut paths: BTreeSet<PathBuf> = controls.all().map(|path| real_path(path)).collect();
    paths.retain(|path| {
        let inside = path.strip_prefix(&setup.root);
        inside.is_ok_and(|inside| !inside.starts_with(".git")) && path.exists()
    });
    Vec::from_iter(paths)
}

/// What git's settings in one checkout name.
#[derive(Clone, Default)]
struct Config {
    /// The folders of hooks.
    hooks: Vec<PathBuf>,
    /// The config files themselves, and the file system monitor.
    files: Vec<PathBuf>,
}

/// The text of each file that can change a [`Config`], whether that file exists or not.
type Sources = Vec<Option<String>>;

impl Config {
    fn read(setup: &Setup, top: &Path) -> Self {
        let (mut config, listed) = (Self::default(), listing(setup, top));
        let words: Vec<&str> = listed.split('\0').collect();
        for pair in words.chunks_exact(2) {
            let Some(file) = pair[0].strip_prefix("file:").map(|it| top.join(it)) else { continue };
            let (key, value) = pair[1].split_once('\n').unwrap_or_default();
            let from = |folder: &Path| match value.strip_prefix("~/") {
                Some(inside) => setup.machine.home.join(inside),
                None => folder.join(value),
            };
            match key {
                "core.hookspath" if !value.is_empty() => config.hooks.push(from(top)),
                "core.fsmonitor" if value.contains('/') => config.files.push(from(top)),
                _ if key.starts_with("include") && key.ends_with(".path") => {
                    config.files.push(from(file.parent().unwrap_or(top)));
                }
                _ => {}
            }
            if config.files.last() != Some(&file) {
                config.files.push(file);
            }
        }
        config
    }

    fn sources(&self, setup: &Setup, top: &Path) -> Sources {
        let of_repo = git_folders(top).into_iter();
        let of_repo =
            of_repo.flat_map(|it| ["config", "config.worktree", "HEAD"].map(|name| it.join(name)));
        let all = places(GIT_CONFIGS, &setup.machine).into_iter().chain(of_repo);
        all.chain(self.files.iter().cloned()).map(|file| text(&file)).collect()
    }
}

/// Each checkout's config with its sources, so that git is asked again only after a change.
#[derive(Default)]
struct KnownConfigs(Mutex<HashMap<PathBuf, (Config, Sources)>>);

impl KnownConfigs {
    fn of(&self, setup: &Setup, top: &Path) -> Config {
        let known = locked(&self.0).get(top).cloned();
        let current = known.filter(|(config, sources)| config.sources(setup, top) == *sources);
        current.map(|(config, _)| config).unwrap_or_else(|| {
            let config = Config::read(setup, top);
            let sources = config.sources(setup, top);
            locked(&self.0).insert(top.to_owned(), (config.clone(), sources));
            config
        })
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
fn listing(setup: &Setup, top: &Path) -> String {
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
    /// On its way it learns the secrets in files of credentials, which a command may show.
    pub(super) fn of(setup: &Setup, folders: &[PathBuf], passed_over: &[PathBuf]) -> Self {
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
                } else if !entry.file_type().is_ok_and(|it| it.is_dir()) {
                    setup.redactor.learn_in_passing(&entry.path());
                } else if name != "node_modules" {
                    open.extend(Some(entry.path()).filter(|it| !passed_over.contains(it)));
                }
            }
        }
        survey
    }
}

/// Learns the secrets that the root's files of credentials have now.
pub(crate) fn learn_secrets(setup: &Setup) {
    Survey::of(setup, std::slice::from_ref(&setup.root), &[]);
}

fn is_bare(folder: &Path) -> bool {
    ["objects", "refs"].iter().all(|name| folder.join(name).is_dir())
}
