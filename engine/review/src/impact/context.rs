//! Estimates what a change adds to every session's context, in each tool.

use std::cell::LazyCell;

use itertools::Itertools;
use teamai_core::{Audience, Graph};
use teamai_plans::ContextSize;
use teamai_providers::{Loading, standing_text};
use teamai_schemas::{Resource, Team};

use super::audiences::{AudienceCase, Who};
use super::effect::Effect;
use super::reach::CaseSet;
use super::received::{Filled, Item};

/// How each tool of the plan loads text, with its id.
pub(super) type Loadings = [(&'static str, Loading)];

/// Tokenizers differ, and none is bundled. Four ASCII characters, or one of any other script,
/// count as a token.
fn estimate(text: &str) -> i64 {
    let quarters: i64 = text.trim().chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum();
    (quarters + 2) / 4
}

fn size(resource: &Resource) -> i64 {
    standing_text(resource).into_iter().map(estimate).sum()
}

/// Gives the effect its cost in each tool, and its change the largest.
pub(super) fn weigh(effect: &mut Effect<'_>, loadings: &Loadings) {
    let items = effect.copies.each_ref().map(|copies| copies.as_ref().map(|it| &it.item));
    let sizes = items.map(|item| match item {
        Some(Item { filled: Filled::Texts(_, parts), .. }) => {
            parts.iter().map(|it| estimate(it.1)).sum()
        }
        item => item.map_or(0, |item| size(item.resource)),
    });
    let change = &mut effect.change;
    let cost = |(id, loading): &(&str, Loading)| {
        let is_loaded = |at: usize| {
            let copies = effect.copies[at].as_ref().filter(|it| it.by_tool.contains_key(id));
            copies.is_some_and(|it| loading.always_loads(it.item.resource))
        };
        let [was, is] = [0, 1].map(|at| if is_loaded(at) { sizes[at] } else { 0 });
        if change.tools.iter().any(|own| own == id) { is - was } else { 0 }
    };
    effect.tokens = loadings.iter().map(cost).collect();
    let (most, tools) = largest(&effect.tokens, loadings);
    change.context_tokens = most;
    if most != 0 && tools.len() < change.tools.len() {
        change.context_tools = tools;
    }
}

/// The largest of the tools' changes, and the tools that have it.
fn largest(changes: &[i64], loadings: &Loadings) -> (i64, Vec<String>) {
    let most = changes.iter().copied().max_by_key(|change| change.abs()).unwrap_or(0);
    let tools = changes.iter().positions(|change| *change == most);
    (most, tools.map(|at| loadings[at].0.to_owned()).collect())
}

/// The size for each role whose context changes. `whole` is the head with all its resources.
pub(super) fn sizes(
    effects: &[(Effect<'_>, CaseSet)],
    cases: &[AudienceCase],
    whole: &Team,
    loadings: &Loadings,
) -> Vec<ContextSize> {
    let change_for = |case: usize| {
        let (mut sums, mut is_uneven) = (vec![0; loadings.len()], false);
        for (effect, _) in effects.iter().filter(|(_, cases)| cases.contains(&case)) {
            sums.iter_mut().zip(&effect.tokens).for_each(|(sum, tokens)| *sum += tokens);
            is_uneven |= !effect.change.context_tools.is_empty();
        }
        (largest(&sums, loadings), is_uneven)
    };
    let bare = cases.iter().position(|it| it.who == Who::Bare).map_or(0, |at| change_for(at).0.0);
    let has_roles = cases.iter().any(|case| matches!(case.who, Who::Role(_)));
    let graph = LazyCell::new(|| Graph::new(whole));
    let size_for = |(index, case): (usize, &AudienceCase)| {
        let is_project = match case.who {
            Who::Role(_) | Who::Asked => false,
            Who::NoRole if !has_roles => false,
            Who::Project(_) => true,
            _ => return None,
        };
        let ((change, tools), is_uneven) = change_for(index);
        if change == 0 || (is_project && change == bare) || !case.lost.is_empty() {
            return None;
        }
        let all = case.select(&graph, 1).delivered().map(|it| (it, size(it))).collect_vec();
        let total = |(_, loading): &(_, Loading)| -> i64 {
            all.iter().filter(|(it, _)| loading.always_loads(it)).map(|it| it.1).sum()
        };
        let after =
            loadings.iter().filter(|it| tools.iter().any(|id| id == it.0)).map(total).max()?;
        let Audience { roles, projects, .. } = &case.audiences[1];
        let (role, project) = (roles.first().cloned(), projects.first().cloned());
        let tools = if is_uneven { tools } else { Vec::new() };
        Some(ContextSize { role, project, before: after - change, after, tools })
    };
    cases.iter().enumerate().filter_map(size_for).collect()
}
