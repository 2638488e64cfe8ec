//! A workflow.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::*;

pub(crate) const VERSIONS: &[&str] = &["v1alpha1"];
pub(crate) const OUTCOMES: &[&str] = &["succeeded", "failed"];
pub(crate) const MODES: &[&str] =
    &["read-only", "prompt", "workspace-write", "allow", "danger-full-access"];

/// Steps that `teamai workflow start` runs.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "A workflow")]
pub(crate) struct Workflow {
    /// The version of this format.
    #[schemars(extend("enum" = VERSIONS))]
    schema_version: String,
    /// The file's name, without `.yaml`.
    name: Filled,
    /// What it is for.
    description: Filled,
    /// The type of each input: `string`, `number`, `boolean`, `a | b`, `[type]` or a mapping of types.
    inputs: Option<Map<Text, Anything>>,
    /// Values for what is left out.
    defaults: Option<Defaults>,
    /// The work. Steps that do not need each other run side by side.
    #[schemars(length(min = 1))]
    steps: Vec<Step>,
    /// The ways to end early, each `succeeded` or `failed`.
    ends: Option<Map<Text, Text>>,
    /// What the run reports, and what a workflow that starts this one reads. Takes `{{ }}`.
    outputs: Option<Map<Text, Anything>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Defaults {
    /// The values of the inputs that may be left out.
    inputs: Option<Map<Text, Anything>>,
    /// The model of the prompt steps that name none.
    model: Option<Filled>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Step {
    /// What `needs` and `steps.ID` call it: letters, digits, `-` and `_`.
    id: Filled,
    /// What it is for.
    description: Option<Text>,
    /// The steps that must end first. Every step after the first has it, if only as `[]`.
    needs: Option<Names>,
    /// An expression. The step is skipped unless it holds.
    #[serde(rename = "if")]
    condition: Option<Text>,
    /// A script for `sh`. Values reach it through `env`, never through `{{ }}`.
    command: Option<Filled>,
    /// Variables for the command. Takes `{{ }}`.
    env: Option<Map<VariableName, Text>>,
    /// A task for an agent. Takes `{{ }}`.
    prompt: Option<Filled>,
    /// A file under `prompts/` that holds the prompt.
    prompt_file: Option<Filled>,
    /// `claude`, `codex`, `opencode`, or one of the team's agents. The default is the built-in agent.
    agent: Option<Filled>,
    /// A model id, or one of the team's aliases.
    model: Option<Filled>,
    /// What the agent may do. The default is `read-only`, or `workspace-write` in a workspace.
    #[schemars(extend("enum" = MODES))]
    mode: Option<String>,
    /// The name of another workflow, or `steps` of its own, with their `ends` and `outputs`.
    workflow: Option<Anything>,
    /// The inputs of that workflow, or values that a prompt or inner steps read as `with.NAME`.
    with: Option<Map<Text, Anything>>,
    /// The type of the JSON that the step gives.
    output: Option<Anything>,
    /// `new` for a worktree, `none` for the run's scratch folder, or `{ team: { branch: NAME } }`.
    workspace: Option<Anything>,
    /// Proposes the workspace's changes as a pull request.
    #[schemars(extend("enum" = ["pr"]))]
    deliver: Option<String>,
    /// A question for a person, or `{ message, required }`. A "no" skips the step.
    approve: Option<Anything>,
    /// `{ message, options }`. The answer is `outputs.choice`.
    choose: Option<Anything>,
    /// The most seconds that the step may take.
    timeout: Option<Timeout>,
    /// One of `ends`. Once this step has succeeded, no other starts.
    end: Option<Filled>,
}
