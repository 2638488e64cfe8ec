//! The built-in `teams` skill.

use serde_json::json;

use crate::support::{Team, assert_same, skill};

const ON: &str = "sharing: {crews: {enabled: true}}\n";
const COPY: &str = "~/.claude/skills/teams/SKILL.md";

fn team(files: &[(&str, &str)]) -> Team {
    let team = Team::with(files);
    team.settings(ON).push();
    team
}

#[test]
fn it_comes_and_goes_with_the_teams_switch() {
    let team = Team::with(&[]);
    let member = team.member(&["claude", "codex"]).joined();
    assert!(!member.has(COPY));
    member.run(&["list"]).ok().omits("teams");

    team.settings(ON).push();
    assert_eq!(member.changes(), ["create skill.teams new"]);
    member.pull();
    let text = member.read(COPY);
    assert!(text.starts_with("---\nname: teams\n") && text.contains("$ARGUMENTS"));
    assert_eq!(member.changes(), [""; 0]);
    member.run(&["why", "skill.teams"]).ok().says("sharing.crews");
    member.run(&["skill", "show", "teams"]).ok().says("(built in)");
    member.run(&["graph"]).ok().says("teams");
    member.run(&["skills", "check"]).ok();
    member.run(&["recall", "crew"]).omits("damaged").omits("built in");
    member.run(&["doctor"]).omits("damaged").omits("skill.teams");

    team.settings("sharing: {crews: {enabled: false}}\n").push();
    member.pull();
    assert!(!member.has("~/.claude/skills/teams"));
}

#[test]
fn every_flag_that_it_names_is_one_of_the_commands() {
    let team = team(&[]);
    let member = team.member(&["claude"]).joined();
    let (text, help) = (member.read(COPY), member.run(&["crew", "--help"]).ok().stdout);
    let words = text.split(|it: char| !it.is_ascii_lowercase() && it != '-');
    let flags: Vec<&str> = words.filter(|it| it.starts_with("--") && !it.ends_with('-')).collect();
    assert!(flags.len() > 10);
    for flag in flags {
        assert!(help.contains(flag), "{flag}");
    }
    // As it writes the command, a task may look like a flag.
    member
        .run(&["crew", "--dry-run", "--", "--json is broken"])
        .exits(1)
        .says("API_KEY is not set");
}

#[test]
fn it_reaches_every_role_and_a_member_may_opt_out() {
    let roles = "version: 1\nroles:\n  - {id: web, resources: {skills: [web]}}\n";
    let team = team(&[("manifest/roles.yaml", roles), ("skills/web/x/SKILL.md", &skill("x", "X"))]);
    let member = team.member(&["claude"]);
    let before = member.tree();
    member.join(&["--role", "web"]).ok();
    assert!(member.has(COPY));
    member.run(&["skill", "exclude", "add", "teams"]).ok();
    member.pull();
    assert!(!member.has(COPY));
    member.run(&["skill", "exclude", "remove", "teams"]).ok();
    member.pull();
    member.run(&["uninstall", "--force"]).ok();
    assert_same(&before, &member.tree().delivered(), "uninstall");
}

#[test]
fn a_skill_or_a_command_of_the_teams_keeps_the_name() {
    let team = team(&[]);
    let member = team.member(&["claude"]).joined();
    team.write("skills/teams/SKILL.md", skill("teams", "Our own")).push();
    member.pull();
    assert!(member.read(COPY).contains("Our own"));
    team.remove("skills/teams/SKILL.md").write("commands/teams.md", "List our teams\n").push();
    member.pull();
    assert!(!member.has(COPY) && member.has("~/.claude/commands/teams.md"));
}

#[test]
fn an_edit_is_kept_and_never_offered_and_a_lost_ledger_adopts_it() {
    let team = team(&[]);
    let member = team.member(&["claude"]).joined();
    std::fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap();
    member.pull();
    member.append(COPY, "Mine.\n");
    member.pull();
    member.run(&["push", "--dry-run"]).ok().says("it is built in").omits("skills/teams/SKILL.md");
    member.run(&["remove", "skills", "teams", "--force"]).says("the team has no skill");
    assert!(member.read(COPY).ends_with("Mine.\n"));
}

#[test]
fn the_pull_request_plan_shows_it_and_validate_accepts_it() {
    let team = Team::with(&[]);
    let (member, repo) = (team.member(&[]), team.git(&["rev-parse", "--show-toplevel"]));
    team.settings(ON);
    let plan = ["plan", "--base", "HEAD", "--repo", repo.trim()];
    member.run(&[&plan[..], &["--format", "markdown"]].concat()).ok().says("teamai crew FLAGS");
    let plan = member.run(&[&plan[..], &["--json"]].concat()).ok().json();
    assert_eq!(
        (&plan["changes"][0]["resource"], &plan["unreached"]),
        (&json!("skill.teams"), &json!([]))
    );
    member.run(&["validate", "--repo", repo.trim()]).ok().omits("teams");
    team.settings("sharing: {crews: {enable: true}}\n");
    member.run(&["validate", "--repo", repo.trim()]).says("`enabled`");
}
