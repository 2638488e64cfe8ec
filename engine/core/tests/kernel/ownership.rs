//! Whose a file is, and what becomes of the member's edits.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Member, TOOLS, Team, assert_same, skill};

const SKILL: &str = "~/.claude/skills/deploy/SKILL.md";
const SCRIPT: &str = "~/.claude/skills/deploy/run.sh";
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

fn joined() -> (Team, Member) {
    let team = team();
    let member = team.member(&["claude"]).joined();
    (team, member)
}

#[test]
fn the_members_own_skill_outlives_a_team_skill_of_its_name() {
    let team = team();
    let member = team.member(&["claude"]);
    member.write(SKILL, "Mine.\n");
    member.join().ok().says("you have your own of this name");
    assert!(!member.has(SCRIPT));
    team.remove("skills").push();
    member.pull();
    member.remove_all().ok();
    assert_eq!(member.read(SKILL), "Mine.\n");
}

#[test]
fn a_copy_from_team_history_is_kept_up_to_date_and_never_deleted() {
    let team = team();
    team.write("skills/deploy/SKILL.md", deploy("New.")).remove("skills/deploy/run.sh").push();
    let member = team.member(&["claude"]);
    member.write(SKILL, deploy("One."));
    member.write(SCRIPT, "echo 1\n");
    member.write(RULE, "Use tabs.\r\n");
    member.join().ok();
    assert_eq!((member.read(SKILL), member.has(SCRIPT)), (deploy("New."), false));
    assert!(member.changes().is_empty());

    team.remove("skills").push();
    assert_eq!(member.changes(), ["forget skill.deploy members_first"]);
    member.remove_all().ok();
    assert_eq!((member.read(SKILL), member.read(RULE)), (deploy("New."), "Use tabs.\r\n".into()));
}

#[test]
fn edits_far_apart_merge_again_and_again() {
    let (team, member) = joined();
    member.append(SKILL, "Mine.\n");
    assert_eq!(member.changes(), ["keep skill.deploy edited"]);
    for first in ["Second.", "Third."] {
        team.write("skills/deploy/SKILL.md", deploy(first)).push();
        member.pull();
        assert_eq!(member.read(SKILL), deploy(first) + "Mine.\n");
    }
}

#[test]
fn a_conflict_holds_the_whole_skill_until_it_is_replaced() {
    let (team, member) = joined();
    member.write(SKILL, deploy("Mine."));
    member.write("~/.claude/skills/deploy/notes.txt", "Notes.\n");
    team.write("skills/deploy/SKILL.md", deploy("Theirs."));
    team.write("skills/deploy/run.sh", "echo 2\n").write("skills/deploy/new.md", "New.\n").push();
    let before = member.tree().delivered();
    member.try_pull().ok().says("conflict").says("skill.deploy");
    assert_same(&before, &member.tree().delivered(), "in conflict");

    member.replace("skill.deplyo").fails().says("skill.deploy");
    assert_eq!(member.replace("skill.deploy").ok().backups, [deploy("Mine.")]);
    assert_eq!((member.read(SKILL), member.read(SCRIPT)), (deploy("Theirs."), "echo 2\n".into()));
    assert!(member.has("~/.claude/skills/deploy/notes.txt") && member.changes().is_empty());
}

#[test]
fn scripts_are_never_merged() {
    let (team, member) = joined();
    team.write("skills/deploy/run.sh", "a\nb\nc\nd\n").push();
    member.pull();
    member.append(SCRIPT, "mine\n");
    team.write("skills/deploy/run.sh", "A\nb\nc\nd\n").push();
    assert_eq!(member.changes(), ["keep skill.deploy conflict"]);
}

#[test]
fn a_dropped_skill_stays_whole_if_edited_and_leaves_added_files_if_not() {
    let team = team();
    let [editor, adder] = [(); 2].map(|()| team.member(&["claude"]).joined());
    editor.append(SCRIPT, "mine\n");
    adder.write("~/.claude/skills/deploy/notes.txt", "Notes.\n");
    team.remove("skills").write("skills/.removed", "deploy\n").push();
    editor.pull().says("you edited it");
    adder.pull();
    assert!(editor.has(SKILL) && editor.read(SCRIPT).ends_with("mine\n"));
    assert!(!adder.has(SKILL) && adder.has("~/.claude/skills/deploy/notes.txt"));
}

#[test]
fn contributing_one_file_does_not_make_the_skill_the_members() {
    let (team, member) = joined();
    member.write("~/.claude/skills/deploy/tips.md", "Tips.\n");
    team.write("skills/deploy/tips.md", "Tips.\n").push();
    member.pull();
    team.remove("skills").push();
    member.pull();
    assert!(!member.has(SKILL) && member.has("~/.claude/skills/deploy/tips.md"));
}

#[test]
fn a_tombstone_does_not_take_the_members_own_rule() {
    let team = Team::with(&[("rules/.removed", "style\n")]);
    let member = team.member(&["claude"]);
    member.write(RULE, "Mine.\n");
    assert_eq!(member.joined().read(RULE), "Mine.\n");
}

#[test]
fn a_dropped_agent_goes_from_every_tool() {
    let team = Team::with(&[]);
    let member = team.member(&TOOLS).joined();
    let before = member.tree().delivered();
    team.write("agents/lint.yaml", "name: lint\ndescription: Lints\ninstructions: Lint.\n").push();
    member.pull();
    assert!(member.has("~/.codex/agents/lint.toml") && member.has("~/.claude/agents/lint.md"));
    team.remove("agents").push();
    member.pull();
    assert_same(&before, &member.tree().delivered(), "after the agent");
}

#[test]
fn a_deleted_copy_comes_back_and_its_empty_folder_does_not_linger() {
    let (team, member) = joined();
    fs::remove_file(member.path(RULE)).unwrap();
    assert_eq!(member.changes(), ["create rule.style missing"]);
    team.remove("rules").push();
    member.pull();
    assert!(!member.has("~/.claude/rules"));
}

#[test]
fn a_file_and_a_folder_swap_in_one_pull_whoever_made_the_folder() {
    let team = team();
    team.write("skills/deploy/ref/deep/a.md", "A\n").push();
    let (given, adopter) = (team.member(&["claude"]).joined(), team.member(&["claude"]));
    adopter.write("~/.claude/skills/deploy/ref/deep/a.md", "A\n");
    let members = [given, adopter.joined()];
    team.remove("skills/deploy/ref").write("skills/deploy/ref", "File\n");
    team.remove("skills/deploy/run.sh").write("skills/deploy/run.sh/b.md", "B\n").push();
    for member in members {
        member.pull();
        assert_eq!(member.read("~/.claude/skills/deploy/ref"), "File\n");
        assert_eq!(member.read("~/.claude/skills/deploy/run.sh/b.md"), "B\n");
        assert!(member.changes().is_empty());
    }
}

#[test]
fn a_folder_with_a_file_of_the_members_does_not_make_room() {
    let (team, member) = joined();
    team.write("skills/deploy/ref/a.md", "A\n").push();
    member.pull();
    member.write("~/.claude/skills/deploy/ref/mine.md", "Mine\n");
    let before = member.tree().delivered();
    team.remove("skills/deploy/ref").write("skills/deploy/ref", "File\n").push();
    member.pull().says("skill.deploy");
    assert_same(&before, &member.tree().delivered(), "blocked swap");
}

#[test]
fn nothing_is_written_or_deleted_through_a_link_of_the_members() {
    let (team, member) = joined();
    fs::create_dir(member.path("~/mine")).unwrap();
    for (link, real) in [("~/.claude/skills/deploy", "~/mine/deploy"), (RULE, "~/mine/style.md")] {
        fs::rename(member.path(link), member.path(real)).unwrap();
        member.link(link, real);
    }
    let before = member.tree().delivered();
    team.write("skills/deploy/run.sh", "echo 2\n").write("rules/style.md", "New.\n").push();
    member.replace("skill.deploy").ok().says("symbolic link");
    team.remove("skills").remove("rules").push();
    member.pull();
    assert_same(&before, &member.tree().delivered(), "links");
}

#[test]
fn a_read_only_file_holds_its_skill_and_nothing_else() {
    let (team, member) = joined();
    let chmod = |mode| fs::set_permissions(member.path(SCRIPT), fs::Permissions::from_mode(mode));
    chmod(0o444).unwrap();
    team.write("skills/deploy/SKILL.md", deploy("New.")).write("skills/deploy/run.sh", "echo 2\n");
    team.write("rules/style.md", "New.\n").push();
    member.pull().says("run.sh").says("read-only");
    assert_eq!((member.read(SKILL), member.read(RULE)), (deploy("One."), "New.\n".into()));
    chmod(0o600).unwrap();
    member.pull();
    assert_eq!(member.read(SCRIPT), "echo 2\n");
    assert_eq!(member.path(SCRIPT).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_files_of_a_skill_arrive_with_their_bytes_and_modes() {
    let team = team();
    let files: [(&str, &[u8]); 4] = [
        ("logo.png", b"\x89PNG\0\r\n"),
        ("schema.xml", b"\xef\xbb\xbf<a/>\r\n"),
        ("plain.sh", b"#!/bin/sh\n"),
        ("tuning/SKILL.md", "👩\u{200d}💻\u{200b}```\n".as_bytes()),
    ];
    files.iter().for_each(|(name, bytes)| _ = team.write(&format!("skills/deploy/{name}"), bytes));
    team.executable("skills/deploy/run.sh").push();
    let member = team.member(&["claude"]).joined();
    let path = |name: &str| member.path("~/.claude/skills/deploy").join(name);
    files.iter().for_each(|(name, bytes)| assert_eq!(fs::read(path(name)).unwrap(), *bytes));
    let runs = |name| path(name).metadata().unwrap().permissions().mode() & 0o100 != 0;
    assert!(runs("run.sh") && !runs("plain.sh"));

    member.write(SKILL, deploy("One.").replace('\n', "\r\n"));
    assert!(member.changes().is_empty());
    team.write("skills/deploy/logo.png", b"\x89PNG\0\0")
        .executable("skills/deploy/plain.sh")
        .push();
    member.try_pull().ok().says("binary file").omits("PNG");
    assert!(runs("plain.sh"));
}

#[test]
fn a_linked_skill_file_is_never_delivered_as_a_link() {
    let team = team();
    team.write("common.md", skill("linked", "Text.")).write("skills/linked/a.txt", "A\n");
    std::os::unix::fs::symlink("../../common.md", team.work.join("skills/linked/SKILL.md"))
        .unwrap();
    team.push();
    let member = team.member(&["claude"]).joined();
    let copy = "~/.claude/skills/linked/SKILL.md";
    assert!(!member.path(copy).is_symlink() && member.read(copy) == skill("linked", "Text."));
}

#[test]
fn an_edit_that_keeps_size_and_time_is_noticed() {
    let (team, member) = joined();
    member.pull();
    let time = member.path(RULE).metadata().unwrap().modified().unwrap();
    member.write(RULE, "Use bats.\n");
    fs::File::open(member.path(RULE)).unwrap().set_modified(time).unwrap();
    team.remove("rules").push();
    member.pull();
    assert_eq!(member.read(RULE), "Use bats.\n");
}
