//! What a team's policy says of the built-in agent alone.

use crate::wildcard::matches;

/// A key under `agent:` in `permissions.yaml`. Of two values the lower is the stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumIter)]
pub enum Limit {
    Iterations,
    ToolCalls,
    CostCents,
    Tokens,
    Seconds,
    /// Whether sandboxed commands may use the network.
    Network,
    /// Whether commands may run unattended on a machine that has no sandbox.
    Unsandboxed,
}

impl Limit {
    pub fn key(self) -> &'static str {
        match self {
            Self::Iterations => "maxIterations",
            Self::ToolCalls => "maxToolCalls",
            Self::CostCents => "maxCostCents",
            Self::Tokens => "maxTokens",
            Self::Seconds => "timeout",
            Self::Network => "network",
            Self::Unsandboxed => "unsandboxed",
        }
    }

    /// Whether its value is 0 or 1, and 0 when it is not set.
    pub fn is_switch(self) -> bool {
        matches!(self, Self::Network | Self::Unsandboxed)
    }

    /// A value as the team writes it.
    pub fn show(self, value: u64) -> String {
        if self.is_switch() { (value > 0).to_string() } else { value.to_string() }
    }
}

/// Which of an MCP server's tools the built-in agent sees. Names may hold `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolFilter {
    /// `None` allows all.
    pub allowed: Option<Vec<String>>,
    pub blocked: Vec<String>,
}

impl ToolFilter {
    pub fn admits(&self, tool: &str) -> bool {
        let lists = |names: &Vec<String>| names.iter().any(|name| matches(name, tool));
        !lists(&self.blocked) && self.allowed.as_ref().is_none_or(lists)
    }
}
