//! Shows a crew as it works: a line for each thing that happens and, on a terminal, a live row for
//! each teammate below those.

use std::io::Write;
use std::sync::Mutex;

use teamai_agent::Spent;
use teamai_base::threads::locked;
use teamai_flows::crew::{CrewRequest, CrewWatcher, Decision};
use unicode_width::UnicodeWidthStr;

use crate::agent::cost;
use crate::prelude::*;
use crate::ui::{BOLD, DIM, GREEN, RED, YELLOW, inert, is_yes};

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
    pub(super) json_stream: bool,
}

/// Prints a crew's events, and asks its questions.
pub(super) struct Board<'a> {
    ui: &'a Ui,
    showing: &'a Showing,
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
            let (name, task) = (padded(name, 0), padded(task, 1));
            format!("  {BOLD}{name}{BOLD:#}  {task}  {DIM}{doing}{DIM:#}\n")
        };
        let mut text: String = self.rows.iter().take(room).map(row).collect();
        let (tasks, calls) =
            (counted(self.tasks, "task"), counted(self.spent.iterations, "model call"));
        let (completed, cost) = (self.completed, cost(&self.spent));
        text += &format!("  {DIM}{completed} of {tasks}, {calls}, {cost}{DIM:#}\n");
        // A row that wrapped could not be erased, so the terminal cuts it.
        _ = write!(std::io::stderr(), "\x1b[?7l");
        _ = anstream::stderr().write_all(text.as_bytes());
        _ = write!(std::io::stderr(), "\x1b[?7h");
        self.drawn = self.rows.len().min(room) + 1;
    }
}

impl<'a> Board<'a> {
    pub(super) fn new(showing: &'a Showing, ui: &'a Ui) -> Self {
        Self { ui, showing, state: Mutex::default() }
    }

    /// `lines` are safe for a terminal, and may be none.
    fn show(&self, state: &mut State, lines: &str) {
        if let Some(held) = &mut state.held {
            return held.push_str(lines);
        }
        state.erase();
        _ = anstream::stderr().write_all(lines.as_bytes());
        if self.ui.shows_progress && !self.showing.json_stream && !state.rows.is_empty() {
            state.draw();
        }
    }

    /// Takes in an event about the whole crew or one teammate, and gives its line, or an empty one.
    /// `None` if nothing has changed.
    fn take(&self, state: &mut State, event: &Value) -> Option<String> {
        let text = |key: &str| text_of(&event[key]);
        let (name, task, reason) = (text("teammate"), text("task"), gist(text("reason")));
        let warning = |what: String| format!("{YELLOW}⚠{YELLOW:#} {name}: {what}");
        let mut line = String::new();
        match text("type") {
            "crew_started" => {
                let all =
                    event["teammates"].as_array()?.iter().filter_map(|it| it["name"].as_str());
                let names = all.clone().chain((event["led"] == true).then_some("lead"));
                state.rows = names.map(|it| [it, "", "idle"].map(str::to_owned)).collect();
                (state.tasks, state.completed) =
                    (event["tasks"].as_u64()?, event["completed"].as_u64()?);
                let left = counted(state.tasks - state.completed, "task");
                line = format!("ℹ Crew {}: {left} for {}.", text("crew_id"), listed(all));
            }
            "crew_ended" => state.rows.clear(),
            "backup_made" => {
                line = format!("ℹ A copy of your uncommitted work is at {}.", text("ref"))
            }
            "message" => {
                let (from, to) = (inert(text("from")), text("to"));
                line = format!("✉ {from} → {to}: {}", gist(text("text")));
            }
            "spent" => state.spent = serde_json::from_value(event.clone()).ok()?,
            "agent" => return self.take_call(state, event),
            "task_started" => {
                let verb = if event["resumed"] == true { "continues" } else { "starts" };
                line = format!("→ {name} {verb} {task}");
            }
            "task_completed" => {
                state.completed += 1;
                line = format!("{GREEN}✔{GREEN:#} {name} completed {task}");
            }
            "task_failed" => line = format!("{RED}✖{RED:#} {name} failed {task}"),
            "task_retried" => line = warning(format!("trying {task} again, since {reason}")),
            "teammate_replaced" => line = warning(format!("replaced for {task}, since {reason}")),
            "approval_required" => {
                let (subject, id) = (inert(text("subject")), text("id").get(..8)?);
                let command = format!("teamai crew approve {} {id}", text("crew_id"));
                if !self.ui.interactive {
                    line = warning(format!("{subject} waits for approval: {command}"));
                }
            }
            "plan_reviewed" => {
                let verdict = if event["approved"] == true { "approved" } else { "rejected" };
                let feedback = gist(text("feedback"));
                line = format!("ℹ The plan of {name} for {task} is {verdict}. {feedback}");
            }
            "task_paused" | "changes_refused" | "check_started" | "lead_finished" => {}
            _ => return None,
        }
        match text("type") {
            "task_started" | "task_retried" | "teammate_replaced" | "plan_reviewed" => {
                state.set(name, task, "starting")
            }
            "task_completed" | "task_failed" | "lead_finished" => state.set(name, "", "idle"),
            "task_paused" => state.set(name, task, "waiting"),
            "changes_refused" => state.set(name, task, "merging"),
            "check_started" => state.set(name, task, "running the check"),
            "approval_required" => state.set(name, task, "waiting for approval"),
            _ => {}
        }
        Some(line)
    }

    fn take_call(&self, state: &mut State, event: &Value) -> Option<String> {
        let (name, task) = (text_of(&event["teammate"]), text_of(&event["task"]));
        let text = |key: &str| text_of(&event["event"][key]);
        let doing = match text("type") {
            "iteration_started" => "thinking".to_owned(),
            "retrying" => format!("trying again: {}", text("reason")),
            "tool_call_started" => format!("{} {}", text("tool_name"), text("summary")),
            "tool_call_failed" => format!("{} failed. {}", text("tool_name"), text("error")),
            _ => return None,
        };
        state.set(name, task, &doing);
        let line = format!("{DIM}  {name}: {}{DIM:#}", gist(&doing));
        let is_logged = self.showing.progress && text("type") != "iteration_started";
        Some(if is_logged { line } else { String::new() })
    }
}

impl CrewWatcher for Board<'_> {
    fn event(&self, event: &Value) {
        let state = &mut *locked(&self.state);
        if self.showing.json_stream {
            state.events += 1;
            _ = writeln!(std::io::stdout(), "{}", extended(event, json!({"seq": state.events})));
        } else if let Some(line) = self.take(state, event) {
            let line = if line.is_empty() { line } else { format!("{}\n", line.trim_end()) };
            self.show(state, &line);
        }
    }

    fn warn(&self, text: &str) {
        self.show(&mut locked(&self.state), &format!("{YELLOW}⚠{YELLOW:#} {}\n", inert(text)));
    }

    fn ask(&self, request: &CrewRequest, is_over: &dyn Fn() -> bool) -> Option<Decision> {
        let ui = Some(self.ui).filter(|ui| ui.interactive)?;
        {
            let state = &mut *locked(&self.state);
            state.erase();
            state.held = Some(String::new());
        }
        let (who, what) = (&request.teammate, &request.subject);
        ui.warn(format!("The {what} of {who} needs your approval, since {}:", request.reason));
        ui.quote(&request.preview);
        let answer = ui.ask_until("Allow it? [y/N, or say what to do instead]", is_over);
        let state = &mut *locked(&self.state);
        let held = state.held.take().unwrap_or_default();
        self.show(state, &format!("{}{held}", if answer.is_none() { "\n" } else { "" }));
        Some(match answer.as_ref()?.to_lowercase().as_str() {
            yes if is_yes(yes) => Decision::new(true, None),
            "n" | "no" => Decision::new(false, None),
            _ => Decision::new(false, answer),
        })
    }
}
