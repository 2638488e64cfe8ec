//! `stats/<username>.yaml`, and the uses that are added to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use teamai_core::{Graph, Install};
use teamai_schemas::{Address, Kind, Team};

use super::Credit;
use super::files::{self, Fields, count, time, written};
use super::journal::{Batch, now};
use super::tally::{Tallies, Tally, merge};

/// The kinds whose use a hook can see, and their keys in the file. The npm release has the first.
pub(super) const KINDS: [(Kind, &str); 4] = [
    (Kind::Skill, "skills"),
    (Kind::Command, "commands"),
    (Kind::Agent, "agents"),
    (Kind::Mcp, "mcp"),
];

/// A line of `uses.jsonl`.
#[derive(Serialize, Deserialize)]
pub(super) struct Use {
    pub(super) at: i64,
    pub(super) any_of: Vec<Address>,
    pub(super) session: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) once: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) nearer: Option<PathBuf>,
}

/// By resource.
pub(super) type Counts = Tallies<Address>;

pub(super) fn parse(path: &str, bytes: &[u8]) -> Result<Fields, String> {
    files::parse(path, bytes, &KINDS.map(|(_, key)| key))
}

pub(super) fn counts(file: &Fields) -> Counts {
    let of = |(kind, key)| {
        files::entries(file, key).map(move |(name, entry)| {
            let (times, last) = (count(&entry["count"]), time(&entry["lastUsed"]));
            (Address::new(kind, name), Tally { times, last, ..Tally::default() })
        })
    };
    KINDS.into_iter().flat_map(of).collect()
}

/// The file's bytes with `more` added.
pub(super) fn with(mut file: Fields, username: &str, more: &Counts) -> Result<Vec<u8>, String> {
    let mut sums = counts(&file);
    merge(&mut sums, more.clone());
    file.insert("username".to_owned(), username.into());
    file.insert("updatedAt".to_owned(), written(now()).into());
    // The npm release takes a file without this key for an empty one.
    files::section(&mut file, "skills");
    for (kind, key) in KINDS {
        for address in more.keys().filter(|address| address.kind() == kind) {
            let Tally { times, last, .. } = sums[address];
            let entry = json!({"count": times, "lastUsed": last.map(written)});
            files::section(&mut file, key).insert(address.name().to_owned(), entry);
        }
    }
    files::bytes(&file)
}

/// What the batches add up to, apart from those that are `taken` already.
pub(super) fn sum(uses: &[(Batch, Counts)], taken: &[String]) -> Counts {
    let (mut all, new) = (Counts::new(), uses.iter().filter(|(batch, _)| !batch.is_among(taken)));
    merge(&mut all, new.flat_map(|(_, counts)| counts.clone()));
    all
}

/// The resources that one install delivers.
struct DeliveredNames(BTreeSet<Address>);

impl DeliveredNames {
    fn by(install: &Install, team: &Team) -> Self {
        let selection = Graph::new(team).select(&install.audience(team));
        Self(selection.delivered().map(|resource| resource.address.clone()).collect())
    }

    fn find(&self, any_of: &[Address]) -> Option<&Address> {
        // Tools respell a server's name to fit their rules for a function's.
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_");
        let respelled = |used: &Address| {
            let mut servers =
                self.0.iter().filter(|own| [own.kind(), used.kind()] == [Kind::Mcp; 2]);
            servers.find(|own| plain(own.name()) == plain(used.name()))
        };
        any_of.iter().find_map(|used| self.0.get(used).or_else(|| respelled(used)))
    }
}

/// What each batch holds of the team's own resources. No other name gets past here.
pub(super) fn of_the_team(
    credit: &Credit<'_>,
    team: &Team,
    batches: Vec<Batch>,
) -> Vec<(Batch, Counts)> {
    let own = DeliveredNames::by(credit.install, team);
    let workspace = |data: &Path| {
        let install =
            Install::all(credit.machine).into_iter().flatten().find(|it| it.data == data)?;
        Some(DeliveredNames::by(&install, &install.team().ok()?.team))
    };
    let (mut workspaces, mut seen) = (BTreeMap::new(), BTreeSet::new());
    let counted = |batch: Batch| {
        let mut counts = Counts::new();
        for Use { at, any_of, session, once, nearer } in batch.lines() {
            let Some(address) = own.find(&any_of) else { continue };
            let nearer = nearer.and_then(|data| {
                workspaces.entry(data).or_insert_with_key(|data| workspace(data)).as_ref()
            });
            if nearer.is_some_and(|nearer| nearer.find(&any_of).is_some()) {
                continue;
            }
            let first = session.is_none_or(|session| seen.insert((session, address)));
            if first || !once {
                counts.entry(address.clone()).or_default().add(Tally::once(at));
            }
        }
        (batch, counts)
    };
    batches.into_iter().map(counted).collect()
}
