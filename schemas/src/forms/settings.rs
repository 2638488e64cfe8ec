//! `teamai.yaml`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::*;

/// A team's settings and packages.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "teamai.yaml")]
pub(crate) struct Settings {
    /// The team's name, for display.
    team: Option<Text>,
    /// Where the repo lives, as a URL or `owner/name`. For information only.
    repo: Option<Text>,
    /// What the team is, for display.
    description: Option<Text>,
    /// The kind of forge, where the host name does not tell. `git` opens no pull requests.
    provider: Option<Provider>,
    /// `self` when the team lives under `.teamai/` in a product repo.
    mode: Option<Mode>,
    /// Obsolete, and ignored.
    scope: Option<Anything>,
    /// The usernames asked to review each pull request.
    reviewers: Option<Vec<Text>>,
    /// The skills that other teams may take.
    public_skills: Option<Vec<Text>>,
    /// Other repos whose skills members receive.
    sources: Option<Vec<Subscription>>,
    /// Whether the files of submodules count as the team's.
    submodules: Option<bool>,
    /// `false` turns off the hint about new versions of teamai.
    auto_update: Option<bool>,
    /// `false` keeps usage statistics from being published.
    usage_report: Option<bool>,
    /// The language of built-in texts.
    language: Option<Language>,
    /// Scripts of the repo that run on members' machines.
    scripts: Option<Scripts>,
    /// The tools that the team uses. Reviews speak of these alone, and delivery is not limited.
    tools: Option<Vec<ToolId>>,
    /// Where each tool's files go. When present, only the tools listed are served.
    tool_paths: Option<Map<ToolId, Option<ToolPaths>>>,
    /// What members are asked to install.
    packages: Option<Packages>,
    /// What happens to recorded sessions.
    sessions: Option<Sessions>,
    /// Settings for workflow runs.
    workflows: Option<Anything>,
    /// How each kind of resource is delivered.
    sharing: Option<Sharing>,
    /// A git URL whose tags announce new versions of teamai.
    releases: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Subscription {
    /// A name for the source.
    name: Filled,
    /// The URL of its repo.
    repo: Filled,
    /// The branch or tag to follow. The default is the repo's default branch.
    r#ref: Option<Text>,
    /// The folder to look for skills in. The default is the whole repo.
    path: Option<Text>,
    /// The skills to take. The default is all that it offers.
    skills: Option<Vec<Text>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Scripts {
    /// Runs after a full pull. Its failure does not fail the pull.
    post_pull: Option<Script>,
    /// Accepted, and not run.
    pre_pull: Option<Anything>,
    /// Accepted, and not run.
    pre_init: Option<Anything>,
    /// Accepted, and not run.
    post_init: Option<Anything>,
    /// Accepted, and not run.
    post_deploy: Option<Anything>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Script {
    /// A file of the team repo, from its root.
    path: Filled,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolPaths {
    /// The folder for skills, relative to the home or the project.
    skills: Option<Text>,
    /// The folder for rules.
    rules: Option<Text>,
    /// The folder for agents.
    agents: Option<Text>,
    /// Accepted, and not used.
    settings: Option<Text>,
    /// Accepted, and not used.
    hooks: Option<Text>,
    /// The file for instruction text.
    claudemd: Option<Text>,
    /// The file for MCP servers.
    mcp: Option<Text>,
    /// The file for a project's MCP servers.
    mcp_project: Option<Text>,
    /// Those of the paths above that differ in the user scope.
    user_scope: Option<Map<Text, Option<Text>>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Packages {
    /// Packages from an npm registry.
    npm: Option<Vec<Npm>>,
    /// Plugins for Claude Code.
    claude: Option<Claude>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Npm {
    /// The package's name.
    name: PackageName,
    /// A version or a range. The default is `*`.
    version: Option<Text>,
    /// Whether it is installed for the whole machine.
    global: Option<bool>,
    /// The registry's URL, without credentials.
    registry: Option<Registry>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Claude {
    /// Where plugins come from.
    marketplaces: Option<Vec<Marketplace>>,
    /// The plugins to install.
    plugins: Option<Vec<Plugin>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Marketplace {
    /// The name that plugins have after their `@`.
    name: PackageName,
    /// Its repo, as `owner/name` or a URL.
    repo: Filled,
    /// A branch or a tag.
    r#ref: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Plugin {
    /// `<plugin>@<marketplace>`, with the marketplace declared beside it.
    name: PluginName,
    /// The version to install.
    version: Option<Text>,
    /// Where Claude Code installs it.
    scope: Option<PluginScope>,
}

#[derive(Deserialize, JsonSchema)]
struct Sessions {
    /// Whether finished sessions go to the team's archive.
    publish: Option<Publishing>,
}

/// What the team's scorers are used for.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "scorers/scoring.yaml", transform = or_empty)]
pub(crate) struct Scoring {
    /// Whether an agent scores each archived session against `scorers/*.md`. Off by default.
    sessions: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Publishing {
    /// For sessions with a person present. The default is `ask`.
    attended: Option<Publish>,
    /// For sessions with nobody present. The default is `auto`.
    unattended: Option<Publish>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sharing {
    /// Settings for rules.
    rules: Option<RuleSettings>,
    /// Settings for variables.
    env: Option<EnvSettings>,
    /// Settings for hooks.
    hooks: Option<HookSettings>,
    /// Keeps the files delivered to a project out of git. Off by default.
    git_exclude: Option<Switch>,
    /// The team's default for recall. Off by default.
    recall: Option<Switch>,
    /// Delivers the `teams` skill, which starts a crew from inside a tool. Off by default.
    crews: Option<Switch>,
    /// Settings for docs.
    docs: Option<DocSettings>,
    /// Settings for MCP servers.
    mcp: Option<McpSettings>,
    /// The reminder to share what was learnt. On by default.
    contribute_hint: Option<Switch>,
    /// The co-author lines that tools add to commits.
    co_author: Option<Switch>,
    /// Accepted, and not used.
    skills: Option<Anything>,
    /// Its `correctionKeywords` lists further words that mark a prompt as a correction.
    intervention: Option<Anything>,
    /// Accepted, and not used.
    webhooks: Option<Anything>,
    /// Accepted, and not used.
    mr_hint: Option<Anything>,
    /// Accepted, and not used.
    auto_compact: Option<Anything>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Switch {
    /// Turns it on or off.
    enabled: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleSettings {
    /// Rules that members cannot edit or remove. A bare name covers every namespace.
    enforced: Option<Vec<Text>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EnvSettings {
    /// `false` keeps the team's variables out of shells.
    inject_shell_profile: Option<bool>,
    /// The shell profile to use.
    shell_profile_path: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HookSettings {
    /// `false` leaves hooks to `teamai hooks inject`.
    auto_apply: Option<bool>,
    /// Allows only commands that are one call of a script in `~/.teamai/team-scripts/`.
    require_team_scripts: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DocSettings {
    /// Where docs go, relative to the home or the project. The default is `~/.teamai/docs`.
    local_dir: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct McpSettings {
    /// `false` leaves servers to `teamai mcp inject`.
    auto_apply: Option<bool>,
    /// The exact commands that a server may run. Empty allows any.
    allowed_commands: Option<Vec<Text>>,
    /// The hosts that a server may use. `*.a.com` covers `a.com` too. Empty allows any.
    allowed_hosts: Option<Vec<Text>>,
}
