//! Says why an audience has a resource, or does not.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::visit::EdgeRef;
use serde::Serialize;
use teamai_schemas::{Address, Kind, Source};

use super::select::{Audience, Selection, Verdict, is_enforced};
use super::{Edge, Graph, Node, definitions};

/// The answer of `teamai why` for one address.
#[derive(Debug, Serialize)]
pub struct Explanation {
    pub resource: Address,
    pub delivered: bool,
    pub enforced: bool,
    /// One for each place where the team defines this name. The one that decides comes first.
    pub definitions: Vec<Definition>,
    /// Such as "requires secret.TOKEN" or "SUPERSEDES doc.old".
    pub relations: Vec<String>,
}

/// One place where the team defines a resource, and what became of it.
#[derive(Debug, Serialize)]
pub struct Definition {
    pub source: Source,
    pub namespace: Option<String>,
    pub delivered: bool,
    /// Whether another active definition wants the same name, so that both are held.
    pub clashes: bool,
    pub because: String,
}

impl<'a> Graph<'a> {
    /// `None` if the team has no such resource and never removed one.
    pub fn explain(&self, selection: &Selection<'a>, address: &Address) -> Option<Explanation> {
        let mut relations = Vec::new();
        let mut found: Vec<Definition> = Vec::new();
        let mut indices: Vec<usize> = definitions(self.team, address).collect();
        indices.sort_by_key(|&index| match selection.verdicts[index] {
            Verdict::Delivered => 0,
            Verdict::Unreached => 2,
            _ => 1,
        });
        for index in indices {
            let resource = &self.team.resources[index];
            found.push(Definition {
                source: resource.source.clone(),
                namespace: resource.namespace.clone(),
                delivered: selection.verdicts[index] == Verdict::Delivered,
                clashes: matches!(selection.verdicts[index], Verdict::Clash(_)),
                because: self.because(selection, index),
            });
            let node = self.nodes[&Node::Resource(index)];
            for edge in self.graph.edges(node).chain(self.graph.edges_directed(node, Incoming)) {
                let (from, to) =
                    (self.name(self.graph[edge.source()]), self.name(self.graph[edge.target()]));
                match (edge.weight(), edge.source() == node) {
                    (Edge::Requires, true) => relations.push(format!("requires {to}")),
                    (Edge::Requires, false) => relations.push(format!("required by {from}")),
                    (Edge::Relates(name), true) => relations.push(format!("→ {name} {to}")),
                    (Edge::Relates(name), false) => relations.push(format!("← {name} {from}")),
                    _ => {}
                }
            }
        }
        if found.is_empty() {
            let tombstone =
                self.team.tombstones.iter().find(|tombstone| tombstone.address == *address)?;
            let (source, because) = (tombstone.source.clone(), "the team removed it".to_owned());
            let (namespace, delivered, clashes) = (None, false, false);
            found.push(Definition { source, namespace, delivered, clashes, because });
        }
        Some(Explanation {
            resource: address.clone(),
            delivered: found.iter().any(|definition| definition.delivered),
            enforced: is_enforced(address, &self.team.settings),
            definitions: found,
            relations: BTreeSet::from_iter(relations).into_iter().collect(),
        })
    }

    /// The roles, projects and tags that lead to the definition at this index of the team's resources.
    pub fn reached_by(&self, index: usize) -> Audience {
        let mut audience = Audience::default();
        for node in self.reaching(index) {
            match node {
                Node::Role(id) => audience.roles.push(id.to_owned()),
                Node::Project(id) => audience.projects.push(id.to_owned()),
                Node::Tag(tag) => audience.tags.push(tag.to_owned()),
                _ => {}
            }
        }
        audience
    }

    /// The same, as nodes.
    fn reaching(&self, index: usize) -> Vec<Node<'a>> {
        let parents = |node| {
            let edges = self.graph.edges_directed(node, Incoming);
            let leads = |edge: &Edge<'_>| matches!(edge, Edge::Contains | Edge::Activates);
            edges.filter(move |edge| leads(edge.weight())).map(|edge| edge.source())
        };
        let skill = self.team.resources[index].address.kind() == Kind::Skill;
        let above = parents(self.nodes[&Node::Resource(index)]);
        let nodes: BTreeSet<_> = above.flat_map(|node| parents(node).chain([node])).collect();
        let counts = |node: &Node<'_>| {
            matches!(node, Node::Role(_) | Node::Project(_))
                || (skill && matches!(node, Node::Tag(_)))
        };
        nodes.into_iter().map(|node| self.graph[node]).filter(counts).collect()
    }

    fn because(&self, selection: &Selection<'a>, index: usize) -> String {
        let resource = &self.team.resources[index];
        let (own, others) =
            self.reaching(index).into_iter().partition::<Vec<_>, _>(|it| selection.has(*it));
        let names = |nodes: Vec<Node<'a>>, word| {
            nodes.into_iter().map(|n| self.name(n)).collect::<Vec<_>>().join(word)
        };
        let source = |other: usize| &self.team.resources[other].source;
        match (selection.verdicts[index], resource.namespace.as_deref()) {
            (Verdict::Delivered, _) if resource.is_built_in() && resource.address.is_recall() => {
                "recall is on".to_owned()
            }
            (Verdict::Delivered, _) if resource.is_built_in() => {
                "the team has turned on `sharing.crews`".to_owned()
            }
            (Verdict::RecallOff, _) => selection.recall.why_off().to_owned(),
            (Verdict::Delivered, None) if let Some(origin) = resource.origin() => {
                format!("everyone gets the skills of source {origin}")
            }
            (Verdict::Delivered, None) if own.is_empty() => "it is at the shared root".to_owned(),
            (Verdict::Delivered, Some(_)) if own.is_empty() => {
                "you have no role, so every namespace is open".to_owned()
            }
            (Verdict::Delivered, None) => format!("you have {}", names(own, " and ")),
            (Verdict::Delivered, Some(name)) => {
                format!("you have {}; it is in namespace {name}", names(own, " and "))
            }
            (Verdict::Unreached, None) if others.is_empty() => {
                "once roles or projects apply, a root skill needs a tag, and it has none".to_owned()
            }
            (Verdict::Unreached, None) => {
                format!("a root skill needs a subscription to {}", names(others, " or "))
            }
            (Verdict::Unreached, Some(name)) if others.is_empty() => {
                format!("no role or project activates namespace {name}")
            }
            (Verdict::Unreached, Some(name)) => {
                format!("namespace {name} is not active; it takes {}", names(others, " or "))
            }
            (Verdict::Replaced(other), _) if resource.address.kind() == Kind::Permission => {
                format!("{} is at least as strict", source(other))
            }
            (Verdict::Replaced(other), _) => format!("{} replaces it", source(other)),
            (Verdict::Clash(other), _) => format!("it clashes with {}", source(other)),
            (Verdict::OtherRoles, _) => "its `roles:` list has none of your roles".to_owned(),
            (Verdict::OtherTags, _) => {
                let tags = self.tags_of(&resource.address).join(", ");
                format!("you subscribe to none of its tags ({tags})")
            }
            (Verdict::Excluded, _) => {
                let own = selection.audience.excluded.iter().find(|it| resource.address.fits(it));
                format!(
                    "you excluded it; `teamai exclude --undo '{}'` brings it back",
                    own.map_or("", String::as_str)
                )
            }
            (Verdict::Unusable, _) => "it cannot be read".to_owned(),
        }
    }
}
