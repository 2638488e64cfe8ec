//! The default workflows, and the sessions of a workflow's own steps.

use super::*;
use crate::support::model::{Model, say};

const LEARNING: &str = "# Make can't find `$(touch pwned)`\n\nRun it from the \"top\".";

fn start(member: &Member, name: &str, flags: &[&str]) -> Output {
    member.run(&[&["workflow", "start", name], flags].concat())
}

fn learnings(team: &Team) -> String {
    on_remote(
        team,
        &["log", "--patch", "--branches=teamai-learning*", "--ignore-missing", "teamai-learnings"],
    )
}

#[test]
fn one_agreement_shares_the_learning_and_under_ask_the_session() {
    for (value, expected) in [("ask", &["s1"][..]), ("off", &[]), ("auto", &[])] {
        let (team, ana) = joined(&publish("attended", value));
        Chat::new(&ana, "s1", "Build it with password=promptvalue1").idle(5);
        Chat::new(&ana, "later", "Something else");
        let model = Model::new([say(LEARNING)]);
        start(
            &model.serve(&ana),
            "teamai-share-learnings",
            &["--inputs", r#"{"session":"s1"}"#, "--confirmed"],
        )
        .ok();
        let asked = model.requests()[0].body.to_string();
        assert!(
            asked.contains("Build it with")
                && !asked.contains("promptvalue1")
                && !asked.contains("Something else")
        );
        let shared = learnings(&team);
        assert!(
            shared.contains("learnings/make-can-t-find-touch-pwned-")
                && shared.contains("from the \"top\""),
            "{shared}"
        );
        assert_eq!(archived(&team), expected, "{value}");
    }
}

#[test]
fn with_no_agreement_nothing_of_the_session_leaves() {
    let (team, ana) = joined("");
    Chat::new(&ana, "s1", "Dear diary");
    let ana = Model::new([say(LEARNING), say("# A task")]).serve(&ana);
    start(&ana, "teamai-share-learnings", &["--auto-approve"])
        .exits(3)
        .says("Run it from")
        .says("scrubbed copy of the session");
    start(&ana, "teamai-session-to-task", &[]).exits(3).says("benchmarks/dear-diary-");
    // The drafting steps were given the session, and a drain takes steps.
    drain(&ana).ok();
    push(&ana, &["-y", "--source", "teamai"]).ok().says("quotes another session");
    assert_absent(&team, &["diary", "Run it from"]);
}

#[test]
fn the_session_is_the_one_that_asks() {
    let (team, ana) = joined("");
    let ana = Model::new([say(LEARNING)]).serve(&ana);
    start(&ana, "teamai-share-learnings", &["--confirmed"]).exits(1).says("has no session");
    start(&ana, "teamai-share-learnings", &["--inputs", r#"{"session":"--all; id"}"#])
        .exits(1)
        .says("no session `--all; id`");
    Chat::new(&ana, "asking", "Asking").idle(5);
    Chat::new(&ana, "latest", "Latest");
    start(
        &ana.with("CLAUDE_CODE_SESSION_ID", "asking"),
        "teamai-share-learnings",
        &["--confirmed"],
    )
    .ok();
    assert_eq!(archived(&team), ["asking"]);
}

#[test]
fn a_task_is_proposed_on_a_branch() {
    let (team, ana) = joined("");
    Chat::new(&ana, "s1", "Fix the build");
    let ana = Model::new([say("# Fix the build\n\n## Prompt\n\nIt's $HOME.")]).serve(&ana);
    // This host has no pull requests.
    start(&ana, "teamai-session-to-task", &["--confirmed"]).exits(1).says("tasks/fix-the-build-");
    let name =
        on_remote(&team, &["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/tasks"]);
    let task = on_remote(&team, &["show", &format!("tasks/{name}:benchmarks/{name}.md")]);
    assert_eq!(task, "# Fix the build\n\n## Prompt\n\nIt's $HOME.");
    assert!(files(&team).is_empty());
}

const ASK: &str =
    "schemaVersion: v1alpha1\nname: ask\ndescription: Ask.\nsteps: [{id: a, prompt: Say hello}]\n";

#[test]
fn steps_go_when_an_unattended_run_ends() {
    for scratch in ["", "workspace: none, "] {
        let team = Team::with(&[(
            "workflows/ask.yaml",
            &ASK.replace("prompt", &format!("{scratch}prompt")),
        )]);
        let ana = Model::new([]).serve(&in_app(&team));
        start(&ana, "ask", &[]).ok();
        drain(&ana).ok();
        assert!(files(&team).is_empty());
        let done = start(&unattended(&ana), "ask", &[]).ok().json();
        assert_eq!(done["data"]["done"]["outcome"], "succeeded");
        assert_eq!(json_file(&team, ".meta.json")["mode"], "step");
        assert_eq!(
            json_file(&team, "acme%2Fapp/_index.json")["sessions"].as_array().unwrap().len(),
            1
        );
    }
}

#[test]
fn a_teams_own_version_replaces_the_default() {
    let own = |command: &str| {
        format!(
            "schemaVersion: v1alpha1\nname: teamai-finished-sessions\ndescription: Ours.\n\
             steps: [{{id: a, workspace: none, command: '{command}'}}]\n"
        )
    };
    let path = "workflows/teamai-finished-sessions.yaml";
    let team = Team::with(&[(path, &own("touch \"$HOME/ran\""))]);
    let ana = in_app(&team);
    Chat::new(&unattended(&ana), "job", "Job");
    drain(&ana).ok();
    assert!(ana.has("~/ran") && files(&team).is_empty());

    std::fs::remove_file(ana.path("~/ran")).unwrap();
    team.write("workflows/ask.yaml", ASK.replace("prompt: Say hello", "command: 'true'")).push();
    push(&ana, &["-y"]).ok();
    ana.pull();
    start(&unattended(&ana), "ask", &[]).ok();
    assert!(ana.has("~/ran"));

    team.write(path, own("teamai score --drain")).push();
    ana.pull();
    drain(&ana).exits(1).says("cannot start inside");
}

#[test]
fn an_agreement_covers_what_was_read_under_the_policy_as_it_is_now() {
    for meanwhile in ["nothing", "opts out", "pushes"] {
        let (team, ana) = joined("");
        let chat = Chat::new(&ana, "s1", "Agreed");
        let ana = Model::new([say(LEARNING)]).serve(&ana);
        let asked = start(&ana, "teamai-share-learnings", &[]).exits(3).says("up to its message 2");
        chat.add("user", json!("Said later"));
        match meanwhile {
            "opts out" => ana.write("~/.teamai/config.yaml", publish("attended", "off")),
            "pushes" => _ = push(&ana, &["-y"]).ok(),
            _ => {}
        }
        let run = asked.json()["data"]["waiting"]["run"].as_str().unwrap().to_owned();
        ana.run(&["workflow", "resume", &run, "--confirmed"]).ok();
        drain(&ana).ok();
        assert!(learnings(&team).contains("Run it from"));
        match meanwhile {
            "opts out" => assert!(files(&team).is_empty()),
            "pushes" => assert_eq!(json_file(&team, "_index.json")["sessions"][0]["messages"], 3),
            _ => {
                assert_eq!(archived(&team), ["s1"]);
                assert_absent(&team, &["Said later"]);
            }
        }
    }
}
