//! What a headless tool reports, retold as the lines of `teamai run --json-stream` and counted
//! against the budget.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use teamai_agent::{Category, Failure, NextCall, Spent, list_price};
use teamai_base::json::merged;

use super::policy::JobPolicy;

/// How the tool says that it ended.
pub(super) enum Outcome {
    Done,
    Failed(Category, String),
    /// It has reached one of the limits that it was given.
    OverBudget(String),
}

/// Each tool's reader calls its methods. They take texts that are not masked yet.
pub(super) struct Stream<'a> {
    pub(super) policy: &'a JobPolicy<'a>,
    /// Set when the program has to be stopped.
    stop: &'a Cell<bool>,
    is_resumed: bool,
    lines: u64,
    /// The names of the calls that run, by id.
    pub(super) calls: BTreeMap<String, String>,
    pub(super) session: Option<String>,
    pub(super) model: Option<String>,
    /// What the reader knows the present answer of the model by.
    pub(super) turn: Option<String>,
    /// The text since the last tool call.
    pub(super) answer: String,
    pub(super) spent: Spent,
    /// For a tool that counts over the whole session, earlier prompts included.
    pub(super) session_total: Spent,
    pub(super) outcome: Option<Outcome>,
    /// The limit for which teamai stopped it.
    pub(super) over: Option<Failure>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(policy: &'a JobPolicy<'a>, stop: &'a Cell<bool>, is_resumed: bool) -> Self {
        Self {
            policy,
            stop,
            is_resumed,
            lines: 0,
            calls: BTreeMap::new(),
            session: None,
            model: policy.model.as_ref().map(|model| model.id.clone()),
            turn: None,
            answer: String::new(),
            spent: Spent::default(),
            session_total: Spent::default(),
            outcome: None,
            over: None,
        }
    }

    /// Only the first time counts.
    pub(super) fn start(&mut self, session: &str) {
        if self.session.is_some() || !is_id(session) {
            return;
        }
        self.session = Some(session.to_owned());
        let policy = self.policy;
        (policy.job.started)(session);
        let fields = json!({
            "task": self.mask(policy.job.prompt),
            "root": policy.setup.root(),
            "provider": policy.engine.id(),
            "model": self.model,
            "mode": policy.mode,
            "agent": policy.role.map(|(name, _)| name),
            "budget": policy.budget,
            "resumed": self.is_resumed,
        });
        self.emit("run_started", fields);
    }

    pub(super) fn iteration(&mut self) {
        if self.may_go_on(NextCall::Model) {
            self.spent.iterations += 1;
            self.emit("iteration_started", json!({"iteration": self.spent.iterations}));
        }
    }

    /// A whole paragraph or message, so no secret is split between two lines.
    pub(super) fn text(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let gap = if self.answer.is_empty() { "" } else { "\n\n" };
        let text = format!("{gap}{}", self.mask(text));
        self.answer += &text;
        self.emit("text_delta", json!({"text": text}));
    }

    pub(super) fn retrying(&mut self, reason: &str) {
        self.emit("retrying", json!({"reason": self.mask(reason)}));
    }

    /// `tool` is Claude Code's name for it. A call that is known already is passed over.
    pub(super) fn call(&mut self, id: &str, tool: &str) {
        let tool = self.mask(tool);
        if self.calls.insert(id.to_owned(), tool.clone()).is_none() {
            self.may_go_on(NextCall::Tool);
            self.spent.tool_calls += 1;
            self.answer.clear();
            self.emit("tool_call_started", json!({"tool_name": tool, "call_id": id}));
        }
    }

    pub(super) fn call_ended(&mut self, id: &str, went_well: bool) {
        if let Some(tool) = self.calls.remove(id) {
            let kind = if went_well { "tool_call_completed" } else { "tool_call_failed" };
            self.emit(kind, json!({"tool_name": tool, "call_id": id}));
        }
    }

    /// The tokens of one request: all that was sent, the cached part of that, and what came back.
    /// Without the tool's own `cents`, the model's list price holds.
    pub(super) fn charge(&mut self, tokens: [u64; 3], cents: Option<f64>) {
        let [input_tokens, _, output_tokens] = tokens;
        let cost_cents = cents.or_else(|| list_price(self.model.as_ref()?, tokens));
        let more = Spent { input_tokens, output_tokens, cost_cents, ..Spent::default() };
        self.spent = self.spent.plus(more);
    }

    fn may_go_on(&mut self, next: NextCall) -> bool {
        if self.over.is_none() {
            self.over = self.policy.setup.over_budget(self.policy.budget, &self.spent, next);
            self.stop.set(self.over.is_some());
        }
        self.over.is_none()
    }

    fn mask(&self, text: &str) -> String {
        self.policy.setup.mask(text)
    }

    pub(super) fn emit(&mut self, kind: &str, fields: Value) {
        self.lines += 1;
        let line = json!({"type": kind, "run_id": self.session, "seq": self.lines});
        self.policy.watcher.event(&merged(line, fields));
    }
}

/// An id comes back as an argument and as a file's name.
pub(super) fn is_id(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The sum of those that are counts.
pub(super) fn sum(values: &[&Value]) -> u64 {
    values.iter().filter_map(|value| value.as_u64()).fold(0, u64::saturating_add)
}

/// From the words of a tool's error, which is all that most of them give.
pub(super) fn category(message: &str) -> Category {
    let message = message.to_lowercase();
    let words: Vec<&str> = message.split(|it: char| !it.is_ascii_alphanumeric()).collect();
    let words = format!(" {} ", words.join(" "));
    let has = |list: &str| list.split(',').any(|it| words.contains(&format!(" {it} ")));
    if has("401,402,403,unauthorized,forbidden,authentication,login,logged in,api key,quota,\
        billing,credit balance,missing environment variable")
    {
        Category::Permission
    } else if has("408,429,500,502,503,504,529,overloaded,rate limit,high demand,timed out,\
        timeout,connection,connect,disconnected,network")
    {
        Category::Transient
    } else if has("context window,context length,too long,refused to") {
        Category::ModelLogic
    } else {
        Category::System
    }
}
