//! Reads a list of steps as a graph, each after those that it needs.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::Prompts;
use super::values::{self, Scope};
use crate::forms::workflow as form;
use crate::read::check::{Field, choices, owned};
use crate::workflow::{Flow, Step, Type};
use crate::{Needs, Severity};

/// In one file, with those inside others.
const MOST_STEPS: usize = 200;

/// What all the steps of one workflow share while they are read.
pub(super) struct Reader<'a> {
    pub(super) prompts: Prompts<'a>,
    /// The prompt files that were read.
    pub(super) files: RefCell<BTreeMap<String, String>>,
    pub(super) inputs: &'a [(String, Type)],
    pub(super) steps: Cell<usize>,
}

impl Reader<'_> {
    /// `with` are the names that the steps around these give.
    pub(super) fn flow(&self, map: Field<'_>, with: &[String]) -> Option<Flow> {
        let list = map.present("steps")?;
        let nodes: Vec<_> = list.expect_list().collect();
        self.steps.update(|steps| steps + nodes.len());
        if self.steps.get() > MOST_STEPS {
            let message = format!("the workflow has more than {MOST_STEPS} steps");
            return list.at_key().refuse(message, "move some into a workflow of their own");
        }
        if nodes.is_empty() && (list.is_null() || list.is_list()) {
            list.error("there are no steps", "add one, with an `id` and a `command`");
        }
        let heads = nodes.iter().enumerate().map(|(at, &node)| head(node, at == 0));
        let heads: Vec<_> = Vec::from_iter(heads).into_iter().collect::<Option<_>>()?;
        let edges = Vec::from_iter(heads.iter().map(|(id, needs)| (*id, &needs[..])));
        let needs = Needs::new("step", &edges).map_err(|fault| {
            let node = nodes[fault.step];
            let is_about_id = heads[..fault.step].iter().any(|(id, _)| *id == heads[fault.step].0);
            let spot = node.entry(if is_about_id { "id" } else { "needs" }).unwrap_or(node);
            spot.error(fault.message, fault.help);
        });
        let (needs, ends) = (needs.ok()?, ends(map));

        let ids: Vec<&str> = heads.iter().map(|(id, _)| *id).collect();
        let mut steps: Vec<Option<Step>> = vec![None; nodes.len()];
        let mut order = Vec::from_iter((0..nodes.len()).map(|at| (needs.all(at), at)));
        // A step has more needs than any of its needs has.
        order.sort_by_key(|(all, _)| all.len());
        for (all, at) in order {
            let ended = Vec::from_iter(all.iter().map(|at| (ids[*at], steps[*at].as_ref())));
            let scope = Scope { reader: self, with, ids: &ids, ended: &ended };
            steps[at] = super::step::read(nodes[at], ids[at], &heads[at].1, scope);
        }
        for node in nodes.iter().filter_map(|node| node.get("end")) {
            let Some(end) = node.text().filter(|end| !ends.contains_key(*end)) else { continue };
            let known = Vec::from_iter(ends.keys().map(String::as_str));
            let help = match known[..] {
                [] => format!("add `ends: {{ {end}: succeeded }}` beside `steps`"),
                _ => choices(end, &known),
            };
            node.error(format!("`{end}` is not in `ends`"), help);
        }
        let ended = Vec::from_iter(ids.iter().copied().zip(steps.iter().map(Option::as_ref)));
        let scope = Scope { reader: self, with, ids: &ids, ended: &ended };
        let outputs = scope.values(map.get("outputs"));
        Some(Flow { steps: steps.into_iter().collect::<Option<_>>()?, needs, ends, outputs })
    }
}

/// A step's id and its needs.
fn head<'n>(node: Field<'n>, is_first: bool) -> Option<(&'n str, Vec<String>)> {
    node.must_be_map("give the step an `id` and a `command`")?;
    let id = node.required("id")?;
    if !values::is_name(id) {
        node.get("id")?.error(format!("`{id}` cannot be an id"), values::NAME_HELP);
    }
    let is_misspelt = |entry: Field<'_>| crate::read::check::meant(entry.key, &["needs"]).is_some();
    if !is_first && node.get("needs").is_none() && !node.entries().any(is_misspelt) {
        let help = "list the steps that must end first, or write `needs: []`";
        node.get("id")?.error(format!("the step `{id}` does not say what it needs"), help);
    }
    Some((id, owned(node.names_of("needs"))))
}

fn ends(map: Field<'_>) -> BTreeMap<String, bool> {
    let end = |entry: Field<'_>| {
        let outcome = entry.choice(Severity::Error, form::OUTCOMES);
        (entry.key.to_owned(), outcome == Some("succeeded"))
    };
    map.mapping("ends").map(end).collect()
}
