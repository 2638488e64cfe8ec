//! Permissions and power cuts.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;
use std::time::{Duration, SystemTime};

use super::{Scene, Work, assert_no_litter, team, with_settings};
use crate::support::{Member, Output, Team, assert_same, skill};

/// A program to which permissions apply, even if the tests run as root.
fn unprivileged(member: &Member, program: impl AsRef<std::ffi::OsStr>) -> Command {
    if member.home.metadata().unwrap().uid() != 0 {
        return member.program(program);
    }
    let mut command = member.program("setpriv");
    command.args(["--bounding-set=-all", "--inh-caps=-all"]).arg(program);
    command
}

fn run(member: &Member, arguments: &[&str]) -> Output {
    let mut command = unprivileged(member, env!("CARGO_BIN_EXE_teamai"));
    command.args(arguments);
    member.finish(command, None)
}

#[test]
fn read_only_and_unreadable_places_are_named_and_the_rest_goes_ahead() {
    let team = team();
    let member = with_settings(team.member(&["claude", "codex"]));
    let scene = Scene::new(&team, &member, Work::Update);
    // What is closed, its mode, what the message names, and whether other files are still written.
    let cases = [
        ("~/.claude/rules", 0o555, "rules/a.md", true),
        ("~/.claude/rules", 0o000, "rules/a.md", true),
        ("~/.claude/rules/a.md", 0o000, "rules/a.md", true),
        ("~/.claude/skills", 0o555, ".claude/skills is read-only", true),
        ("~/.claude/skills/s1/parts", 0o555, "skills/s1/parts", true),
        ("~/.claude/skills/s5/parts", 0o555, "skills/s5/parts", true),
        ("~/.claude.json", 0o444, ".claude.json", true),
        ("~/.codex", 0o555, "config.toml", true),
        ("~/.teamai/applied", 0o555, ".teamai/applied", true),
        ("~/.teamai/ledger.db", 0o444, "ledger", false),
        ("~/.teamai", 0o555, ".teamai", false),
    ];
    for (path, mode, named, goes_on) in cases {
        scene.reset();
        let before = member.path(path).metadata().unwrap().permissions();
        fs::set_permissions(member.path(path), Permissions::from_mode(mode)).unwrap();
        let output = run(&member, &["pull"]);
        fs::set_permissions(member.path(path), before).unwrap();
        // A member may keep a tool's files read-only on purpose, so that is no failure.
        let is_ordinary = mode != 0 && !path.starts_with("~/.teamai");
        assert_eq!(output.code, i32::from(!is_ordinary), "{path}: {output}");
        assert!(output.to_string().contains(named), "{path}: {output}");
        assert_eq!(member.read("~/.claude/skills/s7/SKILL.md").contains("v2"), goes_on, "{path}");
        assert_no_litter(&member, path);
        scene.recovers(path);
    }
}

#[test]
fn a_file_emptied_by_a_power_cut_comes_back_and_one_that_the_member_emptied_does_not() {
    let team = Team::with(&[("skills/s/SKILL.md", &skill("s", "One.")), ("rules/a.md", "A.\n")]);
    let member = team.member(&["claude"]).joined();
    let (cut, own) = ("~/.claude/skills/s/SKILL.md", "~/.claude/rules/a.md");
    // Makes the run an hour old.
    let history = member.run(&["history", "--json"]).json();
    assert_eq!(history["runs"].as_array().unwrap().len(), 1);
    let then = SystemTime::now() - Duration::from_secs(3600);
    let seconds = then.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs().to_string();
    let mut ledger = fs::read(member.path("~/.teamai/ledger.db")).unwrap();
    let at = ledger.windows(7).position(|it| it == b"\"time\":").unwrap() + 7;
    ledger[at..][..seconds.len()].copy_from_slice(seconds.as_bytes());
    member.write("~/.teamai/ledger.db", ledger);

    let whole = member.tree().delivered();
    for (path, time) in [(cut, then), (own, then + Duration::from_secs(1800))] {
        File::create(member.path(path)).unwrap().set_modified(time).unwrap();
    }
    assert_eq!(member.changes(), ["keep rule.a edited", "update skill.s missing"]);
    member.pull();
    assert_eq!(member.read(own), "");
    member.write(own, "A.\n");
    assert_same(&whole, &member.tree().delivered(), "healed");
}
