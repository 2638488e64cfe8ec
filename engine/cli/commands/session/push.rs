//! `teamai session push`: publishes sessions to the team's archive.

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::Install;
use teamai_flows::Engine;
use teamai_secrets::decode;
use teamai_sessions::{Package, Sent, Session, SessionPublisher};

use super::{described, tool};
use crate::context::{Context, Exit, Outcome};
use crate::words::{counted, local_time};

const PUSHED: usize = 5;

/// Publish this project's latest sessions to the team's archive, with secrets and local paths taken out
#[derive(clap::Args)]
#[command(after_help = "With --dry-run it prints every byte that would leave this machine.")]
pub(crate) struct Args {
    /// Only one tool's: claude, codex, opencode or teamai
    #[arg(long, value_name = "TOOL", value_parser = tool)]
    source: Option<Engine>,
    /// This one alone, by its id or a start of it, from any folder
    #[arg(long, value_name = "ID", conflicts_with_all = ["limit", "all"])]
    session: Option<String>,
    /// How many of the latest [default: 5]
    #[arg(long, value_name = "N", conflicts_with = "all", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// All of this project's
    #[arg(long)]
    all: bool,
    /// Changes nothing: sessions are always scrubbed
    #[arg(long)]
    scrub: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// For an agent: the person has agreed. teamai cannot check that
    #[arg(long)]
    confirmed: bool,
}

pub(super) fn run(
    args: &Args,
    publisher: &SessionPublisher<'_>,
    install: &Install,
    context: &Context<'_>,
) -> Outcome {
    let ui = context.ui;
    if !publisher.archive().exists() {
        return Err(Error::refused(
            "nothing was published: this repo has no origin to hold an archive",
            "Give it one, then run `teamai init .` again.",
        ));
    }
    let (packages, exit) = match &args.session {
        Some(id) => (vec![super::only(publisher, publisher.named(id, args.source)?)?], Exit::Done),
        None => {
            let limit =
                if args.all { usize::MAX } else { args.limit.map_or(PUSHED, |it| it as usize) };
            let (mut packages, exit) =
                prepared(publisher, publisher.here(args.source), limit, context)?;
            // What such a session holds may be from any folder.
            for held in packages.extract_if(.., |package| package.holds_another()) {
                ui.info(format!(
                    "Left out {}, which quotes another session. --session publishes it.",
                    held.session.id
                ));
            }
            (packages, exit)
        }
    };
    if packages.is_empty() {
        let project = context.machine.project_of(&context.machine.cwd);
        ui.done(format!("{} has no sessions to publish", ui.path(&project)));
        return report(&[], &Sent::default(), "published", context).map(|()| exit);
    }
    if context.dry_run {
        return preview(publisher, &packages, install, context).map(|()| exit);
    }
    if !args.yes && !args.confirmed {
        agree(&packages, install, context)?;
    }
    Ok(send(publisher, &packages, true, context)?.and(exit))
}

/// The first `limit` that are not empty. One that cannot be read is named, and the rest go on.
pub(super) fn prepared(
    publisher: &SessionPublisher<'_>,
    sessions: Vec<Session>,
    limit: usize,
    context: &Context<'_>,
) -> Result<(Vec<Package>, Exit), Error> {
    let packages = publisher.packages(sessions, false)?.filter_map(Result::transpose);
    Ok(context.readable(packages, limit))
}

fn facts(package: &Package) -> String {
    let masked: usize = package.masked.values().sum();
    let mut facts = vec![counted(package.message_count(), "message")];
    facts.extend((masked > 0).then(|| format!("{} masked", counted(masked, "secret"))));
    facts.extend(
        (package.skipped > 0)
            .then(|| format!("{} left out", counted(package.skipped, "torn line"))),
    );
    facts.join(", ")
}

fn agree(packages: &[Package], install: &Install, context: &Context<'_>) -> Result<(), Error> {
    let ui = context.ui;
    for package in packages {
        let session = &package.session;
        let (tool, folder) = (session.tool.id(), ui.path(&session.project));
        let (when, facts) = (local_time(super::active(session)), facts(package));
        ui.info(format!("{} ({tool} in {folder}, {when}; {facts})", package.title));
    }
    let what = counted(packages.len(), "session");
    if !ui.interactive {
        return Err(Error::refused(
            "nothing was published: there is no terminal to ask on",
            format!("--dry-run shows what would leave this machine, and --yes publishes {what}."),
        ));
    }
    let question = format!("Publish {what} to {}? Git keeps them for good.", install.remote);
    let help = "--dry-run shows what would leave this machine.";
    ui.confirm(&question).then_some(()).ok_or_else(|| Error::refused("nothing was published", help))
}

/// Prints the files of the commit.
pub(super) fn preview(
    publisher: &SessionPublisher<'_>,
    packages: &[Package],
    install: &Install,
    context: &Context<'_>,
) -> Result<(), Error> {
    let (ui, sent) = (context.ui, publisher.preview(packages));
    if ui.json {
        return report(packages, &sent, "planned", context);
    }
    if !sent.files.is_empty() {
        ui.line(format!("{} keeps an agent's session that reads this private.", Package::MARKER));
    }
    for (path, bytes) in &sent.files {
        ui.title(format!("==> {path}"));
        ui.passage(&decode(bytes).0);
    }
    for (package, placed) in packages.iter().zip(&sent.placed) {
        let verb = if placed.changed { "Would publish" } else { "The archive has" };
        ui.line(format!("{verb} {} ({})", placed.path, facts(package)));
        placed.unlisted.iter().for_each(|why| ui.warn(why));
    }
    if !sent.files.is_empty() {
        ui.info(format!("That is all that would go to teamai-reports of {}.", install.remote));
    }
    Ok(())
}

pub(super) fn send(
    publisher: &SessionPublisher<'_>,
    packages: &[Package],
    by_hand: bool,
    context: &Context<'_>,
) -> Outcome {
    let (ui, mut exit) = (context.ui, Exit::Done);
    ui.working("Publishing");
    let sent = publisher.publish(packages, by_hand, ui.network())?;
    for (package, placed) in packages.iter().zip(&sent.placed) {
        let verb = if placed.changed { "Published" } else { "The archive has" };
        ui.done(format!("{verb} {} ({})", placed.path, facts(package)));
        if let Some(why) = &placed.unlisted {
            ui.warn(format!("It is not in the index: {why}. The next drain adds it."));
            exit = Exit::Incomplete;
        }
    }
    report(packages, &sent, "published", context).map(|()| exit)
}

fn report(
    packages: &[Package],
    sent: &Sent,
    status: &str,
    context: &Context<'_>,
) -> Result<(), Error> {
    if !context.ui.json {
        return Ok(());
    }
    let sessions = packages.iter().zip(&sent.placed).map(|(package, placed)| {
        let mut fields = described(package);
        (fields["path"], fields["changed"]) = (json!(placed.path), json!(placed.changed));
        fields["unlisted"] = json!(placed.unlisted);
        fields
    });
    let files = sent.files.iter().map(|(path, bytes)| match context.dry_run {
        true => json!({"path": path, "content": decode(bytes).0}),
        false => json!({"path": path}),
    });
    let (sessions, files): (Value, Value) = (sessions.collect(), files.collect());
    let mut fields = json!({"status": status});
    if context.dry_run && !sent.files.is_empty() {
        fields["marker"] = json!(Package::MARKER);
    }
    (fields["sessions"], fields["files"]) = (sessions, files);
    context.ui.print_report(fields)
}
