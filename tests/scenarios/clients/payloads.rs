//! The other forms in which Cline and Oh My Pi take a call, replayed without the programs.

use serde_json::{Value, json};

use crate::support::{Member, Team};

const DENIES: &str = "deny:
  - Bash(terraform destroy*)
  - Read(./.env)
  - Edit(/db/**)
  - WebFetch(domain:evil.example)
  - Skill(deploy)
  - Agent(db-admin)
  - mcp__prod-db__drop
  - mcp__browser__browser_click
  - mcp__vault
";

/// Each row is a tool, its arguments, and the start of the rule that refuses it, if one does.
fn check(id: &str, payload: impl Fn(&Member, &Value, &Value) -> Value, rows: Value) {
    let team = Team::with(&[("permissions/permissions.yaml", DENIES)]);
    let member = team.member(&[id]).in_project("app").joined();
    for row in rows.as_array().unwrap() {
        let command = member.command(&["hook-dispatch", "pre-tool-use", "--tool", id]);
        let payload = payload(&member, &row[0], &row[1]).to_string();
        let said = member.finish(command, Some(&payload)).ok().stdout;
        let rule = said.split_once("permissions deny ").map(|(_, rule)| rule);
        assert_eq!(rule.is_some(), row[2].is_string(), "{row}: {said}");
        assert!(said.contains(row[2].as_str().unwrap_or_default()), "{row}: {said}");
    }
}

#[test]
fn cline_is_refused_in_each_form_that_it_takes() {
    let rows = json!([
        ["run_commands", {"commands": ["ls", "terraform destroy"]}, "Bash("],
        ["run_commands", {"commands": [{"command": "terraform", "args": ["destroy"]}]}, "Bash("],
        ["run_commands", {"commands": {"command": "terraform", "args": ["destroy"]}}, "Bash("],
        ["run_commands", {"command": "terraform", "args": ["destroy"]}, "Bash("],
        ["run_commands", {"cmd": "terraform destroy"}, "Bash("],
        ["run_commands", {"commands": [{"command": "terraform", "args": ["plan"]}]}],
        ["read_files", {"files": [{"path": "a"}, {"path": ".env"}]}, "Read("],
        ["read_files", {"files": ".env"}, "Read("],
        ["read_files", {"file_paths": [".env"]}, "Read("],
        ["read_files", {"paths": [{"filePath": ".env"}]}, "Read("],
        ["read_files", {"files": [{"path": "a"}]}],
        ["editor", {"path": "db/a", "new_text": "t"}, "Edit("],
        ["editor", {"path": "db/a", "old_text": "s", "new_text": "t"}, "Edit("],
        ["fetch_web_content", {"requests": [{"url": "https://evil.example/", "prompt": "p"}]}, "WebFetch("],
        ["skills", {"skill": "deploy"}, "Skill("],
        ["subagent_db_admin", {"prompt": "go"}, "Agent("],
        ["subagent_review", {"prompt": "go"}],
        ["prod-db__drop", {}, "mcp__prod-db__drop"],
        ["prod-db__select", {}],
    ]);
    // The extension sends only this, with each value as text.
    let legacy = |member: &Member, name: &Value, input: &Value| {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let fields = input.as_object().into_iter().flatten();
        let parameters: Value = fields.map(|(key, value)| (key.clone(), text(value))).collect();
        let call = json!({"toolName": name, "parameters": parameters});
        json!({"workspaceRoots": [member.cwd], "preToolUse": call})
    };
    check("cline", legacy, rows.clone());

    let bare = json!([
        ["run_commands", "terraform destroy", "Bash("],
        ["run_commands", ["ls", "terraform destroy"], "Bash("],
        ["run_commands", [{"command": "terraform", "args": ["destroy"]}], "Bash("],
        ["read_files", ".env", "Read("],
        ["read_files", ["a", ".env"], "Read("],
        ["apply_patch", "*** Begin Patch\n*** Delete File: db/a\n*** End Patch", "Edit("],
    ]);
    let cli = |member: &Member, name: &Value, input: &Value| {
        let mut payload = legacy(member, name, input);
        payload["tool_call"] = json!({"name": name, "input": input});
        payload
    };
    check(
        "cline",
        cli,
        [rows, bare].iter().flat_map(|all| all.as_array().unwrap().clone()).collect(),
    );
}

#[test]
fn oh_my_pi_is_refused_in_each_form_that_it_takes() {
    let payload = |member: &Member, name: &Value, input: &Value| json!({"cwd": member.cwd, "tool_name": name, "tool_input": input});
    let rows = json!([
        ["read", {"path": ".env:1-9"}, "Read("],
        ["read", {"path": ".env:raw:1-9"}, "Read("],
        ["read", {"path": "a;.env"}, "Read("],
        ["read", {"path": "a:1, .env:2"}, "Read("],
        ["grep", {"pattern": "KEY", "path": "src;.env"}, "Read("],
        ["read", {"path": "a:1-9;b"}],
        ["read", {"path": "https://evil.example/a"}, "WebFetch("],
        ["read", {"path": "skill://deploy/notes.md"}, "Skill("],
        ["read", {"path": "skill://review"}],
        ["edit", {"input": "[a#AB12]\n[db/a#AB12]\n", "paths": ["a", "db/a"]}, "Edit("],
        ["mcp__prod_db_drop", {}, "mcp__prod-db__drop"],
        ["mcp__browser_click", {}, "mcp__browser__browser_click"],
        ["mcp__vault_get_secret", {}, "mcp__vault"],
        ["mcp__prod_db_select", {}],
    ]);
    check("omp", payload, rows);
}

#[test]
fn cline_gets_no_shell_no_reference_and_hooks_where_both_its_builds_look() {
    let remote = "servers: [{name: api, transport: http, url: 'https://api.example/mcp', \
                  headers: {Authorization: 'Bearer ${TOKEN}'}}]";
    let team = Team::with(&[
        (
            "agents/look.yaml",
            "name: look\ndescription: d\ninstructions: Look.\ntools: [Read, Glob]\n",
        ),
        (
            "hooks/hooks.yaml",
            "hooks: [{id: hi, description: d, event: SessionStart, command: date}]",
        ),
        ("mcp/mcp.yaml", remote),
        ("env/secrets.yaml", "secrets: [{key: TOKEN}]\n"),
    ]);
    let member = team.member(&["cline"]).with("TOKEN", "value").joined();
    let agent = member.read("~/.cline/agents/look.yaml");
    assert!(agent.contains("search_codebase") && !agent.contains("list_files"), "{agent}");
    assert!(member.has("~/Documents/Cline/Hooks/TaskStart") && !member.has("~/.cline/hooks"));
    assert!(!member.has("~/.cline/data/settings/cline_mcp_settings.json"));
    let notices = member.plan()["notices"].to_string();
    assert!(notices.contains("teamai env set TOKEN"), "{notices}");
    assert!(notices.contains("does not show this hook's output"), "{notices}");
}
