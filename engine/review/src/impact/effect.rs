//! What happens in each tool when one form of a resource becomes another, for any audience.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use teamai_core::graph::definitions;
use teamai_plans::{Action, Decision, FileDiff, Reason, Risk, TeamChange};
use teamai_schemas::{Body, Kind, Package, Resource};

use super::received::{Filled, Item, Side};
use super::risks;
use super::texts::{Pair, pairs};
use super::tools::{Copies, NO_TOOL, Tools};

/// A longer diff is cut. The pull request itself has the whole of it.
const LONGEST_DIFF: usize = 64 << 10;

const UNLISTED_TOOLS: &str = "only in tools that `tools:` does not list";

/// The copies of one resource, in the base and in the head.
pub(super) type Transition<'a> = [Option<Rc<Copies<'a>>>; 2];

/// One change of a resource, with its risks.
pub(super) struct Effect<'a> {
    /// Without its reach.
    pub(super) change: TeamChange,
    pub(super) risks: Vec<Risk>,
    pub(super) copies: Transition<'a>,
    /// The change in what every session loads, for each tool of the plan.
    pub(super) tokens: Vec<i64>,
}

impl Effect<'_> {
    /// The risks become the change's. One of the team's settings goes by `teamai.yaml`.
    pub(super) fn of(mut change: TeamChange, mut risks: Vec<Risk>) -> Self {
        change.runs_code = risks.iter().any(|risk| risk.kind.runs());
        for risk in &mut risks {
            let is_setting = matches!(change.resource.kind(), Kind::Setting | Kind::Builtin);
            (risk.resource, risk.action) =
                ((!is_setting).then(|| change.resource.clone()), change.action);
        }
        Self { change, risks, copies: [None, None], tokens: Vec::new() }
    }
}

/// One effect for each thing that happens in some tool: an edit of `targets:` can add a resource to
/// one tool, change it in a second and take it from a third.
pub(super) fn between<'a>(
    copies: &Transition<'a>,
    base: &Side<'_>,
    cause: Option<String>,
    planned: &Tools<'_>,
) -> Vec<Effect<'a>> {
    let [old, new] = copies.each_ref().map(Option::as_deref);
    let Some(subject) = new.or(old).map(|copies| &copies.item) else { return Vec::new() };
    let tools: BTreeSet<&str> =
        [old, new].iter().flatten().flat_map(|copies| copies.by_tool.keys().copied()).collect();
    let mut by_action: BTreeMap<Decision, Vec<&str>> = BTreeMap::new();
    for tool in tools {
        let decision = match [old, new].map(|copies| copies?.by_tool.get(tool)) {
            [was, is] if was == is => continue,
            // A resource stays when it gains or loses what only teamai's own agent reads.
            _ if tool == NO_TOOL && old.is_some() && new.is_some() => {
                (Action::Update, Reason::TeamChanged)
            }
            [None, _] => (Action::Create, Reason::New),
            [_, None] => (Action::Delete, Reason::NotDelivered),
            _ => (Action::Update, Reason::TeamChanged),
        };
        by_action.entry(decision).or_default().push(tool);
    }

    let effect = |((action, reason), tools): (Decision, Vec<&str>)| {
        let mut change = change_of(subject, (action, reason), &tools, planned);
        let some_tools = old.is_some() && new.is_some() && action != Action::Update;
        let aside = match &subject.resource.body {
            _ if change.tools.is_empty() && tools.iter().any(|id| planned.is_unlisted(id)) => {
                Some(UNLISTED_TOOLS)
            }
            _ if some_tools && cause.is_none() => Some("only in these tools"),
            Body::Package(Package::Npm { .. }) if new.is_none() => {
                Some("stays installed where members have it")
            }
            _ => None,
        };
        change.detail = cause
            .iter()
            .map(String::as_str)
            .chain(aside)
            .map(str::to_owned)
            .reduce(|a, b| a + "; " + &b);
        let items = [
            old.filter(|_| action != Action::Create).map(|copies| &copies.item),
            new.filter(|_| action != Action::Delete).map(|copies| &copies.item),
        ];
        let mut risks = Vec::new();
        if let Some(item) = items[1] {
            let files = pairs(items);
            risks = risks::of(items[0], item, &files);
            // What was in the repo all along is no reading for this review, unless it runs.
            if action == Action::Update || !(some_tools || was_in(base, item)) {
                change.diffs = diffs(&files);
                // A view has room for the first few.
                let is_flagged = |name: &str| {
                    risks.iter().flat_map(|it| &it.source).any(|it| it.path.ends_with(name))
                };
                change.diffs.sort_by_cached_key(|file| !is_flagged(&file.name));
            }
            if let ([], Some(old), Some(new)) = (&files[..], old, new) {
                change.diffs = moves(old, new, &change.tools);
            }
        }
        risks.extend(old.filter(|_| new.is_none()).and_then(|old| risks::of_removal(&old.item)));
        Effect { copies: copies.clone(), ..Effect::of(change, risks) }
    };
    let mut effects: Vec<Effect<'a>> = by_action.into_iter().map(effect).collect();
    // What happens in other tools than the team's is told only where it would otherwise go unseen.
    let is_elsewhere =
        |it: &Effect<'_>| it.change.detail.as_ref().is_some_and(|it| it.ends_with(UNLISTED_TOOLS));
    if !effects.iter().all(is_elsewhere) {
        effects.retain(|effect| {
            !is_elsewhere(effect)
                || !effect.risks.is_empty()
                || effect.change.action == Action::Delete
        });
    }
    effects
}

/// A resource stays as members have it, because the head is broken.
pub(super) fn held<'a>(copies: Rc<Copies<'a>>, planned: &Tools<'_>) -> Effect<'a> {
    let tools = Vec::from_iter(copies.by_tool.keys().copied());
    let change = change_of(&copies.item, (Action::Hold, Reason::Broken), &tools, planned);
    Effect { copies: [Some(copies), None], ..Effect::of(change, Vec::new()) }
}

fn change_of(
    item: &Item<'_>,
    (action, reason): Decision,
    tools: &[&str],
    planned: &Tools<'_>,
) -> TeamChange {
    let tools = tools.iter().filter(|id| **id != NO_TOOL && !planned.is_unlisted(id));
    let (tools, source) =
        (tools.map(|id| (*id).to_owned()).collect(), Some(item.side.source(item.resource)));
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
fn moves(old: &Copies<'_>, new: &Copies<'_>, tools: &[String]) -> Vec<FileDiff> {
    let places = |copies: &Copies<'_>, tool: &str| -> String {
        let places = copies.by_tool.get(tool).into_iter().flatten();
        places.map(|copy| format!("{}\n", copy.0.path.display())).collect()
    };
    let diff = |tool: &String| FileDiff {
        name: tool.clone(),
        diff: teamai_plans::diff(places(old, tool).as_bytes(), places(new, tool).as_bytes()),
    };
    tools.iter().map(diff).filter(|file| !file.diff.is_empty()).collect()
}
