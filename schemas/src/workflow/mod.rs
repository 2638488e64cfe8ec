//! A workflow: typed inputs, and steps that need each other.

mod evaluate;
mod expression;
mod infer;
mod template;
#[cfg(test)]
mod tests;
mod types;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};

pub use self::expression::Expression;
pub use self::template::Template;
pub use self::types::Type;
use crate::{Needs, Source};

/// Those that teamai brings. A team's workflow of the same name replaces one.
pub const DEFAULT_WORKFLOWS: [&str; 3] =
    ["teamai-finished-sessions", "teamai-session-to-task", "teamai-share-learnings"];

/// A checked file of `workflows/`.
#[derive(Clone, Debug)]
pub struct Workflow {
    pub name: String,
    pub description: String,
    /// In the order written.
    pub inputs: Vec<(String, Type)>,
    /// The values of the inputs that may be left out.
    pub defaults: Map<String, Value>,
    /// For the prompt steps that name none.
    pub model: Option<String>,
    pub flow: Flow,
    /// The file, and the prompt files by their path under `prompts/`. All else is read from these.
    pub text: String,
    pub prompts: BTreeMap<String, String>,
}

/// The steps of a workflow, or those written inside one of its steps.
#[derive(Clone, Debug)]
pub struct Flow {
    pub steps: Vec<Step>,
    pub needs: Needs,
    /// Whether each way to end early is a success.
    pub ends: BTreeMap<String, bool>,
    pub outputs: Vec<(String, Template)>,
}

/// One step of a workflow.
#[derive(Clone, Debug)]
pub struct Step {
    pub id: String,
    pub source: Source,
    pub description: Option<String>,
    pub needs: Vec<String>,
    pub condition: Option<Expression>,
    pub approve: Option<Approve>,
    pub choose: Option<Choose>,
    pub action: StepAction,
    pub env: Vec<(String, Template)>,
    pub with: Vec<(String, Template)>,
    pub output: Option<Type>,
    pub place: StepPlace,
    /// Whether its changes become a pull request.
    pub delivers: bool,
    pub timeout: Option<Duration>,
    pub end: Option<String>,
}

/// The work that a step does.
#[derive(Clone, Debug)]
pub enum StepAction {
    /// It only asks, or ends the run.
    None,
    Command(String),
    Prompt(Prompt),
    Named(String),
    Inline(Box<Flow>),
}

/// A step's task for an agent.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub text: Template,
    /// A tool, or one of the team's agents.
    pub agent: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
}

/// Where a step works.
#[derive(Clone, Debug)]
pub enum StepPlace {
    /// The checkout in which the run was started, which it must not change.
    Checkout,
    /// The run's scratch folder.
    Scratch,
    /// A worktree and branch of that checkout.
    Worktree,
    /// A clone of the team repo, on this branch.
    Team(Template),
}

/// A question that a person must answer with yes before a step runs.
#[derive(Clone, Debug)]
pub struct Approve {
    pub message: Template,
    /// Whether `--auto-approve` is not enough.
    pub required: bool,
}

/// A question that a person answers by picking one option.
#[derive(Clone, Debug)]
pub struct Choose {
    pub message: Template,
    /// One that gives a list stands for all its items.
    pub options: Vec<Template>,
}

impl PartialEq for Workflow {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, &self.prompts) == (&other.text, &other.prompts)
    }
}

impl Workflow {
    /// The given inputs with the defaults, or all that is wrong with them.
    pub fn resolve_inputs(&self, given: &Value) -> Result<Map<String, Value>, Vec<String>> {
        let Some(given) = given.as_object() else {
            return Err(vec![format!("the inputs must be an object, not {}", types::sort(given))]);
        };
        let (mut inputs, mut faults) = (Map::new(), Vec::new());
        for (name, kind) in &self.inputs {
            match given.get(name).or(self.defaults.get(name)).map(|it| kind.admit(it, name)) {
                Some(Ok(value)) => _ = inputs.insert(name.clone(), value),
                Some(Err(fault)) => faults.push(fault),
                None => faults.push(format!("`{name}` ({kind}) is missing")),
            }
        }
        let extra = given.keys().filter(|key| self.input(key).is_none());
        faults.extend(extra.map(|key| format!("`{key}` is no input")));
        if faults.is_empty() { Ok(inputs) } else { Err(faults) }
    }

    pub fn input(&self, name: &str) -> Option<&Type> {
        self.inputs.iter().find(|(own, _)| own == name).map(|(_, kind)| kind)
    }

    /// Each step, those inside others too, with its id from the top, such as `outer.inner`.
    pub fn all_steps(&self) -> Vec<(String, &Step)> {
        fn walk<'a>(flow: &'a Flow, prefix: &str, all: &mut Vec<(String, &'a Step)>) {
            for step in &flow.steps {
                all.push((format!("{prefix}{}", step.id), step));
                if let StepAction::Inline(inner) = &step.action {
                    walk(inner, &format!("{prefix}{}.", step.id), all);
                }
            }
        }
        let mut all = Vec::new();
        walk(&self.flow, "", &mut all);
        all
    }

    /// The workflows that it starts, each with the step that does.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &Step)> {
        self.all_steps().into_iter().filter_map(|(_, step)| match &step.action {
            StepAction::Named(name) => Some((name.as_str(), step)),
            _ => None,
        })
    }
}

impl Flow {
    /// Whether a step's templates, or the outputs, read anything of the step `id`.
    pub fn takes_from(&self, id: &str) -> bool {
        let outputs = self.outputs.iter().map(|(_, template)| template);
        let all = self.steps.iter().flat_map(Step::templates).chain(outputs);
        all.flat_map(Template::expressions).any(|it| it.reads("steps").contains(id))
    }
}

impl Step {
    fn templates(&self) -> Vec<&Template> {
        let mut all = Vec::from_iter(self.env.iter().chain(&self.with).map(|(_, it)| it));
        all.extend(self.approve.iter().map(|it| &it.message));
        all.extend(self.choose.iter().flat_map(|it| it.options.iter().chain([&it.message])));
        if let StepAction::Prompt(prompt) = &self.action {
            all.push(&prompt.text);
        }
        if let StepPlace::Team(branch) = &self.place {
            all.push(branch);
        }
        all
    }

    /// The type of `steps.ID.outputs`.
    pub(crate) fn outputs(&self) -> Type {
        let mut outputs = match (&self.output, &self.action) {
            (Some(declared), _) => declared.clone(),
            (_, StepAction::None) => Type::Object(Vec::new()),
            (_, StepAction::Named(_)) => Type::Any,
            (_, StepAction::Inline(flow)) => Type::of_names(&flow.outputs),
            _ => Type::Object(vec![("text".to_owned(), Type::String)]),
        };
        if let (Type::Object(fields), Some(_)) = (&mut outputs, &self.choose) {
            fields.push(("choice".to_owned(), Type::String));
        }
        outputs
    }

    /// What it does, in a few words: a command in full.
    pub fn summary(&self) -> String {
        match &self.action {
            StepAction::Command(command) => command.trim_end().to_owned(),
            StepAction::Prompt(Prompt { agent, mode, .. }) => {
                let mode = mode.as_ref().map(|mode| format!(", in mode {mode}"));
                let agent = agent.as_deref().unwrap_or("an agent");
                format!("a prompt for {agent}{}", mode.unwrap_or_default())
            }
            StepAction::Named(name) => format!("the workflow {name}"),
            StepAction::Inline(_) => "the steps inside it".to_owned(),
            StepAction::None if self.choose.is_some() => "asks for a choice".to_owned(),
            StepAction::None if self.approve.is_some() => "asks for approval".to_owned(),
            StepAction::None => "ends the run".to_owned(),
        }
    }
}
