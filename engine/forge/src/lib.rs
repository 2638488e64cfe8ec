//! One interface over GitHub, GitLab and Gitea.
//!
//! A [`Repo`] says where a forge's API is, and a [`Forge`] calls it with a token. In CI,
//! [`PullRequest::from_ci`] finds the pull request that a job runs for. On a member's machine,
//! [`Hosted::at`] finds the forge of their remote.

mod ci;
mod client;
mod fork;

mod member;
mod repo;

#[cfg(test)]
mod tests;
mod token;

pub use ci::{PullRequest, Variables};
pub use client::{Forge, Posted, PullRequestState};
pub use fork::fork_bases;

pub use member::Hosted;
pub use repo::{ForgeKind, Repo};

pub use token::token;

/// Why a call of a forge failed. No message holds the token, so none keeps a cause that might.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The token is valid, and may not do this.
    #[error("{0}")]
    Denied(String),
    /// The forge is down or out of reach. A write may still have happened.
    #[error("{0}")]
    Unavailable(String),
    #[error("{message}")]
    Failed { message: String, help: String },
}

impl Error {
    fn failed(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), help: help.into() }
    }

    pub fn help(&self) -> &str {
        match self {
            Self::Denied(_) => "Use a token that may write to pull requests.",
            Self::Unavailable(_) => "Run it again when the forge can be reached.",
            Self::Failed { help, .. } => help,
        }
    }
}
