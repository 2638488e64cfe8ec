//! Works out which gateway each tool is to have, and what that asks of its files.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use teamai_base::{Error, Result, file_problem};
use teamai_plans::{Action, Claim, Content, Notice, Place, Reason};
use teamai_providers::{Facts, Provider, gateways};
use teamai_schemas::{Address, Kind};

use super::catalog::{Catalog, Key};
use super::switched::{FORMAT_VERSION, Switched};
use crate::graph::{Blocked, DesiredState, Selection};
use crate::install::Secrets;
use crate::plan::displace::{self, is_gateway, tool_of};
use crate::plan::{DesiredEntry, PlanContext, PlanFilter, Step, Switch};

/// The gateways' part of one delivery.
#[derive(Default)]
pub(crate) struct Gateways {
    pub wants: Vec<DesiredEntry>,
    /// Tools that stay as they are, with the reason if there is one to tell.
    held: BTreeMap<String, Option<Reason>>,
    /// Tools that were switched before this plan.
    earlier: BTreeSet<String>,
    /// Tools that the member is switching now.
    asked: BTreeSet<String>,
    /// Set for a restore: whether it also takes the tools that the member changed.
    force: Option<bool>,
}

/// Asks the providers what a profile needs of one tool.
struct Asker<'a, F> {
    context: &'a PlanContext<'a>,
    facts: Facts<'a>,
    catalog: Catalog,
    holds: Blocked,
    secrets: LazyCell<Result<Secrets>, F>,
}

/// What one tool gets.
enum Answer {
    Wants(Vec<DesiredEntry>, Vec<Notice>),
    /// The profile's file has a problem, which is reported.
    Broken,
    Gone,
    Unable(String),
}

impl Gateways {
    /// Also tells `desired` which tools are switched, for the sake of their agents.
    pub(crate) fn new(
        context: &PlanContext<'_>,
        selection: &Selection<'_>,
        filter: &PlanFilter,
        desired: &mut DesiredState<'_>,
    ) -> Result<Self> {
        let (machine, settings) = (context.machine, &selection.team.settings);
        let switch = if let PlanFilter::Models(switch) = filter { Some(switch) } else { None };
        let plans = context.install.workspace.is_none()
            && (switch.is_some() || *filter == PlanFilter::Everything);
        let (mut gateways, mut now) = (Self::default(), BTreeMap::new());
        let facts = context.facts(settings, &[]);
        let served = context.served_tools(settings);
        let named = |tools: &[String], id: &str| tools.is_empty() || tools.iter().any(|t| t == id);
        let goes_back = |id| matches!(switch, Some(Switch::Back { tools, .. }) if named(tools, id));
        for tool in gateways::TOOLS.iter().filter_map(|id| teamai_providers::provider(id)) {
            let id = tool.id();
            match Switched::of(machine, id) {
                Ok(None) => {}
                Ok(Some(_)) if goes_back(id) => _ = gateways.earlier.insert(id.to_owned()),
                Ok(Some(state)) if state.home == tool.home(&facts) => {
                    gateways.earlier.insert(id.to_owned());
                    now.insert(id, state);
                }
                Ok(Some(_)) => _ = gateways.held.insert(id.to_owned(), None),
                Err(problem) => {
                    gateways.held.insert(id.to_owned(), Some(Reason::Unreadable));
                    desired.problems.extend(plans.then_some(*problem));
                }
            }
        }
        if let Some(Switch::Back { force, .. }) = switch {
            gateways.force = Some(*force);
        }
        // Holds go by tool here, and a broken profile must not keep anyone from leaving it.
        let holds = Blocked {
            kinds: desired.holds.kinds.extract_if(.., |kind, _| *kind == Kind::Model).collect(),
            resources: (desired.holds.resources)
                .extract_if(.., |address, _| address.kind() == Kind::Model)
                .collect(),
        };
        if !plans || (now.is_empty() && !matches!(switch, Some(Switch::To { .. }))) {
            desired.delivery.models.switched.extend(now.into_keys());
            return Ok(gateways);
        }

        let catalog = Catalog::new(machine, selection);
        desired.problems.extend(catalog.problems.iter().cloned());
        let secrets = LazyCell::new(|| Secrets::global(machine));
        let asker = Asker { context, facts, catalog, holds, secrets };
        let mut refusals = Vec::new();
        for tool in served {
            let (id, state) = (tool.id(), now.remove(tool.id()));
            let mut answer = None;
            if let Some(Switch::To { profile, model, tools }) = switch
                && named(tools, id)
            {
                match asker.ask(tool, profile, model.as_deref()) {
                    wants @ Answer::Wants(..) => {
                        gateways.asked.insert(id.to_owned());
                        gateways.held.remove(id);
                        answer = Some(wants);
                    }
                    refusal => {
                        let why = match &refusal {
                            Answer::Unable(why) => why,
                            _ => "the profile has a problem",
                        };
                        refusals.push(format!("{id}: {why}"));
                        let address = Address::new(Kind::Model, profile);
                        desired.notices.push(Notice::skipping(&address, why).in_tool(id));
                    }
                }
            }
            let again = |state: &Switched| asker.ask(tool, &state.id, state.model.as_deref());
            let hold = match (answer.or_else(|| state.as_ref().map(again)), state) {
                (Some(Answer::Wants(wants, notices)), _) => {
                    gateways.wants.extend(wants);
                    // How to start a tool is news at a switch, and noise at every pull after it.
                    desired.notices.extend(notices.into_iter().filter(|_| switch.is_some()));
                    None
                }
                (Some(Answer::Broken), _) => Some(Reason::Broken),
                (Some(Answer::Unable(why)), Some(state)) => {
                    let notice =
                        Notice::skipping(&state.address(), format!("stays as it is: {why}"));
                    desired.notices.push(notice.in_tool(id));
                    Some(Reason::NoGateway)
                }
                _ => continue,
            };
            gateways.held.extend(hold.map(|reason| (id.to_owned(), Some(reason))));
            desired.delivery.models.switched.insert(id);
        }
        if let Err(error) = &*asker.secrets {
            let (folder, help) = (machine.data().join("secrets"), "Give yourself access to it.");
            desired.problems.push(*file_problem(&folder, error.to_string(), help));
        }
        if matches!(switch, Some(Switch::To { .. })) && gateways.asked.is_empty() {
            let message = match refusals.is_empty() {
                true => "no such tool is installed and turned on".to_owned(),
                false => refusals.join("; "),
            };
            let help = "`teamai models list` shows the profiles and their protocols.";
            return Err(Error::refused(format!("no tool was switched: {message}"), help));
        }
        Ok(gateways)
    }

    /// Amends the judged steps. `lost` says that the ledger is being rebuilt.
    pub(crate) fn displace(&self, steps: &mut [Step], lost: bool, notices: &mut Vec<Notice>) {
        let wanted = steps.iter().filter(|step| is_gateway(step) && step.want.is_some());
        let wanted: BTreeSet<String> = wanted.map(|step| tool_of(step).to_owned()).collect();
        let mut changed: BTreeMap<String, (Address, Vec<String>)> = BTreeMap::new();
        for step in steps.iter_mut().filter(|step| is_gateway(step)) {
            let tool = tool_of(step).to_owned();
            if let Some(reason) = self.held.get(&tool) {
                step.stay(reason.map(|reason| (Action::Hold, reason)));
                continue;
            }
            if step.want.is_some() {
                let recognised = lost && self.earlier.contains(&tool);
                displace::take(step, self.asked.contains(&tool), recognised);
            } else {
                displace::give_back(step);
                let is_edit = step.decision == Some((Action::Forget, Reason::Edited));
                if is_edit && (self.force == Some(false) || wanted.contains(&tool)) {
                    step.stay(Some((Action::Keep, Reason::Edited)));
                }
            }
            if step.action() == Some(Action::Keep) {
                let first = || (step.resource().clone(), Vec::new());
                changed.entry(tool).or_insert_with(first).1.extend(step.place.entry_name());
            }
        }
        displace::note_modes(steps);
        for tool in self.earlier.iter().filter(|_| self.force.is_some()) {
            if !steps.iter().any(|step| is_gateway(step) && tool_of(step) == tool) {
                let why = "is switched, but the ledger was lost; run `teamai pull`, then restore";
                notices.push(Notice::new(why).in_tool(tool));
            }
        }
        for (tool, (address, entries)) in changed {
            let way = match wanted.contains(&tool) {
                true => "`teamai models switch --force` overwrites that",
                false => "`teamai models restore --force` restores the rest",
            };
            let message = format!("is skipped: you changed {}; {way}", entries.join(", "));
            notices.push(Notice::skipping(&address, message).in_tool(&tool));
        }
    }
}

impl<F: FnOnce() -> Result<Secrets>> Asker<'_, F> {
    fn ask(&self, tool: &Provider, id: &str, model: Option<&str>) -> Answer {
        let address = Address::new(Kind::Model, id);
        let teams_is_held = !self.catalog.is_own(id) && self.holds.of(&address).is_some();
        if teams_is_held || self.catalog.is_unsure_of(id) {
            return Answer::Broken;
        }
        let Ok(profile) = self.catalog.get(id) else { return Answer::Gone };
        let state = Switched {
            format_version: FORMAT_VERSION,
            id: id.to_owned(),
            model: model.map(str::to_owned),
            home: tool.home(&self.facts),
            profile: profile.clone(),
        };
        self.wants(tool, &state).unwrap_or_else(Answer::Unable)
    }

    fn wants(&self, tool: &Provider, state: &Switched) -> Result<Answer, String> {
        let (context, address) = (self.context, state.address());
        let secrets = self.secrets.as_ref().map_err(|_| "needs your stored keys".to_owned())?;
        let key = Key::of(secrets, &state.id, &state.profile)?;
        let mut output = gateways::claims(tool, &key.gateway(&address, state), &self.facts)?;

        let path = Switched::path(context.machine, tool.id());
        let text = serde_json::to_string_pretty(state).map_err(|error| error.to_string())?;
        output.claims.push(Claim {
            resource: address,
            root: path.parent().unwrap_or(Path::new("")).into(),
            place: Place { path, entry: None },
            content: Content::text(&(text + "\n")),
        });
        let tools: Arc<[String]> = Arc::new([tool.id().to_owned()]);
        let wants = output.claims.into_iter().map(|mut claim| {
            context.follow_links(&mut claim.place, &mut claim.root);
            context.want(claim, &context.shared, &tools, None).map_err(|error| error.to_string())
        });
        let notices = output.notices.into_iter().map(|notice| notice.in_tool(tool.id()));
        Ok(Answer::Wants(wants.collect::<Result<_, _>>()?, notices.collect()))
    }
}
