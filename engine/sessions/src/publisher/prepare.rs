//! Scrubs a session and makes a [`Package`] of it.

use std::collections::BTreeSet;
use std::path::Path;

use teamai_base::Result;
use teamai_core::{Git, env_files};
use teamai_schemas::Body;
use teamai_secrets::{Gate, Scrubber};

use super::SessionPublisher;
use crate::package::{LARGEST, fitted, hosted, title};
use crate::scrub::{Paths, TranscriptScrubber};
use crate::{Package, Session};

impl SessionPublisher<'_> {
    /// Scrubs each session when the iterator reaches it. An empty one gives `None`. With `as_agreed`,
    /// a push that failed is repeated without what has been said since.
    pub fn packages(
        &self,
        sessions: Vec<Session>,
        as_agreed: bool,
    ) -> Result<impl Iterator<Item = Result<Option<Package>>>> {
        let gate = if sessions.is_empty() { Gate::default() } else { self.gate()? };
        Ok(sessions.into_iter().map(move |session| {
            let most = session.note.agreed.filter(|_| as_agreed);
            self.package(session, most, gate.clone())
        }))
    }

    /// A session's first messages. `None` if the archive has those already, and must not lose more.
    pub fn start_of(&self, session: Session, messages: usize) -> Result<Option<Package>> {
        let sent = session.note.archived.as_ref().and_then(|(path, _)| self.archive().read(path));
        if sent.map_or(0, |text| text.iter().filter(|byte| **byte == b'\n').count()) >= messages {
            return Ok(None);
        }
        self.package(session, Some(messages), self.gate()?)
    }

    /// It also knows the credentials that the team has put among its plain variables.
    pub(super) fn gate(&self) -> Result<Gate> {
        let mut gate = teamai_core::sending_gate(self.machine, Some(self.install))?;
        for resource in &self.team.resources {
            match (resource.address.name(), &resource.body) {
                (name, Body::Variable(value)) => gate.learn_variable(name, value),
                (name, Body::Secret(_)) => {
                    self.machine.variable(name).into_iter().for_each(|it| gate.learn(name, it))
                }
                _ => {}
            }
        }
        Ok(gate)
    }

    fn package(
        &self,
        mut session: Session,
        most: Option<usize>,
        gate: Gate,
    ) -> Result<Option<Package>> {
        let (stamp, mut transcript) = (session.note.stamp(), session.read()?);
        if transcript.messages.is_empty() {
            return Ok(None);
        }
        session.date_by(&transcript);
        let cwd = transcript.cwd.clone().unwrap_or_else(|| session.note.cwd.clone());
        let tops = [&cwd, &session.note.cwd]
            .map(|it| self.machine.checkout_of(it).unwrap_or_else(|| it.clone()));
        let paths = Paths::new(self.machine, &[&session.project, &tops[0], &tops[1]]);
        let mut secrets = Scrubber::new(gate, &session.note.secrets, &session.id);
        let folders = BTreeSet::from([&session.project, &cwd, &session.note.cwd]);
        for (path, bytes) in folders.into_iter().flat_map(|it| env_files(self.machine, it)) {
            secrets.learn_file(&path.to_string_lossy(), &bytes);
        }
        let mut scrubber = TranscriptScrubber::new(secrets, paths);
        scrubber.learn(&transcript);
        let is_whole = most.is_none_or(|most| most >= transcript.messages.len());
        transcript.messages.truncate(most.unwrap_or(usize::MAX));
        // Before anything is cut: half a secret would not be recognised.
        let masked = scrubber.transcript(&mut transcript);
        let length = transcript.messages.len();
        let text = fitted(&mut transcript.messages, LARGEST);
        let first = transcript.began();
        Ok(Some(Package {
            title: title(&transcript),
            repo: scrubber.text(&self.identity(&session.project)),
            skipped: transcript.skipped,
            masked,
            id: scrubber.id(&session.id),
            cwd: scrubber.text(&cwd.to_string_lossy()),
            created: first.or_else(|| session.last_active().try_into().ok()).unwrap_or_default(),
            messages: transcript.messages,
            text,
            length,
            stamp: is_whole.then_some(stamp),
            session,
        }))
    }

    fn identity(&self, project: &Path) -> String {
        // Outside a checkout git would look further up, and might find the member's dotfiles.
        let is_repo = project != self.machine.home
            && [".git", "HEAD"].iter().any(|it| project.join(it).exists());
        let origin = is_repo
            .then(|| Git::in_folder(project).text(&["config", "--get", "remote.origin.url"]));
        let local = || match project.file_name().filter(|_| project != self.machine.home) {
            Some(name) => format!("local/{}", name.to_string_lossy()),
            None => "local/home".to_owned(),
        };
        origin.and_then(|origin| hosted(&origin.ok()?)).unwrap_or_else(local)
    }
}
