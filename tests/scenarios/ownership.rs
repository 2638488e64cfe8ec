//! Whose a file is, and what becomes of the member's edits.

use crate::support::{Member, Team, assert_same, skill};

const SKILL: &str = "~/.claude/skills/deploy/SKILL.md";
const RULE: &str = "~/.claude/rules/style.md";

fn deploy(first: &str) -> String {
    skill("deploy", &format!("{first}\n\nTwo.\n\nThree."))
}

fn team() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &deploy("One.")),
        ("skills/deploy/run.sh", "echo 1\n"),
        ("rules/style.md", "Use tabs.\n"),
    ])
}

/// The text of each backup that an apply with these flags makes.
fn backups(member: &Member, flags: &[&str]) -> Vec<String> {
    let applied = member.run(&[&["apply", "--yes", "--json"], flags].concat()).ok().json();
    let paths = applied["backups"].as_array().unwrap().iter();
    paths.map(|backup| member.read(backup["backup"].as_str().unwrap())).collect()
}

#[test]
fn an_enforced_rule_is_restored_and_the_edit_is_backed_up() {
    let team = team();
    team.settings("sharing: {rules: {enforced: [style]}}\n").push();
    let member = team.member(&["claude", "codex"]).joined();
    let block = member.read("~/.codex/AGENTS.md");
    member.write(RULE, "Use spaces.\n");
    member.write("~/.codex/AGENTS.md", block.replace("tabs", "nothing") + "Outro\n");
    let saved = backups(&member, &[]);
    assert!(saved[0] == "Use spaces.\n" && saved[1].contains("Use nothing."), "{saved:?}");
    assert_eq!(member.read(RULE), "Use tabs.\n");
    assert_eq!(member.read("~/.codex/AGENTS.md"), block + "Outro\n");

    member.write(RULE, "Again.\n");
    member.run(&["pull", "--silent"]).ok();
    assert!(member.read("~/.teamai/attention.txt").contains("backups"));
    member.run(&["uninstall", "--force"]).ok().says("backups");
    assert_eq!(member.path("~/.teamai/backups").read_dir().unwrap().count(), 2);
}

#[test]
fn two_tools_that_share_a_folder_and_a_file_get_one_copy() {
    let team = team();
    team.write("culture.md", "Be kind.\n").push();
    let member = team.member(&["claude", "codex"]);
    member.write("~/.codex/AGENTS.md", "Mine.\n");
    member.write("~/.codex/skills/own/SKILL.md", "Mine.\n");
    member.link("~/.claude/CLAUDE.md", "~/.codex/AGENTS.md");
    member.link("~/.claude/skills", "~/.codex/skills");
    let before = member.tree();
    member.join(&[]).ok();
    assert_eq!(member.read("~/.claude/CLAUDE.md").matches("Be kind.").count(), 1);
    member.run(&["uninstall", "--force", "--agent", "codex"]).ok();
    assert!(member.has(SKILL) && member.read("~/.claude/CLAUDE.md").contains("Be kind."));
    assert!(member.changes().is_empty());
    member.run(&["uninstall", "--force", "--agent", "claude"]).ok();
    assert_same(&before, &member.tree(), "after the last tool");
}

#[test]
fn a_file_that_git_tracks_is_never_deleted() {
    let team = team();
    let [given, adopter] = [(); 2].map(|()| team.member(&["claude"]).in_project("app"));
    adopter.write(".claude/skills/deploy/SKILL.md", deploy("One."));
    adopter.write(".claude/skills/deploy/run.sh", "echo 1\n");
    let members = [given.joined(), adopter.joined()];
    team.remove("skills/deploy/run.sh").push();
    for member in members {
        member.git(&["add", "--force", ".claude/skills"]);
        member.pull().says("git tracks it");
        member.run(&["uninstall", "--force"]).ok();
        assert_eq!(member.git(&["diff", "--name-only"]), "");
    }
}

#[test]
fn two_teams_that_want_different_scripts_in_one_place_do_not_take_turns() {
    let script = "~/.teamai/team-scripts/guard.sh";
    let [first, second] = ["1\n", "2\n"].map(|text| Team::with(&[("team-scripts/guard.sh", text)]));
    let user = first.member(&["claude"]).joined();
    let mut project = user.in_project("app");
    project.remote = second.remote.to_str().unwrap().to_owned();
    project.join(&[]).ok().says("two owners");
    user.pull();
    project.pull();
    assert_eq!(user.read(script), "1\n");
    user.run(&["uninstall", "--force"]).ok();
    project.pull();
    assert_eq!(user.read(script), "2\n");
}
