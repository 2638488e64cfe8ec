//! Finds the copies of skills that must stay where they are.
//!
//! Which folders get the skills depends on which tools are installed. A copy that teamai could not
//! delete would be left behind by a move, and the new copy would hide it or load beside it. So it
//! stays in use, and the other folders are chosen around it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_plans::{Found, Place};
use teamai_providers::{Delivery, Files, folders, skill_folders};
use teamai_schemas::{Address, Kind, Settings};

use super::context::{PlanContext, ids};
use super::observe::read_file;
use crate::ledger::{Ledger, Record, Records};

/// The records of one copy of a skill, by file.
type Recorded<'a> = HashMap<&'a Path, (&'a Place, &'a Record)>;

/// For each skill with such a copy, the folders that hold one.
pub(crate) fn skills(
    context: &PlanContext<'_>,
    ledger: &Ledger,
    settings: &Settings,
    delivery: &Delivery<'_>,
    records: &Records,
) -> BTreeMap<Address, Vec<PathBuf>> {
    let tools = context.served_tools(settings);
    let ids = ids(&tools);
    let facts = context.facts(settings, &ids);
    let chosen: BTreeSet<Arc<Path>> =
        skill_folders(&facts).into_iter().map(|f| context.real_root(&f.path.into())).collect();
    let read = tools.into_iter().flat_map(|tool| folders(tool, &facts));
    let read = read.filter(|(kind, _)| *kind == Kind::Skill);
    let mut spare: BTreeSet<Arc<Path>> =
        read.map(|(_, folder)| context.real_root(&folder)).collect();
    spare.retain(|folder| !chosen.contains(folder) && folder.is_dir());

    let copies = OnceCell::new();
    let stays = |skill: &Address, folder: &Path| {
        let path = folder.join(skill.name());
        let copies = path.symlink_metadata().ok().map(|_| copies.get_or_init(|| by_copy(records)));
        let Some(recorded) = copies.and_then(|it| it.get(&(folder, skill))) else { return false };
        let bound = |(place, record): &(&Place, &Record)| {
            record.members_first
                || context.tracked(&place.path)
                || ledger.records_at(place).is_ok_and(|owners| owners.len() > 1)
        };
        recorded.values().any(bound) || !is_untouched(&path, recorded)
    };
    let delivered = delivery.resources.iter().map(|resource| &resource.address);
    let mut staying = BTreeMap::new();
    for skill in delivered.filter(|address| address.kind() == Kind::Skill) {
        let held = spare.iter().filter(|folder| stays(skill, folder));
        let mut held: Vec<PathBuf> = held.map(|folder| folder.to_path_buf()).collect();
        if !held.is_empty() {
            let more = chosen.iter().filter(|folder| stays(skill, folder));
            held.extend(more.map(|folder| folder.to_path_buf()));
            staying.insert(skill.clone(), held);
        }
    }
    staying
}

fn by_copy(records: &Records) -> HashMap<(&Path, &Address), Recorded<'_>> {
    let mut copies: HashMap<_, Recorded<'_>> = HashMap::new();
    for (place, record, _) in records {
        let copy = copies.entry((&*record.root, &record.resource)).or_default();
        copy.insert(&place.path, (place, record));
    }
    copies
}

/// Whether all that is at `path` is as teamai wrote it.
fn is_untouched(path: &Path, recorded: &Recorded<'_>) -> bool {
    if path.symlink_metadata().is_ok_and(|file| file.is_dir()) {
        let inside = path.read_dir().map(|entries| entries.flatten().map(|entry| entry.path()));
        return inside.is_ok_and(|mut paths| paths.all(|path| is_untouched(&path, recorded)));
    }
    let Some((_, record)) = recorded.get(path) else { return false };
    read_file(path).is_ok_and(|(observed, _)| observed.found == Found::Content(record.fingerprint))
}
