//! `teamai score`: reports the scores of archived sessions, or archives and scores those that are due.

use std::collections::BTreeSet;
use std::path::PathBuf;

use teamai_agent::ModelAccess;
use teamai_flows::Engine;
use teamai_flows::workflow::{FINISHED_SESSIONS, Library, WorkflowOrigin};
use teamai_knowledge::SessionNotes;
use teamai_sessions::{Session, SessionPublisher};

use super::session::{self, DRAIN, Sessions};
use super::workflow::run_to_end;
use crate::prelude::*;

/// Each run judges a few sessions. What is left waits for the next drain.
const MOST_RUNS: usize = 20;
/// How many sessions the report names.
const LOWEST: usize = 5;

/// Show how the team's archived sessions scored, or archive and score what is due
#[derive(clap::Args)]
#[command(
    after_help = "--drain exits 1 if a publish or a judgment failed, or a setting that may have \
    been meant as a no holds sessions back. With --dry-run it prints every byte that would leave this machine, and calls no model."
)]
pub(crate) struct Args {
    /// Run teamai-finished-sessions for this machine's unattended sessions
    #[arg(long)]
    drain: bool,
    /// Who scores: teamai, claude, codex or opencode [default: teamai if it has a model, else the latest session's tool]
    #[arg(long, value_name = "TOOL", requires = "drain", value_parser = session::tool)]
    judge: Option<Engine>,
    /// Report from the archive as it was last fetched
    #[arg(long, conflicts_with = "drain")]
    offline: bool,
    /// What a session start runs
    #[arg(long, hide = true, conflicts_with_all = ["drain", "offline"])]
    finished: bool,
}

/// One `teamai score` at work.
#[derive(Default)]
struct Drain {
    /// The project in which it was started. `None` after a session start, which is no drain.
    project: Option<PathBuf>,
    judge: Option<Engine>,
    /// How many sessions it has archived, scored, and kept for their folder's sake.
    counts: [usize; 3],
    /// How many sessions no drain will score, in all.
    given_up: usize,
    /// Whether the next drain will take up something that failed.
    is_unfinished: bool,
    /// The faulty settings that it has named. Installs share a file of them.
    told: BTreeSet<String>,
    /// Whether the install at hand has such a setting.
    is_held: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (machine, ui) = (context.machine, context.ui);
    if !args.drain && !args.finished {
        return report(args.offline, context);
    }
    if machine.variables.contains_key(DRAIN) {
        let help = "In that workflow, call `teamai session step archive`.";
        return Err(Error::failed(
            format!("a drain cannot start inside {FINISHED_SESSIONS}"),
            help,
        ));
    }
    let project = args.drain.then(|| machine.project_of(&machine.cwd));
    let mut drain = Drain { project, judge: args.judge, ..Drain::default() };
    if args.finished {
        return drain.install(&Install::find(machine)?, false, context);
    }
    let exit = drain.machine(context)?;
    let [archived, scored, kept] = drain.counts;
    let summary = format!("Archived {}, and scored {scored}", counted(archived, "session"));
    match exit {
        _ if context.dry_run => return Ok(exit),
        _ if ui.json => {}
        Exit::Done => ui.done(summary),
        _ if drain.is_unfinished => ui.warn(summary + ". The next drain tries the rest again."),
        _ => ui.warn(summary),
    }
    let report = json!({
        "ok": exit == Exit::Done, "archived": archived, "scored": scored, "kept": kept,
        "given_up": drain.given_up,
    });
    context.finish_as(exit, report)
}

/// Archives and judges what an unattended run has left, unless that run is part of another. What
/// fails waits for the next drain, so the run's own result stands.
pub(super) fn drain_if_unattended(context: &Context<'_>) {
    if context.machine.unattended()
        && context.machine.variable("TEAMAI_RUN_ID").is_none()
        && let Err(error) = drain(context)
    {
        context.ui.warn(format!("No sessions were published: {error}"));
    }
}

fn drain(context: &Context<'_>) -> Outcome {
    let Some(install) = context.install_if_any()? else { return Ok(Exit::Done) };
    // What the team's own version does is unknown, so it runs even if nothing is due.
    let is_teams = Library::here(context.machine)?
        .names()
        .any(|it| it == (FINISHED_SESSIONS, WorkflowOrigin::Team));
    let project = Some(context.machine.project_of(&context.machine.cwd));
    Drain { project, ..Drain::default() }.install(&install, is_teams, context)
}

impl Drain {
    /// Each install's sessions go to its own team, by that team's workflow.
    fn machine(&mut self, context: &Context<'_>) -> Outcome {
        let (machine, ui, mut complete) = (context.machine, context.ui, true);
        let here = context.install_if_any()?;
        let mut others: Vec<Install> = Install::all(machine).into_iter().flatten().collect();
        if here.is_none() && others.is_empty() {
            ui.info("No team is set up on this machine, so there is nothing to drain.");
        }
        // The files of a dry run in JSON are one object, and so of one install.
        let is_alone = context.dry_run && ui.json;
        others
            .retain(|other| !is_alone && here.as_ref().is_none_or(|here| here.data != other.data));
        let others = others.into_iter().filter_map(|install| {
            let cwd = install.workspace.as_ref().map_or(&machine.home, |it| &it.root).clone();
            let governs = Install::governing(machine, &cwd).ok()??.data == install.data;
            let has_notes = SessionNotes::of(machine, &install).all().next().is_some();
            (governs && has_notes && cwd.is_dir()).then_some((install, cwd, false))
        });
        for (install, cwd, is_here) in
            here.map(|it| (it, machine.cwd.clone(), true)).into_iter().chain(others)
        {
            let machine = &Machine { cwd, ..machine.clone() };
            let ended = self.install(&install, is_here, &Context { machine, ..*context });
            complete &= matches!(ended.inspect_err(|error| ui.error(error)), Ok(Exit::Done));
        }
        Ok(Exit::done_if(complete))
    }

    /// Drains one install, and tells of what no drain will mend.
    fn install(&mut self, install: &Install, always: bool, context: &Context<'_>) -> Outcome {
        let sessions = Sessions::open(install, context)?;
        let (ui, publisher) = (context.ui, &sessions.publisher);
        let ended = self.work(&sessions, always);
        let given_up = publisher.given_up();
        self.given_up += given_up.len();
        if !given_up.is_empty() {
            ui.warn(format!(
                "Left unscored, since their judgments kept failing: {}. `teamai session push --session ID` has one judged again.",
                listed(given_up)
            ));
        }
        if !matches!(ended, Ok(Exit::Done)) {
            let due = publisher.due(self.project.as_deref(), false);
            self.is_unfinished |= publisher.unscored() > 0
                || publisher.has_unsent_scores()
                || due.is_ok_and(|due| !due.sessions.is_empty());
        }
        let is_held = std::mem::take(&mut self.is_held);
        ended.map(|exit| if is_held { Exit::Incomplete } else { exit })
    }

    /// Tells of the sessions that stay, and returns those that go.
    fn tell(&mut self, sessions: &Sessions<'_>) -> Result<Vec<Session>> {
        let context = sessions.context;
        let due = sessions.publisher.due(self.project.as_deref(), !context.dry_run)?;
        self.is_held = session::tell_of_doubts(sessions, &due, &mut self.told);
        self.counts[2] += due.private.len() + due.closed.len();
        let way = "To archive a folder's sessions, list it under `sessions.folders` in ~/.teamai/config.yaml.";
        tell_of_kept(&due.private, way, context);
        let way = "Anyone can read the team repo, and not the project. To publish them all the same, write `sessions: {publish: {unattended: auto}}` in teamai.yaml or your config.yaml.";
        tell_of_kept(&due.closed, way, context);
        Ok(due.sessions)
    }

    /// Runs the workflow if anything is due, or `always`, and again while that gets sessions scored.
    fn work(&mut self, sessions: &Sessions<'_>, always: bool) -> Outcome {
        let &Sessions { context, install, ref publisher } = sessions;
        let ui = context.ui;
        if context.dry_run {
            let due = self.tell(sessions)?;
            if due.is_empty() && !ui.json {
                ui.line(format!("No session is due for {}.", install.remote));
            }
            let unscored = publisher.unscored() + due.len();
            if publisher.judges() && unscored > 0 {
                ui.info(format!("An agent would score {}.", counted(unscored, "session")));
            }
            return session::archive(sessions, due);
        }
        // Session starts are frequent, and do not queue up.
        let Some(_lock) = publisher.notes().hold(self.project.is_some())? else {
            return Ok(Exit::Done);
        };
        let due = self.tell(sessions)?;
        publisher.update_owing();
        let mut left = publisher.unscored() + due.len();
        if !always && left == 0 && !publisher.has_unsent_scores() {
            return Ok(Exit::Done);
        }

        let mut machine = context.machine.clone();
        let project = self.project.clone().unwrap_or_default();
        machine.variables.insert(DRAIN.to_owned(), project.display().to_string());
        // Many members have a subscription to a tool, and no key for the built-in agent.
        let own = due.last().map(|session| session.tool).or_else(|| publisher.last_unscored_tool());
        let judge =
            self.judge.or_else(|| own.filter(|_| publisher.judges() && !has_model(&machine)));
        let context = &Context { machine: &machine, ..*context };
        let (before, mut ended) = (publisher.progress(), Ok(Exit::Done));
        for _ in 0..MOST_RUNS {
            ended = run_to_end(FINISHED_SESSIONS, judge, context);
            let earlier = std::mem::replace(&mut left, publisher.unscored());
            if !matches!(ended, Ok(Exit::Done)) || left == 0 || left >= earlier {
                break;
            }
        }
        publisher.update_owing();
        let [archived, scored] = publisher.progress().since(&before);
        (self.counts[0], self.counts[1]) = (self.counts[0] + archived, self.counts[1] + scored);
        ended.map(|exit| Exit::done_if(exit == Exit::Done))
    }
}

/// Whether the built-in agent could send a request.
fn has_model(machine: &Machine) -> bool {
    let access = crate::agent::load(machine, None).and_then(|setup| {
        let saved = setup.saved_options();
        ModelAccess::of(&setup, saved.provider.as_deref(), saved.model.as_deref())
    });
    access.is_ok_and(|access| access.obstacle.is_none())
}

fn tell_of_kept(kept: &[Session], way: &str, context: &Context<'_>) {
    let folders: BTreeSet<String> = kept.iter().map(|it| context.ui.path(&it.project)).collect();
    if !folders.is_empty() {
        let (sessions, folders) = (counted(kept.len(), "session"), listed(folders));
        context.ui.info(format!("Kept on this machine: {sessions} from {folders}. {way}"));
    }
}

fn report(offline: bool, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    let publisher = SessionPublisher::open(context.machine, &install)?;
    if !offline && publisher.archive().exists() {
        ui.working(&format!("Fetching {}", install.remote));
        if let Err(why) = publisher.archive().fetch(ui.network()) {
            ui.warn(format!("Cannot fetch the archive ({why}). This is what was last fetched."));
        }
    }
    let listed = publisher.listed();
    let scores = grouped(listed.iter().flat_map(|(_, session)| session.scores.clone()));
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
        let (scorers, sessions) = (Value::from_iter(scorers), Value::from_iter(sessions));
        return context.finish(json!({"scorers": scorers, "sessions": sessions}));
    }
    let lowest = listed.iter().filter_map(|(repo, it)| {
        let (name, score) = it.scores.iter().min_by_key(|(_, score)| **score)?;
        Some((score, name, repo, it))
    });
    let (mut scored, all) = (Vec::from_iter(lowest), counted(listed.len(), "session"));
    ui.line(format!("The archive has {all}, {} of them scored.", scored.len()));
    if scored.is_empty() {
        if !publisher.judges() {
            ui.info("To have sessions scored, add scorers/<name>.md to the team repo, and `sessions: true` to scorers/scoring.yaml.");
        }
        return Ok(Exit::Done);
    }
    let row = |(name, all): (&String, &Vec<u8>)| {
        vec![name.clone(), format!("{:.1} of 10", mean(all)), counted(all.len(), "session")]
    };
    ui.titled_table("Mean", scores.iter().map(row));
    scored.sort_by_key(|(score, .., session)| (**score, std::cmp::Reverse(&session.created_at)));
    let lowest = scored.into_iter().take(LOWEST);
    let rows =
        lowest.map(|(score, name, repo, it)| cells(&[name, score, &it.author, repo, &it.title]));
    ui.titled_table("Lowest", rows);
    Ok(Exit::Done)
}
