//! What is delivered works, a source gives what it means to, and the member has a say.

use std::fs;

use serde_json::json;

use super::sh;
use crate::support::{Team, skill};

const SERVERS: &str = "mcp/mcp.yaml";

fn server(rest: &str) -> String {
    format!("servers:\n- {{name: a, transport: stdio, {rest}}}\n")
}

#[test]
fn what_a_tool_saves_in_a_server_outlasts_updates_and_not_the_server() {
    let team = Team::with(&[(SERVERS, &server("command: one"))]);
    let member = team.member(&["codex", "kiro", "gemini", "opencode"]).joined();
    let saved = [
        ("~/.kiro/settings/mcp.json", "mcpServers", "autoApprove", json!(["look"])),
        ("~/.gemini/settings.json", "mcpServers", "trust", json!(true)),
        ("~/.config/opencode/opencode.json", "mcp", "enabled", json!(false)),
    ];
    for (file, map, key, value) in &saved {
        let mut config = member.json(file);
        config[map]["a"][key] = value.clone();
        member.write(file, format!("{config:#}"));
    }
    member.append(
        "~/.codex/config.toml",
        "\n[mcp_servers.a.tools.look]\napproval_mode = \"approve\"\n",
    );
    assert_eq!(member.changes(), [""; 0]);

    team.write(SERVERS, server("command: two")).push();
    member.pull();
    for (file, map, key, value) in &saved {
        let entry = &member.json(file)[map]["a"];
        assert!(entry[key] == *value && entry.to_string().contains("two"), "{entry}");
    }
    let codex = member.read("~/.codex/config.toml");
    assert!(codex.contains("\"two\"") && codex.contains("approval_mode"), "{codex}");

    team.remove(SERVERS).push();
    member.pull();
    assert!(!member.read("~/.codex/config.toml").contains("mcp_servers"));
    assert!(!member.read("~/.gemini/settings.json").contains("two"));
}

#[test]
fn another_added_key_is_merged_but_does_not_follow_the_server_elsewhere() {
    let team = Team::with(&[(SERVERS, &server("command: one"))]);
    let member = team.member(&["gemini"]).joined();
    let (file, entry) = ("~/.gemini/settings.json", |it: &crate::support::Member| {
        it.json("~/.gemini/settings.json")["mcpServers"]["a"].clone()
    });
    let mut config = member.json(file);
    config["mcpServers"]["a"]["cwd"] = json!("/mine");
    member.write(file, format!("{config:#}"));
    team.write(SERVERS, server("command: one, timeout: 5000")).push();
    member.pull();
    let merged = json!({"command": "one", "timeout": 5000, "cwd": "/mine"});
    assert_eq!(entry(&member), merged);
    team.write(SERVERS, server("command: two, timeout: 5000")).push();
    member.run(&["pull"]).says("mcp.a");
    assert_eq!(entry(&member), merged);
}

#[test]
fn a_default_a_tools_own_reference_and_a_tilde_work_in_any_tool() {
    let args = "command: ~/.teamai/team-scripts/s.sh, args: ['${REGION:-south}', '${env:ZONE}', '${ZONE:-a}', '${KEY:-none}']";
    let team = Team::with(&[
        (SERVERS, &server(args)),
        ("env/env.yaml", "variables:\n- {key: ZONE, value: b}\n"),
        ("env/secrets.yaml", "secrets:\n- {key: KEY}\n"),
    ]);
    team.write("team-scripts/s.sh", "#!/bin/sh\necho \"$@\"\n")
        .executable("team-scripts/s.sh")
        .push();
    let member = team.member(&["codex", "claude"]).with("REGION", "from-the-shell").joined();
    let start = || {
        let entry = &member.json("~/.claude.json")["mcpServers"]["a"];
        let mut command = member.program(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        member.finish(command, None).ok().stdout
    };
    assert_eq!(start(), "south b b none\n");
    assert!(member.read("~/.codex/config.toml").contains(r#"["south", "b", "b", "none"]"#));
    sh(
        &member,
        r#"echo north | "$TEAMAI" env set REGION --stdin; echo k | "$TEAMAI" env set KEY --stdin"#,
    );
    member.pull();
    assert_eq!(start(), "north b b k\n");
}

#[test]
fn an_edit_beside_a_rewritten_link_is_pushed_in_the_teams_spelling() {
    let team = Team::with(&[
        ("docs/api.md", "A.\n"),
        ("rules/r.md", "Ask @bo, see [it](../docs/api.md).\n"),
        ("skills/s/SKILL.md", &skill("s", "See [it](../../docs/api.md).")),
    ]);
    let member = team.member(&["claude", "gemini"]).joined();
    for file in ["~/.gemini/GEMINI.md", "~/.claude/skills/s/SKILL.md"] {
        member.write(
            file,
            member.read(file).replace("ee [it](~/.teamai/docs/", "ee [that](~/.teamai/docs/"),
        );
    }
    member.run(&["push", "--all"]).says("Pushed");
    let show = format!(
        "cd '{}'; git grep -h that $(git for-each-ref --format='%(refname)' refs/heads/teamai/push)",
        team.remote.display()
    );
    assert_eq!(
        sh(&member, &show).stdout,
        "Ask @bo, see [that](../docs/api.md).\nSee [that](../../docs/api.md).\n"
    );
}

#[test]
fn validate_names_a_link_that_delivery_would_break() {
    let team = Team::empty();
    let member = team.member(&[]).in_project("team");
    member.write("teamai.yaml", "team: acme\nrepo: acme/team\n");
    member.write("docs/api.md", "A.\n");
    member.write("skills/a/SKILL.md", skill("a", "A."));
    member.write("skills/b/SKILL.md", skill("b", "B."));
    member.write(
        "skills/b/ref/x.md",
        "[a](../../a/SKILL.md) [b](../SKILL.md)\n[c](../../../docs/api.md)\n",
    );
    let output = member.run(&["validate"]).ok().says("skills/b/ref/x.md:2:1");
    assert_eq!(output.to_string().matches("leads nowhere").count(), 1, "{output}");
}

#[test]
fn an_earlier_copy_is_known_with_its_links_rewritten_or_not() {
    let text = |word: &str| format!("{word} [it](../docs/api.md) and [that](../skills/s/x.md).\n");
    let team = Team::with(&[
        ("docs/api.md", "A.\n"),
        ("skills/s/SKILL.md", &skill("s", "S.")),
        ("skills/s/x.md", "X.\n"),
        ("rules/r.md", &text("See")),
    ]);
    let (file, first) = ("~/.claude/rules/r.md", team.member(&["claude"]).joined());
    let delivered = first.read(file);
    team.write("rules/r.md", text("Read")).push();
    for old in [text("See"), delivered.clone()] {
        let member = team.member(&["claude"]);
        member.write(file, old);
        assert_eq!(member.joined().read(file), delivered.replace("See", "Read"));
    }
}

#[test]
fn a_source_does_not_offer_its_samples() {
    let source = Team::empty();
    for (folder, name) in [
        ("examples/lint", "lint"),
        ("skills/lint", "lint"),
        ("tests/fixtures/bad", "bad"),
        ("template", "template"),
        ("skills/test", "test"),
    ] {
        source.write(&format!("{folder}/SKILL.md"), skill(name, folder));
    }
    source.push();
    let listed = |more: &str| {
        format!(
            "team: acme\nrepo: acme/team\nsources:\n- {{name: lib, repo: '{}'{more}}}\n",
            source.remote.display()
        )
    };
    let team = Team::with(&[("teamai.yaml", &listed(""))]);
    let member = team.member(&["claude"]).joined();
    assert_eq!(sh(&member, "ls .claude/skills").stdout, "lint\ntest\n");
    assert!(member.read("~/.claude/skills/lint/SKILL.md").contains("skills/lint"));
    team.write("teamai.yaml", listed(", skills: [bad]")).push();
    member.pull();
    assert!(member.has("~/.claude/skills/bad"));
}

#[test]
fn import_lists_all_that_it_leaves_out() {
    let team = Team::empty();
    let member = team.member(&["claude"]).in_project("app");
    let hook =
        json!({"hooks": [{"type": "command", "command": "# Format changed files\ncargo fmt"}]});
    let settings = json!({"env": {"REGION": "south"}, "model": "opus", "statusLine": {}, "hooks": {"PostToolUse": [hook]}, "permissions": {"allow": ["Bash(make *)"]}});
    member.write(".claude/settings.json", settings.to_string());
    member.write(
        "~/.claude/settings.json",
        r#"{"permissions": {"allow": ["Bash(rm:*)"], "deny": ["Bash(dd *)"]}}"#,
    );
    member.write("web/AGENTS.md", "Use tabs.\n");
    member.write(".claude/agents/notes.txt", "Mine.\n");
    fs::create_dir(member.path("~/team")).unwrap();
    let report = member.run(&["import", "--into", "../team", "--json"]).ok().json();
    let (skipped, taken) = (report["skipped"].to_string(), report["resources"].to_string());
    for left in
        ["web/AGENTS.md", "env.REGION", "`model`", "`statusLine`", "notes.txt", "Bash(rm:*)"]
    {
        assert!(skipped.contains(left) && !taken.contains(left), "{left}: {report:#}");
    }
    for address in
        ["hook.post-tool-use-format-changed-files", "allow.Bash(make *)", "deny.Bash(dd *)"]
    {
        assert!(taken.contains(address), "{address}: {taken}");
    }
    assert!(!skipped.contains("south"));
}

#[test]
fn a_member_excludes_by_address_and_pattern_in_every_scope_but_no_guard() {
    let team = Team::with(&[
        ("teamai.yaml", "team: acme\nrepo: acme/team\nsharing: {rules: {enforced: [safety]}}\n"),
        ("rules/web/a.md", "A.\n"),
        ("rules/web/safety.md", "S.\n"),
        ("skills/s/SKILL.md", &skill("s", "S.")),
        ("agents/a.yaml", "name: a\ndescription: d\ninstructions: Do.\n"),
        ("commands/c.md", "C.\n"),
        (SERVERS, &server("command: one")),
        ("permissions/permissions.yaml", "deny: [Bash(terraform destroy*)]\n"),
        ("hooks/hooks.yaml", "hooks:\n- {id: h, description: h, event: Stop, command: 'true'}\n"),
    ]);
    let member = team.member(&["claude"]).joined();
    let project = member.in_project("app");
    project.run(&["init", &member.remote]).ok();
    let before = member.tree().delivered();
    member.run(&["exclude"]).ok().says("You exclude nothing.");
    for (address, why) in
        [("hook.h", "hooks"), ("permission.*", "denies"), ("rule.web/safety", "enforces")]
    {
        member.run(&["exclude", "skill.s", address]).exits(2).says("cannot be excluded").says(why);
    }
    member.run(&["exclude", "s"]).exits(1).says("`skill.s`");
    member.run(&["exclude", "skill.ss"]).exits(1).says("Did you mean `skill.s`?");
    project.run(&["exclude", "mcp.a", "--dry-run"]).ok().says("You lose 1:");
    assert_eq!(member.changes(), [""; 0]);

    let all = ["rule.web/*", "agent.a", "command.c", "mcp.a"];
    project
        .run(&[&["exclude"], &all[..]].concat())
        .ok()
        .says("You lose 4:")
        .says("You keep rule.web/safety");
    member.run(&["skill", "exclude", "add", "s"]).ok();
    for own in [&member, &project] {
        own.pull();
        assert!(own.has(".claude/rules/web/safety.md") && !own.has(".claude/rules/web/a.md"));
        assert!(!own.has(".claude/agents") && !own.has(".claude/commands"));
        own.run(&["why", "rule.web/a"]).says("`teamai exclude --undo 'rule.web/*'`");
        own.run(&["status"]).says("rule.web/*, agent.a, command.c, mcp.a");
    }
    let listed = member.run(&["exclude", "--json"]).json();
    assert_eq!(
        listed["excluded"][0],
        json!({"pattern": "rule.web/*", "resources": ["rule.web/a"]})
    );
    assert_eq!(listed["excluded"][4]["pattern"], "skill.s");

    // A pattern that is written by hand, or that a new guard comes under, changes no guard either.
    member.run(&["exclude", "*"]).ok();
    member.pull();
    assert!(super::is_guarded(&member) && member.has(".claude/rules/web/safety.md"));
    member.run(&["exclude", "--undo", "rule.web/a"]).exits(1).says("`rule.web/*` covers it");
    member.run(&[&["exclude", "--undo", "*", "skill.s"], &all[..]].concat()).ok();
    member.pull();
    project.pull();
    assert_eq!(Vec::from_iter(before.0.keys()), Vec::from_iter(member.tree().delivered().0.keys()));

    member.append("~/.teamai/config.yaml", "exclude: [mcp.a]\n");
    project.run(&["pull"]).exits(1).says("did you mean `excluded`?");
}
