//! Rules that span several places: a skill is one unit, a removal can make room, a file is
//! edited whole or not at all, and a hook keeps its script.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

use teamai_base::Result;
use teamai_base::lists::grouped;
use teamai_plans::{Action, Found, Reason};
use teamai_providers::Support;
use teamai_schemas::{Address, Kind};

use super::displace;
use super::observe::Observer;
use super::rehearsal::rehearse;
use super::room::{empties, make_room};
use super::step::Step;
use crate::ledger::Ledger;

/// One copy of a resource: its folder in one tool, and its address.
pub fn unit(step: &Step) -> (OsString, Address) {
    (step.subject().root.as_os_str().to_owned(), step.resource().clone())
}

/// Applies all the rules to steps that have been judged one by one.
pub(crate) fn constrain(
    steps: &mut [Step],
    ledger: &Ledger,
    observer: &mut Observer,
) -> Result<()> {
    if steps.iter().any(|step| step.decision.is_some()) {
        drop_old_files(steps);
        make_room(steps, ledger)?;
        rehearse(steps, ledger, observer)?;
        keep_skills_whole(steps);
        displace::keep_tools_whole(steps);
        keep_scripts(steps);
        keep_listed_bridges(steps);
    }
    Ok(())
}

/// The rules for a delivery, which knows what stays of each resource as well as what goes.
pub(crate) fn constrain_delivery(steps: &mut [Step], ledger: &Ledger) -> Result<()> {
    name_moves(steps);
    keep_shared_home_marked(steps, ledger)
}

/// A place that a tool loses while it has the resource in another is a move, and waits for that
/// other place. An entry of teamai's own that comes or goes beside others is a change.
fn name_moves(steps: &mut [Step]) {
    let is_own = |step: &Step| step.kind() == Kind::Builtin;
    let open = |step: &Step| match step.decision {
        Some((Action::Create, Reason::New)) => is_own(step),
        decision => decision == Some((Action::Delete, Reason::NotDelivered)),
    };
    let resources = steps.iter().filter(|step| open(step)).map(|step| step.resource());
    // For each tool that keeps the resource, whether a place of it is held.
    let mut keepers: HashMap<Address, HashMap<String, bool>> =
        resources.map(|resource| (resource.clone(), HashMap::new())).collect();
    for step in steps.iter().filter(|step| !is_own(step) || step.before.is_some()) {
        let Some(record) = step.desired() else { continue };
        let Some(tools) = keepers.get_mut(&record.resource) else { continue };
        for tool in record.tools.iter() {
            *tools.entry(tool.clone()).or_default() |= step.is_held();
        }
    }
    for step in steps.iter_mut().filter(|step| open(step)) {
        let tools = &keepers[step.resource()];
        let held = step.subject().tools.iter().filter_map(|tool| tools.get(tool)).max();
        match (held, step.action()) {
            (Some(_), Some(action)) if is_own(step) => {
                step.decision = Some((action, Reason::TeamChanged))
            }
            (Some(true), _) => step.stay(None),
            (Some(false), _) => step.decision = Some((Action::Delete, Reason::Moved)),
            _ => {}
        }
    }
}

/// Without its mark, a `~/.agents` that outlives teamai's files would pass for an installed tool.
pub(crate) fn keep_shared_home_marked(steps: &mut [Step], ledger: &Ledger) -> Result<()> {
    let is_mark = |step: &Step| step.deletes() && step.is_for(Support::SharedHome);
    let Some(mark) = steps.iter().position(is_mark) else { return Ok(()) };
    let deleted = steps.iter().filter(|step| step.deletes()).map(|step| step.place.path.clone());
    if !empties(&steps[mark].subject().root, &deleted.collect(), ledger)? {
        steps[mark].stay(None);
    }
    Ok(())
}

/// A tool can refuse to start when its config lists a plugin that is gone.
fn keep_listed_bridges(steps: &mut [Step]) {
    let listed: Vec<_> = (steps.iter())
        .filter(|step| step.decision == Some((Action::Hold, Reason::ByHand)))
        .filter(|step| step.want.is_none() && step.is_for(Support::Hooks))
        .map(|step| step.subject().tools.clone())
        .collect();
    for step in steps.iter_mut().filter(|step| step.deletes() && step.place.entry.is_none()) {
        if step.is_for(Support::Hooks) && listed.contains(&step.subject().tools) {
            step.hold(Reason::ByHand);
        }
    }
}

/// A hook may call any team script, and a tool can take a missing one as a refusal of every call.
/// So no script goes while an old hook is held, and no hook arrives while a new script is held.
fn keep_scripts(steps: &mut [Step]) {
    let held = |kind, exists: bool| {
        let mut held = steps.iter().filter(|step| step.kind() == kind && step.is_held());
        Some(held.find(|step| exists == (step.observed.found != Found::Nothing))?.decision?.1)
    };
    let (old_hook, new_script) = (held(Kind::Hook, true), held(Kind::Script, false));
    for step in steps.iter_mut().filter(|step| step.writes()) {
        let reason = match step.action() {
            Some(Action::Delete) => old_hook.filter(|_| step.kind() == Kind::Script),
            _ => new_script.filter(|_| step.kind() == Kind::Hook),
        };
        reason.into_iter().for_each(|reason| step.hold(reason));
    }
}

/// Dropping a file is part of keeping an adopted skill up to date.
fn drop_old_files(steps: &mut [Step]) {
    let spared = |step: &Step| {
        step.decision == Some((Action::Forget, Reason::MembersFirst)) && step.kind() == Kind::Skill
    };
    if !steps.iter().any(spared) {
        return;
    }
    let wanted: HashSet<_> = steps.iter().filter(|step| step.want.is_some()).map(unit).collect();
    for step in steps.iter_mut().filter(|step| spared(step) && wanted.contains(&unit(step))) {
        step.decision = Some((Action::Delete, Reason::TeamChanged));
    }
}

/// Makes the files of each copy of a skill agree, so that no skill ends up half the team's.
fn keep_skills_whole(steps: &mut [Step]) {
    let active = steps.iter().filter(|step| step.decision.is_some() && step.kind() == Kind::Skill);
    let names: HashSet<Address> = active.map(|step| step.resource().clone()).collect();
    let named = steps.iter_mut().filter(|step| names.contains(step.resource()));
    for files in grouped(named.map(|step| (unit(step), step))).into_values() {
        let is_wanted = files.iter().any(|step| step.want.is_some());
        if is_wanted { delivered(files) } else { withdrawn(files) }
    }
}

fn delivered(files: Vec<&mut Step>) {
    let blocks = |step: &&mut Step| match step.decision {
        Some((Action::Keep, reason)) => reason != Reason::Edited,
        decision => matches!(decision, Some((Action::Hold, _))),
    };
    if files.iter().any(blocks) {
        let moves =
            |step: &Step| step.decision.is_some() && (step.writes() || step.after != step.before);
        let moving = files.into_iter().filter(|step| !blocks(step) && moves(step));
        return moving.for_each(|step| step.stay(None));
    }
    let existed = files.iter().any(|step| step.observed.found != Found::Nothing);
    let members_first = was_the_members(&files);
    for step in files {
        if step.deletes() || (existed && step.decision == Some((Action::Create, Reason::New))) {
            step.decision = step.action().map(|action| (action, Reason::TeamChanged));
        }
        if let Some(record) = &mut step.after {
            record.members_first |= members_first;
        }
    }
}

/// Whether the member had the skill first. One file that they added to teamai's copy, and then
/// gave to the team, does not make it so.
fn was_the_members(files: &[&mut Step]) -> bool {
    let known = files.iter().filter(|step| !step.inferred);
    let mut recorded = known.filter_map(|step| step.before.as_ref()).peekable();
    match recorded.peek() {
        Some(_) => recorded.all(|record| record.members_first),
        None => files.iter().any(|step| step.outcome().is_some_and(|record| record.members_first)),
    }
}

fn withdrawn(files: Vec<&mut Step>) {
    if files.iter().all(|step| step.inferred && step.subject().members_first) {
        return files.into_iter().for_each(|step| step.stay(None));
    }
    let held = files.iter().any(|step| step.is_held());
    let left = files.iter().any(|step| {
        matches!(step.decision, Some((Action::Forget, reason)) if reason != Reason::MembersFirst)
    });
    for step in files.into_iter().filter(|step| step.writes()) {
        if held {
            step.stay(None);
        } else if left {
            step.decision = Some((Action::Forget, Reason::RestOfSkill));
        }
    }
}
