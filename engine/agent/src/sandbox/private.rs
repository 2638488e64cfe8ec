//! The paths that no command or file tool may read: login stores, and teamai's own state.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use teamai_base::disk::paths_in;
use teamai_base::real_path;

use super::logins;
use super::places::{Follower, Places};
use super::repos;
use super::tool_places::ToolPlaces;
use crate::Setup;

/// What stays readable in `~/.teamai`, and in the folder of the install that governs the root.
const SHOWN: [&str; 6] = ["skills", "cache/skills", "docs", "knowledge", "team-scripts", "bin"];

pub(crate) struct Private {
    /// As they are named, with no link followed.
    pub(super) named: Vec<PathBuf>,
    /// Those that exist, with their links followed.
    pub(super) hidden: Vec<PathBuf>,
    /// The exceptions, all in `~/.teamai`.
    pub(super) shown: Vec<PathBuf>,
    /// Those of `hidden` that programs fail on if they may not open them.
    pub(super) configs: Vec<PathBuf>,
    stores: Places,
    state: Places,
}

impl Private {
    pub(crate) fn of(setup: &Setup) -> Self {
        let (machine, data) = (&setup.machine, setup.machine.data());
        let of_git = setup.root.ancestors().flat_map(repos::git_folders);
        let configs = logins::configs(machine, of_git.map(|folder| folder.join("config")));
        let tools = ToolPlaces::of(setup);
        let stores = logins::stores(machine, &tools.homes);
        let mut named = [stores, server_files(setup, &tools), configs.clone()].concat();
        let mut follower = Follower::default();
        let mut stores: Vec<_> = named.iter().map(|store| follower.follow(store)).collect();
        let existing = stores.iter().filter(|(_, exists)| *exists);
        let mut linked: Vec<_> = existing.flat_map(|(it, _)| logins::linked_from(it)).collect();

        let own = setup.resources.install.iter().map(|install| &install.data).chain([&data]);
        let shown = own.flat_map(|folder| SHOWN.map(|name| folder.join(name)));
        let mut shown: Vec<PathBuf> = shown.map(|folder| follower.follow(&folder).0).collect();
        shown.extend(setup.work_folders());
        // A part of the state may have been moved to another disk.
        let moved = paths_in(&data).filter(|entry| entry.is_symlink()).map(|it| real_path(&it));
        linked.extend(moved.filter(|target| !shown.iter().any(|it| it.starts_with(target))));
        linked.retain(|target| !setup.root.starts_with(target));
        stores.extend(linked.iter().map(|target| follower.follow(target)));
        // A variable or a link that stands for "none".
        let is_device = |path: &Path| path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        stores.retain(|(store, _)| {
            !(machine.home.starts_with(store) || store.starts_with("/dev") && is_device(store))
        });

        let (state, has_state) = follower.follow(&data);
        let hidden = stores.iter().filter(|(_, exists)| *exists).map(|(store, _)| store);
        let hidden = hidden.chain(has_state.then_some(&state)).cloned().collect();
        shown.retain(|folder| folder.starts_with(&state) && *folder != state);
        named.push(data);
        Self {
            named,
            hidden,
            shown,
            configs: configs.iter().map(|file| real_path(file)).collect(),
            stores: Places::new(stores.iter().map(|(store, _)| store)),
            state: Places::new([&state]),
        }
    }

    /// Why it may not be read, in words that follow its name. `real` has its links followed.
    pub(crate) fn refusal(&self, real: &Path) -> Option<&'static str> {
        if self.state.hold(real) && !self.shown.iter().any(|folder| real.starts_with(folder)) {
            return Some("is among teamai's private files, which no tool may read");
        }
        self.is_login(real).then_some("may hold a login, so no tool may read or write it")
    }

    pub(crate) fn is_login(&self, real: &Path) -> bool {
        self.stores.hold(real)
    }

    /// Whether a search of all of `folder` would meet something private.
    pub(crate) fn is_under(&self, folder: &Path) -> bool {
        self.hidden.iter().any(|path| path.starts_with(folder))
    }
}

/// The private files and folders that exist, for a tool that can only refuse to open them.
pub fn private_paths(setup: &Setup) -> Vec<PathBuf> {
    let Private { mut hidden, shown, configs, .. } = Private::of(setup);
    hidden.retain(|path| !configs.contains(path));
    let mut paths = BTreeSet::new();
    while let Some(path) = hidden.pop() {
        match shown.iter().filter(|it| it.starts_with(&path)).min() {
            None => _ = paths.insert(path),
            Some(folder) if *folder == path => {}
            Some(_) => hidden.extend(paths_in(&path)),
        }
    }
    Vec::from_iter(paths)
}

/// The tools' configs into which teamai may have written a secret. Those of this project are part
/// of the work, unless they do hold one.
fn server_files(setup: &Setup, tools: &ToolPlaces) -> Vec<PathBuf> {
    let (machine, root) = (&setup.machine, &setup.root);
    let projects = paths_in(&machine.data().join("projects"));
    let projects = projects.filter_map(|data| logins::text(&data.join("anchor")));
    let (mut files, names) = (tools.server_files.clone(), &tools.project_server_files);
    for project in projects.map(|anchor| PathBuf::from(anchor.trim_end())).chain([root.clone()]) {
        let is_here = project == *root || machine.cwd.starts_with(&project);
        files.extend(names.iter().map(|name| project.join(name)).filter(|file| match is_here {
            true => logins::text(file).is_some_and(|text| setup.mask(&text) != text),
            false => file.is_file(),
        }));
    }
    files
}
