//! The settings of `teamai.yaml`.

use std::collections::BTreeMap;

use crate::{Subscription, TeamScript};

/// What `teamai.yaml` says, with defaults for the rest.
#[derive(Clone, Debug, PartialEq, Eq, smart_default::SmartDefault)]
pub struct Settings {
    /// For display only: many teams leave the placeholder.
    pub name: String,
    pub description: String,
    /// `sharing.rules.enforced`, each without `.md`.
    pub enforced_rules: Vec<String>,
    #[default = true]
    pub hooks_auto_apply: bool,
    pub require_team_scripts: bool,
    #[default = true]
    pub mcp_auto_apply: bool,
    /// Empty allows any.
    pub allowed_commands: Vec<String>,
    /// Empty allows any.
    pub allowed_hosts: Vec<String>,
    pub git_exclude: bool,
    /// Whether a session with friction ends with a reminder to contribute.
    #[default = true]
    pub contribute_hint: bool,
    /// Further words that mark a prompt as a correction.
    pub correction_keywords: Vec<String>,
    /// Whether shells load this team's variables.
    #[default = true]
    pub inject_shell_profile: bool,
    /// The one profile that gets the block, relative to the home.
    pub shell_profile: Option<String>,
    /// `sharing.docs.localDir`, relative to the home or the project, and never leaving it.
    #[default = ".teamai/docs"]
    pub docs_dir: String,
    /// When present, only these tools are served.
    pub tool_paths: Option<BTreeMap<String, ToolPaths>>,
    /// The ids of the tools that the team uses, of which reviews speak. Empty is all.
    pub tools: Vec<String>,
    /// The git URL whose tags announce new versions of teamai.
    pub releases: Option<String>,
    /// `autoUpdate`; `false` turns the hint about new versions off.
    pub auto_update: Option<bool>,
    /// `usageReport` and `sessions`. `None` while the file is missing, empty or unreadable.
    pub opt_outs: Option<crate::OptOuts>,
    /// `scripts.postPull.path`.
    pub post_pull: Option<TeamScript>,
    /// The kind of forge, as written, such as `gitlab`.
    pub provider: Option<String>,
    /// Asked on each pull request.
    pub reviewers: Vec<String>,
    /// `mode: self`: the team lives under `.teamai/` in a product repo.
    pub single_repo: bool,
    pub sources: Vec<Subscription>,
    /// The skills that other teams may take.
    pub public_skills: Vec<String>,
    /// Whether the files of submodules count as the team's.
    pub submodules: bool,
    /// `sharing.recall.enabled`, for members who have not chosen. Unset is off.
    pub recall: Option<bool>,
    /// `sharing.crews.enabled`: whether members get the `teams` skill.
    pub crews: bool,
    /// `language: en`. Otherwise built-in texts are in English and Chinese.
    pub english_only: bool,
    /// `sessions.publish`.
    pub publish: crate::Publishing,
}

/// Where a team wants one tool's files. Each path is relative and stays inside its root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolPaths {
    pub skills: Option<String>,
    pub rules: Option<String>,
    pub agents: Option<String>,
    pub claudemd: Option<String>,
    pub mcp: Option<String>,
    pub mcp_project: Option<String>,
    /// Paths that differ in the user scope.
    pub user_scope: Option<Box<ToolPaths>>,
}
