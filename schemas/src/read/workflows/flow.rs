//! Reads a list of steps as a graph, each after those that it needs.

use std::collections::BTreeMap;

use super::Prompts;
use super::values::{self, Scope};
use crate::forms::workflow as form;
use crate::read::check::{Check, choices, owned};
use crate::read::node::Node;
use crate::workflow::{Flow, Step, Type};
use crate::{Needs, Severity};

/// In one file, with those inside others.
const MOST_STEPS: usize = 200;

pub(super) struct Reader<'a> {
    pub(super) prompts: Prompts<'a>,
    /// The prompt files that were read.
    pub(super) files: BTreeMap<String, String>,
    pub(super) inputs: &'a [(String, Type)],
    pub(super) steps: usize,
}

impl Reader<'_> {
    /// `with` are the names that the steps around these give.
    pub(super) fn flow(
        &mut self,
        check: &mut Check<'_>,
        map: &Node,
        with: &[String],
    ) -> Option<Flow> {
        let list = check.present(map, "steps")?;
        let nodes = check.items(list);
        self.steps += nodes.len();
        if self.steps > MOST_STEPS {
            let message = format!("the workflow has more than {MOST_STEPS} steps");
            check.error(list.at_key(), message, "move some into a workflow of their own");
            return None;
        }
        if nodes.is_empty() && (list.is_null() || list.items().is_some()) {
            check.error(list, "there are no steps", "add one, with an `id` and a `command`");
        }
        let heads = nodes.iter().enumerate().map(|(at, node)| head(check, node, at == 0));
        let heads: Vec<_> = Vec::from_iter(heads).into_iter().collect::<Option<_>>()?;
        let edges = Vec::from_iter(heads.iter().map(|(id, needs)| (*id, &needs[..])));
        let needs = Needs::new("step", &edges).map_err(|fault| {
            let node = &nodes[fault.step];
            let is_about_id = heads[..fault.step].iter().any(|(id, _)| *id == heads[fault.step].0);
            let spot = node.entry(if is_about_id { "id" } else { "needs" }).unwrap_or(node);
            check.error(spot, fault.message, fault.help);
        });
        let (needs, ends) = (needs.ok()?, ends(check, map));

        let ids: Vec<&str> = heads.iter().map(|(id, _)| *id).collect();
        let mut steps: Vec<Option<Step>> = vec![None; nodes.len()];
        let mut order = Vec::from_iter((0..nodes.len()).map(|at| (needs.all(at), at)));
        // A step has more needs than any of its needs has.
        order.sort_by_key(|(all, _)| all.len());
        for (all, at) in order {
            let ended = Vec::from_iter(all.iter().map(|at| (ids[*at], steps[*at].as_ref())));
            let scope = Scope { inputs: self.inputs, with, ids: &ids, ended: &ended };
            let step = super::step::read(self, check, &nodes[at], &heads[at], scope);
            steps[at] = step;
        }
        for node in nodes.iter().filter_map(|node| node.get("end")) {
            if let Some(end) = node.text().filter(|end| !ends.contains_key(*end)) {
                let known = Vec::from_iter(ends.keys().map(String::as_str));
                let help = match known[..] {
                    [] => format!("add `ends: {{ {end}: succeeded }}` beside `steps`"),
                    _ => choices(end, &known),
                };
                check.error(node, format!("`{end}` is not in `ends`"), help);
            }
        }
        let ended = Vec::from_iter(ids.iter().copied().zip(steps.iter().map(Option::as_ref)));
        let scope = Scope { inputs: self.inputs, with, ids: &ids, ended: &ended };
        let outputs = scope.values(check, map.get("outputs"));
        Some(Flow { steps: steps.into_iter().collect::<Option<_>>()?, needs, ends, outputs })
    }
}

/// A step's id and its needs.
fn head<'n>(
    check: &mut Check<'_>,
    node: &'n Node,
    is_first: bool,
) -> Option<(&'n str, Vec<String>)> {
    if !check.is_map(node, "give the step an `id` and a `command`") {
        return None;
    }
    let id = check.required(node, "id")?;
    if !values::is_name(id) {
        check.error(node.get("id")?, format!("`{id}` cannot be an id"), values::NAME_HELP);
    }
    let is_misspelt = |entry: &Node| crate::read::check::meant(&entry.key, &["needs"]).is_some();
    if !is_first && node.get("needs").is_none() && !node.entries().iter().any(is_misspelt) {
        let help = "list the steps that must end first, or write `needs: []`";
        check.error(node.get("id")?, format!("the step `{id}` does not say what it needs"), help);
    }
    Some((id, owned(check.names_of(node, "needs"))))
}

fn ends(check: &mut Check<'_>, map: &Node) -> BTreeMap<String, bool> {
    let entries = check.entries(map, "ends");
    let end = |entry: &Node| {
        let outcome = check.choice(Severity::Error, entry, form::OUTCOMES);
        (entry.key.clone(), outcome == Some("succeeded"))
    };
    entries.iter().map(end).collect()
}
