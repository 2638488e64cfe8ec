//! Who gets which namespace: roles, projects, assigned members and tags.

use std::collections::BTreeMap;

use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::{Kind, Source};

/// A key under `resources:` in a manifest. Each has its own set of namespaces.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Axis {
    Skills,
    Knowledge,
    Agents,
    Commands,
    Permissions,
    Env,
    Hooks,
    Mcp,
    Models,
    Docs,
    Learnings,
    Wiki,
}

impl Axis {
    pub(crate) const KEYS: &[&str] = Self::VARIANTS;

    pub fn key(self) -> &'static str {
        self.into()
    }

    /// The axis whose namespaces select this kind, if it has namespaces.
    pub fn of(kind: Kind) -> Option<Axis> {
        match kind {
            Kind::Skill => Some(Axis::Skills),
            Kind::Rule | Kind::Instructions => Some(Axis::Knowledge),
            Kind::Agent => Some(Axis::Agents),
            Kind::Command => Some(Axis::Commands),
            Kind::Permission => Some(Axis::Permissions),
            Kind::Env | Kind::Secret => Some(Axis::Env),
            Kind::Hook => Some(Axis::Hooks),
            Kind::Mcp => Some(Axis::Mcp),
            Kind::Alias | Kind::Model => Some(Axis::Models),
            Kind::Doc => Some(Axis::Docs),
            Kind::Script | Kind::Package | Kind::Builtin | Kind::Workflow => None,
            Kind::Setting | Kind::Knowledge => None,
        }
    }
}

/// A role or a project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub id: String,
    pub name: String,
    pub description: String,
    /// The namespaces that it activates, in the order written.
    pub namespaces: Vec<(Axis, String)>,
    pub source: Source,
}

/// `manifest/members.yaml`. While it exists, it decides each member's roles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    /// Role ids by username, the primary role first.
    pub roles: BTreeMap<String, Vec<String>>,
    /// The roles of anyone not listed.
    pub default: Vec<String>,
}

/// `tags.yaml`: the tags of each skill and rule, by the name in its address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags {
    pub skills: BTreeMap<String, Vec<String>>,
    pub rules: BTreeMap<String, Vec<String>>,
}
