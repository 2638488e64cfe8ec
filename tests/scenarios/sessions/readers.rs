//! Each tool's transcript, whole and torn.

use super::*;
use crate::support::model::{Model, call, say};

fn shown(member: &Member) -> String {
    let text = member.run(&["session", "show"]).ok().stdout;
    Vec::from_iter(text.lines().filter(|line| !line.is_empty() && !line.contains("teamai-session")))
        .join("\n")
}

#[test]
fn a_torn_transcript_goes_as_far_as_it_is_whole() {
    let (team, ana) = joined("");
    let chat = Chat::new(&unattended(&ana), "s1", "First");
    let whole = ana.read(&chat.file).replace('\n', "\r\n");
    let last = json!({"type": "user", "message": {"content": "缓存 at last"}}).to_string();
    let torn = &last.as_bytes()[..last.find("存").unwrap() + 1];
    let start = [b"\xef\xbb\xbf", whole.as_bytes(), b"\0\0\0\n\n"].concat();
    ana.write(&chat.file, [&start, torn].concat());
    push(&ana, &["-y"]).ok().says("(2 messages, 2 torn lines left out)");
    assert_absent(&team, &["缓"]);

    ana.write(&chat.file, [&start, last.as_bytes()].concat());
    drain(&ana).ok();
    assert!(history(&team).contains("缓存 at last"));
}

#[test]
fn a_reminder_is_left_out_wherever_it_is() {
    let (_team, ana) = joined("");
    let reminder = "<system-reminder>\nMy memories\n</system-reminder>";
    let result = |content| json!({"type": "tool_result", "tool_use_id": "c", "content": content});
    Chat::unseen(&ana, "s1", &format!("First\n{reminder}")).add(
        "user",
        json!([
            result(json!(format!("one\n\n{reminder}\ntwo{reminder}"))),
            result(json!([{"type": "text", "text": "three"}, {"type": "text", "text": reminder}])),
            result(json!("a `<system-reminder>` tag\n<system-reminder>My mem")),
        ]),
    );
    assert_eq!(
        shown(&ana),
        "[User] First\n[Agent] Done.\n[Result] one\ntwo\n[Result] three\n[Result] a `<system-reminder>` tag"
    );
}

#[test]
fn claudes_own_context_and_subagents_are_left_out() {
    let (_team, ana) = joined("");
    let chat = Chat::unseen(&ana, "s1", "First");
    chat.add(
        "user",
        json!([{"type": "text", "text": "<system-reminder>My memories</system-reminder>"}]),
    );
    for line in [
        json!({"type": "user", "isMeta": true, "message": {"content": "A skill's text"}}),
        json!({"type": "user", "isSidechain": true, "message": {"content": "A subagent"}}),
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "CLAUDE.md"}}),
        json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also this"}}),
        json!({"type": "user", "message": 3}),
    ] {
        ana.append(&chat.file, &format!("{line}\n"));
    }
    assert_eq!(shown(&ana), "[User] First\n[Agent] Done.\n[User] Also this");
}

#[test]
fn codex_is_read_from_its_moved_home() {
    let (_team, ana) = joined("");
    let item = |payload: Value| json!({"timestamp": "2026-03-04T05:06:07Z", "type": "response_item", "payload": payload});
    let message = |role: &str, text: &str| {
        item(json!({"type": "message", "role": role, "content": [{"text": text}]}))
    };
    let lines = [
        json!({"type": "session_meta", "payload": {"cwd": ana.cwd}}),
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
    let file = "~/cx/sessions/2026/03/04/rollout-2026-03-04T05-06-07-0199-ab.jsonl";
    ana.write(file, lines.map(|line| format!("{line}\n")).concat());
    let ana = ana.with("CODEX_HOME", ana.path("~/cx"));
    insta::assert_snapshot!(shown(&ana), @r#"
    [User] Fix it
    [Agent's thinking] Hm.
    [Call] exec_command {"cmd":"make"}
    [Error] Process exited with code 2
    Output:
    no
    [Call] apply_patch {"input":"+a"}
    [Result] ok
    [Agent] Done.
    "#);
    push(&ana, &["-y", "--session", "0199-ab"]).ok().says("codex_fix-it_20260304.jsonl");
}

#[test]
fn a_damaged_database_costs_no_other_tools_sessions() {
    let (team, ana) = joined("");
    ana.write("~/.local/share/opencode/opencode.db", "not a database");
    Chat::unseen(&ana, "s1", "First");
    push(&ana, &["-y"]).ok();
    assert_eq!(archived(&team), ["s1"]);
}

#[test]
fn the_built_in_agents_runs_are_sessions() {
    let (team, ana) = joined("");
    ana.write("notes.txt", "DB_PASSWORD=resultvalue\n");
    let model =
        Model::new([call("Read", json!({"file_path": ana.path("notes.txt")})), say("Read it.")]);
    let ana = model.serve(&ana);
    unattended(&ana)
        .with("A_TOKEN", "promptvalue")
        .run(&["run", "Read notes.txt with promptvalue"])
        .ok();
    ana.run(&["run", "With a person there"]).ok();
    drain(&ana).ok();
    assert_eq!(archived(&team).len(), 1);
    let sent = history(&team);
    for text in [
        "teamai_read-notes-txt-with-redacted-a-token_",
        "<repo>/notes.txt",
        "DB_PASSWORD=<REDACTED:",
        "Read it.",
    ] {
        assert!(sent.contains(text), "no {text} in {sent}");
    }
    assert_absent(&team, &["resultvalue", "promptvalue", "home 1", "a person"]);
}
