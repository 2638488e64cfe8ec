//! Transcripts that the real tools wrote, with secrets planted in them.

use super::*;
use crate::clients::by_id::{configure, script, shell_turn};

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
    let tools_data = || ana.at("~/.local/share/opencode").cwd.read_dir().unwrap().count();
    let before = tools_data();
    drain(&ana).ok();
    assert_eq!(tools_data(), before, "reading left files beside the database");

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

/// The tool is a workflow's step, then drafts a learning, and then judges.
fn the_tool_serves_the_default_workflows(tool: &str) {
    let ask = "schemaVersion: v1alpha1\nname: ask\ndescription: Ask.\n\
        steps: [{id: a, workspace: none, prompt: MARK_STEP}]\n";
    let team = Team::with(&[("workflows/ask.yaml", ask), ("scorers/tests.md", "MARK_RUBRIC\n")]);
    let ana = team.member(&[tool]).in_project("app");
    configure(&ana, tool);
    let ana = ana.joined();
    ana.write("~/.teamai/config.yaml", publish("attended", "off"));
    Chat::unseen(&ana, "private", "Dear diary");
    let commands = format!(
        "TEAMAI_MODE=unattended teamai workflow start ask --tools {tool} && \
         teamai workflow start teamai-share-learnings \
         --input session=private --tools {tool} --confirmed && teamai score --drain"
    );
    assert!(script(&ana, tool, &commands, "Dear diary") > 0);
    assert!(on_remote(&team, &["log", "--patch", "teamai-learnings"]).contains("MOCK_DONE"));
    let meta = json_file(&team, ".meta.json");
    assert_eq!(
        [&meta["mode"], &meta["origin"]["platform"], &meta["origin"]["title"]],
        ["step", tool, "MARK_STEP"]
    );

    team.write("scorers/scoring.yaml", "sessions: true\n").push();
    ana.pull();
    // This model gives no scores.
    assert!(script(&ana, tool, "! teamai score --drain", "MARK_RUBRIC") > 0);
    assert_eq!(archived(&team).len(), 1);
    assert_absent(&team, &["diary", "home 1"]);
}

macro_rules! each_tool {
    ($($tool:ident),*) => {$(
        mod $tool {
            #[test]
            #[ignore = "needs tests/clients/install"]
            fn nothing_planted_reaches_the_branch() {
                super::nothing_planted_reaches_the_branch(stringify!($tool));
            }

            #[test]
            #[ignore = "needs tests/clients/install"]
            fn it_serves_the_default_workflows() {
                super::the_tool_serves_the_default_workflows(stringify!($tool));
            }
        }
    )*};
}

each_tool!(claude, codex, opencode);
