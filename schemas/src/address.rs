//! The name that a resource has in all output, such as `skill.deploy`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of the built-in recall agent and of its rule. A team's agent of this name replaces it.
pub const RECALL: &str = "teamai-recall";

/// A type of resource. Output lists kinds in this order.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Hook,
    Script,
    Mcp,
    Package,
    /// One rule, such as `permission.deny.Bash(git push *)`, or `permission.maxMode`.
    Permission,
    Skill,
    Command,
    Agent,
    Rule,
    /// `instructions.culture`, and `instructions.claudemd` for the joined `claudemd/` files.
    Instructions,
    Doc,
    Env,
    Secret,
    Alias,
    /// A model gateway's profile.
    Model,
    /// Something of teamai's own, such as its dispatcher entries.
    Builtin,
    Workflow,
}

impl Kind {
    pub const ALL: &[Kind] = &[
        Kind::Hook,
        Kind::Script,
        Kind::Mcp,
        Kind::Package,
        Kind::Permission,
        Kind::Skill,
        Kind::Command,
        Kind::Agent,
        Kind::Rule,
        Kind::Instructions,
        Kind::Doc,
        Kind::Env,
        Kind::Secret,
        Kind::Alias,
        Kind::Model,
        Kind::Builtin,
        Kind::Workflow,
    ];

    /// The part of an address before the dot.
    pub fn prefix(self) -> &'static str {
        self.words().0
    }

    /// The kind in a sentence about `count` resources: "1 skill", "3 MCP servers".
    pub fn counted(self, count: usize) -> String {
        format!("{count} {}{}", self.words().1, if count == 1 { "" } else { "s" })
    }

    /// The kind as a plural noun.
    pub fn plural(self) -> String {
        format!("{}s", self.words().1)
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Kind::Hook => ("hook", "hook"),
            Kind::Script => ("script", "team script"),
            Kind::Mcp => ("mcp", "MCP server"),
            Kind::Package => ("package", "package"),
            Kind::Skill => ("skill", "skill"),
            Kind::Permission => ("permission", "permission"),
            Kind::Command => ("command", "command"),
            Kind::Agent => ("agent", "agent"),
            Kind::Rule => ("rule", "rule"),
            Kind::Instructions => ("instructions", "instruction text"),
            Kind::Doc => ("doc", "doc"),
            Kind::Env => ("env", "variable"),
            Kind::Secret => ("secret", "secret"),
            Kind::Alias => ("alias", "model alias name"),
            Kind::Model => ("model", "model profile"),
            Kind::Builtin => ("builtin", "built-in"),
            Kind::Workflow => ("workflow", "workflow"),
        }
    }
}

/// A kind and a name. Only rules, docs and team scripts carry their folder in the name.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct Address {
    kind: Kind,
    name: Arc<str>,
}

impl Address {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is delivered only while recall is on.
    pub fn is_recall(&self) -> bool {
        matches!(self.kind, Kind::Agent | Kind::Rule) && self.name() == RECALL
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.kind.prefix(), self.name)
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (prefix, name) = text.split_once('.').unwrap_or_default();
        let kind = Kind::ALL.iter().find(|kind| kind.prefix() == prefix && !name.is_empty());
        kind.map(|&kind| Self::new(kind, name)).ok_or_else(|| {
            format!("`{text}` is not an address such as `skill.deploy` or `rule.web/style`")
        })
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> String {
        address.to_string()
    }
}
