//! The run store: a folder for each run, which only its owner can read.
//!
//! | File | Holds |
//! |---|---|
//! | `run.json` | What it was started with |
//! | `transcript.jsonl` | The conversation as the model had it, from which it resumes |
//! | `audit.jsonl`, `audit.head` | The masked, hash-chained log, and its last hash |
//! | `stream.jsonl` | The lines of `--json-stream`, for `attach` |
//! | `approvals/` | Calls that wait, and what was decided |
//! | `lock` | Held by the process that drives it |

mod approval;
mod audit;
mod lines;
mod recorder;
mod summary;
mod transcript;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::{Error, Machine};

use crate::Options;

pub use self::approval::Approval;
pub(crate) use self::recorder::Recorder;
pub use self::summary::{Status, Summary};
pub(crate) use self::transcript::{Entry, Progress, Replayed};

/// Of all the files of a run.
const FORMAT_VERSION: u32 = 1;

pub struct Store {
    folder: PathBuf,
}

/// One run on the disk.
#[derive(Clone, Debug)]
pub struct Stored {
    folder: PathBuf,
    pub(crate) header: Header,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    format_version: u32,
    id: String,
    created_at: String,
    /// Unmasked.
    pub(crate) task: String,
    root: PathBuf,
    cwd: PathBuf,
    pub(crate) options: Options,
    parent: Option<String>,
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

fn random_hex() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Store {
    pub fn of(machine: &Machine) -> Self {
        Self { folder: machine.data().join("runs") }
    }

    /// The newest first. One that cannot be read is passed over.
    pub fn runs(&self) -> impl Iterator<Item = Stored> + use<> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        folders.sort();
        folders.into_iter().rev().filter_map(|folder| Stored::read(folder).ok())
    }

    /// By its id, or by a start or an end that only one id has.
    pub fn open(&self, id: &str) -> Result<Stored, Error> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let found: Vec<String> =
            names.filter(|name| name.starts_with(id) || name.ends_with(id)).collect();
        let help = "`teamai runs list` shows them.";
        match &found[..] {
            [name] if !id.is_empty() => Stored::read(self.folder.join(name)),
            [] | [_] => Err(Error::failed(format!("there is no run `{id}`"), help)),
            _ => Err(Error::failed(format!("`{id}` fits {} runs", found.len()), help)),
        }
    }

    pub(crate) fn create(
        &self,
        setup: &crate::Setup,
        task: &str,
        options: &Options,
        parent: Option<&str>,
    ) -> Result<(Stored, File), Error> {
        // The time comes first, so that names sort by age.
        let id = format!("r{:011x}{}", jiff::Timestamp::now().as_millisecond(), &random_hex()[..5]);
        let header = Header {
            format_version: FORMAT_VERSION,
            created_at: now(),
            task: task.to_owned(),
            root: setup.root.clone(),
            cwd: setup.machine.cwd.clone(),
            options: options.clone(),
            parent: parent.map(str::to_owned),
            id: id.clone(),
        };
        let run = Stored { folder: self.folder.join(id), header };
        lines::create_folder(&run.folder).map_err(Error::io("create", &run.folder))?;
        let lock = run.lock()?;
        lines::create(&run.folder.join("run.json"), &run.header)
            .map_err(Error::io("write", &run.folder))?;
        Ok((run, lock))
    }
}

impl Stored {
    fn read(folder: PathBuf) -> Result<Self, Error> {
        let path = folder.join("run.json");
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        let fields: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let failed = |what: &str, help| Error::failed(format!("{} {what}", path.display()), help);
        if fields["format_version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into())
        {
            return Err(failed("is from a newer teamai", "Upgrade teamai."));
        }
        let header = serde_json::from_value(fields);
        let header =
            header.map_err(|_| failed("is damaged", "Start the task again with `teamai run`."))?;
        Ok(Self { folder, header })
    }

    pub fn id(&self) -> &str {
        &self.header.id
    }

    pub fn root(&self) -> &Path {
        &self.header.root
    }

    /// Where it was started.
    pub fn cwd(&self) -> &Path {
        &self.header.cwd
    }

    /// The run whose subagent this is.
    pub fn parent(&self) -> Option<&str> {
        self.header.parent.as_deref()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fails while another process drives the run. The system lets go of it when that one dies.
    pub(crate) fn lock(&self) -> Result<File, Error> {
        let path = self.folder.join("lock");
        let file = lines::open(&path).map_err(Error::io("open", &path))?;
        // A look at whether it is live holds the lock for a moment.
        let mut tries =
            (0..10).inspect(|at| std::thread::sleep(std::time::Duration::from_millis(5 * at)));
        tries.any(|_| file.try_lock().is_ok()).then_some(file).ok_or_else(|| {
            let help = format!("Watch it with `teamai runs attach {} --follow`.", self.id());
            Error::failed(format!("run {} is still running", self.id()), help)
        })
    }

    pub fn is_live(&self) -> bool {
        File::open(self.folder.join("lock")).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// The whole lines of its stream from `offset` on, which is moved past them.
    pub fn stream(&self, offset: &mut u64) -> Vec<serde_json::Value> {
        let text = lines::read_from(&self.folder.join(recorder::STREAM_FILE), *offset);
        *offset += text.len() as u64;
        lines::split(&text).filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
