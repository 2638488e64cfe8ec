//! Who gets what: namespaces that nobody has, names that clash, and skills that reach nobody.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use teamai_core::graph::{Verdict, definitions};
use teamai_core::{Audience, Graph};
use teamai_schemas::{Address, Axis, Body, CheckName, Group, Kind, Resource, Source, Team};

use super::{Finding, Level, hint};

pub fn check(team: &Team, findings: &mut Vec<Finding>) {
    clashes(team, findings);
    role_limits(team, findings);
    shadowed_commands(team, findings);
    if groups(team).next().is_some() || team.members.is_some() {
        namespaces(team, findings);
        root_skills(team, findings);
    }
}

fn groups(team: &Team) -> impl Iterator<Item = &Group> {
    team.roles.iter().chain(&team.projects)
}

/// A subscription adds a skill from any namespace.
fn is_tagged_skill(resource: &Resource, team: &Team) -> bool {
    resource.address.kind() == Kind::Skill
        && team.tags.skills.get(resource.address.name()).is_some_and(|tags| !tags.is_empty())
}

fn namespaces(team: &Team, findings: &mut Vec<Finding>) {
    let declared: BTreeSet<(Axis, &str)> = groups(team)
        .flat_map(|group| &group.namespaces)
        .map(|(axis, name)| (*axis, name.as_str()))
        .collect();
    let on = |axis: Axis| declared.iter().filter(move |other| other.0 == axis).map(|other| other.1);
    let used: HashSet<(Axis, &str)> = team
        .resources
        .iter()
        .filter_map(|r| Axis::of(r.address.kind()).zip(r.namespace.as_deref()))
        .collect();
    let mut seen = HashSet::new();
    for resource in team.resources.iter().filter(|resource| !is_tagged_skill(resource, team)) {
        let Some(axis) = Axis::of(resource.address.kind()) else { continue };
        let (key, source) = (axis.key(), &resource.source);
        match resource.namespace.as_deref() {
            Some(name) if !declared.contains(&(axis, name)) && seen.insert((axis, Some(name))) => {
                let help = hint(name, on(axis).filter(|other| !used.contains(&(axis, other))))
                    .unwrap_or_else(|| {
                        format!("list it under `resources.{key}` of a role or a project")
                    });
                let message = format!("no role or project has the {key} namespace `{name}`");
                findings.push(Finding::new(
                    Level::Fail,
                    CheckName::Structure,
                    source,
                    message,
                    help,
                ));
            }
            None if axis != Axis::Skills
                && on(axis).next().is_some()
                && seen.insert((axis, None)) =>
            {
                let message =
                    format!("`{key}` has namespaces, and what is at its root reaches everyone");
                let help = "move what only some need into a namespace";
                findings.push(Finding::new(
                    Level::Info,
                    CheckName::Structure,
                    source,
                    message,
                    help,
                ));
            }
            _ => {}
        }
    }
}

fn root_skills(team: &Team, findings: &mut Vec<Finding>) {
    let whom = if team.projects.is_empty() && team.members.is_none() {
        "no member who has a role"
    } else {
        "nobody"
    };
    for skill in team.resources.iter().filter(|resource| matches!(resource.body, Body::Skill(_))) {
        if skill.namespace.is_none() && !is_tagged_skill(skill, team) {
            let message = format!("{} reaches {whom}: a root skill needs a tag", skill.address);
            let help =
                "move it to skills/<namespace>/ for a role or a project, or tag it in tags.yaml";
            findings.push(Finding::new(
                Level::Warn,
                CheckName::Reach,
                &skill.source,
                message,
                help,
            ));
        }
    }
}

/// In several tools a skill is a slash command too, and takes the name.
fn shadowed_commands(team: &Team, findings: &mut Vec<Finding>) {
    for command in team.resources.iter().filter(|own| own.address.kind() == Kind::Command) {
        let skill = Address::new(Kind::Skill, command.address.name());
        if !definitions(team, &skill).is_empty() {
            let message = format!(
                "{skill} has the same name, and in several tools hides {}",
                command.address
            );
            findings.push(Finding::new(
                Level::Warn,
                CheckName::Duplicates,
                &command.source,
                message,
                "rename one of the two",
            ));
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
        findings.push(Finding::new(
            Level::Fail,
            CheckName::Spelling,
            source,
            message,
            "add it to manifest/roles.yaml",
        ));
    };
    for resource in &team.resources {
        let ids = match &resource.body {
            Body::Hook(hook) => &hook.roles,
            Body::Server(server) => &server.roles,
            _ => continue,
        };
        ids.iter().flatten().for_each(|id| report(&resource.source, id));
    }
    let assigned =
        team.members.iter().flat_map(|members| members.roles.values().chain([&members.default]));
    assigned.flatten().for_each(|id| report(&Source::file("manifest/members.yaml"), id));
}

/// Selects for each audience, as a pull would. A clash that only some mix of a role and a project
/// brings out is a warning, since nobody may have that mix.
fn clashes(team: &Team, findings: &mut Vec<Finding>) {
    let contested = contested(team);
    if contested.is_empty() {
        return;
    }
    let involved = |group: &&Group| {
        group.namespaces.iter().any(|(axis, name)| contested.contains(&(*axis, name.as_str())))
    };
    let ids = |groups: &[Group]| -> Vec<Vec<String>> {
        groups.iter().filter(involved).map(|group| vec![group.id.clone()]).collect()
    };
    let (roles, projects) = (ids(&team.roles), ids(&team.projects));
    let assigned =
        team.members.iter().flat_map(|members| members.roles.values().chain([&members.default]));
    let assigned: BTreeSet<&Vec<String>> = assigned.filter(|roles| roles.len() > 1).collect();

    let none = Vec::new();
    let mut audiences = Vec::new();
    audiences.extend(roles.iter().chain(assigned).map(|roles| (Level::Fail, roles, &none)));
    audiences.extend(projects.iter().map(|projects| (Level::Fail, &none, projects)));
    audiences.push((if team.roles.is_empty() { Level::Fail } else { Level::Warn }, &none, &none));
    audiences.extend(
        roles
            .iter()
            .flat_map(|roles| projects.iter().map(move |projects| (Level::Warn, roles, projects))),
    );

    let graph = Graph::new(team);
    let mut seen = HashSet::new();
    for (level, roles, projects) in audiences {
        let audience =
            Audience { roles: roles.clone(), projects: projects.clone(), ..Audience::default() };
        for (index, verdict) in graph
            .select_with(&audience, false, teamai_core::RecallSwitch::ON)
            .verdicts
            .iter()
            .enumerate()
        {
            let &Verdict::Clash(other) = verdict else { continue };
            let (resource, rival) = (&team.resources[index], &team.resources[other]);
            // An active namespace would replace the root's, so that one is no party to the clash.
            let is_bystander = resource.namespace.is_none() && audience != Audience::default();
            if is_bystander || !seen.insert((index.min(other), index.max(other))) {
                continue;
            }
            let named = roles
                .iter()
                .map(|id| format!("role `{id}`"))
                .chain(projects.iter().map(|id| format!("project `{id}`")));
            let whom =
                Some(named.collect::<Vec<_>>().join(" and ")).filter(|whom| !whom.is_empty());
            let message = format!(
                "{} is also defined at {}, and a member with {} gets both",
                resource.address,
                rival.source,
                whom.as_deref().unwrap_or("no role")
            );
            let help = "rename one, or keep the two namespaces apart in the manifests";
            findings.push(Finding::new(
                level,
                CheckName::Duplicates,
                &resource.source,
                message,
                help,
            ));
        }
    }
}

/// The namespaces that hold a name which is defined more than once.
fn contested(team: &Team) -> HashSet<(Axis, &str)> {
    let mut rivals: BTreeMap<(Kind, &str), Vec<&Resource>> = BTreeMap::new();
    for resource in &team.resources {
        rivals.entry((resource.address.kind(), &resource.identity)).or_default().push(resource);
    }
    let rivals = rivals.into_values().filter(|rivals| rivals.len() > 1).flatten();
    rivals
        .filter_map(|resource| Axis::of(resource.address.kind()).zip(resource.namespace.as_deref()))
        .collect()
}
