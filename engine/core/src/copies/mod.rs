//! Leaves no copy of a value that the member has taken back.
//!
//! Only a tool's config ever gets a value: the ledger keeps such an entry with names in the place
//! of values (`mask`), and a backup goes without it (`files`). A [`Withdrawal`] sees to the configs.

mod earlier;
mod files;
mod mask;

use teamai_base::{Error, Machine};
use teamai_plans::Plan;

use crate::{Install, LockedState, Progress, SecretStorage, Secrets};

pub(crate) use self::earlier::clean_earlier_release;
pub(crate) use self::files::{backup_of, without_values};
pub(crate) use self::mask::{Masked, Stored, blank};

/// A stored value as it is before the member forgets or replaces it.
pub struct Withdrawal {
    key: String,
    /// Its name among `before`.
    pub(crate) name: String,
    pub(crate) before: Stored,
    /// False for the member's value of a plain variable, which any text may hold by chance.
    pub is_secret: bool,
    /// The entries with values that a lost ledger knew of.
    pub(crate) unrecorded: Vec<crate::plan::Step>,
}

type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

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
            LockedState::open(machine, &install, progress).ok()?.unrecorded_values().ok()
        });
        let (unrecorded, before) = (unrecorded.flatten().collect(), Stored::read(machine));
        Some(Self {
            key: key.to_owned(),
            name: secrets.account(key),
            before,
            is_secret: true,
            unrecorded,
        })
    }

    /// Takes the value out of every config, in any scope, or puts the one that `secrets` now has in
    /// its place. Returns what that changed, if any team is joined.
    pub fn finish(
        mut self,
        machine: &Machine,
        secrets: &Secrets,
        progress: OnProgress<'_>,
    ) -> Result<Option<Plan>, Error> {
        let (old, new) = (self.before.get(&self.name), secrets.get(&self.key));
        if old.is_some() && old == new {
            return Ok(None);
        }
        // For a variable, a tool may get a reference, which is for a pull to decide.
        let new =
            new.filter(|_| !matches!(secrets.kept(&self.key), Some(SecretStorage::Variable(_))));
        let (name, old) = (self.name.clone(), old.filter(|_| self.is_secret));
        let clean = |bytes: &[u8]| files::without(bytes, (&name, old.as_ref()?));

        let mut plan = None;
        // Any install will do, since all share the ledger.
        if let Some(install) = Install::all(machine).into_iter().min_by_key(Result::is_err) {
            let session = LockedState::open(machine, &install?, progress)?;
            clean_earlier_release(machine, &session.ledger, || self.before.clone())?;
            let proposal = session.plan_withdrawal(&mut self, new.as_deref())?;
            plan = Some(session.apply(proposal, "env unset")?.plan);
            session.ledger.drop_images(&|bytes| clean(bytes).is_some())?;
            session.ledger.compact()?;
        }
        let data = machine.data();
        let crews = files::inside(&data.join("crews")).map(|crew| crew.join("before"));
        for path in crews.chain([data.join("backups"), data.join("ledger.damaged")]) {
            files::rewrite(&path, &clean)?;
        }
        Ok(plan)
    }
}
