//! The commands of the default workflows. A team's own version of one may call them too.

use std::collections::BTreeSet;
use std::path::Path;

use teamai_knowledge::SessionPolicy;
use teamai_schemas::Publish;
use teamai_sessions::{Due, Session, SessionPublisher};

use super::{Sessions, push};
use crate::args::text_or_stdin;
use crate::prelude::*;

/// Set while `teamai score` runs the workflow: to the project in which a drain was started, and to
/// nothing after a session start. No input could say so, since a team's version need not declare it.
pub(in crate::commands) const DRAIN: &str = "TEAMAI_DRAIN";
/// How many sessions are in memory, and in one commit.
const AT_ONCE: usize = 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Archive the sessions that are due
    Archive,
    /// Print the scorers and the next sessions to judge, as JSON
    Unscored,
    /// Publish the scores on standard input, a JSON list of {session, scorer, score, reason}
    Record,
    /// Print one session, scrubbed, as JSON
    Read {
        /// Its id [default: the one that you are in, or else the latest]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// Publish the start of a session with a learning, if the policy still allows that
    Share {
        /// Its id
        #[arg(long, value_name = "ID")]
        session: String,
        /// How many messages `read` gave, and so were agreed to
        #[arg(long, value_name = "N")]
        messages: usize,
    },
}

pub(super) fn run(step: &Command, sessions: &Sessions<'_>) -> Outcome {
    let Sessions { context, publisher, .. } = sessions;
    let (ui, record) = (context.ui, !context.dry_run);
    match step {
        Command::Archive => {
            let due = publisher.due(context.machine.variable(DRAIN).map(Path::new), record)?;
            let is_held = !context.machine.variables.contains_key(DRAIN)
                && tell_of_doubts(sessions, &due, &mut BTreeSet::new());
            let exit = archive(sessions, due.sessions)?;
            if record && let sent @ 1.. = publisher.send_scores(ui.network())? {
                ui.done(format!("Published the waiting scores of {}", counted(sent, "session")));
            }
            Ok(exit.and(Exit::done_if(!is_held)))
        }
        Command::Unscored => ui.print_json(&publisher.scoring_batch(record)?).map(|()| Exit::Done),
        Command::Record => {
            let recorded = publisher.take_scores(&text_or_stdin("-")?, record)?;
            recorded.faults.iter().for_each(|fault| ui.warn(format!("Not recorded: {fault}.")));
            if record {
                publisher.send_scores(ui.network())?;
            }
            if recorded.scored > 0 {
                let verb = if record { "Scored" } else { "Would score" };
                ui.done(format!("{verb} {}", counted(recorded.scored, "session")));
            }
            Ok(Exit::done_if(recorded.faults.is_empty()))
        }
        Command::Read { session } => {
            let package = sessions.only(publisher.meant(session.as_deref())?)?;
            let session = &package.session;
            let publishes = goes_with_learning(publisher, session);
            let terms = match publishes {
                true => format!(
                    "Share this learning with the team, together with a scrubbed copy of the session \
                     up to its message {}? (`teamai session push --session {} --dry-run` shows it.)",
                    package.length, session.id
                ),
                false => "Share this learning with the team?".to_owned(),
            };
            ui.print_json(&json!({
                "id": session.id, "tool": session.tool, "name": package.name(),
                "transcript": package.digest(), "messages": package.length,
                "publishes": publishes, "terms": terms,
            }))
            .map(|()| Exit::Done)
        }
        Command::Share { session, messages } => {
            match publisher.start_of(publisher.named(session, None)?, *messages)? {
                None => ui.info("The archive lacks none of those messages."),
                Some(package) if goes_with_learning(publisher, &package.session) => {
                    return push::send(sessions, &[package], true);
                }
                Some(_) => ui.warn("The session stays here: only an attended one goes with a learning, and only under `sessions.publish.attended: ask`."),
            }
            Ok(Exit::Done)
        }
    }
}

fn goes_with_learning(publisher: &SessionPublisher<'_>, session: &Session) -> bool {
    let policy = publisher.policy();
    let is_sure = policy.doubts.is_empty() && policy.team_unknown.is_none();
    is_sure && session.mode() == "attended" && policy.attended.0 == Publish::Ask
}

/// Names what holds sessions back, apart from what it has `told` of. Returns whether anything does.
pub(crate) fn tell_of_doubts(
    sessions: &Sessions<'_>,
    due: &Due,
    told: &mut BTreeSet<String>,
) -> bool {
    let Sessions { context, install, publisher } = sessions;
    let doubts = Vec::from_iter(publisher.policy().doubts.iter().chain(&due.held));
    for doubt in doubts.iter().filter(|doubt| told.insert(doubt.message.clone())) {
        let message =
            format!("no session is published automatically: {}", context.ui.prose(&doubt.message));
        context.ui.error(&Error::failed(message, &doubt.fix));
    }
    for folder in SessionPolicy::unusable_folders(context.machine, install) {
        context.ui.warn(format!("{}. {}", folder.message, folder.fix));
    }
    !doubts.is_empty()
}

/// Publishes sessions that are due, or with `--dry-run` shows them.
pub(crate) fn archive(sessions: &Sessions<'_>, due: Vec<Session>) -> Outcome {
    let Sessions { context, publisher, .. } = sessions;
    let (mut exit, mut batch) = (Exit::Done, Vec::new());
    for package in publisher.packages(due, true)? {
        let (package, read) = context.readable([package], 1);
        batch.extend(package.into_iter().flatten());
        exit = exit.and(read);
        // A report in JSON is one object.
        if batch.len() >= AT_ONCE && !context.dry_run && !context.ui.json {
            exit = exit.and(push::send(sessions, &std::mem::take(&mut batch), false)?);
        }
    }
    if context.dry_run || !batch.is_empty() {
        exit = exit.and(push::send(sessions, &batch, false)?);
    }
    Ok(exit)
}
