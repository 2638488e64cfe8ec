//! A task's `check`: the command that decides whether it is completed.

use std::process::Command;
use std::time::Duration;

use teamai_agent::{GatedCommand, Mode, Setup};
use teamai_base::{Cancel, process};

const TIME: Duration = Duration::from_secs(600);
/// In bytes. A build says what failed at the end.
const TAIL: usize = 4_000;

/// Its texts are masked.
pub(super) enum Checked {
    Passed,
    /// With the end of what it printed.
    Failed(String),
    /// Why it needs approval.
    Asks(String),
    Refused(String),
}

fn ended(setup: &Setup, passed: bool, printed: &str) -> Checked {
    let text = setup.scrub(printed.trim());
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL))..];
    if passed { Checked::Passed } else { Checked::Failed(tail.to_owned()) }
}

/// One that a person wrote runs as their own command.
pub(super) fn written(setup: &Setup, text: &str, cancel: &Cancel) -> Checked {
    let (mut command, timed) = (Command::new("sh"), cancel.within(TIME));
    command.args(["-c", text]).env_clear().envs(setup.variables()).current_dir(setup.root());
    let ran = match process::run(command, b"", &timed) {
        Ok(ran) => ran,
        Err(error) => return Checked::Refused(format!("cannot start sh: {error}")),
    };
    let end = match ran.code {
        Some(code) => format!("[exit code {code}]"),
        None if timed.is_due() => format!("[killed after {} s]", TIME.as_secs()),
        None => "[killed]".to_owned(),
    };
    let parts = [ran.stdout.trim(), ran.stderr.trim(), &end];
    let printed: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    ended(setup, ran.code == Some(0), &printed.join("\n"))
}

/// One that a model wrote is a Bash call like any other: sandboxed, and under the team's rules.
pub(super) fn designed(
    setup: &Setup,
    text: &str,
    mode: Mode,
    is_approved: bool,
    cancel: &Cancel,
) -> Checked {
    let mode = if mode < Mode::Allow { Mode::Prompt } else { Mode::Allow };
    match GatedCommand::run(setup, text, mode, is_approved, cancel) {
        GatedCommand::Ran(passed, printed) => ended(setup, passed, &printed),
        GatedCommand::Asks(why) => Checked::Asks(why),
        GatedCommand::Refused(why) => Checked::Refused(why),
    }
}
