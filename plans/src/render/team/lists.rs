//! The short lists at the end of a plan, as sentences. Each says a thing once.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{around, join, named, quoted, some_tools, tokens, tool_list, who};
use crate::TeamPlan;

/// A smaller change of what every session loads is shown only in its row. In tokens.
const NOTABLE: i64 = 100;

/// What members must do: who, and what for.
pub(super) fn steps(plan: &TeamPlan) -> impl Iterator<Item = String> {
    let secrets = plan.secrets.iter().map(|secret| {
        let servers = around(", for ", &quoted(&secret.needed_by), "");
        let url = around(". Get one at `", secret.url.as_deref().unwrap_or_default(), "`");
        format!("{}: set `{}`{servers}{url}", who(plan, &secret.reach), secret.key)
    });
    let others = plan.steps.iter().filter(|step| !step.reach.is_vacant()).map(|step| {
        format!(
            "{}: {}{}",
            who(plan, &step.reach),
            step.what,
            around(", for ", &quoted(&step.resources), "")
        )
    });
    secrets.chain(others)
}

pub(super) fn unreached(plan: &TeamPlan) -> impl Iterator<Item = String> {
    let alike = plan.unreached.iter().map(|it| (&it.message, &it.resource)).into_group_map();
    alike.into_iter().map(|(why, resources)| format!("{}: {why}", quoted(&resources))).sorted()
}

pub(super) fn denials(plan: &TeamPlan) -> impl Iterator<Item = String> {
    plan.denied
        .iter()
        .map(|denial| format!("`--deny {}`: {}", denial.rule, quoted(&denial.matches)))
}

pub(super) fn context(plan: &TeamPlan) -> impl Iterator<Item = String> {
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for size in plan.context.iter().filter(|size| (size.after - size.before).abs() >= NOTABLE) {
        alike.entry((size.before - size.after, &size.tools)).or_default().push(size);
    }
    alike.into_iter().map(|((fall, tools), sizes)| {
        let roles = sizes.iter().filter_map(|size| size.role.clone()).collect_vec();
        let projects = sizes.iter().filter_map(|size| size.project.clone()).collect_vec();
        let who =
            join([named("role", &roles), named("project", &projects)].iter().flatten(), " and ");
        let who = if who.is_empty() { "everyone" } else { &who };
        let after = sizes.iter().map(|size| size.after).max().unwrap_or_default();
        let most = if sizes.iter().all(|size| size.after == after) { "about" } else { "at most" };
        format!(
            "{who}: {}{}, to {most} {after}",
            tokens(-fall),
            around(" in ", &tool_list(plan, tools), "")
        )
    })
}

/// What tools skip or lose, each as "`agent.a` in codex: has no list of tools".
pub(super) fn losses(plan: &TeamPlan) -> impl Iterator<Item = String> {
    let mut alike: BTreeMap<_, (BTreeSet<_>, BTreeSet<_>)> = BTreeMap::new();
    for (notice, resource) in plan.notices.iter().filter_map(|it| Some((it, it.resource.as_ref()?)))
    {
        let (resources, tools) = alike.entry((!notice.skipped, &notice.message)).or_default();
        resources.insert(resource);
        tools.extend(notice.tools.iter().map(String::as_str));
    }
    alike.into_iter().map(|((is_delivered, message), (resources, tools))| {
        let everywhere = tools.is_empty() || tools.len() > 2 && tools.len() == plan.tools.len();
        let tools = if everywhere { "every tool".to_owned() } else { some_tools(&tools) };
        let lead = if is_delivered { "in" } else { "skipped in" };
        format!("{} {lead} {tools}: {message}", quoted(&Vec::from_iter(resources)))
    })
}

/// Whether the plan is for so many tools that the team cannot have named its own.
pub(super) fn is_for_any_tool(plan: &TeamPlan) -> bool {
    plan.tools.len() > 20
}

pub(super) const NAME_YOUR_TOOLS: &str =
    "List the team's tools under `tools:` in `teamai.yaml`, and the plan speaks of those alone.";

/// What concerns the plan as a whole.
pub(super) fn remarks(plan: &TeamPlan) -> impl Iterator<Item = String> {
    let held = "what is held (`!`) stays as members have it, until the errors are fixed";
    let notices =
        plan.notices.iter().filter(|it| it.resource.is_none()).map(|it| it.message.clone());
    (plan.summary.hold > 0).then(|| held.to_owned()).into_iter().chain(notices)
}
