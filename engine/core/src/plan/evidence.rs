//! Works out whose an unrecorded copy is. A name proves nothing; content from the team's history does.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::state::read_optional;
use teamai_base::{Result, lists};
use teamai_documents::Entry;
use teamai_plans::{Fingerprint, Found, Notice, Place};
use teamai_providers::Support;
use teamai_schemas::{Address, Kind};

use super::context::DesiredEntry;
use super::history::earlier_wants;
use super::judge::{Judge, is_dispatcher};
use super::observe::Observer;
use super::step::{Step, observe};
use crate::ledger::{Owner, Search};
use crate::repo::{Revision, Store};

/// A sidecar file for rebuilding a lost ledger.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Receipt {
    pub format_version: u32,
    pub commit: Option<String>,
    /// The resources of which the member had a copy before teamai did.
    pub members_first: BTreeSet<Address>,
    /// The resources that were held when a lost ledger was rebuilt, and have no record yet.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unseen: BTreeSet<Address>,
    /// For each resource, a digest of what was said of the tools that take nothing of its kind.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub told: BTreeSet<u32>,
}

impl Receipt {
    pub(crate) fn path(data: &Path, owner: &Owner) -> PathBuf {
        data.join("applied").join(format!("receipt-{:012x}.json", owner.id))
    }
}

/// What shows that a copy with no record was put there by teamai.
#[derive(Default)]
pub(crate) struct Evidence {
    /// Set when teamai has applied here before and the ledger knows nothing of it.
    lost: Option<Receipt>,
    /// The places that hold an earlier version of the team's.
    earlier: HashSet<Place>,
    pub searched: Vec<Search>,
    /// What teamai delivered to places that are no longer wanted.
    leaving: HashSet<(Address, Fingerprint)>,
    /// See [`Receipt::unseen`].
    unseen: BTreeSet<Address>,
    /// See [`Receipt::told`].
    told: BTreeSet<u32>,
    state: PathBuf,
}

impl Evidence {
    /// Also adds a step for each earlier file that is no longer delivered, so that it can go.
    pub(crate) fn gather(
        judge: &Judge<'_>,
        store: &Store,
        revision: &Revision,
        steps: &mut Vec<Step>,
        keep: &dyn Fn(&Address) -> bool,
    ) -> Result<Self> {
        let context = judge.context;
        let mut evidence = Self { state: context.install.applied_folder(), ..Self::default() };
        let leaving = steps.iter().filter(|step| step.want.is_none()).map(Step::subject);
        evidence.leaving = (leaving.filter(|record| !record.members_first))
            .map(|record| (record.resource.clone(), record.fingerprint))
            .collect();
        let mut strangers: BTreeMap<Address, Vec<u8>> = BTreeMap::new();
        let mut orphaned_dispatcher = false;
        for step in steps.iter().filter(|step| step.before.is_none()) {
            let (Some(found), want) = (step.found(), step.subject()) else { continue };
            if judge.others(step)?.is_empty() {
                orphaned_dispatcher |= is_dispatcher(&want.resource, step.place.entry.as_ref());
                // A gateway's entries are in no commit, so history cannot tell whose they are.
                let is_gateway = want.resource.kind() == Kind::Model;
                if found != want.fingerprint && !is_gateway && !evidence.is_own(step) {
                    let files = strangers.entry(want.resource.clone()).or_default();
                    files.extend(step.place.path.as_os_str().as_encoded_bytes());
                    files.extend(found.0);
                }
            }
        }
        let receipt =
            read_optional::<Receipt>(&Receipt::path(&context.install.data, &context.local));
        if context.local.applied.is_none() {
            evidence.lost = receipt.or_else(|| orphaned_dispatcher.then(Receipt::default));
        } else if let Some(receipt) = receipt {
            evidence.unseen = &receipt.unseen - &receipt.members_first;
            evidence.told = receipt.told;
        }

        let mut searches: BTreeMap<Option<String>, BTreeSet<Address>> = BTreeMap::new();
        for (resource, files) in strangers {
            let search = (resource.clone(), Fingerprint::of_bytes(&files));
            let seen = judge.texts.ledger.searched(context.local.id, &search)?;
            if seen.as_ref() != Some(&revision.commit) {
                evidence.searched.push(search);
                searches.entry(seen).or_default().insert(resource);
            }
        }
        if let Some(receipt) = &evidence.lost {
            let then = receipt.commit.clone().and_then(|commit| Revision::read(store, commit).ok());
            let earlier = then.iter().flat_map(|then| &then.team.resources);
            // A setting or a manifest can move or withdraw a resource that is itself unchanged.
            let rerouted = then.as_ref().is_some_and(|then| {
                let [old, new] = [&then.team, &revision.team]
                    .map(|it| (&it.settings, &it.roles, &it.projects, &it.members, &it.tags));
                old != new
            });
            let changed = earlier.filter(|old| rerouted || !revision.team.resources.contains(old));
            let removed = revision.team.tombstones.iter().map(|tombstone| &tombstone.address);
            let gone: Vec<&Address> = changed.map(|old| &old.address).chain(removed).collect();
            // What teamai added for their sake may not be needed any more either.
            let supports = [Support::Hooks, Support::RuleLoader]
                .into_iter()
                .filter(|support| gone.iter().any(|gone| support.serves() == Some(gone.kind())));
            let all = gone.iter().copied().cloned().chain(supports.map(Support::address));
            searches.entry(None).or_default().extend(all.filter(|address| keep(address)));
        }
        for (seen, resources) in searches.iter().filter(|(_, resources)| !resources.is_empty()) {
            let earlier =
                earlier_wants(context, store, resources, &revision.commit, seen.as_deref())?;
            evidence.compare(earlier.wants, steps);
        }
        Ok(evidence)
    }

    fn compare(&mut self, earlier: Vec<DesiredEntry>, steps: &mut Vec<Step>) {
        let found: HashMap<&Place, Found> =
            steps.iter().map(|step| (&step.place, step.observed.found)).collect();
        let mut leftovers = Vec::new();
        for want in earlier {
            match found.get(&want.place) {
                Some(found) if *found == Found::Content(want.record.fingerprint) => {
                    _ = self.earlier.insert(want.place)
                }
                Some(_) => {}
                None => leftovers.push(Step::inferred(want.place, want.record)),
            }
        }
        // Without evidence, only a skill's own old files count: its update would leave them behind.
        leftovers.retain(|step| self.is_ours(step) || step.kind() == Kind::Skill);
        observe(&mut leftovers, &mut Observer::default());
        leftovers.retain(|step| step.finds(step.subject()));
        for mut step in leftovers {
            let members_first = !self.is_ours(&step);
            step.before.iter_mut().for_each(|record| record.members_first = members_first);
            steps.push(step);
        }
    }

    /// Whether the place is teamai's by its very nature, whatever it holds.
    fn is_own(&self, step: &Step) -> bool {
        (step.kind() == Kind::Builtin && matches!(step.place.entry, Some(Entry::Block(_))))
            || is_dispatcher(step.resource(), step.place.entry.as_ref())
            || step.place.path.starts_with(&self.state)
    }

    /// Whether teamai put the step's content there, if it is a version of the team's.
    pub(crate) fn is_ours(&self, step: &Step) -> bool {
        let resource = step.resource();
        let delivered = self.lost.as_ref().is_some_and(|it| !it.members_first.contains(resource));
        // A link that is replaced by a copy of its target takes teamai's content to a new place.
        let moved = step.found().is_some_and(|it| self.leaving.contains(&(resource.clone(), it)));
        // The member adds these by hand where teamai cannot, and they must go when their bridge does.
        let named = step.is_for(Support::Hooks)
            && step.place.entry_name().is_some_and(|name| name.contains("teamai"));
        delivered
            || named
            || self.unseen.contains(resource)
            || moved
            || self.is_own(step)
            || matches!(step.place.entry, Some(Entry::Block(_)))
    }

    /// Marks the notices that the last apply gave too, and returns the next [`Receipt::told`].
    pub(crate) fn mark_repeated(&self, notices: &mut [Notice]) -> BTreeSet<u32> {
        let lacking = notices.iter_mut().filter(|notice| notice.lacking);
        let lacks = lists::grouped(lacking.map(|notice| (notice.resource.clone(), notice)));
        let mut told = BTreeSet::new();
        for notices in lacks.into_values() {
            let [a, b, c, d, ..] =
                Fingerprint::of_bytes(&serde_json::to_vec(&notices).unwrap_or_default()).0;
            let digest = u32::from_le_bytes([a, b, c, d]);
            notices.into_iter().for_each(|notice| notice.repeated = self.told.contains(&digest));
            told.insert(digest);
        }
        told
    }

    pub(crate) fn ledger_was_lost(&self) -> bool {
        self.lost.is_some()
    }

    pub(crate) fn is_earlier_version(&self, step: &Step) -> bool {
        self.earlier.contains(&step.place) || self.is_own(step)
    }
}
