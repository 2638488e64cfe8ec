//! The model that leads a crew. The driver calls on it, one matter at a time, so it can neither
//! end the crew early nor hold up tasks that do not need it.

use std::sync::Arc;

use serde_json::json;
use teamai_agent::{ContextProfile, NextCall};
use teamai_base::Result;
use teamai_base::threads::locked;

use crate::crew::driver::Driver;
use crate::crew::exchange::Exchange;
use crate::crew::store::mail::{LEAD, mark_read, render};
use crate::crew::store::{CREW, key_of};
use crate::crew::teammate::TeammateContext;
use crate::crew::{Decision, brief};
use crate::worker::Session;

const MAIL: &str = "Answer or act on this mail where it needs it, then end your turn.";

/// What the lead answered and decided.
#[derive(Default)]
pub(crate) struct LeadReply {
    pub(crate) answer: Option<String>,
    pub(crate) verdict: Option<Decision>,
}

impl Driver<'_> {
    /// `question` is the tool whose verdict is wanted. A lead that fails gives neither that nor an
    /// answer, and the crew goes on without it.
    pub(crate) fn consult(&self, matter: &str, question: Option<&'static str>) -> LeadReply {
        let _turn = locked(&self.lead);
        if self.is_halted() || !self.shared.budget.allows(NextCall::Model) {
            return LeadReply::default();
        }
        let (messages, end) = self.shared.unread(LEAD);
        if matter == MAIL && messages.is_empty() {
            return LeadReply::default();
        }
        let prompt = format!("{}\n\n{matter}", render(&messages));
        let reply = self.converse(prompt.trim_start(), question).unwrap_or_else(|error| {
            self.warn(&format!("The lead failed: {error}."));
            // Its successor starts from the brief.
            _ = self.shared.journal.note(&key_of(LEAD), "session", json!(null));
            LeadReply::default()
        });
        if reply.answer.is_some() || !self.is_halted() {
            self.record(mark_read(&self.shared.journal, LEAD, end));
        }
        self.emit("lead_finished", json!({"teammate": LEAD}));
        reply
    }

    fn converse(&self, matter: &str, question: Option<&'static str>) -> Result<LeadReply> {
        let (journal, key) = (&self.shared.journal, key_of(LEAD));
        let mut context =
            TeammateContext::new(&self.shared, None, &self.cancels[self.roster.members.len()]);
        context.question = question;
        let exchange = Exchange {
            driver: self,
            context: Arc::new(context),
            counted: Default::default(),
            task: "",
            started: &|session| self.record(journal.note(&key, "session", session.into())),
            heard: &|| {},
            // Teammates wait for the lead, so with no one to ask it does without.
            ask: &|request| Some(self.ask(&request).is_some_and(|decision| decision.approved)),
        };
        let mut options = self.run_options.options.clone();
        (options.mode, options.clarify) = (Some(self.roster.mode), false);
        options.context_profile.get_or_insert(ContextProfile::Lean);
        let report = match journal.noted::<String>(&key, "session") {
            Some(session) => exchange.run(matter, Session::Continue(&session), options)?,
            None => {
                let prompt = format!("{}\n\n## Now\n\n{matter}", brief::lead(self));
                exchange.run(&prompt, Session::New, options)?
            }
        };
        let verdict = locked(&exchange.context.verdict).take();
        match report.failure {
            Some(why) if verdict.is_none() && !self.is_halted() => Err(why.into()),
            _ => Ok(LeadReply { answer: report.answer.map(|it| self.setup.scrub(&it)), verdict }),
        }
    }

    pub(crate) fn answer_mail(&self) {
        if !self.shared.unread(LEAD).0.is_empty() {
            self.consult(MAIL, None);
        }
    }

    /// False if it was cut short.
    pub(crate) fn synthesise(&self) -> Result<bool> {
        let overview = self.shared.stored.overview();
        let summary = self.consult(&brief::synthesis(&overview), None).answer;
        let Some(summary) = summary else { return Ok(!self.is_halted()) };
        self.shared.journal.note(CREW, "summary", summary.into()).map(|()| true)
    }
}
