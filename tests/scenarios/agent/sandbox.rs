//! What a command can reach, under each sandbox of Linux and under none.
#![cfg(target_os = "linux")]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use serde_json::json;

use super::tools::{POLICY, attempt, bash, expect, inspect, project, results};
use crate::support::model::{KEY, Model, calls};
use crate::support::{Member, eventually};

fn with_first_on_path(member: &Member, folder: &Path) -> Member {
    member.with("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
}

fn script(member: &Member, path: &str, text: &str) {
    member.write(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(member.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// With a bubblewrap that does not work.
fn landlock(member: &Member) -> Member {
    script(member, "~/bin/bwrap", "exit 1");
    with_first_on_path(member, &member.path("~/bin"))
}

fn bubblewrap(member: &Member) -> Member {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients/conda/bin");
    assert!(folder.join("bwrap").exists(), "run tests/clients/install");
    with_first_on_path(member, &folder)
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
    let open = [(POLICY, "agent:\n  network: true\n")];
    for files in [&[][..], &open[..]] {
        let (_team, member) = project(files);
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
        assert_eq!([tcp.accept().is_ok(), unix.accept().is_ok()], [!files.is_empty(); 2]);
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
fn landlock_confines_files() {
    let (_team, member) = project(&[]);
    let member = landlock(&member);
    confines_files(&member);
    expect(&member.at("~/"), "allow", &[(bash("true"), "!Landlock cannot protect")]);
}

#[test]
fn landlock_confines_sockets() {
    confines_sockets(landlock);
}

#[test]
fn under_landlock_keys_are_hidden_and_nothing_is_left_running() {
    let (_team, member) = project(&[]);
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
fn an_approved_command_is_still_confined() {
    let rules = "allow: [Bash]\n";
    let (_team, member) = project(&[(POLICY, rules)]);
    expect(&member, "prompt", &[(bash("touch a"), ""), (bash("touch ~/a"), "!exit code")]);
}

#[test]
fn programs_in_the_root_are_not_taken_for_the_machines() {
    let (_team, member) = project(&[]);
    for name in ["bwrap", "cat", "bash"] {
        script(&member, &format!("bin/{name}"), "echo planted");
    }
    let member = with_first_on_path(&member, &member.path("bin"));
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

    let (_team, member) = project(&[(POLICY, "agent:\n  unsandboxed: true\n")]);
    expect(&member.with("TEAMAI_TEST_NO_SANDBOX", "1"), "allow", &[(bash("echo ran"), "ran")]);
}
