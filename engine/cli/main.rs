//! The `teamai` program. `main` parses the command line, runs one of `commands`, and alone chooses
//! the exit code.
//!
//! A pull goes from `commands::pull` through `fetch` to the engine's plan and apply, and ends in
//! `report` and `outbox`. Commands that show a plan and ask go through `execute`, and those that
//! change the team through `propose`. All output passes through `ui`.

mod agent;
mod args;
mod attention;
mod commands;
mod comment;
mod context;
mod example;
mod execute;
mod explain;
mod fetch;
mod help;
mod log;
mod manifest;
mod outbox;
mod placement;
mod prelude;
mod propose;
mod report;
mod search;
mod selection;
mod survey;
mod ui;
mod withdraw;
mod words;
mod yaml;

use std::process::ExitCode;

use teamai_base::{Error, Machine, real_path};
use teamai_providers::{LAUNCH_COMMAND, SHELL_COMMAND};

use crate::commands::Cli;
use crate::context::{Context, Exit};
use crate::ui::Ui;

fn main() -> ExitCode {
    let machine = Machine::from_env();
    if let Some(code) = run_for_tool(machine.as_ref().ok()) {
        return code.into();
    }
    let cli = match Cli::read(std::env::args_os().collect()) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap's own code for wrong usage is 2, which here means a refusal.
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    let ui = Ui::new(cli.global.json, cli.global.verbose, machine.as_ref().ok());
    let outcome = machine.and_then(|mut machine| {
        if let Some(folder) = &cli.global.directory {
            machine.cwd = real_path(&machine.cwd.join(folder));
        }
        log::start(&machine);
        for moved in teamai_core::sync::follow_moves(&machine)? {
            let verb = if moved.is_copy { "is a copy of" } else { "was" };
            ui.info(format!(
                "{} {verb} {}, so teamai carries on from there.",
                moved.to.display(),
                moved.from.display()
            ));
        }
        if cli.command.uses_an_install() {
            teamai_setup::migrate(&machine, cli.global.dry_run)?;
        }
        cli.command.run(&Context { machine: &machine, ui: &ui, dry_run: cli.global.dry_run })
    });
    let outcome = outcome.and_then(|exit| ui.check_output().map(|()| exit));
    ExitCode::from(match outcome.inspect_err(|error| ui.error(error)) {
        Ok(Exit::Done) => 0,
        Ok(Exit::ChangesPending) => 2,
        Ok(Exit::Code(code)) => code,
        Err(Error::Refused { .. }) if !cli.command.reserves_exit_2() => 2,
        Ok(Exit::Incomplete) | Err(_) => 1,
    })
}

/// Runs the commands that tools and shells call at every step, without the cost of building the
/// parser. `None` for any other command.
fn run_for_tool(machine: Option<&Machine>) -> Option<u8> {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<String> = words.collect();
    let (command, arguments) =
        words.split_first().filter(|(_, rest)| *rest != ["--help"] && *rest != ["-h"])?;
    let run = match command.as_str() {
        "hook-dispatch" if machine.is_none() => return Some(0),
        "hook-dispatch" => teamai_runtime::dispatch,
        LAUNCH_COMMAND => teamai_runtime::launch,
        SHELL_COMMAND => teamai_runtime::switch_shell,
        _ => return None,
    };
    log::start(machine?);
    Some(run(machine?, arguments))
}
