//! `teamai tools`, and the page of the manual that is generated from the providers.

use std::path::Path;

use serde_json::{Value, json};
use teamai_providers::PROVIDERS;

use crate::support::{Team, assert_same, skill};

fn tool<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["id"] == id).unwrap()
}

#[test]
fn without_a_team_it_lists_what_is_installed_and_writes_nothing() {
    let team = Team::empty();
    let member = team.member(&["claude"]);
    let member = member.with("CODEX_HOME", member.path("~/nowhere"));
    let before = member.tree();
    let output = member.run(&["tools"]).ok().says("Installed\n  claude  ~/.claude  skills, rules");
    let output = output.says("codex: no ~/nowhere (from CODEX_HOME)").says("teamai init REPO");
    assert!(output.stdout.lines().count() < 15, "{output}");
    member.run(&["tools", "kiro"]).ok().says("KIRO_HOME").says("~/.kiro/steering/NAME.md");
    member.run(&["tools", "claud"]).exits(1).says("Did you mean `claude`?");
    let report = member.run(&["tools", "--json"]).ok().json();
    assert_eq!(report["tools"].as_array().unwrap().len(), PROVIDERS.len());
    assert_eq!(
        (&report["scope"], &tool(&report, "claude")["state"]),
        (&json!(null), &json!("installed"))
    );
    assert_same(&before, &member.tree(), "tools");
}

#[test]
fn it_says_why_each_tool_is_active_or_not() {
    let team = Team::with(&[("skills/deploy/SKILL.md", &skill("deploy", "Go."))]);
    team.settings("toolPaths:\n  claude: {skills: .claude/skills}\n  codex: {}\n").push();
    let member = team.member(&["codex", "cursor"]);
    let member = member.with("CLAUDE_CONFIG_DIR", &member.at("~/work").cwd).joined();
    member.append("~/.teamai/config.yaml", "disabledAgents: [codex]\n");
    (member.run(&["tools"]).ok())
        .says("Active\n  claude  ~/work (from CLAUDE_CONFIG_DIR)  1 skill\n")
        .says("disabledAgents lists it, in ~/.teamai/config.yaml")
        .says("cursor  ~/.cursor  toolPaths in teamai.yaml leaves it out");
    let report = member.run(&["tools", "--json"]).ok().json();
    let states = ["claude", "codex", "cursor", "zed"].map(|id| tool(&report, id)["state"].clone());
    assert_eq!(states, ["active", "turned_off", "left_out", "not_installed"]);
    assert_eq!(tool(&report, "claude")["moved_by"], json!(["CLAUDE_CONFIG_DIR"]));
}

#[test]
fn every_place_that_it_names_is_where_a_pull_writes() {
    let team = Team::with(&[
        ("skills/two/SKILL.md", &skill("two", "Go.")),
        ("commands/one.md", "---\ndescription: d\n---\nGo.\n"),
        ("permissions/permissions.yaml", "deny: ['Bash(rm *)']\n"),
        ("rules/one.md", "Rule.\n"),
        ("claudemd/one.md", "Text.\n"),
        ("agents/one.yaml", "name: one\ndescription: d\ninstructions: i\n"),
        ("mcp/mcp.yaml", "servers: [{name: one, transport: stdio, command: c}]\n"),
        ("hooks/hooks.yaml", "hooks: [{id: one, description: d, event: PreToolUse, command: c}]\n"),
    ]);
    let ids: Vec<&str> = PROVIDERS.iter().map(|tool| tool.id()).collect();
    for member in [team.member(&ids), team.member(&ids).in_project("app")] {
        member.at("~/Documents/Cline/Hooks");
        let member = member.joined();
        let report = member.run(&["tools", "--json"]).ok().json();
        let active = report["tools"].as_array().unwrap().iter().filter(|t| t["active"] == true);
        let routes = active.flat_map(|tool| tool["receives"].as_array().unwrap());
        let paths = routes
            .filter(|r| r["count"] != 0 && r["kind"] != "skill")
            .flat_map(|r| r["paths"].as_array().unwrap());
        let paths: Vec<String> =
            paths.map(|p| p.as_str().unwrap().replace("NAME", "one")).collect();
        let skills = report["tools"].as_array().unwrap().iter().map(|tool| &tool["receives"][0]);
        let skills = skills.filter(|route| route["count"] == 1).map(|route| &route["paths"][0]);
        let skills = skills.map(|path| path.as_str().unwrap().replace("NAME", "two"));
        let paths: Vec<String> = paths.into_iter().chain(skills).collect();
        assert!(paths.len() > 100);
        paths.iter().for_each(|path| assert!(Path::new(path).is_file(), "{path}"));
    }
}
