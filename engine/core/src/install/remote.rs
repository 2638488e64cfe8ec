//! An install's dealings with its remote: fetching, and publishing on the data branches.

use std::path::{Path, PathBuf};
use std::time::Duration;

use teamai_base::{Machine, disk};

use super::Install;
use super::publisher::{Addition, Edit, Publisher};
use crate::repo::{
    DataBranch, DataRefs, Fetched, Git, LONG_OFFLINE, Network, REFUSED_FILE, UNREACHED_FILE,
};

/// A single-repo pull needs no network, so it waits no longer than this for the data branches.
const BRIEFLY: Duration = Duration::from_secs(5);

impl Install {
    /// Whether this is a single repo that is its own remote.
    pub fn lacks_origin(&self) -> bool {
        self.product().is_some_and(|own| own.main == Path::new(self.remote.as_str()))
    }

    /// The remote's address as its forge knows it.
    pub fn forge_address(&self, machine: &Machine) -> String {
        crate::repo::unaliased(self.remote.as_str(), self.remote.project(), machine)
    }

    /// Whether the last fetch got through, so that sending is worth a try.
    pub fn reached_remote(&self) -> bool {
        self.agreed()
            && !self.lacks_origin()
            && self.clone.exists()
            && !self.clone.join(UNREACHED_FILE).exists()
    }

    /// Whether the team's changes have stopped arriving, and waiting will not mend that: the remote
    /// refuses the login, or fetches have failed for a week.
    pub fn is_cut_off(&self) -> bool {
        let unreached = self.clone.join(UNREACHED_FILE);
        let is_long = || disk::age(&unreached).is_some_and(|age| age > LONG_OFFLINE);
        !self.config.is_single_repo()
            && unreached.exists()
            && (self.clone.join(REFUSED_FILE).exists() || is_long())
    }

    /// In single-repo mode, brings the data branches from the product's origin. It never prompts,
    /// and a failure leaves them as they were.
    pub(crate) fn fetch_data(&self, machine: &Machine) {
        if !self.agreed() || self.lacks_origin() || !(self.clone.exists() || self.store().is_ok()) {
            return;
        }
        // Whoever holds the lock may be waiting for the network.
        let lock = disk::touch_private(&self.clone.with_extension("lock"));
        let Some(_lock) = lock.ok().filter(|file| file.try_lock().is_ok()) else { return };
        let wanted = DataRefs::by(&self.clone);
        let git = Git::towards(&self.remote, &self.clone, machine, Network::Unattended);
        let git = match machine.variable("TEAMAI_FETCH_TIMEOUT") {
            Some(_) => git,
            None => git.within(BRIEFLY),
        };
        let fetched = crate::repo::run(git, &self.remote, &wanted.refspecs);
        let fetched = fetched.map_or_else(Fetched::Failed, |()| Fetched::Current);
        wanted.note_outcome(&self.clone, &fetched);
    }

    /// Commits what `edit` gives on a data branch, which is created if need be, and moves the
    /// clone's ref there. `edit` runs again after each lost race, on the branch as it then is, and
    /// under the clone's lock. Fails with git's reason.
    pub fn publish(
        &self,
        machine: &Machine,
        network: Network,
        branch: DataBranch,
        message: &str,
        edit: Edit<'_>,
    ) -> Result<(), String> {
        if self.lacks_origin() {
            return Err("the repo has no origin that teamai can use".to_owned());
        }
        if !self.clone.exists() {
            let made = match self.config.is_single_repo() {
                true => self.store().map(|_| Fetched::Current),
                false => self.fetch(machine, network),
            };
            if let Fetched::Failed(why) = made.map_err(|error| error.to_string())? {
                return Err(why);
            }
        }
        let edit: Edit<'_> = &|read| {
            let mut files = edit(read);
            if !files.is_empty() && read(".gitignore").is_none() {
                files.push((".gitignore".to_owned(), b"*.tmp\n".to_vec(), false));
            }
            files
        };
        let new = Addition { branch: branch.on_remote(), local: branch.in_clone(), message, edit };
        Publisher { install: self, clone: &self.clone, machine, network }.add(&new)
    }

    /// The folder of `[<ns>/]<id>.md` files that wait to be published. It need not exist. It belongs
    /// to the team and not to the scope, so that joining another team never sends them there.
    pub fn learning_queue(&self) -> PathBuf {
        let data = self.clone.ancestors().nth(2).unwrap_or(&self.data);
        data.join("unpublished").join(self.remote.team_id())
    }
}
