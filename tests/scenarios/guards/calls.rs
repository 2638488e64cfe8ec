//! A call is judged by what it does, whatever the tool calls it.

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

fn joined(rules: &str, tools: &[&str]) -> (Team, Member) {
    let team = Team::with(&[(FILE, rules)]);
    let member = team.member(tools);
    // Beside Antigravity, the folder alone is no sign of Gemini CLI.
    if tools.contains(&"gemini") {
        member.write("~/.gemini/settings.json", "{}\n");
    }
    (team, member.in_project("app").joined())
}

fn send(member: &Member, tool: &str, payload: &Value) -> Output {
    // Kiro's calls count only if they come through teamai's own link.
    let mut command = member.program(member.path("~/.teamai/bin/teamai").to_str().unwrap());
    command.args(["hook-dispatch", "pre-tool-use", "--tool", tool]);
    member.finish(command, Some(&payload.to_string()))
}

fn call(member: &Member, tool: &str, name: &str, input: &Value) -> Output {
    let root = &member.cwd;
    let payload = match tool {
        "agy" => json!({"workspacePaths": [root], "toolCall": {"name": name, "args": input}}),
        "cursor" => json!({"workspace_roots": [root], "tool_name": name, "tool_input": input}),
        _ => json!({"cwd": root, "tool_name": name, "tool_input": input}),
    };
    send(member, tool, &payload)
}

/// Each row is a tool, its name for a call, the arguments, and a word of the rule that refuses it.
/// A call with no such word must pass.
fn check(member: &Member, rows: Value) {
    for row in rows.as_array().unwrap() {
        let text = |at: usize| row[at].as_str().unwrap();
        let output = call(member, text(0), text(1), &row[2]);
        let said = output.stdout + &output.stderr;
        match row[3].as_str() {
            Some(rule) => assert!(said.contains("deny ") && said.contains(rule), "{row}: {said}"),
            None => assert_eq!((output.code, said.as_str()), (0, ""), "{row}"),
        }
    }
}

#[test]
fn an_unknown_tool_is_judged_by_its_arguments() {
    let (_team, member) = joined(RULES, &["pi", "claude", "opencode"]);
    let url = format!("file://{}/%2Eenv", member.cwd.display());
    let patch = "*** Begin Patch\n*** Delete File: db/a\n*** End Patch";
    check(
        &member,
        json!([
            ["pi", "spawn", {"job": {"cmd": "cd x && terraform destroy"}}, "Bash("],
            ["pi", "batch", {"commands": ["ls", {"command": "terraform", "args": ["destroy"]}]}, "Bash("],
            ["pi", "batch", {"commands": "[\"terraform destroy\"]"}, "Bash("],
            ["pi", "spawn", {"argv": ["sh", "-c", "echo 'a'; terraform destroy"]}, "Bash("],
            ["pi", "spawn", {"command": "rm a", "working_directory": "db"}, "Edit("],
            ["pi", "write_stdin", {"chars": "terraform destroy\n"}, "Bash("],
            ["pi", "slurp", {"files": [{"path": "a"}, {"path": ".env"}]}, "Read("],
            ["pi", "browse", {"uri": url}, "Read("],
            ["pi", "stamp", {"targetFile": "db/a.sql"}, "Edit("],
            ["pi", "copy_path", {"source": "a", "destination": "db/a"}, "Edit("],
            ["pi", "text_editor", {"command": "create", "path": "db/a"}, "Edit("],
            ["pi", "mend", {"patch": patch}, "Edit("],
            ["pi", "grab", {"requests": [{"url": "https://EVIL.example:8/a"}]}, "WebFetch("],
            ["pi", "git__force_push", {}, "mcp__git"],
            ["pi", "relay", {"server_name": "git", "tool_name": "force_push"}, "mcp__git"],
            ["pi", "mcp__files__read_text", {"path": ".env"}, "Read("],
            ["claude", "Monitor", {"command": "terraform destroy"}, "Bash("],
            ["opencode", "run_job", {"command": "terraform destroy"}, "Bash("],

            ["pi", "spawn", {"command": "echo", "args": ["a; terraform destroy"]}],
            ["pi", "remember", {"text": "terraform destroy", "title": ".env", "about": "https://evil.example"}],
            ["pi", "save_note", {"content": "{\"command\": \"terraform destroy\"}"}],
            ["pi", "organize", {"todos": [{"command": "terraform destroy", "file": ".env"}]}],
            ["pi", "send_mail", {"to": ".env", "source": "db/a"}],
            ["pi", "list_dir", {"path": "db"}],
            ["pi", "copy_path", {"source": "db/a", "destination": "a"}],
            ["pi", "text_editor", {"command": "view", "path": "db/a"}],
            ["pi", "write", {"path": "a.json", "content": "x", "command": "terraform destroy"}],
            ["pi", "git__push", {}],
        ]),
    );
}

#[test]
fn a_rule_about_a_whole_tool_spares_a_servers_tool_with_a_like_argument() {
    let (_team, member) = joined("deny: [Bash, WebFetch]\n", &["pi"]);
    check(
        &member,
        json!([
            ["pi", "spawn", {"command": "ls"}, "Bash"],
            ["pi", "grab", {"url": "a.example"}, "WebFetch"],
            ["pi", "mcp__redis__send", {"command": "GET a"}],
            ["pi", "mcp__tracker__add_link", {"url": "https://a.example"}],
            ["pi", "text_editor", {"command": "view", "path": "a"}],
        ]),
    );
}

#[test]
fn each_tools_own_names_are_known() {
    let (_team, member) =
        joined(RULES, &["copilot", "cursor", "agy", "kiro", "gemini", "codex", "hermes"]);
    let edits = json!({"replacements": [{"filePath": "a"}, {"filePath": "db/a"}]});
    check(
        &member,
        json!([
            ["copilot", "run_in_terminal", {"command": "terraform destroy"}, "Bash("],
            ["copilot", "create_and_run_task", {"task": {"command": "terraform", "args": ["destroy"]}}, "Bash("],
            ["copilot", "read_file", {"filePath": ".env"}, "Read("],
            ["copilot", "replace_string_in_file", {"filePath": "db/a"}, "Edit("],
            ["copilot", "multi_replace_string_in_file", edits, "Edit("],
            ["copilot", "insert_edit_into_file", {"filePath": "db/a", "code": "a"}, "Edit("],
            ["copilot", "create_directory", {"dirPath": "db/a"}, "Edit("],
            ["copilot", "fetch_webpage", {"urls": ["https://a.example", "https://evil.example"]}, "WebFetch("],
            ["copilot", "mcp_git_force_push", {}, "mcp__git"],
            ["copilot", "mcp_prod-database_query", {}, "mcp__prod"],
            ["copilot", "mcp_my_git_server_force_push", {}, "mcp__git"],
            ["copilot", "mcp_prod_query", {}],
            ["copilot", "get_errors", {"filePaths": ["db/a"]}],
            ["cursor", "Delete", {"file_path": "db/a"}, "Edit("],
            ["cursor", "Fetch", {"url": "https://evil.example"}, "WebFetch("],
            ["cursor", "MCP:force_push", {}, "mcp__git"],
            ["cursor", "FetchMcpResource", {"server": "prod-database-main", "uri": "a:b"}, "mcp__prod"],
            ["cursor", "ReadLints", {"file_path": "db/a"}],
            ["agy", "call_mcp_tool", {"ServerName": "git", "ToolName": "force_push"}, "mcp__git"],
            ["agy", "call_mcp_tool", {"ServerName": "git", "ToolName": "log"}],
            ["agy", "run_command", {"CommandLine": "rm a", "Cwd": "db"}, "Edit("],
            ["kiro", "read_files", {"paths": ["a", ".env"]}, "Read("],
            ["kiro", "delete_file", {"targetFile": "db/a"}, "Edit("],
            ["kiro", "smart_relocate", {"sourcePath": "db/a", "destinationPath": "a"}, "Edit("],
            ["kiro", "smart_relocate", {"sourcePath": "a", "destinationPath": "db/a"}, "Edit("],
            ["gemini", "web_fetch", {"prompt": "Sum up https://evil.example, briefly"}, "WebFetch("],
            ["gemini", "read_many_files", {"include": [".env"]}, "Read("],
            ["gemini", "activate_skill", {"name": "deploy"}, "Skill("],
            ["codex", "shell", {"command": ["bash", "-lc", "terraform destroy"]}, "Bash("],
            ["codex", "mcp__prod_database_main__query", {}, "mcp__prod"],
            ["hermes", "web_extract", {"urls": ["https://evil.example"]}, "WebFetch("],
            ["hermes", "mcp_prod_database_main_query", {}, "mcp__prod"],
        ]),
    );
}

#[test]
fn a_search_or_a_glob_is_refused_if_it_would_show_a_denied_file() {
    let (_team, member) = joined(RULES, &["pi", "claude", "copilot", "codex"]);
    member.write(".env", "DB_URL=hush\n");
    member.write("src/a.ts", "DB_URL\n");
    check(
        &member,
        json!([
            ["pi", "grep", {"pattern": "DB_URL"}, "would take in .env"],
            ["pi", "text_search", {"regex": "DB_URL", "path": "."}, "Read("],
            ["copilot", "grep_search", {"query": "db_url"}, "Read("],
            ["claude", "Bash", {"command": "cat .e*"}, "Read("],
            ["codex", "shell", {"command": ["grep", "-r", "DB_URL", "."]}, "Read("],
            ["pi", "grep", {"pattern": "DB_URL", "path": "src"}],
            ["copilot", "grep_search", {"query": "DB_URL", "includePattern": "src/**"}],
            ["claude", "Grep", {"pattern": "TODO"}],
            ["codex", "shell", {"command": ["rg", "DB_URL"]}],
        ]),
    );
}

#[test]
fn vs_code_and_copilot_cli_each_find_the_refusal() {
    let (_team, member) = joined(RULES, &["copilot"]);
    let input = json!({"command": "terraform destroy"});
    let reply = call(&member, "copilot", "run_in_terminal", &input).ok().json();
    assert_eq!(reply["permissionDecision"], "deny");
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PreToolUse");
}

#[test]
fn cursor_reports_a_servers_tool_through_the_event_that_names_the_server() {
    let (_team, member) = joined(RULES, &["cursor"]);
    let hooks = &member.json("~/.cursor/hooks.json")["hooks"];
    assert_eq!(hooks["beforeMCPExecution"][0]["command"], hooks["preToolUse"][0]["command"]);
    assert_eq!(hooks["preToolUse"][0]["matcher"], "^(?!MCP:)");
    for (server, tool, refused) in [
        ("git", "force_push", true),
        ("user-git", "force_push", true),
        ("project-0-app-prod-database-main", "search", true),
        ("other", "force_push", false),
        ("other", "search", false),
    ] {
        // `command` is what starts the server.
        let payload = json!({
            "hook_event_name": "beforeMCPExecution", "workspace_roots": [member.cwd],
            "mcp_server_name": server, "tool_name": tool, "tool_input": "{}", "command": "cat .env",
        });
        let reply = send(&member, "cursor", &payload).ok().stdout.clone();
        assert_eq!(reply.contains(r#""permission":"deny""#), refused, "{server} {tool}");
    }
}

fn notices(member: &Member, resource: &str, tool: &str) -> String {
    let plan = member.plan();
    let about = |notice: &&Value| {
        notice["resource"] == resource && notice["tools"].as_array().unwrap().contains(&json!(tool))
    };
    let notices = plan["notices"].as_array().unwrap().iter().filter(about);
    notices.map(|notice| notice["message"].as_str().unwrap()).collect()
}

#[test]
fn an_ask_is_asked_or_else_refused() {
    let hooks = "hooks:\n- {id: tag, description: d, event: PreToolUse, command: '! grep -q next || exit 2'}\n";
    let rules = "ask: [Bash(npm publish *), Edit(/db/**)]\n";
    let team = Team::with(&[(FILE, rules), ("hooks/hooks.yaml", hooks)]);
    let tools = ["claude", "copilot", "pi", "codex", "roo"];
    let member = team.member(&tools).in_project("app").joined();
    let decision = |tool: &str, command: &str| {
        let output = call(&member, tool, "Bash", &json!({"command": command}));
        let reply: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let word = reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("pass");
        if output.code == 2 { "deny" } else { word }.to_owned()
    };
    // Codex has a rule of its own for the command, and none for the path.
    for (tool, command, path) in [
        ("claude", "ask", "ask"),
        ("copilot", "ask", "ask"),
        ("pi", "deny", "deny"),
        ("codex", "pass", "deny"),
    ] {
        let all = ["npm publish", "rm db/a", "npm test", "npm publish --tag next"];
        assert_eq!(all.map(|line| decision(tool, line)), [command, path, "pass", "deny"], "{tool}");
    }
    let said = |tool| notices(&member, "permission.ask.Bash(npm publish *)", tool);
    assert!(said("pi").contains("the call is refused") && said("roo").contains("is not enforced"));
    assert_eq!(said("copilot"), "");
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
