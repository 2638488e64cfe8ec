//! `doctor`: each fault is named with its fix, and the fix works.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sha2::{Digest, Sha256};
use teamai_core::Request;
use teamai_setup::{Diagnosis, NoteKind};

use crate::support::{Member, Says, Team, isolated, skill};

fn team() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "Go.")),
        ("rules/style.md", "Be brief.\n"),
        ("agents/helper.yaml", "name: helper\ndescription: d\ninstructions: i\n"),
        ("mcp/mcp.yaml", "servers: [{name: fmt, transport: stdio, command: \"true\"}]\n"),
        (
            "hooks/hooks.yaml",
            "hooks:\n- {id: a, description: d, event: SessionStart, command: touch ~/ran}\n\
             - {id: b, description: d, event: PreToolUse, command: touch ~/ran}\n",
        ),
    ])
}

/// A pull links this test program where hooks call teamai, so a script answers in its place.
fn diagnose(member: &Member, offline: bool) -> Diagnosis {
    let program = member.machine.program_copy();
    if fs::remove_file(&program).is_ok() {
        fs::write(&program, "#!/bin/sh\necho \"teamai: $*\" >&2\n").unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    teamai_setup::diagnose(&member.machine, offline, &|_| {})
}

#[track_caller]
fn well(member: &Member) -> String {
    fails(member, &[])
}

/// Exactly these checks fail, and each has a fix. Returns all that the report says.
#[track_caller]
fn fails(member: &Member, names: &[&str]) -> String {
    let report = diagnose(member, false);
    let failed = Vec::from_iter(report.checks.iter().filter(|check| !check.ok));
    assert_eq!(Vec::from_iter(failed.iter().map(|check| &check.name)), names, "{failed:#?}");
    assert!(failed.iter().all(|check| check.faults[0].fix.len() > 10));
    words(member, &report)
}

fn words(member: &Member, report: &Diagnosis) -> String {
    let mut text = String::new();
    for check in &report.checks {
        text += &format!("{} {}\n", if check.ok { '✔' } else { '✖' }, check.name);
        text.extend(check.faults.iter().map(|it| format!("{}: {}\n", it.message, it.fix)));
    }
    text.extend(report.notes.iter().map(|it| format!("{} {}\n", it.tools.join(", "), it.message)));
    let steps = report.notes.iter().filter(|note| note.kind == NoteKind::Step);
    text += &format!("{} steps are left", steps.map(|it| it.tools.len().max(1)).sum::<usize>());
    text.replace(member.machine.home.to_str().unwrap(), "~")
}

#[test]
fn the_config_the_clone_and_the_remote_are_checked() {
    isolated(|| {
        let team = team();
        let member = team.member(&["claude"]).joined();
        team.push();
        well(&member).says("the team has moved on");
        let away = team.root.join("away");
        fs::rename(&team.remote, &away).unwrap();
        fails(&member, &["the team repo answers without a prompt"]).says("git ls-remote");
        assert!(diagnose(&member, true).ok());
        fs::rename(&away, &team.remote).unwrap();
        fs::remove_dir_all(member.path("~/.teamai/repos")).unwrap();
        fails(&member, &["the copy of the team repo can be read"]).says("teamai pull");
        member.append("~/.teamai/config.yaml", "projects: [\n");
        fails(&member, &["a team is set up here"]).says("~/.teamai/config.yaml:");
    });
}

#[test]
fn broken_files_are_named() {
    isolated(|| {
        let team = team();
        let member = team.member(&["cursor"]).joined();
        let servers = member.read("~/.cursor/mcp.json");
        member.write("~/.cursor/mcp.json", "{\"token\": \"MY_SECRET\" oops");
        fails(&member, &["the tools' configs can be read", "cursor receives MCP servers"])
            .says("~/.cursor/mcp.json:1:")
            .omits("MY_SECRET");
        member.write("~/.cursor/mcp.json", servers);
        team.write("hooks/hooks.yaml", "hooks: [\n").push();
        assert!(member.pull().incomplete());
        fails(&member, &["the team's files are valid", "cursor receives hooks"])
            .says("hooks/hooks.yaml:");
    });
}

#[test]
fn a_bad_sessions_publish_value_is_named_with_its_file_and_key() {
    isolated(|| {
        let team = team();
        team.settings("sessions:\n  publish:\n    attended: off\n").push();
        let member = team.member(&["claude"]).joined();
        well(&member).says("✔ sessions.publish is valid");
        team.settings("sessions:\n  publish:\n    attended: always\n").push();
        member.pull();
        member.append("~/.teamai/config.yaml", "sessions: {publish: {unattended: true}}\n");
        fails(&member, &["sessions.publish is valid"])
            .says("teamai.yaml: sessions.publish.attended is \"always\"")
            .says("~/.teamai/config.yaml: sessions.publish.unattended is true");
    });
}

#[test]
fn a_missing_copy_fails_while_edits_overrides_and_unset_secrets_are_notes() {
    isolated(|| {
        let team = team();
        team.write("env/secrets.yaml", "secrets: [{key: API_KEY, url: 'https://keys.example'}]\n");
        team.write(
            "manifest/roles.yaml",
            "version: 1\nroles: [{id: web, resources: {knowledge: [web], skills: [web]}}]\n",
        );
        team.write("rules/web/style.md", "Be briefer.\n").push();
        let member = team.member(&["claude"]).joined_with(json!({"primaryRole": "web"}));
        member.append("~/.claude/rules/web/style.md", "Mine.\n");
        well(&member)
            .says("claude has your version of rule.web/style")
            .says("overrides rule.style (by web)")
            .says("API_KEY is not set; get one at https://keys.example");
        fs::remove_file(member.path("~/.claude/agents/helper.md")).unwrap();
        fails(&member, &["claude receives agents"]).says("missing: agent.helper");
    });
}

#[test]
fn workbuddy_fails_while_only_its_international_folder_exists() {
    isolated(|| {
        let team = team();
        let member = team.member(&[]);
        member.at("~/.workbuddy-ai");
        let member = member.joined();
        let output = words(&member, &diagnose(&member, false)).says("✔ workbuddy receives skills");
        (output.says("✖ workbuddy receives rules, instruction texts, agents, "))
            .says("held: hook.a, hook.b, mcp.fmt, agent.helper and rule.style");
        member.at("~/.workbuddy").pull();
        well(&member);
    });
}

#[test]
fn files_that_a_tool_does_not_read_are_named() {
    isolated(|| {
        let team = team();
        let member = team.member(&["claude", "zcode"]).joined();
        member.write("~/.agents/mcp.json", r#"{"mcpServers": {"mine": {"command": "x"}}}"#);
        let moved = member.with("CLAUDE_CONFIG_DIR", member.at("~/work").machine.cwd);
        moved.pull();
        well(&moved)
        .says("zcode no longer reads ~/.agents/mcp.json once its own config has a server; that file has mine")
        .says("(set by CLAUDE_CONFIG_DIR); the copies in ~/.claude");

        let project = team.member(&["pi"]).in_project("app").joined();
        well(&project).says("MCP servers only when a session starts at the project root");

        team.settings(
            "toolPaths:\n  cursor: {mcp: .cursor/servers.json}\n  claude: {mcp: .claude.json}\n",
        )
        .push();
        let member = team.member(&["claude", "cursor"]).joined();
        fails(&member, &["cursor receives MCP servers"])
            .says("toolPaths.cursor.mcp in teamai.yaml names .cursor/servers.json")
            .omits("toolPaths.claude");
    });
}

#[test]
fn skills_and_rules_that_a_tool_finds_twice_are_named() {
    isolated(|| {
        let team = team();
        let member = team.member(&["claude", "codex", "cursor", "amp"]).in_project("app").joined();
        member.write("~/.claude/skills/deploy/SKILL.md", skill("deploy", "Mine."));
        well(&member)
            .says("sees skill.deploy twice, in ~/app/.claude/skills and ~/app/.agents/skills")
            .says(
                "claude also finds skill.deploy in ~/.claude/skills; that one wins over the team's",
            )
            .says("claude, cursor reads rule.style twice: also in ~/app/AGENTS.md");
    });
}

#[test]
fn a_setting_that_stops_the_hooks_is_a_failure() {
    isolated(|| {
        let team = team();
        for (tool, file, from, to, says) in [
            (
                "claude",
                ".claude/settings.json",
                "{",
                "{\"disableAllHooks\": true,",
                "`disableAllHooks`",
            ),
            ("codex", ".codex/config.toml", "sha256:", "sha256:0", "until they are trusted"),
            ("hermes", ".hermes/shell-hooks-allowlist.json", "hook-dispatch", "x", "its allowlist"),
            (
                "zcode",
                ".zcode/cli/config.json",
                "\"enabled\": true",
                "\"enabled\": false",
                "`hooks.enabled`",
            ),
            (
                "openclaw",
                ".openclaw/openclaw.json",
                "\"plugins\": {",
                "\"plugins\": {\"allow\": [\"x\"],",
                "`plugins.allow`",
            ),
        ] {
            let member = team.member(&[tool]).joined();
            well(&member);
            member.write(file, member.read(file).replacen(from, to, 1));
            let output = fails(&member, &[&format!("{tool} receives hooks")]).says(says).says(file);
            if output.contains("--replace builtin.hooks") {
                let replace = vec![teamai_providers::Support::Hooks.address()];
                member.apply(Request { replace, ..Request::default() });
                well(&member);
            }
        }
    });
}

#[test]
fn each_trust_step_is_named_until_the_member_takes_it() {
    isolated(|| {
        let team = team();
        let member = team
            .member(&["claude", "codex", "copilot", "gemini", "qwen"])
            .in_project("app")
            .joined();
        let root = member.machine.cwd.to_str().unwrap();
        let hash = |text: &str| hex::encode(Sha256::digest(text));
        well(&member)
            .says("claude loads this project's MCP servers only once you trust it")
            .says("codex loads this project's MCP servers and agents only once")
            .says("copilot loads this project's MCP servers only once")
            .says("gemini loads this project's MCP servers, skills and agents only once")
            .says("qwen waits for your approval of mcp.fmt")
            .says("5 steps are left");

        let trusted = json!({"projects": {root: {"hasTrustDialogAccepted": true}}});
        member.write("~/.claude.json", trusted.to_string());
        member.append(
            "~/.codex/config.toml",
            &format!("[projects.{root:?}]\ntrust_level = \"trusted\"\n"),
        );
        member.write(
            "~/.copilot/config.json",
            json!({"trustedFolders": [member.machine.home]}).to_string(),
        );
        member.write("~/.gemini/trustedFolders.json", json!({root: "TRUST_FOLDER"}).to_string());
        let approve = |hash: String| {
            let approvals = json!({root: {"fmt": {"hash": hash, "status": "approved"}}});
            member.write("~/.qwen/mcpApprovals.json", approvals.to_string());
        };
        approve(hash("an earlier entry"));
        well(&member)
            .says("claude waits for your approval of mcp.fmt")
            .says("gemini waits for your approval of agent.helper")
            .says("3 steps are left");

        member.write(".claude/settings.local.json", r#"{"enabledMcpjsonServers": ["fmt"]}"#);
        let known = json!({root: {"helper": hash(&member.read(".gemini/agents/helper.md"))}});
        member.write("~/.gemini/acknowledgments/agents.json", known.to_string());
        let mut entry = member.json(".qwen/settings.json")["mcpServers"]["fmt"].take();
        entry.sort_all_objects();
        approve(hash(&entry.to_string()));
        well(&member).says("\n0 steps are left");
    });
}
