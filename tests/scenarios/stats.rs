//! Which of the team's resources are used: what hooks record, what is published, and `stats`.

use serde_json::{Value, json};

use crate::credit::{commits, fire, published, tool};
use crate::support::{Member, Team, skill};

fn team() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "Ship.")),
        ("skills/triage/SKILL.md", &skill("triage", "Sort.")),
        ("skills/forgotten/SKILL.md", &skill("forgotten", "Idle.")),
        ("commands/ship.md", "---\ndescription: Ship\n---\nShip it.\n"),
        ("agents/reviewer.yaml", "name: reviewer\ndescription: d\ninstructions: Look closely.\n"),
        ("mcp/mcp.yaml", "servers: [{name: issue-db, transport: stdio, command: 'true'}]\n"),
        ("rules/style.md", "Be brief.\n"),
    ])
}

fn start(member: &Member, name: &str) {
    tool(member, "claude", "s1", "Skill", json!({"skill": name, "args": "PRIVATE"}));
}

/// Each resource with a use, as `address uses/members/mine`.
fn used(member: &Member) -> Vec<String> {
    let report = member.run(&["stats", "--json"]).ok().json();
    let used = report["resources"].as_array().unwrap().iter().filter(|one| one["uses"] != 0);
    let line = |one: &Value| {
        let name = one["resource"].as_str().unwrap();
        format!("{name} {}/{}/{}", one["uses"], one["members"], one["my_uses"])
    };
    used.map(line).collect()
}

#[test]
fn each_way_to_use_a_resource_counts_and_only_the_teams_names_are_published() {
    let team = team();
    let member = team.member(&["claude", "codex"]).joined();
    let prompt = |id, text: &str| fire(&member, id, "prompt-submit", "s2", json!({"prompt": text}));
    start(&member, "deploy");
    start(&member, "my-own");
    prompt("claude", "/ship PRIVATE");
    prompt("claude", "/etc/PRIVATE is broken, not /deploy");
    prompt("codex", "PRIVATE, with $deploy.");
    tool(&member, "claude", "s1", "Agent", json!({"subagent_type": "reviewer"}));
    tool(&member, "codex", "s3", "mcp__issue_db__find", json!({}));
    tool(&member, "codex", "s3", "mcp__mine__find", json!({}));
    // Two parts of one file are one use, and Claude Code reads a skill only to edit it.
    for command in
        ["sed -n 1,9p ~/.agents/skills/triage/SKILL.md", "tail .agents/skills/triage/SKILL.md"]
    {
        tool(&member, "codex", "s3", "Bash", json!({"command": command}));
    }
    let file = member.path("~/.claude/skills/forgotten/SKILL.md");
    tool(&member, "claude", "s1", "Read", json!({"file_path": file}));
    assert!(!member.read(".teamai/credit/uses.jsonl").contains("PRIVATE"));

    let expected = [
        "skill.deploy 2/1/2",
        "mcp.issue-db 1/1/1",
        "skill.triage 1/1/1",
        "command.ship 1/1/1",
        "agent.reviewer 1/1/1",
    ];
    assert_eq!(used(&member), expected);
    member.pull();
    assert_eq!(used(&member), expected);
    let file = published(&team, "stats/ana.yaml");
    assert_eq!((&file["username"], &file["skills"]["deploy"]["count"]), (&json!("ana"), &json!(2)));
    assert!(["my-own", "mine", "home", "s1"].iter().all(|own| !file.to_string().contains(own)));

    let before = commits(&team);
    start(&member, "deploy");
    member.pull();
    assert_eq!(commits(&team), before, "uses alone wait for some hours");
    assert_eq!(used(&member)[0], "skill.deploy 3/1/3");
}

#[test]
fn a_lead_sees_what_is_used_what_never_is_and_what_cannot_be_known() {
    let team = team();
    let lead = team.member(&["claude"]).joined();
    lead.run(&["stats"]).ok().says("too early").omits("Never used");
    let old = "username: kai\nskills:\n  triage: {count: 4, lastUsed: 2020-01-02T03:04:05.000Z}\n  own: {count: 9}\n";
    team.write("stats/kai.yaml", old).write("stats/broken.yaml", "skills: [").push();
    let other = team.member(&["claude"]).with("USER", "bo").joined();
    team.member(&["claude"]).with("USER", "cy").joined();
    start(&other, "deploy");
    other.pull();
    start(&lead, "deploy");

    assert_eq!(used(&lead), ["skill.triage 4/1/0", "skill.deploy 2/2/1"]);
    let shown = lead.run(&["stats"]).ok().says("Used: 2 of 6 (counts from 3 of 4 members)");
    let shown = shown.says("2020-01-02 (").says("Never used, as far as reported: 4");
    let shown = shown.says("skill.forgotten").says("1 member has reported nothing").says("rules");
    shown.says("stats/broken.yaml").omits("skill.own");
}

#[test]
fn either_switch_keeps_uses_on_the_machine_for_good() {
    for by_team in [true, false] {
        let team = team();
        let member = team.member(&["claude"]).joined();
        let config = member.read(".teamai/config.yaml");
        match by_team {
            true => team.settings("usageReport: false\n").push(),
            false => member.append(".teamai/config.yaml", "usageReportEnabled: false\n"),
        }
        let before = commits(&team);
        start(&member, "deploy");
        member.pull();
        member.run(&["stats"]).ok().says("usageReport");

        team.settings("").push();
        member.write(".teamai/config.yaml", config);
        std::fs::remove_file(member.path(".teamai/credit/uses-sent")).unwrap();
        member.pull();
        assert_eq!(commits(&team), before);
        assert_eq!(used(&member), ["skill.deploy 1/1/1"]);
    }
}

#[test]
fn settings_that_cannot_be_read_publish_nothing() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    team.settings("usageReport: false\nreviewers: [\n").push();
    let before = commits(&team);
    start(&member, "deploy");
    member.run(&["pull"]).exits(1);
    assert_eq!(commits(&team), before);
}

#[test]
fn a_use_goes_to_the_scope_that_delivers_the_resource() {
    let (project, own) = (team(), team());
    own.write("skills/notes/SKILL.md", skill("notes", "Note.")).push();
    let home = project.member(&["claude"]);
    home.run(&["init", own.remote.to_str().unwrap(), "--scope", "user"]).ok();
    let inside = home.in_project("app").joined();
    start(&inside, "deploy");
    start(&inside, "notes");
    assert_eq!(used(&inside), ["skill.deploy 1/1/1"]);
    assert_eq!(used(&home), ["skill.notes 1/1/1"]);
}
