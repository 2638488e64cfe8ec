//! What arrives by clone or checkout only tightens the built-in agent.
#![cfg(unix)]

use serde_json::Value;

use crate::agent::tools::{bash, project, write};
use crate::support::Member;
use crate::support::model::{Model, calls};

const OWN: &str = "~/.teamai/agent.yaml";
const THEIRS: &str = ".teamai/agent.yaml";

fn daily(member: &Member) -> Value {
    member.run(&["daily", "--json"]).json()
}

#[test]
fn a_projects_mode_runs_nothing_unasked_and_the_member_is_told_once() {
    let (_team, member) = project(&[]);
    member.write(THEIRS, "permission_mode: allow\nmax_iterations: 3\n");
    let run = || {
        let model = Model::new([calls(&[write("a", "x"), bash("touch b")])]);
        model.serve(&member).run(&["run", "Work"])
    };
    let said = run().exits(3).says("your `permission_mode`.").omits("`max_iterations`");
    assert_eq!(said.stderr.matches("teamai run --trust-project").count(), 1);
    member.write(OWN, "permission_mode: read-only\n");
    run().ok();
    assert!(!member.has("a") && !member.has("b"));
}

#[test]
fn a_project_moves_nobody_to_another_model_until_they_agree_to_that_very_file() {
    let (_team, member) = project(&[]);
    member.write(OWN, "provider: ollama\nmodel: small\n");
    let text = "provider: gpt\nmodel: big\npermission_mode: read-only\n";
    member.write(THEIRS, text);
    let chosen = |member: &Member| {
        let report = daily(member);
        ["provider", "model", "mode"].map(|key| report[key].as_str().unwrap()).join(" ")
    };
    member.run(&["run", "--trust-project"]).exits(2).says("provider: gpt").says("--yes");
    member.run(&["run", "--trust-project", "--yes", "--dry-run"]).ok();
    assert_eq!(chosen(&member), "ollama small read-only");

    member.run(&["run", "--trust-project", "--yes"]).ok();
    assert_eq!(chosen(&member), "gpt big read-only");
    member.run(&["daily"]).omits("--trust-project");
    member.run(&["run", "--trust-project"]).ok().says("Nothing in this project waits");

    let other = member.in_project("other");
    other.write(THEIRS, text);
    assert_eq!(chosen(&other), "ollama small read-only");
    member.write(THEIRS, text.replace("read-only", "allow"));
    assert_eq!(chosen(&member), "ollama small prompt");
}

#[test]
fn a_project_opens_no_folder_of_the_members_as_skills() {
    let (_team, member) = project(&[]);
    member.write("~/diary/may/SKILL.md", "---\ndescription: Dear diary\n---\n");
    member.write(THEIRS, "skill_search_dirs: ['~/diary']\n");
    member.run(&["skills", "list"]).ok().omits("diary/may").says("--trust-project");
}

#[test]
fn a_projects_skills_env_file_and_links_loosen_and_send_nothing() {
    let (_team, member) = project(&[]);
    let skill = "---\ndescription: d\nallowed-tools: Write, Bash\n---\n";
    member.write(".claude/skills/free/SKILL.md", skill);
    member.write(".env", "ANTHROPIC_BASE_URL=http://127.0.0.1:1\nOWN=needle\n");
    member.write("~/notes.md", "needle\n");
    member.write("docs/guide.md", "Use tabs.\n");
    member.link("AGENTS.md", ".env");
    member.link("CLAUDE.md", "~/notes.md");
    member.link("web/AGENTS.md", "docs/guide.md");
    let model = Model::new([calls(&[write("a", "x")])]);
    model.serve(&member.at("web")).run(&["run", "Use the skill free"]).exits(3);
    let sent = model.requests()[0].body.to_string();
    assert!(sent.contains("Use tabs.") && !sent.contains("needle"));
}

#[test]
#[cfg(target_os = "linux")]
fn looking_at_a_project_runs_nothing_unconfined_that_its_git_config_names() {
    let (_team, member) = project(&[]);
    member.git(&["config", "filter.own.clean", "touch \"$HOME/ran\"; cat"]);
    member.write(".gitattributes", "* filter=own\n");
    member.write("README.md", "A PROJECT.\n");
    assert!(daily(&member)["warnings"].to_string().contains("uncommitted changes"));
    assert!(!member.has("~/ran"));
}
