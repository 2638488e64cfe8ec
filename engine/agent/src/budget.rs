//! What a run may spend, and what it has.

use serde::{Deserialize, Serialize};
use teamai_core::Policy;
use teamai_schemas::Limit;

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

/// By a run and its subagents, over all of its resumptions.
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
pub(crate) enum Next {
    Model,
    Tool,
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
        [
            self.max_iterations,
            self.max_tool_calls,
            self.max_cost_cents,
            self.max_tokens,
            self.timeout,
        ]
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self::from(std::array::from_fn(|at| self.values()[at].or(other.values()[at])))
    }

    /// With the defaults, and no more than the team allows. Says where that is less than was asked.
    pub(crate) fn capped(self, policy: &Policy, warnings: &mut Vec<String>) -> Self {
        Self::from(std::array::from_fn(|at| {
            let ((limit, flag), asked) = (FLAGS[at], self.values()[at]);
            let cap = policy.limit(limit);
            if let Some((asked, cap)) = asked.zip(cap).filter(|(asked, cap)| asked > cap) {
                warnings.push(format!("The team's policy caps {flag} {asked} at {cap}."));
            }
            asked.or(Self::DEFAULT.values()[at]).into_iter().chain(cap).min()
        }))
    }

    /// If the next step is over it: what is used up, and the way on.
    pub(crate) fn exceeded(
        self,
        spent: &Spent,
        next: Next,
        policy: &Policy,
    ) -> Option<(String, String)> {
        let used = [
            (next == Next::Model).then_some(spent.iterations as f64),
            (next == Next::Tool).then_some(spent.tool_calls as f64),
            spent.cost_cents,
            Some(spent.input_tokens.saturating_add(spent.output_tokens) as f64),
            Some(spent.seconds),
        ];
        (0..FLAGS.len()).find_map(|at| {
            let (limit, flag) = FLAGS[at];
            let most =
                self.values()[at].filter(|most| used[at].is_some_and(|it| it >= *most as f64))?;
            let hint = match policy.limit(limit) == Some(most) {
                true => {
                    format!("That is the team's cap, `agent.{}` in permissions.yaml.", limit.key())
                }
                false => format!("Resume the run with a higher {flag}."),
            };
            Some((format!("the budget is used up: {flag} {most}"), hint))
        })
    }
}
