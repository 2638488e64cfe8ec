//! Which session a person means.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use teamai_base::{Error, Result};
use teamai_core::Install;
use teamai_knowledge::SessionNote;

use super::SessionPublisher;
use crate::read::{self, SessionFile};
use crate::{Engine, Session, digest};

/// What tools call the session in the shells that they start.
const OWN_ID: &[&str] = &["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID", "CODEX_THREAD_ID"];

impl SessionPublisher<'_> {
    /// The sessions of these tools whose id `wanted` accepts, the latest first.
    fn sessions(&self, tool: Option<Engine>, wanted: &dyn Fn(&str) -> bool) -> Vec<Session> {
        let (notes, mut sessions) = (Vec::from_iter(self.notes.all()), Vec::new());
        for tool in Engine::ALL.into_iter().filter(|it| tool.is_none_or(|tool| tool == *it)) {
            let mut entries = self.entries(tool);
            entries.retain(|id, _| wanted(id));
            for note in notes.iter().filter(|note| note.tool == tool.id() && wanted(&note.id)) {
                sessions.extend(Session::of_note(note.clone(), entries.remove(&note.id).as_ref()));
            }
            let unnoted = entries.values();
            sessions.extend(unnoted.filter_map(|it| Session::of_entry(self.machine, tool, it)));
        }
        sessions.sort_by_cached_key(|session| Reverse(session.last_active()));
        sessions
    }

    fn entries(&self, tool: Engine) -> BTreeMap<String, SessionFile> {
        let entries = read::entries(self.machine, tool).into_iter();
        entries.map(|entry| (entry.id.clone(), entry)).collect()
    }

    /// Each note with its session, if that has a transcript. The oldest come first.
    pub(super) fn noted(&self) -> Vec<(SessionNote, Option<Session>)> {
        let mut listed = BTreeMap::new();
        let with_session = |note: SessionNote| {
            let has_file = note.transcript.as_ref().is_some_and(|file| file.is_file());
            let tool =
                Engine::from_id(&note.tool).filter(|tool| !has_file || *tool == Engine::OpenCode);
            let entries =
                tool.map(|tool| &*listed.entry(tool.id()).or_insert_with(|| self.entries(tool)));
            let session = Session::of_note(note.clone(), entries.and_then(|all| all.get(&note.id)));
            (note, session)
        };
        let mut all: Vec<_> = self.notes.all().map(with_session).collect();
        all.sort_by_key(|(note, _)| note.active);
        all
    }

    /// Those of the project around the working directory, the latest first.
    pub fn here(&self, tool: Option<Engine>) -> Vec<Session> {
        let project = self.machine.project_of(&self.machine.cwd);
        let mut all = self.sessions(tool, &|_| true);
        all.retain(|session| session.project == project);
        all
    }

    /// The one whose id is `id`, or alone starts with it, in any folder but another team's.
    pub fn named(&self, id: &str, tool: Option<Engine>) -> Result<Session> {
        let mut found = self.sessions(tool, &|other| !id.is_empty() && other.starts_with(id));
        if found.iter().any(|session| session.id == id) {
            found.retain(|session| session.id == id);
        }
        let help = "`teamai session list` shows this project's.";
        let session = match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(format!("there is no session `{id}` on this machine")),
            count => Err(format!("`{id}` fits {count} sessions")),
        };
        let session = session.map_err(|message| Error::failed(message, help))?;
        let own = Install::governing(self.machine, &session.project)?;
        if own.is_some_and(|own| own.workspace.is_some() && own.remote != self.install.remote) {
            return Err(Error::refused(
                format!("the session {} belongs to a project of another team", session.id),
                format!("Run the command in {}.", session.project.display()),
            ));
        }
        Ok(session)
    }

    /// The one that `id` names. Without one, the session in which this runs, or else the latest
    /// here that is about more than another session.
    pub fn meant(&self, id: Option<&str>) -> Result<Session> {
        let own = || OWN_ID.iter().find_map(|name| self.machine.variable(name));
        if let Some(id) = id.filter(|id| !id.is_empty()).or_else(own) {
            return self.named(id, None);
        }
        let is_own = |session: &Session| {
            let messages = session.read().unwrap_or_default().messages;
            !messages.is_empty() && !digest::is_quoted_in(&messages)
        };
        self.here(None).into_iter().find(is_own).ok_or_else(|| {
            let help = "Run this in the folder where you worked, or name the session by its id.";
            Error::failed("this project has no session", help)
        })
    }
}
