//! The file that holds an install's drafts.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use teamai_base::Error;
use teamai_base::state::{self, StateFile};

const FILE: StateFile = StateFile {
    version: 1,
    holds: "your drafts",
    help: "Repair the file, or copy what you need from it and delete it.",
};

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    format_version: u64,
    pub(super) files: BTreeMap<String, Saved>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    /// The team's later commits are searched for one that took the draft in.
    pub(super) commit: Option<String>,
    /// Kept whole, since the clone may be replaced by one that lacks it.
    pub(super) base: Option<Bytes>,
    pub(super) content: Option<Bytes>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) executable: bool,
}

impl Saved {
    /// The base and the content.
    pub(super) fn sides(&self) -> [Option<&[u8]>; 2] {
        [&self.base, &self.content].map(|bytes| bytes.as_ref().map(|bytes| &bytes.0[..]))
    }
}

/// Text is stored as text, so that a person can rescue it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Spelling", try_from = "Spelling")]
pub(super) struct Bytes(pub(super) Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Binary { hex: String },
}

impl From<Bytes> for Spelling {
    fn from(bytes: Bytes) -> Self {
        let binary =
            |error: std::string::FromUtf8Error| Self::Binary { hex: hex::encode(error.as_bytes()) };
        String::from_utf8(bytes.0).map_or_else(binary, Self::Text)
    }
}

impl TryFrom<Spelling> for Bytes {
    type Error = hex::FromHexError;

    fn try_from(spelling: Spelling) -> Result<Self, Self::Error> {
        match spelling {
            Spelling::Text(text) => Ok(Self(text.into_bytes())),
            Spelling::Binary { hex } => hex::decode(hex).map(Self),
        }
    }
}

impl Stored {
    pub(super) fn new(files: impl IntoIterator<Item = (String, Saved)>) -> Self {
        Self { format_version: FILE.version, files: files.into_iter().collect() }
    }

    pub(super) fn read(file: &Path) -> Result<Self, Error> {
        let stored = FILE.read(file)?.unwrap_or_else(|| Self::new([]));
        stored.files.keys().try_for_each(|path| super::check_path(path)).map(|()| stored)
    }

    /// With no drafts, leaves no file.
    pub(super) fn write(&self, file: &Path) -> Result<(), Error> {
        if self.files.is_empty() {
            if file.exists() {
                fs::remove_file(file).map_err(Error::io("remove", file))?;
            }
            let _ = file.parent().map(fs::remove_dir);
            return Ok(());
        }
        state::save_json(file, self)
    }
}
