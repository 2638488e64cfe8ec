//! A folder of runs. Each has a folder that only its owner can read, with `run.json` and a journal.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use teamai_base::Error;

use super::Journal;

const HEADER: &str = "run.json";

pub(crate) struct Shelf {
    pub(crate) folder: PathBuf,
    /// What a run is called in messages, such as "crew".
    pub(crate) noun: &'static str,
    /// The command that lists them.
    pub(crate) list: &'static str,
    /// The first letter of an id.
    pub(crate) letter: char,
    /// Of all the files of a run.
    pub(crate) format_version: u64,
}

pub(crate) fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

impl Shelf {
    /// A new run's id and its journal. `header` is an object, and gains `format_version`, `id` and
    /// `created_at`.
    pub(crate) fn create(&self, header: &impl Serialize) -> Result<(String, Journal), Error> {
        // The time comes first, so that names sort by age.
        let time = jiff::Timestamp::now().as_millisecond();
        let random = uuid::Uuid::new_v4().simple().to_string();
        let id = format!("{}{time:011x}{}", self.letter, &random[..5]);
        let (folder, mut builder) = (self.folder.join(&id), fs::DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).map_err(Error::io("create", &folder))?;
        let journal = self.hold(&id)?;
        let write = || {
            let mut fields = serde_json::to_value(header)?;
            fields["format_version"] = self.format_version.into();
            (fields["id"], fields["created_at"]) = (json!(id), now().into());
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&serde_json::to_vec(&fields)?)?;
            file.as_file().sync_data()?;
            file.persist(folder.join(HEADER)).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(Error::io("write", &folder))?;
        Ok((id, journal))
    }

    /// The newest first.
    pub(crate) fn ids(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let runs = entries.filter(|entry| entry.path().join(HEADER).exists());
        let mut ids: Vec<_> = runs.filter_map(|run| run.file_name().into_string().ok()).collect();
        ids.sort_by(|a, b| b.cmp(a));
        ids
    }

    /// The one id that starts or ends like this.
    pub(crate) fn find(&self, part: &str) -> Result<String, Error> {
        let mut ids = self.ids();
        ids.retain(|id| !part.is_empty() && (id.starts_with(part) || id.ends_with(part)));
        let message = match ids.len() {
            1 => return Ok(ids.remove(0)),
            0 => format!("there is no {} `{part}`", self.noun),
            count => format!("`{part}` fits {count} {}s", self.noun),
        };
        Err(Error::failed(message, format!("`{}` shows them.", self.list)))
    }

    pub(crate) fn header<T: DeserializeOwned>(&self, id: &str) -> Result<T, Error> {
        let path = self.folder.join(id).join(HEADER);
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        let fields: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let failed =
            |path: &Path, what, help| Error::failed(format!("{} {what}", path.display()), help);
        if fields["format_version"].as_u64().is_some_and(|it| it > self.format_version) {
            return Err(failed(&path, "is from a newer teamai", "Upgrade teamai."));
        }
        serde_json::from_value(fields).map_err(|_| failed(&path, "is damaged", "Start anew."))
    }

    /// Fails while another process drives the run.
    pub(crate) fn hold(&self, id: &str) -> Result<Journal, Error> {
        Journal::open(&self.folder.join(id))?.ok_or_else(|| {
            let message = format!("{} {id} is still running", self.noun);
            Error::failed(message, format!("`{}` shows how far it is.", self.list))
        })
    }
}
