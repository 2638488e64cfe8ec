//! The workflows that can be started here: the team's as the last pull left them, and the defaults.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::disk::paths_in;
use teamai_base::words::suggestion;
use teamai_base::{Error, Machine, Result};
use teamai_core::Install;
use teamai_schemas::workflow::{DEFAULT_WORKFLOWS, Step};
use teamai_schemas::{Workflow, listed, read_workflow};

/// In the order of their names.
const DEFAULTS: [&str; DEFAULT_WORKFLOWS.len()] = [
    include_str!("defaults/teamai-finished-sessions.yaml"),
    include_str!("defaults/teamai-session-to-task.yaml"),
    include_str!("defaults/teamai-share-learnings.yaml"),
];

/// The workflows that can be started, by name.
pub struct Library(BTreeMap<String, Entry>);

/// Where a workflow comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkflowOrigin {
    Default,
    Team,
    /// One that is being written, and was named by its path.
    File,
}

enum Entry {
    Default(&'static str),
    /// With the folder that holds its `prompts/`.
    OnDisk(WorkflowOrigin, PathBuf, PathBuf),
}

/// A workflow, with all those that it starts.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Vec<Text>", try_from = "Vec<Text>")]
pub struct Runnable {
    main: Workflow,
    others: Called,
}

/// The workflows that another starts, by name.
type Called = BTreeMap<String, Workflow>;

/// A run keeps these, so that it resumes as it started whatever was pulled since.
#[derive(Serialize, Deserialize)]
struct Text {
    name: String,
    text: String,
    prompts: BTreeMap<String, String>,
}

impl Library {
    pub fn here(machine: &Machine) -> Result<Self> {
        let defaults = DEFAULT_WORKFLOWS.into_iter().zip(DEFAULTS);
        let mut all: BTreeMap<_, _> =
            defaults.map(|(name, text)| (name.to_owned(), Entry::Default(text))).collect();
        let install = match Install::find(machine) {
            Err(Error::NotJoined) => return Ok(Self(all)),
            found => found?,
        };
        for install in install.inherited(machine)?.iter().chain([&install]) {
            for folder in paths_in(&install.workflows()) {
                let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let file = folder.join(format!("{name}.yaml"));
                if file.is_file() {
                    all.insert(name, Entry::OnDisk(WorkflowOrigin::Team, file, folder));
                }
            }
        }
        Ok(Self(all))
    }

    /// Puts the file, and the workflows beside it, in place of those of the same names. Gives its name.
    pub fn add_file(&mut self, file: &Path) -> Result<String> {
        let file = fs::canonicalize(file).map_err(Error::io("read", file))?;
        let folder = file.parent().unwrap_or(&file);
        let is_in_team = folder.ends_with("workflows");
        let root = folder.parent().filter(|_| is_in_team).unwrap_or(folder);
        let is_workflow =
            |it: &PathBuf| is_in_team && it.extension().is_some_and(|it| it == "yaml");
        let name =
            |file: &Path| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        for file in paths_in(folder).filter(is_workflow).chain([file.clone()]) {
            self.0.insert(name(&file), Entry::OnDisk(WorkflowOrigin::File, file, root.to_owned()));
        }
        Ok(name(&file))
    }

    pub fn names(&self) -> impl Iterator<Item = (&str, WorkflowOrigin)> {
        self.0.iter().map(|(name, entry)| match entry {
            Entry::Default(_) => (name.as_str(), WorkflowOrigin::Default),
            Entry::OnDisk(origin, ..) => (name.as_str(), *origin),
        })
    }

    pub fn get(&self, name: &str) -> Result<Runnable> {
        let (main, mut others) = (self.read(name)?, BTreeMap::new());
        self.add_called(&main, &[name], &mut others)?;
        Ok(Runnable { main, others })
    }

    /// A pull checks this too, but may hold one workflow at an older version than the next.
    fn add_called(&self, caller: &Workflow, way: &[&str], all: &mut Called) -> Result<()> {
        for (name, step) in caller.calls() {
            if way.contains(&name) {
                let message = format!("{}: `{name}` would start itself", step.source);
                return Err(Error::failed(message, "Take this step out."));
            }
            if !all.contains_key(name) {
                let called = self.read(name)?;
                self.add_called(&called, &[way, &[name]].concat(), all)?;
                all.insert(name.to_owned(), called);
            }
        }
        Ok(())
    }

    fn read(&self, name: &str) -> Result<Workflow> {
        let in_team = format!("workflows/{name}.yaml");
        Ok(match self.0.get(name).ok_or_else(|| self.unknown(name))? {
            Entry::Default(text) => read_workflow(&in_team, text.as_bytes(), &|_| None)?,
            Entry::OnDisk(origin, file, root) => {
                let is_file = *origin == WorkflowOrigin::File;
                let path = if is_file { file.display().to_string() } else { in_team };
                let prompt = |path: &str| {
                    let file = root.join("prompts").join(path);
                    fs::symlink_metadata(&file).ok().filter(fs::Metadata::is_file)?;
                    fs::read(file).ok()
                };
                let bytes = fs::read(file).map_err(Error::io("read", file))?;
                read_workflow(&path.replace('\\', "/"), &bytes, &prompt)?
            }
        })
    }

    fn unknown(&self, name: &str) -> Error {
        let all =
            || format!("`teamai pull` brings the team's. Here are {}.", listed(self.0.keys()));
        let help = suggestion(name, self.0.keys().map(String::as_str)).unwrap_or_else(all);
        Error::failed(format!("there is no workflow `{name}`"), help)
    }
}

impl Runnable {
    pub fn workflow(&self) -> &Workflow {
        &self.main
    }

    /// Those of the workflow and of all that it starts.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let all = [&self.main].into_iter().chain(self.others.values());
        all.flat_map(Workflow::all_steps).map(|(_, step)| step)
    }

    /// One that a step names.
    pub fn called(&self, name: &str) -> Option<&Workflow> {
        self.others.get(name)
    }
}

impl From<Runnable> for Vec<Text> {
    fn from(runnable: Runnable) -> Self {
        let all = [runnable.main].into_iter().chain(runnable.others.into_values());
        all.map(|it| Text { name: it.name, text: it.text, prompts: it.prompts }).collect()
    }
}

impl TryFrom<Vec<Text>> for Runnable {
    type Error = String;

    fn try_from(texts: Vec<Text>) -> Result<Self, String> {
        let mut all = texts.into_iter().map(|Text { name, text, prompts }| {
            let prompt = |path: &str| prompts.get(path).map(|text| text.clone().into_bytes());
            let read = read_workflow(&format!("workflows/{name}.yaml"), text.as_bytes(), &prompt);
            read.map(|workflow| (name, workflow)).map_err(|problem| problem.to_string())
        });
        let (_, main) = all.next().ok_or("no workflow")??;
        Ok(Self { main, others: all.collect::<Result<_, _>>()? })
    }
}
