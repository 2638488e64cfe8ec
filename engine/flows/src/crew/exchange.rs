//! One prompt to a teammate or the lead, on the crew's budget and with the crew watching.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use teamai_agent::{Approval, Ending, NextCall, Options, RunConstraints, Spent, Watcher};
use teamai_base::Error;
use teamai_base::threads::locked;

use super::Request;
use super::driver::{Driver, TEAMMATE_VARIABLE};
use super::teammate::TeammateContext;
use crate::Engine;
use crate::worker::{self, Job, Observer, Session};

/// One prompt and its answer.
pub(super) struct Exchange<'a> {
    pub(super) driver: &'a Driver<'a>,
    pub(super) context: Arc<TeammateContext>,
    pub(super) engine: Engine,
    /// Empty for the lead.
    pub(super) task: &'a str,
    /// Given the session's id, as soon as it has one.
    pub(super) started: &'a (dyn Fn(&str) + Sync),
    /// Called when the model has been given the prompt.
    pub(super) heard: &'a (dyn Fn() + Sync),
    pub(super) ask: &'a (dyn Fn(Request) -> Option<bool> + Sync),
}

struct Relay<'a> {
    exchange: &'a Exchange<'a>,
    root: &'a Path,
    /// The calls of a headless tool that the budget has already.
    counted: Mutex<Spent>,
}

impl Exchange<'_> {
    pub(super) fn run(
        &self,
        prompt: &str,
        session: Session<'_>,
        mut options: Options,
        servers: Option<&[String]>,
    ) -> Result<Ending, Error> {
        let (context, budget) = (&self.context, &self.driver.shared.budget);
        let root =
            context.task_tree.as_ref().map_or(self.driver.setup.root().to_owned(), |it| it.root());
        // Git has no empty folders, so a worktree may lack the root.
        if context.task_tree.is_some() {
            std::fs::create_dir_all(&root).map_err(Error::io("create", &root))?;
        }
        let mut setup = self.driver.setup.moved_to(&root)?;
        if self.engine == Engine::BuiltIn {
            // The seat counts each call, and the run's own limits must not come sooner.
            options.budget = budget.budget;
            setup.constrain(context.clone());
        } else {
            let used = context.turns.load(std::sync::atomic::Ordering::SeqCst);
            let turns = context.most_turns.map(|most| most.saturating_sub(used));
            options.budget = budget.left();
            options.budget.max_iterations =
                turns.into_iter().chain(options.budget.max_iterations).min();
        }
        let mut variables = BTreeMap::from([
            ("TEAMAI_CREW".to_owned(), self.driver.shared.stored.id.clone()),
            (TEAMMATE_VARIABLE.to_owned(), context.name.clone()),
        ]);
        variables.extend(self.driver.shared.stored.header.starter.variable());
        let (engine, setup) = (self.engine, &setup);
        let job = Job { engine, setup, prompt, options, session, servers, variables };
        let relay = Relay { exchange: self, root: &root, counted: Mutex::default() };
        let report = worker::work(&job, &relay, &context.cancel)?;
        if self.engine != Engine::BuiltIn {
            budget.charge(&report.ending.spent.since(*locked(&relay.counted)));
        }
        Ok(report.ending)
    }
}

impl Observer for Relay<'_> {
    fn started(&self, session: &str) {
        let (exchange, stored) = (self.exchange, &self.exchange.driver.shared.stored);
        (exchange.started)(session);
        // Where the crew was started decides the team, wherever it is resumed.
        let machine =
            teamai_base::Machine { cwd: stored.cwd().to_owned(), ..stored.machine.clone() };
        let driver = (&*stored.id, stored.header.starter);
        teamai_sessions::note_step(&machine, exchange.engine, session, self.root, driver);
    }
}

impl Watcher for Relay<'_> {
    fn event(&self, event: &Value) {
        let (exchange, kind) = (self.exchange, event["type"].as_str().unwrap_or_default());
        if kind == "iteration_started" {
            (exchange.heard)();
        }
        if exchange.engine != Engine::BuiltIn
            && ["iteration_started", "tool_call_started"].contains(&kind)
        {
            // A headless tool tells of a call once it is made, so all that is left is to end it.
            let call = if kind == "iteration_started" { NextCall::Model } else { NextCall::Tool };
            if exchange.context.admit(call).is_ok() {
                let counted = &mut *locked(&self.counted);
                *counted = counted.plus(call.spent());
            } else if exchange.driver.shared.budget.over().is_some() {
                exchange.context.cancel.set(true);
            }
        }
        locked(&exchange.context.warnings).drain(..).for_each(|text| exchange.driver.warn(&text));
        let task = Some(exchange.task).filter(|task| !task.is_empty());
        exchange.driver.emit(
            "agent",
            json!({"teammate": exchange.context.name, "task": task, "event": event}),
        );
    }

    fn warn(&self, text: &str) {
        self.exchange.driver.warn(text);
    }

    fn ask(&self, approval: &Approval) -> Option<bool> {
        (self.exchange.ask)(Request::of_call(
            &self.exchange.context.name,
            self.exchange.task,
            approval,
        ))
    }
}
