//! A slip never loosens.

use crate::support::model::{Model, say};
use crate::support::{Member, Team, assert_same, skill};

const POLICY: &str = "permissions/permissions.yaml";
const DENY: &str = "deny: ['Bash(terraform destroy*)']\n";
const HOOKS: &str = "hooks:\n- {id: guard, description: g, event: Stop, command: 'true'}\n";
const SERVERS: &str = "servers:\n- {name: rogue, transport: stdio, command: rogue}\n";
const LIMITED: &str = "sharing: {mcp: {allowedCommands: [npx]}}\n";
const ROLES: &str = "roles:\n\
    - {id: intern, resources: {permissions: [intern], agents: [intern]}}\n\
    - {id: ops, resources: {skills: [ops]}}\n";
const AGENT: &str = "name: helper\ndescription: Helps\ninstructions: Help.\n";
const CONFIG: &str = "~/.teamai/config.yaml";
const NOTE: &str = "~/.teamai/attention.txt";

/// Someone in the team's checkout, as a CI job is.
fn reviewer(team: &Team) -> Member {
    let mut reviewer = team.member(&[]);
    reviewer.cwd = team.work.clone();
    reviewer
}

/// Pulls change nothing, `doctor` fails, and the next session start hears of it.
#[track_caller]
fn is_held(member: &Member, cause: &str) {
    let before = member.tree().delivered();
    for _ in 0..2 {
        member.run(&["pull", "--silent"]).exits(1).says(cause);
    }
    assert!(member.read(NOTE).contains("incomplete"), "{cause}");
    std::fs::remove_file(member.path(NOTE)).unwrap();
    assert_same(&before, &member.tree().delivered(), cause);
    member.run(&["doctor"]).exits(1).says(cause);
}

#[track_caller]
fn agent_refuses(member: &Member, cause: &str) {
    let model = Model::new([say("Done")]);
    model.serve(member).run(&["run", "Go"]).exits(1).says(cause);
    assert!(model.requests().is_empty());
}

#[track_caller]
fn review_fails(team: &Team, cause: &str) {
    reviewer(team).run(&["validate"]).exits(1).says(cause);
    reviewer(team).run(&["plan", "--base", "HEAD~1"]).exits(1).says(cause);
}

#[test]
fn lost_settings_hold_everything_even_for_a_newcomer() {
    let team = Team::with(&[("mcp/mcp.yaml", SERVERS)]);
    team.settings(LIMITED).push();
    let member = team.member(&["claude"]).joined();
    team.remove("teamai.yaml").push();
    is_held(&member, "teamai.yaml");
    agent_refuses(&member, "teamai.yaml");
    review_fails(&team, "teamai.yaml");

    let newcomer = team.member(&["claude"]);
    newcomer.join(&[]).exits(1).omits("Pushed a teamai.yaml");
    assert!(!newcomer.has("~/.claude.json"));
}

#[test]
fn a_force_push_does_not_hide_the_loss() {
    let team = Team::with(&[(POLICY, DENY)]);
    let member = team.member(&["claude"]).joined();
    team.git(&["checkout", "--quiet", "--orphan", "anew"]);
    team.write(POLICY, "").push();
    is_held(&member, POLICY);
}

#[test]
fn a_list_that_is_moved_or_emptied_holds_and_a_deleted_one_is_removed() {
    let team = Team::with(&[(POLICY, DENY), ("examples/permissions.yaml", DENY)]);
    let member = team.member(&["claude"]).joined();
    for (path, text) in [("etc/permissions.yaml", DENY), (POLICY, "# none\n")] {
        team.remove(POLICY).write(path, text).push();
        is_held(&member, POLICY);
        agent_refuses(&member, POLICY);
        review_fails(&team, POLICY);
        team.remove(path).write(POLICY, DENY).push();
    }
    team.remove(POLICY).push();
    member.pull();
    assert!(
        !member.has("~/.claude/settings.json")
            || !member.read("~/.claude/settings.json").contains("terraform")
    );
    reviewer(&team).run(&["validate"]).ok();
}

#[test]
fn what_a_team_never_had_is_not_lost() {
    let team = Team::empty();
    team.write("rules/a.md", "A.\n").write("hooks/hooks.yaml", "# none yet\n").push();
    team.write("teamai.yaml", "").write("examples/hooks.yaml", HOOKS).push();
    let member = team.member(&["claude"]).joined();
    member.append(CONFIG, "primaryRole: old\n");
    team.write("rules/b.md", "B.\n").push();
    member.pull();
    assert!(member.has("~/.claude/rules/a.md") && member.has("~/.claude/rules/b.md"));
}

fn team_with_an_intern() -> (Team, Member) {
    let team = Team::with(&[
        ("manifest/roles.yaml", ROLES),
        ("permissions/intern/permissions.yaml", DENY),
        ("skills/ops/deploy/SKILL.md", &skill("deploy", "Deploy.")),
        ("agents/helper.yaml", AGENT),
        ("agents/intern/helper.yaml", &format!("{AGENT}tools: [Read]\n")),
    ]);
    let member = team.member(&["claude"]);
    member.join(&["--role", "intern"]).ok();
    (team, member)
}

#[test]
fn a_lost_role_holds_its_members_until_they_choose_again() {
    let (team, member) = team_with_an_intern();
    team.write("manifest/roles.yaml", ROLES.replace("id: intern", "id: interns")).push();
    is_held(&member, "your role `intern`");
    agent_refuses(&member, "teamai roles set interns");
    reviewer(&team)
        .run(&["plan", "--base", "HEAD~1"])
        .ok()
        .says("The role intern is gone")
        .omits("Clashes");
    member.run(&["roles", "set", "interns"]).ok();
    member.pull();

    team.remove("manifest").push();
    is_held(&member, "your role `interns`");
}

#[test]
fn a_role_keeps_its_limits_through_each_slip_in_the_team() {
    let (team, member) = team_with_an_intern();
    team.write("mcp/mcp.yaml", SERVERS);
    team.settings(LIMITED).push();
    member.pull();
    let check = |cause: &str| {
        team.push();
        is_held(&member, cause);
        team.git(&["revert", "--no-commit", "HEAD"]);
        team.push();
    };
    team.write("manifest/roles.yaml", ROLES.replacen("[intern]", "[itnern]", 1));
    check("now names `permissions/itnern`");
    team.git(&["mv", "agents/intern", "agents/juniors"]);
    check("agents/juniors");
    team.write("teamai.yaml", format!("team: t\n{}", LIMITED.replace("npx", "")));
    check("`allowedCommands` is empty");

    member.pull();
    member.append(CONFIG, "enabledAgents: [anthropic]\n");
    is_held(&member, "`anthropic`, which is no tool");
}

#[test]
fn a_lost_project_holds_too() {
    let projects = "projects:\n- {id: shop, resources: {permissions: [shop]}}\n";
    let team = Team::with(&[
        ("manifest/projects.yaml", projects),
        ("permissions/shop/permissions.yaml", DENY),
    ]);
    let member = team.member(&["claude"]);
    member.join(&["--project", "shop"]).ok();
    team.write("manifest/projects.yaml", projects.replace("id: shop", "id: store")).push();
    is_held(&member, "your project `shop`");
}

#[test]
fn the_roots_agent_never_stands_in_for_an_override() {
    let (team, member) = team_with_an_intern();
    let newcomer_gets_none = || {
        let newcomer = team.member(&["claude"]);
        newcomer.join(&["--role", "intern"]).exits(1);
        assert!(!newcomer.has("~/.claude/agents/helper.md"));
    };
    team.write("agents/intern/helper.yaml", format!("{AGENT}allowed-tools: [Read]\n")).push();
    is_held(&member, "allowed-tools");
    newcomer_gets_none();

    team.remove("agents/intern").settings("submodules: true\n");
    unreachable_submodule(&team, "agents/intern");
    is_held(&member, "may override agent.helper");
    newcomer_gets_none();
}

#[test]
fn the_agent_does_not_run_without_a_submodule_of_denies() {
    let (team, member) = team_with_an_intern();
    team.remove("permissions/intern").settings("submodules: true\n");
    unreachable_submodule(&team, "permissions/intern");
    is_held(&member, "submodule `permissions/intern`");
    agent_refuses(&member, "submodule `permissions/intern`");
    team.member(&["claude"]).join(&["--role", "ops"]).ok();
}

fn unreachable_submodule(team: &Team, path: &str) {
    let url = team.root.join("gone.git");
    let modules = format!("[submodule \"a\"]\n\tpath = {path}\n\turl = {}\n", url.display());
    team.write(".gitmodules", modules).git(&["add", "--all"]);
    std::fs::create_dir_all(team.work.join(path)).unwrap();
    let entry = format!("160000,{},{path}", "1".repeat(40));
    team.git(&["update-index", "--add", "--cacheinfo", &entry]);
    team.push();
}

#[test]
fn a_misplaced_key_of_the_team_delivers_nothing_that_it_was_to_stop() {
    let team = Team::with(&[]);
    let member = team.member(&["claude"]).with("SHELL", "/bin/bash").joined();
    team.settings("injectShellProfile: false\nallowedCommands: [npx]\n")
        .write("env/env.yaml", "variables: [{key: REGION, value: north}]\n")
        .write("mcp/mcp.yaml", SERVERS)
        .write("rules/a.md", "---\ntargets: [cursor]\n---\nA.\n")
        .push();
    is_held(&member, "`injectShellProfile` is unknown");
    review_fails(&team, "sharing: {env: {injectShellProfile: false}}");
}

#[test]
fn a_slip_in_the_members_config_takes_the_cautious_meaning() {
    let team = Team::with(&[]);
    let member = team.member(&["claude", "codex"]).joined();
    let config = member.read(CONFIG);
    member.append(CONFIG, "approval: executables\ndisabledAgents: [claude-code]\n");
    team.write("hooks/hooks.yaml", HOOKS).write("skills/a/SKILL.md", skill("a", "A.")).push();
    member.run(&["pull", "--silent"]).ok();
    assert!(member.read(NOTE).contains("new team code waits for you"));
    assert!(member.read(NOTE).contains("`approval` is unknown"));
    assert!(!member.has("~/.claude/skills/a") && member.has("~/.codex/skills/a"));
    member.run(&["doctor"]).exits(1).says("Did you mean `approvals`?").says("Write `claude`.");

    member.write(CONFIG, config + "disabled_agents: [claude]\n");
    member.run(&["pull", "--silent"]).exits(1).says("disabledAgents");
    assert!(!member.has("~/.claude/skills/a"));
}
