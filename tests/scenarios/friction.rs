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

fn interrupt() -> String {
    user(json!([{"type": "text", "text": "[Request interrupted by user]"}]))
}

/// Ends a turn of a session with this transcript.
fn stop(member: &Member, session: &str, transcript: &str) -> Output {
    member.write(&format!("~/{session}.jsonl"), transcript);
    fire(member, "claude", "stop", session, "")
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
fn the_team_and_the_member_turn_it_off() {
    let (team, member) = member("sharing: {contributeHint: {enabled: false}}\n", &["claude"]);
    stop(&member, "a", &interrupt()).omits(REMINDER);
    member.append("~/.teamai/config.yaml", "contributeHintEnabled: true\n");
    member.pull();
    stop(&member, "b", &interrupt()).says(REMINDER);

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
