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
    let ran = follow(command, input.as_bytes(), &|| false, &mut |_, line| {
        lines += usize::from(line == "línea");
    })
    .unwrap();
    assert_eq!((ran.code, lines, ran.stderr.as_str()), (Some(7), 40_000, "bad \u{fffd}"));
    assert!(ran.stdout == input);
}

#[test]
fn input_that_is_never_read_blocks_nothing() {
    let ran = run(shell("true"), &vec![b'x'; 1 << 20], &Cancel::default()).unwrap();
    assert_eq!(ran.code, Some(0));
}

#[test]
fn a_flood_keeps_its_start_and_its_end() {
    let ran = run(shell("seq 300000"), b"", &Cancel::default()).unwrap();
    assert!(ran.stdout.starts_with("1\n2\n") && ran.stdout.ends_with("\n300000\n"));
    assert!(ran.stdout.len() < EXCERPT_LIMIT + 100 && ran.stdout.contains("\n[truncated: "));
}

#[test]
fn nothing_starts_once_it_is_cancelled() {
    let cancel = Cancel::default().within(Duration::ZERO);
    let ran = run(shell("echo ran"), b"", &cancel).unwrap();
    assert_eq!((ran.code, ran.stdout.as_str()), (None, ""));
}

#[test]
fn a_cancelled_program_may_clean_up() {
    let cancel = Cancel::default();
    let script = "trap 'echo cleaned; exit 0' TERM; echo ready; while :; do sleep 0.1; done";
    let ran =
        follow(shell(script), b"", &|| cancel.is_due(), &mut |_, _| cancel.set(true)).unwrap();
    assert_eq!((ran.code, ran.stdout.as_str()), (None, "ready\ncleaned\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn one_that_ignores_the_request_is_killed_with_what_left_its_group() {
    let cancel = Cancel::default();
    let script = "trap '' TERM; setsid sh -c \"echo $$ \\$\\$; exec sleep 600\" & exec sleep 600";
    let ran =
        follow(shell(script), b"", &|| cancel.is_due(), &mut |_, _| cancel.set(true)).unwrap();
    let ids: Vec<&str> = ran.stdout.split_whitespace().collect();
    assert_eq!((ran.code, ids.len()), (None, 2));
    assert!(!ids.into_iter().any(lives));
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_finished_program_left_running_is_killed() {
    let script = "sleep 600 & echo $!; (setsid sh -c 'echo $$; exec sleep 600' &) | head -1";
    let ran = run(shell(script), b"", &Cancel::default()).unwrap();
    assert_eq!((ran.code, ran.stdout.lines().count()), (Some(0), 2));
    assert!(!ran.stdout.lines().any(lives));
}

#[test]
fn a_last_line_with_no_ending_is_passed_on() {
    let mut lines = Vec::new();
    let mut note = |_, line: &str| lines.push(line.to_owned());
    follow(shell("printf 'a\\nb'"), b"", &|| false, &mut note).unwrap();
    assert_eq!(lines, ["a", "b"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_hook_may_leave_a_child_that_holds_its_pipes() {
    let mut command = shell("sleep 600 & printf $!; cat >&2; exit 2");
    own_group(&mut command);
    let output = finish(&mut command, b"payload", Duration::from_secs(600)).unwrap().unwrap();
    let id = String::from_utf8(output.stdout).unwrap();
    assert_eq!((exit_code(output.status), &*output.stderr), (2, &b"payload"[..]));
    assert!(lives(&id));
    stop(id.parse().unwrap(), Stop::Kill);
}

#[test]
fn a_hook_s_flood_is_cut_and_its_death_by_signal_is_told() {
    let mut command = shell("head -c 5000000 /dev/zero; kill -9 $$");
    let output = finish(&mut command, b"", Duration::from_secs(600)).unwrap().unwrap();
    assert_eq!((exit_code(output.status), output.stdout.len()), (137, OUTPUT_LIMIT));
}

#[test]
fn a_time_limit_gives_no_output() {
    assert!(finish(&mut shell("exec sleep 600"), b"", Duration::ZERO).unwrap().is_none());
    assert!(output_within(shell("exec sleep 600").spawn().unwrap(), Duration::ZERO).is_none());
}

#[test]
fn an_excerpt_is_cut_between_lines_or_words() {
    let cut = |text: &str| {
        let mut excerpt = Excerpt::new(20);
        text.as_bytes().chunks(3).for_each(|chunk| excerpt.push(chunk));
        excerpt.text(20)
    };
    assert_eq!(cut("exactly twenty bytes"), "exactly twenty bytes");
    assert_eq!(cut("a b\nc d secret secret e f\ng h"), "a b\n[truncated: 21 bytes left out]\ng h");
    assert_eq!(
        cut("key: secretsecretsecretsecret end"),
        "key: \n[truncated: 24 bytes left out]\n end"
    );
}
