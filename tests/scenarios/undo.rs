//! `history`, `undo` and `approve`.

use crate::contract::{full_team, second_version};
use crate::support::{Member, TOOLS, Team, assert_same, skill};

const RULE: &str = "~/.claude/rules/a.md";
const HOOKS: &str = "~/.teamai/applied/claude.json";

fn undo(member: &Member) {
    member.run(&["undo", "--yes"]).ok();
}

fn automatic_pull(member: &Member) {
    member.run(&["pull", "--silent"]).ok();
}

#[test]
fn undo_walks_back_through_every_apply() {
    let team = full_team();
    let member = team.member(&TOOLS);
    member.join(&["--no-apply"]).ok();
    let none = member.tree().delivered();
    member.pull();
    let first = member.tree().delivered();
    second_version(&team);
    member.pull();
    let second = member.tree().delivered();

    member.run(&["undo"]).exits(2).says("--yes");
    member.run(&["undo", "--dry-run"]).ok().says("skill.review");
    assert_same(&second, &member.tree().delivered(), "not yet");
    undo(&member);
    // An entry that comes back goes to the end of its file, so only the meaning is the same.
    let paths = |tree: &crate::support::Tree| tree.0.keys().cloned().collect::<Vec<_>>();
    assert_eq!(paths(&first), paths(&member.tree().delivered()));
    team.git(&["revert", "--no-edit", "HEAD"]);
    team.push();
    assert_eq!(member.changes(), [""; 0]);
    undo(&member);
    let mut left = member.tree().delivered();
    left.0.remove(&member.path("~/.teamai/applied"));
    assert_same(&none, &left, "two undos");
    member.run(&["undo", "--yes"]).exits(1).says("nothing to undo");
    member.run(&["history"]).ok().says("reverts #1").says("reverts #2").says("undone");
}

#[test]
fn automatic_pulls_wait_for_a_newer_commit() {
    let team = Team::with(&[("rules/a.md", "1\n")]);
    let member = team.member(&["claude"]).joined();
    team.write("rules/a.md", "2\n").push();
    automatic_pull(&member);
    undo(&member);
    automatic_pull(&member);
    assert_eq!(member.read(RULE), "1\n");
    member.pull();
    assert_eq!(member.read(RULE), "2\n");
    undo(&member);
    team.write("rules/a.md", "3\n").push();
    automatic_pull(&member);
    assert_eq!(member.read(RULE), "3\n");
}

/// A hook that calls the script `name`, which is the team's only one.
fn guard(team: &Team, name: &str) {
    let _ = std::fs::remove_dir_all(team.work.join("team-scripts"));
    let command = format!("sh ~/.teamai/team-scripts/{name}");
    team.write(&format!("team-scripts/{name}"), "exit 0\n").write(
        "hooks/hooks.yaml",
        format!("hooks:\n- {{id: guard, description: g, event: PreToolUse, command: {command}}}\n"),
    );
}

fn wary() -> (Team, Member) {
    let team = Team::with(&[]);
    guard(&team, "old.sh");
    team.push();
    let member = team.member(&["claude"]).joined();
    member.append("~/.teamai/config.yaml", "approvals: executables\n");
    (team, member)
}

#[test]
fn automatic_pulls_hold_new_code_at_its_approved_version() {
    let (team, member) = wary();
    guard(&team, "new.sh");
    team.write("rules/a.md", "A.\n")
        .write("mcp/mcp.yaml", "servers:\n- {name: fmt, transport: stdio, command: fmt}\n")
        .write("skills/s/SKILL.md", skill("s", "Run it."))
        .write("skills/s/run.sh", "#!/bin/sh\n")
        .executable("skills/s/run.sh")
        .push();
    automatic_pull(&member);
    assert!(member.has(RULE) && !member.has("~/.claude.json") && !member.has("~/.claude/skills"));
    assert!(member.read(HOOKS).contains("old.sh") && member.has("~/.teamai/team-scripts/old.sh"));
    assert!(member.read("~/.teamai/attention.txt").contains("teamai approve"));

    member.run(&["approve", "--dry-run"]).ok().says("new.sh").says("mcp.fmt").says("skill.s");
    member.run(&["approve", "rule.a"]).exits(1).says("does not wait");
    member.run(&["approve", "hook.guard"]).ok();
    assert!(member.read(HOOKS).contains("new.sh") && member.has("~/.teamai/team-scripts/new.sh"));
    automatic_pull(&member);
    assert!(!member.has("~/.claude.json") && !member.has("~/.teamai/team-scripts/old.sh"));
    member.run(&["approve"]).ok();
    assert!(member.has("~/.claude/skills/s/run.sh") && member.changes().is_empty());
    member.run(&["approve"]).ok().says("Nothing waits");
}

#[test]
fn an_edit_that_outlives_an_undo_is_out_of_git_after_the_next_pull() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    team.settings("sharing: {gitExclude: {enabled: true}}\n").push();
    let member = team.member(&["claude"]).in_project("app").joined();
    team.write("rules/b.md", "B.\n").write("rules/c.md", "C.\n").push();
    member.pull();
    member.append(".claude/rules/b.md", "Mine.\n");
    undo(&member);
    assert!(member.has(".claude/rules/b.md") && !member.has(".claude/rules/c.md"));
    member.pull();
    assert_eq!(member.git(&["status", "--porcelain"]), "");
}
