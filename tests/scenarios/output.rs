//! How a plan and the debug log read.

use crate::contract::{full_team, second_version};
use crate::support::{TOOLS, Team, skill};

#[test]
fn a_first_plan_and_an_update() {
    let team = full_team();
    let member = team.member(&["claude", "codex", "cursor"]);
    member.join(&["--no-apply"]).ok();
    insta::assert_snapshot!("first_plan", member.run(&["plan"]).ok());
    member.pull();
    member.run(&["plan"]).ok().omits("Notes").says("Add -v to see the notes");
    member.run(&["plan", "-v"]).ok().says("the agent is made read-only");

    member.append(".cursor/rules/errors.mdc", "Mine.\n");
    second_version(&team);
    insta::assert_snapshot!("update_plan", member.run(&["plan"]).ok());
    insta::assert_snapshot!("update_pull", member.pull());
}

#[test]
fn two_hundred_resources_fit_on_two_screens_and_verbose_shows_each() {
    let team = Team::empty();
    team.settings("");
    let (mut hooks, mut servers) = ("hooks:\n".to_owned(), "servers:\n".to_owned());
    for n in 0..100 {
        team.write(&format!("skills/s{n}/SKILL.md"), skill(&format!("s{n}"), "Do."));
        match n {
            0..10 => {
                hooks +=
                    &format!("- {{id: h{n}, description: d, event: Stop, command: echo {n}}}\n")
            }
            10..20 => servers += &format!("- {{name: m{n}, transport: stdio, command: run{n}}}\n"),
            20..40 => {
                let agent = format!("name: a{n}\ndescription: d\ninstructions: i\ntools: [Read]\n");
                team.write(&format!("agents/a{n}.yaml"), agent);
            }
            _ => _ = team.write(&format!("rules/r{n}.md"), "---\npaths: [src/**]\n---\nDo.\n"),
        }
    }
    team.write("hooks/hooks.yaml", hooks).write("mcp/mcp.yaml", servers).push();
    let member = team.member(&TOOLS);
    member.join(&["--no-apply"]).ok();

    let plan =
        member.run(&["plan"]).ok().says("echo 9").says("run19").says("+ 100 skills").omits("s99/");
    assert!(plan.stdout.lines().count() <= 80, "{plan}");
    member.run(&["plan", "-v"]).ok().says("create ~/.claude/skills/s99/SKILL.md");
}

#[test]
fn colour_is_for_terminals_and_no_color_wins() {
    let team = full_team();
    team.write("agents/bad.yaml", "name: [\n").push();
    let member = team.member(&["claude"]);
    member.join(&["--no-apply"]).ok();
    let forced = member.with("CLICOLOR_FORCE", "1");
    for command in ["plan", "list"] {
        member.run(&[command]).omits("\x1b");
        forced.run(&[command]).says("\x1b[");
        forced.with("NO_COLOR", "1").run(&[command]).omits("\x1b");
        assert!(!forced.run(&[command, "--json"]).stdout.contains('\x1b'));
    }
}

#[test]
fn wide_characters_keep_the_columns_and_control_characters_are_shown() {
    let team = Team::with(&[
        ("rules/规范.md", "First.\n"),
        ("rules/abcd.md", "Second.\n"),
        ("skills/s/SKILL.md", "---\nname: s\ndescription: \"a\\e[2Jb\"\n---\n"),
    ]);
    let member = team.member(&["claude"]).with("CLICOLOR_FORCE", "1");
    member.join(&["--no-apply"]).ok();
    member.run(&["list"]).ok().omits("\x1b[2J");
    let member = member.with("NO_COLOR", "1");
    member.run(&["list"]).ok().says("rule.abcd  pending  Second.\n  rule.规范  pending  First.");
    member.run(&["plan"]).ok().says("+ rule.abcd      (claude)\n  + rule.规范      (claude)");
}

#[test]
fn the_debug_log_shows_a_pull_and_a_hook_call_with_secrets_masked() {
    const SECRET: &str = "plum-orchard-4471";
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    // Events name the directory, so this one puts the secret into the log.
    let member = team.member(&["claude"]).joined().at(SECRET).with("DEPLOY_TOKEN", SECRET);
    assert_eq!(member.pull().stderr, "");

    let logging = member.with("TEAMAI_LOG", "debug");
    let pull = logging.pull().says("teamai::fetch: fetch the team").says("plan and apply");
    assert!(pull.stderr.lines().all(|line| line.starts_with("debug ")), "{pull}");
    assert_eq!(pull.stdout, member.pull().stdout);
    let hook =
        logging.finish(logging.command(&["hook-dispatch", "stop", "--tool", "claude"]), Some("{}"));
    for output in [pull, hook.ok()] {
        output.says("cwd=~/").omits(SECRET);
    }
    member.with("DEPLOY_TOKEN", "").with("TEAMAI_LOG", "debug").pull().says(SECRET);
}
