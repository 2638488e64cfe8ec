//! Prompt steps on the built-in agent.

use serde_json::json;

use super::{done, resume, scene, start, states, workflow};
use crate::support::model::{Model, Step, call, say};
use crate::support::{Team, eventually};

#[test]
fn a_prompt_file_is_filled_in_and_run_as_one_of_the_teams_agents() {
    let steps = r#"
inputs: { topic: string }
defaults: { model: small-model }
steps:
  - { id: ask, prompt_file: prompts/ask.md, agent: critic, with: { tone: dry, limit: 3 } }
outputs: { said: "{{ steps.ask.outputs.text }}" }"#;
    let team = Team::with(&[
        ("workflows/w.yaml", &workflow("w", steps)),
        ("prompts/ask.md", "\u{feff}Review {{ inputs.topic }},\r\nin a {{ with.tone }} tone.\r\n"),
        (
            "agents/critic.yaml",
            "name: critic\ndescription: Finds faults\ninstructions: Find the faults.\n",
        ),
    ]);
    let model = Model::new([say("It is fine.")]);
    let member = model.serve(&team.member(&[]).joined());
    let output = start(&member, &["--input", "topic=caching"]).ok();
    assert_eq!(done(&output)["outputs"]["said"], "It is fine.");
    let body = &model.requests()[0].body;
    assert!(
        body["messages"].to_string().contains(r"Review caching,\nin a dry tone.\n\nlimit: 3"),
        "{body}"
    );
    assert!(body["system"].to_string().contains("Find the faults."));
    assert_eq!(body["model"], "small-model");
}

const TYPED: &str = r#"
steps: [{ id: rate, prompt: Rate it., output: { risk: low | high } }]
outputs: { risk: "{{ steps.rate.outputs.risk }}" }"#;

#[test]
fn an_answer_of_the_wrong_type_goes_back_with_the_reason() {
    let (_team, member) = scene(TYPED);
    let model = Model::new([
        say(r#"{"risk": "mid"}"#),
        say("So [1]:\n```json\n{\"risk\": \"high\"}\n```\nSee [2]."),
    ]);
    let member = model.serve(&member);
    assert_eq!(done(&start(&member, &[]).ok())["outputs"], json!({ "risk": "high" }));
    let second = model.requests()[1].body["messages"].to_string();
    assert!(second.contains("Rate it.") && second.contains("`answer.risk` must be"), "{second}");

    start(&member, &[]).exits(1).says("it holds no JSON");
    assert_eq!((states(&member), model.requests().len()), ("rate=invalid_output".into(), 5));
}

#[test]
fn a_missing_key_is_named_and_the_run_resumes_once_it_is_there() {
    let (_team, member) = scene(TYPED);
    start(&member, &[]).exits(1).says("ANTHROPIC_API_KEY");
    resume(&Model::new([say(r#"{"risk": "low"}"#)]).serve(&member), &[]).ok();
}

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
