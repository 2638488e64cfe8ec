//! What the team gives the agent, and how its policy and hooks bind it.

use serde_json::{Value, json};
use teamai_agent::{AgentRuns, Cancel, Options, Run};

use super::runs::{bash, events, latest, read, waiting, write};
use crate::support::agent::{POLICY, project};
use crate::support::model::{Model, call, say};
use crate::support::{Seen, Team, skill};

fn full_access() -> Value {
    json!({"mode": "danger-full-access"})
}

/// Each is an event, a matcher and a command.
fn hooks(all: &[(&str, &str, &str)]) -> String {
    let hooks = all.iter().enumerate().map(|(at, (event, matcher, command))| {
        let mut hook = json!({"id": format!("h{at}"), "description": "A hook", "event": event, "command": command});
        if !matcher.is_empty() {
            hook["matcher"] = json!(matcher);
        }
        hook
    });
    json!({"hooks": hooks.collect::<Vec<_>>()}).to_string()
}

fn answer(fields: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": fields}))
}

fn task() -> crate::support::model::Step {
    call("Task", json!({"subagent_type": "scribe", "prompt": "Take notes"}))
}

const SCRIBE: (&str, &str) = (
    "agents/scribe.yaml",
    "name: scribe\ndescription: Takes notes\ninstructions: You are the scribe.\nmodel: small-one\ntools: [Read, Write, Task]\n",
);

#[test]
fn it_has_the_teams_resources_with_no_apply() {
    let team = Team::with(&[
        ("rules/errors.md", "Return typed errors.\n"),
        ("rules/web.md", "---\npaths: [web/**]\n---\nNo inline styles.\n"),
        ("claudemd/base.md", "We ship on Tuesdays.\n"),
        ("skills/deploy/SKILL.md", &skill("deploy", "The secret steps.")),
        ("env/env.yaml", "variables: [{key: REGION, value: north}]\n"),
    ]);
    let (model, ana) = (Model::new([bash("echo $REGION")]), team.member(&[]).joined());
    model.serve(&ana.in_project("shop")).agent("Go", full_access()).ok();
    let system = model.requests()[0].body["system"].to_string();
    for part in ["typed errors", "matching web/**", "Tuesdays", "deploy: The deploy skill"] {
        assert!(system.contains(part), "no {part} in {system}");
    }
    assert!(!system.contains("secret steps") && model.results()[0].contains("north"));
}

#[test]
fn the_policy_caps_the_mode_and_the_budget() {
    let model = Model::new([bash("touch ran"), write("a.txt"), read()]);
    let (_team, ana) =
        project(&[(POLICY, "maxMode: acceptEdits\nagent: {maxIterations: 2}\n")], &model);
    let output = ana
        .agent("Go", json!({"mode": "danger-full-access", "budget": {"max_iterations": 9}}))
        .ends("budget_exceeded");
    output.says("caps the mode danger-full-access at workspace-write").says("agent.maxIterations");
    assert!(!ana.has("ran") && ana.has("a.txt"));
    ana.resume(&waiting(&ana).0, json!({"budget": {"max_iterations": 9}})).ends("budget_exceeded");
}

#[test]
fn a_deny_beats_every_mode_hook_and_token() {
    let policy = "deny:\n  - {rule: Bash(touch *), message: Use the build.}\n  - Read(./README.md)\nask: [Edit(./db/**)]\n";
    let allow = hooks(&[("PreToolUse", "", &answer(json!({"permissionDecision": "allow"})))]);
    let inspect = call("Inspect", json!({"command": "cat README.md"}));
    let model = Model::new([bash("true && touch ran"), read(), inspect, write("db/a.sql")]);
    let (team, ana) = project(&[(POLICY, policy), ("hooks/hooks.yaml", &allow)], &model);
    ana.agent("Go", full_access()).ends("pending_approval").says("ask about Edit(./db/**)");
    let (id, token) = waiting(&ana);
    ana.approve(&id, &token).ok();
    team.write(POLICY, "deny: [Edit(./db/**)]\n").push();
    ana.fetch();
    ana.resume(&id, json!({})).ok();
    assert_eq!(model.results()[0], "!The team's permissions deny Bash(touch *). Use the build.");
    assert!(
        model.results().iter().all(|result| result.starts_with("!The team's permissions deny"))
    );
    assert!(!ana.has("ran") && !ana.has("db"));
}

#[test]
fn an_allow_spares_the_question_and_widens_no_mode() {
    let model = Model::new([write("docs/a.md"), say("Done."), write("docs/b.md")]);
    let (_team, ana) = project(&[(POLICY, "allow: [Edit(./docs/**)]\n")], &model);
    ana.agent("Go", json!({})).ok();
    ana.agent("Go", json!({"mode": "read-only"})).ok();
    assert!(ana.has("docs/a.md") && !ana.has("docs/b.md"));
}

#[test]
fn the_eight_hook_events_fire_with_their_fields() {
    let names = "SessionStart UserPromptSubmit PreToolUse PostToolUse PreCompact Stop SubagentStop SessionEnd";
    let all: Vec<_> = names
        .split(' ')
        .map(|event| (event, "", "cat >> ~/seen; echo context-$(wc -l < ~/seen)"))
        .collect();
    let model = Model::new([task(), say("Noted."), say("Done.")]);
    let (_team, ana) = project(&[("hooks/hooks.yaml", &hooks(&all)), SCRIBE], &model);
    let (setup, watcher) = (ana.setup(), Seen::default());
    let mut run =
        Run::new(&setup, "Go", &Options::default(), &watcher, &Cancel::default()).unwrap();
    run.drive();
    run.compact().unwrap();
    run.close("other");
    let seen: Vec<Value> =
        ana.read("~/seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let wanted = [
        ("SessionStart", "source"),
        ("UserPromptSubmit", "prompt"),
        ("PreToolUse", "tool_input"),
        ("SubagentStop", "stop_hook_active"),
        ("PostToolUse", "tool_response"),
        ("Stop", "stop_hook_active"),
        ("PreCompact", "trigger"),
        ("SessionEnd", "reason"),
    ];
    assert_eq!(seen.len(), wanted.len());
    for (payload, (event, field)) in seen.iter().zip(wanted) {
        assert!(payload["hook_event_name"] == event && !payload[field].is_null(), "{payload}");
        assert!(
            payload["session_id"] == latest(&ana)["run_id"] && payload["cwd"] == json!(ana.cwd)
        );
        assert!(ana.has(payload["transcript_path"].as_str().unwrap()));
    }
    let first = model.requests()[0].body.to_string();
    assert!(first.contains("context-1") && first.contains("context-2"));
}

#[test]
fn hooks_block_rewrite_and_keep_the_agent_working() {
    let moved =
        |path: &str| answer(json!({"updatedInput": {"file_path": path, "content": "new\n"}}));
    let rewrite =
        format!("if grep -q first; then {}; else {}; fi", moved("moved.txt"), moved("locked.txt"));
    let all = hooks(&[
        ("UserPromptSubmit", "", "if grep -q forbidden; then echo Not that. >&2; exit 2; fi"),
        ("PreToolUse", "^Bash$", "echo No shell. >&2; exit 2"),
        ("PreToolUse", "Write", &rewrite),
        ("PreToolUse", "Read", "exit 7"),
        ("PostToolUse", "Read", "echo Check it twice. >&2; exit 2"),
        (
            "Stop",
            "",
            "if grep -q '\"stop_hook_active\":false'; then echo Run the tests. >&2; exit 2; fi",
        ),
    ]);
    let inspect = call("Inspect", json!({"command": "ls"}));
    let model = Model::new([
        inspect,
        write("first.txt"),
        write("second.txt"),
        read(),
        say("Early."),
        say("Tested."),
    ]);
    let (_team, ana) =
        project(&[("hooks/hooks.yaml", &all), (POLICY, "deny: [Edit(./locked.txt)]\n")], &model);
    ana.agent("forbidden", json!({})).ends("failed").says("Not that.");
    assert_eq!(
        ana.agent("Go", full_access()).ok().says("hook.h3: exit code 7").json()["answer"],
        "Tested."
    );
    let results = model.results();
    assert!(results[0].contains("No shell.") && results[2].contains("As a hook changed it"));
    assert!(results[3].contains("A project.") && results[3].contains("Check it twice."));
    assert!(ana.has("moved.txt") && !ana.has("first.txt") && !ana.has("locked.txt"));
    assert!(model.requests()[5].body.to_string().contains("Run the tests."));
}

#[test]
fn a_subagent_has_its_own_context_tools_and_model() {
    let model = Model::new([
        task(),
        bash("touch ran"),
        task(),
        write("notes"),
        say("Noted."),
        say("Done."),
    ]);
    let (_team, ana) = project(&[SCRIBE], &model);
    ana.agent("The parent's task", json!({})).ends("pending_approval");
    let (id, token) = waiting(&ana);
    ana.approve(&id, &token).ok();
    let end = ana.resume(&id, json!({})).ok().json();
    assert_eq!([&end["iterations"], &end["tool_calls"]], [6, 2]);
    assert!(ana.has("notes") && !ana.has("ran") && model.results() == ["Noted."]);

    let own = &model.requests()[1].body;
    let tools: Vec<&str> =
        own["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!((&own["model"], tools), (&json!("small-one"), vec!["Read", "Write"]));
    assert!(
        own.to_string().contains("You are the scribe.")
            && !own.to_string().contains("parent's task")
    );
    assert_eq!(AgentRuns::of(&ana.machine()).runs().next().unwrap().parent(), Some(&*id));
    assert!(!events(&ana).contains(&"tool_call_blocked".into()));
}

#[test]
fn a_subagent_shares_the_budget_and_the_mode() {
    let model = Model::new([task(), write("notes"), read(), read()]);
    let (_team, ana) = project(&[SCRIBE], &model);
    ana.agent("Go", json!({"mode": "read-only", "budget": {"max_iterations": 3}}))
        .ends("budget_exceeded");
    assert!(model.requests().len() == 3 && !ana.has("notes"));
    ana.agent("Go", json!({"agent": "scirbe"})).ends("failed").says("Did you mean `scribe`?");
}

#[test]
fn a_deny_holds_from_a_subfolder() {
    let model =
        Model::new([bash("cat ../README.md"), call("Read", json!({"file_path": "../README.md"}))]);
    let (_team, ana) = project(&[(POLICY, "deny: [Read(/README.md)]\n")], &model);
    ana.at("src").agent("Go", full_access()).ok();
    let denied =
        model.results().into_iter().filter(|it| it.starts_with("!The team's permissions deny"));
    assert_eq!(denied.count(), 2);
}
