//! `teamai members`: lists the team's roster.

use serde_json::json;
use teamai_publish::RosterEntry;

use crate::context::{Context, Outcome};
use crate::propose;
use crate::selection::check_ids;

/// List who has joined the team
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List who has joined the team
    List,
}

/// Everyone, or those who have worked on `project`.
pub(super) fn run(project: Option<&String>, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    propose::fetch_default_branch(&install, context)?;
    let (repo, commit) = teamai_publish::open_upstream(&install, context.machine)?;
    let team = repo.at(&commit)?.team();
    let (mut members, problems) =
        teamai_publish::fetch_roster(&install, context.machine, ui.network())?;
    if let Some(id) = project {
        members.retain(|member| member.projects.contains(id));
        if members.is_empty() {
            check_ids("project", std::slice::from_ref(id), &team.projects, &team)?;
        }
    }
    if let Some(assigned) = &team.members {
        for member in &mut members {
            member.roles =
                assigned.roles.get(&member.username).unwrap_or(&assigned.default).clone();
        }
    }
    let exit = context.errors(&problems);
    if ui.json {
        ui.print_report(json!({"members": members}))?;
    } else if members.is_empty() {
        let place = project.map(|id| format!(" for {id}")).unwrap_or_default();
        ui.line(format!("No one is registered{place}. `teamai init` registers a member."));
    } else {
        let row = |member: &RosterEntry| {
            let own = install.config.username.as_ref() == Some(&member.username);
            let since = member.registered_at.as_deref().and_then(|time| time.get(..10));
            vec![
                format!("{} {}", if own { "*" } else { " " }, member.username),
                member.roles.join(", "),
                member.projects.join(", "),
                since.map(|day| format!("since {day}")).unwrap_or_default(),
            ]
        };
        ui.title("Members, with their roles and projects (* you)");
        ui.table(members.iter().map(row));
    }
    Ok(exit)
}
