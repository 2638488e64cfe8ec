//! Needs, conditions, outputs and limits, and what is kept of a run.

use std::fs;
use std::time::Duration;

use serde_json::json;
use teamai_agent::Cancel;
use teamai_flows::workflow::{Choices, WorkflowRecord};

use super::{assert_states, resume, runs, scene, start, start_with, workflow};
use crate::support::Team;

fn one_job() -> Choices {
    Choices { jobs: Some(1), ..Choices::default() }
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
    start(&member, json!({})).ends("failed").says("went wrong").omits("never");
    assert_states(
        &member,
        "bad=command_failed good=succeeded after-bad=skipped heeds=succeeded unmet=skipped \
         after-skipped=skipped half=succeeded mistyped=invalid_output",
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
    start(&member, json!({})).ok();

    let step = |id: &str, needs: &str| {
        format!("  - {{ id: {id}, needs: [{needs}], command: echo {id} >> order }}\n")
    };
    let (_team, member) =
        scene(&format!("steps:\n{}{}{}", step("a", "b"), step("b", ""), step("c", "")));
    start_with(&member, json!({}), one_job(), &Cancel::default()).ok();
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
    let ended = |how: &str, status| {
        start_with(&member, json!({"how": how}), one_job(), &Cancel::default()).ends(status).json()
    };
    assert_eq!(ended("fine", "completed")["end"], "nothing-to-do");
    assert_eq!(ended("no", "failed")["end"], "refused");
    assert!(!member.has("~/worked"));
    assert!(ended("other", "completed")["end"].is_null() && member.has("~/worked"));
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
    let output = start(&member, json!({"n": 3})).ok().says("inline.once.sum");
    assert_eq!(output.json()["outputs"]["all"], json!([3, 6, 12]));
    start(&member, json!({"n": "3"})).ends("failed").says("wrong inputs for `double`");
    assert_states(&member, "once=invalid_inputs once.sum=pending inline=skipped");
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
    start(&member, json!({"file": ""})).ok();
    start(&member, json!({"file": "build.log"})).ok();
    start(&member, json!({"file": "README.md"}))
        .ends("failed")
        .says("while the step ran: README.md");
    assert_states(&member, "a=read_only_dirty");
    assert_eq!(member.read("README.md"), "A project.\nMine.\nmore\n");
}

#[test]
fn output_that_is_too_large_is_never_passed_on_in_part() {
    let (_team, member) = scene(
        "steps:\n  - { id: noisy, command: seq 400000 }\n  - { id: read, needs: [], command: seq 400000 }\n\
         outputs: { all: '{{ steps.read.outputs.text }}' }",
    );
    start(&member, json!({})).ends("failed").says("too much to pass on");
    assert_states(&member, "noisy=succeeded read=invalid_output");
}

#[test]
fn a_step_and_a_run_stop_at_their_time_limits() {
    let (_team, member) = scene(
        "steps:\n  - { id: own, timeout: 1, command: sleep 600 }\n  - { id: whole, needs: [], command: sleep 600 }",
    );
    let cancel = Cancel::default().within(Duration::from_secs(2));
    start_with(&member, json!({}), Choices::default(), &cancel)
        .ends("failed")
        .says("ran out of time");
    assert_states(&member, "own=timeout whole=timeout");
}

#[test]
fn an_end_that_a_failure_led_to_is_decided_anew() {
    let (_team, member) = scene(
        "ends: { gave-up: failed }\nsteps:\n  - { id: a, command: cat ready }\n  \
         - { id: b, needs: [a], if: steps.a.outcome == 'failed', end: gave-up }",
    );
    assert_eq!(start(&member, json!({})).ends("failed").json()["end"], "gave-up");
    member.write("~/ready", "");
    resume(&member).ok();
    assert_states(&member, "a=succeeded b=skipped");
}

#[test]
fn a_newer_or_damaged_run_is_named_and_old_ended_runs_go() {
    let (_team, member) =
        scene("inputs: { asks: boolean }\nsteps: [{ id: a, if: inputs.asks, approve: Go? }]");
    start(&member, json!({"asks": true})).ends("waiting");
    let waiting = runs(&member).remove(0).id;
    for _ in 0..52 {
        start(&member, json!({"asks": false})).ok();
    }
    let all = runs(&member);
    assert_eq!((all.len(), &all[50].id), (51, &waiting));

    let header = member.path(&format!("~/.teamai/workflows/runs/{waiting}/run.json"));
    let text = fs::read_to_string(&header).unwrap();
    for (text, fault) in [
        (text.replace(r#""format_version":1"#, r#""format_version":2"#), "is from a newer teamai"),
        (text[..50].to_owned(), "cannot be read"),
    ] {
        fs::write(&header, text).unwrap();
        let error = WorkflowRecord::find(&member.machine(), &waiting).err().unwrap();
        assert!(error.to_string().contains(fault), "{error}");
        assert_eq!(runs(&member).len(), 50);
    }
}
