//! Views of a pull-request plan. Both use these words, which put a team's names in backticks.

mod answers;
mod lists;
mod markdown;
mod text;
mod warnings;
mod who;

use std::collections::{BTreeMap, BTreeSet};

pub use markdown::team_markdown;
use teamai_schemas::Kind;
pub use text::team_text;

use self::answers::{Answers, totals};
use self::lists::*;
use self::warnings::{Warning, suspicious, warnings};
use self::who::who;
use super::{around, counted, join, join_filled, short, some_of};
use crate::{Action, Risk, RiskKind, TeamChange, TeamPlan};

/// More resources than this, with nothing to tell them apart, share a row.
const LISTED: usize = 5;
/// In a plan of more changes than this, three already do.
const LONG: usize = 25;
/// More names than this end in a count.
const NAMED: usize = 6;

/// "`main` (1a2b3c4) → working tree; 3 roles, 2 projects, 5 tools"
fn compared(plan: &TeamPlan) -> String {
    let [base, head] = [&plan.base, &plan.head].map(|revision| {
        let commit = revision.commit.as_deref().map(short);
        match (revision.name.as_deref(), commit) {
            (Some(name), Some(id)) if !name.starts_with(id) => format!("`{name}` (`{id}`)"),
            (_, Some(id)) => format!("`{id}`"),
            (_, None) => "the working tree".to_owned(),
        }
    });
    let counts =
        [(plan.roles.len(), "role"), (plan.projects.len(), "project"), (plan.tools.len(), "tool")];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(n, noun)| counted(*n, noun));
    format!("From {base} to {head}, for {}", join(counts, ", "))
}

fn quoted<T: std::fmt::Display>(names: &[T]) -> String {
    let shown = if names.len() > NAMED + 1 { NAMED } else { names.len() };
    let text = join(names[..shown].iter().map(|name| format!("`{name}`")), ", ");
    if shown < names.len() { format!("{text} and {} more", names.len() - shown) } else { text }
}

/// "roles `a`, `b`"
fn named(noun: &str, names: &[String]) -> Option<String> {
    let plural = if names.len() > 1 { "s" } else { "" };
    (!names.is_empty()).then(|| format!("{noun}{plural} {}", quoted(names)))
}

/// "all 5", "24 of 27", or a few names.
fn tools(plan: &TeamPlan, named: &[impl AsRef<str>]) -> String {
    match named.len() {
        count if count > 2 && count == plan.tools.len() => format!("all {count}"),
        count if count > 3 => format!("{count} of {}", plan.tools.len()),
        _ => join(named.iter().map(AsRef::as_ref), ", "),
    }
}

/// The same as a phrase: "24 of 27 tools".
fn tool_list(plan: &TeamPlan, named: &[impl AsRef<str>]) -> String {
    match tools(plan, named) {
        counted if counted.ends_with(char::is_numeric) => counted + " tools",
        named => named,
    }
}

fn tokens(change: i64) -> String {
    match change {
        0 => String::new(),
        1 | -1 => format!("{change:+} token"),
        _ => format!("{change:+} tokens"),
    }
}

fn mark(action: Action) -> char {
    match action {
        Action::Create => '+',
        Action::Delete => '-',
        Action::Hold => '!',
        _ => '~',
    }
}

/// A change's section: its place among the others, its title, and the verb for it. Removals come
/// first: they are what a member cannot get back.
fn section(change: &TeamChange) -> (u8, &'static str, &'static str) {
    match change.action {
        Action::Delete => (0, "Remove", "removed"),
        _ if change.renamed_from.is_some() => (1, "Rename", "renamed"),
        Action::Create => (2, "Add", "added"),
        Action::Hold => (4, "Held", "held"),
        _ => (3, "Change", "changed"),
    }
}

/// One change, or several of one kind that fare alike.
struct Row<'a> {
    changes: Vec<&'a TeamChange>,
}

impl<'a> Row<'a> {
    fn first(&self) -> &'a TeamChange {
        self.changes[0]
    }

    fn mark(&self) -> char {
        if self.first().renamed_from.is_some() { '→' } else { mark(self.first().action) }
    }

    /// "`skill.deploy`" or "40 skills"
    fn subject(&self) -> String {
        match (&self.changes[..], &self.first().renamed_from) {
            ([only], None) => format!("`{}`", only.resource),
            ([only], Some(old)) => format!("`{}` (was `{old}`)", only.resource),
            (many, _) => self.first().resource.kind().counted(many.len()),
        }
    }

    fn names(&self) -> Vec<String> {
        let name = |change: &&TeamChange| match &change.renamed_from {
            Some(old) => format!("{} (was {})", change.resource.name(), old.name()),
            None => change.resource.name().to_owned(),
        };
        self.changes.iter().map(name).collect()
    }

    fn detail(&self) -> &'a str {
        self.first().detail.as_deref().unwrap_or_default()
    }

    /// "+120 tokens in codex", or nothing.
    fn cost(&self, plan: &TeamPlan) -> String {
        let cost = tokens(self.tokens(plan));
        let only = around(" in ", &tool_list(plan, &self.first().context_tools), "");
        if cost.is_empty() { cost } else { cost + &only }
    }

    fn tokens(&self, plan: &TeamPlan) -> i64 {
        let old_name = |change: &TeamChange| {
            let from = change.renamed_from.as_ref()?;
            let left = |old: &&TeamChange| old.resource == *from && old.reach == change.reach;
            plan.changes.iter().find(left).map(|old| old.context_tokens)
        };
        self.changes.iter().map(|c| c.context_tokens + old_name(c).unwrap_or(0)).sum()
    }
}

fn rows(plan: &TeamPlan, fold: bool) -> Vec<Row<'_>> {
    let mut alike: BTreeMap<_, Vec<&TeamChange>> = BTreeMap::new();
    for it in plan.changes.iter().filter(|change| change.renamed_to.is_none()) {
        let key = (
            section(it),
            it.resource.kind(),
            &it.reach,
            &it.tools,
            &it.detail,
            &it.context_tools,
            &it.link,
        );
        alike.entry(key).or_default().push(it);
    }
    let listed = if plan.changes.len() > LONG { 2 } else { LISTED };
    let mut rows = Vec::new();
    for changes in alike.into_values() {
        let size = if fold && changes.len() > listed { changes.len() } else { 1 };
        rows.extend(changes.chunks(size).map(|changes| Row { changes: changes.to_vec() }));
    }
    rows.sort_by_key(|row| {
        let it = row.first();
        (
            it.reach.is_vacant(),
            section(it),
            it.resource.kind(),
            std::cmp::Reverse(row.changes.len()),
            &it.resource,
        )
    });
    rows
}

/// "a, b, c and 9 more"
fn some_tools(named: &BTreeSet<&str>) -> String {
    some_of(&named.iter().collect::<Vec<_>>(), 60)
}

/// Whether the change's diff says more than its risk has shown.
fn has_diff(change: &TeamChange) -> bool {
    let shown = match change.resource.kind() {
        Kind::Script => true,
        Kind::Setting => change.link.is_some(),
        Kind::Hook | Kind::Mcp | Kind::Package | Kind::Env => {
            change.runs_code && change.action == Action::Create
        }
        _ => false,
    };
    !shown && !change.diffs.is_empty()
}
