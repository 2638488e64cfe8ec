//! A program and all that it starts. None of it outlives the [`Family`], or teamai.

use std::io;
use std::process::{Child, Command};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// Its members are in one process group. On Linux, one that left the group, as each tool's shell
/// commands do, is known by a variable in its environment.
#[cfg(unix)]
pub(super) struct Family {
    /// Leads the group. It is not waited for until the end, so no other group can take its id.
    guard: Child,
    mark: String,
}

/// Does what [`Family`] would have done, once its input closes: the system sees to that even if
/// teamai is killed.
#[cfg(unix)]
const GUARD: &str = r#"trap '' HUP INT TERM; echo; read -r _
signal() {
    for file in $(grep -lsF "$0" /proc/[0-9]*/environ); do
        file=${file#/proc/}; kill -s "$1" "${file%/*}"
    done
    kill -s "$1" 0
}
signal TERM; sleep 1; signal KILL"#;

#[cfg(unix)]
impl Family {
    pub(super) fn start(command: &mut Command) -> io::Result<(Self, Child)> {
        use std::io::Read;
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        // In the name, so that a job inside a job has both marks.
        let mark = format!("TEAMAI_JOB_{}", uuid::Uuid::new_v4().simple());
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, &mark]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
        guard.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut family = Self { guard: guard.process_group(0).spawn()?, mark };
        // Until it has set its trap, a signal to the group would end it.
        family.guard.stdout.take().map(|mut ready| ready.read_exact(&mut [0])).transpose()?;
        command.process_group(family.guard.id().cast_signed()).env(&family.mark, "1");
        Ok((family, command.spawn()?))
    }

    pub(super) fn ask_to_end(&self) {
        self.signal(Signal::TERM);
        // One that tried to read the terminal has been stopped, and would not hear that.
        self.signal(Signal::CONT);
    }

    pub(super) fn kill(&self) {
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
        let (group, marked) = (Pid::from_child(&self.guard), self.marked());
        _ = kill_process_group(group, signal);
        // A second request to end makes some programs give up their cleaning.
        let strays = marked.iter().filter(|id| rustix::process::getpgid(Some(**id)) != Ok(group));
        strays.for_each(|id| _ = kill_process(*id, signal));
        !marked.is_empty()
    }

    /// None on a system without `/proc`.
    fn marked(&self) -> Vec<Pid> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
        let has_mark = |id: &u32| {
            let variables = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            variables.split(|byte| *byte == 0).any(|it| it.starts_with(self.mark.as_bytes()))
        };
        ids.filter(has_mark).filter_map(|id| Pid::from_raw(id.cast_signed())).collect()
    }
}

#[cfg(unix)]
impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
        _ = self.guard.wait();
    }
}

/// Here the tree can be ended only while its first process lives, and only by a teamai that does.
#[cfg(not(unix))]
pub(super) struct Family(u32);

#[cfg(not(unix))]
impl Family {
    pub(super) fn start(command: &mut Command) -> io::Result<(Self, Child)> {
        command.spawn().map(|child| (Self(child.id()), child))
    }

    pub(super) fn ask_to_end(&self) {
        _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.0.to_string()]).output();
    }

    /// Its id may be another program's by now.
    pub(super) fn kill(&self) {}
}
