//! A plan together with what it takes to apply it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use teamai_plans::{Action, Change, Fingerprint, Plan, Reason, Summary, Target};
use teamai_schemas::{Address, Problem};

use super::pull::target;
use crate::plan::{Observer, PlanContext, PlanPart, Step, change, ids};
use crate::repo::Revision;

/// A plan that can be applied. That is the only way to write to a tool.
pub struct PreparedPlan {
    pub plan: Plan,
    /// The team that it was planned from. `None` for a removal or an undo.
    pub revision: Option<Revision>,
    /// The governing install's, then that of an inherited user scope.
    pub parts: Vec<PlanPart>,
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
    pub(super) fn new(target: Target, part: PlanPart, changes: Vec<Change>) -> Self {
        let parts = vec![part];
        let plan = Plan::new(target, changes, digest(&parts));
        Self { plan, revision: None, parts, reverts: None, post_pull: None }
    }

    /// A plan that delivers no commit: a removal, an undo or a withdrawal. `team` may be empty.
    pub(super) fn of_part(
        context: &PlanContext<'_>,
        team: &str,
        part: PlanPart,
        seen: Observer,
    ) -> Self {
        let tools = ids(&context.chosen_tools()).into_iter().map(str::to_owned).collect();
        let target = Target { tools, ..target(context.machine, context.install, team) };
        let changes = part.steps.iter().filter_map(change).collect();
        let mut prepared = Self::new(target, part, changes);
        prepared.plan.notices = seen.notices;
        prepared.plan.problems = seen.problems.into_values().collect();
        prepared
    }

    /// Adds the plan of the user scope that this workspace inherits from.
    pub(super) fn inherit(&mut self, user: Self) {
        let (plan, more) = (&mut self.plan, user.plan);
        plan.target.inherited_commit = more.target.commit;
        plan.changes.extend(more.changes.into_iter().map(|it| Change { inherited: true, ..it }));
        plan.code.extend(more.code);
        plan.approvals.extend(more.approvals);
        plan.notices.extend(more.notices.into_iter().filter(|notice| notice.resource.is_some()));
        let known: HashSet<String> = plan.problems.iter().map(Problem::to_string).collect();
        let is_new = |problem: &Problem| !known.contains(&problem.to_string());
        plan.problems.extend(more.problems.into_iter().filter(is_new));
        self.parts.extend(user.parts);
        (plan.summary, plan.digest) = (Summary::of(&plan.changes), digest(&self.parts));
    }

    /// Makes what the member agrees to part of the digest: a yes is good only for the plan that
    /// showed it.
    pub(super) fn bind_approvals(&mut self) {
        let Plan { approvals, digest, .. } = &mut self.plan;
        approvals.sort_by(|a, b| (a.held, &a.resource).cmp(&(b.held, &b.resource)));
        for it in approvals.iter().filter(|it| !it.held) {
            let text = format!("{:?}{}{}", digest.0, it.resource, it.what);
            *digest = Fingerprint::of_bytes(text.as_bytes());
        }
    }

    /// The steps of the governing install.
    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.parts.iter().take(1).flat_map(|part| &part.steps)
    }

    /// Every place of the governing install, whether or not the plan changes it.
    pub fn placements(&self) -> Vec<Placement> {
        let shown = self.steps().filter(|step| step.decision.is_some() || step.outcome().is_some());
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
}

fn digest(parts: &[PlanPart]) -> Fingerprint {
    let mut hasher = blake3::Hasher::new();
    let acting = |step: &&Step| !matches!(step.action(), None | Some(Action::Keep | Action::Hold));
    for step in parts.iter().flat_map(|part| &part.steps).filter(acting) {
        hasher.update(step.place.path.as_os_str().as_encoded_bytes());
        hasher.update(step.place.entry_name().unwrap_or_default().as_bytes());
        hasher.update(&[0, step.action().map_or(0, |action| action as u8)]);
        for state in [step.found(), step.now] {
            hasher.update(&state.map_or([0; 32], |fingerprint| fingerprint.0));
        }
    }
    Fingerprint(*hasher.finalize().as_bytes())
}
