//! Runs a tool's command to its end, and keeps as much output as a model is given.

use std::io;
use std::process::{Child, Command};
use std::time::Duration;

use teamai_base::Cancel;
use teamai_base::process::{self, Excerpt, ProcessGroup};

use crate::spec::CAP;

/// How a command ended. The two streams together are within [`CAP`].
pub(crate) struct Finished {
    /// `None` if it was cancelled or ran out of time.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs it under a guard, so that nothing that it starts outlives it.
pub(super) fn guarded(mut command: Command, cancel: &Cancel) -> io::Result<Finished> {
    let group = ProcessGroup::guarded(&mut command)?;
    watch(command.spawn()?, &group, cancel)
}

/// Closes the child's input, and kills the child as soon as `cancel` is due.
pub(super) fn watch(child: Child, group: &ProcessGroup, cancel: &Cancel) -> io::Result<Finished> {
    let mut streams = [Excerpt::new(CAP), Excerpt::new(CAP)];
    let mut keep = |pipe, bytes: &[u8]| streams[pipe as usize].push(bytes);
    let status = process::watch(child, group, b"", Duration::ZERO, &|| cancel.is_due(), &mut keep)?;
    let ([stdout, stderr], code) = (streams, status.map(process::exit_code));
    let room = CAP.saturating_sub(stdout.total()).max(CAP / 4).min(stderr.total());
    Ok(Finished { code, stdout: stdout.text(CAP - room), stderr: stderr.text(room) })
}
