//! Remembers which of the member's copies were pushed. The team's version of one often differs in
//! form, by filled-in frontmatter or by quoting, and would otherwise be a conflict for ever.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};
use teamai_base::state::read_optional;
use teamai_base::{Error, Result, disk};
use teamai_plans::{Fingerprint, Place};
use teamai_schemas::Address;

use crate::install::Install;
use crate::ledger::Record;
use crate::plan::Step;
use crate::repo::Store;

const FORMAT_VERSION: u32 = 1;
/// How many team commits are searched for the one that took a push in.
const MOST_COMMITS: usize = 2_000;

/// What a place held when it was pushed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Given {
    pub place: Place,
    pub fingerprint: Fingerprint,
}

#[derive(Serialize, Deserialize)]
struct PushRecord {
    /// The team's commit that it was made against.
    base: String,
    /// The git id of each file as it was proposed. `None` was a deletion.
    files: BTreeMap<String, Option<String>>,
    copies: Vec<Given>,
}

#[derive(Default, Serialize, Deserialize)]
struct Pushes {
    format_version: u32,
    /// The latest of each resource.
    pushes: BTreeMap<Address, PushRecord>,
}

/// By path, the bytes and whether they are executable. `None` is a deletion.
type PushedFiles = BTreeMap<String, Option<(Vec<u8>, bool)>>;

/// Without it, a copy only stays as the member has it, so a file that cannot be read is no error.
fn path(install: &Install) -> PathBuf {
    install.data.join("applied").join("pushed.json")
}

fn id(bytes: &[u8]) -> Option<String> {
    Oid::hash_object(ObjectType::Blob, bytes).ok().map(|id| id.to_string())
}

/// Each item is a resource, its files as they were proposed, and the copies that they came from.
pub fn remember_copies<'a>(
    install: &Install,
    commit: &str,
    items: impl ExactSizeIterator<Item = (&'a Address, &'a PushedFiles, &'a Vec<Given>)>,
) -> Result<()> {
    let path = path(install);
    let mut all: Pushes = read_optional(&path).unwrap_or_default();
    if all.format_version > FORMAT_VERSION || items.len() == 0 {
        return Ok(());
    }
    all.format_version = FORMAT_VERSION;
    for (resource, files, copies) in items {
        let files =
            files.iter().map(|(path, it)| (path.clone(), it.as_ref().and_then(|it| id(&it.0))));
        let push =
            PushRecord { base: commit.to_owned(), files: files.collect(), copies: copies.clone() };
        all.pushes.insert(resource.clone(), push);
    }
    disk::save(&path, &serde_json::to_vec(&all).unwrap_or_default())
        .map_err(Error::io("write", &path))
}

impl PushRecord {
    /// Whether some commit since has every file as it was proposed.
    fn was_taken(&self, store: &Store, head: &str) -> bool {
        let holds = |commit: &String| {
            let found = |path: &str| {
                store.file(commit, path).ok().map(|file| file.and_then(|(bytes, _)| id(&bytes)))
            };
            self.files.iter().all(|(path, pushed)| found(path).as_ref() == Some(pushed))
        };
        store.commits(head, Some(&self.base), MOST_COMMITS).iter().any(holds)
    }
}

/// Counts a copy as delivered if it is still as it was pushed, and the team has taken that push.
pub(crate) fn recognise(install: &Install, store: &Store, head: &str, steps: &mut [Step]) {
    let pushes = std::cell::LazyCell::new(|| {
        read_optional::<Pushes>(&path(install)).filter(|all| all.format_version == FORMAT_VERSION)
    });
    let mut taken: BTreeMap<Address, bool> = BTreeMap::new();
    for step in steps {
        let (Some(found), Some(want)) = (step.found(), step.desired()) else { continue };
        let is_here = |copy: &Given| copy.place == step.place && copy.fingerprint == found;
        let is_known = step.finds(want) || step.before.as_ref().is_some_and(|it| step.finds(it));
        if !is_known
            && let Some(push) = pushes.as_ref().and_then(|all| all.pushes.get(&want.resource))
            && push.copies.iter().any(is_here)
            && *taken.entry(want.resource.clone()).or_insert_with(|| push.was_taken(store, head))
        {
            let record =
                step.before.clone().unwrap_or(Record { members_first: true, ..want.clone() });
            step.inferred = step.before.is_none();
            step.before = Some(Record { fingerprint: found, ..record });
        }
    }
}
