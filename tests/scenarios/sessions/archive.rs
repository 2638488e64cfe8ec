//! Transcripts, and what the team's archive holds. The tests of teamai-sessions use it too.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Member, Team};

/// A session of Claude Code in the member's directory.
pub(crate) struct Chat {
    pub(crate) member: Member,
    pub(crate) id: String,
    pub(crate) file: String,
    /// Of each message.
    pub(crate) time: String,
}

impl Chat {
    /// One that no hook has seen.
    pub(crate) fn unseen(member: &Member, id: &str, prompt: &str) -> Self {
        Self::dated(member, id, prompt, &jiff::Timestamp::now().to_string())
    }

    /// The same, from long ago.
    pub(crate) fn old(member: &Member, id: &str, prompt: &str) -> Self {
        Self::dated(member, id, prompt, "2026-03-04T05:06:07Z")
    }

    pub(crate) fn dated(member: &Member, id: &str, prompt: &str, time: &str) -> Self {
        let file = format!("~/.claude/projects/folder/{id}.jsonl");
        member.write(&file, "");
        let chat = Self { member: member.clone(), id: id.to_owned(), file, time: time.to_owned() };
        chat.add("user", json!(prompt))
            .add("assistant", json!([{"type": "text", "text": "Done."}]));
        chat
    }

    pub(crate) fn add(&self, role: &str, content: Value) -> &Self {
        let line = json!({
            "type": role, "cwd": self.member.cwd, "timestamp": self.time,
            "message": {"role": role, "content": content},
        });
        self.member.append(&self.file, &format!("{line}\n"));
        self
    }

    pub(crate) fn idle(&self, minutes: u64) -> &Self {
        let file = std::fs::File::open(self.member.path(&self.file)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(minutes * 60)).unwrap();
        self
    }

    pub(crate) fn finished(self) -> Self {
        self.idle(361);
        self
    }
}

pub(crate) const BRANCH: &str = "teamai-reports";

/// A team with these settings, and a member with Claude Code in a project that has joined it.
pub(crate) fn joined(settings: &str) -> (Team, Member) {
    let team = Team::empty();
    team.settings(settings).push();
    let member = in_app(&team);
    (team, member)
}

pub(crate) fn in_app(team: &Team) -> Member {
    let member = team.member(&["claude"]).in_project("app");
    member.git(&["remote", "add", "origin", "git@example.com:acme/app.git"]);
    member.joined()
}

pub(crate) fn publish(mode: &str, value: &str) -> String {
    format!("sessions: {{publish: {{{mode}: {value}}}}}\n")
}

pub(crate) fn unattended(member: &Member) -> Member {
    member.with("TEAMAI_MODE", "unattended")
}

pub(crate) fn on_remote(team: &Team, arguments: &[&str]) -> String {
    team.git(
        &[&["-c", "core.quotePath=false", "-C", team.remote.to_str().unwrap()], arguments].concat(),
    )
}

pub(crate) fn files(team: &Team) -> Vec<String> {
    let names = on_remote(team, &["ls-tree", "-r", "--name-only", BRANCH, "sessions"]);
    names.lines().map(str::to_owned).collect()
}

pub(crate) fn file(team: &Team, path: &str) -> String {
    on_remote(team, &["show", &format!("{BRANCH}:{path}")])
}

/// The one whose path ends so.
pub(crate) fn json_file(team: &Team, end: &str) -> Value {
    let path = files(team).into_iter().find(|path| path.ends_with(end)).expect(end);
    serde_json::from_str(&file(team, &path)).unwrap()
}

/// The ids of the archived sessions, sorted.
pub(crate) fn archived(team: &Team) -> Vec<String> {
    let metas = files(team).into_iter().filter(|path| path.ends_with(".meta.json"));
    let id =
        |path: String| json_file(team, &path)["origin"]["sessionId"].as_str().unwrap().to_owned();
    let mut ids: Vec<String> = metas.map(id).collect();
    ids.sort();
    ids
}

/// Every message, name and byte that any branch has ever had.
pub(crate) fn history(team: &Team) -> String {
    on_remote(team, &["log", "--all", "--patch", "--text", "--format=fuller"])
}

#[track_caller]
pub(crate) fn assert_absent(team: &Team, texts: &[&str]) {
    let history = history(team).to_lowercase();
    for text in texts {
        let line = history.lines().find(|line| line.contains(&text.to_lowercase()));
        assert_eq!(line, None, "{text} left the machine");
    }
}
