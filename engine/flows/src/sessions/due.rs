//! Which sessions go to the archive without a question.

use std::path::Path;

use serde::Serialize;
use teamai_core::{Error, SessionNote, SetBy, real_path};
use teamai_schemas::Publish;

use super::message::Transcript;
use super::{Archivist, Session, digest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    /// With all its activity.
    Archived,
    Due,
    AwaitsIdle,
    AwaitsDrain,
    /// Only a command publishes it.
    ByHand,
    /// The same, because its folder is not known to be the team's.
    Private,
}

impl Archivist<'_> {
    /// `drain` is the project in which a drain was started, if this is one.
    pub fn fate(&self, session: &Session, drain: Option<&Path>) -> Fate {
        let (note, attended) = (&session.note, session.note.counts_as_attended());
        let (publish, set_by) =
            if attended { self.policy.attended } else { self.policy.unattended };
        let is_settled = note.settled == Some(note.stamp());
        let is_drained = !attended && drain == Some(&session.project);
        match () {
            () if note.agreed.is_some() => Fate::Due,
            () if is_settled && note.archived.is_some() => Fate::Archived,
            () if is_settled || publish != Publish::Auto || !session.is_noted => Fate::ByHand,
            // A change of the team's mind does not reach back to what was said before it.
            () if attended && set_by != SetBy::Member && !note.began_under_auto => Fate::ByHand,
            () if !is_drained
                && !self.policy.covers(self.machine, self.install, &session.project, set_by) =>
            {
                Fate::Private
            }
            () if attended && !note.is_idle() => Fate::AwaitsIdle,
            () if !attended && drain.is_none() => Fate::AwaitsDrain,
            () => Fate::Due,
        }
    }

    /// The sessions that are due, and those that would be if their folder were the team's. With
    /// `record`, it notes which were passed over, so that no session start asks about them again.
    pub fn due(&self, drain: Option<&Path>, record: bool) -> Result<[Vec<Session>; 2], Error> {
        let (mut due, mut private) = (Vec::new(), Vec::new());
        for (note, mut session) in self.noted() {
            let (mut fate, mut may_go) = (session.as_ref().map(|it| self.fate(it, drain)), true);
            let now = session.as_ref().map(|session| session.note.stamp());
            // One that cannot be read is reported by whatever publishes it.
            if fate == Some(Fate::Due)
                && note.agreed.is_none()
                && let Some(session) = &mut session
                && let Ok(transcript) = session.read()
            {
                if session.date_by(&transcript) && record {
                    self.change(&note, SessionNote::began_unseen)?;
                }
                fate = Some(self.fate(session, drain));
                may_go = self.may_go(session, &transcript);
            }
            let stamp = note.stamp();
            match (fate, session) {
                (Some(Fate::Due), Some(session)) if may_go => {
                    due.push(session);
                    continue;
                }
                (Some(Fate::Due), _) if record => {
                    self.change(&note, |note| (note.settled, note.failure) = (now, None))?;
                }
                (Some(Fate::AwaitsIdle | Fate::AwaitsDrain), _) => continue,
                (Some(Fate::Private), Some(session)) => private.push(session),
                _ => {}
            }
            if record && (note.is_idle() || note.failure.is_some()) {
                self.change(&note, |note| {
                    (note.passed_over, note.failure, note.agreed) = (Some(stamp), None, None)
                })?;
            }
        }
        // Settings that cannot be read may be the ones that say no.
        let mut broken =
            self.team.problems.iter().filter(|it| it.is_error() && it.source.path == "teamai.yaml");
        let by_default = |session: &Session| {
            let (policy, note) = (&self.policy, &session.note);
            let (_, set_by) =
                if note.counts_as_attended() { policy.attended } else { policy.unattended };
            note.agreed.is_none() && set_by == SetBy::Default
        };
        match broken.next().filter(|_| due.iter().any(by_default)) {
            Some(problem) => Err(Error::failed(
                format!(
                    "no session is archived while the team's settings cannot be read: {problem}"
                ),
                "Have that fixed, pull, and drain again.",
            )),
            None => Ok([due, private]),
        }
    }

    /// What only its content shows: a session may be empty, may hold another one, which nobody has
    /// agreed to share, or may have begun in another folder and been resumed here.
    fn may_go(&self, session: &Session, transcript: &Transcript) -> bool {
        let is_here = |cwd: &Path| {
            let cwd = real_path(cwd);
            cwd == real_path(&session.note.cwd)
                || self.machine.project_of(&cwd) == session.project
                || (self.install.workspace.is_some() && cwd.starts_with(&session.project))
        };
        !transcript.messages.is_empty()
            && !digest::is_quoted_in(&transcript.messages)
            && (session.note.run.is_some() || transcript.cwd.as_deref().is_none_or(is_here))
    }

    /// Changes the stored note, which starts as a copy of `note` if there is none.
    pub(super) fn change(
        &self,
        note: &SessionNote,
        change: impl FnOnce(&mut SessionNote),
    ) -> Result<(), Error> {
        let changed = self.notes.update((&note.tool, &note.id), &note.cwd, |stored, is_new| {
            stored.attended |= is_new && note.attended;
            stored.active = stored.active.max(note.active);
            stored.transcript = note.transcript.clone().or(stored.transcript.take());
            change(stored);
        });
        changed.map_err(Error::io("note a session in", &self.install.data))
    }

    /// Tells the next session start whether anything waits for it.
    pub fn update_owing(&self) {
        let is_owed = |note: SessionNote| {
            // A judge that could not start is tried again by a drain, or when more is archived.
            let awaits_judge = self.awaits_judge(&note) && note.no_judge.is_none();
            note.agreed.is_some() || note.scores.is_some() || awaits_judge
        };
        self.notes.set_owing(self.notes.all().any(is_owed));
    }
}
