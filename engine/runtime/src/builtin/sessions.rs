//! Notes which sessions exist and whether a person is there, and starts what archives them. No
//! transcript is opened here.

use std::io;
use std::path::PathBuf;

use teamai_core::{Install, PublishingConsent};
use teamai_knowledge::{SessionNotes, SessionPolicy};
use teamai_schemas::{Event, Publish};

use super::Builtins;
use crate::payload::Call;

impl Builtins<'_> {
    /// The tool, of those whose transcripts can be read, and the session's id.
    fn captured<'c>(&self, call: &'c Call<'_>) -> Option<(&'static str, &'c str)> {
        let tool = ["claude", "codex", "opencode"]
            .into_iter()
            .find(|id| self.place.host.id.contains(id))?;
        Some((tool, call.text("session_id").filter(|id| !id.is_empty())?))
    }

    /// A config that cannot be read is reported by the pull.
    fn install(&self) -> Option<(Install, Publish)> {
        let install = Install::governing(self.place.machine, self.place.directory).ok()??;
        let team = self.state.own_settings().map(|file| file.sessions).unwrap_or_default();
        let (attended, _) = SessionPolicy::at_a_glance(self.place.machine, &install, team).attended;
        install.agreed().then_some((install, attended))
    }

    pub(super) fn note_session(&self, event: Event, call: &Call<'_>) -> io::Result<()> {
        let (machine, session) = (self.place.machine, self.captured(call));
        let starts = event == Event::SESSION_START;
        let governing = (starts || session.is_some()).then(|| self.install()).flatten();
        let Some((install, attended)) = governing else { return Ok(()) };
        let notes = SessionNotes::of(machine, &install);
        // An agent may have changed into this folder from a private one. Under teamai's own folder
        // works a step, which is noted by what drives it.
        let folder = if self.place.host.native { self.place.project } else { self.place.directory };
        let began_here = || {
            let began = machine.workspace_of(folder).map(|workspace| workspace.data);
            began.unwrap_or_else(|| machine.data()) == install.data
                && !folder.starts_with(machine.data())
        };
        if let Some(session) = session.filter(|_| began_here()) {
            notes.update(session, folder, |note, is_new| {
                note.began_under_auto |= is_new && attended == Publish::Auto;
                // Where the tool does not say so, the time of the first message will.
                if is_new && matches!(call.text("source"), Some("resume" | "fork" | "compact")) {
                    note.began_unseen();
                }
                let path = call.text("transcript_path").map(PathBuf::from);
                note.transcript = path.filter(|path| path.is_absolute()).or(note.transcript.take());
                note.touch(machine);
            })?;
        }
        if !starts {
            return Ok(());
        }
        PublishingConsent::remember(machine, &install);
        notes.sweep_daily();
        // A workflow's own agent starts no further run.
        let may_start = !machine.unattended() && machine.variable("TEAMAI_RUN_ID").is_none();
        if may_start && (notes.is_owing() || (attended == Publish::Auto && notes.any_newly_idle()))
        {
            teamai_base::system::detach(
                self.place.machine,
                self.teamai().args(["score", "--finished"]),
            )?;
        }
        Ok(())
    }

    /// What the reminder offers, if this session can be read.
    pub(super) fn offer(&self, call: &Call<'_>) -> Option<String> {
        // It becomes part of a command.
        let is_plain =
            |id: &&str| id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let (tool, id) = self.captured(call).filter(|(_, id)| is_plain(id))?;
        let with = match self.install()?.1 {
            Publish::Ask => ", together with a scrubbed copy of this session",
            Publish::Off | Publish::Auto => "",
        };
        Some(format!(
            "If it taught you something, `teamai workflow start teamai-share-learnings --input \
             session={id} --tools {tool}` drafts a learning and, once you agree, shares it with the \
             team{with}. To share your own notes alone, use `teamai contribute`."
        ))
    }
}
