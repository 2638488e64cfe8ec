//! `teamai status`: what is fetched, applied and pending here.

use std::collections::BTreeSet;

use teamai_plans::Action;

use crate::prelude::*;
use crate::survey::Survey;

/// Show what is applied and what is pending here, without fetching
#[derive(clap::Args)]
pub(crate) struct Args {
    /// List every install on this machine, and flag those whose project is gone
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    if args.all {
        return all(context);
    }
    let (ui, survey) = (context.ui, Survey::take(context)?);
    let Survey { install, plan, standing, .. } = &survey;
    let audience = install.audience(&survey.revision.team);
    let selected = BTreeSet::from_iter(survey.selected().into_iter().map(|it| &it.address));
    let counts = tally(selected.into_iter().map(Address::kind));
    let edited: BTreeSet<&Address> =
        plan.changes.iter().filter(|c| c.action == Action::Keep).map(|c| &c.resource).collect();
    let own = survey.local.iter().filter(|local| !local.delivered).map(|local| &local.resource);
    let own = BTreeSet::from_iter(own.filter(|address| survey.places(address).is_empty()));
    let last = survey.history.first();
    let drafts = super::drafts::listed(install, context);

    context.errors(&plan.problems);
    if ui.json {
        ui.print_report(json!({
            "team": plan.target.team,
            "remote": install.remote.as_str(),
            "username": install.config.username,
            "scope": install.scope_name(),
            "root": plan.target.root,
            "data": install.data,
            "fetched": survey.revision.commit,
            "applied": standing.applied,
            "undone": standing.undone,
            "last_change": last.map(|run| run.time),
            "roles": audience.roles,
            "projects": audience.projects,
            "tags": audience.tags,
            "excluded": audience.excluded,
            "tools": plan.target.tools,
            "counts": counts,
            "summary": plan.summary,
            "kept": edited,
            "own": own,
            "drafts": drafts.iter().map(super::drafts::as_json).collect::<Vec<_>>(),
        }))?;
        return Ok(Exit::of(plan));
    }

    let applied = match &standing.applied {
        None => "never".to_owned(),
        Some(commit) if standing.undone => {
            format!("{}, then undone; automatic pulls wait for a newer commit", short(commit))
        }
        Some(commit) if *commit != survey.revision.commit => {
            format!("{}; {} is fetched", short(commit), short(&survey.revision.commit))
        }
        Some(commit) => short(commit).to_owned(),
    };
    let team = &survey.revision.team;
    let roles = match (audience.roles.join(", "), team.members.is_some()) {
        (roles, true) if roles.is_empty() => "none in manifest/members.yaml".to_owned(),
        (roles, true) => format!("{roles} (from manifest/members.yaml)"),
        (roles, false) if roles.is_empty() && !team.roles.is_empty() => {
            "none; see `teamai roles`".to_owned()
        }
        (roles, false) => roles,
    };
    let pending = if plan.summary.pending() || plan.summary.hold > 0 {
        format!("{}; see `teamai plan`", plan.summary.words(false))
    } else if plan.pending() {
        "a script to run; see `teamai plan`".to_owned()
    } else {
        "nothing".to_owned()
    };
    let last = last.map(|run| format!("{}, by {}", local_time(timestamp(run.time)), run.command));
    let tools = &plan.target.tools;
    let lines = [
        ("Team", format!("{} ({})", plan.target.team, install.remote)),
        ("Member", install.config.username.clone().unwrap_or_default()),
        ("Scope", format!("{}, in {}", install.scope_name(), ui.path(&plan.target.root))),
        ("Data", ui.path(&install.data)),
        ("Applied", applied),
        ("Last change", last.unwrap_or_default()),
        ("Roles", roles),
        ("Projects", audience.projects.join(", ")),
        ("Tags", audience.tags.join(", ")),
        ("Excluded", audience.excluded.join(", ")),
        ("Tools", if tools.is_empty() { "none".to_owned() } else { tools.join(", ") }),
        ("Resources", commas(counts.iter().map(|(kind, count)| kind.counted(*count)))),
        ("Pending", pending),
        ("Your versions", commas(edited)),
        ("Drafts", super::drafts::in_words(&drafts)),
        ("Only yours", commas(own)),
    ];
    for (label, text) in lines {
        ui.labelled(&format!("{:15}", format!("{label}:")), text);
    }
    Ok(Exit::of(plan))
}

fn all(context: &Context<'_>) -> Outcome {
    let (ui, home) = (context.ui, &context.machine.home);
    let (installs, exit) = context.readable(Install::all(context.machine), usize::MAX);
    let root = |install: &Install| install.workspace.as_ref().map_or(home, |it| &it.main).clone();
    if ui.json {
        let entry = |install: &Install| {
            let (scope, remote) = (install.scope_name(), install.remote.as_str());
            json!({"scope": scope, "root": root(install), "data": install.data, "remote": remote, "orphan": !root(install).exists()})
        };
        let installs = Value::from_iter(installs.iter().map(entry));
        return context.finish_as(exit, json!({"installs": installs}));
    }
    if installs.is_empty() && exit == Exit::Done {
        return Err(Error::NotJoined);
    }
    let row = |install: &Install| {
        let remark = if root(install).exists() { "" } else { "orphan" };
        cells(&[&install.scope_name(), &ui.path(&root(install)), &install.remote, &remark])
    };
    ui.table(installs.iter().map(row));
    if installs.iter().any(|install| !root(install).exists()) {
        ui.line("An orphan's project is gone. Clear it with `teamai -C PROJECT uninstall`.");
    }
    Ok(exit)
}
