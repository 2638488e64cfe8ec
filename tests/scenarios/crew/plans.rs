//! A written plan: what is refused, what a dry run shows, and how it runs.

use serde_json::{Value, json};

use super::cast::after;
use super::{POLICY, Shop, THREE, ends, holds, solo, write};
use crate::support::assert_same;
use crate::support::model::{KEY, say};

#[test]
fn a_graph_runs_in_order_with_independent_tasks_side_by_side() {
    let shop = Shop::new(THREE);
    // Neither is answered until the other has asked.
    shop.cast.part("routes", [after("page", write("api/a.rs", "a\n")), say("GET /tags").into()]);
    shop.cast.part("page", [after("routes", write("web/a.ts", "w\n"))]);
    shop.cast.part("guide", [write("docs/a.md", "d\n")]);
    shop.run(&[])
        .ok()
        .says("✔ docs completed guide")
        .says("completed; 3 of 3 tasks, 6 model calls");

    assert!(["api/a.rs", "web/a.ts", "docs/a.md"].iter().all(|path| shop.member.has(path)));
    assert_eq!(shop.cast.count(), 6, "no model leads a written plan");
    let brief = shop.cast.heard("guide", 0);
    for part in
        ["Writes the guide", "Add tags", "You own `docs/**`", "`api` owns `api/**`", "GET /tags"]
    {
        holds(&brief, part);
    }
    assert!(!shop.cast.requests("guide")[0].to_string().contains("Add the routes"));
}

#[test]
fn a_faulty_plan_is_refused_before_anything_starts() {
    let cases = [
        (THREE.replace("'docs/**'", "'**/*.md'"), "`api` owns `api/**` and `docs` owns `**/*.md`"),
        (solo("mode: yolo", ""), "plan.yaml:2"),
        (solo("agent: ghost", ""), "there is no agent `ghost`"),
        (solo("mcpServers: [ghost]", ""), "there is no MCP server `ghost`"),
    ];
    let shop = Shop::new("");
    for (plan, message) in cases {
        shop.member.write("~/plan.yaml", plan);
        let before = shop.member.tree();
        shop.run(&[]).exits(2).says(message);
        shop.run(&["--dry-run"]).exits(2).says(message);
        assert_same(&before, &shop.member.tree(), "nothing is written");
    }
    shop.crew(&["--plan", "none.yaml"]).exits(2).says("cannot read none.yaml");
    shop.crew(&[]).exits(1).says("there is no task");
    shop.crew(&["stauts"]).exits(1).says("Did you mean `teamai crew status`?");
    shop.crew(&["Add tags", "--roles", "6"]).exits(1).says("--roles");
    shop.run(&["--out", "x.yaml"]).exits(1).says("Add --dry-run");
    shop.crew(&["--max-cost-cents", "1", "resume", "c0ffee"]).exits(1).says("Put flags after");
    shop.crew(&["status", "c0ffee"]).exits(1).says("there is no crew `c0ffee`");
    assert_eq!(shop.cast.count(), 0);
}

#[test]
fn what_this_machine_lacks_is_named_first() {
    let mut shop = Shop::solo("", "");
    shop.member = shop.member.with("ANTHROPIC_API_KEY", "").with("ANTHROPIC_BASE_URL", "");
    shop.run(&["--dry-run"]).ok().says("Not ready here").says("ANTHROPIC_API_KEY");

    let mut shop = Shop::solo("tool: codex", "");
    shop.member = shop.member.with("PATH", "/usr/bin:/bin");
    shop.run(&[]).exits(2).says("`api` cannot start: Codex is not installed");
    assert!(!shop.member.has("~/.teamai/crews"));
}

#[test]
fn a_dry_run_shows_the_plan_and_saves_one_that_runs() {
    let plan = THREE.replace("Add the page}", "Add the page, check: test -d .}");
    let shop = Shop::new(&format!("\u{feff}pattern: cross-layer\n{plan}").replace('\n', "\r\n"));
    let before = shop.member.tree();
    insta::assert_snapshot!(shop.run(&["--dry-run"]).ok().stdout.split("Estimated cost: $").next().unwrap(), @r"
    Goal: Add tags
    Pattern: cross-layer

    Teammates
      api   claude-sonnet-5-5  workspace-write  Builds the API
      web   claude-sonnet-5-5  workspace-write  Builds the page
      docs  claude-sonnet-5-5  workspace-write  Writes the guide

    Ownership
      api   api/**
      web   web/**
      docs  docs/**

    Tasks
      routes  api                          Add the routes
      page    web                          Add the page
      guide   docs  needs routes and page  Describe both

    Checks
      page  test -d .
    ");
    assert_same(&before, &shop.member.tree(), "nothing is written");

    let report = shop.run(&["--dry-run", "--json", "--out", "../saved.yaml"]).ok().json();
    assert_eq!(
        (&report["ready"], &report["budget"]["max_cost_cents"]),
        (&json!(true), &json!(1000))
    );
    let saved: Value = serde_yaml::from_str(&shop.member.read("~/saved.yaml")).unwrap();
    let schema = shop.member.run(&["schema", "crew"]).ok().json();
    assert!(saved == report["plan"] && jsonschema::is_valid(&schema, &saved), "{saved}");
    assert_eq!(shop.cast.count(), 0);
    shop.crew(&["--plan", "../saved.yaml"]).ok();
}

#[test]
fn a_slip_costs_no_model_call_and_no_file() {
    let shop = Shop::solo("", "");
    shop.crew(&["../plan.yaml"]).exits(1).says("`teamai crew --plan ../plan.yaml` runs a plan");
    shop.crew(&["ls"]).exits(1).says("`ls` is not a command");
    shop.crew(&["Add tags", "--dry-run", "--out", "../plan.yaml"]).exits(1).says("exists");
    assert_eq!((shop.cast.count(), shop.member.read("~/plan.yaml")), (0, super::solo("", "")));

    shop.run(&[]).ok();
    for flag in ["--plan-approval", "--delegate", "--json-stream", "--root=."] {
        shop.crew(&[flag, "resume", &shop.id()]).exits(1).says("stands before a command");
    }
    shop.crew(&["mode", &shop.id(), "api", "plan"]).ok().omits("resume");
}

#[test]
fn a_task_with_no_owner_is_claimed_once() {
    let tasks: String = (0..12).map(|at| format!("  - {{id: t{at}, prompt: Look}}\n")).collect();
    let names = "teammates: [{name: a, role: r}, {name: b, role: r}, {name: 李, role: r}]";
    let shop = Shop::new(&format!("{names}\ntasks:\n{tasks}"));
    let report = shop.run(&["--json"]).ok().json();
    assert!((0..12).all(|at| shop.cast.requests(&format!("t{at}")).len() == 1));
    assert_eq!([0, 1, 2].map(|at| report["tasks"][at]["owner"].clone()), ["a", "b", "李"]);
}

#[test]
fn one_budget_covers_the_crew_and_a_resume_may_raise_it() {
    let shop = Shop::new(THREE);
    shop.cast.part("routes", (0..4).map(|at| write(&format!("api/{at}"), "")));
    shop.cast.part("page", (0..4).map(|at| write(&format!("web/{at}"), "")));
    shop.run(&["--max-iterations", "5"]).exits(4).says("budget is used up: --max-iterations 5");
    assert_eq!(shop.cast.count(), 5);
    shop.crew(&["resume", &shop.id()]).exits(4);
    assert_eq!(shop.cast.count(), 5);

    let spent = &shop.crew(&["resume", &shop.id(), "--max-iterations", "11", "--json"]).ok().json()
        ["spent"];
    assert_eq!(
        (&spent["iterations"], &spent["tool_calls"], shop.cast.count()),
        (&json!(11), &json!(8), 11)
    );
}

#[test]
fn cost_time_and_the_teams_caps_hold_for_the_whole_crew() {
    let shop = Shop::new(THREE);
    shop.cast.part(
        "routes",
        [after("page", crate::support::model::Step::Turn("Done.".into(), vec![], 500_000))],
    );
    shop.run(&["--max-cost-cents", "50"]).exits(4).says("--max-cost-cents 50");
    assert!(shop.cast.requests("guide").is_empty());

    let shop = Shop::solo("", "");
    shop.cast.part("routes", [crate::support::model::Step::Hang]);
    shop.run(&["--timeout", "1"]).exits(4).says("--timeout 1");

    let shop = Shop::in_team(&[(POLICY, "agent: {maxIterations: 2}\n")], THREE);
    shop.run(&["--max-iterations", "99"]).exits(4).says("caps --max-iterations 99 at 2");
    assert_eq!(shop.cast.count(), 2);
}

#[test]
fn a_models_text_is_inert_and_secrets_are_masked() {
    let shop = Shop::solo("", "");
    let text =
        format!("\u{1b}]0;title\u{7} the key is {KEY}, and this line is long enough to be shown");
    shop.cast.part("routes", [after("go", super::send("user", &text)), say(&text).into()]);
    let child = shop.spawn(&[]);
    shop.cast.awaits("routes", 1);
    shop.crew(&["send", &shop.id(), "web", &text]).ok();
    shop.cast.cue("go");
    let said = ends(child, 0) + &shop.crew(&["status", "-v"]).ok().stdout;
    holds(&said, "the key is [REDACTED:teamai]");
    let stored = ["mail.jsonl", "steps.jsonl"]
        .map(|file| shop.member.read(&format!("~/.teamai/crews/{}/{file}", shop.id())));
    assert!(!said.contains('\u{1b}') && !(said + &stored.concat()).contains(KEY));
}

#[test]
fn events_stream_as_json_and_a_newer_crew_is_refused() {
    let shop = Shop::solo("", "");
    let stream = shop.run(&["--json-stream"]).ok().stdout;
    let events = stream.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut kinds: Vec<Value> = events.map(|event| event["type"].clone()).collect();
    kinds.retain(|kind| kind != "agent" && kind != "spent");
    assert_eq!(kinds, ["crew_started", "task_started", "task_completed", "crew_ended"]);

    let (id, path) = (shop.id(), format!("~/.teamai/crews/{}/run.json", shop.id()));
    shop.member.write(
        &path,
        shop.member.read(&path).replace("\"format_version\":1", "\"format_version\":2"),
    );
    shop.crew(&["resume", &id]).exits(2).says("is from a newer teamai");
    shop.crew(&["list"]).exits(1).says("is from a newer teamai");
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_shows_each_teammate_and_asks_one_question_at_a_time() {
    let shop = Shop::new(&THREE.replace("acceptEdits", "default"));
    shop.cast.part("routes", [after("page", write("api/a.rs", "a\n"))]);
    shop.cast.part("page", [after("routes", write("web/a.ts", "w\n"))]);
    shop.cast.part("guide", [write("docs/a.md", "d\n")]);
    let mut terminal = shop.member.program("timeout");
    terminal.args(["120", "script", "-qec", "\"$TEAMAI\" crew --plan ../plan.yaml", "/dev/null"]);
    terminal
        .env("SHELL", "/bin/sh")
        .env("TEAMAI", env!("CARGO_BIN_EXE_teamai"))
        .env("NO_COLOR", "1");
    let shown = shop.member.finish(terminal, Some("y\nyes\nUse the wiki\n")).ok();
    let shown =
        shown.says("api   routes  thinking").says("docs          idle").says("2 of 3 tasks");
    assert_eq!(shown.stdout.matches("Allow it?").count(), 3);
    assert!(shop.member.has("api/a.rs") && shop.member.has("web/a.ts") && !shop.member.has("docs"));
    holds(&shop.cast.heard("guide", 1), "Use the wiki");
}
