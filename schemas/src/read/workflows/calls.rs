//! Checks what a team's workflows ask of each other.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::read::check::suggestion;
use crate::read::found::Collector;
use crate::workflow::{DEFAULT_WORKFLOWS, Step};
use crate::{Body, Problem, Resource, Workflow};

/// `None` for one that exists, but whose content is not known here.
type Known<'a> = BTreeMap<&'a str, Option<&'a Workflow>>;

pub(super) fn check(workflows: &mut [Resource], found: &Collector) {
    let mut known: Known<'_> = DEFAULT_WORKFLOWS.into_iter().map(|name| (name, None)).collect();
    known.extend(workflows.iter().map(|resource| (resource.address.name(), body(resource))));
    let mut broken = BTreeSet::new();
    for (at, resource) in workflows.iter().enumerate() {
        for (name, step) in body(resource).iter().flat_map(|workflow| workflow.calls()) {
            if let Some((message, help)) = fault(resource.address.name(), name, step, &known) {
                let problem = Problem::error(step.source.clone(), message, help);
                found.report(problem.about(resource.about()));
                broken.insert(at);
            }
        }
    }
    broken.into_iter().for_each(|at| workflows[at].body = Body::Unusable);
}

fn body(resource: &Resource) -> Option<&Workflow> {
    match &resource.body {
        Body::Workflow(workflow) => Some(workflow),
        _ => None,
    }
}

fn fault(caller: &str, name: &str, step: &Step, known: &Known<'_>) -> Option<(String, String)> {
    let Some(called) = known.get(name) else {
        let help = suggestion(name, &Vec::from_iter(known.keys().copied()));
        let help = help.unwrap_or_else(|| format!("add workflows/{name}.yaml"));
        return Some((format!("there is no workflow `{name}`"), help));
    };
    if leads_to(name, caller, known) {
        let through = if name == caller { String::new() } else { format!(", through `{name}`") };
        return Some((format!("`{caller}` starts itself{through}"), "take this step out".into()));
    }
    let called = (*called)?;
    let is_given = |input: &str| step.with.iter().any(|(own, _)| own == input);
    let missing = (called.inputs.iter())
        .filter(|(input, _)| !is_given(input) && !called.defaults.contains_key(input))
        .map(|(input, kind)| format!("`{input}` ({kind}) is missing"));
    let wrong = step.with.iter().filter_map(|(input, value)| match called.input(input) {
        None => Some(format!("`{input}` is no input")),
        Some(kind) if value.expressions().is_empty() => {
            kind.admit(&value.value(&Value::Null), input).err()
        }
        Some(_) => None,
    });
    let message = format!("wrong inputs for `{name}`: {}", wrong.chain(missing).next()?);
    Some((message, format!("make `with` agree with `inputs` in workflows/{name}.yaml")))
}

fn leads_to(from: &str, to: &str, known: &Known<'_>) -> bool {
    let (mut seen, mut ahead) = (BTreeSet::from([from]), vec![from]);
    while let Some(name) = ahead.pop() {
        let calls = known.get(name).copied().flatten().into_iter().flat_map(Workflow::calls);
        ahead.extend(calls.map(|(name, _)| name).filter(|name| seen.insert(name)));
    }
    seen.contains(to)
}
