//! One edit, and whether it is fit to propose.

use std::path::PathBuf;

use teamai_base::{Error, Result};
use teamai_schemas::{CheckName, Problem, Team};
use teamai_secrets::Gate;

use crate::overlay::Overlay;

/// What one edit did, or in a dry run would do.
#[derive(Clone, Debug)]
pub struct FileEdit {
    pub path: String,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The file in the checkout, in single-repo mode.
    pub in_checkout: Option<PathBuf>,
}

impl FileEdit {
    /// The team that the edited file alone describes.
    pub fn team(&self) -> Team {
        self.read(self.after.as_deref()).0
    }

    pub fn adds_credential(&self) -> bool {
        self.new_problems().any(|problem| problem.check == CheckName::Leaks)
    }

    /// Refuses an edit that `validate` would fail. It quotes no line, which may hold a credential.
    pub fn check(&self) -> Result<()> {
        self.new_problems().next().map_or(Ok(()), |problem| {
            Err(Error::refused(format!("{}: {}", self.path, problem.message), problem.help))
        })
    }

    fn new_problems(&self) -> impl Iterator<Item = Problem> {
        let mut old = self.read(self.before.as_deref()).1;
        self.read(self.after.as_deref()).1.into_iter().filter(move |problem| {
            let known = old.iter().position(|old| old.message == problem.message);
            known.map(|index| old.swap_remove(index)).is_none()
        })
    }

    fn read(&self, bytes: Option<&[u8]>) -> (Team, Vec<Problem>) {
        let mut overlay = Overlay::default();
        bytes.into_iter().for_each(|bytes| overlay.add(&self.path, bytes, false));
        let (team, mut problems) = overlay.validate(&Gate::default());
        problems.retain(|problem| problem.source.path == self.path);
        (team, problems)
    }
}
