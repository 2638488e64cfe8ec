//! Views of a plan. All of them start from [`group`], so they agree on what a resource's line says.

mod effects;
mod gfm;
mod markdown;
mod paint;
mod team;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use teamai_schemas::{Address, Kind};

pub use effects::effects_outcome;
pub use markdown::markdown;
pub use team::{team_markdown, team_text};
pub use text::{outcome, text};

use crate::{Action, Change, Notice, Plan, Reason};

/// How much to show, and how.
#[derive(Clone, Debug)]
pub struct Style {
    /// Every resource, file and diff line.
    pub verbose: bool,
    pub width: usize,
    /// Shown as `~`.
    pub home: PathBuf,
}

impl Style {
    /// A path as short as it can be while still naming the file.
    fn path(&self, plan: &Plan, path: &Path) -> String {
        match (path.strip_prefix(&plan.target.root), path.strip_prefix(&self.home)) {
            (Ok(inside), _) if plan.target.root != self.home => inside.display().to_string(),
            (_, Ok(inside)) => Path::new("~").join(inside).display().to_string(),
            _ => path.display().to_string(),
        }
    }

    fn place(&self, plan: &Plan, change: &Change) -> String {
        let path = change.path.as_deref().map(|path| self.path(plan, path)).unwrap_or_default();
        change.entry.as_ref().map_or_else(|| path.clone(), |entry| format!("{path} ({entry})"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    fn mark(self) -> char {
        match self {
            Section::Add => '+',
            Section::Change => '~',
            Section::Remove => '-',
            Section::Adopt => '=',
            Section::Forget | Section::Keep | Section::Hold => '!',
        }
    }

    fn title(self) -> &'static str {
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
pub(crate) fn group(changes: &[Change]) -> Vec<Item<'_>> {
    let mut groups: BTreeMap<(Section, bool, &Address), Vec<&Change>> = BTreeMap::new();
    for change in changes {
        let section = match change.action {
            Action::Create | Action::Update | Action::Merge | Action::Delete => Section::Change,
            Action::Adopt => Section::Adopt,
            Action::Forget => Section::Forget,
            Action::Keep => Section::Keep,
            Action::Hold => Section::Hold,
        };
        groups.entry((section, change.inherited, &change.resource)).or_default().push(change);
    }
    let mut items: Vec<Item<'_>> = groups
        .into_iter()
        .map(|((section, inherited, resource), changes)| {
            // A file that comes to, or leaves, a skill that stays is a change of that skill.
            let stays = |c: &Change| matches!(c.reason, Reason::TeamChanged | Reason::Moved);
            let only = |action| changes.iter().all(|c| c.action == action && !stays(c));
            let section = match section {
                Section::Change if only(Action::Create) => Section::Add,
                Section::Change if only(Action::Delete) => Section::Remove,
                other => other,
            };
            Item { resource, section, inherited, changes }
        })
        .collect();
    items.sort_by_key(|item| (item.section, item.inherited, item.resource));
    items
}

impl<'a> Item<'a> {
    fn runs_code(&self) -> bool {
        matches!(self.section, Section::Add | Section::Change)
            && self.changes.iter().any(|change| change.runs_code)
    }

    /// "all tools", or their names.
    fn tools(&self, plan: &Plan) -> String {
        let named: BTreeSet<&str> =
            self.changes.iter().flat_map(|c| c.tools.iter()).map(String::as_str).collect();
        tool_words(plan, named) + if self.inherited { "; user scope" } else { "" }
    }

    /// The reasons that say more than the mark does.
    fn reasons(&self) -> String {
        let plain = [
            Reason::New,
            Reason::TeamChanged,
            Reason::AlreadyThere,
            Reason::Requested,
            Reason::Undo,
        ];
        let telling =
            self.changes.iter().filter(|c| c.detail.is_some() || !plain.contains(&c.reason));
        join(telling.map(|change| change.why()).collect::<BTreeSet<_>>(), "; ")
    }

    /// The changes that explain why something stays, without the files that merely follow them.
    fn causes(&self) -> Vec<&'a Change> {
        let causes: Vec<&Change> =
            self.changes.iter().copied().filter(|c| c.reason != Reason::RestOfSkill).collect();
        if causes.is_empty() { self.changes.clone() } else { causes }
    }

    /// Each distinct diff, with the file of the skill that it is about. Copies in several tools
    /// differ in their headers, so diffs count as one when their changed lines agree.
    fn diffs(&self) -> Vec<Diff<'a>> {
        let mut seen = BTreeSet::new();
        let mut diffs = Vec::new();
        for change in &self.changes {
            let Some(text) = change.diff.as_deref().filter(|text| !text.is_empty()) else {
                continue;
            };
            let file = self.file_in_skill(change);
            let changed: Vec<&str> =
                text.lines().filter(|line| line.starts_with(['+', '-'])).collect();
            if seen.insert((file.clone(), changed)) {
                diffs.push(Diff { file, change, text });
            }
        }
        diffs
    }

    fn file_in_skill(&self, change: &Change) -> Option<String> {
        let path = change.path.as_deref().filter(|_| self.resource.kind() == Kind::Skill)?;
        let folder = path.ancestors().skip(1).find(|dir| dir.ends_with(self.resource.name()))?;
        Some(path.strip_prefix(folder).ok()?.display().to_string())
    }
}

struct Diff<'a> {
    file: Option<String>,
    change: &'a Change,
    text: &'a str,
}

fn tool_words(plan: &Plan, named: BTreeSet<&str>) -> String {
    let served = &plan.target.tools;
    if served.len() > 2
        && served.len() == named.len()
        && served.iter().all(|tool| named.contains(tool.as_str()))
    {
        return "all tools".to_owned();
    }
    join(named, ", ")
}

/// Notices that say the same of several resources or tools, as one.
struct Note<'a> {
    message: &'a str,
    skipped: bool,
    tools: BTreeSet<&'a str>,
    resources: Vec<&'a Address>,
}

fn notes<'a>(notices: impl IntoIterator<Item = &'a Notice>) -> Vec<Note<'a>> {
    let mut tools: BTreeMap<(bool, &str, Option<&Address>), BTreeSet<&str>> = BTreeMap::new();
    for notice in notices {
        let key = (!notice.skipped, notice.message.as_str(), notice.resource.as_ref());
        tools.entry(key).or_default().extend(notice.tools.iter().map(String::as_str));
    }
    let mut notes: Vec<Note<'_>> = Vec::new();
    for ((delivered, message, resource), tools) in tools {
        let mut alike = notes.iter_mut().rev().take_while(|note| note.message == message);
        match alike.find(|note| note.tools == tools) {
            Some(note) => note.resources.extend(resource),
            None => notes.push(Note {
                message,
                skipped: !delivered,
                tools,
                resources: resource.into_iter().collect(),
            }),
        }
    }
    notes
}

fn join<T: ToString>(parts: impl IntoIterator<Item = T>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

/// As many names as fit in `room` characters, at least one, and a count of the others.
fn some_of<T: ToString>(names: &[T], room: usize) -> String {
    let mut text = String::new();
    for (index, name) in names.iter().map(T::to_string).enumerate() {
        let rest = if index + 1 == names.len() { 0 } else { " and 100 more".len() };
        if index > 0 && text.chars().count() + name.chars().count() + 2 + rest > room {
            return format!("{text} and {} more", names.len() - index);
        }
        text += if index > 0 { ", " } else { "" };
        text += &name;
    }
    text
}

/// "Plan: 1 to add, 0 to change, 0 to remove (5 files)."
fn closing(plan: &Plan) -> String {
    let (summary, effects) = (&plan.summary, effects::counts(plan));
    let mut line = match (summary.pending(), summary.keep + summary.hold) {
        (false, 0) if !plan.incomplete() && !effects.is_empty() => {
            return format!("Plan: {effects}.");
        }
        (false, 0) if !plan.incomplete() && !plan.approvals.is_empty() => {
            return "Plan: no file changes.".to_owned();
        }
        (false, 0) if !plan.incomplete() => {
            return "No changes. Everything is up to date.".to_owned();
        }
        _ => format!("Plan: {}", summary.words(false)),
    };
    line += &files(summary.files);
    if !effects.is_empty() {
        line += &format!("; {effects}");
    }
    line + if plan.incomplete() { ". Incomplete: see the errors." } else { "." }
}

fn files(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => " (1 file)".to_owned(),
        count => format!(" ({count} files)"),
    }
}

/// "acme at 3f2a1bc, user scope"
fn heading(plan: &Plan) -> String {
    let target = &plan.target;
    let commit = target
        .commit
        .as_ref()
        .map(|id| format!(" at {}", id.get(..7).unwrap_or(id)))
        .unwrap_or_default();
    format!("{}{commit}, {} scope", target.team, target.scope)
}
