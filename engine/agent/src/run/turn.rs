//! The loop, and the calls to the model in it.

use serde_json::json;
use teamai_schemas::Event;

use super::{Halt, Run, event};
use crate::budget::NextCall;
use crate::conversation::{Message, open_call};
use crate::model::{Endpoint, ModelError, Progress, Reply, Request, Stop, Usage};
use crate::prompt::Prompt;
use crate::spec::Spec;
use crate::{Clarification, Failure, Spent};

/// What stays the same from one request to the next.
pub(super) struct ModelContext {
    pub(super) endpoint: Endpoint,
    pub(super) system: String,
    pub(super) tools: Vec<Spec>,
}

const GO_ON: &str = "Your answer was cut off by the output limit. Go on from where it stopped.";

impl Run<'_> {
    pub(super) fn converse(&mut self, prompt: Option<&str>) -> Result<String, Halt> {
        let task = self.stored().header.task.clone();
        self.follow_mode()?;
        let endpoint = self.announce(prompt.unwrap_or(&task))?;
        let is_new = self.state.messages.is_empty();
        if is_new && self.options.clarify {
            let score = Clarification::of(prompt.unwrap_or(&task));
            if score.needs_clarification {
                return Err(Halt::Vague(score));
            }
        }
        let endpoint = endpoint?;
        endpoint.obstacle().map_or(Ok(()), Err)?;
        if self.shown && !std::mem::replace(&mut self.has_started_session, true) {
            let source = if is_new { "startup" } else { "resume" };
            self.start_context =
                self.hooks(Event::SESSION_START, json!({"source": source})).context;
        }
        if let Some(prompt) = prompt.or(is_new.then_some(&task)) {
            self.submit(prompt)?;
        }
        let mut model = self.model(endpoint, prompt.unwrap_or(&task))?;
        let mut prompted_mode = self.options.mode;

        let (mut hook_is_active, mut hinted, mut start_of_answer) = (false, false, String::new());
        let mut is_paused = false;
        loop {
            if let Some(call) = open_call(&self.state.messages).cloned() {
                self.follow_mode()?;
                self.answer(&call)?;
                start_of_answer.clear();
                continue;
            }
            if let (Some(Message::Assistant(turn)), false) = (self.state.messages.last(), is_paused)
            {
                let answer = std::mem::take(&mut start_of_answer) + &turn.text;
                let Some(objection) = self.objection(&answer, hook_is_active) else {
                    return Ok(answer);
                };
                hook_is_active = true;
                let objection = self.setup.redactor.text(&objection);
                let text = format!("A team hook says that you are not done: {objection}");
                self.push(Message::user(text))?;
            }
            self.may_go_on(NextCall::Model)?;
            self.admit(NextCall::Model)?;
            if !is_paused {
                self.take_mail()?;
            }
            self.follow_mode()?;
            // The system prompt says what the mode allows.
            if std::mem::replace(&mut prompted_mode, self.options.mode) != self.options.mode {
                model = self.model(model.endpoint, prompt.unwrap_or(&task))?;
            }
            self.make_room(&model, &mut hinted)?;
            let reply = self.iterate(&model)?;
            is_paused = reply.stop == Stop::Pause;
            let was_cut = reply.stop == Stop::Length && reply.turn.calls.is_empty();
            if was_cut {
                start_of_answer += &reply.turn.text;
            }
            self.push(Message::Assistant(reply.turn))?;
            let tokens = reply.usage.input.saturating_add(reply.usage.output);
            self.measured = Some((tokens, self.state.messages.len()));
            if was_cut {
                self.push(Message::user(GO_ON))?;
            }
        }
    }

    /// Logs the start. The endpoint's failure comes apart, since a vague task needs no model.
    fn announce(&self, task: &str) -> Result<Result<Endpoint, Failure>, Halt> {
        let (setup, options) = (self.setup, &self.options);
        let endpoint = Endpoint::resolve(setup, options);
        let known = endpoint.as_ref().ok();
        let mut fields = json!({
            "task": task,
            "root": setup.root,
            "provider": known.map(|it| &it.provider),
            "model": known.map(|it| &it.model),
            "mode": options.mode,
            "agent": options.agent,
            "budget": options.budget,
            "heartbeat": options.heartbeat.filter(|tick| *tick > 0),
            "parent_run_id": self.stored().parent(),
            "resumed": !self.state.messages.is_empty(),
        });
        self.audit("run_started", fields.clone())?;
        setup.redactor.value(&mut fields);
        self.emit("run_started", fields);
        if self.shown && !self.has_started_session {
            self.warn_of_options()?;
            let cap = setup.resources.policy.limit(teamai_schemas::Limit::CostCents);
            let is_capped = cap.or(self.state.options.budget.max_cost_cents).is_some();
            if let Some(it) =
                known.filter(|it| is_capped && it.cost_cents(&Usage::default()).is_none())
            {
                self.warn(&format!(
                    "The price of {} is unknown, so no cost limit holds. Set `price` in agent.yaml.",
                    it.model
                ));
            }
        }
        Ok(endpoint)
    }

    fn submit(&mut self, prompt: &str) -> Result<(), Halt> {
        let mut text = prompt.to_owned();
        if self.shown {
            let verdict = self.hooks(Event::PROMPT_SUBMIT, json!({"prompt": prompt}));
            if let Some(why) = verdict.block.or(verdict.halt) {
                let message = format!("a team hook blocked the prompt: {why}");
                return Err(Failure::permission(message, "Change the prompt.").into());
            }
            let context = verdict.context.map(|more| self.setup.redactor.text(&more));
            text.extend(context.map(|more| format!("\n\nFrom the team's hooks:\n{more}")));
        }
        self.abandon_calls()?;
        Ok(self.push(Message::user(text))?)
    }

    pub(super) fn model(&self, endpoint: Endpoint, task: &str) -> Result<ModelContext, Halt> {
        let (skills, _) = self.toolkit()?;
        let mut system = Prompt::new(self.setup, &self.options, skills, task)?.text();
        system.extend(
            self.start_context
                .as_ref()
                .map(|text| format!("\n\n## From the team's hooks\n\n{text}")),
        );
        let tools = self.tools()?.iter().map(|tool| tool.spec().clone()).collect();
        Ok(ModelContext { endpoint, system: self.setup.redactor.text(&system), tools })
    }

    /// Why the hooks want the agent to keep working.
    fn objection(&self, answer: &str, is_active: bool) -> Option<String> {
        let mut fields = json!({"stop_hook_active": is_active, "last_assistant_message": answer});
        if !self.shown {
            fields["agent_id"] = self.stored().id().into();
            fields["agent_type"] = json!(self.options.agent);
        }
        let verdict =
            self.hooks(if self.shown { Event::STOP } else { event("SubagentStop") }, fields);
        verdict.block.filter(|_| verdict.halt.is_none())
    }

    /// One answer of the model. If the request is too large, it is made smaller and sent once more.
    fn iterate(&mut self, model: &ModelContext) -> Result<Reply, Halt> {
        self.meter().0.iterations += 1;
        let spent = self.spent();
        self.audit("iteration_started", json!({"iteration": spent.iterations, "spent": spent}))?;
        self.emit("iteration_started", json!({"iteration": spent.iterations}));
        let reply = match self.request(model) {
            Err(ModelError::Overflow(_)) => {
                self.compact_with(model, "overflow").map(|_| self.request(model))?
            }
            reply => reply,
        };
        let reply = reply.map_err(|fault| self.halt_for(fault))?;
        let unusable =
            |message| Failure::model_logic(message, "Resume the run, or reword the task.");
        match reply.stop {
            Stop::Refusal => Err(unusable("the model refused to answer").into()),
            Stop::Done | Stop::Length
                if reply.turn.text.trim().is_empty() && reply.turn.calls.is_empty() =>
            {
                Err(unusable("the model gave an empty answer").into())
            }
            _ => Ok(reply),
        }
    }

    fn request(&self, model: &ModelContext) -> Result<Reply, ModelError> {
        let tools: Vec<&Spec> = model.tools.iter().collect();
        let request =
            Request { system: &model.system, messages: &self.state.messages, tools: &tools };
        let (redactor, mut held) = (&self.setup.redactor, String::new());
        let show = |text: &str| {
            if !text.is_empty() {
                self.emit("text_delta", json!({"text": redactor.text(text)}));
            }
        };
        let mut watch = |progress: Progress<'_>| match progress {
            Progress::Text(more) => {
                held += more;
                show(held.drain(..redactor.showable(&held)).as_str());
            }
            Progress::Retrying(why) => {
                held.clear();
                self.emit("retrying", json!({"reason": redactor.text(why)}));
            }
        };
        let reply = model.endpoint.complete(&request, &mut watch, &self.cancel)?;
        show(&held);
        self.charge(&model.endpoint, &reply.usage);
        Ok(reply)
    }

    pub(super) fn charge(&self, endpoint: &Endpoint, usage: &Usage) {
        let (input_tokens, output_tokens) = (usage.input, usage.output);
        let cost_cents = endpoint.cost_cents(usage);
        let more = Spent { input_tokens, output_tokens, cost_cents, ..Spent::default() };
        self.setup.constraints.iter().for_each(|constraints| constraints.charge(&more));
        let spent = &mut self.meter().0;
        *spent = spent.plus(more);
    }

    pub(super) fn halt_for(&self, fault: ModelError) -> Halt {
        match fault {
            ModelError::Failed(failure) => Halt::Failed(failure),
            // The time may be up, too.
            ModelError::Cancelled => {
                self.may_go_on(NextCall::Tool).err().unwrap_or(Halt::Cancelled)
            }
            ModelError::Overflow(said) => Halt::Failed(Failure::model_logic(
                format!("the conversation does not fit the model's context window: {said}"),
                "Resume the run with a --model that has a larger window.",
            )),
        }
    }
}
