//! `teamai mcp serve`, and the tools `recall` and `why`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::project;
use crate::support::model::{Model, call};
use crate::support::{Member, Team, eventually, lives, skill};

const TOKEN: &str = "the-token-of-the-test";

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub(crate) fn initialize(revision: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(
        "initialize",
        json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client}),
    )
}

fn shop(model: &Model) -> (Team, Member) {
    let learning = "---\ntitle: Walrus timeouts\ntags: [walrus]\n---\n\nRetry the walrus twice.\n";
    let files = [
        ("skills/deploy/SKILL.md", &*skill("deploy", "Ship on Tuesdays.")),
        ("docs/walrus.md", learning),
        ("permissions/permissions.yaml", "deny:\n  - Read(./.env)\n  - Skill(testing)\n"),
    ];
    project(&files, model)
}

fn signal(member: &Member, child: &Child) {
    let kill = format!("kill -INT {}", child.id());
    assert!(member.program("sh").args(["-c", &kill]).status().unwrap().success());
}

/// A server on stdio. It ends with its input.
struct Piped {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Piped {
    fn start(member: &Member, flags: &[&str]) -> (Self, Value) {
        let mut command = member.command(&[&["mcp", "serve"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut server = Self { stdout: BufReader::new(child.stdout.take().unwrap()), child };
        let greeting = server.send(&initialize("2025-11-25").to_string())["result"].take();
        (server, greeting)
    }

    fn send(&mut self, line: &str) -> Value {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        let mut answer = String::new();
        self.stdout.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&request(method, params).to_string())
    }

    /// The text of the result. An error starts with `!`.
    fn call(&mut self, tool: &str, input: Value) -> String {
        let answer = self.ask("tools/call", json!({"name": tool, "arguments": input}));
        let text =
            answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"));
        format!("{}{text}", if answer["result"]["isError"] == true { "!" } else { "" })
    }

    fn finish(mut self) {
        assert!(self.child.wait().unwrap().success());
        assert_eq!(std::io::read_to_string(self.stdout).unwrap(), "");
    }
}

/// A server on a free port of loopback.
pub(crate) struct Listening {
    child: Child,
    pub(super) address: String,
    /// What it printed before it was ready.
    pub(crate) said: String,
}

impl Listening {
    pub(crate) fn start(member: &Member, flags: &[&str]) -> Self {
        let arguments = [&["mcp", "serve", "--http", "--port", "0"], flags].concat();
        let child = member.command(&arguments).spawn().unwrap();
        let mut server = Self { child, address: String::new(), said: String::new() };
        let lines = BufReader::new(server.child.stderr.as_mut().unwrap()).lines();
        let address = lines.map(Result::unwrap).find_map(|line| {
            server.said += &line;
            Some(line.split_once(" at http://")?.1.replace("/mcp", ""))
        });
        server.address = address.unwrap();
        server
    }

    /// The status, and the response: only its head for a GET, whose stream stays open.
    pub(crate) fn send(&self, start: &str, headers: &[&str], body: &str) -> (u16, String) {
        let mut head = format!(
            "{start} HTTP/1.1\r\nconnection: close\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\ncontent-length: {}\r\n",
            body.len()
        );
        if !headers.iter().any(|header| header.starts_with("host:")) {
            head += &format!("host: {}\r\n", self.address);
        }
        head.extend(headers.iter().map(|header| format!("{header}\r\n")));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{head}\r\n{body}").as_bytes()).unwrap();
        let (mut reader, mut text) = (BufReader::new(stream), String::new());
        while !text.ends_with("\r\n\r\n") {
            assert!(reader.read_line(&mut text).unwrap() > 0, "{text}");
        }
        if !start.starts_with("GET") {
            let _ = reader.read_to_string(&mut text);
        }
        (text[9..12].parse().unwrap(), text)
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn stdio_speaks_three_revisions_and_survives_bad_lines() {
    let (_team, member) = project(&[], &Model::new([]));
    let serve = |input: &str| -> Vec<Value> {
        let output = member.finish(member.command(&["mcp", "serve"]), Some(input)).ok();
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    assert!(serve("").is_empty());
    for asked in ["2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"] {
        let answers =
            serve(&format!("\u{feff}{}\r\n\n{}", initialize(asked), request("ping", json!({}))));
        let given = if asked.starts_with("2025") { asked } else { "2025-11-25" };
        assert_eq!(answers[0]["result"]["protocolVersion"], given);
        assert_eq!(answers[1], json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
    }

    let (mut server, _) = Piped::start(&member, &[]);
    assert_eq!(server.send("{not json")["error"]["code"], -32700);
    assert_eq!(server.send("[]")["error"]["code"], -32600);
    assert_eq!(server.send(r#"{"id": 7}"#)["id"], 7);
    assert_eq!(server.send(&"x".repeat(17 << 20))["error"]["code"], -32600);
    assert_eq!(server.ask("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(server.ask("tools/call", json!({"name": "Nope"}))["error"]["code"], -32602);
    assert!(server.call("recall", json!({})).starts_with("!Invalid arguments"));
    assert!(server.call("recall", json!({"query": "x"})).starts_with("!No team is set up here"));
    assert!(server.call("why", json!({"subject": "x"})).starts_with("!No team is set up here"));
    // With its input still open.
    let _input = server.child.stdin.take();
    signal(&member, &server.child);
    server.finish();
    member.run(&["mcp", "list"]).exits(1).says("no team is set up here");
}

#[test]
fn calls_pass_the_mode_the_policy_and_approval_and_are_logged() {
    let (_team, member) = shop(&Model::new([]));
    member.write(".env", "A=1\n");
    let write = json!({"file_path": "new.txt", "content": "x"});
    let (mut server, _) = Piped::start(&member, &["--permission-mode", "read-only"]);
    let tools = server.ask("tools/list", json!({}))["result"]["tools"].take();
    for (name, reads) in
        [("Read", true), ("Write", false), ("Bash", false), ("recall", true), ("why", true)]
    {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(tool["annotations"]["readOnlyHint"], reads);
        assert_eq!(tool["inputSchema"]["type"], "object");
    }
    assert!(server.call("Read", json!({"file_path": "README.md"})).contains("A project."));
    assert!(
        server
            .call("Read", json!({"file_path": ".env"}))
            .starts_with("!The team's permissions deny")
    );
    assert!(server.call("Write", write.clone()).starts_with("!Write is not allowed"));
    server.finish();

    let (mut server, _) = Piped::start(&member, &[]);
    let asked = server.call("Write", write.clone());
    let approve: Vec<&str> = asked.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    assert!(!member.has("new.txt"));
    member.run(&approve).ok();
    assert!(!server.call("Write", write.clone()).starts_with('!'));
    assert_eq!(member.read("new.txt"), "x");
    assert!(server.call("Write", write).contains("needs a person's approval"));
    server.finish();
    member.run(&["runs", "show", approve[2], "--verify"]).ok();
    member.run(&["runs", "show", approve[2]]).ok().says("tool_call_completed");
}

#[test]
fn a_running_call_blocks_nothing_and_stops_when_cancelled_or_interrupted() {
    let (_team, member) = project(&[], &Model::new([]));
    let (mut server, _) = Piped::start(&member, &["--permission-mode", "danger-full-access"]);
    for file in ["cancelled", "interrupted"] {
        let input = json!({"command": format!("echo $$ > {file}; sleep 100")});
        let mut call = request("tools/call", json!({"name": "Bash", "arguments": input}));
        call["id"] = file.into();
        assert_eq!(server.send(&format!("{call}\n{}", request("ping", json!({}))))["id"], 1);
        eventually("the command", || member.has(file) && member.read(file).ends_with('\n'));
        if file == "cancelled" {
            let params = json!({"requestId": file});
            let cancel =
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
            writeln!(server.child.stdin.as_mut().unwrap(), "{cancel}").unwrap();
        } else {
            signal(&member, &server.child);
        }
        eventually("the end of the command", || !lives(&member, &member.read(file)));
    }
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn skills_are_prompts_and_are_listed_in_the_instructions() {
    let (_team, member) = shop(&Model::new([]));
    let (mut server, greeting) = Piped::start(&member, &[]);
    let line =
        greeting["instructions"].as_str().unwrap().lines().find(|it| it.starts_with("- deploy: "));
    let path = line.unwrap().rsplit_once(" (").unwrap().1.trim_end_matches(')');
    assert!(server.call("Read", json!({"file_path": path})).contains("Ship on Tuesdays."));
    assert!(
        server.ask("prompts/list", json!({})).to_string().contains("The deploy skill of the team")
    );
    assert!(
        server
            .ask("prompts/get", json!({"name": "deploy"}))
            .to_string()
            .contains("Ship on Tuesdays.")
    );
    assert_eq!(server.ask("prompts/get", json!({"name": "../x"}))["error"]["code"], -32602);
    let denied = server.ask("prompts/get", json!({"name": "testing"}));
    assert!(denied["error"].to_string().contains("deny Skill(testing)"), "{denied}");
    server.finish();
}

#[test]
fn recall_and_why_answer_as_their_commands_do_and_a_hit_can_be_read() {
    let (_team, member) = shop(&Model::new([]));
    let path = member.run(&["recall", "walrus", "--json"]).json()["hits"][0]["path"].take();
    let (mut server, _) = Piped::start(&member, &["--permission-mode", "read-only"]);
    assert!(server.call("Read", json!({"file_path": path})).starts_with('!'));
    assert!(
        server
            .call("recall", json!({"query": "walrus", "types": ["rules"]}))
            .starts_with("No matching")
    );
    let found = server.call("recall", json!({"query": "walrus"}));
    assert!(found.contains(&format!("File: {}", path.as_str().unwrap())), "{found}");
    assert!(server.call("Read", json!({"file_path": path})).contains("Retry the walrus twice."));
    assert_eq!(
        server.call("why", json!({"subject": "deploy"})),
        member.run(&["why", "deploy"]).stdout
    );
    assert!(server.call("why", json!({"subject": "skill.deplo"})).contains("skill.deploy"));
    server.finish();
}

#[test]
fn the_agent_has_recall_and_why_only_in_a_team() {
    let model = Model::new([call("recall", json!({"query": "walrus"}))]);
    let (_team, member) = shop(&model);
    member.run(&["run", "Find the walrus"]).ok().omits("teamai:recall");
    assert!(model.results()[0].contains("Walrus timeouts"), "{:?}", model.results());
    let (_none, alone) = project(&[], &model);
    alone.run(&["run", "Find the walrus"]).ok();
    let has_why = |at: usize| {
        model.requests()[at].body["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == "why")
    };
    assert!(has_why(0) && !has_why(2));
}

#[test]
fn http_keeps_sessions_and_its_guards() {
    let (_team, member) = project(&[], &Model::new([]));
    let flags = ["--allowed-origin", "http://localhost:6274/"];
    let mut server = Listening::start(&member.with("TEAMAI_MCP_TOKEN", TOKEN), &flags);
    let (hello, list) =
        (initialize("2025-06-18").to_string(), request("tools/list", json!({})).to_string());
    let auth = &*format!("authorization: Bearer {TOKEN}");
    let post = |headers: &[&str], body: &str| server.send("POST /mcp", headers, body);
    assert_eq!(post(&[], &hello).0, 401);
    assert_eq!(post(&["authorization: Bearer wrong"], &hello).0, 401);
    assert_eq!(post(&[auth, "origin: http://localhost:1"], &hello).0, 403);
    assert_eq!(post(&[auth, "host: other.invalid"], &hello).0, 403);
    assert_eq!(server.send("POST /other", &[auth], &hello).0, 404);
    assert_eq!(server.send("OPTIONS /mcp", &["origin: http://localhost:6274"], "").0, 204);

    let (status, text) = post(&[auth, "origin: http://localhost:6274"], &hello);
    assert!(status == 200 && text.contains("2025-06-18"), "{text}");
    let session = text.lines().find(|line| line.starts_with("mcp-session-id: ")).unwrap();
    let initialized = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    assert_eq!(post(&[auth, session], initialized).0, 202);
    assert_eq!(post(&[auth], &list).0, 400);
    assert_eq!(post(&[auth, "mcp-session-id: unknown"], &list).0, 404);
    assert_eq!(post(&[session], &list).0, 401);
    assert_eq!(post(&[auth, session], "{not json").0 / 100, 4);
    assert!(post(&[auth, session], &list).1.contains("\"recall\""));
    let (status, text) = server.send("GET /mcp", &[auth, session], "");
    assert!(status == 200 && text.contains("text/event-stream"), "{text}");
    assert_eq!(server.send("DELETE /mcp", &[auth, session], "").0 / 100, 2);
    assert_eq!(post(&[auth, session], &list).0, 404);

    let port = server.address.rsplit(':').next().unwrap();
    member
        .run(&["mcp", "serve", "--http", "--port", port])
        .exits(1)
        .says("Choose another with --port");
    signal(&member, &server.child);
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn unsafe_http_flags_are_refused_before_anything_is_bound() {
    let (_team, member) = project(&[], &Model::new([]));
    let refused = |flags: &[&str], text: &str| {
        let output = member.run(&[&["mcp", "serve", "--http", "--port", "0"], flags].concat());
        assert_ne!(output.says(text).code, 0);
    };
    // An address for documentation, which no machine has.
    refused(&["--host", "192.0.2.1"], "needs a token");
    refused(&["--auth-token", ""], "the token is empty");
    refused(&["--allowed-origin", "*"], "is not an origin");
}

#[test]
#[ignore = "needs Node.js and tests/clients/install"]
fn the_official_sdk_is_a_client_of_both_transports() {
    let (_team, member) = shop(&Model::new([]));
    let server = Listening::start(&member, &["--auth-token", TOKEN]);
    let url = format!("http://{}/mcp", server.address);
    for arguments in [["stdio", env!("CARGO_BIN_EXE_teamai"), ""], ["http", &url, TOKEN]] {
        let mut node = member.program("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/mcp-client.mjs"))
            .args(arguments);
        let seen = member.finish(node, None).ok().json();
        assert_eq!((&seen["server"], &seen["errors"]), (&json!("teamai"), &json!([])));
        assert_eq!(seen["write"]["isError"], true);
        for (key, text) in [
            ("tools", "EditAt"),
            ("read", "A project."),
            ("glob", "README.md"),
            ("grep", "README.md"),
            ("why", "skill.deploy"),
            ("prompts", "deploy"),
            ("prompt", "Ship on Tuesdays."),
        ] {
            assert!(seen[key].to_string().contains(text), "{key} in {seen}");
        }
    }
}
