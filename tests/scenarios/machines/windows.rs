//! What teamai writes and does on Windows, run here under the real PowerShell.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Member, Team, clients, eventually};

const FILES: &[(&str, &str)] = &[
    ("permissions/permissions.yaml", "deny: [Bash(terraform destroy*)]\n"),
    ("rules/a.md", "One.\n"),
];

fn windows(member: &Member) -> Member {
    let member =
        member.with("TEAMAI_TEST_SYSTEM", "windows").with("APPDATA", member.path("~/Roaming"));
    member.link("~/bin/powershell", clients().join("conda/powershell/pwsh").to_str().unwrap());
    let quiet =
        member.with("POWERSHELL_TELEMETRY_OPTOUT", "1").with("POWERSHELL_UPDATECHECK", "Off");
    quiet
        .with("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .with_first_on_path(&member.path("~/bin"))
}

fn joined(member: &Member) -> Member {
    let member = windows(member).joined();
    member.link("~/.teamai/bin/hooks/teamai.exe", "teamai");
    member
}

fn line(member: &Member, file: &str, event: &str) -> String {
    let group = &member.json(file)["hooks"][event][0];
    group["command"].as_str().or(group["hooks"][0]["command"].as_str()).unwrap().to_owned()
}

fn run(member: &Member, shell: &[&str], line: &str, input: &Value) -> crate::support::Output {
    let mut command = member.program(shell[0]);
    command.args(&shell[1..]).arg(line);
    member.finish(command, Some(&input.to_string()))
}

const POWERSHELL: &[&str] = &["powershell", "-NoProfile", "-Command"];

#[test]
#[ignore = "needs tests/clients/install"]
fn doctor_sees_each_tools_line_refuse_in_a_home_with_and_without_a_space() {
    let team = Team::with(FILES);
    let tools = [
        "claude", "codex", "cursor", "gemini", "copilot", "cline", "agy", "kiro", "hermes",
        "zcode", "qwen",
    ];
    for name in ["ana", "Ana María (2)"] {
        let first = team.member(&tools);
        let member = first.in_home(name);
        fs::rename(&first.home, &member.home).unwrap();
        member.write("~/.gemini/settings.json", "{}");
        let member = joined(&member.with("GEMINI_CLI_TRUST_WORKSPACE", "true"));
        assert!(member.has("~/Documents/Cline/Hooks/PreToolUse.ps1"));
        let doctor = member.run(&["doctor", "--json"]);
        let report = doctor.json();
        let guards = report["guards"][0]["tools"].as_object().unwrap_or_else(|| panic!("{doctor}"));
        for tool in tools {
            assert_eq!(guards[tool]["seen"], true, "{name}: {tool}: {}", guards[tool]);
        }
        assert_eq!(doctor.code, 0, "{doctor}");
    }
}

#[test]
#[ignore = "needs tests/clients/install"]
fn a_line_works_in_each_shell_that_its_tool_may_use() {
    let team = Team::with(FILES);
    let member = joined(&team.member(&["claude", "codex", "cursor", "gemini"]));
    let call = json!({"cwd": member.home, "tool_name": "Bash", "tool_input": {"command": "terraform destroy"}});
    for file in ["~/.claude/settings.json", "~/.codex/hooks.json"] {
        for shell in [POWERSHELL, &["bash", "-c"]] {
            run(&member, shell, &line(&member, file, "PreToolUse"), &call)
                .ok()
                .says(r#""permissionDecision":"deny""#);
        }
    }
    // Cursor pipes the payload into the line.
    let piped = format!(
        "$input | & {{ $input | {} }}",
        line(&member, "~/.cursor/hooks.json", "preToolUse")
    );
    run(&member, POWERSHELL, &piped, &call).ok().says(r#""permission":"deny""#);

    fs::remove_file(member.path("~/.teamai/bin/hooks/teamai.exe")).unwrap();
    let start = line(&member, "~/.gemini/settings.json", "SessionStart");
    run(&member, POWERSHELL, &start, &json!({})).ok().says("is gone");
}

#[test]
#[ignore = "needs tests/clients/install"]
fn a_session_start_pulls_in_the_background() {
    let team = Team::with(FILES);
    let member = joined(&team.member(&["claude"]));
    team.write("rules/a.md", "Two.\n").push();
    let start = json!({"cwd": member.home, "source": "startup"});
    run(&member, POWERSHELL, &line(&member, "~/.claude/settings.json", "SessionStart"), &start)
        .ok();
    eventually("the pull", || member.read("~/.claude/rules/a.md") == "Two.\n");
}

#[test]
fn doctor_does_not_pass_a_line_that_it_could_not_run() {
    let team = Team::with(FILES);
    let member = team.member(&["codex"]).with("TEAMAI_TEST_SYSTEM", "windows").joined();
    member.link("~/bin/git", super::sh(&member, "command -v git").stdout.trim());
    let doctor = member.with("PATH", member.path("~/bin")).run(&["doctor"]);
    doctor.exits(1).says("cannot be run").says("takes `powershell`");
}

#[test]
fn each_tools_real_home_is_found() {
    let team = Team::with(&[(
        "mcp/mcp.yaml",
        "servers:\n- {name: fmt, transport: stdio, command: fmt}\n",
    )]);
    let cases = [
        (("TEAMAI_TEST_SYSTEM", "windows"), "~/Roaming/Block/goose/config/config.yaml"),
        (("TEAMAI_TEST_SYSTEM", "windows"), "~/Roaming/devin/mcp_config.json"),
        (("XDG_CONFIG_HOME", "xdg"), "~/xdg/goose/config.yaml"),
        (("XDG_CONFIG_HOME", "xdg"), "~/xdg/devin/mcp_config.json"),
        (("GOOSE_PATH_ROOT", "root"), "~/root/config/config.yaml"),
    ];
    for ((name, value), file) in cases {
        let member = team.member(&[]);
        fs::create_dir_all(member.path(file).parent().unwrap()).unwrap();
        assert!(
            member
                .with("APPDATA", member.path("~/Roaming"))
                .with(name, value)
                .joined()
                .read(file)
                .contains("fmt")
        );
    }
}
