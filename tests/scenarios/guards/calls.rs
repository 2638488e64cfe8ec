//! Asks, and limits that must survive a pull, an uninstall or an import.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team};

const FILE: &str = "permissions/permissions.yaml";
const RULES: &str = "deny:
  - Bash(terraform destroy*)
  - Read(./.env)
  - Edit(/db/**)
  - WebFetch(domain:evil.example)
  - mcp__prod-database-main
  - mcp__git__force_push
  - Skill(deploy)
";

fn send(member: &Member, tool: &str, payload: &Value) -> Output {
    // Kiro's calls count only if they come through teamai's own link.
    let mut command = member.program(member.path("~/.teamai/bin/teamai").to_str().unwrap());
    command.args(["hook-dispatch", "pre-tool-use", "--tool", tool]);
    member.finish(command, Some(&payload.to_string()))
}

fn call(member: &Member, tool: &str, name: &str, input: &Value) -> Output {
    let payload = json!({"cwd": member.cwd, "tool_name": name, "tool_input": input});
    send(member, tool, &payload)
}

#[test]
fn an_ask_is_asked_or_else_refused() {
    let hooks = "hooks:\n- {id: tag, description: d, event: PreToolUse, command: '! grep -q next || exit 2'}\n";
    let rules = "ask: [Bash(npm publish *), Edit(/db/**)]\n";
    let team = Team::with(&[(FILE, rules), ("hooks/hooks.yaml", hooks)]);
    let tools = ["claude", "copilot", "pi", "codex"];
    let member = team.member(&tools).in_project("app").joined();
    let decision = |tool: &str, command: &str| {
        let output = call(&member, tool, "Bash", &json!({"command": command}));
        let reply: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let word = reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("pass");
        if output.code == 2 { "deny" } else { word }.to_owned()
    };
    // Codex has a rule of its own for the command, which it loads once it trusts the project.
    for (tool, command, path) in [
        ("claude", "ask", "ask"),
        ("copilot", "ask", "ask"),
        ("pi", "deny", "deny"),
        ("codex", "deny", "deny"),
    ] {
        let all = ["npm publish", "rm db/a", "npm test", "npm publish --tag next"];
        assert_eq!(all.map(|line| decision(tool, line)), [command, path, "pass", "deny"], "{tool}");
    }
}

#[test]
fn a_members_hook_keeps_its_place_and_so_its_trust_in_codex() {
    let (file, own) = ("~/.codex/hooks.json", json!({"type": "command", "command": "mine"}));
    let team = Team::with(&[(FILE, RULES)]);
    let member = team.member(&["codex"]).joined();
    let mut hooks = member.json(file);
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(json!({"hooks": [own]}));
    hooks["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    member.write(file, hooks.to_string());
    let stays = || {
        let hooks = &member.json(file)["hooks"];
        assert_eq!([&hooks["PreToolUse"][1]["hooks"][0], &hooks["Stop"][0]["hooks"][1]], [&own; 2]);
    };
    for rules in ["allow: [Read]\n", RULES] {
        team.write(FILE, rules).push();
        member.pull();
        stays();
        assert_eq!(member.changes(), [""; 0]);
    }
    assert!(member.read("~/.codex/config.toml").contains("pre_tool_use:2:0"));
    member.run(&["uninstall", "--force"]).ok();
    stays();
    assert!(!member.read(file).contains("teamai"));
}

#[test]
fn an_imported_agent_keeps_its_limit_or_stays_in_its_tool() {
    let team = Team::with(&[]);
    let member = team.member(&["claude", "codex", "cursor"]);
    let markdown = |limit: &str, text: &str| format!("---\ndescription: d\n{limit}\n---\n{text}\n");
    let toml = "description = 'd'\nsandbox_mode = 'read-only'\ndeveloper_instructions = 'One.'\n";
    member.write("~/.codex/agents/one.toml", toml);
    member.write("~/.cursor/agents/two.md", markdown("readonly: true", "Two."));
    member.write("~/.claude/agents/three.md", markdown("disallowedTools: Bash", "Three."));
    member.run(&["import", "--into", "team"]).ok();
    let agent = |name: &str| -> Value {
        serde_yaml::from_str(&member.read(&format!("team/agents/{name}.yaml"))).unwrap()
    };
    for name in ["one", "two"] {
        assert_eq!(agent(name)["tools"], json!(["Read", "Grep", "Glob", "WebSearch"]));
    }
    assert_eq!(agent("three")["targets"], json!(["claude"]));
}
