//! From a member's tools back to the team.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Member, Output, Team, skill};

const RULE: &str = "---\n# Only code.\npaths: [\"src/**\"]\nowner: web\n---\n\nRule one.\n\nRule two.\n\nRule three.\n";
const AGENT: &str = "# Ask before changing.
name: lint
description: Lints the code
model: strong
tools: [Read, Grep] # enough
instructions: |
  Agent one.

  Agent two.

  Agent three.
";
const ROLES: &str = "roles:
  - { id: back, resources: { skills: [common, back], knowledge: [back], agents: [back] } }
  - { id: front, resources: { skills: [front], knowledge: [front] } }
";

fn team() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "Skill one.\n\nSkill two.\n\nSkill three.")),
        ("skills/deploy/notes.txt", "Notes.\n"),
        ("rules/style.md", RULE),
        ("agents/lint.yaml", AGENT),
        ("models/aliases.yaml", "aliases: { strong: { claude: opus, codex: big } }\n"),
    ])
}

/// The remote is no forge, so the branch is pushed and no pull request is opened.
pub(crate) fn push(member: &Member, flags: &[&str]) -> Output {
    member.run(&[&["push", "--all"], flags].concat())
}

pub(crate) fn branches(team: &Team) -> Vec<String> {
    let listed =
        team.git(&["ls-remote", team.remote.to_str().unwrap(), "refs/heads/teamai/push/*"]);
    listed.lines().map(|line| line.split_once('\t').unwrap().1.to_owned()).collect()
}

/// Squashes the one pushed branch into `main`, and returns the files that it changed.
pub(crate) fn merge(team: &Team) -> Vec<String> {
    let (remote, branches) = (team.remote.to_str().unwrap(), branches(team));
    assert_eq!(branches.len(), 1);
    team.git(&["fetch", "--quiet", remote, &branches[0]]);
    team.git(&["merge", "--quiet", "--squash", "FETCH_HEAD"]);
    let changed = team.git(&["diff", "--cached", "--name-only"]);
    team.push();
    team.git(&["push", "--quiet", remote, "--delete", &branches[0]]);
    changed.lines().map(str::to_owned).collect()
}

pub(crate) fn theirs(team: &Team, path: &str) -> String {
    std::fs::read_to_string(team.work.join(path)).unwrap()
}

pub(crate) fn edit(member: &Member, path: &str, old: &str, new: &str) {
    let text = member.read(path);
    assert!(text.contains(old), "no {old:?} in {text}");
    member.write(path, text.replacen(old, new, 1));
}

fn ends_clean(member: &Member) {
    member.pull();
    assert_eq!(member.changes(), [""; 0]);
    push(member, &[]).ok().says("Nothing to push");
}

#[test]
fn a_skills_added_deleted_and_executable_files_travel_and_a_second_push_updates() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    let folder = "~/.claude/skills/deploy";
    member.write(&format!("{folder}/bin/run.sh"), "#!/bin/sh\n");
    std::fs::set_permissions(
        member.path(&format!("{folder}/bin/run.sh")),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    member.write(&format!("{folder}/__pycache__/a.pyc"), "x");
    member.run(&["push"]).exits(2).says("bin/run.sh").says("--all");
    member.run(&["push", "--dry-run"]).ok();
    assert!(branches(&team).is_empty());

    push(&member, &[]).exits(1);
    std::fs::remove_file(member.path(&format!("{folder}/notes.txt"))).unwrap();
    push(&member, &["--skill", member.path(folder).to_str().unwrap()]);
    assert_eq!(
        merge(&team),
        ["skills/deploy/CONTRIBUTORS", "skills/deploy/bin/run.sh", "skills/deploy/notes.txt"]
    );
    assert!(team.git(&["ls-files", "--stage", "skills/deploy/bin"]).starts_with("100755"));
    assert_eq!(theirs(&team, "skills/deploy/CONTRIBUTORS"), "ana\n");
    ends_clean(&member);
}

#[test]
fn edits_in_two_tools_are_merged_or_the_member_chooses() {
    let team = team();
    let member = team.member(&["claude", "cursor"]).joined();
    let (claude, cursor) = ("~/.claude/rules/style.md", "~/.cursor/rules/style.mdc");
    edit(&member, claude, "one", "1");
    edit(&member, cursor, "three", "3");
    push(&member, &[]);
    merge(&team);
    assert_eq!(theirs(&team, "rules/style.md"), RULE.replace("one", "1").replace("three", "3"));
    ends_clean(&member);

    edit(&member, claude, "two", "deux");
    edit(&member, cursor, "two", "zwei");
    edit(&member, cursor, "src/**", "lib/**");
    push(&member, &[]).exits(2).says("--from TOOL");
    push(&member, &["--from", "cursor"]).says("only its body is pushed");
    merge(&team);
    assert!(
        theirs(&team, "rules/style.md").contains("zwei")
            && theirs(&team, "rules/style.md").contains("src/**")
    );
    member.pull();
    assert!(member.read(claude).contains("deux") && member.read(cursor).contains("lib/**"));
}

#[test]
fn a_conflict_with_a_teammate_is_named_and_the_rest_is_pushed() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    edit(&member, "~/.claude/rules/style.md", "two", "mine");
    edit(&member, "~/.claude/agents/lint.md", "two", "mine");
    team.write("rules/style.md", RULE.replace("two", "theirs")).push();
    push(&member, &[]).exits(1).says("rule.style is not pushed: you and the team both");
    assert_eq!(merge(&team), ["agents/lint.yaml"]);
}

#[test]
fn new_resources_are_placed_by_role_and_filled_in() {
    let team = Team::with(&[
        ("manifest/roles.yaml", ROLES),
        ("skills/front/taken/SKILL.md", &skill("taken", "Theirs.")),
        ("skills/.removed", "gone\n"),
    ]);
    let member = team.member(&["claude", "cursor"]);
    member.join(&["--role", "back"]).ok();
    for name in ["pg", "taken", "gone", "secret", "scratch-workspace", "teamai"] {
        member.write(&format!("~/.claude/skills/{name}/SKILL.md"), "# Tune Postgres queries\n");
    }
    member.write("~/.teamai/pushignore", "secret\n");
    member.write("~/.claude/rules/logs.md", "Log once.\n");
    member.write("~/.cursor/rules/private.mdc", "---\nalwaysApply: true\n---\nMine.\n");
    member.write("~/.claude/agents/db.md", "---\nname: DB Expert\ndescription: Use when: SQL is slow\ntools: Read, Bash\nmodel: opus\n---\n\nExplain the plan.\n");

    push(&member, &[]).exits(2).says("new skills could go to common, back");
    push(&member, &["--role", "bak"]).exits(1).says("Did you mean `back`?");
    push(&member, &["--shared", "--role", "back"]).exits(1);
    push(&member, &["skill.pg", "--shared", "--dry-run"]).ok().says("a root skill needs a tag");
    push(&member, &["--role", "back"]).says("skill.taken: yours is not pushed");
    assert_eq!(
        merge(&team),
        [
            "agents/back/db.yaml",
            "rules/back/logs.md",
            "skills/back/pg/CONTRIBUTORS",
            "skills/back/pg/SKILL.md"
        ]
    );
    assert!(
        theirs(&team, "skills/back/pg/SKILL.md")
            .starts_with("---\nname: pg\ndescription: Tune Postgres queries\n---\n")
    );
    let agent: serde_json::Value =
        serde_yaml::from_str(&theirs(&team, "agents/back/db.yaml")).unwrap();
    assert_eq!(
        agent,
        serde_json::json!({"name": "db", "description": "Use when: SQL is slow", "tools": ["Read", "Bash"],
            "model": "opus", "instructions": "Explain the plan.\n"})
    );
    assert_eq!(member.read("~/.claude/skills/pg/SKILL.md"), "# Tune Postgres queries\n");
    ends_clean(&member);

    // They were the member's first, so they stay when teamai goes.
    member.run(&["uninstall", "--force"]).ok();
    assert!(member.has("~/.claude/skills/pg/SKILL.md") && member.has("~/.claude/agents/db.md"));
}

#[test]
fn drafts_travel_and_a_credential_stops_the_push() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    member.run(&["env", "add", "REGION", "north"]).ok();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    edit(&member, "~/.claude/rules/style.md", "two", &token);
    assert_ne!(push(&member, &[]).says("rules/style.md").omits(&token).code, 0);
    assert!(branches(&team).is_empty());

    edit(&member, "~/.claude/rules/style.md", &token, "two");
    push(&member, &[]);
    assert_eq!(merge(&team), ["env/env.yaml"]);
    ends_clean(&member);
}
