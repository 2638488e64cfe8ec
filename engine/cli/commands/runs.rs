//! `teamai runs`: lists, shows, approves and resumes runs of the built-in agent.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use teamai_agent::{
    AgentRuns, CallApproval, Run, RunSummary, Setup, Spent, Status, StoredRun, Watcher, person,
};

use crate::agent::{Flags, Showing, cost, interrupt, load};
use crate::prelude::*;

/// List, inspect, approve and resume runs of the built-in agent
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List runs, the newest first
    List {
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = LISTED)]
        limit: usize,
    },
    /// Show a run's status, cost and events
    Show {
        /// The run's id, or its start or end
        run: String,
        /// Check the audit log's hash chain, and exit 1 if it was changed
        #[arg(long)]
        verify: bool,
    },
    /// Replay what a run has shown
    Attach {
        /// The run's id, or its start or end
        run: String,
        /// Keep printing until the run stops
        #[arg(short, long)]
        follow: bool,
        /// Print only events, one JSON object on each line
        #[arg(long)]
        json_stream: bool,
    },
    /// Approve or deny a call that waits. It runs when the run is resumed
    Approve {
        /// The run's id, or its start or end
        run: String,
        /// As the run printed it
        token: String,
        /// Refuse the call
        #[arg(long)]
        deny: bool,
    },
    /// Continue a run that stopped or was killed. It approves nothing
    Resume {
        /// The run's id, or its start or end
        run: String,
        /// Start the task over, as a new run
        #[arg(long)]
        fresh_restart: bool,
        #[command(flatten)]
        flags: Box<Flags>,
        #[command(flatten)]
        showing: Showing,
    },
}

pub(super) const LISTED: usize = 20;

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let store = AgentRuns::of(context.machine);
    match command.unwrap_or(&Command::List { limit: LISTED }) {
        Command::List { limit } => list(*limit, context),
        Command::Show { run, verify } => show(&store.open(run)?, *verify, context),
        Command::Attach { run, follow, json_stream } => {
            attach(&store.open(run)?, *follow, *json_stream, context)
        }
        Command::Approve { run, token, deny } => approve(&store.open(run)?, token, !deny, context),
        Command::Resume { run, fresh_restart, flags, showing } => {
            let stored = store.open(run)?;
            let setup = setup_of(&stored, context.machine)?;
            let is_over = || stored.summary().status == Status::Completed && !stored.is_live();
            if context.dry_run {
                return show(&stored, false, context);
            } else if !fresh_restart && is_over() {
                context.ui.info("That run is complete. --fresh-restart starts it over.");
                return show(&stored, false, context);
            }
            let screen = showing.screen(context.ui);
            let mut run = match fresh_restart {
                true => Run::restart(&setup, &stored, &screen, interrupt())?,
                false => Run::resume(&setup, stored, &screen, interrupt())?,
            };
            run.adjust(&flags.options())?;
            super::run::drive(run, &screen, context)
        }
    }
}

/// A run continues where it was started, under the policy that holds there now.
fn setup_of(stored: &StoredRun, machine: &Machine) -> Result<Setup> {
    if let Some(parent) = stored.parent() {
        let help = format!("`teamai runs resume {parent}` resumes it too.");
        return Err(Error::failed(format!("run {} is a subagent's", stored.id()), help));
    }
    load(&Machine { cwd: stored.cwd().to_owned(), ..machine.clone() }, Some(stored.root()))
}

fn row(run: &RunSummary) -> Vec<String> {
    let under = run.parent_run_id.as_ref().map(|_| "↳ ").unwrap_or_default();
    let (started, task) = (local_time_of(&run.created_at), format!("{under}{}", run.task));
    vec![run.run_id.clone(), started, run.status.to_string(), cost(&run.spent), task]
}

pub(super) fn list(limit: usize, context: &Context<'_>) -> Outcome {
    let runs: Vec<RunSummary> =
        AgentRuns::of(context.machine).runs().take(limit).map(|run| run.summary()).collect();
    match (context.ui.json, runs.is_empty()) {
        (true, _) => context.ui.print_report(json!({"runs": runs}))?,
        (_, true) => context.ui.info("There are no runs yet. `teamai run \"TASK\"` starts one."),
        _ => context.ui.table(runs.iter().map(row)),
    }
    Ok(Exit::Done)
}

fn show(stored: &StoredRun, verify: bool, context: &Context<'_>) -> Outcome {
    let (ui, run, events) = (context.ui, stored.summary(), stored.events());
    let verdict = verify.then(|| stored.verify());
    let log = stored.folder().join("audit.jsonl");
    if ui.json {
        let verified = verdict.as_ref().map(Result::is_ok);
        let more = json!({"audit_log": log, "verified": verified, "events": events});
        ui.print_report(extended(run, more))?;
    } else {
        let Spent { iterations, tool_calls, input_tokens, output_tokens, .. } = run.spent;
        let [model, provider, mode] =
            [&run.model, &run.provider, &run.mode].map(|it| it.as_deref().unwrap_or("unknown"));
        ui.title(format!("Run {}: {}", run.run_id, run.status));
        let mut facts = vec![
            ("Task", run.task.clone()),
            ("Root", ui.path(&run.root)),
            ("Model", format!("{model} at {provider}")),
            ("Mode", mode.to_owned()),
            ("Calls", format!("{iterations} to the model, {tool_calls} to tools")),
            ("Tokens", format!("{input_tokens} in, {output_tokens} out; {}", cost(&run.spent))),
            ("Log", ui.path(&log)),
        ];
        facts.extend(run.parent_run_id.map(|id| ("Parent", id)));
        facts.extend(run.answer.map(|answer| ("Answer", answer)));
        facts.extend(run.failure.map(|it| ("Stopped", format!("{}. {}", it.message, it.hint))));
        ui.table(facts.into_iter().map(|(name, text)| vec![name.to_owned(), text]));
        ui.title("Events");
        ui.table(events.iter().map(event_row));
        for CallApproval { tool_name, reason, preview, token, .. } in &run.pending_approvals {
            ui.title(format!("{tool_name} waits for approval, since {reason}"));
            preview.lines().for_each(|line| ui.line(format!("    {line}")));
            ui.line(format!("teamai runs approve {} {token}", run.run_id));
        }
    }
    match verdict {
        Some(Ok(count)) => ui.done(format!("The audit log is as it was written: {count} events.")),
        Some(Err(why)) => return Err(Error::failed(why, "Do not rely on the log from there on.")),
        None => {}
    }
    Ok(Exit::Done)
}

fn event_row(event: &Value) -> Vec<String> {
    let keys = ["tool_name", "decided_by", "reason", "arguments", "iteration", "status"];
    let details = keys.iter().filter_map(|key| event["payload"].get(key)).map(plain);
    let time = plain(&event["created_at"]);
    let local =
        |it: Timestamp| it.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").to_string();
    let time = time.parse().map(local).unwrap_or(time);
    vec![time, plain(&event["event_type"]), details.collect::<Vec<_>>().join(" ")]
}

fn attach(stored: &StoredRun, follow: bool, json_stream: bool, context: &Context<'_>) -> Outcome {
    let screen = Showing::attached(json_stream || context.ui.json).screen(context.ui);
    let mut offset = 0;
    loop {
        // Asked first, so that what it wrote last is still read.
        let goes_on = follow && stored.is_live();
        stored.stream(&mut offset).iter().for_each(|event| screen.event(event));
        if !goes_on {
            break;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    screen.end_line();
    context.ui.info(format!("Run {}: {}.", stored.id(), stored.summary().status));
    Ok(Exit::Done)
}

pub(super) fn approve(
    stored: &StoredRun,
    token: &str,
    approved: bool,
    context: &Context<'_>,
) -> Outcome {
    let (ui, by) = (context.ui, person(context.machine));
    if context.dry_run {
        return show(stored, false, context);
    }
    let approval = stored.decide(token, approved, by)?;
    if ui.json {
        ui.print_report(json!({"approved": approved, "decided_by": by, "approval": approval}))?;
    }
    let verb = if approved { "Approved" } else { "Denied" };
    ui.done(format!("{verb} this call of {}, as {by}", approval.tool_name));
    ui.quote(&approval.preview);
    if !stored.is_live() {
        let id = stored.parent().unwrap_or(stored.id());
        ui.info(format!("Continue with `teamai runs resume {id}`."));
    }
    Ok(Exit::Done)
}
