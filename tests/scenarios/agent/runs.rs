//! A run from start to end: streaming, approval, budgets, the audit log, and resuming.

use std::fs;
use std::path::PathBuf;
use std::process::Child;

use serde_json::{Value, json};

use super::project;
use crate::support::model::{Model, Step, call, calls, say};
use crate::support::{Member, Output, eventually};

pub(super) fn write(path: &str) -> Step {
    call("Write", json!({"file_path": path, "content": "text\n"}))
}

pub(super) fn read() -> Step {
    call("Read", json!({"file_path": "README.md"}))
}

pub(super) fn latest(member: &Member) -> Value {
    let runs = member.run(&["runs", "list", "--json"]).json()["runs"].take();
    runs.as_array()
        .unwrap()
        .iter()
        .find(|run| run["parent_run_id"].is_null())
        .cloned()
        .unwrap_or_default()
}

/// The newest run's id, and the token that it waits on.
pub(super) fn waiting(member: &Member) -> (String, String) {
    let run = latest(member);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    (text(&run["run_id"]), text(&run["pending_approvals"][0]["token"]))
}

pub(super) fn events(member: &Member) -> Vec<String> {
    let run = member.run(&["runs", "show", &waiting(member).0, "--json", "--verify"]).ok().json();
    run["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["event_type"].as_str().unwrap().into())
        .collect()
}

fn file(member: &Member, name: &str) -> PathBuf {
    member.path(&format!("~/.teamai/runs/{}/{name}", waiting(member).0))
}

fn lines(output: &Output) -> Vec<Value> {
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn runs_with_no_team_in_either_wire_format() {
    for provider in ["claude", "gpt"] {
        let model = Model::new([read(), say("It is a project.")]);
        let (_team, ana) = project(&[], &model);
        ana.write("AGENTS.md", "\u{feff}Be terse.\r\n");
        let output = ana.run(&["run", "What is this?", "--provider", provider, "--progress"]).ok();
        assert_eq!(output.stdout, "It is a project.\n");
        output.says("→ Read README.md").says("completed; 2 model calls, 1 tool call, 220 tokens");
        assert!(model.results()[0].contains("A project."));
        assert!(model.requests()[0].body.to_string().contains("AGENTS.md\\n\\nBe terse."));
        let wanted = "run_started iteration_started tool_call_started tool_call_completed iteration_started run_completed";
        assert_eq!(events(&ana).join(" "), wanted);
    }
}

#[test]
fn streams_text_or_events_and_replays_them() {
    let model = Model::new([read(), say("All read."), say("Once more.")]);
    let (_team, ana) = project(&[], &model);
    let streamed = lines(&ana.run(&["run", "Read it", "--json-stream"]).ok());
    let kinds: Vec<&str> = streamed.iter().map(|line| line["type"].as_str().unwrap()).collect();
    let wanted = "run_started iteration_started tool_call_started tool_call_completed iteration_started text_delta text_delta run_completed";
    assert_eq!(kinds.join(" "), wanted);
    let id = waiting(&ana).0;
    assert!((1..).zip(&streamed).all(|(seq, line)| line["seq"] == seq && line["run_id"] == id));
    assert_eq!(
        lines(&ana.run(&["runs", "attach", &id, "--follow", "--json-stream"]).ok()),
        streamed
    );
    assert_eq!(ana.run(&["runs", "attach", &id]).ok().stdout, "All read.\n");
    assert_eq!(ana.run(&["run", "Again", "--stream"]).ok().stdout, "Once more.\n");
    assert_eq!(latest(&ana)["task"], "Again");
}

#[test]
fn an_approval_is_for_one_call_once() {
    let model = Model::new([write("a.txt"), write("a.txt")]);
    let (_team, ana) = project(&[], &model);
    let output = ana.run(&["run", "Write it"]).exits(3).says("+text");
    let (id, token) = waiting(&ana);
    assert!(output.stdout.contains(&format!("teamai runs approve {id} {token}")));
    ana.run(&["runs", "resume", &id]).exits(3).says(&token);
    ana.run(&["runs", "approve", &id, "0123"]).exits(1).says("no such token");
    ana.run(&["runs", "approve", &id, &token]).ok();
    ana.run(&["runs", "approve", &id, &token, "--deny"]).exits(1).says("has been used");
    assert!(!ana.has("a.txt"));

    // The same call again needs an approval of its own.
    ana.run(&["runs", "resume", &id]).exits(3);
    fs::remove_file(ana.path("a.txt")).unwrap();
    let second = waiting(&ana).1;
    assert_ne!(second, token);
    ana.run(&["runs", "approve", &id, &second, "--deny"]).ok();
    ana.run(&["runs", "resume", &id]).ok();
    assert!(!ana.has("a.txt") && model.results()[1].starts_with("!ana denied"));
    ana.run(&["runs", "show", &id, "--verify"]).ok().says("Write ana").says("tool_call_denied");
}

#[test]
fn a_killed_run_resumes_without_repeating_a_call() {
    let step = calls(&[
        ("Bash", json!({"command": "echo one >> log"})),
        ("Bash", json!({"command": "echo two >> log; while [ ! -e go ]; do sleep 0.05; done"})),
        ("Bash", json!({"command": "echo three >> log"})),
    ]);
    let model = Model::new([step]);
    let (_team, ana) = project(&[], &model);
    let mut child =
        ana.command(&["run", "Count", "--permission-mode", "danger-full-access"]).spawn().unwrap();
    eventually("the second call", || ana.has("log") && ana.read("log").contains("two"));
    let id = waiting(&ana).0;
    assert_eq!(latest(&ana)["status"], "running");
    ana.run(&["runs", "resume", &id]).exits(1).says("still running");
    child.kill().and_then(|()| child.wait()).unwrap();
    ana.write("go", "");
    assert_eq!(latest(&ana)["status"], "stalled");

    for name in ["transcript.jsonl", "audit.jsonl", "stream.jsonl"] {
        ana.append(file(&ana, name).to_str().unwrap(), "{\"type\":\"mess");
    }
    ana.run(&["runs", "resume", &id]).ok();
    assert_eq!(ana.read("log"), "one\ntwo\nthree\n");
    assert!(model.results()[1].starts_with("!This call was interrupted"));
    assert_eq!(events(&ana).last().unwrap(), "run_completed");

    ana.run(&["runs", "resume", &id]).ok().says("is complete");
    ana.run(&["runs", "resume", &id, "--fresh-restart"]).ok();
    assert!(waiting(&ana).0 != id && model.requests().len() == 3 && model.results().is_empty());
}

#[test]
fn a_signal_cancels_and_a_silent_run_is_stalled() {
    let model = Model::new([Step::Hang]);
    let (_team, ana) = project(&[], &model);
    let mut child = ana.command(&["run", "Wait", "--heartbeat", "1"]).spawn().unwrap();
    eventually("a tick", || !latest(&ana).is_null() && events(&ana).contains(&"heartbeat".into()));
    let id = waiting(&ana).0;
    let watcher =
        ana.command(&["runs", "attach", &id, "--follow", "--json-stream"]).spawn().unwrap();
    signal(&child, "STOP");
    eventually("the stall", || latest(&ana)["status"] == "stalled");
    signal(&child, "CONT");
    signal(&child, "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let seen = String::from_utf8(watcher.wait_with_output().unwrap().stdout).unwrap();
    assert!(seen.lines().last().unwrap().contains(r#""status":"cancelled""#));
    ana.run(&["runs", "resume", &id]).ok();
}

#[test]
fn a_chat_keeps_its_history_and_takes_commands() {
    let model =
        Model::new([say("Hello."), write("a.txt"), say("Written."), write("b.txt"), say("Both.")]);
    let (_team, ana) = project(&[], &model);
    let typed = "Hi\nWrite a\n/approve\n/permission workspace-write\n/model other\n/stream on\n/progress on\n\
        Write b\n/runs\n/compact\n/daily\n/memory\n/hlep\n/help\n/exit\nNever sent\n";
    let output = ana.finish(ana.command(&["chat"]), Some(typed)).ok();
    output
        .says("Hello.")
        .says("Written.")
        .says("Both.")
        .says("→ Write b.txt")
        .says("Type `/help`")
        .says("is now about");
    assert!(ana.has("a.txt") && ana.has("b.txt"));
    let last = &model.requests()[4].body;
    assert!(last["model"] == "other" && last["messages"].to_string().contains("Hello."));
    ana.finish(ana.command(&["chat"]), Some(&format!("/resume {}\nMore\n", waiting(&ana).0))).ok();
    assert!(model.requests().last().unwrap().body["messages"].to_string().contains("Both."));
}

#[test]
fn a_silent_server_is_asked_again_and_does_not_delay_a_cancellation() {
    let model = Model::new([Step::Hang, say("Late."), Step::Hang]);
    let (_team, member) = project(&[], &model);
    member
        .with("TEAMAI_MODEL_IDLE_SECS", "1")
        .run(&["run", "Go"])
        .ok()
        .says("sent nothing for 1 s");
    let asked = model.requests().len();
    let mut child = member.command(&["run", "Go"]).spawn().unwrap();
    eventually("the request", || model.requests().len() > asked);
    assert!(
        member.program("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_used_up_budget_exits_with_4_and_a_changed_log_fails_its_check() {
    let (_team, ana) = project(&[], &Model::new([read()]));
    ana.run(&["run", "Read on", "--max-iterations", "1"]).exits(4).says("--max-iterations 1");
    let id = waiting(&ana).0;
    ana.run(&["runs", "resume", &id, "--max-iterations", "2"]).ok().says("220 tokens, $0.");
    fs::write(file(&ana, "audit.jsonl"), "").unwrap();
    ana.run(&["runs", "show", &id, "--verify"]).exits(1).says("are missing");
}
