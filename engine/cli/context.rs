//! What every command is given, and what it returns.

use std::fs;
use std::path::Path;

use serde::Serialize;
use teamai_base::{Error, Machine, Result};
use teamai_core::{Install, LockedState, Request};
use teamai_plans::Plan;
use teamai_schemas::Problem;

use crate::ui::Ui;

/// The machine that a command works on, its terminal, and whether it may write.
pub(crate) struct Context<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) ui: &'a Ui,
    pub(crate) dry_run: bool,
}

/// How a command that ran to its end went. `main` turns it into the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done,
    /// Broken input kept part of the work from being done.
    Incomplete,
    /// Only under `--detailed-exitcode`.
    ChangesPending,
    /// The code of a program that was run, or of the agent.
    Code(u8),
}

/// What a command returns.
pub(crate) type Outcome = Result<Exit>;

impl Exit {
    pub(crate) fn done_if(is_complete: bool) -> Self {
        if is_complete { Self::Done } else { Self::Incomplete }
    }

    pub(crate) fn of(plan: &Plan) -> Self {
        Self::done_if(!plan.incomplete())
    }

    /// For work in two parts: the first exit that is not `Done`.
    pub(crate) fn and(self, next: Self) -> Self {
        if self == Self::Done { next } else { self }
    }
}

impl Context<'_> {
    /// The nearest scope that has joined a team.
    pub(crate) fn install(&self) -> Result<Install> {
        Install::find(self.machine)
    }

    /// The same, for a command that also works without a team.
    pub(crate) fn install_if_any(&self) -> Result<Option<Install>> {
        match self.install() {
            Err(Error::NotJoined) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Does `work` under the home's lock, with the ledger open.
    pub(crate) fn locked<T>(
        &self,
        install: &Install,
        work: impl FnOnce(LockedState<'_>) -> Result<T>,
    ) -> Result<T> {
        work(LockedState::open(self.machine, install, &|progress| self.ui.progress(progress))?)
    }

    /// A plan to show, which cannot be applied.
    pub(crate) fn plan(&self, install: &Install, request: &Request) -> Result<Plan> {
        self.locked(install, |state| Ok(state.plan(request)?.plan))
    }

    /// The ids of the tools that this scope serves.
    pub(crate) fn tools(&self, install: &Install) -> Result<Vec<&'static str>> {
        self.locked(install, |state| state.tools())
    }

    /// Prints each error, and gives the rest.
    pub(crate) fn readable<T>(
        &self,
        all: impl IntoIterator<Item = Result<T>>,
        most: usize,
    ) -> (Vec<T>, Exit) {
        let mut exit = Exit::Done;
        let mut report = |error: &Error| {
            self.ui.error(error);
            exit = Exit::Incomplete;
        };
        let readable = all.into_iter().filter_map(|it| it.inspect_err(&mut report).ok());
        (readable.take(most).collect(), exit)
    }

    /// Prints the errors among these, so that a file that cannot be read never passes for an empty one.
    pub(crate) fn errors<'p>(&self, problems: impl IntoIterator<Item = &'p Problem>) -> Exit {
        let errors = Vec::from_iter(problems.into_iter().filter(|problem| problem.is_error()));
        self.ui.problems(errors.iter().copied());
        Exit::done_if(errors.is_empty())
    }

    /// Says that a choice was saved, or would be.
    pub(crate) fn saved(&self, words: &str) {
        match self.dry_run {
            true => self.ui.info(format!("{words} (dry run: not saved)")),
            false => self.ui.done(words),
        }
    }

    /// Ends a command that went well. Under `--json` it prints these fields.
    pub(crate) fn finish(&self, fields: impl Serialize) -> Outcome {
        self.finish_as(Exit::Done, fields)
    }

    /// The same, however the command went.
    pub(crate) fn finish_as(&self, exit: Exit, fields: impl Serialize) -> Outcome {
        if self.ui.json { self.ui.print_report(fields).map(|()| exit) } else { Ok(exit) }
    }

    /// Writes a file that the user asked for, and that no tool reads. A dry run does not.
    pub(crate) fn write(&self, file: &Path, text: impl AsRef<[u8]>) -> Result<()> {
        if self.dry_run {
            return Ok(());
        }
        let path = self.machine.cwd.join(file);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder.and_then(|()| fs::write(&path, text)).map_err(Error::io("write", &path))
    }
}
