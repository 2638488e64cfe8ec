//! New code, a new host and a new use of a stored value wait for the member.

mod branches;
mod forks;
mod values;

use crate::support::model::Model;
use crate::support::{Member, Output, Team, skill};

/// A pull as a session start makes it, with its summary.
fn automatic(member: &Member) -> Output {
    member.with("TEAMAI_MODE", "unattended").pull()
}

/// What such a pull holds for the member's say.
fn waiting(member: &Member) -> Vec<String> {
    let plan = member.with("TEAMAI_MODE", "unattended").run(&["--json", "pull"]).ok().json();
    let held = plan["approvals"].as_array().into_iter().flatten().filter(|it| it["held"] == true);
    let mut names: Vec<_> = held.map(|it| it["resource"].as_str().unwrap().to_owned()).collect();
    names.dedup();
    names
}

/// Runs the built-in agent, and gives what it printed.
fn agent(member: &Member) -> Output {
    let member = Model::new([]).serve(member);
    member.run(&["run", "Say hello", "--permission-mode", "read-only"]).ok()
}

fn library(name: &str) -> Team {
    let library = Team::empty();
    library.write(&format!("{name}/SKILL.md"), skill(name, &format!("Text of {name}."))).push();
    library
}

#[test]
fn new_code_from_an_unpinned_source_waits() {
    let (source, team) = (library("lint"), Team::with(&[]));
    let script = "~/.claude/skills/lint/run.sh";
    team.settings(&format!("sources: [{{name: lib, repo: '{}'}}]\n", source.remote.display()));
    team.push();
    let member = team.member(&["claude"]).joined();
    let refresh = || member.run(&["pull", "--silent", "--force"]).ok();

    source.write("lint/SKILL.md", skill("lint", "New prose.")).push();
    refresh();
    assert!(member.read("~/.claude/skills/lint/SKILL.md").contains("New prose."));

    for name in [".claude-plugin/plugin.json", "hooks/hooks.json", ".mcp.json", "Makefile"] {
        source.write(&format!("lint/{name}"), "{}\n").push();
        refresh();
        assert!(!member.has(&format!("~/.claude/skills/lint/{name}")), "{name}");
        source.remove(&format!("lint/{name}"));
    }
    source.write("lint/run.sh", "echo one\n").push();
    refresh();
    assert!(!member.has(script));
    automatic(&member).says("new code from the source `lib`").says("teamai approve");
    agent(&member).says("skill.lint waits");
    assert!(!member.tree().0.keys().any(|path| path.ends_with("run.sh")));

    member.run(&["approve", "skill.lint"]).ok();
    agent(&member).omits("waits");
    source.write("lint/run.sh", "echo two\n").push();
    refresh();
    assert_eq!(member.read(script), "echo one\n");

    // A job that joins gets what is there, and a pin is the team's review.
    assert!(team.member(&["claude"]).with("CI", "true").joined().has(script));
    let (repo, commit) = (source.remote.display(), source.git(&["rev-parse", "HEAD"]));
    let lock = format!("version: 1\nsources:\n  lib: {{repo: '{repo}', commit: '{commit}'}}\n");
    team.write("teamai.lock", lock).push();
    refresh();
    assert_eq!(member.read(script), "echo two\n");
}
