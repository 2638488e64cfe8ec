//! `teamai members`: lists the team's roster.

use teamai_review::RosterEntry;

use crate::prelude::*;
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
            check_ids("project", std::slice::from_ref(id), &team)?;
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
        let place = clause(" for ", project, "");
        ui.line(format!("No one is registered{place}. `teamai init` registers a member."));
    } else {
        let row = |member: &RosterEntry| {
            let own = install.config.username.as_ref() == Some(&member.username);
            let since = member.registered_at.as_deref().and_then(|time| time.get(..10));
            let name = format!("{} {}", if own { "*" } else { " " }, member.username);
            vec![name, commas(&member.roles), commas(&member.projects), clause("since ", since, "")]
        };
        ui.titled_table("Members, with their roles and projects (* you)", members.iter().map(row));
    }
    Ok(exit)
}
