//! A workspace with repos set up inside it. A session there works on all of them, so it receives
//! what they receive.

use std::path::Path;

use teamai_schemas::Team;

use crate::graph::{Graph, Selection};
use crate::{Install, Machine};

const DEEPEST: usize = 3;

impl Install {
    /// The installs in folders of this workspace, each with its path from here.
    pub(crate) fn nested(&self, machine: &Machine) -> Vec<(String, Install)> {
        let Some(own) = &self.workspace else { return Vec::new() };
        let inside = |other: Install| {
            let path = other.workspace.as_ref()?.root.strip_prefix(&own.root).ok()?.to_owned();
            let skipped = |part: &std::ffi::OsStr| {
                part == "node_modules" || part.as_encoded_bytes().starts_with(b".")
            };
            let mut between = path.ancestors().skip(1).filter(|above| *above != Path::new(""));
            let counts = (1..=DEEPEST).contains(&path.iter().count())
                && !path.iter().any(skipped)
                && !between.any(|above| own.root.join(above).join(".git").exists())
                && own.root.join(&path).is_dir();
            counts.then(|| (path.display().to_string(), other))
        };
        Install::under(machine, &own.root).into_iter().filter_map(inside).collect()
    }

    /// What this install receives, with what the repos inside it do.
    pub fn select<'a>(&self, machine: &Machine, graph: &Graph<'a>, team: &Team) -> Selection<'a> {
        let recall = self.recall_switch(machine, &team.settings);
        let mut selection = graph.select_with(&self.audience(team), false, recall);
        let mut others = Vec::new();
        for (path, other) in self.nested(machine) {
            let single = other.config.is_single_repo();
            if single || other.remote != self.remote {
                let why = if single { "is its own team repo" } else { "belongs to another team" };
                selection
                    .remarks
                    .push(format!("{path} {why}, so this workspace gets nothing of it"));
            } else {
                others.push((path, graph.select_with(&other.audience(team), false, recall)));
            }
        }
        selection.absorb(others);
        selection
    }
}
