//! Everything that one commit of a team repo says.

use std::collections::BTreeMap;

use crate::{
    Address, BuiltinSetting, Gap, Group, Members, Problem, Resource, Settings, Source, Tags,
};

/// All that one commit of a team repo says, and all that is wrong in it.
#[derive(Clone, Debug, Default)]
pub struct Team {
    pub settings: Settings,
    pub roles: Vec<Group>,
    pub projects: Vec<Group>,
    pub members: Option<Members>,
    pub tags: Tags,
    /// By [`Builtin::key`](crate::Builtin).
    pub builtins: BTreeMap<&'static str, BuiltinSetting>,
    pub scoring: crate::Scoring,
    /// From every namespace, sorted by address and then by source path.
    pub resources: Vec<Resource>,
    pub tombstones: Vec<Tombstone>,
    /// The folders that were read from submodules.
    pub submodules: Vec<String>,
    pub gaps: Vec<Gap>,
    /// Sorted by file and line.
    pub problems: Vec<Problem>,
    /// What the built-in agent is told when a deny or an ask applies.
    pub rule_messages: BTreeMap<Address, String>,
    pub tool_filters: ToolFilters,
    pub references: References,
}

/// The links and imports in the team's texts, by the source path of their resource.
pub type References = BTreeMap<String, std::collections::BTreeSet<Reference>>;

/// A link or an import that leads to another file or folder of the team repo.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub written: String,
    /// From the team's root.
    pub target: String,
}

/// By a server's namespace and name.
pub(crate) type ToolFilters = BTreeMap<(Option<String>, String), crate::ToolFilter>;

impl Team {
    /// The other repo that holds this path, such as "source `design`". A change to it belongs there.
    pub fn other_repo_of(&self, path: &str) -> Option<String> {
        if let Some(rest) = path.strip_prefix(crate::SOURCES_FOLDER) {
            return Some(format!("source `{}`", rest.split('/').next().unwrap_or(rest)));
        }
        let inside = |folder: &&String| format!("{path}/").starts_with(&format!("{folder}/"));
        self.submodules.iter().find(inside).map(|folder| format!("submodule `{folder}`"))
    }
    /// Which of this server's tools the built-in agent may use. `None` if the team does not say.
    pub fn tool_filter(&self, server: &Resource) -> Option<&crate::ToolFilter> {
        let key = (server.namespace.clone(), server.address.name().to_owned());
        self.tool_filters.get(&key).filter(|_| server.address.kind() == crate::Kind::Mcp)
    }
}

/// A line of a `.removed` file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tombstone {
    pub address: Address,
    pub source: Source,
}
