//! `teamai roles`: lists, chooses and edits roles.

use crate::args::Yes;
use crate::execute::Confirm;
use crate::manifest::{self, Add, Manifest, Update};
use crate::prelude::*;
use crate::selection::{check_ids, choose, list_groups};

/// List the team's roles, choose yours, or propose a change to them
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the team's roles
    List,
    /// Choose your roles
    Set {
        /// The id of your main role. It and --add replace all that you had
        primary: String,
        /// Further roles
        #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',')]
        add: Vec<String>,
    },
    /// Propose a first manifest, with a role for each namespace that the team has
    Init(Yes),
    /// Propose a new role
    Add(Add),
    /// Propose a change to a role
    Update(Update),
    /// Propose removing a role
    Remove {
        /// The role's id
        id: String,
    },
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let propose =
        |edit: &dyn Fn(&Manifest) -> _| manifest::propose("role", Confirm::Given, context, edit);
    match command {
        Some(Command::List) | None => list_groups("role", context),
        Some(Command::Set { primary, add }) => set(primary, add, context),
        Some(Command::Init(Yes { yes })) => {
            manifest::propose("role", Confirm::by("--yes", *yes), context, Manifest::init)
        }
        Some(Command::Add(add)) => propose(&|it| it.add(add, None)),
        Some(Command::Update(update)) => propose(&|it| it.update(update, None, context.ui)),
        Some(Command::Remove { id }) => propose(&|it| it.remove(id)),
    }
}

fn set(primary: &String, add: &[String], context: &Context<'_>) -> Outcome {
    let add: Vec<String> = add.iter().filter(|role| *role != primary).cloned().collect();
    let roles = [std::slice::from_ref(primary), &add].concat();
    let check = |team: &Team, _: &_| {
        if team.members.is_some() {
            return Err(Error::refused(
                "manifest/members.yaml decides roles in this team",
                "Change your entry there, in a pull request.",
            ));
        }
        check_ids("role", &roles, team)
    };
    let edit = |_: &_| vec![("primaryRole", json!(primary)), ("additionalRoles", json!(add))];
    choose(context, &format!("Your roles: {}", roles.join(", ")), check, edit)
}
