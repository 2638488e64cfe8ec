//! `teamai projects`: lists, chooses and edits projects.

use crate::execute::Confirm;
use crate::manifest::{self, Add, Manifest, Update};
use crate::prelude::*;
use crate::selection::{check_ids, choose, list_groups};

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
    let propose =
        |edit: &dyn Fn(&Manifest) -> _| manifest::propose("project", Confirm::Given, context, edit);
    match command.unwrap_or(&Command::List) {
        Command::List => list_groups("project", context),
        Command::Set { ids } => set(ids, context),
        Command::Members { id } => super::members::run(Some(id), context),
        Command::Add { add, name } => propose(&|it| it.add(add, name.as_ref())),
        Command::Update { update, name } => {
            propose(&|it| it.update(update, name.as_ref(), context.ui))
        }
        Command::Remove { id } => propose(&|it| it.remove(id)),
    }
}

fn set(ids: &[String], context: &Context<'_>) -> Outcome {
    let names = if ids.is_empty() { "none" } else { &ids.join(", ") };
    let check = |team: &Team, _: &_| check_ids("project", ids, team);
    let edit = |_: &_| vec![("projects", json!(ids))];
    choose(context, &format!("Your projects: {names}"), check, edit)
}
