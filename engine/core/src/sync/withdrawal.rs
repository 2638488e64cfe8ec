//! Leaves no copy of a value that the member has taken back.
//!
//! Only a tool's config ever gets a value: the ledger keeps such an entry with names in the place
//! of values (`mask`), and a backup goes without it (`backups`). A [`Withdrawal`] cleans the configs.

use teamai_base::{Machine, Result, disk};
use teamai_plans::Plan;

use super::prepared::PreparedPlan;
use super::removal::Removal;
use super::{LockedState, Planner};
use crate::apply::{OnProgress, clean_earlier_release};
use crate::install::{Install, SecretStorage, Secrets};
use crate::ledger::{Masked, Records, Stored, blank};
use crate::plan::withdraw::{delivered, found, is_as_delivered, rebase, rewrite, take_out};
use crate::plan::{Observer, PlanPart, Step, guard, moves, observe, pair, together};

/// A stored value as it is before the member forgets or replaces it.
pub struct Withdrawal {
    key: String,
    /// Its name among `before`.
    pub name: String,
    pub before: Stored,
    /// False for the member's value of a plain variable, which any text may hold by chance.
    pub is_secret: bool,
    /// The entries with values that a lost ledger knew of.
    unrecorded: Vec<Step>,
}

impl Withdrawal {
    /// `None` if nothing is stored under `key`.
    pub fn begin(
        machine: &Machine,
        secrets: &Secrets,
        key: &str,
        progress: OnProgress<'_>,
    ) -> Option<Self> {
        secrets.kept(key)?;
        // Once the value is gone, nothing would tell such an entry from one of the member's own.
        let unrecorded = Install::all(machine).into_iter().flatten().filter_map(|install| {
            let state = LockedState::open(machine, &install, progress).ok()?;
            state.planning(|it| it.unrecorded_values()).ok()
        });
        let (unrecorded, before) = (unrecorded.flatten().collect(), Stored::read(machine));
        let (name, key) = (secrets.account(key), key.to_owned());
        Some(Self { key, name, before, is_secret: true, unrecorded })
    }

    /// Takes the value out of every config, in any scope, or puts the one that `secrets` now has in
    /// its place. Returns what that changed, if any team is joined.
    pub fn finish(
        mut self,
        machine: &Machine,
        secrets: &Secrets,
        progress: OnProgress<'_>,
    ) -> Result<Option<Plan>> {
        let (old, new) = (self.before.get(&self.name), secrets.get(&self.key));
        if old.is_some() && old == new {
            return Ok(None);
        }
        // For a variable, a tool may get a reference, which is for a pull to decide.
        let new =
            new.filter(|_| !matches!(secrets.kept(&self.key), Some(SecretStorage::Variable(_))));
        let (name, old) = (self.name.clone(), old.filter(|_| self.is_secret));
        let clean = |bytes: &[u8]| crate::apply::without(bytes, (&name, old.as_ref()?));

        let mut plan = None;
        // Any install will do, since all share the ledger.
        if let Some(install) = Install::all(machine).into_iter().min_by_key(Result::is_err) {
            let state = LockedState::open(machine, &install?, progress)?;
            clean_earlier_release(machine, &state.ledger, || self.before.clone())?;
            // Records move first, since this plan cannot be made twice.
            state.planning(|it| it.all_records().map(drop))?;
            let prepared = state.planner().plan_withdrawal(&mut self, new.as_deref())?;
            plan = Some(state.apply(prepared, "env unset")?.plan);
            state.ledger.drop_images(&|bytes| clean(bytes).is_some())?;
            state.ledger.compact()?;
        }
        let data = machine.data();
        let crews = disk::entries(&data.join("crews")).map(|crew| crew.path().join("before"));
        for path in crews.chain([data.join("backups"), data.join("ledger.damaged")]) {
            crate::apply::rewrite(&path, &clean)?;
        }
        Ok(plan)
    }
}

impl Planner<'_> {
    /// After the ledger was lost, the entries with values that a delivery would recognise.
    fn unrecorded_values(&self) -> Result<Vec<Step>> {
        let mut steps = self.unrecorded(&self.context()?, &Removal::Everything, &[]);
        steps.retain(|step| step.subject().holds_secret());
        Ok(steps)
    }

    fn all_records(&self) -> Result<Records> {
        let context = self.context()?;
        let owners = Vec::from_iter(context.owners.iter().map(|it| it.id));
        moves::records(&context, self.ledger, &owners)
    }

    /// Covers every install. It is no run of any one's, so no undo reverts it.
    fn plan_withdrawal(
        &self,
        withdrawal: &mut Withdrawal,
        new: Option<&str>,
    ) -> Result<PreparedPlan> {
        let (context, mut records) = (self.context()?, self.all_records()?);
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
            let delivered = delivered(self.ledger, step)?;
            let was_given = delivered.as_ref().map_or(before.get(name).is_none(), has_it);
            let with = |masked: &Masked, value: &str| {
                masked.fill(|it| if it == name { Some(value.to_owned()) } else { before.get(it) })
            };
            match (found(step, before, &context.owners).filter(has_it), new) {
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
        together::constrain(&mut steps, self.ledger, &mut observer)?;
        let part = PlanPart { owners: Vec::new(), ..PlanPart::new(&context, steps) };
        Ok(PreparedPlan::of_part(&context, "", part, observer))
    }
}
