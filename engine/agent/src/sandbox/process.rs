//! Sees a command to its end, and ends all that it started.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::Cancel;
use crate::cancel::TICK;
use crate::tools::CAP;

/// How long to wait for what was killed to go, and for its pipes to close.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// A signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    /// Its `Cancel` fell due.
    Stopped,
}

/// The two streams together are within [`CAP`].
pub(crate) struct Finished {
    pub(crate) end: End,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Starts it in the process group of a guard, which kills the group if teamai is killed first.
#[cfg(unix)]
pub(super) fn guarded(
    mut command: Command,
    cancel: &Cancel,
    spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
) -> io::Result<Finished> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]).env_clear();
    guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut guard = guard.process_group(0).spawn()?;
    let (group, mark) = (guard.id(), uuid::Uuid::new_v4().to_string());
    command.process_group(group.cast_signed()).env("TEAMAI_COMMAND_ID", &mark);
    let finished = spawn(&mut command).and_then(|child| {
        watch(child, cancel, |_| {
            kill_group(group);
            #[cfg(target_os = "linux")]
            kill_strays(group, &mark);
        })
    });
    // Waiting closes its input.
    _ = guard.wait();
    finished
}

#[cfg(not(unix))]
pub(super) fn guarded(
    mut command: Command,
    cancel: &Cancel,
    spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
) -> io::Result<Finished> {
    let child = spawn(&mut command)?;
    let id = child.id().to_string();
    watch(child, cancel, |is_running| {
        if is_running {
            _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id]).output();
        }
    })
}

#[cfg(unix)]
pub(super) fn kill_group(id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};

    if let Some(group) = Pid::from_raw(id.cast_signed()) {
        _ = kill_process_group(group, Signal::KILL);
    }
}

/// Kills what left the group, as `timeout` and daemons do. It is known by the mark in its
/// environment, and only processes that started after `first` are looked at.
#[cfg(target_os = "linux")]
fn kill_strays(first: u32, mark: &str) {
    use rustix::process::{Pid, Signal, kill_process};
    use std::fs;

    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let last = load.split_whitespace().last().and_then(|id| id.parse().ok()).unwrap_or(u32::MAX);
    let is_later = |id: &u32| *id > first || (last < first && *id <= last);
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    for id in ids.filter(is_later) {
        let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        if String::from_utf8_lossy(&variables).contains(mark)
            && let Some(stray) = Pid::from_raw(id.cast_signed())
        {
            _ = kill_process(stray, Signal::KILL);
        }
    }
}

/// `kill` is called once at the end, and told whether the child itself still runs.
pub(super) fn watch(
    mut child: Child,
    cancel: &Cancel,
    kill: impl FnOnce(bool),
) -> io::Result<Finished> {
    // No thread is joined: each may be stuck on a pipe that an escaped process holds.
    let (open, closed) = mpsc::channel();
    let stdout = drain(child.stdout.take(), open.clone())?;
    let stderr = drain(child.stderr.take(), open)?;
    let (sender, exit) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    let status = loop {
        match exit.recv_timeout(TICK) {
            Ok(status) => break Some(status),
            Err(RecvTimeoutError::Timeout) if !cancel.is_due() => {}
            Err(_) => break None,
        }
    };
    kill(status.is_none());
    _ = exit.recv_timeout(GRACE);
    _ = closed.recv_timeout(GRACE);
    let end = status.transpose()?.map_or(End::Stopped, |status| End::Exited(code_of(status)));
    let [stdout, stderr] = [stdout, stderr]
        .map(|kept| std::mem::take(&mut *kept.lock().unwrap_or_else(PoisonError::into_inner)));
    let room = CAP.saturating_sub(stdout.total).max(CAP / 4).min(stderr.total);
    Ok(Finished { end, stdout: stdout.text(CAP - room), stderr: stderr.text(room) })
}

fn code_of(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// The start and the end of a stream. A build says what failed at the end.
#[derive(Default)]
struct Kept {
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
}

impl Kept {
    fn push(&mut self, bytes: &[u8]) {
        self.total = self.total.saturating_add(bytes.len());
        let (start, end) = bytes.split_at(bytes.len().min(CAP / 2 - self.start.len()));
        self.start.extend(start);
        self.end.extend(end);
        self.end.drain(..self.end.len().saturating_sub(CAP / 2));
    }

    fn text(self, room: usize) -> String {
        let mut bytes = self.start;
        bytes.extend(self.end);
        if self.total <= room {
            return String::from_utf8_lossy(&bytes).into_owned();
        }
        let half = room / 2;
        let [start, end] =
            [&bytes[..half], &bytes[bytes.len() - half..]].map(String::from_utf8_lossy);
        format!("{start}\n[truncated: {} bytes left out]\n{end}", self.total - 2 * half)
    }
}

/// Reads on another thread, which drops `open` at the end of the stream.
fn drain(
    pipe: Option<impl Read + Send + 'static>,
    open: mpsc::Sender<()>,
) -> io::Result<Arc<Mutex<Kept>>> {
    let kept = Arc::new(Mutex::new(Kept::default()));
    let (Some(mut pipe), shared) = (pipe, kept.clone()) else { return Ok(kept) };
    thread::Builder::new().spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            shared.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length]);
        }
        drop(open);
    })?;
    Ok(kept)
}
