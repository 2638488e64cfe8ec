//! Sessions on their way to the team's archive.

mod archive;
mod clients;
mod faults;
mod judge;
mod policy;
mod push;
mod readers;
mod scrub;
mod workflows;

use serde_json::json;

pub(crate) use self::archive::*;
use crate::support::{Member, Output, Team};

impl Chat {
    /// One turn, with its hooks. A session start would also pull, in the background.
    pub(crate) fn new(member: &Member, id: &str, prompt: &str) -> Self {
        let chat = Self::unseen(member, id, prompt);
        chat.fire("prompt-submit");
        chat.fire("stop");
        chat
    }

    fn fire(&self, event: &str) -> Output {
        self.fire_from(event, "startup")
    }

    fn fire_from(&self, event: &str, source: &str) -> Output {
        let member = &self.member;
        let payload = json!({
            "session_id": self.id, "cwd": member.cwd, "source": source,
            "transcript_path": member.path(&self.file),
        });
        let command = member.command(&["hook-dispatch", event, "--tool", "claude"]);
        member.finish(command, Some(&payload.to_string())).ok()
    }
}

pub(crate) fn drain(member: &Member) -> Output {
    member.run(&["score", "--drain"])
}

pub(crate) fn push(member: &Member, flags: &[&str]) -> Output {
    member.run(&[&["session", "push"], flags].concat())
}

/// Makes the remote refuse every push, or accept them again.
fn refuse_pushes(team: &Team, refuses: bool) {
    team.write("../team.git/hooks/pre-receive", format!("#!/bin/sh\nexit {}\n", u8::from(refuses)));
    team.executable("../team.git/hooks/pre-receive");
}
