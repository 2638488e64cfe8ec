//! What the team uses, from every member's files and this member's unsent records.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use teamai_core::PublishingConsent;
use teamai_schemas::{Address, Team};

use super::journal::Stream;
use super::send::Reporting;
use super::tally::{Tallies, Tally, merge};
use super::uses::{self, KINDS};
use super::{ByMember, Credit, files};

/// What the team uses and recalls. Times are in RFC 3339, in UTC.
#[derive(Debug, Serialize)]
pub struct Usage {
    pub reporting: Reporting,
    /// Those on the roster, and anyone else with a report.
    pub members: usize,
    /// Those whose uses are counted here.
    pub members_reporting: usize,
    /// Each of the team's resources whose use can be seen, the most used first.
    pub resources: Vec<ResourceUse>,
    /// Each document that was recalled or voted on, the most recalled first.
    pub documents: Vec<DocumentUse>,
    /// Why a member's file is not counted.
    pub unreadable: Vec<String>,
}

/// How often one resource was used.
#[derive(Debug, Serialize)]
pub struct ResourceUse {
    pub resource: Address,
    pub uses: i64,
    pub members: usize,
    pub last_used: Option<String>,
    pub my_uses: i64,
    pub my_last_used: Option<String>,
}

/// How often one document was recalled and voted on.
#[derive(Debug, Serialize)]
pub struct DocumentUse {
    pub id: String,
    pub recalls: i64,
    /// Up less down.
    pub votes: i64,
    pub members: usize,
    pub last_recalled: Option<String>,
    pub my_recalls: i64,
    pub my_votes: i64,
}

impl Credit<'_> {
    /// As of the last fetch.
    pub fn usage(&self, team: &Team) -> Usage {
        let (published, mut unreadable) = (self.published(), Vec::new());
        let mut uses = ByMember::new();
        for (stem, path, bytes) in published.files("stats") {
            match uses::parse(&path, &bytes) {
                Ok(file) => merge(uses.entry(stem).or_default(), uses::counts(&file)),
                Err(why) => unreadable.push(why),
            }
        }
        let (private, mut taken) = self.private();
        taken.extend_from_slice(&published.receipts);
        let unsent = uses::of_the_team(self, team, self.journal().batches(&[Stream::Uses]));
        let mut own = uses::sum(&unsent, &taken);
        merge(&mut own, uses::counts(&private));
        if !own.is_empty() {
            merge(uses.entry(self.stem.clone()).or_default(), own);
        }
        let votes = self.votes_by_member(&published, &mut unreadable);

        let resource = |address: &Address| {
            let (all, mine, each) = self.tallies_of(address, &uses);
            ResourceUse {
                resource: address.clone(),
                uses: all.times,
                members: each.iter().filter(|tally| tally.times > 0).count(),
                last_used: all.last.map(files::written),
                my_uses: mine.times,
                my_last_used: mine.last.map(files::written),
            }
        };
        let seen = |address: &&Address| KINDS.iter().any(|(kind, _)| *kind == address.kind());
        let addresses: BTreeSet<_> =
            team.resources.iter().map(|r| &r.address).filter(seen).collect();
        let mut resources: Vec<ResourceUse> = addresses.into_iter().map(resource).collect();
        // An idle built-in is nothing that the team could remove.
        let own = |one: &ResourceUse| {
            team.resources.iter().any(|r| r.address == one.resource && !r.is_built_in())
        };
        resources.retain(|one| one.uses > 0 || !one.resource.is_recall() || own(one));
        resources.sort_by_key(|resource| -resource.uses);

        let document = |id: &String| {
            let (all, mine, each) = self.tallies_of(id, &votes);
            DocumentUse {
                id: id.clone(),
                recalls: all.times,
                votes: all.net,
                members: each.len(),
                last_recalled: all.last.map(files::written),
                my_recalls: mine.times,
                my_votes: mine.net,
            }
        };
        let ids: BTreeSet<&String> = votes.values().flat_map(BTreeMap::keys).collect();
        let mut documents: Vec<DocumentUse> = ids.into_iter().map(document).collect();
        documents.sort_by_key(|document| (-document.recalls, -document.votes));

        // The roster spells a file's name in its own way, so its members go by the name inside.
        let registered = published.files("members").into_iter().map(|(stem, path, bytes)| {
            let file = files::parse(&path, &bytes, &[]).unwrap_or_default();
            file.get("username").and_then(|name| name.as_str()).map_or(stem, crate::username::stem)
        });
        let members: BTreeSet<String> =
            registered.chain(uses.keys().chain(votes.keys()).cloned()).collect();
        Usage {
            reporting: Reporting::of(&PublishingConsent::of(self.machine, self.install, team)),
            members: members.len(),
            members_reporting: uses.len(),
            resources,
            documents,
            unreadable,
        }
    }

    /// The whole team's tally of `key`, this member's, and that of each member who has one.
    fn tallies_of<K: Ord>(&self, key: &K, of: &ByMember<Tallies<K>>) -> (Tally, Tally, Vec<Tally>) {
        let each = Vec::from_iter(of.values().filter_map(|own| own.get(key).copied()));
        let (mut all, mine) = (Tally::default(), of.get(&self.stem).and_then(|own| own.get(key)));
        each.iter().for_each(|tally| all.add(*tally));
        (all, mine.copied().unwrap_or_default(), each)
    }
}
