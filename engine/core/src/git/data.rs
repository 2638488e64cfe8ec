//! The two branches that members write to directly, with no review.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use teamai_base::{Machine, disk};

use super::publish::Edit;
use super::{Fetched, Git, Network, Publisher, Store};
use crate::Install;

/// In an install's clone, the last seen tip of `teamai-learnings`. Absent while the branch is.
pub(crate) const LEARNINGS_REF: &str = "refs/teamai/data/learnings";
/// The same for `teamai-reports`.
pub(crate) const REPORTS_REF: &str = "refs/teamai/data/reports";

/// In the clone. It is there while the last fetch has failed, and dates from the first that did.
const UNREACHED_FILE: &str = "teamai-unreached";
/// In the clone. It is there from a refused login to the next fetch that gets through.
const REFUSED_FILE: &str = "teamai-refused";
/// What git, ssh and the forges say when they were reached and did not let the member in.
const REFUSALS: &[&str] = &[
    "could not read username",
    "could not read password",
    "authentication failed",
    "permission denied (",
    "access denied",
    "host key verification failed",
    "returned error: 401",
    "returned error: 403",
    "repository not found",
    "' not found",
];
/// Being offline for less than this is not worth a word.
const LONG_OFFLINE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// In the clone. Its time is that of the last fetch of a reports branch with archives.
const ARCHIVES_FILE: &str = "teamai-archives-fetched";
const ARCHIVES_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
/// A single-repo pull needs no network, so it waits no longer than this for the data branches.
const BRIEFLY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DataBranch {
    Learnings,
    Reports,
}

impl DataBranch {
    fn on_remote(self) -> &'static str {
        match self {
            Self::Learnings => "refs/heads/teamai-learnings",
            Self::Reports => "refs/heads/teamai-reports",
        }
    }

    fn in_clone(self) -> &'static str {
        match self {
            Self::Learnings => LEARNINGS_REF,
            Self::Reports => REPORTS_REF,
        }
    }

    /// A pattern, since git fails on a plain name that the remote lacks.
    fn refspec(self) -> String {
        format!("+{}*:{}*", self.on_remote(), self.in_clone())
    }
}

/// The data branches that are to come along with a fetch.
pub(super) struct Wanted {
    pub(super) refspecs: Vec<String>,
    archives: bool,
}

impl Wanted {
    /// Session archives are large and always arriving, so a branch with any comes once a day.
    pub(super) fn by(clone: &Path) -> Self {
        let stamp = clone.join(ARCHIVES_FILE).metadata().and_then(|file| file.modified());
        let recent = stamp.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < ARCHIVES_EVERY));
        let mut refspecs = vec![DataBranch::Learnings.refspec()];
        refspecs.extend((!recent).then(|| DataBranch::Reports.refspec()));
        Self { refspecs, archives: !recent }
    }

    /// Notes how the fetch went.
    pub(super) fn settle(&self, clone: &Path, fetched: &Fetched) {
        if let Fetched::Failed(why) = fetched {
            return note_unreached(clone, why);
        }
        if fs::remove_file(clone.join(UNREACHED_FILE)).is_ok() {
            let _ = fs::remove_file(clone.join(REFUSED_FILE));
        }
        if self.archives && has_archives(clone) {
            let _ = fs::write(clone.join(ARCHIVES_FILE), "\n");
        }
    }
}

pub(super) fn note_unreached(clone: &Path, why: &str) {
    let _ = fs::File::create_new(clone.join(UNREACHED_FILE));
    if is_refusal(why) {
        let _ = fs::File::create_new(clone.join(REFUSED_FILE));
    }
}

pub(super) fn is_refusal(why: &str) -> bool {
    let why = why.to_lowercase();
    REFUSALS.iter().any(|sign| why.contains(sign))
}

fn has_archives(clone: &Path) -> bool {
    Store::open(clone).is_ok_and(|store| {
        let tree = store.repo.find_reference(REPORTS_REF).and_then(|tip| tip.peel_to_tree());
        tree.is_ok_and(|tree| tree.get_name("sessions").is_some())
    })
}

impl Install {
    /// Whether this is a single repo that is its own remote.
    pub(crate) fn lacks_origin(&self) -> bool {
        let checkout = self.workspace.as_ref().filter(|_| self.config.is_single_repo());
        checkout.is_some_and(|own| own.main == Path::new(self.remote.as_str()))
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
        let Ok(unreached) = self.clone.join(UNREACHED_FILE).metadata() else { return false };
        let age = unreached.modified().ok().and_then(|since| since.elapsed().ok());
        !self.config.is_single_repo()
            && (self.clone.join(REFUSED_FILE).exists() || age.is_some_and(|age| age > LONG_OFFLINE))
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
        let wanted = Wanted::by(&self.clone);
        let git = Git::towards(&self.remote, &self.clone, machine, Network::Unattended);
        let git = match machine.variable("TEAMAI_FETCH_TIMEOUT") {
            Some(_) => git,
            None => git.within(BRIEFLY),
        };
        let fetched = super::fetch::run(git, &self.remote, &wanted.refspecs);
        wanted.settle(&self.clone, &fetched.map_or_else(Fetched::Failed, |()| Fetched::Current));
    }

    /// Commits what `edit` gives on a data branch, which is created if need be, and moves the
    /// clone's ref there. `edit` runs again after each lost race, on the branch as it then is, and
    /// under the clone's lock. Fails with git's reason.
    pub(crate) fn publish(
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
        let publisher = Publisher { install: self, clone: &self.clone, machine, network };
        publisher.commit_tracking(branch.on_remote(), branch.in_clone(), message, &|read| {
            let mut files = edit(read);
            if !files.is_empty() && read(".gitignore").is_none() {
                files.push((".gitignore".to_owned(), b"*.tmp\n".to_vec(), false));
            }
            files
        })
    }

    /// The folder of `[<ns>/]<id>.md` files that wait to be published. It need not exist. It belongs
    /// to the team and not to the scope, so that joining another team never sends them there.
    pub(crate) fn learning_queue(&self) -> PathBuf {
        let data = self.clone.ancestors().nth(2).unwrap_or(&self.data);
        data.join("unpublished").join(self.remote.team_id())
    }
}
