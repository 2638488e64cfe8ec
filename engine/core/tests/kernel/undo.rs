//! Undo, and approvals.

use crate::harness::{Member, Team, skill};

const RULE: &str = "~/.claude/rules/a.md";
const HOOKS: &str = "~/.teamai/applied/claude.json";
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
fn later_edits_stay_and_keep_their_skill_whole() {
    let team = Team::with(&[("skills/s/SKILL.md", &skill("s", "Old.")), ("skills/s/a", "1\n")]);
    let member = team.member(&["claude"]).joined();
    team.write("skills/s/SKILL.md", skill("s", "New.")).write("skills/s/a", "2\n");
    team.write("rules/a.md", "A.\n").write("rules/b.md", "B.\n").push();
    member.pull();
    member.append("~/.claude/skills/s/SKILL.md", "Mine.\n");
    member.append(RULE, "Mine.\n");
    member.undo().ok().says("you edited it");
    assert_eq!(member.read("~/.claude/skills/s/a"), "2\n");
    assert_eq!(member.read(RULE), "A.\nMine.\n");
    assert_eq!(
        member.changes(),
        ["create rule.b new", "keep rule.a edited", "keep skill.s edited"]
    );
}

#[test]
fn undo_gives_back_what_replace_took() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]);
    member.write(RULE, "Mine.\r\n");
    member.join().ok();
    member.replace("rule.a").ok();
    member.undo().ok();
    assert_eq!(member.read(RULE), "Mine.\r\n");
    assert_eq!(member.changes(), ["keep rule.a not_ours"]);
}

#[test]
fn twenty_applies_can_be_undone() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    for _ in 0..21 {
        std::fs::remove_file(member.path(RULE)).unwrap();
        member.try_pull().ok();
    }
    (0..20).for_each(|_| _ = member.undo().ok());
    member.undo().fails().says("too old");
}

#[test]
fn undo_takes_an_approval_back() {
    let (team, member) = wary();
    guard(&team, "new.sh");
    team.push();
    member.automatic_pull();
    member.approve();
    member.undo().ok();
    team.write("rules/a.md", "A.\n").push();
    member.automatic_pull();
    assert!(member.has(RULE) && member.read(HOOKS).contains("old.sh"));
}

#[test]
fn an_approved_hook_does_not_return_without_its_script() {
    let (team, member) = wary();
    team.remove("hooks").remove("team-scripts").push();
    member.automatic_pull();
    guard(&team, "old.sh");
    team.write("team-scripts/old.sh", "echo changed\n").push();
    member.automatic_pull();
    assert!(!member.read(HOOKS).contains("old.sh"));
    member.approve();
    member.automatic_pull();
    assert!(member.read(HOOKS).contains("old.sh") && member.has("~/.teamai/team-scripts/old.sh"));
}

#[test]
fn a_config_that_became_a_link_stays_one_and_keeps_its_target() {
    let server =
        |command| format!("servers: [{{name: m, transport: stdio, command: {command}}}]\n");
    let team = Team::with(&[("mcp/mcp.yaml", &server("first"))]);
    let member = team.member(&["claude"]).joined();
    team.write("mcp/mcp.yaml", server("second")).push();
    member.pull();
    std::fs::rename(member.path("~/.claude.json"), member.path("~/mine.json")).unwrap();
    member.link("~/.claude.json", "~/mine.json");
    member.undo().ok();
    assert!(member.path("~/.claude.json").is_symlink());
    assert!(member.read("~/mine.json").contains("first"));
    member.remove_all().ok();
    assert!(!member.read("~/.claude.json").contains("first"));
}

#[test]
fn the_hooks_state_keeps_its_version_when_the_last_hook_goes() {
    let (team, member) = wary();
    team.remove("hooks").push();
    member.pull();
    assert_eq!(member.json(HOOKS)["format_version"], 1);
}
