//! A broken team file holds what it last delivered, and the rest proceeds.

use crate::contract::full_team;
use crate::support::{Team, assert_same, changed_files};

#[test]
fn a_broken_file_holds_its_resources_while_the_rest_proceeds() {
    let team = full_team();
    let member = team.member(&["claude", "codex"]).joined();
    let cases: [(&str, &[u8]); 4] = [
        ("hooks/hooks.yaml", b"hooks:\n- {id: guard"),
        ("mcp/mcp.yaml", b"<<<<<<< HEAD\nservers: []\n=======\n>>>>>>> theirs\n"),
        ("agents/lint.yaml", b"name: [lint\n"),
        ("skills/deploy/SKILL.md", b"\0\0\xff"),
    ];
    for (index, (path, bytes)) in cases.into_iter().enumerate() {
        let (good, before) = (std::fs::read(team.work.join(path)).unwrap(), member.tree());
        team.write(path, bytes).write("docs/onboarding.md", format!("{index}\n")).push();
        member.run(&["pull"]).exits(1).says(path);
        let changed = changed_files(&before.delivered(), &member.tree().delivered());
        assert!(
            changed.len() == 1 && changed.iter().all(|file| file.ends_with("onboarding.md")),
            "{path}: {changed:?}"
        );
        team.write(path, good);
    }
    team.push();
    assert!(member.changes().is_empty());
}

#[test]
fn without_readable_settings_or_roles_nothing_moves() {
    let team = full_team();
    let member = team.member(&["claude", "codex"]).joined();
    let before = member.tree().delivered();
    let holds = |file: &str| {
        team.push();
        member.run(&["pull"]).exits(1).says(file);
        assert_same(&before, &member.tree().delivered(), file);
    };
    team.remove("rules").remove("hooks").write("teamai.yaml", "team: [");
    holds("teamai.yaml");
    team.settings("").write("manifest/roles.yaml", "roles: [");
    holds("roles.yaml");
    member.run(&["uninstall", "--force"]).ok();
    assert!(!member.has("~/.claude/skills"));
}

#[test]
fn a_held_hook_keeps_the_script_that_it_calls() {
    let team = full_team();
    let member = team.member(&["claude"]).joined();
    team.remove("team-scripts").write("hooks/hooks.yaml", "hooks: [").push();
    member.run(&["pull"]).exits(1);
    assert!(member.has("~/.teamai/team-scripts/guard.sh"));
    team.remove("hooks").push();
    member.pull();
    assert!(!member.has("~/.teamai/team-scripts"));
}

#[test]
fn an_unreachable_team_is_not_an_empty_one() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    std::fs::remove_dir_all(&team.remote).unwrap();
    std::fs::remove_file(member.path("~/.claude/rules/a.md")).unwrap();
    member.pull().says("offline");
    assert_eq!(member.read("~/.claude/rules/a.md"), "A.\n");
}
