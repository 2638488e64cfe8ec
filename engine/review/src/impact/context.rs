//! Estimates what a resource adds to every session's context.

use teamai_schemas::{Body, Resource};

use super::received::{Filled, Item};

/// Tokenizers differ, and none is bundled. Four ASCII characters, or one of any other script,
/// count as a token.
fn estimate(text: &str) -> i64 {
    let quarters: i64 = text.trim().chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum();
    (quarters + 2) / 4
}

/// Tools load the body of a skill, an agent or a rule with `paths:` only when it is needed.
pub(super) fn always_on(resource: &Resource) -> i64 {
    let listed = |description| estimate(resource.address.name()) + estimate(description);
    match &resource.body {
        Body::Rule(rule) if rule.paths.is_empty() => estimate(&rule.body),
        Body::Instructions(text) => estimate(text),
        Body::Skill(skill) => listed(&skill.description),
        Body::Agent(agent) => listed(&agent.description),
        _ => 0,
    }
}

pub(super) fn tokens(item: &Item<'_>) -> i64 {
    match &item.filled {
        Filled::Texts(_, parts) => parts.iter().map(|(_, text)| estimate(text)).sum(),
        _ => always_on(item.resource),
    }
}
