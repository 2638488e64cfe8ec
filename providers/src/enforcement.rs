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
use teamai_plans::{Notice, Place};
use teamai_schemas::{Address, Body, Permission, Resource, RuleEffect};

use crate::applied::is_own_ask;
use crate::gates::managed::SEE_DOCTOR;
use crate::gates::{rule_limit, rules_unread};
use crate::probe::in_place;
use crate::{Delivery, Facts, ToolOutput, deliver, provider};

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
    /// Takes in one claim for the rule, and whether its place holds it now.
    fn add_claim(&mut self, place: &Place, is_there: bool, facts: &Facts<'_>) {
        if !place.path.starts_with(facts.data) {
            let is_first = self.file.replace(place.path.clone()).is_none();
            self.in_place = is_there && (is_first || self.in_place);
        } else if !is_own_ask(place) {
            self.standing = self.standing.max(EnforcedBy::Dispatcher);
        }
    }

    /// Takes in one notice on the rule. The first that says it is not enforced stands alone.
    fn add_notice(&mut self, notice: &Notice) {
        if self.standing == EnforcedBy::NotEnforced {
            return;
        }
        let reason = notice.message.strip_prefix(NOT_ENFORCED);
        if notice.skipped || reason.is_some() {
            (self.standing, self.notes) = (EnforcedBy::NotEnforced, Vec::new());
        }
        let note = reason.map_or(&*notice.message, |rest| rest.trim_start_matches([':', ',', ' ']));
        self.notes.push(note.trim_end_matches(SEE_DOCTOR).to_owned());
    }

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
    let outputs = deliver(&delivery, facts);
    let row = |(address, body): (&Address, &Body)| {
        let Body::Permission(rule) = body else { return None };
        let (address, rule, standing) = (address.clone(), rule.clone(), EnforcedBy::Enforced);
        Some(Enforcement { address, rule, standing, file: None, in_place: false, notes: vec![] })
    };
    let rows = delivery.bodies().filter_map(row).filter(|row| row.rule.effect != RuleEffect::Allow);
    let rows = Vec::from_iter(rows);
    let of = |&tool: &&'static str| {
        let mut rows = rows.clone();
        let mut by_address: HashMap<_, _> =
            rows.iter_mut().map(|it| (it.address.clone(), it)).collect();
        for ToolOutput { output, .. } in outputs.iter().filter(|own| own.tools == [tool]) {
            let claims = output.claims.iter().filter(|own| by_address.contains_key(&own.resource));
            let claims = Vec::from_iter(claims);
            for (claim, is_there) in claims.iter().zip(in_place(&claims, facts)) {
                let row = by_address.get_mut(&claim.resource);
                row.into_iter().for_each(|row| row.add_claim(&claim.place, is_there, facts));
            }
            for notice in &output.notices {
                let row = notice.resource.as_ref().and_then(|own| by_address.get_mut(own));
                row.into_iter().for_each(|row| row.add_notice(notice));
            }
        }
        if facts.project().is_some() {
            let unread = provider(tool).and_then(|tool| rules_unread(tool, facts, start));
            rows.iter_mut().for_each(|row| row.limit_to_project(unread, rule_limit(tool)));
        }
        (tool, rows)
    };
    facts.tools.iter().map(of).collect()
}
