//! Takes the member's values out of the entries that must not keep them, held ones included.

use std::cell::LazyCell;

use teamai_base::Error;
use teamai_plans::{Action, Content, Fingerprint, Found, Reason};
use teamai_schemas::Kind;

use super::observe::{Observer, bytes_value, current_bytes, value_bytes, value_fingerprint};
use super::proposal::{Part, PreparedPlan, change};
use super::site::PlanContext;
use super::step::{Step, observe, pair};
use super::sync::target;
use super::{Removal, guard, moves, together};
use crate::copies::{Masked, Stored, blank};
use crate::git::would_commit;
use crate::ledger::{Ledger, Owner, Record, Source};
use crate::{LockedState, Withdrawal};

impl LockedState<'_> {
    /// After the ledger was lost, the entries with values that a delivery would recognise.
    pub(crate) fn unrecorded_values(&self) -> Result<Vec<Step>, Error> {
        let site = PlanContext::new(self.machine, &self.install, &self.ledger.holders()?);
        let mut steps = self.unrecorded(&site, &Removal::Everything, &[]);
        steps.retain(|step| step.subject().holds_secret());
        Ok(steps)
    }

    /// Covers every install. It is no run of any one's, so no undo reverts it.
    pub(crate) fn plan_withdrawal(
        &self,
        withdrawal: &mut Withdrawal,
        new: Option<&str>,
    ) -> Result<PreparedPlan, Error> {
        let holders = self.ledger.holders()?;
        let site = PlanContext::new(self.machine, &self.install, &holders);
        let mut records =
            moves::records(&site, &self.ledger, &Vec::from_iter(holders.iter().map(|it| it.id)))?;
        records.retain(|(_, record, _)| record.holds_secret());
        let mut steps = pair(Vec::new(), records);
        steps.append(&mut withdrawal.unrecorded);
        steps.sort_by(|a, b| a.place.cmp(&b.place));
        steps.dedup_by(|other, step| {
            step.shared |= step.place == other.place;
            step.place == other.place
        });
        let mut observer = Observer::default();
        observe(&mut steps, &mut observer);

        let (name, before) = (withdrawal.name.as_str(), &withdrawal.before);
        let has_it = |masked: &Masked| masked.names().any(|it| it == name);
        // A tool would take such a value for a reference or a command.
        let new = new.filter(|value| !value.contains(['$', '{']) && !value.starts_with('!'));
        let mut unreadable = Vec::new();
        for step in &mut steps {
            let delivered = delivered(&self.ledger, step)?;
            let was_given = delivered.as_ref().map_or(before.get(name).is_none(), has_it);
            let with = |masked: &Masked, value: &str| {
                masked.fill(|it| if it == name { Some(value.to_owned()) } else { before.get(it) })
            };
            match (found(step, before, &holders).filter(has_it), new) {
                (Some(masked), Some(new)) if guard::is_guarded(&step.place.path) => {
                    rewrite(step, with(&masked, new));
                    rebase(step, delivered.and_then(|it| with(&it, new)));
                }
                (Some(masked), _) => take_out(step, with(&masked, &blank(name))),
                (None, _) if was_given && is_as_delivered(step) => {
                    take_out(step, delivered.map(|it| it.blanked()))
                }
                (None, _) if was_given => unreadable.push(step.place.path.clone()),
                (None, _) => {}
            }
        }
        observer.problems.retain(|path, _| unreadable.contains(path));
        steps.retain(Step::writes);
        together::settle(&mut steps, &self.ledger, &mut observer)?;
        let changes = steps.iter().filter_map(change).collect();
        let part = Part { holders: Vec::new(), ..Part::new(&site, steps) };
        let problems = observer.problems.into_values().collect();
        Ok(PreparedPlan::new(target(&site, None), vec![part], changes, observer.notices, problems))
    }
}

/// Amends the steps that would leave a value behind: in an entry that teamai stops tracking, in a
/// file that git would take, or after the member has taken it back.
pub(super) fn settle(
    site: &PlanContext<'_>,
    ledger: &Ledger,
    steps: &mut [Step],
) -> Result<(), Error> {
    let stored = LazyCell::new(|| Stored::read(site.machine));
    for step in steps {
        let stays = step.before.as_ref().is_some_and(Record::holds_secret)
            && matches!(step.sight.found, Found::Content(_))
            && !step.writes()
            && !step.is_settled()
            && step.place.path.metadata().is_ok_and(|file| !file.permissions().readonly());
        let is_left = step.decision == Some((Action::Forget, Reason::Edited)) && !step.shared;
        if !stays || (step.after.is_none() && !is_left) {
            continue;
        }
        let delivered = delivered(ledger, step)?.filter(|_| is_as_delivered(step));
        let is_taken_back = delivered.as_ref().is_some_and(|masked| {
            let now = masked.fill(|name| stored.get(name)).map(|it| Fingerprint::of_bytes(&it));
            !masked.names().any(|name| stored.is_out_of_reach(name))
                && now.map(Source::Content) != step.before.as_ref().map(|it| it.source)
        });
        if is_left || is_taken_back || would_commit(&step.place.path, false) {
            let found = found(step, &stored, &[]).filter(Masked::has_values);
            take_out(step, delivered.or(found).map(|masked| masked.blanked()));
            step.after.take_if(|_| is_left);
        }
    }
    Ok(())
}

fn delivered(ledger: &Ledger, step: &Step) -> Result<Option<Masked>, Error> {
    match step.before.as_ref().map(|record| record.source) {
        Some(Source::Content(hash)) => ledger.masked(hash),
        _ => Ok(None),
    }
}

fn found(step: &Step, stored: &Stored, holders: &[Owner]) -> Option<Masked> {
    let holder = holders.iter().find(|holder| holder.id == step.subject().holder);
    let (bytes, _) = current_bytes(&step.place, step.subject())?;
    Some(stored.mask(&bytes, holder.map_or("", |holder| &holder.team)))
}

fn is_as_delivered(step: &Step) -> bool {
    step.before.as_ref().is_some_and(|it| step.sight.found == Found::Content(it.fingerprint))
}

/// Removes a server that is all teamai's, and gives any other entry the text `blanked`. A gateway
/// without a key would be sent the member's own login.
fn take_out(step: &mut Step, blanked: Option<Vec<u8>>) {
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
    let source = Source::Content(Fingerprint::of_bytes(&value_bytes(&step.place, &value)));
    let content = Content::Entry { value, document: record.document.clone()? };
    Some((Record { fingerprint, source, ..record }, content))
}

/// An entry that the member has edited stays one.
fn rewrite(step: &mut Step, bytes: Option<Vec<u8>>) {
    let Some((record, content)) = entry(step, bytes) else { return };
    if step.sight.found != Found::Content(record.fingerprint) {
        (step.want, step.merged, step.now) = (None, Some(content), Some(record.fingerprint));
        step.after = if is_as_delivered(step) { Some(record) } else { step.before.clone() };
        step.decision = Some((Action::Update, Reason::Withdrawn));
    }
}

/// Takes `bytes` for what was delivered, so that a new value is no change of the team's.
fn rebase(step: &mut Step, bytes: Option<Vec<u8>>) {
    step.want = entry(step, bytes).filter(|_| step.writes());
    step.after = step.desired().cloned().or(step.after.take());
}
