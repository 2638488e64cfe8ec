//! `_index.json`, which lists a repo's sessions. Every member writes it, so each change is made to
//! the version that the branch has at that moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use teamai_knowledge::ReadArchive;

use super::SessionPublisher;

/// Of the index, and of the files beside a session.
pub(super) const VERSION: u64 = 1;
pub(super) const FILE: &str = "_index.json";

/// One session in an index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listed {
    pub session_id: String,
    pub platform: String,
    pub author: String,
    pub title: String,
    /// From the repo's folder.
    pub file: String,
    pub mode: String,
    pub messages: usize,
    pub created_at: String,
    pub pushed_at: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scores: BTreeMap<String, u8>,
}

/// The branch with the files that one commit has written so far.
pub(super) struct Draft<'a> {
    read: ReadArchive<'a>,
    pub(super) files: BTreeMap<String, Vec<u8>>,
    pub(super) now: String,
}

impl<'a> Draft<'a> {
    pub(super) fn on(read: ReadArchive<'a>) -> Self {
        Self { read, files: BTreeMap::new(), now: format!("{:.3}", jiff::Timestamp::now()) }
    }

    pub(super) fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(path).cloned().or_else(|| (self.read)(path))
    }

    /// Null for a file that is missing or damaged.
    pub(super) fn json(&self, path: &str) -> Value {
        self.bytes(path).and_then(|bytes| parse(&bytes)).unwrap_or_default()
    }

    pub(super) fn write_json(&mut self, path: String, value: &Value) {
        self.files.insert(path, format!("{value:#}\n").into_bytes());
    }

    /// Changes the list in a repo's folder. Keys that it does not know stay. One that cannot be read
    /// is left alone, since it holds others' sessions; the error says why.
    pub(super) fn change_index(
        &mut self,
        folder: &str,
        repo: &Value,
        change: impl FnOnce(&mut Vec<Value>),
    ) -> Result<(), String> {
        let path = format!("{folder}/{FILE}");
        let new =
            || json!({"version": VERSION, "repoIdentity": repo, "updatedAt": null, "sessions": []});
        let old = self.bytes(&path).filter(|bytes| !bytes.trim_ascii().is_empty());
        let mut index = old.map_or_else(|| Some(new()), |bytes| parse(&bytes)).unwrap_or_default();
        if index["version"].as_u64() > Some(VERSION) {
            return Err(format!("{path} is from a newer teamai; upgrade this one"));
        }
        let Some(sessions) = index.get_mut("sessions").and_then(Value::as_array_mut) else {
            return Err(format!("{path} is damaged; mend or delete it on teamai-reports"));
        };
        let before = sessions.clone();
        change(sessions);
        if *sessions != before {
            index["updatedAt"] = self.now.as_str().into();
            self.write_json(path, &index);
        }
        Ok(())
    }
}

fn parse(bytes: &[u8]) -> Option<Value> {
    let fields: Map<String, Value> =
        serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).ok()?;
    Some(fields.into())
}

/// A file beside a session's, such as `meta`.
pub(super) fn beside(path: &str, kind: &str) -> String {
    format!("{}.{kind}.json", path.strip_suffix(".jsonl").unwrap_or(path))
}

impl SessionPublisher<'_> {
    /// Every session in the archive as it was last fetched, each with its repo.
    pub fn listed(&self) -> Vec<(String, Listed)> {
        let (archive, mut all) = (self.archive(), Vec::new());
        for name in archive.names_in("sessions/repos") {
            let index = archive.read(&format!("sessions/repos/{name}/{FILE}"));
            let index = index.and_then(|bytes| parse(&bytes)).unwrap_or_default();
            let repo = index["repoIdentity"].as_str().unwrap_or(&name);
            let entries = index["sessions"].as_array().into_iter().flatten();
            all.extend(
                entries.filter_map(|it| Some((repo.to_owned(), Listed::deserialize(it).ok()?))),
            );
        }
        all
    }
}
