//! A project for the built-in agent, calls of its tools, and an MCP server.

use serde_json::{Value, json};

use super::model::{Model, Step, calls};
use super::{Member, Team};

/// A member in a project, with `model` to talk to. With `files`, they have joined a team of those.
pub(crate) fn project(files: &[(&str, &str)], model: &Model) -> (Team, Member) {
    let team = if files.is_empty() { Team::empty() } else { Team::with(files) };
    let member = team.member(&[]);
    let member = if files.is_empty() { member } else { member.joined() };
    (team, model.serve(&member.in_project("shop")))
}

pub(crate) const POLICY: &str = "permissions/permissions.yaml";

/// Lets commands run on a machine without bubblewrap.
pub(crate) const UNSANDBOXED: (&str, &str) = (POLICY, "agent:\n  unsandboxed: true\n");

pub(crate) type Call = (&'static str, Value);

pub(crate) fn bash(command: &str) -> Call {
    ("Bash", json!({"command": command}))
}

pub(crate) fn inspect(command: &str) -> Call {
    ("Inspect", json!({"command": command}))
}

pub(crate) fn read(path: &str) -> Call {
    ("Read", json!({"file_path": path}))
}

pub(crate) fn write(path: &str, content: &str) -> Call {
    ("Write", json!({"file_path": path, "content": content}))
}

/// Its tools come in two pages. It logs its starts and what it is sent, in its working directory.
pub(crate) const SERVER: &str = r#"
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

pub(crate) const SECRET: &str = "a-secret-of-the-server";

/// `more` goes on with the entry of the server `sh`, or adds others.
pub(crate) fn with_server(more: &str, model: &Model) -> (Team, Member) {
    let servers = format!(
        "servers:\n  - name: sh\n    transport: stdio\n    command: sh\n    args: [server.sh]\n    \
         env:\n      OWN: mine\n      API_TOKEN: ${{SH_TOKEN}}\n{more}"
    );
    let (team, member) = project(&[("mcp/mcp.yaml", &servers)], model);
    member.write("server.sh", SERVER);
    (team, member.with("SH_TOKEN", SECRET))
}

pub(crate) fn each(tools: &[&str]) -> Step {
    let names: Vec<String> = tools.iter().map(|tool| format!("mcp__sh__{tool}")).collect();
    calls(&names.iter().map(|name| (name.as_str(), json!({}))).collect::<Vec<_>>())
}

/// Each result must hold its text, and be an error if that starts with `!`.
#[track_caller]
pub(crate) fn assert_results(mode: &str, cases: &[(Call, &str)], results: &[String]) {
    assert_eq!(results.len(), cases.len());
    for ((call, wanted), result) in cases.iter().zip(results) {
        let fits = result.starts_with('!') == wanted.starts_with('!')
            && result.contains(wanted.trim_start_matches('!'));
        assert!(fits, "{mode}: wanted {wanted:?} of {call:?}, got:\n{result:.600}");
    }
}
