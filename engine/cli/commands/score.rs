use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;
use teamai_core::{Error, Install, Machine};
use teamai_flows::sessions::{Archivist, FINISHED};

use super::Context;
use super::session::{self, DRAIN, counted};
use crate::{Exit, Outcome};

/// Each run judges a few sessions. What is left waits for the next drain.
const MOST_RUNS: usize = 20;
/// How many sessions the report names.
const LOWEST: usize = 5;

/// Show how the team's archived sessions scored, or archive and score what is due
#[derive(clap::Args)]
#[command(
    after_help = "--drain exits 1 only if a publish or a judgment failed. With --dry-run it prints \
    every byte that would leave this machine, and calls no model."
)]
pub(crate) struct Args {
    /// Run teamai-finished-sessions for this machine's unattended sessions and workflow steps
    #[arg(long)]
    drain: bool,
    /// Report from the archive as it was last fetched
    #[arg(long, conflicts_with = "drain")]
    offline: bool,
    /// What a session start runs
    #[arg(long, hide = true, conflicts_with_all = ["drain", "offline"])]
    finished: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    SessionStart,
    EndOfRun,
    Command,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    if !args.drain && !args.finished {
        return report(args.offline, context);
    }
    if context.machine.variables.contains_key(DRAIN) {
        let help = "In that workflow, call `teamai session step archive`.";
        return Err(Error::failed(format!("a drain cannot start inside {FINISHED}"), help));
    }
    if args.finished {
        return finish(&Install::find(context.machine)?, Cause::SessionStart, None, context);
    }
    drain_all(context)
}

/// Archives and judges what an unattended run has left. What fails waits for the next drain.
pub(super) fn drain(context: &Context<'_>) -> Outcome {
    let project = context.machine.project_of(&context.machine.cwd);
    match Install::find(context.machine) {
        Err(Error::NotJoined) => Ok(Exit::Done),
        install => finish(&install?, Cause::EndOfRun, Some(&project), context),
    }
}

/// Each install's sessions go to its own team, by that team's workflow.
fn drain_all(context: &Context<'_>) -> Outcome {
    let (machine, ui) = (context.machine, context.ui);
    let project = machine.project_of(&machine.cwd);
    let here = match Install::find(machine) {
        Err(Error::NotJoined) => None,
        install => Some(install?),
    };
    let mut others: Vec<Install> = Install::all(machine).into_iter().flatten().collect();
    // A report in JSON is one object, and so about one install.
    others.retain(|other| here.as_ref().is_none_or(|here| here.data != other.data && !ui.json));
    if here.is_none() && others.is_empty() {
        ui.done("No team is set up on this machine, so there is nothing to drain");
    }
    let mut results =
        Vec::from_iter(here.map(|here| finish(&here, Cause::Command, Some(&project), context)));
    for install in others {
        let cwd =
            install.workspace.as_ref().map_or(&machine.home, |workspace| &workspace.root).clone();
        let machine = &Machine { cwd, ..machine.clone() };
        let governs = Install::governing(machine, &machine.cwd)
            .ok()
            .flatten()
            .is_some_and(|it| it.data == install.data);
        let has_notes = teamai_core::SessionNotes::of(machine, &install).all().next().is_some();
        if governs && has_notes && machine.cwd.is_dir() {
            results.push(finish(
                &install,
                Cause::EndOfRun,
                Some(&project),
                &Context { machine, ..*context },
            ));
        }
    }
    let failed = |result: &Outcome| {
        !matches!(result.as_ref().inspect_err(|error| ui.error(error)), Ok(Exit::Done))
    };
    Ok(if results.iter().filter(|result| failed(result)).count() > 0 {
        Exit::Incomplete
    } else {
        Exit::Done
    })
}

/// Runs the workflow for one install, and again while that gets sessions scored.
fn finish(install: &Install, cause: Cause, drain: Option<&Path>, context: &Context<'_>) -> Outcome {
    let (ui, archivist) = (context.ui, Archivist::open(context.machine, install)?);
    if context.dry_run {
        let [due, private] = archivist.due(drain, false)?;
        tell_of_private(&private, context);
        if due.is_empty() && !ui.json {
            ui.line(format!("No session is due for {}.", install.remote));
        }
        if let unscored @ 1.. =
            archivist.unscored() + if archivist.judges() { due.len() } else { 0 }
        {
            ui.info(format!("An agent would score {}.", counted(unscored, "session")));
        }
        return session::archive(&archivist, due, install, context);
    }
    let Some(_lock) = archivist.notes().hold(cause != Cause::SessionStart)? else {
        return Ok(Exit::Done);
    };
    let [due, private] = archivist.due(drain, true)?;
    archivist.update_owing();
    if cause == Cause::Command {
        tell_of_private(&private, context);
    } else if due.is_empty() && archivist.unscored() == 0 && !archivist.has_unsent_scores() {
        return Ok(Exit::Done);
    }

    let mut machine = context.machine.clone();
    machine
        .variables
        .insert(DRAIN.to_owned(), drain.unwrap_or(Path::new("")).display().to_string());
    let (mut exit, mut before) = (Exit::Done, archivist.unscored() + due.len());
    for _ in 0..MOST_RUNS {
        let ended = super::workflow::run_to_end(
            FINISHED,
            json!({}),
            &Context { machine: &machine, ..*context },
        )?;
        exit = if ended == Exit::Done { exit } else { Exit::Incomplete };
        let left = archivist.unscored();
        if exit != Exit::Done || left == 0 || left >= std::mem::replace(&mut before, left) {
            break;
        }
    }
    archivist.update_owing();
    Ok(exit)
}

fn tell_of_private(private: &[teamai_flows::sessions::Session], context: &Context<'_>) {
    let folders: std::collections::BTreeSet<String> =
        private.iter().map(|it| context.ui.path(&it.project)).collect();
    if !folders.is_empty() {
        context.ui.info(format!(
            "Kept on this machine: {} from {}. To archive a folder's sessions, list it under `sessions.folders` in ~/.teamai/config.yaml.",
            counted(private.len(), "session"),
            teamai_schemas::listed(folders),
        ));
    }
}

fn report(offline: bool, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, Install::find(context.machine)?);
    let archivist = Archivist::open(context.machine, &install)?;
    if !offline && archivist.archive().exists() {
        ui.working(&format!("Fetching {}", install.remote));
        if let Err(why) = archivist.archive().fetch(ui.network()) {
            ui.warn(format!("Cannot fetch the archive ({why}). This is what was last fetched."));
        }
    }
    let listed = archivist.listed();
    let mut scores = BTreeMap::<&str, Vec<u8>>::new();
    for (name, score) in listed.iter().flat_map(|(_, session)| &session.scores) {
        scores.entry(name).or_default().push(*score);
    }
    let mean =
        |all: &[u8]| all.iter().map(|score| f64::from(*score)).sum::<f64>() / all.len() as f64;
    if ui.json {
        let scorers = scores
            .iter()
            .map(|(name, all)| json!({"name": name, "sessions": all.len(), "mean": mean(all)}));
        let sessions = listed.iter().map(|(repo, it)| {
            json!({
                "repo": repo, "id": it.session_id, "tool": it.platform, "author": it.author,
                "title": it.title, "created_at": it.created_at, "scores": it.scores,
            })
        });
        ui.print_report(
            json!({"scorers": Vec::from_iter(scorers), "sessions": Vec::from_iter(sessions)}),
        )?;
        return Ok(Exit::Done);
    }
    let mut scored: Vec<_> = listed
        .iter()
        .filter_map(|(repo, it)| {
            let (name, score) = it.scores.iter().min_by_key(|(_, score)| **score)?;
            Some((score, name, repo, it))
        })
        .collect();
    ui.line(format!(
        "The archive has {}, {} of them scored.",
        counted(listed.len(), "session"),
        scored.len()
    ));
    if scored.is_empty() {
        if !archivist.judges() {
            ui.info("To have sessions scored, add scorers/<name>.md to the team repo, and `sessions: true` to scorers/scoring.yaml.");
        }
        return Ok(Exit::Done);
    }
    let row = |(name, all): (&&str, &Vec<u8>)| {
        vec![(*name).to_owned(), format!("{:.1} of 10", mean(all)), counted(all.len(), "session")]
    };
    ui.title("Mean");
    ui.table(&scores.iter().map(row).collect::<Vec<_>>());
    scored.sort_by_key(|(score, .., session)| (**score, std::cmp::Reverse(&session.created_at)));
    let rows = scored.iter().take(LOWEST).map(|(score, name, repo, it)| {
        vec![
            (*name).clone(),
            score.to_string(),
            it.author.clone(),
            (*repo).clone(),
            it.title.clone(),
        ]
    });
    ui.title("Lowest");
    ui.table(&rows.collect::<Vec<_>>());
    Ok(Exit::Done)
}
