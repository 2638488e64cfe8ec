//! One prompt to a teammate or the lead, on the crew's budget and with the crew watching.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use teamai_agent::{CallApproval, Ending, NextCall, Options, RunConstraints, Spent, Watcher};
use teamai_base::json::text;
use teamai_base::threads::locked;
use teamai_base::{Error, Machine, Result};
use teamai_sessions::note_step;

use super::CrewRequest;
use super::driver::{Driver, SharedState, TEAMMATE_VARIABLE};
use super::teammate::TeammateContext;
use crate::Engine;
use crate::worker::{self, Job, Session};

/// One prompt and its answer.
pub(super) struct Exchange<'a> {
    pub(super) driver: &'a Driver<'a>,
    pub(super) context: Arc<TeammateContext>,
    /// Empty for the lead.
    pub(super) task: &'a str,
    /// Given the session's id, as soon as it has one.
    pub(super) started: &'a (dyn Fn(&str) + Sync),
    /// Called when the model has been given the prompt.
    pub(super) heard: &'a (dyn Fn() + Sync),
    pub(super) ask: &'a (dyn Fn(CrewRequest) -> Option<bool> + Sync),
    /// The calls of a headless tool that the budget has already.
    pub(super) counted: Mutex<Spent>,
}

impl Exchange<'_> {
    fn engine(&self) -> Engine {
        self.context.member.as_ref().map_or(Engine::BuiltIn, |member| member.tool)
    }

    pub(super) fn run(
        &self,
        prompt: &str,
        session: Session<'_>,
        mut options: Options,
    ) -> Result<Ending> {
        let (context, engine, root) = (&self.context, self.engine(), self.context.root());
        let SharedState { stored, budget, .. } = &*context.shared;
        // Git has no empty folders, so a worktree may lack the root.
        if context.task_tree.is_some() {
            std::fs::create_dir_all(&root).map_err(Error::io("create", &root))?;
        }
        let setup = &mut self.driver.setup.moved_to(&root)?;
        if engine == Engine::BuiltIn {
            // The context counts each call, and the run's own limits must not come sooner.
            options.budget = budget.budget;
            setup.constrain(context.clone());
        } else {
            options.budget = budget.left();
            let turns = &mut options.budget.max_iterations;
            *turns = context.turns_left().into_iter().chain(*turns).min();
        }
        let servers = match &context.member {
            Some(member) => member.teammate.mcp_servers.as_deref(),
            None => self.driver.run_options.delegate.then_some(&[][..]),
        };
        let mut variables = BTreeMap::from_iter(stored.header.starter.variable());
        variables.insert("TEAMAI_CREW".to_owned(), stored.id.clone());
        variables.insert(TEAMMATE_VARIABLE.to_owned(), context.name().to_owned());
        let started = &|session: &str| {
            (self.started)(session);
            // Where the crew was started decides the team, wherever it is resumed.
            let machine = Machine { cwd: stored.cwd().to_owned(), ..stored.machine.clone() };
            note_step(&machine, engine, session, &root, (&stored.id, stored.header.starter));
        };
        let job = Job { engine, setup, prompt, options, session, servers, variables, started };
        let ending = worker::work(job, self, &context.cancel)?;
        if engine != Engine::BuiltIn {
            budget.charge(&ending.spent.since(*locked(&self.counted)));
        }
        Ok(ending)
    }
}

impl Watcher for Exchange<'_> {
    fn event(&self, event: &Value) {
        let (driver, context) = (self.driver, &self.context);
        let call = match text(&event["type"]) {
            "iteration_started" => Some(NextCall::Model),
            "tool_call_started" => Some(NextCall::Tool),
            _ => None,
        };
        if call == Some(NextCall::Model) {
            (self.heard)();
        }
        // A headless tool tells of a call once it is made, so all that is left is to end it.
        if let Some(call) = call.filter(|_| self.engine() != Engine::BuiltIn) {
            if context.admit(call).is_ok() {
                let counted = &mut *locked(&self.counted);
                *counted = counted.plus(call.spent());
            } else if driver.shared.budget.over().is_some() {
                context.cancel.set(true);
            }
        }
        locked(&context.warnings).drain(..).for_each(|text| driver.warn(&text));
        let task = Some(self.task).filter(|task| !task.is_empty());
        driver.emit("agent", json!({"teammate": context.name(), "task": task, "event": event}));
    }

    fn warn(&self, text: &str) {
        self.driver.warn(text);
    }

    fn ask(&self, approval: &CallApproval) -> Option<bool> {
        (self.ask)(CrewRequest::of_call(self.context.name(), self.task, approval))
    }
}
