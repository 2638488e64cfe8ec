//! A task's `check`: the command that decides whether it is completed.

use std::process::Command;
use std::time::Duration;

use teamai_agent::text::{joined, tail};
use teamai_agent::{GatedCommand, Setup};
use teamai_base::{Cancel, process};

const TIME: Duration = Duration::from_secs(600);
/// In bytes. A build says what failed at the end.
const TAIL: usize = 4_000;

/// The end of what a check printed, masked.
pub(super) fn excerpt(setup: &Setup, printed: &str) -> String {
    tail(&setup.scrub(printed.trim()), TAIL).to_owned()
}

/// One that a person wrote runs as their own command.
pub(super) fn written(setup: &Setup, text: &str, cancel: &Cancel) -> GatedCommand {
    let timed = cancel.within(TIME);
    let ran = teamai_base::system::shell(setup.machine(), "sh").and_then(|shell| {
        let mut command = Command::new(shell);
        command.args(["-c", text]).env_clear().envs(setup.variables()).current_dir(setup.root());
        process::run(command, b"", &timed)
    });
    let ran = match ran {
        Ok(ran) => ran,
        Err(error) => return GatedCommand::Refused(format!("cannot start sh: {error}")),
    };
    let end = match ran.code {
        Some(code) => format!("[exit code {code}]"),
        None if timed.is_due() => format!("[killed after {} s]", TIME.as_secs()),
        None => "[killed]".to_owned(),
    };
    let printed = joined([ran.stdout.trim(), ran.stderr.trim(), &end], "\n");
    GatedCommand::Ran(ran.code == Some(0), printed)
}
