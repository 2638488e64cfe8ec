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
mod publish;
mod remote;
mod repo;
mod revisions;
mod worktree;

pub(crate) use anonymous::{fetch_public, is_public};
pub(crate) use clone::{HEAD_REF, Store, TreeMemo, check_size, is_read};
pub use commits::{Commits, Push};
pub(crate) use data::{DataBranch, LEARNINGS_REF, REPORTS_REF};
pub use fetch::Fetched;
pub(crate) use fetch::{fetch, fetch_ref, seed};
pub(crate) use mirror::{FOLDER, mirror};
pub(crate) use past::{Question, WithPast};
pub use program::{Git, Network};
pub(crate) use program::{tracked_files, wait_at_most, would_commit};
pub(crate) use publish::Publisher;
pub use remote::Remote;
pub use repo::{Snapshot, TeamRepo};
pub(crate) use worktree::content;
