use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use teamai_schemas::Event;

use super::*;
use crate::payload::{Object, calls};
use crate::testing::{Home, eventually, host};

fn run_all(
    home: &Home,
    commands: &[&str],
    (timeout, patience): (u64, u64),
    input: &[u8],
) -> Vec<Result<HookOutput, String>> {
    let hook = |command| {
        let hook = serde_json::json!({"event": "Stop", "command": command, "timeout": timeout});
        serde_json::from_value::<Hook>(hook).unwrap()
    };
    let hooks: Vec<Hook> = commands.iter().map(hook).collect();
    let hooks: Vec<_> = hooks.iter().map(|hook| ("id", hook)).collect();
    let calls =
        calls(host("claude"), Event::STOP, Object::new(), input, &home.project, &home.project);
    let place = HookSite {
        machine: &home.machine,
        host: host("claude"),
        directory: &home.project,
        project: Path::new("/root of"),
        deadline: Instant::now() + Duration::from_secs(patience),
    };
    run(&hooks, &calls, &place).into_iter().map(|outcome| outcome.result).collect()
}

fn run_one(home: &Home, command: &str, input: &[u8]) -> HookOutput {
    run_all(home, &[command], (60, 600), input).remove(0).unwrap()
}

fn background_child(home: &Home) -> String {
    fs::read_to_string(home.project.join("pid")).unwrap().trim().to_owned()
}

#[test]
fn a_hook_gets_the_payload_the_directory_and_the_project() {
    let home = Home::new();
    let output = run_one(
        &home,
        r#"cat; echo " $(pwd) $CLAUDE_PROJECT_DIR"; echo 'a  "b"' >&2; exit 3"#,
        b"{}",
    );
    let stdout = format!("{{}} {} /root of\n", home.project.display());
    assert_eq!(output, HookOutput { code: 3, stdout, stderr: "a  \"b\"\n".to_owned() });
}

#[test]
fn hooks_run_side_by_side_and_answer_in_order() {
    let first = "touch a; until [ -e b ]; do sleep 0.01; done; echo 1";
    let second = "until [ -e a ]; do sleep 0.01; done; touch b; echo 2";
    let outputs = run_all(&Home::new(), &[first, second], (60, 600), b"");
    assert_eq!(outputs.into_iter().map(|o| o.unwrap().stdout).collect::<String>(), "1\n2\n");
}

#[test]
fn a_timeout_kills_the_children_too() {
    let home = Home::new();
    let outputs = run_all(&home, &["sleep 900 & echo $! > pid; wait"], (2, 600), b"");
    assert_eq!(outputs, [Err("stopped after 2 s".to_owned())]);
    // In a container nobody may reap the orphan, so a zombie counts as dead.
    let state = format!("ps -o stat= -p {} | grep -v Z", background_child(&home));
    eventually("the child's death", || run_one(&home, &state, b"").stdout.is_empty());
}

#[test]
fn a_hosts_limit_ends_a_slow_hook_and_keeps_the_others_answers() {
    let outputs = run_all(&Home::new(), &["sleep 900", "exit 2"], (600, 3), b"");
    assert!(outputs[0].as_ref().is_err_and(|why| why.starts_with("stopped after")));
    assert_eq!(outputs[1].as_ref().unwrap().code, 2);
}

#[test]
fn a_background_child_and_an_unread_payload_hold_nothing_up() {
    let home = Home::new();
    let output = run_one(&home, "sleep 900 <&0 & echo $! > pid; echo done", &vec![b' '; 1 << 20]);
    let child = Pid::from_raw(background_child(&home).parse().unwrap()).unwrap();
    kill_process(child, Signal::KILL).expect("the child was left running");
    assert_eq!(output.stdout, "done\n");
}

#[test]
fn a_flood_is_cut_and_the_verdict_kept() {
    let output = run_one(&Home::new(), "yes | head -c 9000000; echo no >&2; exit 2", b"");
    assert_eq!((output.code, output.stdout.len()), (2, process::OUTPUT_LIMIT));
    assert_eq!(output.stderr, "no\n");
}

#[test]
fn sh_stands_in_for_bash() {
    assert_eq!(run_one(&Home::new().with("PATH", "/missing"), "echo $0", b"").stdout, "/bin/sh\n");
}
