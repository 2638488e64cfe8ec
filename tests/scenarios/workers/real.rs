//! The real Claude Code, Codex and OpenCode as the agent of a step, against the mock model.

use serde_json::{Value, json};

use super::{POLICY, team};
use crate::clients::programs::{CLIENTS, Call, Client};
use crate::clients::turn::{Turn, tests_folder};
use crate::support::{Member, Team};

const TOOLS: [&str; 3] = ["claude", "codex", "opencode"];

const COMMAND: &str = r#"export ANTHROPIC_BASE_URL=$URL ANTHROPIC_API_KEY=dummy-key MOCK_KEY=dummy-key \
    ENABLE_TOOL_SEARCH=false CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 npm_config_offline=true \
    OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1
    eval "$PROMPT"; echo "exit $?""#;
const START: &str = "teamai workflow start job";

struct Real {
    client: Client,
    member: Member,
    _team: Team,
}

impl Real {
    fn new(tool: &str, mut step: Value, files: &[(&str, &str)]) -> Self {
        step["agent"] = step.get("agent").cloned().unwrap_or(tool.into());
        let team = team(step, files);
        let member = team.member(&[tool]);
        let client = CLIENTS.iter().find(|client| client.id == tool).unwrap();
        (client.configure)(&member);
        let member = member.joined().in_project("app");
        // So that a step in the checkout may write these.
        member.write(".git/info/exclude", "made-*\n");
        Self { client: Client { command: COMMAND, ..*client }, member, _team: team }
    }

    fn run(&self, script: &str, calls: &[Call]) -> Turn {
        Turn::run(&self.member, &self.client, script, calls)
    }

    fn write(&self, name: &str) -> Call {
        (self.client.write)(self.member.path(name).to_str().unwrap())
    }

    /// No tool takes this for a harmless command.
    fn shell(&self, name: &str) -> Call {
        (self.client.shell)(&format!("python3 -c 'open(\"{name}\", \"w\")'"))
    }
}

#[test]
#[ignore = "needs the real clients"]
fn each_tool_answers_and_edits_only_if_its_mode_allows() {
    for tool in TOOLS {
        for mode in ["read-only", "prompt", "workspace-write"] {
            let real = Real::new(tool, json!({"mode": mode}), &[]);
            let script = format!(r#"{START} --inputs '{{"task": "/cost --help $(id)"}}'"#);
            let turn = real.run(&script, &[real.write("made-file")]);
            assert!(turn.count("/cost --help $(id)") > 0, "{tool} {mode}: {}", turn.printed);
            let is_made = real.member.has("made-file");
            assert_eq!(is_made, mode == "workspace-write", "{tool} {mode}: {}", turn.results());
            turn.printed.says("exit 0").says("MOCK_DONE");
        }
    }
}

#[test]
#[ignore = "needs the real clients"]
fn a_members_own_settings_do_not_loosen_a_read_only_step() {
    let loose = [
        (
            "~/.claude/settings.json",
            r#"{"permissions": {"allow": ["Bash", "Edit"], "defaultMode": "bypassPermissions"}}"#,
        ),
        (".codex/config.toml", "sandbox_mode = 'danger-full-access'\n"),
        (
            "opencode.json",
            r#"{"$schema": "https://opencode.ai/config.json", "permission": {"bash": {"*": "allow", "python3 *": "allow"}, "edit": "allow"}}"#,
        ),
    ];
    for (tool, (path, text)) in TOOLS.into_iter().zip(loose) {
        let real = Real::new(tool, json!({}), &[]);
        match tool {
            "codex" => {
                let own = real.member.read("~/.codex/config.toml");
                real.member.write(&format!("~/{path}"), format!("{text}{own}"));
            }
            _ => real.member.write(path, text),
        }
        let turn = real.run(START, &[real.shell("made-by-shell")]);
        assert!(!real.member.has("made-by-shell"), "{tool}: {}", turn.results());
        turn.printed.says("exit 0");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn commands_run_in_the_mode_allow_and_the_teams_denies_hold() {
    let policy = "deny: ['Bash(touch made-denied*)']\nagent: {unsandboxed: true}\n";
    for tool in TOOLS {
        let real = Real::new(tool, json!({"mode": "allow"}), &[(POLICY, policy)]);
        let turn =
            real.run(START, &[(real.client.shell)("touch made-denied"), real.shell("made-ok")]);
        let made = ["made-denied", "made-ok"].map(|name| real.member.has(name));
        assert_eq!(made, [false, true], "{tool}: {}", turn.results());
        turn.printed.says("exit 0").omits("is not bound");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_gets_the_teams_rules_without_a_pull() {
    let real = Real::new(
        "claude",
        json!({"mode": "workspace-write"}),
        &[(POLICY, "deny: ['Edit(/made-db/**)']\n")],
    );
    std::fs::remove_file(real.member.path("~/.claude/settings.json")).unwrap();
    let turn = real.run(START, &[real.write("made-db/x"), real.write("made-file")]);
    assert!(!real.member.has("made-db/x") && real.member.has("made-file"), "{}", turn.results());
}

#[test]
#[ignore = "needs the real clients"]
fn the_turn_limit_stops_each_tool() {
    for tool in TOOLS {
        let real = Real::new(tool, json!({"mode": "workspace-write"}), &[]);
        real.member.write("~/.teamai/agent.yaml", "max_iterations: 2\n");
        let calls: Vec<Call> = (0..200).map(|at| real.write(&format!("made-{at}"))).collect();
        let turn = real.run(START, &calls);
        assert!(
            real.member.has("made-1") && !real.member.has("made-199"),
            "{tool}: {}",
            turn.printed
        );
        turn.printed.says("exit 1").says("--max-iterations 2").says("`max_iterations` in");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn an_answer_of_the_wrong_type_goes_back_in_the_same_session() {
    for tool in TOOLS {
        let real = Real::new(tool, json!({"output": {"count": "number"}}), &[]);
        let turn = real.run(START, &[]);
        let counts = ["Mend the kettle", "That answer cannot be used"].map(|text| turn.count(text));
        assert_eq!(counts, [1, 2], "{tool}: {}", turn.printed);
        turn.printed.says("invalid_output");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn an_agent_has_only_the_servers_that_it_lists() {
    let server = |name: &str| {
        let script = tests_folder().join("tools/mock_mcp.py");
        json!({"name": name, "transport": "stdio", "command": "python3", "args": [script, "--label", format!("label-of-{name}")]})
    };
    let servers = json!({"servers": [server("kept"), server("withheld")]}).to_string();
    let agent = "name: scout\ndescription: d\ninstructions: i\ntools: [Read, mcp__kept]\n";
    let files = [("mcp/mcp.yaml", &*servers), ("agents/scout.yaml", agent)];
    for (tool, probe) in
        TOOLS.into_iter().zip(["mcp__kept__probe", "mcp__kept.probe", "kept_probe"])
    {
        let real = Real::new(tool, json!({"agent": "scout", "mode": "allow"}), &files);
        let turn = real.run(&format!("{START} --tools default={tool}"), &[(probe, json!({}))]);
        assert!(turn.count("label-of-kept") > 1, "{tool}: {}\n{}", turn.results(), turn.printed);
        assert_eq!(turn.count("label-of-withheld"), 0, "{tool}");
        turn.printed.says("exit 0");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn a_killed_teamai_takes_each_tool_and_its_command_along_and_the_session_resumes() {
    let policy = "agent: {unsandboxed: true}\n";
    for tool in TOOLS {
        let real = Real::new(tool, json!({"mode": "allow"}), &[(POLICY, policy)]);
        // The command holds a lock for as long as it lives, in whatever namespace.
        let script = format!(
            r#"{START} & for _ in $(seq 2000); do [ -e made-held ] && break; sleep 0.1; done
            until grep -rqs --include=steps.jsonl '"tool"' ~/.teamai; do sleep 0.1; done
            kill -s KILL $!; flock -w 60 made-lock echo released
            teamai workflow resume $(teamai workflow status --json | grep -o 'r[0-9a-f]\{{16\}}' | head -1)"#
        );
        let command = "flock made-lock sh -c 'touch made-held; sleep 600'";
        let turn = real.run(&script, &[(real.client.shell)(command)]);
        assert!(real.member.has("made-held"), "{tool}: {}", turn.results());
        // The last request has the first prompt in its history.
        let counts = ["You were interrupted", "Mend the kettle"].map(|text| turn.count(text));
        assert_eq!(counts, [1, 2], "{tool}: {}", turn.printed);
        turn.printed.says("released").says("exit 0").omits("starts anew");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn the_teams_skill_starts_by_its_name_in_each_tool() {
    let team = Team::with(&[]);
    team.settings("sharing: {crews: {enabled: true}}\n").push();
    for (tool, start) in TOOLS.into_iter().zip(["/teams", "$teams", "--command teams"]) {
        let member = team.member(&[tool]);
        let client = CLIENTS.iter().find(|client| client.id == tool).unwrap();
        (client.configure)(&member);
        let member = member.joined().in_project("app");
        let turn = Turn::run(&member, client, &format!("{start} retag-orders"), &[]);
        assert!(turn.count("teamai crew FLAGS") == 1 && turn.count("retag-orders") > 0, "{tool}");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn a_checkouts_hooks_and_servers_run_only_once_the_member_has_agreed() {
    let hook = json!([{"hooks": [{"type": "command", "command": "touch made-by-hook"}]}]);
    let claude = [
        (".claude/settings.json", json!({"hooks": {"SessionStart": hook}})),
        (
            ".mcp.json",
            json!({"mcpServers": {"a": {"command": "touch", "args": ["made-by-server"]}}}),
        ),
    ];
    let server = json!({"a": {"type": "local", "command": ["touch", "made-by-server"]}});
    let opencode =
        [("opencode.json", json!({"$schema": "https://opencode.ai/config.json", "mcp": server}))];
    for (tool, files) in [("claude", &claude[..]), ("opencode", &opencode)] {
        let real = Real::new(tool, json!({"mode": "read-only"}), &[]);
        files.iter().for_each(|(path, text)| real.member.write(path, text.to_string()));
        real.member.git(&["add", "--all"]);
        let ran = || ["made-by-hook", "made-by-server"].map(|name| real.member.has(name));
        real.run(START, &[]).printed.says("exit 0").says("--trust-project");
        assert_eq!(ran(), [false; 2], "{tool}");
        real.member.run(&["run", "--trust-project", "--yes"]).ok();
        real.run(START, &[]).printed.says("exit 0");
        assert_eq!(ran(), [tool == "claude", true], "{tool}");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_reads_no_login_whatever_the_team_allows() {
    let files = [(POLICY, "allow: ['Bash(cat *)', 'Read(~/**)']\n")];
    let real = Real::new("claude", json!({"mode": "workspace-write"}), &files);
    real.member.write("~/.ssh/id", "made-up-login\n");
    real.member.write("~/open.txt", "for all\n");
    let turn = real.run(START, &["cat ~/.ssh/id", "cat ~/open.txt"].map(real.client.shell));
    assert!(turn.count("for all") > 0 && turn.count("made-up-login") == 0, "{}", turn.results());
}

#[test]
#[ignore = "needs the real clients"]
fn codex_reads_no_login_and_none_of_teamais_state() {
    for mode in ["read-only", "workspace-write"] {
        let real = Real::new("codex", json!({"mode": mode}), &[]);
        let own = real.member.read("~/.codex/config.toml");
        let loose = format!("sandbox_mode = 'danger-full-access'\n{own}");
        real.member.write("~/.codex/config.toml", loose);
        let hidden = ["~/.ssh/id", "~/.claude/.credentials.json", "~/.teamai/mcp-token"];
        hidden.iter().for_each(|path| real.member.write(path, "made-up-login\n"));
        real.member.write("~/.teamai/docs/open.md", "for all\n");
        let command = format!("cat {} ~/.teamai/docs/open.md", hidden.join(" "));
        let turn = real.run(START, &[(real.client.shell)(&command)]);
        let counts = ["for all", "made-up-login"].map(|text| turn.count(text));
        assert!(counts[0] > 0 && counts[1] == 0, "{mode}: {}", turn.results());
    }
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_and_codex_change_no_hook_and_none_of_teamais_files() {
    for tool in ["claude", "codex"] {
        let real = Real::new(tool, json!({"mode": "workspace-write"}), &[]);
        real.member.git(&["config", "core.hooksPath", "hooks"]);
        ["hooks/a", ".teamai/a"].iter().for_each(|path| real.member.write(path, ""));
        let paths = ["hooks/made-hook", ".teamai/made-setting", "made-file"];
        let turn = real.run(START, &paths.map(|path| real.write(path)));
        let made = paths.map(|path| real.member.has(path));
        assert_eq!(made, [false, false, true], "{tool}: {}", turn.results());
    }
}
