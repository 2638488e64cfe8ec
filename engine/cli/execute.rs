//! Carries out a plan for a command: plan, show, ask, plan again, apply and report.

use teamai_core::{Applied, LockedState, PlanFilter, PreparedPlan, Removal, Request};
use teamai_plans::EffectKind;

use crate::prelude::*;
use crate::report;

/// Who says yes to a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Confirm {
    /// Show the plan and ask. Without a terminal, refuse and name this flag.
    Ask(&'static str),
    /// As `Ask` if the plan approves anything, and otherwise as `Given`.
    AskToApprove,
    /// Show the plan and go ahead.
    Given,
    /// Go ahead, and give only a short summary.
    Brief,
}

impl Confirm {
    /// Given by `flag` if it `is_set`, and otherwise asked for.
    pub(crate) fn by(flag: &'static str, is_set: bool) -> Self {
        if is_set { Self::Given } else { Self::Ask(flag) }
    }
}

/// Gets a yes from the person, or refuses with `otherwise`, which says what did not happen.
pub(crate) fn ask(ui: &Ui, question: &str, flag: &str, otherwise: &str) -> Result<()> {
    if !ui.interactive {
        let message = format!("{otherwise}: there is no terminal to ask on");
        return Err(Error::refused(message, format!("Add {flag} to go ahead.")));
    }
    let declined = || Error::refused(otherwise, "Run the command again when you are ready.");
    ui.confirm(question).then_some(()).ok_or_else(declined)
}

/// The request for the whole delivery, with diffs, which a person will read.
pub(crate) fn everything(context: &Context<'_>, replace: &[Address]) -> Request {
    let (replace, automatic) = (replace.to_vec(), context.machine.unattended());
    Request { replace, automatic, diffs: true, shown: true, ..Request::default() }
}

/// The request for one part of the delivery, with diffs.
pub(crate) fn only(filter: PlanFilter) -> Request {
    Request { filter, diffs: true, ..Request::default() }
}

/// Applies hooks or servers, which `autoApply` may hold, and asks first if that needs the member's approval.
pub(crate) fn inject(context: &Context<'_>, filter: PlanFilter, yes: bool) -> Outcome {
    let command = if matches!(filter, PlanFilter::Hooks) { "hooks inject" } else { "mcp inject" };
    let consent = if yes { Confirm::Given } else { Confirm::AskToApprove };
    let shown = Request { shown: true, ..only(filter) };
    request(context, &context.install()?, command, consent, &shown)
}

/// Carries out the plan for a request.
pub(crate) fn request(
    context: &Context<'_>,
    install: &Install,
    command: &str,
    consent: Confirm,
    request: &Request,
) -> Outcome {
    plan(context, install, command, consent, &|state| state.plan(request), |_| Ok(()))
}

/// Carries out the plan for a removal, without asking.
pub(crate) fn removal(context: &Context<'_>, command: &str, removal: &Removal) -> Outcome {
    let planner = |state: &LockedState<'_>| state.plan_removal(removal);
    plan(context, &context.install()?, command, Confirm::Given, &planner, |_| Ok(()))
}

/// Plans and applies, or with `--dry-run` only plans. `planner` is called again after a question,
/// since the machine may have changed meanwhile. `then` runs under the same lock, if all went well.
pub(crate) fn plan(
    context: &Context<'_>,
    install: &Install,
    command: &str,
    mut consent: Confirm,
    planner: &dyn Fn(&LockedState<'_>) -> Result<PreparedPlan>,
    then: impl FnOnce(LockedState<'_>) -> Result<()>,
) -> Outcome {
    if !context.dry_run {
        context.locked(install, |state| mend(context, &state))?;
    }
    let mut agreed = None;
    // The lock is not held while a person reads: every session start would queue behind them.
    if context.dry_run || matches!(consent, Confirm::Ask(_) | Confirm::AskToApprove) {
        let plan = context.locked(install, |state| planner(&state))?.plan;
        if context.dry_run {
            return report::plan(context, &plan).map(|()| Exit::of(&plan));
        }
        if consent == Confirm::AskToApprove {
            consent = Confirm::by("--yes", plan.approvals.iter().all(|it| it.held));
        }
        if let (Confirm::Ask(flag), true) = (consent, plan.pending()) {
            report::plan(context, &plan)?;
            ask(context.ui, "Apply this plan?", flag, "nothing was changed")?;
        }
        agreed = Some(plan);
    }
    context.locked(install, |state| {
        let proposal = planner(&state)?;
        if agreed.as_ref().is_some_and(|agreed| agreed.digest != proposal.plan.digest) {
            let message = "nothing was changed: the team or this machine changed while you were reading the plan";
            return Err(Error::refused(message, format!("Run `teamai {command}` again for the current plan.")));
        }
        if consent == Confirm::Given && proposal.plan.pending() && !context.ui.json {
            report::plan(context, &proposal.plan)?;
            agreed = Some(proposal.plan.clone());
        }
        let mut applied = state.apply(proposal, command)?;
        let state = post_pull(context, state, &mut applied);
        let json = report::applied(context, install, &applied, agreed.as_ref().filter(|shown| shown.pending()));
        json.map_or(Ok(()), |json| context.ui.print_json(&json))?;
        state.filter(|_| !applied.plan.incomplete()).map_or(Ok(()), then)?;
        Ok(Exit::of(&applied.plan))
    })
}

/// Repairs the applied state, and says whether any of it was damaged.
pub(crate) fn mend(context: &Context<'_>, state: &LockedState<'_>) -> Result<bool> {
    let mended = state.mend()?;
    for path in mended.iter().map(|path| context.ui.path(path)) {
        context.ui.warn(format!("{path} was damaged or missing, and is mended."));
    }
    Ok(!mended.is_empty())
}

/// Runs the team's script if it is due. That releases the lock, since the script may call teamai.
pub(crate) fn post_pull<'s>(
    context: &Context<'_>,
    state: LockedState<'s>,
    applied: &mut Applied,
) -> Option<LockedState<'s>> {
    let effect = applied.plan.effects.iter_mut().find(|it| it.kind == EffectKind::RunScript);
    let Some((script, effect)) = applied.post_pull.take().zip(effect) else {
        return Some(state);
    };
    drop(state);
    context.ui.working(&format!("Running {}", effect.resource));
    teamai_runtime::run_post_pull(context.machine, script, effect);
    None
}
