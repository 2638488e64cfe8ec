//! The audience cases that stand for a whole team: all that a member could choose, and its people.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};
use teamai_core::{Audience, Graph, Selection};
use teamai_plans::{Combination, Mix, Notice};
use teamai_schemas::{About, Group, Members, Problem, Team, listed};

use crate::roster::RosterEntry;

/// Stands for all whom `manifest/members.yaml` does not list.
pub(super) const UNLISTED: &str = "*";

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
    Mix(Mix),
    /// People who have the same audience. They are `moved` if the change gives them other roles.
    Members {
        names: Vec<String>,
        moved: bool,
    },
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
    /// Its roles and projects that the head lacks, as `role` or `project` and the id.
    pub(super) lost: Vec<(&'static str, String)>,
}

impl AudienceCase {
    fn new(who: Who, audience: Audience, is_taken: bool) -> Self {
        let audiences = [audience.clone(), audience];
        Self { who, audiences, closed: [false; 2], is_taken, lost: Vec::new() }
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

    /// Tells of the people to whom the change gives other roles.
    pub(super) fn move_notice(&self) -> Option<Notice> {
        let Who::Members { names, moved: true } = &self.who else { return None };
        let quoted = |all: &[String]| {
            listed(all.iter().filter(|it| *it != UNLISTED).map(|it| format!("`{it}`")))
        };
        let [was, is] = self
            .audiences
            .each_ref()
            .map(|it| Some(quoted(&it.roles)).filter(|it| !it.is_empty()).unwrap_or("none".into()));
        let people = Some(quoted(names)).filter(|people| !people.is_empty())?;
        Some(Notice::new(format!("the roles of {people} change from {was} to {is}")))
    }

    /// Gives it the audiences that its members really have on each side.
    fn adjusted(mut self, base: &Team, head: &Team) -> Self {
        // Whoever picks one of the team's first roles had none, and so had everything. A base that
        // cannot be read may well have had roles.
        if base.roles.is_empty() && !is_unread(base) {
            self.audiences[0].roles.clear();
        }
        // A first project closes every namespace. That is told of members with no role, and must not
        // hide what the project itself brings.
        self.closed[0] |= !self.audiences[0].projects.is_empty();
        if self.who == Who::Asked || is_unread(head) {
            return self;
        }
        // A member whose role is gone keeps all until they choose again. This is what they have then.
        let [was, is] = &mut self.audiences;
        let roles = ("role", [&mut was.roles, &mut is.roles], [&base.roles, &head.roles]);
        let projects =
            ("project", [&mut was.projects, &mut is.projects], [&base.projects, &head.projects]);
        for (noun, [was, is], [old, new]) in [roles, projects] {
            was.iter_mut().for_each(|id| *id = renamed(id, new, old).unwrap_or(id).clone());
            for id in std::mem::take(is) {
                let stays = has(new, &id);
                is.extend(if stays { Some(id.clone()) } else { renamed(&id, old, new).cloned() });
                self.lost.extend((!stays && has(old, &id)).then_some((noun, id)));
            }
        }
        self.closed[1] |= !self.lost.is_empty() && !head.roles.is_empty();
        self
    }
}

fn is_unread(team: &Team) -> bool {
    team.problems.iter().any(|problem: &Problem| problem.is_error() && problem.about == About::Team)
}

fn has(groups: &[Group], id: &str) -> bool {
    groups.iter().any(|group| group.id == id)
}

/// The id under which a group of `from` is in `to`, if that is another and nothing else differs.
fn renamed<'a>(id: &str, from: &[Group], to: &'a [Group]) -> Option<&'a String> {
    let own = from.iter().find(|group| group.id == id && !has(to, id))?;
    let heir = to.iter().find(|other| other.namespaces == own.namespaces && !has(from, &other.id));
    heir.map(|group| &group.id)
}

pub(super) fn all(
    [base, head]: [&Team; 2],
    roster: &[RosterEntry],
    asked: Option<&Audience>,
) -> Vec<AudienceCase> {
    let cases = match asked {
        Some(audience) => vec![AudienceCase::new(Who::Asked, audience.clone(), true)],
        None => groups(base, head).into_iter().chain(people(base, head, roster)).collect(),
    };
    cases.into_iter().map(|case| case.adjusted(base, head)).collect()
}

pub(super) fn of_mix(mix: Mix, [base, head]: [&Team; 2]) -> AudienceCase {
    let Mix { roles, projects, tags } = mix.clone();
    let audience = Audience { roles, projects, tags, ..Audience::default() };
    AudienceCase::new(Who::Mix(mix), audience, false).adjusted(base, head)
}

/// Each tag of either side.
pub(super) fn tags(teams: [&Team; 2]) -> BTreeSet<&String> {
    let lists = teams.map(|team| team.tags.skills.values().chain(team.tags.rules.values()));
    lists.into_iter().flatten().flatten().collect()
}

/// Each role, project and tag, and each role with each project.
fn groups(base: &Team, head: &Team) -> Vec<AudienceCase> {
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
        let stays = has(&head.roles, id);
        cases.push(AudienceCase::new(Who::Role(id.clone()), audience(Some(id), None), stays));
    }
    for &id in &projects {
        let stays = has(&head.projects, id);
        cases.push(AudienceCase::new(Who::Project(id.clone()), audience(None, Some(id)), stays));
    }
    for tag in tags([base, head]) {
        let subscriber = Audience { tags: vec![tag.clone()], ..Audience::default() };
        let case = AudienceCase::new(Who::Tag(tag.clone()), subscriber, false);
        cases.push(AudienceCase { closed, ..case });
    }
    for (&role, &project) in iproduct!(&roles, &projects) {
        let both = Who::Both(Combination { role: role.clone(), project: project.clone() });
        cases.push(AudienceCase::new(both, audience(Some(role), Some(project)), false));
    }
    cases
}

/// Those on the roster, and those whose roles `manifest/members.yaml` decides.
fn people(base: &Team, head: &Team, roster: &[RosterEntry]) -> Vec<AudienceCase> {
    let assigned =
        |members: &Members, name: &str| members.roles.get(name).unwrap_or(&members.default).clone();
    let mut people: BTreeMap<_, Vec<String>> = BTreeMap::new();
    let mut add = |name: &str, chosen: &[String], projects: &[String]| {
        let roles = [base, head]
            .map(|team| team.members.as_ref().map_or(chosen.to_vec(), |it| assigned(it, name)));
        people.entry((roles, projects.to_vec())).or_default().push(name.to_owned());
    };
    let roster = roster.iter().unique_by(|member| &member.username).collect_vec();
    roster.iter().for_each(|member| add(&member.username, &member.roles, &member.projects));
    let in_lists =
        [base, head].into_iter().flat_map(|team| &team.members).flat_map(|it| it.roles.keys());
    let joined = BTreeSet::from_iter(roster.iter().map(|member| &member.username));
    let others =
        in_lists.sorted().dedup().filter(|name| !joined.contains(name)).map(String::as_str);
    match (&base.members, &head.members) {
        (None, None) => {}
        // A first list takes away whatever role the others chose.
        (None, Some(_)) => {
            base.roles.iter().for_each(|it| add(UNLISTED, std::slice::from_ref(&it.id), &[]))
        }
        _ => others.chain([UNLISTED]).for_each(|name| add(name, &[], &[])),
    }
    let case = |((roles, projects), names): (([Vec<String>; 2], Vec<String>), _)| AudienceCase {
        // Members write the roster themselves, so nothing in it may fail a plan.
        is_taken: head.members.is_some() && projects.is_empty(),
        who: Who::Members { names, moved: roles[0] != roles[1] },
        audiences: roles.map(|roles| Audience {
            roles,
            projects: projects.clone(),
            ..Audience::default()
        }),
        closed: [false; 2],
        lost: Vec::new(),
    };
    people.into_iter().map(case).collect()
}
