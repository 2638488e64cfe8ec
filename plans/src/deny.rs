//! What a CI job refuses in a pull-request plan.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use itertools::{Itertools, join};
use teamai_schemas::{Kind, did_you_mean};

use crate::{Action, Denial, RiskKind, TeamPlan};

/// One value of `--deny`.
#[derive(Clone, Debug)]
pub struct Deny {
    text: String,
    what: What,
}

#[derive(Clone, Debug)]
enum What {
    RunsCode,
    Delete,
    Risk(RiskKind),
    Addresses(GlobMatcher),
}

const WORDS: &[(&str, What)] = &[
    ("runs-code", What::RunsCode),
    ("delete", What::Delete),
    ("suspicious-text", What::Risk(RiskKind::SuspiciousText)),
    ("unpinned", What::Risk(RiskKind::Unpinned)),
    ("hidden-text", What::Risk(RiskKind::HiddenText)),
    ("mcp-host", What::Risk(RiskKind::McpHost)),
    ("gateway", What::Risk(RiskKind::Gateway)),
    ("agent-tools", What::Risk(RiskKind::AgentTools)),
    ("policy", What::Risk(RiskKind::Policy)),
    ("clash", What::Risk(RiskKind::Clash)),
];

impl FromStr for Deny {
    type Err = String;

    /// A gate that can match nothing would pass every change, so a misspelt one is an error.
    fn from_str(text: &str) -> Result<Self, String> {
        let deny = |what| Self { text: text.to_owned(), what };
        if let Some((_, what)) = WORDS.iter().find(|(word, _)| *word == text) {
            return Ok(deny(what.clone()));
        }
        let (words, kinds) =
            (WORDS.iter().map(|(word, _)| *word), Kind::NAMED.iter().map(|kind| kind.prefix()));
        let start = text.split('.').next().unwrap_or_default();
        let open = start.contains(['*', '?', '[', '{']);
        if open || (start != text && kinds.clone().any(|kind| kind == start)) {
            let glob = Glob::new(text).map_err(|error| error.kind().to_string())?;
            return Ok(deny(What::Addresses(glob.compile_matcher())));
        }
        let glob = did_you_mean(start, kinds)
            .map(|kind| format!("{kind}.{}", text.split_once('.').map_or("*", |(_, rest)| rest)));
        Err(match did_you_mean(text, words.clone()).map(str::to_owned).or(glob) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("give {}, or an address glob such as `hook.*`", join(words, ", ")),
        })
    }
}

impl Deny {
    /// What it refuses of the plan, if anything.
    pub fn check(&self, plan: &TeamPlan) -> Option<Denial> {
        let changes = plan.changes.iter().filter(|change| match &self.what {
            What::RunsCode => change.runs_code,
            What::Delete => change.action == Action::Delete,
            What::Risk(_) => false,
            What::Addresses(glob) => glob.is_match(change.resource.to_string()),
        });
        let risks = plan.risks.iter().filter(|risk| match &self.what {
            What::RunsCode => risk.kind.runs(),
            What::Risk(kind) => risk.kind == *kind,
            What::Delete | What::Addresses(_) => false,
        });
        let all = changes.map(|it| it.resource.to_string()).chain(risks.map(|it| it.subject()));
        let matches = all.sorted().dedup().collect_vec();
        (!matches.is_empty()).then(|| Denial { rule: self.text.clone(), matches })
    }
}
