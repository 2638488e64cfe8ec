//! The agent as a client of the team's MCP servers.

use serde_json::{Value, json};
use teamai_core::{Install, LockedState};

use crate::support::agent::{SECRET, each, project};
use crate::support::model::{KEY, Model, Step, sse, status};
use crate::support::{Member, Team, eventually, lives};

/// The member has agreed that the server gets their token.
fn with_server(more: &str, model: &Model) -> (Team, Member) {
    let (team, member) = crate::support::agent::with_server(more, model);
    let machine = member.machine();
    let state = LockedState::open(&machine, &Install::find(&machine).unwrap(), &|_| {});
    state.unwrap().bind_value("SH_TOKEN").unwrap();
    (team, member)
}

fn offered(model: &Model) -> Vec<String> {
    let tools = model.requests()[0].body["tools"].as_array().unwrap().clone();
    let name = |tool: &Value| Some(tool["name"].as_str()?.strip_prefix("mcp__")?.to_owned());
    tools.iter().filter_map(name).collect()
}

#[test]
fn the_mode_table_holds_for_read_only_and_other_tools() {
    let model = Model::new([]);
    let (_team, member) = with_server("", &model);
    for (mode, changes) in [
        ("read-only", false),
        ("workspace-write", false),
        ("prompt", false),
        ("allow", true),
        ("danger-full-access", true),
    ] {
        model.then([each(&["look"]), each(&["change"])]);
        member.agent("Look, then change", json!({"mode": mode})).ends(if mode == "prompt" {
            "pending_approval"
        } else {
            "completed"
        });
        let results = model.results();
        assert_eq!(results[0], "key= own=mine token=[REDACTED:teamai]", "{mode}");
        assert_eq!(std::fs::remove_file(member.path("changed")).is_ok(), changes, "{mode}");
        if mode != "prompt" {
            let refusal = format!("!mcp__sh__change is not allowed in the mode {mode}.");
            assert_eq!(results[1], if changes { "changed" } else { &refusal });
        }
    }
    assert!(member.read("starts").lines().all(|id| !lives(&member, id)));
}

#[test]
fn filters_bind_listing_and_calling_and_a_block_wins() {
    let model = Model::new([each(&["change", "die", "look"])]);
    let filters = "    allowed_tools: [look, 'ch*']\n    blocked_tools: [change]\n";
    let (_team, member) = with_server(filters, &model);
    member.agent("Try all", json!({"mode": "allow"})).ok();
    assert_eq!(offered(&model), ["sh__look"]);
    let failed: Vec<bool> = model.results().iter().map(|it| it.starts_with('!')).collect();
    assert_eq!(failed, [true, true, false]);
    assert_eq!(member.read("sent").matches("tools/call").count(), 1);
}

#[test]
fn names_are_valid_and_unique_and_results_are_capped() {
    let model = Model::new([]);
    let (_team, member) = with_server("", &model);
    member.at("deep").agent("Say hello", json!({})).ok();
    let names = offered(&model);
    assert_eq!(
        (names.len(), names[5].as_str(), names[7].len()),
        (8, "sh__a_b", 64 - "mcp__".len())
    );
    assert!(names[6].starts_with("sh__a_b_"), "{names:?}");

    model.then([each(&[&names[6]["sh__".len()..], "flood"])]);
    member.agent("Call both", json!({})).ok();
    let results = model.results();
    assert_eq!(results[0], "slash");
    assert!(results[1].ends_with("[truncated: 200000 of 300000 bytes shown]"));
}

#[test]
fn servers_that_do_not_start_are_warnings() {
    let model = Model::new([each(&["look"])]);
    let others = "  - {name: missing, transport: stdio, command: ./no-such-program}
  - {name: broken, transport: stdio, command: sh, args: [broken.sh]}
  - {name: mute, transport: stdio, command: sleep, args: ['600'], timeout: 200}
  - {name: old, transport: sse, url: 'MODEL/sse'}\n";
    let (_team, member) = with_server(&others.replace("MODEL", &model.url), &model);
    member.write("broken.sh", "echo \"no luck with $SH_TOKEN\" >&2; exit 1\n");
    (member.agent("Look", json!({})).ok())
        .says("mcp.missing is left out: cannot start `./no-such-program`")
        .says("no luck with [REDACTED:teamai]")
        .says("mcp.mute is left out: no answer within 200 ms")
        .says("mcp.old is left out: the agent speaks stdio and http, not sse")
        .omits(SECRET)
        .omits(KEY);
    assert!(model.results()[0].starts_with("key="));
}

#[test]
fn a_server_that_dies_is_started_again_and_the_call_is_not_repeated() {
    let model = Model::new([each(&["hang", "die", "look"])]);
    let (_team, member) = with_server("    timeout: 4000\n", &model);
    member.agent("Try all", json!({})).ok().omits(SECRET);
    let results = model.results();
    assert!(results[0].starts_with("!The server sh: no answer within 4000 ms"), "{results:?}");
    // The sleeper still holds the dead server's pipes.
    assert!(results[1].starts_with("!The server sh stopped"), "{results:?}");
    assert!(results[1].contains("cannot use [REDACTED:teamai]; exit status: 3"), "{results:?}");
    assert!(results[2].starts_with("key="), "{results:?}");
    let sent = member.read("sent");
    assert_eq!((sent.matches("\"die\"").count(), member.read("starts").lines().count()), (1, 2));
    assert!(sent.contains("notifications/cancelled"), "{sent}");
    eventually("the end of the server's child", || !lives(&member, &member.read("sleeper")));
}

#[test]
fn over_http_an_answer_is_json_or_a_stream_and_no_header_follows_a_redirect_elsewhere() {
    let answer = |id: u8, result: Value| json!({"jsonrpc": "2.0", "id": id, "result": result});
    let about = json!({"name": "sh", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about});
    let tools = json!({"tools": [{"name": "look", "inputSchema": {"type": "object"}}]});
    let said = json!({"content": [{"type": "text", "text": "Seen."}]});
    // The mock gives these responses to whatever is posted.
    let (elsewhere, model) = (Model::new([]), Model::new([each(&["look"])]));
    let server = Model::new([
        status(307, "location: /mcp/\r\n", json!({})),
        status(200, "", answer(0, hello)),
        status(202, "", json!({})),
        status(200, "", answer(1, tools)),
        Step::Raw(sse(&[answer(2, said)])),
        status(307, &format!("location: {}\r\n", elsewhere.url), json!({})),
    ]);
    let entry = json!({"name": "sh", "transport": "http", "url": server.url, "headers": {"X-Team": "shop"}});
    let (_team, member) =
        project(&[("mcp/mcp.yaml", &json!({"servers": [entry]}).to_string())], &model);
    member.agent("Look", json!({"mode": "allow"})).ok().omits("left out");
    assert_eq!(model.results(), ["Seen."]);
    let head = &server.requests()[1].head;
    assert!(head.starts_with("post /mcp/ ") && head.contains("x-team: shop"), "{head}");

    member.agent("Look", json!({})).ok().says("mcp.sh is left out").says("HTTP 307");
    assert!(elsewhere.requests().is_empty());
}
