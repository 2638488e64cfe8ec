//! Shows a run as it goes and when it ends, and asks for approvals.

use std::io::{IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use teamai_agent::{CallApproval, Ending, Spent, Status, Watcher};

use crate::prelude::*;
use crate::ui::{DIM, inert, is_yes};

/// The flags that say how a run is shown.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Showing {
    /// Show each model call and tool call on stderr [default: on a terminal]
    #[arg(long)]
    progress: bool,
    /// Print the model's text as it arrives
    #[arg(long, conflicts_with_all = ["json_stream", "json"])]
    stream: bool,
    /// Print only events, one JSON object on each line
    #[arg(long, conflicts_with = "json")]
    pub(crate) json_stream: bool,
}

/// Prints a run's events, and asks its questions.
pub(crate) struct Screen<'a> {
    ui: &'a Ui,
    pub(crate) progress: AtomicBool,
    pub(crate) stream: AtomicBool,
    json_stream: bool,
    /// Whether streamed text has left a line unfinished.
    mid_line: AtomicBool,
}

impl Showing {
    /// For a run that is watched from elsewhere.
    pub(crate) fn attached(json_stream: bool) -> Self {
        Self { progress: !json_stream, stream: !json_stream, json_stream }
    }

    pub(crate) fn screen<'a>(&self, ui: &'a Ui) -> Screen<'a> {
        let by_default = std::io::stderr().is_terminal() && !self.json_stream;
        Screen {
            ui,
            progress: (self.progress || by_default).into(),
            stream: self.stream.into(),
            json_stream: self.json_stream,
            mid_line: false.into(),
        }
    }
}

pub(crate) fn cost(spent: &Spent) -> String {
    match spent.cost_cents {
        Some(cents) => format!("${:.4}", cents / 100.0),
        None if spent.input_tokens == 0 => "no cost".to_owned(),
        None => "cost unknown".to_owned(),
    }
}

/// Such as "2 model calls, 1 tool call, 900 tokens, $0.0031".
pub(crate) fn totals(spent: &Spent) -> String {
    let tokens = counted(spent.input_tokens.saturating_add(spent.output_tokens), "token");
    let calls = [counted(spent.iterations, "model call"), counted(spent.tool_calls, "tool call")];
    format!("{}, {tokens}, {}", calls.join(", "), cost(spent))
}

impl Screen<'_> {
    pub(crate) fn end_line(&self) {
        if self.mid_line.swap(false, Relaxed) {
            self.ui.print("\n");
        }
    }

    /// Says how the run stopped, and the next step. In a chat, that is the chat's to say.
    pub(crate) fn conclude(&self, ending: &Ending, in_chat: bool) -> Outcome {
        let (ui, id, spent) = (self.ui, &ending.run_id, &ending.spent);
        // Where stdout is for a program, what the person must do goes to stderr.
        let say =
            |line: &str| if ui.json || self.json_stream { ui.info(line) } else { ui.line(line) };
        self.end_line();
        if ui.json {
            ui.print_report(ending)?;
        } else if let (Some(answer), false) =
            (&ending.answer, self.json_stream || self.stream.load(Relaxed))
        {
            ui.print_exactly(&format!("{}\n", answer.trim_end()));
        }
        if let Some(failure) = &ending.failure {
            ui.error(&Error::failed(&failure.message, &failure.hint));
        }
        if let Some(vague) = &ending.clarification {
            ui.warn(format!(
                "The task is too vague to start on (ambiguity {:.2}). It lacks: {}.",
                vague.ambiguity,
                vague.missing.join(", ").replace('_', " ")
            ));
            say(vague.question.as_deref().unwrap_or_default());
        }
        if let Some(CallApproval { tool_name, reason, token, preview, .. }) = &ending.approval {
            ui.warn(format!("{tool_name} waits for approval, since {reason}:"));
            ui.quote(preview);
            say(&format!("teamai runs approve {id} {token}"));
            say(&format!("teamai runs resume {id}"));
        }
        let can_resume =
            matches!(ending.status, Status::Failed | Status::BudgetExceeded | Status::Cancelled);
        let resumable = (can_resume && !in_chat).then_some(id);
        let next_step = clause(" Continue with `teamai runs resume ", resumable, "`.");
        if !in_chat || ending.status != Status::Completed || self.progress.load(Relaxed) {
            ui.info(format!("Run {id}: {}; {}.{next_step}", ending.status, totals(spent)));
        }
        Ok(exit(ending.status))
    }
}

/// Scripts read the same codes from a run and from a crew.
pub(crate) fn exit(status: Status) -> Exit {
    Exit::Code(match status {
        Status::Completed => 0,
        Status::NeedsClarification => 2,
        Status::PendingApproval => 3,
        Status::BudgetExceeded => 4,
        Status::Cancelled => 130,
        _ => 1,
    })
}

impl Watcher for Screen<'_> {
    fn event(&self, event: &Value) {
        let text = |key: &str| text_of(&event[key]);
        let mut stdout = std::io::stdout();
        if self.json_stream {
            let _ = writeln!(stdout, "{event}");
        }
        if text("type") == "text_delta" {
            if self.stream.load(Relaxed) {
                self.ui.print_exactly(text("text"));
                self.mid_line.store(!text("text").ends_with('\n'), Relaxed);
                let _ = stdout.flush();
            }
            return;
        }
        self.end_line();
        let line = match text("type") {
            "retrying" => return self.ui.warn(format!("Trying again: {}", text("reason"))),
            "iteration_started" => format!("iteration {}", event["iteration"]),
            "tool_call_started" => format!("  → {} {}", text("tool_name"), text("summary")),
            "tool_call_failed" => format!("  ✖ {}: {}", text("tool_name"), text("error")),
            "context_compacted" => {
                let (before, after) = (&event["tokens_before"], &event["tokens_after"]);
                format!("  compacted from {before} to {after} tokens")
            }
            _ => return,
        };
        if self.progress.load(Relaxed) {
            let _ = writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", inert(line.trim_end()));
        }
    }

    fn warn(&self, text: &str) {
        self.end_line();
        self.ui.warn(text);
    }

    fn ask(&self, approval: &CallApproval) -> Option<bool> {
        let CallApproval { tool_name, reason, preview, .. } =
            self.ui.interactive.then_some(approval)?;
        self.warn(&format!("{tool_name} needs your approval, since {reason}:"));
        self.ui.quote(preview);
        // Ctrl-C must not wait for a line to be typed.
        let answer = self.ui.ask_until("Allow it? [y/N]", &|| super::interrupt().was_asked())?;
        Some(is_yes(&answer))
    }
}
