//! Joins the selections of a workspace and of the repos inside it.

use std::collections::BTreeMap;

use teamai_base::lists::distinct;
use teamai_schemas::{Address, Kind};

use super::select::{Selection, Verdict};

impl<'a> Selection<'a> {
    fn delivered_indices(&self) -> impl Iterator<Item = usize> {
        (0..self.verdicts.len()).filter(|&at| self.verdicts[at] == Verdict::Delivered)
    }

    /// Equal content arrives once. What two of them define differently is contested.
    pub fn absorb(&mut self, others: Vec<(String, Selection<'a>)>) {
        if others.is_empty() {
            return;
        }
        let resources = &self.team.resources;
        let own =
            self.delivered_indices().map(|at| (&resources[at].address, (at, "this workspace")));
        let mut first: BTreeMap<&Address, (usize, &str)> = own.collect();
        for (name, other) in &others {
            for index in other.delivered_indices() {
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
            self.namespaces = distinct(self.namespaces.iter().chain(&other.namespaces).copied());
            for problem in &other.problems {
                if !self.problems.iter().any(|own| own.to_string() == problem.to_string()) {
                    self.problems.push(problem.clone());
                }
            }
        }
    }
}
