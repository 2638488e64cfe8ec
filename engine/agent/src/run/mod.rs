//! One run: model, tools, model. Every step is recorded before it is taken, so it can stop anywhere.

mod call;
mod compact;
mod subagent;
mod tool_server;
mod turn;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};
use teamai_base::json::merged;
use teamai_base::threads::{locked, ticking};
use teamai_base::{Cancel, Error, Result};
use teamai_runtime::HookVerdict;
use teamai_schemas::Event;

use crate::budget::NextCall;
use crate::clarify::Clarification;
use crate::conversation::Message;
use crate::sandbox::sandbox_warning;
use crate::skills::Skills;
use crate::store::{Entry, Recorder, Replayed};
use crate::tools::{self, Shared, Tool, Workspace};
use crate::{CallApproval, Failure, Options, Setup, Spent, Status, StoredRun};

pub use self::call::person;
pub(crate) use self::compact::{RED, YELLOW};
pub(crate) use self::tool_server::ToolServer;

/// Shows a run's events, and asks a person about its calls.
pub trait Watcher: Sync {
    /// One line of the stream.
    fn event(&self, event: &Value);

    fn warn(&self, text: &str);

    /// Whether the call may run. `None` if no one is there to say.
    fn ask(&self, approval: &CallApproval) -> Option<bool>;
}

/// How a run stopped. Its texts are masked.
#[derive(Clone, Debug, Serialize)]
pub struct Ending {
    pub run_id: String,
    pub status: Status,
    pub answer: Option<String>,
    /// Why it failed, or which budget is used up.
    pub failure: Option<Failure>,
    pub approval: Option<CallApproval>,
    pub clarification: Option<Clarification>,
    #[serde(flatten)]
    pub spent: Spent,
}

impl Ending {
    /// The type and the fields of the last line of a run's stream.
    pub fn event(&self) -> (&'static str, Value) {
        let kind = match self.status {
            Status::Completed => "run_completed",
            Status::Failed => "run_failed",
            _ => "run_paused",
        };
        let mut fields = self.failure.as_ref().map_or_else(|| json!({}), |failure| json!(failure));
        (fields["status"], fields["spent"]) = (json!(self.status), json!(self.spent));
        self.answer.iter().for_each(|answer| fields["answer"] = json!(answer));
        self.clarification.iter().for_each(|vague| fields["clarification"] = json!(vague));
        (kind, fields)
    }
}

/// Why a run stops short of an answer.
pub(crate) enum Halt {
    Failed(Failure),
    Budget(Failure),
    Approval(Box<CallApproval>),
    Vague(Clarification),
    Cancelled,
}

impl<E: Into<Failure>> From<E> for Halt {
    fn from(failure: E) -> Self {
        Self::Failed(failure.into())
    }
}

/// The result of one step of a run.
type Step<T> = Result<T, Halt>;

type Toolkit = (Skills, Vec<Tool>);

/// What a run shares with its subagents.
#[derive(Default)]
struct Common {
    /// The spending, and since when its seconds have not been counted.
    spent: Mutex<(Spent, Option<Instant>)>,
    shared: Arc<Shared>,
    /// Made when first needed, since servers take time to start.
    toolkit: OnceLock<Toolkit>,
}

/// One task of the built-in agent, from its first prompt through all its resumptions.
pub struct Run<'a> {
    setup: &'a Setup,
    watcher: &'a dyn Watcher,
    /// Whether the watcher is shown this run's stream. It is not a subagent's.
    shown: bool,
    recorder: Arc<Recorder>,
    state: Replayed,
    /// `state.options`, with the settings and the policy applied.
    options: Options,
    /// The `tools:` of the agent above this one.
    outer_tools: Option<&'a [String]>,
    common: Arc<Common>,
    given_cancel: Cancel,
    /// The same, and due when the time is up.
    cancel: Cancel,
    /// Whether the SessionStart hooks have run in this process.
    has_started_session: bool,
    /// The size of the last request and its answer, and how many messages that covered.
    measured: Option<(u64, usize)>,
    /// The context that the hooks gave at the start.
    start_context: Option<String>,
}

impl<'a> Run<'a> {
    pub fn new(
        setup: &'a Setup,
        task: &str,
        options: &Options,
        watcher: &'a dyn Watcher,
        cancel: &Cancel,
    ) -> Result<Self> {
        Self::assemble(setup, Recorder::create(setup, task, options, None)?, watcher, cancel)
    }

    /// Takes up a run where it stopped. It approves nothing. `setup` is that of the run's root.
    pub fn resume(
        setup: &'a Setup,
        stored: StoredRun,
        watcher: &'a dyn Watcher,
        cancel: &Cancel,
    ) -> Result<Self> {
        if stored.header.task == tool_server::TASK {
            let message = format!("run {} is the log of an MCP server", stored.id());
            let help = "Its client makes an approved call again by itself.";
            return Err(Error::failed(message, help));
        }
        Self::assemble(setup, Recorder::resume(stored)?, watcher, cancel)
    }

    /// A new run of another's task, with its options.
    pub fn restart(
        setup: &'a Setup,
        stored: &StoredRun,
        watcher: &'a dyn Watcher,
        cancel: &Cancel,
    ) -> Result<Self> {
        let _lock = stored.lock()?;
        Self::new(setup, &stored.header.task, &stored.header.options, watcher, cancel)
    }

    fn assemble(
        setup: &'a Setup,
        (recorder, state): (Recorder, Replayed),
        watcher: &'a dyn Watcher,
        cancel: &Cancel,
    ) -> Result<Self> {
        let common = Common { spent: Mutex::new((state.spent, None)), ..Common::default() };
        Ok(Self {
            setup,
            watcher,
            shown: true,
            recorder: Arc::new(recorder),
            options: setup.resolve_options(&state.options)?.0,
            common: Arc::new(common),
            state,
            outer_tools: None,
            given_cancel: cancel.clone(),
            cancel: cancel.clone(),
            has_started_session: false,
            measured: None,
            start_context: None,
        })
    }

    pub fn stored(&self) -> &StoredRun {
        &self.recorder.run
    }

    /// Changes what `options` sets, from here on and for any later resumption.
    pub fn adjust(&mut self, options: &Options) -> Result<()> {
        let options = options.or(&self.state.options);
        self.options = self.setup.resolve_options(&options)?.0;
        if options == self.state.options { Ok(()) } else { self.record(Entry::Options { options }) }
    }

    /// Works on the task until it is done or must stop.
    pub fn drive(&mut self) -> Ending {
        self.go(None)
    }

    /// Goes on with a further prompt, which has a budget of its own.
    pub fn say(&mut self, prompt: &str) -> Ending {
        self.meter().0 = Spent::default();
        self.go(Some(prompt))
    }

    /// Whether it has answered an earlier prompt, and was stopped before it recorded this one.
    pub fn lacks(&self, prompt: &str) -> bool {
        let messages = &self.state.messages;
        let is_it = |it: &Message| matches!(it, Message::User { text } if text.starts_with(prompt));
        let is_idle =
            matches!(messages.last(), Some(Message::Assistant(turn)) if turn.calls.is_empty());
        is_idle && !messages.iter().any(is_it)
    }

    /// Tells the hooks that the session is over.
    pub fn close(self, reason: &str) {
        if self.has_started_session {
            self.hooks(Event::SESSION_END, json!({"reason": reason}));
        }
    }

    fn go(&mut self, prompt: Option<&str>) -> Ending {
        let spent = self.spent();
        if self.shown {
            self.meter().1 = Some(Instant::now());
        }
        let left = |most: u64| {
            let spent = Duration::try_from_secs_f64(spent.seconds).unwrap_or_default();
            Duration::from_secs(most).saturating_sub(spent)
        };
        self.cancel = self.given_cancel.within(self.options.budget.timeout.map(left));
        let recorder = self.recorder.clone();
        let period = self.options.heartbeat.filter(|seconds| *seconds > 0).map(Duration::from_secs);
        // If the disk is full, the run's own next write says so.
        let beat = || _ = recorder.audit("heartbeat", json!({}));
        let result = match period {
            Some(period) => ticking(period, beat, || self.converse(prompt)),
            None => self.converse(prompt),
        };
        self.end(result)
    }

    fn end(&mut self, result: Result<String, Halt>) -> Ending {
        let (setup, spent) = (self.setup, self.spent());
        let (mut answer, mut failure, mut approval, mut clarification) = (None, None, None, None);
        let masked = |why: Failure| Some(Failure { message: setup.mask(&why.message), ..why });
        let status;
        match result {
            Ok(text) => (status, answer) = (Status::Completed, Some(setup.mask(&text))),
            Err(Halt::Failed(why)) => (status, failure) = (Status::Failed, masked(why)),
            Err(Halt::Budget(why)) => (status, failure) = (Status::BudgetExceeded, masked(why)),
            Err(Halt::Approval(it)) => (status, approval) = (Status::PendingApproval, Some(*it)),
            Err(Halt::Vague(it)) => {
                (status, clarification) = (Status::NeedsClarification, Some(it))
            }
            Err(Halt::Cancelled) => status = Status::Cancelled,
        }
        let run_id = self.stored().id().to_owned();
        tracing::debug!(run_id, %status, "the run has stopped");
        let ending = Ending { run_id, status, answer, failure, approval, clarification, spent };
        let (kind, fields) = ending.event();

        let recorded = self.record(Entry::Spent { spent });
        if let Err(error) = recorded.and_then(|()| self.audit(kind, fields.clone())) {
            self.watcher.warn(&format!("The end of the run is not recorded: {error}"));
        }
        if let Some(approval) = &ending.approval {
            self.emit("approval_required", json!(approval));
        }
        self.emit(kind, fields);
        if self.shown {
            *self.meter() = (spent, None);
        }
        ending
    }

    fn meter(&self) -> MutexGuard<'_, (Spent, Option<Instant>)> {
        locked(&self.common.spent)
    }

    /// On the present prompt, over all of its resumptions.
    pub fn spent(&self) -> Spent {
        let (spent, since) = *self.meter();
        let seconds = spent.seconds + since.map_or(0.0, |it| it.elapsed().as_secs_f64());
        Spent { seconds, ..spent }
    }

    fn may_go_on(&self, next: NextCall) -> Result<(), Halt> {
        if self.cancel.was_asked() {
            return Err(Halt::Cancelled);
        }
        let mut spent = self.spent();
        if self.cancel.is_due() {
            spent.seconds = f64::MAX;
        }
        match self.setup.over_budget(self.options.budget, &spent, next) {
            Some(failure) => Err(Halt::Budget(failure)),
            // The caller's own time is up.
            None if self.cancel.is_due() => Err(Halt::Cancelled),
            None => Ok(()),
        }
    }

    /// Counts a call against the budget that the run shares with others.
    fn admit(&self, next: NextCall) -> Step<()> {
        let admitted = self.setup.constraints.iter().try_for_each(|it| it.admit(next));
        admitted
            .map_err(|what| Halt::Budget(Failure::permission(what, "Resume with a higher limit.")))
    }

    fn workspace(&self) -> Workspace<'a> {
        let (setup, mode) = (self.setup, self.options.mode.unwrap_or_default());
        let tool_lists =
            setup.tools_of(&self.options).into_iter().chain(self.outer_tools).collect();
        let (cancel, shared) = (self.cancel.clone(), self.common.shared.clone());
        Workspace { setup, mode, cancel, shared, tool_lists }
    }

    fn record(&mut self, entry: Entry) -> Result<()> {
        self.recorder.transcribe(&entry, false).map(|()| self.state.take(entry))
    }

    fn push(&mut self, message: Message) -> Result<()> {
        self.record(Entry::Message { message, spent: self.spent() })
    }

    fn audit(&self, event: &str, payload: Value) -> Result<()> {
        self.recorder.audit(event, self.setup.redactor.value(payload))
    }

    /// `fields` have been masked.
    fn emit(&self, kind: &str, mut fields: Value) {
        // The line has the id of the run that it belongs to.
        fields.as_object_mut().map(|fields| fields.shift_remove("run_id"));
        let line = self.recorder.stream(kind, fields);
        if self.shown {
            self.watcher.event(&line);
        }
    }

    fn warn(&self, text: &str) {
        self.watcher.warn(&self.setup.mask(text));
    }

    /// Says where the team's policy or this machine allows less than was asked for.
    fn warn_of_options(&self) -> Result<()> {
        let (options, mut warnings) = self.setup.resolve_options(&self.state.options)?;
        warnings.extend(sandbox_warning(self.setup, options.mode.unwrap_or_default()));
        warnings.iter().for_each(|warning| self.warn(warning));
        Ok(())
    }

    /// Runs the team's hooks for an event, with Claude Code's payload.
    fn hooks(&self, event: Event, fields: Value) -> HookVerdict {
        let (setup, run) = (self.setup, self.stored());
        if setup.resources.hooks.iter().all(|(_, hook)| hook.event != event) {
            return HookVerdict::default();
        }
        let common = json!({
            "session_id": run.parent().unwrap_or(run.id()),
            "transcript_path": run.folder().join("transcript.jsonl"),
            "cwd": setup.machine.cwd,
            "permission_mode": self.options.mode.unwrap_or_default().claude_name(),
        });
        // Out of time or not, the hooks that observe the end still run.
        let deadline = self.cancel.deadline().filter(|_| event != Event::SESSION_END);
        let verdict = setup.hooks(event, merged(common, fields), deadline);
        verdict.warnings.iter().for_each(|warning| self.warn(warning));
        verdict
    }

    /// The skills and the tools. The first call starts the team's servers.
    fn toolkit(&self) -> Result<&Toolkit> {
        if let Some(toolkit) = self.common.toolkit.get() {
            return Ok(toolkit);
        }
        let (setup, skills) = (self.setup, Skills::find(self.setup)?.unpacked(self.setup)?);
        skills.grant(&self.common.shared);
        let (served, faults) = crate::mcp::connect(setup, &self.cancel);
        let warnings = setup.resources.warnings.iter().chain(&skills.warnings).chain(&faults);
        warnings.for_each(|warning| self.warn(warning));
        Ok(self.common.toolkit.get_or_init(|| (skills, [own_tools(setup), served].concat())))
    }
}

/// Every tool of a run but those of MCP servers.
pub(crate) fn own_tools(setup: &Setup) -> Vec<Tool> {
    // The checkout's notes are no teammate's file.
    let notes =
        setup.constraints.as_ref().map_or_else(crate::memory::tools, tools::constraint_tools);
    let parts = [tools::workspace_tools(), notes, tools::lookups(setup)];
    parts.into_iter().flatten().chain(subagent::tool(setup)).collect()
}

/// An event that only Claude Code and this agent have.
fn event(name: &str) -> Event {
    Event::from_name(name).expect("it is one of Claude Code's events")
}
