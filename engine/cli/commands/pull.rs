use std::cell::Cell;

use teamai_core::{Error, Install, Request};
use teamai_plans::{EffectState, Plan, Reason};

use super::Context;
use crate::flow::{Consent, PACKAGES_NOTE, exit_of, leave_note, note_of};
use crate::{Exit, Outcome};

/// Fetch and apply without asking, with a short summary
#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// Print no summary, and count as an automatic pull. Hooks use this
    #[arg(long)]
    silent: bool,
    /// Use the last fetched commit
    #[arg(long)]
    offline: bool,
    /// Refresh unpinned sources now. Every pull checks every file, and your edits always stay
    #[arg(long)]
    force: bool,
    /// Set by `init`.
    #[arg(skip)]
    joining: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let install = match if context.dry_run { Install::find } else { Install::find_or_set_up }(
        context.machine,
    ) {
        Err(Error::NotJoined) => {
            if !args.silent {
                context.ui.info("No team is set up here, so there is nothing to pull. Join one with `teamai init REPO`.");
            }
            return Ok(Exit::Done);
        }
        found => found?,
    };
    if args.force && !args.offline {
        install.expire_sources();
    }
    let recall_is_on = Cell::new(false);
    let work = || pull_noting(args, &install, context, &recall_is_on);
    let outcome = context.online(&install, args.offline, work);
    if let (Err(error), true) = (&outcome, args.silent) {
        leave_note(&install, Some(format!("teamai could not pull: {error}. Run `teamai pull`.")));
    }
    context.send_waiting(&install, args.offline);
    if args.silent && outcome.is_ok() && !context.dry_run {
        super::recall::prepare(context.machine, &install, recall_is_on.get());
    }
    outcome
}

/// The pull with which a member joins. The team has been fetched already.
pub(super) fn first(install: &Install, context: &Context<'_>) -> Outcome {
    pull_noting(&Args { joining: true, ..Args::default() }, install, context, &Cell::default())
}

fn pull_noting(
    args: &Args,
    install: &Install,
    context: &Context<'_>,
    recall_is_on: &Cell<bool>,
) -> Outcome {
    let mut request = Request::default();
    request.automatic = args.silent || context.machine.unattended();
    request.joining = args.joining;
    request.diffs = context.dry_run || context.ui.json;
    if context.dry_run {
        return context
            .carry_out(install, "pull", Consent::Brief, &|session| session.plan(&request));
    }
    context.session(install, |session| {
        if request.automatic && session.paused()? {
            context.ui.info("The last apply was undone, so automatic pulls wait for a newer team commit. `teamai apply` goes ahead now.");
            return Ok(Exit::Done);
        }
        let proposal = session.plan(&request)?;
        let settings = proposal.revision.as_ref().map(|revision| &revision.team.settings);
        recall_is_on.set(settings.is_some_and(|it| install.recall_switch(context.machine, it).enabled));
        let mut applied = session.apply(proposal, if request.automatic { "automatic pull" } else { "pull" })?;
        context.post_pull(session, &mut applied);
        if args.silent {
            let inherited = install.inherited(context.machine).ok().flatten();
            let cut_off = [install].into_iter().chain(&inherited).any(Install::is_cut_off);
            leave_note(install, attention(&applied.plan, !applied.backups.is_empty(), cut_off));
            context.ui.errors(&applied.plan.problems);
        } else {
            context.report(install, &applied, None)?;
        }
        Ok(exit_of(&applied.plan))
    })
}

/// No one reads a hook's output, so the next session start shows this line.
fn attention(plan: &Plan, restored: bool, cut_off: bool) -> Option<String> {
    let any = |reason| plan.changes.iter().any(|change| change.reason == reason);
    let effect = |state| plan.effects_that(state).next().is_some();
    let code_waits = any(Reason::NeedsApproval) || effect(EffectState::NeedsApproval);
    let asks = plan.approvals.iter().any(|it| it.held);
    let notes = [
        (cut_off, "automatic pulls cannot fetch the team repo; run `teamai doctor` to see why"),
        (plan.incomplete(), "the last pull was incomplete; run `teamai plan` to see why"),
        (any(Reason::NotJoined), "this repo's team code waits until you run `teamai init .`"),
        (code_waits && !asks, "new team code waits for you; see `teamai approve --dry-run`"),
        (asks, "a team change waits for your approval; see `teamai approve --dry-run`"),
        (any(Reason::Conflict), "a team change conflicts with an edit of yours; see `teamai plan`"),
        (restored, "an enforced rule was restored; your edit is in ~/.teamai/backups"),
        (effect(EffectState::Failed), "the team's script failed; `teamai pull` runs it again"),
        (effect(EffectState::Deferred), PACKAGES_NOTE),
    ];
    note_of(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note))
}
