//! Files and folders that several tools read.

use crate::harness::{Member, Team, skill};

/// The folders that hold the skill, from the home.
fn copies(member: &Member, skill: &str) -> Vec<String> {
    let paths = member.tree().0.into_keys().filter(|p| p.ends_with(format!("{skill}/SKILL.md")));
    let folder = |path: std::path::PathBuf| {
        let inside = path.strip_prefix(&member.home).unwrap();
        inside.ancestors().nth(3).unwrap().to_str().unwrap().to_owned()
    };
    paths.map(folder).filter(|folder| !folder.starts_with(".teamai")).collect()
}

fn two_skills() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "One.\n\nTwo.\n\nThree.")),
        ("skills/review/SKILL.md", &skill("review", "Read it.")),
    ])
}

#[test]
fn a_further_tool_moves_the_skills_to_a_folder_that_both_read() {
    let team = two_skills();
    let member = team.member(&["codex"]).joined();
    assert_eq!(copies(&member, "deploy"), [".codex"]);
    member.install(".qwen");
    member.shown().ok().says("~ skill.deploy").says("moves to another place");
    member.pull();
    assert_eq!(copies(&member, "deploy"), [".agents"]);
    assert!(!member.has(".codex/skills") && member.changes().is_empty());

    member.remove_tool("qwen");
    assert_eq!(copies(&member, "deploy"), [".codex"]);
    assert!(!member.has(".agents") && member.changes().is_empty());
}

#[test]
fn an_edited_skill_stays_in_use_where_it_is_and_moves_once_it_is_the_teams_again() {
    let team = two_skills();
    let member = team.member(&["codex"]).joined();
    member.append(".codex/skills/deploy/SKILL.md", "Mine.\n");
    member.install(".qwen");
    member.pull();
    // Neither tool sees two copies, so none hides the edit.
    assert_eq!(copies(&member, "deploy"), [".codex", ".qwen"]);
    assert_eq!(copies(&member, "review"), [".agents"]);

    team.write("skills/deploy/SKILL.md", skill("deploy", "First.\n\nTwo.\n\nThree.")).push();
    member.pull();
    let merged = skill("deploy", "First.\n\nTwo.\n\nThree.\nMine.");
    assert_eq!(member.read(".codex/skills/deploy/SKILL.md"), merged);

    member.replace("skill.deploy").ok();
    member.pull();
    assert_eq!(copies(&member, "deploy"), [".agents"]);
}

#[test]
fn a_skill_with_a_file_of_the_members_or_that_was_theirs_first_is_not_left_behind() {
    let team = two_skills();
    let member = team.member(&["codex"]);
    member.write(".codex/skills/review/SKILL.md", skill("review", "Read it."));
    member.join().ok();
    member.write(".codex/skills/deploy/notes.md", "Mine.\n");
    member.install(".qwen");
    member.pull();
    for name in ["deploy", "review"] {
        assert_eq!(copies(&member, name), [".codex", ".qwen"]);
    }
    assert!(member.changes().is_empty());
}

#[test]
fn a_shared_home_that_outlives_the_teams_skills_is_still_no_tool() {
    let team = two_skills();
    let member = team.member(&["zed"]).joined();
    member.append(".agents/skills/deploy/SKILL.md", "Mine.\n");
    team.remove("skills").push();
    member.pull();
    assert_eq!(member.plan().target.tools, ["zed"]);

    std::fs::remove_dir_all(member.path(".agents/skills")).unwrap();
    member.pull();
    assert!(!member.has(".agents"));
}

#[test]
fn one_events_entry_coming_or_going_is_a_change_of_the_builtin_hooks() {
    let team = two_skills();
    let member = team.member(&["claude"]).joined();
    let hook = "hooks: [{id: guard, description: g, event: PreToolUse, command: 'true'}]";
    team.write("hooks/hooks.yaml", hook).push();
    member.shown().ok().says("~ builtin.hooks").says("1 to add, 1 to change, 0 to remove");
    member.pull();
    team.remove("hooks").push();
    member.shown().ok().says("~ builtin.hooks").says("0 to add, 1 to change, 1 to remove");
    member.pull();
    member.install(".cursor");
    member.shown().ok().says("+ builtin.hooks");
}

#[test]
fn cursor_counts_on_claudes_skills_only_while_it_reads_other_tools_folders() {
    let team = two_skills();
    let member = team.member(&["claude", "cursor"]).joined();
    assert_eq!(copies(&member, "deploy"), [".claude"]);
    member.install(".config/Cursor/User/globalStorage");
    let state = member.path(".config/Cursor/User/globalStorage/state.vscdb");
    let sql = "CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB);
               INSERT INTO ItemTable VALUES ('cursor/thirdPartyExtensibilityEnabled', 'false')";
    rusqlite::Connection::open(state).unwrap().execute_batch(sql).unwrap();
    member.pull();
    assert_eq!(copies(&member, "deploy"), [".claude", ".cursor"]);
}
