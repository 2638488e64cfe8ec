mod denies;
mod friction;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use teamai_providers::applied::{context_file, hooks_file};
use teamai_schemas::Builtin;

use super::*;
use crate::testing::{Home, eventually, words, write};
use teamai_core::ATTENTION_FILE;

/// Joins the project to a team, and returns its data folder.
fn join(home: &Home) -> PathBuf {
    let mut path = home.project.to_string_lossy().into_owned();
    if cfg!(target_os = "macos") {
        path = path.to_lowercase();
    }
    let slug =
        format!("{}-{}", path[1..].replace('/', "-"), hex::encode(&Sha256::digest(&path)[..8]));
    let data = home.machine.data().join("projects").join(slug);
    write(&data.join("config.yaml"), "repo: {remote: /team.git}\n");
    assert_eq!(home.machine.workspace_of(&home.project).unwrap().data, data);
    data
}

fn apply(data: &Path, tool: &str, hooks: Value, builtin: Value) {
    write(
        &hooks_file(data, tool),
        json!({"format_version": 1, "hooks": hooks, "builtin": builtin}),
    );
}

fn all_builtins() -> Value {
    Builtin::ALL.iter().map(|builtin| (builtin.key, json!({"timeout": 7}))).collect()
}

fn on(event: &str, command: &str) -> Value {
    json!({"event": event, "command": command})
}

/// `sh` stands in for teamai, so `teamai pull` runs the script `pull` in the session's directory.
fn call(home: &Home, line: &str, mut payload: Value) -> HookOutput {
    payload.as_object_mut().unwrap().entry("cwd").or_insert(json!(home.project));
    let request = Arguments::parse(&words(line)).unwrap();
    answer(&home.machine, &request, payload.to_string().as_bytes(), &|| "/bin/sh".into())
}

/// Whether the call set out to start teamai.
fn pulls(home: &Home, payload: Value) -> bool {
    let (request, asked) = (words("session-start --tool opencode"), std::cell::Cell::new(false));
    let program = || {
        asked.set(true);
        "true".into()
    };
    answer(
        &home.machine,
        &Arguments::parse(&request).unwrap(),
        payload.to_string().as_bytes(),
        &program,
    );
    asked.get()
}

fn context(output: &HookOutput) -> Value {
    serde_json::from_str::<Value>(&output.stdout).unwrap()["hookSpecificOutput"]["additionalContext"].take()
}

#[test]
fn with_no_install_nothing_is_said_or_made() {
    let home = Home::new();
    for event in Event::ALL {
        let line = format!("{} --tool claude", event.argument());
        assert_eq!(call(&home, &line, json!({})), HookOutput::default());
    }
    assert!(!pulls(&home, json!({})));
    assert_eq!(fs::read_dir(&home.machine.home).unwrap().count(), 0);
}

#[test]
fn scopes_add_up_and_the_workspace_wins() {
    let home = Home::new();
    let echo = |text| on("UserPromptSubmit", &format!("echo {text}"));
    let user = json!({"a": echo("replaced"), "b": echo("user"), "c": echo("both >> log")});
    apply(&home.machine.data(), "codex", user, json!({}));
    apply(
        &join(&home),
        "codex",
        json!({"a": echo("project"), "z": echo("both >> log")}),
        json!({}),
    );
    assert_eq!(context(&call(&home, "prompt-submit --tool codex", json!({}))), "project\n\nuser");
    assert_eq!(fs::read_to_string(home.project.join("log")).unwrap(), "both\n");
    let outside = call(&home, "prompt-submit --tool codex", json!({"cwd": home.machine.home}));
    assert_eq!(context(&outside), "replaced\n\nuser");
}

#[test]
fn guards_run_in_a_deleted_directory() {
    let home = Home::new();
    let guard = on("PreToolUse", "echo $CLAUDE_PROJECT_DIR >&2; exit 2");
    apply(&join(&home), "codex", json!({"a": guard}), json!({}));
    let output =
        call(&home, "pre-tool-use --tool codex", json!({"cwd": home.project.join("gone")}));
    assert_eq!((output.code, output.stderr), (2, format!("{}\n", home.project.display())));
}

#[test]
fn rules_arrive_even_with_team_hooks_off() {
    let home = Home::new().with("TEAMAI_HOOKS_DISABLED", "1");
    let data = join(&home);
    apply(&data, "codex", json!({"a": on("SessionStart", "echo hook")}), json!({}));
    let rules = "<!-- [teamai:rule.a:start] -->\r\nBe kind.\r\n<!-- [teamai:rule.a:end] -->\r\n";
    write(&context_file(&data, "codex"), rules);
    assert_eq!(context(&call(&home, "session-start --tool codex", json!({}))), "Be kind.");
}

#[test]
fn unreadable_state_costs_only_its_own_hooks() {
    let home = Home::new();
    apply(&home.machine.data(), "claude", json!({"a": on("Stop", "echo user")}), json!({}));
    let file = hooks_file(&join(&home), "claude");
    let newer = json!({"format_version": 2, "hooks": {"b": on("Stop", "exit 2")}}).to_string();
    for (text, why) in
        [("{", "EOF"), (&newer, "newer"), (r#"{"hooks":1,"format_version":2}"#, "newer")]
    {
        write(&file, text);
        let output = call(&home, "stop --tool claude", json!({}));
        assert_eq!((output.code, output.stdout.as_str()), (0, "user\n"));
        assert!(output.stderr.contains(why) && output.stderr.lines().count() == 1, "{output:?}");
    }
}

#[test]
fn the_npm_releases_three_entries_run_a_hook_once() {
    let home = Home::new();
    apply(
        &home.machine.data(),
        "claude",
        json!({"a": on("PostToolUse", "echo >> log")}),
        json!({}),
    );
    for matcher in ["", "--matcher Skill", "--matcher TodoWrite"] {
        call(
            &home,
            &format!("post-tool-use --tool claude {matcher}"),
            json!({"tool_name": "Skill"}),
        );
    }
    assert_eq!(fs::read_to_string(home.project.join("log")).unwrap(), "\n");
}

#[test]
fn claudes_entry_stands_back_for_a_host_with_its_own() {
    for (variable, host) in [("CURSOR_VERSION", "cursor"), ("COPILOT_PROJECT_DIR", "copilot")] {
        let home = Home::new().with(variable, "1");
        let guard = json!({"event": "PreToolUse", "matcher": "Bash", "command": "exit 2"});
        apply(&home.machine.data(), "claude", json!({"a": guard}), json!({}));
        let answer = || call(&home, "pre-tool-use --tool claude", json!({"tool_name": "Shell"}));
        assert_ne!(answer(), HookOutput::default());
        apply(&home.machine.data(), host, json!({}), json!({}));
        assert_eq!(answer(), HookOutput::default());
    }
}

#[test]
fn a_session_start_pulls_without_waiting() {
    let home = Home::new();
    apply(&join(&home), "claude", json!({}), all_builtins());
    let script = "for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done\n\
                  [ -e go ] && echo $1 $TEAMAI_FETCH_TIMEOUT > pulled";
    write(&home.project.join("pull"), script);
    assert_eq!(call(&home, "session-start --tool claude", json!({})), HookOutput::default());
    write(&home.project.join("go"), "");
    let pulled = || fs::read_to_string(home.project.join("pulled")).unwrap_or_default();
    eventually("the pull", || pulled() == "--silent 7\n");
}

#[test]
fn only_a_real_start_pulls_and_only_if_the_team_wants_it() {
    let home = Home::new();
    let start = json!({"cwd": home.project});
    let data = join(&home);
    assert!(pulls(&home, start.clone()), "nothing is applied yet");
    apply(&data, "opencode", json!({}), json!({}));
    assert!(!pulls(&home, start.clone()), "the workspace turned it off");
    apply(&home.machine.data(), "opencode", json!({}), all_builtins());
    assert!(pulls(&home, start), "but not for the user scope");
    assert!(!pulls(&home, json!({"repeat": true})));
    assert!(!pulls(&home, json!({"source": "compact"})));
    assert!(!home.machine.data().join("usage").exists());
    assert!(pulls(&home, json!({})));
}

#[test]
fn the_member_sees_what_needs_attention() {
    let home = Home::new();
    let data = join(&home);
    apply(&data, "claude", json!({"a": on("SessionStart", "echo hello")}), json!({}));
    write(&data.join(ATTENTION_FILE), "1 hook awaits approval\n");
    let output = call(&home, "session-start --tool claude", json!({}));
    assert!(output.stdout.contains(r#""systemMessage":"teamai: 1 hook awaits approval""#));
    assert_eq!(context(&output), "hello");
}

#[test]
fn records_hold_names_and_sizes_only() {
    let home = Home::new();
    apply(&home.machine.data(), "opencode", json!({}), all_builtins());
    let tool = |name, input| json!({"session_id": "s", "tool_name": name, "tool_input": input});
    call(&home, "prompt-submit --tool opencode", json!({"session_id": "s", "prompt": "privé"}));
    call(&home, "post-tool-use --tool opencode", tool("bash", json!({"command": "private"})));
    call(&home, "post-tool-use --tool opencode", tool("skill", json!({"name": "deploy"})));
    call(&home, "stop --tool opencode", json!({"session_id": "s"}));

    let path = home.machine.data().join("usage/events.jsonl");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let own_fields = |line: &str| {
        let mut record: payload::Object = serde_json::from_str(line).unwrap();
        let shared = ["v", "tool", "session", "project"].map(|key| record.remove(key).unwrap());
        assert_eq!(shared, [json!(1), json!("opencode"), json!("s"), json!(home.project)]);
        assert!(record.remove("at").unwrap().is_u64());
        Value::Object(record)
    };
    let records: Value = fs::read_to_string(path).unwrap().lines().map(own_fields).collect();
    let expected = json!([
        {"event": "prompt", "length": 5},
        {"event": "tool", "name": "Bash"},
        {"event": "tool", "name": "Skill"},
        {"event": "skill", "name": "deploy"},
        {"event": "end", "of": "turn"},
    ]);
    assert_eq!(records, expected);
}

#[test]
fn a_team_hook_blocks_only_the_calls_that_it_matches_and_refuses() {
    let command =
        "if grep -q 'push --force'; then echo \"No, it's $(echo shared).\" >&2; exit 2; fi";
    let guard = json!({"event": "PreToolUse", "matcher": "Bash", "command": command});
    for (tool, shell) in
        [("claude", "Bash"), ("codex", "Bash"), ("cursor", "Shell"), ("copilot", "Bash")]
    {
        let home = Home::new();
        apply(&home.machine.data(), tool, json!({"a": guard}), json!({}));
        let answer = |name: &str, command: &str| {
            let payload = json!({"tool_name": name, "tool_input": {"command": command}});
            call(&home, &format!("pre-tool-use --tool {tool}"), payload)
        };
        let blocked = answer(shell, "git push --force");
        assert!(blocked.code == 2 || blocked.stdout.contains("\"deny\""), "{tool}: {blocked:?}");
        assert!((blocked.stdout + &blocked.stderr).contains("No, it's shared."), "{tool}");
        assert_eq!(answer(shell, "git push"), HookOutput::default());
        assert_eq!(answer("Read", "git push --force"), HookOutput::default());
    }
}

#[test]
fn a_projects_hooks_run_only_there_and_once() {
    let home = Home::new();
    let hooks = json!({"a": on("Stop", "echo $CLAUDE_PROJECT_DIR")});
    let stop = |folder: &Path| call(&home, "stop --tool claude", json!({"cwd": folder})).stdout;
    apply(&join(&home), "claude", hooks.clone(), json!({}));
    assert_eq!(stop(&home.machine.home), "");
    apply(&home.machine.data(), "claude", hooks, json!({}));
    write(&home.project.join("src/a"), "");
    assert_eq!(stop(&home.project.join("src")), format!("{}\n", home.project.display()));
}

#[test]
fn the_later_requests_of_a_turn_are_no_prompts() {
    for (id, first, later) in [
        ("agy", json!({"invocationNum": 0}), json!({"invocationNum": 1})),
        ("qwen", json!({"prompt": "hi"}), json!({"prompt": ""})),
    ] {
        let home = Home::new();
        apply(
            &home.machine.data(),
            id,
            json!({"a": on("UserPromptSubmit", "echo seen")}),
            json!({}),
        );
        let said = |payload| call(&home, &format!("prompt-submit --tool {id}"), payload).stdout;
        assert!(said(first).contains("seen") && said(later).is_empty(), "{id}");
    }
}

#[test]
fn hermes_names_its_real_directory_in_a_variable() {
    let home = Home::new();
    apply(&join(&home), "hermes", json!({"a": on("PreToolUse", "exit 2")}), json!({}));
    let payload = json!({"cwd": home.machine.home, "tool_name": "write_file"});
    let answer = |home: &Home| call(home, "pre-tool-use --tool hermes", payload.clone()).stdout;
    assert_eq!(answer(&home), "");
    let project = home.project.display().to_string();
    assert!(answer(&home.with("TERMINAL_CWD", &project)).contains("block"));
}

#[test]
fn a_hook_runs_once_in_a_tool_that_also_reads_claude_codes_settings() {
    for (id, variable) in [
        ("cursor", "CURSOR_VERSION"),
        ("copilot", "COPILOT_PROJECT_DIR"),
        ("trae", "TRAE_PROJECT_DIR"),
        ("trae-cn", "TRAE_PROJECT_DIR"),
        ("windsurf", "DEVIN_PROJECT_DIR"),
    ] {
        // Without entries of its own, the tool is served by Claude Code's.
        for tools in [&["claude", id][..], &["claude"]] {
            let home = Home::new().with(variable, "1");
            for tool in tools {
                apply(
                    &home.machine.data(),
                    tool,
                    json!({"a": on("Stop", "echo >> log")}),
                    json!({}),
                );
            }
            for tool in tools {
                call(&home, &format!("stop --tool {tool}"), json!({}));
            }
            assert_eq!(fs::read_to_string(home.project.join("log")).unwrap(), "\n", "{tools:?}");
        }
    }
}
