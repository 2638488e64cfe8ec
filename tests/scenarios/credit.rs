//! Votes: what earns one, and how it reaches `teamai-reports`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Member, Team};

const ID: &str = "ops/failover";

pub(crate) fn team() -> Team {
    Team::with(&[
        ("docs/ops/failover.md", "# Database failover\n\nPromote the standby first.\n"),
        ("docs/tiles.md", "# Tile cache\n\nWarm it slowly.\n"),
    ])
}

#[track_caller]
pub(crate) fn fire(member: &Member, id: &str, event: &str, session: &str, mut payload: Value) {
    (payload["cwd"], payload["session_id"]) = (json!(member.cwd), json!(session));
    let command = member.command(&["hook-dispatch", event, "--tool", id]);
    member.finish(command, Some(&payload.to_string())).ok().omits("could not");
}

#[track_caller]
pub(crate) fn tool(member: &Member, id: &str, session: &str, name: &str, input: Value) {
    fire(member, id, "post-tool-use", session, json!({"tool_name": name, "tool_input": input}));
}

fn on_remote(team: &Team, arguments: &[&str]) -> String {
    team.git(&[&["--git-dir", team.remote.to_str().unwrap()], arguments].concat())
}

pub(crate) fn published(team: &Team, path: &str) -> Value {
    serde_yaml::from_str(&on_remote(team, &["show", &format!("teamai-reports:{path}")])).unwrap()
}

pub(crate) fn commits(team: &Team) -> String {
    on_remote(team, &["rev-list", "--count", "teamai-reports"])
}

/// Ana's published recalls and upvotes of the failover doc.
pub(crate) fn counts(team: &Team) -> [i64; 2] {
    let entry = &published(team, "votes/ana.yaml")["votes"][ID];
    ["recalled_count", "upvoted_count"].map(|key| entry[key].as_i64().unwrap())
}

/// The path of the first hit.
pub(crate) fn recall(member: &Member, flags: &[&str]) -> PathBuf {
    let printed = member.run(&[&["recall"], flags, &["standby failover"]].concat()).ok().stdout;
    let path = printed.lines().find_map(|line| line.strip_prefix("File: ")).unwrap();
    member.path(path)
}

/// The doc's votes from the whole team, with the member's unsent ones.
pub(crate) fn votes(member: &Member) -> i64 {
    let report = member.run(&["stats", "--json", "--offline"]).ok().json();
    let doc = report["documents"].as_array().unwrap().iter().find(|doc| doc["id"] == ID);
    doc.map_or(0, |doc| doc["votes"].as_i64().unwrap())
}

pub(crate) fn upvote(member: &Member) {
    member.run(&["recall", "feedback", "--positive", ID]).ok();
}

#[test]
fn opening_a_hit_is_one_vote_for_each_session_in_any_tool() {
    let team = team();
    let member = team.member(&["claude", "codex", "gemini"]).joined();
    let read = |session, path: &PathBuf| {
        tool(&member, "claude", session, "Read", json!({"file_path": path}));
    };
    read("early", &member.path("~/.teamai/docs/ops/failover.md"));
    assert!(!member.has(".teamai/credit"));
    let hit = recall(&member, &[]);
    read("a", &member.path("~/.teamai/docs/tiles.md"));
    let shell = |session, text: &str| {
        let command = text.replace("FOLDER", &format!("'{}'", hit.parent().unwrap().display()));
        tool(&member, "codex", session, "Bash", json!({"command": command}));
    };
    shell("a", "ls FOLDER/failover.md; sed -i s/a/b/ FOLDER/failover.md; cat failover.md");
    assert_eq!(votes(&member), 0);

    std::thread::scope(|all| (0..6).for_each(|_| _ = all.spawn(|| read("a", &hit))));
    assert_eq!(votes(&member), 1);
    shell("b", "cd FOLDER && sed -n 1,80p failover.md | head");
    tool(&member, "gemini", "c", "read_file", json!({"absolute_path": hit}));
    member.pull();
    assert_eq!(counts(&team), [1, 3]);
    read("a", &recall(&member, &[]));
    member.pull();
    assert_eq!(counts(&team), [2, 3]);
    member.run(&["recall", "failover"]).ok().says("★3");
    member.run(&["stats"]).ok().says("Never recalled").says("docs/tiles").omits("docs/ops");

    let recent = member.read(".teamai/credit/recent.jsonl");
    let aged = recent.lines().map(|line| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        line["at"] = json!(line["at"].as_i64().unwrap() - 25 * 60 * 60);
        format!("{line}\n")
    });
    member.write(".teamai/credit/recent.jsonl", aged.collect::<String>());
    read("late", &hit);
    assert_eq!(votes(&member), 3);
}

#[test]
fn closing_comments_count_for_what_a_recall_returned() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    let stop = |session: &str, word: &str, ids: &str| {
        let text = format!("Done.\n<!-- teamai:{word}-doc-ids: [{ids}] -->");
        let result = json!({"type": "tool_result", "content": [{"type": "text", "text": text}]});
        let path = format!("~/{session}.jsonl");
        member.write(&path, format!("not json\n{}\n", json!({"message": {"content": [result]}})));
        fire(&member, "claude", "stop", session, json!({"transcript_path": member.path(&path)}));
        votes(&member)
    };
    assert_eq!(stop("a", "referenced", "failover"), 0);
    recall(&member, &[]);
    assert_eq!(stop("b", "recalled", "failover"), 0, "only the recall agent reads what it lists");
    assert_eq!(stop("c", "referenced", "\"failover\", tiles"), 1);

    recall(&member, &["--caller", "teamai-recall"]);
    assert_eq!(stop("d", "recalled", "<id1>, <id2>"), 1);
    assert_eq!(stop("e", "recalled", "failover, invented"), 2);
    assert_eq!(stop("e", "referenced", ID), 2);

    // The subagent has a session of its own, and its read and its answer are one vote.
    let hit = recall(&member, &["--caller", "teamai-recall"]);
    tool(&member, "claude", "child", "Read", json!({"file_path": hit}));
    assert_eq!(stop("parent", "recalled", "failover"), 3);
    member.pull();
    assert_eq!(published(&team, "votes/ana.yaml")["votes"].as_object().unwrap().len(), 1);
}

#[test]
fn feedback_votes_by_hand_and_names_a_likely_id() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    let feedback = |flags: &[&str]| member.run(&[&["recall", "feedback"], flags].concat());
    feedback(&["--positive", "ops/failovr"]).exits(1).says("`ops/failover`");
    feedback(&[]).exits(1);
    feedback(&["--positive", ID, "--dry-run"]).ok();
    assert_eq!(feedback(&["--positive", "failover", "--json"]).ok().json()["votes"], 1);
    member.pull();
    for _ in 0..2 {
        feedback(&["--negative", ID]).ok();
    }
    member.pull();
    assert_eq!((counts(&team), votes(&member)), ([0, 0], -1));
}

#[test]
fn a_pull_killed_after_its_push_counts_nothing_twice() {
    let team = team();
    let (laptop, desktop) = (team.member(&["claude"]).joined(), team.member(&["claude"]).joined());
    upvote(&laptop);
    // The remote ends the pull once it has taken the commit.
    let (hook, pid) = (team.remote.join("hooks/post-receive"), laptop.path("~/pid"));
    fs::write(&hook, format!("#!/bin/sh\nkill -9 $(cat '{}')\n", pid.display())).unwrap();
    fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mut pull = laptop.program("sh");
    pull.args(["-c", r#"echo $$ > ~/pid; exec "$0" pull"#, env!("CARGO_BIN_EXE_teamai")]);
    assert_eq!(pull.output().unwrap().status.code(), None);
    fs::remove_file(hook).unwrap();
    assert_eq!(counts(&team), [0, 1]);

    upvote(&desktop);
    desktop.pull();
    laptop.run(&["plan"]).ok();
    assert_eq!(votes(&laptop), 2);
    upvote(&laptop);
    laptop.pull();
    assert_eq!((counts(&team), votes(&laptop)), ([0, 3], 3));
}

#[test]
fn a_pull_with_nothing_to_send_only_fetches() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    let git_calls = || {
        member.write("~/trace", "");
        member.with("GIT_TRACE", member.path("~/trace")).pull();
        member.read("~/trace").matches("built-in: git ").count()
    };
    git_calls();
    let idle = git_calls();
    upvote(&member);
    assert!(git_calls() > idle);
    member.write(
        ".teamai/votes/ana.yaml",
        "version: 2\nvotes: {a: {recalled_count: 1}}\ndeltas: {}\n",
    );
    tool(&member, "claude", "s", "Skill", json!({"skill": "my-own"}));
    assert_eq!(git_calls(), idle);
}

#[test]
fn uninstall_sends_votes_or_keeps_them_for_that_team() {
    let team = team();
    let member = team.member(&["claude"]).joined();
    upvote(&member);
    member.run(&["uninstall", "--force"]).ok();
    assert_eq!((counts(&team), member.has(".teamai")), ([0, 1], false));

    member.join(&[]).ok();
    upvote(&member);
    let away = team.remote.with_extension("away");
    fs::rename(&team.remote, &away).unwrap();
    member.pull();
    member.run(&["uninstall", "--force"]).ok().says("unsent votes stay in");
    fs::rename(&away, &team.remote).unwrap();
    member.join(&[]).ok();
    member.pull();
    assert_eq!((counts(&team), member.has(".teamai/unsent-votes")), ([0, 2], false));
}
