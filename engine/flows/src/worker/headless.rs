//! A job as one process of Claude Code, Codex or OpenCode. The prompt goes to its input, and no
//! shell is in between.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use teamai_agent::text::{head, one_line};
use teamai_agent::{Category, Ending, Failure, NextCall, Setup, Status, Watcher};
use teamai_base::process::{self, Pipe, Ran};
use teamai_base::{Cancel, Error, Result, is_program};
use teamai_schemas::{Model, printable};

use super::policy::JobPolicy;
use super::stream::{Outcome, Stream, category, is_id};
use super::{Engine, Job, Session, totals};

/// What a tool puts in the environment of its commands. A job that was started from inside a tool
/// would otherwise join that session, or take on its permissions.
const OF_OUTER_SESSION: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PROJECT_DIR",
    "CODEX_THREAD_ID",
    "OPENCODE_PERMISSION",
];

/// In characters, of what a tool says about its failure.
const LONGEST_COMPLAINT: usize = 600;

/// How to start one tool, and how to read it.
pub(super) struct Tool {
    /// Says in the policy's `warnings` what the tool cannot do as asked.
    pub(super) prepare: fn(&mut JobPolicy<'_>, &mut Launch, &Cancel),
    /// The last arguments, for a new session or for the one with this id.
    pub(super) session: fn(Option<&str>) -> Vec<String>,
    /// Takes one line of its output.
    pub(super) read: fn(&Value, &mut Stream<'_>),
}

pub(super) struct Launch {
    program: PathBuf,
    directory: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) variables: BTreeMap<String, String>,
}

impl Launch {
    pub(super) fn add(&mut self, words: &[&str]) {
        self.arguments.extend(words.iter().map(|word| (*word).to_owned()));
    }

    /// As one word, so that no value can be taken for another flag.
    pub(super) fn flag(&mut self, name: &str, value: impl std::fmt::Display) {
        self.arguments.push(format!("--{name}={value}"));
    }

    /// Without the arguments.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&self.variables).current_dir(&self.directory);
        // OpenCode believes this rather than the system.
        command.env("PWD", &self.directory);
        command
    }

    /// A folder that a variable names.
    pub(super) fn folder(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
    }
}

/// The first on the member's `PATH`. A relative folder there would be one that agents can write.
pub(super) fn program(engine: Engine, setup: &Setup) -> Result<PathBuf> {
    let (id, endings) = (engine.id(), if cfg!(windows) { &[".exe", ".cmd"][..] } else { &[""] });
    let folders = std::env::split_paths(setup.machine().variable("PATH").unwrap_or_default());
    let names = |at: PathBuf| endings.iter().map(move |ending| at.join(format!("{id}{ending}")));
    let mut files = folders.filter(|folder| folder.is_absolute()).flat_map(names);
    files.find(|file| is_program(file)).ok_or_else(|| {
        let package = match engine {
            Engine::Claude => "@anthropic-ai/claude-code",
            Engine::Codex => "@openai/codex",
            _ => "opencode-ai",
        };
        Error::failed(
            format!("{} is not installed: there is no `{id}` on your PATH", engine.name()),
            format!("Install it, as with `npm install -g {package}`, or choose another agent."),
        )
    })
}

pub(super) fn work(
    tool: Tool,
    job: &Job<'_>,
    watcher: &dyn Watcher,
    cancel: &Cancel,
) -> Result<Ending> {
    let (engine, setup, began) = (job.engine, job.setup, Instant::now());
    let mut policy = JobPolicy::new(job, watcher)?;
    let mut launch = Launch {
        program: program(engine, setup)?,
        directory: setup.machine().cwd.clone(),
        arguments: Vec::new(),
        variables: setup.variables(),
    };
    launch.variables.retain(|name, _| !OF_OUTER_SESSION.contains(&name.as_str()));
    launch.variables.extend(job.variables.clone());
    let timed = cancel.within(policy.budget.timeout.map(Duration::from_secs));
    (tool.prepare)(&mut policy, &mut launch, &timed);
    policy.warnings.iter().for_each(|warning| policy.warn(warning));

    let mut session = match job.session {
        Session::Resume(id) if !is_id(id) => Session::New,
        Session::Continue(id) if !is_id(id) => {
            let message = format!("`{}` is no session of {}", printable(id), engine.name());
            return Err(Error::failed(message, "Start the work again."));
        }
        session => session,
    };
    // A limit that is reached already must not cost a model call.

    let unaffordable = setup.over_budget(policy.budget, &Default::default(), NextCall::Model);
    let stop = Cell::new(unaffordable.is_some());
    loop {
        let earlier = match session {
            Session::New => None,
            Session::Resume(id) | Session::Continue(id) => Some(id),
        };
        let mut stream = Stream::new(&policy, &stop, earlier.is_some());
        stream.over = unaffordable.clone();
        let mut command = launch.command();
        command.args(&launch.arguments).args((tool.session)(earlier));
        let is_due = || stop.get() || timed.is_due();
        let input = prompt(&policy, job.prompt, session);
        let ran = process::follow(command, input.as_bytes(), &is_due, &mut |pipe, line| {
            if let (Pipe::Out, Ok(line @ Value::Object(_))) = (pipe, serde_json::from_str(line)) {
                (tool.read)(&line, &mut stream);
            }
        });
        let ran = ran.map_err(|error| {
            let help = format!("Check that `{} --version` works.", engine.id());
            Error::caused(format!("cannot start {}", launch.program.display()), error, help)
        })?;
        if matches!(session, Session::Resume(_)) && stream.session.is_none() && !is_due() {
            watcher.warn(&format!("{} cannot resume its session, and starts anew.", engine.name()));
            session = Session::New;
            continue;
        }
        stream.spent.seconds = began.elapsed().as_secs_f64();
        reconcile_totals(&mut stream, engine, setup);
        if timed.is_due() && !cancel.is_due() && stream.over.is_none() {
            stream.over = setup.over_budget(policy.budget, &stream.spent, NextCall::Tool);
        }
        let ending = ending(&mut stream, &policy, &ran, timed.is_due());
        let (kind, fields) = ending.event();
        stream.emit(kind, fields);
        return Ok(ending);
    }
}

fn prompt(policy: &JobPolicy<'_>, task: &str, session: Session<'_>) -> String {
    let mut text = String::new();
    if let (Some((name, instructions)), Session::New) = (policy.role, session) {
        text += &format!("## Your role: {name}\n\n{instructions}\n\n");
    }
    if matches!(session, Session::Resume(_)) {
        text += "You were interrupted. Check what is done already, repeat none of it, and finish \
            this task.\n\n";
    }
    // Claude Code would run `/name` as one of its commands, and all three refuse an empty prompt.
    if !text.is_empty() || task.trim_start().chars().next().is_none_or(|it| "/!".contains(it)) {
        text += "## Your task\n\n";
    }
    text + task
}

/// Where the tool gave a total for the session, that has what its single lines left out.
fn reconcile_totals(stream: &mut Stream<'_>, engine: Engine, setup: &Setup) {
    let Some(session) = &stream.session else { return };
    let earlier = totals::read(setup.machine(), engine, session);
    let (own, spent) = (stream.session_total.since(earlier), &mut stream.spent);
    spent.input_tokens = spent.input_tokens.max(own.input_tokens);
    spent.output_tokens = spent.output_tokens.max(own.output_tokens);
    spent.cost_cents = own.cost_cents.filter(|cents| *cents > 0.0).or(spent.cost_cents);
    totals::write(setup.machine(), engine, session, earlier.plus(*spent));
}

fn ending(stream: &mut Stream<'_>, policy: &JobPolicy<'_>, ran: &Ran, is_due: bool) -> Ending {
    let (setup, tool) = (policy.setup, policy.engine.name());
    let said =
        |it: &str| printable(&head(&one_line(&setup.scrub(it)), LONGEST_COMPLAINT)).to_string();
    let failed = |category, message: String| {
        let id = policy.engine.id();
        let hint = match category {
            Category::Transient => "Try again later.".to_owned(),
            Category::Permission => format!("Check that `{id}` is signed in and may do this here."),
            Category::ModelLogic => "Try again, or reword the task.".to_owned(),
            _ => {
                // OpenCode does not say so when it has no such model.
                let with = |it: &Model| format!(", with the model `{}`", said(&it.id));
                let model = policy.model.as_ref().map(with).unwrap_or_default();
                format!("Check that `{id}` is up to date, and works by itself here{model}.")
            }
        };
        (Status::Failed, Some(Failure::new(category, message, hint)))
    };
    let (status, failure) = match (stream.outcome.take(), stream.over.take()) {
        // An answer that came before a stop took effect is an answer.
        (Some(Outcome::Done), _) if matches!(ran.code, None | Some(0)) => (Status::Completed, None),
        (_, Some(over)) => (Status::BudgetExceeded, Some(over)),
        (Some(Outcome::OverBudget(why)), _) => {
            let own = setup.over_budget(policy.budget, &stream.spent, NextCall::Model);
            let message = format!("the budget is used up: {}", said(&why));
            let theirs = Failure::permission(message, "Resume the run with a higher limit.");
            (Status::BudgetExceeded, own.or(Some(theirs)))
        }
        _ if is_due => (Status::Cancelled, None),
        (Some(Outcome::Failed(category, why)), _) => {
            failed(category, format!("{tool} failed: {}", said(&why)))
        }
        _ => {
            let how = match ran.code {
                Some(0) => "ended without an answer".to_owned(),
                Some(code) => format!("failed with exit code {code}"),
                None => "was killed".to_owned(),
            };
            let last = said(&last_words(&setup.mask(&ran.stderr), &setup.mask(&ran.stdout)));
            let kind = if ran.code.is_none() { Category::Transient } else { category(&last) };
            failed(kind, format!("{tool} {how}{}{last}", if last.is_empty() { "" } else { ": " }))
        }
    };
    let (run_id, spent) = (stream.session.clone().unwrap_or_default(), stream.spent);
    let answer = (status == Status::Completed).then(|| setup.mask(stream.answer.trim()));
    Ending { run_id, status, answer, failure, approval: None, clarification: None, spent }
}

/// The end of what it wrote for people, without colours.
fn last_words(stderr: &str, stdout: &str) -> String {
    let plain = stdout.lines().filter(|line| !line.starts_with('{'));
    let lines = plain.chain(stderr.lines()).map(|line| {
        let mut parts = line.split("\u{1b}[");
        let first = parts.next().unwrap_or_default();
        let rest =
            parts.map(|it| it.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |it| it.1));
        first.to_owned() + &rest.collect::<String>()
    });
    let lines: Vec<String> =
        lines.filter(|line| !line.trim().is_empty() && !line.starts_with("WARNING")).collect();
    // Usage notes and stack traces come after the line that matters.
    let error = lines.iter().rposition(|line| line.trim().to_lowercase().starts_with("error"));
    let start = error.unwrap_or(lines.len().saturating_sub(3));
    lines[start..lines.len().min(start + 3)].join("\n")
}
