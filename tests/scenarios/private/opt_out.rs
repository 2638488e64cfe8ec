//! "No" means no, however it is spelt.

use serde_json::json;

use crate::credit::{self, published, recall, tool, upvote};
use crate::remotes::{LOGIN, serve};
use crate::sessions::{Chat, archived, drain, files, in_app, joined, publish, push, unattended};
use crate::support::model::Model;
use crate::support::{Member, Team};

const CONFIG: &str = "~/.teamai/config.yaml";
const WORKFLOW: &str = "schemaVersion: v1alpha1\nname: ask\ndescription: Ask.\nsteps:\n";

fn validate(team: &Team, member: &Member) -> crate::support::Output {
    member.run(&["validate", "--repo", team.work.to_str().unwrap()])
}

#[test]
fn no_spelling_of_off_publishes_from_either_file() {
    let (team, ana) = joined("");
    Chat::new(&unattended(&ana), "job", "Job");
    for (text, named) in [
        (&*publish("unattended", "false"), None),
        (&publish("unattended", "no"), None),
        (&publish("unattended", "Off"), None),
        (&publish("unattended", "of"), Some("sessions.publish.unattended")),
        ("sessions: {publish: off}\n", Some("sessions.publish")),
        ("sessions: {unattended: off}\n", Some("sessions.unattended")),
        ("session: {publish: {unattended: off}}\n", Some("session")),
        ("sessions.publish.unattended: off\n", Some("sessions.publish.unattended")),
        ("sharing: {sessions: {publish: {unattended: off}}}\n", Some("sharing.sessions")),
    ] {
        for file in ["teamai.yaml", "config.yaml"] {
            let (teams, own) = if file == "teamai.yaml" { (text, "") } else { ("", text) };
            team.settings(teams).push();
            ana.write(CONFIG, format!("releases: x\n{own}"));
            ana.pull();
            let code = i32::from(named.is_some());
            for output in [drain(&ana).exits(code), ana.run(&["doctor"]).exits(code)] {
                named.map(|key| output.says(&format!("{file}: {key} is")).says("(line "));
            }
            if file == "teamai.yaml" {
                let output = validate(&team, &ana).exits(code);
                named.map(|key| output.says(&format!("`{key}` is")));
            }
            assert!(files(&team).is_empty(), "{text} in {file}");
        }
    }
    ana.write(CONFIG, "releases: x\n");
    drain(&ana).ok();
    assert_eq!(archived(&team), ["job"]);
}

#[test]
fn a_slip_holds_even_a_written_auto_and_never_a_push() {
    let (team, ana) = joined(&publish("unattended", "of"));
    ana.write(CONFIG, publish("unattended", "auto"));
    Chat::new(&unattended(&ana), "job", "Job");
    drain(&ana).exits(1);
    ana.run(&["session", "step", "archive"]).exits(1).says("teamai.yaml");
    ana.run(&["session"]).ok().says("held");
    assert!(files(&team).is_empty());
    push(&ana, &["-y"]).ok();
    assert_eq!(archived(&team), ["job"]);
}

#[test]
fn a_file_that_said_no_and_is_gone_turns_nothing_on() {
    let team = credit::team();
    let ana = in_app(&team);
    let nothing_leaves = |file: &str| {
        Chat::new(&unattended(&ana), "job", "Job");
        recall(&ana, &[]);
        ana.run(&["pull"]);
        drain(&ana).exits(1).says(file);
        ana.run(&["doctor"]).exits(1).says(file);
        let history = crate::sessions::history(&team);
        assert!(!history.contains("recalled_count") && files(&team).is_empty(), "{history}");
    };
    for text in ["", "# nothing\n", "sessions: ["] {
        team.write("teamai.yaml", text).push();
        nothing_leaves("teamai.yaml");
    }
    team.remove("teamai.yaml").push();
    nothing_leaves("teamai.yaml");

    ana.write(CONFIG, publish("unattended", "off") + "usageReportEnabled: false\n");
    team.settings("").push();
    ana.pull();
    ana.write(CONFIG, "");
    nothing_leaves("config.yaml");
    std::fs::remove_file(ana.path(CONFIG)).unwrap();
    nothing_leaves("config.yaml");
    std::fs::remove_file(ana.path("~/.teamai/opted-out")).unwrap();
    drain(&ana).ok();
    assert_eq!(archived(&team), ["job"]);
}

#[test]
fn a_written_list_of_folders_binds_a_drain() {
    let team = Team::with(&[("workflows/ask.yaml", &format!("{WORKFLOW}- {{id: a, prompt: Hi}}"))]);
    let home = Model::new([]).serve(&unattended(&team.member(&["claude"]).joined()));
    home.append(CONFIG, "sessions: {folders: [~/work]}\n");
    let diary = home.in_project("private/diary");
    diary.run(&["workflow", "start", "ask"]).ok().says("Kept on this machine");
    drain(&diary).ok();
    assert!(files(&team).is_empty());
    home.in_project("work/app").run(&["workflow", "start", "ask"]).ok();
    assert_eq!(archived(&team).len(), 1);
}

#[test]
fn a_crews_sessions_take_the_mode_of_whoever_started_it() {
    let (team, ana) = joined("");
    let ana = Model::new([]).serve(&ana);
    ana.write(CONFIG, publish("attended", "off"));
    ana.write(
        "~/plan.yaml",
        "teammates: [{name: a, role: Reads, mode: read-only}]\ntasks: [{id: t, owner: a, prompt: Hi}]\n",
    );
    ana.run(&["crew", "--plan", "../plan.yaml"]).ok();
    drain(&unattended(&ana)).ok();
    assert!(files(&team).is_empty());
    unattended(&ana).run(&["crew", "--plan", "../plan.yaml"]).ok();
    assert_eq!(archived(&team).len(), 1);
}

#[test]
fn a_persons_run_stays_theirs_when_a_job_resumes_it() {
    let steps = "- {id: gate, command: 'test -e ~/go'}\n- {id: a, needs: [gate], prompt: Hi}\n\
                 - {id: b, needs: [gate], command: 'teamai run Hi'}\n";
    let team = Team::with(&[("workflows/ask.yaml", &format!("{WORKFLOW}{steps}"))]);
    let ana = Model::new([]).serve(&in_app(&team));
    let failed = ana.run(&["workflow", "start", "ask"]).exits(1).json();
    ana.write("~/go", "");
    let job = unattended(&ana);
    job.run(&["workflow", "resume", failed["data"]["done"]["run"].as_str().unwrap()]).ok();
    drain(&job).ok();
    assert!(files(&team).is_empty());
    push(&ana, &["-y"]).ok();
    assert_eq!(archived(&team).len(), 2);
}

#[test]
fn a_public_team_gets_a_closed_projects_session_only_under_a_written_auto() {
    let project = Team::with(&[]);
    for (team_login, origin, goes) in [
        (None, Some(serve(&project, Some(LOGIN))), false),
        (None, Some("http://127.0.0.1:1/unreachable.git".to_owned()), false),
        (None, None, false),
        (None, Some(serve(&project, None)), true),
        (Some(LOGIN), Some(serve(&project, Some(LOGIN))), true),
    ] {
        let team = Team::with(&[]);
        team.git(&["-C", team.remote.to_str().unwrap(), "config", "http.receivepack", "true"]);
        let mut ana = team.member(&["claude"]).in_project("app");
        ana.remote = serve(&team, team_login);
        // Each of these would let the member in, and must not answer for a stranger.
        ana.write("~/.netrc", "machine 127.0.0.1 login ana password open-sesame\n");
        ana.write("~/.gitconfig", format!("[http]\nextraHeader = Authorization: {LOGIN}\n"));
        origin.iter().for_each(|origin| _ = ana.git(&["remote", "add", "origin", origin]));
        let ana = ana.joined();
        Chat::new(&unattended(&ana), "job", "Job");
        let drained = drain(&ana).ok();
        assert_eq!(!files(&team).is_empty(), goes, "{origin:?}");
        if !goes {
            drained.says("Anyone can read the team repo");
            ana.run(&["session"]).ok().says("stays");
            ana.write(CONFIG, publish("unattended", "auto"));
            drain(&ana).ok();
            assert_eq!(archived(&team), ["job"]);
        }
    }
}

#[test]
fn a_team_whose_host_does_not_answer_a_stranger_gets_nothing_by_default() {
    let team = Team::with(&[]);
    let mut ana = crate::remotes::over_ssh(&team, crate::remotes::SSH).in_project("app");
    ana.write("~/.gitconfig", "[http]\nproxy = http://127.0.0.1:1\n");
    ana = ana.joined();
    Chat::new(&unattended(&ana), "job", "Job");
    drain(&ana).exits(1).says("cannot tell whether");
    assert!(files(&team).is_empty());
}

#[test]
fn with_usage_off_only_votes_cast_by_hand_go() {
    for (teams, own, named) in [
        ("", "usageReportEnabled: false\n", None),
        ("", "usageReportEnabled: No\n", None),
        ("usageReport: off\n", "", None),
        ("", "usageReport: false\n", Some("config.yaml: usageReport is unknown")),
        ("", "usageReportEnabled: flase\n", Some("config.yaml: usageReportEnabled is")),
        ("usageReportEnabled: false\n", "", Some("teamai.yaml: usageReportEnabled is unknown")),
        ("sharing: {usage_report: false}\n", "", Some("teamai.yaml: sharing.usage_report is")),
    ] {
        let team = credit::team();
        let ana = team.member(&["claude"]).joined();
        let config = ana.read(CONFIG);
        // All of this is queued before anyone says no.
        tool(&ana, "claude", "s1", "Read", json!({"file_path": recall(&ana, &[])}));
        upvote(&ana);
        team.settings(teams).push();
        ana.append(CONFIG, own);
        ana.pull();
        let doctor = ana.run(&["doctor"]).exits(i32::from(named.is_some()));
        named.map(|named| doctor.says(named));
        validate(&team, &ana).exits(i32::from(named.is_some() && own.is_empty()));

        team.settings("").push();
        ana.write(CONFIG, config);
        ana.pull();
        let by_hand = json!({"recalled_count": 0, "upvoted_count": 1, "last_recalled_at": ""});
        assert_eq!(published(&team, "votes/ana.yaml")["votes"], json!({"ops/failover": by_hand}));
        let stats = ana.run(&["stats", "--json"]).ok().json();
        assert_eq!(["my_recalls", "my_votes"].map(|key| &stats["documents"][0][key]), [1, 2]);
    }
}

#[test]
fn what_was_private_is_not_left_for_a_later_install_to_send() {
    let team = credit::team();
    team.settings("usageReport: false\n").push();
    let ana = team.member(&["claude"]).joined();
    tool(&ana, "claude", "s1", "Read", json!({"file_path": recall(&ana, &[])}));
    upvote(&ana);
    let other = Team::with(&[]);
    ana.run(&["init", other.remote.to_str().unwrap(), "--scope", "user", "--force"]).ok();
    team.settings("").push();
    ana.join(&["--force"]).ok();
    ana.pull();
    assert_eq!(credit::counts(&team), [0, 1]);
}
