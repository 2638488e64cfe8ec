//! How a headless tool is started and ended. A script stands in for it, and records what it got.

#![cfg(unix)]

use serde_json::json;

use super::script::{BEGIN, END, arguments, with_tools};
use super::{START, team};
use crate::support::{Member, eventually};

/// A process that has ended and not been waited for has no command line.
#[cfg(target_os = "linux")]
fn lives(id: &str) -> bool {
    std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty())
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_outlives_a_stopped_or_killed_teamai_and_the_session_resumes() {
    // It ignores the request to end, and has one child in its group and one in a session of its own.
    let script = format!(
        r#"if [ -e ~/gone ]; then case "$*" in *--resume*) exit 1; esac; fi
        {BEGIN}
        if [ -e ~/ids ]; then {END}; exit; fi
        trap '' TERM; sleep 600 & a=$!; setsid sleep 600 & echo $$ $a $! > ~/new; mv ~/new ~/ids; wait"#
    );
    for (signal, is_gone) in [("TERM", false), ("KILL", false), ("KILL", true)] {
        let team = team(json!({"agent": "claude"}), &[]);
        let member = with_tools(&team, &script);
        let mut teamai = member.command(&START).spawn().unwrap();
        let runs = || member.run(&["workflow", "status", "--json"]).stdout;
        eventually("the start", || member.has("~/ids") && has_session(&member));
        let mut kill = member.program("kill");
        kill.args(["-s", signal, &teamai.id().to_string()]);
        member.finish(kill, None).ok();
        teamai.wait().unwrap();
        let is_over = || !member.read("~/ids").split_whitespace().any(lives);
        assert!(signal == "KILL" || is_over());
        eventually("the end of all three", is_over);

        if is_gone {
            member.write("~/gone", "");
        }
        let runs = runs();
        let id = runs.split('"').find(|it| it.len() == 17 && it.starts_with('r')).unwrap();
        let resumed = member.run(&["workflow", "resume", id]).ok();
        assert_eq!(arguments(&member).contains(&"--resume=s1".to_owned()), !is_gone);
        assert_eq!(member.read("~/prompt").starts_with("You were interrupted"), !is_gone);
        assert_eq!(resumed.stderr.contains("cannot resume its session"), is_gone);
    }
}

/// Whether a run's journal has the session's id yet.
#[cfg(target_os = "linux")]
fn has_session(member: &Member) -> bool {
    let mut grep = member.program("grep");
    grep.args(["-rq", "--include=steps.jsonl", "\"s1\""]).arg(member.path("~/.teamai"));
    grep.status().unwrap().success()
}
