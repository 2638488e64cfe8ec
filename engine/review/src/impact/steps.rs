//! Collects what members must do for a change to take effect.

use std::collections::{BTreeMap, BTreeSet};

use teamai_core::graph::{origin_of, uses};
use teamai_plans::{MemberStep, NeededSecret, TeamPlan};
use teamai_schemas::{Address, Body, Kind, Package};

use super::audiences::AudienceCase;
use super::reach::{CaseSet, Cases};
use super::received::{Filled, Item, Received};

/// By a secret's name: where to get it, and the servers that need it.
type Needed = BTreeMap<String, (Option<String>, Vec<Address>)>;
type Items<'a> = BTreeMap<Address, Item<'a>>;

/// The secrets and other steps of all audience cases.
#[derive(Default)]
pub(super) struct Steps {
    secrets: BTreeMap<String, (Option<String>, BTreeSet<Address>, CaseSet)>,
    others: BTreeMap<String, (BTreeSet<Address>, CaseSet)>,
}

impl Steps {
    /// Adds one case. `before` is what its members have, and `changed` what really differs for them.
    pub(super) fn add<'a>(
        &mut self,
        (index, case): (usize, &AudienceCase),
        before: &Items<'_>,
        [old, new]: [&Received<'_>; 2],
        changed: impl Iterator<Item = &'a Address>,
    ) {
        let mut step = |what: String, resource: Option<&Address>| {
            let (resources, cases) = self.others.entry(what).or_default();
            resources.extend(resource.cloned());
            cases.insert(index);
        };
        for (noun, id) in
            case.lost.iter().filter(|it| it.0 != "role" || new.side.team.members.is_none())
        {
            let team = new.side.team;
            let what = match if *noun == "role" { &team.roles[..] } else { &team.projects[..] } {
                [] => format!("take `{id}` out of their `config.yaml`"),
                _ => format!("choose again with `teamai {noun}s set`"),
            };
            let until = "until then their tools stay as they are";
            step(format!("{what}. The {noun} `{id}` is gone, and {until}"), None);
        }
        let (settings, mut moves_values) = (&new.side.team.settings, false);
        for address in changed {
            let [was, is] =
                [before, &new.items].map(|items| items.get(address).map(|it| &it.resource.body));
            moves_values |= matches!(address.kind(), Kind::Mcp | Kind::Agent | Kind::Env);
            let what = match (was, is) {
                _ if address.kind() == Kind::Hook && !settings.hooks_auto_apply => {
                    "run `teamai hooks inject`"
                }
                _ if address.kind() == Kind::Mcp && !settings.mcp_auto_apply => {
                    "run `teamai mcp inject`"
                }
                (Some(Body::Package(Package::Npm { .. })), None) => continue,
                _ if address.kind() == Kind::Package => "run `teamai packages`",
                (Some(Body::Profile(was)), Some(Body::Profile(is)))
                    if origin_of(&was.base_url) != origin_of(&is.base_url) =>
                {
                    "set a new key, if they use the gateway"
                }
                (was, Some(Body::Server(server))) => {
                    let had = |program| matches!(was, Some(Body::Server(it)) if it.requires.contains(program));
                    for program in server.requires.iter().filter(|program| !had(program)) {
                        step(format!("have `{program}` on their PATH"), Some(address));
                    }
                    continue;
                }
                _ => continue,
            };
            step(what.to_owned(), Some(address));
        }

        let (had, mut news) = (secrets(before), secrets(&new.items));
        news.retain(|key, _| !had.contains_key(key));
        if moves_values {
            let [was, is] = [old, new].map(|side| uses(&side.selection, &|_| false));
            let moved = is.iter().filter(|it| {
                let is_known = was.iter().any(|old| {
                    (&old.resource, &old.topic, &old.place) == (&it.resource, &it.topic, &it.place)
                });
                !is_known && it.resource.kind() != Kind::Secret && !news.contains_key(&it.topic)
            });
            for it in moved.filter(|it| new.items.contains_key(&it.resource)) {
                step(
                    "agree to where their secrets go, with `teamai approve`".into(),
                    Some(&it.resource),
                );
            }
        }
        for (key, (url, servers)) in news {
            let entry = self.secrets.entry(key).or_insert((url, BTreeSet::new(), CaseSet::new()));
            entry.1.extend(servers);
            entry.2.insert(index);
        }
    }

    /// The cases that have anything to do.
    pub(super) fn cases(&self) -> impl Iterator<Item = &CaseSet> {
        self.others.values().map(|(_, cases)| cases)
    }

    pub(super) fn finish(self, cases: Cases<'_>, plan: &mut TeamPlan) {
        for (key, (url, servers, having)) in self.secrets {
            let (needed_by, reach) = (servers.into_iter().collect(), cases.reach(&having));
            plan.secrets.push(NeededSecret { key, url, needed_by, reach });
        }
        for (what, (resources, having)) in self.others {
            let (resources, reach) = (resources.into_iter().collect(), cases.reach(&having));
            plan.steps.push(MemberStep { what, resources, reach });
        }
    }
}

/// Each value that a member must supply, with where to get it and the servers that need it.
fn secrets(items: &Items<'_>) -> Needed {
    let mut needed = Needed::new();
    for (address, item) in items {
        match (&item.resource.body, &item.filled) {
            (Body::Secret(secret), _) => {
                needed.entry(address.name().to_owned()).or_default().0 = secret.url.clone()
            }
            (_, Filled::Server(server)) => {
                for name in server.transport.variables() {
                    needed.entry(name).or_default().1.push(address.clone());
                }
            }
            _ => {}
        }
    }
    needed
}
