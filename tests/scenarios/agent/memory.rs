//! What the agent remembers.

use serde_json::json;

use super::project;
use crate::support::model::{KEY, Model, call};
use crate::support::{Member, assert_same};

const FILE: &str = ".teamai/memory/project.jsonl";

fn texts(member: &Member, words: &[&str]) -> Vec<String> {
    let report = member.run(&[&["memory", "--json"], words].concat()).ok().json();
    report["memories"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["text"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn memories_are_added_and_found() {
    let (_team, member) = project(&[], &Model::new([]));
    let before = member.tree();
    member.run(&["memory", "add", "Nothing", "--dry-run"]).ok().says("Would add");
    member
        .run(&["memory", "add", &format!("Log in with {KEY}")])
        .exits(2)
        .says("credential")
        .omits(KEY);
    member.run(&["memory", "add", &format!("ghp_{}", "a1B2c3".repeat(6))]).exits(2);
    member.run(&["memory", "add", " "]).exits(1).says("empty");
    assert_same(&before, &member.tree(), "refused memories");

    let added = member
        .run(&["memory", "add", "Migrations need a lock", "--tag", "db", "--json"])
        .ok()
        .json();
    member.run(&["memory", "add", "Migrations need a lock", "--tag", "db"]).ok().says("already");
    member.run(&["memory", "add", "--personal", "部署之前先备份数据库"]).ok();
    member
        .run(&["memory", "show", &added["memory"]["id"].as_str().unwrap()[..6]])
        .ok()
        .says("Tags: db");
    assert_eq!(texts(&member, &["search", "write a migration"]), ["Migrations need a lock"]);
    assert_eq!(texts(&member, &["search", "DB"]), ["Migrations need a lock"]);
    assert_eq!(texts(&member, &["search", "请把数据库升级"]), ["部署之前先备份数据库"]);
    assert!(texts(&member, &["search", "I need a logo 请修改这个页面"]).is_empty());
    assert_eq!(texts(&member.in_project("other"), &["list"]), ["部署之前先备份数据库"]);
}

#[test]
fn odd_lines_are_kept_and_adds_at_once_all_arrive() {
    let (_team, member) = project(&[], &Model::new([]));
    let odd = "\u{feff}{\"format_version\":1,\"id\":\"a\",\"text\":\"First\"}\r\n{\"format_version\":2}\n{\"form";
    member.write(FILE, odd);
    std::thread::scope(|scope| {
        for number in 0..8 {
            let member = &member;
            scope.spawn(move || {
                member.run(&["memory", "add", &format!("Fact {}", number / 2)]).ok()
            });
        }
    });
    assert_eq!(texts(&member, &["list"]).len(), 5);
    assert!(member.read(FILE).starts_with(odd));
    assert_eq!(member.read(FILE).lines().count(), 7);
    member.run(&["memory"]).ok().says("newer teamai").says("Line 3 of");
}

#[test]
fn a_link_is_neither_read_nor_written() {
    let (_team, member) = project(&[], &Model::new([]));
    member.write("~/private/auto/MEMORY.md", "Diary\n");
    member.link(".teamai/memory", "~/private");
    member.run(&["memory", "list"]).ok().says("is a link").omits("Diary");
    member.run(&["memory", "add", "Fact"]).exits(2).says("is a link");
    assert!(!member.has("~/private/project.jsonl"));
}

#[test]
fn the_agent_remembers_outside_git_and_is_given_only_what_matches() {
    let remember = || call("Remember", json!({"text": "Invoices round\nhalf to even"}));
    let model = Model::new([remember()]);
    let (_team, member) = project(&[], &model);
    member.run(&["run", "Look around", "--permission-mode", "read-only"]).ok();
    assert!(!member.has(".teamai"));
    model.then([remember()]);
    member.run(&["run", "Look around", "--permission-mode", "workspace-write"]).ok();
    assert!(
        member.read(".teamai/memory/auto/MEMORY.md").ends_with("\n- Invoices round half to even\n")
    );
    assert_eq!(member.git(&["status", "--porcelain"]).trim(), "");

    member.run(&["memory", "add", "The logo is drawn by a script"]).ok();
    member.run(&["run", "Explain the invoice total"]).ok();
    let system = model.requests().last().unwrap().body["system"].to_string();
    assert!(system.contains("half to even") && !system.contains("logo"), "{system}");
}

#[test]
fn a_team_rule_about_edits_binds_the_agents_notes() {
    let model = Model::new([call("Remember", json!({"text": "Fact"}))]);
    let (_team, member) =
        project(&[("permissions/permissions.yaml", "deny: [Edit(**/*.md)]\n")], &model);
    member.run(&["run", "Note a fact", "--permission-mode", "allow"]).ok();
    assert!(model.results()[0].contains("permissions deny"), "{:?}", model.results());
    assert!(!member.has(".teamai/memory"));
}
