//! From the tools' own files to a team repo.

use serde_json::{Value, json};
use teamai_core::TeamRepo;
use teamai_publish::{Import, ImportSources};
use teamai_review::Level;
use teamai_secrets::Gate;

use crate::support::{Member, Team, isolated};

const ALL: ImportSources<'_> = ImportSources { from: None, user: true, workspace: true };

/// Imports into `~/team`, and checks that the result is valid.
fn import(member: &Member, sources: ImportSources<'_>) -> Value {
    let import = Import::prepare(&member.machine, sources, &member.path("~/team")).unwrap();
    import.write().unwrap();
    assert!(import.skipped.iter().all(|it| !it.unreadable), "{:?}", import.skipped);
    let repo = TeamRepo::open(&import.into).unwrap();
    let found = teamai_review::validate(&repo, &repo.working_tree().unwrap(), &Gate::default());
    assert!(found.iter().all(|it| it.level != Level::Fail), "{found:?}");
    json!(import)
}

fn named<'a>(report: &'a Value, status: &str) -> Vec<&'a str> {
    let all = report["resources"].as_array().unwrap().iter();
    all.filter(|own| own["status"] == status).map(|own| own["resource"].as_str().unwrap()).collect()
}

fn yaml(member: &Member, path: &str) -> Value {
    serde_yaml::from_str(&member.read(&format!("~/team/{path}"))).unwrap()
}

#[track_caller]
fn assert_skipped(report: &Value, reason: &str) {
    assert!(report["skipped"].to_string().contains(reason), "{reason}: {:#}", report["skipped"]);
}
#[test]
fn each_tools_rule_header_keeps_its_meaning() {
    isolated(|| {
        let team = Team::empty();
        let member = team.member(&[]).in_project("app");
        let rules = [
            (
                ".cursor/rules/a.mdc",
                "description: Types\nglobs: *.ts,src/*.{c,h}\nalwaysApply: false",
            ),
            (".cursor/rules/b.mdc", "description:\nglobs: *.py\nalwaysApply: true"),
            (".cursor/rules/c.mdc", "description: Use when: migrating\nglobs:\nalwaysApply: false"),
            (".cursor/rules/d.mdc", "alwaysApply: false"),
            (".github/instructions/e.instructions.md", "applyTo: '**/*.go, go.mod'"),
            (".kiro/steering/f.md", "inclusion: fileMatch\nfileMatchPattern: \"*.rb\""),
            (".qoder/rules/g.md", "trigger: glob\nglob: *.kt,*.java"),
        ];
        for (path, head) in rules {
            member.write(
                path,
                format!("\u{feff}---\n{head}\n---\nText of {path}\n").replace('\n', "\r\n"),
            );
        }
        member.write(
            "AGENTS.md",
            "Ours.\n\n<!-- [teamai:rules:start] -->\nNo.\n<!-- [teamai:rules:end] -->\n",
        );
        member.write("CLAUDE.md", "@AGENTS.md\n");
        let report = import(&member, ALL);
        let heads = [
            ("rules/a.md", "---\ndescription: Types\npaths: [\"*.ts\",\"src/*.{c,h}\"]\n---\n"),
            ("rules/b.md", "Text of"),
            ("skills/c/SKILL.md", "---\nname: c\ndescription: \"Use when: migrating\"\n---\n"),
            ("commands/d.md", "Text of"),
            ("rules/e.md", "---\npaths: [\"**/*.go\",\"go.mod\"]\n"),
            ("rules/f.md", "---\npaths: [\"*.rb\"]\n"),
            ("rules/g.md", "---\npaths: [\"*.kt\",\"*.java\"]\n"),
        ];
        for (path, head) in heads {
            let text = member.read(&format!("~/team/{path}"));
            assert!(text.starts_with(head), "{path}: {text}");
        }
        assert_eq!(member.read("~/team/claudemd/project.md"), "Ours.\n");
        assert_skipped(&report, "only includes other files");
        assert_eq!(
            import(&member, ImportSources { workspace: false, ..ALL })["resources"],
            json!([])
        );
    });
}

#[test]
fn hooks_commands_and_permissions_take_claude_codes_words() {
    isolated(|| {
        let team = Team::empty();
        let member = team.member(&["gemini", "codex"]).in_project("app");
        let command = "bash \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh --strict";
        let claude = json!({"hooks": {
            "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}],
            "Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}, {"type": "command", "command": "./lint.sh"}]}],
        }});
        member.write(".claude/settings.json", claude.to_string());
        member.write(".claude/hooks/guard.sh", "exit 0\n");
        member.write("lint.sh", "make lint\n");
        let cursor = json!({"version": 1, "hooks": {"beforeShellExecution": [{"command": "bash .cursor/guard.sh --strict"}], "afterAgentThought": [{"command": "x"}]}});
        member.write(".cursor/hooks.json", cursor.to_string());
        member.write(".cursor/guard.sh", "exit 0\n");
        let gemini = json!({"hooks": {"AfterTool": [{"matcher": "write_file|replace", "hooks": [{"type": "command", "command": "fmt", "timeout": 5000}]}]}});
        member.write("~/.gemini/settings.json", gemini.to_string());
        member.write(
            "~/.gemini/commands/git/log.toml",
            "prompt = 'Sum up !{git log} for {{args}}'\n",
        );
        member.write(".opencode/commands/cmp.md", "Compare $1 with $2, for $1.50\n");
        member.write(
            "opencode.json",
            r#"{"permission": {"bash": {"*": "ask", "git status": "allow", "rm *": "deny"}}}"#,
        );
        member.write(
            "~/.codex/rules/default.rules",
            "prefix_rule(pattern=[\"ls\"], decision=\"allow\")\n",
        );

        let report = import(&member, ALL);
        let hooks = &yaml(&member, "hooks/hooks.yaml")["hooks"];
        assert_eq!(hooks.as_array().unwrap().len(), 3, "{hooks:#}");
        assert_eq!(hooks[0]["command"], "bash ~/.teamai/team-scripts/guard.sh --strict");
        assert_eq!(member.read("~/team/team-scripts/guard.sh"), "exit 0\n");
        assert_eq!(hooks[1]["command"], "./lint.sh");
        let formats = json!({"id": "post-tool-use-fmt", "description": "Runs fmt", "event": "PostToolUse", "matcher": "Write|Edit", "command": "fmt", "timeout": 5});
        assert_eq!(hooks[2], formats);
        assert_eq!(member.read("~/team/commands/git-log.md"), "Sum up !`git log` for $ARGUMENTS\n");
        assert_eq!(member.read("~/team/commands/cmp.md"), "Compare $0 with $1, for $1.50\n");
        let rules = json!({"allow": ["Bash(git status)"], "deny": ["Bash(rm *)"]});
        assert_eq!(yaml(&member, "permissions/permissions.yaml"), rules);
        for reason in
            ["no shell command", "afterAgentThought", "its exceptions", "codex's own grammar"]
        {
            assert_skipped(&report, reason);
        }
        assert_eq!(named(&import(&member, ALL), "present"), named(&report, "added"));
    });
}

#[test]
fn the_folders_of_rulesync_and_ruler_are_read() {
    isolated(|| {
        let team = Team::empty();
        let member = team.member(&[]).in_project("app");
        let files = [
            (".rulesync/rules/ts.md", "---\ntargets: ['*']\nglobs: ['*.ts']\n---\nNo any.\n"),
            (
                ".rulesync/subagents/plan.md",
                "---\nname: plan\ndescription: Plans\nclaudecode: {model: opus, tools: [Read]}\n---\nPlan.\n",
            ),
            (
                ".rulesync/commands/pr.md",
                "---\ndescription: Opens one\ntargets: ['*']\n---\nOpen $ARGUMENTS\n",
            ),
            (
                ".rulesync/skills/db/SKILL.md",
                "---\nname: db\ndescription: Knows\ntargets: ['*']\n---\nAsk.\n",
            ),
            (".rulesync/mcp.json", r#"{"mcpServers": {"fmt": {"command": "fmt"}}}"#),
            (
                ".rulesync/hooks.json",
                r#"{"hooks": {"sessionStart": [{"command": "hi"}]}, "cursor": {"hooks": {}}}"#,
            ),
            (".rulesync/permissions.json", r#"{"permission": {"read": {".env": "deny"}}}"#),
            (".ruler/AGENTS.md", "Be kind.\n"),
            (".ruler/skills/web/ui/SKILL.md", "# Builds screens\n"),
            (".ruler/ruler.toml", "[mcp_servers.git]\ncommand = 'git-mcp'\n"),
        ];
        files.iter().for_each(|(path, text)| member.write(path, text));
        let report = import(&member, ImportSources { from: Some("rulesync"), ..ALL });
        let wanted = [
            "hook.session-start-hi",
            "mcp.fmt",
            "permission.deny.Read(.env)",
            "skill.db",
            "command.pr",
            "agent.plan",
            "rule.ts",
        ];
        assert_eq!(named(&report, "added"), wanted);
        assert_skipped(&report, "its section `cursor`");
        let agent = yaml(&member, "agents/plan.yaml");
        assert_eq!((&agent["model"], &agent["tools"]), (&json!("opus"), &json!(["Read"])));
        let report = import(&member, ImportSources { from: Some("ruler"), ..ALL });
        assert_eq!(named(&report, "added"), ["mcp.git", "skill.ui", "rule.instructions"]);
    });
}
