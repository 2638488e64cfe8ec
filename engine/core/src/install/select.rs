//! Selects what an install receives. A workspace also receives what the repos set up inside it do,
//! since a session there works on all of them.

use std::path::Path;

use teamai_base::Machine;
use teamai_schemas::{Settings, Team};

use super::Install;
use crate::graph::{DecidedBy, Graph, RecallSwitch, Selection};
use crate::repo::{Question, Store};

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

    fn select_own<'a>(&self, graph: &Graph<'a>, recall: RecallSwitch) -> Selection<'a> {
        let team = graph.team;
        let audience = self.audience(team);
        let selection = graph.select_with(&audience, false, recall);
        // A team that never had roles has none to lose, whatever a config says.
        let has_had = |noun: &str| {
            let groups = if noun == "role" { &team.roles } else { &team.projects };
            let path = format!("manifest/{noun}s.yaml");
            let question = Question { path: &path, moved_to: None, counts: &|_| true };
            let ask =
                |store: Store| store.head().is_ok_and(|head| question.in_store(&store, &head));
            !groups.is_empty() || self.store().is_ok_and(ask)
        };
        if !selection.unknown.iter().any(|(noun, _)| has_had(noun)) {
            return selection;
        }
        let mut selection = graph.select_with(&audience, true, recall);
        selection.hold_for_lost_groups();
        selection
    }

    /// What this install receives, with what the repos inside it do.
    pub fn select<'a>(&self, machine: &Machine, graph: &Graph<'a>, team: &Team) -> Selection<'a> {
        let recall = self.recall_switch(machine, &team.settings);
        let mut selection = self.select_own(graph, recall);
        selection.problems.extend(self.config.problems());
        let mut others = Vec::new();
        for (path, other) in self.nested(machine) {
            let single = other.config.is_single_repo();
            if single || other.remote != self.remote {
                let why = if single { "is its own team repo" } else { "belongs to another team" };
                let remark = format!("{path} {why}, so this workspace gets nothing of it");
                selection.remarks.push(remark);
            } else {
                others.push((path, other.select_own(graph, recall)));
            }
        }
        selection.absorb(others);
        let (outranked, problems) = crate::graph::guard(&selection);
        selection.outranked = outranked;
        selection.problems.extend(problems);
        selection
    }

    /// Whether recall is on for this install.
    pub fn recall_switch(&self, machine: &Machine, settings: &Settings) -> RecallSwitch {
        let config = &self.config;
        let (enabled, decided_by) = match (config.recall_enabled, config.general_recall_enabled) {
            _ if machine.switched_on("TEAMAI_RECALL_DISABLED") => (false, DecidedBy::Environment),
            (Some(enabled), _) => (enabled, DecidedBy::Config),
            (None, Some(enabled)) => (enabled, DecidedBy::UserConfig),
            (None, None) => return RecallSwitch::of_team(settings),
        };
        RecallSwitch { enabled, decided_by }
    }
}
