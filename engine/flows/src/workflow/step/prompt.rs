//! Gives a step's prompt to an agent, and gets an answer of the declared type from it.

use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teamai_agent::{AgentMode, CallApproval, Category, Ending, Options, Status, Watcher};
use teamai_schemas::workflow::{Prompt, StepPlace, Template, Type};

use super::{Attempt, SESSION};
use crate::Engine;
use crate::worker::{self, Job, Session};
use crate::workflow::stop::Stop;
use crate::workflow::{Answer, FINISHED_SESSIONS, Question};

/// How often an answer of the wrong type goes back to the agent.
const CORRECTIONS: usize = 2;

#[derive(Serialize, Deserialize)]
struct Noted {
    tool: Engine,
    id: String,
}

struct Watch<'a> {
    attempt: &'a Attempt<'a>,
    /// Why a question of the agent's got no answer.
    unanswered: Mutex<Option<Stop>>,
}

impl Attempt<'_> {
    pub(super) fn prompt(&mut self, prompt: &Prompt, root: Option<&Path>) -> Result<Value, Stop> {
        let (run, (engine, options)) = (self.frame.run, self.agent(prompt));
        let moved = root.map(|root| run.setup.moved_to(root)).transpose()?;
        let setup = moved.as_ref().unwrap_or(&run.setup);
        let earlier = self.noted::<Noted>(SESSION).filter(|it| it.tool == engine).map(|it| it.id);
        let (mut text, mut session, mut round) = (self.task(&prompt.text), earlier, 0);
        loop {
            let job = Job {
                engine,
                setup,
                prompt: &text,
                options: options.clone(),
                session: match (session.as_deref(), round) {
                    (None, _) => Session::New,
                    (Some(id), 0) => Session::Resume(id),
                    (Some(id), _) => Session::Continue(id),
                },
                servers: None,
                variables: run.variables(setup.machine().variable("PATH")),
                started: &|id| self.started(engine, id, &setup.machine().cwd),
            };
            let watch = Watch { attempt: self, unanswered: Mutex::default() };
            let report = worker::work(job, &watch, &self.cancel);
            if self.frame.workflow.name == FINISHED_SESSIONS
                && round == 0
                && let Some(why) = obstacle(&report)
            {
                teamai_sessions::note_no_judge(run.machine(), &why);
            }
            let unanswered = watch.unanswered.into_inner().ok().flatten();
            let report = report.map_err(|error| Stop::of("agent_failed", error))?;
            session = Some(report.run_id.clone()).filter(|id| !id.is_empty());
            self.data.insert("agent".to_owned(), json!({ "tool": engine, "session": session }));
            let answer = self.answer(report, unanswered)?;
            let Some(kind) = &self.step.output else {
                if self.speaks() {
                    self.log(&answer);
                }
                return Ok(json!({ "text": answer.trim() }));
            };
            match typed(&answer, kind) {
                Ok(value) => return Ok(value),
                Err(why) if round < CORRECTIONS && session.is_some() => {
                    text = format!("That answer cannot be used: {why}.\n\n{}", demand(kind));
                }
                Err(why) => {
                    self.log(&answer);
                    let message = format!("the agent's answer cannot be used: {why}");
                    let help = "Resume the run to try again.";
                    return Err(Stop::failed("invalid_output", message, help));
                }
            }
            round += 1;
        }
    }

    /// Records the session, for a resume and for the archive.
    fn started(&self, tool: Engine, id: &str, cwd: &Path) {
        let run = self.frame.run;
        if let Err(error) = self.note(SESSION, Noted { tool, id: id.to_owned() }) {
            self.frame.host.warn(&format!("{}: {error}", self.key));
        }
        // A judge's own session would be archived and judged, without end.
        if self.frame.workflow.name != FINISHED_SESSIONS {
            teamai_sessions::note_step(run.machine(), tool, id, cwd, (&run.id, run.header.starter));
        }
    }

    fn agent(&self, prompt: &Prompt) -> (Engine, Options) {
        let (choices, name) = (&self.frame.run.header.choices, prompt.agent.as_deref());
        let (chosen, tool) =
            (|name| choices.tools.get(name).copied(), name.and_then(Engine::from_id));
        let engine = name.and_then(chosen).or(tool).or(chosen("default")).unwrap_or_default();
        let usual = match self.step.place {
            StepPlace::Team(_) | StepPlace::Worktree => AgentMode::WorkspaceWrite,
            _ => AgentMode::ReadOnly,
        };
        let mut options = choices.agent.clone();
        options.agent = prompt.agent.clone().filter(|_| tool.is_none());
        options.mode =
            Some(prompt.mode.as_ref().and_then(|mode| mode.parse().ok()).unwrap_or(usual));
        options.model =
            prompt.model.clone().or(options.model).or(self.frame.workflow.model.clone());
        (engine, options)
    }

    /// The prompt, then each value of `with` that it does not place itself, then the type to answer in.
    fn task(&self, template: &Template) -> String {
        let mut scope = self.scope.clone();
        scope["with"] = self.with().into();
        let mut parts = vec![template.text(&scope).trim().to_owned()];
        let is_placed =
            |name: &str| template.expressions().iter().any(|it| it.reads("with").contains(name));
        let rest = self.own_with().into_iter().filter(|(name, _)| !is_placed(name));
        parts.extend(rest.map(|(name, value)| format!("{name}: {}", Template::show(&value))));
        parts.extend(self.step.output.as_ref().map(demand));
        parts.join("\n\n")
    }

    fn answer(&self, report: Ending, unanswered: Option<Stop>) -> Result<String, Stop> {
        let ended = format!("the agent ended as {}", report.status);
        Err(match (report.status, report.failure) {
            (Status::Completed, _) => return Ok(report.answer.unwrap_or_default()),
            _ if self.cancel.was_asked() => Stop::Cancelled,
            _ if self.cancel.is_due() => Stop::timeout(),
            (Status::PendingApproval, _) => {
                unanswered.unwrap_or(Stop::Waiting(report.approval.as_ref().map(question)))
            }
            (_, Some(failure)) => Stop::failed("agent_failed", failure.message, &failure.hint),
            (_, None) => Stop::failed("agent_failed", ended, ""),
        })
    }
}

/// What kept an agent from starting, whatever its prompt: no program, no key, or no connection.
fn obstacle(report: &Result<Ending, teamai_base::Error>) -> Option<String> {
    let Ok(report) = report else { return report.as_ref().err().map(ToString::to_string) };
    let failure = report.failure.as_ref().filter(|_| report.spent.output_tokens == 0)?;
    matches!(failure.category, Category::Permission | Category::Transient)
        .then(|| failure.message.clone())
}

fn question(call: &CallApproval) -> Question {
    let message =
        format!("{} needs approval, since {}:\n{}", call.tool_name, call.reason, call.preview);
    Question::Call { message, token: call.token.clone() }
}

fn demand(kind: &Type) -> String {
    format!("Give your final answer as JSON alone, with no other text, of this type: {kind}")
}

/// Models wrap JSON in prose and fences, so the last value in the answer that fits is taken.
fn typed(answer: &str, kind: &Type) -> Result<Value, String> {
    /// Each failed start may read far, so their number is bounded.
    const MOST_STARTS: usize = 200;
    let bare = answer.trim().trim_matches('`').trim_start_matches("json");
    let mut values = Vec::from_iter(serde_json::from_str::<Value>(bare));
    let mut rest = if values.is_empty() { answer } else { "" };
    for _ in 0..MOST_STARTS {
        let Some(at) = rest.find(['{', '[']) else { break };
        let mut stream = serde_json::Deserializer::from_str(&rest[at..]).into_iter();
        let value = stream.next().and_then(Result::ok);
        rest = &rest[at + if value.is_some() { stream.byte_offset() } else { 1 }..];
        values.extend(value);
    }
    let mut tries = values.iter().rev().map(|value| kind.extract(value, "answer"));
    let last = tries.next().unwrap_or(Err("it holds no JSON".to_owned()));
    last.or_else(|why| tries.find_map(Result::ok).ok_or(why))
}

impl Watcher for Watch<'_> {
    fn event(&self, event: &Value) {
        self.attempt.frame.host.event(&self.attempt.key, event);
    }

    fn warn(&self, text: &str) {
        self.attempt.frame.host.warn(&format!("{}: {text}", self.attempt.key));
    }

    fn ask(&self, approval: &CallApproval) -> Option<bool> {
        let keep = |stop| self.unanswered.lock().map(|mut kept| *kept = Some(stop));
        self.attempt.ask(question(approval)).map(|answer| answer == Answer::Yes).map_err(keep).ok()
    }
}
