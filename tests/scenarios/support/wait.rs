//! Waits for other processes.

use super::Member;

/// Waits for work in the background. The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn eventually(what: &str, done: impl Fn() -> bool) {
    for _ in 0..3000 {
        if done() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("{what} never happened");
}

/// A process that is dead but not yet reaped does not count.
pub(crate) fn lives(member: &Member, id: &str) -> bool {
    let state = match std::fs::read_to_string(format!("/proc/{}/stat", id.trim())) {
        Ok(stat) => stat.rsplit(") ").next().unwrap().to_owned(),
        Err(_) if cfg!(target_os = "linux") => String::new(),
        Err(_) => {
            let output = member.program("ps").args(["-o", "stat=", "-p", id.trim()]).output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        }
    };
    !state.is_empty() && !state.starts_with('Z')
}
