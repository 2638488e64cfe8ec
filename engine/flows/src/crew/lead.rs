//! The model that leads a crew. The engine calls on it, one matter at a time, so it can neither
//! end the crew early nor hold up tasks that do not need it.

use std::sync::Arc;

use serde_json::json;
use teamai_agent::ContextProfile;
use teamai_base::Error;

use super::engine::Shift;
use super::mail::{LEAD, mark_read, render};
use super::purse::one_call;
use super::seat::Seat;
use super::store::{CREW, key_of, noted};
use super::talk::Talk;
use super::{Decision, Request, brief, locked, masked};
use crate::worker::{Engine, Session};

/// The most model calls for one matter, so that the lead cannot spend the teammates' budget.
const TURNS: u64 = 25;

const MAIL: &str = "Answer or act on this mail where it needs it, then end your turn.";

#[derive(Default)]
pub(super) struct Counsel {
    pub(super) answer: Option<String>,
    pub(super) verdict: Option<Decision>,
}

impl Shift<'_> {
    /// `question` is the tool whose verdict is wanted. A lead that fails gives neither that nor an
    /// answer, and the crew goes on without it.
    pub(super) fn consult(&self, matter: &str, question: Option<&'static str>) -> Counsel {
        let _turn = locked(&self.lead);
        if self.is_halted() || !self.desk.purse.allows(&one_call(true)) {
            return Counsel::default();
        }
        let (letters, end) = self.desk.stored.unread(&self.desk.journal, LEAD);
        if matter == MAIL && letters.is_empty() {
            return Counsel::default();
        }
        let prompt = format!("{}\n\n{matter}", render(&letters));
        let counsel = self.converse(prompt.trim_start(), question).unwrap_or_else(|error| {
            self.warn(&format!("The lead failed: {error}."));
            // Its successor starts from the brief.
            _ = self.desk.journal.note(&key_of(LEAD), "session", json!(null));
            Counsel::default()
        });
        if counsel.answer.is_some() || !self.is_halted() {
            self.record(mark_read(&self.desk.journal, LEAD, end));
        }
        self.emit("lead_finished", json!({"teammate": LEAD}));
        counsel
    }

    fn converse(&self, matter: &str, question: Option<&'static str>) -> Result<Counsel, Error> {
        let (journal, key) = (&self.desk.journal, key_of(LEAD));
        let mut seat = Seat::new(&self.desk, LEAD, &self.cancels[self.roster.members.len()]);
        (seat.only_coordinates, seat.most_turns) = (self.orders.delegate, Some(TURNS));
        seat.question = question;
        let talk = Talk {
            shift: self,
            seat: Arc::new(seat),
            engine: Engine::BuiltIn,
            task: "",
            started: &|session| self.record(journal.note(&key, "session", session.into())),
            heard: &|| {},
            // Teammates wait for the lead, so with no one to ask it does without.
            ask: &|request: Request| {
                Some(self.ask(&request).is_some_and(|decision| decision.approved))
            },
        };
        let mut options = self.orders.options.clone();
        (options.mode, options.clarify) = (Some(self.roster.mode), false);
        options.context_profile.get_or_insert(ContextProfile::Lean);
        let servers = self.orders.delegate.then_some(&[][..]);
        let report = match noted::<String>(&journal.standing(&key), "session") {
            Some(session) => talk.run(matter, Session::Continue(&session), options, servers)?,
            None => {
                let prompt = format!("{}\n\n## Now\n\n{matter}", brief::lead(self));
                talk.run(&prompt, Session::New, options, servers)?
            }
        };
        let verdict = locked(&talk.seat.verdict).take();
        match report.failure {
            Some(why) if verdict.is_none() && !self.is_halted() => Err(why.into()),
            _ => Ok(Counsel { answer: report.answer.map(|it| masked(self.setup, &it)), verdict }),
        }
    }

    pub(super) fn answer_mail(&self) {
        if !self.desk.stored.unread(&self.desk.journal, LEAD).0.is_empty() {
            self.consult(MAIL, None);
        }
    }

    /// False if it was cut short.
    pub(super) fn synthesise(&self) -> Result<bool, Error> {
        let overview = self.desk.stored.overview();
        match self.consult(&brief::synthesis(&overview), None).answer {
            Some(summary) => self.desk.journal.note(CREW, "summary", summary.into()).map(|()| true),
            None => Ok(!self.is_halted()),
        }
    }
}
