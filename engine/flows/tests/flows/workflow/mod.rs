//! Workflows, each started from its file in the team's checkout.

mod prompts;
mod steps;

use serde_json::{Value, json};
use teamai_agent::{Cancel, Setup, Watcher};
use teamai_base::Error;
use teamai_core::Network;
use teamai_flows::StepRecord;
use teamai_flows::workflow::{
    Answer, Choices, Library, PullRequest, Question, RunHost, WorkflowOutcome, WorkflowRecord,
    WorkflowRun,
};

use crate::support::{Member, Report, Seen, Team};

/// Answers no question, and knows no forge.
impl RunHost for Seen {
    fn network(&self) -> Network {
        Network::Unattended
    }

    fn changed(&self, step: &str, record: &StepRecord) {
        Watcher::event(self, &json!([step, record.data]));
    }

    fn event(&self, _: &str, _: &Value) {}

    fn warn(&self, text: &str) {
        Watcher::warn(self, text);
    }

    fn ask(&self, _: &str, _: &Question, _: bool) -> Option<Answer> {
        None
    }

    fn propose(&self, _: &PullRequest<'_>) -> Result<Option<String>, Error> {
        Ok(None)
    }
}

/// `rest` is all that follows the description.
fn workflow(name: &str, rest: &str) -> String {
    format!("schemaVersion: v1alpha1\nname: {name}\ndescription: The {name} workflow.\n{rest}\n")
}

/// A member of a team that has the workflow `w`.
fn scene(rest: &str) -> (Team, Member) {
    let team = Team::with(&[("workflows/w.yaml", &workflow("w", rest))]);
    let member = team.member(&[]).joined();
    (team, member)
}

pub(crate) fn start(member: &Member, inputs: Value) -> Report {
    start_with(member, inputs, Choices::default(), &Cancel::default())
}

/// Starts the workflow `w`. The result has the run's `outputs` and `end`.
pub(crate) fn start_with(
    member: &Member,
    inputs: Value,
    choices: Choices,
    cancel: &Cancel,
) -> Report {
    let (machine, file) = (member.machine(), member.path("~/../work/workflows/w.yaml"));
    let mut library = Library::here(&machine).unwrap();
    let name = library.add_file(&file).unwrap();
    let runnable = library.get(&name).unwrap();
    let inputs = runnable.workflow().resolve_inputs(&inputs).unwrap();
    Report::of(|seen| {
        WorkflowRun::start(&machine, runnable, inputs, choices, &Setup::load)?
            .drive(seen, cancel)
            .map(result)
    })
}

fn resume(member: &Member) -> Report {
    Report::of(|seen| {
        let run = WorkflowRun::resume(
            &member.machine(),
            &runs(member)[0].id,
            Choices::default(),
            &Setup::load,
        )?;
        run.drive(seen, &Cancel::default()).map(result)
    })
}

fn result(record: WorkflowRecord) -> Value {
    let status = if record.outcome == WorkflowOutcome::Succeeded {
        json!("completed")
    } else {
        json!(record.outcome)
    };
    teamai_base::json::merged(json!({"status": status}), record.whole.data)
}

/// Those that can be read, the newest first.
fn runs(member: &Member) -> Vec<WorkflowRecord> {
    WorkflowRecord::all(&member.machine()).flatten().collect()
}

/// `wanted` has steps of the last run, as `id=state`, or for a failure `id=code`.
#[track_caller]
fn assert_states(member: &Member, wanted: &str) {
    let steps = runs(member).remove(0).steps;
    for (id, wanted) in wanted.split(' ').filter_map(|it| it.split_once('=')) {
        let step = json!(steps.get(id).cloned().unwrap_or_default());
        assert_eq!(
            step["data"]["error"]["code"].as_str().or(step["state"].as_str()),
            Some(wanted),
            "{id}"
        );
    }
}
