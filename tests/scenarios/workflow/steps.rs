//! Inputs, needs, conditions and outputs.

use serde_json::json;

use super::{done, runs, scene, start, states, workflow};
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
fn what_is_skipped_follows_from_the_needs_and_the_conditions() {
    let (_team, member) = scene(
        r#"
steps:
  - { id: bad, command: "echo went wrong >&2; false; echo never" }
  - { id: good, needs: [], command: 'echo {\"n\": [1, 5], \"more\": 0}', output: { n: [number] } }
  - { id: after-bad, needs: [bad, good], command: "true" }
  - { id: heeds, needs: [bad], if: "steps.bad.outcome == 'failed'", command: "true" }
  - { id: unmet, needs: [good], if: "all(steps.good.outputs.n, . > 2)", command: "true" }
  - { id: after-skipped, needs: [unmet, after-bad], command: "true" }
  - { id: half, needs: [unmet, heeds], if: "steps.good.outputs.n[1] == 5", command: "true" }
  - { id: mistyped, needs: [], command: echo 1, output: string }"#,
    );
    let output = start(&member, &[]).exits(1).says("went wrong").omits("never");
    assert_eq!(done(&output)["outcome"], "failed");
    assert_eq!(
        states(&member),
        "bad=command_failed good=succeeded after-bad=skipped heeds=succeeded unmet=skipped \
         after-skipped=skipped half=succeeded mistyped=invalid_output"
    );
}

#[test]
fn ready_steps_run_side_by_side_and_one_job_keeps_the_order_of_the_file() {
    // Each waits for the other, so they end only if they overlap.
    let meet = |id: &str, other: &str| {
        format!(
            "  - id: {id}\n    needs: []\n    timeout: 60\n    workspace: none\n    \
             command: touch {id}; until [ -e {other} ]; do sleep 0.05; done\n"
        )
    };
    let (_team, member) = scene(&format!("steps:\n{}{}", meet("a", "b"), meet("b", "a")));
    start(&member, &[]).ok();

    let step = |id: &str, needs: &str| {
        format!("  - {{ id: {id}, needs: [{needs}], command: echo {id} >> order }}\n")
    };
    let (_team, member) =
        scene(&format!("steps:\n{}{}{}", step("a", "b"), step("b", ""), step("c", "")));
    start(&member, &["--jobs", "1"]).ok();
    assert_eq!(member.read("~/order"), "b\na\nc\n");
}

#[test]
fn an_end_finishes_the_run_early() {
    let (_team, member) = scene(
        r#"
inputs: { how: string }
ends: { nothing-to-do: succeeded, refused: failed }
steps:
  - { id: fine, if: "inputs.how == 'fine'", end: nothing-to-do }
  - { id: not-fine, needs: [], if: "inputs.how == 'no'", end: refused }
  - { id: work, needs: [], command: touch worked }"#,
    );
    let ended =
        |how: &str, code| done(&start(&member, &["--jobs", "1", "--input", how]).exits(code));
    assert_eq!(ended("how=fine", 0)["end"], "nothing-to-do");
    assert_eq!(ended("how=no", 1)["end"], "refused");
    assert!(!member.has("~/worked"));
    assert!(ended("how=other", 0)["end"].is_null() && member.has("~/worked"));
}

#[test]
fn nested_steps_take_inputs_and_give_outputs() {
    let double = r#"
inputs: { n: number }
steps: [{ id: sum, env: { N: "{{ inputs.n }}" }, command: echo $((N * 2)), output: number }]
outputs: { n: "{{ steps.sum.outputs }}" }"#;
    let outer = r#"
inputs: { n: number | string }
steps:
  - { id: once, workflow: double, with: { n: "{{ inputs.n }}" } }
  - id: inline
    needs: [once]
    with: { from: "{{ steps.once.outputs.n }}" }
    workflow:
      steps: [{ id: once, workflow: double, with: { n: "{{ with.from }}" } }]
      outputs: { all: ["{{ inputs.n }}", "{{ with.from }}", "{{ steps.once.outputs.n }}"] }
outputs: { all: "{{ steps.inline.outputs.all }}" }"#;
    let team = Team::with(&[
        ("workflows/double.yaml", &workflow("double", double)),
        ("workflows/w.yaml", &workflow("w", outer)),
    ]);
    let member = team.member(&[]).joined();
    let output = start(&member, &["--inputs", r#"{"n": 3}"#]).ok().says("inline.once.sum");
    assert_eq!(done(&output)["outputs"]["all"], json!([3, 6, 12]));
    start(&member, &["--inputs", r#"{"n": "3"}"#]).exits(1).says("wrong inputs for `double`");
    assert_eq!(states(&member), "once=invalid_inputs once.sum=pending inline=skipped");
}

#[test]
fn a_step_that_changes_the_checkout_fails_and_nothing_is_put_back() {
    let (_team, member) = scene(
        "inputs: { file: string }\nsteps:\n  - id: a\n    env: { F: '{{ inputs.file }}' }\n    \
         command: echo more >> \"${F:-$TEAMAI_RUN_DIR/x}\"",
    );
    let member = member.in_project("app");
    member.append("README.md", "Mine.\n");
    member.write(".gitignore", "*.log\n");
    start(&member, &["--input", "file="]).ok();
    start(&member, &["--input", "file=build.log"]).ok();
    start(&member, &["--input", "file=README.md"]).exits(1).says("while the step ran: README.md");
    assert_eq!(states(&member), "a=read_only_dirty");
    assert_eq!(member.read("README.md"), "A project.\nMine.\nmore\n");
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

#[test]
fn output_that_is_too_large_is_never_passed_on_in_part() {
    let (_team, member) = scene(
        "steps:\n  - { id: noisy, command: seq 400000 }\n  - { id: read, needs: [], command: seq 400000 }\n\
         outputs: { all: '{{ steps.read.outputs.text }}' }",
    );
    start(&member, &[]).exits(1).says("too much to pass on");
    assert_eq!(states(&member), "noisy=succeeded read=invalid_output");
}

#[test]
fn a_step_and_a_run_stop_at_their_time_limits() {
    let (_team, member) = scene(
        "steps:\n  - { id: own, timeout: 1, command: sleep 600 }\n  - { id: whole, needs: [], command: sleep 600 }",
    );
    start(&member, &["--timeout", "2"]).exits(1).says("ran out of time");
    assert_eq!(states(&member), "own=timeout whole=timeout");
}
