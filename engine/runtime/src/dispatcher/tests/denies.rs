//! A call is judged by what it does, whatever the tool calls it.

use super::*;

const RULES: &[&str] = &[
    "Bash(terraform destroy*)",
    "Read(./.env)",
    "Edit(/db/**)",
    "WebFetch(domain:evil.example)",
    "mcp__prod-database-main",
    "mcp__git__force_push",
    "Skill(deploy)",
];

/// A project in which these tools are under these denies.
fn joined(rules: &[&str], tools: &[&str]) -> Home {
    let home = Home::new();
    for tool in tools {
        write(&hooks_file(&join(&home), tool), json!({"format_version": 1, "deny": rules}));
    }
    home
}

fn send(home: &Home, tool: &str, payload: &Value) -> HookOutput {
    let request = Arguments::parse(&words(&format!("pre-tool-use --tool {tool}"))).unwrap();
    // Kiro's calls count only if they come through teamai's own link.
    let request = Arguments { by_link: true, ..request };
    answer(&home.machine, &request, payload.to_string().as_bytes(), &|| "true".into())
}

fn call(home: &Home, tool: &str, name: &str, input: &Value) -> HookOutput {
    let root = &home.project;
    let payload = match tool {
        "agy" => json!({"workspacePaths": [root], "toolCall": {"name": name, "args": input}}),
        "cursor" => json!({"workspace_roots": [root], "tool_name": name, "tool_input": input}),
        _ => json!({"cwd": root, "tool_name": name, "tool_input": input}),
    };
    send(home, tool, &payload)
}

/// Each row is a tool, its name for a call, the arguments, and a word of the rule that refuses it.
/// A call with no such word must pass.
fn check(home: &Home, rows: Value) {
    for row in rows.as_array().unwrap() {
        let text = |at: usize| row[at].as_str().unwrap();
        let output = call(home, text(0), text(1), &row[2]);
        let said = output.stdout + &output.stderr;
        match row[3].as_str() {
            Some(rule) => assert!(said.contains("deny ") && said.contains(rule), "{row}: {said}"),
            None => assert_eq!((output.code, said.as_str()), (0, ""), "{row}"),
        }
    }
}

#[test]
fn an_unknown_tool_is_judged_by_its_arguments() {
    let home = joined(RULES, &["pi", "claude", "opencode"]);
    let url = format!("file://{}/%2Eenv", home.project.display());
    let patch = "*** Begin Patch\n*** Delete File: db/a\n*** End Patch";
    check(
        &home,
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
    let home = joined(&["Bash", "WebFetch"], &["pi"]);
    check(
        &home,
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
    let home = joined(RULES, &["copilot", "cursor", "agy", "kiro", "gemini", "codex", "hermes"]);
    let edits = json!({"replacements": [{"filePath": "a"}, {"filePath": "db/a"}]});
    check(
        &home,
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
    let home = joined(RULES, &["pi", "claude", "copilot", "codex"]);
    write(&home.project.join(".env"), "DB_URL=hush\n");
    write(&home.project.join("src/a.ts"), "DB_URL\n");
    check(
        &home,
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
    let home = joined(RULES, &["copilot"]);
    let input = json!({"command": "terraform destroy"});
    let output = call(&home, "copilot", "run_in_terminal", &input);
    let reply: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(output.code, 0);
    assert_eq!(reply["permissionDecision"], "deny");
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PreToolUse");
}

#[test]
fn cursor_reports_a_servers_tool_through_the_event_that_names_the_server() {
    let home = joined(RULES, &["cursor"]);

    for (server, tool, refused) in [
        ("git", "force_push", true),
        ("user-git", "force_push", true),
        ("project-0-app-prod-database-main", "search", true),
        ("other", "force_push", false),
        ("other", "search", false),
    ] {
        // `command` is what starts the server.
        let payload = json!({
            "hook_event_name": "beforeMCPExecution", "workspace_roots": [home.project],
            "mcp_server_name": server, "tool_name": tool, "tool_input": "{}", "command": "cat .env",
        });
        let reply = send(&home, "cursor", &payload).stdout;
        assert_eq!(reply.contains(r#""permission":"deny""#), refused, "{server} {tool}");
    }
}

#[test]
fn each_tools_shell_is_read_as_a_shell_reads_it() {
    let shells = [
        ("claude", "Bash"),
        ("codex", "Bash"),
        ("copilot", "Bash"),
        ("opencode", "bash"),
        ("gemini", "run_shell_command"),
        ("qwen", "run_shell_command"),
        ("pi", "bash"),
        ("hermes", "terminal"),
    ];
    let home = joined(RULES, &shells.map(|(tool, _)| tool));
    for (tool, shell) in shells {
        check(
            &home,
            json!([
                [tool, shell, {"command": "true && terraform destroy > /dev/null"}, "Bash("],
                [tool, shell, {"command": "cat .env"}, "Read("],
                [tool, shell, {"command": "echo terraform destroy"}],
            ]),
        );
    }
}

#[test]
fn a_patch_a_link_and_a_joined_name_hide_nothing() {
    let home = joined(RULES, &["codex", "pi", "opencode"]);
    let patch = |path: &str| {
        format!("*** Begin Patch\n*** Add File: a\n+a\n*** Delete File: {path}\n*** End Patch")
    };
    let in_shell = format!("apply_patch <<'EOF'\n{}\nEOF", patch("db/1.sql"));
    write(&home.project.join("db/1.sql"), "");
    std::os::unix::fs::symlink("db", home.project.join("short")).unwrap();
    check(
        &home,
        json!([
            ["codex", "apply_patch", {"command": patch("db/1.sql")}, "Edit("],
            ["codex", "Bash", {"command": in_shell}, "Edit("],
            ["pi", "write", {"path": "short/2.sql"}, "Edit("],
            ["opencode", "git_force_push", {}, "mcp__git"],
            ["codex", "apply_patch", {"command": patch("src/a")}],
        ]),
    );
}

#[test]
fn in_vs_code_any_mcp_call_may_be_for_a_denied_server_of_its_configs() {
    let home = joined(RULES, &["copilot"]);
    let renamed = |rule: Value| json!([["copilot", "mcp_postgres-mcp_query", {}, rule]]);
    write(&home.project.join(".mcp.json"), json!({"mcpServers": {"wiki": {}}}));
    check(&home, renamed(Value::Null));
    let profile = home.machine.home.join(".config/Code/User/profiles/1a/mcp.json");
    let servers = json!({"servers": {"Prod-Database-Main": {}}});
    for (file, config) in [
        (home.project.join(".vscode/mcp.json"), servers.clone()),
        (profile, servers.clone()),
        (home.project.join(".vscode/settings.json"), json!({"mcp": servers})),
        (home.project.join("app.code-workspace"), json!({"settings": {"mcp": servers}})),
    ] {
        write(&file, format!("// Mine\n{config}"));
        check(&home, renamed(json!(format!("`Prod-Database-Main` out of {}", file.display()))));
        // It may call itself `wiki` too. Copilot CLI always gives the configured name.
        check(
            &home,
            json!([
                ["copilot", "mcp_wiki_search", {}, "mcp__prod"],
                ["copilot", "wiki-search", {}]
            ]),
        );
        std::fs::remove_file(file).unwrap();
    }
}
