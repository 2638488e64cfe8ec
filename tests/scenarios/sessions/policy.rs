//! `sessions.publish`: each cell of its table, its precedence, and whose folders it reaches.

use super::*;
use crate::support::eventually;

fn workspace_config(member: &Member) -> String {
    let folder = member.path("~/.teamai/projects").read_dir().unwrap().next().unwrap().unwrap();
    folder.path().join("config.yaml").to_str().unwrap().to_owned()
}

#[test]
fn each_cell_of_the_table() {
    for (value, expected) in [("off", &[][..]), ("ask", &[]), ("auto", &["idle", "job"])] {
        let (team, ana) =
            joined(&format!("sessions: {{publish: {{attended: {value}, unattended: {value}}}}}\n"));
        Chat::new(&ana, "idle", "Idle").finished();
        Chat::new(&ana, "recent", "Recent").idle(359);
        Chat::new(&ana.with("CI", "true"), "job", "Job");
        drain(&ana).ok();
        assert_eq!(archived(&team), expected, "{value}");
        push(&ana, &["-y"]).ok();
        assert_eq!(archived(&team).len(), 3, "{value}");
    }
}

#[test]
fn by_default_only_unattended_sessions_go() {
    let (team, ana) = joined("");
    Chat::new(&ana, "idle", "Idle").finished();
    Chat::new(&ana.with("CI", "1").with("TEAMAI_MODE", "attended"), "watched", "Watched")
        .finished();
    Chat::new(&unattended(&ana), "job", "Job");
    // A person who takes part makes it theirs.
    Chat { member: ana.clone(), ..Chat::new(&unattended(&ana), "joined", "Joined") }
        .fire("prompt-submit");
    unattended(&ana)
        .run(&["score", "--drain", "--dry-run"])
        .ok()
        .says("\"text\":\"Job\"")
        .omits("Idle");
    assert!(files(&team).is_empty());
    drain(&unattended(&ana)).ok();
    assert_eq!(archived(&team), ["job"]);
}

#[test]
fn each_mode_takes_the_nearest_valid_value() {
    let (team, ana) = joined("sessions: {publish: {attended: auto, unattended: never}}\n");
    let resolved = || {
        let publish = &ana.run(&["session", "--json"]).ok().json()["publish"];
        ["attended", "unattended"].map(|mode| {
            format!("{} {}", publish[mode]["value"], publish[mode]["set_by"]).replace('"', "")
        })
    };
    assert_eq!(resolved(), ["auto team", "auto default"]);
    ana.write(
        "~/.teamai/config.yaml",
        "\u{feff}sessions:\r\n  publish: {attended: true, unattended: ask}\r\n",
    );
    assert_eq!(resolved(), ["auto team", "ask member"]);
    ana.append(
        &workspace_config(&ana),
        "sessions: {publish: {attended: off, unattended: [auto]}}\n",
    );
    assert_eq!(resolved(), ["off member", "ask member"]);
    Chat::new(&ana, "idle", "Idle").finished();
    Chat::new(&unattended(&ana), "job", "Job");
    drain(&ana).exits(1);
    assert!(files(&team).is_empty());
}

#[test]
fn a_session_start_archives_what_has_gone_idle_and_again_after_more() {
    let (team, ana) = joined(&publish("attended", "auto"));
    let chat = Chat::new(&ana, "old", "Old");
    push(&ana, &["-y"]).ok();
    chat.add("user", json!("Said later")).idle(361);
    Chat::new(&unattended(&ana), "job", "Job").finished();
    Chat::unseen(&ana, "new", "New").fire("session-start");
    eventually("the archiving", || history(&team).contains("Said later"));
    assert_eq!(archived(&team), ["old"]);
}

#[test]
fn nothing_due_starts_no_run() {
    let (_team, ana) = joined(&publish("attended", "auto"));
    Chat::new(&ana, "recent", "Recent");
    ana.run(&["score", "--finished"]).ok();
    ana.run(&["workflow", "status"]).omits("teamai-finished-sessions");
}

#[test]
fn the_teams_auto_does_not_reach_back() {
    let (team, ana) = joined("");
    Chat::new(&ana, "before", "Before").finished();
    team.settings(&publish("attended", "auto")).push();
    ana.run(&["plan"]).ok();
    Chat::new(&ana, "fetched", "Fetched").finished();
    ana.pull();
    Chat::new(&ana, "after", "After").finished();
    drain(&ana).ok();
    assert_eq!(archived(&team), ["after"]);
}

#[test]
fn the_user_scope_keeps_private_folders_private() {
    let team = Team::empty();
    team.settings(&publish("attended", "auto")).push();
    let home = team.member(&["claude"]).joined();
    let (work, diary) = (home.in_project("work/app"), home.in_project("diary"));
    for (member, name) in [(&work, "work"), (&diary, "diary"), (&home.at("~/notes"), "notes")] {
        Chat::new(member, name, name).finished();
        Chat::new(&unattended(member), &format!("{name}-job"), name);
    }
    home.run(&["doctor"]).says("yours stay here");
    drain(&home).ok().says("Kept on this machine: 6 sessions");
    assert!(files(&team).is_empty());
    drain(&work).ok();
    assert_eq!(archived(&team), ["work-job"]);
    home.append(
        "~/.teamai/config.yaml",
        "sessions: {publish: {attended: auto}, folders: [~/work, diary]}\n",
    );
    drain(&home).ok();
    assert_eq!(archived(&team), ["work", "work-job"]);
    assert_absent(&team, &["diary", "notes"]);
    home.run(&["doctor"]).exits(1).says("sessions.folders cannot be \"diary\"");
}

#[test]
fn a_members_own_auto_covers_their_user_scope() {
    let team = Team::with(&[]);
    let home = team.member(&["claude"]).joined();
    home.append("~/.teamai/config.yaml", &publish("attended", "auto"));
    Chat::new(&home.in_project("any"), "any", "Any").finished();
    home.run(&["doctor"]).says("your sessions in every folder");
    drain(&home).ok();
    assert_eq!(archived(&team), ["any"]);
}

#[test]
fn a_private_session_that_visits_the_project_stays() {
    let (team, ana) = joined(&publish("attended", "auto"));
    let diary = ana.in_project("diary");
    for (id, visitor) in
        [("changed", ana.with("CLAUDE_PROJECT_DIR", &diary.cwd)), ("resumed", ana.clone())]
    {
        Chat { member: visitor, ..Chat::new(&diary, id, "Dear diary").finished() }.fire("stop");
    }
    drain(&ana).ok();
    assert!(files(&team).is_empty());
}

#[test]
fn each_session_goes_to_its_own_team_and_never_to_the_next() {
    let ((team, ana), other) = (joined(""), Team::with(&[]));
    let client = ana.in_project("client");
    client.run(&["init", other.remote.to_str().unwrap()]).ok();
    Chat::new(&unattended(&ana), "ours", "Ours");
    Chat::new(&unattended(&client), "theirs", "Theirs");
    drain(&ana).ok();
    assert_eq!([archived(&team), archived(&other)], [["ours"], ["theirs"]]);

    Chat::new(&unattended(&client), "left", "Left");
    client.run(&["init", &ana.remote, "--force"]).ok();
    drain(&client).ok();
    assert_eq!(archived(&team), ["ours"]);
}

#[test]
fn unreadable_settings_publish_nothing() {
    let (team, ana) = joined("");
    Chat::new(&unattended(&ana), "job", "Job");
    team.settings("sessions: {publish: {unattended: off}\n").push();
    ana.run(&["pull"]).exits(1);
    drain(&ana).exits(1).says("teamai.yaml");
    assert!(files(&team).is_empty());
}

#[test]
fn a_repo_with_no_origin_acts_as_off() {
    let team = Team::empty();
    let ana = team.member(&["claude"]).in_project("app");
    ana.run(&["init", "."]).ok();
    Chat::new(&unattended(&ana), "job", "Job");
    drain(&ana).ok();
    push(&ana, &["-y"]).exits(2).says("no origin");
    ana.run(&["doctor"]).says("no session is published");
}

#[test]
fn the_reminder_names_the_session_only_under_ask() {
    for (value, with_copy) in [("ask", true), ("off", false), ("auto", false)] {
        let (_team, ana) = joined(&publish("attended", value));
        let chat = Chat::unseen(&ana, "s1", "Go");
        let reply = chat.add("user", json!("[Request interrupted by user]")).fire("stop").json();
        let text = reply["systemMessage"].as_str().unwrap();
        assert!(
            text.contains(
                "workflow start teamai-share-learnings --input session=s1 --tools claude`"
            ),
            "{text}"
        );
        assert_eq!(text.contains("scrubbed copy of this session"), with_copy, "{text}");
        let odd = Chat::unseen(&ana, "a'; b", "Go");
        odd.add("user", json!("[Request interrupted by user]"))
            .fire("stop")
            .says("had friction")
            .omits("a';");
    }
}

#[test]
fn the_plan_of_a_pull_request_warns_of_auto() {
    let (team, ana) = joined("");
    team.settings(&publish("attended", "auto"));
    ana.run(&["plan", "--base", "HEAD", "--repo", team.work.to_str().unwrap()])
        .ok()
        .says("archived without a question");
}

#[test]
fn a_session_from_before_its_note_stays() {
    let (team, ana) = joined(&publish("attended", "auto"));
    for (name, member) in [("job", ana.with("CI", "true")), ("own", ana.clone())] {
        // Only its times tell of a fork.
        Chat::old(&member, &format!("forked-{name}"), "Dear diary").finished().fire("stop");
        let resumed = Chat::unseen(&member, &format!("resumed-{name}"), "Dear diary");
        resumed.fire_from("session-start", "resume");
        resumed.idle(361);
    }
    let known = Chat::new(&unattended(&ana), "known", "Job");
    known.fire_from("session-start", "resume");
    let listed = ana.run(&["session", "--json"]).ok().json();
    for it in listed["sessions"].as_array().unwrap().iter().filter(|it| it["id"] != "known") {
        assert_eq!([&it["mode"], &it["fate"]], ["attended", "by_hand"], "{it}");
    }
    ana.run(&["score", "--drain", "--dry-run"]).ok().omits("diary");
    drain(&ana).ok();
    assert_eq!(archived(&team), ["known"]);
    push(&ana, &["-y", "--session", "forked-job"]).ok();
    assert_eq!(json_file(&team, "20260304.meta.json")["mode"], "attended");
}

#[test]
fn a_setting_without_effect_is_named_by_doctor_and_by_a_drain() {
    let (team, ana) = joined("sessions: {publish: {atended: off}, folders: []}\n");
    ana.write(
        "~/.teamai/config.yaml",
        "sessions: {publish: {unatended: off, attended: 0}, scor: false}\n",
    );
    ana.append(&workspace_config(&ana), "sessions: off\nsession: {}\n");
    let dry = ana.run(&["score", "--drain", "--dry-run"]).exits(1);
    for output in [ana.run(&["doctor"]).exits(1), dry, drain(&ana).exits(1)] {
        output
            .says("teamai.yaml: sessions.publish.atended is unknown")
            .says("teamai.yaml: sessions.folders is unknown")
            .says("config.yaml: sessions.publish.unatended is unknown")
            .says("Did you mean `unattended`?")
            .says("sessions.publish.attended is 0")
            .says("sessions.scor is unknown")
            .says("config.yaml: sessions is \"off\"")
            .says("config.yaml: session is unknown");
    }
    ana.run(&["validate", "--repo", team.work.to_str().unwrap()]).says("did you mean `attended`");
}
