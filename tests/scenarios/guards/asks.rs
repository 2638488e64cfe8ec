//! An ask that is left to a tool's own rule is refused wherever the tool would not ask.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team};

const FILE: &str = "permissions/permissions.yaml";

/// Its members pull only by hand.
fn asking() -> Team {
    let hooks = "hooks: []\nbuiltin: {disabled: [Hook dispatch session-start]}\n";
    Team::with(&[(FILE, "ask: [Bash(npm publish *)]\n"), ("hooks/hooks.yaml", hooks)])
}

fn send(member: &Member, event: &str, tool: &str, mut payload: Value) -> Output {
    payload["cwd"] = json!(member.cwd);
    let hook = member.command(&["hook-dispatch", event, "--tool", tool]);
    member.finish(hook, Some(&payload.to_string()))
}

fn start(member: &Member, tool: &str, payload: Value) {
    send(member, "session-start", tool, payload).ok();
}

fn is_refused(member: &Member, tool: &str, command: &str, mut payload: Value) -> bool {
    (payload["tool_name"], payload["tool_input"]) = (json!("Bash"), json!({"command": command}));
    let answer = send(member, "pre-tool-use", tool, payload);
    (answer.stdout + &answer.stderr).contains("cannot ask here")
}

#[test]
fn an_ask_is_refused_wherever_the_tool_does_not_load_its_own_rule() {
    let team = asking();
    let area = team.member(&["codex", "opencode", "qwen"]).in_project("area").joined();
    let check = |member: &Member, tool: &str, command: &str, refused: bool| {
        start(member, tool, json!({"session_id": "s"}));
        assert_eq!(
            is_refused(member, tool, command, json!({"session_id": "s"})),
            refused,
            "{tool} in {:?}",
            member.cwd
        );
    };
    let check_with_doctor = |member: &Member, tool: &str, refused: bool| {
        check(member, tool, "npm publish", refused);
        check(member, tool, "npm test", false);
        let status = &member.run(&["doctor", "--json"]).json()["guards"][0]["tools"][tool];
        assert_eq!(status["standing"], if refused { "dispatcher" } else { "enforced" }, "{status}");
        assert_eq!(status["seen"], refused, "{status}");
    };
    check_with_doctor(&area, "qwen", false);
    check_with_doctor(&area.at("src"), "qwen", true);
    check_with_doctor(&area, "codex", true);
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", area.cwd);
    area.append("~/.codex/config.toml", &trust);
    check_with_doctor(&area.at("src"), "codex", false);
    let inside = area.in_project("area/app");
    check_with_doctor(&inside, "codex", true);
    check(&area.at("src"), "opencode", "npm publish", false);
    check(&inside, "opencode", "npm publish", true);
    check(&area.at("~/elsewhere"), "opencode", "cd ../area && npm publish", true);
}

#[test]
fn an_ask_is_refused_in_a_form_or_a_mode_that_the_tool_would_let_through() {
    let team = asking();
    let member = team.member(&["qwen"]).joined();
    let session = |mode: &str| json!({"session_id": "s", "permission_mode": mode});
    start(&member, "qwen", session("default"));
    for (command, mode, refused) in [
        ("npm publish", "default", false),
        ("cd app && npm publish --tag 'a (b)' | tee", "auto_edit", false),
        ("CI=1 npm test > log", "yolo", false),
        ("npm publish", "yolo", true),
        ("CI=1 npm publish", "default", true),
        ("npm publish 2>/dev/null", "default", true),
        ("npm test && sudo npm publish", "default", true),
        ("sh -c 'npm publish'", "default", true),
    ] {
        assert_eq!(is_refused(&member, "qwen", command, session(mode)), refused, "{command}");
    }
}

#[test]
fn an_ask_that_arrives_after_the_tool_started_is_refused_until_it_starts_again() {
    let team = asking();
    let member = team.member(&["qwen"]).in_project("app").joined();
    let refused = |member: &Member, id: &str| {
        ["npm publish", "git push"]
            .map(|it| is_refused(member, "qwen", it, json!({"session_id": id})))
    };
    start(&member, "qwen", json!({"session_id": "a"}));
    team.write(FILE, "ask: [Bash(npm publish *), Bash(git push *)]\n").push();
    member.pull();
    start(&member, "qwen", json!({"session_id": "b", "source": "clear"}));
    start(&member, "qwen", json!({"session_id": "c"}));
    assert_eq!(
        ["a", "b", "c"].map(|id| refused(&member, id)),
        [[false, true], [false, true], [false; 2]]
    );

    // A new worktree has no rules until its first pull.
    member.git(&["worktree", "add", "--quiet", "../topic"]);
    let worktree = member.at("~/topic");
    start(&worktree, "qwen", json!({"session_id": "d"}));
    assert_eq!(refused(&worktree, "d"), [true; 2]);
}
