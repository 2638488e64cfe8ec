//! Forms that several tools share.

pub(crate) mod agent;
pub(crate) mod command;
pub(crate) mod frontmatter;
pub(crate) mod hook;
pub(crate) mod permission;
pub(crate) mod rule;

pub(crate) mod escape;
pub(crate) mod server;
