//! The values that a member keeps on this machine. No error of this module quotes one.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use teamai_base::state::{StateFile, read_text};
use teamai_base::{Error, Machine, Result, disk};

use super::keychain::Keychain;
use super::loaded::Loaded;
use crate::repo::Remote;

const STORE: StateFile = StateFile {
    version: 1,
    holds: "your stored values",
    help: "Mend it, or move it away and run `teamai env set` for each value.",
};

/// The names under which earlier releases stored the built-in agent's keys, with no mark.
const EARLIER_AGENT_KEYS: &str = "ANTHROPIC_API_KEY CLOUDFLARE_API_TOKEN \
    DEEPSEEK_API_KEY GEMINI_API_KEY MISTRAL_API_KEY OLLAMA_API_KEY OPENAI_API_KEY \
    OPENCODEZEN_API_KEY OPENROUTER_API_KEY VLLM_API_KEY XAI_API_KEY";

/// How a value is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecretStorage {
    File,
    Keychain,
    /// Not at all: it is read from this variable when it is needed.
    Variable(String),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredValue {
    Value(String),
    FromEnv(String),
    Keychain(Keychain),
}

#[derive(Default, Serialize, Deserialize)]
struct SecretsFile {
    format_version: u64,
    #[serde(default)]
    values: BTreeMap<String, StoredValue>,
    /// Only in the file for all teams.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    for_agent: Option<BTreeSet<String>>,
}

/// A member's values for one team, or for all teams. Any text can be a key.
pub struct Secrets {
    machine: Machine,
    /// The team's id, or `machine`.
    name: String,
    path: PathBuf,
    values: BTreeMap<String, StoredValue>,
    /// The keys that were stored for the built-in agent. They fill no team's secret.
    for_agent: BTreeSet<String>,
    /// Each answer of the keychain takes a process.
    answers: RefCell<BTreeMap<String, Option<String>>>,
}

impl Secrets {
    /// By the remote in the member's config: a team could put any name in its own files.
    pub fn of_team(machine: &Machine, remote: &Remote) -> Result<Self> {
        Self::of_id(machine, &remote.team_id())
    }

    pub fn global(machine: &Machine) -> Result<Self> {
        Self::open(machine, "machine", machine.data().join("secrets"))
    }

    /// Every store on the machine, those of teams that the member has left included.
    pub fn all(machine: &Machine) -> Vec<Result<Self>> {
        let files = disk::entries(&machine.data().join("secrets").join("teams"));
        let ids =
            files.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".json")?.to_owned()));
        ids.map(|id| Self::of_id(machine, &id)).chain([Self::global(machine)]).collect()
    }

    /// Whether these are the values for the team at `remote`.
    pub fn is_for(&self, remote: &Remote) -> bool {
        self.name == remote.team_id()
    }

    /// The home may be a repo, or become one.
    pub(crate) fn hide_from_git(machine: &Machine) -> Result<()> {
        let path = machine.data().join("secrets").join(".gitignore");
        let is_due = path.parent().is_some_and(|folder| folder.is_dir()) && !path.exists();
        if is_due { disk::save(&path, b"*\n") } else { Ok(()) }.map_err(Error::io("write", &path))
    }

    pub(crate) fn of_id(machine: &Machine, id: &str) -> Result<Self> {
        let id: String = id.chars().filter(char::is_ascii_hexdigit).collect();
        Self::open(machine, &id, machine.data().join("secrets").join("teams"))
    }

    fn open(machine: &Machine, name: &str, folder: PathBuf) -> Result<Self> {
        let (name, path) = (name.to_owned(), folder.join(format!("{name}.json")));
        let (values, for_agent, answers) = Default::default();
        let mut secrets = Self { machine: machine.clone(), name, path, values, for_agent, answers };
        secrets.read().map(|()| secrets)
    }

    fn read(&mut self) -> Result<()> {
        let is_empty = read_text(&self.path)?.is_none_or(|text| text.trim().is_empty());
        let file = if is_empty { None } else { STORE.read::<SecretsFile>(&self.path)? };
        let Some(file) = file else {
            self.values.clear();
            return Ok(());
        };
        self.values = file.values;
        self.for_agent = file.for_agent.unwrap_or_else(|| self.earlier_agent_keys());
        Ok(())
    }

    pub fn is_global(&self) -> bool {
        self.name == "machine"
    }

    /// Those that `run --setup`, which also writes `agent.yaml`, may have stored without a mark.
    fn earlier_agent_keys(&self) -> BTreeSet<String> {
        let is_stored = |key: &&str| {
            matches!(self.kept(key), Some(SecretStorage::File | SecretStorage::Keychain))
        };
        let was_set_up = || self.is_global() && self.machine.data().join("agent.yaml").exists();
        let keys = EARLIER_AGENT_KEYS.split(' ').filter(is_stored).filter(|_| was_set_up());
        keys.map(str::to_owned).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub fn kept(&self, key: &str) -> Option<SecretStorage> {
        Some(match self.values.get(key)? {
            StoredValue::Value(_) => SecretStorage::File,
            StoredValue::FromEnv(name) => SecretStorage::Variable(name.clone()),
            StoredValue::Keychain(_) => SecretStorage::Keychain,
        })
    }

    /// The same for a team, unless it refers to a variable that is not set. A team gets no key of
    /// the agent's, nor of a model profile, whose name has a colon.
    pub fn usable(&self, key: &str) -> Option<SecretStorage> {
        let kept = self.kept(key).filter(|_| !self.for_agent.contains(key) && !key.contains(':'));
        kept.filter(|kept| !matches!(kept, SecretStorage::Variable(_)) || self.get(key).is_some())
    }

    /// Never an empty value.
    pub fn get(&self, key: &str) -> Option<String> {
        let value = match self.values.get(key)? {
            StoredValue::Value(value) => Some(value.clone()),
            StoredValue::FromEnv(name) => Loaded::of(&self.machine).own(name).map(str::to_owned),
            StoredValue::Keychain(keychain) => (self.answers.borrow_mut().entry(key.to_owned()))
                .or_insert_with(|| keychain.get(&self.account(key)))
                .clone(),
        };
        value.filter(|value| !value.is_empty())
    }

    /// Stores the value in the system's keychain, or where there is none, in a private file.
    pub fn set(&mut self, key: &str, value: &str) -> Result<SecretStorage> {
        self.store(key, value, false)
    }

    /// The same for a key that only the built-in agent is to have.
    pub fn set_for_agent(&mut self, key: &str, value: &str) -> Result<SecretStorage> {
        self.store(key, value, true)
    }

    fn store(&mut self, key: &str, value: &str, for_agent: bool) -> Result<SecretStorage> {
        let keychain =
            Keychain::find(&self.machine).filter(|own| own.put(&self.account(key), value));
        let kept = if keychain.is_some() { SecretStorage::Keychain } else { SecretStorage::File };
        let stored =
            keychain.map_or_else(|| StoredValue::Value(value.to_owned()), StoredValue::Keychain);
        self.replace(key, Some(stored), for_agent).map(|_| kept)
    }

    /// Takes each value of another store for which this one has none. With `copy`, that keeps them too.
    pub fn take_from(&mut self, other: &mut Self, copy: bool) -> Result<()> {
        for (key, stored) in other.values.clone() {
            match (stored, other.get(&key)) {
                _ if self.values.contains_key(&key) => {}
                (StoredValue::FromEnv(name), _) => self.refer(&key, &name)?,
                (_, Some(value)) => _ = self.set(&key, &value)?,
                (_, None) => {
                    return Err(Error::failed(
                        format!("the keychain did not give {key}"),
                        "Unlock it, then run the command again.",
                    ));
                }
            }
            (!copy).then(|| other.unset(&key)).transpose()?;
        }
        Ok(())
    }

    /// Stores no value, only the name of the variable that has it.
    pub fn refer(&mut self, key: &str, variable: &str) -> Result<()> {
        self.replace(key, Some(StoredValue::FromEnv(variable.to_owned())), false).map(drop)
    }

    /// Whether there was a value.
    pub fn unset(&mut self, key: &str) -> Result<bool> {
        if self.values.contains_key(key) { self.replace(key, None, false) } else { Ok(false) }
    }

    /// Names a value among those of all stores.
    pub(crate) fn account(&self, key: &str) -> String {
        format!("{}/{key}", self.name)
    }

    fn replace(&mut self, key: &str, new: Option<StoredValue>, for_agent: bool) -> Result<bool> {
        // Not the home's lock, which a caller may hold.
        let _lock = disk::lock(&self.machine.data().join("secrets").join("lock"), || {})?;
        Self::hide_from_git(&self.machine)?;
        self.read()?;
        let in_keychain = matches!(new, Some(StoredValue::Keychain(_)));
        let old = match new {
            Some(new) => self.values.insert(key.to_owned(), new),
            None => self.values.remove(key),
        };
        self.for_agent.remove(key);
        self.for_agent.extend(for_agent.then(|| key.to_owned()));
        let for_agent = self.is_global().then(|| self.for_agent.clone());
        let file =
            SecretsFile { format_version: STORE.version, values: self.values.clone(), for_agent };
        let text = serde_json::to_vec_pretty(&file).unwrap_or_default();
        disk::save_private(&self.path, &text).map_err(Error::io("write", &self.path))?;
        self.answers.get_mut().remove(key);
        if let (Some(StoredValue::Keychain(keychain)), false) = (&old, in_keychain) {
            keychain.clear(&self.account(key));
        }
        Ok(old.is_some())
    }
}
