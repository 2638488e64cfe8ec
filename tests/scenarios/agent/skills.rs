//! Which skills the agent finds.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::project;
use crate::support::model::Model;
use crate::support::{Member, Team, assert_same, skill};

/// All but the active built-ins, as "name origin status". Every path must exist.
fn found(member: &Member) -> Vec<String> {
    let report = member.run(&["skills", "list", "--json"]).ok().json();
    let lines = report["skills"].as_array().unwrap().iter().map(|it| {
        assert!(Path::new(it["path"].as_str().unwrap()).exists(), "{it}");
        ["name", "origin", "status"].map(|key| it[key].as_str().unwrap()).join(" ")
    });
    lines.filter(|line| !line.ends_with("built-in active")).collect()
}

#[test]
fn team_skills_are_unpacked_once_and_their_copies_are_no_noise() {
    let team = Team::with(&[("skills/deploy/SKILL.md", &skill("deploy", "Ship it"))]);
    team.write("skills/deploy/bin/go.sh", "#!/bin/sh\n")
        .executable("skills/deploy/bin/go.sh")
        .push();
    let member = team.member(&["claude"]);
    member.join(&["--no-apply"]).ok();
    let before = member.tree();
    member.run(&["skills", "show", "deploy", "--dry-run"]).ok().says("Ship it");
    assert_same(&before, &member.tree(), "a dry run");

    member.write("~/.teamai/cache/skills/old/.used", "");
    member.write("~/.teamai/cache/skills/recent/.used", "");
    let stamp = std::fs::File::open(member.path("~/.teamai/cache/skills/old/.used")).unwrap();
    stamp.set_modified(SystemTime::now() - Duration::from_secs(30 * 86_400)).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(found(&member), ["deploy team active"]));
        }
    });
    assert!(!member.has("~/.teamai/cache/skills/old"));
    assert_eq!(member.path("~/.teamai/cache/skills").read_dir().unwrap().count(), 8);
    let shown = member.run(&["skills", "show", "deploy", "--json"]).ok().json();
    let main = Path::new(shown["skill"]["path"].as_str().unwrap());
    assert_ne!(
        main.with_file_name("bin/go.sh").metadata().unwrap().permissions().mode() & 0o100,
        0
    );
    std::fs::remove_file(main).unwrap();

    member.run(&["apply", "--yes"]).ok();
    let deploys =
        || found(&member).into_iter().filter(|it| it.starts_with("deploy")).collect::<Vec<_>>();
    assert_eq!(deploys(), ["deploy team active"]);
    member.append("~/.claude/skills/deploy/SKILL.md", "Mine\n");
    assert_eq!(deploys(), ["deploy team active", "deploy user shadowed"]);
    assert_eq!(member.run(&["skill", "list"]).stdout, member.run(&["list", "skills"]).stdout);
    member.run(&["skills", "exclude", "add", "deploy"]).ok();
    assert!(!deploys().contains(&"deploy team active".to_owned()));
}

#[test]
fn a_copy_delivered_to_a_project_is_the_teams_skill() {
    let team =
        Team::with(&[("skills/deploy/SKILL.md", "\u{feff}---\ndescription: Use: to ship\n---\n")]);
    let member = team.member(&["claude"]).in_project("shop").joined();
    assert!(member.has(".claude/skills/deploy/SKILL.md"));
    let all = found(&member);
    assert_eq!(
        all.iter().filter(|it| it.starts_with("deploy")).collect::<Vec<_>>(),
        ["deploy team active"]
    );
}

#[test]
fn check_and_show_name_what_is_invalid_or_shadowed() {
    let (_team, member) = project(&[], &Model::new([]));
    member.run(&["skill", "check"]).ok().says("6 skills, none invalid");
    member.write(".agents/skills/testing/SKILL.md", skill("testing", "Ours"));
    member.write(".agents/skills/lower/skill.md", skill("lower", ""));
    member.run(&["skills", "check"]).exits(1).says("1 invalid");
    member.run(&["skills", "show", "testing"]).ok().says("Ours").says("Shadows");
    member.run(&["skills", "show", "lower"]).exits(1).says("misnamed");
}
