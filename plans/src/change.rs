//! One change of a plan, and the grouping by resource that the summary and every view start from.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teamai_schemas::{Address, Kind};

use crate::{Action, Reason};

/// What happens at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub resource: Address,
    pub action: Action,
    pub reason: Reason,
    /// The tools that read the place. Empty for docs and team scripts, which belong to none.
    pub tools: Arc<[String]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// Set when only one entry or block of the file is concerned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    pub runs_code: bool,
    /// Whether it belongs to the user scope, which the planned workspace inherits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// The reason in more exact words, where there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// From the team's last delivered text to its new one. It never holds the member's own text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Arc<str>>,
}

impl Change {
    pub fn new(resource: Address, action: Action, reason: Reason, tools: Arc<[String]>) -> Self {
        let (path, entry, runs_code, inherited, detail, diff) = Default::default();
        Self { resource, action, reason, tools, path, entry, runs_code, inherited, detail, diff }
    }

    /// The reason, for a person.
    pub fn why(&self) -> &str {
        self.detail.as_deref().unwrap_or(self.reason.words())
    }
}

/// The heading under which a plan lists a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Section {
    Add,
    Change,
    Remove,
    Adopt,
    Forget,
    Keep,
    Hold,
}

impl Section {
    pub(crate) fn mark(self) -> char {
        match self {
            Section::Add => '+',
            Section::Change => '~',
            Section::Remove => '-',
            Section::Adopt => '=',
            Section::Forget | Section::Keep | Section::Hold => '!',
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Section::Add => "Add",
            Section::Change => "Change",
            Section::Remove => "Remove",
            Section::Adopt => "Already here; kept up to date from now on",
            Section::Forget => "No longer delivered; left in place",
            Section::Keep => "Kept as you have it",
            Section::Hold => "Held",
        }
    }
}

/// The changes of one resource that belong in one section.
pub(crate) struct Item<'a> {
    pub(crate) resource: &'a Address,
    pub(crate) section: Section,
    pub(crate) inherited: bool,
    pub(crate) changes: Vec<&'a Change>,
}

/// Groups changes by resource, sorted by section and then by address.
pub(crate) fn group<'a>(changes: &'a [Change]) -> Vec<Item<'a>> {
    let key = |change: &&'a Change| {
        let section = match change.action {
            Action::Create | Action::Update | Action::Merge | Action::Delete => Section::Change,
            Action::Adopt => Section::Adopt,
            Action::Forget => Section::Forget,
            Action::Keep => Section::Keep,
            Action::Hold => Section::Hold,
        };
        (section, change.inherited, &change.resource)
    };
    let item = |((section, inherited, resource), changes): (_, Vec<&'a Change>)| {
        // A file that comes to, or leaves, a skill that stays is a change of that skill.
        let stays = |c: &Change| matches!(c.reason, Reason::TeamChanged | Reason::Moved);
        let only = |action| changes.iter().all(|c| c.action == action && !stays(c));
        let section = match section {
            _ if only(Action::Create) => Section::Add,
            _ if only(Action::Delete) => Section::Remove,
            other => other,
        };
        Item { resource, section, inherited, changes }
    };
    let items = changes.iter().into_group_map_by(key).into_iter().map(item);
    items.sorted_by_key(|item| (item.section, item.inherited, item.resource)).collect()
}

impl<'a> Item<'a> {
    pub(crate) fn runs_code(&self) -> bool {
        matches!(self.section, Section::Add | Section::Change)
            && self.changes.iter().any(|change| change.runs_code)
    }

    /// The tools that read any of its places.
    pub(crate) fn tools(&self) -> BTreeSet<&'a str> {
        self.changes.iter().flat_map(|change| change.tools.iter()).map(String::as_str).collect()
    }

    /// What follows its tools on its line.
    pub(crate) fn scope(&self) -> &'static str {
        if self.inherited { "; user scope" } else { "" }
    }

    /// The reasons that say more than the mark does.
    pub(crate) fn reasons(&self) -> String {
        use Reason::{AlreadyThere, New, Requested, TeamChanged, Undo};
        let plain = [New, TeamChanged, AlreadyThere, Requested, Undo];
        let telling =
            self.changes.iter().filter(|c| c.detail.is_some() || !plain.contains(&c.reason));
        telling.map(|change| change.why()).collect::<BTreeSet<_>>().iter().join("; ")
    }

    /// The changes that explain why something stays, without the files that merely follow them.
    pub(crate) fn causes(&self) -> Vec<&'a Change> {
        let causes: Vec<&Change> =
            self.changes.iter().copied().filter(|c| c.reason != Reason::RestOfSkill).collect();
        if causes.is_empty() { self.changes.clone() } else { causes }
    }

    /// Each distinct diff, with the file of the skill that it is about. Copies in several tools
    /// differ in their headers, so diffs count as one when their changed lines agree.
    pub(crate) fn diffs(&self) -> Vec<Diff<'a>> {
        let diffs = self.changes.iter().filter_map(|&change| {
            let text = change.diff.as_deref().filter(|text| !text.is_empty())?;
            Some(Diff { file: self.file_in_skill(change), change, text })
        });
        let changed = |text: &'a str| text.lines().filter(|line| line.starts_with(['+', '-']));
        diffs.unique_by(|diff| (diff.file.clone(), changed(diff.text).collect_vec())).collect()
    }

    fn file_in_skill(&self, change: &Change) -> Option<String> {
        let path = change.path.as_deref().filter(|_| self.resource.kind() == Kind::Skill)?;
        let folder = path.ancestors().skip(1).find(|dir| dir.ends_with(self.resource.name()))?;
        Some(path.strip_prefix(folder).ok()?.display().to_string())
    }
}

/// A diff of a resource, with the change that it came from.
pub(crate) struct Diff<'a> {
    pub(crate) file: Option<String>,
    pub(crate) change: &'a Change,
    pub(crate) text: &'a str,
}
