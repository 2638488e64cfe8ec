//! `_index.json`, which lists a repo's sessions. Every member writes it, so each change is made to
//! the version that the branch has at that moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teamai_knowledge::ReadArchive;

/// Of the index, and of the files beside a session.
pub(crate) const VERSION: u64 = 1;
pub(crate) const FILE: &str = "_index.json";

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
pub(crate) struct StagedFiles<'a> {
    read: ReadArchive<'a>,
    pub(crate) files: BTreeMap<String, Vec<u8>>,
    pub(crate) now: String,
}

impl<'a> StagedFiles<'a> {
    pub(crate) fn on(read: ReadArchive<'a>) -> Self {
        Self { read, files: BTreeMap::new(), now: teamai_base::runs::now() }
    }

    pub(crate) fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(path).cloned().or_else(|| (self.read)(path))
    }

    /// Null for a file that is missing or damaged.
    pub(crate) fn json(&self, path: &str) -> Value {
        self.bytes(path).and_then(|bytes| parse(&bytes)).unwrap_or_default()
    }

    pub(crate) fn write_json(&mut self, path: String, value: &Value) {
        self.files.insert(path, format!("{value:#}\n").into_bytes());
    }

    /// Changes the list in a repo's folder. Keys that it does not know stay. One that cannot be read
    /// is left alone, since it holds others' sessions; the error says why.
    pub(crate) fn change_index(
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

pub(crate) fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_str(&teamai_secrets::decode(bytes).0).ok().filter(Value::is_object)
}

/// A file beside a session's, such as `meta`.
pub(crate) fn beside(path: &str, kind: &str) -> String {
    format!("{}.{kind}.json", path.strip_suffix(".jsonl").unwrap_or(path))
}
