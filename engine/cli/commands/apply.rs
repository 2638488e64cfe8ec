//! `teamai apply`: shows the plan, asks, and writes it.

use std::path::{Path, PathBuf};

use teamai_base::state::check_version;
use teamai_core::LockedState;
use teamai_plans::{Action, Plan};

use crate::args::Yes;
use crate::execute::{self, Confirm};
use crate::prelude::*;
use crate::{fetch, outbox};

/// Show the plan, ask, and write it
///
/// With no terminal it needs --yes or a saved plan.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plan saved by `teamai plan --out`. It is refused if this machine has changed since
    file: Option<PathBuf>,
    #[command(flatten)]
    consent: Yes,
    /// Do not fetch: use the last fetched commit
    #[arg(long)]
    offline: bool,
    /// Take the team's version of this resource, such as skill.deploy, and keep yours as a backup
    #[arg(long, value_name = "ADDRESS", conflicts_with = "file")]
    replace: Vec<Address>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let install = teamai_setup::find_or_set_up(context.machine)?;
    if let Some(file) = &args.file {
        return apply_saved(&read_saved(&context.machine.cwd.join(file))?, &install, context);
    }
    let consent = Confirm::by("--yes", args.consent.yes);
    let request = execute::everything(context, &args.replace);
    let apply = || execute::request(context, &install, "apply", consent, &request);
    let exit = fetch::online(context, &install, args.offline, apply)?;
    outbox::send_waiting(context, &install, args.offline);
    Ok(exit)
}

/// The file holds no content to write. The plan is made again from its commit, and must come out the same.
fn apply_saved(saved: &Plan, install: &Install, context: &Context<'_>) -> Outcome {
    let mut request = execute::everything(context, &saved.target.replace);
    (request.commit, request.inherited_commit) =
        (saved.target.commit.clone(), saved.target.inherited_commit.clone());
    let help = "Nothing was changed. Run `teamai plan` again.";
    let stale = |why: &str| Error::refused(format!("the saved plan is stale: {why}"), help);
    let planner = |state: &LockedState<'_>| {
        let (applied, newest) = (state.standing()?.applied, install.last_fetched());
        if applied.is_some() && applied == newest && newest != saved.target.commit {
            return Err(stale("a newer commit has been applied since"));
        }
        let proposal = state.plan(&request)?;
        let plan = &proposal.plan;
        if (&plan.target.root, &plan.target.scope) != (&saved.target.root, &saved.target.scope) {
            return Err(stale(&format!("it was made for {}", saved.target.root.display())));
        }
        if plan.digest != saved.digest || !actions(plan).eq(actions(saved)) {
            return Err(stale(
                "the files that it changes, or your selection, are not as they were",
            ));
        }
        Ok(proposal)
    };
    execute::plan(context, install, "apply", Confirm::Given, &planner, |_| Ok(()))
}

fn actions(plan: &Plan) -> impl Iterator<Item = impl PartialEq> {
    let acting =
        plan.changes.iter().filter(|change| !matches!(change.action, Action::Keep | Action::Hold));
    acting.map(|change| (&change.resource, change.action, &change.path, &change.entry))
}

fn read_saved(path: &Path) -> Result<Plan> {
    let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
    let invalid = |error: serde_json::Error| {
        let message =
            format!("{}:{}: this is not a saved plan", path.display(), error.line().max(1));
        Error::failed(message, "Save one with `teamai plan --out FILE`.")
    };
    let text = teamai_secrets::decode(&bytes).0;
    let value: Value = serde_json::from_str(&text).map_err(invalid)?;
    check_version(path, value["format_version"].as_u64(), Plan::FORMAT_VERSION.into())?;
    serde_json::from_value(value).map_err(invalid)
}
