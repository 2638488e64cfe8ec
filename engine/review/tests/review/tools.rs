//! What the pull-request plan says of each tool: its context, and what it loses.

use serde_json::json;

use crate::fixture::*;
use crate::support::{Says, isolated, skill};

#[test]
fn context_follows_what_each_tool_loads() {
    isolated(|| {
        let team = team(&[]);
        team.write("rules/big.md", format!("---\npaths: ['*.rs']\n---\n{}", "Word ".repeat(9_600)));
        text(&compare(&team.work, &in_tools(&["claude", "codex"])))
            .says("+12000 tokens in codex, to at most 120");
        assert!(compare(&team.work, &in_tools(&["claude"])).context.is_empty());

        let manual = skill("m", "Do.").replace("\n---", "\ndisable-model-invocation: true\n---");
        team.remove("rules/big.md").write("skills/back/m/SKILL.md", manual);
        let tokens = |id| compare(&team.work, &in_tools(&[id])).changes[0].context_tokens;
        assert_eq!(["claude", "gemini"].map(tokens), [0, 6]);
    });
}

#[test]
fn the_plan_speaks_of_the_teams_tools_alone_and_hides_nothing_in_the_others() {
    isolated(|| {
        let team = team(&[]);
        team.settings("tools: [claude, codex]\n").push();
        let plan = review(team.write("agents/helper.yaml", format!("{AGENT}tools: [Read]\n")));
        assert_eq!(json!(plan)["changes"][0]["tools"], json!(["claude", "codex"]));
        assert!(plan.notices.iter().all(|notice| plan.tools.contains(&notice.tools[0])));
        text(&plan).says("2 tools").says("agent.helper in codex: has no list of tools");

        team.write(
            "hooks/hooks.yaml",
            hooks("echo unseen").replace("event:", "tools: [cursor], event:"),
        );
        let plan = review(&team);
        assert!(is_denied(&plan, "runs-code"));
        text(&plan).says("only in tools that tools: does not list");

        team.push();
        let pulled = team.member(&["cursor", "aider"]).joined().pull();
        assert!(pulled.notices.iter().any(|notice| notice.tools == ["aider"]));
    });
}

#[test]
fn a_notice_appears_once_and_only_for_a_loss() {
    isolated(|| {
        let team = team(&[]);
        team.settings("tools: [claude, codex, opencode]\n").push();
        team.write("env/secrets.yaml", "secrets: [{key: KEY}]\n")
            .write("commands/go.md", "Go $ARGUMENTS.\n");
        team.write(
            "mcp/mcp.yaml",
            "servers: [{name: a, transport: stdio, command: a, env: {A: '${KEY}'}}]\n",
        );
        assert_eq!(review(&team).notices, []);

        team.write("hooks/hooks.yaml", hooks("true").replace("PreToolUse", "PreCompact"));
        assert_eq!(comment(&team).matches("hook there").count(), 1);
    });
}

#[test]
fn a_first_role_says_each_thing_once() {
    isolated(|| {
        let team = crate::support::Team::with(&[]);
        (0..26).for_each(|n| {
            _ = team.write(&format!("skills/s{n}/SKILL.md"), skill(&format!("s{n}"), "Do."))
        });
        team.push();
        team.write(
            "manifest/roles.yaml",
            "roles: [{id: backend, resources: {skills: [backend]}}]\n",
        );
        let said = text(&review(&team));
        assert_eq!(
            ["needs a tag", "now narrow"].map(|words| said.matches(words).count()),
            [1, 1],
            "{said}"
        );
    });
}
