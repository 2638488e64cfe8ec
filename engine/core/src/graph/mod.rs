//! A team as a graph. What a member receives is what can be reached from their roles, projects and
//! tags; the same edges, walked backwards, say who receives a resource.

mod combine;
mod desire;
mod explain;
mod export;
mod gaps;
mod recall_switch;
mod select;
pub(crate) mod tighten;

use std::collections::{BTreeSet, HashMap};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use teamai_schemas::{Address, Axis, Body, Kind, Resource, Team};

pub use self::desire::code::{Runs, grants, is_listed};
pub use self::desire::policy::{embedded_refusal, host_of, origin_of, refusal, runs_a_team_script};
pub use self::desire::uses::{ROUTING, Use, uses};
pub(crate) use self::desire::{Blocked, unreadable};
pub use self::desire::{DesiredState, MachineInputs, desire, filled};
pub use self::gaps::{compare, validate};
pub(crate) use self::gaps::{guard, hold};
pub use self::recall_switch::{DecidedBy, RecallSwitch};
pub use self::select::{Audience, Selection, Verdict, cannot_exclude, is_enforced};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node<'a> {
    /// The shared root.
    Root,
    Role(&'a str),
    Project(&'a str),
    Tag(&'a str),
    Namespace(Axis, &'a str),
    /// An index into the team's resources, secrets and aliases among them.
    Resource(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Edge<'a> {
    Activates,
    Contains,
    Overrides,
    Requires,
    Relates(&'a str),
}

/// A team's resources, namespaces, roles, projects and tags, with the edges between them.
pub struct Graph<'a> {
    pub(crate) team: &'a Team,
    graph: DiGraph<Node<'a>, Edge<'a>>,
    nodes: HashMap<Node<'a>, NodeIndex>,
}

impl<'a> Graph<'a> {
    pub fn new(team: &'a Team) -> Self {
        let mut graph = Self { team, graph: DiGraph::new(), nodes: HashMap::new() };
        graph.node(Node::Root);
        let roles = team.roles.iter().map(|role| (Node::Role(&role.id), role));
        let projects = team.projects.iter().map(|project| (Node::Project(&project.id), project));
        for (node, group) in roles.chain(projects) {
            graph.node(node);
            for (axis, name) in &group.namespaces {
                graph.link(node, Edge::Activates, Node::Namespace(*axis, name));
            }
        }

        let at_root = team.resources.iter().enumerate().filter(|(_, it)| it.namespace.is_none());
        let at_root: HashMap<_, _> = at_root.map(|(index, it)| (identity(it), index)).collect();
        for (index, resource) in team.resources.iter().enumerate() {
            let node = Node::Resource(index);
            match (&resource.namespace, Axis::of(resource.address.kind())) {
                (Some(name), Some(axis)) => {
                    graph.link(Node::Namespace(axis, name), Edge::Contains, node);
                    if let Some(&root) = at_root.get(&identity(resource)) {
                        graph.link(node, Edge::Overrides, Node::Resource(root));
                    }
                }
                _ => graph.link(Node::Root, Edge::Contains, node),
            }
            for tag in graph.tags_of(&resource.address) {
                graph.link(Node::Tag(tag), Edge::Contains, node);
            }
            for (edge, target) in references(resource, team) {
                for other in definitions(team, &target) {
                    graph.link(node, edge, Node::Resource(other));
                }
            }
        }
        graph
    }

    fn node(&mut self, node: Node<'a>) -> NodeIndex {
        *self.nodes.entry(node).or_insert_with(|| self.graph.add_node(node))
    }

    fn link(&mut self, from: Node<'a>, edge: Edge<'a>, to: Node<'a>) {
        let (from, to) = (self.node(from), self.node(to));
        self.graph.add_edge(from, to, edge);
    }

    fn find(&self, node: Node<'_>) -> Option<NodeIndex> {
        let nodes: &HashMap<Node<'_>, _> = &self.nodes;
        nodes.get(&node).copied()
    }

    /// Where the edges of one kind lead from a node, in the order in which the team lists them.
    fn targets(&self, from: Node<'_>, kind: Edge<'a>) -> Vec<Node<'a>> {
        let edges = self.find(from).into_iter().flat_map(|node| self.graph.edges(node));
        let edges = edges.filter(|edge| *edge.weight() == kind);
        let mut targets: Vec<_> = edges.map(|edge| self.graph[edge.target()]).collect();
        targets.reverse();
        targets
    }

    fn tags_of(&self, address: &Address) -> &'a [String] {
        let tags = match address.kind() {
            Kind::Skill => self.team.tags.skills.get(address.name()),
            Kind::Rule => self.team.tags.rules.get(address.name()),
            _ => None,
        };
        tags.map_or(&[], Vec::as_slice)
    }

    /// What a resource cannot work without, such as a hook's script.
    pub fn required_by(&self, address: &Address) -> Vec<Address> {
        let own = definitions(self.team, address).map(Node::Resource);
        let required = own.flat_map(|node| self.targets(node, Edge::Requires));
        let addresses = required.filter_map(|node| match node {
            Node::Resource(index) => Some(self.team.resources[index].address.clone()),
            _ => None,
        });
        Vec::from_iter(BTreeSet::from_iter(addresses))
    }

    /// A node as output names it.
    fn name(&self, node: Node<'a>) -> String {
        match node {
            Node::Root => "the shared root".to_owned(),
            Node::Role(id) => format!("role {id}"),
            Node::Project(id) => format!("project {id}"),
            Node::Tag(tag) => format!("tag {tag}"),
            Node::Namespace(axis, name) => format!("{} namespace {name}", axis.key()),
            Node::Resource(index) => self.team.resources[index].address.to_string(),
        }
    }
}

/// Resources with the same identity compete for one name.
pub fn identity(resource: &Resource) -> (Kind, &str) {
    match resource.address.kind() {
        // Keeps `culture.md` apart from a `claudemd/culture.md`.
        Kind::Instructions if resource.address.name() == "culture" => (Kind::Instructions, ""),
        kind => (kind, &resource.identity),
    }
}

/// The indices of the resources with this address. The team lists them sorted.
pub fn definitions(team: &Team, address: &Address) -> std::ops::Range<usize> {
    let start = team.resources.partition_point(|resource| resource.address < *address);
    let same = team.resources[start..].iter().take_while(|it| it.address == *address);
    start..start + same.count()
}

fn references<'a>(resource: &'a Resource, team: &Team) -> Vec<(Edge<'a>, Address)> {
    let requires = |kind, name: &str| (Edge::Requires, Address::new(kind, name));
    let related = match &resource.body {
        Body::Agent(agent) => {
            return agent.model.iter().map(|model| requires(Kind::Alias, model)).collect();
        }
        Body::Server(server) => {
            let names = server.transport.variables();
            let both = |name: &String| [requires(Kind::Secret, name), requires(Kind::Env, name)];
            return names.iter().flat_map(both).collect();
        }
        Body::Hook(hook) => {
            let addresses = team.resources.iter().map(|other| &other.address);
            let scripts = addresses.filter(|address| address.kind() == Kind::Script);
            let in_name = |c: char| c.is_alphanumeric() || "._-/".contains(c);
            let named = hook.command.split("team-scripts/").skip(1).flat_map(|rest| {
                let ends = move |after: &str| !after.starts_with(in_name);
                scripts.clone().filter(move |it| rest.strip_prefix(it.name()).is_some_and(ends))
            });
            return named.map(|script| (Edge::Requires, script.clone())).collect();
        }
        Body::Rule(rule) => &rule.related,
        Body::Doc(doc) => &doc.related,
        _ => return Vec::new(),
    };
    let target = |path: &str| match path.trim_end_matches('/').split_once('/')? {
        ("rules", name) => Some(Address::new(Kind::Rule, name)),
        ("docs", name) => Some(Address::new(Kind::Doc, name)),
        ("skills", name) => Some(Address::new(Kind::Skill, name.rsplit('/').next()?)),
        _ => None,
    };
    related.iter().filter_map(|it| Some((Edge::Relates(&it.name), target(&it.target)?))).collect()
}
