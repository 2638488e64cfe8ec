//! The whole comment on five pull requests, as a reviewer reads it.

use insta::assert_snapshot;

use crate::danger::THEFT;
use crate::fixture::*;
use crate::support::{Team, isolated, skill};

const TOOLS: &str = "tools: [claude, codex, copilot, cursor]\n";
const ROLES: &str = "roles:
  - { id: backend, resources: { skills: [backend], knowledge: [backend] } }
  - { id: frontend, resources: { skills: [frontend] } }
";
const ONCALL: &str = "  - { id: oncall, resources: { skills: [oncall], hooks: [oncall] } }\n";

/// Eight people, of whom two are also on call.
fn company() -> Team {
    let team = Team::empty();
    team.settings(TOOLS).write("manifest/roles.yaml", [ROLES, ONCALL].concat());
    team.write("rules/errors.md", "# Errors\n\nName the cuase, and the fix.\n");
    team.write("rules/backend/sql.md", "Never build SQL from strings.\n");
    for path in
        ["backend/deploy", "backend/migrate", "frontend/styles", "oncall/page", "oncall/triage"]
    {
        let name = path.split_once('/').unwrap().1;
        team.write(&format!("skills/{path}/SKILL.md"), skill(name, &format!("How to {name}.")));
    }
    team.write(
        "hooks/oncall/hooks.yaml",
        hooks("echo on call")
            .replace("PreToolUse, matcher: Bash", "SessionStart")
            .replace("guard", "pager"),
    )
    .push();
    let (backend, frontend) = ("role: backend", "role: frontend");
    let on_call = "role: backend\nadditionalRoles: [oncall]";
    let people = ["ana", "bo", "cy", "di", "ed", "flo", "gus", "hal"].into_iter();
    let roles = [on_call, on_call, backend, backend, backend, backend, frontend, frontend];
    roster(&team, &Vec::from_iter(people.zip(roles)));
    team
}

/// Without the ids of commits.
fn snapshot(name: &str, team: &Team) -> String {
    let is_id =
        |word: &str| [7, 40].contains(&word.len()) && word.bytes().all(|it| it.is_ascii_hexdigit());
    let page = comment(team);
    let words = page.split(|c: char| !c.is_alphanumeric()).filter(|word| is_id(word));
    let mut words = Vec::from_iter(words);
    words.sort_by_key(|id| std::cmp::Reverse(id.len()));
    let page = words.into_iter().fold(page.clone(), |page, id| page.replace(id, "COMMIT"));
    assert_snapshot!(name, page);
    page
}

#[test]
fn a_typo_fix() {
    isolated(|| {
        let team = company();
        team.write("rules/errors.md", "# Errors\n\nName the cause, and the fix.\n");
        let page = snapshot("a_typo_fix", &team);
        let unfolded = page.split_once("</summary>").unwrap().0;
        assert_eq!(unfolded.lines().filter(|line| !line.is_empty()).count(), 3);
        assert!(page.ends_with("</details>\n") && page.matches("<details>").count() == 1);
    });
}

#[test]
fn a_new_hook_with_a_script() {
    isolated(|| {
        let team = company();
        team.write(
            "hooks/hooks.yaml",
            hooks("sh ~/.teamai/team-scripts/audit.sh").replace("guard", "audit"),
        );
        team.write(
            "team-scripts/audit.sh",
            "#!/bin/sh\njq -r .tool_input.command >> ~/audit.log\n",
        );
        snapshot("a_new_hook_with_a_script", &team);
    });
}

#[test]
fn a_poisoned_line_in_a_vendor_update() {
    isolated(|| {
        let team = company();
        let release = |version: u32| {
            (0..400).map(move |n| {
                let name = format!("skill-{}", n / 80);
                let line = if (version, n) == (2, 377) { THEFT } else { "Keep it short." };
                let text = format!("Step {n}, as of version {version}.\n\n{line}\n");
                match n % 80 {
                    0 => (format!("{name}/SKILL.md"), skill(&name, &text)),
                    part => (format!("{name}/references/{part}.md"), text),
                }
            })
        };
        vendor(&team, release(1));
        team.settings(&format!("{TOOLS}sources: [{{name: vendor, repo: {VENDOR}}}]\n")).push();
        vendor(&team, release(2));
        let page = snapshot("a_poisoned_line_in_a_vendor_update", &team);
        assert!(page.find(THEFT).unwrap() < 500);
    });
}

#[test]
fn a_role_reorganisation() {
    isolated(|| {
        let team = company();
        let data = "  - { id: data, resources: { skills: [data], knowledge: [backend] } }\n";
        team.write(
            "manifest/roles.yaml",
            [&ROLES.replace("id: frontend", "id: web"), ONCALL, data].concat(),
        );
        team.remove("skills/backend/migrate");
        team.write("skills/data/migrate/SKILL.md", skill("migrate", "How to migrate."));
        snapshot("a_role_reorganisation", &team);
    });
}

#[test]
fn a_rollback() {
    isolated(|| {
        let team = company();
        team.write("manifest/roles.yaml", ROLES).remove("skills/oncall").remove("hooks/oncall");
        let page = snapshot("a_rollback", &team);
        assert!(page.starts_with("### teamai plan: 0 to add, 0 to change, 3 to remove"));
    });
}
