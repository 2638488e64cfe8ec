//! What one real program would make of the team's text, had teamai not seen to it.

use serde_json::json;

use super::client;
use super::turn::Turn;
use crate::support::{Member, Team};

fn member(team: &Team, tools: &[&str]) -> Member {
    let member = team.member(tools).in_project("app");
    (client(tools[0]).configure)(&member);
    member
}

#[test]
#[ignore = "needs tests/clients/install"]
fn an_agent_with_a_variable_in_its_prompt_starts_in_gemini_and_qwen() {
    let agent = "name: differ\ndescription: d\ninstructions: MARK_PROMPT, run git diff ${BASE}.\n";
    let team = Team::with(&[("agents/differ.yaml", agent)]);
    let calls = [
        ("gemini", ("invoke_agent", json!({"agent_name": "differ", "prompt": "Go."}))),
        (
            "qwen",
            (
                "agent",
                json!({"subagent_type": "differ", "description": "d", "prompt": "Go.", "run_in_background": false}),
            ),
        ),
    ];
    for (id, call) in calls {
        let member = member(&team, &[id]);
        member.at("~/").join(&[]).ok();
        let turn = Turn::run(&member, client(id), "hi", &[call]);
        assert!(turn.count("MARK_PROMPT") > 0, "{id}: {}", turn.results());
    }
}

#[test]
#[ignore = "needs tests/clients/install"]
fn codex_still_reads_a_nested_agents_file_after_35_kb_of_rules() {
    let team =
        Team::with(&[("rules/long.md", &format!("{}MARK_END\n", "Be kind.\n".repeat(4000)))]);
    let member = member(&team, &["codex", "amp"]);
    member.write("web/AGENTS.md", "MARK_NESTED\n");
    member.join(&[]).ok();
    let turn = Turn::run(&member.at("web"), client("codex"), "hi", &[]);
    assert_eq!([turn.count("MARK_END"), turn.count("MARK_NESTED")], [1, 1]);
}

#[test]
#[ignore = "needs tests/clients/install"]
fn opencode_loads_the_members_instructions_beside_the_teams() {
    let team = Team::with(&[("rules/a.md", "MARK_RULE\n")]);
    let member = member(&team, &["opencode"]);
    let file = "~/.config/opencode/opencode.json";
    let mut config = member.json(file);
    config["instructions"] = json!([member.path("~/mine.md")]);
    member.write(file, config.to_string());
    member.write("~/.config/opencode/opencode.jsonc", "{}\n");
    member.write("~/mine.md", "MARK_MINE\n");
    member.at("~/").join(&[]).ok();
    let turn = Turn::run(&member, client("opencode"), "hi", &[]);
    assert_eq!([turn.count("MARK_RULE"), turn.count("MARK_MINE")], [1, 1]);
}
