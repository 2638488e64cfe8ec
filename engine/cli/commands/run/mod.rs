//! `teamai run`: gives one task to the built-in agent.

pub(super) mod setup;

use teamai_agent::{Run, Setup};

use crate::agent::{Flags, Root, Screen, Showing, interrupt};
use crate::args::text_or_stdin;
use crate::prelude::*;

/// Give a task to the built-in agent, under the team's policy
#[derive(clap::Args)]
#[command(after_help = "With --dry-run it says whether the run is ready, and calls no model.\n\
    Exit codes: 0 completed, 1 failed, 2 needs clarification, 3 waits for approval, \
    4 out of budget, 130 cancelled.")]
pub(crate) struct Args {
    /// What to do, or `-` to read that from stdin
    task: Option<String>,
    /// Save a provider and a mode for later runs
    #[arg(long, conflicts_with = "task", group = "asks")]
    setup: bool,
    /// With --setup, also keep the provider's key in teamai's secret store
    #[arg(long, requires = "setup")]
    write_env: bool,
    /// Agree to what this project's files would loosen or change for agents, as they are now
    #[arg(long, conflicts_with = "task", group = "asks")]
    trust_project: bool,
    /// Do not ask: agree to --trust-project, or take what --setup would offer
    #[arg(long, short, requires = "asks", conflicts_with = "task")]
    yes: bool,
    /// With --dry-run, print text. That is the default
    #[arg(long, conflicts_with = "json")]
    human: bool,
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    showing: Showing,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (setup, options) = (args.root.load(context.machine)?, args.flags.options());
    if args.setup {
        return setup::run(&setup, &options, args.write_env, args.yes, context);
    } else if args.trust_project {
        return trust(&setup, args.yes, context);
    }
    let task = text_or_stdin(args.task.as_deref().unwrap_or_default())?;
    if context.dry_run {
        return super::daily::show(&setup, &options, &task, context);
    }
    let help = "Give one, as in `teamai run \"Explain src/main.rs\"`, or use `teamai chat`.";
    let task = Some(task.trim()).filter(|task| !task.is_empty());
    let task = task.ok_or_else(|| Error::failed("there is no task", help))?;
    let screen = args.showing.screen(context.ui);
    drive(Run::new(&setup, task, &options, &screen, interrupt())?, &screen, context)
}

/// Works until the run stops, and says how that went.
pub(super) fn drive(mut run: Run<'_>, screen: &Screen<'_>, context: &Context<'_>) -> Outcome {
    teamai_sessions::note_run(context.machine, run.stored());
    let ending = run.drive();
    run.close("other");
    screen.conclude(&ending, false)
}

fn trust(setup: &Setup, yes: bool, context: &Context<'_>) -> Outcome {
    let (ui, waiting) = (context.ui, setup.untrusted());
    for it in &waiting {
        ui.info(format!("{}.", it.describe()));
        it.quoted.iter().for_each(|text| ui.quote(&setup.mask(text)));
    }
    let agrees = !waiting.is_empty() && !context.dry_run;
    if agrees && !(yes || ui.confirm("Agree to these files as they are now?")) {
        return Err(Error::refused("you have not agreed", "Read the files, then add --yes."));
    } else if agrees {
        waiting.iter().try_for_each(|it| it.agree())?;
        ui.done(format!("They apply in {} until they change.", ui.path(setup.root())));
    } else if waiting.is_empty() {
        ui.info("Nothing in this project waits for your agreement.");
    }
    let files: Vec<&String> = waiting.iter().flat_map(|it| &it.files).collect();
    context.finish(json!({"root": setup.root(), "files": files, "agreed": agrees}))
}
