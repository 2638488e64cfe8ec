//! The risks of a plan, grouped for reading.

use std::collections::BTreeMap;

use itertools::Itertools;
use teamai_schemas::Kind;

use super::{around, mark, quoted, who};
use crate::{Risk, RiskKind, TeamPlan};

/// The heading under which a kind of risk is listed. Kinds of one heading sort together.
pub(super) fn heading(kind: RiskKind) -> &'static str {
    match kind {
        RiskKind::SuspiciousText => "Suspicious text",
        RiskKind::HiddenText => "Hidden text",
        RiskKind::Unpinned => "No fixed version",
        RiskKind::Clash => "Clashes",
        kind if kind.runs() => "Runs on members' machines",
        _ => "Reaches further than before",
    }
}

/// Each suspicious line once: its place, what it does, and the line. A line with several reasons
/// comes first, and then one whose reason is rare, so that a flood of one kind cannot bury it.
pub(super) fn suspicious(plan: &TeamPlan) -> Vec<[String; 3]> {
    let all = plan.risks.iter().filter(|risk| risk.kind == RiskKind::SuspiciousText);
    let all = all.unique_by(|risk| (&risk.source, &risk.code)).collect_vec();
    let alike = all.iter().counts_by(|risk| &risk.message);
    let place =
        |risk: &Risk| risk.source.as_ref().map_or_else(|| risk.subject(), ToString::to_string);
    let places = all.iter().map(|risk| (&risk.code, place(risk))).into_group_map();
    let line = |risk: &&Risk| {
        let elsewhere = around(" (also at ", &quoted(&places[&risk.code][1..]), ")");
        [place(risk), risk.message.clone() + &elsewhere, risk.code.clone().unwrap_or_default()]
    };
    let gravity = |risk: &&&Risk| {
        (std::cmp::Reverse(risk.message.matches(';').count()), alike[&risk.message])
    };
    all.iter().unique_by(|risk| &risk.code).sorted_by_key(gravity).map(line).collect()
}

/// One risk, or the scripts of several skills that fare alike.
pub(super) struct Warning<'a> {
    pub(super) risks: Vec<&'a Risk>,
    /// "+ hook.guard" or "+ 12 skills"
    pub(super) subject: String,
    /// "everyone; before each Bash call"
    pub(super) words: String,
}

impl Warning<'_> {
    pub(super) fn names(&self) -> Vec<&str> {
        self.risks.iter().filter_map(|risk| Some(risk.resource.as_ref()?.name())).collect()
    }
}

/// The other risks, under their headings.
pub(super) fn warnings(plan: &TeamPlan, fold: bool) -> Vec<(&'static str, Vec<Warning<'_>>)> {
    let mut sections = Vec::new();
    let headed = plan.risks.chunk_by(|a, b| heading(a.kind) == heading(b.kind));
    for risks in headed.filter(|risks| risks[0].kind != RiskKind::SuspiciousText) {
        let mut alike: BTreeMap<_, Vec<&Risk>> = BTreeMap::new();
        for (index, risk) in risks.iter().enumerate() {
            let skill = risk.resource.as_ref().is_some_and(|own| own.kind() == Kind::Skill);
            let apart =
                if fold && skill && risk.kind == RiskKind::Script { usize::MAX } else { index };
            alike
                .entry((risk.reach.is_vacant(), apart, risk.action, &risk.reach))
                .or_default()
                .push(risk);
        }
        let mut warnings = Vec::new();
        for risks in alike.into_values() {
            let (mark, whom) = (mark(risks[0].action), who(plan, &risks[0].reach));
            if risks.len() > 2 {
                let subject = format!("{mark} {}", Kind::Skill.counted(risks.len()));
                let words = format!("{whom}; the agent may run their scripts");
                warnings.push(Warning { risks, subject, words });
                continue;
            }
            for risk in risks {
                let (subject, words) =
                    (format!("{mark} {}", risk.subject()), format!("{whom}; {}", risk.message));
                warnings.push(Warning { risks: vec![risk], subject, words });
            }
        }
        sections.push((heading(risks[0].kind), warnings));
    }
    sections
}
