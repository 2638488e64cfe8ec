//! The files that list hooks, MCP servers, variables and secrets.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::*;

/// Commands that run on events in members' AI tools.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "hooks.yaml", transform = or_empty)]
pub(crate) struct Hooks {
    /// One entry for each hook.
    hooks: Option<Vec<Hook>>,
    /// Changes to teamai's own hooks. Read only in `hooks/hooks.yaml`.
    builtin: Option<Builtins>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Hook {
    /// Lowercase letters, digits and `-`. A namespace's hook replaces the root's of the same id.
    id: HookId,
    /// What it is for.
    description: Option<Text>,
    /// The event, by Claude Code's name for it, whatever the tool.
    event: EventName,
    /// Claude Code's tool names, as in `Edit|Write`, or a regex. The default is all.
    matcher: Option<Text>,
    /// Shell text. It gets the event as JSON on stdin.
    command: Filled,
    /// In seconds.
    timeout: Option<Timeout>,
    /// The AI tools that run it. The default is all.
    #[serde(default)]
    tools: ToolIds,
    /// The roles that get it, besides members with no role. The default is all.
    #[serde(default)]
    roles: Names,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Builtins {
    /// Those that do not run.
    disabled: Option<Vec<BuiltinKey>>,
    /// Those that get another timeout.
    overrides: Option<Map<BuiltinKey, Option<Override>>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Override {
    /// In seconds.
    timeout: Option<Timeout>,
}

/// MCP servers for members' AI tools.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "mcp.yaml", transform = or_empty)]
pub(crate) struct Servers {
    /// One entry for each server. `${VAR}` stands for a team variable or a declared secret.
    servers: Option<Vec<Server>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend(
    "if" = { "properties": { "transport": { "const": "stdio" } } },
    "then" = { "required": ["command"] },
    "else" = { "required": ["url"] },
))]
pub(crate) struct Server {
    /// Letters, digits, `_` and `-`. A namespace's server replaces the root's of the same name.
    name: ServerName,
    /// What it is for.
    description: Option<Text>,
    /// `stdio` starts a command; `http` and `sse` connect to a URL.
    transport: TransportName,
    /// For `stdio`: the program.
    #[serde(default)]
    command: Filled,
    /// For `stdio`: its arguments.
    args: Option<Vec<Text>>,
    /// For `stdio`: its environment.
    env: Option<Map<Text, Text>>,
    /// For `http` and `sse`: the address.
    #[serde(default)]
    url: ServerUrl,
    /// For `http` and `sse`: headers to send.
    headers: Option<Map<Text, Text>>,
    /// In milliseconds.
    timeout: Option<Timeout>,
    /// Programs that must be on a member's `PATH`, or the server is skipped.
    requires: Option<Names>,
    /// The AI tools that get it. The default is all.
    #[serde(default)]
    tools: ToolIds,
    /// The roles that get it, besides members with no role. The default is all.
    #[serde(default)]
    roles: Names,
    /// The only tools of this server that teamai's own agent may use. `*` is a wildcard.
    #[serde(default)]
    allowed_tools: Names,
    /// Tools that it may not use, even if they are allowed.
    blocked_tools: Option<Names>,
}

/// Variables that the team shares. They are no place for a secret.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "env.yaml", transform = or_empty)]
pub(crate) struct Variables {
    /// One entry for each variable.
    variables: Option<Vec<Variable>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Variable {
    /// Its name.
    key: VariableName,
    /// Taken as it is written: nothing in it is expanded.
    value: Text,
    /// What it is for.
    description: Option<Text>,
}

/// Secrets that each member sets for themselves. No value is ever in the repo.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "secrets.yaml", transform = or_empty)]
pub(crate) struct Secrets {
    /// One entry for each secret.
    secrets: Option<Vec<Secret>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Secret {
    /// Its name, as in `${KEY}`.
    key: VariableName,
    /// What it is for.
    description: Option<Text>,
    /// Where a member gets one.
    url: Option<Text>,
}

/// What members' agents may do, in Claude Code's grammar. The lists of all active files add up.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "permissions.yaml", transform = or_empty)]
pub(crate) struct Permissions {
    /// Calls that are refused, as in `Bash(git push --force *)` or `Read(./.env)`.
    deny: Option<Vec<ExplainedRule>>,
    /// Calls that the member must confirm, unless they are denied.
    ask: Option<Vec<ExplainedRule>>,
    /// Calls that need no confirmation, unless another list has them.
    allow: Option<Vec<PermissionRule>>,
    /// The highest permission mode that members may use. The strictest active one wins.
    max_mode: Option<PermissionMode>,
    /// Limits on teamai's own agent. The strictest active value of each wins.
    agent: Option<Limits>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum ExplainedRule {
    Plain(PermissionRule),
    Explained(RuleWithMessage),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RuleWithMessage {
    /// The calls that it covers.
    rule: PermissionRule,
    /// What teamai's own agent is told, such as the way to go instead.
    message: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Limits {
    /// The most model calls in a run.
    max_iterations: Option<u64>,
    /// The most tool calls in a run.
    max_tool_calls: Option<u64>,
    /// The most that a run may cost, in US cents.
    max_cost_cents: Option<u64>,
    /// The most tokens that a run may use.
    max_tokens: Option<u64>,
    /// The longest that a run may take, in seconds.
    timeout: Option<u64>,
    /// Whether sandboxed commands may use the network. Off by default.
    network: Option<bool>,
    /// Whether commands may run unattended where there is no sandbox. Off by default.
    unsandboxed: Option<bool>,
}
