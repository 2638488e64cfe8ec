//! `teamai plan`: shows what an apply would do on this machine.

pub(super) mod team;

use std::path::PathBuf;

use clap::ValueEnum;

use crate::prelude::*;
use crate::ui::to_json;
use crate::{execute, fetch};

/// Show what `apply` would do here, or what a change does to the team (--base)
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The form of the plan
    #[arg(long, value_enum, default_value = "text")]
    pub(super) format: Format,
    /// Also save the plan as JSON. Unless it is a --base plan, `teamai apply FILE` can apply it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 2 when there is something to apply
    #[arg(long)]
    pub(crate) detailed_exitcode: bool,
    /// Do not fetch: use the last fetched commit
    #[arg(long)]
    offline: bool,
    /// Plan to take the team's version of this resource over yours
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<Address>,
    #[command(flatten)]
    pub(super) team: team::Args,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Markdown,
    Json,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    if args.team.base.is_some() {
        return team::run(args, context);
    }
    let (ui, install) = (context.ui, teamai_setup::find_or_set_up(context.machine)?);
    let request = execute::everything(context, &args.replace);
    let plan = fetch::online(context, &install, args.offline, || context.plan(&install, &request))?;
    ui.mask_secrets(context.machine);
    ui.problems(&plan.problems);
    match if ui.json { Format::Json } else { args.format } {
        Format::Json => ui.print_json(&plan)?,
        Format::Markdown => ui.print(&teamai_plans::markdown(&plan, &ui.style)),
        Format::Text => ui.print(&teamai_plans::text(&plan, &ui.style)),
    }
    if let Some(file) = args.out.as_ref().filter(|_| !context.dry_run) {
        context.write(file, to_json(&ui.masked_json(&plan)?)?)?;
        ui.info(format!("Saved. Apply exactly this plan with `teamai apply {}`.", file.display()));
    }
    Ok(match Exit::of(&plan) {
        Exit::Done if args.detailed_exitcode && plan.pending() => Exit::ChangesPending,
        exit => exit,
    })
}
