//! Files and folders that several tools read, and plans for many tools.

use crate::contract::{all_tools, full_team};
use crate::required::{names, team};
use crate::support::{Member, Team, skill};

/// The folders that hold the skill, from the home.
fn copies(member: &Member, skill: &str) -> Vec<String> {
    let paths = member.tree().0.into_keys().filter(|p| p.ends_with(format!("{skill}/SKILL.md")));
    let folder = |path: std::path::PathBuf| {
        let inside = path.strip_prefix(&member.home).unwrap();
        inside.ancestors().nth(3).unwrap().to_str().unwrap().to_owned()
    };
    paths.map(folder).filter(|folder| !folder.starts_with(".teamai")).collect()
}

fn two_skills() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "One.\n\nTwo.\n\nThree.")),
        ("skills/review/SKILL.md", &skill("review", "Read it.")),
    ])
}

#[test]
fn uninstalling_one_tool_takes_shared_copies_out_of_its_folder_and_keeps_an_edited_one() {
    let team = two_skills();
    team.write("rules/a.md", "One.\n").push();
    let member = team.member(&["claude", "copilot"]).in_project("app").joined();
    assert_eq!(copies(&member, "review"), ["app/.claude"]);
    assert!(!member.has(".github/instructions"));
    member.append(".claude/skills/deploy/SKILL.md", "Mine.\n");

    member.run(&["uninstall", "--agent", "claude", "--force"]).ok();
    assert_eq!(copies(&member, "review"), ["app/.github"]);
    assert_eq!(copies(&member, "deploy"), ["app/.claude"]);
    assert!(member.has(".github/instructions/a.instructions.md") && !member.has(".claude/rules"));
    assert_eq!(member.changes(), ["keep skill.deploy edited"]);
}

#[test]
fn a_shared_file_stays_until_its_last_reader_goes() {
    let team = team();
    let tools = ["claude", "codebuddy", "workbuddy", "trae", "trae-cn", "amp", "zed", "kiro"];
    let member = team.member(&tools).in_project("app").joined();
    for (readers, files) in [
        (&tools[..3], &[".mcp.json", ".codebuddy/rules/plain.md"][..]),
        (&tools[3..5], &[".trae/mcp.json", ".trae/agents/lint.md", ".trae/skills/deploy"]),
        (&tools[5..7], &["AGENTS.md", ".agents/skills/deploy"]),
    ] {
        for reader in readers {
            assert!(files.iter().all(|file| member.has(file)), "before {reader} goes");
            member.run(&["uninstall", "--agent", reader, "--force"]).ok();
            assert_eq!(member.changes(), [""; 0], "after {reader} went");
        }
        assert!(files.iter().all(|file| !member.has(file)), "{files:?}");
    }
}

#[test]
fn creating_agents_md_names_the_tools_that_stop_reading_claude_md() {
    let team = team();
    let member = team.member(&["amp", "claude", "opencode", "pi"]).in_project("app");
    member.write("CLAUDE.md", "Ours.\n");
    let notice = "opencode, pi: stops reading CLAUDE.md once AGENTS.md is created";
    member.join(&["--dry-run"]).ok().says(notice);
    member.link("AGENTS.md", "CLAUDE.md");
    member.join(&[]).ok().omits("stops reading");
    assert!(member.read("CLAUDE.md").contains("Be brief."));
}

#[test]
fn a_server_for_one_tool_names_the_others_that_read_its_file() {
    let team = team();
    let server = "servers: [{name: fmt, transport: stdio, command: fmt, tools: [claude, trae]}]";
    team.write("mcp/mcp.yaml", server).push();
    let tools = ["claude", "codex", "copilot", "qoder", "trae", "trae-cn"];
    let member = team.member(&tools).in_project("app");
    let notice = "`tools:` leaves it out, but it loads the server from the shared";
    (member.join(&[]).ok())
        .says(&format!("mcp.fmt in copilot, qoder: {notice} .mcp.json"))
        .says(&format!("mcp.fmt in trae-cn: {notice} .trae/mcp.json"));
    assert_eq!(names(&member.json(".mcp.json")["mcpServers"]), ["fmt"]);
    assert!(!member.has(".codex/config.toml"));
}

#[test]
fn a_kind_that_a_tool_lacks_is_named_once_for_each_resource_and_tool() {
    let team = two_skills();
    let member = team.member(&["augment"]).joined();
    // It reaches no tool at all, so nothing is written.
    team.write("rules/a.md", "One.\n").push();
    let line = "rule.a in augment: gets only skills";
    member.run(&["plan"]).ok().says(line);
    member.pull().says(line);
    member.pull().omits("Skipped");
    member.run(&["plan"]).ok().omits("Skipped").says("Add -v");
    member.run(&["plan", "-v"]).ok().says(line);
    assert_eq!(member.plan()["notices"][0]["skipped"], true);

    team.write("rules/b.md", "Two.\n").push();
    member.pull().says("rule.b in augment").omits("rule.a");
    member.at(".factory");
    member.pull().says("2 rules in augment, factory");
}

#[test]
fn a_first_plan_for_every_tool_fits_on_two_screens_and_the_next_pull_is_one_line() {
    let team = full_team();
    let member = team.member(&all_tools());
    member.join(&["--no-apply"]).ok();
    let plan = member.run(&["plan"]).ok();
    assert!(plan.stdout.lines().count() <= 90, "{plan}");
    member.pull();
    let again = member.pull();
    assert_eq!(again.stdout.lines().count(), 1, "{again}");
}
