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
#[derive(strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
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
    /// A setting of the team, such as `setting.usageReport`. Only a pull-request plan lists these.
    Setting,
    /// A learning or a wiki page on the default branch, or a namespace of them. Likewise.
    Knowledge,
}

impl Kind {
    /// Every kind that an address can have.
    pub const NAMED: &[Kind] = strum::VariantArray::VARIANTS;
    /// The kinds that are delivered.
    pub const ALL: &[Kind] = Self::NAMED.split_at(Self::Setting as usize).0;

    /// The part of an address before the dot.
    pub fn prefix(self) -> &'static str {
        self.into()
    }

    /// The kind in a sentence about `count` resources: "1 skill", "3 MCP servers".
    pub fn counted(self, count: usize) -> String {
        format!("{count} {}{}", self.noun(), if count == 1 { "" } else { "s" })
    }

    /// The kind as a plural noun.
    pub fn plural(self) -> String {
        format!("{}s", self.noun())
    }

    fn noun(self) -> &'static str {
        match self {
            Kind::Script => "team script",
            Kind::Mcp => "MCP server",
            Kind::Instructions => "instruction text",
            Kind::Env => "variable",
            Kind::Alias => "model alias name",
            Kind::Model => "model profile",
            Kind::Builtin => "built-in",
            Kind::Knowledge => "knowledge file",
            kind => kind.prefix(),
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

    /// Whether it fits a pattern such as `rule.web/*`, in which only `*` is special.
    pub fn fits(&self, pattern: &str) -> bool {
        crate::wildcard::fits(pattern, &self.to_string())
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
        let kind = Kind::NAMED.iter().find(|kind| kind.prefix() == prefix && !name.is_empty());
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
