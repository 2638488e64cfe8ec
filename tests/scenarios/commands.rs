//! The commands that report, and `mcp`.

use serde_json::json;

use crate::contract::full_team;
use crate::support::{Team, assert_same, skill};

const REPORTS: &[&[&str]] = &[
    &["status"],
    &["status", "--all"],
    &["list"],
    &["why", "deploy"],
    &["graph"],
    &["roles"],
    &["projects"],
    &["tags"],
    &["skill"],
    &["skill", "show", "deploy"],
    &["skill", "exclude"],
    &["hooks"],
    &["mcp"],
];

const SERVERS: &str = "servers:
- {name: fmt, transport: stdio, command: fmt}
- {name: events, transport: sse, url: 'https://example.com/sse'}\n";

#[test]
fn every_report_has_versioned_json_and_changes_nothing() {
    let team = full_team();
    let member = team.member(&["claude"]);
    member.run(&["status"]).exits(1).says("no team is set up here");

    member.join(&["--no-apply"]).ok();
    let before = member.tree().delivered();
    for command in REPORTS {
        let report = member.run(&[command, &["--json", "--dry-run"][..]].concat()).ok().json();
        assert_eq!(report["format_version"], 1, "{command:?}");
        assert_ne!(member.run(command).ok().stdout, "", "{command:?}");
    }
    assert_same(&before, &member.tree().delivered(), "reports");
}

#[test]
fn wrong_usage_exits_1_and_pending_changes_exit_2_on_request() {
    let team = full_team();
    let member = team.member(&["claude"]);
    assert_eq!(member.run(&["nope"]).exits(1).stdout, "");
    member.run(&["--version"]).ok();
    member.join(&["--no-apply"]).ok();
    member.run(&["plan", "--detailed-exitcode"]).exits(2);
    member.run(&["apply"]).exits(2).says("--yes");
    member.pull();
    member.run(&["plan", "--detailed-exitcode"]).ok().says("No changes.");
}

#[test]
fn status_tells_what_is_pending_edited_and_only_yours() {
    let team = full_team();
    let member = team.member(&["claude"]).joined();
    member.run(&["status"]).ok().says("Scope:         user, in ~\n").says("Pending:       nothing");
    member.append(".claude/rules/errors.md", "Mine.\n");
    member.write(".claude/skills/mine/SKILL.md", skill("mine", "Mine."));
    team.write("rules/new.md", "New.\n").push();
    member.run(&["plan"]).ok();

    member.run(&["status"]).ok().says("COMMIT; COMMIT is fetched").says("1 to add");
    let report = member.run(&["status", "--json"]).ok().json();
    assert_eq!(
        [&report["kept"], &report["own"]],
        [&json!(["rule.errors"]), &json!(["skill.mine"])]
    );
    assert_eq!([&report["counts"]["rule"], &report["username"]], [&json!(3), &json!("ana")]);
}

#[test]
fn list_filters_and_masks() {
    let team = full_team();
    team.write("env/env.yaml", "variables: [{key: URL, value: 'https://example.com'}, {key: N, value: abc}, {key: BOTH, value: hidden}]")
        .write("env/secrets.yaml", "secrets: [{key: BOTH}]")
        .write("agents/only.yaml", "name: only\ndescription: d\ninstructions: i\ntargets: [claude]\n")
        .push();
    let member = team.member(&["claude", "codex"]).joined();
    member.write(".codex/skills/mine/SKILL.md", skill("mine", "Mine."));

    member
        .run(&["list", "env"])
        .ok()
        .says("env.N    ****\n")
        .says("env.URL  ht****\n")
        .omits("env.BOTH");
    member
        .run(&["list", "env", "--reveal", "--json"])
        .ok()
        .says("https://example.com")
        .omits("hidden");
    member.run(&["list", "agents", "--agent", "codex"]).ok().says("agent.lint").omits("agent.only");
    member.run(&["list", "skills"]).ok().says("Your own\n  skill.mine  codex").omits("rule.");
    member.run(&["list", "--source", "repo"]).ok().omits("skill.mine");
    member.run(&["list", "--source", "local"]).ok().says("skill.deploy  ").omits("hook.");
    member
        .run(&["skill", "show", "deploy"])
        .ok()
        .says("The deploy skill")
        .says("~/.codex/skills/deploy");
}

#[test]
fn mcp_inject_and_remove_touch_only_the_teams_servers() {
    let team = Team::with(&[("mcp/mcp.yaml", SERVERS), ("rules/a.md", "One.\n")]);
    team.settings("sharing: {mcp: {autoApply: false}}\n").push();
    let member = team.member(&["codex", "cursor"]);
    let mine = "{\n  // mine\n  \"mcpServers\": {\"own\": {\"command\": \"own\"}}\n}\n";
    member.write(".cursor/mcp.json", mine);
    member.join(&[]).ok().says("run `teamai mcp inject`");
    member.run(&["mcp", "inject", "--dry-run"]).ok().says("+ mcp.fmt");
    assert_eq!(member.read(".cursor/mcp.json"), mine);

    assert_eq!(member.run(&["mcp", "inject", "--json"]).ok().json()["summary"]["add"], 2);
    member
        .run(&["mcp", "list"])
        .ok()
        .says("      in: cursor\n      not in: codex (has no sse transport)\n");
    member.run(&["mcp", "remove"]).ok();
    assert_eq!(member.read(".cursor/mcp.json"), mine);
    assert!(member.has(".cursor/rules/a.mdc"));
}

#[test]
fn a_server_of_the_members_own_is_replaced_only_by_force() {
    let team = Team::with(&[("mcp/mcp.yaml", SERVERS)]);
    let member = team.member(&["cursor"]);
    member.write(".cursor/mcp.json", r#"{"mcpServers": {"fmt": {"command": "mine"}}}"#);
    let command = || member.json(".cursor/mcp.json")["mcpServers"]["fmt"]["command"].clone();
    member.join(&[]).ok();
    member.run(&["mcp", "inject"]).ok();
    member.run(&["mcp"]).ok().says("kept in: cursor (you have your own of this name)");
    assert_eq!(command(), "mine");
    member.run(&["mcp", "inject", "--force"]).ok().says("is saved as");
    assert_eq!(command(), "fmt");
}

#[test]
fn a_config_that_does_not_parse_fails_mcp_commands_until_it_is_mended() {
    let team = Team::with(&[("mcp/mcp.yaml", SERVERS)]);
    let member = team.member(&["codex", "cursor"]).joined();
    let good = member.read(".codex/config.toml");
    member.write(".codex/config.toml", "[broken");
    for command in ["inject", "remove"] {
        member.run(&["mcp", command, "--dry-run"]).exits(1).says("~/.codex/config.toml:1");
        member.run(&["mcp", command]).exits(1).says("Incomplete");
    }
    assert_eq!(member.read(".codex/config.toml"), "[broken");
    assert!(!member.has(".cursor/mcp.json"));

    member.write(".codex/config.toml", format!("\u{feff}{good}"));
    member.run(&["mcp", "remove"]).ok();
    assert!(!member.read(".codex/config.toml").contains("mcp_servers"));
}

#[test]
fn the_teams_policy_and_a_missing_program_skip_a_server() {
    let needy = "- {name: needy, transport: stdio, command: ok, requires: [no-such-program]}\n";
    let team = Team::with(&[("mcp/mcp.yaml", &format!("{SERVERS}{needy}"))]);
    team.settings("sharing: {mcp: {allowedCommands: [ok], allowedHosts: ['*.example.org']}}\n")
        .push();
    let member = team.member(&["cursor"]).joined();
    member
        .run(&["mcp"])
        .ok()
        .says("allowedCommands")
        .says("allowedHosts")
        .says("needs `no-such-program`");
    assert!(!member.has(".cursor/mcp.json"));
}
