//! `import`: from the tools' own files to a team repo.

use serde_json::{Value, json};
use teamai_providers::PROVIDERS;

use crate::contract::full_team;
use crate::support::{Member, TOOLS, Team, Tree, assert_same, changed_files, skill};

/// Imports into `~/team`, checks that nothing else changed and that the result is valid.
fn import(member: &Member, flags: &[&str]) -> Value {
    let (before, into) = (member.tree().delivered(), member.path("~/team"));
    let arguments = [&["import", "--json", "--into", into.to_str().unwrap()], flags].concat();
    let report = member.run(&arguments).ok().json();
    let changed = changed_files(&before, &member.tree().delivered());
    assert!(changed.iter().all(|path| path.starts_with(&into)), "{changed:?}");
    if into.exists() {
        member.run(&["validate", "--repo", into.to_str().unwrap()]).ok();
    }
    report
}

fn named<'a>(report: &'a Value, status: &str) -> Vec<&'a str> {
    let all = report["resources"].as_array().unwrap().iter();
    all.filter(|own| own["status"] == status).map(|own| own["resource"].as_str().unwrap()).collect()
}

fn yaml(member: &Member, path: &str) -> Value {
    serde_yaml::from_str(&member.read(&format!("~/team/{path}"))).unwrap()
}

#[track_caller]
fn assert_skipped(report: &Value, reason: &str) {
    assert!(report["skipped"].to_string().contains(reason), "{reason}: {:#}", report["skipped"]);
}

#[test]
fn what_every_tool_was_given_comes_back_once_the_ledger_is_gone() {
    let (team, ids) = (full_team(), PROVIDERS.iter().map(|tool| tool.id()).collect::<Vec<_>>());
    for in_project in [false, true] {
        let member = team.member(&ids);
        let member = if in_project { member.in_project("app") } else { member }.joined();
        let report = import(&member, &[]);
        assert_eq!(report["resources"], json!([]));
        assert!(report["delivered"].as_u64().unwrap() > 50 && !member.has("~/team"));

        std::fs::remove_dir_all(member.path("~/.teamai")).unwrap();
        let report = import(&member, &[]);
        let wanted = [
            "mcp.api",
            "mcp.fmt",
            "permission.allow.Bash(make *)",
            "permission.ask.Bash(git push *)",
            "permission.deny.Bash(rm *)",
            "permission.deny.Read(./.env)",
            "skill.deploy",
            "command.fix",
            "agent.lint",
            "rule.errors",
            "rule.web/style",
        ];
        // What is allowed in the home stays the member's.
        let wanted = Vec::from_iter(
            wanted.into_iter().filter(|it| member.cwd != member.home || !it.contains(".allow.")),
        );
        assert_eq!(named(&report, "added"), wanted, "{report:#}");
        let agent = json!({"name": "lint", "description": "Lints", "tools": ["Read"], "instructions": "Lint the code.\n"});
        assert_eq!(yaml(&member, "agents/lint.yaml"), agent);
        assert!(member.read("~/team/commands/fix.md").ends_with("Fix $ARGUMENTS: !`git diff`\n"));

        // The team that it came from finds nothing new or different in it.
        member.git(&["clone", "--quiet", &member.remote, "origin"]);
        let again = member.run(&["import", "--json", "--dry-run", "--into", "origin"]).ok().json();
        for same in wanted.iter().filter(|name| !["command.fix", "agent.lint"].contains(name)) {
            assert!(named(&again, "present").contains(same), "{same}: {again:#}");
        }
    }
}

#[test]
fn no_credential_is_written_or_shown() {
    let team = Team::empty();
    let member = team.member(&TOOLS);
    let token = format!("ghp_{}", "A1b2C3d4".repeat(4));
    let secrets =
        [&*token, "hunter2", "q8Zk3-x71", "Tr0ub4dor", "s3cr3t-arg", "9f8e7d6c5b4a39281706"];
    let servers = json!({"mcpServers": {
        "github": {"command": "gh-mcp", "env": {"GITHUB_TOKEN": token, "MODE": "strict", "X": "q8Zk3-x71"}},
        "db": {"command": "db", "args": ["postgres://me:hunter2@db/app", "--api-key", "s3cr3t-arg", "jdbc:sql://db;password=hunter2"]},
        "api": {"type": "http", "url": "https://example.com/9f8e7d6c5b4a39281706/mcp?v=2", "headers": {"Authorization": "Bearer Tr0ub4dor"}},
    }});
    member.write("~/.claude.json", servers.to_string());
    let cursor = json!({"mcpServers": {"docs": {"url": "https://example.com/d", "headers": {"Authorization": "Bearer ${env:DOCS_TOKEN}"}}}});
    member.write("~/.cursor/mcp.json", cursor.to_string());
    member.write(
        "~/.codex/config.toml",
        "[mcp_servers.docs]\nurl = 'https://example.com/d'\nbearer_token_env_var = 'DOCS_TOKEN'\n",
    );
    let opencode = json!({"mcp": {"docs": {"type": "remote", "url": "https://example.com/d", "headers": {"Authorization": "Bearer {env:DOCS_TOKEN}"}}}});
    member.write("~/.config/opencode/opencode.json", opencode.to_string());
    let settings = json!({
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": format!("notify --token {token}")}]}]},
        "permissions": {"allow": [format!("Bash(GH_TOKEN={token} gh *)"), "Bash(login Tr0ub4dor)"]},
    });
    member.write("~/.claude/settings.json", settings.to_string());
    member.write("~/.claude/rules/leak.md", format!("Use {}.\n", token.replace('A', "Z")));
    member.write("~/.claude/skills/ship/SKILL.md", skill("ship", "Ship."));
    member.write("~/.claude/skills/ship/.env", "PW=hunter2\n");
    member.link("~/.claude/skills/ship/config", "~/.claude.json");

    let text = member.run(&["import", "--dry-run", "-v"]).ok().to_string();
    let report = import(&member, &[]);
    assert_eq!(
        named(&report, "added"),
        ["mcp.api", "mcp.db", "mcp.docs", "mcp.github", "skill.ship"]
    );
    let files = Tree::of(&member.path("~/team")).0.into_keys().filter(|path| path.is_file());
    let written: String = files.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    for secret in secrets {
        assert!(!format!("{text}{report}{written}").contains(secret), "{secret}");
    }
    let servers = &yaml(&member, "mcp/mcp.yaml")["servers"];
    let env = json!({"GITHUB_TOKEN": "${GITHUB_TOKEN}", "MODE": "strict", "X": "${GITHUB_X}"});
    assert_eq!(servers[0]["env"], env);
    assert_eq!(
        servers[1]["args"],
        json!(["postgres://me:${DB_PASSWORD}@db/app", "--api-key", "${DB_API_KEY}", "${DB_URL}"])
    );
    assert_eq!(servers[2]["url"], "https://example.com/${API_TOKEN}/mcp?v=2");
    assert_eq!(servers[2]["headers"]["Authorization"], "Bearer ${API_TOKEN_2}");
    assert_eq!(servers[3]["headers"]["Authorization"], "Bearer ${DOCS_TOKEN}");
    assert_skipped(&report, "rules/leak.md:1:5 would hold a credential");
    assert_skipped(&report, "its command holds a credential");
}

#[test]
fn nothing_in_the_team_repo_is_replaced() {
    let team = Team::empty();
    let member = team.member(&TOOLS);
    member.write("~/.claude/skills/ship/SKILL.md", skill("ship", "Fast."));
    member.write("~/.codex/skills/ship/SKILL.md", skill("ship", "Fast.").replace('\n', "\r\n"));
    member.write("~/.cursor/skills/ship/SKILL.md", skill("ship", "Slowly."));
    member.write("~/.claude/rules/style.md", "Spaces.\n");
    member.write(
        "~/.claude.json",
        r#"{"mcpServers": {"a": {"command": "new"}, "b": {"command": "b"}}}"#,
    );
    member.write("~/team/teamai.yaml", "team: ours\n");
    member.write("~/team/rules/style.md", "Tabs.\n");
    let list = "# Ours\nservers:\n  - {name: a, transport: stdio, command: old} # stays\n";
    member.write("~/team/mcp/mcp.yaml", list);

    let before = member.tree();
    member
        .run(&["import", "--into", "team", "--dry-run"])
        .ok()
        .says("Would import 1 MCP server and 2 skills");
    assert_same(&before, &member.tree(), "a dry run");
    let report = import(&member, &[]);
    assert_eq!(named(&report, "added"), ["mcp.b", "skill.ship", "skill.ship-cursor"]);
    assert_eq!(named(&report, "differs"), ["mcp.a", "rule.style"]);
    assert_eq!(member.read("~/team/rules/style.md"), "Tabs.\n");
    assert!(member.read("~/team/mcp/mcp.yaml").starts_with(list));

    let before = member.tree();
    member
        .run(&["import", "--into", "team"])
        .ok()
        .says("Nothing new")
        .says("rule.style: rules/style.md differs");
    member.run(&["import", "--into", ".claude"]).exits(2).says("no tool reads");
    member.run(&["import", "--from", "cursr"]).exits(1).says("`cursor`");
    member.run(&["import", "--from", "ruler"]).exits(1).says("no folder of ruler's");
    assert_same(&before, &member.tree(), "later runs");
}

#[test]
fn a_broken_file_is_named_and_the_rest_arrives() {
    let team = Team::empty();
    let member = team.member(&TOOLS);
    member.write("~/.cursor/mcp.json", "{\n\"mcpServers\": {");
    member.write("~/.claude.json", r#"{"mcpServers": {"a": {"args": ["-y"]}}}"#);
    member.write("~/.cursor/rules/a.mdc", "Be brief.\n");
    member
        .run(&["import"])
        .exits(1)
        .says("~/.cursor/mcp.json: line 2")
        .says("teamai validate")
        .says("neither a command nor a URL");
    assert!(member.has("team-repo/rules/a.md") && member.has("team-repo/teamai.yaml"));

    let project = team.member(&[]).in_project("app");
    project.write(".ruler/AGENTS.md", "Be kind.\n");
    project.write(".cursor/rules/a.mdc", "Be brief.\n");
    assert_eq!(import(&project, &["--scope", "user"])["resources"], json!([]));
    assert_eq!(named(&import(&project, &["--from", "ruler"]), "added"), ["rule.instructions"]);
}
