//! Hooks, called as a tool calls them: by the command that was written to its config.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team, eventually};

const GUARD: &str = r#"
- id: guard
  description: Refuse a force push
  event: PreToolUse
  matcher: Bash
  command: if grep -q 'push --force'; then echo "No, it's $(echo shared)." >&2; exit 2; fi
"#;
/// For tests in which a pull in the background would get in the way.
const NO_PULL: &str = "builtin: {disabled: [Hook dispatch session-start]}\n";

fn team(hooks: &str) -> Team {
    Team::with(&[("hooks/hooks.yaml", &format!("hooks:{hooks}"))])
}

fn entry(member: &Member, tool: &str, event: &str) -> Option<String> {
    let path = if tool == "codex" { "~/.codex/hooks.json" } else { "~/.claude/settings.json" };
    let config = member.has(path).then(|| member.json(path))?;
    Some(config.pointer(&format!("/hooks/{event}/0/hooks/0/command"))?.as_str()?.to_owned())
}

#[track_caller]
fn fire(member: &Member, tool: &str, event: &str, mut payload: Value) -> Output {
    let mut command = member.program("sh");
    command.args(["-c", &entry(member, tool, event).expect("the entry is installed")]);
    (payload["cwd"], payload["session_id"]) = (json!(member.cwd), json!("s1"));
    member.finish(command, Some(&payload.to_string()))
}

fn call(tool_name: &str, command: &str) -> Value {
    json!({"tool_name": tool_name, "tool_input": {"command": command}})
}

#[track_caller]
fn force_push(member: &Member) -> Output {
    fire(member, "claude", "PreToolUse", call("Bash", "git push --force"))
}

#[test]
fn a_fetch_activates_nothing_and_a_missing_teamai_blocks_nothing() {
    let team = team(GUARD);
    let member = team.member(&["claude"]).joined();
    team.write("hooks/hooks.yaml", "hooks: []\n").push();
    member.run(&["plan"]).ok().says("- hook.guard");
    force_push(&member).exits(2);

    std::fs::remove_file(member.path(".teamai/bin/hooks/teamai")).unwrap();
    force_push(&member).ok();
    member.pull();
    assert!(member.has(".teamai/bin/hooks/teamai"));
    assert_eq!(entry(&member, "claude", "PreToolUse"), None);
}

#[test]
fn codex_gets_a_projects_rules_at_session_start() {
    let team = team(&format!(
        "\n- {{id: hi, description: d, event: SessionStart, command: echo Hello}}\n{NO_PULL}"
    ));
    team.write("rules/errors.md", "Return typed errors.\n").push();
    let project = team.member(&["codex"]).in_project("shop").joined();
    let reply = fire(&project, "codex", "SessionStart", json!({"source": "startup"})).ok().json();
    assert_eq!(reply["hookSpecificOutput"]["additionalContext"], "Return typed errors.\n\nHello");
}

#[test]
fn session_start_pulls_without_waiting_for_the_network() {
    let team = team(GUARD);
    // The remote answers only while this file exists.
    let script = format!(
        "while [ ! -e ~/online ] && [ -d ~ ]; do sleep 0.05; done\n{}",
        crate::remotes::SSH
    );
    let member = crate::remotes::over_ssh(&team, &script);
    member.write("online", "");
    member.join(&[]).ok();

    std::fs::remove_file(member.path("online")).unwrap();
    team.write("rules/new.md", "New.\n").push();
    fire(&member, "claude", "SessionStart", json!({"source": "startup"})).ok();
    assert!(!member.has(".claude/rules/new.md"));
    // Nor does the waiting pull hold up other commands.
    force_push(&member).exits(2);
    member.run(&["status"]).ok();

    member.write("online", "");
    eventually("the pull", || member.has(".claude/rules/new.md"));
    member.run(&["history"]).ok().says("automatic pull");
}

#[test]
fn the_next_session_hears_of_an_incomplete_pull() {
    let team = team(&format!(
        " [{{id: a, description: d, event: SessionStart, command: 'true'}}]\n{NO_PULL}"
    ));
    let member = team.member(&["claude"]).joined();
    team.write("mcp/mcp.yaml", "servers: [\n").push();
    member.run(&["pull", "--silent"]).exits(1);
    fire(&member, "claude", "SessionStart", json!({})).ok().says("the last pull was incomplete");
}

#[test]
fn the_team_turns_a_built_in_off_or_bounds_it() {
    let team = team(" []\n");
    let member = team.member(&["claude"]).joined();
    let tool_used =
        || fire(&member, "claude", "PostToolUse", json!({"tool_name": "TodoWrite"})).ok();
    tool_used();
    team.write(
        "hooks/hooks.yaml",
        "builtin:\n  disabled: [Hook dispatch prompt-submit, Hook dispatch post-tool-use TodoWrite]\n  overrides: {Hook dispatch stop: {timeout: 7}}\n",
    )
    .push();
    member.run(&["plan"]).ok().says("~ builtin.hooks").omits("no longer needed");
    member.pull();
    tool_used();

    assert_eq!(entry(&member, "claude", "UserPromptSubmit"), None);
    let events = member.read(".teamai/usage/events.jsonl");
    assert_eq!(
        [r#""event":"tool""#, r#""event":"plan""#].map(|event| events.matches(event).count()),
        [2, 1]
    );
    member.run(&["hooks", "list"]).ok().says("UserPromptSubmit  off").says("7 s");
}

#[test]
fn without_auto_apply_hooks_wait_for_inject() {
    let team = team(GUARD);
    team.settings("sharing: {hooks: {autoApply: false}}\n").push();
    let member = team.member(&["claude"]);
    member.join(&[]).ok().says("run `teamai hooks inject`");
    member.run(&["hooks", "list"]).ok().says("held in: claude (autoApply is off").omits("runs in");
    member.run(&["hooks", "inject", "--dry-run"]).ok().says("+ hook.guard");
    assert_eq!(entry(&member, "claude", "PreToolUse"), None);

    member.run(&["hooks", "inject"]).ok();
    team.write("hooks/hooks.yaml", "hooks: []\n").push();
    member.pull();
    force_push(&member).exits(2);
    member.run(&["hooks", "inject"]).ok();
    assert_eq!(entry(&member, "claude", "PreToolUse"), None);
}

#[test]
fn require_team_scripts_lets_only_a_script_through() {
    let script = "- {id: script, description: d, event: PreToolUse, command: sh ~/.teamai/team-scripts/no.sh}\n";
    let team = team(&format!("{GUARD}{script}"));
    team.settings("sharing: {hooks: {requireTeamScripts: true}}\n")
        .write("team-scripts/no.sh", "echo From the script. >&2; exit 2\n")
        .push();
    let member = team.member(&["claude"]);
    member.join(&[]).ok().says("hook.guard: requireTeamScripts");
    force_push(&member).exits(2).says("From the script.").omits("shared");
    member.run(&["why", "hook.guard"]).ok().says("but none of your tools gets it");
}

#[test]
fn a_variable_turns_team_hooks_off_and_built_ins_stay() {
    let team = team(GUARD);
    let member = team.member(&["claude"]).joined();
    let off = member.with("TEAMAI_HOOKS_DISABLED", "1");
    force_push(&off).ok();
    fire(&off, "claude", "Stop", json!({})).ok();
    assert!(member.has(".teamai/usage/events.jsonl"));

    off.run(&["pull", "--silent"]).ok();
    force_push(&member).exits(2);
    off.pull().says("TEAMAI_HOOKS_DISABLED is set");
    assert_eq!(entry(&member, "claude", "PreToolUse"), None);
    assert!(entry(&member, "claude", "SessionStart").is_some());
}

#[test]
fn list_says_where_a_hook_runs_now() {
    let team = team(&format!(
        "{GUARD}- {{id: compact, description: d, event: PreCompact, command: 'true'}}\n"
    ));
    let member = team.member(&["claude", "cursor"]);
    let mine = "{\n  \"model\": \"opus\"\n}\n";
    member.write(".claude/settings.json", mine);
    member.join(&[]).ok();
    member.run(&["hooks", "list"]).ok().says(
        "  [compact] PreCompact  →  true  (tools: all)  from root\n      runs in: claude\n      not in: cursor (no PreCompact hook there)\n",
    );
    let report = member.run(&["hooks", "--json"]).ok().json();
    assert_eq!(report["hooks"][1]["tools"], json!(["claude", "cursor"]));

    member.run(&["hooks", "remove", "--dry-run"]).ok();
    force_push(&member).exits(2);
    member.run(&["hooks", "remove"]).ok();
    assert_eq!(member.read(".claude/settings.json"), mine);
    member.run(&["hooks"]).ok().says("not yet in: claude, cursor").omits("runs in");
    member.run(&["hooks", "remove"]).ok().says("Nothing to change");

    member.write(".cursor/hooks.json", "{");
    member.run(&["hooks", "inject"]).exits(1).says("~/.cursor/hooks.json:1");
    force_push(&member).exits(2);
}
