//! One place in a plan, with all that apply needs to know of it.

use std::collections::HashMap;

use teamai_base::FileStat;
use teamai_plans::{Action, Content, Decision, Fingerprint, Found, Place, Reason};
use teamai_providers::Support;
use teamai_schemas::{Address, Kind};

use super::context::{DesiredEntry, key};
use super::observe::{Observed, Observer, Probe};
use crate::ledger::{Record, Records};

/// A place, with what is desired, recorded and found there. It has a want, a record or both.
#[derive(Debug)]
pub struct Step {
    pub place: Place,
    /// The record that is desired, and the content that goes with it.
    pub want: Option<(Record, Content)>,
    pub contested: bool,
    pub before: Option<Record>,
    /// Whether `before` is not in the ledger, but follows from the team's history.
    pub(crate) inferred: bool,
    /// The stat stored with `before`.
    pub stat: Option<FileStat>,
    pub observed: Observed,

    pub decision: Option<Decision>,
    pub after: Option<Record>,
    /// What is written in place of the desired content.
    pub merged: Option<Content>,
    /// The fingerprint of what is written, which differs from `after` for a merge or an undo.
    pub now: Option<Fingerprint>,
    /// Whether other owners own the place too.
    pub shared: bool,
    /// Whether a removal in the same plan must first make room.
    pub late: bool,
    /// For an undo: the mode that the file had, in case it is gone now.
    pub(crate) earlier_mode: Option<u32>,
}

impl Step {
    fn new(place: Place) -> Self {
        Self {
            place,
            want: None,
            contested: false,
            before: None,
            inferred: false,
            stat: None,
            observed: Found::Nothing.into(),
            decision: None,
            after: None,
            merged: None,
            now: None,
            shared: false,
            late: false,
            earlier_mode: None,
        }
    }

    pub fn wanted(want: DesiredEntry) -> Self {
        let DesiredEntry { place, record, content, contested } = want;
        Self { want: Some((record, content)), contested, ..Self::new(place) }
    }

    pub fn recorded(place: Place, record: Record, stat: Option<FileStat>) -> Self {
        Self { before: Some(record), stat, ..Self::new(place) }
    }

    /// With a record that the ledger lacks, and that follows from other evidence.
    pub(crate) fn inferred(place: Place, record: Record) -> Self {
        Self { inferred: true, ..Self::recorded(place, record, None) }
    }

    pub fn desired(&self) -> Option<&Record> {
        self.want.as_ref().map(|(record, _)| record)
    }

    /// The record that names the place's resource, root and tools.
    pub fn subject(&self) -> &Record {
        let record = self.desired().or(self.before.as_ref());
        record.expect("both constructors give a step a want or a record")
    }

    pub(crate) fn resource(&self) -> &Address {
        &self.subject().resource
    }

    pub(crate) fn kind(&self) -> Kind {
        self.resource().kind()
    }

    /// Whether it is about this part of teamai's own.
    pub(crate) fn is_for(&self, support: Support) -> bool {
        Support::of(self.resource()) == Some(support)
    }

    /// What the place holds, if that is content.
    pub(crate) fn found(&self) -> Option<Fingerprint> {
        if let Found::Content(found) = self.observed.found { Some(found) } else { None }
    }

    /// Whether the place holds what this record says.
    pub(crate) fn finds(&self, record: &Record) -> bool {
        self.observed.found == Found::Content(record.fingerprint)
    }

    pub(crate) fn deletes(&self) -> bool {
        self.action() == Some(Action::Delete)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.action() == Some(Action::Hold)
    }

    /// What to write. `None` for a removal.
    pub fn content(&self) -> Option<&Content> {
        self.merged.as_ref().or(self.want.as_ref().map(|(_, content)| content))
    }

    pub fn action(&self) -> Option<Action> {
        self.decision.map(|(action, _)| action)
    }

    /// Whether it is about what stands where teamai's own program belongs, as the npm release's script does.
    pub(crate) fn is_at_program_path(&self) -> bool {
        self.place.path.ends_with("bin/teamai") && self.kind() == Kind::Builtin
    }

    pub fn writes(&self) -> bool {
        self.action().is_some_and(Action::writes)
    }

    /// Whether all three states agree, which is so for nearly every place in nearly every run.
    pub(crate) fn is_settled(&self) -> bool {
        let (Some(want), Some(before)) = (self.desired(), &self.before) else { return false };
        self.finds(want)
            && (want.fingerprint, want.source, want.owner, None)
                == (before.fingerprint, before.source, before.owner, before.wants)
            && (&want.resource, &want.tools, &want.document)
                == (&before.resource, &before.tools, &before.document)
            && !self.contested
    }

    /// Leaves the place, and its record, exactly as they are.
    pub(crate) fn stay(&mut self, decision: Option<Decision>) {
        (self.decision, self.after, self.now) =
            (decision, self.before.clone().filter(|_| !self.inferred), None);
    }

    pub fn hold(&mut self, reason: Reason) {
        self.stay(Some((Action::Hold, reason)));
    }

    /// The record that stands once the plan is applied.
    pub fn outcome(&self) -> Option<&Record> {
        let stays = self.decision.is_none() && self.is_settled();
        if stays { self.before.as_ref() } else { self.after.as_ref() }
    }
}

/// Matches wants with records by place. The order of the wants is kept.
pub(crate) fn pair(wants: Vec<DesiredEntry>, records: Records) -> Vec<Step> {
    let wanted: HashMap<_, usize> =
        wants.iter().enumerate().map(|(index, want)| (key(&want.place), index)).collect();
    let partners: Vec<Option<usize>> =
        records.iter().map(|(place, ..)| wanted.get(&key(place)).copied()).collect();
    let mut steps: Vec<Step> = wants.into_iter().map(Step::wanted).collect();
    for ((place, record, stat), partner) in records.into_iter().zip(partners) {
        match partner {
            Some(index) => (steps[index].before, steps[index].stat) = (Some(record), stat),
            None => steps.push(Step::recorded(place, record, stat)),
        }
    }
    steps
}

/// Takes the stat from each record of a whole file that no longer has it.
pub(crate) fn without_stale_stats(mut records: Records) -> Records {
    for (place, _, stat) in records.iter_mut().filter(|(place, ..)| place.entry.is_none()) {
        let now = || place.path.symlink_metadata().ok().map(|file| FileStat::of(&file));
        stat.take_if(|old| now() != Some(*old));
    }
    records
}

/// [`observe`] after [`without_stale_stats`]: a file that kept its stat needs no second look.
pub(crate) fn observe_changed(steps: &mut [Step], observer: &mut Observer) {
    let mut unseen = Vec::new();
    for step in steps {
        match (&step.before, step.stat, &step.place.entry) {
            (Some(before), stat @ Some(_), None) => {
                step.observed = Observed { found: Found::Content(before.fingerprint), stat };
            }
            _ => unseen.push(step),
        }
    }
    observe(unseen, observer);
}

/// Fills in what is found at each step's place.
pub(crate) fn observe<'a>(steps: impl IntoIterator<Item = &'a mut Step>, observer: &mut Observer) {
    let mut steps: Vec<&mut Step> = steps.into_iter().collect();
    let probes = steps.iter().map(|step| {
        let known = step.stat.zip(step.before.as_ref().map(|record| record.fingerprint));
        Probe { place: &step.place, subject: step.subject(), known }
    });
    let observations = observer.look(&Vec::from_iter(probes));
    steps.iter_mut().zip(observations).for_each(|(step, observed)| step.observed = observed);
}
