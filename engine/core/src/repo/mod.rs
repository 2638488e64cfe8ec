//! Git. git2 reads objects from teamai's own clone; the `git` program does the network, with the
//! member's own credentials, and any repo that teamai did not create.

mod anonymous;
mod batch;
mod clone;
mod commits;
mod data;
mod fetch;
mod mirror;
mod past;
mod program;
mod remote;
mod revision;
mod revisions;
pub(crate) mod sources;
mod team_repo;
mod worktree;

pub use self::anonymous::is_public;
pub(crate) use self::clone::TreeMemo;
pub use self::clone::{HEAD_REF, Store, check_size, is_read};
pub use self::commits::{Commits, Push};
pub use self::data::{DataBranch, LEARNINGS_REF, REPORTS_REF, branch_fault};
pub(crate) use self::data::{DataRefs, LONG_OFFLINE, REFUSED_FILE, UNREACHED_FILE};
pub use self::fetch::{Fetched, fetch, seed};
pub(crate) use self::fetch::{default_branch, run};
pub use self::mirror::FOLDER;
pub(crate) use self::mirror::mirror;
pub(crate) use self::past::Question;
pub(crate) use self::program::would_commit;
pub use self::program::{Git, GitResult, Network, tracked_files};
pub use self::remote::Remote;
pub use self::revision::Revision;
pub(crate) use self::sources::MODULES;
pub use self::sources::SETTINGS;
pub use self::sources::address::resolve;
pub use self::sources::fetch::Fetcher;
pub use self::sources::graft::{Wanted, files};
pub use self::sources::supply::temporary_store;
pub use self::team_repo::{Snapshot, TeamRepo};
pub use self::worktree::content;
