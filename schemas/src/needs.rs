//! Steps that need each other, in a workflow or a crew's plan.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;

use crate::did_you_mean;

/// A graph of steps with unique ids, known needs and no cycle. Steps go by their position.
#[derive(Clone, Debug)]
pub struct Needs(DiGraph<(), ()>);

/// Why steps form no graph: a repeated id, an unknown need, or a cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeedsError {
    /// The position of the step to point at.
    pub step: usize,
    pub message: String,
    pub help: String,
}

impl Needs {
    /// `noun` is what a step is called in the messages.
    pub fn new(noun: &str, steps: &[(&str, &[String])]) -> Result<Self, NeedsError> {
        let fault = |step, message, help| NeedsError { step, message, help };
        let (mut graph, mut nodes) = (DiGraph::new(), HashMap::new());
        for (at, (id, _)) in steps.iter().enumerate() {
            if nodes.insert(*id, graph.add_node(())).is_some() {
                let message = format!("two {noun}s have the id `{id}`");
                return Err(fault(at, message, "Rename one of them.".to_owned()));
            }
        }
        for (at, (id, needs)) in steps.iter().enumerate() {
            for need in *needs {
                let node = nodes.get(need.as_str()).ok_or_else(|| {
                    let help = did_you_mean(need, steps.iter().map(|(id, _)| *id))
                        .map_or(format!("Add that {noun}, or take it out of `needs`."), |near| {
                            format!("Did you mean `{near}`?")
                        });
                    fault(at, format!("the {noun} `{id}` needs `{need}`, which is no {noun}"), help)
                })?;
                graph.update_edge(NodeIndex::new(at), *node, ());
            }
        }
        let Some(ring) = cycle(&graph) else { return Ok(Self(graph)) };
        let names: Vec<String> = ring.iter().map(|at| format!("`{}`", steps[*at].0)).collect();
        let message = format!("the {noun}s form a cycle: {}", names.join(" needs "));
        Err(fault(ring[0], message, "Take one of these out of `needs`.".to_owned()))
    }

    /// The steps that this one lists.
    pub fn direct(&self, step: usize) -> impl Iterator<Item = usize> {
        self.0.neighbors(NodeIndex::new(step)).map(NodeIndex::index)
    }

    /// The steps that this one needs, directly or not.
    pub fn all(&self, step: usize) -> BTreeSet<usize> {
        let mut walk = Dfs::new(&self.0, NodeIndex::new(step));
        std::iter::from_fn(|| walk.next(&self.0)).skip(1).map(NodeIndex::index).collect()
    }
}

/// A way from a step back to itself.
fn cycle(graph: &DiGraph<(), ()>) -> Option<Vec<usize>> {
    kosaraju_scc(graph).into_iter().find_map(|group| {
        let first = *group.iter().min()?;
        let second = graph.neighbors(first).find(|next| group.contains(next))?;
        let (_, back) = astar(graph, second, |node| node == first, |_| 1, |_| 0)?;
        Some([first].into_iter().chain(back).map(NodeIndex::index).collect())
    })
}
