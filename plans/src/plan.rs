//! The plan as a value. Its JSON form is public, and text and Markdown are views of the same value.

use std::collections::HashSet;
use std::path::PathBuf;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teamai_schemas::{Address, Problem};

use crate::change::{Section, group};
use crate::{Change, Effect, EffectState, Fingerprint};

/// All that an apply would change on one machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub format_version: u32,
    #[serde(flatten)]
    pub target: Target,
    pub summary: Summary,
    pub changes: Vec<Change>,
    /// What each changed resource that runs code would run.
    pub code: Vec<Code>,
    /// What needs the member's say, such as a value of theirs that would go to a new host.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    /// The programs that run, or wait to: installers, and the team's script after a pull.
    #[serde(default)]
    pub effects: Vec<Effect>,
    pub notices: Vec<Notice>,
    pub problems: Vec<Problem>,
    /// Covers every write, what was found at its place and each planned effect, so that a stale plan can be refused.
    pub digest: Fingerprint,
}

/// What was planned, and for whom.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub team: String,
    pub commit: Option<String>,
    /// `user` or `workspace`.
    pub scope: String,
    /// The home, or the project's checkout.
    pub root: PathBuf,
    /// The tools that are served here.
    pub tools: Vec<String>,
    /// The commit of the user scope's team, when a workspace inherits from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited_commit: Option<String>,
    /// The resources of `--replace`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replace: Vec<Address>,
}

/// What a changed resource would run, and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Code {
    pub resource: Address,
    /// Such as "before each Bash call".
    pub when: String,
    /// A command line, or the paths of scripts.
    pub runs: String,
}

/// Something that happens only once the member has agreed to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub resource: Address,
    /// Such as "sends your GITHUB_TOKEN to https://mcp.example.com".
    pub what: String,
    /// Whether it goes on waiting. If not, applying the plan approves it.
    pub held: bool,
}

/// Something that a tool cannot express, or that was skipped, with the reason.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<Address>,
    pub tools: Vec<String>,
    pub message: String,
    /// Whether the resource is not delivered at all, rather than delivered with a loss.
    pub skipped: bool,
    /// Whether it is skipped because the tool takes nothing of its kind.
    #[serde(skip)]
    pub lacking: bool,
    /// Whether it only tells the member how the resource arrives. A review leaves it out.
    #[serde(skip)]
    pub loses_nothing: bool,
    /// Whether an earlier apply said the same.
    #[serde(skip)]
    pub repeated: bool,
    /// Whether every plan shows it, also one that does not change its resource.
    #[serde(skip)]
    pub lasting: bool,
}

impl Notice {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn on(resource: &Address, message: impl Into<String>) -> Self {
        Self { resource: Some(resource.clone()), ..Self::new(message) }
    }

    pub fn skipping(resource: &Address, message: impl Into<String>) -> Self {
        Self { skipped: true, ..Self::on(resource, message) }
    }

    pub fn in_tool(mut self, tool: &str) -> Self {
        self.tools.push(tool.to_owned());
        self
    }
}

/// Counts of resources, and of the files that are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Summary {
    pub add: usize,
    pub change: usize,
    pub remove: usize,
    pub adopt: usize,
    pub forget: usize,
    pub keep: usize,
    pub hold: usize,
    pub files: usize,
}

impl Summary {
    pub fn of(changes: &[Change]) -> Self {
        let groups = group(changes);
        let count = |section| groups.iter().filter(|it| it.section == section).count();
        let written = changes.iter().filter(|change| change.action.writes());
        let files: HashSet<_> =
            written.filter_map(|change| Some(change.path.as_ref()?.as_os_str())).collect();
        Self {
            add: count(Section::Add),
            change: count(Section::Change),
            remove: count(Section::Remove),
            adopt: count(Section::Adopt),
            forget: count(Section::Forget),
            keep: count(Section::Keep),
            hold: count(Section::Hold),
            files: files.len(),
        }
    }

    /// Whether an apply has anything to do.
    pub fn pending(&self) -> bool {
        self.add + self.change + self.remove + self.adopt + self.forget > 0
    }

    /// "2 to add, 1 to change, 0 to remove, 1 kept", or with `done`, "2 added, 1 changed, ...".
    pub fn words(&self, done: bool) -> String {
        let counts = [
            (self.add, "to add", "added"),
            (self.change, "to change", "changed"),
            (self.remove, "to remove", "removed"),
            (self.adopt, "to adopt", "adopted"),
            (self.forget, "to leave to you", "left to you"),
            (self.keep, "kept", "kept"),
            (self.hold, "held", "held"),
        ];
        let shown = counts.iter().enumerate().filter(|(index, it)| *index < 3 || it.0 > 0);
        let words = |(count, future, past)| format!("{count} {}", if done { past } else { future });
        shown.map(|(_, it)| words(*it)).join(", ")
    }
}

impl Plan {
    pub const FORMAT_VERSION: u32 = 1;

    pub fn new(target: Target, changes: Vec<Change>, digest: Fingerprint) -> Self {
        let (format_version, summary) = (Self::FORMAT_VERSION, Summary::of(&changes));
        Self { format_version, target, summary, changes, digest, ..Self::default() }
    }

    /// Whether carrying it out writes, runs or approves anything.
    pub fn pending(&self) -> bool {
        self.summary.pending()
            || self.effects_that(EffectState::Planned).next().is_some()
            || self.approvals.iter().any(|it| !it.held)
    }

    pub fn effects_that(&self, state: EffectState) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(move |effect| effect.state == state)
    }

    /// Whether broken input kept part of the work from being planned.
    pub fn incomplete(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }
}
