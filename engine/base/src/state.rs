//! teamai's own JSON state files, each of which has a format version.

use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, disk};

/// One kind of state file.
pub struct StateFile {
    /// The newest `format_version` that this teamai reads.
    pub version: u64,
    /// What it holds, to go before "cannot be read".
    pub holds: &'static str,
    /// What to do if it is damaged.
    pub help: &'static str,
}

impl StateFile {
    /// `None` if there is no file. A damaged one fails with its line, and a newer one is refused.
    pub fn read<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let Some(text) = read_text(path)? else { return Ok(None) };
        let value: Value = serde_json::from_str(&text).unwrap_or_default();
        check_version(path, value["format_version"].as_u64(), self.version)?;
        let (name, holds) = (path.display(), self.holds);
        // The parser's own message may quote a secret.
        serde_json::from_str(&text).map(Some).map_err(|error| Error::Failed {
            message: format!("{name}:{}: {holds} cannot be read", error.line().max(1)),
            help: self.help.to_owned(),
            cause: Some(io::Error::from(ErrorKind::InvalidData).into()),
        })
    }
}

/// Refuses a file whose version is above the `newest` that this teamai reads.
pub fn check_version(path: &Path, found: Option<u64>, newest: u64) -> Result<()> {
    if found > Some(newest) { Err(newer(path)) } else { Ok(()) }
}

/// The refusal of such a file.
pub fn newer(path: &Path) -> Error {
    Error::refused(format!("{} is from a newer teamai", path.display()), "Upgrade teamai.")
}

/// Replaces one of teamai's own files with this JSON, whole or not at all.
pub fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).map_err(io::Error::from);
    text.and_then(|text| disk::save(path, (text + "\n").as_bytes()))
        .map_err(Error::io("write", path))
}

/// A JSON file that teamai can do without. `None` if it is missing or damaged.
pub fn read_optional<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&disk::read_plain(path)?).ok()
}

/// The file's bytes, or `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    tracing::debug!(path = %path.display(), "read");
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(Error::io("read", path)),
    }
}

/// The same, as text.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_bytes(path)?.map(|bytes| teamai_secrets::decode(&bytes).0.into_owned()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_state_file_is_missing_whole_damaged_or_newer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        let kind = StateFile { version: 1, holds: "your counts", help: "Delete it." };
        let read = |text: &str| {
            std::fs::write(&path, text).unwrap();
            kind.read::<BTreeMap<String, u64>>(&path)
        };
        assert_eq!(kind.read::<Value>(&path).unwrap(), None);
        assert_eq!(read("\u{feff}{\"a\": 2}\r\n").unwrap().unwrap()["a"], 2);
        let damaged = read("{\n\"a\": \"hush\"}").unwrap_err();
        assert!(damaged.to_string().ends_with("a.json:2: your counts cannot be read"));
        assert!(!format!("{damaged:?}").contains("hush"));
        assert!(matches!(read("{\"format_version\": 2, \"a\": []}"), Err(Error::Refused { .. })));
    }
}
