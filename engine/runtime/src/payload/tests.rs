use serde_json::json;

use super::*;
use crate::testing::{Home, host};

const PATCH: &str = "*** Begin Patch\n*** Add File: new.txt\n+hi\n*** Update File: src/../a.lock\n\
                     @@\n same\n-old\n+new\n*** Delete File: /etc/gone\n*** End Patch\n";

/// What a hook with this matcher reads, for each time that it runs.
fn seen(host: Host, event: Event, matcher: &str, payload: Value) -> Vec<Value> {
    let (bytes, matcher) = (payload.to_string().into_bytes(), Matcher::new(Some(matcher)).unwrap());
    let calls =
        calls(host, event, renamed(host, parse(&bytes)), &bytes, "/p".as_ref(), "/h".as_ref());
    let inputs = calls.iter().filter_map(|call| call.input_for(&matcher));
    inputs.map(|input| serde_json::from_slice(&input).unwrap()).collect()
}

fn tool(host: Host, matcher: &str, name: &str, input: Value) -> Vec<Value> {
    seen(host, Event::PRE_TOOL_USE, matcher, json!({"tool_name": name, "tool_input": input}))
}

#[test]
fn claude_codes_bytes_pass_untouched() {
    let bytes = br#"{ "tool_name":"Bash", "n": 1.50, "half": "\ud83d" }"#;
    let calls = calls(
        host("claude"),
        Event::PRE_TOOL_USE,
        parse(bytes),
        bytes,
        "/p".as_ref(),
        "/h".as_ref(),
    );
    let input = calls[0].input_for(&Matcher::new(Some("Bash")).unwrap());
    assert_eq!(input.as_deref(), Some(&bytes[..]));
}

#[test]
fn every_shell_is_bash() {
    for (host, name) in [
        (host("codex"), "Bash"),
        (host("copilot"), "bash"),
        (host("cursor"), "Shell"),
        (host("opencode"), "bash"),
        (host("opencode"), "shell"),
    ] {
        let expected = json!({
            "tool_name": "Bash", "tool_input": {"command": "ls"},
            "cwd": "/p", "hook_event_name": "PreToolUse",
        });
        assert_eq!(tool(host, "Bash", name, json!({"command": "ls"})), [expected]);
        assert!(tool(host, "Edit|Write", name, json!({"command": "ls"})).is_empty());
    }
}

#[test]
fn edits_get_claude_codes_arguments() {
    for (host, name, input) in [
        (host("copilot"), "Edit", json!({"path": "/p/a", "old_str": "x", "new_str": "y"})),
        (host("opencode"), "edit", json!({"filePath": "a", "oldString": "x", "newString": "y"})),
        (
            host("cursor"),
            "StrReplace",
            json!(r#"{"path":"./a","old_string":"x","new_string":"y"}"#),
        ),
    ] {
        let input = &tool(host, "Edit", name, input)[0]["tool_input"];
        assert_eq!(
            [&input["file_path"], &input["old_string"], &input["new_string"]],
            ["/p/a", "x", "y"]
        );
    }
}

#[test]
fn a_patch_is_a_call_for_each_file() {
    for (host, name, input) in [
        (host("codex"), "apply_patch", json!({"command": PATCH})),
        (host("copilot"), "Edit", json!(PATCH)),
        (host("opencode"), "apply_patch", json!({"patchText": PATCH})),
        (host("opencode"), "patch", json!({"patchText": PATCH.replace('\n', "\r\n")})),
    ] {
        let calls = tool(host, "Edit|Write", name, input.clone());
        let calls: Value = calls.iter().map(|c| json!([c["tool_name"], c["tool_input"]])).collect();
        let expected = json!([
            ["Write", {"file_path": "/p/new.txt", "content": "hi\n"}],
            ["Edit", {"file_path": "/p/a.lock", "old_string": "same\nold\n", "new_string": "same\nnew\n"}],
            ["Edit", {"file_path": "/etc/gone", "old_string": "", "new_string": ""}],
        ]);
        assert_eq!(calls, expected);
        assert_eq!(tool(host, "Write", name, input).len(), 1);
    }
}

#[test]
fn a_move_shows_both_ends() {
    let patch = "*** Update File: a\n*** Move to: b\n@@\n+*** Add File: only text\n";
    let calls = tool(host("codex"), "*", "apply_patch", json!({"command": patch}));
    let paths: Vec<_> = calls.iter().map(|call| &call["tool_input"]["file_path"]).collect();
    assert_eq!(paths, ["/p/a", "/p/b"]);
}

#[test]
fn mcp_tools_get_claude_codes_names() {
    let name = |host, matcher, own| tool(host, matcher, own, json!({}))[0]["tool_name"].clone();
    assert_eq!(name(host("copilot"), "mcp__.*", "my-db-run_query"), "mcp__my-db__run_query");
    assert_eq!(name(host("opencode"), "mcp__.*", "my-db_run_query"), "mcp__my-db__run_query");
    assert_eq!(name(host("opencode"), "mcp__my_db__.*", "my_db_query"), "mcp__my_db__query");
    assert!(tool(host("copilot"), "mcp__.*", "read_bash", json!({})).is_empty());
}

#[test]
fn a_subagent_answers_to_both_of_its_names() {
    for (host, own) in [(host("claude"), "Agent"), (host("opencode"), "task")] {
        for matcher in ["Agent", "Task"] {
            assert_eq!(tool(host, matcher, own, json!({}))[0]["tool_name"], "Agent");
        }
    }
}

#[test]
fn each_event_matches_on_its_own_field() {
    let runs = |host, event, matcher, payload| !seen(host, event, matcher, payload).is_empty();
    let compact = Event::from_name("PreCompact").unwrap();
    assert!(runs(host("claude"), compact, "auto", json!({"trigger": "auto"})));
    assert!(!runs(host("claude"), compact, "auto", json!({"trigger": "manual"})));
    assert!(runs(host("copilot"), Event::SESSION_START, "startup", json!({"source": "new"})));
    assert!(runs(host("claude"), Event::STOP, "Bash", json!({})));
    assert!(!runs(host("claude"), Event::PRE_TOOL_USE, "Bash", json!({})));
}

/// The values of one argument, over all the runs of a hook.
fn arguments(id: &str, matcher: &str, name: &str, input: Value, key: &str) -> Vec<Value> {
    tool(host(id), matcher, name, input)
        .iter()
        .map(|call| call["tool_input"][key].clone())
        .collect()
}

#[test]
fn a_batch_is_one_call_for_each_part() {
    let commands = json!({"commands": r#"["ls","rm a"]"#});
    assert_eq!(arguments("cline", "Bash", "run_commands", commands, "command"), ["ls", "rm a"]);
    let edits = json!({"path": "a", "edits": [{"newText": "x"}, {"newText": "y"}]});
    assert_eq!(arguments("pi", "Edit", "edit", edits, "new_string"), ["x", "y"]);
}

#[test]
fn a_path_is_the_one_that_the_host_will_use() {
    let path = |id, path| arguments(id, "Write", "write", json!({"path": path}), "file_path");
    assert_eq!(
        [path("pi", "@a"), path("pi", "~/a"), path("kiro", "@a")],
        [["/p/a"], ["/h/a"], ["/p/@a"]]
    );
    let both = json!({"path": "c", "patch": "***Move File: a -> b\n"});
    assert_eq!(arguments("hermes", "patch", "patch", both, "file_path"), ["/p/a", "/p/b", "/p/c"]);
}

#[test]
fn a_servers_tool_has_one_name_everywhere() {
    for (id, own) in [("gemini", "mcp_db_run_it"), ("kiro", "@db/run_it"), ("goose", "db__run_it")]
    {
        assert_eq!(tool(host(id), "mcp__.*", own, json!({}))[0]["tool_name"], "mcp__db__run_it");
    }
}

#[test]
fn results_and_sessions_get_claude_codes_names() {
    let payload = json!({"conversation_id": "c", "tool_name": "Shell", "tool_output": "ok"});
    let call = &seen(host("cursor"), Event::POST_TOOL_USE, "Bash", payload)[0];
    assert_eq!([&call["session_id"], &call["tool_response"]], ["c", "ok"]);
}

#[test]
fn cursors_directory_is_never_the_working_one() {
    let find = |home: &Home, payload: Value| {
        directory(host("cursor"), payload.as_object().unwrap(), &home.machine)
    };
    let home = Home::new();
    assert_eq!(find(&home, json!({})), None);
    assert_eq!(find(&home, json!({"workspace_roots": ["/a", "/b"], "cwd": ""})), Some("/a".into()));
    assert_eq!(
        find(&home, json!({"workspace_roots": ["/a", "/b"], "cwd": "/b/c"})),
        Some("/b".into())
    );
    assert_eq!(find(&home.with("CURSOR_PROJECT_DIR", "/d"), json!({})), Some("/d".into()));
}

#[test]
fn odd_json_does_not_hide_a_call() {
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    let text = format!(
        r#"{{"tool_name":"Bash","tool_input":{{"deep":{deep},"command":"\ud83d \ud83d\ude00 \\ud83d"}}}} x"#
    );
    let expected = json!({"tool_name": "Bash", "tool_input": {"command": "\u{fffd} 😀 \\ud83d"}});
    assert_eq!(Value::Object(parse(text.as_bytes())), expected);
    for broken in [&b""[..], b"[1]", b"{\"a\":", b"\xff\xfe", b"{\"a\":\"\\"] {
        assert!(parse(broken).is_empty());
    }
}

#[test]
fn a_hook_sees_an_unknown_tool_once_and_as_what_it_does() {
    let input = || json!({"steps": [{"command": "git", "args": ["commit", "-m", "a b"]}]});
    let commands = arguments("pi", "Bash", "spawn", input(), "command");
    assert_eq!(commands, ["git commit -m 'a b'"]);
    assert_eq!(tool(host("pi"), "*", "spawn", input()).len(), 1);
    assert!(tool(host("pi"), "Bash", "mcp__ci__spawn", input()).is_empty());
    assert!(tool(host("claude"), "Bash", "Monitor", input()).is_empty());
    let after = json!({"tool_name": "stamp", "tool_input": {"path": "a"}});
    assert!(seen(host("pi"), Event::POST_TOOL_USE, "Edit", after).is_empty());
}

#[test]
fn a_known_tool_is_one_call_for_each_thing_in_its_lists() {
    let files = json!({"files": [{"path": "a"}, {"path": "b"}]});
    assert_eq!(arguments("cline", "Read", "read_files", files, "file_path"), ["/p/a", "/p/b"]);
    let commands = json!({"commands": [{"command": "rm", "args": ["a"]}, "ls"]});
    assert_eq!(arguments("cline", "*", "run_commands", commands, "command"), ["rm a", "ls"]);
}

#[test]
fn cursors_write_is_an_edit_too() {
    for matcher in ["Edit", "Write", "Edit|Write"] {
        assert_eq!(tool(host("cursor"), matcher, "Write", json!({"file_path": "a"})).len(), 1);
    }
}
