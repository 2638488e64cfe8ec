//! From a selection to a delivery: applies the team's policy, and decides what must be held back.
//!
//! Nothing here looks at a disk, so a member's plan and a plan for a whole team can share it.

pub(crate) mod code;
pub(crate) mod policy;
pub(crate) mod uses;

use std::collections::{BTreeMap, HashSet};

use teamai_plans::{Notice, Reason};
use teamai_providers::{Delivery, Links};
use teamai_schemas::{
    About, Address, Alias, Axis, Body, Kind, Problem, Secret, Server, Transport,
    is_reserved_variable,
};

use self::code::Runs;
use super::select::{Selection, Verdict};

/// What a delivery depends on, besides the team.
pub struct MachineInputs<'a> {
    pub has_variable: &'a dyn Fn(&str) -> bool,
    /// Whether the member has their own value for one of the team's variables.
    pub overrides: &'a dyn Fn(&str) -> bool,
    pub has_program: &'a dyn Fn(&str) -> bool,
    /// Whether anything of this name was delivered before.
    pub has_copy: &'a dyn Fn(&Address) -> bool,
    /// The member's own model aliases, and what is wrong with them.
    pub aliases: (BTreeMap<String, Alias>, Vec<Problem>),
}

/// What must stay as it is on the machine, and why.
#[derive(Clone, Debug, Default)]
pub struct Blocked {
    pub kinds: BTreeMap<Kind, Reason>,
    pub resources: BTreeMap<Address, Reason>,
}

impl Blocked {
    pub fn of(&self, address: &Address) -> Option<Reason> {
        self.resources.get(address).or(self.kinds.get(&address.kind())).copied()
    }

    /// Whether anything of this kind is held.
    pub(crate) fn touch(&self, kind: Kind) -> bool {
        self.kinds.contains_key(&kind)
            || self.resources.keys().any(|address| address.kind() == kind)
    }

    fn broken(&mut self, kinds: &[Kind]) {
        self.kinds.extend(kinds.iter().map(|&kind| (kind, Reason::Broken)));
    }
}

/// What the providers are to deliver to one member, and what is held back.
#[derive(Default)]
pub struct DesiredState<'a> {
    pub delivery: Delivery<'a>,
    pub holds: Blocked,
    /// Each delivered resource that runs code.
    pub runs: BTreeMap<Address, Runs>,
    pub notices: Vec<Notice>,
    pub problems: Vec<Problem>,
}

/// Applies the team's policy to a selection, on one host.
pub fn desire<'a>(selection: &Selection<'a>, host: MachineInputs<'_>) -> DesiredState<'a> {
    let team = selection.team;
    let problems = [&selection.problems[..], &host.aliases.1].concat();
    let mut holds = unreadable(selection, host.has_copy);
    if host.aliases.1.iter().any(Problem::is_error) {
        holds.broken(&[Kind::Alias]);
    }
    let mut desired = DesiredState { holds, problems, ..DesiredState::default() };
    if !desired.holds.kinds.contains_key(&Kind::Builtin) {
        for (noun, id) in &selection.unknown {
            let message = format!("the team has no {noun} `{id}`, so it is ignored");
            desired.notices.push(Notice::new(message));
        }
    }
    desired.delivery.builtins = team.builtins.clone();
    desired.delivery.models.member = host.aliases.0.clone();
    let aliases = team.resources.iter().filter(|resource| resource.address.kind() == Kind::Alias);
    desired.delivery.models.known = aliases.map(|alias| alias.address.name()).collect();

    desired.notices.extend(selection.remarks.iter().map(Notice::new));
    for (address, between) in &selection.contested {
        desired.holds.resources.insert(address.clone(), Reason::Contested);
        desired.skip(address, format!("{between} set it differently, so it stays as it is"));
    }
    let mut off = selection.with(|verdict| verdict == Verdict::RecallOff);
    if let Some(own) = off.find(|resource| !resource.is_built_in()) {
        desired.skip(&own.address, selection.recall.why_off());
    }
    let declared =
        selection.with(|verdict| matches!(verdict, Verdict::Delivered | Verdict::Unusable));
    let secrets = declared.filter(|it| it.address.kind() == Kind::Secret);
    let secrets: HashSet<&str> = secrets.map(|it| it.address.name()).collect();

    for resource in selection.delivered() {
        let address = &resource.address;
        let is_held_skill = |skill: Address| {
            desired.holds.of(&skill).is_some() && !super::definitions(team, &skill).is_empty()
        };
        match &resource.body {
            Body::Agent(agent) if agent.model.is_some() && desired.holds.touch(Kind::Alias) => {
                desired.hold(address)
            }
            // Some tools would put it where the held skill is.
            Body::Command(_) if is_held_skill(Address::new(Kind::Skill, address.name())) => {
                desired.hold(address)
            }
            _ if desired.holds.of(address).is_some() => {}
            Body::Alias(alias) => _ = desired.delivery.models.team.insert(address.name(), alias),
            Body::Server(server) => {
                let only_ours = "`allowed_tools` and `blocked_tools` bind only teamai's own agent; a deny in permissions.yaml binds every tool";
                let filter = team.tool_filter(resource);
                desired.notices.extend(filter.map(|_| Notice::on(address, only_ours)));
                desired.add_server(address, server, selection, &host);
            }
            Body::Hook(hook)
                if team.settings.require_team_scripts
                    && !policy::runs_a_team_script(&hook.command) =>
            {
                desired.skip(address, policy::ONLY_TEAM_SCRIPTS);
            }
            Body::Variable(_) | Body::Secret(_) if is_reserved_variable(address.name()) => {
                desired.skip(address, "the name is reserved, since it controls the shell");
            }
            // A key in both files is a secret, and its value in the repo is ignored.
            Body::Variable(_) if secrets.contains(address.name()) => {}
            Body::Variable(value) => {
                desired.runs.extend(Runs::of(resource).map(|runs| (address.clone(), runs)));
                desired.delivery.env.variables.push((address, value));
            }
            Body::Secret(secret) => desired.delivery.env.secrets.push((address, secret)),
            Body::Instructions(_) => {}
            _ if let Some(why) = policy::embedded_refusal(resource, &team.settings) => {
                desired.skip(address, why);
            }
            _ => {
                desired.runs.extend(Runs::of(resource).map(|runs| (address.clone(), runs)));
                desired.delivery.resources.push(resource);
            }
        }
    }
    desired.add_instructions(selection);
    desired.delivery.links = Links::of(team, &Vec::from_iter(selection.delivered()));
    desired
}

/// What the team's files may define, and cannot be read for.
pub(crate) fn unreadable(
    selection: &Selection<'_>,
    has_copy: &dyn Fn(&Address) -> bool,
) -> Blocked {
    let mut holds = Blocked::default();
    for problem in selection.problems.iter().filter(|problem| problem.is_error()) {
        match &problem.about {
            About::Team => holds.broken(Kind::ALL),
            About::Tags => holds.broken(&[Kind::Skill, Kind::Rule]),
            // Which of the variables are secrets is then unknown.
            About::List { kind: Kind::Secret, .. } => holds.broken(&[Kind::Secret, Kind::Env]),
            About::List { kind, .. } => holds.broken(&[*kind]),
            About::Resource { .. } => {}
        }
    }
    holds.resources.extend(selection.outranked.iter().map(|it| (it.clone(), Reason::Unavailable)));
    for broken in selection.with(|verdict| verdict == Verdict::Unusable) {
        let address = &broken.address;
        let mut rivals = selection.delivered().filter(|it| it.address.kind() == address.kind());
        let stand_in = rivals.find(|it| it.identity == broken.identity);
        // A broken override replaces nothing, but the root's must not take the place of its copy.
        let shadowed =
            broken.namespace.is_none() && stand_in.is_some_and(|other| !other.is_built_in());
        // Nor may it stand in for an override that may be there to limit it.
        let may_limit = matches!(address.kind(), Kind::Agent | Kind::Command | Kind::Mcp)
            && stand_in.is_some_and(|other| other.namespace.is_none() && !other.is_built_in());
        if !shadowed && (stand_in.is_none() || may_limit || has_copy(address)) {
            holds.resources.insert(address.clone(), Reason::Broken);
            let root_rule = stand_in.filter(|other| other.namespace.is_none());
            holds.resources.extend(root_rule.map(|other| (other.address.clone(), Reason::Broken)));
        }
    }
    holds
}

impl<'a> DesiredState<'a> {
    fn hold(&mut self, address: &Address) {
        self.holds.resources.insert(address.clone(), Reason::Broken);
    }

    /// Says why a resource is left out.
    pub(crate) fn skip(&mut self, address: &Address, why: impl Into<String>) {
        self.notices.push(Notice::skipping(address, why));
    }

    fn add_server(
        &mut self,
        address: &Address,
        server: &Server,
        selection: &Selection<'a>,
        host: &MachineInputs<'_>,
    ) {
        let variables = server.transport.variables();
        let held = |name: &String| {
            let held_as = |kind| self.holds.of(&Address::new(kind, name));
            held_as(Kind::Env).or_else(|| held_as(Kind::Secret))
        };
        if let Some(reason) = variables.iter().find_map(held) {
            self.holds.resources.insert(address.clone(), reason);
            return;
        }
        let body = |kind, name: &str| {
            let address = Address::new(kind, name);
            selection.delivered().find(|other| other.address == address).map(|other| &other.body)
        };
        // A member's own value travels as a secret does.
        let transport = server.transport.fill(|name, default| match default {
            Some(it) if body(Kind::Secret, name).is_some() && !(host.has_variable)(name) => {
                it.to_owned()
            }
            Some(it) => format!("${{{name}:-{it}}}"),
            None => format!("${{{name}}}"),
        });
        let transport = filled(&transport, body, host.overrides);
        for (own, tool) in [("${input:", "VS Code"), ("{file:", "OpenCode")] {
            if transport.texts().iter().any(|text| text.contains(own)) {
                let loss = format!(
                    "only {tool} fills in `{own}…}}`; write `${{NAME}}` to reach every tool"
                );
                self.notices.push(Notice::on(address, loss));
            }
        }
        let server = Server { transport, ..server.clone() };

        let absent = server.requires.iter().find(|program| !(host.has_program)(program));
        let absent = absent.map(|program| format!("needs `{program}`, which is not on your PATH"));
        if let Some(why) = policy::refusal(&server.transport, &selection.team.settings) {
            return self.skip(address, why);
        }
        let unset =
            server.transport.variables().into_iter().filter(|name| !(host.has_variable)(name));
        let unset = unset.map(|name| {
            let first = match body(Kind::Secret, &name) {
                Some(Body::Secret(Secret { url: Some(url), .. })) => {
                    format!("get one at {url} and ")
                }
                _ => String::new(),
            };
            format!("needs {name}, which is not set; {first}run `teamai env set {name}`")
        });
        // A tool started from the desktop pulls with another environment than a shell does, so an
        // entry that was written earlier stays.
        let lacking: Vec<String> = absent.into_iter().chain(unset).collect();
        if !lacking.is_empty() {
            self.holds.resources.insert(address.clone(), Reason::Unavailable);
            return lacking.into_iter().for_each(|why| self.skip(address, why));
        }
        self.runs.extend(Runs::of_server(&server.transport).map(|runs| (address.clone(), runs)));
        self.delivery.servers.push((address.clone(), server));
    }

    /// Joins the texts of one address: root files first, then each namespace in manifest order.
    fn add_instructions(&mut self, selection: &Selection<'a>) {
        let rank = |name| selection.namespaces.iter().position(|it| *it == (Axis::Knowledge, name));
        let mut texts = Vec::new();
        for it in selection.delivered().filter(|it| self.holds.of(&it.address).is_none()) {
            if let Body::Instructions(text) = &it.body
                && !text.trim().is_empty()
            {
                let rank = it.namespace.as_deref().map(rank);
                texts.push((&it.address, rank, &it.identity, text.trim()));
            }
        }
        texts.sort();
        for parts in texts.chunk_by(|a, b| a.0 == b.0).rev() {
            let joined: Vec<&str> = parts.iter().map(|part| part.3).collect();
            self.delivery.instructions.push((parts[0].0.clone(), joined.join("\n\n") + "\n"));
        }
    }
}

/// The team's value of a variable, unless it is a secret, is reserved, or the member `overrides` it.
fn team_value<'a>(
    name: &str,
    body: impl Fn(Kind, &str) -> Option<&'a Body>,
    overrides: impl Fn(&str) -> bool,
) -> Option<String> {
    let (None, Some(Body::Variable(value))) = (body(Kind::Secret, name), body(Kind::Env, name))
    else {
        return None;
    };
    (!is_reserved_variable(name) && !overrides(name)).then(|| value.clone())
}

/// With the team's value for each `${VAR}` that has one. Secrets, and variables that the member
/// `overrides`, stay references. Any other takes its default, if it has one.
pub fn filled<'a>(
    transport: &Transport,
    body: impl Fn(Kind, &str) -> Option<&'a Body>,
    overrides: impl Fn(&str) -> bool,
) -> Transport {
    transport.fill(|name, default| {
        let is_members = || overrides(name) || body(Kind::Secret, name).is_some();
        let default = || default.filter(|_| !is_members()).map(str::to_owned);
        team_value(name, &body, &overrides)
            .or_else(default)
            .unwrap_or_else(|| format!("${{{name}}}"))
    })
}
