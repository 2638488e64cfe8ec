//! Starts or resumes a run. Stdout is one line of JSON, and all else goes to stderr.

use serde_json::Map;
use teamai_flows::workflow::{
    FINISHED_SESSIONS, Library, WorkflowOutcome, WorkflowRecord, WorkflowRun,
};
use teamai_flows::{Engine, State};
use teamai_schemas::Workflow;

use super::host::{Terminal, When};
use super::{RunFlags, Start, find, outline};
use crate::agent::load;
use crate::commands::score;
use crate::prelude::*;

/// As for a run of the built-in agent.
const WAITING: u8 = 3;

pub(super) fn start(args: &Start, context: &Context<'_>) -> Outcome {
    let runnable =
        find(&args.workflow, context).map_err(reported_as("invalid_workflow", context))?;
    let inputs = args.flags.check(&runnable).and_then(|()| inputs(args, runnable.workflow()));
    let inputs = inputs.map_err(reported_as("invalid_inputs", context))?;
    if context.dry_run {
        return outline::show(&runnable, Some(&inputs), context.ui);
    }
    let run = WorkflowRun::start(context.machine, runnable, inputs, args.flags.choices(), &load);
    conclude(run.map_err(reported_as("system", context))?, &args.flags, When::Start, context)
}

pub(super) fn resume(run: &str, flags: &RunFlags, decline: bool, context: &Context<'_>) -> Outcome {
    let record =
        WorkflowRecord::find(context.machine, run).map_err(reported_as("invalid_run", context))?;
    if record.outcome == WorkflowOutcome::Succeeded {
        context.ui.info("That run has succeeded, so nothing is left to do.");
        return Ok(report(&record, context));
    }
    let runnable = record.runnable(context.machine).map_err(reported_as("invalid_run", context))?;
    flags.check(&runnable).map_err(reported_as("invalid_inputs", context))?;
    let run = WorkflowRun::resume(context.machine, &record.id, flags.choices(), &load);
    conclude(run.map_err(reported_as("system", context))?, flags, When::Resume { decline }, context)
}

/// Runs a workflow for another command, and prints nothing on stdout. `tool` runs the prompt steps
/// that name none. It has no dry run: the caller must not get this far in one.
pub(crate) fn run_to_end(name: &str, tool: Option<Engine>, context: &Context<'_>) -> Outcome {
    let tools = Vec::from_iter(tool.map(|it| ("default".to_owned(), it)));
    let flags = RunFlags { tools, ..RunFlags::default() };
    let runnable = Library::here(context.machine)?.get(name)?;
    let inputs = checked_inputs(runnable.workflow(), &json!({}))?;
    let run = WorkflowRun::start(context.machine, runnable, inputs, flags.choices(), &load)?;
    Ok(exit(Terminal::new(context, &flags, When::Start).drive(run)?.outcome))
}

/// For `map_err`: tells a program on stdout, before the person is told on stderr.
fn reported_as<'a>(code: &'static str, context: &'a Context<'_>) -> impl Fn(Error) -> Error + 'a {
    move |error| {
        print(&json!({ "error": { "code": code, "message": error.to_string() } }), context);
        error
    }
}

fn print(line: &Value, context: &Context<'_>) {
    context.ui.clear_progress();
    context.ui.print_exactly(&format!("{line}\n"));
}

fn inputs(args: &Start, workflow: &Workflow) -> Result<Map<String, Value>> {
    let text = args.inputs.as_deref().map(|it| teamai_secrets::without_bom(it).trim());
    let mut given: Value = serde_json::from_str(text.filter(|it| !it.is_empty()).unwrap_or("{}")).map_err(|error| {
        let help = "Write an object in single quotes, as in --inputs '{\"name\": \"x\"}', or use --input NAME=VALUE.";
        Error::caused("--inputs is not JSON", error, help)
    })?;
    if let Some(given) = given.as_object_mut() {
        for (name, text) in &args.input {
            let value = Value::from(text.as_str());
            let takes_text =
                workflow.input(name).is_none_or(|kind| kind.admit(&value, name).is_ok());
            let parsed = serde_json::from_str(text).ok().filter(|_| !takes_text);
            given.insert(name.clone(), parsed.unwrap_or(value));
        }
    }
    checked_inputs(workflow, &given)
}

fn checked_inputs(workflow: &Workflow, given: &Value) -> Result<Map<String, Value>> {
    workflow.resolve_inputs(given).map_err(|faults| {
        let takes = commas(workflow.inputs.iter().map(|(name, kind)| format!("{name}: {kind}")));
        let help = if takes.is_empty() {
            "It takes no inputs."
        } else {
            &format!("It takes {{ {takes} }}.")
        };
        Error::failed(format!("wrong inputs for {}: {}", workflow.name, faults.join("; ")), help)
    })
}

/// Drives it and reports, all in the directory where it was started.
fn conclude(run: WorkflowRun, flags: &RunFlags, when: When, context: &Context<'_>) -> Outcome {
    let machine = &run.machine().clone();
    let context = &Context { machine, ..*context };
    let record =
        Terminal::new(context, flags, when).drive(run).map_err(reported_as("system", context))?;
    let exit = report(&record, context);
    if record.workflow != FINISHED_SESSIONS && record.whole.state.has_ended() {
        score::drain_if_unattended(context);
    }
    Ok(exit)
}

fn report(record: &WorkflowRecord, context: &Context<'_>) -> Exit {
    let prs = record.pull_requests();
    let data = if record.outcome == WorkflowOutcome::Waiting {
        let steps = record.steps.iter().filter(|(_, it)| it.state == State::Waiting);
        let asking = steps.filter(|(_, it)| !it.data["question"].is_null());
        let steps = asking.map(|(id, it)| json!({ "step": id, "question": it.data["question"] }));
        json!({ "waiting": { "run": record.id, "steps": Value::from_iter(steps), "prs": prs } })
    } else {
        let mut done = json!({ "run": record.id, "outcome": record.outcome, "prs": prs });
        for name in ["end", "outputs"] {
            let value = record.whole.data.get(name).filter(|it| **it != json!({}));
            value.into_iter().for_each(|value| done[name] = value.clone());
        }
        json!({ "done": done })
    };
    print(&json!({ "data": data }), context);
    exit(record.outcome)
}

fn exit(outcome: WorkflowOutcome) -> Exit {
    match outcome {
        WorkflowOutcome::Succeeded => Exit::Done,
        WorkflowOutcome::Waiting => Exit::Code(WAITING),
        _ => Exit::Incomplete,
    }
}
