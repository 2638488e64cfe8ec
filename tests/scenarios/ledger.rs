//! A ledger that is lost, damaged or newer than the program.

use std::fs;

use crate::contract::{full_team, second_version};
use crate::support::{Member, Team, Tree, assert_same};

const LEDGER: &str = "~/.teamai/ledger.db";
const RULE: &str = "~/.claude/rules/a.md";

fn lose(member: &Member) {
    fs::remove_file(member.path(LEDGER)).unwrap();
}

#[test]
fn a_lost_ledger_heals_from_team_history() {
    let team = full_team();
    let [kept, lost] = [(); 2].map(|()| team.member(&["claude", "cursor"]).joined());
    lose(&lost);
    second_version(&team);
    let files = [&kept, &lost].map(|member| {
        member.pull();
        let files = member.tree().delivered().0.into_keys().filter(|path| path.is_file());
        files.map(|path| path.strip_prefix(&member.home).unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(files[0], files[1]);
    assert_eq!(kept.json("~/.claude.json"), lost.json("~/.claude.json"));
    assert!(lost.changes().is_empty());
    lost.run(&["uninstall", "--force"]).ok();
    assert!(!lost.has("~/.claude/skills/deploy") && !lost.read("~/.claude.json").contains("fmt"));
    assert!(!lost.read("~/.claude/settings.json").contains("teamai"));
}

#[test]
fn without_a_ledger_the_members_files_are_still_theirs() {
    let team =
        Team::with(&[("rules/a.md", "A.\n"), ("rules/b.md", "B.\n"), ("rules/c.md", "C.\n")]);
    let member = team.member(&["claude"]);
    member.write(RULE, "A.\n");
    member.join(&[]).ok();
    member.append("~/.claude/rules/b.md", "Mine.\n");
    lose(&member);
    member.run(&["uninstall", "--force"]).ok();
    assert!(member.has(RULE) && !member.has("~/.claude/rules/c.md"));
    assert_eq!(member.read("~/.claude/rules/b.md"), "B.\nMine.\n");
}

#[test]
fn what_is_held_while_the_ledger_is_rebuilt_is_recognised_later() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    lose(&member);
    team.write("teamai.yaml", "team: [").push();
    member.run(&["pull"]).exits(1);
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
    member.run(&["undo", "--yes"]).ok();
    member.pull();
    member.run(&["uninstall", "--force"]).ok();
    assert!(!member.has(RULE));
}

#[test]
fn a_damaged_ledger_is_set_aside_and_rebuilt() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.fill(b'x'),
        |bytes| bytes.truncate(20_000),
        |bytes| bytes[16_384..].fill(0),
        // The third page holds the records, which opening the file does not read.
        |bytes| bytes[32_768..49_152].fill(7),
    ];
    for damage in damages {
        let member = team.member(&["claude"]).joined();
        let mut bytes = fs::read(member.path(LEDGER)).unwrap();
        damage(&mut bytes);
        member.write(LEDGER, bytes);
        member.pull().says("ledger.damaged");
        assert!(member.changes().is_empty());
        member.run(&["uninstall", "--force"]).ok();
        assert!(!member.has(RULE) && !member.has("~/.teamai"));
    }
}

#[test]
fn a_newer_ledger_is_refused_and_left_as_it_is() {
    let team = Team::with(&[("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    let mut bytes = fs::read(member.path(LEDGER)).unwrap();
    // SQLite keeps `user_version` in bytes 60 to 63.
    bytes[63] = 99;
    member.write(LEDGER, &bytes);
    let before = Tree::of(&member.path("~/.claude"));
    team.remove("rules").push();
    for command in [&["pull"][..], &["undo", "--yes"], &["uninstall", "--force"]] {
        member.run(command).exits(2).says("Upgrade teamai");
    }
    member.run(&["plan", "--detailed-exitcode"]).exits(1);
    assert!(fs::read(member.path(LEDGER)).unwrap() == bytes);
    assert_same(&before, &Tree::of(&member.path("~/.claude")), "newer ledger");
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
    shell.run(&["uninstall", "--force"]).ok();
    assert!(!shell.read("~/.claude.json").contains("gh"));
}

#[test]
fn a_rebuild_clears_what_a_manifest_has_withdrawn_since() {
    let roles = |list: &str| format!("roles: [{{id: qa, resources: {{knowledge: [{list}]}}}}]\n");
    let team = Team::with(&[("rules/x/a.md", "A.\n"), ("manifest/roles.yaml", &roles("x"))]);
    let member = team.member(&["claude"]);
    member.join(&["--role", "qa"]).ok();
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
    member.run(&["pull"]).exits(1);
    member.run(&["uninstall", "--force"]).ok();
    assert!(!member.has("~/.claude/agents/a.md"));
}
