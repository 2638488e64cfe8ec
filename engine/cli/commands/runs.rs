//! `teamai runs`: lists, shows, approves and resumes runs of the built-in agent.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use teamai_agent::{Run, Setup, Status, Store, StoredRun, Summary, Watcher, person};
use teamai_base::{Error, Machine};

use crate::agent::{Flags, Showing, cost, interrupt, load};
use crate::context::{Context, Exit, Outcome};
use crate::words::local_time_of;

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
    let store = Store::of(context.machine);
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
            if context.dry_run {
                return show(&stored, false, context);
            }
            let (screen, summary) = (showing.screen(context.ui), stored.summary());
            if summary.status == Status::Completed && !fresh_restart && !stored.is_live() {
                context.ui.info("That run is complete. --fresh-restart starts it over.");
                return show(&stored, false, context);
            }
            let mut run = match fresh_restart {
                true => Run::restart(&setup, &stored, &screen, interrupt())?,
                false => Run::resume(&setup, stored, &screen, interrupt())?,
            };
            run.adjust(&flags.options())?;
            teamai_sessions::note_run(context.machine, run.stored());
            let ending = run.drive();
            run.close("other");
            screen.conclude(&ending, false)
        }
    }
}

/// A run continues where it was started, under the policy that holds there now.
fn setup_of(stored: &StoredRun, machine: &Machine) -> Result<Setup, Error> {
    if let Some(parent) = stored.parent() {
        let message = format!("run {} is a subagent's", stored.id());
        return Err(Error::failed(
            message,
            format!("`teamai runs resume {parent}` resumes it too."),
        ));
    }
    load(&Machine { cwd: stored.cwd().to_owned(), ..machine.clone() }, Some(stored.root()))
}

pub(super) fn row(run: &Summary) -> Vec<String> {
    let under = run.parent_run_id.as_ref().map(|_| "↳ ").unwrap_or_default();
    let (started, task) = (local_time_of(&run.created_at), format!("{under}{}", run.task));
    vec![run.run_id.clone(), started, run.status.to_string(), cost(&run.spent), task]
}

pub(super) fn list(limit: usize, context: &Context<'_>) -> Outcome {
    let runs: Vec<Summary> =
        Store::of(context.machine).runs().take(limit).map(|run| run.summary()).collect();
    match context.ui.json {
        true => context.ui.print_report(json!({"runs": runs}))?,
        false if runs.is_empty() => {
            context.ui.info("There are no runs yet. `teamai run \"TASK\"` starts one.")
        }
        false => context.ui.table(runs.iter().map(row)),
    }
    Ok(Exit::Done)
}

fn show(stored: &StoredRun, verify: bool, context: &Context<'_>) -> Outcome {
    let (ui, run, events) = (context.ui, stored.summary(), stored.events());
    let verdict = verify.then(|| stored.verify());
    if ui.json {
        let mut fields = json!(run);
        fields["audit_log"] = json!(stored.folder().join("audit.jsonl"));
        fields["verified"] = json!(verdict.as_ref().map(Result::is_ok));
        fields["events"] = events.into();
        ui.print_report(fields)?;
    } else {
        let (spent, known) =
            (&run.spent, |text: &Option<String>| text.clone().unwrap_or("unknown".into()));
        ui.title(format!("Run {}: {}", run.run_id, run.status));
        let mut facts = vec![
            ("Task", run.task.clone()),
            ("Root", ui.path(&run.root)),
            ("Model", format!("{} at {}", known(&run.model), known(&run.provider))),
            ("Mode", known(&run.mode)),
            ("Calls", format!("{} to the model, {} to tools", spent.iterations, spent.tool_calls)),
            (
                "Tokens",
                format!("{} in, {} out; {}", spent.input_tokens, spent.output_tokens, cost(spent)),
            ),
            ("Log", ui.path(&stored.folder().join("audit.jsonl"))),
        ];
        facts.extend(run.parent_run_id.clone().map(|id| ("Parent", id)));
        facts.extend(run.answer.clone().map(|answer| ("Answer", answer)));
        facts.extend(
            run.failure.as_ref().map(|it| ("Stopped", format!("{}. {}", it.message, it.hint))),
        );
        ui.table(facts.into_iter().map(|(name, text)| vec![name.to_owned(), text]));
        ui.title("Events");
        ui.table(events.iter().map(event_row));
        for approval in &run.pending_approvals {
            ui.title(format!(
                "{} waits for approval, since {}",
                approval.tool_name, approval.reason
            ));
            approval.preview.lines().for_each(|line| ui.line(format!("    {line}")));
            ui.line(format!("teamai runs approve {} {}", run.run_id, approval.token));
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
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let keys = ["tool_name", "decided_by", "reason", "arguments", "iteration", "status"];
    let details = keys.iter().filter_map(|key| event["payload"].get(key)).map(text);
    let time = text(&event["created_at"]);
    let local =
        |it: Timestamp| it.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").to_string();
    let time = time.parse().map(local).unwrap_or(time);
    vec![time, text(&event["event_type"]), details.collect::<Vec<_>>().join(" ")]
}

fn attach(stored: &StoredRun, follow: bool, json_stream: bool, context: &Context<'_>) -> Outcome {
    let (screen, mut offset) =
        (Showing::attached(json_stream || context.ui.json).screen(context.ui), 0);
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
        ui.info(format!(
            "Continue with `teamai runs resume {}`.",
            stored.parent().unwrap_or(stored.id())
        ));
    }
    Ok(Exit::Done)
}
