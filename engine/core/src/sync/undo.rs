//! Plans the reverse of the last apply. What that run wrote takes the place of the record, and its
//! before-images take the place of the team, so later edits are respected like any others.

use std::cell::LazyCell;

use teamai_base::{Error, Result, lists};
use teamai_plans::{Action, Content, Fingerprint, Found, Notice, Reason};
use teamai_providers::Files;
use teamai_schemas::Kind;

use super::Planner;
use super::prepared::PreparedPlan;
use crate::ledger::{Image, Logged, Record, Stored, TextRef};
use crate::plan::{
    DesiredEntry, Judge, PlanPart, ResourceFlags, Step, Texts, bytes_value, displace, guard, moves,
    observe, together,
};

/// The member's values, read if a step needs them.
type Lazy<'a> = LazyCell<Stored, &'a dyn Fn() -> Stored>;

impl Planner<'_> {
    pub(crate) fn plan_undo(&self) -> Result<PreparedPlan> {
        let context = &self.context()?;
        let runs = self.ledger.runs(context.local.id)?;
        let run = runs.iter().find(|run| !run.undone && run.reverts.is_none());
        let run = run.ok_or_else(|| {
            Error::failed("there is nothing to undo here", "`teamai history` lists past applies.")
        })?;
        let too_old = || {
            let help = "Only recent runs keep what they replaced.";
            Error::failed(format!("run {} is too old to undo", run.id), help)
        };
        let mut logged = self.ledger.steps(run.id)?.ok_or_else(too_old)?;
        moves::follow(context, self.ledger, &mut logged)?;

        let read = || Stored::read(self.machine);
        let stored: Lazy<'_> = LazyCell::new(&read);
        let mut observer = self.observer();
        observer.notices.extend(self.leave_out_former_values(&mut logged, &stored)?);
        let steps = logged.iter().map(|logged| self.reverse(logged, &stored));
        let mut steps = steps.collect::<Option<Vec<_>>>().ok_or_else(too_old)?;
        observe(&mut steps, &mut observer);
        super::takeover::free_the_link(context, &mut steps);
        displace::overlook_choices(&mut steps);
        let owners = steps.iter().map(|step| step.subject().owner);
        let own = lists::distinct(context.owner_ids().into_iter().chain(owners));
        let texts = Texts { ledger: self.ledger, blobs: None };
        let judge = Judge { context, texts, own: &own, tracked: &|path| context.tracked(path) };
        for (step, _) in steps.iter_mut().zip(&logged).filter(|(_, it)| it.write.is_some()) {
            judge.judge(step, ResourceFlags::default(), &mut observer)?;
            if matches!(step.action(), Some(Action::Merge | Action::Keep)) && step.before.is_some()
            {
                // As a conflict, it keeps the rest of its skill from going back without it.
                step.stay(Some((Action::Keep, Reason::Conflict)));
            }
        }
        together::constrain(&mut steps, self.ledger, &mut observer)?;
        together::keep_shared_home_marked(&mut steps, self.ledger)?;

        for (step, logged) in steps.iter_mut().zip(&logged) {
            let restored =
                step.desired().map_or(Found::Nothing, |it| Found::Content(it.fingerprint));
            step.decision = match step.decision {
                Some((action, Reason::TeamChanged)) if action != Action::Update => step.decision,
                Some((action, _)) if action.writes() => Some((action, Reason::Undo)),
                Some((Action::Adopt, _)) => None,
                // The team still delivers it, so the record stays as the base of later merges.
                Some((_, Reason::Conflict | Reason::Edited)) => {
                    Some((Action::Keep, Reason::Edited))
                }
                Some((_, Reason::RestOfSkill)) => Some((Action::Keep, Reason::RestOfSkill)),
                other => other,
            };
            // An undo that was cut short may have put a folder where the run had put a file.
            let gone = restored == Found::Nothing && step.observed.found == Found::Obstacle;
            if gone {
                step.decision = None;
            }
            let reverted = match logged.write {
                Some(_) => step.writes() || step.observed.found == restored || gone,
                // Adopting changed no file, and what it learnt of who came first cannot be learnt again.
                None => logged.before.is_some(),
            };
            // The judge saw what the run meant to write; the journal needs the record as it stands.
            let standing = self.ledger.records_at(&step.place)?.remove(&step.subject().owner);
            step.after = match step.action() {
                _ if reverted => logged.before.clone(),
                Some(Action::Forget) => None,
                _ => standing.clone(),
            };
            step.inferred = standing.is_none() && step.after.is_some() && !step.writes();
            step.before = standing.or(step.before.take());
        }

        guard::keep_needed(&judge, &mut steps)?;

        let name = self.install.team().map(|it| it.team.settings.name).unwrap_or_default();
        let mut part = PlanPart::new(context, steps);
        if let Some(local) = part.owners.last_mut() {
            local.undone = true;
        }
        let mut prepared = PreparedPlan::of_part(context, &name, part, observer);
        for change in prepared.plan.changes.iter_mut().filter(|it| it.reason == Reason::TeamChanged)
        {
            change.detail = Some(Reason::Undo.words().to_owned());
        }
        Ok(PreparedPlan { reverts: Some(run.id), ..prepared })
    }

    /// A before-image, with the member's values in it. `None` once one of those has changed.
    fn image(&self, hash: Fingerprint, stored: &Lazy<'_>) -> Option<Vec<u8>> {
        self.ledger.content(hash).ok()?.or_else(|| {
            let filled = self.ledger.masked(hash).ok()??.fill(|name| stored.get(name));
            filled.filter(|bytes| Fingerprint::of_bytes(bytes) == hash)
        })
    }

    /// Amends a run's steps for the values that the member has forgotten or replaced since. What
    /// held one does not come back, nor does it get the new one, which may be for another host.
    fn leave_out_former_values(
        &self,
        steps: &mut Vec<Logged>,
        stored: &Lazy<'_>,
    ) -> Result<Vec<Notice>> {
        let (mut notices, mut gateways) = (Vec::new(), Vec::new());
        for mut step in std::mem::take(steps) {
            let Some((subject, write)) = step.subject().cloned().zip(step.write.as_mut()) else {
                steps.push(step);
                continue;
            };
            // A new value in its place is no edit of the member's.
            if subject.holds_secret() && write.now.is_some() {
                let standing = self.ledger.records_at(&step.place)?.remove(&subject.owner);
                let is_swapped =
                    subject.content().is_some_and(|it| self.image(it, stored).is_none());
                write.now = standing.filter(|_| is_swapped).map(|it| it.fingerprint).or(write.now);
            }
            let had_value = step.before.as_ref().is_some_and(Record::holds_secret);
            let is_former = |image: &Image| {
                (had_value || self.ledger.masked(image.content).is_ok_and(|it| it.is_some()))
                    && self.image(image.content, stored).is_none()
            };
            if write.was.as_ref().is_some_and(is_former) {
                let why = "held a value that you no longer have stored, so it does not come back";
                notices.push(Notice::skipping(&subject.resource, why));
                gateways.extend((subject.resource.kind() == Kind::Model).then_some(subject.tools));
                if write.now.is_none() || !had_value {
                    continue;
                }
                (write.was, step.before) = (None, None);
            }
            steps.push(step);
        }
        // Half a gateway could pair one address with another's key.
        steps.retain(|step| {
            step.subject()
                .is_none_or(|it| it.resource.kind() != Kind::Model || !gateways.contains(&it.tools))
        });
        notices.dedup_by(|a, b| a.resource == b.resource);
        Ok(notices)
    }

    /// `None` if a before-image is gone.
    fn reverse(&self, logged: &Logged, stored: &Lazy<'_>) -> Option<Step> {
        let (subject, place) = (logged.subject()?, logged.place.clone());
        let Some(write) = &logged.write else {
            return Some(Step::recorded(place, subject.clone(), None));
        };
        let holding = |fingerprint| Record { fingerprint, members_first: false, ..subject.clone() };
        let written = write.now.map(holding);
        let Some(image) = &write.was else { return Some(Step::recorded(place, written?, None)) };
        // It takes its privacy from the entry that comes back.
        let subject = logged.before.as_ref().filter(|it| it.holds_secret()).unwrap_or(subject);
        let bytes = self.image(image.content, stored)?;
        let content = match subject.document.clone() {
            Some(document) => Content::Entry { value: bytes_value(&place, &bytes)?, document },
            None => Content::Bytes { bytes: bytes.into(), executable: image.executable },
        };
        let (fingerprint, source) = (image.fingerprint, TextRef::Content(image.content));
        let record = Record { fingerprint, source, ..subject.clone() };
        let mut step = Step::wanted(DesiredEntry { place, record, content, contested: false });
        (step.before, step.earlier_mode) = (written, image.mode);
        Some(step)
    }
}
