//! Carries an install over to the folder to which its project was moved.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use teamai_base::{Error, Machine, Result, Workspace, disk, real_path};

use crate::install::Config;
use crate::ledger::{LedgerWriter, Owner};
use crate::plan::{Receipt, rebase};

/// Gives a moved project its data folder and its records, so that it still owns what it received.
/// The history of its applies stays behind. If this is cut short, the next call finishes it.
pub fn follow_project(machine: &Machine, project: &Workspace) -> Result<()> {
    let Some(old) = &project.moved_from else { return Ok(()) };
    let _lock = disk::lock(&machine.data().join("lock"), || {})?;
    let (ledger, _) = LedgerWriter::open(&machine.data().join("ledger.db"))?;
    crate::apply::recover(&ledger)?;
    let data = machine.project_data(&project.main);
    let [from, to] = [&project.data, &data]
        .map(|it| it.file_name().unwrap_or_default().to_string_lossy().into_owned());
    let real_data = real_path(&project.data);
    let moves = [(&**old, project.main.clone()), (&real_data, real_data.with_file_name(&to))];
    let moved = |path: &Path| {
        let inside = moves.iter().find_map(|(from, to)| Some((to, path.strip_prefix(from).ok()?)));
        inside.map_or(path.into(), |(to, rest)| to.components().chain(rest.components()).collect())
    };
    ledger.atomically(|| {
        for was in ledger.owners()?.into_iter().filter(|owner| owner.install == from) {
            let owner =
                Owner::new(to.clone(), was.checkout.as_deref().map(moved), was.team.clone());
            for (mut place, mut record, _) in ledger.records(&[was.id])? {
                let root = Arc::from(moved(&record.root));
                rebase(&mut place, &mut record.root, &root);
                record.owner = owner.id;
                ledger.put_record(&place, None, Some(&record), None)?;
            }
            let receipt = |owner| Receipt::path(&project.data, owner);
            let _ = fs::rename(receipt(&was), receipt(&owner));
            ledger.put_owner(&Owner { applied: was.applied, undone: was.undone, ..owner })?;
        }
        moves.iter().try_for_each(|(from, to)| ledger.follow_move(from, to))?;
        ledger.rename_approvals(&from, &to)?;
        ledger.drop_install(&from)
    })?;
    Config::write(&project.data.join("config.yaml"), &[("projectRoot", json!(project.main))])?;
    let _ = fs::remove_file(project.data.join("anchor"));
    fs::rename(&project.data, &data).map_err(Error::io("move", &project.data))
}
