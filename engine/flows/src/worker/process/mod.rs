//! Sees a program to its end, and ends all that it started.

mod family;

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use teamai_agent::Cancel;

use self::family::Family;

const TICK: Duration = Duration::from_millis(20);
/// Between the request to end and the kill, and the longest that output is read after that.
const GRACE: Duration = Duration::from_secs(5);
/// How long a pipe that a process out of reach still holds may be silent.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// In bytes. A tool's event may hold a whole file.
const LONGEST_LINE: u64 = 32 << 20;
/// Of each stream, in bytes.
pub(crate) const KEPT: usize = 1 << 20;

/// Nothing in it is masked. A stream of more than [`KEPT`] bytes has lost lines in its middle, and
/// says so there.
#[derive(Default)]
pub(crate) struct Ran {
    /// `None` if it was cancelled, or a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) stdout_is_cut: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pipe {
    Out,
    Err,
}

enum News {
    Line(Pipe, Vec<u8>),
    Exit(io::Result<ExitStatus>),
}

/// `on_line` gets each line of both streams as it comes, without its ending. Once `cancel` is due,
/// the program and all that it started are asked to end, and killed after 5 s. What the program
/// leaves running when it ends by itself is killed at once.
pub(crate) fn run(
    command: Command,
    input: &[u8],
    cancel: &Cancel,
    on_line: &mut dyn FnMut(&str),
) -> io::Result<Ran> {
    follow(command, input, &|| cancel.is_due(), &mut |_, line| on_line(line))
}

/// [`run`], for a caller that tells the streams apart or has its own reasons to stop.
pub(crate) fn follow(
    mut command: Command,
    input: &[u8],
    is_due: &dyn Fn() -> bool,
    on_line: &mut dyn FnMut(Pipe, &str),
) -> io::Result<Ran> {
    if is_due() {
        return Ok(Ran::default());
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (family, mut child) = Family::start(&mut command)?;
    // No thread is joined: each may be stuck on a pipe that a process out of reach holds.
    let (sender, news) = mpsc::sync_channel(64);
    let (stdin, input) = (child.stdin.take(), input.to_owned());
    thread::Builder::new().spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)))?;
    listen(Pipe::Out, child.stdout.take(), sender.clone())?;
    listen(Pipe::Err, child.stderr.take(), sender.clone())?;
    thread::Builder::new().spawn(move || sender.send(News::Exit(child.wait())))?;

    let mut kept = [Kept::default(), Kept::default()];
    let (mut status, mut asked, mut killed) = (None, None::<Instant>, None::<Instant>);
    let mut heard = Instant::now();
    loop {
        match news.recv_timeout(TICK) {
            Ok(News::Line(pipe, bytes)) => {
                let line = String::from_utf8_lossy(&bytes).into_owned();
                on_line(pipe, line.trim_end_matches(['\r', '\n']));
                kept[pipe as usize].push(line);
                heard = Instant::now();
            }
            Ok(News::Exit(result)) => status = Some(result?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        match (asked, killed) {
            (_, Some(at)) if at.max(heard).elapsed() > LAST_WORDS || at.elapsed() > GRACE => break,
            (None, None) if status.is_none() && is_due() => {
                family.ask_to_end();
                asked = Some(Instant::now());
            }
            (_, None) if asked.map_or(status.is_some(), |at| at.elapsed() > GRACE) => {
                family.kill();
                killed = Some(Instant::now());
            }
            _ => {}
        }
    }
    drop(family);
    let stdout_is_cut = kept[Pipe::Out as usize].left_out > 0;
    let [stdout, stderr] = kept.map(Kept::text);
    let code = status.filter(|_| asked.is_none()).and_then(|it| it.code());
    Ok(Ran { code, stdout, stderr, stdout_is_cut })
}

fn listen(
    name: Pipe,
    pipe: Option<impl Read + Send + 'static>,
    sender: SyncSender<News>,
) -> io::Result<()> {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return Ok(()) };
    let read = move || {
        loop {
            let mut line = Vec::new();
            let read = pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line);
            if !matches!(read, Ok(1..)) || sender.send(News::Line(name, line)).is_err() {
                return;
            }
        }
    };
    thread::Builder::new().spawn(read).map(drop)
}

/// The start and the end of a stream. Only whole lines go, since half a secret could not be masked.
#[derive(Default)]
struct Kept {
    start: String,
    end: VecDeque<String>,
    end_size: usize,
    left_out: usize,
}

impl Kept {
    fn push(&mut self, line: String) {
        if self.end.is_empty() && self.left_out == 0 && self.start.len() + line.len() <= KEPT / 2 {
            return self.start.push_str(&line);
        }
        self.end_size += line.len();
        self.end.push_back(line);
        while self.start.len() + self.end_size > KEPT {
            let size = self.end.pop_front().map_or(self.end_size, |line| line.len());
            self.end_size -= size;
            self.left_out = self.left_out.saturating_add(size);
        }
    }

    fn text(mut self) -> String {
        if self.left_out > 0 {
            self.start += &format!("[truncated: {} bytes left out]\n", self.left_out);
        }
        self.start.extend(self.end);
        self.start
    }
}

#[cfg(all(test, unix))]
mod tests;
