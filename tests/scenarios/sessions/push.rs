//! `session push`, and the archive's layout.

use super::*;

const FOLDER: &str = "sessions/repos/example.com%2Facme%2Fapp";

#[test]
fn a_session_lands_in_the_archives_layout() {
    let (team, ana) = joined("");
    let chat = Chat::old(&ana, "s1", "Fix the 缓存 build!\nIt fails.");
    let call =
        json!({"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "make"}});
    let image = json!({"type": "image", "source": {"media_type": "image/png", "data": "PIXELS"}});
    chat.add(
        "assistant",
        json!([{"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"}, call]),
    );
    chat.add("user", json!([{"type": "tool_result", "tool_use_id": "c1", "content": "no rule", "is_error": true}, image]));

    let path = format!("{FOLDER}/ana/claude_fix-the-缓存-build_20260304");
    push(&ana, &["-y"]).ok().says(&format!("Published {path}.jsonl (4 messages)"));
    assert_eq!(
        files(&team),
        [format!("{FOLDER}/_index.json"), format!("{path}.jsonl"), format!("{path}.meta.json")]
    );
    insta::assert_snapshot!(file(&team, &format!("{path}.jsonl")), @r#"
    {"role":"user","content":[{"type":"text","text":"Fix the 缓存 build!\nIt fails."}],"timestamp":"2026-03-04T05:06:07.000Z","messageId":"m1","parentId":null,"metadata":{}}
    {"role":"assistant","content":[{"type":"text","text":"Done."}],"timestamp":"2026-03-04T05:06:07.000Z","messageId":"m2","parentId":"m1","metadata":{}}
    {"role":"assistant","content":[{"type":"thinking","text":"Hm."},{"type":"tool_call","callId":"c1","name":"Bash","arguments":{"command":"make"}}],"timestamp":"2026-03-04T05:06:07.000Z","messageId":"m3","parentId":"m2","metadata":{}}
    {"role":"user","content":[{"type":"tool_result","callId":"c1","content":"no rule","isError":true},{"type":"image","mediaType":"image/png"}],"timestamp":"2026-03-04T05:06:07.000Z","messageId":"m4","parentId":"m3","metadata":{}}
    "#);
    let origin = json!({
        "platform": "claude", "title": "Fix the 缓存 build!", "author": "ana", "cwd": "<repo>",
        "repoIdentity": "example.com/acme/app", "createdAt": "2026-03-04T05:06:07.000Z", "sessionId": "s1",
    });
    assert_eq!(json_file(&team, ".meta.json")["origin"], origin);
    let index = json_file(&team, "_index.json");
    assert_eq!((&index["version"], &index["repoIdentity"]), (&json!(1), &origin["repoIdentity"]));
    assert_eq!(index["sessions"][0]["file"], "ana/claude_fix-the-缓存-build_20260304.jsonl");
}

#[test]
fn it_needs_an_agreement() {
    let (team, ana) = joined("");
    Chat::new(&ana, "s1", "First");
    push(&ana, &[]).exits(2).says("First (claude in ~/app").says("no terminal");
    drain(&ana).ok();
    assert!(files(&team).is_empty());
    push(&ana, &["--confirmed", "--scrub"]).ok();
    assert_eq!(archived(&team), ["s1"]);
}

#[test]
fn a_dry_run_shows_the_bytes_and_writes_nothing() {
    let (team, ana) = joined("");
    Chat::unseen(&ana, "s1", "Use password=hunter2 \u{202e}\x1b]0;title\x07");
    let before = ana.tree();
    push(&ana, &["--dry-run"])
        .ok()
        .says("password=<REDACTED:password>")
        .omits("\x1b")
        .omits("\u{202e}");
    let planned = push(&ana, &["--dry-run", "--json"]).ok().json();
    crate::support::assert_same(&before, &ana.tree(), "a dry run");
    assert!(files(&team).is_empty());

    push(&ana, &["-y"]).ok();
    let timeless = |text: &str| {
        Vec::from_iter(
            text.lines().filter(|it| !it.contains("pushedAt") && !it.contains("updatedAt")),
        )
        .join("\n")
    };
    let shown = planned["files"].as_array().unwrap().iter();
    let shown = shown.map(|it| {
        (it["path"].as_str().unwrap().to_owned(), timeless(it["content"].as_str().unwrap()))
    });
    let sent = files(&team).into_iter().map(|path| (path.clone(), timeless(&file(&team, &path))));
    assert_eq!(Vec::from_iter(shown), Vec::from_iter(sent));
}

#[test]
fn the_flags_choose_among_this_projects_sessions() {
    let (team, ana) = joined("");
    for number in 1..=7 {
        Chat::unseen(&ana.at("src"), &format!("s{number}"), "Same title").idle(number);
    }
    Chat::unseen(&ana.in_project("diary"), "private", "Dear diary");
    ana.write("~/.claude/projects/folder/empty.jsonl", json!({"cwd": ana.cwd}).to_string());

    push(&ana, &["-y", "--source", "codex"]).ok().says("no sessions");
    push(&ana, &["-y", "--limit", "2", "--source", "claude-code"]).ok();
    assert_eq!(archived(&team), ["s1", "s2"]);
    push(&ana, &["-y"]).ok();
    assert_eq!(archived(&team).len(), 5);
    push(&ana, &["-y", "--all"]).ok();
    assert_eq!(archived(&team).len(), 7);
    assert_eq!(json_file(&team, "_index.json")["sessions"].as_array().unwrap().len(), 7);
    assert_absent(&team, &["diary"]);

    push(&ana, &["--session", "priv"]).exits(2).says("in ~/diary");
    push(&ana, &["-y", "--session", "priv"]).ok().says("sessions/repos/local%2Fdiary/ana/");
    push(&ana, &["-y", "--session", "s"]).exits(1).says("fits 7 sessions");
    push(&ana, &["-y", "--session", "empty"]).exits(1).says("has no messages");
    for wrong in [["--session", "../x"], ["--session", ""], ["--limit", "0"], ["--source", "vim"]] {
        push(&ana, &[&["-y"], &wrong[..]].concat()).exits(1);
    }
}

#[test]
fn the_list_says_what_becomes_of_each() {
    let (_team, ana) = joined(&publish("attended", "auto"));
    Chat::new(&ana, "sent", "Sent").idle(1);
    push(&ana, &["-y"]).ok();
    Chat::new(&ana, "fresh", "Fresh").idle(2);
    Chat::new(&unattended(&ana), "job", "Job").idle(3);
    Chat::unseen(&ana, "unseen", "Unseen \x1b[2J").idle(4);
    Chat::new(&ana, "old", "Old").finished();
    let listed = ana.run(&["session", "list", "--json"]).ok().json();
    let fates =
        listed["sessions"].as_array().unwrap().iter().map(|it| it["fate"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(fates),
        ["archived", "awaits_idle", "awaits_drain", "by_hand", "due"]
    );
    ana.run(&["session"])
        .ok()
        .says("attended auto (the team), unattended auto (the default)")
        .omits("\x1b");
    ana.run(&["session", "show", "job"]).ok().says("[User] Job");
}

#[test]
fn a_session_that_read_a_preview_stays() {
    let (team, ana) = joined("");
    Chat::unseen(&ana.in_project("diary"), "private", "Dear diary");
    for (form, flags) in [("text", &[][..]), ("json", &["--json"])] {
        let shown =
            push(&ana, &[&["--dry-run", "--session", "private"], flags].concat()).ok().stdout;
        let head = &shown[..shown.find("Dear diary").unwrap() + 10];
        let line = shown.lines().find(|line| line.contains("messageId")).unwrap();
        for (part, text) in [("all", shown.as_str()), ("head", head), ("line", line)] {
            Chat::new(&unattended(&ana), &format!("{form}-{part}"), "Job")
                .add("user", json!([{"type": "tool_result", "tool_use_id": "c", "content": text}]));
        }
    }
    Chat::new(&unattended(&ana), "other", r#"Parse {"messageId":"7","parentId":null}"#);
    drain(&ana).ok();
    assert_eq!(archived(&team), ["other"]);
    assert_absent(&team, &["diary"]);
}
