//! A remote that rewrites its history, hangs, or shuts the member out.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::processes;
use crate::remotes::{SSH, over_ssh};
use crate::support::{Member, Team, eventually};

const RULE: &str = "~/.claude/rules/a.md";

#[test]
fn a_force_push_is_followed_and_edits_still_merge() {
    let team = Team::with(&[("rules/a.md", "One.\n\nTwo.\n\nThree.\n"), ("rules/b.md", "B.\n")]);
    let member = team.member(&["claude"]).joined();
    member.append(RULE, "Mine.\n");
    team.git(&["checkout", "--quiet", "--orphan", "anew"]);
    team.write("rules/a.md", "New.\n\nTwo.\n\nThree.\n").remove("rules/b.md").push();
    // Mending a stale lock must not cost the clone the version that the merge starts from.
    let mut repos = member.path("~/.teamai/repos").read_dir().unwrap().flatten();
    let clone = repos.find(|entry| entry.path().is_dir()).unwrap().path();
    fs::write(clone.join("refs/teamai/head.lock"), "").unwrap();
    member.pull();
    assert_eq!(member.read(RULE), "New.\n\nTwo.\n\nThree.\nMine.\n");
    assert!(!member.has("~/.claude/rules/b.md"));
    member.run(&["undo", "--yes"]).ok();
    assert_eq!(member.read(RULE), "One.\n\nTwo.\n\nThree.\nMine.\n");
}

#[test]
fn a_hanging_remote_blocks_no_other_command_and_gathers_no_queue() {
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let hang = "echo call >> ~/calls\nwhile [ -e ~/mute ]; do sleep 0.1; done\n";
    let member = over_ssh(&team, &format!("{hang}{SSH}")).joined();
    team.write("rules/a.md", "Two.\n").push();
    member.write("~/mute", "");
    member.write("~/calls", "");
    let patient = member.with("TEAMAI_FETCH_TIMEOUT", "600");
    let mut first = patient.command(&["pull", "--silent"]).spawn().unwrap();
    eventually("the first call", || !member.read("~/calls").is_empty());

    fs::remove_file(member.path(RULE)).unwrap();
    std::thread::scope(|scope| {
        for words in [&["pull", "--silent"][..], &["pull", "--silent"], &["pull"], &["plan"]] {
            let patient = &patient;
            scope.spawn(move || patient.run(words).ok().says("still waiting for it"));
        }
        for words in [&["status"][..], &["history"], &["env", "add", "NAME", "value"]] {
            member.run(words).ok();
        }
    });
    assert!(first.try_wait().unwrap().is_none());
    assert_eq!((member.read("~/calls"), member.read(RULE)), ("call\n".into(), "One.\n".into()));
    fs::remove_file(member.path("~/mute")).unwrap();
    assert!(first.wait().unwrap().success());
    assert_eq!(member.read(RULE), "Two.\n");

    // A call that is given up on leaves no process either.
    member.write("~/mute", "");
    member.with("TEAMAI_FETCH_TIMEOUT", "1").pull().says("no answer");
    eventually("the end of git and ssh", || processes(&member) == 0);
}

/// What a session start says after an automatic pull.
fn next_session(member: &Member) -> String {
    member.run(&["pull", "--silent"]).ok();
    let command = member.command(&["hook-dispatch", "session-start", "--tool", "claude"]);
    let said = member.finish(command, Some("{\"source\": \"startup\"}")).ok().stdout;
    eventually("the end of its own pull", || processes(member) == 0);
    said
}

#[test]
fn a_session_start_tells_of_a_refused_login_and_of_a_week_offline() {
    const NOTE: &str = "automatic pulls cannot fetch the team repo";
    let team = Team::with(&[("rules/a.md", "One.\n")]);
    let fail = "if [ -s ~/error ]; then cat ~/error >&2; exit 255; fi\n";
    let member = over_ssh(&team, &format!("{fail}{SSH}")).joined();
    member.write("~/error", "git@localhost: Permission denied (publickey).\n");
    assert!(next_session(&member).contains(NOTE));
    member.write("~/error", "");
    assert!(!next_session(&member).contains(NOTE));

    member.write("~/error", "ssh: connect to host localhost port 22: Network is unreachable\n");
    assert!(!next_session(&member).contains(NOTE));
    let since = member.tree().0.into_keys().find(|path| path.ends_with("teamai-unreached"));
    let then = SystemTime::now() - Duration::from_secs(8 * 24 * 60 * 60);
    File::open(since.unwrap()).unwrap().set_modified(then).unwrap();
    assert!(next_session(&member).contains(NOTE));
}
