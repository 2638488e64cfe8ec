//! Shows a crew as it works: a line for each thing that happens and, on a terminal, a live row for
//! each teammate below those.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use teamai_agent::Spent;
use teamai_flows::crew::{Decision, Request, Watcher};
use teamai_schemas::listed;
use unicode_width::UnicodeWidthStr;

use crate::agent::cost;
use crate::context::Context;
use crate::ui::{BOLD, DIM, GREEN, RED, Ui, YELLOW, inert, is_yes};
use crate::words::{counted, text_of};

/// In characters, of a result or a reason in one line.
const GIST: usize = 200;

/// The flags that say how a crew is shown.
#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Showing {
    /// Also print each tool call on stderr
    #[arg(long)]
    progress: bool,
    /// Print only events, one JSON object on each line
    #[arg(long, conflicts_with = "json")]
    json_stream: bool,
}

impl Showing {
    pub(super) fn is_json(&self) -> bool {
        self.json_stream
    }
}

/// Prints a crew's events, and asks its questions.
pub(super) struct Board<'a> {
    ui: &'a Ui,
    showing: &'a Showing,
    is_live: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A name, its task, and what it is doing.
    rows: Vec<[String; 3]>,
    tasks: u64,
    completed: u64,
    spent: Spent,
    /// How many lines of the terminal the rows take now.
    drawn: usize,
    /// While a question is on the screen, the lines that wait for its answer.
    held: Option<String>,
    events: u64,
}

fn gist(text: &str) -> String {
    let line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim();
    let more = if line.chars().count() > GIST || line != text.trim() { "…" } else { "" };
    inert(&line.chars().take(GIST).chain(more.chars()).collect::<String>())
}

impl State {
    fn set(&mut self, name: &str, task: &str, doing: &str) {
        if let Some(row) = self.rows.iter_mut().find(|row| row[0] == name) {
            (row[1], row[2]) = (task.to_owned(), gist(doing));
        }
    }

    fn erase(&mut self) {
        if let drawn @ 1.. = std::mem::take(&mut self.drawn) {
            _ = write!(std::io::stderr(), "\r\x1b[{drawn}A\x1b[J");
        }
    }

    fn draw(&mut self) {
        let size = terminal_size::terminal_size_of(std::io::stderr());
        let room = size.map_or(24, |(_, height)| usize::from(height.0)).saturating_sub(2);
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let padded =
            |text: &str, column| format!("{text}{}", " ".repeat(width(column) - text.width()));
        let row = |[name, task, doing]: &[String; 3]| {
            format!(
                "  {BOLD}{}{BOLD:#}  {}  {DIM}{doing}{DIM:#}\n",
                padded(name, 0),
                padded(task, 1)
            )
        };
        let mut text: String = self.rows.iter().take(room).map(row).collect();
        let (tasks, calls) =
            (counted(self.tasks, "task"), counted(self.spent.iterations, "model call"));
        text += &format!(
            "  {DIM}{} of {tasks}, {calls}, {}{DIM:#}\n",
            self.completed,
            cost(&self.spent)
        );
        // A row that wrapped could not be erased, so the terminal cuts it.
        _ = write!(std::io::stderr(), "\x1b[?7l");
        _ = anstream::stderr().write_all(text.as_bytes());
        _ = write!(std::io::stderr(), "\x1b[?7h");
        self.drawn = self.rows.len().min(room) + 1;
    }
}

impl<'a> Board<'a> {
    pub(super) fn new(showing: &'a Showing, context: &Context<'a>) -> Self {
        let can_draw =
            std::io::stderr().is_terminal() && context.machine.variable("TERM") != Some("dumb");
        Self {
            ui: context.ui,
            showing,
            is_live: can_draw && !showing.json_stream,
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `lines` are safe for a terminal, and may be none.
    fn show(&self, state: &mut State, lines: &str) {
        if let Some(held) = &mut state.held {
            return held.push_str(lines);
        }
        state.erase();
        _ = anstream::stderr().write_all(lines.as_bytes());
        if self.is_live && !state.rows.is_empty() {
            state.draw();
        }
    }

    /// Takes in an event, and gives its line, or an empty one. `None` if nothing has changed.
    fn take(&self, state: &mut State, event: &Value) -> Option<String> {
        let text = |key: &str| text_of(&event[key]);
        let (name, task, reason) = (text("teammate"), text("task"), gist(text("reason")));
        let warning = |what: String| format!("{YELLOW}⚠{YELLOW:#} {name}: {what}");
        let (task_now, doing, line) = match text("type") {
            "crew_started" => {
                let all =
                    event["teammates"].as_array()?.iter().filter_map(|it| it["name"].as_str());
                let lead = (event["led"] == true).then_some("lead");
                state.rows = all
                    .clone()
                    .chain(lead)
                    .map(|it| [it.into(), "".into(), "idle".into()])
                    .collect();
                (state.tasks, state.completed) =
                    (event["tasks"].as_u64()?, event["completed"].as_u64()?);
                let left = counted(state.tasks - state.completed, "task");
                return Some(format!("ℹ Crew {}: {left} for {}.", text("crew_id"), listed(all)));
            }
            "crew_ended" => {
                state.rows.clear();
                return Some(String::new());
            }
            "backup_made" => {
                return Some(format!("ℹ A copy of your uncommitted work is at {}.", text("ref")));
            }
            "message" => {
                let (from, to) = (inert(text("from")), text("to"));
                return Some(format!("✉ {from} → {to}: {}", gist(text("text"))));
            }
            "spent" => {
                state.spent = serde_json::from_value(event.clone()).ok()?;
                return Some(String::new());
            }
            "agent" => return self.take_call(state, name, task, &event["event"]),
            "task_started" => {
                let verb = if event["resumed"] == true { "continues" } else { "starts" };
                (task, "starting", format!("→ {name} {verb} {task}"))
            }
            "task_completed" => {
                state.completed += 1;
                ("", "idle", format!("{GREEN}✔{GREEN:#} {name} completed {task}"))
            }
            "task_failed" => ("", "idle", format!("{RED}✖{RED:#} {name} failed {task}")),
            "task_paused" => (task, "waiting", String::new()),
            "task_retried" => {
                (task, "starting", warning(format!("trying {task} again, since {reason}")))
            }
            "teammate_replaced" => {
                (task, "starting", warning(format!("replaced for {task}, since {reason}")))
            }
            "changes_refused" => (task, "merging", String::new()),
            "check_started" => (task, "running the check", String::new()),
            "approval_required" => {
                let (subject, id) = (inert(text("subject")), text("id").get(..8)?);
                let command = format!("teamai crew approve {} {id}", text("crew_id"));
                let line = warning(format!("{subject} waits for approval: {command}"));
                (
                    task,
                    "waiting for approval",
                    if self.ui.interactive { String::new() } else { line },
                )
            }
            "plan_reviewed" => {
                let verdict = if event["approved"] == true { "approved" } else { "rejected" };
                let feedback = gist(text("feedback"));
                (
                    task,
                    "starting",
                    format!("ℹ The plan of {name} for {task} is {verdict}. {feedback}"),
                )
            }
            "lead_finished" => ("", "idle", String::new()),
            _ => return None,
        };
        state.set(name, task_now, doing);
        Some(line)
    }

    fn take_call(
        &self,
        state: &mut State,
        name: &str,
        task: &str,
        event: &Value,
    ) -> Option<String> {
        let text = |key: &str| text_of(&event[key]);
        let (doing, is_logged) = match text("type") {
            "iteration_started" => ("thinking".to_owned(), false),
            "retrying" => (format!("trying again: {}", text("reason")), true),
            "tool_call_started" => (format!("{} {}", text("tool_name"), text("summary")), true),
            "tool_call_failed" => {
                (format!("{} failed. {}", text("tool_name"), text("error")), true)
            }
            _ => return None,
        };
        state.set(name, task, &doing);
        let line = format!("{DIM}  {name}: {}{DIM:#}", gist(&doing));
        Some(if is_logged && self.showing.progress { line } else { String::new() })
    }
}

impl Watcher for Board<'_> {
    fn event(&self, event: &Value) {
        let state = &mut *self.state();
        if self.showing.json_stream {
            state.events += 1;
            let mut event = event.clone();
            event["seq"] = state.events.into();
            _ = writeln!(std::io::stdout(), "{event}");
        } else if let Some(line) = self.take(state, event) {
            let line = if line.is_empty() { line } else { format!("{}\n", line.trim_end()) };
            self.show(state, &line);
        }
    }

    fn warn(&self, text: &str) {
        self.show(&mut self.state(), &format!("{YELLOW}⚠{YELLOW:#} {}\n", inert(text)));
    }

    fn ask(&self, request: &Request, is_over: &dyn Fn() -> bool) -> Option<Decision> {
        let ui = Some(self.ui).filter(|ui| ui.interactive)?;
        {
            let state = &mut *self.state();
            state.erase();
            state.held = Some(String::new());
        }
        let (who, what) = (&request.teammate, &request.subject);
        ui.warn(format!("The {what} of {who} needs your approval, since {}:", request.reason));
        ui.quote(&request.preview);
        let answer = ui.ask_until("Allow it? [y/N, or say what to do instead]", is_over);
        let state = &mut *self.state();
        let held = state.held.take().unwrap_or_default();
        self.show(state, &format!("{}{held}", if answer.is_none() { "\n" } else { "" }));
        Some(match answer.as_ref()?.to_lowercase().as_str() {
            yes if is_yes(yes) => Decision::new(true, None),
            "n" | "no" => Decision::new(false, None),
            _ => Decision::new(false, answer),
        })
    }
}
