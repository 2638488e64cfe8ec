//! What the agent remembers.

use serde_json::json;
use teamai_agent::{Memories, Memory, MemoryTier};
use teamai_base::Error;

use crate::support::Member;
use crate::support::agent::project;
use crate::support::model::{Model, call};

const FILE: &str = ".teamai/memory/project.jsonl";

fn add(member: &Member, text: &str) -> Result<bool, Error> {
    Memory::new(&member.setup(), MemoryTier::Project, text, &[])?.save()
}

#[test]
fn odd_lines_are_kept_and_adds_at_once_all_arrive() {
    let (_team, member) = project(&[], &Model::new([]));
    let odd = "\u{feff}{\"format_version\":1,\"id\":\"a\",\"text\":\"First\"}\r\n{\"format_version\":2}\n{\"form";
    member.write(FILE, odd);
    std::thread::scope(|scope| {
        for number in 0..8 {
            let member = &member;
            scope.spawn(move || add(member, &format!("Fact {}", number / 2)).unwrap());
        }
    });
    let Memories { memories, warnings } = Memories::read(&member.setup());
    assert_eq!(memories.len(), 5);
    assert!(member.read(FILE).starts_with(odd));
    assert_eq!(member.read(FILE).lines().count(), 7);
    assert!(warnings[0].contains("newer teamai") && warnings[1].starts_with("Line 3 of"));
}

#[test]
fn a_link_is_neither_read_nor_written() {
    let (_team, member) = project(&[], &Model::new([]));
    member.write("~/private/auto/MEMORY.md", "Diary\n");
    member.link(".teamai/memory", "~/private");
    let Memories { memories, warnings } = Memories::read(&member.setup());
    assert!(memories.is_empty() && warnings[0].contains("is a link"));
    assert!(matches!(add(&member, "Fact"), Err(Error::Refused { .. })));
    assert!(!member.has("~/private/project.jsonl"));
}

#[test]
fn the_agent_remembers_outside_git_and_is_given_only_what_matches() {
    let remember = || call("Remember", json!({"text": "Invoices round\nhalf to even"}));
    let model = Model::new([remember()]);
    let (_team, member) = project(&[], &model);
    member.agent("Look around", json!({"mode": "read-only"})).ok();
    assert!(!member.has(".teamai"));
    model.then([remember()]);
    member.agent("Look around", json!({"mode": "workspace-write"})).ok();
    assert!(
        member.read(".teamai/memory/auto/MEMORY.md").ends_with("\n- Invoices round half to even\n")
    );
    assert_eq!(member.git(&["status", "--porcelain"]).trim(), "");

    add(&member, "The logo is drawn by a script").unwrap();
    member.agent("Explain the invoice total", json!({})).ok();
    let system = model.requests().last().unwrap().body["system"].to_string();
    assert!(system.contains("half to even") && !system.contains("logo"), "{system}");
}

#[test]
fn a_team_rule_about_edits_binds_the_agents_notes() {
    let model = Model::new([call("Remember", json!({"text": "Fact"}))]);
    let (_team, member) =
        project(&[("permissions/permissions.yaml", "deny: [Edit(**/*.md)]\n")], &model);
    member.agent("Note a fact", json!({"mode": "allow"})).ok();
    assert!(model.results()[0].contains("permissions deny"), "{:?}", model.results());
    assert!(!member.has(".teamai/memory"));
}
