//! `teamai workflow`.

mod answers;
mod prompts;
mod reading;
mod resuming;
mod steps;
mod team_workspace;
mod worktrees;

use serde_json::Value;

use crate::support::{Member, Output, Team};

/// `rest` is all that follows the description.
pub(crate) fn workflow(name: &str, rest: &str) -> String {
    format!("schemaVersion: v1alpha1\nname: {name}\ndescription: The {name} workflow.\n{rest}\n")
}

/// A member of a team that has the workflow `w`.
fn scene(rest: &str) -> (Team, Member) {
    let team = Team::with(&[("workflows/w.yaml", &workflow("w", rest))]);
    let member = team.member(&[]).joined();
    (team, member)
}

fn start(member: &Member, flags: &[&str]) -> Output {
    member.run(&[&["workflow", "start", "w"], flags].concat())
}

/// What the one line on stdout says of a run that has ended.
#[track_caller]
fn done(output: &Output) -> Value {
    assert_eq!(output.stdout.lines().count(), 1, "{output}");
    output.json()["data"]["done"].clone()
}

fn runs(member: &Member) -> Vec<Value> {
    let listed = member.run(&["workflow", "status", "--json", "--limit", "100"]).ok().json();
    listed["runs"].as_array().unwrap().clone()
}

fn last_run(member: &Member) -> String {
    runs(member)[0]["run"].as_str().unwrap().to_owned()
}

fn resume(member: &Member, flags: &[&str]) -> Output {
    member.run(&[&["workflow", "resume", &last_run(member)], flags].concat())
}

/// The steps of the last run, as `id=state`, or for a failure `id=code`.
fn states(member: &Member) -> String {
    let status = member.run(&["workflow", "status", &last_run(member), "--json"]).ok().json();
    let each = status["steps"].as_array().unwrap().iter().map(|step| {
        let state = step["error"]["code"].as_str().or(step["state"].as_str());
        format!("{}={}", step["id"].as_str().unwrap(), state.unwrap())
    });
    Vec::from_iter(each).join(" ")
}
