//! Builds the secret gate from the values that this machine has.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use teamai_base::{Error, Machine, Result, disk};
use teamai_schemas::{Body, Team, read_team};
use teamai_secrets::{Gate, is_env_file, is_secret_name};

use super::Install;
use super::env::secrets::{SecretStorage, Secrets};

/// In bytes. A larger file is no list of credentials.
const LARGEST_FILE: u64 = 1 << 20;

/// How many folders of a checkout are searched for `.env` files.
const MOST_FOLDERS: usize = 5000;
/// Folders of dependencies, build output and state.
const NOT_THE_PROJECTS: [&str; 8] =
    [".git", ".next", ".venv", "__pycache__", "node_modules", "target", "vendor", "venv"];

/// A gate that knows the stored values of every team, the secrets among the variables, and those
/// in the `.env` files of the current project. It does not fail, since it is for masking: what
/// cannot be read here cannot be printed by a command either.
pub fn masking_gate(machine: &Machine) -> Gate {
    learn_secrets(machine, &teams_here(machine)).0
}

fn teams_here(machine: &Machine) -> Vec<Team> {
    let installs = [Install::governing(machine, &machine.cwd), Install::user(machine)];
    let mut installs: Vec<Install> = installs.into_iter().flatten().flatten().collect();
    installs.dedup_by(|a, b| a.data == b.data);
    installs.iter().filter_map(Install::variables).collect()
}

/// Also gives the first store that could not be read.
fn learn_secrets(machine: &Machine, teams: &[Team]) -> (Gate, Option<Error>) {
    let (mut gate, mut unread) = (Gate::default(), None);
    let resources = || teams.iter().flat_map(|team| &team.resources);
    let declares = |key: &str, is: fn(&Body) -> bool| {
        resources().any(|own| own.address.name() == key && is(&own.body))
    };
    let is_declared = |key: &str| declares(key, |body| matches!(body, Body::Secret(_)));
    for store in Secrets::all(machine) {
        let Ok(store) = store.map_err(|error| unread.get_or_insert(error)) else { continue };
        for key in store.keys() {
            let Some(value) = store.get(key) else {
                if store.kept(key) == Some(SecretStorage::Keychain) {
                    unread.get_or_insert_with(|| locked(key));
                }
                continue;
            };
            // A store also holds the member's own values of plain variables, such as a port.
            let is_setting = declares(key, |body| matches!(body, Body::Variable(_)))
                || value.len() < 8
                || value.contains("://");
            let is_secret = is_declared(key) || is_secret_name(key) || !is_setting;
            if is_secret { gate.learn(key, &value) } else { gate.learn_variable(key, &value) }
        }
    }
    for (name, value) in &machine.variables {
        if is_declared(name) { gate.learn(name, value) } else { gate.learn_variable(name, value) }
    }
    for (path, bytes) in env_files(machine, &machine.cwd) {
        gate.learn_file(&path.to_string_lossy(), &bytes);
    }
    (gate, unread)
}

/// The `.env` files of the checkout around `folder`. Outside one, those of `folder` alone.
pub fn env_files(machine: &Machine, folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let is_top = |it: &&Path| *it != machine.home && it.join(".git").exists();
    let top = folder.ancestors().find(is_top);
    // The nearest come first, so that in a huge checkout the limit leaves out the farthest.
    let near = folder.ancestors().take_while(|it| it.starts_with(top.unwrap_or(folder)));
    let mut open: VecDeque<PathBuf> = near.map(Path::to_owned).collect();
    let (mut seen, mut found) = (HashSet::<PathBuf>::from_iter(open.clone()), Vec::new());
    while let Some(folder) = open.pop_front() {
        for entry in disk::entries(&folder) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let path = is_env_file(&name).then(|| entry.path());
                found.extend(path.and_then(|it| read_credentials(&it).map(|bytes| (it, bytes))));
            } else if top.is_some()
                && seen.len() < MOST_FOLDERS
                && !NOT_THE_PROJECTS.contains(&name.as_str())
                && seen.insert(entry.path())
            {
                open.push_back(entry.path());
            }
        }
    }
    found
}

/// The gate for what is to be sent. It fails while a stored value cannot be read, since that one
/// would get through.
pub fn sending_gate(machine: &Machine, install: Option<&Install>) -> Result<Gate> {
    let own = install.and_then(Install::variables);
    let teams: Vec<Team> = teams_here(machine).into_iter().chain(own.clone()).collect();
    let (mut gate, unread) = learn_secrets(machine, &teams);
    // The team has these already.
    for resource in own.iter().flat_map(|team| &team.resources) {
        if let Body::Variable(value) = &resource.body {
            gate.forget(value);
        }
    }
    install.into_iter().for_each(|install| gate.forget(install.username()));
    unread.map_or(Ok(gate), Err)
}

impl Install {
    /// The team's variables and secrets alone, as last fetched.
    fn variables(&self) -> Option<Team> {
        let store = self.clone.exists().then(|| self.store().ok())??;
        let files = store.some_files(&store.head().ok()?, &|path| path.starts_with("env/"), None);
        Some(read_team(&files.ok()?, &store.blobs().ok()?))
    }
}

/// The bytes of a file of credentials, if it is a plain one. A secret manager may serve a `.env`
/// through a pipe, which would block.
pub fn read_credentials(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_FILE)?;
    std::fs::read(path).ok()
}

fn locked(key: &str) -> Error {
    Error::failed(
        format!("the keychain does not give your value of {key}, so teamai cannot look for it"),
        format!("Unlock the keychain. If the value is gone, run `teamai env unset {key}`."),
    )
}
