//! What `doctor` found.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use teamai_base::{CheckFailure, Error};
use teamai_providers::EnforcedBy;

/// The checks and notes of one run of `doctor`.
#[derive(Debug, Default)]
pub struct Diagnosis {
    /// `None` where no team is set up.
    pub scope: Option<&'static str>,
    pub checks: Vec<Check>,
    pub notes: Vec<Note>,
    /// Those of this scope, then of each scope around it.
    pub guards: Vec<Guard>,
}

/// A deny or an ask, and how it holds in each tool.
#[derive(Debug, Serialize)]
pub struct Guard {
    pub effect: &'static str,
    pub rule: String,
    /// The project that it comes from. `None` for the user scope.
    pub project: Option<PathBuf>,
    pub tools: BTreeMap<&'static str, GuardStatus>,
    /// The files under a `Read` deny that git tracks, or has in its history.
    pub tracked: Vec<PathBuf>,
}

/// How one tool enforces one deny or ask.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct GuardStatus {
    pub standing: EnforcedBy,
    /// Whether the tool's installed hook stopped such a call just now.
    pub seen: bool,
    /// Why it is not enforced or was not seen, and its limits.
    pub why: Option<String>,
}

/// One check, with what it found wrong.
#[derive(Debug, Serialize)]
pub struct Check {
    /// What is true when it passes.
    pub name: String,
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'static str>,
    /// With a tool: the kinds of resource that the name speaks of.
    #[serde(skip)]
    pub receives: String,
    pub faults: Vec<CheckFailure>,
}

/// Something worth knowing that fails no check.
#[derive(Debug, Serialize)]
pub struct Note {
    pub kind: NoteKind,
    /// With tools, the message follows a tool's name in a sentence.
    pub tools: Vec<&'static str>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// What a note asks of the member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    /// Something that only the member can do, and has not done.
    Step,
    /// The same, but teamai cannot tell whether it is done.
    UnseenStep,
    Note,
    /// What the plan has already said of one tool.
    Detail,
}

impl Diagnosis {
    pub fn ok(&self) -> bool {
        self.checks.iter().all(|check| check.ok)
    }

    /// Adds a check, which passes if there are no faults.
    pub(super) fn check(&mut self, name: &str, faults: impl IntoIterator<Item = CheckFailure>) {
        let (name, faults) = (name.to_owned(), Vec::from_iter(faults));
        let ok = faults.is_empty();
        tracing::debug!(name, ok, "checked");
        self.checks.push(Check { name, ok, tool: None, receives: String::new(), faults });
    }

    /// Adds a check that is listed only if it fails.
    pub(super) fn check_quietly(
        &mut self,
        name: &str,
        faults: impl IntoIterator<Item = CheckFailure>,
    ) {
        let mut faults = faults.into_iter().peekable();
        if faults.peek().is_some() {
            self.check(name, faults);
        }
    }

    /// Adds a note that is about no tool and has no fix.
    pub(super) fn remark(&mut self, message: impl Into<String>) {
        self.note(NoteKind::Note, None, message, None);
    }

    /// Adds to the check of this name, if there is one already.
    pub(super) fn receives(
        &mut self,
        tool: &'static str,
        receives: String,
        faults: Vec<CheckFailure>,
    ) {
        let (name, ok) = (format!("{tool} receives {receives}"), faults.is_empty());
        match self.checks.iter_mut().find(|check| check.name == name) {
            Some(check) => {
                check.ok &= ok;
                check.faults.extend(faults);
            }
            None => self.checks.push(Check { name, ok, tool: Some(tool), receives, faults }),
        }
    }

    /// A failure after which nothing more can be checked.
    pub(super) fn stopped(&mut self, name: &str, error: &Error) {
        let fault = match error {
            Error::Unreadable(problem) => CheckFailure::from(&**problem),
            _ => CheckFailure::new(error.to_string(), error.fix()),
        };
        self.checks.retain(|check| check.name != name);
        self.check(name, [fault]);
    }

    /// What is said of several tools is said once.
    pub(super) fn note(
        &mut self,
        kind: NoteKind,
        tool: Option<&'static str>,
        message: impl Into<String>,
        fix: Option<&str>,
    ) {
        let (message, fix) = (message.into(), fix.map(str::to_owned));
        match self.notes.iter_mut().find(|note| note.message == message && note.fix == fix) {
            Some(note) => note.tools.extend(tool.filter(|tool| !note.tools.contains(tool))),
            None => self.notes.push(Note { kind, tools: tool.into_iter().collect(), message, fix }),
        }
    }
}
