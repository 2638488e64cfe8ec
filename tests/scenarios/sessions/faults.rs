//! Remotes that refuse, teammates who race, and files that are damaged.

use super::*;
use crate::support::eventually;

#[test]
fn a_failed_publish_goes_with_the_next_drain() {
    let (team, ana) = joined("");
    Chat::new(&unattended(&ana), "job", "Job");
    refuse_pushes(&team, true);
    drain(&ana).exits(1).says("cannot publish");
    ana.run(&["doctor"]).exits(1).says("the claude session job is unpublished");
    refuse_pushes(&team, false);
    drain(&ana).ok();
    assert_eq!(archived(&team), ["job"]);
    ana.run(&["doctor"]).omits("unpublished");
}

#[test]
fn a_failed_push_is_repeated_with_no_more_than_was_agreed() {
    let (team, ana) = joined("");
    let chat = Chat::new(&ana, "s1", "Agreed");
    refuse_pushes(&team, true);
    push(&ana, &["-y"]).exits(1).says("Nothing is lost");
    refuse_pushes(&team, false);
    chat.add("user", json!("Said in private")).fire("session-start");
    eventually("the second try", || archived(&team) == ["s1"]);
    drain(&ana).ok();
    assert_absent(&team, &["in private"]);
}

#[test]
fn drains_side_by_side_publish_once() {
    let (team, ana) = joined("");
    Chat::new(&unattended(&ana), "job", "Job");
    let started = [0; 3].map(|_| ana.command(&["score", "--drain"]).spawn().unwrap());
    for child in started {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(history(&team).matches("[teamai] Archive").count(), 1);
}

#[test]
fn a_damaged_index_fails_the_push_and_the_next_drain_lists_the_session() {
    let (team, ana) = joined("");
    let index = "sessions/repos/example.com%2Facme%2Fapp/_index.json";
    let write_index = |text: &str| {
        team.git(&["fetch", "--quiet", &ana.remote, BRANCH]);
        team.git(&["checkout", "--quiet", "FETCH_HEAD"]);
        team.write(index, text).git(&["add", "--all"]);
        team.git(&["commit", "--quiet", "--message", "By hand"]);
        team.git(&["push", "--quiet", &ana.remote, &format!("HEAD:refs/heads/{BRANCH}")]);
    };
    Chat::new(&ana, "s1", "First");
    write_index("{\"sessions\": [");
    push(&ana, &["-y"]).exits(1).says("is damaged");
    write_index("{\"version\": 1, \"sessions\": []}");
    drain(&ana).ok();
    assert_eq!(json_file(&team, index)["sessions"][0]["sessionId"], "s1");
}

#[test]
fn damaged_notes_and_lost_transcripts_stop_nothing() {
    let team = Team::with(&[]);
    let ana = unattended(&team.member(&["claude"]).joined().in_project("app"));
    let damaged = Chat::new(&ana, "damaged", "Damaged");
    let notes =
        || ana.path("~/.teamai/session-notes").read_dir().unwrap().map(|it| it.unwrap().path());
    let note = notes().next().unwrap();
    std::fs::write(&note, "{\"format_version\": 2}").unwrap();
    damaged.fire("stop").says("a newer teamai");
    std::fs::write(&note, "{\"id").unwrap();
    damaged.fire("stop");
    std::fs::remove_file(ana.path(&Chat::new(&ana, "lost", "Lost").file)).unwrap();
    Chat::new(&ana, "whole", "Whole");
    drain(&ana).ok();
    assert_eq!(archived(&team), ["whole"]);

    ana.run(&["uninstall", "--force"]).ok();
    assert!(!ana.has("~/.teamai/session-notes"));
    drain(&ana).ok().says("nothing to drain");
}
