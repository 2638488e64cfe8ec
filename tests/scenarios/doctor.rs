//! `teamai doctor`: each fault is named with its fix, and the fix works.

use std::fs;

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
    fs::rename(&team.remote, team.root.join("away")).unwrap();
    fails(&member, &["the team repo answers without a prompt"]);
    member.run(&["doctor", "--offline"]).ok();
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
fn a_link_that_is_gone_or_leads_elsewhere_fails_until_a_pull() {
    let team = team();
    for tool in ["claude", "opencode"] {
        let member = team.member(&[tool]).joined();
        // A plugin has no line to run, so that check is not claimed.
        let check = if tool == "claude" { "a hook entry" } else { "the program that hooks call" };
        let check = &format!("{check} runs");
        well(&member).says(&format!("✔ {check}"));
        fs::remove_file(member.path("~/.teamai/bin/hooks/teamai")).unwrap();
        fails(&member, &["tools can find teamai"]);
        team.write("other", "#!/bin/sh\n").executable("other");
        member.link("~/.teamai/bin/hooks/teamai", team.work.join("other").to_str().unwrap());
        fails(&member, &[check]);
        member.pull();
        well(&member);
    }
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
    well(&team.member(&["claude", "qwen"]).in_project("app").joined())
        .says("2 steps are left for you");
}

#[test]
fn an_unset_secret_is_a_note_until_it_is_stored() {
    let team = Team::with(&[("env/secrets.yaml", "secrets: [{key: API_KEY}]\n")]);
    let member = team.member(&["claude"]).joined();
    well(&member).says("API_KEY is not set");
    member.finish(member.command(&["env", "set", "API_KEY", "--stdin"]), Some("value")).ok();
    member.pull();
    well(&member).omits("API_KEY");
}
