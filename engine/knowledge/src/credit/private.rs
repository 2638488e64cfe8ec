//! `private.yaml`: what was recorded while reporting was off. It counts on this machine alone.

use std::path::PathBuf;
use std::{fs, io};

use serde::Deserialize;
use serde_json::json;

use super::files::{self, Fields};
use super::journal::Batch;
use super::send::note;
use super::uses::{self, Counts};
use super::{Credit, votes};

impl Credit<'_> {
    pub(super) fn private_file(&self) -> PathBuf {
        self.journal().folder.join("private.yaml")
    }

    /// Its fields, and the batches that were last added to it.
    pub(super) fn private(&self) -> (Fields, Vec<String>) {
        let bytes = fs::read(self.private_file()).unwrap_or_default();
        let file = files::parse("", &bytes, &[]).unwrap_or_default();
        let taken = file.get("batches").and_then(|ids| Vec::deserialize(ids).ok());
        (file, taken.unwrap_or_default())
    }

    /// Adds the batches to it, apart from those that are published already, and removes them.
    pub(super) fn keep_private(&self, votes: &[Batch], uses: &[(Batch, Counts)]) -> io::Result<()> {
        let (published, _writer) = (self.published().receipts, self.journal().writer()?);
        let (mut file, mut taken) = self.private();
        let counted = [&taken[..], &published].concat();
        let batches = || votes.iter().chain(uses.iter().map(|(batch, _)| batch));
        note(&mut taken, batches());
        votes::add(&mut file, &votes::sum(votes.iter().filter(|it| !it.is_among(&counted))));
        file.extend([("version".to_owned(), json!(1)), ("batches".to_owned(), json!(taken))]);
        let bytes = uses::with(file, self.install.username(), &uses::sum(uses, &counted));
        teamai_base::disk::save_private(&self.private_file(), &bytes.map_err(io::Error::other)?)?;
        batches().try_for_each(|batch| fs::remove_file(&batch.path).or(Ok(())))
    }
}
