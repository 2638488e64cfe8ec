//! Plans the delivery of a team commit.

use std::collections::{BTreeSet, HashSet};

use teamai_base::Error;
use teamai_plans::{Approval, Change, Code, Found, Notice, Reason, Target};
use teamai_providers::{Files, Support};
use teamai_schemas::{
    Address, Blobs, Kind, Permission, Problem, RECALL, Settings, Source, did_you_mean,
};

use super::evidence::Evidence;
use super::gate::{Consent, apply_holds};
use super::judge::{Judge, ResourceFlags, Texts};
use super::moves::{self, Homes};
use super::observe::{Observer, Snapshot};
use super::present::Presenter;
use super::proposal::{Part, PreparedPlan};
use super::site::PlanContext;
use super::step::{Step, observe_unstamped, pair, without_stale_stamps};
use super::{exclude, retired, staying, together};
use crate::git::Store;
use crate::graph::{Graph, is_enforced};
use crate::install::{Revision, USER_ID};
use crate::ledger::{self, Owner};
use crate::models::Gateways;
use crate::takeover::Takeover;
use crate::{Install, LockedState, single_repo};

/// What to plan.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub share: PlanFilter,
    /// Resources of which the member wants the team's version, whatever they have.
    pub replace: Vec<Address>,
    /// Whether no one is there to approve new code.
    pub automatic: bool,
    /// Whether the plan is shown and confirmed, if only by a flag. That agrees to new uses of the
    /// member's values and to a source's new code, even where no one is there.
    pub shown: bool,
    /// Whether the member is joining the team, which agrees to the same.
    pub joining: bool,
    /// The name of a value that the member has just given.
    pub(crate) given: Option<String>,
    /// Whether to work out diffs, which only a reader needs.
    pub diffs: bool,
    /// The commits to plan from, as a saved plan has them. The default is the last fetched.
    pub commit: Option<String>,
    pub inherited_commit: Option<String>,
}

/// Which resources a plan is about. It leaves all others as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PlanFilter {
    #[default]
    Everything,
    /// Hooks and team scripts, whatever `autoApply` says.
    Hooks,
    /// MCP servers, whatever `autoApply` says. With `force`, also over the member's of the same name.
    Servers { force: bool },
    /// Code that waits for approval: all of it, or one resource and what it needs.
    Waiting(Option<Address>),
    /// What a workspace takes from the user scope.
    Inherited,
    /// Model gateways, and the agents whose models depend on them.
    Models(crate::Switch),
    /// The recall agent and its rule, as they are once `recallEnabled` has this value.
    Recall { enabled: bool },
}

impl PlanFilter {
    pub(super) fn covers(&self, address: &Address) -> bool {
        let kind = Support::of(address).map_or(Some(address.kind()), Support::serves);
        match self {
            // One tool's hooks are in that folder too.
            PlanFilter::Hooks if Support::of(address) == Some(Support::SharedHome) => true,
            PlanFilter::Everything | PlanFilter::Waiting(_) => true,
            PlanFilter::Hooks => matches!(kind, Some(Kind::Hook | Kind::Script)),
            PlanFilter::Servers { .. } => kind == Some(Kind::Mcp),
            PlanFilter::Models(_) => matches!(kind, Some(Kind::Model | Kind::Agent)),
            PlanFilter::Recall { .. } => {
                address.is_recall()
                    || matches!(
                        Support::of(address),
                        Some(Support::RuleLoader | Support::SharedHome)
                    )
            }
            PlanFilter::Inherited => {
                matches!(kind, Some(Kind::Skill | Kind::Command | Kind::Rule | Kind::Agent))
            }
        }
    }
}

/// One install, planned.
struct Draft {
    part: Part,
    revision: Revision,
    target: Target,
    changes: Vec<Change>,
    code: Vec<Code>,
    approvals: Vec<Approval>,
    notices: Vec<Notice>,
    problems: Vec<Problem>,
}

impl LockedState<'_> {
    /// What it would take to bring this machine to the team's commit.
    pub fn plan(&self, request: &Request) -> Result<PreparedPlan, Error> {
        let user = self.install.inherited(self.machine)?;
        let inherited = user.filter(|_| request.share == PlanFilter::Everything).map(|user| {
            let request = Request {
                share: PlanFilter::Inherited,
                commit: request.inherited_commit.clone(),
                ..request.clone()
            };
            self.draft(&user, &request, None)
        });
        let inherited = inherited.transpose()?;
        let mut install = self.install.clone();
        if let PlanFilter::Recall { enabled } = request.share {
            install.config.recall_enabled = Some(enabled);
        }
        let mut draft = self.draft(&install, request, inherited.as_ref())?;
        let mut parts = Vec::new();
        if let Some(mut more) = inherited {
            more.changes.iter_mut().for_each(|change| change.inherited = true);
            draft.target.inherited_commit = Some(more.revision.commit);
            draft.changes.append(&mut more.changes);
            draft.code.append(&mut more.code);
            draft.approvals.append(&mut more.approvals);
            draft
                .notices
                .extend(more.notices.into_iter().filter(|notice| notice.resource.is_some()));
            let known: HashSet<String> = draft.problems.iter().map(Problem::to_string).collect();
            draft.problems.extend(
                more.problems.into_iter().filter(|problem| !known.contains(&problem.to_string())),
            );
            parts.push(more.part);
        }
        parts.insert(0, draft.part);
        for address in &request.replace {
            let steps = || parts.iter().flat_map(|part| &part.steps).filter_map(Step::desired);
            if !steps().any(|record| record.resource == *address) {
                let names: BTreeSet<String> =
                    steps().map(|record| record.resource.to_string()).collect();
                let help = did_you_mean(&address.to_string(), names.iter().map(String::as_str))
                    .map_or_else(
                        || format!("`teamai why {address}` says more."),
                        |name| format!("Did you mean `{name}`?"),
                    );
                return Err(Error::failed(
                    format!("{address} is not delivered here, so there is nothing to replace"),
                    help,
                ));
            }
        }
        draft.notices.extend(self.notices.iter().cloned());
        let mut proposal =
            PreparedPlan::new(draft.target, parts, draft.changes, draft.notices, draft.problems);
        (proposal.plan.code, proposal.revision) = (draft.code, Some(draft.revision));
        proposal.ask(draft.approvals);
        self.add_effects(proposal, request)
    }

    /// The steps that leave `resources` where the other tools should have them, once `leaving` are
    /// no longer served. `None` if the applied commit cannot say.
    pub(super) fn without_tools(
        &self,
        leaving: &[String],
        resources: &BTreeSet<Address>,
        applied: &str,
    ) -> Option<Vec<Step>> {
        let mut install = self.install.clone();
        install.config.disabled_agents.extend_from_slice(leaving);
        let request =
            Request { commit: Some(applied.to_owned()), automatic: true, ..Request::default() };
        let mut steps = self.draft(&install, &request, None).ok()?.part.steps;
        steps.retain(|step| {
            let tools = [step.before.as_ref(), step.desired()].map(|r| r.map(|r| &r.tools));
            resources.contains(&step.subject().resource) && tools[0] != tools[1]
        });
        let held = steps.iter().any(|step| step.action() == Some(teamai_plans::Action::Hold));
        (!held).then_some(steps)
    }

    /// The tools that have the recall rule from the user scope, or will once `user` is applied.
    fn recall_in_user_scope(&self, user: Option<&Draft>) -> Result<BTreeSet<String>, Error> {
        let rule = Address::new(Kind::Rule, RECALL);
        let Some(user) = user else { return self.ledger.tools_with(USER_ID, &rule) };
        let records = user.part.steps.iter().filter_map(Step::desired);
        let copies = records.filter(|record| record.resource == rule);
        Ok(copies.flat_map(|record| record.tools.iter().cloned()).collect())
    }

    /// `inherited` is the user scope's share of the same plan.
    fn draft(
        &self,
        install: &Install,
        request: &Request,
        inherited: Option<&Draft>,
    ) -> Result<Draft, Error> {
        let mut store = install.store()?;
        let commit = match &request.commit {
            Some(commit) if store.has_commit(commit) => commit.clone(),
            Some(_) => {
                return Err(Error::refused(
                    "the plan is for a commit that this machine lacks",
                    "Plan again.",
                ));
            }
            None => store.head()?,
        };
        let holders = self.ledger.holders()?;
        let mut site = PlanContext::new(self.machine, install, &holders);
        site.unfinished = super::shared_home::unfinished(self.machine, &self.ledger)?;
        let own = site.holder_ids();
        // Most of a pull is these two, and neither needs the other.
        let (revision, records) = read_beside(&mut store, &commit, || {
            moves::records(&site, &self.ledger, &own).map(without_stale_stamps)
        });
        let (mut revision, mut records) = (revision?, records?);
        let mut consent = Consent::open(&site, &store, Some(request))?;
        let baseline = consent.baseline(&store);
        consent.restrain_settings(&baseline, &mut revision.team);
        let (team, blobs) = (&revision.team, store.blobs()?);
        site.blob_prints.borrow_mut().extend(records.iter().filter_map(|(_, record, _)| {
            match record.source {
                ledger::Source::Blob(id) => Some((id, record.fingerprint)),
                ledger::Source::Content(_) => None,
            }
        }));

        let graph = Graph::new(team);
        let mut selection = install.select(self.machine, &graph, team);
        consent.restrain(&baseline, &commit, &graph, &mut selection);
        let mut desire = site
            .desire(&selection, &|address| records.iter().any(|(_, r, _)| r.resource == *address));
        desire.delivery.earlier_permissions =
            records.iter().filter_map(|(_, record, _)| Permission::at(&record.resource)).collect();
        desire.delivery.earlier_permissions.dedup();
        if install.workspace.is_some() && selection.recall.enabled {
            desire.delivery.recall_in_user_scope = self.recall_in_user_scope(inherited)?;
        }
        single_repo::withhold(install, &mut desire);
        let delivered = records.iter().map(|(_, record, _)| &record.resource);
        crate::sources::hold(&store, team, site.local.applied.as_deref(), delivered, &mut desire);
        let gate = self.gate(&site, &selection, request, &mut consent, &mut desire)?;
        let covered = |address: &Address| {
            let chosen = |only: &BTreeSet<Address>| {
                only.contains(address) || Support::of(address) == Some(Support::Hooks)
            };
            request.share.covers(address) && gate.only.as_ref().is_none_or(chosen)
        };
        let mut takeover =
            Takeover::survey(&site, &store, &revision, &records, &covered, &desire.holds)?;
        site.staying =
            staying::skills(&site, &self.ledger, &team.settings, &desire.delivery, &records);
        let mut gateways = Gateways::new(&site, &selection, &request.share, &mut desire)?;
        let mut wants = site.wants(&desire.delivery, &team.settings, &blobs, &covered);
        wants.wants.append(&mut gateways.wants);
        for (resource, error) in std::mem::take(&mut wants.unreadable) {
            if error.kind() != std::io::ErrorKind::FileTooLarge {
                return Err(Error::damaged_clone(error));
            }
            if desire.holds.resources.insert(resource.clone(), Reason::Broken).is_none() {
                let source = selection
                    .delivered()
                    .find(|other| other.address == resource)
                    .map(|other| other.source.clone());
                let message = format!("a file of {resource} is too large: {error}");
                desire.problems.push(Problem::error(
                    source.unwrap_or(Source::file("")),
                    message,
                    "Take it out of the team repo.",
                ));
            }
        }

        let homes = Homes::new(&site, &self.ledger, &team.settings)?;
        let excluded = Support::GitExclude.address();
        let exclusions = records.extract_if(.., |(_, r, _)| r.resource == excluded).collect();
        records.retain(|(_, record, _)| covered(&record.resource));
        let mut steps = pair(wants.wants, records);
        steps.retain(|step| {
            step.want.is_some() || !homes.is_dormant(&step.place.path, step.subject())
        });
        let mut observer = Observer::default();
        observe_unstamped(&mut steps, &mut observer);
        crate::push::recognise(install, &store, &revision.commit, &mut steps);
        takeover.claim(&site, &self.ledger, &desire.holds, &mut steps, &mut observer)?;

        let texts = Texts { ledger: &self.ledger, blobs: Some(&blobs as &dyn Blobs) };
        let judge = Judge {
            texts,
            own: &own,
            holders: &holders,
            team: &site.shared.team,
            tracked: &|path| site.tracked(path),
        };
        let mut evidence =
            Evidence::gather(&site, &store, &revision, &judge, &mut steps, &covered)?;
        let tip = (&store, revision.commit.as_str());
        evidence.searched.extend(retired::gather(
            &site,
            tip,
            &self.ledger,
            wants.retired,
            &mut steps,
        )?);
        let brief = |step: &Step| {
            let resource = &step.subject().resource;
            ResourceFlags {
                enforced: is_enforced(resource, &team.settings),
                replace: request.replace.contains(resource)
                    || request.share == PlanFilter::Servers { force: true },
                earlier_version: step.before.is_none() && evidence.is_earlier_version(step),
                ours: step.sight.found != Found::Nothing
                    && (evidence.is_ours(step) || takeover.placed(step)),
            }
        };
        for step in steps.iter_mut().filter(|step| !step.is_settled()) {
            judge.judge(step, brief(step), &mut observer)?;
            apply_holds(step, &desire.holds);
        }
        single_repo::confine(&site, &mut steps);
        gateways.settle(&mut steps, evidence.ledger_was_lost(), &mut desire.notices);
        together::settle(&mut steps, &self.ledger, &mut observer)?;
        takeover.settle(&mut steps);
        together::settle_delivery(&mut steps, &self.ledger)?;
        super::withdraw::settle(&site, &self.ledger, &mut steps)?;
        if !desire.holds.kinds.contains_key(&Kind::Builtin) {
            let wanted = site.git_exclude(&team.settings);
            steps.extend(exclude::plan(&site, &judge, &steps, exclusions, wanted, &mut observer)?);
        }
        if matches!(request.share, PlanFilter::Servers { .. }) {
            check_server_files(&site, &team.settings, &mut observer);
        }

        let tools: Vec<String> =
            site.served_tools(&team.settings).iter().map(|tool| tool.id().to_owned()).collect();
        let presenter = Presenter {
            site: &site,
            graph: &graph,
            selection: &selection,
            desire: &desire,
            texts,
            tools: &tools,
        };
        let (changes, code) = presenter.changes(&steps, request.diffs);
        let mut notices = presenter.notices(&steps);
        notices.extend(
            desire
                .notices
                .iter()
                .filter(|notice| notice.resource.as_ref().is_none_or(covered))
                .cloned(),
        );
        notices.extend(wants.notices.into_iter().chain(homes.notices).chain(observer.notices));
        notices.append(&mut takeover.notices);
        let relevant = |problem: &Problem| problem_is_covered(problem, &request.share);
        let problems = desire
            .problems
            .iter()
            .filter(|p| relevant(p))
            .cloned()
            .chain(observer.problems.into_values())
            .collect();

        let mut part = Part::new(&site, steps);
        if matches!(request.share, PlanFilter::Everything | PlanFilter::Inherited) {
            let told = evidence.mark_repeated(&mut notices);
            part.told = Some(told).filter(|_| request.share == PlanFilter::Everything);
        }
        part.approvals = (gate.unapproved.iter())
            .filter(|address| covered(address) && desire.holds.of(address).is_none())
            .filter_map(|address| Some((address.clone(), desire.runs.get(address)?.version)))
            .collect();
        part.approved = consent.news();
        if evidence.ledger_was_lost() {
            let held = selection.delivered().map(|resource| &resource.address);
            part.unseen = held.filter(|held| desire.holds.of(held).is_some()).cloned().collect();
            part.rebuilds = true;
        }
        (part.anchors, part.searched, part.commit) =
            (homes.news, evidence.searched, Some(revision.commit.clone()));
        if let (PlanFilter::Everything, Some(local)) = (&request.share, part.holders.last_mut()) {
            *local = Owner { applied: part.commit.clone(), undone: false, ..local.clone() };
            part.takeover_mark = takeover.mark(&site);
        }
        let name = Some(team.settings.name.clone()).filter(|name| !name.is_empty());
        let target = Target {
            commit: part.commit.clone(),
            tools,
            replace: request.replace.clone(),
            ..target(&site, name)
        };
        let approvals = consent.approvals;
        Ok(Draft { part, revision, target, changes, code, approvals, notices, problems })
    }
}

/// Reads the team on another thread, if one can be had, while this one does `work`.
fn read_beside<T>(
    store: &mut Store,
    commit: &str,
    work: impl FnOnce() -> T,
) -> (Result<Revision, Error>, T) {
    let (read, result) = std::thread::scope(|scope| {
        // As much stack as a main thread has, which the limits on nesting assume.
        let (thread, store) = (std::thread::Builder::new().stack_size(8 << 20), &mut *store);
        let reader = thread.spawn_scoped(scope, move || Revision::read(store, commit.to_owned()));
        let result = work();
        (reader.ok().and_then(|reader| reader.join().ok()), result)
    });
    (read.unwrap_or_else(|| Revision::read(store, commit.to_owned())), result)
}

pub(super) fn target(site: &PlanContext<'_>, team: Option<String>) -> Target {
    Target {
        team: team.unwrap_or_else(|| site.install.remote.name().to_owned()),
        scope: site.install.scope_name().to_owned(),
        root: site.root().to_owned(),
        tools: site.chosen_tools().iter().map(|tool| tool.id().to_owned()).collect(),
        ..Target::default()
    }
}

/// A command about MCP servers reports a broken config even where it has nothing to change.
pub(super) fn check_server_files(
    site: &PlanContext<'_>,
    settings: &Settings,
    observer: &mut Observer,
) {
    let providers = site.served_tools(settings);
    let ids: Vec<&'static str> = providers.iter().map(|tool| tool.id()).collect();
    for provider in providers {
        let Some((path, format)) = provider.server_file(&site.facts(settings, &ids)) else {
            continue;
        };
        let path = site.real_root(&path.into());
        if let Err(problem) =
            Snapshot::take(&path).and_then(|snapshot| snapshot.values(&path, format, &[]))
        {
            observer.problems.entry(path.to_path_buf()).or_insert(*problem);
        }
    }
}

/// A broken skill is no reason for `mcp inject` to fail.
fn problem_is_covered(problem: &Problem, share: &PlanFilter) -> bool {
    use teamai_schemas::About;
    let kind = match &problem.about {
        About::Team => return true,
        About::Resource { address, .. } if address.is_recall() => return share.covers(address),
        About::List { kind: Kind::Agent | Kind::Rule, .. }
            if matches!(share, PlanFilter::Recall { .. }) =>
        {
            return true;
        }
        About::Tags => Kind::Skill,
        About::List { kind, .. } => *kind,
        About::Resource { address, .. } => address.kind(),
    };
    let served = match kind {
        Kind::Env | Kind::Secret => Kind::Mcp,
        Kind::Alias => Kind::Agent,
        kind => kind,
    };
    share.covers(&Address::new(served, ""))
}
