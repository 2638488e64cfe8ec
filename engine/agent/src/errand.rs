//! A command that a model wrote and the program around the agent runs, judged as a Bash call.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use teamai_runtime::run_hooks;
use teamai_schemas::{Event, Hook};

use crate::gate::Gate;
use crate::tools::{Shared, Workspace};
use crate::{Cancel, Mode, Options, Setup};

/// The longest that Bash allows, in milliseconds.
const TIME: u64 = 600_000;

/// Its texts are masked.
#[derive(Clone, Debug)]
pub enum GatedCommand {
    /// Whether it succeeded, and what it printed.
    Ran(bool, String),
    /// Why it needs approval.
    Asks(String),
    Refused(String),
}

impl Setup {
    /// Runs it in the sandbox, under the team's rules and PreToolUse hooks, as `mode` would.
    pub fn errand(
        &self,
        command: &str,
        mode: Mode,
        is_approved: bool,
        cancel: &Cancel,
    ) -> GatedCommand {
        let settled = self.settle(&Options { mode: Some(mode), ..Options::default() });
        let mode = settled.ok().and_then(|(options, _)| options.mode).unwrap_or(Mode::ReadOnly);
        let (shared, bash) = (Shared::default(), crate::tools::bash());
        let workspace = Workspace { setup: self, mode, cancel: cancel.clone(), shared: &shared };
        let mut hooks = |mut fields: Value| {
            fields["cwd"] = json!(self.machine.cwd.to_string_lossy());
            fields["permission_mode"] = mode.claude_name().into();
            let fields = fields.as_object().cloned().unwrap_or_default();
            let deadline = Instant::now() + Duration::from_secs(Hook::LONGEST);
            let (machine, hooks) = (self.with_team_variables(), &self.outfit.hooks);
            run_hooks(&machine, &self.root, hooks, Event::PRE_TOOL_USE, fields, deadline)
        };
        let gate = Gate { workspace: &workspace, tool_lists: &[] };
        match gate.pass(&*bash, &json!({"command": command, "timeout": TIME}), &mut hooks) {
            Err(why) => GatedCommand::Refused(self.redactor.text(&why)),
            Ok(passed) => match passed.ask.filter(|_| !is_approved) {
                Some(why) => GatedCommand::Asks(why),
                None => {
                    let output = bash.call(&passed.input, &workspace);
                    GatedCommand::Ran(!output.is_error, self.redactor.text(&output.text))
                }
            },
        }
    }
}
