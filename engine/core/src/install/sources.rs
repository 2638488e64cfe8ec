//! Fetches the sources and submodules of an install's team.

use teamai_base::{Machine, Result};
use teamai_schemas::LOCK_FILE;

use super::Install;
use crate::repo::sources::{address, fetch, graft};
use crate::repo::{Fetcher, MODULES, Network, Remote, SETTINGS, Store, Wanted};

impl Install {
    /// Fetches the sources and submodules that the last fetched commit needs and the clone lacks.
    /// Gives a sentence for each that failed.
    pub fn fetch_sources(&self, machine: &Machine, network: Network) -> Result<Vec<String>> {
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

    /// Makes the next fetch refresh unpinned sources, however lately that was done.
    pub fn expire_sources(&self) {
        let _ = std::fs::remove_dir_all(self.clone.join(fetch::STAMPS));
    }

    /// Where the team came from. `remote` may be a stand-in for an address that cannot be used.
    pub fn origin(&self, machine: &Machine) -> Option<Remote> {
        let origin = address::origin(self.config.repo.as_ref()?.remote.as_ref()?, machine)?;
        Some(origin.used_in(self.remote.project()))
    }
}
