//! Runs other programs: feeds them, reads them, and stops them with all that they started.
//!
//! | For | Use | Guard process |
//! |---|---|---|
//! | A hook, whose background children may go on | [`finish`] | No |
//! | `git`, whose whole output is needed | [`output_within`] | No |
//! | A step or an AI tool, read line by line | [`run`], [`follow`] | Yes |
//! | Anything else | [`ProcessGroup`], [`watch`], [`Excerpt`] | Either |

mod excerpt;
mod group;
mod watch;

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::{Cancel, Machine};

pub use self::excerpt::Excerpt;
pub use self::group::{ProcessGroup, Stop, own_group, stop};
pub use self::watch::{Pipe, watch};

/// How many bytes of each stream [`finish`] keeps. The rest is read and dropped.
pub const OUTPUT_LIMIT: usize = 4 << 20;
/// How many bytes of each stream [`run`] keeps.
pub const EXCERPT_LIMIT: usize = 1 << 20;
/// How long [`run`] waits between asking a program to stop and killing it.
const GRACE: Duration = Duration::from_secs(5);
/// In bytes. A tool's event may hold a whole file.
const LONGEST_LINE: usize = 32 << 20;

/// A command with the member's environment, in a process group of its own.
pub fn command(program: impl AsRef<OsStr>, machine: &Machine, directory: &Path) -> Command {
    let mut command = Command::new(program);
    own_group(command.env_clear().envs(&machine.variables).current_dir(directory));
    command
}

/// Runs it to the end. After `limit`, kills its process group and returns `None`.
pub fn finish(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Option<Output>> {
    let (child, time) = (spawn_piped(command)?, Cancel::default().within(limit));
    let mut streams = [Vec::new(), Vec::new()];
    let mut keep = |pipe: Pipe, bytes: &[u8]| {
        let stream = &mut streams[pipe as usize];
        stream.extend_from_slice(&bytes[..bytes.len().min(OUTPUT_LIMIT - stream.len())]);
    };
    let group = ProcessGroup::default();
    let status = watch(child, &group, input, Duration::ZERO, &|| time.is_due(), &mut keep)?;
    let [stdout, stderr] = streams;
    Ok(status.map(|status| Output { status, stdout, stderr }))
}

/// The child's whole output. After `limit`, returns `None` and asks the child to stop, so that a
/// program such as git can remove its lock files.
pub fn output_within(child: Child, limit: Duration) -> Option<io::Result<Output>> {
    let (id, (sender, receiver)) = (child.id(), mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    receiver.recv_timeout(limit).inspect_err(|_| stop(id, Stop::Ask)).ok()
}

/// The exit code as a shell gives it: a signal counts as 128 plus its number.
pub fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// What a program did under [`run`]. Nothing in it is masked. A stream of more than
/// [`EXCERPT_LIMIT`] bytes has lost its middle, and says so there.
#[derive(Default)]
pub struct Ran {
    /// `None` if it was cancelled, or a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub stdout_is_cut: bool,
}

/// Runs a program under a guard. Once `cancel` is due, it and all that it started are asked to
/// stop, and killed after 5 s. What it leaves running when it ends by itself is killed at once.
pub fn run(command: Command, input: &[u8], cancel: &Cancel) -> io::Result<Ran> {
    follow(command, input, &|| cancel.is_due(), &mut |_, _| {})
}

/// [`run`], where `on_line` gets each line as it comes, without its ending.
pub fn follow(
    mut command: Command,
    input: &[u8],
    is_due: &dyn Fn() -> bool,
    on_line: &mut dyn FnMut(Pipe, &str),
) -> io::Result<Ran> {
    if is_due() {
        return Ok(Ran::default());
    }
    let group = ProcessGroup::guarded(&mut command)?;
    let mut streams = [Excerpt::new(EXCERPT_LIMIT), Excerpt::new(EXCERPT_LIMIT)];
    let mut lines = [Vec::new(), Vec::new()];
    let mut emit = |pipe, line: Vec<u8>| {
        on_line(pipe, String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
    };
    let mut take = |pipe: Pipe, bytes: &[u8]| {
        streams[pipe as usize].push(bytes);
        let line = &mut lines[pipe as usize];
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || line.len() >= LONGEST_LINE {
                emit(pipe, std::mem::take(line));
            }
        }
    };
    let status = watch(spawn_piped(&mut command)?, &group, input, GRACE, is_due, &mut take)?;
    let unended = [Pipe::Out, Pipe::Err].into_iter().zip(lines);
    unended.filter(|(_, line)| !line.is_empty()).for_each(|(pipe, line)| emit(pipe, line));
    let stdout_is_cut = streams[Pipe::Out as usize].total() > EXCERPT_LIMIT;
    let [stdout, stderr] = streams.map(|stream| stream.text(EXCERPT_LIMIT));
    Ok(Ran { code: status.and_then(|status| status.code()), stdout, stderr, stdout_is_cut })
}

fn spawn_piped(command: &mut Command) -> io::Result<Child> {
    // Arguments may hold a secret.
    tracing::debug!(program = ?command.get_program(), "run");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

#[cfg(all(test, unix))]
mod tests;
