//! What a reviewer asks first: is anything dangerous, who is affected, and what must they do?

use itertools::Itertools;

use super::warnings::{heading, suspicious};
use super::{counted, join, join_filled, who};
use crate::{Risk, RiskKind, TeamPlan, TeamSummary};

/// More names than this end in a count.
const NAMED: usize = 3;

/// Each is empty where the answer is "nothing".
pub(super) struct Answers {
    pub(super) danger: String,
    pub(super) who: String,
    pub(super) steps: String,
    has_losses: bool,
}

impl Answers {
    /// `None` for a plan that changes nothing for anyone.
    pub(super) fn of(plan: &TeamPlan) -> Option<Self> {
        let risks = plan.risks.chunk_by(|a, b| heading(a.kind) == heading(b.kind));
        let danger = join(risks.map(|risks| danger(plan, risks)), "; ");
        let secrets =
            plan.secrets.iter().filter(|it| !it.reach.is_vacant()).map(|it| it.key.clone());
        let secrets =
            Some(some(secrets)).filter(|keys| !keys.is_empty()).map(|keys| format!("set {keys}"));
        let steps = plan.steps.iter().filter(|it| !it.reach.is_vacant());
        let steps =
            steps.filter_map(|step| step.what.split(". ").next()).map(str::to_owned).unique();
        let steps = join(secrets.into_iter().chain(steps), "; ");
        let reach = match plan.changes.is_empty() && plan.steps.is_empty() {
            true => &plan.risks.first()?.reach,
            false => &plan.affected,
        };
        let losing = plan.losing.as_ref().map(|it| who(plan, it));
        let who = match (who(plan, reach), losing) {
            (all, Some(some)) if all != some => format!("{all}; something is taken from {some}"),
            (all, _) => all,
        };
        // What an error holds back has not been looked at.
        let unknown =
            plan.incomplete().then(|| "not all known until the errors are fixed".to_owned());
        let danger = join_filled([danger].into_iter().chain(unknown), "; ");
        Some(Self { danger, who, steps, has_losses: plan.losing.is_some() })
    }

    /// All three in one sentence, where there is nothing to weigh or do.
    pub(super) fn quiet(&self) -> Option<String> {
        let is_quiet = self.danger.is_empty() && self.steps.is_empty() && !self.has_losses;
        is_quiet.then(|| format!("No risk found, and nothing to do. It reaches {}.", self.who))
    }

    pub(super) fn lines(&self) -> [(&'static str, &str); 3] {
        [
            ("Risks", if self.danger.is_empty() { "none found" } else { &self.danger }),
            ("Reaches", &self.who),
            ("To do", if self.steps.is_empty() { "nothing" } else { &self.steps }),
        ]
    }
}

/// "new code in `hook.guard`", for the risks under one heading.
fn danger(plan: &TeamPlan, risks: &[Risk]) -> String {
    let lead = match risks[0].kind {
        RiskKind::SuspiciousText => {
            &format!("{} in", counted(suspicious(plan).len(), "suspicious line"))
        }
        RiskKind::HiddenText => "hidden text in",
        RiskKind::Unpinned => "no fixed version in",
        RiskKind::Clash => "a clash of",
        kind if kind.runs() => "new code in",
        _ => "a wider reach in",
    };
    format!("{lead} {}", some(risks.iter().map(Risk::subject)))
}

/// "`a`, `b`, `c` and 9 more"
fn some(names: impl Iterator<Item = String>) -> String {
    let names = names.unique().collect_vec();
    let shown = if names.len() > NAMED + 1 { NAMED } else { names.len() };
    let more = (shown < names.len()).then(|| format!("{} more", names.len() - shown));
    let named = join(names[..shown].iter().map(|name| format!("`{name}`")), ", ");
    join_filled([named].into_iter().chain(more), " and ")
}

/// "1 to add, 1 to change, 0 to remove". What reaches nobody on the roster is counted only where
/// that is all there is.
pub(super) fn totals(plan: &TeamPlan) -> String {
    let felt = TeamSummary::of(plan.changes.iter().filter(|change| !change.reach.is_vacant()));
    let TeamSummary { add, change, remove, rename, hold } =
        if felt == TeamSummary::default() { plan.summary } else { felt };
    let more = [(rename, "to rename"), (hold, "held")].into_iter().filter(|(count, _)| *count > 0);
    let more: String = more.map(|(count, words)| format!(", {count} {words}")).collect();
    match plan.changes[..] {
        [] if plan.incomplete() => "errors, so it cannot be applied".to_owned(),
        [] if plan.risks.len() + plan.steps.len() + plan.notices.len() + plan.unreached.len()
            == 0 =>
        {
            "no changes".to_owned()
        }
        [] => "no resource changes, but see below".to_owned(),
        _ => format!("{add} to add, {change} to change, {remove} to remove{more}"),
    }
}
