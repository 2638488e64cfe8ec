//! The loop, and the calls to the model in it.

use serde_json::json;
use teamai_base::Result;
use teamai_schemas::Event;

use super::{Halt, Run, event};
use crate::budget::NextCall;
use crate::conversation::{Message, open_call};
use crate::model::{Endpoint, ModelError, ModelRequest, Progress, Reply, Stop, Usage};
use crate::prompt::Prompt;
use crate::spec::Spec;
use crate::{Clarification, Failure, Options, Spent};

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
        let latest = prompt.unwrap_or(&task);
        self.follow_mode()?;
        let endpoint = self.announce(latest)?;
        let is_new = self.state.messages.is_empty();
        let score = (is_new && self.options.clarify).then(|| Clarification::of(latest));
        if let Some(score) = score.filter(|score| score.needs_clarification) {
            return Err(Halt::Vague(score));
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
        let mut model = self.model(endpoint, latest)?;
        let mut prompted_mode = self.options.mode;

        let (mut hook_is_active, mut hinted, mut is_paused) = (false, false, false);
        let mut start_of_answer = String::new();
        loop {
            if let Some(call) = open_call(&self.state.messages).cloned() {
                self.follow_mode()?;
                self.answer(&call)?;
                start_of_answer.clear();
                continue;
            }
            if !is_paused && let Some(Message::Assistant(turn)) = self.state.messages.last() {
                let answer = std::mem::take(&mut start_of_answer) + &turn.text;
                let Some(objection) = self.objection(&answer, hook_is_active) else {
                    return Ok(answer);
                };
                hook_is_active = true;
                let objection = self.setup.mask(&objection);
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
                model = self.model(model.endpoint, latest)?;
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

    /// Takes on the mode that the run's constraints now set.
    fn follow_mode(&mut self) -> Result<()> {
        let mode = self.setup.constraints.as_ref().and_then(|constraints| constraints.mode());
        if mode.is_some() { self.adjust(&Options { mode, ..Options::default() }) } else { Ok(()) }
    }

    /// A subagent leaves the mail for the agent above it.
    fn take_mail(&mut self) -> Result<()> {
        let (setup, mut result) = (self.setup, Ok(()));
        if let Some(constraints) = setup.constraints.as_ref().filter(|_| self.shown) {
            constraints.mail(&mut |text| {
                result = self.push(Message::user(text));
                result.is_ok()
            });
        }
        result
    }

    /// Logs the start. The endpoint's failure comes apart, since a vague task needs no model.
    fn announce(&self, task: &str) -> Result<Result<Endpoint, Failure>, Halt> {
        let (setup, options) = (self.setup, &self.options);
        let endpoint = Endpoint::resolve(setup, options);
        let known = endpoint.as_ref().ok();
        let fields = json!({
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
        self.emit("run_started", setup.redactor.value(fields));
        if self.shown && !self.has_started_session {
            self.warn_of_options()?;
            let cap = setup.resources.policy.limit(teamai_schemas::Limit::CostCents);
            let is_capped = cap.or(self.state.options.budget.max_cost_cents).is_some();
            let is_unpriced = |it: &&Endpoint| it.cost_cents(&Usage::default()).is_none();
            if let Some(Endpoint { model, .. }) = known.filter(is_unpriced).filter(|_| is_capped) {
                let what = format!("The price of {model} is unknown, so no cost limit holds.");
                self.warn(&format!("{what} Set `price` in agent.yaml."));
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
            let context = verdict.context.map(|more| self.setup.mask(&more));
            text.extend(context.map(|more| format!("\n\nFrom the team's hooks:\n{more}")));
        }
        self.abandon_calls()?;
        Ok(self.push(Message::user(text))?)
    }

    pub(super) fn model(&self, endpoint: Endpoint, task: &str) -> Result<ModelContext, Halt> {
        let (skills, _) = self.toolkit()?;
        let mut system = Prompt::new(self.setup, &self.options, skills, task)?.text();
        if let Some(text) = &self.start_context {
            system += &format!("\n\n## From the team's hooks\n\n{text}");
        }
        let tools = self.tools()?.into_iter().map(|tool| tool.spec).collect();
        Ok(ModelContext { endpoint, system: self.setup.mask(&system), tools })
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
        let is_empty = reply.turn.text.trim().is_empty() && reply.turn.calls.is_empty();
        match reply.stop {
            Stop::Refusal => Err(unusable("the model refused to answer").into()),
            Stop::Done | Stop::Length if is_empty => {
                Err(unusable("the model gave an empty answer").into())
            }
            _ => Ok(reply),
        }
    }

    fn request(&self, model: &ModelContext) -> Result<Reply, ModelError> {
        let ModelContext { endpoint, system, tools } = model;
        let request = ModelRequest { system, messages: &self.state.messages, tools };
        let (setup, mut held) = (self.setup, String::new());
        let show = |text: &str| {
            if !text.is_empty() {
                self.emit("text_delta", json!({"text": setup.mask(text)}));
            }
        };
        let mut watch = |progress: Progress<'_>| match progress {
            Progress::Text("") => {}
            Progress::Text(more) => {
                held += more;
                // What may be the start of a secret is held back.
                let showable = setup.redactor.gate().maskable_length(&held);
                show(held.drain(..showable).as_str());
            }
            Progress::Retrying(why) => {
                held.clear();
                self.emit("retrying", json!({"reason": setup.mask(why)}));
            }
        };
        let reply = endpoint.complete(&request, &mut watch, &self.cancel)?;
        show(&held);
        self.charge(endpoint, &reply.usage);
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
