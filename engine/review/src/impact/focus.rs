//! Sets aside the resources that a change cannot affect, so that the work for each audience grows
//! with the change and not with the team.

use std::collections::{HashMap, HashSet};

use teamai_core::graph::identity;
use teamai_core::{Audience, Graph};
use teamai_schemas::{Group, Kind, Problem, Resource, Source, Team};

/// In the base and in the head: each definition of one name, and the audience that reaches it.
type Definitions<'a> = [Vec<(&'a Resource, Audience)>; 2];

/// The names that may fare differently in the head. `None` is all of them.
type Focus<'a> = Option<HashSet<(Kind, &'a str)>>;

pub(super) fn between<'a>(base: &'a Team, head: &'a Team) -> Focus<'a> {
    let frame = |team: &'a Team| {
        let ids = Vec::from_iter(team.roles.iter().chain(&team.projects).map(|it| &it.id));
        (&team.settings, &team.members, &team.tags, ids, team.roles.len())
    };
    if frame(base) != frame(head) {
        return None;
    }

    let mut definitions: HashMap<(Kind, &str), Definitions<'_>> = HashMap::new();
    for (at, team) in [base, head].into_iter().enumerate() {
        let graph = Graph::new(team);
        for (index, resource) in team.resources.iter().enumerate() {
            let own = definitions.entry(identity(resource)).or_default();
            own[at].push((resource, graph.reached_by(index)));
        }
    }
    let affected = |[old, new]: &Definitions<'_>| {
        let mut pairs = old.iter().zip(new);
        old.len() != new.len() || pairs.any(|(a, b)| !is_unchanged(a.0, b.0) || a.1 != b.1)
    };
    let aliases = definitions.iter().any(|(&(k, _), both)| k == Kind::Alias && affected(both));
    let kept = definitions.iter().filter(|&(&(kind, name), both)| match kind {
        _ if affected(both) => true,
        Kind::Rule | Kind::Doc | Kind::Script | Kind::Workflow => false,
        // Two of one name may clash, and a clash holds all of their type.
        Kind::Skill => both[1].len() > 1 || definitions.contains_key(&(Kind::Command, name)),
        Kind::Agent => both[1].len() > 1 || aliases,
        // These are few, and are joined with others or filled in from them.
        _ => true,
    });
    Some(kept.map(|(name, _)| *name).collect())
}

/// The two teams with only what matters. A role that the head adds is in the base too, with
/// nothing of its own: no one has it yet, so its plan is what it adds to the shared root.
pub(super) fn narrow(focus: &Focus<'_>, base: &Team, head: &Team) -> [Team; 2] {
    let [mut old, new] = [base, head].map(|team| {
        let mut team = team.clone();
        if let Some(names) = focus {
            team.resources.retain(|resource| names.contains(&identity(resource)));
        }
        team.problems.retain(Problem::is_error);
        team
    });
    let added = new.roles.iter().filter(|role| !base.roles.iter().any(|old| old.id == role.id));
    let bare =
        |role: &Group| Group { namespaces: vec![], source: Source::file(""), ..role.clone() };
    old.roles.extend(added.map(bare));
    [old, new]
}

/// Whether the two are one definition, perhaps on another line of its file.
pub(super) fn is_unchanged(old: &Resource, new: &Resource) -> bool {
    (&old.address, &old.namespace, &old.source.path, &old.body)
        == (&new.address, &new.namespace, &new.source.path, &new.body)
}
