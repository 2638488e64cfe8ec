//! A crew's plan.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::*;

/// Several agents on one task: who owns which files, and the tasks. `teamai crew --plan` runs it.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "A crew's plan")]
pub(crate) struct CrewPlan {
    /// The agents. No two may own the same file.
    #[schemars(length(min = 1))]
    teammates: Vec<Teammate>,
    /// The work. Tasks that do not need each other run side by side.
    #[schemars(length(min = 1))]
    tasks: Vec<CrewTask>,
    /// What the whole crew is to achieve. Every teammate is told.
    goal: Option<Text>,
    /// The way in which the crew is laid out.
    #[schemars(extend("enum" = crate::CrewPlan::PATTERNS))]
    pattern: Option<String>,
    /// The version of this format: 1.
    version: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Teammate {
    /// What tasks and messages call it.
    name: Filled,
    /// What it does, in words, or the name of one of the team's agents. Needed unless `agent` is set.
    role: Option<Filled>,
    /// The program that it runs in. The default is `teamai`, the built-in agent.
    #[schemars(extend("enum" = crate::Teammate::TOOLS))]
    tool: Option<String>,
    /// One of the team's agents, whose instructions, tools and model it takes.
    agent: Option<Filled>,
    /// A model id, or one of the team's aliases.
    model: Option<Filled>,
    /// Globs of the files that it may write, such as `api/**`. With none, it only reads.
    owns: Option<Names>,
    /// Globs that it may not write although `owns` matches them. Another teammate may own such a glob.
    excludes: Option<Names>,
    /// Files that it should read first.
    context: Option<Names>,
    /// With `worktree` it works in a git worktree, which is merged after each task.
    #[schemars(extend("enum" = ["worktree"]))]
    isolation: Option<String>,
    /// The most model calls for one task, retries included.
    max_turns: Option<Timeout>,
    /// Where it keeps notes from one crew to the next.
    #[schemars(extend("enum" = crate::Teammate::MEMORIES))]
    memory: Option<String>,
    /// The team's MCP servers that it gets. The default is all of them.
    mcp_servers: Option<Names>,
    /// What it may do without asking. The team's policy caps it.
    #[schemars(extend("enum" = crate::Teammate::MODES))]
    mode: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CrewTask {
    /// What `needs` calls it.
    id: Filled,
    /// The teammate that does it. Of several, or with none named, the first that is free claims it.
    owner: Option<Names>,
    /// What is to be done.
    prompt: Filled,
    /// What exists once it is done.
    deliverable: Option<Filled>,
    /// The ids of the tasks that must be completed first. Their results are in its prompt.
    needs: Option<Names>,
    /// A shell command that must succeed for the task to count as completed.
    check: Option<Filled>,
}
