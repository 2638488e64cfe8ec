//! Runs a step's script in `sh`. Values reach it as variables, which a shell never parses.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use teamai_agent::GIT_PLACES;

use super::{Attempt, CHOICE};
use crate::workflow::stop::Stop;
use teamai_base::process;

impl Attempt<'_> {
    pub(super) fn command(&mut self, script: &str, root: Option<&Path>) -> Result<Value, Stop> {
        let (run, failed) = (self.frame.run, |why, help| Stop::failed("command_failed", why, help));
        let (team, folder) = (run.setup.variables(), root.unwrap_or(&run.machine().cwd));
        let shell = teamai_base::system::shell(run.machine(), "sh");
        let mut command =
            Command::new(shell.map_err(|why| failed(why.to_string(), "Install it."))?);
        // With -e, a line that fails ends the script, and no half-done work is delivered.
        command.args(["-e", "-c", script]).current_dir(folder).env_clear().envs(&team);
        command.envs(run.variables(team.get("PATH").map(String::as_str))).env("PWD", folder);
        // It is not in the terminal's foreground, so a prompt would hang.
        command.env("GIT_TERMINAL_PROMPT", "0");
        if root.is_some() {
            GIT_PLACES.iter().for_each(|name| _ = command.env_remove(name));
        }
        command.envs(self.noted::<String>(CHOICE).map(|choice| ("TEAMAI_CHOICE", choice)));
        for (name, value) in &self.step.env {
            let value = value.text(&self.scope);
            if value.contains('\0') {
                let message = format!("the value of {name} holds a NUL character");
                return Err(failed(message, "No variable can; take it out."));
            }
            command.env(name, value);
        }
        let ran = process::run(command, &[], &self.cancel).map_err(|error| {
            let help = match error.kind() == ErrorKind::ArgumentListTooLong {
                true => "Pass a large value as a file in $TEAMAI_RUN_DIR.",
                false => "Commands need `sh` on the PATH.",
            };
            failed(format!("cannot start sh: {error}"), help)
        })?;

        let outputs = match (ran.code, &self.step.output) {
            (Some(0), _) if ran.stdout_is_cut && !self.speaks() => Err(Stop::failed(
                "invalid_output",
                format!("stdout is over {} MB, too much to pass on", process::EXCERPT_LIMIT >> 20),
                "Write it to a file in $TEAMAI_RUN_DIR.",
            )),
            (Some(0), None) => Ok(json!({ "text": ran.stdout.trim_end_matches(['\n', '\r']) })),
            (Some(0), Some(kind)) => {
                let help = format!("Print only {kind} as JSON, and all else on stderr.");
                serde_json::from_str(teamai_secrets::without_bom(&ran.stdout))
                    .map_err(|error| format!("stdout is not JSON: {error}"))
                    .and_then(|value| kind.extract(&value, "outputs"))
                    .map_err(|why| Stop::failed("invalid_output", why, &help))
            }
            _ if self.cancel.was_asked() => Err(Stop::Cancelled),
            _ if self.cancel.is_due() => Err(Stop::timeout()),
            (Some(code), _) => Err(failed(format!("the command exited with {code}"), "")),
            (None, _) => Err(failed("the command was killed".to_owned(), "")),
        };
        let stdout = if outputs.is_err() || self.speaks() { ran.stdout.trim_end() } else { "" };
        self.log(format!("{stdout}\n{}", ran.stderr).trim_start_matches('\n'));
        outputs
    }
}
