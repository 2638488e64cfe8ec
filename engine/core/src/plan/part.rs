//! One install's part of a plan: its steps, and what the ledger is to learn besides.

use std::path::PathBuf;

use teamai_base::Result;
use teamai_plans::{Change, Fingerprint};
use teamai_schemas::Address;

use super::step::Step;
use crate::ledger::{Owner, Search, ToolHome};

/// One install's share of a prepared plan.
#[derive(Default)]
pub struct PlanPart {
    pub steps: Vec<Step>,
    pub clone: PathBuf,
    pub data: PathBuf,
    /// As they stand once it is applied; the last one owns the run.
    pub owners: Vec<Owner>,
    pub anchors: Vec<ToolHome>,
    pub approvals: Vec<(Address, Fingerprint)>,
    /// All that the member has agreed to besides, if this adds to it.
    pub(crate) approved: Option<crate::install::Approved>,
    /// What history was searched for, up to `commit`.
    pub searched: Vec<Search>,
    pub commit: Option<String>,
    /// Whether it recognises an earlier delivery, of which the ledger knows nothing.
    pub(crate) rebuilds: bool,
    /// The resources that a rebuild holds, and so cannot recognise yet.
    pub unseen: Vec<Address>,
    /// The file that says that a take-over is complete.
    pub(crate) takeover_mark: Option<PathBuf>,
    /// The next [`super::Receipt::told`], if the plan is about everything.
    pub told: Option<std::collections::BTreeSet<u32>>,
}

impl PlanPart {
    pub(crate) fn new(context: &super::context::PlanContext<'_>, steps: Vec<Step>) -> Self {
        let mut owners = vec![context.shared.clone(), context.local.clone()];
        owners.dedup();
        let (clone, data) = (context.install.clone.clone(), context.install.data.clone());
        Self { steps, clone, data, owners, ..Self::default() }
    }

    pub(crate) fn save_approved(&self) -> Result<()> {
        self.approved.as_ref().map_or(Ok(()), |approved| approved.save(&self.data))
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
