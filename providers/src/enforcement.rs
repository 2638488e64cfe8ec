//! Says how each deny and ask holds in each tool. `doctor` and docs/tools.md both come from here.
//!
//! It keeps no facts of its own, and reads what a delivery of the rules says:
//!
//! | The delivery has, for the rule | The rule is |
//! |---|---|
//! | A notice that skips it, or that starts with "is not enforced" | Not enforced |
//! | A claim in the applied state | Enforced through the dispatcher |
//! | Neither | Enforced by the tool's own rule |
//! | Any other notice | Enforced with that limit |
//!
//! Where the tool does not load a project's own rules, the dispatcher stands in for them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Serialize;
use teamai_documents::Entry;
use teamai_schemas::{Address, Body, Effect, Permission, Resource};

use crate::applied::OWN_ASKS;
use crate::gates::managed::SEE_DOCTOR;
use crate::gates::{rule_limit, rules_unread};
use crate::probe::in_place;
use crate::{Delivery, Facts, Output, deliver, provider};

const NOT_ENFORCED: &str = "is not enforced";

/// What enforces a rule in a tool, if anything does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EnforcedBy {
    /// By a rule in the tool's own settings.
    Enforced,
    /// By the dispatcher, and perhaps by a rule of the tool's as well.
    Dispatcher,
    NotEnforced,
}

/// How one deny or ask holds in one tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enforcement {
    pub address: Address,
    pub rule: Permission,
    pub standing: EnforcedBy,
    /// The tool's own file that holds the rule.
    pub file: Option<PathBuf>,
    /// Whether that file has it now.
    pub in_place: bool,
    /// Why it is not enforced, or else its limits.
    pub notes: Vec<String>,
}

impl Enforcement {
    /// Takes in that the tool's own rule is in a project, where it may be `unread`.
    fn limit_to_project(&mut self, unread: Option<&str>, limit: Option<&str>) {
        if unread.is_some() {
            (self.file, self.in_place) = (None, false);
        }
        match self.standing {
            EnforcedBy::Enforced if let Some(why) = unread => {
                self.standing = EnforcedBy::Dispatcher;
                self.notes = vec![format!("the call is refused, since {why}")];
            }
            EnforcedBy::Enforced => self.notes.extend(limit.map(str::to_owned)),
            _ => {}
        }
    }
}

/// For each served tool, the denies and asks among `resources`, in their order, in a session that
/// starts in `start`.
pub fn enforcement(
    resources: &[&Resource],
    facts: &Facts<'_>,
    start: &Path,
) -> BTreeMap<&'static str, Vec<Enforcement>> {
    let is_rule = |resource: &&Resource| matches!(resource.body, Body::Permission(_));
    let resources = resources.iter().copied().filter(is_rule).collect();
    let delivery = Delivery { resources, ..Delivery::default() };
    let shares = deliver(&delivery, facts);
    let of = |&tool: &&'static str| {
        let own = shares.iter().filter(|share| share.tools == [tool]).map(|share| &share.output);
        let mut rows = read(&delivery, own, facts);
        if facts.project().is_some() {
            let unread = provider(tool).and_then(|tool| rules_unread(tool, facts, start));
            rows.iter_mut().for_each(|row| row.limit_to_project(unread, rule_limit(tool)));
        }
        (tool, rows)
    };
    facts.tools.iter().map(of).collect()
}

fn read<'a>(
    delivery: &Delivery<'_>,
    outputs: impl Iterator<Item = &'a Output>,
    facts: &Facts<'_>,
) -> Vec<Enforcement> {
    let start = |(address, body): (&Address, &Body)| match body {
        Body::Permission(rule) if rule.effect != Effect::Allow => Some(Enforcement {
            address: address.clone(),
            rule: rule.clone(),
            standing: EnforcedBy::Enforced,
            file: None,
            in_place: false,
            notes: Vec::new(),
        }),
        _ => None,
    };
    let mut rows: Vec<Enforcement> = delivery.bodies().filter_map(start).collect();
    let index: HashMap<Address, usize> =
        rows.iter().map(|row| row.address.clone()).zip(0..).collect();
    for output in outputs {
        let claims: Vec<_> =
            output.claims.iter().filter(|own| index.contains_key(&own.resource)).collect();
        for (claim, is_there) in claims.iter().zip(in_place(&claims, facts)) {
            let Some(&at) = index.get(&claim.resource) else { continue };
            let stands_by = matches!(&claim.place.entry, Some(Entry::Item { array, .. }) if array == &[OWN_ASKS]);
            match claim.place.path.starts_with(facts.data) {
                true if stands_by => {}
                true => rows[at].standing = rows[at].standing.max(EnforcedBy::Dispatcher),
                false => {
                    let row = &mut rows[at];
                    let is_first = row.file.replace(claim.place.path.clone()).is_none();
                    row.in_place = is_there && (is_first || row.in_place);
                }
            }
        }
        for notice in &output.notices {
            let Some(&at) = notice.resource.as_ref().and_then(|own| index.get(own)) else {
                continue;
            };
            let (row, reason) = (&mut rows[at], notice.message.strip_prefix(NOT_ENFORCED));
            if row.standing == EnforcedBy::NotEnforced {
                continue;
            }
            if notice.skipped || reason.is_some() {
                row.standing = EnforcedBy::NotEnforced;
                row.notes.clear();
            }
            let reason = reason.map(|rest| rest.trim_start_matches([':', ',', ' ']));
            row.notes
                .push(reason.unwrap_or(&notice.message).trim_end_matches(SEE_DOCTOR).to_owned());
        }
    }
    rows
}
