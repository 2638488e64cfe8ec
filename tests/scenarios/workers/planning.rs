//! `teamai crew --dry-run`: what the lead is told, and what becomes of its plan.

use serde_json::{Value, json};

use super::POLICY;
use crate::support::model::{KEY, Model, Step, call, say, status};
use crate::support::{Member, Output, Team};

const TASK: &str = "Add tags to the orders API and the page in web/list.tsx";

const PLAN: &str = "pattern: cross-layer
teammates:
  - {name: db, role: Owns the schema, owns: [db]}
  - {name: api, role: Builds the API, owns: ['api/**']}
  - {name: web, role: Builds the page, owns: ['web/**']}
tasks:
  - {id: schema, owner: db, prompt: Add the table}
  - {id: routes, owner: api, prompt: Add the routes, needs: [schema]}
  - {id: page, owner: web, prompt: Add the page, needs: [schema]}
";

fn fenced(plan: &str) -> Step {
    say(&format!("Here is the plan.\n\n```yaml\n{plan}```\n"))
}

fn project(member: Member) -> Member {
    let member = member.in_project("app");
    for file in ["db/init.sql", "api/order.rs", "web/list.tsx", "Cargo.toml"] {
        member.write(file, "text\n");
    }
    member.write("AGENTS.md", "Use tabs everywhere.\n");
    member.write(".gitignore", "built/\nplan.yaml\n");
    member.git(&["add", "."]);
    member.git(&["commit", "-qm", "Start"]);
    member
}

fn dry_run(model: &Model, member: &Member, flags: &[&str]) -> Output {
    model.serve(member).run(&[&["crew", TASK, "--dry-run", "--out", "plan.yaml"], flags].concat())
}

fn saved(member: &Member) -> Value {
    serde_yaml::from_str(&member.read("plan.yaml")).unwrap()
}

/// The last message of a request.
fn told(model: &Model, request: usize) -> String {
    model.requests()[request].body["messages"].as_array().unwrap().last().unwrap().to_string()
}

#[test]
fn the_lead_is_told_about_the_project_and_can_only_read() {
    let files = [
        (POLICY, "deny: ['Edit(/db/old/**)']\n"),
        ("agents/tester.yaml", "name: tester\ndescription: Writes tests\ninstructions: i\n"),
    ];
    let team = Team::with(&files);
    let member = project(team.member(&[]).joined());
    member.write("built/junk.js", "");
    member.write("draft.md", "Mine\n");
    let write = call("Write", json!({"file_path": "api/new.rs", "content": "x"}));
    let model = Model::new([write, fenced(PLAN)]);
    let output = dry_run(&model, &member, &["--permission-mode", "allow"]).ok();

    let prompt = told(&model, 0);
    for part in [
        TASK,
        r"going by their names\n\n- web/list.tsx\n- api/order.rs\n",
        r"must not be lost\n\n- draft.md\n",
        "Cargo.toml (as with `cargo test`)",
        "deny Edit(/db/old/**)",
        "tester: Writes tests",
        "suggest `cross-layer`",
        "Producers come first",
        "`adversarial-debug`, for",
    ] {
        assert!(prompt.contains(part), "{part}\n{prompt}");
    }
    assert!(!prompt.contains("junk.js"));
    assert!(model.requests()[0].body["system"].to_string().contains("Use tabs everywhere."));
    assert!(model.results()[0].contains("not allowed in the mode read-only"));
    assert_eq!(member.git(&["status", "--short"]).trim(), "?? draft.md");

    let plan = saved(&member);
    assert_eq!((&plan["goal"], &plan["teammates"][0]["owns"]), (&json!(TASK), &json!(["db/**"])));
    output
        .says("cross-layer")
        .says("about 30 model calls")
        .says("$0.")
        .omits("would do this for less");
}

#[test]
fn what_stops_the_lead_is_said_and_nothing_is_saved() {
    let team = Team::with(&[]);
    let member = project(team.member(&[]));
    let model =
        Model::new([status(401, "", json!({"error": {"message": format!("bad key {KEY}")}}))]);
    dry_run(&model, &member, &[]).exits(1).says("bad key").omits(KEY);
    let member = model.serve(&member);
    member.run(&["crew", "Improve this project", "--dry-run", "--clarify"]).exits(2).says("?");
    member.run(&["crew", " ", "--dry-run"]).exits(1).says("task");
    assert!(model.requests().len() == 1 && !member.has("plan.yaml"));
}

#[test]
fn sequential_work_outside_git_is_planned_and_gets_advice() {
    let team = Team::with(&[]);
    let member = team.member(&[]).at("work/plain");
    member.write("db/说明.sql", "");
    member.write("node_modules/junk.js", "");
    // An empty `.git` above it is no checkout.
    std::fs::create_dir(member.path("../.git")).unwrap();
    let plan: Value =
        serde_yaml::from_str(&PLAN.replace("page, needs: [schema]", "page, needs: [routes]"))
            .unwrap();
    let model = Model::new([say(&plan.to_string())]);
    let output = dry_run(&model, &member, &["--model", "unknown-1", "--plan-approval"]).ok();
    assert!(told(&model, 0).contains("- db/说明.sql") && !told(&model, 0).contains("junk"));
    let output =
        output.says("`teamai run` would do this for less: no two tasks can run at the same time.");
    output.says("about 45 model calls").says("a price that teamai does not know");
}
