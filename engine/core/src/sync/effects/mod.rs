//! What a plan does that is no file write: installing packages, and the team's script after a pull.
//!
//! Neither runs while the home's lock is held, since either can take minutes or call teamai.

mod installer;
pub(crate) mod lock;
pub(crate) mod packages;
pub(crate) mod post_pull;

use teamai_base::Result;
use teamai_plans::{EffectState, Fingerprint};

use self::packages::Packages;
use super::Planner;
use super::prepared::PreparedPlan;
use crate::plan::{PlanFilter, Request};

impl Planner<'_> {
    /// Adds the effects to the plan of a delivery.
    pub(super) fn add_effects(&self, prepared: &mut PreparedPlan, request: &Request) -> Result<()> {
        if !self.install.agreed() {
            return Ok(());
        }
        self.add_post_pull(prepared, request)?;
        if let (PlanFilter::Everything, Some(revision)) = (&request.filter, &prepared.revision) {
            let plan = &mut prepared.plan;
            let claude = plan.target.tools.iter().any(|tool| tool == "claude");
            let missing = Packages::of(self.machine, self.install).missing(&revision.team, claude);
            for mut effect in missing {
                effect.set(EffectState::Deferred, "");
                plan.effects.push(effect);
            }
        }
        Ok(())
    }
}

/// One fingerprint for a list, whatever its parts hold.
fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Fingerprint {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    Fingerprint(*hasher.finalize().as_bytes())
}
