//! The agent as a client of the team's MCP servers.

use std::process::Stdio;

use serde_json::{Value, json};

use super::mcp_serve::Listening;
use super::project;
use crate::support::model::{KEY, Model, Step, call, calls};
use crate::support::{Member, Team, eventually};

/// Its tools come in two pages. It logs its starts and what it is sent, in its working directory.
const SERVER: &str = r#"
echo $$ >> starts
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { answer "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%s}}' "$1" "$2"; }
long=$(printf '%070d' 0)
while read -r line; do
  printf '%s\n' "$line" >> sent
  id=${line#*\"id\":}; id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*) answer '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"cursor"'*) answer "{\"tools\":[$(tool change false),$(tool a.b true),$(tool a/b true),$(tool "$long" true)]}" ;;
    *tools/list*) answer "{\"nextCursor\":\"2\",\"tools\":[$(tool look true),$(tool die true),$(tool hang true),$(tool flood true)]}" ;;
    *'"look"'*) say "key=$ANTHROPIC_API_KEY own=$OWN token=$API_TOKEN" ;;
    *'"change"'*) touch changed; say changed ;;
    *'"a/b"'*) say slash ;;
    *'"flood"'*) say "$(printf '%0300000d' 0)" ;;
    *'"die"'*) echo "cannot use $API_TOKEN" >&2; exit 3 ;;
    *'"hang"'*) sleep 600 & echo $! > sleeper ;;
  esac
done
"#;
const SECRET: &str = "a-secret-of-the-server";

/// `more` goes on with the entry of the server `sh`, or adds others.
fn with_server(more: &str, model: &Model) -> (Team, Member) {
    let servers = format!(
        "servers:\n  - name: sh\n    transport: stdio\n    command: sh\n    args: [server.sh]\n    \
         env:\n      OWN: mine\n      API_TOKEN: ${{SH_TOKEN}}\n{more}"
    );
    let (team, member) = project(&[("mcp/mcp.yaml", &servers)], model);
    member.write("server.sh", SERVER);
    (team, member.with("SH_TOKEN", SECRET))
}

fn each(tools: &[&str]) -> Step {
    let names: Vec<String> = tools.iter().map(|tool| format!("mcp__sh__{tool}")).collect();
    calls(&names.iter().map(|name| (name.as_str(), json!({}))).collect::<Vec<_>>())
}

fn offered(model: &Model) -> Vec<String> {
    let tools = model.requests()[0].body["tools"].as_array().unwrap().clone();
    let name = |tool: &Value| Some(tool["name"].as_str()?.strip_prefix("mcp__")?.to_owned());
    tools.iter().filter_map(name).collect()
}

/// A process that is dead but not yet reaped does not count.
pub(super) fn lives(member: &Member, id: &str) -> bool {
    let state = match std::fs::read_to_string(format!("/proc/{}/stat", id.trim())) {
        Ok(stat) => stat.rsplit(") ").next().unwrap().to_owned(),
        Err(_) if cfg!(target_os = "linux") => String::new(),
        Err(_) => {
            let output = member.program("ps").args(["-o", "stat=", "-p", id.trim()]).output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        }
    };
    !state.is_empty() && !state.starts_with('Z')
}

#[test]
fn the_mode_table_holds_for_read_only_and_other_tools() {
    let model = Model::new([]);
    let (_team, member) = with_server("", &model);
    for (mode, code, changes) in [
        ("read-only", 0, false),
        ("workspace-write", 0, false),
        ("prompt", 3, false),
        ("allow", 0, true),
        ("danger-full-access", 0, true),
    ] {
        model.then([each(&["look"]), each(&["change"])]);
        member.run(&["run", "Look, then change", "--permission-mode", mode]).exits(code);
        let results = model.results();
        assert_eq!(results[0], "key= own=mine token=[REDACTED:teamai]", "{mode}");
        assert_eq!(std::fs::remove_file(member.path("changed")).is_ok(), changes, "{mode}");
        if code == 0 {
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
    member.run(&["run", "Try all", "--permission-mode", "allow"]).ok();
    assert_eq!(offered(&model), ["sh__look"]);
    let failed: Vec<bool> = model.results().iter().map(|it| it.starts_with('!')).collect();
    assert_eq!(failed, [true, true, false]);
    assert_eq!(member.read("sent").matches("tools/call").count(), 1);
}

#[test]
fn names_are_valid_and_unique_and_results_are_capped() {
    let model = Model::new([]);
    let (_team, member) = with_server("", &model);
    member.at("deep").run(&["run", "Say hello"]).ok();
    let names = offered(&model);
    assert_eq!(
        (names.len(), names[5].as_str(), names[7].len()),
        (8, "sh__a_b", 64 - "mcp__".len())
    );
    assert!(names[6].starts_with("sh__a_b_"), "{names:?}");

    model.then([each(&[&names[6]["sh__".len()..], "flood"])]);
    member.run(&["run", "Call both"]).ok();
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
    (member.run(&["run", "Look"]).ok())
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
    member.run(&["run", "Try all"]).ok().omits(SECRET);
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
fn no_server_outlives_a_run_that_is_interrupted_or_killed() {
    for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
        let model = Model::new([each(&["hang"])]);
        let (_team, member) = with_server("", &model);
        let mut run = member.command(&["run", "Wait"]).stderr(Stdio::null()).spawn().unwrap();
        eventually("the call", || member.has("sleeper") && member.read("sleeper").ends_with('\n'));
        let kill = format!("kill -{signal} {}", run.id());
        assert!(member.program("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(run.wait().unwrap().code(), code);
        for file in ["starts", "sleeper"] {
            eventually("the end of the server", || !lives(&member, &member.read(file)));
        }
    }
}

#[test]
fn a_server_over_http_gets_its_headers() {
    let model = Model::new([call("mcp__far__Read", json!({"file_path": "README.md"}))]);
    let (_other, host) = project(&[], &model);
    host.write("README.md", "Far away.\n");
    let server = Listening::start(&host, &["--auth-token", SECRET]);
    let servers = format!(
        "servers:\n  - name: far\n    transport: http\n    url: http://{}/mcp\n    headers:\n      \
         Authorization: Bearer ${{FAR_TOKEN}}\n",
        server.address
    );
    let (_team, member) = project(&[("mcp/mcp.yaml", &servers)], &model);
    member.with("FAR_TOKEN", SECRET).run(&["run", "Read it"]).ok();
    assert!(model.results()[0].contains("Far away."), "{:?}", model.results());
    let wrong = member.with("FAR_TOKEN", "not-the-token").run(&["run", "Read it"]);
    wrong.ok().says("mcp.far is left out").omits("not-the-token");
}

#[test]
fn a_server_over_http_that_dies_in_a_call_gives_an_error() {
    let command = "echo >> calls; while [ -e calls ]; do sleep 1; done";
    let model = Model::new([call("mcp__far__Bash", json!({"command": command}))]);
    let (_other, host) = project(&[], &model);
    let server = Listening::start(&host, &["--permission-mode", "danger-full-access"]);
    let url = format!("http://{}/mcp", server.address);
    let headers = json!({"Authorization": "Bearer ${FAR_TOKEN}"});
    let far = json!({"name": "far", "transport": "http", "url": url, "headers": headers});
    let (_team, member) =
        project(&[("mcp/mcp.yaml", &json!({"servers": [far]}).to_string())], &model);
    let member = member.with("FAR_TOKEN", host.read("~/.teamai/mcp-token").trim());
    let mut run = member.command(&["run", "Wait", "--permission-mode", "allow"]).spawn().unwrap();
    eventually("the call", || host.has("calls"));
    drop(server);
    assert!(run.wait().unwrap().success());
    assert!(model.results()[0].starts_with("!The server far stopped"), "{:?}", model.results());
}

#[test]
#[ignore = "needs Node.js and tests/clients/install"]
fn the_reference_server_answers_over_stdio() {
    let model = Model::new([calls(&[
        ("mcp__all__echo", json!({"message": "hello"})),
        ("mcp__all__get-sum", json!({"a": 2, "b": 3})),
        ("mcp__all__get-tiny-image", json!({})),
        ("mcp__all__get-env", json!({})),
    ])]);
    let program = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/clients/node_modules/.bin/mcp-server-everything"
    );
    let servers = json!({"servers": [{"name": "all", "transport": "stdio", "command": program, "args": ["stdio"]}]});
    let (_team, member) = project(&[("mcp/mcp.yaml", &servers.to_string())], &model);
    member.run(&["run", "Try them", "--permission-mode", "allow"]).ok().omits("left out");
    let results = model.results();
    assert_eq!(results[0], "Echo: hello");
    assert!(results[1].contains('5') && results[2].contains("[image image/png]"), "{results:?}");
    assert!(results[3].contains("HOME") && !results[3].contains("ANTHROPIC_API_KEY"));
}
