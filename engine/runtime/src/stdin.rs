//! Reads the payload from a tool that may send nothing, or never close the pipe.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

/// The most time spent waiting. Time spent reading does not count, or a large call would escape
/// its guards on a busy machine.
const PATIENCE: Duration = Duration::from_secs(1);
pub(crate) const LARGEST: usize = 64 << 20;
const CHUNK: usize = 64 << 10;

/// Whatever arrived, which may be nothing or broken.
pub(crate) fn payload(file: Option<&Path>) -> Vec<u8> {
    let Some(path) = file else { return collect(chunks()) };
    let mut bytes = Vec::new();
    _ = File::open(path).and_then(|file| file.take(LARGEST as u64).read_to_end(&mut bytes));
    bytes
}

/// `next` waits up to the given time for more bytes.
fn collect(mut next: impl FnMut(Duration) -> Option<Vec<u8>>) -> Vec<u8> {
    let (mut bytes, mut nesting, mut patience) = (Vec::new(), Nesting::default(), PATIENCE);
    while bytes.len() < LARGEST {
        let asked = Instant::now();
        let Some(chunk) = next(patience).filter(|chunk| !chunk.is_empty()) else { break };
        patience = patience.saturating_sub(asked.elapsed());
        bytes.extend_from_slice(&chunk);
        if nesting.closes_in(&chunk) {
            break;
        }
    }
    bytes
}

#[cfg(unix)]
fn chunks() -> impl FnMut(Duration) -> Option<Vec<u8>> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::{read, retry_on_intr};

    |patience| {
        let (stdin, timeout) = (std::io::stdin(), Timespec::try_from(patience).ok()?);
        let mut wanted = [PollFd::new(&stdin, PollFlags::IN)];
        let ready = retry_on_intr(|| poll(&mut wanted, Some(&timeout))).ok()?;
        // macOS cannot poll a terminal, and a read from one would wait for ever.
        if ready == 0 || wanted[0].revents().contains(PollFlags::NVAL) {
            return None;
        }
        let mut chunk = Vec::with_capacity(CHUNK);
        retry_on_intr(|| read(&stdin, rustix::buffer::spare_capacity(&mut chunk))).ok()?;
        Some(chunk)
    }
}

#[cfg(not(unix))]
fn chunks() -> impl FnMut(Duration) -> Option<Vec<u8>> {
    let (sender, receiver) = std::sync::mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        while let Ok(length @ 1..) = std::io::stdin().read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    move |patience| receiver.recv_timeout(patience).ok()
}

/// Finds the end of a JSON object in one pass, without parsing it again after each chunk.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn closes_in(&mut self, chunk: &[u8]) -> bool {
        for byte in chunk {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth <= 1 => return true,
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asks_for_no_more_once_the_value_is_whole() {
        let whole = br#"{"a": "}\"}\\", "b": [{}]}"#;
        let mut bytes = whole.iter();
        let read = collect(|_| Some(vec![*bytes.next().expect("no read past the value")]));
        assert_eq!(read, whole);
    }

    #[test]
    fn keeps_what_came_before_the_silence() {
        let mut chunks = vec![b"{\"a\":".to_vec()];
        assert_eq!(collect(|_| chunks.pop()), b"{\"a\":");
    }

    #[test]
    fn an_endless_stream_is_cut() {
        assert_eq!(collect(|_| Some(vec![b'y'; 1 << 20])).len(), LARGEST);
    }
}
