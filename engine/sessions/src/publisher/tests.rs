//! Publishing to a bare remote.

#[allow(dead_code, reason = "the scenarios use more of it")]
#[path = "../../../../tests/scenarios/sessions/archive.rs"]
mod archive;

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::{Install, Network};

use self::archive::*;
use super::SessionPublisher;
use crate::support::{Member, Report, Team};

/// Publishes the project's sessions, or the one that `id` names, as `session push` does.
fn push(member: &Member, id: Option<&str>) -> Report {
    Report::of(|_| {
        let machine = member.machine();
        let install = Install::find(&machine)?;
        let publisher = SessionPublisher::open(&machine, &install)?;
        let named = id.map(|id| publisher.named(id, None)).transpose()?;
        let sessions = named.map_or_else(|| publisher.here(None), |session| vec![session]);
        let packages = publisher.packages(sessions, false)?.filter_map(Result::transpose);
        let packages = packages.collect::<Result<Vec<_>, Error>>()?;
        let sent = publisher.publish(&packages, true, Network::Unattended)?;
        Ok(json!({"status": "completed", "placed": sent.placed}))
    })
}

#[test]
fn another_teams_session_is_refused() {
    let ((team, ana), other) = (joined(""), Team::with(&[]));
    let mut elsewhere = ana.in_project("client");
    elsewhere.remote = other.remote.to_str().unwrap().to_owned();
    let elsewhere = elsewhere.joined();
    Chat::unseen(&elsewhere, "theirs", "For the client");
    push(&ana, Some("theirs")).ends("failed").says("another team");
    assert_absent(&team, &["For the client"]);
}

#[test]
fn pushing_again_updates_the_same_file_or_nothing() {
    let (team, ana) = joined("");
    let chat = Chat::unseen(&ana, "s1", "First");
    push(&ana, None).ok();
    let (tip, paths) = (on_remote(&team, &["rev-parse", BRANCH]), files(&team));
    assert_eq!(push(&ana, None).ok().json()["placed"][0]["changed"], false);
    assert_eq!(on_remote(&team, &["rev-parse", BRANCH]), tip);

    chat.add("user", json!("Later"));
    ana.append(&chat.file, "{\"type\":\"custom-title\",\"customTitle\":\"Renamed\"}\n");
    push(&ana, None).ok();
    assert_eq!(files(&team), paths);
    assert_eq!(json_file(&team, ".meta.json")["sync"]["version"], 2);
    let sessions = &json_file(&team, "_index.json")["sessions"];
    assert_eq!(
        (&sessions[0]["title"], &sessions[0]["messages"], &sessions[1]),
        (&json!("Renamed"), &json!(3), &Value::Null)
    );
}

#[test]
fn an_index_that_cannot_be_read_is_left_alone() {
    let (team, ana) = joined("");
    let index = "sessions/repos/example.com%2Facme%2Fapp/_index.json";
    Chat::unseen(&ana, "s1", "First");
    push(&ana, None).ok();
    let write_index = |text: &str| {
        team.git(&["fetch", "--quiet", &ana.remote, BRANCH]);
        team.git(&["checkout", "--quiet", "FETCH_HEAD"]);
        team.write(index, text).git(&["add", "--all"]);
        team.git(&["commit", "--quiet", "--message", "By hand"]);
        team.git(&["push", "--quiet", &ana.remote, &format!("HEAD:refs/heads/{BRANCH}")]);
    };
    for (text, why) in
        [("{\"sessions\": [", "is damaged"), ("{\"version\": 2, \"sessions\": []}", "newer teamai")]
    {
        write_index(text);
        push(&ana, None).ok().says(why);
        assert_eq!((archived(&team), file(&team, index)), (vec!["s1".to_owned()], text.to_owned()));
    }
    write_index("{\"version\": 1, \"ours\": true, \"sessions\": [{\"other\": 1}, 2]}");
    push(&ana, None).ok();
    let index = json_file(&team, index);
    assert_eq!(
        [&index["ours"], &index["sessions"][0]["other"], &index["sessions"][2]["sessionId"]],
        [&json!(true), &json!(1), &json!("s1")]
    );
}

#[test]
fn twenty_members_at_once_lose_nothing() {
    let team = Team::with(&[]);
    let members = Vec::from_iter((0..20).map(|number| {
        let member = team
            .member(&["claude"])
            .with("USER", format!("member{number}"))
            .in_project("app")
            .joined();
        Chat::unseen(&member, &format!("s{number}"), "Same title");
        member
    }));
    std::thread::scope(|scope| {
        for member in &members {
            scope.spawn(move || push(member, None).ok());
        }
    });
    assert_eq!(archived(&team).len(), 20);
    assert_eq!(json_file(&team, "_index.json")["sessions"].as_array().unwrap().len(), 20);
}
