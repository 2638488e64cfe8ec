//! Sets aside the resources that a change cannot affect, so that the work for each audience grows
//! with the change and not with the team.

use std::collections::{HashMap, HashSet};

use teamai_core::graph::identity;
use teamai_core::{Audience, Graph};
use teamai_schemas::{Group, Kind, Problem, Resource, Source, Team};

/// In the base and in the head: each definition of one name, and the audience that reaches it.
type Definitions<'a> = [Vec<(&'a Resource, Audience)>; 2];

/// The names that may fare differently in the head. `None` is all of them.
pub(super) struct Focus<'a>(Option<HashSet<(Kind, &'a str)>>);

impl<'a> Focus<'a> {
    pub(super) fn everything() -> Self {
        Self(None)
    }

    pub(super) fn between(base: &'a Team, head: &'a Team) -> Self {
        let ids = |team: &'a Team| {
            team.roles.iter().chain(&team.projects).map(|g| &g.id).collect::<Vec<_>>()
        };
        if (&base.settings, &base.members, &base.tags, ids(base), base.roles.len())
            != (&head.settings, &head.members, &head.tags, ids(head), head.roles.len())
        {
            return Self::everything();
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
            old.len() != new.len()
                || !old
                    .iter()
                    .zip(new)
                    .all(|(old, new)| is_unchanged(old.0, new.0) && old.1 == new.1)
        };
        let aliases = definitions.iter().any(|(&(k, _), both)| k == Kind::Alias && affected(both));
        let kept = definitions.iter().filter(|&(&(kind, _), both)| match kind {
            _ if affected(both) => true,
            Kind::Rule | Kind::Doc | Kind::Script | Kind::Workflow => false,
            // Two of one name may clash, and a clash holds all of their type.
            Kind::Skill => both[1].len() > 1,
            Kind::Agent => both[1].len() > 1 || aliases,
            // These are few, and are joined with others or filled in from them.
            _ => true,
        });
        Self(Some(kept.map(|(name, _)| *name).collect()))
    }

    /// The two teams with only what matters. A role that the head adds is in the base too, with
    /// nothing of its own: no one has it yet, so its plan is what it adds to the shared root.
    pub(super) fn narrow(&self, base: &Team, head: &Team) -> [Team; 2] {
        let [mut old, new] = [base, head].map(|team| {
            let mut team = team.clone();
            if let Some(names) = &self.0 {
                team.resources.retain(|resource| names.contains(&identity(resource)));
            }
            team.problems.retain(Problem::is_error);
            team
        });
        let added = new.roles.iter().filter(|role| !base.roles.iter().any(|old| old.id == role.id));
        old.roles.extend(added.map(|role| Group {
            namespaces: Vec::new(),
            source: Source::file(""),
            ..role.clone()
        }));
        [old, new]
    }
}

/// Whether the two are one definition, perhaps on another line of its file.
pub(super) fn is_unchanged(old: &Resource, new: &Resource) -> bool {
    (&old.address, &old.namespace, &old.source.path, &old.body)
        == (&new.address, &new.namespace, &new.source.path, &new.body)
}
