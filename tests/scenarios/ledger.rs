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
