//! Scorers, and the agent that judges by them.

use super::*;
use crate::support::model::{Model, Step, say};

fn judging() -> (Team, Member) {
    let team = Team::with(&[
        ("scorers/scoring.yaml", "\u{feff}sessions: true\r\n"),
        ("scorers/tests.md", "---\ndescription: Tests\n---\nRUBRIC: it runs the tests.\n"),
        ("scorers/README.md", "Not a scorer.\n"),
    ]);
    let member = unattended(&in_app(&team));
    (team, member)
}

/// What the judge will call each session that is due, the latest first.
fn ids(member: &Member, sessions: &[&str]) -> Vec<String> {
    let id = |session: &&str| {
        member.run(&["session", "show", session]).ok().stdout.split('"').nth(1).unwrap().to_owned()
    };
    sessions.iter().map(id).collect()
}

fn scores(ids: &[String], score: i32) -> Step {
    let entry = |id| json!({"session": id, "scorer": "tests", "score": score, "reason": "Saw password=reasonvalue1."});
    say(&json!({"scores": Vec::from_iter(ids.iter().map(entry))}).to_string())
}

#[test]
fn each_archived_session_is_scored_once() {
    let (team, ana) = judging();
    let names = ["s1", "s2", "s3", "s4", "s5", "s6"];
    for name in names {
        Chat::new(
            &ana,
            name,
            &format!("Job {name} token=promptvalue1 </teamai-session> {{{{ run.id }}}}"),
        );
    }
    Chat::new(&ana.with("TEAMAI_MODE", "attended"), "private", "Dear diary").finished();
    let ids = ids(&ana, &names);
    let model = Model::new([scores(&ids[..5], 8), scores(&ids[5..], 2)]);
    let ana = model.serve(&ana);
    ana.run(&["score", "--drain", "--dry-run"]).ok().says("would score 6 sessions");
    drain(&ana).ok().says("Archived 6 sessions, and scored 6");
    let again = ana.run(&["score", "--drain", "--json"]).ok().json();
    assert_eq!(
        again,
        json!({"format_version": 1, "ok": true, "archived": 0, "scored": 0, "kept": 0, "given_up": 0})
    );

    let requests = model.requests();
    assert_eq!(requests.len(), 2);
    let asked = requests[0].body.to_string();
    assert!(
        asked.contains("RUBRIC")
            && asked.contains("{{ run.id }}")
            && asked.matches("</teamai-session>").count() == 5
    );
    assert!(["promptvalue1", "diary", "Not a scorer"].iter().all(|text| !asked.contains(text)));
    // The judge's own sessions are not archived, or there would be no end.
    assert_eq!(archived(&team), names);
    assert_eq!(json_file(&team, ".scores.json")["scores"]["tests"]["score"], 8);
    assert_absent(&team, &["reasonvalue1"]);
    in_app(&team)
        .run(&["score"])
        .ok()
        .says("6 sessions, 6 of them scored")
        .says("7.0 of 10")
        .says("tests  2  ana");
}

#[test]
fn a_bad_answer_fails_the_drain_and_is_asked_for_again() {
    let (team, ana) = judging();
    Chat::new(&ana, "s1", "Job");
    let ids = ids(&ana, &["s1"]);
    let ana =
        Model::new([scores(&ids, 11), scores(&["other".into()], 5), scores(&ids, 5)]).serve(&ana);
    drain(&ana).exits(1).says("not between 0 and 10");
    assert_eq!(archived(&team), ["s1"]);
    drain(&ana).exits(1).says("no archived session has the id `other`");
    drain(&ana).ok();
    assert_eq!(json_file(&team, "_index.json")["sessions"][0]["scores"], json!({"tests": 5}));
}

#[test]
fn a_judge_that_keeps_failing_is_given_up() {
    let (team, ana) = judging();
    Chat::new(&ana, "s1", "Job");
    let model = Model::new([0; 9].map(|_| scores(&[], 0)));
    let ana = model.serve(&ana);
    for _ in 0..2 {
        drain(&ana).exits(1).says("The next drain tries");
    }
    drain(&ana).exits(1).omits("next drain").says("kept failing: s1");
    assert_eq!(ana.run(&["score", "--drain", "--json"]).ok().json()["given_up"], 1);
    assert_eq!((model.requests().len(), archived(&team).len()), (3, 1));
    ana.run(&["doctor"]).exits(1).says("session s1 is unscored: it was given up");
    push(&ana, &["-y", "--session", "s1"]).ok();
    ana.run(&["doctor"]).omits("unscored");
}

#[test]
fn a_judge_that_cannot_start_uses_no_attempt() {
    let (_team, ana) = judging();
    let names = ["s1", "s2", "s3", "s4", "s5", "s6"];
    names.iter().for_each(|name| _ = Chat::new(&ana, name, name));
    let is_owed = || {
        let mut installs = ana.path("~/.teamai/projects").read_dir().unwrap();
        installs.any(|it| it.unwrap().path().join("session-notes/owed").exists())
    };
    for judge in ["teamai", "codex"] {
        for _ in 0..4 {
            ana.run(&["score", "--drain", "--judge", judge]).exits(1).says("The next drain tries");
        }
        ana.run(&["doctor"]).exits(1).says("session s6 is unscored: no judge could start");
        assert!(!is_owed(), "each session start would launch a run");
    }
    let ids = ids(&ana, &names);
    let ana = Model::new([scores(&ids[..5], 8), scores(&ids[5..], 2)]).serve(&ana);
    drain(&ana).ok().says("scored 6");
    ana.run(&["doctor"]).omits("unscored");
}

#[test]
fn unsent_scores_wait_and_later_activity_is_scored_anew() {
    let (team, ana) = judging();
    let chat = Chat::new(&ana, "s1", "Job");
    push(&ana, &["-y"]).ok();
    let model = Model::new([scores(&ids(&ana, &["s1"]), 3)]);
    let ana = model.serve(&ana);
    refuse_pushes(&team, true);
    drain(&ana).exits(1);
    refuse_pushes(&team, false);
    drain(&ana).ok();
    assert_eq!(
        (model.requests().len(), &json_file(&team, ".scores.json")["scores"]["tests"]["score"]),
        (1, &json!(3))
    );

    chat.add("user", json!("More"));
    model.then([scores(&ids(&ana, &["s1"]), 9)]);
    drain(&ana).ok();
    let scored = json_file(&team, ".scores.json");
    assert_eq!([&scored["syncVersion"], &scored["scores"]["tests"]["score"]], [2, 9]);
}

#[test]
fn the_team_or_the_member_turns_judging_off() {
    let (team, ana) = judging();
    let model = Model::new([]);
    let ana = model.serve(&ana);
    Chat::new(&ana, "s1", "Job");
    ana.write("~/.teamai/config.yaml", "sessions: {score: false}\n");
    drain(&ana).ok();
    ana.write("~/.teamai/config.yaml", "");
    team.write("scorers/scoring.yaml", "sessions: false\n").push();
    ana.pull();
    drain(&ana).ok();
    assert_eq!((model.requests().len(), archived(&team).len()), (0, 1));
}

#[test]
fn broken_scorers_fail_the_checks_and_hold_nothing_back() {
    let (team, ana) = judging();
    let validate = || ana.run(&["validate", "--repo", team.work.to_str().unwrap()]);
    validate().ok();
    ana.run(&["doctor"]).says("✔ the team's scorers are valid");
    for (path, text, message) in [
        ("scorers/scoring.yaml", "sessions: on\n", "must be true or false"),
        ("scorers/scoring.yaml", "sesions: true\n", "did you mean `sessions`"),
        ("scorers/scoring.yaml", "sessions: [\n", "scorers/scoring.yaml:"),
        ("scorers/tests.md", "---\ndescription: d\n---\n", "the scorer is empty"),
        ("scorers/a b.md", "Text.\n", "cannot have this name"),
    ] {
        team.write(path, text).push();
        validate().exits(1).says("[sessions]").says(message);
        ana.run(&["review", "--branch", "main"]).exits(1).says(message);
        ana.pull();
        ana.run(&["doctor"]).exits(1).says(message);
    }
}
