//! The two wire formats: what is sent, what comes back, and what is tried again.

use serde_json::{Value, json};

use crate::support::Report;
use crate::support::agent::project;
use crate::support::model::{KEY, Model, Step, anthropic, calls, chat, say, sse, status};

const BOTH: [&str; 2] = ["claude", "gpt"];
const AT_ONCE: &str = "retry-after-ms: 1\r\n";

fn run(provider: &str, model: &Model) -> Report {
    let (_team, member) = project(&[], model);
    member.agent("Go", json!({"provider": provider, "mode": "allow"}))
}

/// The events of a turn that writes a file.
fn writing(provider: &str, arguments: &str) -> Vec<Value> {
    let form = if provider == "claude" { anthropic } else { chat };
    form("", &[("Write".to_owned(), arguments.to_owned())], 100, 1)
}

fn error(kind: &str, message: &str) -> Value {
    json!({"error": {"type": kind, "message": message}})
}

#[test]
fn anthropic_blocks_go_back_unchanged_before_one_message_of_results() {
    let start = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index: u8| json!({"type": "content_block_stop", "index": index});
    let tool = |id: &str| json!({"type": "tool_use", "id": id, "name": "GitStatus", "input": {}});
    let hidden = json!({"type": "redacted_thinking", "data": "opaque"});
    let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": 999, "cache_read_input_tokens": 9000});
    let events = [
        json!({"type": "message_start", "message": {"usage": usage}}),
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Hm, "})),
        json!({"type": "ping"}),
        delta(0, json!({"type": "thinking_delta", "thinking": "é"})),
        delta(0, json!({"type": "signature_delta", "signature": "sig"})),
        stop(0),
        start(1, hidden.clone()),
        stop(1),
        start(2, json!({"type": "text", "text": ""})),
        stop(2),
        start(3, tool("a")),
        stop(3),
        start(4, tool("b")),
        stop(4),
        json!({"type": "new_kind"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 90}}),
        json!({"type": "message_stop"}),
    ];
    let stream = sse(&events).replace("\n\n", "\r\n\r\n: a comment\r\n\r\n");
    let model = Model::new([Step::Raw(stream)]);
    let report = run("claude", &model).ok().json();
    assert_eq!((&report["input_tokens"], &report["output_tokens"]), (&json!(10_100), &json!(100)));
    let cents = (1100.0 * 2.5 + 9000.0 * 0.1 + 100.0 * 10.0) / 10_000.0;
    assert!((report["cost_cents"].as_f64().unwrap() - cents).abs() < 1e-9, "{report}");

    let request = &model.requests()[1];
    assert!(
        request.head.starts_with("post /v1/messages ") && !request.head.contains("authorization")
    );
    assert!(
        request.head.contains(&format!("x-api-key: {KEY}")) && request.head.contains("2023-06-01")
    );
    let messages = request.body["messages"].as_array().unwrap();
    let thought = json!({"type": "thinking", "thinking": "Hm, é", "signature": "sig"});
    assert_eq!(messages[1]["content"], json!([thought, hidden, tool("a"), tool("b")]));
    assert_eq!((messages.len(), &messages[2]["content"][1]["tool_use_id"]), (3, &json!("b")));
    assert_eq!(messages[2]["content"][1]["cache_control"]["type"], "ephemeral");
    assert_eq!(request.body.to_string().matches("cache_control").count(), 3);
}

#[test]
fn chat_extras_go_back_and_calls_are_told_apart_without_an_index() {
    let chunk = |delta: Value| json!({"choices": [{"delta": delta}]});
    let function = json!({"name": "GitStatus", "arguments": "{ }"});
    let extra = json!({"google": {"thought_signature": "sig"}});
    let first =
        json!({"extra_content": extra, "id": "a", "type": "function", "function": function});
    let second = json!({"id": "b", "type": "function", "function": function});
    let model = Model::new([Step::Raw(sse(&[
        chunk(json!({"role": "assistant", "content": null, "reasoning_content": "Hm, "})),
        chunk(json!({"reasoning_content": "yes", "tool_calls": [first]})),
        chunk(json!({"tool_calls": [second]})),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
    ]))]);
    // The first answer had no usage, so it is estimated.
    assert!(run("gpt", &model).ok().json()["input_tokens"].as_u64() > Some(200));
    let request = &model.requests()[1];
    assert!(request.head.starts_with("post /v1/chat/completions "));
    assert!(request.head.contains(&format!("authorization: bearer {KEY}")));
    let messages = &request.body["messages"];
    let sent = json!({"role": "assistant", "content": null, "reasoning_content": "Hm, yes", "tool_calls": [first, second]});
    assert_eq!(messages[2], sent);
    assert_eq!([&messages[3]["tool_call_id"], &messages[4]["tool_call_id"]], ["a", "b"]);
    assert_eq!(request.body["max_completion_tokens"], 32_000);
}

#[test]
fn a_turn_is_rebuilt_for_another_provider() {
    let model =
        Model::new([calls(&[("GitStatus", json!({}))]), status(400, "", error("x", "No."))]);
    let (_team, member) = project(&[], &model);
    let report = member.agent("Go", json!({})).ends("failed").json();
    let id = report["run_id"].as_str().unwrap();
    member.with("ANTHROPIC_API_KEY", "").resume(id, json!({})).ok();
    let messages = &model.requests()[2].body["messages"];
    assert_eq!(
        messages[2]["tool_calls"][0]["function"],
        json!({"name": "GitStatus", "arguments": "{}"})
    );
    assert_eq!(messages[3]["tool_call_id"], messages[2]["tool_calls"][0]["id"]);
}

#[test]
fn an_answer_that_is_not_streamed_is_taken() {
    let bodies = [
        json!({"content": [{"type": "text", "text": "Plain."}], "stop_reason": "something_new"}),
        json!({"choices": [{"message": {"content": "Plain."}, "finish_reason": "stop"}]}),
    ];
    for (provider, body) in BOTH.into_iter().zip(bodies) {
        let model = Model::new([status(200, "", body)]);
        assert_eq!(run(provider, &model).ok().json()["answer"], "Plain.");
    }
    let page =
        Model::new([Step::Raw("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n<html>".to_owned())]);
    run("gpt", &page).ends("failed").says("does not answer as").says("OPENAI_BASE_URL");
}

#[test]
fn a_cut_or_malformed_call_never_runs_and_goes_back_valid() {
    let whole = r#"{"file_path": "x.txt", "content": "x"}"#;
    for provider in BOTH {
        let at_limit = sse(&writing(provider, whole))
            .replace(r#""stop_reason":"tool_use""#, r#""stop_reason":"max_tokens""#)
            .replace(r#""finish_reason":"tool_calls""#, r#""finish_reason":"length""#);
        let streams =
            [at_limit, sse(&writing(provider, &whole[..20])), sse(&writing(provider, "[1]"))];
        let broken_off = sse(&writing(provider, whole)[..5]);
        let model = Model::new([broken_off].into_iter().chain(streams).map(Step::Raw));
        let (_team, member) = project(&[], &model);
        member.agent("Go", json!({"provider": provider, "mode": "allow"})).ok().says("broke off");
        assert!(!member.has("x.txt"));
        let (results, requests) = (model.results(), model.requests());
        assert_eq!((results.len(), &requests[0].body), (3, &requests[1].body));
        for (result, why) in results.iter().zip(["cut off", "not valid JSON", "not a JSON object"])
        {
            assert!(result.contains(why), "{result}");
        }
        let sent = requests[4].body["messages"].to_string();
        assert_eq!(
            sent.matches(r#""input":{}"#).count() + sent.matches(r#""arguments":"{}""#).count(),
            3
        );
    }
}

#[test]
fn each_stop_reason_has_its_effect() {
    let stopping =
        |reason: &str| Step::Raw(sse(&anthropic("One. ", &[], 9, 1)).replace("end_turn", reason));
    let model = Model::new([stopping("pause_turn"), stopping("max_tokens"), say("Two.")]);
    assert_eq!(run("claude", &model).ok().json()["answer"], "One. Two.");
    let messages = &model.requests()[2].body["messages"];
    assert_eq!([0, 1, 2].map(|at| messages[at]["role"].clone()), ["user", "assistant", "user"]);

    let filtered = Step::Raw(sse(&chat("No", &[], 9, 1)).replace("\"stop\"", "\"content_filter\""));
    for (provider, step) in BOTH.into_iter().zip([stopping("refusal"), filtered]) {
        run(provider, &Model::new([step])).ends("failed").says("refused to answer");
    }
}

#[test]
fn what_may_pass_is_tried_four_more_times() {
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    let model = Model::new([
        status(429, "retry-after: 0\r\n", error("rate_limit_error", "Slow down")),
        status(529, "retry-after: Thu, 01 Jan 2015 00:00:00 GMT\r\n", json!({})),
        status(400, "x-should-retry: true\r\nretry-after-ms: 1\r\n", json!({})),
    ]);
    run("claude", &model).ok().says("429: Slow down; waiting 0.0 s");
    assert_eq!(model.requests().len(), 4);
    run("claude", &Model::new([Step::Raw(sse(&[overloaded]))])).ok().says("Busy");

    let model = Model::new(vec![status(503, AT_ONCE, error("api_error", "Down")); 6]);
    assert_eq!(
        run("gpt", &model).ends("failed").says("tried 5 times").json()["failure"]["category"],
        "transient"
    );
    assert_eq!(model.requests().len(), 5);
}

#[test]
fn what_will_not_pass_fails_at_once_and_shows_no_key() {
    let elsewhere = Model::new([]);
    let moved = format!("location: {}/chat/completions\r\n", elsewhere.url);
    for (step, category, says) in [
        (
            status(429, AT_ONCE, json!({"error": {"code": "insufficient_quota"}})),
            "permission",
            "Add credit",
        ),
        (status(401, "", error("x", &format!("Bad key {KEY}"))), "permission", "OPENAI_API_KEY"),
        (status(404, "", error("x", "No such model")), "system", "--model"),
        (status(500, "x-should-retry: false\r\n", json!({})), "transient", "later"),
        (status(429, "retry-after: 86400\r\n", json!({})), "transient", "86400 s"),
        (status(307, &moved, json!({})), "system", "redirect"),
    ] {
        let model = Model::new([step]);
        let report = run("gpt", &model).ends("failed").says(says).omits(KEY).json();
        assert_eq!((&report["failure"]["category"], model.requests().len()), (&json!(category), 1));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn an_overflow_is_known_in_each_dialect() {
    for body in [
        error("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
        json!({"error": {"code": "context_length_exceeded", "message": "No."}}),
        error("exceed_context_size_error", "No."),
    ] {
        let model = Model::new(vec![status(400, "", body); 2]);
        run("gpt", &model).ends("failed").says("does not fit");
        assert_eq!(model.requests().len(), 2);
    }
}
