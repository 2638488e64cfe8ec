//! One interface over GitHub, GitLab and Gitea.
//!
//! A [`Repo`] says where a forge's API is, and a [`Forge`] calls it with a token. In CI,
//! [`PullRequest::from_ci`] finds the pull request that a job runs for. On a member's machine,
//! [`Hosted::at`] finds the forge of their remote.

mod ci;
mod client;
mod fork;

pub mod http;
mod member;
mod repo;

#[cfg(test)]
mod tests;
mod token;

use teamai_base::Cause;

pub use ci::{PullRequest, Variables};
pub use client::{Forge, Posted, PullRequestState};
pub use fork::fork_bases;

pub use member::Hosted;
pub use repo::{ForgeKind, Repo};

pub use token::token;

/// Why a call of a forge failed, by what the caller can do about it. Neither its message nor its
/// cause holds the token.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The token is valid, and may not do this.
    #[error(transparent)]
    Denied(teamai_base::Error),
    /// The forge is down or out of reach. A write may still have happened.
    #[error(transparent)]
    Unavailable(teamai_base::Error),
    #[error(transparent)]
    Failed(#[from] teamai_base::Error),
}

/// What fails with an [`Error`], unless another is named.
type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn failed(message: impl Into<String>, help: impl Into<String>) -> Self {
        teamai_base::Error::failed(message, help).into()
    }

    /// Keeps a cause, and leaves the message as it is.
    fn because(mut self, error: impl Into<Cause>) -> Self {
        let (Self::Denied(own) | Self::Unavailable(own) | Self::Failed(own)) = &mut self;
        if let teamai_base::Error::Failed { cause, .. } = own {
            *cause = Some(error.into());
        }
        self
    }

    pub fn help(&self) -> &str {
        let (Self::Denied(error) | Self::Unavailable(error) | Self::Failed(error)) = self;
        error.fix()
    }
}
