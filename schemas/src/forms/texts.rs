//! Agents, and the frontmatter of skills and rules.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::*;

/// A subagent, written once and rendered for each tool.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "agents/<name>.yaml")]
pub(crate) struct Agent {
    /// The file's name, without `.yaml`.
    name: Filled,
    /// When to use it.
    description: Filled,
    /// Its prompt.
    instructions: Filled,
    /// A model id, or an alias from `aliases.yaml`.
    model: Option<Names>,
    /// What it may use, by Claude Code's tool names. The default is all; `[]` is none.
    #[serde(default)]
    tools: Names,
    /// The AI tools that get it. The default is all.
    #[serde(default)]
    targets: ToolIds,
    /// Further keys for one AI tool's copy, by tool id.
    tool_extras: Option<Map<ToolId, Option<Map<Text, Anything>>>>,
}

/// The frontmatter of a skill. Other keys are delivered as they are.
#[derive(JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "SKILL.md")]
pub(crate) struct Skill {
    /// The folder's name: lowercase letters, digits and single hyphens.
    name: SkillName,
    /// What it does and when to use it. Tools choose a skill by this text.
    #[schemars(length(min = 15, max = 1024))]
    description: String,
    /// A licence's name, or a file of the skill that holds it.
    license: Option<Anything>,
    /// What it needs in order to work.
    #[schemars(length(max = 500))]
    compatibility: Option<String>,
    /// Anything else about it, as a mapping.
    metadata: Option<Anything>,
    /// The tools that it may use without asking.
    allowed_tools: Option<Anything>,
}

/// The frontmatter of a rule. Other keys are allowed.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "rules/<name>.md", transform = or_empty)]
pub(crate) struct Rule {
    /// Globs for the files that it applies to. Without them it always applies.
    paths: Option<Names>,
    /// What it is about.
    description: Option<Text>,
    /// Paths from the team root, under `MAPS_TO`, `REFERENCES`, `SUPERSEDES` or `CONFLICTS_WITH`.
    related: Option<Map<Text, Names>>,
    /// Cursor's name for `paths`.
    globs: Option<Names>,
    /// Copilot's name for `paths`.
    apply_to: Option<Names>,
    /// `true` sets `globs` and `applyTo` aside.
    always_apply: Option<bool>,
}

/// The frontmatter of a slash command. Other keys reach Claude Code alone.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "commands/<name>.md", transform = or_empty)]
pub(crate) struct Command {
    /// What it does. The default is its first line.
    description: Option<Text>,
    /// What to type after it, as in `[issue] [priority]`.
    argument_hint: Option<Anything>,
    /// What it may use without asking, as permission rules.
    allowed_tools: Option<Names>,
    /// The model that runs it.
    model: Option<Text>,
}
