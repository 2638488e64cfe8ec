//! Sources and submodules: what a team takes from other repos.
//!
//! Their commits are fetched into a bare repo of teamai's own (`fetch`), and their files join the
//! list that the reader gets (`graft`), so that all later steps treat them as the team's. What
//! could not be fetched is a gap, and `gaps` keeps it from being taken for a removal.

mod address;
mod change;
mod fetch;
mod fork;
mod gaps;
mod graft;
mod supply;

use teamai_base::{Error, Machine};
use teamai_schemas::LOCK_FILE;

use self::fetch::Fetcher;
use crate::git::Store;
use crate::{Install, Network, Remote};

pub use self::change::{NewSource, SourceChange};
pub(crate) use self::gaps::{compare, guard, hold, validate};
pub(crate) use self::graft::{Wanted, files};
pub(crate) use self::supply::{Supplied, Supply};

const SETTINGS: &str = "teamai.yaml";
const MODULES: &str = ".gitmodules";

impl Install {
    /// Fetches the sources and submodules that the last fetched commit needs and the clone lacks.
    /// Gives a sentence for each that failed.
    pub fn fetch_sources(&self, machine: &Machine, network: Network) -> Result<Vec<String>, Error> {
        // Reading a product repo's folder takes several runs of git, so its settings are asked first.
        let folder = self.team_folder();
        let unused = |folder: &std::path::PathBuf| {
            !std::fs::read(folder.join(SETTINGS)).is_ok_and(|bytes| graft::may_want(&bytes))
        };
        if !self.agreed() || folder.as_ref().is_some_and(unused) {
            return Ok(Vec::new());
        }
        let store = self.store()?;
        let (head, blobs) = (store.head()?, store.blobs()?);
        let settings =
            store.some_files(&head, &|path| path == SETTINGS || path == LOCK_FILE, None)?;
        let Some(mut wanted) = Wanted::of(&settings, &blobs) else { return Ok(Vec::new()) };
        if folder.is_some() {
            // No login goes to an address that only a branch names.
            wanted = Wanted::by(self.team()?.team.settings);
        }
        let modules = || match folder.as_ref().and_then(|folder| folder.parent()) {
            Some(root) => Store::default_file(root, MODULES)
                .unwrap_or_else(|| std::fs::read(root.join(MODULES)).ok()),
            None => store.file(&head, MODULES).ok().flatten().map(|(bytes, _)| bytes),
        };
        let prefix = if folder.is_some() { ".teamai/" } else { "" };
        let mut files = if wanted.submodules { store.files(&head)? } else { settings };
        let fetcher = Fetcher::new(machine, network, self.origin(machine));
        let failures = wanted.graft(&mut files, &store, Some((&fetcher, &modules, prefix)));
        Ok(failures.iter().map(|failure| format!("{} ({})", failure.name, failure.why)).collect())
    }

    /// The same for the commit that offers are made against. Their plans name what is missing.
    pub(crate) fn fetch_upstream_sources(&self, machine: &Machine, network: Network) {
        if let Ok((repo, commit)) = self.upstream(machine) {
            let _ = repo.fetching_for(self.origin(machine), machine, network).at_commit(commit);
        }
    }

    /// Makes the next fetch refresh unpinned sources, however lately that was done.
    pub fn expire_sources(&self) {
        let _ = std::fs::remove_dir_all(self.clone.join(fetch::STAMPS));
    }

    /// Where the team came from. `remote` may be a stand-in for an address that cannot be used.
    pub(crate) fn origin(&self, machine: &Machine) -> Option<Remote> {
        address::origin(self.config.repo.as_ref()?.remote.as_ref()?, machine)
    }
}
