//! Decides which of a team's resources one audience receives.

use std::collections::BTreeMap;

use petgraph::graph::EdgeReference;
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef};
use teamai_base::lists::distinct;
use teamai_schemas::{
    About, Address, Axis, Body, CheckName, Kind, Problem, Resource, Settings, Severity, Source,
    Team, did_you_mean,
};

use super::recall_switch::RecallSwitch;
use super::tighten::level;
use super::{Edge, Graph, Node, identity};

/// The axes on which every namespace is open while no role or project narrows them.
const OPEN_AXES: &[Axis] =
    &[Axis::Skills, Axis::Agents, Axis::Commands, Axis::Knowledge, Axis::Docs];

/// Whom a selection is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audience {
    /// The primary role first.
    pub roles: Vec<String>,
    pub projects: Vec<String>,
    pub tags: Vec<String>,
    /// Addresses, or patterns of them.
    pub excluded: Vec<String>,
}

impl Audience {
    fn excludes(&self, address: &Address, settings: &Settings) -> bool {
        self.excluded.iter().any(|pattern| address.fits(pattern))
            && cannot_exclude(address, settings).is_none()
    }
}

/// What became of one definition of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delivered,
    /// Nothing that the audience has leads to it.
    Unreached,
    /// This other definition is delivered in its place.
    Replaced(usize),
    /// This other definition wants the same name.
    Clash(usize),
    /// Its `roles:` list leaves the audience out.
    OtherRoles,
    /// A rule with tags, none of which the audience subscribes to.
    OtherTags,
    Excluded,
    /// The recall agent or its rule, while recall is off.
    RecallOff,
    Unusable,
}

/// What one audience receives.
pub struct Selection<'a> {
    pub team: &'a Team,
    /// The audience, without roles and projects that the team does not have.
    pub audience: Audience,
    /// Whether roles and projects narrow what is delivered.
    pub filtered: bool,
    /// By index into the team's resources.
    pub verdicts: Vec<Verdict>,
    /// In manifest order.
    pub namespaces: Vec<(Axis, &'a str)>,
    /// Those that concern this audience, clashes included.
    pub problems: Vec<Problem>,
    /// Roles and projects that the audience named and the team lacks, as `role` or `project` and id.
    pub unknown: Vec<(&'static str, String)>,
    /// What a workspace and the repos inside it define differently, and which two.
    pub contested: BTreeMap<Address, String>,
    /// What a source or a submodule that is not at hand may override.
    pub(crate) outranked: Vec<Address>,
    /// What the member should know of them.
    pub(crate) remarks: Vec<String>,
    pub recall: RecallSwitch,
    /// What another version of the team delivers in the place of this one's.
    stand_ins: Vec<(&'a Team, &'a Resource)>,
}

impl<'a> Selection<'a> {
    pub fn delivered(&self) -> impl Iterator<Item = &'a Resource> + '_ {
        self.with(|verdict| verdict == Verdict::Delivered)
    }

    pub fn with(&self, wanted: fn(Verdict) -> bool) -> impl Iterator<Item = &'a Resource> + '_ {
        let own = self.team.resources.iter().zip(&self.verdicts);
        let own = own.filter(move |(_, verdict)| wanted(**verdict)).map(|(resource, _)| resource);
        own.chain(self.stand_ins.iter().filter(move |_| wanted(Verdict::Delivered)).map(|it| it.1))
    }

    /// Delivers these definitions of another `team` under this address, and none of its own.
    pub fn replace(&mut self, address: &Address, team: &'a Team, with: Vec<&'a Resource>) {
        for index in super::definitions(self.team, address) {
            self.verdicts[index] = Verdict::Unreached;
        }
        self.stand_ins.extend(with.into_iter().map(|resource| (team, resource)));
    }

    /// Holds everything if the audience names a role or a project that the team has lost. Ignoring
    /// it would drop its limits, and give its members what is for those who have none.
    pub fn hold_for_lost_groups(&mut self) {
        // With a manifest unread, every id seems lost.
        if self.team.problems.iter().any(|it| it.is_error() && it.about == About::Team) {
            return;
        }
        for (noun, id) in &self.unknown {
            let groups = if *noun == "role" { &self.team.roles } else { &self.team.projects };
            let near = did_you_mean(id, groups.iter().map(|group| group.id.as_str()));
            let help = match (*noun, &self.team.members) {
                ("role", Some(_)) => "have your roles corrected in manifest/members.yaml".into(),
                _ if groups.is_empty() => {
                    format!("have the file restored, or take `{id}` out of your config.yaml")
                }
                _ => format!("choose again with `teamai {noun}s set {}`", near.unwrap_or("ID")),
            };
            let message = format!("the team no longer has your {noun} `{id}`");
            let source = Source::file(format!("manifest/{noun}s.yaml"));
            self.problems.push(Problem::error(source, message, help).under(CheckName::References));
        }
    }

    /// Which of a delivered server's tools the built-in agent may use.
    pub fn tool_filter(&self, server: &Resource) -> Option<&'a teamai_schemas::ToolFilter> {
        let stand_in = self.stand_ins.iter().find(|it| it.1.address == server.address);
        stand_in.map_or(self.team, |it| it.0).tool_filter(server)
    }

    pub(crate) fn is_active(&self, kind: Kind, namespace: Option<&str>) -> bool {
        Axis::of(kind).zip(namespace).is_none_or(|namespace| self.namespaces.contains(&namespace))
    }

    /// Whether the audience has this role, project, tag, namespace or resource.
    pub(super) fn has(&self, node: Node<'_>) -> bool {
        match node {
            Node::Root => true,
            Node::Role(id) => self.audience.roles.iter().any(|own| own == id),
            Node::Project(id) => self.audience.projects.iter().any(|own| own == id),
            Node::Tag(tag) => self.audience.tags.iter().any(|own| own == tag),
            Node::Namespace(axis, name) => self.namespaces.contains(&(axis, name)),
            Node::Resource(index) => self.verdicts[index] == Verdict::Delivered,
        }
    }
}

/// A bare name in `sharing.rules.enforced` covers namespaced rules of that name.
pub fn is_enforced(address: &Address, settings: &Settings) -> bool {
    let bare = address.name().rsplit('/').next().unwrap_or_default();
    address.kind() == Kind::Rule
        && settings.enforced_rules.iter().any(|name| name == address.name() || name == bare)
}

/// Why no member can exclude this, if that is so.
pub fn cannot_exclude(address: &Address, settings: &Settings) -> Option<&'static str> {
    match address.kind() {
        Kind::Rule if is_enforced(address, settings) => Some("the team enforces this rule"),
        Kind::Skill | Kind::Rule | Kind::Agent | Kind::Command | Kind::Mcp => None,
        Kind::Permission => Some("the team's denies and other permissions hold for every member"),
        Kind::Hook | Kind::Script => {
            Some("the team's hooks and their scripts hold for every member")
        }
        _ => Some("only skills, rules, agents, commands and MCP servers can be"),
    }
}

impl<'a> Graph<'a> {
    /// Recall is as the team has it. [`Install::select`](crate::Install::select) knows a member's choice.
    pub fn select(&self, audience: &Audience) -> Selection<'a> {
        self.select_closed(audience, false)
    }

    /// With `closed`, an audience with no role gets no namespace that it does not name.
    pub fn select_closed(&self, audience: &Audience, closed: bool) -> Selection<'a> {
        self.select_with(audience, closed, RecallSwitch::of_team(&self.team.settings))
    }

    pub fn select_with(
        &self,
        audience: &Audience,
        closed: bool,
        recall: RecallSwitch,
    ) -> Selection<'a> {
        let team = self.team;
        let (mut known, mut unknown) = (audience.clone(), Vec::new());
        let roles = ("role", &mut known.roles, &team.roles);
        for (noun, ids, groups) in [roles, ("project", &mut known.projects, &team.projects)] {
            let missing = ids.extract_if(.., |id| groups.iter().all(|group| group.id != *id));
            unknown.extend(missing.map(|id| (noun, id)));
        }
        let filtered = closed
            || !known.roles.is_empty()
            || !team.projects.is_empty()
            || team.members.is_some();

        let mut selection = Selection {
            team,
            namespaces: self.active_namespaces(&known, filtered),
            audience: known,
            filtered,
            verdicts: vec![Verdict::Unreached; team.resources.len()],
            problems: Vec::new(),
            unknown,
            contested: BTreeMap::new(),
            outranked: Vec::new(),
            remarks: Vec::new(),
            stand_ins: Vec::new(),
            recall,
        };
        let mut rivals: BTreeMap<(Kind, &str), Vec<usize>> = BTreeMap::new();
        for index in self.reached(&selection) {
            let resource = &team.resources[index];
            selection.verdicts[index] = self.admit(resource, &selection);
            if selection.verdicts[index] == Verdict::Delivered {
                rivals.entry(identity(resource)).or_default().push(index);
            }
        }
        for rivals in rivals.into_values().filter(|rivals| rivals.len() > 1) {
            resolve_rivals(self, rivals, &mut selection);
        }
        // Narrowing comes last, so that a dropped override does not bring the root rule back.
        let subscribed = &selection.audience.tags;
        let judged = team.resources.iter().zip(&mut selection.verdicts);
        for (Resource { address, .. }, verdict) in judged {
            if address.kind() == Kind::Rule
                && !subscribed.is_empty()
                && *verdict == Verdict::Delivered
                && let tags @ [_, ..] = self.tags_of(address)
                && !tags.iter().any(|tag| subscribed.contains(tag))
                && !is_enforced(address, &team.settings)
            {
                *verdict = Verdict::OtherTags;
            }
        }
        for (Resource { address, .. }, verdict) in
            team.resources.iter().zip(&mut selection.verdicts)
        {
            let would_arrive = matches!(verdict, Verdict::Delivered | Verdict::Unusable);
            if would_arrive && selection.audience.excludes(address, &team.settings) {
                *verdict = Verdict::Excluded;
            }
        }
        let concerning: Vec<Problem> =
            team.problems.iter().filter_map(|problem| concern(problem, &selection)).collect();
        selection.problems.splice(0..0, concerning);
        tracing::debug!(audience = ?selection.audience, namespaces = ?selection.namespaces, "selected");
        selection
    }

    fn active_namespaces(&self, audience: &Audience, filtered: bool) -> Vec<(Axis, &'a str)> {
        let namespace = |node| match node {
            Node::Namespace(axis, name) => Some((axis, name)),
            _ => None,
        };
        if !filtered {
            let all = self.graph.node_weights().copied().filter_map(namespace);
            let mut open: Vec<_> = all.filter(|(axis, _)| OPEN_AXES.contains(axis)).collect();
            open.sort();
            return open;
        }
        let roles = audience.roles.iter().map(|id| Node::Role(id));
        let groups = roles.chain(audience.projects.iter().map(|id| Node::Project(id)));
        let activated = groups.flat_map(|group| self.targets(group, Edge::Activates));
        distinct(activated.filter_map(namespace))
    }

    /// The resources that the root, the active namespaces and the subscribed tags lead to.
    fn reached(&self, selection: &Selection<'a>) -> Vec<usize> {
        let follows = |edge: EdgeReference<'_, Edge<'a>>| {
            // A source's skills are for everyone, and so is a built-in one.
            let skill = matches!(self.graph[edge.target()], Node::Resource(index) if {
                let resource = &self.team.resources[index];
                resource.address.kind() == Kind::Skill && resource.origin().is_none() && !resource.is_built_in()
            });
            match (self.graph[edge.source()], edge.weight()) {
                (Node::Root, _) => !(skill && selection.filtered),
                // A tag adds skills. For rules it only narrows.
                (Node::Tag(_), _) => skill,
                (_, edge) => *edge == Edge::Contains,
            }
        };
        let view = EdgeFiltered::from_fn(&self.graph, follows);
        let namespaces =
            selection.namespaces.iter().map(|&(axis, name)| Node::Namespace(axis, name));
        let tags = selection.audience.tags.iter().map(|tag| Node::Tag(tag));
        let mut search = Dfs::empty(&view);
        let starts = [Node::Root].into_iter().chain(namespaces).chain(tags);
        search.stack.extend(starts.filter_map(|node| self.find(node)));
        let mut reached = Vec::new();
        while let Some(node) = search.next(&view) {
            if let Node::Resource(index) = self.graph[node] {
                reached.push(index);
            }
        }
        reached.sort_unstable();
        reached
    }

    fn admit(&self, resource: &Resource, selection: &Selection<'_>) -> Verdict {
        let audience = &selection.audience;
        let roles = match &resource.body {
            Body::Hook(hook) => hook.roles.as_ref(),
            Body::Server(server) => server.roles.as_ref(),
            _ => None,
        };
        let address = &resource.address;
        if address.kind() != Kind::Rule && selection.audience.excludes(address, &self.team.settings)
        {
            Verdict::Excluded
        } else if address.is_recall() && !selection.recall.enabled {
            Verdict::RecallOff
        } else if resource.body == Body::Unusable {
            Verdict::Unusable
        } else if !audience.roles.is_empty()
            && roles.is_some_and(|ids| !ids.iter().any(|id| audience.roles.contains(id)))
        {
            Verdict::OtherRoles
        } else {
            Verdict::Delivered
        }
    }
}

/// Decides between definitions of one name. They come sorted by path, never in reading order.
fn resolve_rivals(graph: &Graph<'_>, mut rivals: Vec<usize>, selection: &mut Selection<'_>) {
    let resources = &selection.team.resources;
    let kind = resources[rivals[0]].address.kind();
    // The built-in agent gives way to any of the team's, and is no party to a clash between them.
    let built_in = rivals.iter().position(|&index| resources[index].is_built_in());
    if let (Kind::Agent, Some(at)) = (kind, built_in) {
        let built_in = rivals.remove(at);
        if rivals.len() > 1 {
            resolve_rivals(graph, rivals.clone(), selection);
        }
        let winner = rivals.iter().find(|&&i| selection.verdicts[i] == Verdict::Delivered);
        selection.verdicts[built_in] = Verdict::Replaced(*winner.unwrap_or(&rivals[0]));
        return;
    }
    let namespace = |index: usize| resources[index].namespace.as_deref();
    let active = |&index: &usize| {
        selection.filtered
            && namespace(index).is_some()
            && selection.is_active(kind, namespace(index))
    };
    let active: Vec<usize> = rivals.iter().copied().filter(active).collect();
    let first = rivals.iter().copied().min_by_key(|&index| namespace(index)).unwrap_or_default();

    let mut replace_with = |winner: usize, losers: &[usize]| {
        for &index in losers.iter().filter(|&&index| index != winner) {
            selection.verdicts[index] = Verdict::Replaced(winner);
        }
    };
    let clashing = match (kind, &active[..]) {
        // A rule means the same wherever it is listed, and of two modes the strictest holds.
        (Kind::Permission, _) => {
            let strictest = rivals.iter().min_by_key(|&&at| (level(&resources[at]), namespace(at)));
            return replace_with(*strictest.unwrap_or(&first), &rivals);
        }
        (Kind::Rule | Kind::Instructions | Kind::Doc, []) => return,
        (Kind::Rule | Kind::Instructions | Kind::Doc, &[winner, ..]) => {
            let overridden = graph.targets(Node::Resource(winner), Edge::Overrides);
            rivals.retain(|it| overridden.contains(&Node::Resource(*it)));
            return replace_with(winner, &rivals);
        }
        (Kind::Skill, []) => return replace_with(first, &rivals),
        (_, &[winner]) => return replace_with(winner, &rivals),
        (_, []) => &rivals,
        (_, _) => &active,
    };
    for &index in &rivals {
        selection.verdicts[index] =
            Verdict::Clash(if index == clashing[0] { clashing[1] } else { clashing[0] });
    }
    let resource = &resources[clashing[0]];
    let others = clashing[1..].iter().map(|&index| resources[index].source.to_string());
    let others = Vec::from_iter(others).join(" and ");
    let message = format!("{} is also defined at {others}, and both are active", resource.address);
    let help = "Rename one, or choose roles and projects that do not activate both namespaces.";
    let about = About::List { kind, namespace: None };
    selection.problems.push(Problem::error(resource.source.clone(), message, help).about(about));
}

/// The problem as this audience should hear of it, if at all.
fn concern(problem: &Problem, selection: &Selection<'_>) -> Option<Problem> {
    let mut problem = problem.clone();
    match &problem.about {
        About::Tags if selection.audience.tags.is_empty() => problem.severity = Severity::Warning,
        About::List { kind, namespace } if !selection.is_active(*kind, namespace.as_deref()) => {
            return None;
        }
        About::Team | About::Tags | About::List { .. } => {}
        About::Resource { address, namespace } => {
            let resources = &selection.team.resources;
            let mut own = super::definitions(selection.team, address)
                .filter(|&i| resources[i].namespace == *namespace);
            let left_out =
                [Verdict::Unreached, Verdict::Excluded, Verdict::OtherRoles, Verdict::RecallOff];
            let heard = match own.next() {
                Some(index) => !left_out.contains(&selection.verdicts[index]),
                None => selection.is_active(address.kind(), namespace.as_deref()),
            };
            heard.then_some(())?;
        }
    }
    Some(problem)
}
