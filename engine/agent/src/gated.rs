//! A command that a model wrote and the program around the agent runs, judged as a Bash call.

use serde_json::{Value, json};
use teamai_base::Cancel;
use teamai_schemas::Event;

use crate::authorize::{Passed, pass};
use crate::tools::{Workspace, bash};
use crate::{AgentMode, Setup};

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
        line: &str,
        mode: AgentMode,
        is_approved: bool,
        cancel: &Cancel,
    ) -> Self {
        let workspace = Workspace::new(setup, setup.capped_mode(mode), cancel.clone());
        let hooks = |mut fields: Value| {
            fields["cwd"] = json!(setup.machine.cwd.to_string_lossy());
            fields["permission_mode"] = workspace.mode.claude_name().into();
            setup.hooks(Event::PRE_TOOL_USE, fields, None)
        };
        match pass(&bash(), &json!({"command": line, "timeout": TIME}), &workspace, hooks) {
            Err(why) => Self::Refused(setup.mask(&why)),
            Ok(Passed { ask: Some(why), .. }) if !is_approved => Self::Asks(why),
            Ok(passed) => {
                let output = bash().call(&passed.input, &workspace);
                Self::Ran(!output.is_error, setup.mask(&output.text))
            }
        }
    }
}
