//! Input that is too large or too deep, and paths that leave their root.

use teamai_schemas::{read_member_aliases, read_yaml};

use crate::repo::*;
use crate::validate::Findings;

fn wide_aliases() -> String {
    format!("a: &a [{}]\nb: [{}]\n", "x,".repeat(5000), "*a,".repeat(999))
}

fn nested_aliases() -> String {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    "a0: &a0 [x]\n".to_owned() + &(1..12).map(level).collect::<String>()
}

#[test]
fn a_team_file_over_a_limit_is_named_and_the_rest_is_read() {
    let rule = |globs: String| format!("---\npaths: ['{globs}']\n---\nDo.\n");
    let hook = |matcher: &str| {
        format!("hooks: [{{id: a, event: PreToolUse, command: c, matcher: '{matcher}'}}]")
    };
    let many = |key: &str| format!("{key}:\n{}", "- a\n".repeat(2001));
    for (path, text, cause) in [
        ("mcp/mcp.yaml", wide_aliases(), "200000 values"),
        ("agents/nested.yaml", nested_aliases(), "limit"),
        ("agents/deep.yaml", "[".repeat(100_000), "64 levels"),
        ("agents/large.yaml", "#".repeat(3 << 20), "2 MB"),
        ("skills/s/SKILL.md", format!("---\n{}---\n", wide_aliases()), "200000 values"),
        ("rules/large.md", "x".repeat(9 << 20), "8 MB"),
        ("rules/long.md", rule("{a,".repeat(50_000) + &"}".repeat(50_000)), "1000 bytes"),
        ("rules/many.md", rule(["a"; 1001].join("','")), "1000 globs"),
        ("hooks/hooks.yaml", hook("((a{999}){999}){999}"), "size limit"),
        ("env/env.yaml", many("variables"), "2000 entries"),
        ("permissions/permissions.yaml", many("deny"), "2000 entries"),
    ] {
        let team = Repo::new().file("commands/fine.md", "Do.\n").file(path, text).read();
        assert_eq!(body!(team, Command, "command.fine").body, "Do.\n");
        Findings(team.problems).fails(path, cause);
    }
}

#[test]
fn a_members_file_has_the_same_limits() {
    let text = wide_aliases();
    Findings(read_member_aliases("aliases.yaml", text.as_bytes()).1)
        .fails("aliases", "200000 values");
    let problem = read_yaml::<serde_json::Value>("config.yaml", text.as_bytes()).unwrap_err();
    assert!(problem.message.contains("200000 values"));
}

#[test]
fn deep_brackets_after_the_first_document_are_not_parsed() {
    let team = one("mcp/mcp.yaml", format!("servers: []\n---\nb: {}", "[".repeat(1_000_000)));
    assert!(only(&team, "error mcp/mcp.yaml:2:1").message.contains("more than one"));
}

#[test]
fn a_setting_may_not_lead_out_of_its_root() {
    let own = "where teamai keeps its own files";
    for (settings, cause) in [
        ("sharing: {docs: {localDir: ../outside}}", "leaves the home"),
        ("sharing: {docs: {localDir: /outside}}", "is absolute"),
        ("sharing: {docs: {localDir: ~/.teamai/models}}", own),
        ("sharing: {docs: {localDir: ~/.teamai/unpublished}}", own),
        ("sharing: {env: {shellProfilePath: ~/../outside/a.md}}", "leaves the home"),
        ("toolPaths: {claude: {skills: .claude/../../outside}}", "leaves the home"),
        ("toolPaths: {codex: {claudemd: .teamai/config.yaml}}", own),
    ] {
        Findings(one("teamai.yaml", settings).problems).fails("teamai.yaml:1", cause);
    }
}

#[test]
fn a_namespace_is_one_safe_folder_name() {
    for (name, cause) in [("../../outside", "not one safe folder name"), ("COM1.x", "a device")] {
        let roles = format!("roles: [{{id: web, resources: {{skills: [{name}]}}}}]");
        Findings(one("manifest/roles.yaml", roles).problems).fails("manifest/roles.yaml", cause);
    }
}
