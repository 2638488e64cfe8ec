//! What one audience receives from one version of the team.

use std::collections::{BTreeMap, HashSet};

use teamai_core::graph::{DesiredState, MachineInputs, Runs, desire};
use teamai_core::{Graph, Selection, Snapshot};
use teamai_schemas::{
    Address, Agent, Alias, Body, Kind, Resource, RuleEffect, Server, Source, Team,
};

/// One version of the team.
pub(crate) struct Side<'a> {
    pub(super) snapshot: &'a Snapshot<'a>,
    pub(super) team: &'a Team,
    pub(super) graph: Graph<'a>,
    /// Whether it has roles of its own, and not only those that the head adds.
    pub(super) has_roles: bool,
}

impl<'a> Side<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot<'a>, team: &'a Team) -> Self {
        let has_roles = team.roles.iter().any(|role| !role.source.path.is_empty());
        Self { snapshot, team, graph: Graph::new(team), has_roles }
    }

    /// Where a resource is defined, from the top of the repo.
    pub(super) fn source(&self, resource: &Resource) -> Source {
        let prefix = if resource.is_built_in() { "" } else { &self.snapshot.prefix };
        let path = format!("{prefix}{}", resource.source.path);
        Source { path, ..resource.source.clone() }
    }
}

/// A resource as it is delivered, with all that its form in a tool depends on.
#[derive(Clone)]
pub(super) struct Item<'a> {
    pub(super) side: &'a Side<'a>,
    pub(super) resource: &'a Resource,
    pub(super) filled: Filled<'a>,
    pub(super) runs: Option<Runs>,
}

/// What other resources add to an item.
#[derive(Clone, PartialEq)]
pub(super) enum Filled<'a> {
    Nothing,
    /// An agent's alias, if it has one that is active.
    Alias(Option<&'a Alias>),
    /// With the team's variables filled in.
    Server(Server),
    /// The joined text, and each file of it with its path.
    Texts(String, Vec<(&'a str, &'a str)>),
    /// What can take its place in a tool: a command's namesake or alias, or the stricter permissions.
    Rivals(Vec<Address>),
}

impl<'a> Item<'a> {
    /// A resource as it is written, for no audience.
    pub(super) fn alone(side: &'a Side<'a>, resource: &'a Resource) -> Self {
        let (filled, runs) = match &resource.body {
            Body::Server(server) => {
                (Filled::Server(server.clone()), Runs::of_server(&server.transport))
            }
            Body::Instructions(text) => {
                (Filled::Texts(text.clone(), vec![(&resource.source.path, text)]), None)
            }
            _ => (Filled::Nothing, None),
        };
        Self { side, resource, filled, runs }
    }

    pub(super) fn tool_filter(&self) -> Option<&teamai_schemas::ToolFilter> {
        self.side.team.tool_filter(self.resource)
    }

    /// What teamai's own agent is told when this permission applies.
    pub(super) fn message(&self) -> Option<&String> {
        self.side.team.rule_messages.get(&self.resource.address)
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        let places = |item: &Self| {
            let settings = &item.side.team.settings;
            (&settings.tool_paths, &settings.docs_dir, settings.git_exclude)
        };
        self.resource.body == other.resource.body
            && self.filled == other.filled
            && self.tool_filter() == other.tool_filter()
            && self.message() == other.message()
            && places(self) == places(other)
    }
}

/// All that one audience receives from one version.
pub(super) struct Received<'a> {
    pub(super) side: &'a Side<'a>,
    pub(super) selection: Selection<'a>,
    pub(super) desire: DesiredState<'a>,
    pub(super) items: BTreeMap<Address, Item<'a>>,
}

impl<'a> Received<'a> {
    /// Assumes a member who has every program and secret, and no aliases of their own.
    pub(super) fn new(
        side: &'a Side<'a>,
        selection: Selection<'a>,
        has_copy: &dyn Fn(&Address) -> bool,
    ) -> Self {
        let host = MachineInputs {
            has_variable: &|_| true,
            overrides: &|_| false,
            has_program: &|_| true,
            has_copy,
            aliases: Default::default(),
        };
        let mut desire = desire(&selection, host);
        let delivery = &desire.delivery;
        let passed: HashSet<&Address> = (delivery.resources.iter().map(|it| &it.address))
            .chain(delivery.env.variables.iter().map(|(address, _)| *address))
            .chain(delivery.env.secrets.iter().map(|(address, _)| *address))
            .collect();
        let mut items: BTreeMap<Address, Item<'a>> = BTreeMap::new();
        for resource in selection.delivered().filter(|r| desire.holds.of(&r.address).is_none()) {
            let address = &resource.address;
            let filled = match &resource.body {
                Body::Alias(_) => None,
                Body::Package(_) | Body::Profile(_) => Some(Filled::Nothing),
                Body::Server(_) => (delivery.servers.iter().find(|(own, _)| own == address))
                    .map(|(_, server)| Filled::Server(server.clone())),
                Body::Instructions(text) => {
                    let part = (resource.source.path.as_str(), text.as_str());
                    if let Some(Filled::Texts(_, parts)) =
                        items.get_mut(address).map(|it| &mut it.filled)
                    {
                        parts.push(part);
                        continue;
                    }
                    (delivery.instructions.iter().find(|(own, _)| own == address))
                        .map(|(_, joined)| Filled::Texts(joined.clone(), vec![part]))
                }
                _ if !passed.contains(address) => None,
                Body::Agent(Agent { model: Some(name), .. }) if delivery.models.is_alias(name) => {
                    Some(Filled::Alias(delivery.models.team.get(name.as_str()).copied()))
                }
                Body::Command(command) => {
                    let skill = Some(Address::new(Kind::Skill, address.name()))
                        .filter(|it| passed.contains(it));
                    let model = command.fields.get("model").and_then(|model| model.as_str());
                    let alias = model.filter(|name| delivery.models.is_alias(name));
                    let alias = alias.map(|name| Address::new(Kind::Alias, name));
                    Some(Filled::Rivals(skill.into_iter().chain(alias).collect()))
                }
                Body::Permission(rule) if rule.effect != RuleEffect::Deny => {
                    let limits = delivery.resources.iter().filter(|other| {
                        matches!(&other.body, Body::Permission(it) if it.effect > rule.effect && it.overlaps(rule))
                    });
                    Some(Filled::Rivals(limits.map(|it| it.address.clone()).collect()))
                }
                _ => Some(Filled::Nothing),
            };
            if let Some(filled) = filled {
                let runs = desire.runs.remove(address);
                items.insert(address.clone(), Item { side, resource, filled, runs });
            }
        }
        Self { side, selection, desire, items }
    }

    pub(super) fn holds(&self, address: &Address) -> bool {
        self.desire.holds.of(address).is_some()
    }

    /// Why the team's policy keeps a selected resource from everyone.
    pub(super) fn refusal(&self, address: &Address) -> Option<String> {
        let mut notices = self.desire.notices.iter();
        let skip = notices.find(|n| n.skipped && n.resource.as_ref() == Some(address));
        skip.map(|notice| notice.message.clone())
    }
}
