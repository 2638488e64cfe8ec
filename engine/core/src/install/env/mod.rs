//! Variables and secrets on a member's machine: their own values, and what a directory is given.

pub(crate) mod here;
mod keychain;
pub(crate) mod loaded;
pub(crate) mod secrets;

use teamai_base::{Machine, Result};

use self::loaded::Loaded;
use self::secrets::{SecretStorage, Secrets};
use crate::repo::Remote;

/// Where a secret's value comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueOrigin {
    Team(SecretStorage),
    Global(SecretStorage),
    /// The member's own environment.
    Environment,
}

/// A member's values for one team, and for all teams.
pub struct Values {
    machine: Machine,
    team: Secrets,
    global: Secrets,
}

impl Values {
    pub fn of(machine: &Machine, remote: &Remote) -> Result<Self> {
        Self::of_id(machine, &remote.team_id())
    }

    /// `id` is the name that the team's files have on this machine.
    pub fn of_id(machine: &Machine, id: &str) -> Result<Self> {
        let (team, global) = (Secrets::of_id(machine, id)?, Secrets::global(machine)?);
        Ok(Self { machine: machine.clone(), team, global })
    }

    /// Where [`Self::secret`] would find a value. It does not open the keychain.
    pub fn origin(&self, key: &str) -> Option<ValueOrigin> {
        let team = self.own(key).map(ValueOrigin::Team);
        let stored = team.or_else(|| self.global.usable(key).map(ValueOrigin::Global));
        stored.or_else(|| Loaded::of(&self.machine).own(key).map(|_| ValueOrigin::Environment))
    }

    /// How the member's value for this team is kept, if they have one.
    pub fn own(&self, key: &str) -> Option<SecretStorage> {
        self.team.usable(key)
    }

    /// That value.
    pub(crate) fn own_value(&self, key: &str) -> Option<String> {
        self.own(key).and_then(|_| self.team.get(key))
    }

    /// The member's value for the team, then their value for all teams, then their environment.
    pub fn secret(&self, key: &str) -> Option<String> {
        match self.origin(key)? {
            ValueOrigin::Team(_) => self.team.get(key),
            ValueOrigin::Global(_) => self.global.get(key),
            ValueOrigin::Environment => Loaded::of(&self.machine).own(key).map(str::to_owned),
        }
    }
}
