//! Where a run heeds its [`crate::RunConstraints`].

use teamai_base::Error;

use super::{Halt, Run};
use crate::budget::Next;
use crate::conversation::Message;
use crate::model::Usage;
use crate::{Category, Failure, Options, Spent};

impl Run<'_> {
    pub(super) fn follow_mode(&mut self) -> Result<(), Error> {
        match self.setup.ties.as_ref().and_then(|ties| ties.mode()) {
            Some(mode) => self.adjust(&Options { mode: Some(mode), ..Options::default() }),
            None => Ok(()),
        }
    }

    /// A subagent leaves the mail for the agent above it.
    pub(super) fn take_mail(&mut self) -> Result<(), Error> {
        let (setup, mut result) = (self.setup, Ok(()));
        if let (Some(ties), true) = (&setup.ties, self.shown) {
            ties.mail(&mut |text| {
                result = self.push(Message::user(text));
                result.is_ok()
            });
        }
        result
    }

    pub(super) fn admit(&self, next: Next) -> Result<(), Halt> {
        let Some(ties) = &self.setup.ties else { return Ok(()) };
        let (iterations, tool_calls) = ((next == Next::Model).into(), (next == Next::Tool).into());
        ties.admit(&Spent { iterations, tool_calls, ..Spent::default() }).map_err(|what| {
            Halt::Budget(Failure::new(Category::Permission, what, "Resume with a higher limit."))
        })
    }

    pub(super) fn share(&self, usage: &Usage, cost_cents: Option<f64>) {
        if let Some(ties) = &self.setup.ties {
            let (input_tokens, output_tokens) = (usage.input, usage.output);
            ties.charge(&Spent { input_tokens, output_tokens, cost_cents, ..Spent::default() });
        }
    }
}
