//! Carries what the member keeps for a team over to the team's new address, which names it here.

use std::path::PathBuf;

use teamai_base::{Error, Machine, Result, disk};
use teamai_core::install::Secrets;
use teamai_core::sync::merge_into;
use teamai_core::{Install, Remote};

/// `install` has the new address. The caller holds the home's lock.
pub(crate) fn carry_over(machine: &Machine, install: &Install, former: &Remote) -> Result<()> {
    let is_shared = Install::all(machine)
        .iter()
        .any(|it| it.as_ref().is_ok_and(|it| it.remote == *former && it.data != install.data));
    Secrets::of_team(machine, &install.remote)?
        .take_from(&mut Secrets::of_team(machine, former)?, is_shared)?;
    let stores = |team: &Remote| -> [PathBuf; 3] {
        let (id, own) = (team.team_id(), |folder: &str| install.data.join(folder));
        [
            machine.data().join("unpublished").join(&id),
            own("drafts").join(format!("{id}.json")),
            own("placed").join(format!("{id}.json")),
        ]
    };
    let _queue = disk::lock(&stores(former)[0].with_extension("lock"), || {})?;
    let mut pairs = stores(former).into_iter().zip(stores(&install.remote));
    pairs.try_for_each(|(old, new)| merge_into(&old, &new).map_err(Error::io("move", &old)))
}
