//! Text and Markdown views of a plan. All start from [`crate::change::group`], so they agree on what a resource's line says.

mod effects;
mod gfm;
mod markdown;
mod paint;
mod team;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::join;
use teamai_schemas::Address;

pub use effects::effects_outcome;
pub use markdown::markdown;
pub use team::{team_markdown, team_text};
pub use text::{outcome, text};

use crate::{Change, Notice, Plan};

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
        match path.strip_prefix(&plan.target.root) {
            Ok(inside) if plan.target.root != self.home => inside.display().to_string(),
            _ => self.with_tilde(path),
        }
    }

    fn with_tilde(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.home);
        inside.map_or(path.into(), |inside| Path::new("~").join(inside)).display().to_string()
    }

    fn place(&self, plan: &Plan, change: &Change) -> String {
        let path = change.path.as_deref().map(|path| self.path(plan, path)).unwrap_or_default();
        change.entry.as_ref().map_or_else(|| path.clone(), |entry| format!("{path} ({entry})"))
    }
}

fn tool_words(plan: &Plan, named: BTreeSet<&str>) -> String {
    let served = &plan.target.tools;
    let is_all = served.len() == named.len() && served.iter().all(|id| named.contains(id.as_str()));
    if is_all && served.len() > 2 { "all tools".to_owned() } else { join(named, ", ") }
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
        let (skipped, resources) = (!delivered, Vec::from_iter(resource));
        let mut alike = notes.iter_mut().rev().take_while(|note| note.message == message);
        match alike.find(|note| note.tools == tools) {
            Some(note) => note.resources.extend(resources),
            None => notes.push(Note { message, skipped, tools, resources }),
        }
    }
    notes
}

/// Joins the parts that are not empty.
fn join_filled<T: ToString>(parts: impl IntoIterator<Item = T>, separator: &str) -> String {
    join(parts.into_iter().map(|part| part.to_string()).filter(|it| !it.is_empty()), separator)
}

/// `text` between `before` and `after`, or nothing if it is empty.
fn around(before: &str, text: &str, after: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{before}{text}{after}") }
}

/// "1 file", "2 files"
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
    let is_quiet = !summary.pending() && summary.keep + summary.hold == 0 && !plan.incomplete();
    match (is_quiet, effects.is_empty()) {
        (true, false) => format!("Plan: {effects}."),
        (true, true) if plan.approvals.is_empty() => "No changes. Everything is up to date.".into(),
        (true, true) => "Plan: no file changes.".into(),
        (false, _) => {
            let end = if plan.incomplete() { ". Incomplete: see the errors." } else { "." };
            format!("Plan: {}{}{end}", totals(plan, false), around("; ", &effects, ""))
        }
    }
}

/// "1 to add, 0 to change, 0 to remove (5 files)", or the same as `done`.
fn totals(plan: &Plan, done: bool) -> String {
    match plan.summary.files {
        0 => plan.summary.words(done),
        files => format!("{} ({})", plan.summary.words(done), counted(files, "file")),
    }
}

/// "acme at 3f2a1bc, user scope"
fn heading(plan: &Plan) -> String {
    format!("{}{}, {} scope", plan.target.team, at_commit(plan), plan.target.scope)
}

/// " at 3f2a1bc", or nothing.
fn at_commit(plan: &Plan) -> String {
    around(" at ", plan.target.commit.as_deref().map_or("", short), "")
}

fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
