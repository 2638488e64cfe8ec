pub(super) mod team;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Serialize;
use teamai_base::Error;
use teamai_core::Request;
use teamai_schemas::Address;

use crate::context::{Context, Exit, Outcome};
use crate::ui::to_json;
use crate::{fetch, report};

/// Show what `apply` would do here, or with --base, what a change does to the whole team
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

impl Args {
    /// Writes `--out`, and says which file that was.
    pub(super) fn save(
        &self,
        plan: &impl Serialize,
        context: &Context<'_>,
    ) -> Result<Option<&Path>, Error> {
        let Some(file) = self.out.as_deref().filter(|_| !context.dry_run) else { return Ok(None) };
        let path = context.machine.cwd.join(file);
        std::fs::write(&path, to_json(plan)?).map_err(Error::io("write", &path))?;
        Ok(Some(file))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Markdown,
    Json,
}

/// The whole delivery, with diffs.
pub(super) fn request(context: &Context<'_>, replace: &[Address]) -> Request {
    let mut request = Request::default();
    (request.replace, request.diffs, request.automatic) =
        (replace.to_vec(), true, context.machine.unattended());
    request.shown = true;
    request
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    if args.team.base.is_some() {
        return team::run(args, context);
    }
    let (ui, install) = (context.ui, teamai_setup::find_or_set_up(context.machine)?);
    let request = request(context, &args.replace);
    let plan = fetch::online(context, &install, args.offline, || {
        context.locked(&install, |state| state.plan(&request))
    })?
    .plan;
    match args.format {
        Format::Json if !ui.json => {
            ui.problems(&plan.problems);
            ui.print_json(&plan)?;
        }
        Format::Markdown if !ui.json => {
            ui.problems(&plan.problems);
            ui.print(&teamai_plans::markdown(&plan, &ui.style));
        }
        _ => report::plan(context, &plan)?,
    }
    if let Some(file) = args.save(&plan, context)? {
        ui.info(format!("Saved. Apply exactly this plan with `teamai apply {}`.", file.display()));
    }
    Ok(match Exit::of(&plan) {
        Exit::Done if args.detailed_exitcode && plan.pending() => Exit::ChangesPending,
        exit => exit,
    })
}
