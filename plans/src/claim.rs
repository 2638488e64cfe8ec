//! What a provider wants on the disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use teamai_documents::{Entry, Format, Select};
use teamai_schemas::{Address, BlobId};

/// The content that a provider wants at one place, for one resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub resource: Address,
    pub place: Place,
    /// The start of the place's path in which symbolic links are followed: a tool's folder of
    /// skills or rules, or a document itself. A link further down is the member's own file.
    pub root: Arc<Path>,
    pub content: Content,
}

/// A whole file, or one entry of a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
}

impl Place {
    /// The entry in a few words, such as `mcpServers.github`.
    pub fn entry_name(&self) -> Option<String> {
        let (array, select) = match self.entry.as_ref()? {
            Entry::Key(keys) => return Some(keys.join(".")),
            Entry::Block(name) => return Some(format!("block {name}")),
            Entry::Item { array, select, .. } => (array.join("."), select),
        };
        Some(match select {
            // A whole object is too long for a name.
            Select::Equals(text) if text.starts_with("{\"") => {
                format!("{array}[#{}]", &blake3::hash(text.as_bytes()).to_hex()[..6])
            }
            Select::Equals(text) | Select::Field { value: text, .. } => format!("{array}[{text}]"),
            Select::Mentions(_) => array,
        })
    }
}

/// What a claim wants at its place.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// A file of the team repo, as it is. Its bytes are read only if they must be written.
    Blob {
        id: BlobId,
        executable: bool,
    },
    /// A file that was rendered.
    Bytes {
        bytes: Arc<[u8]>,
        executable: bool,
    },
    Entry {
        value: Value,
        document: Arc<Document>,
    },
}

impl Content {
    pub fn text(text: &str) -> Self {
        Self::Bytes { bytes: text.as_bytes().into(), executable: false }
    }
}

/// The format of a config file that teamai shares with a tool, and what that tool requires of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub format: Format,
    /// Top-level keys without which the tool ignores the file.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub required: Map<String, Value>,
    /// Whether a new file is for the member's eyes only, because the tool will keep tokens in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    /// Whether the claimed entry holds a secret's value. It is never shown, and the file is closed
    /// to other users.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
    /// Set if the tool knows the items of a list by their position. An item that goes from before
    /// others then leaves its group empty, or this in its place in a group that it shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filler: Option<Value>,
}

impl Document {
    pub fn new(format: Format) -> Self {
        Self { format, required: Map::new(), private: false, secret: false, filler: None }
    }
}
