//! A team's files in memory, so that an edit can be read and checked before git has it.

use std::collections::HashMap;
use std::io;

use git2::{ObjectType, Oid};
use teamai_schemas::{BlobId, Blobs, FileMode, Problem, Team, TreeFile, check_files, read_team};
use teamai_secrets::Gate;

/// A list of files whose contents are in memory, or else in a clone.
#[derive(Default)]
pub(crate) struct Overlay<'a> {
    pub(crate) files: Vec<TreeFile>,
    contents: HashMap<BlobId, Vec<u8>>,
    stored: Option<&'a dyn Blobs>,
}

impl<'a> Overlay<'a> {
    pub(crate) fn over(files: Vec<TreeFile>, stored: &'a dyn Blobs) -> Self {
        Self { files, contents: HashMap::new(), stored: Some(stored) }
    }

    pub(crate) fn add(&mut self, path: &str, bytes: &[u8], executable: bool) {
        let Some(id) = blob_id(bytes) else { return };
        let mode = if executable { FileMode::Executable } else { FileMode::Regular };
        self.files.push(TreeFile { path: path.to_owned(), id, mode });
        self.contents.insert(id, bytes.to_vec());
    }

    /// The team, and the problems in its files that would fail `validate`.
    pub(crate) fn validate(&self, gate: &Gate) -> (Team, Vec<Problem>) {
        let team = read_team(&self.files, self);
        let mut problems = team.problems.clone();
        problems.extend(check_files(&team, &self.files, self, &|_| true, gate));
        problems.retain(Problem::fails_validation);
        (team, problems)
    }
}

impl Blobs for Overlay<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        let stored = || self.stored.ok_or(io::ErrorKind::NotFound)?.read(id);
        self.contents.get(id).cloned().map_or_else(stored, Ok)
    }
}

/// The id that git gives these bytes.
pub(crate) fn blob_id(bytes: &[u8]) -> Option<BlobId> {
    BlobId::new(Oid::hash_object(ObjectType::Blob, bytes).ok()?.as_bytes())
}
