//! Joining a team.

use serde_json::json;

use crate::support::{Team, assert_same};

const ROLES: &str = "roles: [{id: api, resources: {}}, {id: web, resources: {}}]\n";

fn show(team: &Team, object: &str) -> String {
    team.git(&["-C", team.remote.to_str().unwrap(), "show", object])
}

#[test]
fn an_empty_repo_is_set_up_once() {
    let team = Team::empty();
    let member = team.member(&["claude"]);
    member.join(&["--dry-run"]).ok().says("is empty");
    assert_eq!(team.git(&["ls-remote", team.remote.to_str().unwrap()]), "");

    member.join(&[]).ok().says("The repo was empty");
    assert!(show(&team, "main:teamai.yaml").contains("gitExclude"));
    team.member(&["claude"]).join(&[]).ok().omits("empty").omits("⚠");
}

#[test]
fn a_repo_without_settings_gets_them() {
    let team = Team::empty();
    team.write("rules/a.md", "One.\n").push();
    let member = team.member(&["claude"]);
    member.join(&[]).ok().says("Pushed a teamai.yaml");
    assert_eq!(show(&team, "main:rules/a.md"), "One.");
    assert!(member.has(".claude/rules/a.md"));
}

#[test]
fn a_dry_run_or_a_failure_leaves_the_home_as_it_was() {
    let team = Team::with(&[("manifest/roles.yaml", ROLES), ("rules/a.md", "One.\n")]);
    let member = team.member(&["claude"]);
    let before = member.tree();
    member.join(&["--dry-run"]).ok().says("+ rule.a");
    member.join(&["--role", "apii"]).exits(1).says("Did you mean `api`?");
    member.join(&["--project", "x"]).exits(1).says("The team has no projects.");
    member.join(&["--agent", "cluade"]).exits(1).says("Did you mean `claude`?");
    member.run(&["init", &member.remote]).exits(1).says("add `--scope user`");
    let missing = team.root.join("missing");
    member
        .run(&["init", missing.to_str().unwrap(), "--scope", "user"])
        .exits(1)
        .says("Check the address");
    let with_token = "http://tok3n9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c3d2@127.0.0.1:1/team.git";
    member
        .run(&["init", with_token, "--scope", "user"])
        .exits(1)
        .says("holds credentials")
        .omits("tok3n");
    assert_same(&before, &member.tree(), "init");
}

#[test]
fn a_lone_role_is_chosen_and_the_member_joins_the_roster() {
    let team = Team::with(&[
        ("manifest/roles.yaml", "roles: [{id: api, resources: {}}]\n"),
        ("manifest/projects.yaml", "projects: [{id: atlas, resources: {}}]\n"),
    ]);
    let member = team.member(&["claude"]);
    member.write(".gitconfig", "[user]\nname = Ana María\nemail = ana@example.invalid\n");
    member.join(&[]).ok().says("as api").says("teamai projects set");
    assert!(show(&team, "teamai-reports:members/Ana-Mar-a.yaml").contains("role: \"api\""));
    assert_eq!(member.run(&["status", "--json"]).json()["projects"], json!([]));
}

#[test]
fn no_apply_delivers_nothing_and_joining_again_keeps_the_choices() {
    let team = Team::with(&[("manifest/roles.yaml", ROLES), ("rules/a.md", "One.\n")]);
    let member = team.member(&["claude", "cursor", "copilot"]);
    let report =
        member.join(&["--role", "web", "--agent", "claude", "--no-apply", "--json"]).ok().json();
    assert_eq!(report["roles"], json!(["web"]));
    assert!(!member.has(".claude/rules"));

    member.join(&["--agent", "cursor,codex"]).ok().says("as web").says("Created ~/.codex");
    assert!(member.has(".claude/rules/a.md") && member.has(".cursor/rules/a.mdc"));
    assert!(!member.has(".copilot/instructions") && member.has(".codex/AGENTS.md"));
}

#[test]
fn another_team_replaces_the_first_only_by_force() {
    let first = Team::with(&[("manifest/roles.yaml", ROLES), ("rules/a.md", "One.\n")]);
    let second = Team::with(&[("rules/b.md", "Two.\n")]);
    let mut member = first.member(&["claude"]);
    member.join(&["--role", "api"]).ok();
    member.remote = second.remote.to_str().unwrap().to_owned();
    member.join(&[]).exits(2).says("--force");
    member.join(&["--force"]).ok().omits("api");
    assert!(!member.has(".claude/rules/a.md") && member.has(".claude/rules/b.md"));
}

#[test]
fn another_address_of_the_same_repo_is_the_same_team() {
    let team = Team::with(&[("manifest/roles.yaml", ROLES), ("rules/a.md", "One.\n")]);
    let mut member = team.member(&["claude"]);
    member.join(&["--role", "api"]).ok();
    member.remote = format!("file://{}/", team.remote.display());
    member.join(&[]).ok().says("as api").says("Already synced");
}

#[test]
fn with_no_tool_installed_it_says_where_it_looked() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let member = team.member(&[]);
    member.join(&[]).ok().says("no AI tool is installed").says("~/.claude");
    assert!(!member.has(".claude"));
}
