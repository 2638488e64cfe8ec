//! Dies, and runs out of space, at every write of a command.

use std::fs;

use super::{Scene, Work, assert_no_litter, copy, with_settings};
use crate::support::{Member, Team, Tree, assert_same, changed_files, skill};

const HOOKS: &str = "~/.teamai/applied/claude.json";

fn hook(script: &str) -> String {
    let command = format!("sh ~/.teamai/team-scripts/{script}");
    format!("hooks:\n- {{id: guard, description: g, event: PreToolUse, command: {command}}}\n")
}

/// A member with one version applied and the next fetched. The change has a merge, a folder that
/// becomes a file and the reverse, a renamed hook script, and a config that comes into being.
fn between_versions() -> (Team, Member) {
    let team = Team::with(&[
        ("skills/s/SKILL.md", &skill("s", "One.\n\nTwo.\n\nThree.")),
        ("skills/s/x/a", "a\n"),
        ("skills/s/y", "y\n"),
        ("team-scripts/old.sh", "exit 0\n"),
        ("hooks/hooks.yaml", &hook("old.sh")),
    ]);
    let member = team.member(&["claude"]);
    member.write("~/.claude/settings.json", "{\"mine\": 1}");
    member.join(&[]).ok();
    team.remove("skills/s/x").remove("skills/s/y").remove("team-scripts");
    team.write("skills/s/SKILL.md", skill("s", "New.\n\nTwo.\n\nThree."))
        .write("skills/s/x", "x\n")
        .write("skills/s/y/b", "b\n")
        .write("team-scripts/new.sh", "exit 0\n")
        .write("hooks/hooks.yaml", hook("new.sh"))
        .write("mcp/mcp.yaml", "servers:\n- {name: fmt, transport: stdio, command: fmt}\n")
        .push();
    member.plan();
    (team, member)
}

/// Without the hooks' own state, in which a hook whose script failed arrives after its neighbours.
/// The plan that follows vouches for that file.
fn files(member: &Member) -> Tree {
    let mut tree = member.tree().delivered();
    tree.0.remove(&member.path(HOOKS));
    tree
}

/// From the member's present state, faults each write of `command` in turn and then runs it again.
fn sweep(team: &Team, member: &Member, command: &[&str]) {
    let saved = team.root.join("saved");
    copy(member, &member.home, &saved);
    let old = files(member);
    member.run(command).ok();
    let new = files(member);
    let leaves = command[0] == "uninstall";
    let next_plan = || (!leaves).then(|| member.run(&["plan", "--offline", "--json"]).json());
    let pending = next_plan();

    for step in 1.. {
        for how in ["kill", "fail"] {
            let case = format!("{command:?}, {how}:{step}");
            copy(member, &saved, &member.home);
            let code = member.with("TEAMAI_FAULT", format!("{how}:{step}")).run(command).code;
            if (how, code) == ("kill", 0) {
                return assert!(step > 8, "{case}");
            }
            let cut = files(member);
            check_whole(member, [&old, &cut, &new], how == "kill", &case);
            // Only the removal of an empty folder may fail without a word.
            if code == 0 {
                assert!(changed_files(&cut, &new).is_empty(), "{case}");
                continue;
            }
            assert_eq!(code, if how == "kill" { 137 } else { 1 }, "{case}");
            let again = member.run(command);
            assert!(again.code == 0 && !again.stdout.contains("left to you"), "{case}: {again}");
            assert_same(&new, &files(member), &case);
            assert_eq!(next_plan(), pending, "{case}");
        }
    }
}

/// Each file is the old or the new, and a registered hook has its script.
fn check_whole(member: &Member, [old, cut, new]: [&Tree; 3], killed: bool, case: &str) {
    for path in changed_files(old, cut).intersection(&changed_files(cut, new)) {
        let staged = path.file_name().unwrap().to_str().unwrap().starts_with(".teamai-");
        assert!(killed && staged, "{case}: {} is neither old nor new", path.display());
    }
    let hooks = fs::read_to_string(member.path(HOOKS));
    for script in ["old.sh", "new.sh"] {
        let called = hooks.as_ref().is_ok_and(|hooks| hooks.contains(script));
        assert!(!called || member.has(&format!("~/.teamai/team-scripts/{script}")), "{case}");
    }
}

const APPLY: &[&str] = &["apply", "--yes", "--offline"];

#[test]
fn a_first_apply_survives_a_fault_at_every_write() {
    let (team, _) = between_versions();
    let member = team.member(&["claude"]);
    member.join(&["--no-apply"]).ok();
    sweep(&team, &member, APPLY);
}

#[test]
fn an_update_survives_a_fault_at_every_write() {
    let (team, member) = between_versions();
    member.append("~/.claude/skills/s/SKILL.md", "Mine.\n");
    sweep(&team, &member, APPLY);
}

#[test]
fn undo_survives_a_fault_at_every_write() {
    let (team, member) = between_versions();
    member.pull();
    sweep(&team, &member, &["undo", "--yes"]);
}

#[test]
fn uninstall_survives_a_fault_at_every_write() {
    let (team, member) = between_versions();
    member.pull();
    sweep(&team, &member, &["uninstall", "--force"]);
}

#[test]
fn a_skill_that_cannot_be_written_loses_no_file_and_makes_no_history() {
    let team = Team::with(&[("skills/s/SKILL.md", &skill("s", "Old.")), ("skills/s/a", "a\n")]);
    let member = team.member(&["claude"]).joined();
    let before = member.tree().delivered();
    team.write("skills/s/SKILL.md", skill("s", "New.")).remove("skills/s/a").push();
    member.with("TEAMAI_FAULT", "fail:1").run(&["pull"]).exits(1).says("Free some disk space");
    assert_same(&before, &member.tree().delivered(), "full disk");
    assert_eq!(member.run(&["history", "--json"]).json()["runs"].as_array().unwrap().len(), 1);
}

#[test]
fn an_interrupted_apply_can_be_undone_and_stays_undone() {
    let (_team, member) = between_versions();
    let before = member.tree().delivered();
    member.with("TEAMAI_FAULT", "kill:8").run(APPLY).exits(137);
    member.run(&["history"]).ok().says("interrupted");
    member.run(&["undo", "--yes"]).ok();
    member.run(&["pull", "--silent"]).ok();
    assert_same(&before, &member.tree().delivered(), "undone");
}

#[test]
fn a_workspace_with_codex_is_given_back_after_any_interrupted_apply() {
    let (team, _) = between_versions();
    team.settings("sharing: {gitExclude: {enabled: true}}\n").write("rules/a.md", "A.\n").push();
    let member = team.member(&["codex"]).in_project("app");
    let before = member.tree();
    member.join(&["--no-apply"]).ok();
    let saved = team.root.join("saved");
    copy(&member, &member.home, &saved);
    for step in 1.. {
        copy(&member, &saved, &member.home);
        let code = member.with("TEAMAI_FAULT", format!("kill:{step}")).run(APPLY).code;
        member.run(&["uninstall", "--force"]).ok();
        assert_same(&before, &member.tree(), &format!("kill:{step}"));
        if code == 0 {
            return assert!(step > 8);
        }
    }
}

/// Faults each step that changes teamai's own config, ledger, receipt or link.
fn sweep_own_state(work: Work) {
    let team = super::team();
    let member = with_settings(team.member(&["claude", "codex"]));
    let scene = Scene::new(&team, &member, work);
    for step in 1.. {
        for how in ["kill", "fail"] {
            scene.reset();
            let fault = format!("{how}:{step}");
            let output = member.with("TEAMAI_OWN_FAULT", &fault).run(scene.command());
            match how {
                "kill" if output.code == 0 => return assert!(step > 2),
                "kill" => output.exits(137),
                _ => output.exits(1).says("Free some disk space"),
            };
            scene.recovers(&fault);
        }
    }
}

#[test]
fn a_pull_survives_a_fault_at_every_write_of_its_own_state() {
    sweep_own_state(Work::FirstPull);
    sweep_own_state(Work::Update);
}

#[test]
fn undo_and_uninstall_survive_a_fault_at_every_write_of_their_own_state() {
    sweep_own_state(Work::Undo);
    sweep_own_state(Work::Uninstall);
}

#[test]
fn an_edit_is_replaced_only_once_its_backup_is_whole() {
    const RULE: &str = "~/.claude/rules/a.md";
    const REPLACE: &[&str] = &["apply", "--yes", "--offline", "--replace", "rule.a"];
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    for step in 1.. {
        let member = team.member(&["claude"]).joined();
        member.write(RULE, "Mine.\n");
        let code = member.with("TEAMAI_OWN_FAULT", format!("kill:{step}")).run(REPLACE).code;
        member.pull();
        assert_no_litter(&member, &format!("kill:{step}"));
        let mut files = member.tree().0.into_keys().filter(|path| path.ends_with("rules/a.md"));
        assert!(files.any(|path| fs::read(path).unwrap() == b"Mine.\n"), "kill:{step}");
        if code == 0 {
            return assert!(step > 4);
        }
    }
}

#[test]
fn a_shared_folder_never_passes_for_a_tool_after_a_fault() {
    let team = Team::with(&[("skills/s/SKILL.md", &skill("s", "S.")), ("rules/a.md", "A.\n")]);
    let member = team.member(&["codex", "cursor"]);
    member.join(&["--no-apply"]).ok();
    let saved = team.root.join("saved");
    // Once as the folder comes, and once as it goes.
    for wanted in [true, false] {
        copy(&member, &member.home, &saved);
        for fault in (1..=8).flat_map(|step| ["kill", "fail"].map(|how| format!("{how}:{step}"))) {
            copy(&member, &saved, &member.home);
            member.with("TEAMAI_FAULT", &fault).run(APPLY);
            member.run(APPLY).ok();
            assert!(!member.has("~/.agents/AGENTS.md"), "{fault}");
            assert_eq!(member.has("~/.agents/.teamai"), wanted, "{fault}");
        }
        team.git(&["rm", "-r", "--quiet", "--ignore-unmatch", "skills"]);
        team.push();
        member.plan();
    }
}
