//! Starts other programs so that none can hold up the tool that is waiting for us.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use teamai_base::Machine;

/// How much of each output stream is kept. The rest is read and dropped.
pub(crate) const OUTPUT_LIMIT: usize = 4 << 20;

/// How long to wait for the pipes to close after the exit. Only a background child keeps them open.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) code: u8,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A command with the member's environment, in a process group of its own.
pub(crate) fn command(program: impl AsRef<Path>, machine: &Machine, directory: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().envs(&machine.variables).current_dir(directory);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP: u32 = 0x200;
        const NO_WINDOW: u32 = 0x800_0000;
        let flags = NEW_PROCESS_GROUP | NO_WINDOW;
        std::os::windows::process::CommandExt::creation_flags(&mut command, flags);
    }
    command
}

/// Starts it and does not wait. It shares no pipe with the tool, which would wait for that too.
pub(crate) fn detach(command: &mut Command) -> io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Runs it to the end. After `limit`, kills its process group and returns `None`.
pub(crate) fn finish(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> io::Result<Option<Output>> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let id = child.id();
    // No thread here is joined: each may be stuck on a pipe that a background child holds.
    if let Some(mut stdin) = child.stdin.take() {
        let input = input.to_vec();
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let (open, closed) = mpsc::channel();
    let stdout = drain(child.stdout.take(), open.clone())?;
    let stderr = drain(child.stderr.take(), open)?;
    let Ok(status) = exit_of(child)?.recv_timeout(limit) else {
        kill_group(id);
        return Ok(None);
    };
    _ = closed.recv_timeout(GRACE);
    let text = |kept: Kept| {
        String::from_utf8_lossy(&kept.lock().unwrap_or_else(PoisonError::into_inner)).into_owned()
    };
    Ok(Some(Output { code: code_of(status?), stdout: text(stdout), stderr: text(stderr) }))
}

/// 1 for a death by signal, and for a Windows code that does not fit.
pub(crate) fn code_of(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

type Kept = Arc<Mutex<Vec<u8>>>;

/// Reads on another thread, which drops `open` at the end of the stream.
fn drain(pipe: Option<impl Read + Send + 'static>, open: mpsc::Sender<()>) -> io::Result<Kept> {
    let kept = Kept::default();
    let (Some(mut pipe), shared) = (pipe, kept.clone()) else { return Ok(kept) };
    thread::Builder::new().spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            let mut kept = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let room = OUTPUT_LIMIT - kept.len();
            kept.extend_from_slice(&buffer[..length.min(room)]);
        }
        drop(open);
    })?;
    Ok(kept)
}

fn exit_of(mut child: Child) -> io::Result<mpsc::Receiver<io::Result<ExitStatus>>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    Ok(receiver)
}

#[cfg(unix)]
fn kill_group(id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};

    if let Some(group) = i32::try_from(id).ok().and_then(Pid::from_raw) {
        _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn kill_group(id: u32) {
    _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output();
}
