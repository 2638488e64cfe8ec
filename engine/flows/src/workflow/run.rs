//! Starts a run, or takes one up again.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use teamai_agent::{Options, Setup};
use teamai_base::runs::RunStore;
use teamai_base::{Cancel, Error, Machine, Result};
use teamai_knowledge::Starter;

use super::frame::Frame;
use super::record::{self, WHOLE};
use super::{RunHost, Runnable, WorkflowRecord};
use crate::schedule::Journal;
use crate::{Engine, Load, State};

pub(super) const JOBS: usize = 4;

/// What the person who starts a run decides about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The program for the prompt steps of each `agent`, and under `default` for the rest.
    pub tools: BTreeMap<String, Engine>,
    /// For each prompt step, where it says nothing itself.
    pub agent: Options,
    /// How many steps of one list run at a time.
    pub jobs: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    workflow: String,
    /// Where it was started.
    directory: PathBuf,
    inputs: Map<String, Value>,
    pub(super) choices: Choices,
    pub(super) files: Runnable,
    #[serde(default)]
    pub(super) starter: Starter,
}

/// A run that this process holds.
pub struct WorkflowRun {
    pub(super) id: String,
    pub(super) journal: Journal,
    pub(super) setup: Setup,
    /// With the choices that hold now.
    pub(super) header: Header,
    /// Git does not expect two worktrees of one repo to come or go at once.
    pub(super) git: Mutex<()>,
    run_store: RunStore,
}

impl WorkflowRun {
    /// `inputs` are those that the workflow has checked.
    pub fn start(
        machine: &Machine,
        files: Runnable,
        inputs: Map<String, Value>,
        choices: Choices,
        load: Load<'_>,
    ) -> Result<Self> {
        let (setup, run_store) = (load(machine, None)?, record::run_store(machine));
        let (workflow, directory) = (files.workflow().name.clone(), machine.cwd.clone());
        let starter = Starter::of(machine);
        let header = Header { workflow, directory, inputs, choices, files, starter };
        let (id, journal) = Journal::create(&run_store, &header)?;
        record::prune(&run_store, &header.workflow);
        Ok(Self { id, journal, setup, header, git: Mutex::default(), run_store })
    }

    /// It goes on where it was started. After a failure, what failed or was skipped is tried again.
    /// `choices` outrank those of the start.
    pub fn resume(machine: &Machine, id: &str, choices: Choices, load: Load<'_>) -> Result<Self> {
        let run_store = record::run_store(machine);
        let mut header: Header = run_store.header(id)?;
        let journal = Journal::resume(&run_store, id)?;
        if !header.directory.is_dir() {
            let message = format!("{}, where the run started, is gone", header.directory.display());
            return Err(Error::failed(message, "Put it back, or start the workflow anew."));
        }
        let setup = load(&Machine { cwd: header.directory.clone(), ..machine.clone() }, None)?;
        if journal.state(WHOLE) == State::Failed {
            for (key, record) in journal.steps().iter().filter(|(key, _)| *key != WHOLE) {
                // An end that stayed would have every other step skipped again.
                let has_ended_it = record.data.get("end").is_some();
                if has_ended_it || matches!(record.state, State::Failed | State::Skipped) {
                    journal.set(key, State::Pending, Value::Null)?;
                }
            }
        }
        let kept = &mut header.choices;
        kept.tools.extend(choices.tools);
        (kept.agent, kept.jobs) = (choices.agent.or(&kept.agent), choices.jobs.or(kept.jobs));
        Ok(Self { id: id.to_owned(), journal, setup, header, git: Mutex::default(), run_store })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The machine, in the directory where the run was started.
    pub fn machine(&self) -> &Machine {
        self.setup.machine()
    }

    /// Returns when the run has ended, waits for a person, or was cancelled.
    pub fn drive(self, host: &dyn RunHost, cancel: &Cancel) -> Result<WorkflowRecord> {
        self.journal.set(WHOLE, State::Running, Value::Null)?;
        self.prepare_folders()?;
        let (workflow, inputs) = (self.header.files.workflow(), &self.header.inputs.clone().into());
        let (flow, prefix, with) = (&workflow.flow, String::new(), Map::new());
        let frame = Frame { run: &self, host, workflow, flow, prefix, inputs, with, cancel };
        let (state, data) = frame.drive()?;
        self.journal.set(WHOLE, state, self.masked(data))?;
        WorkflowRecord::read(&self.run_store, &self.id)
    }

    /// `scratch` is the steps' own, `work` holds their workspaces, and `bin` this program.
    pub(super) fn folder(&self, name: &str) -> PathBuf {
        self.run_store.folder.join(&self.id).join(name)
    }

    fn prepare_folders(&self) -> Result<()> {
        for folder in ["scratch", "work", "bin"].map(|name| self.folder(name)) {
            fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        }
        #[cfg(unix)]
        {
            let link = self.folder("bin").join("teamai");
            let _ = fs::remove_file(&link);
            let linked =
                std::env::current_exe().and_then(|it| std::os::unix::fs::symlink(it, &link));
            linked.map_err(Error::io("create", &link))?;
        }
        Ok(())
    }

    /// What commands and headless tools are told about the run.
    pub(super) fn variables(&self, path: Option<&str>) -> BTreeMap<String, String> {
        let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
        // A step that calls `teamai` means this one, and not an older one or the npm package's.
        let own = match cfg!(unix) {
            true => Some(self.folder("bin")),
            false => std::env::current_exe().ok().and_then(|it| Some(it.parent()?.to_owned())),
        };
        let folders = own.into_iter().chain(path.into_iter().flat_map(std::env::split_paths));
        let path = std::env::join_paths(folders).ok().filter(|_| path.is_some());
        let mut all = BTreeMap::from_iter(self.header.starter.variable());
        all.insert("TEAMAI_RUN_ID".to_owned(), self.id.clone());
        all.insert("TEAMAI_RUN_DIR".to_owned(), text(&self.folder("scratch")));
        all.insert("TEAMAI_START_DIR".to_owned(), text(&self.header.directory));
        all.extend(path.map(|path| ("PATH".to_owned(), text(path.as_ref()))));
        all
    }

    /// With the secrets in its strings masked.
    pub(super) fn masked(&self, mut value: Value) -> Value {
        teamai_base::json::map_strings(&mut value, &|text| self.setup.mask(text));
        value
    }
}
