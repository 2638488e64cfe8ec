//! The agent's policy and hooks on their way from the team repo.

use super::project;
use crate::support::Team;
use crate::support::model::Model;

const POLICY: &str = "permissions/permissions.yaml";
const DANGER: [&str; 4] = ["run", "Go", "--permission-mode", "danger-full-access"];

#[test]
fn a_policy_that_cannot_be_read_stops_the_agent() {
    let model = Model::new([]);
    let (team, ana) = project(&[(POLICY, "deny: [Bash]\n")], &model);
    team.write(POLICY, "deny: [Bash]\nagent: {maxIteration: 3}\n").push();
    ana.run(&["pull"]).exits(1);
    ana.run(&DANGER).exits(1).says("permissions.yaml:2").says("maxIterations");
    assert!(model.requests().is_empty());
}

#[test]
fn a_pull_request_shows_a_looser_limit_and_a_changed_filter() {
    let server =
        |more: &str| format!("servers: [{{name: db, transport: stdio, command: db{more}}}]\n");
    let team = Team::with(&[
        (POLICY, "agent: {maxTokens: 5, timeout: 9}\n"),
        ("mcp/mcp.yaml", &server(", blocked_tools: [drop]")),
    ]);
    team.write(POLICY, "agent: {maxTokens: 50, network: true}\n").write("mcp/mcp.yaml", server(""));
    let plan = team
        .member(&[])
        .run(&["plan", "--base", "main", "-v", "--repo", team.work.to_str().unwrap()])
        .ok();
    plan.says("from 5 to 50")
        .says("from false to true")
        .says("loses this limit")
        .says("-blocked_tools")
        .says("2 to change");
}

#[test]
fn code_that_waits_for_approval_does_not_run() {
    let (team, ana) = project(&[("rules/a.md", "A rule.\n")], &Model::new([]));
    ana.append("~/.teamai/config.yaml", "approvals: executables\n");
    let hook = "{id: h0, description: A hook, event: SessionStart, command: touch ~/ran}";
    team.write("hooks/hooks.yaml", format!("hooks: [{hook}]\n")).push();
    ana.run(&["pull", "--silent"]).ok();
    ana.run(&["run", "Go"]).ok().says("hook.h0 waits");
    assert!(!ana.has("~/ran"));
    ana.pull();
    ana.run(&["run", "Go"]).ok();
    assert!(ana.has("~/ran"));
}

#[test]
fn a_policy_at_the_top_of_the_repo_is_named() {
    let team = Team::with(&[("permissions.yaml", "deny: [Bash]\n")]);
    team.member(&["claude"]).join(&[]).exits(1).says("`permissions/permissions.yaml`");
}
