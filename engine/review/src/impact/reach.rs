//! Says whom a set of audience cases stands for, in the fewest terms.

use std::collections::BTreeSet;

use itertools::Itertools;
use teamai_core::Audience;
use teamai_plans::{Mix, Reach};

use super::audiences::{AudienceCase, UNLISTED, Who};

/// More people than this are only counted.
const NAMED: usize = 5;

/// Indices into the cases.
pub(super) type CaseSet = BTreeSet<usize>;

/// The cases of one plan.
#[derive(Clone, Copy, Default)]
pub(super) struct Cases<'a> {
    pub(super) all: &'a [AudienceCase],
    /// Whether the people among them are the whole team.
    pub(super) has_roster: bool,
}

impl Cases<'_> {
    pub(super) fn everyone(self) -> Reach {
        self.reach(&(0..self.all.len()).collect())
    }

    /// A case that only inherits an effect from another is left out.
    pub(super) fn reach(self, having: &CaseSet) -> Reach {
        let affected = || having.iter().map(|&index| &self.all[index]);
        let is_role = |case: &&AudienceCase| matches!(case.who, Who::Role(_));
        let roles = self.all.iter().filter(is_role).count();
        let most_roles = roles == 0 || affected().filter(is_role).count() * 2 > roles;
        let bare = affected().any(|case| case.who == Who::Bare);
        let (mut reach, mut people) = (Reach::default(), Vec::new());
        // Roles and projects come before the cases that combine them.
        for case in affected() {
            let is_news = |reach: &Reach| !bare && !covers(reach, &case.audiences[0]);
            match &case.who {
                Who::NoRole => reach.no_role = true,
                Who::Role(id) => reach.roles.push(id.clone()),
                // What is meant for a few roles also goes to those with none, whatever their project.
                Who::Project(id) if !bare || most_roles => reach.projects.push(id.clone()),
                Who::Tag(tag) if !bare => reach.tags.push(tag.clone()),
                Who::Both(both) if is_news(&reach) => reach.combinations.push(both.clone()),
                Who::Mix(mix) if is_news(&reach) => reach.mixes.push(mix.clone()),
                Who::Members { names, moved } => {
                    let has_none = case.audiences[0] == Audience::default();
                    if *moved || is_news(&reach) && !has_none {
                        reach.members.extend(names.iter().cloned());
                    }
                    reach.people_with_no_role |= has_none && self.has_roster;
                    people.extend(names.iter().filter(|name| *name != UNLISTED).cloned());
                }
                Who::Asked => {
                    let Audience { roles, projects, tags, .. } = case.audiences[1].clone();
                    reach.no_role = roles.is_empty() && projects.is_empty() && tags.is_empty();
                    return Reach { roles, projects, tags, ..reach };
                }
                _ => {}
            }
        }
        let is_group = |case: &&AudienceCase| matches!(case.who, Who::Role(_) | Who::Project(_));
        let groups = self.all.iter().filter(is_group).count();
        reach.everyone = reach.no_role && affected().filter(is_group).count() == groups;
        reach.members = reach.members.into_iter().sorted().dedup().collect();
        if reach.everyone {
            reach.members.clear();
            reach.tags.clear();
        }
        if self.has_roster && (reach != Reach::default() || !people.is_empty()) {
            reach.people = Some(people.len());
            reach.names =
                people.into_iter().filter(|_| reach.people <= Some(NAMED)).sorted().collect();
        }
        reach
    }
}

fn covers(reach: &Reach, audience: &Audience) -> bool {
    let Audience { roles, projects, tags, .. } = audience;
    let any = |some: &[String], own: &[String]| some.iter().any(|id| own.contains(id));
    let all = |some: &[String], own: &[String]| some.iter().all(|id| own.contains(id));
    let has_mix =
        |it: &Mix| all(&it.roles, roles) && all(&it.projects, projects) && all(&it.tags, tags);
    any(&reach.roles, roles)
        || any(&reach.projects, projects)
        || any(&reach.tags, tags)
        || reach
            .combinations
            .iter()
            .any(|it| roles.contains(&it.role) && projects.contains(&it.project))
        || reach.mixes.iter().any(has_mix)
}
