//! A plan together with what it takes to apply it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use teamai_plans::{Action, Approval, Change, Fingerprint, Found, Notice, Plan, Reason, Target};
use teamai_schemas::{Address, Problem};

use super::step::Step;
use crate::install::Revision;
use crate::ledger::{Anchor, Owner};

/// Only a [`LockedState`](crate::Session) makes one, and applying one is the only way to write.
pub struct PreparedPlan {
    pub plan: Plan,
    /// The team that it was planned from. `None` for a removal or an undo.
    pub revision: Option<Revision>,
    /// The governing install's, then that of an inherited user scope.
    pub(crate) parts: Vec<Part>,
    /// The run that it undoes.
    pub(crate) reverts: Option<i64>,
    pub(crate) post_pull: Option<crate::PostPull>,
}

/// One install's share of a proposal.
pub(crate) struct Part {
    pub(crate) steps: Vec<Step>,
    pub(crate) clone: PathBuf,
    pub(crate) data: PathBuf,
    /// As they stand once it is applied; the last one owns the run.
    pub(crate) holders: Vec<Owner>,
    pub(crate) anchors: Vec<Anchor>,
    pub(crate) approvals: Vec<(Address, Fingerprint)>,
    /// All that the member has agreed to besides, if this adds to it.
    pub(crate) approved: Option<super::Approved>,
    /// Resources whose history was searched, with a digest of the member's files, up to `commit`.
    pub(crate) searched: Vec<(Address, Fingerprint)>,
    pub(crate) commit: Option<String>,
    /// Whether it recognises an earlier delivery, of which the ledger knows nothing.
    pub(crate) rebuilds: bool,
    /// The resources that a rebuild holds, and so cannot recognise yet.
    pub(crate) unseen: Vec<Address>,
    /// The file that says that a take-over is complete.
    pub(crate) takeover_mark: Option<PathBuf>,
    /// The next [`super::Receipt::told`], if the plan is about everything.
    pub(crate) told: Option<std::collections::BTreeSet<u32>>,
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

impl Part {
    pub(crate) fn new(site: &super::site::PlanContext<'_>, steps: Vec<Step>) -> Self {
        let mut holders = vec![site.shared.clone(), site.local.clone()];
        holders.dedup();
        Self {
            steps,
            clone: site.install.clone.clone(),
            data: site.install.data.clone(),
            holders,
            anchors: Vec::new(),
            approvals: Vec::new(),
            approved: None,
            searched: Vec::new(),
            commit: None,
            rebuilds: false,
            unseen: Vec::new(),
            takeover_mark: None,
            told: None,
        }
    }

    pub(crate) fn save_approved(&self) -> Result<(), teamai_base::Error> {
        self.approved.as_ref().map_or(Ok(()), |approved| approved.save(&self.data))
    }
}

impl PreparedPlan {
    pub(crate) fn new(
        target: Target,
        parts: Vec<Part>,
        changes: Vec<Change>,
        notices: Vec<Notice>,
        problems: Vec<Problem>,
    ) -> Self {
        let mut plan = Plan::new(target, changes, digest(&parts));
        (plan.notices, plan.problems) = (notices, problems);
        Self { plan, revision: None, parts, reverts: None, post_pull: None }
    }

    /// Lists what needs the member's say. A yes is good only for the plan that showed it.
    pub(crate) fn ask(&mut self, mut approvals: Vec<Approval>) {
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
        shown
            .map(|step| Placement {
                resource: step.subject().resource.clone(),
                path: step.place.path.clone(),
                entry: step.place.entry_name(),
                tools: step.subject().tools.clone(),
                action: step.action(),
                reason: step.decision.map(|(_, reason)| reason),
            })
            .collect()
    }

    /// The id of the run that it undoes.
    pub fn reverts(&self) -> Option<i64> {
        self.reverts
    }
}

/// A step as the plan lists it, if it has anything to say.
pub(crate) fn change(step: &Step) -> Option<Change> {
    let (action, reason) = step.decision?;
    let subject = step.subject();
    let mut change = Change::new(subject.resource.clone(), action, reason, subject.tools.clone());
    (change.path, change.entry) = (Some(step.place.path.clone()), step.place.entry_name());
    Some(change)
}

fn digest(parts: &[Part]) -> Fingerprint {
    let mut hasher = blake3::Hasher::new();
    let acting = |step: &&Step| !matches!(step.action(), None | Some(Action::Keep | Action::Hold));
    for step in parts.iter().flat_map(|part| &part.steps).filter(acting) {
        let found = if let Found::Content(found) = step.sight.found { Some(found) } else { None };
        hasher.update(step.place.path.as_os_str().as_encoded_bytes());
        hasher.update(step.place.entry_name().unwrap_or_default().as_bytes());
        hasher.update(&[0, step.action().map_or(0, |action| action as u8)]);
        for state in [found, step.now] {
            hasher.update(&state.map_or([0; 32], |fingerprint| fingerprint.0));
        }
    }
    Fingerprint(*hasher.finalize().as_bytes())
}
