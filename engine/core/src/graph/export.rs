//! The graph as JSON, DOT or Mermaid.

use std::fmt::Write;

use petgraph::visit::EdgeRef;
use serde::Serialize;
use teamai_schemas::printable;

use super::select::Selection;
use super::{Edge, Graph, Node};

/// The graph as `teamai graph` prints it.
#[derive(Debug, Serialize)]
pub struct Drawing {
    pub nodes: Vec<DrawnNode>,
    pub edges: Vec<DrawnEdge>,
}

/// A node of a [`Drawing`].
#[derive(Debug, Serialize)]
pub struct DrawnNode {
    pub id: usize,
    /// `root`, `role`, `project`, `tag`, `namespace`, or a resource's kind.
    pub kind: &'static str,
    pub label: String,
    /// Whether the member has it.
    pub active: bool,
}

/// An edge of a [`Drawing`], between two nodes' ids.
#[derive(Debug, Serialize)]
pub struct DrawnEdge {
    pub from: usize,
    pub to: usize,
    pub kind: String,
}

impl<'a> Graph<'a> {
    pub fn draw(&self, selection: &Selection<'a>) -> Drawing {
        // What is built in is no part of a team that does not use it.
        let is_recall = |index: usize| {
            let resource = &self.team.resources[index];
            resource.is_built_in() && resource.address.is_recall()
        };
        let is_optional = |node| matches!(node, Node::Resource(index) if is_recall(index));
        let mut drawn: Vec<_> = self.graph.node_indices().collect();
        drawn.retain(|&at| selection.recall.enabled || !is_optional(self.graph[at]));
        let nodes = drawn.iter().map(|&at| self.graph[at]).enumerate().map(|(id, node)| {
            let kind = match node {
                Node::Root => "root",
                Node::Role(_) => "role",
                Node::Project(_) => "project",
                Node::Tag(_) => "tag",
                Node::Namespace(..) => "namespace",
                Node::Resource(index) => self.team.resources[index].address.kind().prefix(),
            };
            DrawnNode { id, kind, label: self.name(node), active: selection.has(node) }
        });
        let edges = self.graph.edge_references().filter_map(|edge| {
            let kind = match edge.weight() {
                Edge::Activates => "activates",
                Edge::Contains => "contains",
                Edge::Overrides => "overrides",
                Edge::Requires => "requires",
                Edge::Relates(name) => name,
            };
            let [from, to] = [edge.source(), edge.target()].map(|at| drawn.binary_search(&at).ok());
            Some(DrawnEdge { from: from?, to: to?, kind: kind.to_owned() })
        });
        Drawing { nodes: nodes.collect(), edges: edges.collect() }
    }
}

impl Drawing {
    /// What the member does not have is dashed.
    pub fn dot(&self) -> String {
        let quote = |text: &str| printable(text).replace('\\', "\\\\").replace('"', "\\\"");
        let mut out = "digraph team {\n  rankdir=LR;\n  node [shape=box];\n".to_owned();
        for node in &self.nodes {
            let style = if node.active { "" } else { ", style=dashed" };
            let _ = writeln!(out, "  n{} [label=\"{}\"{style}];", node.id, quote(&node.label));
        }
        for DrawnEdge { from, to, kind } in &self.edges {
            let _ = writeln!(out, "  n{from} -> n{to} [label=\"{}\"];", quote(kind));
        }
        out + "}\n"
    }

    pub fn mermaid(&self) -> String {
        let plain = |c: char| c.is_alphanumeric() || " ./-_".contains(c);
        let escape = |c: char| if plain(c) { c.to_string() } else { format!("#{};", c as u32) };
        let quote = |text: &str| text.chars().map(escape).collect::<String>();
        let mut out = "flowchart LR\n  classDef inactive stroke-dasharray: 4 4\n".to_owned();
        for node in &self.nodes {
            let class = if node.active { "" } else { ":::inactive" };
            let _ = writeln!(out, "  n{}[\"{}\"]{class}", node.id, quote(&node.label));
        }
        for edge in &self.edges {
            let _ = writeln!(out, "  n{} -->|\"{}\"| n{}", edge.from, quote(&edge.kind), edge.to);
        }
        out
    }
}
