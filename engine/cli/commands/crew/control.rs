//! What another terminal can do to a crew: write to it, decide for it, and stop it.

use teamai_agent::Status;
use teamai_flows::crew::{CrewRequest, Decision, PermissionMode, StoredCrew, TEAMMATE_VARIABLE};

use super::start::setup_of;
use crate::args::text_or_stdin;
use crate::prelude::*;

#[derive(clap::Args)]
pub(super) struct Approve {
    /// A crew's id, or its start or end
    crew: String,
    /// A request's id, or its start [default: the only one that waits]
    request: Option<String>,
    /// Decide every request that waits now
    #[arg(long, conflicts_with = "request")]
    all: bool,
    /// Deny it
    #[arg(long)]
    deny: bool,
    /// What the teammate should know, or do differently
    #[arg(long, value_name = "TEXT")]
    feedback: Option<String>,
}

fn report(fields: Value, text: String, context: &Context<'_>) -> Outcome {
    match context.dry_run {
        true => context.ui.info(format!("Dry run, so this was not done: {text}")),
        false => context.ui.done(text),
    }
    context.finish(fields)
}

/// How to continue, after a change that only a running crew acts on.
fn next_step(stored: &StoredCrew) -> String {
    let is_paused = !stored.is_live() && stored.overview().status != Status::Completed;
    clause(" Continue with `teamai crew resume ", is_paused.then(|| stored.id()), "`.")
}

pub(super) fn send(id: &str, to: &str, text: &str, context: &Context<'_>) -> Outcome {
    let (machine, stored) = (context.machine, StoredCrew::open(context.machine, id)?);
    let text = setup_of(&stored, machine)?.scrub(&text_or_stdin(text)?);
    let from = machine.variable(TEAMMATE_VARIABLE).unwrap_or("user");
    let letter = stored.message(from, to, &text)?;
    if stored.overview().status == Status::Completed {
        let message = format!("crew {} is completed, so no one would read this", stored.id());
        return Err(Error::failed(message, "Start another crew, or use `teamai run`."));
    }
    if !context.dry_run {
        stored.send(from, to, &text)?;
    }
    let text = format!("Sent to {}.{}", letter.to, next_step(&stored));
    report(json!({"crew_id": stored.id(), "message": letter}), text, context)
}

pub(super) fn approve(args: &Approve, context: &Context<'_>) -> Outcome {
    let stored = StoredCrew::open(context.machine, &args.crew)?;
    let (id, mut waiting) = (stored.id(), stored.overview().approvals);
    let start = args.request.as_deref();
    waiting.retain(|it| start.is_none_or(|start| !start.is_empty() && it.id.starts_with(start)));
    let help = format!("`teamai crew status {id}` shows what waits.");
    match (waiting.len(), start) {
        (0, None) => return Err(Error::failed(format!("nothing in crew {id} waits"), help)),
        (0, Some(start)) => return Err(Error::failed(format!("no request `{start}` waits"), help)),
        (count @ 2.., _) if !args.all => {
            let help = format!("Name one, or add --all. {help}");
            return Err(Error::failed(format!("{count} requests wait"), help));
        }
        _ => {}
    }
    let setup = args.feedback.as_ref().map(|_| setup_of(&stored, context.machine)).transpose()?;
    let feedback = setup.zip(args.feedback.as_ref()).map(|(setup, text)| setup.scrub(text));
    let decision = Decision::new(!args.deny, feedback);
    for request in waiting.iter().filter(|_| !context.dry_run) {
        stored.decide(request, &decision)?;
    }
    let named = |it: &CrewRequest| format!("{} of {}", it.subject, it.teammate);
    let (verb, what) = (if args.deny { "Denied" } else { "Approved" }, waiting.iter().map(named));
    let text = format!("{verb} the {}.{}", listed(what), next_step(&stored));
    report(json!({"crew_id": id, "approved": !args.deny, "requests": waiting}), text, context)
}

pub(super) fn mode(id: &str, name: &str, asked: PermissionMode, context: &Context<'_>) -> Outcome {
    let stored = StoredCrew::open(context.machine, id)?;
    stored.has_teammate(name)?;
    let mode = asked.capped(&setup_of(&stored, context.machine)?);
    if mode != asked {
        context.ui.warn(format!("The team's policy caps the mode {asked} at {mode}."));
    }
    if !context.dry_run {
        stored.set_mode(name, mode)?;
    }
    let text = format!("The mode of {name} is {mode}.{}", next_step(&stored));
    report(json!({"crew_id": stored.id(), "teammate": name, "mode": mode}), text, context)
}

pub(super) fn stop(id: &str, context: &Context<'_>) -> Outcome {
    let stored = StoredCrew::open(context.machine, id)?;
    let id = stored.id();
    context.ui.working("Waiting for the crew to end");
    let was_running = if context.dry_run { stored.is_live() } else { stored.stop()? };
    let text = match was_running {
        true => format!("Stopped crew {id}. Continue with `teamai crew resume {id}`."),
        false => format!("Crew {id} is not running."),
    };
    let status = stored.overview().status;
    report(json!({"crew_id": id, "was_running": was_running, "status": status}), text, context)
}
