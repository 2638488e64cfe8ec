//! Which skills the agent finds.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::project;
use crate::support::model::{Model, call};
use crate::support::{Member, Team, assert_same, skill};

fn put(member: &Member, folder: &str) {
    let name = folder.rsplit('/').next().unwrap();
    member.write(&format!("{folder}/SKILL.md"), skill(name, &format!("Body of {folder}")));
}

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
fn the_nearest_skill_of_a_name_wins() {
    let (text, model) = (skill("testing", "Ours"), Model::new([]));
    let (_team, member) = project(&[("skills/testing/SKILL.md", &text)], &model);
    for folder in ["web/.claude/skills", ".agents/skills", "~/.agents/skills", ".codex/skills"] {
        put(&member, &format!("{folder}/testing"));
    }
    let web = member.at("web");
    let rest = ["project shadowed", "team shadowed", "user shadowed", "built-in shadowed"];
    assert_eq!(found(&web)[1..], rest.map(|it| format!("testing {it}")));
    web.run(&["skills", "show", "testing"]).ok().says("Body of web/.claude").says("Shadows");

    member.write("~/.teamai/agent.yaml", "skill_source_profile: extended\n");
    assert_eq!(found(&web).len(), 6);
    member.write("~/.teamai/agent.yaml", "skill_search_dirs: [.codex/skills]\n");
    assert_eq!(
        found(&web),
        ["testing custom active", "testing team shadowed", "testing built-in shadowed"]
    );
    member.append("~/.teamai/agent.yaml", "skill_source_profile: custom\n");
    assert_eq!(found(&web), ["testing custom active"]);
    member.write("~/.teamai/agent.yaml", "skill_source_profile: custom\n");
    member.run(&["skills", "paths"]).exits(1).says("skill_search_dirs");
}

#[test]
fn an_invalid_skill_is_named_and_shadows_nothing() {
    let (_team, member) = project(&[], &Model::new([]));
    member.run(&["skill", "check"]).ok().says("6 skills, none invalid");
    member.write(".agents/skills/testing/SKILL.md", "---\nname: testing\n---\n");
    put(&member, ".agents/skills/a--b");
    member.write(".agents/skills/lower/skill.md", skill("lower", ""));
    member.write(
        ".agents/skills/saved/SKILL.md",
        "\u{feff}---\r\nname: Other\r\ndescription: Use: always\r\n---\r\n",
    );
    let long = format!("---\ndescription: {}\n---\n", "字".repeat(1100));
    member.write(".agents/skills/long/SKILL.md", long);
    member
        .run(&["skills", "check"])
        .exits(1)
        .says("3 invalid")
        .says("no description")
        .says("`name: saved`");
    let shown = |name| member.run(&["skills", "show", name, "--json"]).ok().json()["skill"].clone();
    assert_eq!(shown("testing")["origin"], "built-in");
    assert_eq!(shown("saved")["description"], "Use: always");
    assert_eq!(shown("long")["description"], "字".repeat(1024));
    member.run(&["skills", "show", "lower"]).exits(1).says("misnamed");
}

#[test]
fn the_scan_has_limits() {
    let (_team, member) = project(&[], &Model::new([]));
    for folder in ["1/2/3/4/5/six", "1/2/3/4/5/6/seven", ".hidden/dot", "outer", "outer/inner"] {
        put(&member, &format!(".agents/skills/{folder}"));
    }
    member.link(".agents/skills/1/loop", ".agents/skills");
    member.link(".claude/skills", ".agents/skills");
    assert_eq!(found(&member), ["outer project active", "six project active"]);
    for number in 0..2000 {
        std::fs::create_dir(member.path(&format!(".agents/skills/z{number}"))).unwrap();
    }
    member.run(&["skills"]).ok().says("stopped after 2000 folders").omits("six");
}

#[test]
fn a_link_in_a_project_opens_no_other_folder() {
    let (_team, member) = project(&[], &Model::new([]));
    put(&member, "~/private/notes");
    member.write("~/SKILL.md", skill("home", ""));
    member.link(".agents/skills/a", "~/private/notes");
    member.link(".agents/skills/b/SKILL.md", "~/private/notes/SKILL.md");
    member.link(".agents/skills/c", ".agents/skills/c");
    member.link("~/.claude/skills/home", "~/private/..");
    member.link("~/.claude/skills/notes", "~/private/notes");
    let skipped =
        ["a project skipped", "b project skipped", "c project skipped", "home user skipped"];
    assert_eq!(found(&member), [&skipped[..], &["notes user active"]].concat());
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
fn the_model_is_told_of_a_skill_and_reads_its_body() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    put(&member, "~/.agents/skills/notes");
    model
        .then([call("Read", json!({"file_path": member.path("~/.agents/skills/notes/SKILL.md")}))]);
    member.run(&["run", "Take notes"]).ok();
    let system = model.requests()[0].body["system"].to_string();
    assert!(system.contains("- notes: The notes skill") && !system.contains("Body of"), "{system}");
    assert!(model.results()[0].contains("Body of"), "{:?}", model.results());
}
