//! A team repo as the reader sees it: a list of files, whose bytes are read only when needed.

use std::fmt;
use std::io;

use serde::{Deserialize, Serialize};

/// The git object id of a file's content, in a SHA-1 or a SHA-256 repo.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct BlobId {
    bytes: [u8; 32],
    len: u8,
}

impl BlobId {
    /// `None` unless `id` is 20 or 32 bytes long.
    pub fn new(id: &[u8]) -> Option<Self> {
        matches!(id.len(), 20 | 32).then(|| {
            let mut bytes = [0; 32];
            bytes[..id.len()].copy_from_slice(id);
            Self { bytes, len: id.len() as u8 }
        })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

impl fmt::Debug for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from(*self))
    }
}

impl From<BlobId> for String {
    fn from(id: BlobId) -> String {
        hex::encode(id.as_bytes())
    }
}

impl TryFrom<String> for BlobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::decode(text).ok().and_then(|id| Self::new(&id)).ok_or("not a git object id")
    }
}

/// What kind of entry a git tree has at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Regular,
    Executable,
    /// The content is the link's target.
    Symlink,
    Submodule,
}

/// One file of a team repo. `path` is relative to its root, with `/` between parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeFile {
    pub path: String,
    pub id: BlobId,
    pub mode: FileMode,
}

/// Where the bytes of a [`TreeFile`] come from.
pub trait Blobs {
    /// Fails for a missing blob, and for one over the size limit.
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>>;

    /// Whether an earlier commit had a version of `path` that `counts`. With `moved_to`, only if
    /// that other file came as the version went, and has been there since.
    fn had(&self, _path: &str, _moved_to: Option<&str>, _counts: &dyn Fn(&[u8]) -> bool) -> bool {
        false
    }
}
