//! Files as people write them, and the form in which each tool gets them.

use serde_json::Value;

use crate::support::{Member, TOOLS, Team, skill};

/// A delivered file's frontmatter, as a strict reader sees it.
#[track_caller]
pub(crate) fn head(member: &Member, path: &str) -> Value {
    let text = member.read(path);
    let (head, _) = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    serde_yaml::from_str(head).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

pub(crate) fn agent(name: &str, more: &str) -> String {
    format!("name: {name}\ndescription: Helps\ninstructions: Help.\n{more}\n")
}

#[test]
fn loose_skill_frontmatter_is_delivered_strict() {
    let exact = "---\nname: kept\ndescription: a --- b\nversion: 2\n---\n${HOME}\n---\n{{ x }}\n";
    let team = Team::with(&[
        (
            "skills/fix/SKILL.md",
            "---\nname: fix\ndescription: Use when: a build fails\nargument-hint: [env] | --all\n---\nFix.\n",
        ),
        ("skills/marked/SKILL.md", &format!("\u{feff}{}", skill("marked", "Go."))),
        ("skills/kept/SKILL.md", exact),
        ("skills/pg/SKILL.md", &skill("pg-tuning", "Tune.")),
        ("skills/pg/vacuum/SKILL.md", &skill("vacuum", "Clean.")),
    ]);
    let member = team.member(&["codex"]);
    member.join(&[]).ok().says("skills/fix/SKILL.md:3").says("is delivered as `pg`");

    let fix = head(&member, ".codex/skills/fix/SKILL.md");
    assert_eq!(fix["description"], "Use when: a build fails");
    assert_eq!(fix["argument-hint"], "[env] | --all");
    assert_eq!(member.read(".codex/skills/marked/SKILL.md"), skill("marked", "Go."));
    assert_eq!(member.read(".codex/skills/kept/SKILL.md"), exact);
    assert!(member.has(".codex/skills/pg/vacuum/SKILL.md") && !member.has(".codex/skills/vacuum"));
    member.pull().omits("pg-tuning");
}

#[test]
fn a_secret_is_referred_to_in_each_tools_own_way_and_never_written() {
    let team = Team::with(&[
        ("env/secrets.yaml", "secrets: [{key: TOKEN, url: 'https://example.com/tokens'}]"),
        (
            "mcp/mcp.yaml",
            "servers:\n- {name: api, transport: http, url: 'https://example.com/mcp', headers: {Authorization: 'Bearer ${TOKEN}'}}\n",
        ),
    ]);
    let member = team.member(&TOOLS);
    member
        .join(&[])
        .ok()
        .says("needs TOKEN, which is not set; get one at https://example.com/tokens");
    assert!(!member.has(".cursor/mcp.json"));

    member.with("TOKEN", "tok-4f9d2").pull().omits("tok-4f9d2");
    for (path, key, reference) in [
        (".claude.json", "mcpServers", "Bearer ${TOKEN}"),
        (".cursor/mcp.json", "mcpServers", "Bearer ${env:TOKEN}"),
        (".config/opencode/opencode.json", "mcp", "Bearer {env:TOKEN}"),
    ] {
        assert_eq!(member.json(path)[key]["api"]["headers"]["Authorization"], reference);
    }
    assert!(member.read(".codex/config.toml").contains("bearer_token_env_var = \"TOKEN\""));
    // A pull from a desktop app lacks the variable, and must not take the server away.
    member.pull();
    assert!(member.read(".cursor/mcp.json").contains("api"));
}

#[test]
fn a_variable_moves_a_tools_home() {
    let team = crate::contract::full_team();
    for (tool, variable, moved, expected) in [
        (
            "claude",
            "CLAUDE_CONFIG_DIR",
            "work",
            &["settings.json", ".claude.json", "CLAUDE.md", "rules/errors.md", "agents/lint.md"][..],
        ),
        ("codex", "CODEX_HOME", "work", &["config.toml", "hooks.json", "AGENTS.md"]),
        ("copilot", "COPILOT_HOME", "work", &["mcp-config.json", "hooks/teamai.json"]),
        ("opencode", "OPENCODE_CONFIG_DIR", "work", &["opencode.json", "plugins/teamai-hooks.js"]),
        ("opencode", "XDG_CONFIG_HOME", "work/opencode", &["opencode.json"]),
    ] {
        let member = team.member(&[tool]);
        member.at(moved);
        member.with(variable, member.path("work")).joined();
        for file in expected.iter().chain(&["skills/deploy/SKILL.md"]) {
            assert!(member.has(&format!("{moved}/{file}")), "{variable}: {file}");
        }
        let usual = member.path(teamai_providers::provider(tool).unwrap().usual_home());
        assert_eq!(usual.read_dir().unwrap().count(), 0, "{variable}");
        assert!(!member.has(".claude.json"));
    }
}

#[test]
fn copies_in_an_earlier_home_stay_and_are_named_once() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let usual = team.member(&["claude"]).joined();
    usual.at("work");
    let work = usual.with("CLAUDE_CONFIG_DIR", "~/work");
    team.write("rules/a.md", "Two.\n").push();

    work.pull().says("now reads ~/work; the copies in ~/.claude");
    work.pull().omits("now reads");
    assert_eq!(
        [usual.read(".claude/rules/a.md"), usual.read("work/rules/a.md")],
        ["One.\n", "Two.\n"]
    );
    usual.pull();
    assert_eq!(
        [usual.read(".claude/rules/a.md"), usual.read("work/rules/a.md")],
        ["Two.\n", "Two.\n"]
    );
}
