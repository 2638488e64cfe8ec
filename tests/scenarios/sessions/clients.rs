//! Transcripts that the real tools wrote, with secrets planted in them.

use super::*;
use crate::clients::by_id::{configure, shell_turn};

fn nothing_planted_reaches_the_branch(tool: &str) {
    let team = Team::with(&[
        ("env/secrets.yaml", "secrets: [{key: DEPLOY}]\n"),
        ("culture.md", "MARK_CONTEXT\n"),
    ]);
    let ana = team.member(&[tool]).in_project("app");
    configure(&ana, tool);
    let ana = ana.joined();
    ana.finish(ana.command(&["env", "set", "DEPLOY", "--stdin"]), Some("storedvalue")).ok();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let key =
        format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", "keyvalue".repeat(8));
    ana.write("notes.txt", format!("MARK_RESULT\nDB_PASSWORD=resultvalue\nsessionvalue\n{key}\n"));

    let prompt =
        format!("{token} deploys with storedvalue from {}", ana.path("README.md").display());
    let commands = [
        "echo MARK_CALL postgres://app:argumentvalue@db/app >/dev/null",
        "cat notes.txt; pwd; echo ~",
        "ls gone",
    ];
    shell_turn(&ana.with("CI", "1").with("JOB_TOKEN", "sessionvalue"), tool, &prompt, &commands);
    shell_turn(&ana, tool, "MARK_ATTENDED", &[]);
    drain(&ana).ok();

    assert_eq!(archived(&team).len(), 1);
    let sent = on_remote(&team, &["log", "--patch", BRANCH]);
    for text in [
        &format!("/{tool}_redacted-token-deploys-with-redacted-deploy-"),
        "from <repo>/README.md",
        "MARK_CALL postgres://app:<REDACTED:url-password>@db/app",
        "MARK_RESULT\\nDB_PASSWORD=<REDACTED:password>\\n<REDACTED:JOB_TOKEN>\\n<REDACTED:private-key>\\n<repo>\\n~",
        "\"isError\":true",
        "MOCK_DONE",
    ] {
        assert!(sent.contains(text), "no {text} in {sent}");
    }
    assert!(!sent.contains("MARK_CONTEXT") && !sent.contains("MARK_ATTENDED"), "{sent}");

    // The tool's own list has the same two, and the first is unchanged.
    push(&ana.with("JOB_TOKEN", "sessionvalue"), &["-y", "--all"]).ok().says("The archive has");
    assert!(archived(&team).len() == 2 && history(&team).contains("MARK_ATTENDED"));
    let root = team.root.file_name().unwrap().to_str().unwrap();
    let planted = [
        "a1B2a1B2",
        "storedvalue",
        "argumentvalue",
        "resultvalue",
        "sessionvalue",
        "keyvalue",
        "home 1",
        root,
    ];
    assert_absent(&team, &planted);
}

#[test]
#[ignore = "needs tests/clients/install"]
fn claude() {
    nothing_planted_reaches_the_branch("claude");
}

#[test]
#[ignore = "needs tests/clients/install"]
fn codex() {
    nothing_planted_reaches_the_branch("codex");
}

#[test]
#[ignore = "needs tests/clients/install"]
fn opencode() {
    nothing_planted_reaches_the_branch("opencode");
}
