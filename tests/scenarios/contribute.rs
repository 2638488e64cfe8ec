//! `contribute`, its queue, and the data branches.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Member, Output, Team};

const BRANCH: &str = "teamai-learnings";
const PROJECTS: &str = "version: 1\nprojects:\n  - {id: atlas, resources: {learnings: [atlas]}}\n  - {id: shop, resources: {learnings: [shop]}}\n";

fn on_remote(team: &Team, words: &[&str]) -> String {
    team.git(
        &[&["-c", "core.quotePath=false", "-C", team.remote.to_str().unwrap()], words].concat(),
    )
}

/// The names under `learnings/` on the branch.
pub(crate) fn published(team: &Team) -> Vec<String> {
    if on_remote(team, &["branch", "--list", BRANCH]).is_empty() {
        return Vec::new();
    }
    let listed = on_remote(team, &["ls-tree", "-r", "--name-only", BRANCH]);
    listed.lines().filter_map(|path| path.strip_prefix("learnings/")).map(str::to_owned).collect()
}

fn contribute(member: &Member, text: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    member.write("note.md", text);
    member.run(&[&["contribute", "--file", "note.md"], flags].concat())
}

fn offline<T>(team: &Team, work: impl FnOnce() -> T) -> T {
    let away = team.root.join("away.git");
    fs::rename(&team.remote, &away).unwrap();
    let result = work();
    fs::rename(&away, &team.remote).unwrap();
    result
}

fn on_push(team: &Team, hook: &str, script: &str) -> std::path::PathBuf {
    let path = team.remote.join("hooks").join(hook);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Where the member's clone has the branch.
fn seen(member: &Member) -> String {
    let repos = fs::read_dir(member.path("~/.teamai/repos")).unwrap();
    let clone = repos.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
    let list = ["for-each-ref", "--format=%(objectname)", "refs/teamai/data/learnings"];
    member.git(&[&["-C", clone.to_str().unwrap()], &list[..]].concat())
}

#[test]
fn a_learning_starts_an_orphan_branch_and_reaches_teammates() {
    let team = Team::with(&[]);
    let (ana, other) = (team.member(&[]).joined(), team.member(&[]).joined());
    let flags = ["--title", "Tile cache: 缓存!", "--json"];
    let report = contribute(&ana, "Warm it first.\n", &flags).ok().json();
    let path = report["path"].as_str().unwrap();
    assert!(path.starts_with("learnings/tile-cache-缓存-20") && report["status"] == "published");
    let files = on_remote(&team, &["ls-tree", "-r", "--name-only", BRANCH]);
    assert_eq!(files, format!(".gitignore\n{path}"));
    let text = on_remote(&team, &["show", &format!("{BRANCH}:{path}")]);
    assert!(
        text.starts_with("---\ntitle: \"Tile cache: 缓存!\"\nauthor: \"ana\"\ndate: "),
        "{text}"
    );

    contribute(&ana, "Warm it first.\n", &flags).ok().says("The team has");
    assert_eq!(on_remote(&team, &["rev-list", "--count", BRANCH]), "1");
    other.pull();
    let tip = on_remote(&team, &["rev-parse", BRANCH]);
    assert_eq!([seen(&ana), seen(&other)], [tip.clone(), tip]);
    on_remote(&team, &["branch", "-D", BRANCH]);
    other.pull();
    assert_eq!(seen(&other), "");
}

#[test]
fn an_idle_pull_is_one_fetch_and_archives_come_once_a_day() {
    let team = Team::with(&[]);
    let member = team.member(&[]).joined();
    contribute(&member, "One.\n", &[]).ok();
    let calls = || {
        member.write("~/trace", "");
        member.with("GIT_TRACE", member.path("~/trace")).pull();
        let trace = member.read("~/trace");
        let ours = |line: &&str| line.contains("built-in: git fetch") || line.contains("git push");
        trace.lines().filter(ours).map(|line| line.contains("teamai-reports")).collect::<Vec<_>>()
    };
    assert_eq!(calls(), [true]);
    team.write("sessions/a.jsonl", "{}\n").git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Archive"]);
    team.git(&["push", "--quiet", "--force", &member.remote, "HEAD:refs/heads/teamai-reports"]);
    assert_eq!([calls(), calls()], [[true], [false]]);
}

#[test]
fn the_text_and_its_relations_come_from_the_command_line() {
    let team = Team::with(&[]);
    let member = team.member(&[]).joined();
    contribute(&member, "Text.\n", &["--dry-run"]).ok();
    contribute(&member, "", &[]).exits(1).says("note.md is empty");
    contribute(&member, "a".repeat(2 << 20), &[]).exits(1).says("over the limit of 1 MB");
    contribute(&member, "B\n", &["--related", "docs/a"]).exits(1).says("NAME=TARGET");
    member.run(&["contribute", "--file", "gone.md"]).exits(1).says("cannot read gone.md");
    member.run(&["contribute", "--file", "."]).exits(1).says("cannot read .");
    assert!(published(&team).is_empty() && !member.has("~/.teamai/unpublished"));
    let command = member.command(&["contribute", "--file", "-", "--related", "REFERENCE=docs/a"]);
    let piped = member.finish(command, Some("Warm it.\n"));
    piped.ok().says("Published learnings/session-notes-").says("REFERENCES");
}

#[test]
fn a_credential_never_leaves_the_machine() {
    let team = Team::with(&[]);
    let member = team.member(&[]).joined();
    let token = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    let output = contribute(&member, format!("Log in.\nUse {token}\n"), &[]).exits(2);
    output.says("note.md:2").says("credential").omits(&token);
    contribute(&member, "Fine.\n", &["--title", &token]).exits(2).omits(&token);
    assert!(!member.has("~/.teamai/unpublished"));

    let queued = offline(&team, || contribute(&member, "Fine.\n", &["--json"]).ok().json());
    member.append(queued["file"].as_str().unwrap(), &token);
    member.pull().says("Not published").omits(&token);
    member.run(&["doctor"]).exits(1).says("credential").omits(&token);
    assert!(published(&team).is_empty());
}

#[test]
fn it_goes_to_the_only_active_namespace() {
    let team = Team::with(&[("manifest/projects.yaml", PROJECTS)]);
    let member = team.member(&[]).in_project("app");
    member.join(&["--project", "atlas"]).ok();
    let goes = |flags: &[&str], to: &str| {
        contribute(&member, "Text.\n", flags).ok().says(&format!(" learnings/{to}session-notes"));
    };
    goes(&["--scope", "project"], "atlas/");
    goes(&["--namespace", ""], "");
    contribute(&member, "Text.\n", &["--scope", "user"]).exits(1).says("in the user scope");
}

#[test]
fn offline_it_waits_for_a_pull_that_reaches_the_remote() {
    let team = Team::with(&[]);
    let member = team.member(&[]).joined();
    offline(&team, || {
        contribute(&member, "One.\n", &[]).ok().says("Queued learnings/");
        contribute(&member, "Stampede.\n", &[]).ok();
        member.run(&["recall", "stampede"]).ok().says("Snippet: Stampede.");
        member.pull().omits("Cannot publish");
    });
    member.run(&["doctor"]).exits(1).says("is unpublished");
    for words in [&["pull", "--offline"][..], &["pull", "--dry-run"], &["plan"]] {
        member.run(words).ok();
    }
    let refusing = on_push(&team, "pre-receive", "echo pushes are blocked; exit 1");
    member.pull().says("pushes are blocked").says("~/.teamai/unpublished/");
    assert!(published(&team).is_empty());
    fs::remove_file(refusing).unwrap();
    member.pull().says("Published learnings/");
    assert_eq!(published(&team).len(), 2);
    member.run(&["doctor"]).omits("unpublished");
    member.run(&["recall", "stampede"]).ok().says("(1 result)");
    member.run(&["uninstall", "--force"]).ok();
    assert!(!member.has("~/.teamai/unpublished"));
}

#[test]
fn a_kill_before_or_after_the_push_publishes_once() {
    for hook in ["pre-receive", "post-receive"] {
        let team = Team::with(&[]);
        let member = team.member(&[]).joined();
        let pid = member.path("~/pid");
        let killing = on_push(&team, hook, &format!("kill -9 $(cat '{}'); exit 1", pid.display()));
        member.write("note.md", "Text.\n");
        let mut command = member.program("sh");
        let script = r#"echo $$ > pid; exec "$0" contribute --file note.md"#;
        command.args(["-c", script, env!("CARGO_BIN_EXE_teamai")]);
        member.finish(command, None).exits(-1);
        fs::remove_file(killing).unwrap();
        member.run(&["doctor"]).says("is unpublished");
        member.pull();
        assert_eq!(published(&team).len(), 1);
        assert_eq!(on_remote(&team, &["rev-list", "--count", BRANCH]), "1");
        member.run(&["doctor"]).omits("unpublished");
    }
}

#[test]
fn leaving_keeps_the_queue_for_that_team_alone() {
    let (team, next) = (Team::with(&[]), Team::with(&[]));
    let member = team.member(&[]).joined();
    offline(&team, || contribute(&member, "Ours.\n", &[]).ok());
    member.run(&["uninstall", "--force"]).ok().says("your learning ~/.teamai/unpublished/");
    member.run(&["init", next.remote.to_str().unwrap(), "--scope", "user"]).ok();
    member.pull();
    member.run(&["doctor"]).says("a team that you left");
    member.join(&["--force"]).ok();
    member.pull();
    assert_eq!([published(&team).len(), published(&next).len()], [1, 0]);
}

#[test]
fn the_npm_releases_queue_is_moved_in_and_replaces_nothing() {
    let team = Team::with(&[]);
    let member = team.member(&[]).joined();
    let old = json!({"localPath": member.path("~/.teamai/team-repo"), "remote": member.remote});
    member.write("~/.teamai/config.yaml", format!("repo: {old}\nusername: ana\n"));
    for text in ["First.\r\n", "Second.\n"] {
        member.write("~/.teamai/pending-learnings/atlas/a.md", text);
        member.run(&["doctor"]).says("pending-learnings/atlas/a.md is unpublished");
        member.run(&["pull", "--offline"]).ok();
        assert!(!member.has("~/.teamai/pending-learnings/atlas/a.md"));
        member.pull().says("Published learnings/atlas/a");
    }
    assert_eq!(published(&team).len(), 2);
    assert_eq!(on_remote(&team, &["cat-file", "-s", "teamai-learnings:learnings/atlas/a.md"]), "8");
}

#[test]
fn a_single_repo_uses_its_origin_and_pulls_without_it() {
    let team = Team::with(&[]);
    let [ana, other] = [(); 2].map(|()| {
        let member = team.member(&["claude"]).in_project("app");
        member.git(&["remote", "add", "origin", &member.remote]);
        member.run(&["init", "."]).ok();
        member
    });
    offline(&team, || {
        contribute(&ana, "Text.\n", &[]).ok().says("Queued");
        ana.pull().omits("Cannot");
    });
    ana.pull().says("Published");
    other.pull();
    assert_eq!(seen(&other), on_remote(&team, &["rev-parse", BRANCH]));

    let alone = team.member(&["claude"]).in_project("app");
    alone.run(&["init", "."]).ok();
    contribute(&alone, "Text.\n", &[]).ok().says("no origin").says("Queued");
}
