//! Several agents on one task.
#![cfg(unix)]

mod cast;
mod consent;
mod copies;
mod lead;
mod ownership;
mod plans;
mod real;
mod teammates;
mod weaknesses;
mod worktrees;

use std::process::Child;

use serde_json::{Value, json};

use self::cast::Cast;
use crate::support::model::{Step, call, status};
use crate::support::{Member, Output, Team};

const POLICY: &str = "permissions/permissions.yaml";

/// `routes` and `page` can run side by side, and `guide` needs both.
const THREE: &str = "goal: Add tags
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
struct Shop {
    member: Member,
    cast: Cast,
    _team: Team,
}

impl Shop {
    fn new(plan: &str) -> Self {
        Self::in_team(&[], plan)
    }

    /// With `files`, they have joined a team of those.
    fn in_team(files: &[(&str, &str)], plan: &str) -> Self {
        let (team, cast) = (Team::with(files), Cast::new());
        let member = team.member(&[]);
        let member = if files.is_empty() { member } else { member.joined() };
        member.write("~/plan.yaml", plan);
        Self { member: cast.serve(&member.in_project("shop")), cast, _team: team }
    }

    /// `api` with these fields and its task `routes` with those, and `web`, who has no task.
    fn solo(teammate: &str, task: &str) -> Self {
        Self::new(&solo(teammate, task))
    }

    #[cfg(target_os = "linux")]
    fn sandboxed(self) -> Self {
        Self { member: self.member.sandboxed(), ..self }
    }

    fn crew(&self, arguments: &[&str]) -> Output {
        self.member.run(&[&["crew"], arguments].concat())
    }

    fn run(&self, flags: &[&str]) -> Output {
        self.crew(&[&["--plan", "../plan.yaml"], flags].concat())
    }

    fn spawn(&self, flags: &[&str]) -> Child {
        self.member.command(&[&["crew", "--plan", "../plan.yaml"], flags].concat()).spawn().unwrap()
    }

    /// Of the newest crew.
    fn status(&self) -> Value {
        self.crew(&["status", "--json"]).ok().json()
    }

    fn id(&self) -> String {
        self.status()["crew_id"].as_str().unwrap().to_owned()
    }

    /// Each task, as `routes completed`.
    fn states(&self) -> Vec<String> {
        let state = |task: &Value| format!("{} {}", task["id"], task["status"]).replace('"', "");
        self.status()["tasks"].as_array().unwrap().iter().map(state).collect()
    }

    fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.member.write(path, text));
        self.member.git(&["add", "--all"]);
        self.member.git(&["commit", "--quiet", "--message", "More"]);
    }

    /// Puts a script in the place of Claude Code. It answers with what it leaves in `$answer`.
    fn with_tool(mut self, script: &str) -> Self {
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

fn solo(teammate: &str, task: &str) -> String {
    format!(
        "teammates:
  - {{name: api, role: Builds the API, owns: ['api/**'], {teammate}}}
  - {{name: web, role: Builds the page, owns: ['web/**']}}
tasks:
  - {{id: routes, owner: api, prompt: Add the routes, {task}}}
"
    )
}

fn write(path: &str, content: &str) -> Step {
    call("Write", json!({"file_path": path, "content": content}))
}

fn bash(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

fn send(to: &str, text: &str) -> Step {
    call("SendMessage", json!({"to": to, "text": text}))
}

/// An error that the agent's own retries do not cover.
fn broken() -> Step {
    status(400, "", json!({"error": {"type": "invalid_request_error", "message": "It broke"}}))
}

#[track_caller]
fn ends(child: Child, code: i32) -> String {
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{said}");
    said
}

#[track_caller]
fn holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
