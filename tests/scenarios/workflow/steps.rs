//! Inputs, needs, conditions and outputs.

use serde_json::json;

use super::{done, runs, scene, start, workflow};
use crate::support::Team;

const GREET: &str = r#"
inputs: { name: string, times: number, level: low | high }
defaults: { inputs: { times: 1, level: low } }
steps:
  - id: greet
    env: { NAME: "{{ inputs.name }}", TIMES: "{{ inputs.times }}x{{ inputs.level }}" }
    command: printf '%s' "$NAME" > "$HOME/name"; echo "$TIMES $TEAMAI_RUN_ID"
outputs: { said: "{{ steps.greet.outputs.text }}", times: "{{ inputs.times }}" }"#;

#[test]
fn an_input_is_never_parsed_as_shell_or_as_a_template() {
    let (_team, member) = scene(GREET);
    let name = "$(touch ~/a) `touch ~/a`\"; touch ~/a; ' {{ run.id }}\n-n \u{1b}[31m 名字";
    let inputs = json!({ "name": name }).to_string();
    let done = done(&start(&member, &["--driver", "local", "--inputs", &inputs]).ok());
    assert_eq!(member.read("~/name"), name);
    assert!(!member.has("~/a"));
    let id = done["run"].as_str().unwrap();
    assert!(id.len() == 17 && id[1..].chars().all(|c| c.is_ascii_hexdigit()), "{id}");
    let outputs = json!({ "said": format!("1xlow {id}"), "times": 1 });
    assert_eq!(done, json!({ "run": id, "outcome": "succeeded", "prs": [], "outputs": outputs }));
}

#[test]
fn wrong_inputs_create_no_run() {
    let (_team, member) = scene(GREET);
    for (inputs, fault) in [
        ("{}", "`name` (string) is missing"),
        (r#"{"name": 1}"#, "`name` must be string, but is the number 1"),
        (r#"{"name": "a", "times": "2"}"#, "`times` must be number"),
        (r#"{"name": "a", "level": "mid"}"#, "\"low\" | \"high\""),
        (r#"{"name": "a", "nmae": "b"}"#, "`nmae` is no input"),
        ("[]", "must be an object"),
        ("{name: a}", "is not JSON"),
    ] {
        let output = start(&member, &["--inputs", inputs]).exits(1).says(fault);
        assert_eq!(output.json()["error"]["code"], "invalid_inputs");
    }
    member.run(&["workflow", "start", "x"]).exits(1).says("Did you mean `w`?");
    assert!(runs(&member).is_empty() && !member.has("~/.teamai/workflows"));

    let output = start(&member, &["--input", "name=12", "--input", "times=3"]).ok();
    assert_eq!(
        (member.read("~/name"), &done(&output)["outputs"]["times"]),
        ("12".into(), &json!(3))
    );
}

#[test]
fn a_dry_run_shows_the_steps_with_the_inputs_and_runs_nothing() {
    let (_team, member) = scene(GREET);
    start(&member, &["--input", "name=Zoë", "--dry-run"]).ok().says("NAME=Zoë").says("TIMES=1xlow");
    start(&member, &["--describe"]).ok().says("NAME={{ inputs.name }}").says("required");
    let described = member.run(&["workflow", "describe", "w", "--json"]).ok().json();
    assert_eq!(
        described["inputs"][1],
        json!({"name": "times", "type": "number", "required": false, "default": 1})
    );
    assert!(runs(&member).is_empty() && !member.has("~/name"));
}

#[test]
fn commands_get_the_teams_variables_and_secrets_are_masked_in_all_that_is_kept() {
    const SECRET: &str = "hunter2-of-the-test";
    let steps = r#"steps: [{ id: a, command: 'echo "$REGION $DB_PASS"; echo "$DB_PASS" >&2; teamai --version' }]
outputs: { said: "{{ steps.a.outputs.text }}" }"#;
    let team = Team::with(&[
        ("workflows/w.yaml", &workflow("w", steps)),
        ("env/env.yaml", "variables: [{ key: REGION, value: north }]\n"),
        ("env/secrets.yaml", "secrets: [{ key: DB_PASS }]\n"),
    ]);
    let member = team.member(&[]).joined().with("DB_PASS", SECRET);
    start(&member, &[]).ok().says("north ").says(env!("CARGO_PKG_VERSION")).omits(SECRET);
    let journal = format!("~/.teamai/workflows/runs/{}/steps.jsonl", super::last_run(&member));
    assert!(!member.read(&journal).contains(SECRET));
}
