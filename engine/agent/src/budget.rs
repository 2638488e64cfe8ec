//! What a run may spend, and what it has.

use serde::{Deserialize, Serialize};
use teamai_core::TeamPolicy;
use teamai_schemas::Limit;

/// The limits of a run. `None` leaves one to the settings and the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub max_iterations: Option<u64>,
    pub max_tool_calls: Option<u64>,
    pub max_cost_cents: Option<u64>,
    pub max_tokens: Option<u64>,
    /// In seconds.
    pub timeout: Option<u64>,
}

/// What a run and its subagents have used, over all of its resumptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub iterations: u64,
    pub tool_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Of the calls whose price is known. `None` if there was none.
    pub cost_cents: Option<f64>,
    pub seconds: f64,
}

impl Spent {
    /// What was spent after `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            iterations: self.iterations.saturating_sub(earlier.iterations),
            tool_calls: self.tool_calls.saturating_sub(earlier.tool_calls),
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            cost_cents: self.cost_cents.map(|it| (it - earlier.cost_cents.unwrap_or(0.0)).max(0.0)),
            seconds: (self.seconds - earlier.seconds).max(0.0),
        }
    }

    /// In the order of [`FLAGS`].
    fn values(&self) -> [Option<f64>; 5] {
        let tokens = self.input_tokens.saturating_add(self.output_tokens);
        let [iterations, tool_calls, tokens] =
            [self.iterations, self.tool_calls, tokens].map(|count| Some(count as f64));
        [iterations, tool_calls, self.cost_cents, tokens, Some(self.seconds)]
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            iterations: self.iterations.saturating_add(more.iterations),
            tool_calls: self.tool_calls.saturating_add(more.tool_calls),
            input_tokens: self.input_tokens.saturating_add(more.input_tokens),
            output_tokens: self.output_tokens.saturating_add(more.output_tokens),
            cost_cents: self.cost_cents.into_iter().chain(more.cost_cents).reduce(|a, b| a + b),
            seconds: self.seconds + more.seconds,
        }
    }
}

/// What a run is about to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NextCall {
    Model,
    Tool,
}

impl NextCall {
    /// What the call counts as, before its tokens are known.
    pub fn spent(self) -> Spent {
        let (iterations, tool_calls) = ((self == Self::Model).into(), (self == Self::Tool).into());
        Spent { iterations, tool_calls, ..Spent::default() }
    }
}

/// Each limit, with the flag that sets it.
const FLAGS: [(Limit, &str); 5] = [
    (Limit::Iterations, "--max-iterations"),
    (Limit::ToolCalls, "--max-tool-calls"),
    (Limit::CostCents, "--max-cost-cents"),
    (Limit::Tokens, "--max-tokens"),
    (Limit::Seconds, "--timeout"),
];

impl Budget {
    pub(crate) const DEFAULT: Self = Self::from([Some(25), Some(25), Some(100), None, None]);

    /// In the order of [`FLAGS`].
    const fn from(values: [Option<u64>; 5]) -> Self {
        let [max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout] = values;
        Self { max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout }
    }

    fn values(self) -> [Option<u64>; 5] {
        let Self { max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout } = self;
        [max_iterations, max_tool_calls, max_cost_cents, max_tokens, timeout]
    }

    /// Changes each limit that is set.
    pub fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self::from(self.values().map(|limit| limit.map(&change)))
    }

    /// What remains of each limit.
    pub fn left(self, spent: &Spent) -> Self {
        let used = spent.values().map(|used| used.unwrap_or(0.0) as u64);
        Self::from(std::array::from_fn(|at| Some(self.values()[at]?.saturating_sub(used[at]))))
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self::from(std::array::from_fn(|at| self.values()[at].or(other.values()[at])))
    }

    /// With the defaults, and no more than the team allows. Says where that is less than was asked.
    pub(crate) fn capped(self, policy: &TeamPolicy, warnings: &mut Vec<String>) -> Self {
        Self::from(std::array::from_fn(|at| {
            let ((limit, flag), asked) = (FLAGS[at], self.values()[at]);
            let cap = policy.limit(limit);
            if let Some((asked, cap)) = asked.zip(cap).filter(|(asked, cap)| asked > cap) {
                warnings.push(format!("The team's policy caps {flag} {asked} at {cap}."));
            }
            asked.or(Self::DEFAULT.values()[at]).into_iter().chain(cap).min()
        }))
    }

    /// The first limit that is used up, with its flag and its value. A limit on calls counts only
    /// if one of that kind is `next`.
    pub fn used_up(
        self,
        spent: &Spent,
        next: Option<NextCall>,
    ) -> Option<(Limit, &'static str, u64)> {
        let mut used = spent.values();
        used[0].take_if(|_| next != Some(NextCall::Model));
        used[1].take_if(|_| next != Some(NextCall::Tool));
        FLAGS.into_iter().zip(self.values()).zip(used).find_map(|(((limit, flag), most), used)| {
            (used? >= most? as f64).then_some((limit, flag, most?))
        })
    }
}
