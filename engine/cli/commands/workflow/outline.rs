//! Shows workflows that have not run: the list, one's steps, and a dry run, which fills the inputs in.

use serde_json::Map;
use teamai_flows::workflow::{Library, Runnable, WorkflowOrigin};
use teamai_publish::ScratchClone;
use teamai_schemas::redact;
use teamai_schemas::workflow::{Expression, Flow, Step, StepAction, StepPlace, Template};

use crate::prelude::*;

/// Of a prompt, without `-v`.
const FIRST_LINES: usize = 3;

pub(super) fn list(context: &Context<'_>) -> Outcome {
    let (ui, library) = (context.ui, Library::here(context.machine)?);
    let mut names = Vec::from_iter(library.names());
    names.sort_by_key(|(_, origin)| *origin == WorkflowOrigin::Default);
    let all = names.into_iter().map(|(name, origin)| match library.get(name) {
        Ok(it) => json!({ "name": name, "origin": origin, "description": it.workflow().description, "inputs": inputs(&it) }),
        Err(error) => json!({ "name": name, "origin": origin, "error": error.to_string() }),
    });
    if ui.json {
        return context.finish(json!({ "workflows": Value::from_iter(all) }));
    }
    let row = |it: Value| {
        let about = it.get("error").map(|error| format!("cannot run: {}", Template::show(error)));
        let [name, origin, description] =
            ["name", "origin", "description"].map(|key| Template::show(&it[key]));
        vec![name, origin, about.unwrap_or(description)]
    };
    ui.table(all.map(row));
    Ok(Exit::Done)
}

fn inputs(runnable: &Runnable) -> Vec<Value> {
    let workflow = runnable.workflow();
    let each = workflow.inputs.iter().map(|(name, kind)| {
        let default = workflow.defaults.get(name);
        json!({ "name": name, "type": kind.to_string(), "required": default.is_none(), "default": default })
    });
    each.collect()
}

/// A step as labelled texts, so that the screen and the JSON say the same.
type Facts = Vec<(&'static str, String)>;

struct Outline<'a> {
    /// Holds the inputs, in a dry run.
    scope: Option<&'a Value>,
    /// Each with its id.
    steps: Vec<(String, Facts)>,
    /// What a run would fail on for certain.
    faults: Vec<Error>,
}

pub(super) fn show(runnable: &Runnable, given: Option<&Map<String, Value>>, ui: &Ui) -> Outcome {
    let (workflow, scope) = (runnable.workflow(), given.map(|it| json!({ "inputs": it })));
    let mut outline = Outline { scope: scope.as_ref(), steps: Vec::new(), faults: Vec::new() };
    outline.add(&workflow.flow, "");
    if ui.json {
        let step = |(id, facts)| Value::from_iter([("id", id)].into_iter().chain::<Facts>(facts));
        ui.print_report(json!({
            "name": workflow.name, "description": workflow.description, "inputs": inputs(runnable),
            "steps": Value::from_iter(outline.steps.into_iter().map(step)),
        }))?;
    } else {
        ui.title(&workflow.name);
        workflow.description.lines().for_each(|line| ui.line(line));
        if !workflow.inputs.is_empty() {
            let row = |(name, kind): &(String, _)| {
                let default = workflow.defaults.get(name).map(|value| format!("default {value}"));
                let value = given.and_then(|it| it.get(name)).map(Value::to_string).or(default);
                let value = redact(value.as_deref().unwrap_or("required")).into_owned();
                vec![name.clone(), format!("{kind}"), value]
            };
            ui.headed_table("Inputs", workflow.inputs.iter().map(row));
        }
        for (id, facts) in &outline.steps {
            ui.heading(format!("Step {id}"));
            facts.iter().for_each(|(label, text)| print_fact(label, text, ui));
        }
    }
    outline.faults.iter().for_each(|fault| ui.error(fault));
    if given.is_some() {
        ui.info("Dry run: nothing ran, and no run was made.");
    }
    Ok(Exit::done_if(outline.faults.is_empty()))
}

fn print_fact(label: &str, text: &str, ui: &Ui) {
    let most = if label == "prompt" { ui.at_most(FIRST_LINES) } else { usize::MAX };
    let more = (text.lines().count() > most).then_some("… (-v shows all of it)");
    for (at, line) in text.lines().take(most).chain(more).enumerate() {
        ui.line(format!("  {:<11}{line}", if at == 0 { label } else { "" }).trim_end());
    }
}

impl Outline<'_> {
    fn add(&mut self, flow: &Flow, prefix: &str) {
        for step in &flow.steps {
            let id = format!("{prefix}{}", step.id);
            let verdict = step.condition.as_ref().and_then(|it| self.verdict(it));
            let is_certain = step.condition.is_none() || verdict == Some(true);
            if let (StepPlace::Team(branch), Some(scope), true) =
                (&step.place, self.scope, is_certain)
                && branch.expressions().iter().all(|it| it.is_of_inputs())
                && let Err(setback) = ScratchClone::check_branch(&branch.text(scope))
            {
                self.faults.push(setback.error);
            }
            self.steps.push((id.clone(), self.facts(step, flow, verdict)));
            if let (StepAction::Inline(inner), true) = (&step.action, verdict != Some(false)) {
                self.add(inner, &format!("{id}."));
            }
        }
    }

    fn verdict(&self, condition: &Expression) -> Option<bool> {
        self.scope.filter(|_| condition.is_of_inputs()).map(|scope| condition.holds(scope))
    }

    fn facts(&self, step: &Step, flow: &Flow, verdict: Option<bool>) -> Facts {
        let filled = |template: &Template| template.preview(self.scope);
        let pairs = |pairs: &[(String, Template)]| {
            Some(pairs.iter().map(|(name, it)| format!("{name}={}\n", filled(it))).collect())
        };
        let prompt =
            if let StepAction::Prompt(prompt) = &step.action { Some(prompt) } else { None };
        let action = match &step.action {
            StepAction::Command(command) => ("command", Some(command.clone())),
            StepAction::Named(name) => ("workflow", Some(name.clone())),
            _ => ("prompt", prompt.map(|prompt| filled(&prompt.text))),
        };
        let workspace = match &step.place {
            StepPlace::Team(branch) => {
                Some(format!("a clone of the team repo, on {}", filled(branch)))
            }
            StepPlace::Worktree => Some("a new worktree and branch".to_owned()),
            StepPlace::Scratch => Some("the run's scratch folder".to_owned()),
            _ if action.1.is_none() || action.0 == "workflow" => None,
            _ => Some("this checkout, read-only".to_owned()),
        };
        let verdict = verdict
            .map_or("", |holds| if holds { " (holds)" } else { " (does not hold: skipped)" });
        let choice = |it: &teamai_schemas::workflow::Choose| {
            format!("{} ({})", filled(&it.message), commas(it.options.iter().map(filled)))
        };
        let outcome =
            |end: &String| if flow.ends.get(end) == Some(&true) { "succeeded" } else { "failed" };
        let facts = [
            ("about", step.description.clone()),
            ("needs", Some(step.needs.join(", "))),
            ("if", step.condition.as_ref().map(|it| format!("{it}{verdict}"))),
            ("approve", step.approve.as_ref().map(|it| filled(&it.message))),
            ("choose", step.choose.as_ref().map(choice)),
            ("workspace", workspace),
            ("env", pairs(&step.env)),
            ("agent", prompt.and_then(|it| it.agent.clone())),
            ("model", prompt.and_then(|it| it.model.clone())),
            ("mode", prompt.and_then(|it| it.mode.clone())),
            action,
            ("with", pairs(&step.with)),
            ("output", step.output.as_ref().map(ToString::to_string)),
            ("timeout", step.timeout.map(|time| format!("{} s", time.as_secs()))),
            ("deliver", step.delivers.then(|| "a pull request".to_owned())),
            ("end", step.end.as_ref().map(|end| format!("{end} ({})", outcome(end)))),
        ];
        let facts = facts
            .map(|(label, text)| (label, redact(text.unwrap_or_default().trim()).into_owned()));
        facts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}
