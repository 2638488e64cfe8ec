//! Process groups, and the guard process that ends one even if teamai is killed.

use std::io;
use std::process::Command;

#[cfg(unix)]
use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};

/// How a process is stopped. Windows can only kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// With SIGTERM, so that it can clean up.
    Ask,
    Kill,
}

/// A program and all that it starts.
///
/// The default one costs nothing: it reaches the group that the program leads, and leaves alone
/// what runs on after the program. Nothing of a [guarded](Self::guarded) one outlives it, or teamai.
#[derive(Default)]
pub struct ProcessGroup {
    #[cfg(unix)]
    guard: Option<Guard>,
}

/// Has the command start a process group of its own, so that [`stop`] reaches its children.
pub fn own_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        use std::os::windows::process::CommandExt;
        const NEW_PROCESS_GROUP: u32 = 0x200;
        const NO_WINDOW: u32 = 0x800_0000;
        command.creation_flags(NEW_PROCESS_GROUP | NO_WINDOW);
    }
}

/// Stops the group that this process leads, or else the process alone.
#[cfg(unix)]
pub fn stop(id: u32, how: Stop) {
    let Some(id) = i32::try_from(id).ok().and_then(Pid::from_raw) else { return };
    let signal = if how == Stop::Ask { Signal::TERM } else { Signal::KILL };
    _ = kill_process_group(id, signal).or_else(|_| kill_process(id, signal));
}

/// Kills the process and its descendants.
#[cfg(not(unix))]
pub fn stop(id: u32, _: Stop) {
    _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output();
}

#[cfg(unix)]
impl ProcessGroup {
    /// Starts a guard process, and has `command` start in the guard's group.
    pub fn guarded(command: &mut Command) -> io::Result<Self> {
        // Without it, as on macOS, `ps` is asked for each process's variables.
        let has_proc = std::path::Path::new("/proc/self/environ").exists();
        Guard::start(command, has_proc).map(|guard| Self { guard: Some(guard) })
    }

    /// Stops the program with this `id`, which still runs, and all that it started.
    pub fn stop(&self, id: u32, how: Stop) {
        match (&self.guard, how) {
            (None, _) => stop(id, how),
            (Some(guard), Stop::Kill) => guard.kill(),
            (Some(guard), Stop::Ask) => {
                guard.signal(Signal::TERM);
                // One that tried to read the terminal has been suspended, and would not hear that.
                guard.signal(Signal::CONT);
            }
        }
    }

    /// In a guarded group, kills what the program left running.
    pub(super) fn kill_leftovers(&self) {
        self.guard.iter().for_each(Guard::kill);
    }
}

/// Here the tree can be ended only while its first process lives, and only by a teamai that does.
#[cfg(not(unix))]
impl ProcessGroup {
    pub fn guarded(_: &mut Command) -> io::Result<Self> {
        Ok(Self {})
    }

    pub fn stop(&self, id: u32, how: Stop) {
        stop(id, how);
    }

    pub(super) fn kill_leftovers(&self) {}
}

/// A shell that leads the group. A process that left the group, as daemons and each AI
/// tool's shell commands do, is known by a variable in its environment.
#[cfg(unix)]
struct Guard {
    /// It is not waited for until the end, so no other group can take its id.
    shell: std::process::Child,
    mark: String,
    has_proc: bool,
}

/// Ends the group once its input closes, which the system sees to even if teamai is killed.
#[cfg(unix)]
const GUARD: &str = r#"trap '' HUP INT TERM; echo; read -r _
has_proc=$1
marked() {
    if $has_proc; then
        for file in $(grep -lsF "$0" /proc/[0-9]*/environ); do file=${file#/proc/}; echo "${file%/*}"; done
    else
        ps axeww -o pid= -o command= | while read -r id rest; do
            case $rest in *" $0=1"*) echo "$id" ;; esac
        done
    fi
}
signal() {
    for id in $(marked); do kill -s "$1" "$id"; done
    kill -s "$1" 0
}
signal TERM; sleep 1; signal KILL"#;

#[cfg(unix)]
impl Guard {
    fn start(command: &mut Command, has_proc: bool) -> io::Result<Self> {
        use std::io::Read;
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        // In the name, so that a job inside a job has both marks.
        let mark = format!("TEAMAI_JOB_{}", uuid::Uuid::new_v4().simple());
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", GUARD, &mark, &has_proc.to_string()])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .current_dir("/");
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut guard = Self { shell: shell.process_group(0).spawn()?, mark, has_proc };
        // Until it has set its trap, a signal to the group would end it.
        guard.shell.stdout.take().map(|mut ready| ready.read_exact(&mut [0])).transpose()?;
        command.process_group(guard.shell.id().cast_signed()).env(&guard.mark, "1");
        Ok(guard)
    }

    fn kill(&self) {
        // One may start another while it is being looked for, and each takes a moment to go.
        for _ in 0..50 {
            if !self.signal(Signal::KILL) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    /// Whether any marked process was there.
    fn signal(&self, signal: Signal) -> bool {
        let (group, marked) = (Pid::from_child(&self.shell), self.marked());
        _ = kill_process_group(group, signal);
        // A second request to stop makes some programs give up their cleaning.
        let strays = marked.iter().filter(|id| getpgid(Some(**id)) != Ok(group));
        strays.for_each(|id| _ = kill_process(*id, signal));
        !marked.is_empty()
    }

    fn marked(&self) -> Vec<Pid> {
        if !self.has_proc {
            let listed = Command::new("/bin/ps")
                .args(["axeww", "-o", "pid=", "-o", "command="])
                .env_clear()
                .output();
            let (listed, mark) =
                (listed.map(|it| it.stdout).unwrap_or_default(), format!(" {}=1", self.mark));
            let id = |line: &str| Pid::from_raw(line.split_whitespace().next()?.parse().ok()?);
            return String::from_utf8_lossy(&listed)
                .lines()
                .filter(|it| it.contains(&mark))
                .filter_map(id)
                .collect();
        }
        let entries = crate::disk::entries("/proc".as_ref());
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
        let has_mark = |id: &u32| {
            let variables = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            variables.split(|byte| *byte == 0).any(|it| it.starts_with(self.mark.as_bytes()))
        };
        ids.filter(has_mark).filter_map(|id| Pid::from_raw(id.cast_signed())).collect()
    }
}

#[cfg(unix)]
impl Drop for Guard {
    fn drop(&mut self) {
        self.kill();
        _ = self.shell.wait();
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn strays_are_found_with_and_without_proc() {
        for (has_proc, is_killed) in [(true, true), (false, true), (false, false)] {
            let mut command = Command::new("sh");
            command.args(["-c", "(setsid sh -c 'echo $$; sleep 600; :' 2>&- &) | head -1"]);
            let mut guard = Guard::start(&mut command, has_proc).unwrap();
            let id = String::from_utf8(command.output().unwrap().stdout).unwrap();
            let lives = || {
                std::fs::read(format!("/proc/{}/cmdline", id.trim())).is_ok_and(|it| !it.is_empty())
            };
            assert!(lives());
            // Once teamai is killed, the guard's input closes, and waiting closes it too.
            if is_killed {
                drop(guard.shell.wait())
            } else {
                guard.kill()
            }
            assert!(!lives(), "{has_proc}, {is_killed}");
        }
    }
}
