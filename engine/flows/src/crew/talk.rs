//! One prompt to a teammate or the lead, on the crew's budget and with the crew watching.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use teamai_agent::{Approval, Options, RunConstraints, Spent};
use teamai_base::Error;

use super::engine::{Shift, TEAMMATE_VARIABLE};
use super::purse::one_call;
use super::seat::Seat;
use super::{Request, locked};
use crate::worker::{self, Engine, Job, Observer, Report, Session};

pub(super) struct Talk<'a> {
    pub(super) shift: &'a Shift<'a>,
    pub(super) seat: Arc<Seat>,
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
    talk: &'a Talk<'a>,
    root: &'a Path,
    /// The calls of a headless tool that the budget has already.
    counted: Mutex<Spent>,
}

impl Talk<'_> {
    pub(super) fn run(
        &self,
        prompt: &str,
        session: Session<'_>,
        mut options: Options,
        servers: Option<&[String]>,
    ) -> Result<Report, Error> {
        let (seat, purse) = (&self.seat, &self.shift.desk.purse);
        let root = seat.draft.as_ref().map_or(self.shift.setup.root().to_owned(), |it| it.root());
        // Git has no empty folders, so a worktree may lack the root.
        if seat.draft.is_some() {
            std::fs::create_dir_all(&root).map_err(Error::io("create", &root))?;
        }
        let mut setup = self.shift.setup.moved_to(&root)?;
        if self.engine == Engine::BuiltIn {
            // The seat counts each call, and the run's own limits must not come sooner.
            options.budget = purse.budget;
            setup.tie(seat.clone());
        } else {
            let used = seat.turns.load(std::sync::atomic::Ordering::SeqCst);
            let turns = seat.most_turns.map(|most| most.saturating_sub(used));
            options.budget = purse.left();
            options.budget.max_iterations =
                turns.into_iter().chain(options.budget.max_iterations).min();
        }
        let mut variables = BTreeMap::from([
            ("TEAMAI_CREW".to_owned(), self.shift.desk.stored.id.clone()),
            (TEAMMATE_VARIABLE.to_owned(), seat.name.clone()),
        ]);
        variables.extend(self.shift.desk.stored.header.starter.variable());
        let job = Job {
            engine: self.engine,
            setup: &setup,
            prompt,
            options,
            session,
            servers,
            variables,
        };
        let relay = Relay { talk: self, root: &root, counted: Mutex::default() };
        let report = worker::work(&job, &relay, &seat.cancel)?;
        if self.engine != Engine::BuiltIn {
            purse.charge(&report.spent.since(*locked(&relay.counted)));
        }
        Ok(report)
    }
}

impl Observer for Relay<'_> {
    fn started(&self, session: &str) {
        let (talk, stored) = (self.talk, &self.talk.shift.desk.stored);
        (talk.started)(session);
        // Where the crew was started decides the team, wherever it is resumed.
        let machine =
            teamai_base::Machine { cwd: stored.cwd().to_owned(), ..stored.machine.clone() };
        let driver = (&*stored.id, stored.header.starter);
        crate::sessions::note_step(&machine, talk.engine, session, self.root, driver);
    }

    fn event(&self, event: &Value) {
        let (talk, kind) = (self.talk, event["type"].as_str().unwrap_or_default());
        if kind == "iteration_started" {
            (talk.heard)();
        }
        if talk.engine != Engine::BuiltIn
            && ["iteration_started", "tool_call_started"].contains(&kind)
        {
            // A headless tool tells of a call once it is made, so all that is left is to end it.
            let call = one_call(kind == "iteration_started");
            if talk.seat.admit(&call).is_ok() {
                let counted = &mut *locked(&self.counted);
                *counted = counted.plus(call);
            } else if talk.shift.desk.purse.over().is_some() {
                talk.seat.cancel.set(true);
            }
        }
        locked(&talk.seat.warnings).drain(..).for_each(|text| talk.shift.warn(&text));
        let task = Some(talk.task).filter(|task| !task.is_empty());
        talk.shift.emit("agent", json!({"teammate": talk.seat.name, "task": task, "event": event}));
    }

    fn warn(&self, text: &str) {
        self.talk.shift.warn(text);
    }

    fn ask(&self, approval: &Approval) -> Option<bool> {
        (self.talk.ask)(Request::of_call(&self.talk.seat.name, self.talk.task, approval))
    }
}
