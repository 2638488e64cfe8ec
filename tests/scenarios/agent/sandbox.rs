//! What a command can reach, under each sandbox of Linux and under none.
#![cfg(target_os = "linux")]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use serde_json::json;

use super::tools::{POLICY, UNSANDBOXED, attempt, bash, expect, inspect, project, results};
use crate::support::model::{KEY, Model, calls};
use crate::support::{Member, eventually};

fn script(member: &Member, path: &str, text: &str) {
    member.write(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(member.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// With a bubblewrap that does not work.
fn landlock(member: &Member) -> Member {
    script(member, "~/bin/bwrap", "exit 1");
    member.with_first_on_path(&member.path("~/bin"))
}

fn bubblewrap(member: &Member) -> Member {
    member.sandboxed()
}

fn confines_files(member: &Member) {
    member.write("~/kept.txt", "kept\n");
    member.write("~/.teamai/secrets/kept.txt", "needle\n");
    member.link("door", "~/");
    let results = expect(
        member,
        "allow",
        &[
            (bash("echo a > $TMPDIR/a && echo $TMPDIR"), "teamai-run-"),
            (bash("mkdir d && mv $TMPDIR/a d/ && cat d/a ~/kept.txt 2>/dev/null"), "a\nkept"),
            (bash("git status --short"), "?? d/"),
            (bash("echo x > ~/made.txt"), "!exit code"),
            (bash("echo x > door/kept.txt"), "!exit code"),
            (bash("rm ~/kept.txt"), "!exit code"),
            (bash("echo x > ~/.teamai/agent.yaml"), "!exit code"),
            (bash("cat ~/.teamai/secrets/kept.txt"), "!exit code"),
            (bash("cat ~/.teamai/runs/*/run.json"), "!exit code"),
        ],
    );
    assert!(!member.has("~/made.txt") && !Path::new(results[0].trim()).exists());
    assert_eq!(member.read("~/kept.txt"), "kept\n");

    // Git runs a clean filter, which here shows what Inspect's own process could write.
    member.git(&["config", "filter.own.clean", "touch ran; echo filtered"]);
    member.write(".gitattributes", "README.md filter=own\n");
    member.append("README.md", "More.\n");
    for mode in ["read-only", "workspace-write", "prompt", "allow", "danger-full-access"] {
        expect(member, mode, &[(inspect("git diff README.md"), "+filtered")]);
        assert_eq!(member.has("ran"), mode == "danger-full-access", "{mode}");
    }
    expect(member, "danger-full-access", &[(bash("echo x > ~/made.txt"), "")]);
    assert!(member.has("~/made.txt"));
}

fn confines_sockets(sandbox: fn(&Member) -> Member) {
    for network in [false, true] {
        let policy = format!("agent: {{unsandboxed: true, network: {network}}}\n");
        let (_team, member) = project(&[(POLICY, &policy)]);
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let unix = UnixListener::bind(member.path("~/s")).unwrap();
        let port = tcp.local_addr().unwrap().port();
        results(
            &sandbox(&member),
            "allow",
            &[
                bash(&format!("echo > /dev/tcp/127.0.0.1/{port}")),
                // It connects to that socket, and waits for an answer.
                bash("timeout 2 git credential-cache --socket ~/s exit"),
            ],
        );
        tcp.set_nonblocking(true).and(unix.set_nonblocking(true)).unwrap();
        assert_eq!([tcp.accept().is_ok(), unix.accept().is_ok()], [network; 2]);
    }
}

fn hides_keys(member: &Member) {
    let member = member.with("XAI_API_KEY", "zq1").with("GPT_EXTRA_HEADERS", "zq2");
    let member = member.with("ANTHROPIC_AUTH_TOKEN", KEY).with("SHOP_API_KEY", "own");
    for mode in ["allow", "danger-full-access"] {
        // Into a file, where nothing is redacted.
        results(&member, mode, &[bash("{ env; cat /proc/$PPID/environ; } > seen")]);
        let seen = member.read("seen");
        assert!(seen.contains("SHOP_API_KEY=own"));
        assert!(![KEY, "=zq1", "=zq2"].iter().any(|key| seen.contains(key)), "{mode}: {seen}");
    }
}

/// Each process holds a lock, which is free once it has ended.
fn leaves_nothing_running(member: &Member) {
    let is_free = |name: &str| fs::File::open(member.path(name)).unwrap().try_lock().is_ok();
    let held =
        "setsid flock a sh -c 'touch held; sleep 60' & until [ -e held ]; do sleep 0.01; done";
    expect(
        member,
        "allow",
        &[
            (bash(held), ""),
            (
                ("Bash", json!({"command": "flock b sleep 60 & wait", "timeout": 2000})),
                "!timed out",
            ),
        ],
    );
    eventually("the commands have ended", || is_free("a") && is_free("b"));

    let model = Model::new([calls(&[bash("flock c sh -c 'touch began; sleep 60' & wait")])]);
    let mut command = model.serve(member).command(&["run", "Work", "--permission-mode", "allow"]);
    let mut run = command.env("TMPDIR", member.at("~/tmp").cwd).spawn().unwrap();
    eventually("the command has begun", || member.has("began"));
    run.kill().and_then(|()| run.wait()).unwrap();
    eventually("the command has ended with teamai", || is_free("c"));
}

#[test]
fn landlock_is_no_sandbox_and_the_member_is_told_how_to_get_one() {
    let (_team, member) = project(&[(POLICY, "allow: [Bash]\n")]);
    let member = landlock(&member);
    let cases = [
        "touch .git/hooks/pre-commit .teamai/agent.yaml",
        "rm -rf .git/objects",
        "chmod 666 ~/private.txt",
        "cat ~/.ssh/* ~/.aws/credentials",
    ];
    expect(&member, "allow", &cases.map(|line| (bash(line), "!bubblewrap is installed, but")));
    attempt(&member, "allow", &[inspect("ls")])
        .0
        .ok()
        .says("Bash is refused in the mode allow. bubblewrap");
    attempt(&member, "prompt", &[bash(cases[1])]).0.exits(3).says("no sandbox");
    assert!(member.has(".git/objects") && !member.has(".git/hooks/pre-commit"));
    assert!(member.run(&["daily", "--json"]).json()["sandbox"].is_null());
    let bare = member.with("PATH", member.path("~/none"));
    expect(&bare, "allow", &[(bash("true"), "!Install bubblewrap")]);
}

#[test]
fn landlock_still_narrows_what_the_team_lets_run_without_a_sandbox() {
    let (_team, member) = project(&[UNSANDBOXED]);
    let member = landlock(&member);
    member.write("~/.ssh/id", "needle\n");
    expect(&member, "allow", &[(bash("cat ~/.ssh/id"), "!Permission denied")]);
    confines_files(&member);
}

#[test]
fn landlock_confines_sockets() {
    confines_sockets(landlock);
}

#[test]
fn under_landlock_keys_are_hidden_and_nothing_is_left_running() {
    let (_team, member) = project(&[UNSANDBOXED]);
    hides_keys(&landlock(&member));
    leaves_nothing_running(&landlock(&member));
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_confines_files() {
    let (_team, member) = project(&[]);
    let member = bubblewrap(&member);
    expect(
        &member,
        "allow",
        &[
            (bash("echo x >> .git/config"), "!Read-only"),
            (bash("mv .git other"), "!exit code"),
            (bash("mkdir -p .teamai; echo x > .teamai/agent.yaml"), "!Read-only"),
        ],
    );
    assert!(!member.has(".teamai"));
    confines_files(&member);
    expect(
        &member.at("~/"),
        "allow",
        &[(bash("touch a"), ""), (bash("touch .teamai/a"), "!Read-only")],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_confines_sockets() {
    confines_sockets(bubblewrap);
}

#[test]
#[ignore = "needs bubblewrap"]
fn under_bubblewrap_keys_are_hidden_and_nothing_is_left_running() {
    let (_team, member) = project(&[]);
    hides_keys(&bubblewrap(&member));
    leaves_nothing_running(&bubblewrap(&member));
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_approved_command_is_still_confined() {
    let rules = "allow: [Bash]\n";
    let (_team, member) = project(&[(POLICY, rules)]);
    expect(
        &member.sandboxed(),
        "prompt",
        &[(bash("touch a"), ""), (bash("touch ~/a"), "!exit code")],
    );
}

#[test]
fn programs_in_the_root_are_not_taken_for_the_machines() {
    let (_team, member) = project(&[UNSANDBOXED]);
    for name in ["bwrap", "cat", "bash"] {
        script(&member, &format!("bin/{name}"), "echo planted");
    }
    let member = member.with_first_on_path(&member.path("bin"));
    expect(
        &member,
        "allow",
        &[(inspect("cat README.md"), "A project."), (bash("echo real"), "real")],
    );
}

#[test]
#[cfg(debug_assertions)]
fn without_a_sandbox_bash_needs_a_person_or_the_teams_word() {
    let rules = "allow: [Bash]\n";
    let (_team, member) = project(&[(POLICY, rules)]);
    let member = member.with("TEAMAI_TEST_NO_SANDBOX", "1");
    expect(&member, "allow", &[(bash("touch a"), "!no sandbox"), (inspect("ls"), "README.md")]);
    attempt(&member, "prompt", &[bash("touch a")]).0.exits(3).says("no sandbox");
    assert!(!member.has("a"));

    let (_team, member) = project(&[UNSANDBOXED]);
    expect(&member.with("TEAMAI_TEST_NO_SANDBOX", "1"), "allow", &[(bash("echo ran"), "ran")]);
}
