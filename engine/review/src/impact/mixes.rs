//! Finds the sets of roles, projects and tags that get something only together, such as a server
//! from one role whose command is a variable from another.

use std::collections::BTreeSet;

use itertools::Itertools;
use teamai_core::graph::definitions;
use teamai_plans::Mix;
use teamai_schemas::{Address, Body, Kind, Problem, Source};

use super::audiences::tags;
use super::received::Side;

const MOST_MIXES: usize = 10_000;

/// The smallest first. A role with a project is left out, since each such pair is planned anyway.
pub(super) fn of(sides: [&Side<'_>; 2]) -> Result<Vec<Mix>, Box<Problem>> {
    let may_depend = |address: &&Address| match address.kind() {
        Kind::Hook | Kind::Mcp | Kind::Agent => true,
        Kind::Rule => {
            sides.iter().map(|it| it.team.tags.rules.get(address.name())).all_equal_value().is_err()
        }
        _ => false,
    };
    let addresses = sides.iter().flat_map(|side| &side.team.resources).map(|it| &it.address);
    let mut mixes = BTreeSet::new();
    for address in addresses.filter(may_depend).unique() {
        let mut joined = BTreeSet::from([Mix::default()]);
        for choices in factors(address, sides) {
            let pairs = joined.iter().cartesian_product(&choices).take(MOST_MIXES);
            joined.extend(pairs.map(|(some, more)| union(some, more)).collect_vec());
        }
        mixes.append(&mut joined);
        if mixes.len() >= MOST_MIXES {
            let message = format!(
                "{address} can differ for over {MOST_MIXES} sets of roles and projects, which is too many to review"
            );
            let help = "let it depend on the variables of fewer namespaces";
            return Err(Problem::error(Source::file("manifest/roles.yaml"), message, help).into());
        }
    }
    let size = |mix: &Mix| mix.roles.len() + mix.projects.len() + mix.tags.len();
    mixes.retain(|mix| {
        size(mix) > 1 && (mix.roles.len(), mix.projects.len(), mix.tags.len()) != (1, 1, 0)
    });
    Ok(mixes.into_iter().sorted_by_key(size).collect())
}

/// For the resource and for each thing that it depends on, the groups that can supply it.
fn factors(address: &Address, sides: [&Side<'_>; 2]) -> Vec<BTreeSet<Mix>> {
    let role = |id: &String| Mix { roles: vec![id.clone()], ..Mix::default() };
    let reaching = |address: &Address| {
        let audiences = sides.iter().flat_map(|side| {
            definitions(side.team, address).map(|index| side.graph.reached_by(index))
        });
        let mut groups = BTreeSet::new();
        for audience in audiences {
            groups.extend(audience.roles.iter().map(role));
            groups.extend(
                audience
                    .projects
                    .into_iter()
                    .map(|id| Mix { projects: vec![id], ..Mix::default() }),
            );
        }
        groups
    };
    let own = sides.iter().flat_map(|side| &side.team.resources[definitions(side.team, address)]);
    let limits = own.filter_map(|resource| match &resource.body {
        Body::Hook(hook) => hook.roles.as_ref(),
        Body::Server(server) => server.roles.as_ref(),
        _ => None,
    });
    let limits = match address.kind() {
        Kind::Rule => {
            let all = tags(sides.map(|side| side.team)).into_iter();
            all.map(|tag| Mix { tags: vec![tag.clone()], ..Mix::default() }).collect()
        }
        _ => limits.flatten().map(role).collect(),
    };
    let required = sides.iter().flat_map(|side| side.graph.required_by(address));
    // Two variables that the same groups define come from one group, or else they clash.
    let required = required.map(|it| reaching(&it)).unique();
    [reaching(address), limits].into_iter().chain(required).collect()
}

fn union(some: &Mix, more: &Mix) -> Mix {
    let both =
        |of: fn(&Mix) -> &Vec<String>| of(some).iter().merge(of(more)).dedup().cloned().collect();
    Mix {
        roles: both(|it| &it.roles),
        projects: both(|it| &it.projects),
        tags: both(|it| &it.tags),
    }
}
