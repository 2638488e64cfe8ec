//! Shows runs and their steps, as they go and afterwards.

use teamai_flows::workflow::{Question, Runnable, WorkflowOutcome, WorkflowRecord};
use teamai_flows::{State, StepRecord};
use teamai_schemas::workflow::{Flow, StepAction};

use crate::prelude::*;
use crate::ui::{DIM, GREEN, RED, inert};

/// Of a step's log, without `-v`.
const LAST_LINES: usize = 20;

fn state(standing: &StepRecord, run: WorkflowOutcome) -> String {
    match standing.state {
        State::Running if run == WorkflowOutcome::Interrupted => run.to_string(),
        state => text_of(&json!(state)).to_owned(),
    }
}

fn took(standing: &StepRecord) -> String {
    let time = |at: &Option<String>| at.as_ref()?.parse::<jiff::Timestamp>().ok();
    let times = time(&standing.ended_at).zip(time(&standing.started_at));
    let times = times.filter(|_| standing.state != State::Skipped);
    let seconds = times.map(|(end, start)| end.duration_since(start).as_secs_f64());
    seconds.map_or(String::new(), |seconds| format!("{seconds:.1} s"))
}

/// What came of a step, in one line.
fn result(standing: &StepRecord) -> String {
    let data = &standing.data;
    match (data.get("error"), data.get("pr").or(data.get("reason"))) {
        (Some(error), _) => format!("{} ({})", text_of(&error["message"]), text_of(&error["code"])),
        (_, Some(said)) => text_of(said).to_owned(),
        _ => clause("on the branch ", data.get("branch").map(text_of), ""),
    }
}

/// A change of state, on stderr.
pub(super) fn tell(step: &str, standing: &StepRecord, ui: &Ui) {
    let (data, result) = (&standing.data, result(standing));
    let (paint, sign, words) = match standing.state {
        State::Running => (DIM, '▸', String::new()),
        State::Succeeded if result.is_empty() => (GREEN, '✔', String::new()),
        State::Succeeded => (GREEN, '✔', format!(": {result}")),
        State::Failed => (RED, '✖', format!(": {result}")),
        State::Skipped => (DIM, '-', format!(" is skipped: {result}")),
        _ => (DIM, '-', " was stopped".to_owned()),
    };
    ui.status(&format!("{paint}{sign}{paint:#} {}\n", inert(&format!("{step}{words}"))));
    let lines = Vec::from_iter(text_of(&data["log"]).lines());
    let hidden = lines.len().saturating_sub(ui.at_most(LAST_LINES));
    if hidden > 0 {
        ui.quote(&format!("({hidden} lines before these; -v shows them)"));
    }
    ui.quote(&lines[hidden..].join("\n"));
    let folder = data.get("folder").map(|it| ui.path(text_of(it).as_ref()));
    let help =
        text_of(&data["error"]["help"]).to_owned() + &clause(" Its clone is in ", folder, ".");
    if standing.state == State::Failed && !help.trim().is_empty() {
        ui.status(&format!("  help: {}\n", inert(help.trim())));
    }
}

pub(super) fn words(question: &Question) -> String {
    match question {
        Question::Choose { message, options } => {
            let lines = options.iter().zip(1..).map(|(option, at)| format!("\n  {at}. {option}"));
            format!("{message}{}", String::from_iter(lines))
        }
        Question::Approve { message, .. } | Question::Call { message, .. } => message.clone(),
    }
}

/// Says what the person can do about a run that has not succeeded.
pub(super) fn next_step(record: &WorkflowRecord, ui: &Ui) {
    let resume = format!("teamai workflow resume {}", record.id);
    let error = &record.whole.data["error"];
    match record.outcome {
        WorkflowOutcome::Failed => {
            let help = match text_of(&error["code"]) {
                "ended" => {
                    "The workflow chose that end. Start it anew once its cause is gone.".into()
                }
                _ => format!("`{resume}` tries again what did not succeed."),
            };
            let message = format!("{}: {}", record.workflow, text_of(&error["message"]));
            ui.error(&Error::failed(message, help));
        }
        WorkflowOutcome::Cancelled | WorkflowOutcome::Interrupted => {
            ui.warn(format!("The run was {}. Continue with `{resume}`.", record.outcome));
        }
        WorkflowOutcome::Waiting => {
            for (step, standing) in &record.steps {
                let Ok(question) = serde_json::from_value(standing.data["question"].clone()) else {
                    continue;
                };
                ui.warn(format!("{step} waits for an answer:"));
                ui.quote(&words(&question));
                let yes = match question {
                    Question::Choose { .. } => format!("--choose {step}=OPTION"),
                    _ => "--confirmed".to_owned(),
                };
                ui.info(format!("Answer with `{resume} {yes}`, or with --decline."));
            }
        }
        _ => {}
    }
}

fn heading(record: &WorkflowRecord) -> Value {
    json!({
        "run": record.id, "workflow": record.workflow, "outcome": record.outcome,
        "created_at": record.created_at, "ended_at": record.whole.ended_at, "prs": record.pull_requests(),
    })
}

pub(super) fn list(limit: usize, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let readable = WorkflowRecord::all(context.machine)
        .filter_map(|it| it.map_err(|error| ui.warn(error.to_string())).ok());
    let records = Vec::from_iter(readable.take(limit));
    if ui.json {
        return context.finish(json!({ "runs": Value::from_iter(records.iter().map(heading)) }));
    }
    let row = |it: &WorkflowRecord| {
        let (started, prs) = (local_time_of(&it.created_at), it.pull_requests().join(" "));
        cells(&[&it.id, &started, &it.workflow, &it.outcome, &prs])
    };
    let none = "No workflow has run here. `teamai workflow list` shows those that can.";
    ui.table_or(records.iter().map(row), none);
    Ok(Exit::Done)
}

/// A step's id, and how far it is.
type NamedStep = (String, StepRecord);

/// In the order of the file. Steps inside one that has not started are left out.
fn steps(
    record: &WorkflowRecord,
    runnable: &Runnable,
    flow: &Flow,
    prefix: &str,
) -> Vec<NamedStep> {
    let mut all = Vec::new();
    for step in &flow.steps {
        let id = format!("{prefix}{}", step.id);
        let standing = record.steps.get(&id).cloned().unwrap_or_default();
        let inner = match &step.action {
            _ if standing.started_at.is_none() => None,
            StepAction::Inline(inner) => Some(&**inner),
            StepAction::Named(name) => runnable.called(name).map(|called| &called.flow),
            _ => None,
        };
        let inner = inner.map(|inner| steps(record, runnable, inner, &format!("{id}.")));
        all.push((id, standing));
        all.extend(inner.into_iter().flatten());
    }
    all
}

pub(super) fn show(run: &str, context: &Context<'_>) -> Outcome {
    let (ui, record) = (context.ui, WorkflowRecord::find(context.machine, run)?);
    let runnable = record.runnable(context.machine)?;
    let steps = steps(&record, &runnable, &runnable.workflow().flow, "");
    if ui.json {
        let each = steps.iter().map(|(id, it)| {
            let state = state(it, record.outcome);
            let step = json!({ "id": id, "state": state, "started_at": it.started_at, "ended_at": it.ended_at });
            extended(step, it.data.clone())
        });
        let mut report = extended(heading(&record), record.whole.data.clone());
        report["steps"] = each.collect();
        return context.finish(report);
    }
    let WorkflowRecord { workflow, id, outcome, created_at, .. } = &record;
    ui.title(format!("{workflow} {id}: {outcome}, started {}", local_time_of(created_at)));
    let row = |(id, it): &NamedStep| vec![id.clone(), state(it, *outcome), took(it), result(it)];
    ui.table(steps.iter().map(row));
    for (id, standing) in steps.iter().filter(|(_, it)| it.data.get("log").is_some()) {
        if ui.style.verbose || standing.state == State::Failed {
            tell(id, standing, ui);
        }
    }
    next_step(&record, ui);
    Ok(Exit::Done)
}
