//! Takes the member's values out of the entries that must not keep them, held ones included.

use std::cell::LazyCell;

use teamai_base::Result;
use teamai_plans::{Action, Content, Fingerprint, Reason};
use teamai_schemas::Kind;

use super::judge::Judge;
use super::observe::{bytes_value, current_bytes, value_bytes, value_fingerprint};
use super::step::Step;
use crate::ledger::{Ledger, Masked, Owner, Record, Stored, TextRef};
use crate::repo::would_commit;

/// Amends the steps that would leave a value behind: in an entry that teamai stops tracking, in a
/// file that git would take, or after the member has taken it back.
pub(crate) fn take_out_values(judge: &Judge<'_>, steps: &mut [Step]) -> Result<()> {
    let stored = LazyCell::new(|| Stored::read(judge.context.machine));
    for step in steps {
        let stays = step.before.as_ref().is_some_and(Record::holds_secret)
            && step.found().is_some()
            && !step.writes()
            && !step.is_settled()
            && step.place.path.metadata().is_ok_and(|file| !file.permissions().readonly());
        let is_left = step.decision == Some((Action::Forget, Reason::Edited)) && !step.shared;
        if !stays || (step.after.is_none() && !is_left) {
            continue;
        }
        let delivered = delivered(judge.texts.ledger, step)?.filter(|_| is_as_delivered(step));
        let is_taken_back = delivered.as_ref().is_some_and(|masked| {
            let now = masked.fill(|name| stored.get(name)).map(|it| Fingerprint::of_bytes(&it));
            !masked.names().any(|name| stored.is_out_of_reach(name))
                && now.map(TextRef::Content) != step.before.as_ref().map(|it| it.source)
        });
        if is_left || is_taken_back || would_commit(&step.place.path, false) {
            let found = found(step, &stored, &[]).filter(Masked::has_values);
            take_out(step, delivered.or(found).map(|masked| masked.blanked()));
            step.after.take_if(|_| is_left);
        }
    }
    Ok(())
}

pub(crate) fn delivered(ledger: &Ledger, step: &Step) -> Result<Option<Masked>> {
    step.before.as_ref().and_then(Record::content).map_or(Ok(None), |hash| ledger.masked(hash))
}

pub(crate) fn found(step: &Step, stored: &Stored, owners: &[Owner]) -> Option<Masked> {
    let owner = owners.iter().find(|owner| owner.id == step.subject().owner);
    let (bytes, _) = current_bytes(&step.place, step.subject())?;
    Some(stored.mask(&bytes, owner.map_or("", |owner| &owner.team)))
}

pub(crate) fn is_as_delivered(step: &Step) -> bool {
    step.before.as_ref().is_some_and(|it| step.finds(it))
}

/// Removes a server that is all teamai's, and gives any other entry the text `blanked`. A gateway
/// without a key would be sent the member's own login.
pub(crate) fn take_out(step: &mut Step, blanked: Option<Vec<u8>>) {
    let is_ours = |record: &Record| record.resource.kind() == Kind::Mcp && !record.members_first;
    if is_as_delivered(step) && step.before.as_ref().is_some_and(is_ours) {
        (step.want, step.merged, step.after, step.now) = (None, None, None, None);
        step.decision = Some((Action::Delete, Reason::Withdrawn));
    } else {
        rewrite(step, blanked);
    }
}

/// An entry as `bytes` spell it, with the record that it would have if it were delivered.
fn entry(step: &Step, bytes: Option<Vec<u8>>) -> Option<(Record, Content)> {
    let (value, record) = (bytes_value(&step.place, &bytes?)?, step.before.clone()?);
    let fingerprint = value_fingerprint(&value, record.resource.kind(), &record.tools);
    let source = TextRef::Content(Fingerprint::of_bytes(&value_bytes(&step.place, &value)));
    let content = Content::Entry { value, document: record.document.clone()? };
    Some((Record { fingerprint, source, ..record }, content))
}

/// An entry that the member has edited stays one.
pub(crate) fn rewrite(step: &mut Step, bytes: Option<Vec<u8>>) {
    let Some((record, content)) = entry(step, bytes) else { return };
    if !step.finds(&record) {
        (step.want, step.merged, step.now) = (None, Some(content), Some(record.fingerprint));
        step.after = if is_as_delivered(step) { Some(record) } else { step.before.clone() };
        step.decision = Some((Action::Update, Reason::Withdrawn));
    }
}

/// Takes `bytes` for what was delivered, so that a new value is no change of the team's.
pub(crate) fn rebase(step: &mut Step, bytes: Option<Vec<u8>>) {
    step.want = entry(step, bytes).filter(|_| step.writes());
    step.after = step.desired().cloned().or(step.after.take());
}
