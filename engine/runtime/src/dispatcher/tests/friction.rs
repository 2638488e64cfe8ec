//! The reminder to contribute, after a session that went badly.

use super::*;

const REMINDER: &str = "teamai contribute";

fn joined(tools: &[&str]) -> Home {
    let home = Home::new();
    tools.iter().for_each(|tool| apply(&home.machine.data(), tool, json!({}), all_builtins()));
    home
}

fn fire(home: &Home, tool: &str, event: &str, session: &str, prompt: &str) -> HookOutput {
    let transcript = home.project.join(session);
    let payload = json!({"session_id": session, "transcript_path": transcript, "prompt": prompt});
    let output = call(home, &format!("{event} --tool {tool}"), payload);
    assert_eq!(output.code, 0);
    output
}

/// What the member is told at the end of a turn of a session with this transcript.
fn stop(home: &Home, session: &str, transcript: &str) -> String {
    write(&home.project.join(session), transcript);
    let output = fire(home, "claude", "stop", session, "");
    output.stdout + &output.stderr
}

fn user(content: Value) -> String {
    format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}))
}

fn result(text: &str, is_error: bool) -> String {
    user(json!([{"type": "tool_result", "content": text, "is_error": is_error}]))
}

fn interrupt() -> String {
    user(json!([{"type": "text", "text": "[Request interrupted by user]"}]))
}

#[test]
fn each_sign_reminds_once_and_never_blocks() {
    let home = joined(&["claude"]);
    let aborted =
        r#"{"type":"event_msg","payload":{"type":"turn_aborted","reason":"interrupted"}}"#;
    for (sign, transcript) in [
        ("(1 interrupt)", interrupt()),
        ("1 interrupt", format!("{aborted}\n")),
        ("(1 denied tool call)", result("The user doesn't want to proceed with this.", true)),
        ("(1 correction)", user(json!("Add it")) + &user(json!("No, that is wrong"))),
        ("(3 tool errors)", result("Exit code 1", true).repeat(3)),
        ("(8 tool errors)", (result("Exit code 1", true) + &result("", false)).repeat(8)),
    ] {
        let said = stop(&home, sign, &transcript);
        assert!(said.contains(sign) && said.contains(REMINDER), "{said}");
        let reply: Value = serde_json::from_str(&said).unwrap();
        assert_eq!(Vec::from_iter(reply.as_object().unwrap().keys()), ["systemMessage"]);
        assert_eq!(stop(&home, sign, &transcript.repeat(2)), "");
    }
}

#[test]
fn a_smooth_session_gets_none() {
    let home = joined(&["claude"]);
    let transcript = [
        user(json!("What is wrong with the build?")),
        result("Exit code 1", true).repeat(2),
        result("[Request interrupted by user] wrong", false),
        result("Exit code 1", true),
        user(json!("<system-reminder>wrong</system-reminder>")),
        interrupt().replacen('{', r#"{"isSidechain":true,"#, 1),
        "not json \"user\"\n[\"user\"]\n".to_owned(),
    ];
    // Lines that were counted are not counted again.
    for _ in 0..4 {
        assert_eq!(stop(&home, "s", &transcript.concat()), "");
    }
    assert_eq!(fire(&home, "claude", "stop", "no transcript", ""), HookOutput::default());
}

#[test]
fn a_torn_line_counts_once_it_is_whole() {
    let home = joined(&["claude"]);
    let transcript = result("Exit code 1", true).repeat(3);
    assert_eq!(stop(&home, "s", &transcript[..transcript.len() - 9]), "");
    assert!(stop(&home, "s", &transcript).contains("(3 tool errors)"));
}

#[test]
fn it_reaches_the_member_in_each_hosts_form() {
    let (shown, relayed) = (["codex", "gemini", "opencode"], ["cursor", "hermes", "cline"]);
    let home = joined(&[shown, relayed].concat());
    for tool in [shown, relayed].concat() {
        let prompt = |text| fire(&home, tool, "prompt-submit", tool, text).stdout;
        prompt("Start");
        prompt("That's not it");
        let stopped = fire(&home, tool, "stop", tool, "");
        assert!(format!("{stopped:?}").contains(REMINDER), "{tool}");
        let shows = shown.contains(&tool);
        assert_eq!(stopped.stdout.contains("systemMessage"), shows, "{tool}");
        assert_eq!(prompt("Go on").contains(REMINDER), !shows, "{tool}");
        assert!(!prompt("Wrong").contains(REMINDER), "{tool}");
    }
}

#[test]
fn a_variable_or_unattended_mode_turns_it_off() {
    for (name, value) in
        [("CI", "1"), ("TEAMAI_CONTRIBUTE_HINT_DISABLED", "1"), ("TEAMAI_MODE", "unattended")]
    {
        assert_eq!(stop(&joined(&["claude"]).with(name, value), "s", &interrupt()), "", "{name}");
    }
}
