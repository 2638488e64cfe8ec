//! What happens in each tool when one form of a resource becomes another, for any audience.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use teamai_core::graph::definitions;
use teamai_plans::{Action, Decision, FileDiff, Reason, Risk, TeamChange};
use teamai_schemas::{Kind, Resource};

use super::context::tokens;
use super::received::{Filled, Item, Side};
use super::risks;
use super::texts::{Pair, pairs};
use super::tools::{Copies, NO_TOOL};

/// A longer diff is cut. The pull request itself has the whole of it.
const LONGEST_DIFF: usize = 64 << 10;

/// The copies of one resource, in the base and in the head.
pub(super) type Transition<'a> = [Option<Rc<Copies<'a>>>; 2];

/// One change of a resource, with its risks.
pub(super) struct Effect<'a> {
    /// Without its reach.
    pub(super) change: TeamChange,
    pub(super) risks: Vec<Risk>,
    pub(super) copies: Transition<'a>,
}

/// One effect for each thing that happens in some tool: an edit of `targets:` can add a resource to
/// one tool, change it in a second and take it from a third.
pub(super) fn between<'a>(
    copies: &Transition<'a>,
    base: &Side<'_>,
    cause: Option<String>,
) -> Vec<Effect<'a>> {
    let [old, new] = copies.each_ref().map(Option::as_deref);
    let Some(subject) = new.or(old).map(|copies| &copies.item) else { return Vec::new() };
    let tools: BTreeSet<&str> =
        [old, new].iter().flatten().flat_map(|copies| copies.by_tool.keys().copied()).collect();
    let is_server = |copies: &Copies<'_>| copies.item.resource.address.kind() == Kind::Mcp;
    let mut by_action: BTreeMap<Decision, Vec<&str>> = BTreeMap::new();
    for tool in tools {
        let decision = match [old, new].map(|copies| copies?.by_tool.get(tool)) {
            [was, is] if was == is => continue,
            // A server stays when it gains or loses a filter for teamai's own agent.
            _ if tool == NO_TOOL && [old, new].iter().all(|it| it.is_some_and(is_server)) => {
                (Action::Update, Reason::TeamChanged)
            }
            [None, _] => (Action::Create, Reason::New),
            [_, None] => (Action::Delete, Reason::NotDelivered),
            _ => (Action::Update, Reason::TeamChanged),
        };
        by_action.entry(decision).or_default().push(tool);
    }

    let effect = |((action, reason), tools): (Decision, Vec<&str>)| {
        let mut change = change_of(subject, (action, reason), &tools);
        let some_tools = old.is_some() && new.is_some() && action != Action::Update;
        change.detail =
            cause.clone().or_else(|| some_tools.then(|| "only in these tools".to_owned()));
        let items = [
            old.filter(|_| action != Action::Create).map(|copies| &copies.item),
            new.filter(|_| action != Action::Delete).map(|copies| &copies.item),
        ];
        if !some_tools {
            let [was, is] = items.map(|item| item.map_or(0, tokens));
            change.context_tokens = is - was;
        }
        let mut risks = Vec::new();
        if let Some(item) = items[1] {
            let files = pairs(items);
            risks = risks::of(items[0], item, &files);
            // What was in the repo all along is no reading for this review, unless it runs.
            if action == Action::Update || !(some_tools || was_in(base, item)) {
                change.diffs = diffs(&files);
            }
            if let ([], Some(old), Some(new)) = (&files[..], old, new) {
                change.diffs = moves(old, new, &tools);
            }
        }
        risks.extend(old.filter(|_| new.is_none()).and_then(|old| risks::of_removal(&old.item)));
        change.runs_code = risks.iter().any(|risk| risk.kind.runs());
        for risk in &mut risks {
            (risk.resource, risk.action) = (Some(change.resource.clone()), action);
        }
        Effect { change, risks, copies: copies.clone() }
    };
    by_action.into_iter().map(effect).collect()
}

/// A resource stays as members have it, because the head is broken.
pub(super) fn held<'a>(copies: Rc<Copies<'a>>) -> Effect<'a> {
    let tools = Vec::from_iter(copies.by_tool.keys().copied());
    let change = change_of(&copies.item, (Action::Hold, Reason::Broken), &tools);
    Effect { change, risks: Vec::new(), copies: [Some(copies), None] }
}

fn change_of(item: &Item<'_>, (action, reason): Decision, tools: &[&str]) -> TeamChange {
    let tools = tools.iter().filter(|id| **id != NO_TOOL).map(|id| (*id).to_owned()).collect();
    let source = Some(item.side.source(item.resource));
    TeamChange { tools, source, ..TeamChange::new(item.resource.address.clone(), action, reason) }
}

fn was_in(base: &Side<'_>, item: &Item<'_>) -> bool {
    let resources = &base.team.resources[definitions(base.team, &item.resource.address)];
    let same = |old: &Resource| old.body == item.resource.body;
    !matches!(item.filled, Filled::Texts(..)) && resources.iter().any(same)
}

pub(super) fn diffs(files: &[Pair<'_>]) -> Vec<FileDiff> {
    let diff = |file: &Pair<'_>| FileDiff { name: file.name.to_owned(), diff: cut(file.diff()) };
    files.iter().map(diff).filter(|file| !file.diff.is_empty()).collect()
}

pub(super) fn cut(mut diff: String) -> String {
    if diff.len() > LONGEST_DIFF {
        let end = diff.floor_char_boundary(LONGEST_DIFF);
        let more = diff[end..].lines().count();
        diff.truncate(end);
        diff += &format!("\n… {more} more lines\n");
    }
    diff
}

/// The team's text is the same, so the difference is in each tool: where its copy goes.
fn moves(old: &Copies<'_>, new: &Copies<'_>, tools: &[&str]) -> Vec<FileDiff> {
    let places = |copies: &Copies<'_>, tool: &str| -> String {
        let places = copies.by_tool.get(tool).into_iter().flatten();
        places.map(|copy| format!("{}\n", copy.0.path.display())).collect()
    };
    let diff = |tool: &&str| FileDiff {
        name: (*tool).to_owned(),
        diff: teamai_plans::diff(places(old, tool).as_bytes(), places(new, tool).as_bytes()),
    };
    tools.iter().map(diff).filter(|file| !file.diff.is_empty()).collect()
}
