//! What a run needs from the program: a screen, answers, and the forge.

use std::sync::Mutex;
use std::time::Duration;

use teamai_core::Network;
use teamai_flows::workflow::{Answer, PullRequest, Question, RunHost, WorkflowRecord, WorkflowRun};
use teamai_flows::{State, StepRecord};
use teamai_publish::PullRequestText;

use super::{RunFlags, status};
use crate::agent::interrupt;
use crate::prelude::*;
use crate::propose::on_forge;
use crate::ui::is_yes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    Start,
    Resume { decline: bool },
}

pub(super) struct Terminal<'a> {
    context: &'a Context<'a>,
    flags: &'a RunFlags,
    when: When,
    /// Steps ask one at a time.
    question_lock: Mutex<()>,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(context: &'a Context<'a>, flags: &'a RunFlags, when: When) -> Self {
        Self { context, flags, when, question_lock: Mutex::default() }
    }

    /// Drives a run until it stops, and says what the person can do next.
    pub(super) fn drive(&self, run: WorkflowRun) -> Result<WorkflowRecord> {
        self.context.ui.info(format!("Run {}", run.id()));
        let cancel = interrupt().within(self.flags.timeout.map(Duration::from_secs));
        run.drive(self, &cancel).inspect(|record| status::next_step(record, self.context.ui))
    }

    /// At a resume, a yes is about what the person was shown, and not about what comes after it.
    fn by_flag(&self, step: &str, question: &Question, again: bool) -> Option<Answer> {
        let RunFlags { confirmed, auto_approve, choose, .. } = self.flags;
        match question {
            _ if again && self.when == (When::Resume { decline: true }) => Some(Answer::No),
            Question::Choose { .. } => {
                choose.iter().find(|(id, _)| id == step).map(|(_, it)| Answer::Choice(it.clone()))
            }
            Question::Approve { required: false, .. } if *auto_approve => Some(Answer::Yes),
            Question::Approve { .. } if *confirmed && self.when == When::Start => Some(Answer::Yes),
            _ => (*confirmed && again).then_some(Answer::Yes),
        }
    }

    fn by_person(&self, step: &str, question: &Question) -> Option<Answer> {
        let (ui, _floor) = (self.context.ui, self.question_lock.lock());
        let ask = |words: &str| ui.ask_until(words, &|| interrupt().was_asked());
        ui.warn(format!("{step} asks:"));
        ui.quote(&status::words(question));
        let Question::Choose { options, .. } = question else {
            return Some(if is_yes(&ask("Go ahead? [y/N]")?) { Answer::Yes } else { Answer::No });
        };
        loop {
            let typed = ask("Which one? Leave it empty to skip the step:")?;
            let by_number = || options.get(typed.parse::<usize>().ok()?.checked_sub(1)?);
            let option = by_number().or(options.iter().find(|option| **option == typed));
            if option.is_some() || typed.is_empty() {
                return Some(option.cloned().map_or(Answer::No, Answer::Choice));
            }
        }
    }
}

impl RunHost for Terminal<'_> {
    fn network(&self) -> Network {
        self.context.ui.network()
    }

    fn changed(&self, step: &str, standing: &StepRecord) {
        // A question is shown once the run has stopped on it.
        if standing.state != State::Waiting {
            status::tell(step, standing, self.context.ui);
        }
    }

    fn event(&self, step: &str, event: &Value) {
        let text = |key: &str| text_of(&event[key]);
        match text("type") {
            "retrying" => self.warn(&format!("{step}: trying again: {}", text("reason"))),
            // It would write over a question.
            "tool_call_started" if self.question_lock.try_lock().is_ok() => {
                let (tool, summary) = (text("tool_name"), text("summary"));
                self.context.ui.working(&format!("{step}: {tool} {summary}"));
            }
            _ => {}
        }
    }

    fn warn(&self, text: &str) {
        self.context.ui.warn(text);
    }

    fn ask(&self, step: &str, question: &Question, again: bool) -> Option<Answer> {
        let by_person = || self.context.ui.interactive.then(|| self.by_person(step, question))?;
        self.by_flag(step, question, again).or_else(by_person)
    }

    fn propose(&self, request: &PullRequest<'_>) -> Result<Option<String>> {
        let &PullRequest { team, remote, branch, base, title, markdown, .. } = request;
        let text = PullRequestText { branch, base, title, markdown };
        on_forge(self.context, |forge| forge.open_for_workflow(team, remote, &text))
    }
}
