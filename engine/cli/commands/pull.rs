//! `teamai pull`: fetches and applies each scope that governs this directory.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use serde_json::{Value, json};
use teamai_base::{Error, Machine};
use teamai_core::{Install, Remote, Request};

use crate::attention::{after_pull, leave_note};
use crate::context::{Context, Exit, Outcome};
use crate::fetch::{self, despite_damage};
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

/// What the pull of one scope leaves for its caller, besides its outcome.
#[derive(Default)]
struct Notes {
    recall_is_on: Cell<bool>,
    /// Under `--json`.
    report: RefCell<Option<Value>>,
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
    let is_due =
        |it: &Result<Install, Error>| !it.as_ref().is_ok_and(|it| args.except.contains(&it.data));
    let mut around = Install::enclosing(context.machine);
    around.retain(is_due);
    // A project that inherits plans a share of the user scope itself, so the rest of that follows.
    let inherited = nearest.as_ref().ok().and_then(|it| it.inherited(context.machine).ok()?);
    let is_inherited = |it: &Result<Install, Error>| {
        inherited.is_some() && it.as_ref().is_ok_and(|it| it.workspace.is_none())
    };
    let (after, before): (Vec<_>, Vec<_>) = around.into_iter().partition(is_inherited);

    let (mut fetched, mut reports, mut complete) = (Vec::new(), Vec::new(), true);
    let mut pull_around = |installs: Vec<Result<Install, Error>>, fetched: &mut Vec<Remote>| {
        for install in installs {
            let notes = Notes::default();
            let outcome = install.and_then(|install| {
                let root = install.workspace.as_ref().map_or(&context.machine.home, |it| &it.root);
                let machine = &Machine { cwd: root.clone(), ..context.machine.clone() };
                pull(args, &install, &Context { machine, ..*context }, fetched, &notes)
            });
            complete &= matches!(outcome.inspect_err(|it| context.ui.error(it)), Ok(Exit::Done));
            reports.extend(notes.report.take());
        }
    };
    pull_around(before, &mut fetched);
    let notes = Notes::default();
    let outcome = match is_due(&nearest) {
        true => nearest.and_then(|install| pull(args, &install, context, &mut fetched, &notes)),
        false => Ok(Exit::Done),
    };
    pull_around(after, &mut fetched);
    if let Some(mut report) = notes.report.take() {
        if !reports.is_empty() {
            report["enclosing"] = reports.into();
        }
        context.ui.print_json(&report)?;
    }
    outcome.map(|exit| if complete { exit } else { Exit::Incomplete })
}

/// `fetched` has the teams that this run has asked already.
fn pull(
    args: &Args,
    install: &Install,
    context: &Context<'_>,
    fetched: &mut Vec<Remote>,
    notes: &Notes,
) -> Outcome {
    let work = || plan_and_apply(args, install, context, notes);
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
    if args.silent && outcome.is_ok() && !context.dry_run {
        super::recall::prepare(context.machine, install, notes.recall_is_on.get());
    }
    outcome
}

/// The pull with which a member joins. The team has been fetched already.
pub(super) fn first(install: &Install, context: &Context<'_>) -> Outcome {
    let notes = Notes::default();
    let exit =
        plan_and_apply(&Args { joining: true, ..Args::default() }, install, context, &notes)?;
    notes.report.take().map_or(Ok(()), |report| context.ui.print_json(&report)).map(|()| exit)
}

fn plan_and_apply(args: &Args, install: &Install, context: &Context<'_>, notes: &Notes) -> Outcome {
    let request = Request {
        automatic: args.silent || context.machine.unattended(),
        joining: args.joining,
        diffs: context.dry_run || context.ui.json,
        ..Request::default()
    };
    tracing::debug!(scope = install.scope_name(), request.automatic, "plan and apply");
    if context.dry_run {
        let plan = context.plan(install, &request)?;
        if context.ui.json {
            context.ui.problems(&plan.problems);
            notes.report.replace(Some(json!(plan)));
        } else {
            report::plan(context, &plan)?;
        }
        return Ok(Exit::of(&plan));
    }
    context.locked(install, |state| {
        if request.automatic && state.paused()? {
            execute::mend(context, &state)?;
            context.ui.info("The last apply was undone, so automatic pulls wait for a newer team commit. `teamai apply` goes ahead now.");
            return Ok(Exit::Done);
        }
        let mut proposal = state.plan(&request)?;
        if state.may_need_mending(&proposal) && execute::mend(context, &state)? {
            proposal = state.plan(&request)?;
        }
        let settings = proposal.revision.as_ref().map(|revision| &revision.team.settings);
        notes.recall_is_on.set(settings.is_some_and(|it| install.recall_switch(context.machine, it).enabled));
        let mut applied = state.apply(proposal, if request.automatic { "automatic pull" } else { "pull" })?;
        execute::post_pull(context, state, &mut applied);
        if args.silent {
            let inherited = install.inherited(context.machine).ok().flatten();
            let cut_off = [install].into_iter().chain(&inherited).any(Install::is_cut_off);
            leave_note(install, after_pull(&applied.plan, !applied.backups.is_empty(), cut_off));
            context.errors(&applied.plan.problems);
        } else {
            notes.report.replace(report::applied_or_json(context, install, &applied, None));
        }
        Ok(Exit::of(&applied.plan))
    })
}
