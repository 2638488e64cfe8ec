//! The names of the agent and the rule that teamai adds to every team.

use crate::{Address, Kind, Resource};

/// The name of both. A team's agent of this name replaces the built-in one.
pub const RECALL: &str = "teamai-recall";
/// Stands for the path of a resource that no repo holds.
pub const BUILT_IN_SOURCE: &str = "(built in)";

impl Address {
    /// Whether it is delivered only while recall is on.
    pub fn is_recall(&self) -> bool {
        matches!(self.kind(), Kind::Agent | Kind::Rule) && self.name() == RECALL
    }
}

impl Resource {
    /// Whether it comes with teamai, and so has no file in the team repo.
    pub fn is_built_in(&self) -> bool {
        self.source.path == BUILT_IN_SOURCE
    }
}
