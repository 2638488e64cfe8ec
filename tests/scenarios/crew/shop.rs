//! A project with a plan, and lines for its scripted model. The tests of teamai-flows use it too.

use serde_json::json;

use super::cast::Cast;
use crate::support::model::{Step, call};
use crate::support::{Member, Team};

pub(super) const POLICY: &str = "permissions/permissions.yaml";

/// `routes` and `page` can run side by side, and `guide` needs both.
pub(super) const THREE: &str = "goal: Add tags
teammates:
  - {name: api, role: Builds the API, owns: ['api/**'], mode: acceptEdits}
  - {name: web, role: Builds the page, owns: ['web/**'], mode: acceptEdits}
  - {name: docs, role: Writes the guide, owns: ['docs/**'], mode: acceptEdits}
tasks:
  - {id: routes, owner: api, prompt: Add the routes, needs: []}
  - {id: page, owner: web, prompt: Add the page}
  - {id: guide, owner: docs, prompt: Describe both, needs: [routes, page]}
";

/// A member in a git project, with a plan outside it and a model to talk to.
pub(super) struct Shop {
    pub(super) member: Member,
    pub(super) cast: Cast,
    pub(super) _team: Team,
}

pub(super) fn solo(teammate: &str, task: &str) -> String {
    format!(
        "teammates:
  - {{name: api, role: Builds the API, owns: ['api/**'], {teammate}}}
  - {{name: web, role: Builds the page, owns: ['web/**']}}
tasks:
  - {{id: routes, owner: api, prompt: Add the routes, {task}}}
"
    )
}

pub(super) fn write(path: &str, content: &str) -> Step {
    call("Write", json!({"file_path": path, "content": content}))
}

pub(super) fn bash(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

pub(super) fn send(to: &str, text: &str) -> Step {
    call("SendMessage", json!({"to": to, "text": text}))
}

#[track_caller]
pub(super) fn holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

impl Shop {
    pub(super) fn new(plan: &str) -> Self {
        Self::in_team(&[], plan)
    }

    /// With `files`, they have joined a team of those.
    pub(super) fn in_team(files: &[(&str, &str)], plan: &str) -> Self {
        let (team, cast) = (Team::with(files), Cast::new());
        let member = team.member(&[]);
        let member = if files.is_empty() { member } else { member.joined() };
        member.write("~/plan.yaml", plan);
        Self { member: cast.serve(&member.in_project("shop")), cast, _team: team }
    }

    /// `api` with these fields and its task `routes` with those, and `web`, who has no task.
    pub(super) fn solo(teammate: &str, task: &str) -> Self {
        Self::new(&solo(teammate, task))
    }

    pub(super) fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.member.write(path, text));
        self.member.git(&["add", "--all"]);
        self.member.git(&["commit", "--quiet", "--message", "More"]);
    }

    /// Puts a script in the place of Claude Code. It answers with what it leaves in `$answer`.
    pub(super) fn with_tool(mut self, script: &str) -> Self {
        let text = format!(
            r#"#!/bin/sh
cat >> ~/prompts; echo "$@" >> ~/arguments; answer=Done.
echo '{{"type":"system","subtype":"init","session_id":"s1"}}'
echo '{{"type":"assistant","message":{{"id":"m1","content":[]}}}}'
{script}
printf '{{"type":"result","subtype":"success","result":"%s"}}\n' "$answer"
"#
        );
        self.member.write("~/script", text);
        // A copy by another process, since a file that this one has open for writing cannot be run.
        let mut install = self.member.program("sh");
        install.args(["-c", "cd; mkdir -p bin; install script bin/claude"]);
        self.member.finish(install, None).ok();
        self.member = self.member.with_first_on_path(&self.member.path("~/bin"));
        self
    }
}
