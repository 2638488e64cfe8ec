//! `teamai env exec`: runs a program with this directory's variables and secrets.

use std::ffi::OsString;
use std::process::Command;

use teamai_core::{Environment, Loaded};

use crate::prelude::*;

/// Run a command with this directory's variables and secrets
#[derive(clap::Args)]
#[command(override_usage = "teamai env exec -- <COMMAND>...")]
pub(super) struct Args {
    /// The program and its arguments, after `--`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, machine) = (context.ui, context.machine);
    // Without the dashes, it is unclear whose options are whose.
    let separated =
        std::env::args_os().rev().nth(args.command.len()).is_some_and(|word| word == "--");
    let Some((program, arguments)) = args.command.split_first().filter(|_| separated) else {
        return Err(Error::refused(
            "`env exec` needs `--` and then a command",
            "For example: teamai env exec -- make test",
        ));
    };
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&machine.cwd);
    match Environment::for_command(machine)? {
        Some(found) => {
            // The shell that started this may have loaded another project's.
            Loaded::of(machine).unload(&mut command);
            command.envs(found.values());
            for (key, url) in &found.missing {
                let url = clause(" Get one at ", url.as_ref(), "");
                ui.warn(format!(
                    "The secret {key} is not set; `teamai env set {key}` stores it.{url}"
                ));
            }
            if context.dry_run {
                ui.info(format!("Would set: {}", commas(found.values().keys())));
            }
        }
        // A workspace whose config is broken must not pass for one that has no variables.
        None => _ = context.install_if_any()?,
    }
    if context.dry_run {
        return Ok(Exit::Done);
    }
    Ok(Exit::Code(teamai_runtime::start(&mut command).unwrap_or_else(|error| {
        let what = format!("cannot start `{}`", program.display());
        ui.error(&Error::caused(what, error, "Check its name, and that it is on your PATH."));
        127
    })))
}
