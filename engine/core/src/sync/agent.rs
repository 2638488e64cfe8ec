//! What the built-in agent takes from the team. It reads the last fetched commit, so it needs no
//! apply, and it writes nothing.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use teamai_base::{Error, Machine, Result};
use teamai_plans::{Approval, Reason};
use teamai_providers::Delivery;
use teamai_schemas::{
    Address, Agent, Alias, Anchor, BlobId, Blobs, Body, Hook, Kind, Limit, Mode, Permission,
    Problem, Rule, RuleEffect, Server, Skill, Subject, ToolFilter,
};

use super::models::catalog::Catalog;
use crate::graph::{DesiredState, Graph, Selection};
use crate::install::{Approvals, Install, Values};
use crate::ledger::Ledger;
use crate::plan::{Consent, PlanContext, inject_command, kind_of, unpinned};
use crate::repo::{Revision, Store};

/// The tools whose entries of an alias the built-in agent borrows.
const ALIAS_KEYS: [&str; 2] = ["claude", "codex"];

/// What the built-in agent takes from the team. It is empty where no team is joined.
#[derive(Default)]
pub struct AgentResources {
    /// The install that governs the directory.
    pub install: Option<Install>,
    pub skills: BTreeMap<String, Skill>,
    pub rules: BTreeMap<String, Rule>,
    /// The culture text and the `claudemd/` files.
    pub instructions: Vec<String>,
    pub agents: BTreeMap<String, Agent>,
    /// For each alias, its model for Claude Code and for Codex: one for each wire format.
    pub aliases: BTreeMap<String, [Option<String>; 2]>,
    /// The same aliases, each with its model for every tool that it names.
    pub tool_aliases: BTreeMap<String, Alias>,
    pub hooks: Vec<(String, Hook)>,
    pub servers: Vec<TeamServer>,
    pub policy: TeamPolicy,
    /// The team's variables, with the member's own values in their place.
    pub variables: BTreeMap<String, String>,
    /// The same as the team has written them, with those that wait for the member.
    pub declared: BTreeMap<String, String>,
    /// The declared secrets that have a value.
    pub secrets: BTreeMap<String, String>,
    /// The model profiles.
    pub catalog: Option<Catalog>,
    /// What is left out, and why.
    pub warnings: Vec<String>,
    clones: Vec<PathBuf>,
}

/// One of the team's MCP servers, ready for the built-in agent to start.
#[derive(Clone)]
pub struct TeamServer {
    pub name: String,
    /// With every variable and secret filled in.
    pub server: Server,
    pub filter: ToolFilter,
}

/// The team's `permissions.yaml`, and in a workspace those of the scopes around it too.
#[derive(Clone, Debug, Default)]
pub struct TeamPolicy {
    pub rules: Vec<Permission>,
    pub max_mode: Option<Mode>,
    limits: BTreeMap<Limit, u64>,
    messages: BTreeMap<Address, String>,
}

impl TeamPolicy {
    /// What the team wants said when this rule applies.
    pub fn message(&self, rule: &Permission) -> Option<&str> {
        let address = Address::new(Kind::Permission, &format!("{}.{rule}", rule.effect.key()));
        self.messages.get(&address).map(String::as_str)
    }

    pub fn limit(&self, limit: Limit) -> Option<u64> {
        self.limits.get(&limit).copied()
    }

    /// For the limits that are switches, which are off unless the team says otherwise.
    pub fn allows(&self, limit: Limit) -> bool {
        self.limit(limit).is_some_and(|value| value > 0)
    }

    /// What another team allows does not loosen this one.
    fn add(&mut self, body: &Body, may_loosen: bool) {
        match body {
            Body::Permission(rule) if may_loosen || rule.effect != RuleEffect::Allow => {
                self.rules.push(rule.clone());
            }
            Body::MaxMode(mode) => self.max_mode = Some(self.max_mode.unwrap_or(*mode).min(*mode)),
            &Body::Limit(limit, value) if may_loosen || !limit.is_switch() || value == 0 => {
                let known = self.limits.entry(limit).or_insert(value);
                *known = value.min(*known);
            }
            _ => {}
        }
    }
}

/// The rule of a project around the agent's own, with its path starting at that project's `root`.
fn from_root(rule: Permission, root: &Path) -> Vec<Permission> {
    let (Subject::Read(path) | Subject::Edit(path)) = &rule.subject else { return vec![rule] };
    let mut glob = String::new();
    for part in root.components().filter(|part| matches!(part, Component::Normal(_))) {
        for letter in part.as_os_str().to_string_lossy().chars() {
            glob.extend("*?[]{}!\\".contains(letter).then_some('\\').into_iter().chain([letter]));
        }
        glob.push('/');
    }
    let rooted = Permission::parse(rule.effect, &format!("{}(//{glob}{})", rule.tool(), path.glob));
    match (path.anchor, rooted) {
        (Anchor::Project, Ok(rooted)) => vec![rooted],
        (Anchor::Directory, Ok(rooted)) => vec![rule, rooted],
        _ => vec![rule],
    }
}

impl AgentResources {
    /// Fails if the team's policy or hooks cannot be read: running without them is not safe.
    pub fn here(machine: &Machine) -> Result<Self> {
        let install = match Install::find(machine) {
            Err(Error::NotJoined) => return Ok(Self::default()),
            found => found?,
        };
        let mut resources = Self::default();
        resources.add(machine, &install, true, true)?;
        // The agent's own root may be a checkout or a folder below the project's.
        let here = teamai_base::real_path(&machine.cwd);
        if let Some(workspace) = install.workspace.as_ref().filter(|it| it.root != here) {
            let limits =
                resources.policy.rules.iter().filter(|rule| rule.effect != RuleEffect::Allow);
            let mut rooted: Vec<_> =
                limits.flat_map(|it| from_root(it.clone(), &workspace.root)).collect();
            rooted.retain(|rule| !resources.policy.rules.contains(rule));
            resources.policy.rules.extend(rooted);
        }
        // As in every other tool, the guards of the scopes around a project hold in it too.
        for outer in Install::enclosing(machine).into_iter().rev() {
            let (outer, known) = (outer?, resources.policy.rules.len());
            let inherits = outer.workspace.is_none() && install.inherits();
            resources.add(machine, &outer, false, inherits)?;
            if let Some(workspace) = &outer.workspace {
                let rules = resources.policy.rules.split_off(known).into_iter();
                let rooted = rules.flat_map(|rule| from_root(rule, &workspace.root));
                resources.policy.rules.extend(rooted);
            }
        }
        Ok(Self { install: Some(install), ..resources })
    }

    /// A file of one of the skills.
    pub fn read(&self, blob: &BlobId) -> Result<Vec<u8>> {
        let read =
            |clone: &PathBuf| Store::open(clone)?.blobs()?.read(blob).map_err(Error::damaged_clone);
        let mut results = self.clones.iter().map(read);
        let first = results.next().unwrap_or(Err(Error::NotJoined));
        first.or_else(|error| results.find(Result::is_ok).unwrap_or(Err(error)))
    }

    /// What is there already comes first. Without `texts`, only guards are taken.
    fn add(&mut self, machine: &Machine, install: &Install, own: bool, texts: bool) -> Result<()> {
        let store = install.store()?;
        let mut revision = Revision::read(&store, store.head()?)?;
        let context = PlanContext::new(machine, install, &[]);
        let mut consent = Consent::open(&context, &store, None)?;
        let baseline = consent.baseline(&store);
        consent.restrain_settings(&baseline, &mut revision.team);
        let graph = Graph::new(&revision.team);
        let mut selection = install.select(machine, &graph, &revision.team);
        consent.restrain(&baseline, &revision.commit, &graph, &mut selection);
        let mut desired = context.desire(&selection, &|_| false);
        if let Some(problem) = desired.problems.iter().find(|problem| is_about_guards(problem)) {
            return Err(Box::new(problem.clone()).into());
        }
        super::single_repo::withhold(install, &mut desired);
        let errors = desired.problems.iter().filter(|problem| problem.is_error());
        self.warnings.extend(errors.map(ToString::to_string));
        if own {
            for notice in desired.notices.iter().filter(|notice| notice.skipped) {
                let server = notice.resource.iter().filter(|it| it.kind() == Kind::Mcp);
                self.warnings
                    .extend(server.map(|it| format!("{it} is left out: {}", notice.message)));
            }
            let variables = desired.delivery.env.variables.iter();
            self.declared =
                variables.map(|(it, value)| (it.name().into(), (*value).into())).collect();
        }
        consent.hold_foreign(&mut desired);
        consent.bind_values(&selection, &mut desired);
        for Approval { resource, what, .. } in consent.approvals.iter().filter(|_| own) {
            self.warnings.push(format!("{resource} waits for `teamai approve` ({what})"));
        }
        self.withhold_code(&context, &selection, &mut desired);
        self.clones.push(install.clone.clone());

        // Whatever else a clone is not yet trusted with, it may restrict the agent.
        for it in selection.delivered() {
            let waits = desired.holds.of(&it.address) == Some(Reason::NeedsApproval);
            self.policy.add(&it.body, own && install.agreed() && !waits);
        }
        self.policy.messages.extend(revision.team.rule_messages.clone());
        let hooks_are_on = !machine.switched_on("TEAMAI_HOOKS_DISABLED");
        for resource in desired.delivery.resources.iter().filter(|it| !it.is_built_in()) {
            let name = resource.address.name().to_owned();
            let is_new = |hooks: &[(String, Hook)]| hooks.iter().all(|(id, _)| *id != name);
            match &resource.body {
                Body::Hook(hook) if hooks_are_on && hook.tools.is_none() && is_new(&self.hooks) => {
                    self.hooks.push((name, hook.clone()));
                }
                _ if !texts => {}
                Body::Skill(skill) => _ = self.skills.entry(name).or_insert_with(|| skill.clone()),
                Body::Rule(rule) => _ = self.rules.entry(name).or_insert_with(|| rule.clone()),
                Body::Agent(agent) if agent.targets.is_none() => {
                    self.agents.entry(name).or_insert_with(|| agent.clone());
                }
                _ => {}
            }
        }
        if own {
            self.add_own(
                &Values::of(machine, &install.remote)?,
                &selection,
                &desired.delivery,
                &machine.home,
            );
            let mut catalog = Catalog::new(machine, &selection);
            // A profile on loopback needs no key, so that alone would not keep prompts from it.
            catalog.team.retain(|it| {
                install.agreed() && desired.holds.of(&it.address) != Some(Reason::NeedsApproval)
            });
            self.catalog = Some(catalog);
        }
        Ok(())
    }

    /// Takes what only the governing install gives: instructions, aliases, values and servers.
    fn add_own(
        &mut self,
        values: &Values,
        selection: &Selection<'_>,
        delivery: &Delivery<'_>,
        home: &std::path::Path,
    ) {
        self.instructions = delivery.instructions.iter().map(|(_, text)| text.clone()).collect();
        let models = &delivery.models;
        let known = models.known.iter().copied().chain(["strong", "fast"]);
        for name in known.chain(models.member.keys().map(String::as_str)) {
            let model = |tool: &str| {
                let mut aliases =
                    models.member.get(name).into_iter().chain(models.team.get(name).copied());
                Some(aliases.find_map(|alias| alias.get(tool))?.as_ref()?.id.clone())
            };
            self.aliases.insert(name.to_owned(), ALIAS_KEYS.map(model));
            // The member's entries come last, and so replace the team's.
            let both = models.team.get(name).copied().into_iter().chain(models.member.get(name));
            let entries = both.flatten().map(|(tool, model)| (tool.clone(), model.clone()));
            self.tool_aliases.insert(name.to_owned(), entries.collect());
        }
        for (address, value) in &delivery.env.variables {
            let name = address.name().to_owned();
            match values.own_value(&name) {
                Some(own) => self.secrets.insert(name, own),
                None => self.variables.insert(name, (*value).to_owned()),
            };
        }
        for (address, _) in &delivery.env.secrets {
            let value = values.secret(address.name());
            self.secrets.extend(value.map(|value| (address.name().to_owned(), value)));
        }
        for (address, server) in delivery.servers.iter().filter(|(_, it)| it.tools.is_none()) {
            let transport = server.transport.in_home(home);
            let transport = transport.fill(|name, _| values.secret(name).unwrap_or_default());
            let resource = selection.delivered().filter(|it| it.address == *address).last();
            let filter =
                resource.and_then(|it| selection.tool_filter(it)).cloned().unwrap_or_default();
            let server = Server { transport, ..server.clone() };
            self.servers.push(TeamServer { name: address.name().to_owned(), server, filter });
        }
    }

    /// Code that a pull would hold until the member lets it through waits here too.
    fn withhold_code(
        &mut self,
        context: &PlanContext<'_>,
        selection: &Selection<'_>,
        desired: &mut DesiredState<'_>,
    ) {
        let PlanContext { machine, install, .. } = context;
        let (settings, unpinned) = (&selection.team.settings, unpinned(selection));
        let waits = |address: &Address| {
            install.config.approvals == Some(Approvals::Executables)
                || unpinned.contains_key(address)
                || inject_command(address.kind(), settings).is_some()
        };
        let mut waiting: Vec<&Address> = desired.runs.keys().filter(|it| waits(it)).collect();
        if !waiting.is_empty() {
            let lock = teamai_base::disk::lock(&machine.data().join("lock"), || {});
            let ledger =
                lock.as_ref().ok().and_then(|_| Ledger::peek(&machine.data().join("ledger.db")));
            let approved =
                ledger.and_then(|it| it.approvals(&install.id()).ok()).unwrap_or_default();
            waiting.retain(|it| approved.get(&it.to_string()) != Some(&desired.runs[*it].version));
        }
        self.warnings.extend(waiting.iter().map(|address| {
            let command = inject_command(address.kind(), settings).unwrap_or("pull");
            format!("{address} waits until you run `teamai {command}` yourself")
        }));
        let is_free =
            |address: &Address| !waiting.contains(&address) && desired.holds.of(address).is_none();
        desired.delivery.resources.retain(|resource| is_free(&resource.address));
        desired.delivery.servers.retain(|(address, _)| is_free(address));
        desired.delivery.env.variables.retain(|(address, _)| is_free(address));
        desired.delivery.env.secrets.retain(|(address, _)| is_free(address));
    }
}

fn is_about_guards(problem: &Problem) -> bool {
    problem.is_error() && matches!(kind_of(problem), None | Some(Kind::Permission | Kind::Hook))
}
