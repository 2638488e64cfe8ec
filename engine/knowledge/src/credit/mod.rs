//! Which knowledge helped, and which resources are used: recorded on the machine by recall and by
//! hooks, and added to the member's files on `teamai-reports` by a pull.

mod files;
mod journal;
mod private;
mod send;
mod tally;
mod tracker;
mod usage;
mod uses;
mod votes;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use teamai_base::Machine;
use teamai_core::Install;
use teamai_core::repo::{HEAD_REF, REPORTS_REF, Store};

use self::journal::{Batch, Journal, Stream, now};
use self::tally::merge;
use self::votes::{Vote, Votes};

pub use self::send::Reporting;
pub use self::tracker::{Mention, Recalled, Tracker};
pub use self::usage::{DocumentUse, ResourceUse, Usage};

const VOTES: &[Stream] = &[Stream::Votes, Stream::ByHand, Stream::OldVotes];

/// By the stem of each member's file.
type ByMember<T> = BTreeMap<String, T>;

/// The votes and uses of one install.
#[derive(Debug)]
pub struct Credit<'a> {
    machine: &'a Machine,
    install: &'a Install,
    tracker: Tracker,
    /// Names the member's files.
    stem: String,
}

/// What the clone holds of the members' reports.
struct Published {
    /// At `teamai-reports`, then at the default branch, where older releases wrote.
    commits: Vec<String>,
    store: Option<Store>,
    /// The member's batches that the branch has taken.
    receipts: Vec<String>,
}

impl Published {
    /// Each member's file in a folder: its stem, its path and its bytes.
    fn files(&self, folder: &str) -> Vec<(String, String, Vec<u8>)> {
        let Some(store) = &self.store else { return Vec::new() };
        let file = |commit: &str, name: String| {
            let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?.to_owned();
            let path = format!("{folder}/{name}");
            store.file(commit, &path).ok()?.map(|(bytes, _)| (stem, path, bytes))
        };
        let names = |commit| store.names_in(commit, folder).into_iter();
        let commits = self.commits.iter();
        commits.flat_map(|at| names(at).filter_map(move |name| file(at, name))).collect()
    }
}

impl<'a> Credit<'a> {
    pub fn of(machine: &'a Machine, install: &'a Install) -> Self {
        let stem = crate::username::stem(install.username());
        Self { machine, install, tracker: Tracker::at(&install.data), stem }
    }

    fn journal(&self) -> &Journal {
        &self.tracker.journal
    }

    /// Counts the hits that a recall printed, and watches for them to be opened.
    pub fn recalled(&self, run: &str, caller: Option<&str>, hits: &[Recalled]) -> io::Result<()> {
        self.tracker.recalled(run, caller, hits)
    }

    /// One vote by hand, for or against.
    pub fn vote(&self, id: &str, positive: bool) -> io::Result<()> {
        let vote = Vote { at: now(), id: id.to_owned(), by: if positive { 1 } else { -1 } };
        self.journal().writer()?.append(&self.journal().log(Stream::ByHand), &vote)
    }

    /// Changes whenever [`totals`](Self::totals) would, and not on a recall. It opens no git object.
    pub fn stamp(&self) -> String {
        let mut hash = blake3::Hasher::new();
        for name in [REPORTS_REF, HEAD_REF] {
            hash.update(&fs::read(self.install.clone.join(name)).unwrap_or_default());
        }
        let batches = self.journal().batches(VOTES);
        let packed = self.install.clone.join("packed-refs");
        let others = [packed, self.private_file(), self.old_votes(), self.parked().folder];
        for path in batches.iter().map(|batch| &batch.path).chain(&others) {
            let state = path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
            hash.update(format!("{path:?}{state:?}").as_bytes());
        }
        hash.finalize().to_hex()[..16].to_owned()
    }

    /// Net upvotes by document, from the whole team and with this member's unsent ones. A broken
    /// file is passed over, and a document at zero is left out.
    pub fn totals(&self) -> BTreeMap<String, i64> {
        let members = self.votes_by_member(&self.published(), &mut Vec::new());
        let mut all = Votes::new();
        merge(&mut all, members.into_values().flatten());
        all.into_iter().map(|(id, tally)| (id, tally.net)).filter(|(_, net)| *net != 0).collect()
    }

    fn published(&self) -> Published {
        let store = Store::open(&self.install.clone).ok();
        let [reports, head] = [REPORTS_REF, HEAD_REF].map(|name| store.as_ref()?.commit_at(name));
        let path = files::receipts_path(&self.stem);
        let read = || Some(store.as_ref()?.file(reports.as_ref()?, &path).ok()??.0);
        let receipts = files::receipts(read());
        Published { commits: reports.into_iter().chain(head).collect(), store, receipts }
    }

    /// `broken` gets a line for each file that was passed over.
    fn votes_by_member(&self, published: &Published, broken: &mut Vec<String>) -> ByMember<Votes> {
        let mut members = ByMember::new();
        for (stem, path, bytes) in published.files("votes") {
            match votes::parse(&path, &bytes) {
                Ok(file) => merge(members.entry(stem).or_default(), votes::tallies(&file)),
                Err(why) => broken.push(why),
            }
        }
        let (private, mut taken) = self.private();
        taken.extend_from_slice(&published.receipts);
        let unsent = self.unsent_votes();
        let unsent = votes::sum(unsent.iter().filter(|batch| !batch.is_among(&taken)));
        let own = members.entry(self.stem.clone()).or_default();
        merge(own, unsent.into_iter().chain(votes::tallies(&private)));
        members
    }

    fn unsent_votes(&self) -> Vec<Batch> {
        let mut all = self.journal().batches(&[&[Stream::Recalls], VOTES].concat());
        all.extend(self.parked().batches(VOTES));
        all.extend(self.old_deltas());
        all
    }

    fn old_deltas(&self) -> Option<Batch> {
        let old = Batch { stream: Stream::OldVotes, id: None, path: self.old_votes() };
        Some(old).filter(|old| old.path.exists() && !votes::sum([old]).is_empty())
    }

    /// Where the npm release keeps the votes that it has not sent.
    fn old_votes(&self) -> PathBuf {
        self.machine.data().join("votes").join(format!("{}.yaml", self.stem))
    }
}
