//! Prompt steps on the built-in agent.

use serde_json::json;

use super::{resume, scene, start};
use crate::support::eventually;
use crate::support::model::{Model, Step, call, say};

fn write(path: &str) -> Step {
    call("Write", json!({ "file_path": path, "content": "Written.\n" }))
}

#[test]
fn an_agent_writes_only_in_a_workspace_and_a_killed_one_goes_on_there() {
    let (team, member) = scene(
        "steps:\n  - { id: look, prompt: Look. }\n  - { id: edit, needs: [look], prompt: Edit., \
         workspace: { team: { branch: notes } }, deliver: pr }",
    );
    let model = Model::new([write("mine.md"), say("Could not."), write("docs/a.md"), Step::Hang]);
    let member = model.serve(&member.in_project("app"));
    let mut child = member.command(&["workflow", "start", "w"]).spawn().unwrap();
    eventually("the call that hangs", || model.requests().len() == 4);
    child.kill().unwrap();
    child.wait().unwrap();

    model.then([write("docs/b.md")]);
    resume(&member, &[]).exits(1).says("notes is pushed");
    assert!(!member.has("mine.md"));
    let files = team.git(&["--git-dir", &member.remote, "diff", "--name-only", "main", "notes"]);
    assert_eq!((files.as_str(), model.requests().len()), ("docs/a.md\ndocs/b.md", 6));
}

#[test]
fn a_call_that_needs_approval_is_approved_only_once_it_was_shown() {
    let (_team, member) = scene("steps: [{ id: a, prompt: Write., mode: prompt, workspace: new }]");
    let member = Model::new([write("new.md")]).serve(&member.in_project("app"));
    start(&member, &["--confirmed", "--auto-approve"]).exits(3).says("Write needs approval");
    resume(&member, &["--confirmed"]).ok();
    let branch = format!("teamai/{}/a", super::last_run(&member));
    assert_eq!(member.git(&["show", &format!("{branch}:new.md")]), "Written.");
}
