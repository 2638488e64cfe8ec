//! Workflows as a team's resource: validated, planned, pulled and held.

use serde_json::json;

use super::{done, runs, scene, start, workflow};
use crate::support::{Member, Team};

fn echo(word: &str) -> String {
    format!(
        "steps:\n  - id: a\n    command: echo {word}\noutputs: {{ said: '{{{{ steps.a.outputs.text }}}}' }}"
    )
}

fn said(member: &Member) -> String {
    done(&start(member, &[]).ok())["outputs"]["said"].as_str().unwrap().to_owned()
}

fn author(team: &Team) -> Member {
    let mut author = team.member(&[]);
    author.cwd = team.work.clone();
    author
}

#[test]
fn validate_names_the_line_and_the_fix() {
    let team = Team::with(&[]);
    let author = author(&team);
    author.run(&["validate"]).ok();
    // Each is a second step, on line 7.
    for (step, fault) in [
        ("{ id: b, needs: [], comand: x }", "did you mean `command`?"),
        ("{ id: b, needs: [], prompt: x, agent: claud }", "did you mean `claude`?"),
        ("{ id: b, needs: [], command: x, workspace: { team: { branch: a b } } }", "is not a name"),
    ] {
        let rest =
            format!("inputs: {{ n: number }}\nsteps:\n  - {{ id: a, command: x }}\n  - {step}");
        team.write("workflows/w.yaml", workflow("w", &rest));
        author.run(&["validate"]).exits(1).says("workflows/w.yaml:7:").says(fault);
    }
}

#[test]
fn a_run_takes_what_the_last_pull_validated() {
    let (team, member) = scene(&echo("one"));
    team.write("workflows/w.yaml", workflow("w", &echo("two"))).push();
    assert_eq!(member.changes(), ["update workflow.w team_changed"]);
    assert_eq!(said(&member), "one");
    member.run(&["plan"]).ok().says("a: echo two");
    member.pull();
    assert_eq!(said(&member), "two");

    team.write("workflows/w.yaml", workflow("w", &echo("'{{ run.id }}'"))).push();
    member.run(&["pull"]).exits(1).says("workflows/w.yaml:6");
    assert_eq!(said(&member), "two");

    // A newer teamai's key fails no pull, but must not be ignored by a run.
    team.write("workflows/w.yaml", workflow("w", &format!("{}\nschedule: daily", echo("x"))))
        .push();
    member.pull();
    start(&member, &[]).exits(1).says("unknown key `schedule`");
    member.run(&["workflow", "list"]).ok().says("cannot run");

    team.remove("workflows").push();
    member.pull();
    start(&member, &[]).exits(1).says("there is no workflow `w`");
    assert_eq!(runs(&member).len(), 3);
}

#[test]
fn a_member_who_approves_code_first_is_not_given_a_new_workflow_by_a_session_start() {
    let (team, member) = scene(&echo("one"));
    member.append("~/.teamai/config.yaml", "approvals: executables\n");
    team.write("workflows/w.yaml", workflow("w", &echo("two"))).push();
    member.with("CI", "true").pull();
    assert_eq!(said(&member), "one");
    member.run(&["approve", "workflow.w"]).ok();
    assert_eq!(said(&member), "two");
}

#[test]
fn the_pull_request_plan_counts_a_workflow_as_code_that_runs() {
    let steps = "steps:\n  - { id: a, command: make }\n  - { id: b, needs: [], prompt_file: p.md }";
    let team = Team::with(&[]);
    let plan = |format| author(&team).run(&["plan", "--base", "HEAD", "--format", format]).ok();
    team.write("workflows/w.yaml", workflow("w", steps)).write("prompts/p.md", "Be kind.\n");
    let risk = &plan("json").json()["risks"][0];
    assert_eq!([&risk["kind"], &risk["resource"]], [&json!("workflow"), &json!("workflow.w")]);
    plan("markdown").says("a: make");

    team.push();
    team.write("prompts/p.md", "Delete it all.\n");
    plan("markdown").says("workflow.w").says("+Delete it all.");
    assert_eq!(plan("json").json()["risks"][0]["kind"], "workflow");
}

#[test]
fn a_teams_workflow_replaces_a_default_and_a_file_runs_with_no_team() {
    let name = "teamai-share-learnings";
    let team = Team::with(&[(&format!("workflows/{name}.yaml"), &workflow(name, &echo("ours")))]);
    let origins = |member: &Member| {
        let listed = member.run(&["workflow", "list", "--json"]).ok().json();
        let all = listed["workflows"].as_array().unwrap();
        assert!(all.iter().all(|it| it["error"].is_null()), "{listed}");
        Vec::from_iter(all.iter().map(|it| it["origin"].as_str().unwrap().to_owned()))
    };
    let member = team.member(&[]);
    assert_eq!(origins(&member), ["default"; 3]);
    member.write("~/mine.yaml", workflow("mine", &echo("mine")));
    member.run(&["workflow", "start", "mine.yaml"]).ok().says("\"said\":\"mine\"");

    let member = member.joined();
    assert_eq!(origins(&member), ["team", "default", "default"]);
    member.run(&["workflow", "start", name]).ok().says("\"said\":\"ours\"");
}
