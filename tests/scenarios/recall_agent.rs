//! The built-in recall agent and its rule: who gets them, and what replaces them.

use serde_json::{Value, json};

use crate::support::{Member, Team, assert_same};

const AGENT: &str = "~/.claude/agents/teamai-recall.md";
const RULE: &str = "~/.claude/rules/teamai-recall.md";
const ON: &str = "sharing: {recall: {enabled: true}}\n";
const BUILT_IN: &str = "You look up what this team already knows";
const ROLES: &str = "version: 1\nroles:\n  - {id: web, resources: {agents: [web]}}\n  - {id: ops, resources: {agents: [ops]}}\n";

fn team(settings: &str) -> Team {
    let team = Team::with(&[("docs/codebase.md", "# Repos\n")]);
    if !settings.is_empty() {
        team.settings(settings).push();
    }
    team
}

fn own(text: &str) -> String {
    format!("name: teamai-recall\ndescription: Ours\ninstructions: {text}, search first\n")
}

fn status(member: &Member) -> Value {
    member.run(&["recall", "status", "--json"]).ok().json()
}

fn decided(member: &Member) -> String {
    let status = status(member);
    format!("{} {}", status["enabled"], status["decided_by"].as_str().unwrap())
}

#[test]
fn the_agent_is_delivered_and_each_command_knows_it() {
    let team = team(ON);
    let member = team.member(&["claude", "pi"]).joined();
    assert!(member.read(AGENT).contains(BUILT_IN) && member.has("~/.teamai/docs/codebase.md"));
    assert_eq!(member.changes(), [""; 0]);

    (member.run(&["recall", "status"]).ok())
        .says("Recall is on, by the team's `sharing.recall.enabled`")
        .says("agent.teamai-recall: built in")
        .says("not in: pi (has no subagents)");
    member.run(&["why", "agent.teamai-recall"]).ok().says("(built in): recall is on");
    member.run(&["list", "rules"]).ok().says("rule.teamai-recall");
    member.run(&["graph"]).ok().says("agent.teamai-recall");
}

#[test]
fn enable_and_disable_apply_only_recall_and_leave_no_trace() {
    let team = team("");
    let member = team.member(&["claude", "codex", "opencode"]).joined();
    assert_eq!(decided(&member), "false default");
    member.run(&["why", "rule.teamai-recall"]).ok().says("recall is off in this team");
    member.run(&["graph"]).ok().omits("teamai-recall");
    team.write("agents/other.yaml", "name: other\n").write("docs/new.md", "New\n").push();
    member.run(&["plan"]).exits(1);
    member.run(&["recall", "enable", "--dry-run"]).ok();
    assert_eq!(decided(&member), "false default");
    member.run(&["recall", "disable"]).ok();
    let before = member.tree().delivered();

    member.run(&["recall", "enable", "--dry-run"]).ok().says("agent.teamai-recall");
    assert!(!member.has(AGENT) && decided(&member) == "false config");
    let plan = member.run(&["recall", "enable", "--json"]).ok().json();
    assert!(plan.to_string().contains("rule.teamai-recall"));
    assert!(member.has(AGENT) && member.has(RULE) && !member.has("~/.teamai/docs/new.md"));
    assert!(member.read("~/.config/opencode/opencode.json").contains("rules"));
    assert_eq!(decided(&member), "true config");
    assert_eq!(status(&member)["agent"]["tools"], json!(["claude", "codex", "opencode"]));

    member.run(&["recall", "disable"]).ok();
    assert_same(&before, &member.tree().delivered(), "disabled");
    member.run(&["recall", "enable"]).ok();
    member.run(&["undo", "--yes"]).ok();
    assert!(!member.has(AGENT) && !member.has(RULE) && decided(&member) == "true config");
}

#[test]
fn the_variable_beats_the_member_who_beats_the_team() {
    let team = team(ON);
    let member = team.member(&["claude"]).joined();
    member.run(&["recall", "disable"]).ok();
    member.pull();
    assert!(!member.has(AGENT) && !member.has(RULE));
    let project = member.in_project("app").joined();
    assert_eq!(decided(&project), "false user_config");
    project.run(&["recall", "enable"]).ok();
    assert!(project.has(&AGENT[2..]) && !member.has(AGENT));

    let forced = project.with("TEAMAI_RECALL_DISABLED", "1");
    assert_eq!(decided(&forced), "false environment");
    forced.run(&["recall", "enable"]).ok().says("TEAMAI_RECALL_DISABLED is set");
    assert!(!project.has(&AGENT[2..]));
}

#[test]
fn a_config_that_already_says_so_gets_it_at_the_next_pull() {
    let team = team("");
    let member = team.member(&["claude"]);
    member.write("~/.teamai/config.yaml", "recallEnabled: true\n");
    let before = member.tree().delivered();
    member.join(&["--no-apply"]).ok();
    member.run(&["pull", "--silent"]).ok();
    assert!(member.has(AGENT) && member.has(RULE));
    member.run(&["uninstall", "--force"]).ok();
    assert_same(&before, &member.tree().delivered(), "uninstalled");
}

#[test]
fn a_teams_agent_replaces_it_and_a_broken_one_holds() {
    let team = team(ON);
    team.write("manifest/roles.yaml", ROLES);
    team.write("agents/web/teamai-recall.yaml", own("For web")).push();
    let [web, ops] = ["web", "ops"].map(|role| {
        let member = team.member(&["claude"]);
        member.join(&["--role", role]).ok();
        member
    });
    let has = |member: &Member, text: &str| assert!(member.read(AGENT).contains(text), "{text}");
    has(&web, "For web");
    has(&ops, BUILT_IN);
    assert_eq!(status(&web)["agent"]["source"]["path"], "agents/web/teamai-recall.yaml");

    team.write("agents/teamai-recall.yaml", own("For all")).push();
    for (member, text) in [(&web, "For web"), (&ops, "For all")] {
        member.pull();
        has(member, text);
    }
    team.write("agents/teamai-recall.yaml", "name: [").push();
    ops.run(&["pull"]).exits(1).says("agents/teamai-recall.yaml");
    has(&ops, "For all");
    ops.run(&["recall", "status"]).exits(1).says("held as it was delivered");

    team.remove("agents/teamai-recall.yaml")
        .write("agents/web/teamai-recall.yaml", "name: [")
        .push();
    ops.pull();
    has(&ops, BUILT_IN);
    web.run(&["pull"]).exits(1);
    has(&web, "For web");
    web.run(&["recall", "disable"]).ok().says("you turned recall off");
    web.pull();
    assert!(!web.has(AGENT) && !web.has(RULE));
}

#[test]
fn an_edit_is_kept_and_never_offered_to_the_team() {
    let team = team(ON);
    let member = team.member(&["claude"]).joined();
    for path in [AGENT, RULE] {
        member.append(path, "Mine.\n");
    }
    member.pull();
    member.run(&["push", "--dry-run"]).ok().says("it is built in").omits("rules/teamai-recall.md");
    member.run(&["import", "--into", "../new", "--dry-run"]).omits("agents/teamai-recall");
    member.run(&["remove", "agents", "teamai-recall", "--force"]).says("the team has no agent");
    member.run(&["recall", "disable"]).ok();
    member.run(&["push", "--dry-run"]).ok().omits("agents/teamai-recall.yaml");
    assert!([AGENT, RULE].iter().all(|path| member.read(path).ends_with("Mine.\n")));
}

#[test]
fn a_lost_ledger_adopts_both() {
    let team = team(ON);
    let member = team.member(&["claude"]).joined();
    std::fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap();
    member.pull();
    member.run(&["recall", "disable"]).ok();
    assert!(!member.has(AGENT) && !member.has(RULE));
}

#[test]
fn a_tool_that_reads_anothers_file_gets_no_second_rule() {
    let team = team(ON);
    let project = team.member(&["claude", "copilot"]).in_project("app").joined();
    assert!(project.has(&RULE[2..]) && !project.has(".github/instructions"));
    assert_eq!(status(&project)["rule"]["tools"], json!(["claude", "copilot"]));
    project.run(&["doctor"]).omits("twice");
    project.run(&["uninstall", "--agent", "claude", "--force"]).ok();
    project.pull();
    assert!(project.has(".github/instructions/teamai-recall.instructions.md"));
}

#[test]
fn a_project_does_not_repeat_the_user_scopes_rule() {
    for flags in [&[][..], &["--inherit-user-scope"]] {
        let team = team("");
        let member = team.member(&["claude"]).joined();
        let project = member.in_project("app");
        project.join(flags).ok();
        team.settings(ON).push();
        if flags.is_empty() {
            member.pull();
        }
        project.pull();
        assert!(member.has(RULE) && !project.has(&RULE[2..]) && project.has(&AGENT[2..]));
        assert_eq!(project.changes(), [""; 0]);
        project.run(&["recall", "status"]).ok().says("already loads it from your user scope");

        project.run(&["recall", "enable"]).ok();
        member.run(&["recall", "disable"]).ok();
        project.pull();
        assert!(!member.has(RULE) && project.has(&RULE[2..]));
    }
}

#[test]
fn the_pull_request_plan_says_who_gets_it_and_what_it_costs() {
    let team = team("");
    let (member, repo) = (team.member(&[]), team.git(&["rev-parse", "--show-toplevel"]));
    let changes = || -> Vec<String> {
        let run = member.run(&["plan", "--base", "HEAD", "--repo", repo.trim(), "--json"]);
        let plan = run.ok().json();
        assert_eq!(plan["unreached"], json!([]));
        let line = |change: &Value| {
            let [action, resource, detail] =
                ["action", "resource", "detail"].map(|key| change[key].as_str().unwrap());
            let cost = change["context_tokens"].as_i64().unwrap().signum();
            format!("{action} {resource} {cost}: {detail}")
        };
        let mut lines: Vec<_> = plan["changes"].as_array().unwrap().iter().map(line).collect();
        lines.retain(|line| !line.contains("setting."));
        lines.sort();
        lines
    };
    team.settings(ON);
    assert_eq!(
        changes(),
        ["agent", "rule"].map(|kind| format!("create {kind}.teamai-recall 1: recall is turned on"))
    );
    team.push();
    team.write("agents/teamai-recall.yaml", own("Ours"));
    let replaces = "`agents/teamai-recall.yaml` replaces the built-in one";
    assert_eq!(changes(), [format!("update agent.teamai-recall -1: {replaces}")]);
    team.push();
    team.settings("");
    assert_eq!(
        changes(),
        ["agent", "rule"]
            .map(|kind| format!("delete {kind}.teamai-recall -1: recall is turned off"))
    );
    team.remove("agents/teamai-recall.yaml").push();
    team.write("agents/teamai-recall.yaml", own("Ours"));
    assert_eq!(
        changes(),
        [format!("update agent.teamai-recall 0: {replaces}; only for members who turn recall on")]
    );
}
