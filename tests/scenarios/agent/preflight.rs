//! `daily`, `run --dry-run` and `--clarify`.

use serde_json::json;

use super::project;
use crate::support::assert_same;
use crate::support::model::{KEY, Model, call};

#[test]
fn a_preflight_calls_starts_and_writes_nothing() {
    let model = Model::new([]);
    let servers = "servers:\n- {name: mark, transport: stdio, command: touch, args: [started]}\n";
    let (_team, member) = project(&[("mcp/mcp.yaml", servers)], &model);
    member.write("cart.rs", "x".repeat(40_000));
    member.run(&["memory", "add", "The cart counts in cents"]).ok();
    let (before, task) = (member.tree(), "Explain cart.rs");
    let report = member.run(&["daily", task, "--json", "--max-iterations", "3"]).ok().json();
    assert_eq!(
        report,
        member.run(&["run", task, "--dry-run", "--json", "--max-iterations", "3"]).ok().json()
    );
    member.run(&["daily", "--human"]).ok().says("Ready to run").says("uncommitted").omits(KEY);
    assert_same(&before, &member.tree(), "a preflight");
    assert!(model.requests().is_empty());

    assert_eq!((&report["provider"], &report["mode"]), (&json!("claude"), &json!("prompt")));
    assert_eq!(report["memories"], json!(["The cart counts in cents"]));
    assert_eq!(report["mcp_servers"], json!(["mark"]));
    assert_eq!(report["next_commands"], json!(["teamai run 'Explain cart.rs' --max-iterations 3"]));
    let part = |name: &str| report["token_budget"][name].as_u64().unwrap();
    let parts = [
        "task",
        "memories",
        "context_pack",
        "tool_metadata",
        "recent_run_replay",
        "output_reserve",
    ];
    assert_eq!(parts.map(part).iter().sum::<u64>(), part("total"));
    assert_eq!((part("task"), part("output_reserve")), (4, 1024));
    assert!((10_000..11_000).contains(&part("context_pack")));

    for (share, zone, code) in [(70, "green", 0), (80, "yellow", 0), (95, "red", 2)] {
        member.write(
            "~/.teamai/agent.yaml",
            format!("context_window: {}\n", part("total") * 100 / share),
        );
        assert_eq!(
            member.run(&["daily", task, "--json"]).exits(code).json()["token_budget"]["zone"],
            zone
        );
    }
}

#[test]
fn a_missing_key_is_named() {
    let (_team, member) = project(&[], &Model::new([]));
    let output = member.run(&["daily", "--provider", "mistral"]).exits(2);
    output.says("Not ready").says("MISTRAL_API_KEY").says("teamai run --setup");
    let report = member.run(&["daily", "--provider", "mistral", "--json"]).exits(2).json();
    assert_eq!(report["next_commands"], json!(["teamai run --setup --provider mistral"]));
    assert!(!member.has("~/.teamai"));
}

#[test]
fn what_waits_for_approval_is_listed() {
    let (_team, member) = project(&[], &Model::new([call("Remember", json!({"text": "Fact"}))]));
    member.run(&["run", "Note a fact"]).exits(3);
    let report = member.run(&["daily", "--json"]).ok().json();
    assert_eq!(report["recent_runs"][0]["status"], "pending_approval");
    let approve: Vec<&str> =
        report["next_commands"][1].as_str().unwrap().split(' ').skip(1).collect();
    member.run(&approve).ok();
    member.run(&["daily"]).ok().says("teamai runs resume").omits("Waiting");
}

#[test]
fn a_vague_task_costs_no_model_call() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    let report = member.run(&["daily", "Fix it", "--clarify", "--json"]).exits(2).json();
    assert_eq!(report["clarification"]["ambiguity"], 0.4925);
    member.run(&["daily", "Improve this project"]).ok().says("vague");
    member.run(&["run", "Improve this project", "--clarify"]).exits(2).says("Which file");
    assert!(model.requests().is_empty());
}
