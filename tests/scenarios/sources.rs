//! Skills from other repos: sources, their pins, and submodules. Every repo is a local one.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::remotes::{SSH, over_ssh};
use crate::support::{Member, Team, skill};

const LINT: &str = "~/.claude/skills/lint/SKILL.md";
const OWN: &str = "~/.claude/skills/own/SKILL.md";

/// A repo of skills that is no team.
fn library(names: &[&str]) -> Team {
    let library = Team::empty();
    for name in names {
        library.write(&format!("tools/{name}/SKILL.md"), skill(name, "One."));
    }
    library.push();
    library
}

fn head(repo: &Team) -> String {
    repo.git(&["rev-parse", "HEAD"])
}

fn entry(name: &str, repo: &Team, more: &str) -> String {
    format!("  - {{ name: {name}, repo: '{}'{more} }}\n", repo.remote.display())
}

fn pin(team: &Team, source: &Team) {
    let (repo, commit) = (source.remote.display(), head(source));
    team.write(
        "teamai.lock",
        format!("version: 1\nsources:\n  lib: {{ repo: '{repo}', commit: '{commit}' }}\n"),
    );
}

/// A team with a skill `own`, and the pinned source `lib`.
fn subscriber(source: &Team) -> Team {
    let team = Team::with(&[("skills/own/SKILL.md", &skill("own", "One."))]);
    team.settings(&format!("sources:\n{}", entry("lib", source, "")));
    pin(&team, source);
    team.push();
    team
}

/// Someone in the team's checkout, as a CI job is.
fn reviewer(team: &Team) -> Member {
    let mut reviewer = team.member(&[]);
    reviewer.cwd = team.work.clone();
    reviewer
}

fn unreachable<T>(repo: &Team, meanwhile: impl FnOnce() -> T) {
    let away = repo.root.join("away");
    fs::rename(&repo.remote, &away).unwrap();
    meanwhile();
    fs::rename(&away, &repo.remote).unwrap();
}

/// Runs `source`, and merges the branch that it pushed. A local remote is no forge, so it exits 1.
fn propose_and_merge(team: &Team, member: &Member, arguments: &[&str]) -> serde_json::Value {
    let report = member
        .run(&[&["--json", "source"], arguments].concat())
        .exits(1)
        .says("No pull request")
        .json();
    team.git(&[
        "pull",
        "--quiet",
        team.remote.to_str().unwrap(),
        report["branch"].as_str().unwrap(),
    ]);
    team.push();
    report
}

#[test]
fn another_team_gives_its_public_skills_to_every_member() {
    let other = Team::with(&[
        ("skills/web/lint/SKILL.md", &skill("lint", "One.")),
        ("skills/own/SKILL.md", &skill("own", "Theirs.")),
        ("skills/private/SKILL.md", &skill("private", "One.")),
        ("rules/theirs.md", "One.\n"),
    ]);
    other.settings("publicSkills: [lint, own]\n").push();
    let team = Team::with(&[
        ("manifest/roles.yaml", "roles: [{id: api, resources: {skills: [api]}}]\n"),
        ("skills/api/own/SKILL.md", &skill("own", "Ours.")),
    ]);
    team.settings(&format!("sources:\n{}", entry("lib", &other, ", path: skills"))).push();
    let member = team.member(&["claude"]);
    member.join(&["--role", "api"]).ok();
    assert!(member.has(LINT) && member.read(OWN).contains("Ours."));
    assert!(!member.has("~/.claude/skills/private") && !member.has("~/.claude/rules/theirs.md"));
    member.run(&["why", "skill.lint"]).ok().says("source lib");
    member.run(&["source", "list"]).ok().says("not pinned").says("lint");
    member.run(&["source", "browse", "lib"]).ok().says("team's own").omits("private");
    reviewer(&team).run(&["validate"]).ok().says("source `lib` is not pinned");

    // Not pinned: refreshed once a day, or on demand.
    other.write("skills/web/lint/SKILL.md", skill("lint", "Two.")).push();
    member.pull();
    assert!(member.read(LINT).contains("One."));
    member.run(&["pull", "--force"]).ok();
    assert!(member.read(LINT).contains("Two."));
    other.settings("").push();
    for clone in fs::read_dir(member.path("~/.teamai/repos")).unwrap().flatten() {
        for stamp in
            fs::read_dir(clone.path().join("teamai-refreshed")).into_iter().flatten().flatten()
        {
            let yesterday = SystemTime::now() - Duration::from_secs(25 * 3600);
            fs::File::open(stamp.path()).unwrap().set_modified(yesterday).unwrap();
        }
    }
    member.pull();
    assert!(!member.has(LINT) && member.has(OWN));
}

#[test]
fn a_source_is_added_updated_and_removed_by_review() {
    let source = library(&["lint", "other"]);
    source.git(&["tag", "--annotate", "--message", "One", "v1"]);
    source.git(&["push", "--quiet", source.remote.to_str().unwrap(), "v1"]);
    let team = Team::with(&[]);
    team.settings("# A note.\n").push();
    let (member, repo) = (team.member(&["claude"]).joined(), source.remote.to_str().unwrap());
    member.run(&["source", "browse", repo]).ok().says("The other skill");
    let add = ["add", repo, "--name", "lib", "--skill", "lint"];
    member
        .run(&[&["--dry-run", "source"], &add[..]].concat())
        .ok()
        .says("skill.lint")
        .says("members take skills from");
    let report = propose_and_merge(&team, &member, &add);
    assert_eq!(report["plan"]["changes"][0]["resource"], "skill.lint");
    assert!(fs::read_to_string(team.work.join("teamai.yaml")).unwrap().contains("# A note."));
    member.pull();
    assert!(member.has(LINT) && !member.has("~/.claude/skills/other"));
    reviewer(&team).run(&["validate"]).ok().omits("pinned");
    member.run(&["source", "update"]).ok().says("Nothing to propose");
    member.run(&["source", "update", "lob"]).exits(1).says("no source `lob`");

    let first = head(&source);
    source.write("tools/lint/SKILL.md", skill("lint", "Two.\u{202e}"));
    source.write("tools/lint/run.sh", "echo from-outside\n").push();
    member.run(&["pull", "--force"]).ok();
    assert!(member.read(LINT).contains("One."));
    let tagged = member.run(&["--json", "source", "browse", "lib", "--ref", "v1"]).ok().json();
    assert_eq!(tagged["commit"], first);

    propose_and_merge(&team, &member, &["update", "lib"]);
    let ci = reviewer(&team);
    ci.run(&["plan", "--base", "HEAD~2", "--format", "markdown"]).ok().says("echo from-outside");
    for rule in ["runs-code", "hidden-text"] {
        ci.run(&["plan", "--base", "HEAD~2", "--deny", rule]).exits(1).says("Denied");
    }
    assert_eq!(team.git(&["for-each-ref", "refs/teamai"]), "");
    member.pull();
    assert!(member.read(LINT).contains("Two."));

    propose_and_merge(&team, &member, &["remove", "lib"]);
    member.pull();
    assert!(!member.has(LINT) && !team.work.join("teamai.lock").exists());
}

#[test]
fn an_unreachable_source_is_held_and_the_rest_goes_on() {
    let source = library(&["lint"]);
    let team = subscriber(&source);
    let member = team.member(&["claude"]).joined();
    // A pinned commit that is here already needs no network.
    unreachable(&source, || member.run(&["pull", "--force"]).ok().omits("Cannot fetch"));

    source.write("tools/lint/SKILL.md", skill("lint", "Two.")).push();
    pin(&team, &source);
    team.remove("skills/own").write("skills/new/SKILL.md", skill("new", "One.")).push();
    unreachable(&source, || {
        for _ in 0..2 {
            member.pull().says("Cannot fetch source `lib`");
            assert!(member.read(LINT).contains("One."));
            assert!(member.has("~/.claude/skills/new") && !member.has(OWN));
        }
        let ci = reviewer(&team);
        ci.run(&["plan", "--base", "HEAD~1"])
            .exits(1)
            .says("cannot fetch source `lib`")
            .omits("skill.lint");
        ci.run(&["plan", "--base", "HEAD"]).ok().says("cannot fetch source `lib`");
    });
    member.pull();
    assert!(member.read(LINT).contains("Two."));
}

#[test]
fn a_broken_lock_or_entry_holds_and_never_unpins() {
    let source = library(&["lint"]);
    let team = subscriber(&source);
    let member = team.member(&["claude"]).joined();
    source.write("tools/lint/SKILL.md", skill("lint", "Two.")).push();
    let elsewhere =
        format!("version: 1\nsources: {{lib: {{repo: /else, commit: '{}'}}}}\n", head(&source));
    for (lock, words) in [
        ("version: 2\n", "only version 1"),
        ("", "`version` is missing"),
        ("version: 1\nsources: {lib: {repo: a, commit: main}}\n", "whole commit id"),
        (&elsewhere, "in another repo"),
    ] {
        team.write("teamai.lock", lock).push();
        member.run(&["pull", "--force"]).exits(1).says(words);
        assert!(member.read(LINT).contains("One."));
    }
    pin(&team, &source);
    team.settings(&format!("sources:\n{}", entry("lib", &source, ", skils: [none]"))).push();
    member.run(&["pull"]).exits(1).says("skils");
    assert!(member.read(LINT).contains("One."));
}

#[test]
fn two_sources_with_one_name_are_named_and_a_link_stays_in_its_source() {
    let (one, two) = (library(&["lint"]), library(&["lint", "extra"]));
    let link = two.work.join("tools/extra/out.md");
    std::os::unix::fs::symlink("../../../../teamai.yaml", link).unwrap();
    two.push();
    let team = subscriber(&one);
    let member = team.member(&["claude"]).joined();
    let both = |more| format!("sources:\n{}{}", entry("lib", &one, ""), entry("two", &two, more));
    team.settings(&both("")).push();
    member.run(&["pull"]).exits(1).says("`lib` and `two` both have skill.lint");
    assert!(member.has(LINT) && member.has("~/.claude/skills/extra/SKILL.md"));
    assert!(!member.has("~/.claude/skills/extra/out.md"));
    team.settings(&both(", skills: [extra]")).push();
    member.pull();
}

#[test]
fn a_team_from_the_network_cannot_name_the_members_disk() {
    let source = library(&["lint"]);
    let team = subscriber(&source);
    let member = over_ssh(&team, SSH);
    member.join(&[]).ok().says("may not name one on this machine");
    assert!(member.has(OWN) && !member.has(LINT));
    member
        .run(&["source", "add", "https://tok3n9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c3d2@localhost/a"])
        .exits(1)
        .says("holds credentials")
        .omits("tok3n");

    let beside = format!("../../{}/team.git", source.root.file_name().unwrap().display());
    team.remove("teamai.lock")
        .settings(&format!("sources: [{{name: lib, repo: {beside}}}]\n"))
        .push();
    member.pull();
    assert!(member.has(LINT));
}

#[test]
fn a_server_that_gives_no_commit_by_id_still_serves_a_pin() {
    let source = library(&["lint"]);
    let team = subscriber(&source);
    source.write("tools/lint/SKILL.md", skill("lint", "Two.")).push();
    let member = team.member(&["claude"]);
    member.write("~/.gitconfig", "[protocol]\nversion = 0\n");
    assert!(member.joined().read(LINT).contains("One."));
}

/// Records the library's head as the submodule at `path`, under a relative URL.
fn record(team: &Team, path: &str, library: &Team) {
    let url = format!("../../{}/team.git", library.root.file_name().unwrap().display());
    team.write(".gitmodules", format!("[submodule \"x\"]\n\tpath = {path}\n\turl = {url}\n"));
    fs::create_dir_all(team.work.join(path)).unwrap();
    team.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},{path}", head(library)),
    ]);
    team.push();
}

#[test]
fn a_submodule_is_read_at_the_recorded_commit_and_held_while_it_fails() {
    let module = Team::empty();
    module.write("lint/SKILL.md", skill("lint", "One.")).push();
    let team = Team::with(&[]);
    record(&team, "skills/vendor", &module);
    let member = team.member(&["claude"]).joined();
    assert!(!member.has(LINT));
    team.settings("submodules: true\n").push();
    module.write("lint/SKILL.md", skill("lint", "Two.")).push();
    member.pull();
    assert!(member.read(LINT).contains("One."));

    team.write("skills/own/SKILL.md", skill("own", "One."));
    record(&team, "skills/vendor", &module);
    unreachable(&module, || member.pull().says("Cannot fetch submodule `skills/vendor`"));
    assert!(member.read(LINT).contains("One.") && member.has(OWN));
    member.pull();
    assert!(member.read(LINT).contains("Two."));

    team.git(&["remote", "add", "origin", team.remote.to_str().unwrap()]);
    reviewer(&team).run(&["plan", "--base", "HEAD~1"]).ok().says("skill.lint");
    reviewer(&team).run(&["validate"]).ok().omits("submodule");
}

#[test]
fn a_skill_keeps_the_files_of_a_submodule_that_fails() {
    let module = library(&["data"]);
    let team = Team::with(&[("skills/own/SKILL.md", &skill("own", "One."))]);
    team.settings("submodules: true\n");
    record(&team, "skills/own/vendor", &module);
    let member = team.member(&["claude"]).joined();
    module.push();
    record(&team, "skills/own/vendor", &module);
    unreachable(&module, || member.pull().says("Cannot fetch submodule"));
    assert!(member.has("~/.claude/skills/own/vendor/tools/data/SKILL.md"));
}

#[test]
fn a_single_repo_team_takes_sources_once_it_is_joined() {
    let source = library(&["lint"]);
    let member = source.member(&["claude"]).in_project("app");
    member.write(
        ".teamai/teamai.yaml",
        format!("team: a\nmode: self\nsources:\n{}", entry("lib", &source, "")),
    );
    member.pull();
    assert!(!member.has(".claude/skills/lint"));
    member.run(&["init", "."]).ok();
    assert!(member.has(".claude/skills/lint/SKILL.md"));
}

#[test]
fn what_another_repo_holds_is_never_pushed() {
    let (source, module) = (library(&["lint"]), library(&["data"]));
    let team = subscriber(&source);
    team.settings(&format!("submodules: true\nsources:\n{}", entry("lib", &source, "")));
    record(&team, "skills/own/vendor", &module);
    let member = team.member(&["claude"]).joined();
    member.append(LINT, "Mine.\n");
    member.append("~/.claude/skills/own/vendor/tools/data/SKILL.md", "Mine.\n");
    let pushed = member.run(&["push", "--all"]).ok();
    pushed.says("comes from source `lib`").says("comes from submodule `skills/own/vendor`");
    member.run(&["remove", "skills", "lint", "--force"]).exits(2).says("comes from source `lib`");
    member.run(&["remove", "skills", "own", "--force"]).exits(2).says("would change submodule");
    let branches = team.git(&["ls-remote", "--heads", team.remote.to_str().unwrap()]);
    assert!(!branches.contains("push"), "{branches}");
    member.pull();
    assert!(member.read(LINT).contains("Mine."));
}
