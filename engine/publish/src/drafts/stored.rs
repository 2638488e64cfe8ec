//! A draft, and the file that holds those of an install.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use teamai_base::state::{self, StateFile};
use teamai_base::{Error, Result};

const FILE: StateFile = StateFile {
    version: 1,
    holds: "your drafts",
    help: "Repair the file, or copy what you need from it and delete it.",
};

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    format_version: u64,
    files: BTreeMap<String, Draft>,
}

/// A member's unpublished edit of one team file. `None` is a file that does not exist.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Draft {
    /// From the team's root, with `/` between parts.
    #[serde(skip)]
    pub path: String,
    /// That of `base`. The team's later commits are searched for one that took the draft in.
    pub(crate) commit: Option<String>,
    /// The file at the last fetched commit. With a conflict, the version that the member edited.
    /// It is kept whole, since the clone may be replaced by one that lacks it.
    #[serde(default, with = "text_or_hex")]
    pub base: Option<Vec<u8>>,
    /// `base` with the member's edit.
    #[serde(default, with = "text_or_hex")]
    pub content: Option<Vec<u8>>,
    /// Whether the member made it executable.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// What the team changed too, such as "API_URL". Such a draft must not be published as it is.
    #[serde(skip)]
    pub conflict: Option<String>,
}

pub(super) fn read(file: &Path) -> Result<Vec<Draft>> {
    let files = FILE.read::<Stored>(file)?.unwrap_or_default().files.into_iter();
    files.map(|(path, draft)| super::check_path(&path).map(|()| Draft { path, ..draft })).collect()
}

/// Of two drafts of one file, the later is kept. With no drafts, it leaves no file.
pub(super) fn write(file: &Path, drafts: Vec<Draft>) -> Result<()> {
    if drafts.is_empty() {
        if file.exists() {
            fs::remove_file(file).map_err(Error::io("remove", file))?;
        }
        let _ = file.parent().map(fs::remove_dir);
        return Ok(());
    }
    let files = drafts.into_iter().map(|draft| (draft.path.clone(), draft)).collect();
    state::save_json(file, &Stored { format_version: FILE.version, files })
}

/// Text is stored as text, so that a person can rescue it, and other bytes as `{"hex": "…"}`.
mod text_or_hex {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use serde_json::{Value, json};

    type Content = Option<Vec<u8>>;

    pub(super) fn serialize<S: Serializer>(bytes: &Content, to: S) -> Result<S::Ok, S::Error> {
        let spell = |bytes| {
            str::from_utf8(bytes).map_or_else(|_| json!({"hex": hex::encode(bytes)}), Value::from)
        };
        bytes.as_deref().map(spell).serialize(to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Content, D::Error> {
        match Value::deserialize(from)? {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.into_bytes())),
            it if let Some(Ok(bytes)) = it["hex"].as_str().map(hex::decode) => Ok(Some(bytes)),
            _ => Err(Error::custom("neither text nor hex")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_drafts_is_written_as_it_was_read() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("drafts.json");
        let stored = serde_json::json!({"format_version": 1, "files": {
            "a.md": {"commit": null, "base": null, "content": "é"},
            "b.png": {"commit": "c", "base": "", "content": {"hex": "ff00"}, "executable": true},
        }});
        fs::write(&file, stored.to_string()).unwrap();
        let drafts = read(&file).unwrap();
        assert_eq!((&*drafts[1].path, &drafts[1].content), ("b.png", &Some(vec![255, 0])));
        write(&file, drafts).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), format!("{stored:#}\n"));
    }
}
