//! `teamai uninstall`: removes what teamai delivered, and leaves the team.

use teamai_core::{LockedState, Removal};
use teamai_knowledge::{Credit, LearningQueue};

use crate::execute::{self, Confirm};
use crate::fetch::despite_damage;
use crate::outbox;
use crate::prelude::*;
use crate::selection::check_tools;

/// Remove all that teamai put in this scope, and leave the team
///
/// Your own files and edits stay.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Do not ask
    #[arg(long, short = 'y', visible_alias = "yes")]
    force: bool,
    /// Remove only what this tool received, and stop delivering to it. With the last tool, all the rest goes too
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    agent: Vec<String>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    check_tools(&args.agent, context)?;
    despite_damage(|| uninstall(args, context))
}

fn uninstall(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    let served = context.tools(&install)?;
    let named = |tool: &&str| args.agent.iter().any(|named| named == tool);
    let whole = args.agent.is_empty() || (!served.is_empty() && served.iter().all(named));
    let removal = if whole { Removal::Everything } else { Removal::Tools(args.agent.clone()) };
    let planner = |state: &LockedState<'_>| state.plan_removal(&removal);
    if whole {
        super::drafts::warn_on_leaving(&install, context);
        if context.dry_run || !args.force {
            outbox::warn_of_unpublished(context, &install);
        }
    }

    // With nothing to remove there is no plan to ask about, but leaving the team still needs a yes.
    let unasked = !args.force
        && !context.dry_run
        && !context.locked(&install, |state| planner(&state))?.plan.summary.pending();
    if unasked && !ui.confirm("No files need removing. Uninstall?") {
        return Err(Error::refused("nothing was changed", "Add --force to go ahead."));
    }
    let consent = Confirm::by("--force", args.force);
    let finish = |mut state: LockedState<'_>| {
        if whole {
            return leave(state, &install, context);
        }
        state.turn_off(&args.agent)?;
        let file = ui.path(&install.config_file());
        ui.info(format!("To serve it again, take it out of `disabledAgents` in {file}."));
        Ok(())
    };
    let exit = execute::plan(context, &install, "uninstall", consent, &planner, finish)?;
    if exit == Exit::Incomplete && !context.dry_run {
        ui.warn(
            "teamai keeps its records, so that `teamai uninstall` can finish once that is fixed.",
        );
    }
    Ok(exit)
}

/// Leaves the team, once all that it delivered is gone.
fn leave(state: LockedState<'_>, install: &Install, context: &Context<'_>) -> Result<()> {
    let (ui, credit) = (context.ui, Credit::of(context.machine, install));
    // A failure is no reason to stay, and votes are kept.
    _ = credit.send(ui.network());
    // Without its config, nothing would lead to the npm release's queue again.
    LearningQueue::of(install).take_over()?;
    outbox::warn_of_unpublished(context, install);
    teamai_setup::forget_install(state)?;
    if let Some(folder) = credit.left_behind().map(|folder| ui.path(&folder)) {
        ui.warn(format!(
            "Your unsent votes stay in {folder}, and are sent if you join this team again."
        ));
    }
    ui.done(format!("Left {} ({} scope)", install.remote, install.scope_name()));
    let backups = context.machine.data().join("backups");
    backups.exists().then(|| ui.info(format!("Your backups stay in {}.", ui.path(&backups))));
    Ok(())
}
