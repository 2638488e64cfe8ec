//! The loop that sees a child process to its end.

use std::io::{self, Read, Write};
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::{ProcessGroup, Stop};
use crate::TICK;

/// How long to listen to a silent pipe after the exit. Only a background process keeps one open.
const SILENCE: Duration = Duration::from_millis(500);
/// How many chunks of output may wait for the caller.
const BACKLOG: usize = 64;

/// One of a program's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    Out,
    Err,
}

enum Event {
    Output(Pipe, Vec<u8>),
    Exit(io::Result<ExitStatus>),
}

/// Feeds `input` to the child, passes its output on as it comes, and returns its status.
///
/// Once `is_due`, the group is asked to stop and killed after `grace`, and the result is `None`.
/// With no grace it is killed at once.
pub fn watch(
    mut child: Child,
    group: &ProcessGroup,
    input: &[u8],
    grace: Duration,
    is_due: &dyn Fn() -> bool,
    on_output: &mut dyn FnMut(Pipe, &[u8]),
) -> io::Result<Option<ExitStatus>> {
    // No thread is joined: each may be stuck on a pipe that a process out of reach holds.
    let (id, (sender, events)) = (child.id(), mpsc::sync_channel(BACKLOG));
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        let input = input.to_owned();
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    listen(Pipe::Out, child.stdout.take(), sender.clone())?;
    listen(Pipe::Err, child.stderr.take(), sender.clone())?;
    thread::Builder::new().spawn(move || sender.send(Event::Exit(child.wait())))?;

    let (mut status, mut asked, mut ended) = (None, None::<Instant>, None::<Instant>);
    let mut heard = Instant::now();
    loop {
        match events.recv_timeout(TICK) {
            Ok(Event::Output(pipe, bytes)) => {
                on_output(pipe, &bytes);
                heard = Instant::now();
            }
            Ok(Event::Exit(result)) => status = Some(result?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        match (asked, ended) {
            (_, Some(at)) if at.max(heard).elapsed() > SILENCE => break,
            (_, Some(at)) if at.elapsed() > grace.max(SILENCE) => break,
            (None, None) if status.is_none() && is_due() => {
                tracing::debug!(id, "stop the process");
                group.stop(id, if grace.is_zero() { Stop::Kill } else { Stop::Ask });
                asked = Some(Instant::now());
            }
            (_, None) if asked.map_or(status.is_some(), |at| at.elapsed() > grace) => {
                match status {
                    None => group.stop(id, Stop::Kill),
                    Some(_) => group.kill_leftovers(),
                }
                ended = Some(Instant::now());
            }
            _ => {}
        }
    }
    // On a busy machine, the time may have run out with output still waiting.
    for event in events.try_iter().take(BACKLOG) {
        if let Event::Output(pipe, bytes) = event {
            on_output(pipe, &bytes);
        }
    }
    Ok(status.filter(|_| asked.is_none()))
}

fn listen(
    name: Pipe,
    pipe: Option<impl Read + Send + 'static>,
    sender: SyncSender<Event>,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let read = move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && sender.send(Event::Output(name, buffer[..length].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(read).map(drop)
}
