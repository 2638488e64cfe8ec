//! Who gets what: namespaces that nobody has, names that clash, and skills that reach nobody.

use std::collections::{BTreeSet, HashSet};

use itertools::{Itertools, iproduct};
use teamai_core::graph::{Verdict, definitions};
use teamai_core::{Audience, Graph};
use teamai_schemas::{Address, Axis, Body, CheckName, Group, Kind, Resource, Source, Team};

use super::{Finding, Level, hint};
use crate::impact::loadings;

const ROOT_SKILL_HELP: &str =
    "move it to skills/<namespace>/ for a role or a project, or tag it in tags.yaml";

pub(super) fn check(team: &Team, findings: &mut Vec<Finding>) {
    let graph = Graph::new(team);
    clashes(team, &graph, findings);
    role_limits(team, findings);
    shadowed_commands(team, findings);
    if !team.roles.is_empty() || !team.projects.is_empty() || team.members.is_some() {
        reach(team, &graph, findings);
    }
}

/// Walks back from each resource, and reports those that nothing leads to or that reach everyone.
fn reach(team: &Team, graph: &Graph<'_>, findings: &mut Vec<Finding>) {
    let declared = team.roles.iter().chain(&team.projects).flat_map(|group| &group.namespaces);
    let declared: BTreeSet<(Axis, &str)> = declared.map(|(axis, name)| (*axis, &**name)).collect();
    let on = |axis: Axis| declared.iter().filter(move |other| other.0 == axis).map(|other| other.1);
    let used =
        team.resources.iter().map(|it| Axis::of(it.address.kind()).zip(it.namespace.as_deref()));
    let used: HashSet<(Axis, &str)> = used.flatten().collect();
    let everyone_has_a_role = !team.projects.is_empty() || team.members.is_some();
    let whom = if everyone_has_a_role { "nobody" } else { "no member who has a role" };
    let mut seen = HashSet::new();
    for (index, resource) in team.resources.iter().enumerate() {
        let unreached = graph.reached_by(index) == Audience::default();
        let Some(axis) = Axis::of(resource.address.kind()).filter(|_| unreached) else { continue };
        let (key, namespace) = (axis.key(), resource.namespace.as_deref());
        let found = |check, what, help: &str| Finding::fail(check, &resource.source, what, help);
        findings.push(match namespace {
            None if matches!(resource.body, Body::Skill(_)) => {
                let message =
                    format!("{} reaches {whom}: a root skill needs a tag", resource.address);
                found(CheckName::Reach, message, ROOT_SKILL_HELP).at(Level::Warn)
            }
            _ if !seen.insert((axis, namespace)) => continue,
            Some(name) => {
                let near = hint(name, on(axis).filter(|other| !used.contains(&(axis, other))));
                let help = format!("list it under `resources.{key}` of a role or a project");
                let message = format!("no role or project has the {key} namespace `{name}`");
                found(CheckName::Structure, message, &near.unwrap_or(help))
            }
            None if axis != Axis::Skills && on(axis).next().is_some() => {
                let message =
                    format!("`{key}` has namespaces, and what is at its root reaches everyone");
                let help = "move what only some need into a namespace";
                found(CheckName::Structure, message, help).at(Level::Info)
            }
            None => continue,
        });
    }
}

/// In several tools a skill is a slash command too, and takes the name.
fn shadowed_commands(team: &Team, findings: &mut Vec<Finding>) {
    if !loadings(&team.settings).any(|tool| tool.skills_hide_commands()) {
        return;
    }
    for Resource { address, source, .. } in &team.resources {
        let skill = || Address::new(Kind::Skill, address.name());
        if address.kind() == Kind::Command && !definitions(team, &skill()).is_empty() {
            let message =
                format!("{} has the same name, and in several tools hides {address}", skill());
            let found =
                Finding::fail(CheckName::Duplicates, source, message, "rename one of the two");
            findings.push(found.at(Level::Warn));
        }
    }
}

/// The reader checks role ids where there are roles. With none, such an entry goes to everyone.
fn role_limits(team: &Team, findings: &mut Vec<Finding>) {
    if !team.roles.is_empty() {
        return;
    }
    let mut report = |source: &Source, id: &String| {
        let message = format!("unknown role `{id}`: the team has no roles");
        let help = "add it to manifest/roles.yaml";
        findings.push(Finding::fail(CheckName::Spelling, source, message, help));
    };
    for resource in &team.resources {
        let ids = match &resource.body {
            Body::Hook(hook) => &hook.roles,
            Body::Server(server) => &server.roles,
            _ => continue,
        };
        ids.iter().flatten().for_each(|id| report(&resource.source, id));
    }
    assigned(team).flatten().for_each(|id| report(&Source::file("manifest/members.yaml"), id));
}

/// The roles that `manifest/members.yaml` gives each member, and anyone else.
fn assigned(team: &Team) -> impl Iterator<Item = &Vec<String>> {
    team.members.iter().flat_map(|members| members.roles.values().chain([&members.default]))
}

/// Selects for each audience, as a pull would. A clash that only some mix of a role and a project
/// brings out is a warning, since nobody may have that mix.
fn clashes(team: &Team, graph: &Graph<'_>, findings: &mut Vec<Finding>) {
    let identity = |at: &usize| (team.resources[*at].address.kind(), &team.resources[*at].identity);
    let rivals = (0..team.resources.len()).into_group_map_by(identity);
    // Only the roles and projects that lead to a name with several definitions can meet a clash.
    let contested = rivals.into_values().filter(|rivals| rivals.len() > 1).flatten();
    let contested = contested.filter(|&index| team.resources[index].namespace.is_some());
    let involved: Vec<Audience> = contested.map(|index| graph.reached_by(index)).collect();
    if involved.is_empty() {
        return;
    }
    let ids = |groups: &[Group], of: fn(&Audience) -> &Vec<String>| -> Vec<Vec<String>> {
        let is_involved = |group: &&Group| involved.iter().any(|it| of(it).contains(&group.id));
        groups.iter().filter(is_involved).map(|group| vec![group.id.clone()]).collect()
    };
    let (roles, projects) =
        (ids(&team.roles, |it| &it.roles), ids(&team.projects, |it| &it.projects));
    let assigned: BTreeSet<_> = assigned(team).filter(|roles| roles.len() > 1).collect();

    let none = Vec::new();
    let mut audiences = Vec::new();
    audiences.extend(roles.iter().chain(assigned).map(|roles| (Level::Fail, roles, &none)));
    audiences.extend(projects.iter().map(|projects| (Level::Fail, &none, projects)));
    audiences.push((if team.roles.is_empty() { Level::Fail } else { Level::Warn }, &none, &none));
    audiences
        .extend(iproduct!(&roles, &projects).map(|(role, project)| (Level::Warn, role, project)));

    let mut seen = HashSet::new();
    for (level, roles, projects) in audiences {
        let audience =
            Audience { roles: roles.clone(), projects: projects.clone(), ..Audience::default() };
        let selection = graph.select_with(&audience, false, teamai_core::RecallSwitch::ON);
        for (index, verdict) in selection.verdicts.iter().enumerate() {
            let &Verdict::Clash(other) = verdict else { continue };
            let (resource, rival) = (&team.resources[index], &team.resources[other]);
            // An active namespace would replace the root's, so that one is no party to the clash.
            let is_bystander = resource.namespace.is_none() && audience != Audience::default();
            if is_bystander || !seen.insert((index.min(other), index.max(other))) {
                continue;
            }
            let named = roles.iter().map(|id| format!("role `{id}`"));
            let named =
                named.chain(projects.iter().map(|id| format!("project `{id}`"))).join(" and ");
            let whom = if named.is_empty() { "no role" } else { &named };
            let (address, other) = (&resource.address, &rival.source);
            let message =
                format!("{address} is also defined at {other}, and a member with {whom} gets both");
            let help = "rename one, or keep the two namespaces apart in the manifests";
            let found = Finding::fail(CheckName::Duplicates, &resource.source, message, help);
            findings.push(found.at(level));
        }
    }
}
