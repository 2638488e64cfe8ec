//! Enforces a run's [`crate::RunConstraints`].

use teamai_base::Error;

use super::{Halt, Run};
use crate::budget::NextCall;
use crate::conversation::Message;
use crate::{Failure, Options};

impl Run<'_> {
    pub(super) fn follow_mode(&mut self) -> Result<(), Error> {
        match self.setup.constraints.as_ref().and_then(|constraints| constraints.mode()) {
            Some(mode) => self.adjust(&Options { mode: Some(mode), ..Options::default() }),
            None => Ok(()),
        }
    }

    /// A subagent leaves the mail for the agent above it.
    pub(super) fn take_mail(&mut self) -> Result<(), Error> {
        let (setup, mut result) = (self.setup, Ok(()));
        if let (Some(constraints), true) = (&setup.constraints, self.shown) {
            constraints.mail(&mut |text| {
                result = self.push(Message::user(text));
                result.is_ok()
            });
        }
        result
    }

    pub(super) fn admit(&self, next: NextCall) -> Result<(), Halt> {
        let Some(constraints) = &self.setup.constraints else { return Ok(()) };
        constraints
            .admit(next)
            .map_err(|what| Halt::Budget(Failure::permission(what, "Resume with a higher limit.")))
    }
}
