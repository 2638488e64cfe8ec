//! The stages of planning one install: read, select, desire, observe, adopt, decide, constrain, present.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::mem::take;
use std::path::Path;

use teamai_base::{Error, Result};
use teamai_plans::{Found, Notice, Reason, Target};
use teamai_providers::{Files, Support};
use teamai_schemas::{Address, Blobs, Kind, Permission, Problem, RECALL, Source};

use super::Planner;
use super::models::wants::Gateways;
use super::prepared::PreparedPlan;
use super::pull::{check_server_files, target};
use super::takeover::Takeover;
use crate::graph::{Blocked, DesiredState, Graph, Selection, is_enforced};
use crate::install::{Install, USER_ID};
use crate::ledger::{Ledger, Records, TextRef};
use crate::plan::moves::Homes;
use crate::plan::{
    Consent, DesiredEntry, Evidence, Judge, Observer, PlanContext, PlanFilter, PlanPart, Presenter,
    Request, ResourceFlags, Retired, Step, Texts, Unapproved, Wants, apply_holds, exclude,
    hold_unapproved, moves, observe_changed, pair, problem_is_covered, retired, staying, together,
    withdraw, without_stale_stats,
};
use crate::repo::{Pointer, Revision, Store};

/// What all stages read.
struct Inputs<'a> {
    ledger: &'a Ledger,
    context: &'a PlanContext<'a>,
    store: &'a Store,
    blobs: &'a dyn Blobs,
    revision: &'a Revision,
    request: &'a Request,
    judge: Judge<'a>,
    /// Set when the plan is about these resources alone.
    only: Option<BTreeSet<Address>>,
}

impl Planner<'_> {
    /// Plans one install. `inherited` is the user scope's part of the same plan.
    pub(super) fn plan_scope(
        &self,
        install: &Install,
        request: &Request,
        inherited: Option<&PreparedPlan>,
    ) -> Result<PreparedPlan> {
        // Read the team and the ledger. Most of a pull is these two, and neither needs the other.
        let (ledger, mut store) = (self.ledger, install.store()?);
        let commit = commit_of(request, &store)?;
        tracing::debug!(scope = install.scope_name(), commit, filter = ?request.filter, "planning");
        let owners = ledger.owners()?;
        // A first pull completes the join of `init --no-apply`, or one that the npm release made.
        let is_first = owners.iter().all(|it| it.install != install.id())
            && !(request.automatic || request.approves())
            && crate::install::receipts(&install.data).is_empty();
        let request = &Request { joining: request.joining || is_first, ..request.clone() };
        let mut context = PlanContext::new(self.machine, install, &owners);
        context.unfinished = crate::plan::unfinished(self.machine, ledger)?;
        let (context, own) = (&context, context.owner_ids());
        let (read, records) = read_beside(&mut store, &commit, || {
            moves::records(context, ledger, &own).map(without_stale_stats)
        });
        let (mut read, mut records, store) = (read?, records?, &store);

        // Select what this member receives, less what waits for their say.
        let mut consent = Consent::open(context, store, Some(request))?;
        let baseline = consent.baseline(store);
        consent.restrain_settings(&baseline, &mut read.team);
        let (revision, blobs) = (&read, &store.blobs()?);
        let (graph, settings) = (Graph::new(&revision.team), &revision.team.settings);
        let mut selection = install.select(self.machine, &graph, &revision.team);
        consent.restrain(&baseline, &commit, &graph, &mut selection);

        // Desire: what each tool should hold.
        let mut desired = desired_state(context, store, &selection, &records);
        if install.workspace.is_some() && selection.recall.enabled {
            desired.delivery.recall_in_user_scope = self.recall_in_user_scope(inherited)?;
        }
        let Unapproved { code: unapproved, only } =
            hold_unapproved(ledger, &selection, request, &mut consent, &mut desired)?;
        let texts = Texts { ledger, blobs: Some(blobs) };
        let tracked = &|path: &Path| context.tracked(path);
        let judge = Judge { context, texts, own: &own, tracked };
        let inputs = Inputs { ledger, context, store, blobs, revision, request, judge, only };
        let covered = |address: &Address| inputs.covers(address);
        let mut takeover =
            Takeover::survey(context, store, revision, &records, &covered, &desired.holds)?;
        let (mut wants, gateways) = inputs.claims(&selection, &records, &mut desired)?;

        let homes = Homes::new(context, settings, &ledger.anchors(&context.shared.install)?);
        let excluded = Support::GitExclude.address();
        let exclusions = records.extract_if(.., |(_, r, _)| r.resource == excluded).collect();
        let mut observer = Observer::default();
        let mut steps = inputs.observe(take(&mut wants.wants), records, &homes, &mut observer);
        takeover.claim(context, ledger, &desired.holds, &mut steps, &mut observer)?;
        let evidence = inputs.adopt(take(&mut wants.retired), &mut steps)?;
        inputs.decide(&mut steps, &evidence, &takeover, &desired.holds, &mut observer)?;
        gateways.displace(&mut steps, evidence.ledger_was_lost(), &mut desired.notices);
        inputs.constrain(&mut steps, &takeover, exclusions, &desired.holds, &mut observer)?;

        // Present it.
        let tools =
            Vec::from_iter(context.served_tools(settings).iter().map(|it| it.id().to_owned()));
        let presenter = Presenter {
            context,
            graph: &graph,
            selection: &selection,
            desired: &desired,
            texts,
            tools: &tools,
        };
        let (changes, code) = presenter.changes(&steps, request.diffs);
        let mut notices = presenter.notices(&steps);
        let is_covered = |notice: &&Notice| notice.resource.as_ref().is_none_or(covered);
        notices.extend(desired.notices.iter().filter(is_covered).cloned());
        notices.extend(wants.notices.into_iter().chain(homes.notices).chain(observer.notices));
        notices.append(&mut takeover.notices);
        let problems = desired.problems.iter().filter(|it| problem_is_covered(it, &request.filter));
        let problems = problems.cloned().chain(observer.problems.into_values()).collect();

        let mut part = inputs.part(steps, evidence, &selection, &desired, &mut notices);
        part.approvals = (unapproved.iter())
            .filter(|address| covered(address) && desired.holds.of(address).is_none())
            .filter_map(|address| Some((address.clone(), desired.runs.get(address)?.version)))
            .collect();
        (part.approved, part.anchors) = (consent.news(), homes.news);
        part.takeover_mark =
            takeover.mark(context).filter(|_| request.filter == PlanFilter::Everything);
        let (commit, replace) = (part.commit.clone(), request.replace.clone());
        let target =
            Target { commit, tools, replace, ..target(self.machine, install, &settings.name) };
        let mut prepared = PreparedPlan::new(target, part, changes);
        let plan = &mut prepared.plan;
        (plan.code, plan.approvals) = (code, consent.approvals);
        (plan.notices, plan.problems) = (notices, problems);
        Ok(PreparedPlan { revision: Some(read), ..prepared })
    }

    /// The tools that have the recall rule from the user scope, or will once `user` is applied.
    fn recall_in_user_scope(&self, user: Option<&PreparedPlan>) -> Result<BTreeSet<String>> {
        let rule = Address::new(Kind::Rule, RECALL);
        let Some(user) = user else { return self.ledger.tools_with(USER_ID, &rule) };
        let records = user.steps().filter_map(Step::desired);
        let copies = records.filter(|record| record.resource == rule);
        Ok(copies.flat_map(|record| record.tools.iter().cloned()).collect())
    }
}

fn commit_of(request: &Request, store: &Store) -> Result<String> {
    match &request.commit {
        Some(commit) if store.has_commit(commit) => Ok(commit.clone()),
        Some(_) => {
            Err(Error::refused("the plan is for a commit that this machine lacks", "Plan again."))
        }
        None => store.head(),
    }
}

fn desired_state<'t>(
    context: &PlanContext<'_>,
    store: &Store,
    selection: &Selection<'t>,
    records: &Records,
) -> DesiredState<'t> {
    let delivered = || records.iter().map(|(_, record, _)| &record.resource);
    let mut desired = context.desire(selection, &|address| delivered().any(|it| it == address));
    desired.delivery.earlier_permissions = delivered().filter_map(Permission::at).collect();
    desired.delivery.earlier_permissions.dedup();
    super::single_repo::withhold(context.install, &mut desired);
    let applied = context.local.applied.as_deref();
    crate::graph::hold(store, selection.team, applied, delivered(), &mut desired);
    desired
}

impl Inputs<'_> {
    fn covers(&self, address: &Address) -> bool {
        let chosen = |only: &BTreeSet<Address>| {
            only.contains(address) || Support::of(address) == Some(Support::Hooks)
        };
        self.request.filter.covers(address) && self.only.as_ref().is_none_or(chosen)
    }

    /// Asks the providers what should be at each place.
    fn claims(
        &self,
        selection: &Selection<'_>,
        records: &Records,
        desired: &mut DesiredState<'_>,
    ) -> Result<(Wants, Gateways)> {
        let (context, settings) = (self.context, &self.revision.team.settings);
        // An earlier release delivered the pointers of Git LFS as they were.
        let uses_lfs = self.store.uses_lfs();
        let known = records.iter().filter_map(|(_, record, stat)| match record.source {
            TextRef::Blob(_)
                if uses_lfs && stat.is_none_or(|it| it.size() < Pointer::LIMIT as u64) =>
            {
                None
            }
            TextRef::Blob(id) => Some((id, record.fingerprint)),
            TextRef::Content(_) => None,
        });
        context.memo.blob_prints.borrow_mut().extend(known);
        let copies = staying::skills(context, self.ledger, settings, &desired.delivery, records);
        _ = context.memo.staying.set(copies);
        let mut gateways = Gateways::new(context, selection, &self.request.filter, desired)?;
        let mut wants =
            context.wants(&desired.delivery, settings, self.blobs, &|it| self.covers(it));
        wants.wants.append(&mut gateways.wants);
        for (resource, error) in take(&mut wants.unreadable) {
            let (what, help) = match error.kind() {
                ErrorKind::FileTooLarge => ("is too large", "Take it out of the team repo."),
                ErrorKind::NotConnected => (
                    "is missing",
                    "Install git-lfs, and pull while its server can be reached. In single-repo mode, run `git lfs pull`.",
                ),
                _ => return Err(Error::damaged_clone(error)),
            };
            if desired.holds.resources.insert(resource.clone(), Reason::Broken).is_none() {
                let own = selection.delivered().find(|other| other.address == resource);
                let source = own.map_or(Source::file(""), |own| own.source.clone());
                let message = format!("a file of {resource} {what}: {error}");
                desired.problems.push(Problem::error(source, message, help));
            }
        }
        Ok((wants, gateways))
    }

    /// Pairs what is desired with what is recorded, and looks at each place.
    fn observe(
        &self,
        wants: Vec<DesiredEntry>,
        mut records: Records,
        homes: &Homes,
        observer: &mut Observer,
    ) -> Vec<Step> {
        records.retain(|(_, record, _)| self.covers(&record.resource));
        let mut steps = pair(wants, records);
        steps.retain(|it| it.want.is_some() || !homes.is_dormant(&it.place.path, it.subject()));
        observe_changed(&mut steps, observer);
        let (install, commit) = (self.context.install, &self.revision.commit);
        super::pushed::recognise(install, self.store, commit, &mut steps);
        steps
    }

    /// Works out which of the copies that the ledger does not know are teamai's.
    fn adopt(&self, retired: Retired, steps: &mut Vec<Step>) -> Result<Evidence> {
        let Self { ref judge, store, revision, .. } = *self;
        let mut evidence = Evidence::gather(judge, store, revision, steps, &|it| self.covers(it))?;
        evidence.searched.extend(retired::gather(judge, store, &revision.commit, retired, steps)?);
        Ok(evidence)
    }

    /// Puts each place through the decision table.
    fn decide(
        &self,
        steps: &mut [Step],
        evidence: &Evidence,
        takeover: &Takeover,
        holds: &Blocked,
        observer: &mut Observer,
    ) -> Result<()> {
        for step in steps.iter_mut().filter(|step| !step.is_settled()) {
            let resource = step.resource();
            let flags = ResourceFlags {
                enforced: is_enforced(resource, &self.revision.team.settings),
                replace: self.request.replace.contains(resource)
                    || self.request.filter == PlanFilter::Servers { force: true },
                earlier_version: step.before.is_none() && evidence.is_earlier_version(step),
                ours: step.observed.found != Found::Nothing
                    && (evidence.is_ours(step) || takeover.placed(step)),
            };
            self.judge.judge(step, flags, observer)?;
            apply_holds(step, holds);
            let (resource, path) = (step.resource(), step.place.path.display());
            tracing::debug!(%resource, %path, decision = ?step.decision, "decided");
        }
        super::single_repo::confine(self.context, steps);
        Ok(())
    }

    /// Applies the rules that span places, such as that a skill changes whole or not at all.
    fn constrain(
        &self,
        steps: &mut Vec<Step>,
        takeover: &Takeover,
        exclusions: Records,
        holds: &Blocked,
        observer: &mut Observer,
    ) -> Result<()> {
        let (context, settings) = (self.context, &self.revision.team.settings);
        together::constrain(steps, self.ledger, observer)?;
        takeover.constrain(steps);
        together::constrain_delivery(steps, self.ledger)?;
        withdraw::take_out_values(&self.judge, steps)?;
        if !holds.kinds.contains_key(&Kind::Builtin) {
            let wanted = context.git_exclude(settings);
            steps.extend(exclude::plan(&self.judge, steps, exclusions, wanted, observer)?);
        }
        if matches!(self.request.filter, PlanFilter::Servers { .. }) {
            check_server_files(context, settings, observer);
        }
        Ok(())
    }

    /// The steps, with what the ledger is to learn besides.
    fn part(
        &self,
        steps: Vec<Step>,
        evidence: Evidence,
        selection: &Selection<'_>,
        desired: &DesiredState<'_>,
        notices: &mut [Notice],
    ) -> PlanPart {
        let (mut part, filter) = (PlanPart::new(self.context, steps), &self.request.filter);
        if matches!(filter, PlanFilter::Everything | PlanFilter::Inherited) {
            part.told =
                Some(evidence.mark_repeated(notices)).filter(|_| *filter == PlanFilter::Everything);
        }
        if evidence.ledger_was_lost() {
            let held = selection.delivered().map(|resource| &resource.address);
            part.unseen = held.filter(|held| desired.holds.of(held).is_some()).cloned().collect();
            part.rebuilds = true;
        }
        (part.searched, part.commit) = (evidence.searched, Some(self.revision.commit.clone()));
        if let (PlanFilter::Everything, Some(local)) = (filter, part.owners.last_mut()) {
            (local.applied, local.undone) = (part.commit.clone(), false);
        }
        part
    }
}

/// Reads the team on another thread, if one can be had, while this one does `work`.
fn read_beside<T>(
    store: &mut Store,
    commit: &str,
    work: impl FnOnce() -> T,
) -> (Result<Revision>, T) {
    let (read, result) = std::thread::scope(|scope| {
        // As much stack as a main thread has, which the limits on nesting assume.
        let (thread, store) = (std::thread::Builder::new().stack_size(8 << 20), &mut *store);
        let reader = thread.spawn_scoped(scope, move || Revision::read(store, commit.to_owned()));
        let result = work();
        (reader.ok().and_then(|reader| reader.join().ok()), result)
    });
    (read.unwrap_or_else(|| Revision::read(store, commit.to_owned())), result)
}
