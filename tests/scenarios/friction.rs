//! The reminder to contribute, after a session that went badly.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team};

const REMINDER: &str = "teamai contribute";

fn member(settings: &str, tools: &[&str]) -> (Team, Member) {
    let team = Team::empty();
    team.settings(settings).push();
    let member = team.member(tools).joined();
    (team, member)
}

fn fire(member: &Member, tool: &str, event: &str, session: &str, prompt: &str) -> Output {
    let transcript = member.path(&format!("~/{session}.jsonl"));
    let payload = json!({
        "session_id": session, "cwd": member.cwd, "transcript_path": transcript, "prompt": prompt,
    });
    let command = member.command(&["hook-dispatch", event, "--tool", tool]);
    member.finish(command, Some(&payload.to_string())).ok()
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

/// Ends a turn of a session with this transcript.
fn stop(member: &Member, session: &str, transcript: &str) -> Output {
    member.write(&format!("~/{session}.jsonl"), transcript);
    fire(member, "claude", "stop", session, "")
}

#[test]
fn each_sign_reminds_once_and_never_blocks() {
    let (_team, member) = member("", &["claude"]);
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
        let reply = stop(&member, sign, &transcript).says(sign).says(REMINDER).json();
        assert_eq!(Vec::from_iter(reply.as_object().unwrap().keys()), ["systemMessage"]);
        assert_eq!(stop(&member, sign, &transcript.repeat(2)).stdout, "");
    }
}

#[test]
fn a_smooth_session_gets_none() {
    let (_team, member) = member("", &["claude"]);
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
        assert_eq!(stop(&member, "s", &transcript.concat()).to_string(), "");
    }
    assert_eq!(fire(&member, "claude", "stop", "no transcript", "").to_string(), "");
}

#[test]
fn a_torn_line_counts_once_it_is_whole() {
    let (_team, member) = member("", &["claude"]);
    let transcript = result("Exit code 1", true).repeat(3);
    stop(&member, "s", &transcript[..transcript.len() - 9]).omits(REMINDER);
    stop(&member, "s", &transcript).says("(3 tool errors)");
}

#[test]
fn the_teams_keywords_count_once_applied_and_no_prompt_is_stored() {
    let (team, member) = member("", &["claude"]);
    let session = |id: &str| {
        fire(&member, "claude", "prompt-submit", id, "Start");
        fire(&member, "claude", "prompt-submit", id, "Quatsch, PRIVATE");
        stop(&member, id, &(user(json!("Start")) + &user(json!("Quatsch, PRIVATE"))))
    };
    team.settings("sharing: {intervention: {correctionKeywords: [quatsch]}}\n").push();
    member.run(&["plan"]).ok();
    session("before").omits(REMINDER);
    member.pull();
    session("after").says("(1 correction)");
    let mut search = member.program("grep");
    search.args(["-ri", "PRIVATE", ".teamai/usage"]);
    member.finish(search, None).exits(1);
}

#[test]
fn the_team_the_member_and_unattended_mode_turn_it_off() {
    let (team, member) = member("sharing: {contributeHint: {enabled: false}}\n", &["claude"]);
    stop(&member, "a", &interrupt()).omits(REMINDER);
    member.append("~/.teamai/config.yaml", "contributeHintEnabled: true\n");
    member.pull();
    stop(&member, "b", &interrupt()).says(REMINDER);
    for name in ["CI", "TEAMAI_CONTRIBUTE_HINT_DISABLED"] {
        stop(&member.with(name, "1"), name, &interrupt()).omits(REMINDER);
    }
    stop(&member.with("TEAMAI_MODE", "unattended"), "c", &interrupt()).omits(REMINDER);

    team.settings("sharing: {contributeHint: {enabled: maybe}, intervention: 3}\n").push();
    let other = team.member(&["claude"]).joined();
    stop(&other, "d", &interrupt()).says(REMINDER);
    other.append("~/.teamai/config.yaml", "contributeHintEnabled: false\n");
    other.pull();
    stop(&other, "e", &interrupt()).omits(REMINDER);
}

#[test]
fn a_session_that_has_contributed_gets_none() {
    let (_team, member) = member("", &["claude"]);
    member.write("note.md", "Learnt.\n");
    member.run(&["contribute", "--file", "note.md", "--session-id", "s"]).ok();
    stop(&member, "s", &interrupt()).omits(REMINDER);
}

#[test]
fn it_reaches_the_member_in_each_hosts_form() {
    let (shown, relayed) = (["codex", "gemini", "opencode"], ["cursor", "hermes", "cline"]);
    let (_team, member) = member("", &[shown, relayed].concat());
    for tool in [shown, relayed].concat() {
        let prompt = |text| fire(&member, tool, "prompt-submit", tool, text).stdout;
        prompt("Start");
        prompt("That's not it");
        let stopped = fire(&member, tool, "stop", tool, "").says(REMINDER);
        let shows = shown.contains(&tool);
        assert_eq!(stopped.stdout.contains("systemMessage"), shows, "{tool}");
        assert_eq!(prompt("Go on").contains(REMINDER), !shows, "{tool}");
        assert!(!prompt("Wrong").contains(REMINDER), "{tool}");
    }
}
