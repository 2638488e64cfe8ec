//! The team's archive of sessions, and what this machine knows of its own.
//!
//! Hooks write `notes`, `policy` says what may leave, and `teamai-sessions` reads, scrubs and sends.

mod notes;
mod policy;

use std::path::Path;

use teamai_base::Machine;
use teamai_core::repo::{DataBranch, REPORTS_REF, Store, is_public};
use teamai_core::{Git, Install, Network, Remote};

pub use self::notes::{NOTES_FOLDER, SessionNote, SessionNotes, Starter};
pub use self::policy::{SessionPolicy, SetBy};

/// Reads a file of the branch.
pub type ReadArchive<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// The branch `teamai-reports`.
pub struct Archive<'a> {
    machine: &'a Machine,
    install: &'a Install,
}

impl<'a> Archive<'a> {
    pub fn of(machine: &'a Machine, install: &'a Install) -> Self {
        Self { machine, install }
    }

    /// The member's name, as the name of a folder.
    pub fn author(&self) -> String {
        crate::username::stem(self.install.username())
    }

    /// Whether the team has an address that could hold an archive.
    pub fn exists(&self) -> bool {
        !self.install.lacks_origin()
    }

    /// Whether anyone can read it, with no login. Fails with the reason where that is unknown.
    pub fn is_public(&self) -> Result<bool, String> {
        let folder = self.install.remote.project().map_or(self.machine.data(), Path::to_owned);
        is_public(self.install.remote.as_str(), &folder, self.machine)
    }

    /// Whether a project's origin is the repo that holds the archive.
    pub fn is_in(&self, project: &Path) -> bool {
        let origin = self.origin_of(project).and_then(|it| Remote::parse(&it, self.machine).ok());
        origin.is_some_and(|origin| origin.is_same_repo(&self.install.remote))
    }

    /// Whether a project's origin is known to need no login.
    pub fn is_public_project(&self, project: &Path) -> bool {
        self.origin_of(project).is_some_and(|it| is_public(&it, project, self.machine) == Ok(true))
    }

    fn origin_of(&self, project: &Path) -> Option<String> {
        // Outside a checkout git looks further up, and might find the member's dotfiles.
        let is_checkout = project != self.machine.home && project.join(".git").exists();
        let asked = ["config", "--get", "remote.origin.url"];
        is_checkout.then(|| Git::in_folder(project).text(&asked).ok())?
    }

    fn last_seen(&self) -> Option<(Store, String)> {
        let store = Store::open(&self.install.clone).ok()?;
        store.commit_at(REPORTS_REF).map(|commit| (store, commit))
    }

    /// A file as the branch had it when it was last fetched.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let (store, commit) = self.last_seen()?;
        Some(store.file(&commit, path).ok()??.0)
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        self.last_seen().map(|(store, commit)| store.names_in(&commit, folder)).unwrap_or_default()
    }

    /// Fails with git's reason.
    pub fn fetch(&self, network: Network) -> Result<(), String> {
        self.publish(network, "", |_| Vec::new())
    }

    /// Commits the files that `edit` gives. It runs again after each lost race, on the branch as it
    /// then is. Fails with git's reason.
    pub fn publish(
        &self,
        network: Network,
        message: &str,
        edit: impl Fn(ReadArchive<'_>) -> Vec<(String, Vec<u8>)>,
    ) -> Result<(), String> {
        self.install.publish(self.machine, network, DataBranch::Reports, message, &|read| {
            edit(read).into_iter().map(|(path, bytes)| (path, bytes, false)).collect()
        })
    }
}
