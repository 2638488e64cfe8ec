//! `teamai crew`: starting one, and the commands for one that has started.

mod board;
mod control;
mod show;
mod start;

use std::path::PathBuf;

use teamai_flows::crew::{PermissionMode, TEAMMATE_VARIABLE};

use crate::agent::{Flags, Root};
use crate::prelude::*;

/// Put several agents on one task, each with files of its own
#[derive(clap::Args)]
#[command(
    after_help = "With --dry-run it prints the plan, and starts no teammate.\n\
        Exit codes: 0 completed, 1 a task failed, 2 refused before anything started, \
        3 waits for approval, 4 out of budget, 130 stopped.",
    mut_args = for_a_crew
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    start: Start,
}

/// The task and the flags of a new crew.
#[derive(Default, PartialEq, clap::Args)]
struct Start {
    /// What the crew is to do, or `-` to read that from stdin. A model plans it, and leads
    task: Option<String>,
    /// Run this plan as written, with no model as lead
    #[arg(long, value_name = "FILE", conflicts_with_all = ["task", "roles", "agent"])]
    plan: Option<PathBuf>,
    /// With --dry-run, save the plan here
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Have exactly this many teammates, from 1 to 5
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
    roles: Option<u8>,
    /// Keep each teammate read-only until the lead, or with --plan you, approve its plan
    #[arg(long)]
    plan_approval: bool,
    /// Give the lead no tools but those to coordinate
    #[arg(long)]
    delegate: bool,
    /// Approve the plan without being asked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    showing: board::Showing,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the crews, the newest first
    List,
    /// Show a crew's teammates, tasks, mail and what waits for approval
    Status {
        /// A crew's id, or its start or end [default: the newest]
        crew: Option<String>,
    },
    /// Send a message, which is read at the teammate's next turn
    Send {
        /// A crew's id, or its start or end
        crew: String,
        /// A teammate, `lead` or `all`
        to: String,
        /// The message, or `-` to read it from stdin
        text: String,
    },
    /// Approve or deny what waits
    Approve(control::Approve),
    /// Change a teammate's mode, up to the team's highest
    Mode {
        /// A crew's id, or its start or end
        crew: String,
        /// Its name in the plan
        teammate: String,
        /// plan, default, dontAsk, acceptEdits, auto or bypassPermissions, or a mode of `run`
        mode: PermissionMode,
    },
    /// End a running crew and all that it started. It can be resumed
    Stop {
        /// A crew's id, or its start or end
        crew: String,
    },
    /// Continue a crew. Completed tasks are not done again, and failed ones are
    #[command(mut_args = for_a_crew)]
    Resume {
        /// A crew's id, or its start or end
        crew: String,
        #[command(flatten)]
        flags: Box<Flags>,
        #[command(flatten)]
        showing: board::Showing,
    },
}

/// The flags of `run`, with what they mean for a crew.
fn for_a_crew(flag: clap::Arg) -> clap::Arg {
    let help = match flag.get_id().as_str() {
        "model" => "The lead's model, and that of built-in teammates who name none",
        "agent" => "Run the lead as one of the team's agents",
        "permission_mode" => {
            "The mode of the lead and of teammates who name none [default: prompt], and the \
             highest that the lead gives out [default: workspace-write, once you approve the plan]"
        }
        "max_iterations" => "The most model calls of the whole crew [default: 250]",
        "max_tool_calls" => "The most tool calls of the whole crew [default: 250]",
        "max_cost_cents" => "The most that the whole crew spends, in US cents [default: 1000]",
        "context_profile" => "How many memories and earlier runs each is given [default: lean]",
        _ => return flag,
    };
    flag.help(help)
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let only_talks =
        matches!(args.command, Some(Command::List | Command::Status { .. } | Command::Send { .. }));
    if let Some(name) = context.machine.variable(TEAMMATE_VARIABLE).filter(|_| !only_talks) {
        let message = format!("`{name}` is a teammate, and may not start or steer a crew");
        return Err(Error::refused(message, "Send the lead or the user a message instead."));
    }
    if args.command.is_some() && args.start != Start::default() {
        // Otherwise a limit or --plan-approval that stands before `resume` would silently not hold.
        let help = "Put flags after the command, and a task in quotes.";
        return Err(Error::failed("a task or a flag stands before a command of `crew`", help));
    }
    let Some(command) = &args.command else { return start::start(&args.start, context) };
    match command {
        Command::List => show::list(context),
        Command::Status { crew } => show::status(crew.as_deref(), context),
        Command::Send { crew, to, text } => control::send(crew, to, text, context),
        Command::Approve(args) => control::approve(args, context),
        Command::Mode { crew, teammate, mode } => control::mode(crew, teammate, *mode, context),
        Command::Stop { crew } => control::stop(crew, context),
        Command::Resume { crew, flags, showing } => start::resume(crew, flags, showing, context),
    }
}
