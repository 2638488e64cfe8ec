//! Approvals, budgets, the audit log, compaction and settings.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Member;
use crate::support::agent::project;
use crate::support::model::{KEY, Model, Step, call, calls, say, status};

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
    json!(member.last_run().summary())
}

/// The newest run's id, and the token that it waits on.
pub(super) fn waiting(member: &Member) -> (String, String) {
    let run = latest(member);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    (text(&run["run_id"]), text(&run["pending_approvals"][0]["token"]))
}

/// The types of the newest run's audit events.
pub(super) fn events(member: &Member) -> Vec<String> {
    let run = member.last_run();
    run.verify().unwrap();
    run.events().iter().map(|it| it["event_type"].as_str().unwrap().into()).collect()
}

fn file(member: &Member, name: &str) -> PathBuf {
    member.last_run().folder().join(name)
}

#[test]
fn a_bad_call_goes_back_to_the_model() {
    let broken =
        Step::Turn(String::new(), vec![("Write".into(), r#"{"file_path": "a", "con"#.into())], 9);
    let others =
        calls(&[("Raed", json!({})), ("Read", json!({"file_path": 7})), ("Read", json!({}))]);
    let model = Model::new([broken, others]);
    let (_team, ana) = project(&[], &model);
    assert_eq!(ana.agent("Go", json!({"mode": "allow"})).ok().json()["tool_calls"], 0);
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
fn an_approval_does_not_cover_other_arguments_or_another_run() {
    let model = Model::new([write("a.txt"), write("a.txt")]);
    let (_team, ana) = project(&[], &model);
    ana.agent("One", json!({})).ends("pending_approval");
    let (_, first) = waiting(&ana);
    ana.agent("Two", json!({})).ends("pending_approval");
    let (id, token) = waiting(&ana);
    ana.approve(&id, &first).ends("failed");
    ana.approve(&id, &token).ok();
    let transcript = file(&ana, "transcript.jsonl");
    fs::write(&transcript, fs::read_to_string(&transcript).unwrap().replace("a.txt", "b.txt"))
        .unwrap();
    ana.resume(&id, json!({})).ends("pending_approval");
    assert!(!ana.has("a.txt") && !ana.has("b.txt"));
}

#[test]
fn each_budget_stops_the_run_and_a_higher_one_lets_it_go_on() {
    for (key, value, requests) in [
        ("max_iterations", 2, 2),
        ("max_tool_calls", 1, 2),
        ("max_tokens", 200, 2),
        ("max_cost_cents", 1, 1),
    ] {
        let model = Model::new([read(), read(), read()]);
        let (_team, ana) = project(&[], &model);
        ana.write("~/.teamai/agent.yaml", "price: {input: 100, output: 100}\n");
        let stopped = ana.agent("Read on", json!({"budget": {key: value}})).ends("budget_exceeded");
        stopped.says(&format!("--{} {value}", key.replace('_', "-")));
        assert_eq!(
            (model.requests().len(), &latest(&ana)["status"]),
            (requests, &json!("budget_exceeded"))
        );
        let id = waiting(&ana).0;
        ana.resume(&id, json!({})).ends("budget_exceeded");
        let end = ana.resume(&id, json!({"budget": {key: 1000}})).ok().json();
        let counts =
            ["iterations", "tool_calls", "input_tokens", "output_tokens"].map(|it| &end[it]);
        assert_eq!(counts, [4, 3, 400, 40]);
        assert!((end["cost_cents"].as_f64().unwrap() - 4.4).abs() < 1e-9);
    }
    let (_team, ana) = project(&[], &Model::new([Step::Hang]));
    ana.agent("Wait", json!({"budget": {"timeout": 1}}))
        .ends("budget_exceeded")
        .says("--timeout 1");
}

#[test]
fn a_failed_run_names_its_category_and_can_be_resumed() {
    let model = Model::new([status(401, "", json!({"error": {"message": "bad key"}}))]);
    let (_team, ana) = project(&[], &model);
    let failed = ana.agent("Go", json!({})).ends("failed").says("run_failed");
    assert_eq!(failed.json()["failure"]["category"], "permission");
    ana.resume(&waiting(&ana).0, json!({})).ok().says("Done.");
}

#[test]
fn the_audit_log_shows_any_change() {
    let (_team, ana) = project(&[], &Model::new([read()]));
    ana.agent("Read it", json!({})).ok();
    let log = file(&ana, "audit.jsonl");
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
        assert!(ana.last_run().verify().unwrap_err().contains(why), "{why}");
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
    let report = ana.agent(&format!("Use {leak}"), json!({})).ok().omits("tangerine").omits(KEY);
    assert_eq!(report.json()["answer"], "[REDACTED:teamai] and [REDACTED:teamai]");
    let logs = ["audit.jsonl", "stream.jsonl"]
        .map(|name| fs::read_to_string(file(&ana, name)).unwrap())
        .concat();
    assert!(["tangerine", KEY, "hunter"].iter().all(|secret| !logs.contains(secret)), "{logs}");
    assert!(logs.contains(r#""max_tokens":5"#) && logs.contains("…[truncated]"));
    assert!(!latest(&ana).to_string().contains("tangerine"));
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
    ana.agent("The task", json!({})).ok().says("The context is 80% full");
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
    ana.agent("Read it", json!({"provider": "gpt"})).ends("failed").says("context window");
    assert!(model.requests().len() == 3 && model.results()[0].len() < 2200);
    ana.resume(&waiting(&ana).0, json!({})).ok();
}

#[test]
fn flags_beat_the_project_and_the_project_tightens_the_member() {
    let model = Model::new([]);
    let (_team, ana) = project(&[], &model);
    let chosen = |options| {
        ana.agent("Go", options).ok();
        format!("{} {}", latest(&ana)["model"], latest(&ana)["mode"]).replace('"', "")
    };
    ana.write("~/.teamai/agent.yaml", "model: mine\npermission_mode: allow\n");
    assert_eq!(chosen(json!({})), "mine allow");
    ana.write(".teamai/agent.yaml", "\u{feff}permission_mode: plan\r\n");
    assert_eq!(chosen(json!({})), "mine read-only");
    assert_eq!(chosen(json!({"model": "m", "mode": "prompt"})), "m prompt");
    ana.write(".teamai/agent.yaml", "permission_mode: danger-full-access\n");
    ana.agent("Go", json!({})).ends("failed").says("may not choose");
    ana.write(".teamai/agent.yaml", "\nmodle: x\n");
    ana.agent("Go", json!({})).ends("failed").says("agent.yaml:2");
}
