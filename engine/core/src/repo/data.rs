//! The two branches that members write to directly, with no review.

use std::fs;
use std::path::Path;
use std::time::Duration;

use teamai_base::disk;

use super::causes::is_refusal;
use super::clone::Store;
use super::fetch::Fetched;

/// In an install's clone, the last seen tip of `teamai-learnings`. Absent while the branch is.
pub const LEARNINGS_REF: &str = "refs/teamai/data/learnings";
/// The same for `teamai-reports`.
pub const REPORTS_REF: &str = "refs/teamai/data/reports";

/// In the clone. It is there while the last fetch has failed, and dates from the first that did.
pub(crate) const UNREACHED_FILE: &str = "teamai-unreached";
/// In the clone. It is there from a refused login to the next fetch that gets through.
pub(crate) const REFUSED_FILE: &str = "teamai-refused";
/// Being offline for less than this is not worth a word.
pub(crate) const LONG_OFFLINE: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// In the clone. Its time is that of the last fetch of a reports branch with archives.
const ARCHIVES_FILE: &str = "teamai-archives-fetched";
const ARCHIVES_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

/// `teamai-learnings` or `teamai-reports`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataBranch {
    Learnings,
    Reports,
}

impl DataBranch {
    pub(crate) fn on_remote(self) -> &'static str {
        match self {
            Self::Learnings => "refs/heads/teamai-learnings",
            Self::Reports => "refs/heads/teamai-reports",
        }
    }

    pub(crate) fn in_clone(self) -> &'static str {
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
pub(crate) struct DataRefs {
    pub(crate) refspecs: Vec<String>,
    archives: bool,
}

impl DataRefs {
    /// Session archives are large and always arriving, so a branch with any comes once a day.
    pub(crate) fn by(clone: &Path) -> Self {
        let recent = disk::age(&clone.join(ARCHIVES_FILE)).is_some_and(|age| age < ARCHIVES_EVERY);
        let mut refspecs = vec![DataBranch::Learnings.refspec()];
        refspecs.extend((!recent).then(|| DataBranch::Reports.refspec()));
        Self { refspecs, archives: !recent }
    }

    /// Notes how the fetch went.
    pub(crate) fn note_outcome(&self, clone: &Path, fetched: &Fetched) {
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

pub(crate) fn note_unreached(clone: &Path, why: &str) {
    let _ = fs::File::create_new(clone.join(UNREACHED_FILE));
    if is_refusal(why) {
        let _ = fs::File::create_new(clone.join(REFUSED_FILE));
    }
}

fn has_archives(clone: &Path) -> bool {
    Store::open(clone).is_ok_and(|store| {
        let tree = store.repo.find_reference(REPORTS_REF).and_then(|tip| tip.peel_to_tree());
        tree.is_ok_and(|tree| tree.get_name("sessions").is_some())
    })
}

/// A code and a reason, if teamai may not push work to a branch of this name.
pub fn branch_fault(branch: &str) -> Option<(&'static str, &'static str)> {
    let own = ["teamai-reports", "teamai-learnings"];
    Some(if !git2::Branch::name_is_valid(branch).unwrap_or(false) || branch == "@" {
        ("invalid_branch", "is not a name that git allows for a branch")
    } else if branch.starts_with("refs/") {
        ("invalid_branch", "would be mistaken for a full ref's name")
    } else if branch.split('/').next().is_some_and(|top| own.contains(&top)) {
        ("workspace_base", "is where teamai keeps its own data")
    } else {
        return None;
    })
}
