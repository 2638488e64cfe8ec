//! The resources that one member receives, ready for any tool.

use std::collections::{BTreeMap, BTreeSet};

use teamai_schemas::{
    Address, Agent, Alias, Body, BuiltinSetting, Kind, Model, Permission, Resource, Secret, Server,
};

/// What one member receives, after selection and before any tool's form.
#[derive(Debug, Default)]
pub struct Delivery<'a> {
    /// Skills, commands, rules, agents, permissions, hooks, team scripts and docs.
    pub resources: Vec<&'a Resource>,
    /// The culture text and the joined `claudemd/` files.
    pub instructions: Vec<(Address, String)>,
    /// With the team's variables filled in. The references that remain are secrets.
    pub servers: Vec<(Address, Server)>,
    pub links: crate::Links,
    pub models: Models<'a>,
    pub env: TeamEnv<'a>,
    pub builtins: BTreeMap<&'static str, BuiltinSetting>,
    /// The git URL whose tags announce new versions of teamai.
    pub releases: Option<String>,
    pub reminder: crate::applied::Reminder,
    /// The team's `sessions.publish`.
    pub sessions: teamai_schemas::Publishing,
    /// The permission rules delivered before, which tells them from the member's own.
    pub earlier_permissions: Vec<Permission>,
    /// Hooks that are planned but will not be applied yet, and so need no dispatcher entry.
    pub waiting: BTreeSet<Address>,
    /// For a workspace, the tools that have the recall rule from the user scope.
    pub recall_in_user_scope: BTreeSet<String>,
}

impl<'a> Delivery<'a> {
    pub(crate) fn bodies(&self) -> impl Iterator<Item = (&'a Address, &'a Body)> + '_ {
        self.resources.iter().map(|resource| (&resource.address, &resource.body))
    }
}

/// Variables and secrets.
#[derive(Default)]
pub struct TeamEnv<'a> {
    pub variables: Vec<(&'a Address, &'a str)>,
    pub secrets: Vec<(&'a Address, &'a Secret)>,
    /// Names the member's values for this team.
    pub team: String,
    /// Whether this is a workspace that also takes the user scope's variables.
    pub inherits: bool,
    /// The names that servers refer to and that the member has stored. A value comes with one only
    /// if a remote server needs it, since teamai cannot start those.
    pub stored: BTreeMap<String, Option<String>>,
}

impl std::fmt::Debug for TeamEnv<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TeamEnv").field("variables", &self.variables).finish_non_exhaustive()
    }
}

/// The models that Claude Code knows by a family's name.
pub(crate) const CLAUDE_FAMILIES: [&str; 3] = ["opus", "sonnet", "haiku"];

/// What the `model` of an agent may stand for.
#[derive(Debug, Default)]
pub struct Models<'a> {
    /// Every alias that any file of the team defines, active or not.
    pub known: BTreeSet<&'a str>,
    pub team: BTreeMap<&'a str, &'a Alias>,
    pub member: BTreeMap<String, Alias>,
    /// The tools that use a gateway, which need not serve an alias's model.
    pub switched: BTreeSet<&'static str>,
}

impl Models<'_> {
    pub fn is_alias(&self, name: &str) -> bool {
        matches!(name, "strong" | "fast") || self.known.contains(name)
    }

    /// The agent's model in the first of `tools` for which the member or the team names one.
    pub(crate) fn of(&self, agent: &Agent, tools: &[&str]) -> Option<Model> {
        let name = agent.model.as_deref()?;
        if !self.is_alias(name) {
            return Some(Model { id: name.to_owned(), effort: None });
        }
        let aliases = self.member.get(name).into_iter().chain(self.team.get(name).copied());
        aliases.flat_map(|alias| tools.iter().filter_map(|tool| alias.get(*tool))).next()?.clone()
    }
}

/// What teamai adds of its own, so that a kind of resource works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The dispatcher's entries and bridges, and the built-in hooks.
    Hooks,
    /// Settings that make a tool read all its rules.
    RuleLoader,
    /// The list of delivered files in `.git/info/exclude`.
    GitExclude,
    /// The manifest of a plugin that carries a project's MCP servers.
    ServerPlugin,
    /// The file that says teamai created `~/.agents`.
    SharedHome,
    /// The block in shell profiles, and the loader that it reads.
    Shell,
}

impl Support {
    /// Its name in an address, the kind that needs it, and what it does.
    fn row(self) -> (&'static str, Option<Kind>, &'static str) {
        use Kind::{Env, Hook, Mcp, Rule, Skill};
        match self {
            Self::Hooks => {
                ("hooks", Some(Hook), "pulls at session start, and runs the team's hooks")
            }
            Self::RuleLoader => ("rule-loader", Some(Rule), "makes the tool read all its rules"),
            Self::GitExclude => ("git-exclude", None, "keeps delivered files out of git"),
            Self::ServerPlugin => {
                ("mcp-plugin", Some(Mcp), "makes the tool load the project's servers")
            }
            Self::SharedHome => ("shared-home", Some(Skill), "notes that teamai created ~/.agents"),
            Self::Shell => {
                ("shell-env", Some(Env), "loads the team's variables in your shells, by directory")
            }
        }
    }

    pub fn purpose(self) -> &'static str {
        self.row().2
    }

    pub fn address(self) -> Address {
        Address::new(Kind::Builtin, self.row().0)
    }

    pub fn of(address: &Address) -> Option<Support> {
        use Support::*;
        let all = [Shell, Hooks, RuleLoader, GitExclude, ServerPlugin, SharedHome];
        all.into_iter().find(|own| address.kind() == Kind::Builtin && own.row().0 == address.name())
    }

    /// The kind that needs it. It must stay for as long as something of that kind is held.
    pub fn serves(self) -> Option<Kind> {
        self.row().1
    }
}
