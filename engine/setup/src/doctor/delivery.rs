//! Whether each tool holds each kind of resource as the team has it.

use std::collections::{BTreeMap, BTreeSet};

use teamai_base::CheckFailure;
use teamai_base::lists::grouped;
use teamai_core::plan::Step;
use teamai_plans::{Action, Reason};
use teamai_providers::gates::{remedy, without_consent};
use teamai_providers::{Route, Support, routes};
use teamai_schemas::{Address, Kind, listed};

use super::report::{Diagnosis, NoteKind};
use super::{CheckContext, PULL};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let routes = routes(context.facts);
    for tool in context.tools.iter().map(|tool| tool.id()) {
        for (kind, steps) in by_kind(context.steps_of(tool)) {
            let faults = faults(&steps, Some(tool), report);
            report.receives(tool, kind.plural(), faults);
        }
        left_out(context, tool, routes.get(tool).map_or(&[], Vec::as_slice), report);
    }
    let teams = context.steps.iter().filter(|step| {
        step.subject().tools.is_empty() && step.subject().resource.kind() != Kind::Builtin
    });
    for (kind, steps) in by_kind(teams) {
        let faults = faults(&steps, None, report);
        // Only a secret's name is delivered. Whether it has a value is a note.
        let what = if kind == Kind::Secret { "names of the secrets" } else { &kind.plural() };
        report.check(&format!("the {what} are in place"), faults);
    }
    for tool in
        context.site.chosen_tools().iter().filter(|tool| !context.facts.tools.contains(&tool.id()))
    {
        let message = "gets nothing: toolPaths in teamai.yaml leaves it out";
        report.note(NoteKind::Note, Some(tool.id()), message, None);
    }
}

/// What teamai adds so that a kind works counts as that kind.
fn by_kind<'s>(steps: impl Iterator<Item = &'s Step>) -> BTreeMap<Kind, Vec<&'s Step>> {
    let steps = steps.filter(|step| step.want.is_some() || step.decision.is_some());
    grouped(steps.filter_map(|step| {
        let address = &step.subject().resource;
        Some((Support::of(address).map_or(Some(address.kind()), Support::serves)?, step))
    }))
}

/// What is the member's own choice becomes a note.
fn faults(
    steps: &[&Step],
    tool: Option<&'static str>,
    report: &mut Diagnosis,
) -> Vec<CheckFailure> {
    let groups = grouped(steps.iter().filter_map(|step| Some((step.decision?, *step))));
    let mut faults = Vec::new();
    for ((action, reason), steps) in groups {
        let addresses: BTreeSet<&Address> = steps.iter().map(|s| &s.subject().resource).collect();
        let (names, why) = (listed(&addresses), reason.words());
        let builtin = steps.iter().find(|step| step.subject().resource.kind() == Kind::Builtin);
        let consent = steps.iter().find_map(|step| {
            Some(format!("; {} in {}", without_consent(&step.place)?, step.place.path.display()))
        });
        let fault = |message: String, fix: &str| {
            CheckFailure::new(message + consent.as_deref().unwrap_or_default(), fix)
        };
        let mut note = |weight, message: String, fix| {
            let subject = if tool.is_some() { "" } else { "this machine " };
            report.note(weight, tool, format!("{subject}{message}"), fix);
        };
        match (action, reason, builtin) {
            (Action::Create, ..) => faults.push(fault(format!("missing: {names}"), PULL)),
            (Action::Delete, ..) => faults.push(fault(format!("to be removed: {names}"), PULL)),
            _ if action.writes() => faults.push(fault(format!("out of date: {names}"), PULL)),
            (Action::Keep, _, Some(step)) if step.want.is_some() => {
                let message = format!("{} does not have teamai's entry", step.place.path.display());
                let fix = format!("Run `teamai apply --replace {}`.", step.subject().resource);
                faults.push(fault(format!("{message} ({why})"), &fix));
            }
            (Action::Keep, Reason::RestOfSkill, _) => {}
            (Action::Keep, ..) => {
                let fix = "`teamai apply --replace ADDRESS` takes the team's, with a backup.";
                note(NoteKind::Note, format!("has your version of {names} ({why})"), Some(fix));
            }
            (Action::Hold, Reason::NeedsApproval, _) => {
                let fix = "See it with `teamai approve --dry-run`, then run `teamai approve`.";
                note(NoteKind::Step, format!("gets {names} once you approve"), Some(fix));
            }
            (Action::Hold, Reason::AutoApplyOff, _) => {
                let servers = addresses.iter().any(|address| address.kind() == Kind::Mcp);
                let fix =
                    if servers { "Run `teamai mcp inject`." } else { "Run `teamai hooks inject`." };
                note(NoteKind::Step, format!("waits for {names}, since {why}"), Some(fix));
            }
            // The plan has a notice that says which.
            (Action::Hold, Reason::Unavailable, _) => {}
            (Action::Hold, ..) => {
                let fix = match reason {
                    Reason::Broken => "Correct the team's file, then run `teamai pull`.",
                    Reason::NoGateway => "`teamai plan` says what it lacks.",
                    Reason::Contested => {
                        "`teamai plan -v` names the place. Rename one of the two, or serve only one tool that reads it."
                    }
                    _ => "Correct the file that `teamai plan` names, then run `teamai pull`.",
                };
                faults.push(CheckFailure::new(format!("held: {names} ({why})"), fix));
            }
            _ => {}
        }
    }
    faults
}

/// What the tool does not get, and why.
fn left_out(
    context: &CheckContext<'_>,
    tool: &'static str,
    routes: &[Route],
    report: &mut Diagnosis,
) {
    let mut skipped: BTreeMap<&str, BTreeSet<&Address>> = BTreeMap::new();
    let own = |ids: &[String]| ids.iter().any(|id| id == tool);
    for notice in context.plan.notices.iter().filter(|notice| notice.skipped && own(&notice.tools))
    {
        skipped.entry(&notice.message).or_default().extend(&notice.resource);
    }
    let lacking = grouped(routes.iter().filter_map(|it| Some((it.why_not.as_deref()?, it.kind))));
    for (why, kinds) in lacking {
        let names = listed(kinds.iter().map(|kind| kind.plural()));
        if let Some(fix) = remedy(why) {
            let held = skipped.remove(why).map(|held| format!("; held: {}", listed(held)));
            let message = format!("{why}{}", held.unwrap_or_default());
            report.receives(tool, names, vec![CheckFailure::new(message, fix)]);
        } else if why.contains("not known") {
            let weight =
                if skipped.remove(why).is_some() { NoteKind::Note } else { NoteKind::Detail };
            report.note(weight, Some(tool), format!("gets no {names}: {why}"), None);
        }
    }
    let hooks = Support::Hooks.address();
    for (why, addresses) in skipped {
        if addresses.contains(&hooks) {
            let entries = context.steps_of(tool).filter(|step| step.subject().resource == hooks);
            let mut paths =
                entries.filter(|s| s.place.entry.is_some()).map(|step| &step.place.path);
            let config = paths.find(|path| !path.starts_with(context.facts.data));
            let config = config.map_or("its config".to_owned(), |path| path.display().to_string());
            let fault = CheckFailure::new(format!("it {why}"), format!("Change that in {config}."));
            report.receives(tool, Kind::Hook.plural(), vec![fault]);
        } else {
            let message = format!("is without {}: {why}", listed(&addresses));
            report.note(NoteKind::Detail, Some(tool), message, None);
        }
    }
}
