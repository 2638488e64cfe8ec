//! The `teamai` program: one file for each command, and here alone the choice of exit code.

mod agent;
mod commands;
mod comment;
mod example;
mod flow;
mod offer;
mod outbox;
mod ui;
mod withdraw;

use std::process::ExitCode;

use clap::Parser;
use teamai_base::{Error, Machine, real_path};

use crate::commands::{Cli, Context};
use crate::ui::Ui;

/// How a command that ran to its end went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done,
    /// Broken input kept part of the work from being done.
    Incomplete,
    /// Only under `--detailed-exitcode`.
    ChangesPending,
    /// That of the command that was run.
    Code(u8),
}

pub(crate) type Outcome = Result<Exit, Error>;

fn main() -> ExitCode {
    let machine = Machine::from_env();
    // Tools and shells call these at every step, so they come before the cost of building the parser.
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    if let Some((command, arguments)) =
        words.split_first().filter(|(_, rest)| *rest != ["--help"] && *rest != ["-h"])
    {
        match (command.as_str(), &machine) {
            ("hook-dispatch", Ok(machine)) => {
                return teamai_runtime::dispatch(machine, arguments).into();
            }
            ("hook-dispatch", Err(_)) => return ExitCode::SUCCESS,
            (teamai_providers::LAUNCH_COMMAND, Ok(machine)) => {
                return teamai_runtime::launch(machine, arguments).into();
            }
            (teamai_providers::SHELL_COMMAND, Ok(machine)) => {
                return teamai_runtime::switch_shell(machine, arguments).into();
            }
            _ => {}
        }
    }

    let as_query = |error: clap::Error| {
        let words = error.use_stderr().then(commands::recall::as_query).flatten();
        words.map_or(Err(error), Cli::try_parse_from)
    };
    let cli = match Cli::try_parse().or_else(as_query) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap's own code for wrong usage is 2, which here means a refusal.
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    let ui = Ui::new(&cli.global, machine.as_ref().ok());
    let outcome = machine.and_then(|mut machine| {
        if let Some(folder) = &cli.global.directory {
            machine.cwd = real_path(&machine.cwd.join(folder));
        }
        cli.command.run(&Context { machine: &machine, ui: &ui, dry_run: cli.global.dry_run })
    });
    ExitCode::from(match outcome {
        Ok(Exit::Done) => 0,
        Ok(Exit::Incomplete) => 1,
        Ok(Exit::ChangesPending) => 2,
        Ok(Exit::Code(code)) => code,
        Err(error) => {
            ui.error(&error);
            if matches!(error, Error::Refused { .. }) && !cli.command.reserves_exit_2() {
                2
            } else {
                1
            }
        }
    })
}
