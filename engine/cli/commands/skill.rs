//! `teamai skill`: the arguments that it shares with `skills`, and excluding skills.

use serde_json::json;
use teamai_schemas::Kind;

use super::{list, skills};
use crate::agent::Root;
use crate::context::{Context, Exit, Outcome};
use crate::explain;
use crate::selection::{checked_team, choose, toggled, unknown};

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
    Exclude {
        #[command(subcommand)]
        command: Option<Exclude>,
    },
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
    let command = match &args.command {
        Some(Command::Exclude { command }) => command,
        Some(Command::Paths(root)) => return skills::paths(&load(root)?, context),
        Some(Command::Check(root)) => return skills::check(&load(root)?, context),
        Some(Command::List(root)) if is_agents(root) => return skills::list(&load(root)?, context),
        None if view == View::Agent => return skills::list(&load(&Root::default())?, context),
        Some(Command::Show { name, root }) if is_agents(root) => {
            return skills::show(&load(root)?, bare(name), context);
        }
        Some(Command::Show { name, .. }) => {
            return explain::explain(&format!("skill.{}", bare(name)), context);
        }
        Some(Command::List(_)) | None => return list::run(&list::Args::skills(), context),
    };
    let install = context.install()?;
    let excluded = &install.config.excluded_skills;
    let (names, on) = match command {
        Some(Exclude::Add { names }) => (names, true),
        Some(Exclude::Remove { names }) => (names, false),
        Some(Exclude::List) | None => {
            match (context.ui.json, excluded.is_empty()) {
                (true, _) => context.ui.print_report(json!({"excluded": excluded}))?,
                (false, true) => context.ui.line("You exclude no skills."),
                (false, false) => excluded.iter().for_each(|name| context.ui.line(name)),
            }
            return Ok(Exit::Done);
        }
    };
    let names = &names.iter().map(|name| bare(name).to_owned()).collect::<Vec<_>>();
    let team = checked_team(&install, context, |team| {
        let skills =
            team.resources.iter().filter(|resource| resource.address.kind() == Kind::Skill);
        let known = skills.map(|skill| skill.address.name());
        let unheard_of =
            |name: &&String| !excluded.contains(name) && !known.clone().any(|known| known == *name);
        names
            .iter()
            .find(unheard_of)
            .map_or(Ok(()), |name| Err(unknown("skill", name, known.clone())))
    })?;
    let words =
        format!("{} {}", if on { "Excluded:" } else { "No longer excluded:" }, names.join(", "));
    choose(install, &team, context, &words, |config| {
        vec![("excludedSkills", toggled(&config.excluded_skills, names, on))]
    })
}

/// Output names a skill by its address, so that is what people paste.
fn bare(name: &str) -> &str {
    name.strip_prefix("skill.").unwrap_or(name)
}
