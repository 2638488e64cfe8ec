//! Joins the selections of a workspace and of the repos inside it.

use std::collections::BTreeMap;

use teamai_schemas::{Address, Kind};

use super::select::{Selection, Verdict};

impl<'a> Selection<'a> {
    /// Equal content arrives once. What two of them define differently is contested.
    pub fn absorb(&mut self, others: Vec<(String, Selection<'a>)>) {
        if others.is_empty() {
            return;
        }
        let resources = &self.team.resources;
        let delivered = |selection: &Selection<'a>| -> Vec<usize> {
            (0..resources.len())
                .filter(|&at| selection.verdicts[at] == Verdict::Delivered)
                .collect()
        };
        let mut first: BTreeMap<&Address, (usize, &str)> = BTreeMap::new();
        first.extend(
            delivered(self).into_iter().map(|at| (&resources[at].address, (at, "this workspace"))),
        );
        for (name, other) in &others {
            for index in delivered(other) {
                let resource = &resources[index];
                let (known, owner) = *first.entry(&resource.address).or_insert((index, name));
                // Instruction files share one address, and are joined.
                if known == index || resource.address.kind() == Kind::Instructions {
                    self.verdicts[index] = Verdict::Delivered;
                } else if resources[known].body != resource.body {
                    let between = format!("{owner} and {name}");
                    self.contested.entry(resource.address.clone()).or_insert(between);
                }
            }
            for (own, theirs) in self.verdicts.iter_mut().zip(&other.verdicts) {
                if (*own, *theirs) == (Verdict::Unreached, Verdict::Unusable) {
                    *own = Verdict::Unusable;
                }
            }
            for namespace in &other.namespaces {
                if !self.namespaces.contains(namespace) {
                    self.namespaces.push(*namespace);
                }
            }
            for problem in &other.problems {
                if !self.problems.iter().any(|own| own.to_string() == problem.to_string()) {
                    self.problems.push(problem.clone());
                }
            }
        }
    }
}
