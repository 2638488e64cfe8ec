//! Runs that were killed, cancelled or failed, and what is kept of them.

use std::process::Child;

use super::{done, last_run, resume, runs, scene, start, states, workflow};
use crate::support::{Member, eventually};

const HANGS: &str = r#"
steps:
  - { id: first, command: echo first >> log; echo kept }
  - id: group
    needs: [first]
    with: { word: "{{ steps.first.outputs.text }}" }
    workflow:
      steps:
        - { id: early, command: echo early >> log }
        - { id: slow, needs: [early], command: "[ -e pid ] || { echo $$ > new; mv new pid; exec sleep 600; }" }
        - { id: last, needs: [slow], env: { W: "{{ with.word }}" }, command: echo "$W" >> log }"#;

fn hanging(member: &Member) -> Child {
    let child = member.command(&["workflow", "start", "w"]).spawn().unwrap();
    eventually("the slow step", || member.has("~/pid"));
    child
}

fn sleeps(member: &Member) -> bool {
    let state =
        member.program("ps").args(["-o", "stat=", "-p", member.read("~/pid").trim()]).output();
    state.unwrap().stdout.iter().any(|letter| b"SR".contains(letter))
}

#[test]
fn a_killed_run_resumes_as_it_started_and_repeats_no_finished_step() {
    let (team, member) = scene(HANGS);
    let mut child = hanging(&member);
    assert_eq!(runs(&member)[0]["outcome"], "running");
    resume(&member, &[]).exits(1).says("is still running");
    child.kill().unwrap();
    child.wait().unwrap();
    eventually("the end of the step's process", || !sleeps(&member));
    assert_eq!(runs(&member)[0]["outcome"], "interrupted");
    assert!(states(&member).contains("group.early=succeeded group.slow=interrupted"));

    member.append(
        &format!("~/.teamai/workflows/runs/{}/steps.jsonl", last_run(&member)),
        "{\"at\":\"20",
    );
    team.write("workflows/w.yaml", workflow("w", "steps: [{ id: other, command: 'false' }]"))
        .push();
    member.pull();
    assert_eq!(done(&resume(&member.at("~/elsewhere"), &[]).ok())["outcome"], "succeeded");
    resume(&member, &[]).ok().says("nothing is left to do");
    assert_eq!(member.read("~/log"), "first\nearly\nkept\n");
}

#[test]
fn an_interrupt_cancels_the_run_and_stops_its_commands() {
    let (_team, member) = scene(HANGS);
    let child = hanging(&member);
    assert!(sleeps(&member));
    member.program("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""outcome":"cancelled""#));
    assert!(!sleeps(&member));
    resume(&member, &[]).ok();
    assert_eq!(member.read("~/log"), "first\nearly\nkept\n");
}

#[test]
fn resuming_a_failed_run_tries_only_what_did_not_succeed() {
    let (_team, member) = scene(
        "steps:\n  - { id: a, command: echo a >> log }\n  - { id: b, needs: [a], command: cat ready }\n  \
         - { id: c, needs: [b], command: echo c >> log }",
    );
    start(&member, &[]).exits(1).says("teamai workflow resume r");
    member.run(&["workflow", "status", &last_run(&member)[12..]]).ok().says("No such file");
    member.write("~/ready", "");
    resume(&member, &["--dry-run"]).ok();
    assert_eq!(member.read("~/log"), "a\n");
    resume(&member, &[]).ok();
    assert_eq!(member.read("~/log"), "a\nc\n");
}
