//! The applied state that governs a directory: the workspace's, and the user scope's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use teamai_core::{Machine, Workspace};
use teamai_providers::applied::{self, FORMAT_VERSION, Hooks};
use teamai_schemas::{Event, Hook};

use crate::host::Host;

pub(crate) struct State {
    tool: Host,
    /// The workspace's comes first.
    scopes: Vec<Scope>,
    /// Why a scope's hooks do not run. The other scope's still do.
    pub(crate) faults: Vec<String>,
}

struct Scope {
    data: PathBuf,
    /// `None` if there is no file. An unreadable one holds no hooks.
    hooks: Option<Hooks>,
}

impl State {
    pub(crate) fn read(machine: &Machine, workspace: Option<&Workspace>, tool: Host) -> Self {
        let mut faults = Vec::new();
        let scope = |data: PathBuf| {
            let path = applied::hooks_file(&data, tool.id());
            let hooks = read_hooks(&path).unwrap_or_else(|why| {
                faults.push(format!("skipped the hooks in {}: {why}", path.display()));
                Some(Hooks::default())
            });
            Scope { data, hooks }
        };
        let scopes = folders(machine, workspace).map(scope).collect();
        Self { tool, scopes, faults }
    }

    pub(crate) fn exists(machine: &Machine, workspace: Option<&Workspace>, tool: Host) -> bool {
        folders(machine, workspace).any(|data| applied::hooks_file(&data, tool.id()).exists())
    }

    /// The data folder of the install that a pull here would update.
    pub(crate) fn data(&self) -> &Path {
        &self.scopes.first().expect("the user scope is always there").data
    }

    /// The data folder of each scope, the workspace's first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.scopes.iter().map(|scope| scope.data.as_path())
    }

    /// The same, for the scopes that serve this tool.
    pub(crate) fn applied_folders(&self) -> impl Iterator<Item = &Path> {
        self.scopes.iter().filter(|scope| scope.hooks.is_some()).map(|scope| scope.data.as_path())
    }

    /// Whether that install has yet to be applied for this tool.
    pub(crate) fn awaits_first_pull(&self) -> bool {
        self.scopes.first().is_some_and(|scope| scope.hooks.is_none())
            && self.data().join("config.yaml").exists()
    }

    /// The file that sets the built-in hooks.
    pub(crate) fn settings(&self) -> Option<&Hooks> {
        self.scopes.iter().find_map(|scope| scope.hooks.as_ref())
    }

    /// The file of the install that governs here, which may be of another team than the user scope.
    pub(crate) fn own_settings(&self) -> Option<&Hooks> {
        self.scopes.first()?.hooks.as_ref()
    }

    /// The denied permission rules of both scopes.
    pub(crate) fn denies(&self) -> impl Iterator<Item = &String> {
        self.scopes.iter().filter_map(|scope| scope.hooks.as_ref()).flat_map(|file| &file.deny)
    }

    /// The team's hooks on this event, by id. A workspace's hook replaces the user scope's of the
    /// same id, and no command runs twice for one matcher.
    pub(crate) fn hooks(&self, event: Event) -> Vec<(&str, &Hook)> {
        fn work(hook: &Hook) -> (&str, &str) {
            (hook.matcher.as_deref().filter(|text| *text != "*").unwrap_or(""), &hook.command)
        }
        let files = || self.scopes.iter().filter_map(|scope| scope.hooks.as_ref());
        let mut chosen: Vec<(&str, &Hook)> = Vec::new();
        for (rank, file) in files().enumerate() {
            for (id, hook) in file.hooks.iter().filter(|(_, hook)| hook.event == event) {
                let replaced = files().take(rank).any(|nearer| nearer.hooks.contains_key(id));
                if !replaced && !chosen.iter().any(|(_, other)| work(other) == work(hook)) {
                    chosen.push((id, hook));
                }
            }
        }
        chosen
    }

    /// The rules that travel by session-start hook, the user scope's first.
    pub(crate) fn context(&mut self) -> Vec<String> {
        let mut texts = Vec::new();
        for scope in self.scopes.iter().rev() {
            let path = applied::context_file(&scope.data, self.tool.id());
            match read(&path) {
                Ok(text) => texts.extend(text.as_deref().map(without_markers)),
                Err(why) => self.faults.push(format!("skipped {}: {why}", path.display())),
            }
        }
        texts.retain(|text| !text.is_empty());
        texts.dedup();
        texts
    }
}

fn folders(machine: &Machine, workspace: Option<&Workspace>) -> impl Iterator<Item = PathBuf> {
    workspace.map(|workspace| workspace.data.clone()).into_iter().chain([machine.data()])
}

fn read(path: &Path) -> Result<Option<String>, String> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
    }
}

fn read_hooks(path: &Path) -> Result<Option<Hooks>, String> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u32,
    }

    let Some(text) = read(path)? else { return Ok(None) };
    let hooks = serde_json::from_str::<Hooks>(&text);
    let version = match &hooks {
        Ok(hooks) => hooks.format_version,
        Err(_) => serde_json::from_str::<Version>(&text).map_or(0, |file| file.format_version),
    };
    if version > FORMAT_VERSION {
        return Err("a newer teamai wrote it; upgrade this one".to_owned());
    }
    hooks.map(Some).map_err(|error| format!("{error}; delete the file, then run `teamai pull`"))
}

fn without_markers(text: &str) -> String {
    let marker =
        |line: &str| line.starts_with("<!-- [teamai:") && line.trim_end().ends_with("] -->");
    let lines: Vec<&str> = text.lines().filter(|line| !marker(line)).collect();
    lines.join("\n").trim().to_owned()
}
