//! Sources and submodules: what a team takes from other repos.
//!
//! Their commits are fetched into a bare repo of teamai's own (`fetch`), and their files join the
//! list that the reader gets (`graft`), so that all later steps treat them as the team's. What
//! could not be fetched is a gap, and `gaps` keeps it from being taken for a removal.

pub(crate) mod address;
pub(crate) mod fetch;
mod fork;
pub(crate) mod graft;
pub(crate) mod supply;

pub const SETTINGS: &str = "teamai.yaml";
pub(crate) const MODULES: &str = ".gitmodules";
