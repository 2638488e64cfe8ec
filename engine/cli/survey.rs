//! What the reporting commands start from: a plan, made offline and never applied, which knows where
//! every resource stands.

use std::collections::{BTreeMap, BTreeSet};

use teamai_core::{Graph, InstallStatus, Local, PastApply, Placement, Request, Revision};
use teamai_plans::{Action, Notice, Plan};
use teamai_schemas::{Body, redact};

use crate::prelude::*;

/// An install, its team and its plan, with the places of each resource.
pub(crate) struct Survey {
    pub(crate) install: Install,
    pub(crate) revision: Revision,
    pub(crate) plan: Plan,
    pub(crate) placements: BTreeMap<Address, Vec<Placement>>,
    pub(crate) local: Vec<Local>,
    pub(crate) standing: InstallStatus,
    pub(crate) history: Vec<PastApply>,
    machine: teamai_base::Machine,
}

impl Survey {
    pub(crate) fn take(context: &Context<'_>) -> Result<Self> {
        let install = context.install()?;
        context.locked(&install, |state| {
            let proposal = state.plan(&Request::default())?;
            let placements = proposal.placements().into_iter().map(|it| (it.resource.clone(), it));
            let placements = grouped(placements);
            let revision = proposal.revision.map_or_else(|| install.team(), Ok)?;
            Ok(Self {
                install: state.install().clone(),
                local: state.local(&revision.team.settings)?,
                standing: state.standing()?,
                history: state.history()?,
                machine: context.machine.clone(),
                plan: proposal.plan,
                placements,
                revision,
            })
        })
    }

    /// What the member's roles, projects and tags select.
    pub(crate) fn selected(&self) -> Vec<&Resource> {
        let team = &self.revision.team;
        self.install.select(&self.machine, &Graph::new(team), team).delivered().collect()
    }

    /// The same, and what stays in the tools although it is broken or clashes now.
    pub(crate) fn listed(&self) -> Vec<&Resource> {
        let mut listed = self.selected();
        let mut seen = BTreeSet::from_iter(listed.iter().map(|resource| &resource.address));
        let held = |resource: &&Resource| self.state(&resource.address) == "held";
        let others = self.revision.team.resources.iter().filter(|it| seen.insert(&it.address));
        listed.extend(others.filter(held));
        listed.sort_by_key(|resource| &resource.address);
        listed
    }

    pub(crate) fn places(&self, address: &Address) -> &[Placement] {
        self.placements.get(address).map_or(&[], Vec::as_slice)
    }

    /// The tools that hold the resource, or will after the next pull.
    pub(crate) fn tools(&self, address: &Address) -> Vec<&str> {
        let leaves =
            |place: &&Placement| matches!(place.action, Some(Action::Delete | Action::Forget));
        let tools =
            self.places(address).iter().filter(|it| !leaves(it)).flat_map(|it| it.tools.iter());
        Vec::from_iter(BTreeSet::from_iter(tools.map(String::as_str)))
    }

    /// What the plan notes about the resource.
    pub(crate) fn notices(&self, address: &Address) -> impl Iterator<Item = &Notice> {
        self.plan.notices.iter().filter(move |notice| notice.resource.as_ref() == Some(address))
    }

    /// Each tool that is served here and does not get the resource, with the reason.
    fn left_out(&self, address: &Address) -> Vec<(&str, &str)> {
        let reached = self.tools(address);
        let is_held = self.plan.incomplete() && reached.is_empty();
        let otherwise = if is_held { "held by an error" } else { "not among its tools" };
        let why = |tool| {
            let mut skips = self.notices(address).filter(|notice| notice.skipped);
            let skip = skips.find(|notice| notice.tools.is_empty() || notice.tools.contains(tool));
            skip.map_or(otherwise, |notice| notice.message.as_str())
        };
        let missing = self.plan.target.tools.iter().filter(|it| !reached.contains(&it.as_str()));
        missing.map(|tool| (tool.as_str(), why(tool))).collect()
    }

    /// `kept`, `held`, `pending`, `undelivered` or `current`.
    pub(crate) fn state(&self, address: &Address) -> &'static str {
        let places = self.places(address);
        match places.iter().filter_map(|place| place.action).max() {
            Some(Action::Keep) => "kept",
            Some(Action::Hold) => "held",
            Some(_) => "pending",
            None if places.is_empty() => "undelivered",
            None => "current",
        }
    }

    /// Prints "`label`: claude, codex" and "not in: cursor (why)", as `hooks list` and `mcp list` do.
    /// A tool counts under `label` only if it has the team's entry now.
    pub(crate) fn print_reach(&self, address: &Address, label: &str, context: &Context<'_>) {
        let line = |tool: &str| {
            let changes = self.plan.changes.iter().filter(|change| change.resource == *address);
            let changes = changes.filter(|change| change.tools.iter().any(|own| own == tool));
            match changes.max_by_key(|change| change.action).map(|it| (it.action, it.why())) {
                None | Some((Action::Adopt, _)) => (0, label, ""),
                Some((Action::Create, _)) => (1, "not yet in", "comes with the next pull"),
                Some((Action::Keep, why)) => (2, "kept in", why),
                Some((Action::Hold, why)) => (2, "held in", why),
                Some(_) => (0, label, "changes at the next pull"),
            }
        };
        let reached = self.tools(address).into_iter().map(|tool| (line(tool), tool));
        let others =
            self.left_out(address).into_iter().map(|(tool, why)| ((3, "not in", why), tool));
        for ((_, label, why), tools) in grouped(reached.chain(others)) {
            let why = clause(" (", Some(why).filter(|why| !why.is_empty()), ")");
            context.ui.line(format!("      {label}: {}{why}", tools.join(", ")));
        }
    }

    /// The same for JSON, added to `entry`.
    pub(crate) fn with_reach(&self, address: &Address, entry: Value) -> Value {
        let left_out = self.left_out(address).into_iter();
        let not_in: Value =
            left_out.map(|(tool, why)| json!({"tool": tool, "reason": why})).collect();
        let (tools, state) = (self.tools(address), self.state(address));
        extended(entry, json!({"tools": tools, "not_in": not_in, "state": state}))
    }
}

/// Variables, secrets and aliases only feed other resources, and a profile waits for a switch.
pub(crate) fn is_placed(address: &Address) -> bool {
    !matches!(address.kind(), Kind::Env | Kind::Secret | Kind::Alias | Kind::Model)
}

/// One line that describes a resource. A variable shows its value only with `reveal`.
pub(crate) fn about(resource: &Resource, reveal: bool) -> String {
    match &resource.body {
        Body::Skill(skill) => skill.description.clone(),
        Body::Agent(agent) => agent.description.clone(),
        Body::Command(command) => command.description.clone(),
        Body::Workflow(workflow) => workflow.description.clone(),
        Body::Limit(limit, value) => limit.show(*value),
        Body::MaxMode(mode) => mode.name().to_owned(),
        Body::Hook(hook) => hook.description.clone(),
        Body::Server(server) => server.description.clone().unwrap_or_default(),
        Body::Rule(rule) => rule.description.clone().unwrap_or_else(|| {
            let mut lines = rule.body.lines().map(|line| line.trim_matches(['#', ' ']));
            let first = lines.find(|line| !line.is_empty());
            redact(first.unwrap_or_default()).into_owned()
        }),
        Body::Alias(alias) => commas(
            alias.iter().filter_map(|(tool, it)| Some(format!("{tool}: {}", it.as_ref()?.id))),
        ),
        Body::Profile(profile) => format!("{}; {}", profile.name, redact(&profile.base_url)),
        Body::Secret(secret) => {
            secret.description.iter().chain(&secret.url).cloned().collect::<Vec<_>>().join("; ")
        }
        Body::Variable(value) if reveal => redact(value).into_owned(),
        Body::Variable(value) if value.chars().count() < 4 => "****".to_owned(),
        Body::Variable(value) => format!("{value:.2}****"),
        Body::Instructions(_) => resource.source.path.clone(),
        _ => String::new(),
    }
}
