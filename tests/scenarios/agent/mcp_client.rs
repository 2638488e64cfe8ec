//! The agent as a client of the team's MCP servers.

use std::process::Stdio;

use serde_json::json;

use super::mcp_serve::Listening;
use super::project;
use crate::support::agent::{SECRET, each, with_server};
use crate::support::model::{Model, call, calls};
use crate::support::{eventually, lives};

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
