//! Each tool's transcript, with what must be left out of it.

use std::fs;

use serde_json::json;

use super::*;

/// The one session in a home with these files, as a model would be shown it.
fn shown(files: &[(&str, String)]) -> (String, String) {
    let home = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let variables = [("CODEX_HOME".to_owned(), "~/cx".to_owned())].into();
    let machine = &Machine { home: home.path().into(), cwd: home.path().into(), variables };
    let found = Engine::ALL.into_iter().flat_map(|tool| {
        entries(machine, tool)
            .into_iter()
            .filter_map(move |it| Session::of_entry(machine, tool, &it))
    });
    let [session] = <[Session; 1]>::try_from(Vec::from_iter(found)).unwrap();
    let text = crate::digest::of("id", &session.read().unwrap().messages, 10_000);
    let lines = text.lines().filter(|line| !line.is_empty() && !line.contains("teamai-session"));
    (session.id, Vec::from_iter(lines).join("\n"))
}

fn claude(lines: &[Value]) -> (&'static str, String) {
    (".claude/projects/folder/s1.jsonl", lines.iter().map(|line| format!("{line}\n")).collect())
}

fn user(content: Value) -> Value {
    json!({"type": "user", "cwd": "/app", "message": {"role": "user", "content": content}})
}

#[test]
fn a_reminder_is_left_out_wherever_it_is() {
    let reminder = "<system-reminder>\nMy memories\n</system-reminder>";
    let result = |content| json!({"type": "tool_result", "tool_use_id": "c", "content": content});
    let results = user(json!([
        result(json!(format!("one\n\n{reminder}\ntwo{reminder}"))),
        result(json!([{"type": "text", "text": "three"}, {"type": "text", "text": reminder}])),
        result(json!("a `<system-reminder>` tag\n<system-reminder>My mem")),
    ]));
    assert_eq!(
        shown(&[claude(&[user(json!(format!("First\n{reminder}"))), results])]).1,
        "[User] First\n[Result] one\ntwo\n[Result] three\n[Result] a `<system-reminder>` tag"
    );
}

#[test]
fn claudes_own_context_and_subagents_are_left_out() {
    let lines = [
        user(json!("First")),
        user(json!([{"type": "text", "text": "<system-reminder>My memories</system-reminder>"}])),
        json!({"type": "user", "isMeta": true, "message": {"content": "A skill's text"}}),
        json!({"type": "user", "isSidechain": true, "message": {"content": "A subagent"}}),
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "CLAUDE.md"}}),
        json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also this"}}),
        json!({"type": "user", "message": 3}),
    ];
    assert_eq!(shown(&[claude(&lines)]).1, "[User] First\n[User] Also this");
}

#[test]
fn codex_is_read_from_its_moved_home() {
    let item = |payload: Value| json!({"timestamp": "2026-03-04T05:06:07Z", "type": "response_item", "payload": payload});
    let message = |role: &str, text: &str| {
        item(json!({"type": "message", "role": role, "content": [{"text": text}]}))
    };
    let lines = [
        json!({"type": "session_meta", "payload": {"cwd": "/app"}}),
        message("developer", "Rules"),
        message("user", "# AGENTS.md instructions for x\nMine"),
        message("user", "Fix it"),
        item(json!({"type": "reasoning", "summary": [{"text": "Hm."}], "encrypted_content": "X"})),
        item(
            json!({"type": "function_call", "name": "exec_command", "arguments": "{\"cmd\": \"make\"}"}),
        ),
        item(
            json!({"type": "function_call_output", "output": "Process exited with code 2\nOutput:\nno"}),
        ),
        item(json!({"type": "custom_tool_call", "name": "apply_patch", "input": "+a"})),
        item(
            json!({"type": "custom_tool_call_output", "output": [{"type": "input_text", "text": "ok"}]}),
        ),
        message("assistant", "Done."),
    ];
    let file = "cx/sessions/2026/03/04/rollout-2026-03-04T05-06-07-0199-ab.jsonl";
    let (id, text) = shown(&[(file, lines.map(|line| format!("{line}\n")).concat())]);
    let wanted = [
        "[User] Fix it",
        "[Agent's thinking] Hm.",
        r#"[Call] exec_command {"cmd":"make"}"#,
        "[Error] Process exited with code 2\nOutput:\nno",
        r#"[Call] apply_patch {"input":"+a"}"#,
        "[Result] ok",
        "[Agent] Done.",
    ];
    assert_eq!((&*id, text), ("0199-ab", wanted.join("\n")));
}

#[test]
fn a_damaged_database_costs_no_other_tools_sessions() {
    let database = (".local/share/opencode/opencode.db", "not a database".to_owned());
    assert_eq!(shown(&[database, claude(&[user(json!("First"))])]).0, "s1");
}

#[test]
fn half_a_character_costs_no_message() {
    let read = |text: &str| object(text).map(|line| line["a"].as_str().unwrap().to_owned());
    assert_eq!(read(r#"{"a":"\ud83d\ude00 \\ud83d \ud83d"}"#).unwrap(), "😀 \\ud83d \u{fffd}");
    for torn in [r#"{"a":"\ud83"#, r#"{"a":"\ud83d"#, r#"{"a":"\"#, r#"{"a":"\é"#, "[]"] {
        assert_eq!(read(torn), None);
    }
}
