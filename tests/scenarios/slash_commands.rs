//! Slash commands: one source, and each tool's own form.

use serde_json::json;

use crate::support::{Team, skill};

const FIX: &str = "---\ndescription: Fix an issue\nargument-hint: [issue] [area]\nallowed-tools: Bash(git diff *)\n---\nFix $0 in $1 ($ARGUMENTS).\n\nChanges: !`git diff`\n";

#[test]
fn a_command_arrives_in_each_form_and_goes_again() {
    let team = Team::with(&[("commands/fix.md", FIX)]);
    let member = team.member(&["codex", "gemini"]);
    member.join(&["--dry-run"]).ok().says("has no place for `argument-hint`, `allowed-tools`");
    member.join(&[]).ok();
    assert!(member.has("~/.codex/skills/fix") && member.has("~/.gemini/commands/fix.toml"));
    member.run(&["list", "commands"]).ok().says("command.fix").says("Fix an issue");
    member.run(&["why", "command.fix"]).ok().says("fix.toml");

    team.remove("commands").push();
    member.pull();
    assert!(!member.has("~/.codex/skills/fix") && !member.has("~/.gemini/commands"));
}

#[test]
fn a_namespace_replaces_the_root_and_a_broken_file_holds_its_copy() {
    let team = Team::with(&[
        ("manifest/roles.yaml", "roles:\n- {id: web, resources: {commands: [web]}}\n"),
        ("commands/ship.md", "Ship all.\n"),
        ("commands/web/ship.md", "Ship the site.\n"),
        ("commands/api/seed.md", "Seed.\n"),
    ]);
    let member = team.member(&["claude"]);
    member.join(&["--role", "web"]).ok();
    assert!(!member.has("~/.claude/commands/seed.md"));
    team.write("commands/web/ship.md", "---\nallowed-tool: Bash\n---\nShip.\n").push();
    member
        .run(&["pull"])
        .exits(1)
        .says("commands/web/ship.md:2")
        .says("did you mean `allowed-tools`?");
    assert_eq!(member.read("~/.claude/commands/ship.md"), "Ship the site.\n");
}

#[test]
fn validate_says_that_a_skill_hides_a_command() {
    let own = skill("fix", "The skill.");
    let team = Team::with(&[("commands/fix.md", "Fix $1.\n"), ("skills/fix/SKILL.md", &own)]);
    let mut member = team.member(&[]);
    member.cwd = team.work.clone();
    member.run(&["validate"]).ok().says("hides command.fix").says("`$1` is the second argument");
}

#[test]
fn inline_shell_is_code_to_a_reviewer_and_prose_is_not() {
    let team = Team::with(&[("commands/old.md", "Look at !`git log`\n")]);
    team.write("commands/fix.md", FIX).write("commands/old.md", "Read !`git log`\n");
    let mut ci = team.member(&[]);
    ci.cwd = team.work.clone();
    let plan = ci.run(&["plan", "--base", "main", "--json"]).ok().json();
    let pick = |list: &str, key: &str| -> Vec<_> {
        plan[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row["resource"], row[key]]))
            .collect()
    };
    assert_eq!(
        pick("changes", "runs_code"),
        [json!(["command.fix", true]), json!(["command.old", false])]
    );
    assert_eq!(
        pick("risks", "kind"),
        [json!(["command.fix", "script"]), json!(["command.fix", "agent_tools"])]
    );
    assert_eq!(plan["risks"][0]["code"], "git diff");
}
