//! `remove`, and the commands that change roles, projects and tags.

use serde_json::{Value, json};

use crate::offers::{branches, merge, on_branch, propose};
use crate::support::{Team, skill};

const ROLES: &str = "# Who gets what\nversion: 1\nroles:\n  # The apps\n  - id: mobile\n    resources:\n      knowledge: [base, mobile] # keep base\n      skills: [base, mobile]\n      env: [mobile]\n  - id: web\n    resources: {knowledge: [web], skills: [web], mcp: [web]}\n";
const AGENT: &str = "name: triage\ndescription: Sorts crashes\ninstructions: Sort them.\n";

fn yaml(team: &Team, path: &str) -> Value {
    serde_yaml::from_str(&on_branch(team, path)).unwrap()
}

fn changed(team: &Team) -> String {
    let tip = branches(team).pop().unwrap();
    team.git(&["diff", "--name-status", "--no-renames", &format!("origin/main...origin/{tip}")])
}

#[test]
fn remove_proposes_deletions_and_tombstones_and_keeps_an_edited_copy() {
    let team = Team::with(&[
        ("skills/old/SKILL.md", &skill("old", "Old.")),
        ("skills/old/notes/a.md", "A.\n"),
        ("skills/older/SKILL.md", &skill("older", "Older.")),
        ("skills/.removed", "zebra\r\nancient\r\n"),
        ("tags.yaml", "# Tags\nskills:\n  old: [a]\n  older: [b]\n"),
    ]);
    let member = team.member(&["claude", "codebuddy"]).joined();
    member.append("~/.codebuddy/skills/old/SKILL.md", "Mine.\n");
    member.run(&["remove", "skills", "old", "--dry-run"]).ok().says("- skills/old/SKILL.md");
    member.run(&["remove", "skills", "old"]).exits(2).says("--force");
    member.run(&["remove", "skills", "olds", "--force"]).exits(1).says("Did you mean `old`?");
    assert!(branches(&team).is_empty() && member.has("~/.claude/skills/old/SKILL.md"));

    propose(&member, "remove skills old nowhere --force").says("no skill.nowhere");
    assert!(!member.has("~/.claude/skills/old") && member.has("~/.claude/skills/older"));
    assert!(member.read("~/.codebuddy/skills/old/SKILL.md").ends_with("Mine.\n"));
    assert_eq!(on_branch(&team, "skills/.removed"), "ancient\nold\nzebra");
    assert_eq!(on_branch(&team, "tags.yaml"), "# Tags\nskills:\n  older: [b]");
    // The offer is unchanged, but the copy that the pull brought back still needs a yes.
    member.pull();
    member.run(&["remove", "skills", "old"]).exits(2);

    let report = propose(&member, "remove skills older --force --json").json();
    assert_eq!(report["local"]["changes"][0]["resource"], "skill.older");
    assert_eq!(branches(&team), [report["branch"].as_str().unwrap()]);
    assert_eq!(on_branch(&team, "skills/.removed"), "ancient\nold\nolder\nzebra");
    assert_eq!(changed(&team).matches("D\t").count(), 3);
    merge(&team);
    member.pull();
    member.run(&["validate", "--repo", team.work.to_str().unwrap()]).ok();
    assert!(!member.has("~/.claude/skills/old") && member.has("~/.codebuddy/skills/old/SKILL.md"));
}

#[test]
fn an_enforced_rule_and_an_ambiguous_name_are_refused() {
    let team = Team::with(&[
        ("rules/web/safe.md", "Safe.\n"),
        ("rules/style.md", "Root.\n"),
        ("rules/web/style.md", "Web.\n"),
    ]);
    team.settings("sharing: {rules: {enforced: [safe]}}\n").push();
    let member = team.member(&["claude"]).joined();
    member.run(&["remove", "rules", "web/style", "safe", "--force"]).exits(2).says("enforces");
    member.run(&["remove", "rules", "style", "--force"]).exits(2).says("style --shared, web/style");
    assert!(branches(&team).is_empty());
    assert_eq!(member.changes(), [""; 0]);
    propose(&member, "remove rules style.md --shared --force");
    assert_eq!(changed(&team), "A\trules/.removed\nD\trules/style.md");
}

#[test]
fn a_namespace_picks_the_server_agent_or_command_and_the_others_stay() {
    let servers = "# Ours\nservers:\n  - {name: db, transport: stdio, command: db}\n  - {name: fmt, transport: stdio, command: fmt} # stays\n";
    let team = Team::with(&[
        ("manifest/roles.yaml", ROLES),
        ("manifest/projects.yaml", "projects: [{id: atlas, resources: {mcp: [web]}}]\n"),
        ("mcp/mcp.yaml", servers),
        ("mcp/web/mcp.yaml", servers),
        ("agents/mobile/triage.yaml", AGENT),
        ("agents/mobile/triage.md", "Older.\n"),
        ("agents/broken.yaml", "name: [\n"),
        ("commands/ship.md", "Ship it.\n"),
    ]);
    let member = team.member(&["claude"]);
    member.join(&["--role", "mobile"]);
    member.run(&["remove", "mcp", "db", "--force"]).exits(2).says("web/db");
    member.run(&["remove", "mcp", "db", "--project", "atlass"]).exits(1).says("`atlas`");
    propose(&member, "remove mcp db --project atlas --force");
    assert_eq!(changed(&team), "M\tmcp/web/mcp.yaml");
    assert!(on_branch(&team, "mcp/web/mcp.yaml").starts_with("# Ours\nservers:\n  - {name: fmt"));
    assert!(member.json("~/.claude.json")["mcpServers"]["db"].is_object());
    member.run(&["remove", "mcp", "db", "--role", "web", "--force"]).ok().says("Already proposed");
    merge(&team);

    propose(&member, "remove mcp db --force");
    assert_eq!(on_branch(&team, "mcp/.removed"), "db");
    assert!(member.json("~/.claude.json")["mcpServers"]["db"].is_null());
    merge(&team);
    propose(&member, "remove agents triage broken --force");
    assert_eq!(on_branch(&team, "agents/.removed"), "broken\nmobile/triage");
    assert_eq!(changed(&team).matches("D\t").count(), 3);
    merge(&team);
    propose(&member, "remove commands ship --force");
    assert_eq!(changed(&team), "D\tcommands/ship.md");
    assert!(!member.has("~/.claude/commands/ship.md"));
}

#[test]
fn edits_of_a_manifest_add_up_in_one_checked_pull_request() {
    let team = Team::with(&[("rules/common/a.md", "A.\n"), ("rules/web/b.md", "B.\n")]);
    let member = team.member(&[]).joined();
    member.run(&["roles", "init"]).exits(2).says("--yes");
    propose(&member, "roles init --yes");
    merge(&team);
    member.run(&["roles", "init", "--yes"]).exits(2).says("exists already");

    propose(&member, "roles add ops --namespaces common");
    propose(&member, "roles remove web");
    assert_eq!(yaml(&team, "manifest/roles.yaml")["roles"][0]["id"], "ops");
    assert_eq!(branches(&team).len(), 2, "the merged one, and one for both edits");
    member.run(&["roles", "remove", "web"]).ok().says("Already proposed");
    member
        .run(&["roles", "add", "up", "--namespaces", "../x"])
        .exits(2)
        .says("cannot be a namespace");
    member.run(&["projects", "add", "a b", "--namespaces", "x"]).exits(2).says("not a valid id");

    merge(&team);
    team.write("manifest/roles.yaml", "version: 1\nroles: [\n").push();
    member.run(&["roles", "add", "a", "--namespaces", "a"]).exits(2).says("manifest/roles.yaml:");
}

#[test]
fn tags_are_drafted_and_nothing_is_sent() {
    let team = Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "Go.")),
        ("rules/web/style.md", "Style.\n"),
        ("tags.yaml", "# Ours\nrules:\n  web/style.md: [web, css] # both\n"),
    ]);
    let member = team.member(&[]).joined();
    member.run(&["tags", "add", "skills", "deplyo", "ops"]).exits(1).says("`deploy`");
    member.run(&["tags", "add", "skills", "deploy", "ops", "--dry-run"]).ok();
    member.run(&["drafts"]).ok().says("no drafts");
    member.run(&["tags", "add", "skills", "deploy", "ops,ops", "no"]).ok().says("your draft");
    member.run(&["tags", "remove", "rules", "web/style", "css"]).ok();
    let drafts = member.run(&["drafts"]).ok().says("+  web/style.md: [web] # both").says("\"no\"");
    assert_eq!(drafts.stdout.matches("ops").count(), 1);
    member.run(&["tags", "remove", "skills", "deploy", "ops", "no"]).ok();
    member.run(&["drafts"]).ok().omits("deploy");
    assert!(branches(&team).is_empty());
}

#[test]
fn the_roster_follows_a_members_choice_and_has_no_ci_runner() {
    let projects = "projects: [{id: atlas, resources: {}}, {id: beacon, resources: {}}]\n";
    let team = Team::with(&[("manifest/roles.yaml", ROLES), ("manifest/projects.yaml", projects)]);
    let member = team.member(&[]);
    member.join(&["--role", "web", "--project", "atlas"]).ok();
    team.member(&[]).with("USER", "builder").with("CI", "true").join(&["--role", "web"]).ok();
    let roster = || {
        let all = member.run(&["members", "--json"]).ok().json()["members"].take();
        json!([all.as_array().unwrap().len(), all[0]["roles"], all[0]["projects"]])
    };
    member.run(&["roles", "set", "mobile", "--add", "web"]).ok();
    member.run(&["projects", "set", "beacon"]).ok();
    assert_eq!(roster(), json!([1, ["mobile", "web"], ["beacon"]]));

    member.write(
        "~/.teamai/config.yaml",
        member.read("~/.teamai/config.yaml").replace("beacon", "atlas"),
    );
    member.pull();
    assert_eq!(roster()[2], json!(["atlas"]));

    // Their other machine has another role, and the two do not take turns to say so.
    let other = team.member(&[]);
    other.join(&["--role", "web"]).ok();
    member.pull();
    assert_eq!(roster()[1], json!(["web"]));
}

#[test]
fn members_come_from_the_roster_and_assigned_roles_win() {
    let team = Team::with(&[
        ("manifest/roles.yaml", ROLES),
        ("manifest/projects.yaml", "projects: [{id: atlas, resources: {}}]\n"),
    ]);
    let member = team.member(&[]);
    member.join(&["--role", "web"]).ok();
    member.run(&["projects", "members", "atlas"]).ok().says("No one is registered for atlas");
    team.member(&[]).with("USER", "bo").join(&["--role", "mobile", "--project", "atlas"]).ok();
    member.run(&["members"]).ok().says("* ana").says("mobile");
    member.run(&["projects", "members", "atlas"]).ok().says("bo").omits("ana");
    member.run(&["projects", "members", "atlass"]).exits(1).says("`atlas`");

    team.write("manifest/members.yaml", "version: 1\nmembers: {bo: [web]}\n").push();
    let report = member.run(&["members", "list", "--json"]).ok().json();
    let roles = [0, 1].map(|at| report["members"][at]["roles"].clone());
    assert_eq!(roles, [json!([]), json!(["web"])]);

    let remote = team.remote.to_str().unwrap();
    team.git(&["fetch", "--quiet", remote, "teamai-reports"]);
    team.git(&["checkout", "--quiet", "FETCH_HEAD"]);
    team.write("members/cy.yaml", "role: web\n").write("members/di.yaml", "role: [\n");
    team.git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "By hand"]);
    team.git(&["push", "--quiet", remote, "HEAD:teamai-reports"]);
    member.run(&["members"]).exits(1).says("members/di.yaml").says("cy");
}
