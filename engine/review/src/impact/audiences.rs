//! The audience cases that stand for a whole team, and the reach that some of them add up to.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};
use teamai_core::{Audience, Graph, Selection};
use teamai_plans::{Combination, Reach};
use teamai_schemas::{About, Group, Problem, Team};

/// The members that a case stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Who {
    NoRole,
    /// What roles, projects and tags add to. An effect that it has too is not their doing.
    Bare,
    Role(String),
    Project(String),
    Tag(String),
    Both(Combination),
    Members(Vec<String>),
    /// The one audience that was asked for.
    Asked,
}

/// One audience for which the graph is walked, in the base and in the head.
pub(super) struct AudienceCase {
    pub(super) who: Who,
    /// In the base and in the head.
    pub(super) audiences: [Audience; 2],
    /// Whether namespaces are closed even where the team would leave them open.
    closed: [bool; 2],
    /// Whether members surely are in this case, so that an error for them fails the plan. Perhaps no one
    /// combines a given role and project, and in a team with roles no one need go without.
    pub(super) is_taken: bool,
}

impl AudienceCase {
    fn new(who: Who, audience: Audience, is_taken: bool) -> Self {
        Self { who, audiences: [audience.clone(), audience], closed: [false; 2], is_taken }
    }

    /// `at` is 0 for the base, 1 for the head.
    pub(super) fn select<'a>(&self, graph: &Graph<'a>, at: usize) -> Selection<'a> {
        let mut selection = graph.select_closed(&self.audiences[at], self.closed[at]);
        if at == 1 && !selection.unknown.is_empty() {
            selection = graph.select_closed(&self.audiences[at], true);
            selection.hold_for_lost_groups();
        }
        selection
    }
}

pub(super) fn all(base: &Team, head: &Team, asked: Option<&Audience>) -> Vec<AudienceCase> {
    let mut cases = match asked {
        Some(audience) => vec![AudienceCase::new(Who::Asked, audience.clone(), true)],
        None => whole_team(base, head),
    };
    // Whoever picks one of the team's first roles had none, and so had everything. A base that
    // cannot be read may well have had roles.
    let unread = |problem: &Problem| problem.is_error() && problem.about == About::Team;
    if base.roles.is_empty() && !base.problems.iter().any(unread) {
        cases.iter_mut().for_each(|case| case.audiences[0].roles.clear());
    }
    // A first project closes every namespace. That is told of members with no role, and must not
    // hide what the project itself brings.
    for case in cases.iter_mut().filter(|case| !case.audiences[0].projects.is_empty()) {
        case.closed[0] = true;
    }
    cases
}

fn whole_team(base: &Team, head: &Team) -> Vec<AudienceCase> {
    let ids = |of: fn(&Team) -> &[Group]| of(head).iter().chain(of(base)).map(|it| &it.id).unique();
    let (roles, projects) =
        (ids(|it| &it.roles).collect_vec(), ids(|it| &it.projects).collect_vec());
    let audience = |role: Option<&String>, project: Option<&String>| Audience {
        roles: role.into_iter().cloned().collect(),
        projects: project.into_iter().cloned().collect(),
        ..Audience::default()
    };
    let closed = [!roles.is_empty(); 2];
    let gets_everything =
        !head.roles.is_empty() && head.projects.is_empty() && head.members.is_none();
    let mut cases = vec![
        AudienceCase::new(Who::NoRole, Audience::default(), !gets_everything),
        AudienceCase { closed, ..AudienceCase::new(Who::Bare, Audience::default(), false) },
    ];
    for &id in &roles {
        let stays = head.roles.iter().any(|role| role.id == *id);
        cases.push(AudienceCase::new(Who::Role(id.clone()), audience(Some(id), None), stays));
    }
    for &id in &projects {
        let stays = head.projects.iter().any(|project| project.id == *id);
        cases.push(AudienceCase::new(Who::Project(id.clone()), audience(None, Some(id)), stays));
    }
    let lists = [base, head].map(|team| team.tags.skills.values().chain(team.tags.rules.values()));
    for tag in lists.into_iter().flatten().flatten().collect::<BTreeSet<_>>() {
        let subscriber = Audience { tags: vec![tag.clone()], ..Audience::default() };
        let case = AudienceCase::new(Who::Tag(tag.clone()), subscriber, false);
        cases.push(AudienceCase { closed, ..case });
    }
    for (&role, &project) in iproduct!(&roles, &projects) {
        let both = Who::Both(Combination { role: role.clone(), project: project.clone() });
        cases.push(AudienceCase::new(both, audience(Some(role), Some(project)), false));
    }
    cases.extend(assigned(base, head));
    cases
}

/// Members whom `manifest/members.yaml` gives other roles than before, or several at once.
fn assigned(base: &Team, head: &Team) -> Vec<AudienceCase> {
    let (Some(old), Some(new)) = (&base.members, &head.members) else { return Vec::new() };
    let mut moves: BTreeMap<[&Vec<String>; 2], Vec<String>> = BTreeMap::new();
    let listed = old.roles.keys().chain(new.roles.keys()).sorted().dedup().map(String::as_str);
    for name in listed.chain(["*"]) {
        let roles = [old, new].map(|members| members.roles.get(name).unwrap_or(&members.default));
        if roles[0] != roles[1] || roles[1].len() > 1 {
            moves.entry(roles).or_default().push(name.to_owned());
        }
    }
    let case = |(roles, names): ([&Vec<String>; 2], Vec<String>)| AudienceCase {
        who: Who::Members(names),
        audiences: roles.map(|roles| Audience { roles: roles.clone(), ..Audience::default() }),
        closed: [false; 2],
        is_taken: true,
    };
    moves.into_iter().map(case).collect()
}

/// Whom these cases stand for. A case that only inherits an effect from another is left out.
pub(super) fn reach(cases: &[AudienceCase], having: &BTreeSet<usize>) -> Reach {
    let affected = || having.iter().map(|&index| &cases[index]);
    let is_role = |case: &&AudienceCase| matches!(case.who, Who::Role(_));
    let roles = cases.iter().filter(is_role).count();
    let most_roles = roles == 0 || affected().filter(is_role).count() * 2 > roles;
    let bare = affected().any(|case| case.who == Who::Bare);
    let mut reach = Reach::default();
    // Roles and projects come before the cases that combine them.
    for case in affected() {
        let moved = case.audiences[0] != case.audiences[1];
        let by_role = case.audiences[1].roles.iter().any(|id| reach.roles.contains(id));
        match &case.who {
            Who::NoRole => reach.no_role = true,
            Who::Role(id) => reach.roles.push(id.clone()),
            // What is meant for a few roles also goes to those with none, whatever their project.
            Who::Project(id) if !bare || most_roles => reach.projects.push(id.clone()),
            Who::Tag(tag) if !bare => reach.tags.push(tag.clone()),
            Who::Both(both) if !bare && !by_role && !reach.projects.contains(&both.project) => {
                reach.combinations.push(both.clone())
            }
            Who::Members(names) if moved || !by_role => reach.members.extend(names.iter().cloned()),
            Who::Asked => {
                let Audience { roles, projects, tags, .. } = case.audiences[1].clone();
                reach.no_role = roles.is_empty() && projects.is_empty() && tags.is_empty();
                (reach.roles, reach.projects, reach.tags) = (roles, projects, tags);
                return reach;
            }
            _ => {}
        }
    }
    let is_group = |case: &&AudienceCase| matches!(case.who, Who::Role(_) | Who::Project(_));
    let groups = cases.iter().filter(is_group).count();
    reach.everyone = reach.no_role && affected().filter(is_group).count() == groups;
    if reach.everyone {
        reach.members.clear();
        reach.tags.clear();
    }
    reach
}
