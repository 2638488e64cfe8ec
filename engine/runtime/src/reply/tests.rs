use serde_json::json;

use super::*;
use crate::testing::host;

const OTHERS: [&str; 9] =
    ["codex", "copilot", "cursor", "opencode", "gemini", "pi", "hermes", "agy", "kiro"];
const PRE: Event = Event::PRE_TOOL_USE;

fn exit(code: u8, stdout: &str, stderr: &str) -> HookOutput {
    HookOutput { code, stdout: stdout.to_owned(), stderr: stderr.to_owned() }
}

fn says(reply: Value) -> HookOutput {
    exit(0, &reply.to_string(), "")
}

fn decides(decision: &str, reason: &str) -> HookOutput {
    says(json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }}))
}

fn answer<const N: usize>(host: Host, event: Event, outputs: [HookOutput; N]) -> HookOutput {
    let outcomes = outputs.into_iter().map(|output| HookResult { id: "x", result: Ok(output) });
    reply(host, event, outcomes.collect(), Additions::default())
}

fn json_of(output: &HookOutput) -> Value {
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn claude_gets_a_lone_reply_as_it_is() {
    let lone = || exit(7, " {not json\n", "why");
    assert_eq!(answer(host("claude"), Event::STOP, [exit(0, "", ""), lone()]), lone());
}

#[test]
fn deny_beats_ask_beats_allow() {
    let merged = |outputs| json_of(&answer(host("claude"), PRE, outputs));
    let asked = merged([decides("allow", "a"), decides("ask", "b"), decides("allow", "c")]);
    assert_eq!(asked, json_of(&decides("ask", "b")));
    let older = says(json!({"decision": "block", "reason": "c"}));
    let denied = merged([decides("deny", "a"), decides("ask", "b"), older]);
    assert_eq!(denied, json_of(&decides("deny", "a\nc")));
}

#[test]
fn exit_2_survives_the_merge_with_every_reason() {
    let output = answer(host("claude"), PRE, [decides("allow", "fine"), exit(2, "", "no\n")]);
    assert_eq!(output, exit(2, "", "no\n"));
    let output = answer(host("claude"), PRE, [decides("deny", "a"), exit(2, "", "b")]);
    assert_eq!((output.code, json_of(&output)), (2, json_of(&decides("deny", "a\nb"))));
}

#[test]
fn the_other_fields_add_up() {
    let outputs = [
        says(json!({"continue": false, "stopReason": "halt", "systemMessage": "a"})),
        says(json!({"continue": true, "decision": "block", "reason": "no", "systemMessage": "b"})),
        exit(0, "plain\n", ""),
        says(json!({"hookSpecificOutput": {"additionalContext": "json", "sessionTitle": "t"}})),
        exit(127, "lost", "not found"),
    ];
    let expected = json!({
        "continue": false, "stopReason": "halt", "decision": "block", "reason": "no",
        "systemMessage": "a\nb\nhook.x: exit code 127. not found",
        "hookSpecificOutput": {
            "hookEventName": "UserPromptSubmit",
            "additionalContext": "plain\n\njson",
            "sessionTitle": "t",
        },
    });
    assert_eq!(json_of(&answer(host("claude"), Event::PROMPT_SUBMIT, outputs)), expected);
}

#[test]
fn a_rewritten_input_is_kept_and_an_ill_typed_field_is_not() {
    let rewrite = says(json!({"hookSpecificOutput": {"updatedInput": {"command": "ls"}}}));
    let wrong = says(json!({"continue": "no", "hookSpecificOutput": {"updatedInput": "rm"}}));
    let mut expected = json_of(&decides("ask", "b"));
    expected["hookSpecificOutput"]["updatedInput"] = json!({"command": "ls"});
    assert_eq!(
        json_of(&answer(host("claude"), PRE, [rewrite, wrong, decides("ask", "b")])),
        expected
    );
}

#[test]
fn a_denied_permission_request_stays_denied() {
    let event = Event::from_name("PermissionRequest").unwrap();
    let with = |word| says(json!({"hookSpecificOutput": {"decision": {"behavior": word}}}));
    let merged = json_of(&answer(host("claude"), event, [with("deny"), with("allow")]));
    assert_eq!(merged["hookSpecificOutput"]["decision"], json!({"behavior": "deny"}));
}

#[test]
fn plain_text_stays_plain_where_it_is_not_context() {
    let event = Event::from_name("PreCompact").unwrap();
    let output = answer(host("claude"), event, [exit(0, "a\n", ""), exit(0, "b\n", "")]);
    assert_eq!(output, exit(0, "a\nb", ""));
}

#[test]
fn each_host_gets_a_block_in_its_own_form() {
    for block in [|| exit(2, "", "why\n"), || decides("deny", "why")] {
        assert_eq!(answer(host("codex"), PRE, [block()]), exit(2, "", "why\n"));
        let json = |host| {
            let output = answer(host, PRE, [block()]);
            assert_eq!(output.code, 0);
            json_of(&output)
        };
        let mut copilot = json_of(&decides("deny", "why"));
        copilot["permissionDecision"] = json!("deny");
        copilot["permissionDecisionReason"] = json!("why");
        assert_eq!(json(host("copilot")), copilot);
        let cursor = json!({"permission": "deny", "agent_message": "why", "user_message": "why"});
        assert_eq!(json(host("cursor")), cursor);
        assert_eq!(json(host("opencode")), json_of(&decides("deny", "why")));
    }
}

#[test]
fn a_reply_fits_a_host_that_would_drop_a_long_one() {
    for (id, limit) in [("muse", 16 << 10), ("zcode", 32 << 10)] {
        let output = answer(host(id), Event::SESSION_START, [exit(0, &"é\"\n".repeat(40_000), "")]);
        assert!((limit - 200..=limit).contains(&output.stdout.len()), "{id}");
        let context = json_of(&output)["hookSpecificOutput"]["additionalContext"].to_string();
        assert!(context.contains("The rest was cut") && output.stderr.contains("cut the context"));
    }
}

#[test]
fn cursor_gets_no_more_context_than_it_keeps() {
    let output = answer(host("cursor"), Event::SESSION_START, [exit(0, &"a".repeat(20_000), "")]);
    let context = json_of(&output)["additional_context"].as_str().unwrap().len();
    assert!((9_800..=10_000).contains(&context) && output.stderr.contains("cut the context"));
}

#[test]
fn a_block_always_has_a_reason() {
    assert_eq!(
        answer(host("codex"), PRE, [exit(2, "", " \n")]),
        exit(2, "", "Blocked by hook.x.\n")
    );
}

#[test]
fn ask_never_becomes_allow() {
    let ask = |host| answer(host, PRE, [decides("ask", "sure?")]);
    assert_eq!(json_of(&ask(host("copilot")))["permissionDecision"], "ask");
    assert_eq!(ask(host("codex")).code, 2);
    assert_eq!(json_of(&ask(host("cursor")))["permission"], "deny");
    assert_eq!(json_of(&ask(host("opencode")))["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
fn elsewhere_nothing_else_has_an_effect() {
    let block =
        || says(json!({"decision": "block", "hookSpecificOutput": {"additionalContext": "c"}}));
    for host in OTHERS.map(host) {
        for output in [
            answer(host, PRE, [exit(1, "x", "failed"), exit(127, "", ""), decides("allow", "")]),
            answer(host, Event::PROMPT_SUBMIT, [exit(2, "x", "no")]),
            answer(host, Event::POST_TOOL_USE, [block(), exit(2, "", "no")]),
            answer(host, Event::STOP, [block(), exit(2, "", "no")]),
        ] {
            assert_eq!((output.code, output.stdout.as_str()), (0, ""), "{host:?}");
        }
    }
}

#[test]
fn each_host_gets_context_in_its_own_form() {
    let json = |host| json_of(&answer(host, Event::SESSION_START, [exit(0, "hello\n", "")]));
    assert_eq!(json(host("cursor")), json!({"additional_context": "hello"}));
    let claudes = json!({"hookEventName": "SessionStart", "additionalContext": "hello"});
    let both = json!({"additionalContext": "hello", "hookSpecificOutput": claudes});
    assert_eq!(json(host("copilot")), both);
    for host in [host("codex"), host("opencode")] {
        assert_eq!(json(host), json!({"hookSpecificOutput": claudes}));
    }
}
