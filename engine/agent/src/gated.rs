//! A command that a model wrote and the program around the agent runs, judged as a Bash call.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use teamai_base::Cancel;
use teamai_runtime::run_hooks;
use teamai_schemas::{Event, Hook};

use crate::authorize::Authorizer;
use crate::tools::{Shared, Workspace};
use crate::{Mode, Setup};

/// The longest that Bash allows, in milliseconds.
const TIME: u64 = 600_000;

/// What became of such a command. Its texts are masked.
#[derive(Clone, Debug)]
pub enum GatedCommand {
    /// Whether it succeeded, and what it printed.
    Ran(bool, String),
    /// Why it needs approval.
    Asks(String),
    Refused(String),
}

impl GatedCommand {
    /// Runs it in the sandbox, under the team's rules and PreToolUse hooks, as `mode` would.
    pub fn run(
        setup: &Setup,
        command: &str,
        mode: Mode,
        is_approved: bool,
        cancel: &Cancel,
    ) -> Self {
        let mode = setup.capped_mode(mode);
        let (shared, bash) = (Shared::default(), crate::tools::bash());
        let workspace = Workspace { setup, mode, cancel: cancel.clone(), shared: &shared };
        let mut hooks = |mut fields: Value| {
            fields["cwd"] = json!(setup.machine.cwd.to_string_lossy());
            fields["permission_mode"] = mode.claude_name().into();
            let fields = fields.as_object().cloned().unwrap_or_default();
            let deadline = Instant::now() + Duration::from_secs(Hook::LONGEST);
            let (machine, hooks) = (setup.with_team_variables(), &setup.resources.hooks);
            run_hooks(&machine, &setup.root, hooks, Event::PRE_TOOL_USE, fields, deadline)
        };
        let authorizer = Authorizer { workspace: &workspace, tool_lists: &[] };
        match authorizer.pass(&*bash, &json!({"command": command, "timeout": TIME}), &mut hooks) {
            Err(why) => Self::Refused(setup.redactor.text(&why)),
            Ok(passed) => match passed.ask.filter(|_| !is_approved) {
                Some(why) => Self::Asks(why),
                None => {
                    let output = bash.call(&passed.input, &workspace);
                    Self::Ran(!output.is_error, setup.redactor.text(&output.text))
                }
            },
        }
    }
}
