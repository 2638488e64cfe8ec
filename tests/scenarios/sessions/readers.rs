//! Each tool's transcript, whole and torn.

use super::*;
use crate::support::model::{Model, call, say};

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
