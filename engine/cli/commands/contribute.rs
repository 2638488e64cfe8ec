//! `teamai contribute`: publishes a learning, or queues it while offline.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use teamai_knowledge::{Contribution, LearningQueue};

use crate::args::Scope;
use crate::outbox;
use crate::prelude::*;

/// Every member fetches every learning, for ever.
const LARGEST: u64 = 1 << 20;
/// What tools call the session in the shells that they start.
const SESSION_VARIABLES: &[&str] =
    &["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID", "CODEX_THREAD_ID"];

/// Publish a learning to the team, with no review
///
/// Offline, it waits for the next pull.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The learning, as Markdown. `-` reads standard input
    #[arg(long, value_name = "PATH")]
    file: PathBuf,
    /// Names the file, and is the title unless the frontmatter has one
    #[arg(long)]
    title: Option<String>,
    /// Declare a relation, such as SUPERSEDES=docs/old-cache.md. Repeat it for more
    #[arg(long, value_name = "NAME=TARGET", value_parser = relation)]
    related: Vec<(String, String)>,
    /// A project's learnings namespace, or "" for everyone [default: your only active one]
    #[arg(long, value_name = "NS")]
    namespace: Option<String>,
    /// The session that it comes from, which then gets no reminder
    #[arg(long, value_name = "ID")]
    session_id: Option<String>,
    /// Whose team gets it [default: the one that governs this directory]
    #[arg(long, value_enum)]
    scope: Option<Scope>,
}

fn relation(text: &str) -> Result<(String, String), &'static str> {
    let (name, target) = text.split_once('=').unwrap_or_default();
    if name.trim().is_empty() || target.trim().is_empty() {
        return Err("write NAME=TARGET, such as REFERENCES=docs/setup.md");
    }
    Ok((name.trim().to_owned(), target.trim().to_owned()))
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (machine, ui) = (context.machine, context.ui);
    let install = install(args.scope, context)?;
    let piped = args.file == Path::new("-");
    let contribution = Contribution {
        origin: if piped { "standard input".to_owned() } else { args.file.display().to_string() },
        title: args.title.clone(),
        namespace: args.namespace.clone(),
        related: args.related.clone(),
        session: args.session_id.clone().filter(|id| !id.is_empty()),
        date: jiff::Timestamp::now().strftime("%Y-%m-%d").to_string(),
    };
    let bytes = read((!piped).then_some(&args.file), &contribution.origin, context)?;
    let learning = contribution.prepare(machine, &install, &bytes)?;
    ui.problems(&learning.problems);
    if learning.problems.iter().any(|problem| problem.is_error()) {
        return Err(Error::refused(
            "nothing was published: a learning gets no review, and git history keeps it",
            "Take the credential out, then run the command again.",
        ));
    }
    let (path, id) = (format!("learnings/{}", learning.name), learning.name.strip_suffix(".md"));
    let about = json!({"id": id, "path": path, "problems": learning.problems});
    let report = |fields: Value| context.finish(extended(fields, about));
    if context.dry_run {
        if !ui.json {
            ui.line(format!("Would publish {path} to {}:", install.remote));
            ui.passage(&format!("\n{}", learning.text.trim_end()));
        }
        return report(json!({"status": "planned", "text": learning.text}));
    }

    let queue = LearningQueue::of(&install);
    let file = queue.add(&learning)?;
    let ambient = || SESSION_VARIABLES.iter().find_map(|name| machine.variable(name));
    if let Some(session) = contribution.session.as_deref().or_else(ambient) {
        teamai_runtime::note_contribution(machine, session);
    }
    // The next pull reports a failure of this.
    let _ = queue.take_over();
    ui.working(&format!("Publishing to {}", install.remote));
    let posted = queue.send(machine, ui.network());
    ui.clear_progress();
    outbox::report_queue(context, &posted, Some(&learning.name));
    if file.exists() && !posted.published.contains(&learning.name) {
        if let Some(why) = &posted.failed {
            ui.warn(format!("Cannot publish to {} ({why}).", install.remote));
        }
        ui.done(format!("Queued {path}. Recall finds it here, and the next pull sends it"));
        return report(json!({"status": "queued", "file": file, "reason": posted.failed}));
    }
    let new = posted.published.contains(&learning.name);
    ui.done(if new { format!("Published {path}") } else { format!("The team has {path}") });
    report(json!({"status": "published"}))
}

fn install(scope: Option<Scope>, context: &Context<'_>) -> Result<Install> {
    let absent = |place: &str, flag: &str| {
        Error::failed(
            format!("no team is set up {place}"),
            format!("Leave out --scope, or join one with `teamai init REPO --scope {flag}`."),
        )
    };
    match scope {
        None => context.install(),
        Some(Scope::User) => {
            Install::user(context.machine)?.ok_or_else(|| absent("in the user scope", "user"))
        }
        Some(Scope::Workspace) => Some(context.install()?)
            .filter(|install| install.workspace.is_some())
            .ok_or_else(|| absent("in this project", "workspace")),
    }
}

fn read(file: Option<&PathBuf>, name: &str, context: &Context<'_>) -> Result<Vec<u8>> {
    let failed = Error::io("read", Path::new(name));
    let source: Box<dyn Read> = match file {
        Some(file) => Box::new(File::open(context.machine.cwd.join(file)).map_err(&failed)?),
        None => {
            if io::stdin().is_terminal() {
                context.ui.info("Type the learning, then end the input (Ctrl-D).");
            }
            Box::new(io::stdin())
        }
    };
    let mut bytes = Vec::new();
    source.take(LARGEST + 1).read_to_end(&mut bytes).map_err(&failed)?;
    if bytes.len() as u64 > LARGEST {
        return Err(Error::failed(
            format!("{name} is over the limit of {} MB for a learning", LARGEST >> 20),
            "Keep what was learnt, and leave out logs and dumps.",
        ));
    }
    Ok(bytes)
}
