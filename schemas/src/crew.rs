//! A crew's plan: who works on which files, and the tasks in the order that they need each other.

use globset::{Glob, GlobBuilder};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};

use crate::{Needs, NeedsError};

/// A crew's teammates and tasks.
/// It serialises as the file that [`crate::read_crew_plan`] reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CrewPlan {
    /// What the whole crew is to achieve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// One of [`CrewPlan::PATTERNS`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    pub teammates: Vec<Teammate>,
    pub tasks: Vec<CrewTask>,
}

/// One agent of a crew.
/// Paths and globs start at the crew's root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Teammate {
    pub name: String,
    /// In words, or the name of one of the team's agents. Empty only beside `agent`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub role: String,
    /// One of [`Teammate::TOOLS`]. Unset, the built-in agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The globs that it may write. With none, it only reads.
    pub owns: Vec<String>,
    /// Globs that it may not write, although `owns` matches them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excludes: Vec<String>,
    /// Files to read first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<String>,
    /// `worktree`, if set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u64>,
    /// One of [`Teammate::MEMORIES`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// Unset, all of the team's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp_servers: Option<Vec<String>>,
    /// One of [`Teammate::MODES`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
}

/// One piece of a crew's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CrewTask {
    pub id: String,
    /// Who may claim it. With no one, any teammate.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "bare_if_single")]
    #[serde(deserialize_with = "one_or_more")]
    pub owner: Vec<String>,
    pub prompt: String,
    /// What exists once it is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliverable: Option<String>,
    pub needs: Vec<String>,
    /// A shell command that must succeed for the task to count as completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

impl CrewPlan {
    pub const PATTERNS: &[&str] =
        &["parallel-builders", "review-panel", "research-team", "adversarial-debug", "cross-layer"];

    /// The highest `version:` that is read.
    pub const VERSION: u64 = 1;

    pub fn needs(&self) -> Result<Needs, NeedsError> {
        let tasks: Vec<_> = self.tasks.iter().map(|it| (it.id.as_str(), &it.needs[..])).collect();
        Needs::new("task", &tasks)
    }

    pub fn to_yaml(&self) -> String {
        serde_yaml::to_string(self).expect("it holds only texts, numbers and lists")
    }
}

impl Teammate {
    pub const TOOLS: &[&str] = &["teamai", "claude", "codex", "opencode"];
    pub(crate) const MEMORIES: &[&str] = &["user", "project", "local"];
    /// Claude Code's names, then the built-in agent's.
    pub const MODES: &[&str] = &[
        "default",
        "acceptEdits",
        "plan",
        "dontAsk",
        "auto",
        "bypassPermissions",
        "read-only",
        "prompt",
        "workspace-write",
        "allow",
        "danger-full-access",
    ];
    /// Messages go to and come from these, so no teammate is called so.
    pub const RESERVED: &[&str] = &["lead", "all", "user", "crew", "memory"];

    /// How `owns` and `excludes` are matched: `*` stays in one folder, and `**` crosses folders.
    pub fn glob(text: &str) -> Result<Glob, globset::Error> {
        GlobBuilder::new(text).literal_separator(true).backslash_escape(true).build()
    }
}

/// A single name is written without a list around it.
fn bare_if_single<S: Serializer>(names: &[String], to: S) -> Result<S::Ok, S::Error> {
    if let [one] = names { one.serialize(to) } else { names.serialize(to) }
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let names = Value::deserialize(from)?;
    Vec::deserialize(if names.is_string() { json!([names]) } else { names })
        .map_err(de::Error::custom)
}
