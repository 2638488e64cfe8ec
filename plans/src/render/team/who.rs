//! A reach in words.

use super::{NAMED, join, join_filled, named, quoted};
use crate::{Mix, Reach, TeamPlan};

/// "`ana`, `bo` (role `backend`)", or without a roster "role `backend`".
pub(super) fn who(plan: &TeamPlan, reach: &Reach) -> String {
    let people = match reach.people {
        None => return audiences(plan, reach),
        Some(0) => return format!("{} (nobody now)", audiences(plan, reach)),
        Some(1) if reach.everyone => "1 person".to_owned(),
        Some(count) if reach.everyone || reach.names.is_empty() => format!("{count} people"),
        Some(_) => quoted(&reach.names),
    };
    let groups = Reach { members: Vec::new(), people: None, names: Vec::new(), ..reach.clone() };
    match reach.everyone {
        true => format!("everyone ({people})"),
        // They are reached as people, and not by a role.
        _ if !reach.members.is_empty() || groups == Reach::default() => people,
        _ if reach.people_with_no_role
            && !(reach.roles.is_empty() && reach.projects.is_empty()) =>
        {
            format!("{people} ({}, or no role)", audiences(plan, &groups))
        }
        _ => format!("{people} ({})", audiences(plan, &groups)),
    }
}

fn audiences(plan: &TeamPlan, reach: &Reach) -> String {
    if reach.everyone {
        return "everyone".to_owned();
    }
    let without = |all: &[String], having: &[String]| -> Vec<String> {
        all.iter().filter(|id| !having.contains(id)).cloned().collect()
    };
    let missing = [without(&plan.roles, &reach.roles), without(&plan.projects, &reach.projects)];
    let (lacking, having) = (missing.concat().len(), reach.roles.len() + reach.projects.len());
    if reach.no_role && (1..having).contains(&lacking) && having > 2 {
        let missing = [named("role", &missing[0]), named("project", &missing[1])];
        return format!("everyone except {}", join(missing.iter().flatten(), " and "));
    }
    let pairs = reach
        .combinations
        .iter()
        .map(|it| format!("role `{}` with project `{}`", it.role, it.project));
    let together = Vec::from_iter(pairs.chain(reach.mixes.iter().map(mix)));
    let more = together.len().checked_sub(NAMED).filter(|more| *more > 0);
    let (unlisted, listed): (Vec<String>, Vec<String>) =
        reach.members.iter().cloned().partition(|name| name == "*");
    let every_role =
        (reach.roles.len() > 2 && missing[0].is_empty()).then(|| "every role".to_owned());
    let parts = [
        every_role.or_else(|| named("role", &reach.roles)),
        named("project", &reach.projects),
        Some(join(together.iter().take(NAMED), "; ")),
        more.map(|more| format!("{more} more combinations")),
        named("tag", &reach.tags).map(|tags| format!("subscribers of {tags}")),
        named("member", &listed),
        unlisted.first().map(|_| "members who are not listed".to_owned()),
    ];
    let parts = join_filled(parts.iter().flatten(), "; ");
    // They get all that any role gets, so they are worth naming only when it is they alone.
    if parts.is_empty() { "members with no role".to_owned() } else { parts }
}

/// "role `a` with role `b`"
fn mix(mix: &Mix) -> String {
    let groups = [("role", &mix.roles), ("project", &mix.projects), ("tag", &mix.tags)];
    join(
        groups.iter().flat_map(|(noun, ids)| ids.iter().map(move |id| format!("{noun} `{id}`"))),
        " with ",
    )
}
