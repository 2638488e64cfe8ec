//! `teamai skill`: the arguments that it shares with `skills`, and excluding skills.

use super::{list, skills};
use crate::agent::Root;
use crate::args::Nested;
use crate::explain::explain;
use crate::prelude::*;

/// Whose skills `list` and `show` are about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Team,
    Agent,
}

#[derive(clap::Args)]
#[command(
    after_help = "`skill` and `skills` take the same commands, and differ only in `list` and `show`:\n  \
    teamai skill   what the team delivers to your tools, and why\n  \
    teamai skills  what the built-in agent finds: the project's, the team's, yours and its own\n\
    With --root, both answer as `skills`."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the skills, and where each is from
    List(Root),
    /// Describe a skill, and say where it is and why
    Show {
        /// The skill's name
        name: String,
        #[command(flatten)]
        root: Root,
    },
    /// Print where the built-in agent looks for skills, in order
    Paths(Root),
    /// Check every skill that the built-in agent finds. Exits 1 if one is invalid
    Check(Root),
    /// List or change the team skills that you do not want
    Exclude(Nested<Exclude>),
}

#[derive(clap::Subcommand)]
enum Exclude {
    /// List the skills that you exclude
    List,
    /// Stop receiving these skills
    Add {
        /// The skills' names
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Receive these skills again
    Remove {
        /// The skills' names
        #[arg(required = true)]
        names: Vec<String>,
    },
}

pub(super) fn run(args: &Args, view: View, context: &Context<'_>) -> Outcome {
    let load = |root: &Root| root.load(context.machine);
    let is_agents = |root: &Root| view == View::Agent || root.is_given();
    match &args.command {
        Some(Command::Exclude(Nested { command })) => match command {
            Some(Exclude::Add { names }) => exclude(names, true, context),
            Some(Exclude::Remove { names }) => exclude(names, false, context),
            Some(Exclude::List) | None => list_excluded(context),
        },
        Some(Command::Paths(root)) => skills::paths(&load(root)?, context),
        Some(Command::Check(root)) => skills::check(&load(root)?, context),
        Some(Command::List(root)) if is_agents(root) => skills::list(&load(root)?, context),
        None if view == View::Agent => skills::list(&load(&Root::default())?, context),
        Some(Command::Show { name, root }) if is_agents(root) => {
            skills::show(&load(root)?, bare(name), context)
        }
        Some(Command::Show { name, .. }) => explain(&format!("skill.{}", bare(name)), context),
        Some(Command::List(_)) | None => list::run(&list::Args::skills(), context),
    }
}

fn list_excluded(context: &Context<'_>) -> Outcome {
    let excluded = super::exclude::skill_names(&context.install()?.config.exclusions());
    match (context.ui.json, excluded.is_empty()) {
        (true, _) => context.ui.print_report(json!({"excluded": excluded}))?,
        (false, true) => context.ui.line("You exclude no skills."),
        (false, false) => excluded.iter().for_each(|name| context.ui.line(name)),
    }
    Ok(Exit::Done)
}

fn exclude(names: &[String], on: bool, context: &Context<'_>) -> Outcome {
    let names = &Vec::from_iter(names.iter().map(|name| bare(name).to_owned()));
    super::exclude::skills(names, on, context)
}

/// Output names a skill by its address, so that is what people paste.
fn bare(name: &str) -> &str {
    name.strip_prefix("skill.").unwrap_or(name)
}
