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
