use super::*;

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// A process that has ended and not been waited for has no command line.
#[cfg(target_os = "linux")]
fn lives(id: &str) -> bool {
    std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty())
}

#[test]
fn input_and_output_larger_than_a_pipe_pass() {
    let (input, mut lines) = ("línea\r\n".repeat(40_000), 0);
    let command = shell("cat; printf 'bad \\377' >&2; exit 7");
    let ran = run(command, input.as_bytes(), &Cancel::default(), &mut |line| {
        lines += usize::from(line == "línea");
    })
    .unwrap();
    assert_eq!((ran.code, lines, ran.stderr.as_str()), (Some(7), 40_000, "bad \u{fffd}"));
    assert!(ran.stdout == input);
}

#[test]
fn input_that_is_never_read_blocks_nothing() {
    let ran = run(shell("true"), &vec![b'x'; 1 << 20], &Cancel::default(), &mut |_| {}).unwrap();
    assert_eq!(ran.code, Some(0));
}

#[test]
fn a_flood_keeps_its_start_and_its_end() {
    let ran = run(shell("seq 300000"), b"", &Cancel::default(), &mut |_| {}).unwrap();
    assert!(ran.stdout.starts_with("1\n2\n") && ran.stdout.ends_with("\n300000\n"));
    assert!(ran.stdout.len() < KEPT + 100 && ran.stdout.contains("\n[truncated: "));
}

#[test]
fn nothing_starts_once_it_is_cancelled() {
    let cancel = Cancel::default().within(Duration::ZERO);
    let ran = run(shell("echo ran"), b"", &cancel, &mut |_| {}).unwrap();
    assert_eq!((ran.code, ran.stdout.as_str()), (None, ""));
}

#[test]
fn a_cancelled_program_may_clean_up() {
    let cancel = Cancel::default();
    let script = "trap 'echo cleaned; exit 0' TERM; echo ready; while :; do sleep 0.1; done";
    let ran = run(shell(script), b"", &cancel, &mut |_| cancel.set(true)).unwrap();
    assert_eq!((ran.code, ran.stdout.as_str()), (None, "ready\ncleaned\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn one_that_ignores_the_request_is_killed_with_what_left_its_group() {
    let cancel = Cancel::default();
    let script = "trap '' TERM; setsid sh -c \"echo $$ \\$\\$; exec sleep 600\" & exec sleep 600";
    let ran = run(shell(script), b"", &cancel, &mut |_| cancel.set(true)).unwrap();
    let ids: Vec<&str> = ran.stdout.split_whitespace().collect();
    assert_eq!((ran.code, ids.len()), (None, 2));
    assert!(!ids.into_iter().any(lives));
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_finished_program_left_running_is_killed() {
    let script = "sleep 600 & echo $!; (setsid sh -c 'echo $$; exec sleep 600' &) | head -1";
    let ran = run(shell(script), b"", &Cancel::default(), &mut |_| {}).unwrap();
    assert_eq!((ran.code, ran.stdout.lines().count()), (Some(0), 2));
    assert!(!ran.stdout.lines().any(lives));
}
