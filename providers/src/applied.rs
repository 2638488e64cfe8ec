//! The applied state: what the dispatcher reads in place of the team repo.
//!
//! These files are claims like any other, so a hook starts to run only once a plan has been
//! applied, and holding, approving or undoing it needs no code of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_documents::Entry;
use teamai_plans::Place;
use teamai_schemas::{Hook, Publishing};

pub const FORMAT_VERSION: u32 = 1;

/// The keys of the two lists of permission rules in [`Hooks`].
pub(crate) const DENY: &str = "deny";
pub(crate) const OWN_ASKS: &str = "own_asks";

pub(crate) fn is_own_ask(place: &Place) -> bool {
    matches!(&place.entry, Some(Entry::Item { array, .. }) if array == &[OWN_ASKS])
}

/// The hooks of one install for one tool.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hooks {
    pub format_version: u32,
    /// The team's, by id.
    pub hooks: BTreeMap<String, Hook>,
    /// The permission rules that the dispatcher enforces.
    pub deny: Vec<String>,
    /// The asks in the tool's own settings. The dispatcher refuses a call that those would not ask about.
    pub own_asks: Vec<String>,
    /// The built-in hooks that are on, by key.
    pub builtin: BTreeMap<String, BuiltinHook>,
    /// The git URL whose tags announce new versions of teamai.
    pub releases: Option<String>,
    pub reminder: Reminder,
    /// The team's `sessions.publish`.
    pub sessions: Publishing,
}

impl Hooks {
    /// Fails with what is wrong, in words that follow the file's name.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }

        let hooks = serde_json::from_slice::<Self>(bytes);
        let version = match &hooks {
            Ok(hooks) => hooks.format_version,
            Err(_) => serde_json::from_slice::<Version>(bytes).map_or(0, |it| it.format_version),
        };
        match hooks {
            _ if version > FORMAT_VERSION => Err("is from a newer teamai".to_owned()),
            Ok(_) if version == 0 => Err("is damaged (it has no format_version)".to_owned()),
            hooks => hooks.map_err(|error| format!("is damaged ({error})")),
        }
    }
}

/// How the reminder to contribute differs from the usual.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reminder {
    pub off: bool,
    /// Further words that mark a prompt as a correction.
    pub keywords: Vec<String>,
}

/// The settings of one built-in hook that is on.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct BuiltinHook {
    /// In seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
}

/// The JSON file that holds [`Hooks`], in an install's `data` folder.
pub fn hooks_file(data: &Path, tool: &str) -> PathBuf {
    data.join("applied").join(format!("{tool}.json"))
}

/// Marked blocks of Markdown, for a tool that gets a project's rules at session start.
pub fn context_file(data: &Path, tool: &str) -> PathBuf {
    data.join("applied").join(format!("{tool}.context.md"))
}

/// The variables of one install. No secret's value is here.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Env {
    pub format_version: u32,
    pub scope: EnvScope,
    /// `KEY=value`, by key.
    pub variables: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, DeclaredSecret>,
}

/// Whose variables these are, and where they load.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EnvScope {
    /// Names the member's values for the team.
    pub team: String,
    /// Whether shells load it.
    pub shell: bool,
    /// Whether the user scope's variables apply too.
    pub inherits: bool,
}

/// A secret that the team declares, without its value.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DeclaredSecret {
    /// Where a member gets a value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Env {
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.values().filter_map(|line| line.split_once('='))
    }
}

/// The JSON file that holds [`Env`].
pub fn env_file(data: &Path) -> PathBuf {
    data.join("applied").join("env.json")
}

/// Holds `NAME/NAME.yaml` and `NAME/prompts/` for each of the team's workflows.
pub fn workflows(data: &Path) -> PathBuf {
    data.join("applied").join("workflows")
}
