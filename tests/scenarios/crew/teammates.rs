//! The fields of a teammate, and its mail.

use serde_json::json;

use super::cast::after;
use super::{Shop, THREE, bash, ends, holds, send, solo, write};
use crate::agent::tools::UNSANDBOXED;
use crate::support::model::{call, say};

#[test]
fn each_mode_maps_to_the_agents() {
    for (mode, name, code, writes, runs) in [
        ("plan", "read-only", 0, false, false),
        ("default", "prompt", 3, false, false),
        ("dontAsk", "dontAsk", 0, false, false),
        ("acceptEdits", "workspace-write", 0, true, false),
        ("auto", "allow", 0, true, true),
        ("bypassPermissions", "danger-full-access", 0, true, true),
    ] {
        let shop = Shop::in_team(&[UNSANDBOXED], &super::solo(&format!("mode: {mode}"), ""));
        shop.cast.part("routes", [write("api/a", ""), bash("touch api/b"), write("~/outside", "")]);
        let report = shop.run(&["--json"]).exits(code).json();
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
    shop.run(&["--model", "shared"]).ok();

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
fn mcp_servers_are_per_teammate() {
    let server = |name| json!({"name": name, "transport": "stdio", "command": env!("CARGO_BIN_EXE_teamai"), "args": ["mcp", "serve"]});
    let servers = json!({"servers": [server("one"), server("two")]}).to_string();
    let plan = THREE
        .replace("name: api,", "name: api, mcpServers: [two],")
        .replace("name: web,", "name: web, mcpServers: [],");
    let shop = Shop::in_team(&[("mcp/mcp.yaml", &servers)], &plan);
    shop.run(&[]).ok();
    let has = |part| {
        ["mcp__one__Read", "mcp__two__Read"]
            .map(|it| shop.cast.tools(part).contains(&it.to_owned()))
    };
    assert_eq!(["routes", "page", "guide"].map(has), [[false, true], [false, false], [true, true]]);
}

#[test]
fn max_turns_is_the_limit_of_a_task_and_no_retry_goes_past_it() {
    let shop = Shop::solo("mode: acceptEdits, maxTurns: 2", "");
    shop.cast.part("routes", (0..9).map(|at| write(&format!("api/{at}"), "")));
    shop.run(&[]).exits(1).says("did not finish within its maxTurns of 2");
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
        shop.run(&[]).ok();
        holds(&shop.member.read(file), "- Tests are slow\n");
        assert_eq!(shop.member.git(&["status", "--short"]), status);
        shop.run(&[]).ok();
        holds(&shop.cast.heard("routes", 2), "Tests are slow");

        shop.member.write("~/plan.yaml", solo("", ""));
        shop.run(&[]).ok();
        let request = shop.cast.requests("routes")[3].to_string();
        assert!(!request.contains("Tests are slow") && !request.contains("Remember"));
    }
}

#[test]
fn mail_arrives_at_the_next_turn_once_and_only_where_it_was_sent() {
    let shop = Shop::new(THREE);
    let look = || call("TaskList", json!({}));
    let steps = [
        after("page", send("web", "Direct")),
        send("all", "Broadcast").into(),
        send("wbe", "Lost").into(),
    ];
    shop.cast.part("routes", steps).part("page", [after("go", look()), look().into()]);
    let child = shop.spawn(&[]);
    shop.cast.awaits("routes", 4);
    let id = shop.id();
    shop.crew(&["send", &id, "web", "From me"]).ok().says("Sent to web.");
    shop.crew(&["send", &id, "wbe", "x"]).exits(1).says("Did you mean `web`?");
    shop.crew(&["send", &id, "web", " "]).exits(1).says("the message is empty");
    shop.crew(&["send", &id, "web", &"x".repeat(20_000)]).exits(1).says("is over 16000 bytes");
    shop.crew(&["send", &id, "web", "Unsent", "--dry-run"]).ok();
    assert_eq!(shop.status()["teammates"][1]["unread"], 3);
    shop.cast.cue("go");
    ends(child, 0);

    let count = |part, at| {
        ["Direct", "Broadcast", "From me"].map(|it| shop.cast.heard(part, at).matches(it).count())
    };
    assert_eq!([count("page", 0), count("page", 1), count("page", 2)], [[0; 3], [1; 3], [1; 3]]);
    assert_eq!(count("guide", 0), [0, 1, 0]);
    holds(&shop.cast.results("routes")[2], "has no teammate `wbe`");
    holds(&shop.cast.results("page")[0], "`guide` (blocked, `docs`)");
    shop.crew(&["send", &id, "web", "Late"]).exits(1).says("is completed");
}

#[test]
fn mail_that_comes_during_the_last_answer_is_still_read() {
    let shop = Shop::solo("", "");
    shop.cast.part("routes", [after("go", say("The result.")), say("Noted.").into()]);
    let child = shop.spawn(&[]);
    shop.cast.awaits("routes", 1);
    shop.crew(&["send", &shop.id(), "all", "One more thing"]).ok();
    shop.cast.cue("go");
    ends(child, 0);
    holds(&shop.cast.heard("routes", 1), "One more thing");
    assert_eq!(shop.status()["tasks"][0]["result"], "The result.\n\nNoted.");
}
