//! What the member has agreed to for one install: `applied/approved.json`.
//!
//! It lies beside the ledger, so that it outlives the ledger's loss and can be read without the lock.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::state::{check_version, read_bytes};
use teamai_base::{Error, Result, disk};
use teamai_schemas::Address;

const FORMAT_VERSION: u32 = 1;

/// The member's answers, by resource and topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Approved {
    format_version: u32,
    /// For each resource and topic, the answer that stands. A topic is a value's name, or one of the
    /// topics of [`super::baseline`].
    resources: BTreeMap<Address, BTreeMap<String, String>>,
    /// In single-repo mode, the last state of the team's folder in which nothing waited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
}

fn path(data: &Path) -> PathBuf {
    data.join("applied").join("approved.json")
}

impl Approved {
    /// `None` if there is no file. A damaged one approves nothing.
    pub(crate) fn read(data: &Path) -> Result<Option<Self>> {
        let path = path(data);
        let Some(bytes) = read_bytes(&path)? else { return Ok(None) };
        let file: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        check_version(&path, file["format_version"].as_u64(), FORMAT_VERSION.into())?;
        Ok(Some(serde_json::from_value(file).unwrap_or_default()))
    }

    /// The caller holds the home's lock.
    pub(crate) fn save(&self, data: &Path) -> Result<()> {
        let (path, file) = (path(data), Self { format_version: FORMAT_VERSION, ..self.clone() });
        disk::save_private(&path, &serde_json::to_vec_pretty(&file).unwrap_or_default())
            .map_err(Error::io("write", &path))
    }

    /// Takes back the answers on what the member undoes. The topics stay: they say what was there.
    pub(crate) fn revoke(data: &Path, undone: &HashSet<&Address>) -> Result<()> {
        let Some(known) = Self::read(data)? else { return Ok(()) };
        let mut next = known.clone();
        for &address in undone {
            let topics = next.resources.get_mut(address).into_iter().flatten();
            topics.for_each(|(_, answer)| answer.clear());
        }
        if next == known { Ok(()) } else { next.save(data) }
    }

    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        self.resources == other.resources && self.state == other.state
    }

    pub(crate) fn get(&self, address: &Address, topic: &str) -> Option<&str> {
        self.resources.get(address)?.get(topic).map(String::as_str)
    }

    pub(crate) fn set(&mut self, address: &Address, topic: &str, answer: &str) {
        self.resources.entry(address.clone()).or_default().insert(topic.into(), answer.into());
    }

    /// The resources that have an answer on this topic.
    pub(crate) fn with(&self, topic: &str) -> impl Iterator<Item = &Address> {
        let all = self.resources.iter();
        all.filter(move |(_, topics)| topics.contains_key(topic)).map(|(address, _)| address)
    }
}
