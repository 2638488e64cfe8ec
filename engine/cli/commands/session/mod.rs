//! The sessions on this machine, and their way to the team's archive.

mod push;
mod step;

use teamai_flows::Engine;
use teamai_knowledge::SetBy;
use teamai_schemas::Publish;
use teamai_sessions::{Fate, Package, Session, SessionPublisher};

use crate::prelude::*;

pub(super) use self::step::{DRAIN, archive, tell_of_doubts};

const LISTED: usize = 20;

/// List this project's agent sessions, or publish scrubbed copies to the team
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List this project's sessions, the latest first, and what becomes of each
    List {
        /// Only one tool's: claude, codex, opencode or teamai
        #[arg(long, value_name = "TOOL", value_parser = tool)]
        source: Option<Engine>,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = LISTED)]
        limit: usize,
    },
    /// Print a session, scrubbed and shortened, as the default workflows give it to a model
    Show {
        /// Its id, or a start of it [default: the one that you are in, or else the latest]
        session: Option<String>,
    },
    Push(push::Args),
    /// What the default workflows run
    #[command(hide = true, subcommand)]
    Step(step::Command),
}

/// One install's sessions, for the command at hand.
pub(super) struct Sessions<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) install: &'a Install,
    pub(super) publisher: SessionPublisher<'a>,
}

impl<'a> Sessions<'a> {
    pub(super) fn open(install: &'a Install, context: &'a Context<'a>) -> Result<Self> {
        Ok(Self { context, install, publisher: SessionPublisher::open(context.machine, install)? })
    }

    /// The package of one session, which must have messages.
    fn only(&self, session: Session) -> Result<Package> {
        let message = format!("the session {} has no messages", session.id);
        let package = self.publisher.packages(vec![session], false)?.next().transpose()?.flatten();
        package.ok_or_else(|| Error::failed(message, "`teamai session list` shows the others."))
    }

    /// This project's latest that are not empty. One that cannot be read is named, and the rest go on.
    fn latest(&self, tool: Option<Engine>, limit: usize) -> Result<(Vec<Package>, Exit)> {
        let packages = self.publisher.packages(self.publisher.here(tool), false)?;
        Ok(self.context.readable(packages.filter_map(Result::transpose), limit))
    }
}

pub(super) fn tool(name: &str) -> Result<Engine, &'static str> {
    let id = if name == "claude-code" { "claude" } else { name };
    Engine::from_id(id).ok_or("write claude, codex, opencode or teamai")
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let sessions = &Sessions::open(&install, context)?;
    match command.unwrap_or(&Command::List { source: None, limit: LISTED }) {
        Command::List { source, limit } => list(sessions, *source, *limit),
        Command::Show { session } => {
            let package = sessions.only(sessions.publisher.meant(session.as_deref())?)?;
            if !context.ui.json {
                context.ui.passage(&package.digest());
            }
            context.finish(json!({"session": described(&package), "text": package.digest()}))
        }
        Command::Push(args) => push::run(args, sessions),
        Command::Step(step) => step::run(step, sessions),
    }
}

fn list(sessions: &Sessions<'_>, source: Option<Engine>, limit: usize) -> Outcome {
    let Sessions { context, publisher, .. } = sessions;
    let (ui, policy) = (context.ui, publisher.policy());
    let project = context.machine.project_of(&context.machine.cwd);
    let (packages, exit) = sessions.latest(source, limit)?;
    let is_closed = std::cell::LazyCell::new(|| publisher.is_more_public(&project) != Ok(false));
    // A drain that starts here takes this project's.
    let fate = |package: &Package| match publisher.fate(&package.session, Some(&project)) {
        Fate::AwaitsIdle | Fate::Due if package.holds_another() => Fate::ByHand,
        Fate::Due if publisher.goes_by_default(&package.session) && *is_closed => Fate::ByHand,
        Fate::Due if publisher.fate(&package.session, None) != Fate::Due => Fate::AwaitsDrain,
        fate => fate,
    };
    if ui.json {
        let sessions = packages.iter().map(|it| extended(described(it), json!({"fate": fate(it)})));
        let mode = |(value, set_by): (Publish, SetBy)| json!({"value": value, "set_by": set_by});
        let publish =
            json!({"attended": mode(policy.attended), "unattended": mode(policy.unattended)});
        let report = json!({"publish": publish, "sessions": Value::from_iter(sessions)});
        return context.finish_as(exit, report);
    }
    let row = |package: &Package| {
        let words = match fate(package) {
            Fate::Archived => "archived",
            Fate::Due => "due",
            Fate::AwaitsIdle => "goes after 6 idle hours",
            Fate::AwaitsDrain => "goes with a drain",
            Fate::Private => "stays: not a team folder",
            Fate::Held => "held: see `teamai doctor`",
            _ => "stays",
        };
        let (session, time) = (&package.session, local_time(active(&package.session)));
        cells(&[&session.tool.id(), &session.id, &time, &session.mode(), &words, &package.title])
    };
    ui.table_or(packages.iter().map(row), &format!("{} has no sessions.", ui.path(&project)));
    let mode = |(value, set_by): (Publish, SetBy)| {
        let by = match set_by {
            SetBy::Member => "your config",
            SetBy::Team => "the team",
            SetBy::Default => "the default",
            _ => "there is no archive",
        };
        format!("{} ({by})", value.name())
    };
    let [attended, unattended] = [policy.attended, policy.unattended].map(mode);
    ui.info(format!("sessions.publish: attended {attended}, unattended {unattended}"));
    Ok(exit)
}

fn active(session: &Session) -> jiff::Timestamp {
    session.last_active().try_into().unwrap_or_default()
}

/// A session's fields under `--json`.
fn described(package: &Package) -> Value {
    let session = &package.session;
    json!({
        "id": session.id, "tool": session.tool, "mode": session.mode(), "title": package.title,
        "repo": package.repo, "last_active": format!("{:.3}", active(session)),
        "messages": package.message_count(), "skipped_lines": package.skipped, "masked": package.masked,
    })
}
