//! Permissions: each tool's own rules, and the denies that the dispatcher enforces.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team, assert_same};

const FILE: &str = "permissions/permissions.yaml";
const RULES: &str = "deny:
  - Bash(git push *)
  - Edit(/db/migrations/**)
  - Read(./.env)
  - mcp__prod_db
ask:
  - Bash(npm publish *)
allow:
  - Bash(cargo test:*)
  - Bash(make)
";

fn call(member: &Member, tool: &str, name: &str, input: Value) -> Output {
    let payload =
        json!({"cwd": member.cwd, "session_id": "s", "tool_name": name, "tool_input": input});
    let command = member.command(&["hook-dispatch", "pre-tool-use", "--tool", tool]);
    member.finish(command, Some(&payload.to_string()))
}

fn refuses(member: &Member, tool: &str, name: &str, input: Value) -> bool {
    let output = call(member, tool, name, input);
    (output.stdout + &output.stderr).contains("The team's permissions deny")
}

#[test]
fn the_dispatcher_refuses_what_a_tools_own_rules_miss() {
    let team = Team::with(&[(FILE, RULES)]);
    team.settings("sharing: {hooks: {autoApply: false}}\n").push();
    let member = team.member(&["codex", "pi"]).in_project("app");
    let member = member.with("TEAMAI_HOOKS_DISABLED", "1").joined();

    assert!(refuses(&member, "pi", "write", json!({"path": "db/migrations/2.sql"})));
    call(&member, "codex", "Bash", json!({"command": "git push"}))
        .exits(2)
        .says("Bash(git push *)");
    assert!(!refuses(&member.at("~/"), "pi", "bash", json!({"command": "git push"})));
}

#[test]
fn a_fault_is_named_at_its_line_and_holds_the_last_rules() {
    let team = Team::with(&[(FILE, RULES)]);
    let mut member = team.member(&["claude", "codex", "opencode"]).joined();
    let before = member.tree().delivered();
    for (text, words) in [
        ("deny:\n  - Bash(git push *\n", "does not end with `)`"),
        ("deny:\n  - Bsh(git push *)\n", "did you mean `Bash`?"),
        ("deny:\n  - {Bash: rm}\n", "must be text"),
        ("ask: []\ndenny: [Bash]\n", "did you mean `deny`?"),
        ("ask: []\nblock: [Bash]\n", "unknown key `block`"),
        ("ask: []\nmaxMode: yolo\n", "cannot be `yolo`"),
    ] {
        team.write(FILE, text).push();
        member.run(&["pull"]).exits(1).says("permissions.yaml:2").says(words);
        assert_same(&before, &member.tree().delivered(), text);
    }
    assert!(refuses(&member, "codex", "Bash", json!({"command": "git push > x"})));
    member.cwd = team.work.clone();
    member.run(&["validate"]).exits(1).says("cannot be `yolo`");
}

#[test]
fn lists_add_up_and_the_strictest_mode_wins() {
    let team = Team::with(&[
        ("manifest/roles.yaml", "roles:\n- {id: ops, resources: {permissions: [ops, prod]}}\n"),
        (FILE, "deny: [WebSearch]\nmaxMode: default\n"),
        ("permissions/ops/permissions.yaml", "deny: [WebSearch, WebFetch]\nmaxMode: auto\n"),
        ("permissions/prod/permissions.yaml", "deny: [WebFetch]\n"),
        ("permissions/web/permissions.yaml", "allow: [Bash]\n"),
    ]);
    let member = team.member(&["claude", "codex"]);
    member.join(&["--role", "ops"]).ok();
    assert_eq!(
        member.json("~/.claude/settings.json")["permissions"],
        json!({"deny": ["WebFetch", "WebSearch"], "disableAutoMode": "disable", "disableBypassPermissionsMode": "disable"})
    );
    member.run(&["list", "permissions"]).ok().says("permission.deny.WebFetch");
    member.run(&["why", "permission.deny.WebSearch"]).ok().says("permissions.yaml:1");
    member.run(&["hooks", "remove", "--dry-run"]).ok().says("denies");
}

#[test]
fn a_members_own_rules_stay_and_are_never_loosened() {
    let team = Team::with(&[(
        FILE,
        "allow: [Bash(git *), Bash(npm *), Bash(ls *)]\nask: [Bash(npm * --force)]\n",
    )]);
    let member = team.member(&["claude", "opencode", "codex"]);
    member.write("~/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(git push *)"]}}"#);
    let config = "~/.config/opencode/opencode.json";
    member.write(config, r#"{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}"#);
    let original = member.tree();
    let member = member.joined();

    let bash = || member.json(config)["permission"]["bash"].clone();
    assert_eq!(
        bash(),
        json!({"*": "ask", "git push *": "deny", "ls *": "allow", "npm * --force": "ask"})
    );

    // The team's old rules are not taken for the member's.
    team.write(FILE, "allow: [Bash(npm *)]\ndeny: [Bash(ls *)]\n").push();
    member.pull().omits("your own");
    assert_eq!(bash(), json!({"*": "ask", "git push *": "deny", "ls *": "deny", "npm *": "allow"}));
    member.run(&["uninstall", "--force"]).ok();
    assert_same(&original, &member.tree(), "after uninstall");
}

#[test]
fn a_pull_request_that_loosens_is_a_risk_and_one_that_tightens_is_not() {
    let team = Team::with(&[(
        FILE,
        "deny: [Bash(rm *)]\nask: [WebFetch]\nallow: [Read]\nmaxMode: default\n",
    )]);
    let mut ci = team.member(&[]);
    ci.cwd = team.work.clone();
    let risks = |text: &str| -> Vec<String> {
        team.write(FILE, text);
        let plan = ci.run(&["plan", "--base", "main", "--json"]).ok().json();
        let risks = plan["risks"].as_array().unwrap().iter();
        let mut names: Vec<_> = risks
            .map(|risk| risk["resource"].as_str().unwrap().replace("permission.", ""))
            .collect();
        names.sort();
        names
    };
    assert_eq!(risks("deny: [Bash(rm *), Edit]\nask: [WebFetch]\nmaxMode: plan\n"), [""; 0]);
    assert_eq!(
        risks("allow: [Read, Bash(make)]\nmaxMode: acceptEdits\n"),
        ["allow.Bash(make)", "ask.WebFetch", "deny.Bash(rm *)", "maxMode"]
    );
    ci.run(&["plan", "--base", "main", "--deny", "policy"]).exits(1).says("is no longer refused");
}
