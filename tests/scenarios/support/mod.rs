//! A team repo and its members, in a temporary folder.

pub(crate) mod agent;
mod binary;
mod gitea;
mod member;
pub(crate) mod model;
mod output;
mod team;
mod tree;
mod wait;

pub(crate) use gitea::Gitea;
pub(crate) use member::{Member, TOOLS, clients};
pub(crate) use output::Output;
pub(crate) use team::{Team, skill};
pub(crate) use tree::{Node, Tree, assert_same, changed_files};

pub(crate) use wait::{eventually, lives};
