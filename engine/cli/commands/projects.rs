//! `teamai projects`: lists, chooses and edits projects.

use serde_json::json;
use teamai_core::Install;

use crate::context::{Context, Outcome};
use crate::execute::Consent;
use crate::manifest::{self, Add, Manifest, Update};
use crate::selection::{check_ids, checked_team, choose, list_groups};

/// List the team's projects, choose yours here, or propose a change to them
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the team's projects
    List,
    /// Choose your projects. With none, clear them
    Set {
        /// The projects' ids. They replace those that you had
        #[arg(value_delimiter = ',')]
        ids: Vec<String>,
    },
    /// List who has registered for a project
    Members {
        /// The project's id
        id: String,
    },
    /// Propose a new project
    Add {
        #[command(flatten)]
        add: Add,
        /// What people call it
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
    },
    /// Propose a change to a project
    Update {
        #[command(flatten)]
        update: Update,
        /// What people call it
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
    },
    /// Propose removing a project
    Remove {
        /// The project's id
        id: String,
    },
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let propose =
        |edit: &dyn Fn(&Manifest) -> _| manifest::propose("project", Consent::Given, context, edit);
    match command {
        Some(Command::List) | None => {
            let team = install.team()?.team;
            list_groups("project", &team.projects, &install.config.projects, &team, context)
        }
        Some(Command::Set { ids }) => set(install, ids, context),
        Some(Command::Members { id }) => super::members::run(Some(id), context),
        Some(Command::Add { add, name }) => propose(&|it| it.add(add, name.as_ref())),
        Some(Command::Update { update, name }) => {
            propose(&|it| it.update(update, name.as_ref(), context.ui))
        }
        Some(Command::Remove { id }) => propose(&|it| it.remove(id)),
    }
}

fn set(install: Install, ids: &[String], context: &Context<'_>) -> Outcome {
    let team =
        checked_team(&install, context, |team| check_ids("project", ids, &team.projects, team))?;
    let names = if ids.is_empty() { "none".to_owned() } else { ids.join(", ") };
    let words = format!("Your projects: {names}");
    choose(install, &team, context, &words, |_| vec![("projects", json!(ids))])
}
