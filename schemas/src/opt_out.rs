//! What a file says about publishing, and what in it may have been meant as a no.

use crate::{CheckName, Problem, Publishing, Source};

/// The settings of one `teamai.yaml` or `config.yaml` that keep data on the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OptOuts {
    pub publish: Publishing,
    /// Whether it has the key `sessions.publish`.
    pub has_publish: bool,
    /// Whether usage is reported. A slip counts as `false`.
    pub usage: Option<bool>,
    pub slips: Vec<Slip>,
}

/// A key or a value that is not read, and is close to a limit or an opt-out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    /// The setting that it is close to, such as [`Slip::SESSIONS`].
    pub setting: &'static str,
    pub source: Source,
    /// As written, with dots between its levels.
    pub key: String,
    /// False where the key is the right one, and its value is not.
    pub is_of_key: bool,
    /// What is wrong with the key, such as "is unknown".
    pub fault: String,
    pub fix: String,
}

impl Slip {
    pub const SESSIONS: &str = "sessions";
    pub const USAGE: &str = "usage";
    pub const APPROVALS: &str = "approvals";
    pub const GIT_EXCLUDE: &str = "gitExcludeEnabled";
    /// A limit with no cautious value, so that what it governs is held.
    pub const LIMIT: &str = "a limit";
    /// The same for the one limit that holds in every scope.
    pub const EXCLUDED: &str = "excluded";
    /// A name in `enabledAgents` or `disabledAgents` that is no tool's id, and turns no guard off.
    pub const TOOL: &str = "a tool";

    /// A slip in a value.
    pub(crate) fn new(
        setting: &'static str,
        at: Source,
        key: &str,
        fault: &str,
        fix: &str,
    ) -> Self {
        let [key, fault, fix] = [key, fault, fix].map(str::to_owned);
        Self { setting, source: at, key, is_of_key: false, fault, fix }
    }

    /// As an error that holds everything.
    pub fn problem(&self) -> Problem {
        let (first, rest) = self.fix.trim_end_matches('.').split_at(1);
        let message = format!("`{}` {}", self.key, self.fault);
        Problem::error(self.source.clone(), message, first.to_lowercase() + rest)
            .under(CheckName::Spelling)
    }

    /// With its file, key and line.
    pub fn message(&self) -> String {
        let line = self.source.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        crate::printable(&format!("{}: {} {}{line}", self.source.path, self.key, self.fault)).into()
    }
}
