//! Why a command could not go on. What merely holds back a part is a `Problem` in the plan.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;
use teamai_schemas::{Problem, Source};

/// The error of another library, or of the system.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What fails with an [`Error`], unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of every crate that does I/O. Each has a message and a fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no team is set up here")]
    NotJoined,
    /// A file of the member's, or of teamai's own, that the whole command depends on.
    #[error("{0}")]
    Unreadable(Box<Problem>),
    /// teamai's clone cannot be read. Fetching it anew repairs that.
    #[error("teamai's copy of the team repo is damaged: {0}")]
    DamagedClone(#[source] Cause),
    /// Found in mid-run. The next command sets the ledger aside and rebuilds it.
    #[error("the ledger is damaged: {0}")]
    DamagedLedger(#[source] Cause),
    /// The message ends with the cause's, since many places have room for one line only.
    #[error("{message}")]
    Failed {
        message: String,
        help: String,
        #[source]
        cause: Option<Cause>,
    },
    /// Stopped on purpose, before anything changed.
    #[error("{message}")]
    Refused { message: String, help: String },
}

impl Error {
    pub fn failed(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), help: help.into(), cause: None }
    }

    /// A failure that reads "`what`: `cause`".
    pub fn caused(what: impl Display, cause: impl Into<Cause>, help: impl Into<String>) -> Self {
        let cause = cause.into();
        Self::Failed { message: format!("{what}: {cause}"), help: help.into(), cause: Some(cause) }
    }

    pub fn refused(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Refused { message: message.into(), help: help.into() }
    }

    pub fn damaged_clone(cause: impl Into<Cause>) -> Self {
        Self::DamagedClone(cause.into())
    }

    /// For use in `map_err`: "cannot `verb` `path`".
    pub fn io<'a>(verb: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Self + 'a {
        move |error| {
            let help = io_help(&error);
            Self::caused(format_args!("cannot {verb} {}", path.display()), error, help)
        }
    }

    /// The same as a problem of the file at `path`, for a command that can go on without that.
    pub fn in_file(&self, path: &Path) -> Box<Problem> {
        file_problem(path, self.to_string(), self.fix())
    }

    /// What to do about it.
    pub fn fix(&self) -> &str {
        match self {
            Self::NotJoined => {
                "Join one with `teamai init REPO`, or see what teamai does with `teamai demo`."
            }
            Self::Unreadable(problem) => &problem.help,
            Self::DamagedClone(_) => {
                "Run `teamai pull` while the remote can be reached; it makes a new copy."
            }
            Self::DamagedLedger(_) => {
                "Run `teamai pull`; it rebuilds the ledger from the team's history."
            }
            Self::Failed { help, .. } | Self::Refused { help, .. } => help,
        }
    }
}

impl miette::Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.fix()))
    }
}

impl From<Box<Problem>> for Error {
    fn from(problem: Box<Problem>) -> Self {
        Self::Unreadable(problem)
    }
}

/// An error in a file on this machine, which holds back only what depends on that file.
pub fn file_problem(path: &Path, message: impl Into<String>, help: &str) -> Box<Problem> {
    Box::new(Problem::error(Source::file(path.to_string_lossy()), message, help))
}

/// The fix for an error of the file system.
pub fn io_help(error: &std::io::Error) -> &'static str {
    use std::io::ErrorKind::*;
    match error.kind() {
        StorageFull | QuotaExceeded => "Free some disk space, then run the command again.",
        FileTooLarge => "Make it smaller, then run the command again.",
        PermissionDenied | ReadOnlyFilesystem => {
            "Give yourself access to it, then run the command again."
        }
        _ => "Check the path, then run the command again.",
    }
}

/// Something wrong that stops no command, and its fix, as `doctor` reports it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CheckFailure {
    pub message: String,
    pub fix: String,
    /// Text to pass on as it is, which follows the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<String>,
}

impl CheckFailure {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into(), lines: None }
    }
}

impl From<&Problem> for CheckFailure {
    fn from(problem: &Problem) -> Self {
        Self::new(problem.to_string(), &problem.help)
    }
}
