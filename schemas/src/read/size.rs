//! Limits on how much text is read: of one file, and of a whole team.

use std::cell::Cell;

use crate::{Fallible, Problem};

/// The most that is parsed of one sort of file.
#[derive(Clone, Copy)]
pub(super) struct SizeLimit {
    megabytes: usize,
    sort: &'static str,
}

pub(super) const YAML: SizeLimit = SizeLimit { megabytes: 2, sort: "YAML" };
pub(super) const MARKDOWN: SizeLimit = SizeLimit { megabytes: 8, sort: "Markdown" };

impl SizeLimit {
    pub(super) fn check(self, path: &str, length: usize) -> Fallible<()> {
        if length <= self.megabytes << 20 {
            return Ok(());
        }
        let Self { megabytes, sort } = self;
        let message = format!("{length} bytes of {sort} is over the limit of {megabytes} MB");
        let help = "split the file, or move its bulk to a file of its own";
        Err(Problem::in_file(path, message, help).into())
    }
}

/// How much of a team has been parsed. Git stores equal files once, so a small repo can stand for
/// more than any memory holds.
#[derive(Default)]
pub(super) struct Total(Cell<usize>);

impl Total {
    const MEGABYTES: usize = 128;
    const REFUSAL: &str = "the team's YAML and Markdown are over the limit";

    pub(super) fn is_refusal(problem: &Problem) -> bool {
        problem.message.starts_with(Self::REFUSAL)
    }

    pub(super) fn add(&self, bytes: usize) {
        self.0.update(|total| total + bytes);
    }

    /// Fails once the limit has been passed.
    pub(super) fn check(&self, path: &str) -> Fallible<()> {
        if self.0.get() <= Self::MEGABYTES << 20 {
            return Ok(());
        }
        let message = format!("{} of {} MB in all", Self::REFUSAL, Self::MEGABYTES);
        let help = "move long texts to docs/, or to a skill's other files";
        Err(Problem::in_file(path, message, help).into())
    }
}
