//! `private.yaml`: what was recorded while reporting was off. It counts on this machine alone.

use std::path::PathBuf;
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::files;
use super::journal::{Batch, Journal};
use super::send::{new_uses, note};
use super::uses::{Counts, StatsFile};
use super::votes::{self, Tallies, VoteFile};

pub(super) struct PrivateCounts(Map<String, Value>);

impl PrivateCounts {
    pub(super) fn file(journal: &Journal) -> PathBuf {
        journal.folder.join("private.yaml")
    }

    pub(super) fn of(journal: &Journal) -> Self {
        let bytes = fs::read(Self::file(journal)).unwrap_or_default();
        Self(files::parse("", &bytes, &[]).unwrap_or_default())
    }

    /// The batches that were last added to it.
    pub(super) fn taken(&self) -> Vec<String> {
        self.0.get("batches").and_then(|ids| Vec::deserialize(ids).ok()).unwrap_or_default()
    }

    pub(super) fn uses(&self) -> Counts {
        StatsFile(self.0.clone()).counts()
    }

    pub(super) fn votes(&self) -> Tallies {
        VoteFile(self.0.clone()).tallies()
    }

    /// Adds the batches, apart from those that are `published` already, and removes them.
    pub(super) fn take(
        journal: &Journal,
        username: &str,
        (votes, uses): (&[Batch], &[(Batch, Counts)]),
        published: &[String],
    ) -> io::Result<()> {
        let (_writer, mut file) = (journal.writer()?, Self::of(journal));
        let mut taken = file.taken();
        let counted = [&taken, published].concat();
        let batches = || votes.iter().chain(uses.iter().map(|(batch, _)| batch));
        note(&mut taken, batches());
        let mut voted = VoteFile(file.0);
        voted.add(&votes::sum(votes.iter().filter(|batch| !batch.is_among(&counted))));
        file.0 = voted.0;
        file.0.extend([("version".to_owned(), json!(1)), ("batches".to_owned(), json!(taken))]);
        let bytes = StatsFile(file.0).with(username, &new_uses(uses, &counted));
        let bytes = bytes.map_err(io::Error::other)?;
        teamai_base::disk::save_private(&Self::file(journal), &bytes)?;
        batches().try_for_each(|batch| fs::remove_file(&batch.path).or(Ok(())))
    }
}
