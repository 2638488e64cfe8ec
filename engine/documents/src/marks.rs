//! Records what edits added around the entries. It is a stored format: every field has a default,
//! and none holds any text of the member's but whitespace and the spelling of an empty value.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

/// What earlier edits added around the entries: the file, containers, a final newline. The caller
/// stores it, so that removing the last entry gives back the first bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) file: bool,
    /// Paths of the objects, arrays and table headers that we created. The root's is empty.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) containers: BTreeSet<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) padding: Vec<Padding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) blanks: Vec<Blank>,
    /// The required keys that we added, with the values that we gave them.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(crate) required: Map<String, Value>,
    /// Our entries, if the member's were there before the required keys. Theirs then never
    /// depended on those keys, which go with the last of ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) guests: Option<BTreeSet<crate::Entry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) newline: Option<Newline>,
}

/// The whitespace before the closing bracket of a container that was empty until we filled it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Padding {
    pub(crate) path: Vec<String>,
    space: String,
}

/// How a YAML value was written until we filled it: `{}`, `[]`, `null` or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Blank {
    pub(crate) path: Vec<String>,
    spelling: String,
}

/// A line ending that we put after the member's last line, in order to append.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Newline {
    pub(crate) crlf: bool,
    /// How many bytes follow it. Counted from the end, so the member's edits above do not move it.
    pub(crate) from_end: usize,
}

impl Marks {
    /// Whether there is nothing to remember.
    pub fn is_empty(&self) -> bool {
        *self == Marks::default()
    }

    /// Whether an edit created the file.
    pub fn created_file(&self) -> bool {
        self.file
    }

    pub(crate) fn set_padding(&mut self, path: &[String], space: Option<&str>) {
        self.take_padding(path);
        self.padding
            .extend(space.map(|space| Padding { path: path.to_vec(), space: space.into() }));
    }

    pub(crate) fn take_padding(&mut self, path: &[String]) -> Option<String> {
        let index = self.padding.iter().position(|padding| padding.path == path)?;
        Some(self.padding.remove(index).space).filter(|space| space.trim_ascii().is_empty())
    }

    pub(crate) fn set_blank(&mut self, path: &[String], spelling: &str) {
        self.take_blank(path);
        self.blanks.push(Blank { path: path.to_vec(), spelling: spelling.into() });
    }

    pub(crate) fn take_blank(&mut self, path: &[String]) -> Option<String> {
        let index = self.blanks.iter().position(|blank| blank.path == path)?;
        Some(self.blanks.remove(index).spelling)
    }

    /// Forgets all that is at or below `path`, whose whole value an edit has just decided.
    pub(crate) fn forget(&mut self, path: &[String]) {
        self.containers.retain(|container| !container.starts_with(path));
        self.padding.retain(|padding| !padding.path.starts_with(path));
        self.blanks.retain(|blank| !blank.path.starts_with(path));
        if let [key] = path {
            self.required.shift_remove(key);
        }
    }
}
