//! The fields of a teammate, its mail, and what becomes of its failures.

use serde_json::json;

use super::cast::after;
use super::lead::broken;
use super::shop::{Shop, THREE, bash, holds, solo, write};
use crate::support::agent::UNSANDBOXED;
use crate::support::model::{call, say};

#[test]
fn each_mode_maps_to_the_agents() {
    for (mode, name, writes, runs) in [
        ("plan", "read-only", false, false),
        ("default", "prompt", false, false),
        ("dontAsk", "dontAsk", false, false),
        ("acceptEdits", "workspace-write", true, false),
        ("auto", "allow", true, true),
        ("bypassPermissions", "danger-full-access", true, true),
    ] {
        let shop = Shop::in_team(&[UNSANDBOXED], &solo(&format!("mode: {mode}"), ""));
        shop.cast.part("routes", [write("api/a", ""), bash("touch api/b"), write("~/outside", "")]);
        let report = shop
            .run(json!({}))
            .ends(if mode == "default" { "pending_approval" } else { "completed" })
            .json();
        assert_eq!(report["teammates"][0]["mode"], name);
        let made = ["api/a", "api/b", "~/outside"].map(|path| shop.member.has(path));
        assert_eq!(made, [writes, runs, mode == "bypassPermissions"], "{mode}");
    }
}

#[test]
fn a_teams_agent_serves_as_a_role_and_models_are_per_teammate() {
    let agent =
        "name: critic\ndescription: d\ninstructions: Doubt it all.\ntools: [Read]\nmodel: haiku\n";
    let plan = THREE.replace("role: Builds the API", "role: critic");
    let shop = Shop::in_team(
        &[("agents/critic.yaml", agent)],
        &plan.replace("name: web,", "name: web, model: own, context: [README.md],"),
    );
    shop.member.write("AGENTS.md", "Use tabs everywhere.\n");
    shop.run(json!({"options": {"model": "shared"}})).ok();

    let first = ["routes", "page", "guide"].map(|part| shop.cast.requests(part)[0].clone());
    assert_eq!(
        first.each_ref().map(|it| it["model"].clone()),
        ["claude-haiku-5-5", "own", "shared"]
    );
    holds(&first[0]["system"].to_string(), "Doubt it all.");
    holds(&first[1]["system"].to_string(), "Use tabs everywhere.");
    holds(&shop.cast.heard("page", 0), "Read first: `README.md`");
    assert_eq!(shop.cast.tools("routes"), ["Read", "SendMessage", "TaskList"]);
}

#[test]
fn max_turns_is_the_limit_of_a_task_and_no_retry_goes_past_it() {
    let shop = Shop::solo("mode: acceptEdits, maxTurns: 2", "");
    shop.cast.part("routes", (0..9).map(|at| write(&format!("api/{at}"), "")));
    shop.run(json!({})).ends("failed").says("did not finish within its maxTurns of 2");
    assert_eq!(shop.cast.count(), 2);
}

#[test]
fn memory_lasts_from_one_crew_to_the_next() {
    for (tier, file, status) in [
        ("user", "~/.teamai/memory/teammates/api.md", ""),
        ("project", ".teamai/memory/teammates/api.md", "?? .teamai/"),
        ("local", ".teamai/memory/auto/teammates/api.md", ""),
    ] {
        let shop = Shop::solo(&format!("memory: {tier}, isolation: worktree"), "");
        shop.cast.part("routes", [call("Remember", json!({"text": "Tests are\nslow"}))]);
        shop.run(json!({})).ok();
        holds(&shop.member.read(file), "- Tests are slow\n");
        assert_eq!(shop.member.git(&["status", "--short"]), status);
        shop.run(json!({})).ok();
        holds(&shop.cast.heard("routes", 2), "Tests are slow");

        shop.member.write("~/plan.yaml", solo("", ""));
        shop.run(json!({})).ok();
        let request = shop.cast.requests("routes")[3].to_string();
        assert!(!request.contains("Tests are slow") && !request.contains("Remember"));
    }
}

#[test]
fn mail_that_comes_during_the_last_answer_is_still_read() {
    let shop = Shop::solo("", "");
    shop.cast.part("routes", [after("go", say("The result.")), say("Noted.").into()]);
    std::thread::scope(|scope| {
        scope.spawn(|| shop.run(json!({})).ok());
        shop.cast.awaits("routes", 1);
        shop.stored().send("user", "all", "One more thing").unwrap();
        shop.cast.cue("go");
    });
    holds(&shop.cast.heard("routes", 1), "One more thing");
    assert_eq!(shop.status()["tasks"][0]["result"], "The result.\n\nNoted.");
}

#[test]
fn the_engine_sets_the_status_from_the_result_and_the_check() {
    let shop = Shop::solo("mode: acceptEdits", "check: cat api/a.rs");
    shop.cast.part("routes", [say("All done, truly."), write("api/a.rs", "a\n"), say("Not done.")]);
    shop.run(json!({})).ok().says("task_retried");
    holds(&shop.cast.heard("routes", 1), "api/a.rs: No such file");

    let shop = Shop::solo("", "check: 'echo 2 tests failed; exit 7'");
    shop.run(json!({})).ends("failed").says("2 tests failed").says("[exit code 7]");
    assert_eq!(shop.states(), ["routes failed"]);
}

#[test]
fn a_teammate_that_halts_is_retried_and_then_replaced() {
    let shop = Shop::solo("mode: acceptEdits", "");
    shop.cast.part("routes", [write("api/a", ""), broken(), broken()]);
    shop.run(json!({})).ok().says("task_retried").says("teammate_replaced");

    let requests = shop.cast.requests("routes");
    assert_eq!(requests[2]["messages"], requests[1]["messages"]);
    let brief = |at: usize| requests[at]["messages"][0]["content"][0]["text"].as_str().unwrap();
    assert!(requests[3]["messages"][1].is_null() && brief(3).starts_with(brief(0)));
    let task = &shop.status()["tasks"][0];
    assert_eq!((&task["attempts"], task["sessions"].as_array().unwrap().len()), (&json!(3), 2));
}
