//! Fetches the commits of other repos into a bare repo of teamai's own, under refs of their own.

use std::collections::HashMap;
use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use teamai_base::threads::locked;
use teamai_base::{Machine, disk};
use teamai_schemas::Subscription;

use super::address;
use crate::repo::anonymous::fetch_public;
use crate::repo::clone::Store;
use crate::repo::fetch::{Fetched, fetch_with};
use crate::repo::lfs;
use crate::repo::program::{Git, GitResult, Network};
use crate::repo::remote::Remote;

/// In the bare repo: a file for each unpinned source, written when it was last refreshed.
pub(crate) const STAMPS: &str = "teamai-refreshed";
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// What a server says when it hands out a commit only by way of a branch or a tag.
const NOT_BY_ID: &[&str] = &["not our ref", "unadvertised object", "couldn't find remote ref"];

const FOR_FORKS: &str = "a fork's pull request gets a login only for what the base takes, and \
    TEAMAI_FORK=false says that a job is no fork's";

/// Fetches sources and submodules, with the network and logins of one run.
pub struct Fetcher {
    machine: Machine,
    network: Network,
    team: Option<Remote>,
    with_login: bool,
    /// By ref, so that the base and the head of a change do not both wait for one dead host.
    failed: Mutex<HashMap<String, String>>,
}

fn key(repo: &str, reference: Option<&str>) -> String {
    let text = format!("{repo}\0{}", reference.unwrap_or_default());
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

/// The ref that an unpinned source is read from.
pub(crate) fn tip_ref(source: &Subscription) -> String {
    format!("refs/teamai/sources/{}", key(&source.repo, source.reference.as_deref()))
}

impl Fetcher {
    pub(super) fn address_of(&self, repo: &str) -> Option<Remote> {
        address::resolve(repo, self.team.as_ref(), &self.machine).ok()
    }

    pub fn new(machine: &Machine, network: Network, team: Option<Remote>) -> Self {
        Self { machine: machine.clone(), network, team, with_login: true, failed: Mutex::default() }
    }

    /// One that gets only what anyone may read.
    pub(crate) fn without_login(&self) -> Self {
        Self { with_login: false, ..Self::new(&self.machine, self.network, self.team.clone()) }
    }

    /// Each address is written in the repo that the one before it names, the first in the team's.
    fn remote(&self, addresses: &[String]) -> GitResult<Remote> {
        let resolved = addresses.iter().try_fold(self.team.clone(), |owner, text| {
            address::resolve(text, owner.as_ref(), &self.machine).map(Some)
        });
        resolved?.ok_or_else(|| "it has no address".to_owned())
    }

    /// Runs `fetch` under the repo's lock, unless it has failed for this ref before.
    fn once(&self, store: &Store, name: &str, fetch: impl FnOnce() -> GitResult) -> GitResult {
        let mut failed = locked(&self.failed);
        if let Some(why) = failed.get(name) {
            return Err(why.clone());
        }
        let _lock = disk::lock(&store.path().with_extension("lock"), || {})
            .map_err(|error| error.to_string())?;
        fetch().inspect_err(|why| _ = failed.insert(name.to_owned(), why.clone()))
    }

    fn get(&self, store: &Store, remote: &Remote, from: &str, to: &str) -> GitResult {
        let (clone, machine) = (store.path(), &self.machine);
        let git = || Git::towards(remote, clone, machine, self.network);
        let fetched = match self.with_login {
            true => fetch_with(&git, remote, from, to, &[]),
            false => fetch_public(remote, clone, machine, from, to).unwrap_or_else(Fetched::Failed),
        };
        match fetched {
            Fetched::Current => {
                self.large_files(store, remote, to);
                Ok(())
            }
            Fetched::Empty => Err("it has no commits".to_owned()),
            Fetched::Failed(why) if self.with_login => Err(why),
            Fetched::Failed(why) => Err(format!("{why}; {FOR_FORKS}")),
        }
    }

    fn large_files(&self, store: &Store, remote: &Remote, reference: &str) {
        let git = || Git::towards(remote, store.path(), &self.machine, self.network);
        if self.with_login {
            lfs::fetch(store.path(), reference, &git, remote);
        }
    }

    /// Makes sure of one commit. Its ref proves that all of it arrived.
    pub fn commit(
        &self,
        store: &Store,
        commit: &str,
        addresses: impl FnOnce() -> GitResult<Vec<String>>,
    ) -> GitResult {
        let name = format!("refs/teamai/pins/{commit}");
        if store.commit_at(&name).is_some() {
            let remote =
                (!lfs::is_checked(store.path(), &name, commit)).then(|| self.remote(&addresses()?));
            remote.iter().flatten().for_each(|remote| self.large_files(store, remote, &name));
            return Ok(());
        }
        let remote = self.remote(&addresses()?)?;
        self.once(store, &format!("{remote} {name}"), || {
            match self.get(store, &remote, commit, &name) {
                Err(why) if NOT_BY_ID.iter().any(|sign| why.contains(sign)) => {}
                fetched => return fetched,
            }
            for kind in ["heads", "tags"] {
                let seen = format!("refs/teamai/seen/{}/{kind}/*", key(remote.as_str(), None));
                self.get(store, &remote, &format!("refs/{kind}/*"), &seen)?;
                if store.keep(&name, commit) {
                    return Ok(());
                }
            }
            Err(format!("{remote} has no commit {commit}"))
        })
    }

    /// Refreshes an unpinned source, at most once a day.
    pub fn tip(&self, store: &Store, source: &Subscription) -> GitResult {
        let (name, reference) = (tip_ref(source), source.reference.as_deref());
        let stamps = store.path().join(STAMPS);
        let stamp = stamps.join(key(&source.repo, reference));
        if disk::age(&stamp).is_some_and(|age| age < FRESH_FOR) && store.commit_at(&name).is_some()
        {
            return Ok(());
        }
        self.branch(store, &source.repo, reference, &name)?;
        // Without it, the next pull only asks again.
        let _ = fs::create_dir_all(stamps).and_then(|()| fs::write(stamp, "\n"));
        Ok(())
    }

    /// The newest commit of a source. Nothing is delivered from it until the team pins it.
    pub fn newest(&self, store: &Store, repo: &str, reference: Option<&str>) -> GitResult<String> {
        let name = format!("refs/teamai/newest/{}", key(repo, reference));
        self.branch(store, repo, reference, &name)?;
        let commit = store.commit_at(&name).ok_or("its `ref` names no commit")?;
        store.keep(&format!("refs/teamai/pins/{commit}"), &commit);
        Ok(commit)
    }

    fn branch(&self, store: &Store, repo: &str, reference: Option<&str>, to: &str) -> GitResult {
        let from = reference.unwrap_or("HEAD");
        if !git2::Reference::is_valid_name(&format!("refs/heads/{from}")) {
            return Err("its `ref` is not the name of a branch or a tag".to_owned());
        }
        let remote = self.remote(&[repo.to_owned()])?;
        self.once(store, to, || self.get(store, &remote, from, to))
    }
}

/// The URL that a `.gitmodules` gives the submodule at `path`.
pub(crate) fn module_url(store: &Store, modules: Option<Vec<u8>>, path: &str) -> GitResult<String> {
    let unlisted = || ".gitmodules gives no URL for it".to_owned();
    let file = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    fs::write(file.path(), modules.ok_or_else(unlisted)?).map_err(|error| error.to_string())?;
    let name = file.path().to_string_lossy();
    let listed = Git::in_clone(store.path())
        .text(&["config", "--no-includes", "--file", &name, "--null", "--list"])
        .map_err(|why| why.replace(&*name, super::MODULES))?;
    let entries = || listed.split('\0').filter_map(|entry| entry.split_once('\n'));
    let section = entries()
        .filter(|(_, value)| value.trim_end_matches('/') == path)
        .find_map(|(key, _)| key.strip_suffix(".path"))
        .ok_or_else(unlisted)?;
    let url = entries().rfind(|(key, _)| key.strip_suffix(".url") == Some(section));
    url.map(|(_, url)| url.to_owned()).ok_or_else(unlisted)
}
