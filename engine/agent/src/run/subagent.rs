//! `Task`: one of the team's agents, in a run of its own, on this run's budget.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Halt, Run, Step};
use crate::spec::{Class, Spec, object_schema};
use crate::store::{Entry, Progress, Recorder};
use crate::tools::{Output, Tool};
use crate::{AgentRuns, Category, ModelAccess, Options, Setup, Status};

pub(super) const NAME: &str = "Task";

/// `None` if the member receives no agents.
pub(super) fn tool(setup: &Setup) -> Option<Tool> {
    let agents = Some(&setup.resources.agents).filter(|agents| !agents.is_empty())?;
    let list =
        agents.iter().map(|(name, agent)| format!("\n- {name}: {}", agent.description.trim()));
    let about =
        "Give a task to one of the team's agents, and get its answer. It sees only your prompt.";
    let properties = json!({
        "subagent_type": {"type": "string", "enum": agents.keys().collect::<Vec<_>>()},
        "prompt": {"type": "string", "description": "The whole task"},
        "description": {"type": "string", "description": "A few words on it"},
    });
    let input = object_schema(properties, &["subagent_type", "prompt"]);
    // It counts as reading, since each of its own calls is judged.
    let spec = Spec::new(NAME, Class::Read, &(about.to_owned() + &list.collect::<String>()), input);
    let refusal = || Err("Only a run can start a subagent.".to_owned());
    Some(Tool {
        as_claude: Arc::new(|input, _| ("Agent".to_owned(), input.clone())),
        ..Tool::new(Spec { idempotent: false, ..spec }, Arc::new(move |_, _| refusal()))
    })
}

impl Run<'_> {
    /// Starts a subagent, or takes up the one that `earlier` names. When it pauses, so does this run.
    pub(super) fn delegate(&mut self, input: &Value, earlier: Option<&str>) -> Step<Output> {
        let (setup, text) = (self.setup, |key: &str| input[key].as_str().unwrap_or_default());
        let own_model =
            setup.agent(text("subagent_type"))?.model.clone().filter(|it| it != "inherit");
        // An alias such as `sonnet` may name nothing at a provider that has no default model.
        let at_provider =
            |model: &str| ModelAccess::of(setup, self.options.provider.as_deref(), Some(model));
        let own_model = own_model.filter(|it| !at_provider(it).is_ok_and(|it| it.model.is_none()));
        let options = Options {
            agent: Some(text("subagent_type").to_owned()),
            model: own_model.or_else(|| self.options.model.clone()),
            context_profile: Some(crate::ContextProfile::Lean),
            clarify: false,
            ..self.options.clone()
        };
        let (watcher, cancel, parent) = (self.watcher, &self.cancel, Some(self.stored().id()));
        let mut child = match earlier {
            Some(id) => {
                Run::resume(setup, AgentRuns::of(&setup.machine).open(id)?, watcher, cancel)?
            }
            None => {
                let recorder = Recorder::create(setup, text("prompt"), &options, parent)?;
                Run::assemble(setup, recorder, watcher, cancel)?
            }
        };
        // Its own log has what was spent after this run's last entry.
        if child.state.spent.iterations > self.spent().iterations {
            let spent = &mut self.meter().0;
            *spent = crate::Spent { seconds: spent.seconds, ..child.state.spent };
        }
        let run = child.stored().id().to_owned();
        self.record(Entry::Call { progress: Progress::Delegated { run, input: input.clone() } })?;
        child.outer_tools = setup.tools_of(&self.options);
        (child.shown, child.common) = (false, self.common.clone());
        child.adjust(&options)?;

        let ending = child.drive();
        match (ending.status, ending.failure, ending.approval) {
            (Status::Completed, ..) => Ok(Output::text(ending.answer.unwrap_or_default())),
            (Status::BudgetExceeded, Some(why), _) => Err(Halt::Budget(why)),
            (_, _, Some(approval)) => Err(Halt::Approval(Box::new(approval))),
            // Resuming this run then takes the subagent up again.
            (_, Some(why), _) if why.category == Category::Transient => Err(Halt::Failed(why)),
            (_, Some(why), _) => Ok(Output::error(format!("The subagent failed: {}", why.message))),
            _ => Err(Halt::Cancelled),
        }
    }
}
