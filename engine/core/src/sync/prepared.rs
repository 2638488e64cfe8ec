//! A plan together with what it takes to apply it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use teamai_plans::{Action, Approval, Change, Fingerprint, Found, Plan, Reason, Target};
use teamai_schemas::Address;

use super::pull::target;
use crate::plan::{Observer, Part, PlanContext, Step, change, ids};
use crate::repo::Revision;

/// A plan that can be applied. That is the only way to write to a tool.
pub struct PreparedPlan {
    pub plan: Plan,
    /// The team that it was planned from. `None` for a removal or an undo.
    pub revision: Option<Revision>,
    /// The governing install's, then that of an inherited user scope.
    pub parts: Vec<Part>,
    /// The run that it undoes.
    pub(crate) reverts: Option<i64>,
    pub post_pull: Option<super::effects::post_pull::PostPull>,
}

/// A place where a resource is, or is to be.
#[derive(Clone, Debug, Serialize)]
pub struct Placement {
    pub resource: Address,
    pub path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    pub tools: Arc<[String]>,
    /// What the plan does there. `None` if it is up to date.
    pub action: Option<Action>,
    pub reason: Option<Reason>,
}

impl PreparedPlan {
    /// With no notices or problems yet.
    pub(super) fn new(target: Target, parts: Vec<Part>, changes: Vec<Change>) -> Self {
        let plan = Plan::new(target, changes, digest(&parts));
        Self { plan, revision: None, parts, reverts: None, post_pull: None }
    }

    /// A plan that delivers no commit: a removal, an undo or a withdrawal. `team` may be empty.
    pub(super) fn of_part(
        context: &PlanContext<'_>,
        team: &str,
        part: Part,
        seen: Observer,
    ) -> Self {
        let tools = ids(&context.chosen_tools()).into_iter().map(str::to_owned).collect();
        let target = Target { tools, ..target(context.machine, context.install, team) };
        let changes = part.steps.iter().filter_map(change).collect();
        let mut prepared = Self::new(target, vec![part], changes);
        prepared.plan.notices = seen.notices;
        prepared.plan.problems = seen.problems.into_values().collect();
        prepared
    }

    /// Lists what needs the member's say. A yes is good only for the plan that showed it.
    pub fn ask(&mut self, mut approvals: Vec<Approval>) {
        approvals.sort_by(|a, b| (a.held, &a.resource).cmp(&(b.held, &b.resource)));
        for it in approvals.iter().filter(|it| !it.held) {
            let text = format!("{:?}{}{}", self.plan.digest.0, it.resource, it.what);
            self.plan.digest = Fingerprint::of_bytes(text.as_bytes());
        }
        self.plan.approvals = approvals;
    }

    /// Every place of the governing install, whether or not the plan changes it.
    pub fn placements(&self) -> Vec<Placement> {
        let steps = self.parts.iter().take(1).flat_map(|part| &part.steps);
        let shown = steps.filter(|step| step.decision.is_some() || step.outcome().is_some());
        let placement = |step: &Step| Placement {
            resource: step.resource().clone(),
            path: step.place.path.clone(),
            entry: step.place.entry_name(),
            tools: step.subject().tools.clone(),
            action: step.action(),
            reason: step.decision.map(|(_, reason)| reason),
        };
        shown.map(placement).collect()
    }

    /// The id of the run that it undoes.
    pub fn reverts(&self) -> Option<i64> {
        self.reverts
    }
}

fn digest(parts: &[Part]) -> Fingerprint {
    let mut hasher = blake3::Hasher::new();
    let acting = |step: &&Step| !matches!(step.action(), None | Some(Action::Keep | Action::Hold));
    for step in parts.iter().flat_map(|part| &part.steps).filter(acting) {
        let found =
            if let Found::Content(found) = step.observed.found { Some(found) } else { None };
        hasher.update(step.place.path.as_os_str().as_encoded_bytes());
        hasher.update(step.place.entry_name().unwrap_or_default().as_bytes());
        hasher.update(&[0, step.action().map_or(0, |action| action as u8)]);
        for state in [found, step.now] {
            hasher.update(&state.map_or([0; 32], |fingerprint| fingerprint.0));
        }
    }
    Fingerprint(*hasher.finalize().as_bytes())
}
