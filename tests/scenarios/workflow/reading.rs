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
    let team = Team::with(&[
        (
            "workflows/other.yaml",
            &workflow("other", "inputs: { n: number }\nsteps: [{ id: a, command: x }]"),
        ),
        ("prompts/bad.md", "Use {{ inputs.nothing }}.\n"),
    ]);
    let author = author(&team);
    author.run(&["validate"]).ok();
    // Each is a second step, on line 7.
    for (step, fault) in [
        ("{ id: b, command: x }", "does not say what it needs"),
        ("{ id: a, needs: [], command: x }", "two steps have the id `a`"),
        ("{ id: b.c, needs: [], command: x }", "`b.c` cannot be an id"),
        ("{ id: b, needs: [c], command: x }", "needs `c`, which is no step"),
        ("{ id: b, needs: [b], command: x }", "`b` needs `b`"),
        ("{ id: b, needs: [] }", "does nothing"),
        ("{ id: b, needs: [], command: x, prompt: y }", "both `command` and `prompt`"),
        ("{ id: b, needs: [], comand: x }", "did you mean `command`?"),
        ("{ id: b, needs: [], command: x, retries: 2 }", "unknown key `retries`"),
        ("{ id: b, needs: [], command: 'rm {{ inputs.n }}' }", "would be run as shell"),
        (
            "{ id: b, needs: [], command: x, env: { BASH_ENV: '{{ inputs.n }}' } }",
            "controls the shell",
        ),
        ("{ id: b, needs: [], prompt: x, env: { A: b } }", "`env` goes only with `command`"),
        ("{ id: b, needs: [], command: x, deliver: pr }", "has nothing to deliver"),
        ("{ id: b, needs: [], command: x, workspace: old }", "this is no workspace"),
        ("{ id: b, needs: [], command: x, approve: }", "`approve` is blank"),
        ("{ id: b, needs: [], end: early }", "`early` is not in `ends`"),
        ("{ id: b, needs: [], command: x, output: strng }", "did you mean `string`?"),
        ("{ id: b, needs: [], command: x, if: steps.a.outcome }", "add `a` to `needs`"),
        (
            "{ id: b, needs: [a], command: x, if: steps.a.outcome == 'succeeded' }",
            "is never \"succeeded\"",
        ),
        ("{ id: b, needs: [a], command: x, if: inputs.n == '1' }", "nothing is converted"),
        ("{ id: b, needs: [a], prompt: '{{ steps.a.outputs.txt }}' }", "did you mean `text`?"),
        ("{ id: b, needs: [], prompt: '{{ inputs.n' }", "never closed"),
        ("{ id: b, needs: [], prompt_file: ../teamai.yaml }", "unsafe part"),
        ("{ id: b, needs: [], prompt_file: none.md }", "there is no such file"),
        ("{ id: b, needs: [], prompt_file: bad.md }", "`inputs` has no `nothing`"),
        ("{ id: b, needs: [], workflow: othr }", "did you mean `other`?"),
        ("{ id: b, needs: [], workflow: other }", "`n` (number) is missing"),
        ("{ id: b, needs: [], workflow: other, with: { n: one } }", "`n` must be number"),
        ("{ id: b, needs: [], prompt: x, agent: claud }", "did you mean `claude`?"),
        ("{ id: b, needs: [], command: x, workspace: { team: { branch: a b } } }", "is not a name"),
        ("{ id: b, needs: [], workflow: w }", "`w` starts itself"),
    ] {
        let rest =
            format!("inputs: {{ n: number }}\nsteps:\n  - {{ id: a, command: x }}\n  - {step}");
        team.write("workflows/w.yaml", workflow("w", &rest));
        author.run(&["validate"]).exits(1).says("workflows/w.yaml:7:").says(fault);
    }
    let good = workflow("w", &echo("x"));
    for (text, fault) in [
        (String::new(), "must be a mapping"),
        (good.replace("v1alpha1", "v2"), "`schemaVersion` cannot be `v2`"),
        (good.replace("name: w", "name: v"), "differs from the file's name"),
        (workflow("w", "steps: []"), "there are no steps"),
        (workflow("w", "steps:\n  - id: a\n    prompt: {{ run.id }}"), "workflows/w.yaml:6"),
    ] {
        team.write("workflows/w.yaml", text);
        author.run(&["validate"]).exits(1).says(fault);
    }
    team.remove("workflows/w.yaml").write("workflows/w.yml", &good);
    author.run(&["validate"]).exits(1).says("is not read as a workflow");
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
fn files_as_people_save_them_run_alike() {
    let text = workflow(
        "w",
        "steps:\n  - id: a\n    command: |\n      x=é\n      echo $x\noutputs: { said: '{{ steps.a.outputs.text }}' }",
    );
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let (team, member) = scene(&echo("one"));
    for bytes in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16.collect()] {
        team.write("workflows/w.yaml", bytes).push();
        member.pull();
        assert_eq!(said(&member), "é");
    }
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
