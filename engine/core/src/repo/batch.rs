//! Reads objects from a repo that teamai did not create, through one `git cat-file` process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use super::clone::check_size;
use super::program::Git;

/// A running `git cat-file --batch`.
pub(super) struct Batch {
    child: Child,
    requests: Option<ChildStdin>,
    answers: BufReader<ChildStdout>,
}

impl Batch {
    pub(super) fn start(git: Git) -> io::Result<Self> {
        let mut child = git.converse(&["cat-file", "--batch"])?;
        let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { requests: child.stdin.take(), answers: BufReader::new(answers), child })
    }

    /// `name` is an object id or `COMMIT:PATH`, on one line.
    pub(super) fn read(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let requests = self.requests.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok());
        let size =
            size.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "git lacks the object"))?;
        // A newline follows the content. Both must be taken off the pipe, wanted or not.
        let mut content = (&mut self.answers).take(size + 1);
        if let Err(error) = check_size(size) {
            return io::copy(&mut content, &mut io::sink()).and(Err(error));
        }
        let mut bytes = vec![0; size as usize + 1];
        content.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // git ends when its input does.
        self.requests = None;
        let _ = self.child.wait();
    }
}
