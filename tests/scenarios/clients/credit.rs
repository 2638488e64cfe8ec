//! A real tool's own hooks must carry a read, a subagent and a skill to teamai.

use serde_json::json;

use super::client;
use super::turn::Turn;
use crate::credit::{counts, published, team};
use crate::support::skill;

#[test]
#[ignore = "needs tests/clients/install"]
fn the_document_that_claudes_recall_agent_opens_is_credited() {
    let team = team();
    team.write("skills/deploy/SKILL.md", skill("deploy", "Ship."));
    team.settings("sharing: {recall: {enabled: true}}\n").push();
    let member = team.member(&["claude"]).joined().in_project("app");
    let printed = member.run(&["recall", "standby"]).ok().stdout;
    let hit = member.path(printed.lines().find_map(|line| line.strip_prefix("File: ")).unwrap());
    // Only the agent's own recall is to count.
    std::fs::remove_dir_all(member.path("~/.teamai/credit")).unwrap();

    // In the background, the main conversation would take the calls that are meant for the agent.
    let task = json!({"subagent_type": "teamai-recall", "description": "Recall", "prompt": "Failover", "run_in_background": false});
    let calls = [
        ("Skill", json!({"skill": "deploy"})),
        ("Agent", task),
        ("Bash", json!({"command": "teamai recall --caller teamai-recall \"standby failover\""})),
        ("Read", json!({"file_path": hit})),
    ];
    let claude = client("claude");
    let command = format!("{} Read Skill", claude.command).leak();
    let turn = Turn::run(&member, &super::Client { command, ..*claude }, "hi", &calls);

    for call in ["Bash", "Read"] {
        let request = turn.requests.iter().find(|request| request["called"] == call).unwrap();
        let system = request["body"]["system"].to_string();
        assert!(system.contains("teamai:recalled-doc-ids"), "{call} was not the subagent's");
    }
    let results: Vec<String> =
        turn.requests.iter().map(|sent| sent["results"].to_string()).collect();
    assert!(results.concat().contains("# Database failover"), "{results:#?}");
    member.pull();
    assert_eq!(counts(&team), [1, 1]);
    assert_eq!(published(&team, "stats/ana.yaml")["skills"]["deploy"]["count"], 1);
}

#[test]
#[ignore = "needs tests/clients/install"]
fn what_codex_reads_in_its_shell_is_credited() {
    let team = team();
    team.write("skills/deploy/SKILL.md", skill("deploy", "Ship.")).push();
    let member = team.member(&["codex"]).in_project("app");
    let codex = client("codex");
    (codex.configure)(&member);
    member.at("~/").joined();
    let printed = member.run(&["recall", "standby"]).ok().stdout;
    let hit = member.path(printed.lines().find_map(|line| line.strip_prefix("File: ")).unwrap());
    let calls = [
        (codex.shell)(&format!("sed -n 1,200p '{}'", hit.display())),
        (codex.shell)("cat ~/.agents/skills/deploy/SKILL.md"),
    ];
    Turn::run(&member, codex, "hi", &calls);
    member.pull();
    assert_eq!(counts(&team), [1, 1]);
    assert_eq!(published(&team, "stats/ana.yaml")["skills"]["deploy"]["count"], 1);
}
