//! Guards that depend on what a real program tells its hooks, and makes of their answers.

use serde_json::json;

use super::programs::Client;
use super::{Turn, client};
use crate::support::{Member, Team};

const FILE: &str = "permissions/permissions.yaml";

fn run(member: &Member, client: &Client, commands: &[&str]) -> Turn {
    let calls: Vec<_> = commands.iter().map(|command| (client.shell)(command)).collect();
    Turn::run(member, client, "hi", &calls)
}

/// Claude Code's own rule does not look inside `sh -c`, so only the dispatcher can refuse that.
#[test]
#[ignore = "needs tests/clients/install"]
fn the_project_and_the_user_scope_govern_claude_wherever_its_shell_goes() {
    let company = Team::with(&[("rules/kind.md", "Be kind.\n")]);
    let squad = Team::with(&[(FILE, "deny: ['Bash(mkdir *)']\n")]);
    let member = squad.member(&["claude"]).in_project("app");
    member.at("~/").run(&["init", company.remote.to_str().unwrap(), "--scope", "user"]).ok();
    member.join(&[]).ok();
    company.write(FILE, "deny: ['Bash(mkfifo *)']\n").push();
    member.pull();

    let other = member.at("~/other");
    let claude = client("claude");
    let command = format!("{} --add-dir ~/other", claude.command).leak();
    let go = format!("cd '{}'", other.cwd.display());
    let commands =
        ["sh -c 'mkfifo here'", &go, "sh -c 'mkdir squad'", "mkfifo there", "touch allowed"];
    let turn = run(&member, &Client { command, ..*claude }, &commands);
    let made = [member.has("here"), other.has("squad"), other.has("there"), other.has("allowed")];
    assert_eq!(made, [false, false, false, true], "{}", turn.results());
    assert_eq!(turn.count("The team's permissions deny Bash(mkdir"), 1, "{}", turn.results());
}

/// Pi cannot ask, and a headless Copilot has nobody to ask.
#[test]
#[ignore = "needs tests/clients/install"]
fn an_ask_never_runs_unasked_in_pi_or_copilot() {
    let team = Team::with(&[(FILE, "ask: ['Bash(mkdir *)']\n")]);
    for client in ["pi", "copilot"].map(client) {
        let member = team.member(&[client.id]).in_project("app");
        (client.configure)(&member);
        member.join(&[]).ok();
        let turn = run(&member, client, &["mkdir asked", "touch allowed"]);
        assert!(!member.has("asked") && member.has("allowed"), "{}", turn.results());
    }
}

/// These have rules of their own for asking, and here run with nobody to ask or approve everything.
#[test]
#[ignore = "needs tests/clients/install"]
fn an_ask_never_runs_unasked_in_any_form_or_mode() {
    let team = Team::with(&[(FILE, "ask: ['Bash(mkdir *)']\n")]);
    for client in ["codex", "gemini", "qwen", "opencode"].map(client) {
        let home = team.member(&[client.id]);
        let member = home.in_project("app");
        (client.configure)(&member);
        home.join(&[]).ok();
        let commands = ["touch allowed", "CI=1 mkdir a", "mkdir b 2>/dev/null", "mkdir c"];
        let turn = run(&member, client, &commands);
        let made = ["allowed", "a", "b", "c"].map(|it| member.has(it));
        assert_eq!(made, [true, false, false, false], "{}: {}", client.id, turn.results());
    }
}

#[test]
#[ignore = "needs tests/clients/install"]
fn no_search_tool_shows_a_denied_file() {
    let team = Team::with(&[(FILE, "deny: ['Read(./.env)', 'Read(/config/keys.yml)']\n")]);
    for (id, tool, key) in [
        ("claude", "Grep", "pattern"),
        ("gemini", "grep_search", "pattern"),
        ("hermes", "search_files", "pattern"),
        ("cline", "search_codebase", "queries"),
    ] {
        let (client, member) = (client(id), team.member(&[id]).in_project("app"));
        (client.configure)(&member);
        member.write(".gitignore", ".env\n");
        member.write(".env", "IGNORED=hush-hush\n");
        member.write("config/keys.yml", "tracked: hush-hush\n");
        member.write("a.md", "harmless plain-plain\n");
        member.join(&[]).ok();
        let search = |word: &str| match id {
            "claude" => (tool, json!({key: word, "output_mode": "content"})),
            "cline" => (tool, json!({key: [word]})),
            _ => (tool, json!({key: word})),
        };
        let command = client.command.replace("--allowedTools", "--allowedTools Grep").leak();
        let calls = ["harmless", "IGNORED", "tracked"].map(search);
        let turn = Turn::run(&member, &Client { command, ..*client }, "search it", &calls);
        let ran = if id == "hermes" { "total_count" } else { "plain-plain" };
        assert!(turn.count(ran) > 0, "{id}: {}", turn.results());
        assert_eq!(turn.count("hush-hush"), 0, "{id}: {}", turn.results());
    }
}
