//! `teamai pull`: fetches and applies each scope that governs this directory.

use std::path::PathBuf;

use teamai_core::{Remote, Request};

use crate::attention::{after_pull, leave_note};
use crate::fetch::{self, despite_damage};
use crate::prelude::*;
use crate::{execute, outbox, report};

/// Fetch the team's changes and apply them, without asking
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
    /// The data folder of a scope whose team wants no pull at session start
    #[arg(long, hide = true)]
    except: Vec<PathBuf>,
    /// Set by `init`.
    #[arg(skip)]
    joining: bool,
}

/// What the pull of one scope came to.
#[derive(Default)]
struct Pulled {
    is_incomplete: bool,
    recall_is_on: bool,
    /// Under `--json`.
    report: Option<Value>,
}

/// Pulls every scope that governs the current directory. One that fails stops none of the others.
pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let find = if context.dry_run { Install::find } else { teamai_setup::find_or_set_up };
    let nearest = match find(context.machine) {
        Err(Error::NotJoined) => {
            if !args.silent {
                context.ui.info("No team is set up here, so there is nothing to pull. Join one with `teamai init REPO`.");
            }
            return Ok(Exit::Done);
        }
        found => found,
    };
    let is_due = |it: &Result<Install>| !it.as_ref().is_ok_and(|it| args.except.contains(&it.data));
    let mut around = Install::enclosing(context.machine);
    around.retain(is_due);
    // A project that inherits plans a share of the user scope itself, so the rest of that follows.
    let inherited = nearest.as_ref().ok().and_then(|it| it.inherited(context.machine).ok()?);
    let is_inherited = |it: &Result<Install>| {
        inherited.is_some() && it.as_ref().is_ok_and(|it| it.workspace.is_none())
    };
    let (after, before): (Vec<_>, Vec<_>) = around.into_iter().partition(is_inherited);

    let (mut fetched, mut reports, mut complete) = (Vec::new(), Vec::new(), true);
    let mut pull_around = |installs: Vec<Result<Install>>, fetched: &mut Vec<Remote>| {
        for install in installs {
            let pulled = install.and_then(|install| {
                let root = install.workspace.as_ref().map_or(&context.machine.home, |it| &it.root);
                let machine = &Machine { cwd: root.clone(), ..context.machine.clone() };
                pull(args, &install, &Context { machine, ..*context }, fetched)
            });
            let pulled = pulled.inspect_err(|error| context.ui.error(error)).ok();
            complete &= pulled.as_ref().is_some_and(|it| !it.is_incomplete);
            reports.extend(pulled.and_then(|it| it.report));
        }
    };
    pull_around(before, &mut fetched);
    let pulled = is_due(&nearest).then(|| pull(args, &nearest?, context, &mut fetched));
    pull_around(after, &mut fetched);
    let mut pulled = pulled.transpose()?.unwrap_or_default();
    if let Some(report) = pulled.report.as_mut().filter(|_| !reports.is_empty()) {
        report["enclosing"] = reports.into();
    }
    Ok(conclude(pulled, context)?.and(Exit::done_if(complete)))
}

fn conclude(pulled: Pulled, context: &Context<'_>) -> Outcome {
    pulled.report.map_or(Ok(()), |report| context.ui.print_json(&report))?;
    Ok(Exit::done_if(!pulled.is_incomplete))
}

/// `fetched` has the teams that this run has asked already.
fn pull(
    args: &Args,
    install: &Install,
    context: &Context<'_>,
    fetched: &mut Vec<Remote>,
) -> Result<Pulled> {
    let work = || plan_and_apply(args, install, context);
    let inherited = install.inherited(context.machine).ok().flatten();
    // A repo that is its own team has a clone apart from those who join it by address.
    let teams = [install].into_iter().chain(&inherited).filter(|it| it.team_folder().is_none());
    let teams: Vec<Remote> = teams.map(|it| it.remote.clone()).collect();
    let is_fetched = install.team_folder().is_none() && teams.iter().all(|it| fetched.contains(it));
    let outcome = if is_fetched {
        despite_damage(work)
    } else {
        if args.force && !args.offline {
            install.expire_sources();
        }
        fetch::online(context, install, args.offline, work)
    };
    if outcome.is_ok() {
        fetched.extend(teams);
    } else if !context.dry_run {
        // Guards come back without the team, too. What failed is reported below.
        _ = context.locked(install, |state| execute::mend(context, &state));
    }
    if let (Err(error), true) = (&outcome, args.silent && !context.dry_run) {
        if matches!(error, Error::Refused { .. }) {
            _ = teamai_core::renew_program_copy(context.machine);
        }
        leave_note(install, Some(format!("teamai could not pull: {error}. Run `teamai pull`.")));
    }
    outbox::send_waiting(context, install, args.offline);
    if let (Ok(pulled), true) = (&outcome, args.silent && !context.dry_run) {
        super::recall::prepare(context.machine, install, pulled.recall_is_on);
    }
    outcome
}

/// The pull with which a member joins. The team has been fetched already.
pub(super) fn first(install: &Install, joining: bool, context: &Context<'_>) -> Outcome {
    conclude(plan_and_apply(&Args { joining, ..Args::default() }, install, context)?, context)
}

fn plan_and_apply(args: &Args, install: &Install, context: &Context<'_>) -> Result<Pulled> {
    let request = Request {
        automatic: args.silent || context.machine.unattended(),
        joining: args.joining,
        diffs: context.dry_run || context.ui.json,
        ..Request::default()
    };
    tracing::debug!(scope = install.scope_name(), request.automatic, "plan and apply");
    if context.dry_run {
        let plan = context.plan(install, &request)?;
        match context.ui.json {
            true => context.ui.problems(&plan.problems),
            false => report::plan(context, &plan)?,
        }
        let report = context.ui.json.then(|| json!(plan));
        return Ok(Pulled { is_incomplete: plan.incomplete(), recall_is_on: false, report });
    }
    context.locked(install, |state| {
        if request.automatic && state.paused()? {
            execute::mend(context, &state)?;
            context.ui.info("The last apply was undone, so automatic pulls wait for a newer team commit. `teamai apply` goes ahead now.");
            return Ok(Pulled::default());
        }
        let mut proposal = state.plan(&request)?;
        if state.may_need_mending(&proposal) && execute::mend(context, &state)? {
            proposal = state.plan(&request)?;
        }
        let settings = proposal.revision.as_ref().map(|revision| &revision.team.settings);
        let recall_is_on = settings.is_some_and(|it| install.recall_switch(context.machine, it).enabled);
        let mut applied = state.apply(proposal, if request.automatic { "automatic pull" } else { "pull" })?;
        execute::post_pull(context, state, &mut applied);
        if args.silent {
            let inherited = install.inherited(context.machine).ok().flatten();
            let cut_off = [install].into_iter().chain(&inherited).any(Install::is_cut_off);
            leave_note(install, after_pull(&applied.plan, !applied.backups.is_empty(), cut_off));
            context.errors(&applied.plan.problems);
        }
        let report = (!args.silent).then(|| report::applied(context, install, &applied, None)).flatten();
        Ok(Pulled { is_incomplete: applied.plan.incomplete(), recall_is_on, report })
    })
}
