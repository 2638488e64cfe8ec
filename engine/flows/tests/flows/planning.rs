//! What becomes of the lead's plan.

use serde_json::{Value, json};
use teamai_agent::{Cancel, Options};
use teamai_flows::crew::design::design;

use crate::support::model::{Model, Step, call, say};
use crate::support::{Member, Report, Team};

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

/// The last message of a request.
fn told(model: &Model, request: usize) -> String {
    model.requests()[request].body["messages"].as_array().unwrap().last().unwrap().to_string()
}

fn project(member: Member) -> Member {
    let member = member.in_project("app");
    member.write("db/init.sql", "text\n");
    member
}

/// The result has the `plan`, if there is one.
fn plan_with(model: &Model, member: &Member, options: Value, roles: Option<usize>) -> Report {
    let (setup, options): (_, Options) =
        (model.serve(member).setup(), serde_json::from_value(options).unwrap());
    Report::of(|seen| {
        Ok(match design(&setup, TASK, &options, roles, seen, &Cancel::default()) {
            Ok(designed) => json!({"status": "completed", "plan": designed.plan}),
            Err(stopped) => json!({"status": stopped.status, "failure": stopped.failure}),
        })
    })
}

#[test]
fn an_invalid_plan_goes_back_with_the_reason() {
    let team = Team::with(&[]);
    let member = project(team.member(&[]));
    for (plan, reason) in [
        (PLAN.replace("web/**", "**/*.rs"), "`web` owns `**/*.rs`, which overlap: both match `"),
        (PLAN.replace("the table}", "the table, needs: [page]}"), "schema"),
        (PLAN.replace("page, needs: [schema]", "page, needs: [shema]"), "`shema`"),
        (PLAN.replace("owns: [db]", "owns: [../db]"), "leaves the project"),
        (PLAN.replace("owns: [db]", "agent: dba"), "`db` has `agent: dba`, which is not here"),
        (PLAN.replace("owns: [db]", "mcpServers: [pg]"), "`mcpServers: pg`"),
        ("teammates: [\n".to_owned(), "plan:"),
        ("Which page do you mean?\n".to_owned(), "holds no plan"),
    ] {
        let model = Model::new([fenced(&plan), fenced(PLAN)]);
        plan_with(&model, &member, json!({}), None).ok().says("goes back to it").says(reason);
        assert!(told(&model, 1).contains(reason), "{}", told(&model, 1));
    }
}

#[test]
fn the_number_of_roles_is_enforced_and_attempts_are_bounded() {
    let team = Team::with(&[]);
    let member = project(team.member(&[]));
    let model = Model::new(vec![fenced(PLAN); 5]);
    for roles in [0, 6] {
        plan_with(&model, &member, json!({}), Some(roles)).ends("failed").says("--roles");
    }
    assert!(model.requests().is_empty());
    let failed = plan_with(&model, &member, json!({}), Some(2)).ends("failed");
    failed.says("no valid plan in 3 attempts: it has 3 teammates, not 2");
    assert!(told(&model, 0).contains("exactly 2 teammates"));
    assert_eq!(model.requests().len(), 3);
    plan_with(&model, &member, json!({}), Some(3)).ok();
}

#[test]
fn one_budget_covers_every_attempt() {
    let team = Team::with(&[]);
    let member = project(team.member(&[]));
    let read = call("Read", json!({"file_path": "README.md"}));
    let model = Model::new([say("No."), read.clone(), read, fenced(PLAN)]);
    plan_with(&model, &member, json!({"budget": {"max_iterations": 2}}), None)
        .ends("budget_exceeded")
        .says("--max-iterations 2");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn the_lead_cannot_raise_a_mode_or_choose_a_model() {
    let team = Team::with(&[]);
    let member = project(team.member(&[]));
    let plan = PLAN.replace("owns: [db]", "owns: [db], mode: bypassPermissions, model: dear-1");
    for (chosen, mode) in [(None, "workspace-write"), (Some("danger-full-access"), "allow")] {
        let report =
            plan_with(&Model::new([fenced(&plan)]), &member, json!({"mode": chosen}), None).ok();
        let teammate = &report.json()["plan"]["teammates"][0];
        report.says(&format!("bypassPermissions for `db`, which gets {mode}")).says("`dear-1`");
        assert_eq!((&teammate["mode"], &teammate["model"]), (&json!(mode), &Value::Null));
    }
}

#[test]
fn teammates_get_a_cheaper_model_than_the_leads() {
    let aliases = "aliases:\n  fast: {claude: haiku}\n";
    for (files, chosen, model) in [
        (&[][..], None, json!("sonnet")),
        (&[("models/aliases.yaml", aliases)], None, json!("fast")),
        (&[], Some("opus"), Value::Null),
    ] {
        let team = Team::with(files);
        let member = project(team.member(&[]).joined());
        member.write("~/.teamai/agent.yaml", "model: opus\n");
        let report =
            plan_with(&Model::new([fenced(PLAN)]), &member, json!({"model": chosen}), None).ok();
        assert_eq!(report.json()["plan"]["teammates"][1]["model"], model);
    }
}
