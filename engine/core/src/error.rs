//! Why a command could not go on. What merely holds back a part is a `Problem` in the plan.

use std::path::Path;

use teamai_schemas::Problem;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("no team is set up here")]
    NotJoined,
    /// A file of the member's, or of teamai's own, that the whole command depends on.
    #[error("{0}")]
    Unreadable(Box<Problem>),
    /// teamai's clone cannot be read. Fetching it anew repairs that.
    #[error("teamai's copy of the team repo is damaged: {0}")]
    DamagedClone(String),
    /// Found in mid-run. The next session sets the ledger aside and rebuilds it.
    #[error("the ledger is damaged: {0}")]
    DamagedLedger(String),
    #[error("{message}")]
    Failed { message: String, help: String },
    /// Stopped on purpose, before anything changed.
    #[error("{message}")]
    Refused { message: String, help: String },
}

impl Error {
    pub fn failed(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), help: help.into() }
    }

    pub fn refused(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Refused { message: message.into(), help: help.into() }
    }

    pub(crate) fn damaged_clone(cause: impl ToString) -> Self {
        Self::DamagedClone(cause.to_string())
    }

    /// For use in `map_err`: "cannot `verb` `path`".
    pub fn io<'a>(verb: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Self + 'a {
        move |error| {
            Self::failed(format!("cannot {verb} {}: {error}", path.display()), io_help(&error))
        }
    }
}

impl From<Box<Problem>> for Error {
    fn from(problem: Box<Problem>) -> Self {
        Self::Unreadable(problem)
    }
}

pub(crate) fn io_help(error: &std::io::Error) -> &'static str {
    use std::io::ErrorKind::*;
    match error.kind() {
        StorageFull | QuotaExceeded => "Free some disk space, then run the command again.",
        PermissionDenied | ReadOnlyFilesystem => {
            "Give yourself access to it, then run the command again."
        }
        _ => "Check the path, then run the command again.",
    }
}
