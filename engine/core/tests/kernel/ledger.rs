//! A ledger that is lost.

use std::fs;

use serde_json::json;

use crate::harness::{Member, Team};

const LEDGER: &str = "~/.teamai/ledger.db";
const RULE: &str = "~/.claude/rules/a.md";
fn lose(member: &Member) {
    fs::remove_file(member.path(LEDGER)).unwrap();
}

#[test]
fn without_a_ledger_the_members_files_are_still_theirs() {
    let team =
        Team::with(&[("rules/a.md", "A.\n"), ("rules/b.md", "B.\n"), ("rules/c.md", "C.\n")]);
    let member = team.member(&["claude"]);
    member.write(RULE, "A.\n");
    member.join().ok();
    member.append("~/.claude/rules/b.md", "Mine.\n");
    lose(&member);
    member.remove_all().ok();
    assert!(member.has(RULE) && !member.has("~/.claude/rules/c.md"));
    assert_eq!(member.read("~/.claude/rules/b.md"), "B.\nMine.\n");
}

#[test]
fn what_is_held_while_the_ledger_is_rebuilt_is_recognised_later() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    lose(&member);
    team.write("teamai.yaml", "team: [").push();
    member.try_pull().fails();
    team.settings("").push();
    member.pull();
    team.remove("rules").push();
    member.pull();
    assert!(!member.has(RULE));
}

#[test]
fn undoing_a_rebuild_does_not_disown_what_it_found() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    lose(&member);
    member.pull();
    member.undo().ok();
    member.pull();
    member.remove_all().ok();
    assert!(!member.has(RULE));
}

#[test]
fn a_server_that_a_rebuild_had_to_skip_is_recognised_later() {
    let server = "servers:\n- {name: gh, transport: stdio, command: gh, args: ['${TOKEN}']}\n";
    let team = Team::with(&[("mcp/mcp.yaml", server)]);
    let desktop = team.member(&["claude"]);
    let shell = desktop.with("TOKEN", "x").joined();
    lose(&shell);
    desktop.pull();
    shell.pull();
    shell.remove_all().ok();
    assert!(!shell.read("~/.claude.json").contains("gh"));
}

#[test]
fn a_rebuild_clears_what_a_manifest_has_withdrawn_since() {
    let roles = |list: &str| format!("roles: [{{id: qa, resources: {{knowledge: [{list}]}}}}]\n");
    let team = Team::with(&[("rules/x/a.md", "A.\n"), ("manifest/roles.yaml", &roles("x"))]);
    let member = team.member(&["claude"]);
    member.set("primaryRole", json!("qa")).join().ok();
    lose(&member);
    team.write("manifest/roles.yaml", roles("")).push();
    assert!(member.changes().contains(&"delete rule.x/a not_delivered".to_owned()));
}

#[test]
fn without_a_ledger_an_uninstall_also_removes_what_is_broken() {
    let team = Team::with(&[("agents/a.yaml", "name: a\ndescription: d\ninstructions: Do.\n")]);
    let member = team.member(&["claude"]).joined();
    lose(&member);
    team.write("agents/a.yaml", "name: [").push();
    member.try_pull().fails();
    member.remove_all().ok();
    assert!(!member.has("~/.claude/agents/a.md"));
}
