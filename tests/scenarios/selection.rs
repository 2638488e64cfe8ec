//! Who gets what: roles, projects, tags, overrides and aliases, and how `why` and `graph` tell it.

use serde_json::json;

use crate::support::{Member, Team, assert_same, skill};

const ROLES: &str = "version: 1\nroles:
- {id: api, description: Services, resources: {skills: [common, api], knowledge: [api], agents: [api], mcp: [api], models: [api], docs: [api]}}
- {id: web, description: The app, resources: {skills: [common, web], knowledge: [web]}}\n";

fn team() -> Team {
    let team = Team::empty();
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

fn with_atlas(team: &Team) -> &Team {
    team.write(
        "manifest/projects.yaml",
        "projects: [{id: atlas, name: Atlas, resources: {skills: [atlas]}}]\n",
    )
}

fn joined(team: &Team, flags: &[&str]) -> Member {
    let member = team.member(&["claude"]);
    member.join(flags).ok();
    member
}

/// The names in a folder of Claude Code's.
fn names(member: &Member, folder: &str) -> String {
    let entries = member.path(".claude").join(folder).read_dir().into_iter().flatten();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn roles_decide_the_namespaces() {
    let team = team();
    let member = joined(&team, &[]);
    assert_eq!(names(&member, "skills"), "migrate oncall review style tiles");

    member
        .run(&["roles", "set", "api"])
        .ok()
        .says("You lose 4:  skill.oncall, skill.style, skill.tiles, rule.errors");
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate review");
    assert_eq!(names(&member, "rules"), "api colours.md pager.md");

    member.run(&["roles", "set", "web"]).ok();
    member.pull();
    assert_eq!(names(&member, "rules"), "colours.md errors.md pager.md");
    member.run(&["roles", "set", "web", "--add", "api"]).ok();
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate review style");
    member.run(&["roles", "set", "wbe"]).exits(1).says("there is no role `wbe`");
}

#[test]
fn projects_add_to_roles_and_may_be_newer_than_the_last_fetch() {
    let team = team();
    let member = joined(&team, &["--role", "api"]);
    with_atlas(&team).push();
    member.run(&["projects", "set", "atlas"]).ok().says("You gain 1:  skill.tiles");
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate review tiles");
    member.run(&["projects", "set"]).ok().says("Your projects: none");
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate review");

    assert_eq!(names(&joined(&team, &[]), "skills"), "");
    assert_eq!(names(&joined(&team, &["--project", "all"]), "skills"), "tiles");
}

#[test]
fn a_tag_adds_skills_and_narrows_rules_but_not_enforced_ones() {
    let team = team();
    let member = joined(&team, &["--role", "api"]);
    member.run(&["tags", "subscribe", "design"]).ok().says("You lose 1:  rule.pager");
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate review style");
    assert_eq!(names(&member, "rules"), "api colours.md");

    team.settings("sharing: {rules: {enforced: [pager]}}\n").push();
    member.pull();
    assert_eq!(names(&member, "rules"), "api colours.md pager.md");
    member.run(&["tags", "unsubscribe", "design"]).ok();
    member.run(&["tags", "subscribe", "ops"]).ok();
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate oncall review");
    member.run(&["tags", "subscribe", "nope"]).exits(1).says("Choose from: design, ops.");
}

#[test]
fn an_excluded_skill_goes_for_that_reason_and_comes_back() {
    let team = team();
    team.write("skills/atlas/review/SKILL.md", skill("review", "Another.")).push();
    let member = joined(&team, &["--role", "api"]);
    member.run(&["skill", "exclude", "add", "skill.review"]).ok();
    member.run(&["plan"]).ok().says("- skill.review  you excluded it");
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate");
    assert_eq!(member.run(&["skill", "exclude", "--json"]).json()["excluded"], json!(["review"]));
    member.run(&["skill", "exclude", "remove", "review"]).ok();
    member.pull();
    assert_eq!(names(&member, "skills"), "migrate review");
}

#[test]
fn members_yaml_overrules_a_members_choice() {
    let team = team();
    let member = joined(&team, &["--role", "api"]);
    team.write("manifest/members.yaml", "version: 1\nmembers: {ana: [web]}\ndefault: []\n").push();
    member.pull();
    assert_eq!(names(&member, "skills"), "review style");
    member.run(&["status"]).ok().says("web (from manifest/members.yaml)");
    member.run(&["roles", "set", "api"]).exits(2).says("manifest/members.yaml decides");

    let unlisted = team.member(&["claude"]).with("USER", "bo").joined();
    assert_eq!(names(&unlisted, "skills"), "");
    assert_eq!(names(&unlisted, "rules"), "colours.md errors.md pager.md");
}

#[test]
fn a_namespace_replaces_the_root_entry_whole_until_it_is_inactive() {
    let team = team();
    team.write(
        "mcp/mcp.yaml",
        "servers: [{name: db, transport: stdio, command: root-db, args: [-q]}]",
    )
    .write("mcp/api/mcp.yaml", "servers: [{name: db, transport: stdio, command: api-db}]")
    .write("docs/api/a.md", "A.\n")
    .write("docs/misc/b.md", "B.\n")
    .push();
    let member = joined(&team, &["--role", "api"]);
    assert_eq!(
        member.json(".claude.json")["mcpServers"]["db"],
        json!({"type": "stdio", "command": "api-db"})
    );
    assert!(member.has(".teamai/docs/api/a.md"));
    member
        .run(&["why", "mcp.db"])
        .ok()
        .says("✖ mcp/mcp.yaml:1:11: mcp/api/mcp.yaml:1:11 replaces it");

    member.run(&["roles", "set", "web"]).ok().says("You swap 1:  mcp.db");
    member.pull();
    assert_eq!(member.json(".claude.json")["mcpServers"]["db"]["command"], "root-db");
    assert!(!member.has(".teamai/docs/api") && member.has(".teamai/docs/misc/b.md"));
}

#[test]
fn a_clash_holds_its_kind_and_the_rest_goes_on() {
    let team = team();
    team.write("skills/web/migrate/SKILL.md", skill("migrate", "The web's.")).push();
    let member = joined(&team, &["--role", "api"]);
    let chosen = member.run(&["roles", "set", "api", "--add", "web"]).ok();
    chosen
        .says("skills/api/migrate: skill.migrate is also defined at skills/web/migrate")
        .omits("You lose");

    team.write("rules/new.md", "New.\n").push();
    member.run(&["pull"]).exits(1).says("skills/web/migrate");
    assert_eq!(names(&member, "skills"), "migrate review");
    assert!(member.read(".claude/skills/migrate/SKILL.md").contains("api/migrate"));
    assert!(member.has(".claude/rules/new.md"));
    member.run(&["why", "migrate"]).ok().says("skill.migrate is held by a clash");
    member.run(&["list", "skills"]).exits(1).says("skill.migrate  [api]     held");
}

#[test]
fn a_file_that_cannot_be_read_is_not_listed_as_empty() {
    let team = team();
    let member = joined(&team, &["--role", "api"]);
    for path in ["manifest/roles.yaml", "manifest/projects.yaml", "tags.yaml"] {
        team.write(path, "a: [\n");
    }
    team.push();
    member.run(&["pull"]).exits(1);
    assert_eq!(names(&member, "skills"), "migrate review");
    for command in ["roles", "projects", "tags"] {
        member.run(&[command]).exits(1).says(&format!("{command}.yaml:")).omits("The team has no");
    }
    member.run(&["tags", "subscribe", "ops"]).exits(1).says("tags.yaml:");
}

#[test]
fn a_choice_keeps_the_rest_of_the_config_and_a_dry_run_saves_none() {
    let team = team();
    with_atlas(&team).push();
    let member = joined(&team, &["--role", "api"]);
    member.append(".teamai/config.yaml", "# mine\nai: {x: 1}\n");
    let choices: [(&[&str], _, _); 4] = [
        (&["projects", "set", "atlas"], "gained", "skill.tiles"),
        (&["tags", "subscribe", "ops"], "gained", "skill.oncall"),
        (&["skill", "exclude", "add", "review"], "lost", "skill.review"),
        (&["roles", "set", "web"], "lost", "skill.migrate"),
    ];
    for (command, key, first) in choices {
        let before = member.tree().delivered();
        let report = member.run(&[command, &["--dry-run", "--json"]].concat()).ok().json();
        assert_eq!((&report[key][0], &report["saved"]), (&json!(first), &json!(false)));
        assert_same(&before, &member.tree().delivered(), command[0]);
        assert_eq!(member.run(&[command, &["--json"]].concat()).ok().json()[key], report[key]);
    }
    assert!(member.read(".teamai/config.yaml").contains("# mine\nai: {x: 1}\n"));
}

#[test]
fn why_takes_an_address_a_name_or_a_path() {
    let team = team();
    let member = joined(&team, &["--role", "api"]);
    for subject in [
        "skill.migrate",
        "migrate",
        "~/.claude/skills/migrate/SKILL.md",
        "skills/api/migrate/SKILL.md",
    ] {
        member.run(&["why", subject]).ok().says("✔ skills/api/migrate: you have role api");
    }
    member.run(&["why", "style"]).ok().says("it takes role web or tag design");
    member.run(&["why", "oncall"]).ok().says("a root skill needs a subscription to tag ops");
    member.run(&["why", "skill.migrat"]).exits(1).says("Did you mean `skill.migrate`?");
    member.write(".claude/skills/mine/SKILL.md", "Mine.\n");
    member.run(&["why", "mine"]).ok().says("~/.claude/skills/mine is yours");

    let report = member.run(&["why", "rule.errors", "--json"]).ok().json();
    assert_eq!(
        report["resources"][0]["definitions"][0]["because"],
        "rules/api/errors.md replaces it"
    );
}

#[test]
fn the_graph_marks_what_the_member_lacks() {
    let team = team();
    team.write("rules/say \"hi\".md", "Hi.\n").push();
    let member = joined(&team, &["--role", "api"]);
    let graph = member.run(&["graph", "--json"]).ok().json();
    let node = |label: &str| {
        graph["nodes"].as_array().unwrap().iter().find(|node| node["label"] == label).unwrap()
    };
    let edge = json!({"from": node("rule.api/errors")["id"], "to": node("rule.errors")["id"], "kind": "overrides"});
    assert!(graph["edges"].as_array().unwrap().contains(&edge));

    let dot = member.run(&["graph"]).ok();
    dot.says("[label=\"role web\", style=dashed]")
        .says("[label=\"role api\"]")
        .says(r#"rule.say \"hi\""#);
    let mermaid = member.run(&["graph", "--format", "mermaid"]).ok();
    mermaid.says("[\"skill.style\"]:::inactive").says("rule.say #34;hi#34;");
}
