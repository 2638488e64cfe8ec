//! Who gets what: roles, projects, tags, overrides and aliases.

use serde_json::json;

use crate::harness::{Team, skill};

const ROLES: &str = "version: 1\nroles:
- {id: api, description: Services, resources: {skills: [common, api], knowledge: [api], agents: [api], mcp: [api], models: [api], docs: [api]}}
- {id: web, description: The app, resources: {skills: [common, web], knowledge: [web]}}\n";
fn team() -> Team {
    let team = Team::with(&[]);
    team.settings("").write("manifest/roles.yaml", ROLES);
    for path in ["common/review", "api/migrate", "web/style", "atlas/tiles", "oncall"] {
        let name = path.rsplit('/').next().unwrap();
        team.write(&format!("skills/{path}/SKILL.md"), skill(name, path));
    }
    team.write(
        "tags.yaml",
        "skills: {oncall: [ops], style: [design]}\nrules: {pager: [ops], colours: [design]}\n",
    );
    for name in ["errors", "api/errors", "pager", "colours"] {
        team.write(&format!("rules/{name}.md"), format!("Rule {name}.\n"));
    }
    team.push();
    team
}

#[test]
fn an_alias_resolves_for_each_tool_and_the_nearest_wins() {
    let team = team();
    let agent = |name: &str, more: &str| {
        format!("name: {name}\ndescription: d\ninstructions: i\nmodel: fast\n{more}")
    };
    team.write(
        "models/aliases.yaml",
        "aliases: {fast: {claude: haiku, codex: {model: mini, effort: low}}}",
    )
    .write("models/api/aliases.yaml", "aliases: {fast: {claude: sonnet}}")
    .write("agents/a.yaml", agent("a", ""))
    .write("agents/b.yaml", agent("b", "tool_extras: {claude: {model: opus}}"))
    .push();
    let member = team.member(&["claude", "codex", "cursor"]);
    member
        .set("primaryRole", json!("web"))
        .join()
        .ok()
        .says("in cursor: the alias `fast` names no model");
    assert!(member.read(".claude/agents/a.md").contains("model: haiku"));
    assert!(member.read(".claude/agents/b.md").contains("model: opus"));
    assert!(
        member
            .read(".codex/agents/a.toml")
            .contains("model = \"mini\"\nmodel_reasoning_effort = \"low\"")
    );

    member.set("primaryRole", json!("api"));
    member.pull();
    assert!(member.read(".claude/agents/a.md").contains("model: sonnet"));
    assert!(!member.read(".codex/agents/a.toml").contains("model"));

    member.write(".teamai/models/aliases.yaml", "aliases: {fast: {claude: default, codex: mine}}");
    member.pull();
    assert!(!member.read(".claude/agents/a.md").contains("model"));
    member.write(".teamai/models/aliases.yaml", "aliases: [\n");
    member.try_pull().fails().says("~/.teamai/models/aliases.yaml:");
    assert!(member.read(".codex/agents/a.toml").contains("model = \"mine\""));
}

#[test]
fn a_placeholder_is_fine_until_a_commit_has_had_content_in_it() {
    let file = "permissions/permissions.yaml";
    let team = Team::with(&[(file, "# None yet.\n")]);
    let member = team.member(&["claude"]).joined();
    member.pull();
    team.write(file, "deny: [Bash(rm *)]\n").push();
    member.pull();
    team.write(file, "# None yet.\n").push();
    // The second pull has the history from the cache.
    for _ in 0..2 {
        member.try_pull().fails().says("an earlier commit");
        assert!(member.read(".claude/settings.json").contains("Bash(rm *)"));
    }
}
