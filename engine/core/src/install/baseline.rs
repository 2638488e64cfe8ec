//! In single-repo mode, what a checkout is compared with: origin's default branch.

use std::cell::OnceCell;

use teamai_base::Result;
use teamai_plans::Fingerprint;
use teamai_schemas::{Address, Kind, Team};

use super::Install;
use super::approved::Approved;
use crate::graph::tighten;
use crate::repo::{Revision, Store};

/// The topic of the version that was last let through, for whatever reason.
pub(crate) const LAST: &str = "last version";

/// The topic of the version that the member approved. It outlasts a visit to another branch.
pub(crate) const OWN: &str = "approved version";

/// Stands for `teamai.yaml`, the switches of the built-in hooks, and the scorers.
pub(crate) fn settings_address() -> Address {
    Address::new(Kind::Builtin, "settings")
}

/// What a checkout is compared with. It is read when it is first needed.
pub(crate) struct Baseline<'a> {
    install: &'a Install,
    store: &'a Store,
    /// Serves where no default branch is known.
    agreed_state: Option<String>,
    read: OnceCell<Option<(Revision, bool)>>,
}

impl<'a> Baseline<'a> {
    pub(crate) fn new(install: &'a Install, store: &'a Store, agreed: Option<String>) -> Self {
        Self { install, store, agreed_state: agreed, read: OnceCell::new() }
    }

    /// With whether it is the default branch's.
    fn read(&self) -> Option<&(Revision, bool)> {
        let read = || {
            let root = &self.install.workspace.as_ref()?.root;
            let default = self.store.copy_default_branch(root);
            let is_default = default.is_some();
            let commit = default.or(self.agreed_state.clone())?;
            Some((Revision::read(self.store, commit).ok()?, is_default))
        };
        self.read.get_or_init(read).as_ref()
    }

    pub(crate) fn revision(&self) -> Option<&Revision> {
        self.read().map(|(revision, _)| revision)
    }

    pub(crate) fn is_default_branch(&self) -> bool {
        self.read().is_some_and(|(_, is_default)| *is_default)
    }

    pub(crate) fn name(&self) -> &'static str {
        if self.is_default_branch() { "the default branch" } else { "what you last approved" }
    }
}

pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Fingerprint::of_bytes(text.as_bytes()).0[..16])
}

pub(crate) fn settings_version(team: &Team) -> String {
    digest(&format!("{:?}", (tighten::without_text(&team.settings), &team.builtins, &team.scoring)))
}

pub(crate) fn is_known(approved: &Approved, address: &Address, version: &str) -> bool {
    [LAST, OWN].iter().any(|topic| approved.get(address, topic) == Some(version))
}

/// Puts the baseline's settings in the place of those that loosen or redirect, and names these.
pub(crate) fn restrain_settings(team: &mut Team, base: &Team) -> Vec<&'static str> {
    let (settings, mut keys) = tighten::settings(&team.settings, &base.settings);
    keys.extend((team.builtins != base.builtins).then_some("the built-in hooks"));
    if team.scoring.is_on() && team.scoring != base.scoring {
        keys.push("scoring");
        team.scoring.clone_from(&base.scoring);
    }
    (team.settings, team.builtins) = (settings, base.builtins.clone());
    keys
}

impl Install {
    /// Gives a checkout's team the settings that are in force.
    pub(crate) fn restrain(&self, store: &Store, team: &mut Team) -> Result<()> {
        if !self.config.is_single_repo() {
            return Ok(());
        }
        let approved = Approved::read(&self.data)?.unwrap_or_default();
        if !is_known(&approved, &settings_address(), &settings_version(team)) {
            let baseline = Baseline::new(self, store, approved.state);
            baseline.revision().map(|base| restrain_settings(team, &base.team));
        }
        Ok(())
    }
}
