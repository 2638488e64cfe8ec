//! One list of steps on the scheduler: which of them run, what they can read, and how it ended.

use serde_json::{Map, Value, json};
use teamai_base::{Cancel, Result};
use teamai_schemas::workflow::Flow;
use teamai_schemas::{Workflow, listed};

use super::step::Attempt;
use super::stop::{Stop, skipped};
use super::{RunHost, WorkflowRun};
use crate::schedule::{self, Turn, Work};
use crate::{State, StepRecord};

#[derive(Clone)]
pub(super) struct Frame<'a> {
    pub(super) run: &'a WorkflowRun,
    pub(super) host: &'a dyn RunHost,
    pub(super) workflow: &'a Workflow,
    pub(super) flow: &'a Flow,
    /// Starts the ids of its steps in the journal, as in `outer.`.
    pub(super) prefix: String,
    pub(super) inputs: &'a Value,
    /// What the steps around these give.
    pub(super) with: Map<String, Value>,
    pub(super) cancel: &'a Cancel,
}

impl<'a> Frame<'a> {
    pub(super) fn key(&self, step: usize) -> String {
        format!("{}{}", self.prefix, self.flow.steps[step].id)
    }

    fn state(&self, step: usize) -> State {
        self.run.journal.state(&self.key(step))
    }

    /// The state of the whole, with its `outputs`, `end`, `pr` and `error`.
    pub(super) fn drive(&self) -> Result<(State, Value)> {
        let (journal, all) = (&self.run.journal, 0..self.flow.steps.len());
        let keys = Vec::from_iter(all.clone().map(|step| self.key(step)));
        let jobs = self.run.header.choices.jobs.unwrap_or(super::run::JOBS);
        schedule::drive(journal, &keys, &self.flow.needs, jobs, self, self.cancel)?;
        let (end, mut open) = (self.end(), all.clone().filter(|it| !self.state(*it).has_ended()));
        match end {
            // Steps that wait for a person have nothing left to wait for.
            Some(end) => open.try_for_each(|step| {
                let (state, data) = ended(end);
                journal.set(&keys[step], state, data).map(|it| self.changed(step, &it))
            })?,
            None if open.next().is_none() => {}
            None if self.cancel.was_asked() => return Ok(Stop::Cancelled.outcome()),
            None => return Ok(Stop::Waiting(None).outcome()),
        }

        let failed = all.clone().filter(|step| self.state(*step) == State::Failed);
        let failed = Vec::from_iter(failed.map(|step| format!("`{}`", keys[step])));
        let (state, mut data) = match end.filter(|end| self.flow.ends.get(*end) == Some(&false)) {
            _ if !failed.is_empty() => {
                Stop::failed("steps_failed", listed(failed) + " failed", "").outcome()
            }
            Some(end) => Stop::failed("ended", format!("it ended as `{end}`"), "").outcome(),
            None => (State::Succeeded, json!({})),
        };
        let scope = self.scope(all.clone());
        let outputs = self.flow.outputs.iter().map(|(name, it)| (name.clone(), it.value(&scope)));
        data["outputs"] = outputs.collect();
        let pr = all.rev().find_map(|step| journal.record(&keys[step]).data.get("pr").cloned());
        for (name, value) in [("end", end.map(Value::from)), ("pr", pr)] {
            value.into_iter().for_each(|value| data[name] = value);
        }
        Ok((state, data))
    }

    /// The way in which a step has ended the list early. Of several, a failure counts.
    fn end(&self) -> Option<&str> {
        let done = (0..self.flow.steps.len()).filter(|at| self.state(*at) == State::Succeeded);
        done.filter_map(|at| self.flow.steps[at].end.as_deref())
            .min_by_key(|end| self.flow.ends.get(*end))
    }

    /// What expressions can read, given the steps that have ended for certain.
    pub(super) fn scope(&self, ended: impl IntoIterator<Item = usize>) -> Value {
        let steps = ended.into_iter().map(|step| {
            let StepRecord { state, mut data, .. } = self.run.journal.record(&self.key(step));
            let outcome = match state {
                State::Succeeded => "success",
                State::Failed => "failed",
                _ => "skipped",
            };
            let [outputs, pr, branch] =
                ["outputs", "pr", "branch"].map(|name| data.get_mut(name).map(Value::take));
            let seen =
                json!({ "outcome": outcome, "outputs": outputs, "pr": pr, "branch": branch });
            (self.flow.steps[step].id.clone(), seen)
        });
        let steps: Value = steps.collect();
        json!({ "inputs": self.inputs, "run": { "id": self.run.id }, "with": self.with, "steps": steps })
    }
}

fn ended(end: &str) -> (State, Value) {
    skipped(&format!("the run ended as `{end}`"))
}

impl Work for Frame<'_> {
    fn turn(&self, at: usize) -> Turn {
        let (step, needs) = (&self.flow.steps[at], Vec::from_iter(self.flow.needs.direct(at)));
        let read = step.condition.as_ref().map(|it| it.reads("steps")).unwrap_or_default();
        let failed = needs.iter().filter(|need| self.state(**need) == State::Failed);
        let unheeded =
            failed.map(|need| self.flow.steps[*need].id.as_str()).find(|it| !read.contains(it));
        let unmet =
            || step.condition.as_ref().filter(|it| !it.holds(&self.scope(self.flow.needs.all(at))));
        let (state, data) = if let Some(end) = self.end() {
            ended(end)
        } else if let Some(need) = unheeded {
            skipped(&format!("`{need}` failed"))
        } else if !needs.is_empty() && needs.iter().all(|it| self.state(*it) == State::Skipped) {
            skipped("all that it needs was skipped")
        } else if let Some(condition) = unmet() {
            skipped(&format!("`{condition}` does not hold"))
        } else if self.cancel.is_due() && !self.cancel.was_asked() {
            Stop::timeout().outcome()
        } else {
            return Turn::Start;
        };
        Turn::End(state, data)
    }

    fn run(&self, step: usize) -> (State, Value) {
        let (state, data) = Attempt::new(self, step).make();
        (state, self.run.masked(data))
    }

    fn changed(&self, step: usize, record: &StepRecord) {
        self.host.changed(&self.key(step), record);
    }
}
