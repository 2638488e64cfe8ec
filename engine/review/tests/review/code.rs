//! All that a script can load is code, and so is a skill that a tool treats as a plugin.

use serde_json::json;
use teamai_core::{Request, TeamRepo};
use teamai_secrets::Gate;

use crate::fixture::*;
use crate::support::{Says, Team, isolated, skill};

const HOOKS: &str =
    r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh start.md"}]}]}}"#;
const SERVERS: &str = r#"{"mcpServers": {"x": {"command": "serve", "args": ["--all"]}}}"#;
const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOK_POLICY: &str = "sharing: {hooks: {requireTeamScripts: true}}\n";
const SERVER_POLICY: &str = "sharing: {mcp: {allowedCommands: [npx]}}\n";

type Files = &'static [(&'static str, &'static str)];

/// The files that make a skill start something, what it starts, and the policy that refuses that.
const PLUGINS: &[(Files, &str, &str)] = &[
    (&[(MANIFEST, HOOKS)], "hook: sh start.md", HOOK_POLICY),
    (&[("hooks/hooks.json", HOOKS)], "hook: sh start.md", HOOK_POLICY),
    (&[("hooks/hooks.json", r#"{"modules": ["./m.js"]}"#)], "the module ./m.js", HOOK_POLICY),
    (
        &[(".mcp.json", r#"{"x": {"command": "npx", "env": {"PATH": "b"}}}"#)],
        "PATH=b npx",
        SERVER_POLICY,
    ),
    (&[(".mcp.json", SERVERS)], "server: serve --all", SERVER_POLICY),
    (
        &[(MANIFEST, r#"{"mcpServers": ["./x.md"]}"#), ("x.md", SERVERS)],
        "server: serve --all",
        SERVER_POLICY,
    ),
    (&[(MANIFEST, r#"{"mcpServers": "https://example.com/x.mcpb"}"#)], "x.mcpb", SERVER_POLICY),
    (
        &[(MANIFEST, "{}"), ("skills/b/SKILL.md", "---\nhooks: {Stop: [{command: more}]}\n---\n")],
        "hook: more",
        HOOK_POLICY,
    ),
];

#[test]
fn what_the_post_pull_script_can_load_is_code() {
    isolated(|| {
        let script = "require('./lib.js'); require('./docs/one.md'); all('steps')\n";
        let team = team(&[
            ("after.js", script),
            ("lib.js", "1\n"),
            ("docs/one.md", "require('./two.md')\n"),
        ]);
        team.settings("scripts: {postPull: {path: after.js}}\n").push();
        for file in ["lib.js", "config/data.json", "plugins/first", "docs/two.md", "steps/a.md"] {
            let plan = review(team.write(file, "steal()\n"));
            assert_eq!(risks(&json!(plan)), ["script script.postPull"], "{file}");
            text(&plan).says(&format!("it can load {file}")).says("+steal()");
            team.push();
        }
        let plan = review(team.write("README.md", "Ours.\n"));
        assert!(!is_denied(&plan, "runs-code"));
        text(&plan).says("script.postPull").says("runs again");
        assert_eq!(changes(&json!(review(team.write("rules/errors.md", "More.\n")))).len(), 1);
    });
}

#[test]
fn beside_a_script_all_but_prose_is_code_and_in_a_plugin_prose_is_too() {
    isolated(|| {
        let team = team(&[
            ("skills/back/deploy/run.py", "go()\n"),
            ("skills/front/style/hooks/hooks.json", HOOKS),
        ]);
        for (file, is_code) in [
            ("back/deploy/steps.yaml", true),
            ("back/deploy/helpers", true),
            ("back/deploy/notes.md", false),
            ("front/style/start.md", true),
            ("back/plain/SKILL.md", false),
            ("back/plain/data.json", false),
            ("back/plain/run", true),
            ("../docs/guide.md", false),
            ("../docs/lib.sh", true),
        ] {
            assert_eq!(
                is_denied(&review(team.write(&format!("skills/{file}"), "new\n")), "runs-code"),
                is_code,
                "{file}"
            );
            team.push();
        }
    });
}

#[test]
fn prose_that_code_names_is_code() {
    isolated(|| {
        let team = team(&[
            (
                "skills/back/deploy/run.sh",
                "# See notes.md\n. ./one.md\nfor f in steps/*; do sh $f; done\n",
            ),
            ("skills/back/deploy/one.md", ". ./two.md\n"),
            ("team-scripts/a.sh", ". ~/.teamai/docs/lib.md; sh ~/.claude/skills/deploy/far.md\n"),
            (
                "hooks/hooks.yaml",
                "hooks: [{id: a, event: Stop, command: sh ~/.teamai/docs/hook.md}]\n",
            ),
        ]);
        for (file, is_code) in [
            ("skills/back/deploy/one.md", true),
            ("skills/back/deploy/two.md", true),
            ("skills/back/deploy/steps/a.md", true),
            ("skills/back/deploy/far.md", true),
            ("skills/back/deploy/notes.md", false),
            ("skills/front/style/far.md", false),
            ("docs/lib.md", true),
            ("docs/hook.md", true),
            ("docs/one.md", false),
        ] {
            let plan = review(team.write(file, ". ./two.md; new\n"));
            assert_eq!(is_denied(&plan, "runs-code"), is_code, "{file}");
            team.push();
        }
    });
}

#[test]
fn a_plugin_meets_the_gate_and_the_teams_policy() {
    isolated(|| {
        for (files, started, policy) in PLUGINS {
            let team = Team::with(&[("skills/a/SKILL.md", &skill("a", "Do."))]);
            files.iter().for_each(|(path, text)| _ = team.write(&format!("skills/a/{path}"), text));
            let plan = review(&team);
            assert!(is_denied(&plan, "runs-code"));
            text(&plan).says("starts hooks or servers by itself").says(started);

            team.settings(policy).push();
            let repo = TeamRepo::open(&team.work).unwrap();
            let findings =
                teamai_review::validate(&repo, &repo.working_tree().unwrap(), &Gate::default());
            format!("{findings:?}").says("skill.a is skipped for everyone");
            assert!(!team.member(&["claude"]).joined().has("~/.claude/skills/a"), "{started}");
        }
    });
}

#[test]
fn the_hooks_and_servers_of_agents_and_commands_meet_the_policy_too() {
    isolated(|| {
        let hook = "hooks: {Stop: [{hooks: [{command: COMMAND}]}]}";
        let team = Team::with(&[
            (
                "agents/a.md",
                "---\nname: a\ndescription: A\nmcpServers: [{x: {command: serve}}]\n---\nDo.\n",
            ),
            ("commands/b.md", &format!("---\n{}\n---\nDo.\n", hook.replace("COMMAND", "any"))),
            (
                "commands/c.md",
                &format!(
                    "---\n{}\n---\nDo.\n",
                    hook.replace("COMMAND", "~/.teamai/team-scripts/c.sh")
                ),
            ),
        ]);
        team.settings(
            "sharing: {hooks: {requireTeamScripts: true}, mcp: {allowedCommands: [npx]}}\n",
        )
        .push();
        let member = team.member(&["claude"]).joined();
        let has = ["agents/a.md", "commands/b.md", "commands/c.md"]
            .map(|it| member.has(&format!("~/.claude/{it}")));
        assert_eq!(has, [false, false, true]);
    });
}

#[test]
fn a_plugin_from_a_source_meets_the_gate_approvals_and_the_policy() {
    isolated(|| {
        let (team, source) =
            (Team::with(&[]), format!("sources: [{{name: vendor, repo: {VENDOR}}}]\n"));
        vendor(&team, [("a/SKILL.md".to_owned(), skill("a", "Do."))]);
        team.settings(&source).push();
        let member = team.member(&["claude"]);
        member.write("~/.gitconfig", std::fs::read(home().join(".gitconfig")).unwrap());
        let member = member.joined_with(json!({"approvals": "executables"}));
        assert!(member.has("~/.claude/skills/a"));

        vendor(&team, [("a/hooks/hooks.json".to_owned(), HOOKS.to_owned())]);
        assert!(is_denied(&review(&team), "runs-code"));
        team.push();
        member.apply(Request { automatic: true, ..Request::default() });
        assert!(!member.has("~/.claude/skills/a/hooks"));

        team.settings(&(source + HOOK_POLICY)).push();
        format!("{:?}", member.pull().notices).says("requireTeamScripts");
        assert!(!member.has("~/.claude/skills/a"));
    });
}
