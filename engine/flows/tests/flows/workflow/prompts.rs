//! Prompt steps on the built-in agent.

use serde_json::json;

use super::{assert_states, resume, scene, start, workflow};
use crate::support::Team;
use crate::support::model::{Model, say};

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
    let output = start(&member, json!({"topic": "caching"})).ok();
    assert_eq!(output.json()["outputs"]["said"], "It is fine.");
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
    assert_eq!(start(&member, json!({})).ok().json()["outputs"], json!({ "risk": "high" }));
    let second = model.requests()[1].body["messages"].to_string();
    assert!(second.contains("Rate it.") && second.contains("`answer.risk` must be"), "{second}");

    start(&member, json!({})).ends("failed").says("it holds no JSON");
    assert_states(&member, "rate=invalid_output");
    assert_eq!(model.requests().len(), 5);
}

#[test]
fn a_missing_key_is_named_and_the_run_resumes_once_it_is_there() {
    let (_team, member) = scene(TYPED);
    start(&member, json!({})).ends("failed").says("ANTHROPIC_API_KEY");
    resume(&Model::new([say(r#"{"risk": "low"}"#)]).serve(&member)).ok();
}
