//! Shows workflows that have not run: the list, one's steps, and a dry run, which fills the inputs in.

use serde_json::{Map, Value, json};
use teamai_base::Error;
use teamai_flows::workflow::{Library, Origin, Runnable};
use teamai_publish::ScratchClone;
use teamai_schemas::redact;
use teamai_schemas::workflow::{Action, Expression, Flow, Place, Step, Template};

use crate::context::{Context, Exit, Outcome};
use crate::words::commas;

/// Of a prompt, without `-v`.
const FIRST_LINES: usize = 3;

pub(super) fn list(context: &Context<'_>) -> Outcome {
    let (ui, library) = (context.ui, Library::here(context.machine)?);
    let mut names = Vec::from_iter(library.names());
    names.sort_by_key(|(_, origin)| *origin == Origin::Default);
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
struct Shown {
    id: String,
    facts: Vec<(&'static str, String)>,
}

struct Outline<'a> {
    /// Holds the inputs, in a dry run.
    scope: Option<&'a Value>,
    steps: Vec<Shown>,
    /// What a run would fail on for certain.
    faults: Vec<Error>,
}

pub(super) fn show(
    runnable: &Runnable,
    given: Option<&Map<String, Value>>,
    context: &Context<'_>,
) -> Outcome {
    let (ui, workflow, scope) =
        (context.ui, runnable.workflow(), given.map(|it| json!({ "inputs": it })));
    let mut outline = Outline { scope: scope.as_ref(), steps: Vec::new(), faults: Vec::new() };
    outline.add(&workflow.flow, "");
    if ui.json {
        let steps = outline.steps.iter().map(|step| {
            let facts = step.facts.iter().map(|(label, text)| (*label, text.as_str()));
            Value::from_iter([("id", step.id.as_str())].into_iter().chain(facts))
        });
        ui.print_report(json!({
            "name": workflow.name, "description": workflow.description, "inputs": inputs(runnable),
            "steps": Value::from_iter(steps),
        }))?;
    } else {
        ui.title(&workflow.name);
        workflow.description.lines().for_each(|line| ui.line(line));
        if !workflow.inputs.is_empty() {
            ui.heading("Inputs");
            let row = |(name, kind): &(String, _)| {
                let default = workflow.defaults.get(name).map(|value| format!("default {value}"));
                let value = given.and_then(|it| it.get(name)).map(Value::to_string).or(default);
                let value = redact(value.as_deref().unwrap_or("required")).into_owned();
                vec![name.clone(), format!("{kind}"), value]
            };
            ui.table(workflow.inputs.iter().map(row));
        }
        for step in &outline.steps {
            ui.heading(format!("Step {}", step.id));
            for (label, text) in &step.facts {
                let most =
                    if *label == "prompt" && !ui.style.verbose { FIRST_LINES } else { usize::MAX };
                let more = (text.lines().count() > most).then_some("… (-v shows all of it)");
                for (at, line) in text.lines().take(most).chain(more).enumerate() {
                    ui.line(
                        format!("  {:<11}{line}", if at == 0 { *label } else { "" }).trim_end(),
                    );
                }
            }
        }
    }
    outline.faults.iter().for_each(|fault| ui.error(fault));
    if given.is_some() {
        ui.info("Dry run: nothing ran, and no run was made.");
    }
    Ok(Exit::done_if(outline.faults.is_empty()))
}

impl Outline<'_> {
    fn add(&mut self, flow: &Flow, prefix: &str) {
        for step in &flow.steps {
            let id = format!("{prefix}{}", step.id);
            let verdict = step.condition.as_ref().and_then(|it| self.verdict(it));
            let is_certain = step.condition.is_none() || verdict == Some(true);
            if let (Place::Team(branch), Some(scope), true) = (&step.place, self.scope, is_certain)
                && branch.expressions().iter().all(|it| it.is_of_inputs())
                && let Err(setback) = ScratchClone::check_branch(&branch.text(scope))
            {
                self.faults.push(setback.error);
            }
            let facts = self.facts(step, flow, verdict).into_iter();
            let facts =
                facts.filter_map(|(label, text)| Some((label, redact(text?.trim()).into_owned())));
            self.steps.push(Shown {
                id: id.clone(),
                facts: facts.filter(|it| !it.1.is_empty()).collect(),
            });
            if let (Action::Inline(inner), true) = (&step.action, verdict != Some(false)) {
                self.add(inner, &format!("{id}."));
            }
        }
    }

    fn verdict(&self, condition: &Expression) -> Option<bool> {
        self.scope.filter(|_| condition.is_of_inputs()).map(|scope| condition.holds(scope))
    }

    fn facts(
        &self,
        step: &Step,
        flow: &Flow,
        verdict: Option<bool>,
    ) -> Vec<(&'static str, Option<String>)> {
        let filled = |template: &Template| template.preview(self.scope);
        let pairs = |pairs: &[(String, Template)]| {
            Some(pairs.iter().map(|(name, it)| format!("{name}={}\n", filled(it))).collect())
        };
        let prompt = if let Action::Prompt(prompt) = &step.action { Some(prompt) } else { None };
        let action = match &step.action {
            Action::Command(command) => ("command", Some(command.clone())),
            Action::Named(name) => ("workflow", Some(name.clone())),
            _ => ("prompt", prompt.map(|prompt| filled(&prompt.text))),
        };
        let workspace = match &step.place {
            Place::Team(branch) => Some(format!("a clone of the team repo, on {}", filled(branch))),
            Place::Worktree => Some("a new worktree and branch".to_owned()),
            Place::Scratch => Some("the run's scratch folder".to_owned()),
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
        vec![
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
        ]
    }
}
