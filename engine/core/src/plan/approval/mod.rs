//! What a delivery holds back: what waits for approval, and kinds that are not applied by themselves.

mod branch;
pub(crate) mod consent;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use teamai_base::Result;
use teamai_plans::{Action, Found, Notice, Reason};
use teamai_providers::Support;
use teamai_schemas::{Address, Kind, Pin, Settings};

use self::consent::Consent;
use super::request::{PlanFilter, Request};
use super::step::Step;
use crate::graph::{Blocked, DesiredState, Selection};
use crate::install::Approvals;
use crate::ledger::Ledger;

/// What waits for the member.
pub(crate) struct Unapproved {
    /// The resources whose code differs from what the member last let through.
    pub code: BTreeSet<Address>,
    /// Set when the plan is about these resources alone.
    pub only: Option<BTreeSet<Address>>,
}

/// Adds the holds that come from `autoApply`, `TEAMAI_HOOKS_DISABLED` and the member's approvals.
pub(crate) fn hold_unapproved(
    ledger: &Ledger,
    selection: &Selection<'_>,
    request: &Request,
    consent: &mut Consent<'_>,
    desired: &mut DesiredState<'_>,
) -> Result<Unapproved> {
    let (context, settings) = (consent.context, &selection.team.settings);
    let injecting = matches!(request.filter, PlanFilter::Hooks | PlanFilter::Servers { .. });
    for kind in [Kind::Hook, Kind::Mcp] {
        if inject_command(kind, settings).is_some() && !injecting {
            desired.holds.kinds.entry(kind).or_insert(Reason::AutoApplyOff);
        }
    }
    // The dispatcher obeys the variable by itself. A pull that one such session starts must not
    // take the hooks from all others.
    if context.machine.switched_on("TEAMAI_HOOKS_DISABLED") && !request.automatic {
        let resources = &mut desired.delivery.resources;
        for hook in resources.extract_if(.., |it| it.address.kind() == Kind::Hook) {
            desired.notices.push(Notice::skipping(&hook.address, "TEAMAI_HOOKS_DISABLED is set"));
        }
        desired.runs.retain(|address, _| address.kind() != Kind::Hook);
    }

    consent.hold_foreign(desired);
    consent.bind_values(selection, desired);

    let approved = ledger.approvals(&context.shared.install)?;
    let is_new = |it: &&Address| approved.get(&it.to_string()) != Some(&desired.runs[*it].version);
    let unapproved: BTreeSet<Address> = desired.runs.keys().filter(is_new).cloned().collect();
    let asks = context.install.config.approvals == Some(Approvals::Executables);
    let (approving, unpinned) =
        (matches!(request.filter, PlanFilter::Waiting(_)), unpinned(selection));
    let mut only = BTreeSet::new();
    for address in &unapproved {
        let source = unpinned.get(address).filter(|_| desired.holds.of(address).is_none());
        let agrees = match asks {
            true => !request.automatic && (!approving || consent.request_for(address).is_some()),
            false if source.is_some() => consent.agrees(address),
            false => continue,
        };
        if let Some(name) = source {
            let what = format!("has new code from the source `{name}`, which is not pinned");
            consent.list(address, what, !agrees);
        }
        match agrees {
            true => _ = only.insert(address.clone()),
            false => consent::hold(desired, address),
        }
    }
    only.extend(consent.approvals.iter().filter(|it| !it.held).map(|it| it.resource.clone()));
    let only = (approving && !consent.takes_branch).then_some(only);
    // What is not applied now needs no dispatcher entry yet.
    for address in only.iter().flat_map(|only| unapproved.difference(only)) {
        consent::hold(desired, address);
    }
    let waiting = desired.runs.keys().filter(|address| desired.holds.of(address).is_some());
    desired.delivery.waiting = waiting.cloned().collect();
    Ok(Unapproved { code: unapproved, only })
}

/// The command that applies this kind, where the team has turned its `autoApply` off.
pub(crate) fn inject_command(kind: Kind, settings: &Settings) -> Option<&'static str> {
    match kind {
        Kind::Hook if !settings.hooks_auto_apply => Some("hooks inject"),
        Kind::Mcp if !settings.mcp_auto_apply => Some("mcp inject"),
        _ => None,
    }
}

/// What comes from a source that follows a branch, with the source's name. Nobody has reviewed it.
pub(crate) fn unpinned<'a>(selection: &Selection<'a>) -> BTreeMap<&'a Address, &'a str> {
    let sources = selection.team.settings.sources.iter().filter(|source| source.pin == Pin::None);
    let from = |name: &'a str| {
        let own = selection.delivered().filter(move |it| it.origin() == Some(name));
        own.map(move |it| (&it.address, name))
    };
    sources.flat_map(|source| from(&source.name)).collect()
}

/// Stops a judged step from changing anything that is held.
pub(crate) fn apply_holds(step: &mut Step, holds: &Blocked) {
    let resource = step.resource();
    if let Some(support) = Support::of(resource) {
        // What a held resource relies on stays, without a word: the resource itself is listed.
        let denies = (support == Support::Hooks).then_some(Kind::Permission);
        let mut served = support.serves().into_iter().chain(denies);
        let Some(kind) = served.find(|kind| holds.touch(*kind) && step.before.is_some()) else {
            return;
        };
        if step.want.is_none()
            || (holds.kinds.get(&kind) == Some(&Reason::Broken)
                && step.observed.found != Found::Nothing)
        {
            step.stay(step.decision.filter(|(action, _)| *action == Action::Hold));
        }
    } else if let Some(reason) = holds.of(resource) {
        match step.action() {
            _ if step.inferred => step.stay(None),
            None | Some(Action::Hold) => {}
            Some(Action::Keep) => step.stay(step.decision),
            Some(_) => step.hold(reason),
        }
    }
}
