//! `teamai doctor`: each fault is named with its fix, and the fix works.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use teamai_providers::PROVIDERS;

use crate::support::{Member, Output, Team, assert_same, skill};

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

#[track_caller]
fn well(member: &Member) -> Output {
    member.run(&["doctor"]).ok()
}

/// Exactly these checks fail, and each has a fix.
#[track_caller]
fn fails(member: &Member, names: &[&str]) -> Output {
    let report = member.run(&["doctor", "--json"]).exits(1).json();
    let checks = report["checks"].as_array().unwrap();
    let failed: Vec<_> = checks.iter().filter(|check| check["ok"] == false).collect();
    assert_eq!(failed.iter().map(|check| &check["name"]).collect::<Vec<_>>(), names, "{report:#}");
    assert!(failed.iter().all(|check| check["faults"][0]["fix"].as_str().unwrap().len() > 10));
    assert_eq!(report["ok"], false);
    member.run(&["doctor"]).exits(1)
}

#[test]
fn a_sound_install_passes_and_nothing_runs_or_is_written() {
    let team = team();
    let member = team.member(&["claude"]);
    fails(&member, &["a team is set up here"]).says("teamai init REPO");
    let member = member.joined();
    let before = member.tree().delivered();
    let output = well(&member).says("✔ a hook entry runs").omits("Notes");
    output.says("✔ claude receives hooks, MCP servers, skills, agents and rules");
    assert_eq!(member.run(&["doctor", "--json"]).json()["scope"], "user");
    assert_same(&before, &member.tree().delivered(), "doctor");
    assert!(!member.has("~/.teamai/usage"));
}

#[test]
fn it_stays_short_with_every_tool() {
    let team = team();
    let ids: Vec<&str> = PROVIDERS.iter().map(|tool| tool.id()).collect();
    let member = team.member(&ids);
    member.at("~/Documents/Cline/Hooks");
    member.join(&["--no-apply"]).ok();
    let output = member.run(&["doctor"]).exits(1).says("missing: skill.deploy");
    assert!(output.stdout.lines().count() < 60, "{output}");
    member.pull();
    let output = well(&member).says("up to date: claude, codex").says("it is not known where");
    assert!(output.stdout.lines().count() < 45, "{output}");
}

#[test]
fn the_config_the_clone_and_the_remote_are_checked() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    team.push();
    well(&member).says("the team has moved on");
    let away = team.root.join("away");
    fs::rename(&team.remote, &away).unwrap();
    fails(&member, &["the team repo answers without a prompt"]).says("git ls-remote");
    member.run(&["doctor", "--offline"]).ok();
    fs::rename(&away, &team.remote).unwrap();
    fs::remove_dir_all(member.path("~/.teamai/repos")).unwrap();
    fails(&member, &["the copy of the team repo can be read"]).says("teamai pull");
    member.append("~/.teamai/config.yaml", "projects: [\n");
    fails(&member, &["a team is set up here"]).says("~/.teamai/config.yaml:");
}

#[test]
fn broken_files_are_named() {
    let team = team();
    let member = team.member(&["cursor"]).joined();
    let servers = member.read("~/.cursor/mcp.json");
    member.write("~/.cursor/mcp.json", "{\"token\": \"MY_SECRET\" oops");
    fails(&member, &["the tools' configs can be read", "cursor receives MCP servers"])
        .says("~/.cursor/mcp.json:1:")
        .omits("MY_SECRET");
    member.write("~/.cursor/mcp.json", servers);
    team.write("hooks/hooks.yaml", "hooks: [\n").push();
    member.run(&["pull"]).exits(1);
    fails(&member, &["the team's files are valid", "cursor receives hooks"])
        .says("hooks/hooks.yaml:");
}

#[test]
fn a_bad_sessions_publish_value_is_named_with_its_file_and_key() {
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
}

#[test]
fn a_link_that_is_gone_or_leads_elsewhere_fails_until_a_pull() {
    let team = team();
    for tool in ["claude", "opencode"] {
        let member = team.member(&[tool]).joined();
        well(&member).says("✔ a hook entry runs");
        fs::remove_file(member.path("~/.teamai/bin/hooks/teamai")).unwrap();
        fails(&member, &["tools can find teamai"]);
        team.write("other", "#!/bin/sh\n").executable("other");
        member.link("~/.teamai/bin/hooks/teamai", team.work.join("other").to_str().unwrap());
        fails(&member, &["a hook entry runs"]);
        member.pull();
        well(&member);
    }
}

#[test]
fn a_missing_copy_fails_while_edits_overrides_and_unset_secrets_are_notes() {
    let team = team();
    team.write("env/secrets.yaml", "secrets: [{key: API_KEY, url: 'https://keys.example'}]\n");
    team.write(
        "manifest/roles.yaml",
        "version: 1\nroles: [{id: web, resources: {knowledge: [web], skills: [web]}}]\n",
    );
    team.write("rules/web/style.md", "Be briefer.\n").push();
    let member = team.member(&["claude"]).joined();
    member.append("~/.claude/rules/web/style.md", "Mine.\n");
    well(&member)
        .says("claude has your version of rule.web/style")
        .says("overrides rule.style (by web)")
        .says("API_KEY is not set; get one at https://keys.example");
    member.finish(member.command(&["env", "set", "API_KEY", "--stdin"]), Some("value")).ok();
    member.pull();
    well(&member).omits("API_KEY");
    fs::remove_file(member.path("~/.claude/agents/helper.md")).unwrap();
    fails(&member, &["claude receives agents"]).says("missing: agent.helper");
}

#[test]
fn workbuddy_fails_while_only_its_international_folder_exists() {
    let team = team();
    let member = team.member(&[]);
    member.at("~/.workbuddy-ai");
    let member = member.joined();
    let output = member.run(&["doctor"]).exits(1).says("✔ workbuddy receives skills");
    (output.says("✖ workbuddy receives rules, instruction texts, agents, "))
        .says("held: hook.a, hook.b, mcp.fmt, agent.helper and rule.style");
    member.at("~/.workbuddy").pull();
    well(&member);
}

#[test]
fn files_that_a_tool_does_not_read_are_named() {
    let team = team();
    let member = team.member(&["claude", "zcode"]).joined();
    member.write("~/.agents/mcp.json", r#"{"mcpServers": {"mine": {"command": "x"}}}"#);
    let moved = member.with("CLAUDE_CONFIG_DIR", &member.at("~/work").cwd);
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
}

#[test]
fn skills_and_rules_that_a_tool_finds_twice_are_named() {
    let team = team();
    let member = team.member(&["claude", "codex", "cursor", "amp"]).in_project("app").joined();
    member.write("~/.claude/skills/deploy/SKILL.md", skill("deploy", "Mine."));
    well(&member)
        .says("sees skill.deploy twice, in ~/app/.claude/skills and ~/app/.agents/skills")
        .says("claude also finds skill.deploy in ~/.claude/skills; that one wins over the team's")
        .says("claude, cursor: each reads rule.style twice: also in ~/app/AGENTS.md");
}

#[test]
fn a_setting_that_stops_the_hooks_is_a_failure() {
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
        if output.stdout.contains("--replace builtin.hooks") {
            member.run(&["apply", "--yes", "--replace", "builtin.hooks"]).ok();
            well(&member);
        }
    }
}

#[test]
fn each_trust_step_is_named_until_the_member_takes_it() {
    let team = team();
    let member =
        team.member(&["claude", "codex", "copilot", "gemini", "qwen"]).in_project("app").joined();
    let root = member.cwd.to_str().unwrap();
    let hash = |text: &str| hex::encode(Sha256::digest(text));
    well(&member)
        .says("claude loads this project's MCP servers only once you trust it")
        .says("codex loads this project's MCP servers and agents only once")
        .says("copilot loads this project's MCP servers only once")
        .says("gemini loads this project's MCP servers, skills and agents only once")
        .says("qwen waits for your approval of mcp.fmt")
        .says("5 steps are left for you");

    let trusted = json!({"projects": {root: {"hasTrustDialogAccepted": true}}});
    member.write("~/.claude.json", trusted.to_string());
    member.append(
        "~/.codex/config.toml",
        &format!("[projects.{root:?}]\ntrust_level = \"trusted\"\n"),
    );
    member.write("~/.copilot/config.json", json!({"trustedFolders": [member.home]}).to_string());
    member.write("~/.gemini/trustedFolders.json", json!({root: "TRUST_FOLDER"}).to_string());
    let approve = |hash: String| {
        let approvals = json!({root: {"fmt": {"hash": hash, "status": "approved"}}});
        member.write("~/.qwen/mcpApprovals.json", approvals.to_string());
    };
    approve(hash("an earlier entry"));
    well(&member)
        .says("claude waits for your approval of mcp.fmt")
        .says("gemini waits for your approval of agent.helper")
        .says("3 steps are left for you");

    member.write(".claude/settings.local.json", r#"{"enabledMcpjsonServers": ["fmt"]}"#);
    let known = json!({root: {"helper": hash(&member.read(".gemini/agents/helper.md"))}});
    member.write("~/.gemini/acknowledgments/agents.json", known.to_string());
    let mut entry = member.json(".qwen/settings.json")["mcpServers"]["fmt"].take();
    entry.sort_all_objects();
    approve(hash(&entry.to_string()));
    well(&member).omits("left for you");
}

#[test]
fn only_the_permissions_that_depend_on_trust_wait_for_it() {
    let file = "permissions/permissions.yaml";
    let team = Team::with(&[(file, "deny: ['Bash(rm *)']\n"), ("commands/ship.md", "Ship.\n")]);
    let member = team.member(&["claude", "codex", "joycode"]).in_project("app").joined();
    well(&member)
        .says("codex loads this project's permissions only once you trust it")
        .says("⚠ joycode: not enforced")
        .omits("claude loads");
    team.write(file, "allow: ['Bash(ls *)']\n").push();
    member.pull();
    well(&member).says("claude loads this project's permissions only once you trust it");
}

#[test]
fn steps_that_no_file_shows_are_named_as_such() {
    let team = team();
    let member = team.member(&["trae", "codebuddy", "cursor"]).in_project("app").joined();
    well(&member)
        .says("Steps that teamai cannot see")
        .says("Enable Subagents Directory")
        .says("codebuddy runs a new or changed hook entry only after your review")
        .says("cursor, codebuddy: each starts a project's MCP servers only once you approve them");
}
