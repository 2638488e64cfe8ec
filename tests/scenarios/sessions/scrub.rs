//! No secret and no local path reaches the branch.

use super::*;

#[test]
fn every_field_and_name_is_scrubbed() {
    let team = Team::with(&[
        ("env/secrets.yaml", "secrets: [{key: STORED}, {key: AMBIENT}]\n"),
        ("env/env.yaml", "variables: [{key: SHARED_KEY, value: teamwidevalue}]\n"),
    ]);
    let ana = in_app(&team).with("AMBIENT", "ambientvalue").with("MY_API_TOKEN", "namedvalue");
    ana.finish(ana.command(&["env", "set", "STORED", "--stdin"]), Some("storedvalue")).ok();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    ana.git(&["remote", "set-url", "origin", "https://ana:originvalue@example.com/acme/app.git"]);
    let (home, all) =
        (ana.home.display(), format!("storedvalue ambientvalue namedvalue teamwidevalue {token}"));
    let text = format!("{all} sessionvalue {home}/app/src {home}/.ssh /tmp/scratch");

    // Only the session's own environment has this one.
    let chat = Chat::new(&ana.with("JOB_SECRET", "sessionvalue"), "s1", &text);
    let input = json!({"command": text, "nested": [{text.clone(): 1}], "password": "fieldvalue"});
    chat.add("assistant", json!([
        {"type": "thinking", "thinking": text}, {"type": "text", "text": format!("{text} fieldvalue1")},
        {"type": "tool_use", "id": "namedvalue", "name": "storedvalue", "input": input},
        {"type": "tool_use", "id": "c2", "name": "Login", "input": {"token": "fieldvalue1"}},
    ]));
    chat.add("user", json!([{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": text}]}]));

    let printed = push(&ana, &["--dry-run"]).ok().stdout + &ana.run(&["session"]).ok().stdout;
    push(&ana, &["-y"]).ok().says("secrets masked");
    let planted = [
        "storedvalue",
        "ambientvalue",
        "namedvalue",
        "sessionvalue",
        "originvalue",
        "fieldvalue",
        "a1B2a1B2",
        "home 1",
        team.root.to_str().unwrap(),
        "/tmp/",
    ];
    assert_absent(&team, &planted);
    assert!(planted.iter().all(|text| !printed.contains(text)), "{printed}");
    let sent = on_remote(&team, &["log", "--patch", BRANCH]);
    let expected = "<REDACTED:STORED> <REDACTED:AMBIENT> <REDACTED:MY_API_TOKEN> <REDACTED:SHARED_KEY> \
        <REDACTED:token> <REDACTED:JOB_SECRET> <repo>/src ~/.ssh <tmp>/scratch";
    assert_eq!(sent.matches(expected).count(), 6, "{sent}");
    assert!(!sent.contains("teamwidevalue"));

    let mut search = ana.program("grep");
    search.args(["-r", "sessionvalue"]).arg(ana.path("~/.teamai"));
    ana.finish(search, None).exits(1);
}

#[test]
fn a_secret_is_masked_before_its_text_is_cut() {
    let (team, ana) = joined("");
    let secret = "qwertzuiopasdfghjklyxcvbnm";
    let chat = Chat::new(&ana, "s1", &format!("{} {secret}", "a".repeat(66)));
    chat.add("user", json!(format!("{} {secret} {}", "b".repeat(74_985), "c".repeat(60_000))));
    push(&ana.with("A_TOKEN", secret), &["-y"]).ok();
    assert_absent(&team, &["qwert"]);
    assert!(history(&team).contains("characters left out"));
}

#[test]
fn a_worktree_counts_as_the_repo() {
    let (team, ana) = joined("");
    ana.git(&["worktree", "add", "--quiet", "../side"]);
    let side = ana.at("~/side/src");
    Chat::new(&unattended(&side), "s1", &format!("See {}/a.rs", side.cwd.display()));
    drain(&ana).ok();
    assert_eq!(json_file(&team, ".meta.json")["origin"]["title"], "See <repo>/src/a.rs");
    assert_eq!(json_file(&team, "_index.json")["repoIdentity"], "example.com/acme/app");
}

#[test]
fn unreadable_secrets_stop_a_publish() {
    let (team, ana) = joined("");
    Chat::new(&ana, "s1", "First");
    ana.write("~/.teamai/secrets/machine.json", "{\"values\": {\"A\": {\"value\": \"half");
    push(&ana, &["-y"]).exits(1).says("machine.json").omits("half");
    assert!(files(&team).is_empty());
}

#[test]
fn a_secret_of_the_sessions_environment_goes_in_any_spelling() {
    let (team, ana) = joined("");
    let job = unattended(&ana).with("JOB_SECRET", "tr0ub/4dor &\"3");
    Chat::new(&job, "s1", "dHIwdWIvNGRvciAmIjM=");
    drain(&ana).ok();
    assert!(history(&team).contains("<REDACTED:JOB_SECRET>"));
    assert_absent(&team, &["tr0ub", "dWIvNGRv"]);
}

#[test]
fn what_came_out_of_a_file_of_credentials_goes_wherever_it_is() {
    let (team, ana) = joined("");
    ana.write(".env.local", "\u{feff}TENANT=blue-heron-7\r\nNODE_ENV=development\r\n");
    let chat = Chat::new(&ana, "s1", "Why does blue-heron-7 fail in development?");
    let (id, input) = ("toolu_01AbCdEfGhIjKlMnOpQrSt5", json!({"command": "cat ../api/.env"}));
    chat.add("assistant", json!([{"type": "tool_use", "id": id, "name": "Bash", "input": input}]));
    let content = "VAULT=purple rain again";
    chat.add("user", json!([{"type": "tool_result", "tool_use_id": id, "content": content}]));
    chat.add("assistant", json!([{"type": "text", "text": "It is purple rain again."}]));
    push(&ana, &["-y"]).ok();
    assert_absent(&team, &["blue-heron", "purple"]);
    let sent = history(&team);
    for kept in ["fail in development", id] {
        assert!(sent.contains(kept), "{sent}");
    }
}
