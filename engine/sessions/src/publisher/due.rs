//! Which sessions go to the archive without a question.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use teamai_base::{CheckFailure, Error, Result, real_path};
use teamai_knowledge::{SessionNote, SetBy};
use teamai_schemas::Publish;

use super::SessionPublisher;
use crate::message::Transcript;
use crate::{Session, digest};

/// Whether a session is published, and what it waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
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
    /// It waits until a setting that may have been meant as a no is mended.
    Held,
}

/// What a drain or a session start finds.
#[derive(Default)]
pub struct Due {
    pub sessions: Vec<Session>,
    /// Those that would be due if their folder were the team's.
    pub private: Vec<Session>,
    /// Those that stay because the archive is public, and their project is not.
    pub closed: Vec<Session>,
    /// Why further ones wait.
    pub held: Option<CheckFailure>,
}

impl SessionPublisher<'_> {
    /// `drain` is the project in which a drain was started, if this is one.
    pub fn fate(&self, session: &Session, drain: Option<&Path>) -> Fate {
        let (note, attended) = (&session.note, session.note.attended);
        let (publish, set_by) =
            if attended { self.policy.attended } else { self.policy.unattended };
        let is_settled = note.settled == Some(note.stamp());
        let is_chosen = set_by == SetBy::Member || (!attended && drain == Some(&session.project));
        let covers =
            |folder: &Path| self.policy.covers(self.machine, self.install, folder, is_chosen);
        // A run may work in another folder than the one that it was started in.
        let is_away = note.run.is_some()
            && !note.cwd.starts_with(self.machine.data())
            && !note.cwd.starts_with(&session.project);
        let is_unsure = self.policy.team_unknown.is_some() && set_by != SetBy::Member;
        match () {
            () if note.agreed.is_some() => Fate::Due,
            () if is_settled && note.archived.is_some() => Fate::Archived,
            () if is_settled || publish != Publish::Auto || !session.is_noted => Fate::ByHand,
            // A change of the team's mind does not reach back to what was said before it.
            () if attended && set_by != SetBy::Member && !note.began_under_auto => Fate::ByHand,
            () if !covers(&session.project) => Fate::Private,
            () if is_away && !covers(&self.machine.project_of(&note.cwd)) => Fate::Private,
            () if is_unsure || !self.policy.doubts.is_empty() => Fate::Held,
            () if attended && !note.is_idle() => Fate::AwaitsIdle,
            () if !attended && drain.is_none() => Fate::AwaitsDrain,
            () => Fate::Due,
        }
    }

    /// With `record`, it notes which sessions were passed over, so that no session start asks about
    /// them again.
    pub fn due(&self, drain: Option<&Path>, record: bool) -> Result<Due> {
        let mut due = Due::default();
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
            tracing::debug!(session = note.id, ?fate, may_go, "decide whether to publish");
            match (fate, session) {
                (Some(Fate::Due), Some(session)) if may_go => {
                    due.sessions.push(session);
                    continue;
                }
                (Some(Fate::Due), _) if record => {
                    self.change(&note, |note| (note.settled, note.failure) = (now, None))?;
                }
                (Some(Fate::AwaitsIdle | Fate::AwaitsDrain), _) => continue,
                (Some(Fate::Held), _) => {
                    due.held = self.policy.team_unknown.clone();
                    continue;
                }
                (Some(Fate::Private), Some(session)) => due.private.push(session),
                _ => {}
            }
            if record && (note.is_idle() || note.failure.is_some()) {
                self.change(&note, |note| {
                    (note.passed_over, note.failure, note.agreed) = (Some(stamp), None, None)
                })?;
            }
        }
        let mut asked = BTreeMap::new();
        for session in std::mem::take(&mut due.sessions) {
            let ask = || self.is_more_public(&session.project);
            let answer = (self.goes_by_default(&session))
                .then(|| &*asked.entry(session.project.clone()).or_insert_with(ask));
            match answer {
                None | Some(Ok(false)) => due.sessions.push(session),
                Some(Ok(true)) => due.closed.push(session),
                Some(Err(why)) => {
                    let remote = &self.install.remote;
                    due.held = Some(CheckFailure::new(
                        format!("cannot tell whether {remote} can be read without a login ({why})"),
                        "Drain again, or write `sessions: {publish: {unattended: auto}}` in teamai.yaml or your config.yaml.",
                    ));
                }
            }
        }
        Ok(due)
    }

    /// Whether nobody has written the `auto` under which it would go.
    pub fn goes_by_default(&self, session: &Session) -> bool {
        let note = &session.note;
        !note.attended && note.agreed.is_none() && self.policy.unattended.1 == SetBy::Default
    }

    /// Whether anyone can read the archive, while the project is not known to be as open. It asks
    /// their hosts, and fails with the reason where the archive's does not tell.
    pub fn is_more_public(&self, project: &Path) -> Result<bool, String> {
        let archive = self.archive();
        if archive.is_in(project) {
            return Ok(false);
        }
        match self.is_public.get_or_init(|| archive.is_public()) {
            Ok(false) => Ok(false),
            _ if archive.is_public_project(project) => Ok(false),
            public_or_unknown => public_or_unknown.clone(),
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
    ) -> Result<()> {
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
