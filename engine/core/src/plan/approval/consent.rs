//! What waits for the member under default settings, and whether this run has their say.
//!
//! A plan and the built-in agent both go through it. `branch` asks about a checked-out branch, and
//! `values` about where the member's values go.

use std::collections::BTreeSet;

use teamai_base::Result;
use teamai_base::state::read_optional;
use teamai_plans::{Approval, Reason};
use teamai_schemas::Address;

use crate::graph::{DesiredState, Graph};
use crate::install::{Approved, Install};
use crate::plan::context::PlanContext;
use crate::plan::evidence::Receipt;
use crate::plan::request::{PlanFilter, Request};
use crate::repo::{Revision, Store};

/// Tracks what the member has agreed to, and what this run asks of them.
pub(crate) struct Consent<'a> {
    pub context: &'a PlanContext<'a>,
    pub install: &'a Install,
    /// `None` where nobody can agree to anything.
    pub request: Option<&'a Request>,
    /// What `approve ADDRESS` is about.
    pub named: Option<BTreeSet<Address>>,
    on_disk: Option<Approved>,
    /// As it stands once the plan is applied.
    pub approved: Approved,
    /// What waits, and what this run agrees to.
    pub approvals: Vec<Approval>,
    /// What only the branch has, and so is held.
    pub(crate) foreign: BTreeSet<Address>,
    /// Whether this run agrees to something of a branch, on which anything else may depend.
    pub(crate) takes_branch: bool,
    /// Whether anything of a branch waits.
    pub waits: bool,
    /// Whether nothing of a checkout has been let through yet.
    pub(crate) is_first: bool,
}

impl<'a> Consent<'a> {
    pub(crate) fn open(
        context: &'a PlanContext<'a>,
        store: &Store,
        request: Option<&'a Request>,
    ) -> Result<Self> {
        let install = context.install;
        let on_disk = Approved::read(&install.data)?;
        let named = match request.map(|request| &request.filter) {
            Some(PlanFilter::Waiting(Some(address))) => Some(BTreeSet::from([address.clone()])),
            _ => None,
        };
        let mut consent = Self {
            context,
            install,
            request,
            named,
            approved: on_disk.clone().unwrap_or_default(),
            on_disk,
            approvals: Vec::new(),
            foreign: BTreeSet::new(),
            takes_branch: false,
            waits: false,
            is_first: false,
        };
        // A clone that set itself up has receipts too, of deliveries that nobody agreed to.
        let was_joined = install.agreed() && !request.is_some_and(|request| request.joining);
        if consent.on_disk.is_none() && was_joined && !context.local.undone {
            consent.adopt_delivered(store);
        }
        Ok(consent)
    }

    /// Earlier releases kept no such answers. What they last delivered counts as agreed.
    fn adopt_delivered(&mut self, store: &Store) {
        let mut paths = crate::install::receipts(&self.install.data);
        // This checkout's has the last word.
        let own = Receipt::path(&self.install.data, &self.context.local);
        paths.sort_by_key(|path| *path == own);
        let commits = paths.iter().filter_map(|path| read_optional::<Receipt>(path)?.commit);
        for commit in commits.filter(|commit| store.has_commit(commit)) {
            let Ok(Revision { commit, team }) = Revision::read(store, commit) else { continue };
            let selection = self.install.select(self.context.machine, &Graph::new(&team), &team);
            self.adopt_uses(&selection);
            self.adopt_state(commit, &selection);
        }
    }

    /// The request, if it is about this resource.
    pub(crate) fn request_for(&self, address: &Address) -> Option<&'a Request> {
        let is_named = self.named.as_ref().is_none_or(|named| named.contains(address));
        let is_about = |request: &&Request| is_named && request.filter.covers(address);
        self.request.filter(is_about).filter(|_| self.install.agreed())
    }

    /// Whether the member agrees now to what the team itself wants of this resource.
    pub(crate) fn agrees(&self, address: &Address) -> bool {
        self.request_for(address).is_some_and(Request::approves)
    }

    /// Lists it in a plan that is about the resource.
    pub(crate) fn list(&mut self, address: &Address, what: String, held: bool) {
        if self.install.agreed() && self.request.is_none_or(|it| it.filter.covers(address)) {
            self.approvals.push(Approval { resource: address.clone(), what, held });
        }
    }

    /// Holds what only a branch has.
    pub(crate) fn hold_foreign(&self, desired: &mut DesiredState<'_>) {
        self.foreign.iter().for_each(|address| hold(desired, address));
    }

    /// What an apply is to store, if that is news.
    pub(crate) fn news(&self) -> Option<Approved> {
        let now = if self.install.agreed() { &self.approved } else { &Approved::default() };
        let is_known = self.on_disk.as_ref().is_some_and(|known| known.says_the_same(now));
        (!is_known).then(|| now.clone())
    }
}

/// Unless it is held already.
pub(crate) fn hold(desired: &mut DesiredState<'_>, address: &Address) {
    if desired.holds.of(address).is_none() {
        desired.holds.resources.insert(address.clone(), Reason::NeedsApproval);
    }
}
