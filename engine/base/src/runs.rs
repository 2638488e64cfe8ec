//! Folders of runs, for the agent, workflows and crews.
//!
//! Each run has a folder that only its owner can read. `run.json` says what it was started with,
//! and the process that drives it holds `lock`, which the system releases when that process dies.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::state::{StateFile, read_optional};
use crate::{Error, Move, Result, access, disk};

const HEADER: &str = "run.json";
const LOCK: &str = "lock";

/// The folder that holds all runs of one kind.
#[derive(Clone, Debug)]
pub struct RunStore {
    pub folder: PathBuf,
    /// What a run is called in messages, such as "crew".
    pub noun: &'static str,
    /// The command that lists them.
    pub list: &'static str,
    /// The first letter of an id.
    pub letter: char,
    /// Of all the files of a run.
    pub format_version: u64,
}

/// The time as it is stored: RFC 3339, to the millisecond.
pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// 32 random hexadecimal digits.
pub fn random_hex() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Whether a process drives the run in this folder.
pub fn is_live(folder: &Path) -> bool {
    File::open(folder.join(LOCK)).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Moves the paths in the header of each run below `folder`, so that none resumes in the original.
pub fn follow(folder: &Path, moved: &Move) -> Result<()> {
    fn rewrite(value: &mut Value, moved: &Move) {
        match value {
            Value::String(text) if Path::new(text).starts_with(&moved.from) => {
                *text = moved.apply(Path::new(text)).to_string_lossy().into_owned();
            }
            Value::Array(items) => items.iter_mut().for_each(|it| rewrite(it, moved)),
            Value::Object(fields) => fields.values_mut().for_each(|it| rewrite(it, moved)),
            _ => {}
        }
    }
    for path in disk::paths_in(folder).map(|run| run.join(HEADER)) {
        let Some(old) = read_optional::<Value>(&path) else { continue };
        let mut new = old.clone();
        rewrite(&mut new, moved);
        if new != old {
            access::replace_file(&path, new.to_string().as_bytes(), 0o600)
                .map_err(Error::io("write", &path))?;
        }
    }
    Ok(())
}

impl RunStore {
    /// A new run's id and its lock. `header` is an object, and gains `format_version`, `id` and
    /// `created_at`.
    pub fn create(&self, header: &impl Serialize) -> Result<(String, File)> {
        // The time comes first, so that names sort by age.
        let time = jiff::Timestamp::now().as_millisecond();
        let id = format!("{}{time:011x}{}", self.letter, &random_hex()[..5]);
        let folder = self.folder.join(&id);
        tracing::debug!(folder = %folder.display(), "start a {}", self.noun);
        disk::private_folders(&folder).map_err(Error::io("create", &folder))?;
        let lock = self.lock(&id)?;
        let write = || {
            let mut fields = serde_json::to_value(header)?;
            fields["format_version"] = self.format_version.into();
            fields["id"] = id.as_str().into();
            fields["created_at"] = now().into();
            access::replace_file(&folder.join(HEADER), fields.to_string().as_bytes(), 0o600)
        };
        write().map_err(Error::io("write", &folder))?;
        Ok((id, lock))
    }

    /// The newest first.
    pub fn ids(&self) -> Vec<String> {
        let runs = disk::entries(&self.folder).filter(|entry| entry.path().join(HEADER).exists());
        let mut ids: Vec<_> = runs.filter_map(|run| run.file_name().into_string().ok()).collect();
        ids.sort_by(|a, b| b.cmp(a));
        ids
    }

    /// The one id that starts or ends like this.
    pub fn find(&self, part: &str) -> Result<String> {
        let mut ids = self.ids();
        ids.retain(|id| !part.is_empty() && (id.starts_with(part) || id.ends_with(part)));
        let message = match ids.len() {
            1 => return Ok(ids.remove(0)),
            0 => format!("there is no {} `{part}`", self.noun),
            count => format!("`{part}` fits {count} {}s", self.noun),
        };
        Err(Error::failed(message, format!("`{}` shows them.", self.list)))
    }

    /// What the run was started with.
    pub fn header<T: DeserializeOwned>(&self, id: &str) -> Result<T> {
        let (path, version) = (self.folder.join(id).join(HEADER), self.format_version);
        let file = StateFile { version, holds: "the run's record", help: "Start a new run." };
        file.read(&path)?.ok_or_else(|| Error::io("read", &path)(ErrorKind::NotFound.into()))
    }

    /// The right to drive the run, until the file is dropped. `None` while another process has it.
    pub fn try_lock(&self, id: &str) -> Result<Option<File>> {
        // `is_live` holds the lock for a moment, and so does a child that is being started.
        disk::lock_within(&self.folder.join(id).join(LOCK), Duration::from_secs(1))
    }

    /// The same, but fails while another process has it.
    pub fn lock(&self, id: &str) -> Result<File> {
        self.try_lock(id)?.ok_or_else(|| {
            let message = format!("{} {id} is still running", self.noun);
            Error::failed(message, format!("`{}` shows how far it is.", self.list))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_run_is_found_by_part_of_its_id_and_has_one_driver() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("crews");
        let store = RunStore { folder, noun: "crew", list: "ls", letter: 'c', format_version: 1 };
        let (id, _lock) = store.create(&json!({"goal": "ship"})).unwrap();
        assert_eq!(store.find(&id[10..]).unwrap(), id);
        assert_eq!(store.header::<Value>(&id).unwrap()["goal"], "ship");
        assert!(is_live(&store.folder.join(&id)));
        assert_eq!(store.lock(&id).unwrap_err().to_string(), format!("crew {id} is still running"));

        let (newer, _) =
            RunStore { format_version: 2, ..store.clone() }.create(&json!({})).unwrap();
        assert!(store.header::<Value>(&newer).unwrap_err().to_string().contains("newer teamai"));
        assert_eq!(store.find("c").unwrap_err().to_string(), "`c` fits 2 crews");
        assert_eq!(store.find("").unwrap_err().to_string(), "there is no crew ``");
    }
}
