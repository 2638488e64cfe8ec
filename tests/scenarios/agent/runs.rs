//! A run from start to end: streaming, approval, budgets, the audit log, and resuming.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Child;

use serde_json::{Value, json};

use super::project;
use crate::support::model::{KEY, Model, Step, call, calls, say, status};
use crate::support::{Member, Output, eventually};

pub(super) fn bash(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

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
fn a_bad_call_goes_back_to_the_model() {
    let broken =
        Step::Turn(String::new(), vec![("Write".into(), r#"{"file_path": "a", "con"#.into())], 9);
    let others =
        calls(&[("Raed", json!({})), ("Read", json!({"file_path": 7})), ("Read", json!({}))]);
    let model = Model::new([broken, others]);
    let (_team, ana) = project(&[], &model);
    ana.run(&["run", "Go", "--permission-mode", "allow"]).ok().says("0 tool calls");
    let wanted = [
        "!The call was not run",
        "Did you mean Read?",
        "must be of type",
        "`file_path` is missing",
    ];
    assert!(
        model.results().iter().zip(wanted).all(|(got, part)| got.contains(part)),
        "{:?}",
        model.results()
    );
    assert!(!ana.has("a"));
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
fn an_approval_does_not_cover_other_arguments_or_another_run() {
    let model = Model::new([write("a.txt"), write("a.txt")]);
    let (_team, ana) = project(&[], &model);
    ana.run(&["run", "One"]).exits(3);
    let (_, first) = waiting(&ana);
    ana.run(&["run", "Two"]).exits(3);
    let (id, token) = waiting(&ana);
    ana.run(&["runs", "approve", &id, &first]).exits(1);
    ana.run(&["runs", "approve", &id, &token]).ok();
    let transcript = file(&ana, "transcript.jsonl");
    fs::write(&transcript, fs::read_to_string(&transcript).unwrap().replace("a.txt", "b.txt"))
        .unwrap();
    ana.run(&["runs", "resume", &id]).exits(3);
    assert!(!ana.has("a.txt") && !ana.has("b.txt"));
}

#[test]
fn each_budget_stops_the_run_and_a_higher_one_lets_it_go_on() {
    for (flag, value, requests) in [
        ("--max-iterations", "2", 2),
        ("--max-tool-calls", "1", 2),
        ("--max-tokens", "200", 2),
        ("--max-cost-cents", "1", 1),
    ] {
        let model = Model::new([read(), read(), read()]);
        let (_team, ana) = project(&[], &model);
        ana.write("~/.teamai/agent.yaml", "price: {input: 100, output: 100}\n");
        ana.run(&["run", "Read on", flag, value]).exits(4).says(flag);
        assert_eq!(
            (model.requests().len(), &latest(&ana)["status"]),
            (requests, &json!("budget_exceeded"))
        );
        let id = waiting(&ana).0;
        ana.run(&["runs", "resume", &id]).exits(4);
        ana.run(&["runs", "resume", &id, flag, "1000"])
            .ok()
            .says("4 model calls, 3 tool calls, 440 tokens, $0.0440");
    }
    let (_team, ana) = project(&[], &Model::new([Step::Hang]));
    ana.run(&["run", "Wait", "--timeout", "1"]).exits(4).says("--timeout 1");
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
fn a_failed_run_names_its_category_and_can_be_resumed() {
    let model = Model::new([status(401, "", json!({"error": {"message": "bad key"}}))]);
    let (_team, ana) = project(&[], &model);
    let last = lines(&ana.run(&["run", "Go", "--json-stream"]).exits(1)).pop().unwrap();
    assert_eq!((&last["type"], &last["category"]), (&json!("run_failed"), &json!("permission")));
    ana.run(&["runs", "resume", &waiting(&ana).0]).ok().says("Done.");
}

#[test]
fn the_audit_log_shows_any_change() {
    let (_team, ana) = project(&[], &Model::new([read()]));
    ana.run(&["run", "Read it"]).ok();
    let (log, id) = (file(&ana, "audit.jsonl"), waiting(&ana).0);
    let text = fs::read_to_string(&log).unwrap();
    let all: Vec<&str> = text.split_inclusive('\n').collect();
    let without = |at: usize| [&all[..at], &all[at + 1..]].concat().concat();
    for (changed, why) in [
        (text.replace("README.md", "OTHER.md"), "line 3 of audit.jsonl was changed"),
        (without(0), "before line 1"),
        (without(2), "before line 3"),
        (without(all.len() - 1), "are missing"),
        (String::new(), "are missing"),
    ] {
        fs::write(&log, changed).unwrap();
        ana.run(&["runs", "show", &id, "--verify"]).exits(1).says(why);
    }
}

#[test]
fn secrets_reach_no_log_and_no_output() {
    let leak = format!("{KEY} and tangerine-42");
    let secret_call =
        call("Nope", json!({"password": "hunter", "max_tokens": 5, "long": "x ".repeat(15_000)}));
    let model = Model::new([call("Read", json!({"file_path": "notes"})), secret_call, say(&leak)]);
    let (_team, ana) = project(&[], &model);
    ana.write("notes", &leak);
    let ana = ana.with("DEPLOY_TOKEN", "tangerine-42");
    let output = ana.run(&["run", &format!("Use {leak}"), "--stream"]).ok();
    assert_eq!(output.stdout, "[REDACTED:teamai] and [REDACTED:teamai]\n");
    let logs = ["audit.jsonl", "stream.jsonl"]
        .map(|name| fs::read_to_string(file(&ana, name)).unwrap())
        .concat();
    assert!(["tangerine", KEY, "hunter"].iter().all(|secret| !logs.contains(secret)), "{logs}");
    assert!(logs.contains(r#""max_tokens":5"#) && logs.contains("…[truncated]"));
    ana.run(&["runs", "list"]).ok().omits("tangerine");
    assert_eq!(
        file(&ana, "transcript.jsonl").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_full_context_is_summarised_around_the_last_exchanges() {
    let step = |n: u64, tokens| {
        Step::Turn(
            format!("Step {n}."),
            vec![("Glob".into(), json!({"pattern": "*"}).to_string())],
            tokens,
        )
    };
    let model = Model::new([
        step(1, 100),
        step(2, 100),
        step(3, 100),
        step(4, 80_000),
        step(5, 95_000),
        say("The gist."),
    ]);
    let (_team, ana) = project(&[], &model);
    ana.write("~/.teamai/agent.yaml", "context_window: 100000\n");
    ana.run(&["run", "The task"]).ok().says("The context is 80% full");
    let sent: Vec<String> =
        model.requests().iter().map(|it| it.body["messages"].to_string()).collect();
    assert!(sent[5].contains("Step 2.") && !sent[5].contains("Step 3."));
    assert!(
        ["The task", "The gist.", "Step 3.", "Step 5."].iter().all(|part| sent[6].contains(part))
    );
    assert!(!sent[6].contains("Step 2.") && model.results().len() == 3);
    assert!(events(&ana).contains(&"context_compacted".into()));
}

#[test]
fn an_overflow_is_compacted_and_tried_once_more() {
    let overflow = || {
        status(
            400,
            "",
            json!({"error": {"code": "context_length_exceeded", "message": "too long"}}),
        )
    };
    let model = Model::new([call("Read", json!({"file_path": "big"})), overflow(), overflow()]);
    let (_team, ana) = project(&[], &model);
    ana.write("big", "a line\n".repeat(9000));
    ana.run(&["run", "Read it", "--provider", "gpt"]).exits(1).says("context window");
    assert!(model.requests().len() == 3 && model.results()[0].len() < 2200);
    ana.run(&["runs", "resume", &waiting(&ana).0]).ok();
}

#[test]
fn flags_beat_the_project_and_the_project_tightens_the_member() {
    let model = Model::new([]);
    let (_team, ana) = project(&[], &model);
    let chosen = |flags: &[&str]| {
        ana.run(&[&["run", "Go"], flags].concat()).ok();
        format!("{} {}", latest(&ana)["model"], latest(&ana)["mode"]).replace('"', "")
    };
    ana.write("~/.teamai/agent.yaml", "model: mine\npermission_mode: allow\n");
    assert_eq!(chosen(&[]), "mine allow");
    ana.write(".teamai/agent.yaml", "\u{feff}permission_mode: plan\r\n");
    assert_eq!(chosen(&[]), "mine read-only");
    assert_eq!(chosen(&["--model", "m", "--permission-mode", "prompt"]), "m prompt");
    ana.write(".teamai/agent.yaml", "permission_mode: danger-full-access\n");
    ana.run(&["run", "Go"]).exits(1).says("may not choose");
    ana.write(".teamai/agent.yaml", "\nmodle: x\n");
    ana.run(&["run", "Go"]).exits(1).says("agent.yaml:2");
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
