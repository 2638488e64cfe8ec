//! The paths that a command may read and write, in a form that every back end takes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use teamai_base::real_path;
use teamai_schemas::Limit;

use super::private::Private;
use super::repos::{Controls, Survey};
use super::watch::Watch;
use crate::Setup;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Write,
    Read,
    Hidden,
}

/// All that it does not name can be read.
#[derive(Default)]
pub(crate) struct Reach {
    /// Each holds for all that is under it, up to the next. A folder comes before what is in it,
    /// and every path has its links followed.
    pub(super) layers: BTreeMap<PathBuf, Access>,
    /// Files that bubblewrap shows with the content of another.
    pub(crate) stand_ins: Vec<(PathBuf, PathBuf)>,
    pub(super) network: bool,
}

impl Reach {
    pub(crate) fn reading(setup: &Setup, denied: BTreeSet<PathBuf>) -> Self {
        let mut reach = Self::of(setup);
        reach.hide(setup, &Private::of(setup), &denied);
        reach
    }

    /// The watch must last until the command has ended.
    pub(crate) fn writing(
        setup: &Setup,
        own: &[PathBuf],
        temporary: &Path,
        denied: BTreeSet<PathBuf>,
    ) -> (Self, Watch) {
        let (mut reach, private) = (Self::of(setup), Private::of(setup));
        let data = real_path(&setup.machine.data());
        // A command that runs with no sandbox has been allowed as such.
        let watched = if super::has_sandbox(setup) { own } else { &[] };
        let survey = Survey::of(setup, watched, &private.hidden);
        let mut controls = Controls::of(setup, survey.tops.iter().map(PathBuf::as_path));
        controls.folders.extend((!setup.works_in_own_folder()).then(|| data.clone()));
        let watch = Watch::start(setup, watched, &survey, &controls, &private);

        let fixed: Vec<PathBuf> =
            controls.all().chain(&survey.closed).map(|path| real_path(path)).collect();
        let is_open = |path: &&PathBuf| {
            private.refusal(path).is_none()
                && !fixed.iter().chain(&denied).any(|it| path.starts_with(it))
        };
        reach.hide(setup, &private, &denied);
        reach.layers.extend(own.iter().filter(is_open).map(|path| (path.clone(), Access::Write)));
        reach.layers.insert(temporary.to_owned(), Access::Write);
        for path in fixed {
            if reach.access(&path) == Access::Write {
                reach.layers.insert(path, Access::Read);
            }
        }
        reach.pin();
        (reach, watch)
    }

    fn of(setup: &Setup) -> Self {
        Self { network: setup.resources.policy.allows(Limit::Network), ..Self::default() }
    }

    fn hide(&mut self, setup: &Setup, private: &Private, denied: &BTreeSet<PathBuf>) {
        self.layers.extend(private.shown.iter().map(|path| (path.clone(), Access::Read)));
        let mut hidden = private.hidden.clone();
        // Only bubblewrap can put an empty file in the place of one.
        let can_empty = super::available(setup) == Some("bubblewrap");
        hidden.retain(|path| can_empty || !private.configs.contains(path));
        hidden.extend(denied.iter().cloned());
        hidden.sort();
        for path in hidden {
            if self.access(&path) != Access::Hidden {
                self.layers.insert(path, Access::Hidden);
            }
        }
    }

    /// A layer cannot be renamed. So each folder on the way to what is protected becomes one, or a
    /// command could move that away and put its own in its place.
    fn pin(&mut self) {
        let protected = self.layers.iter().filter(|(_, access)| **access != Access::Write);
        let existing = protected.map(|(path, _)| path).filter(|path| path.exists());
        let ways = existing.flat_map(|path| path.ancestors().skip(1));
        let ways = ways.filter(|folder| self.access(folder) == Access::Write);
        let pins: Vec<_> = ways.map(|folder| (folder.to_owned(), Access::Write)).collect();
        self.layers.extend(pins);
    }

    fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|at| self.layers.get(at).copied()).unwrap_or(Access::Read)
    }

    #[cfg(target_os = "linux")]
    pub(super) fn with(&self, access: Access) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().filter(move |(_, own)| **own == access).map(|(path, _)| path)
    }
}
