//! What the agent remembers.

use super::project;
use crate::support::model::{KEY, Model};
use crate::support::{Member, assert_same};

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
