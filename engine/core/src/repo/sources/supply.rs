//! Supplies a [`TeamRepo`] with the files of other repos. A checkout is only ever read, so they go
//! to a temporary folder; teamai's own clone keeps them.

use std::collections::HashSet;
use std::io;
use std::sync::Mutex;

use teamai_base::threads::locked;
use teamai_base::{Error, Machine, Result};
use teamai_schemas::{BlobId, Blobs, Subscription};

use super::fetch::Fetcher;
use super::graft::{Unfetched, Wanted};
use super::{MODULES, address, fork};
use crate::repo::clone::Store;
use crate::repo::program::Network;
use crate::repo::remote::Remote;
use crate::repo::team_repo::{Snapshot, TeamRepo};

/// Where a [`TeamRepo`] gets the files of its sources and submodules.
#[derive(Default)]
pub(crate) struct Supply {
    fetcher: Option<Fetcher>,
    without_sources: bool,
    store: Mutex<Option<(Store, Option<tempfile::TempDir>)>>,
    /// Set for a fork's pull request, whose files go to `apart`.
    pub fork: Option<fork::Base>,
    apart: Mutex<fork::Stores>,
}

/// What one snapshot got.
#[derive(Default)]
pub(crate) struct Supplied {
    blobs: HashSet<BlobId>,
    failures: Vec<Unfetched>,
}

impl Supplied {
    pub(crate) fn why(&self, folder: &str) -> Option<&str> {
        self.failures.iter().find(|failure| failure.folder == folder).map(|failure| &*failure.why)
    }
}

pub fn temporary_store() -> Result<(Store, tempfile::TempDir)> {
    let folder =
        tempfile::tempdir().map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
    let path = folder.path().join("sources.git");
    Store::create(&path)?;
    Ok((Store::open(&path)?, folder))
}

impl TeamRepo {
    /// Lets its snapshots fetch the team's submodules and, with `sources`, its sources.
    pub fn fetching(mut self, machine: &Machine, network: Network, sources: bool) -> Self {
        self.supply.without_sources = !sources;
        if self.supply.fetcher.is_none() {
            let named = self.git().text(&["config", "--get", "remote.origin.url"]);
            let here = || self.top().to_string_lossy().into_owned();
            let origin = address::origin(&named.unwrap_or_else(|_| here()), machine);
            self = self.fetching_for(origin, machine, network);
        }
        self
    }

    /// The address of a source, as it is fetched.
    pub fn address_of(&self, source: &Subscription) -> Option<Remote> {
        self.supply.fetcher.as_ref()?.address_of(&source.repo)
    }

    /// For teamai's own clone, which does not say where it came from.
    pub fn fetching_for(
        mut self,
        team: Option<Remote>,
        machine: &Machine,
        network: Network,
    ) -> Self {
        self.supply.fetcher = Some(Fetcher::new(machine, network, team));
        self
    }
}

impl Supply {
    pub(crate) fn complete<'a>(&self, mut snapshot: Snapshot<'a>) -> Result<Snapshot<'a>> {
        let repo = snapshot.repo;
        let Some(mut wanted) = Wanted::of(&snapshot.files, &snapshot) else { return Ok(snapshot) };
        if self.without_sources {
            wanted.sources.clear();
        }
        let mut held = locked(&self.store);
        let (store, _) = match &mut *held {
            Some(store) => store,
            None => {
                held.insert(match Store::open(repo.top()).ok().filter(|own| own.head().is_ok()) {
                    Some(own) => (own, None),
                    None => temporary_store().map(|(store, folder)| (store, Some(folder)))?,
                })
            }
        };
        let modules = || match &snapshot.commit {
            Some(commit) => repo.object(&format!("{commit}:{MODULES}")).ok(),
            None => std::fs::read(repo.top().join(MODULES)).ok(),
        };
        let own: HashSet<BlobId> = snapshot.files.iter().map(|file| file.id).collect();
        let online =
            self.fetcher.as_ref().map(|fetcher| (fetcher, &modules as _, &*snapshot.prefix));
        let failures = match self.fork.as_ref().zip(online) {
            Some((base, online)) => {
                base.graft(&wanted, &mut snapshot.files, (&mut locked(&self.apart), store), online)?
            }
            None => wanted.graft(&mut snapshot.files, store, online),
        };
        let blobs =
            snapshot.files.iter().map(|file| file.id).filter(|id| !own.contains(id)).collect();
        snapshot.supplied = Supplied { blobs, failures };
        Ok(snapshot)
    }

    /// `None` for a file of the team's own.
    pub(crate) fn read(&self, supplied: &Supplied, id: &BlobId) -> Option<io::Result<Vec<u8>>> {
        supplied.blobs.contains(id).then_some(())?;
        let (held, apart) = (locked(&self.store), locked(&self.apart));
        let read = |store: &Store| store.blobs().map_err(io::Error::other)?.read(id);
        let found = apart.values().map(|(store, _)| read(store)).find(Result::is_ok);
        found.or_else(|| Some(read(&held.as_ref()?.0)))
    }
}
