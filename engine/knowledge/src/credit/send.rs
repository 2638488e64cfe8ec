//! Adds what was recorded here to the member's files on `teamai-reports`, exactly once.

use std::cell::RefCell;
use std::path::PathBuf;
use std::{fs, io};

use teamai_base::{Error, Machine, Result};
use teamai_core::repo::DataBranch;
use teamai_core::{Install, Network, PublishingConsent, Remote};
use teamai_schemas::Slip;

use super::journal::{Batch, Journal, Stream, is_fresh};
use super::uses::{self, Counts};
use super::{Credit, VOTES, files, votes};
use crate::ReadArchive;

/// In seconds. Uses alone are worth a push no more often than this.
const USES_EVERY: i64 = 6 * 60 * 60;
/// How many batches the branch remembers for one member.
const MOST_RECEIPTS: usize = 1000;

/// Whether more is published than the votes that are cast by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reporting {
    On,
    OffByTeam,
    OffByMember,
    /// A file that may say no is missing or cannot be read, so records wait.
    Unknown,
}

impl Reporting {
    pub(super) fn of(consent: &PublishingConsent) -> Self {
        let own = consent.member.iter().find_map(|file| file.usage);
        let is_unknown = consent.team_unknown.is_some() || consent.member_unknown.is_some();
        let has_slip = consent.slips(Slip::USAGE).next().is_some();
        match () {
            () if consent.team.usage == Some(false) => Self::OffByTeam,
            () if own == Some(false) || has_slip => Self::OffByMember,
            () if is_unknown => Self::Unknown,
            () => Self::On,
        }
    }
}

/// The batches that may be published.
struct Sendable {
    votes: Vec<Batch>,
    uses: Vec<(Batch, Counts)>,
    /// Whether the team may learn when a vote was cast.
    has_times: bool,
}

/// One attempt at a commit.
#[derive(Default)]
struct Commit {
    files: Vec<(String, Vec<u8>, bool)>,
    /// The batches that the branch holds, once this is pushed.
    done: Vec<Batch>,
    /// Why a file cannot be added to. Its batches wait.
    broken: Vec<String>,
}

impl Credit<'_> {
    /// Publishes the votes and, when they are due, the uses. With neither, or while the remote is
    /// out of reach, it starts no process. What fails stays for the next time.
    pub fn send(&self, network: Network) -> Result<()> {
        PublishingConsent::remember(self.machine, self.install);
        let journal = self.journal();
        let any_votes = !self.unsent_votes().is_empty();
        let clock = journal.folder.join("uses-sent");
        let private = self.install.config.declines_usage();
        let any_uses = !journal.batches(&[Stream::Uses]).is_empty()
            && (any_votes || private || !is_fresh(&clock, USES_EVERY));
        if !(any_votes || any_uses) || !self.install.reached_remote() {
            return Ok(());
        }
        let unwritable = Error::io("write in", &journal.folder);
        self.seal(any_uses).map_err(&unwritable)?;
        let sendable = self.sendable()?;
        let Sendable { votes, uses, .. } = &sendable;
        let mut last = RefCell::new(Commit::default());
        if !votes.is_empty() || !uses.is_empty() {
            let what = if votes.is_empty() { "usage stats" } else { "votes" };
            let message = format!("[teamai] Update {what} for {}\n", self.stem);
            let edit = |read: ReadArchive<'_>| {
                last.replace(self.commit(read, &sendable));
                last.borrow().files.clone()
            };
            let branch = DataBranch::Reports;
            let sent = self.install.publish(self.machine, network, branch, &message, &edit);
            let ok = sent.is_ok();
            tracing::debug!(votes = votes.len(), uses = uses.len(), ok, "sent batches");
            let help = "The next pull tries again.";
            sent.map_err(|why| Error::caused(format!("Cannot publish your {what}"), why, help))?;
        }
        let Commit { done, broken, .. } = last.get_mut();
        done.iter().for_each(|batch| _ = fs::remove_file(&batch.path));
        _ = fs::remove_dir(&self.parked().folder);
        _ = fs::remove_dir(self.machine.data().join(PARKED));
        if any_uses {
            fs::write(&clock, "\n").map_err(&unwritable)?;
        }
        let message = format!("Cannot add to your file on teamai-reports: {}", broken.join("; "));
        let help = "Mend or delete it on that branch. What you have not sent is kept.";
        if broken.is_empty() { Ok(()) } else { Err(Error::failed(message, help)) }
    }

    fn seal(&self, with_uses: bool) -> io::Result<()> {
        let writer = self.journal().writer()?;
        let streams = [Stream::Recalls, Stream::Votes, Stream::ByHand].into_iter();
        for stream in streams.chain(with_uses.then_some(Stream::Uses)) {
            writer.seal(stream, &self.journal().log(stream))?;
        }
        // The rest of that file is a copy of the branch's, which the npm release makes anew.
        self.old_deltas().map_or(Ok(()), |old| writer.seal(Stream::OldVotes, &old.path))
    }

    /// Counts on this machine alone the batches that are not for the team, and returns the rest.
    fn sendable(&self) -> Result<Sendable> {
        let (journal, team) = (self.journal(), self.install.team()?.team);
        let reporting = Reporting::of(&PublishingConsent::of(self.machine, self.install, &team));
        let mut batches = journal.batches(&[Stream::Uses]);
        batches.retain(Batch::is_sealed);
        let mut uses = uses::of_the_team(self, &team, batches);
        let is_void = |it: &mut (Batch, Counts)| it.1.is_empty() && reporting == Reporting::On;
        uses.extract_if(.., is_void).for_each(|(batch, _)| _ = fs::remove_file(batch.path));
        let mut votes = Vec::from_iter(self.unsent_votes().into_iter().filter(Batch::is_sealed));
        if reporting == Reporting::On {
            return Ok(Sendable { votes, uses, has_times: true });
        }
        let by_hand = votes.extract_if(.., |batch| batch.stream == Stream::ByHand).collect();
        if reporting != Reporting::Unknown {
            self.keep_private(&votes, &uses).map_err(Error::io("write", &self.private_file()))?;
        }
        Ok(Sendable { votes: by_hand, uses: Vec::new(), has_times: false })
    }

    fn commit(&self, read: ReadArchive<'_>, sendable: &Sendable) -> Commit {
        let Sendable { votes, uses, has_times } = sendable;
        let receipts = files::receipts_path(&self.stem);
        let mut taken = files::receipts(read(&receipts));
        let mut commit = Commit::default();
        type Add<'a> = &'a dyn Fn(&str, &[u8]) -> Result<Vec<u8>, String>;
        let mut update = |folder: &str, batches: Vec<Batch>, changes: bool, add: Add<'_>| {
            let path = format!("{folder}/{}.yaml", self.stem);
            match changes.then(|| add(&path, &read(&path).unwrap_or_default())) {
                Some(Err(why)) => return commit.broken.push(why),
                Some(Ok(bytes)) => commit.files.push((path, bytes, false)),
                None => {}
            }
            commit.done.extend(batches);
        };
        let mut more = votes::sum(votes.iter().filter(|batch| !batch.is_among(&taken)));
        more.values_mut().filter(|_| !has_times).for_each(|tally| tally.last_upvoted = None);
        update("votes", votes.to_vec(), !more.is_empty(), &|path, bytes| {
            votes::with(votes::parse(path, bytes)?, &more)
        });
        let more = uses::sum(uses, &taken);
        let batches = uses.iter().map(|(batch, _)| batch.clone()).collect();
        update("stats", batches, !more.is_empty(), &|path, bytes| {
            uses::with(uses::parse(path, bytes)?, self.install.username(), &more)
        });
        if !commit.files.is_empty() {
            note(&mut taken, &commit.done);
            let text = format!("# v1: batches that teamai has counted\n{}\n", taken.join("\n"));
            commit.files.push((receipts, text.into_bytes(), false));
        }
        commit
    }

    /// The votes that an earlier install of this team left behind.
    pub(super) fn parked(&self) -> Journal {
        parked(self.machine, &self.install.remote)
    }

    /// The folder where this team's unsent votes wait after an uninstall, if any do.
    pub fn left_behind(&self) -> Option<PathBuf> {
        Some(self.parked().folder).filter(|folder| folder.exists())
    }

    /// Removes the install's records. Unsent votes stay for `team`, the one they were cast in, if
    /// they may be published there.
    pub fn leave(&self, team: &Remote) -> Result<()> {
        let (journal, parked) = (self.journal(), parked(self.machine, team).folder);
        let leave = || {
            let writer = journal.writer()?;
            // While another team is being joined, the config on disk still names the earlier one.
            let install =
                Install::load(self.machine, self.install.workspace.clone()).ok().flatten();
            let consent = install.and_then(|it| {
                Some(PublishingConsent::of(self.machine, &it, &it.team().ok()?.team))
            });
            let is_off = consent.is_some_and(|consent| Reporting::of(&consent) != Reporting::On);
            let streams = if is_off { &[Stream::ByHand] } else { VOTES };
            streams.iter().try_for_each(|stream| writer.seal(*stream, &journal.log(*stream)))?;
            for batch in journal.batches(streams) {
                teamai_base::disk::private_folders(&parked)?;
                fs::rename(&batch.path, parked.join(batch.path.file_name().unwrap_or_default()))?;
            }
            drop(writer);
            fs::remove_dir_all(&journal.folder)
        };
        if journal.folder.exists() { leave() } else { Ok(()) }
            .map_err(Error::io("remove", &journal.folder))
    }
}

const PARKED: &str = "unsent-votes";

fn parked(machine: &Machine, team: &Remote) -> Journal {
    Journal { folder: machine.data().join(PARKED).join(team.team_id()) }
}

/// Adds the batches' ids. Older ones give way, but never one of these.
pub(super) fn note<'a>(taken: &mut Vec<String>, batches: impl IntoIterator<Item = &'a Batch>) {
    let ids: Vec<String> = batches.into_iter().filter_map(|batch| batch.id.clone()).collect();
    taken.retain(|id| !ids.contains(id));
    taken.drain(..taken.len().saturating_sub(MOST_RECEIPTS));
    taken.extend(ids);
}
