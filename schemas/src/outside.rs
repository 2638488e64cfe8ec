//! What a team takes from other repos: the skills of its sources, and the files of its submodules.
//!
//! The reader fetches nothing. Whoever lists a team's files adds those of each other repo below a
//! [`FileMode::Submodule`](crate::FileMode) entry: a submodule's own, or [`Subscription::folder`].

use crate::{Address, Kind, SOURCES_FOLDER, Source};

/// The file that pins each source, beside `teamai.yaml`.
pub const LOCK_FILE: &str = "teamai.lock";

/// An entry of `sources`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscription {
    pub name: String,
    /// As written, and not yet checked.
    pub repo: String,
    /// The folder to look in, with no slash at either end.
    pub path: Option<String>,
    /// The skills to take. `None` takes all that are offered.
    pub skills: Option<Vec<String>>,
    /// The branch or tag to follow.
    pub reference: Option<String>,
    pub pin: Pin,
    pub source: Source,
}

/// The commit at which the lock file holds a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pin {
    None,
    Commit(String),
    /// The lock file cannot be read, or pins another repo. That never counts as unpinned.
    Broken,
}

impl Subscription {
    pub fn folder(&self) -> String {
        format!("{SOURCES_FOLDER}{}", self.name)
    }
}

/// A source or a submodule whose files are not at hand. It must not be taken for empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Where its files would stand.
    pub folder: String,
    /// Such as "source `design`".
    pub name: String,
    /// Differs between two gaps that stand for different content.
    pub version: String,
    /// The kinds of resource that it may hold.
    pub kinds: &'static [Kind],
    /// The team's own resources that have files in it.
    pub within: Vec<Address>,
    pub source: Source,
}
