//! Lets a model gateway's entries replace the member's own, which the decision table would keep.
//!
//! The record of such an entry holds what it displaced. It is journalled with the write and lasts
//! as long as the entry, so the way back survives a kill and any number of later runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use teamai_base::{Result, access};
use teamai_documents::{Format, Spelling};
use teamai_plans::{Action, Content, Found, Reason};
use teamai_providers::gateways::is_model_choice;
use teamai_schemas::Kind;

use super::observe::{SharedBytes, entry_value, found_value, strictest, value_fingerprint};
use super::step::Step;
use crate::ledger::{Displaced, Earlier, Ledger, Record};

pub(crate) fn is_gateway(step: &Step) -> bool {
    step.kind() == Kind::Model
}

pub(crate) fn tool_of(step: &Step) -> &str {
    step.subject().tools.first().map_or("", String::as_str)
}

fn is_choice(step: &Step) -> bool {
    is_gateway(step) && step.place.entry.as_ref().is_some_and(is_model_choice)
}

fn earlier(step: &Step) -> Option<&Earlier> {
    step.before.as_ref()?.displaced.as_ref()?.entry.as_ref()
}

fn mode_of(record: &Record) -> Option<u32> {
    record.displaced.as_ref()?.mode
}

/// What the member has at the step's place, if that is still what the plan saw.
fn present(step: &Step) -> Option<Earlier> {
    let (entry, format) = (step.place.entry.as_ref()?, strictest([step.subject()]));
    let bytes = SharedBytes::take(&step.place.path).ok()?.bytes?;
    let value = entry_value(format, &bytes, entry)?;
    (found_value(Some(&value), step.subject()) == step.observed.found)
        .then(|| Earlier { spelling: Spelling::of(format, &bytes, entry), value })
}

/// Amends a judged step that has a want. `asked` says that the member is switching its tool now,
/// and `recognised` that what is there came from a switch of which the ledger was lost.
pub(crate) fn take(step: &mut Step, asked: bool, recognised: bool) {
    let Some(desired) = step.desired().cloned() else { return };
    let mut displaced = step.before.as_ref().and_then(|record| record.displaced.clone());
    let unchanged = step.before.as_ref().is_some_and(|old| old.fingerprint == desired.fingerprint);
    let decision = match step.decision {
        Some((Action::Hold, _)) => return,
        None if step.is_settled() => return,
        Some((_, Reason::Edited | Reason::Missing)) if is_choice(step) && unchanged && !asked => {
            None
        }
        Some((Action::Keep, Reason::Edited | Reason::Conflict)) if is_choice(step) => {
            Some((Action::Update, Reason::TeamChanged))
        }
        Some((action, _))
            if step.before.is_none() && step.place.entry.is_some() && action != Action::Create =>
        {
            if !recognised {
                let Some(entry) = present(step) else { return step.hold(Reason::Unreadable) };
                displaced = Some(Box::new(Displaced { entry: Some(entry), mode: None }));
            }
            // Even the member's own copy of the key must end up in a closed file.
            match action == Action::Adopt && (recognised || !desired.holds_secret()) {
                true => step.decision,
                false => Some((Action::Update, Reason::Displaced)),
            }
        }
        Some((Action::Keep, _)) => return step.stay(step.decision),
        decision => decision,
    };
    step.decision = decision;
    step.now = step.writes().then_some(desired.fingerprint);
    step.after = Some(Record { displaced, ..desired });
}

/// Amends a judged step that has no want, so that what its entry displaced comes back.
pub(crate) fn give_back(step: &mut Step) {
    let ours = match step.decision {
        // The member deleted the entry. If its file went too, so did what it displaced.
        None => step.place.path.exists(),
        Some((Action::Delete, _)) => true,
        Some((Action::Forget, Reason::Edited)) => is_choice(step),
        _ => false,
    };
    if !ours || !is_gateway(step) {
        return;
    }
    let (Some(earlier), Some(document)) = (earlier(step), step.subject().document.clone()) else {
        if step.decision.is_some() {
            step.decision = Some((Action::Delete, Reason::NotDelivered));
        }
        return;
    };
    let (value, subject) = (earlier.value.clone(), step.subject());
    let fingerprint = value_fingerprint(&value, subject.resource.kind(), &subject.tools);
    let action =
        if step.observed.found == Found::Nothing { Action::Create } else { Action::Update };
    (step.decision, step.now) = (Some((action, Reason::Restored)), Some(fingerprint));
    step.merged = Some(Content::Entry { value, document });
}

/// For an undo: the member's pick of a model is no edit, so it goes back with the rest.
pub(crate) fn overlook_choices(steps: &mut [Step]) {
    for step in steps.iter_mut().filter(|step| is_choice(step)) {
        if let (Found::Content(found), Some(written)) = (step.observed.found, &mut step.before) {
            written.fingerprint = found;
        }
    }
}

/// A tool is switched or restored whole, or not at all: half of it could pair one gateway's address
/// with another's key.
pub(crate) fn keep_tools_whole(steps: &mut [Step]) {
    let stays = |step: &Step| matches!(step.action(), Some(Action::Keep | Action::Hold));
    let stuck = steps.iter().filter(|step| is_gateway(step) && stays(step));
    let stuck: BTreeSet<String> = stuck.map(|step| tool_of(step).to_owned()).collect();
    let moving = steps.iter_mut().filter(|step| is_gateway(step) && !stays(step));
    moving.filter(|step| stuck.contains(tool_of(step))).for_each(|step| step.stay(None));
}

/// Gives the records of a file that gets a key the permissions that the file had.
pub(crate) fn note_modes(steps: &mut [Step]) {
    let mut modes: BTreeMap<PathBuf, u32> = BTreeMap::new();
    for step in steps.iter().filter(|step| is_gateway(step)) {
        let path = &step.place.path;
        if let Some(mode) = step.before.as_ref().and_then(mode_of) {
            modes.insert(path.clone(), mode);
        } else if step.writes()
            && step.desired().is_some_and(Record::holds_secret)
            && let Some(mode) = access::mode(path)
        {
            modes.entry(path.clone()).or_insert(mode);
        }
    }
    for step in steps.iter_mut().filter(|step| is_gateway(step) && step.writes()) {
        if let (Some(&mode), Some(record)) = (modes.get(&step.place.path), &mut step.after) {
            record.displaced.get_or_insert_default().mode = Some(mode);
        }
    }
}

/// The permissions that a file gets back, if these edits of it end a switch and leave no secret of
/// teamai's there.
pub(crate) fn earlier_mode(steps: &[&Step], ledger: &Ledger) -> Result<Option<u32>> {
    let ending = steps.iter().filter(|step| step.after.as_ref().and_then(mode_of).is_none());
    let Some(mode) = ending.filter_map(|step| mode_of(step.before.as_ref()?)).next() else {
        return Ok(None);
    };
    let records = ledger.all_records()?;
    let untouched = records.iter().filter(|(place, ..)| {
        place.path == steps[0].place.path && steps.iter().all(|step| step.place != *place)
    });
    let mut staying = (untouched.map(|(_, record, _)| record))
        .chain(steps.iter().filter_map(|step| step.after.as_ref()));
    Ok((!staying.any(Record::holds_secret)).then_some(mode))
}

/// The edited document, with each value that came back written as the member had it.
pub(crate) fn respelt(mut bytes: Vec<u8>, format: Format, steps: &[&Step]) -> Vec<u8> {
    for step in steps.iter().filter(|step| step.after.is_none()) {
        let spelling = earlier(step).and_then(|earlier| earlier.spelling.as_ref());
        if let Some((spelling, entry)) = spelling.zip(step.place.entry.as_ref()) {
            bytes = spelling.apply(format, &bytes, entry).unwrap_or(bytes);
        }
    }
    bytes
}
