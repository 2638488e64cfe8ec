//! `teamai session push`: publishes sessions to the team's archive.

use teamai_flows::Engine;
use teamai_secrets::decode;
use teamai_sessions::{Package, Sent};

use super::{Sessions, described, tool};
use crate::prelude::*;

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

pub(super) fn run(args: &Args, sessions: &Sessions<'_>) -> Outcome {
    let Sessions { context, install, publisher } = sessions;
    let ui = context.ui;
    if !publisher.archive().exists() {
        return Err(Error::refused(
            "nothing was published: this repo has no origin to hold an archive",
            "Give it one, then run `teamai init .` again.",
        ));
    }
    let (packages, exit) = match &args.session {
        Some(id) => (vec![sessions.only(publisher.named(id, args.source)?)?], Exit::Done),
        None => {
            let limit =
                if args.all { usize::MAX } else { args.limit.map_or(PUSHED, |it| it as usize) };
            let (mut packages, exit) = sessions.latest(args.source, limit)?;
            // What such a session holds may be from any folder.
            for held in packages.extract_if(.., |package| package.holds_another()) {
                let id = held.session.id;
                ui.info(format!(
                    "Left out {id}, which quotes another session. --session publishes it."
                ));
            }
            (packages, exit)
        }
    };
    if packages.is_empty() {
        let project = context.machine.project_of(&context.machine.cwd);
        ui.done(format!("{} has no sessions to publish", ui.path(&project)));
        return context.finish_as(exit, report(&[], &Sent::default(), "published"));
    }
    if !args.yes && !args.confirmed && !context.dry_run {
        agree(&packages, install, context)?;
    }
    Ok(send(sessions, &packages, true)?.and(exit))
}

fn facts(package: &Package) -> String {
    let some = |count: usize, noun| (count > 0).then(|| counted(count, noun));
    let masked = clause(", ", some(package.masked.values().sum(), "secret"), " masked");
    let torn = clause(", ", some(package.skipped, "torn line"), " left out");
    format!("{}{masked}{torn}", counted(package.message_count(), "message"))
}

fn agree(packages: &[Package], install: &Install, context: &Context<'_>) -> Result<()> {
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
fn preview(sessions: &Sessions<'_>, packages: &[Package]) -> Outcome {
    let Sessions { context, install, publisher } = sessions;
    let (ui, sent) = (context.ui, publisher.preview(packages));
    if ui.json {
        return context.finish(report(packages, &sent, "planned"));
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
    Ok(Exit::Done)
}

/// Publishes the packages, or with `--dry-run` shows them.
pub(super) fn send(sessions: &Sessions<'_>, packages: &[Package], by_hand: bool) -> Outcome {
    let Sessions { context, publisher, .. } = sessions;
    if context.dry_run {
        return preview(sessions, packages);
    }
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
    context.finish_as(exit, report(packages, &sent, "published"))
}

/// The fields of `--json`. Only a dry run has files with the status `planned`, and shows their content.
fn report(packages: &[Package], sent: &Sent, status: &str) -> Value {
    let is_preview = status == "planned";
    let sessions = packages.iter().zip(&sent.placed).map(|(package, it)| {
        let place = json!({"path": it.path, "changed": it.changed, "unlisted": it.unlisted});
        extended(described(package), place)
    });
    let files = sent.files.iter().map(|(path, bytes)| match is_preview {
        true => json!({"path": path, "content": decode(bytes).0}),
        false => json!({"path": path}),
    });
    let mut fields = json!({"status": status});
    if is_preview && !sent.files.is_empty() {
        fields["marker"] = json!(Package::MARKER);
    }
    (fields["sessions"], fields["files"]) = (sessions.collect(), files.collect());
    fields
}
