//! Turns the steps of a delivery into the changes that a person reads.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use teamai_plans::{Action, Change, Code, Fingerprint, Notice, Reason, diff};
use teamai_providers::{Files, PROVIDERS, Support};
use teamai_schemas::{Address, Kind, Transport};

use super::context::PlanContext;
use super::judge::Texts;
use super::observe::current_bytes;
use super::part::change;
use super::step::Step;
use crate::graph::{DesiredState, Graph, Runs, Selection, host_of};
use crate::ledger::Record;

/// Words the steps of one install's plan as changes and notices.
pub(crate) struct Presenter<'a> {
    pub context: &'a PlanContext<'a>,
    pub graph: &'a Graph<'a>,
    pub selection: &'a Selection<'a>,
    pub desired: &'a DesiredState<'a>,
    pub texts: Texts<'a>,
    pub tools: &'a [String],
}

impl Presenter<'_> {
    pub(crate) fn changes(&self, steps: &[Step], with_diffs: bool) -> (Vec<Change>, Vec<Code>) {
        // Copies in several tools mostly share one diff, and one reason for leaving.
        let mut diffs: HashMap<[Option<Fingerprint>; 2], Option<Arc<str>>> = HashMap::new();
        let mut reasons: HashMap<&Address, Option<String>> = HashMap::new();
        let mut changes = Vec::new();
        for step in steps {
            let Some(mut change) = change(step) else { continue };
            let resource = step.resource();
            change.runs_code = self.runs_code(step);
            let comes_or_goes = resource.kind() == Kind::Builtin && change.action != Action::Update;
            let is_served =
                change.tools.is_empty() || change.tools.iter().any(|it| self.tools.contains(it));
            change.detail = match change.reason {
                Reason::NotDelivered if !is_served => {
                    Some("the tool is no longer served here".to_owned())
                }
                Reason::NotDelivered => {
                    let reason = reasons.entry(resource);
                    reason.or_insert_with(|| self.reason_for_leaving(resource)).clone()
                }
                Reason::TeamChanged if comes_or_goes => {
                    Some("follows the team's resources".to_owned())
                }
                Reason::AutoApplyOff => {
                    let command = if resource.kind() == Kind::Mcp { "mcp" } else { "hooks" };
                    Some(format!("autoApply is off; run `teamai {command} inject`"))
                }
                Reason::New => Support::of(resource)
                    .map(|own| own.purpose().to_owned())
                    .or_else(|| self.destination(resource)),
                _ => None,
            };
            if with_diffs && step.writes() {
                let states = [step.before.as_ref(), step.desired()]
                    .map(|record| record.map(|record| record.fingerprint));
                change.diff = match change.reason {
                    Reason::TeamChanged if comes_or_goes => None,
                    Reason::TeamChanged | Reason::BothChanged => {
                        diffs.entry(states).or_insert_with(|| self.diff(step)).clone()
                    }
                    Reason::New if resource.kind() != Kind::Script => None,
                    Reason::NotDelivered | Reason::Moved => None,
                    _ => self.diff(step),
                };
            }
            changes.push(change);
        }
        changes.sort_by(|a, b| a.resource.cmp(&b.resource));
        let running = changes.iter().filter(|change| change.runs_code).map(|it| &it.resource);
        let code = BTreeSet::from_iter(running).into_iter().filter_map(|resource| {
            let Runs { when, what, .. } = self.desired.runs.get(resource)?.clone();
            Some(Code { resource: resource.clone(), when, runs: what })
        });
        let code = code.collect();
        (changes, code)
    }

    fn runs_code(&self, step: &Step) -> bool {
        let arrives = step.want.is_some() && (step.writes() || step.is_held());
        if step.is_for(Support::Hooks) {
            return arrives;
        }
        let runs = self.desired.runs.get(step.resource()).filter(|_| arrives);
        runs.is_some_and(|runs| {
            runs.files.is_empty() || runs.files.iter().any(|file| step.place.path.ends_with(file))
        })
    }

    /// Why a resource that was delivered is not any more.
    fn reason_for_leaving(&self, resource: &Address) -> Option<String> {
        match self.graph.explain(self.selection, resource) {
            _ if resource.kind() == Kind::Builtin => Some("no longer needed".to_owned()),
            None => Some("the team removed it".to_owned()),
            Some(explanation) if explanation.delivered => None,
            Some(explanation) => Some(explanation.definitions.into_iter().next()?.because),
        }
    }

    /// Where a new remote server sends what it is told.
    fn destination(&self, resource: &Address) -> Option<String> {
        let mut servers =
            self.desired.delivery.servers.iter().filter(|_| resource.kind() == Kind::Mcp);
        match &servers.find(|(address, _)| address == resource)?.1.transport {
            Transport::Remote { url, .. } => Some(format!("connects to {}", host_of(url)?)),
            Transport::Stdio { .. } => None,
        }
    }

    /// Both sides are the team's text. What the member wrote may hold tokens, so it is never shown.
    fn diff(&self, step: &Step) -> Option<Arc<str>> {
        let (old, new) = (step.before.as_ref(), step.desired());
        // The npm release wrote every secret's value into its servers.
        let unrecorded = old.is_none() && step.kind() == Kind::Mcp;
        if unrecorded || old.into_iter().chain(new).any(|record| record.holds_secret()) {
            return None;
        }
        let before = match (step.decision?.1, old) {
            (Reason::EarlierVersion, _) if step.kind() != Kind::Builtin => {
                current_bytes(&step.place, step.subject())?.0
            }
            (_, Some(record)) => self.texts.delivered(record)?,
            (Reason::New | Reason::TeamChanged, None) if step.action() == Some(Action::Create) => {
                Vec::new()
            }
            (_, None) => return None,
        };
        let after = if new.is_some() { self.texts.desired(step)? } else { Vec::new() };
        let is_executable = |it: &Record| it.fingerprint == it.fingerprint.executable(true);
        let mode = match (old.map(is_executable), new.map(is_executable), &step.place.entry) {
            (Some(false), Some(true), None) => "becomes executable\n",
            (Some(true), Some(false), None) => "is no longer executable\n",
            _ => "",
        };
        let text = format!("{mode}{}", diff(&before, &after));
        (!text.is_empty()).then(|| text.into())
    }

    /// What the member should know of the machine as a whole.
    pub(crate) fn notices(&self, steps: &[Step]) -> Vec<Notice> {
        let mut notices = Vec::new();
        let chosen = self.context.chosen_tools();
        if chosen.is_empty() {
            let facts = self.context.facts(&self.selection.team.settings, &[]);
            let homes = PROVIDERS.iter().take(2).map(|tool| tool.home(&facts));
            let homes: Vec<String> = homes.map(|home| home.display().to_string()).collect();
            notices.push(Notice::new(format!(
                "no AI tool is installed and turned on; teamai looked for {} and {} more, which `teamai tools` lists",
                homes.join(", "),
                PROVIDERS.len() - homes.len()
            )));
        }
        let unlisted = chosen.iter().filter(|tool| !self.tools.iter().any(|id| id == tool.id()));
        notices.extend(unlisted.map(|tool| {
            Notice::new("gets nothing: toolPaths in teamai.yaml leaves it out").in_tool(tool.id())
        }));
        if self.context.git_exclude(&self.selection.team.settings) {
            let edits = steps.iter().filter(|step| step.writes() && step.place.entry.is_some());
            let paths: BTreeSet<_> = edits.map(|step| &step.place.path).collect();
            for path in paths.iter().filter(|path| self.context.tracked(path)) {
                let why = "so gitExclude cannot hide teamai's entries in it";
                notices.push(Notice::new(format!("git tracks {}, {why}", path.display())));
            }
        }
        notices
    }
}
