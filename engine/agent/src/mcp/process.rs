//! The process of a stdio server, and whatever it starts. None of it outlives teamai.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::ends_within;

/// How long a server has to end at the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(500);
/// How much of the end of its stderr is kept, in bytes.
const KEPT: usize = 16 << 10;

pub(super) struct Process {
    child: Child,
    stderr: JoinHandle<Vec<u8>>,
    /// Leads the process group, and ends it once its own input closes. The system closes that
    /// even if teamai is killed.
    #[cfg(unix)]
    keeper: Child,
}

impl Process {
    pub(super) fn start(
        program: &str,
        arguments: &[String],
        variables: &BTreeMap<String, String>,
        folder: &Path,
    ) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        #[cfg(unix)]
        let keeper = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM; read -r line; kill -TERM 0; sleep 1; kill -KILL 0"])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let spawn = |program: &str| {
            // A relative path means the same on every system only once it is joined.
            let has_folder = Path::new(program).components().count() > 1;
            let mut command =
                Command::new(if has_folder { folder.join(program) } else { program.into() });
            command.args(arguments).env_clear().envs(variables).current_dir(folder);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            #[cfg(unix)]
            command.process_group(keeper.id().map_or(0, u32::cast_signed));
            command.kill_on_drop(true).spawn()
        };
        let mut child = match spawn(program) {
            // Windows does not find `npx.cmd` under the name `npx`.
            Err(error) if cfg!(windows) => spawn(&format!("{program}.cmd")).map_err(|_| error)?,
            spawned => spawned?,
        };
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let process = Self {
            child,
            stderr: tokio::spawn(tail(stderr)),
            #[cfg(unix)]
            keeper,
        };
        Ok((process, pipes))
    }

    pub(super) fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub(super) async fn ended(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Its input has been closed. Gives how it ended, if by a fault, and the end of its stderr.
    pub(super) async fn stop(mut self) -> String {
        let status = tokio::time::timeout(GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        self.end_group().await;
        let said = tokio::time::timeout(GRACE, &mut self.stderr).await.ok().and_then(Result::ok);
        let said = String::from_utf8_lossy(&said.unwrap_or_default()).into_owned();
        let status = status.filter(|status| !status.success()).map(|status| status.to_string());
        format!("{said}\n{}", status.unwrap_or_default())
    }

    #[cfg(unix)]
    async fn end_group(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // The keeper has not been waited for, so no other group can have its id.
        let Some(group) = self.keeper.id().and_then(|id| Pid::from_raw(id.cast_signed())) else {
            return;
        };
        if !self.has_ended() {
            let _ = kill_process_group(group, Signal::TERM);
            ends_within(GRACE, self.ended()).await;
        }
        let _ = kill_process_group(group, Signal::KILL);
        ends_within(GRACE, self.keeper.wait()).await;
    }

    #[cfg(not(unix))]
    async fn end_group(&mut self) {
        if let Some(id) = self.child.id() {
            let mut command = Command::new("taskkill");
            ends_within(GRACE * 10, command.args(["/T", "/F", "/PID", &id.to_string()]).output())
                .await;
        }
    }
}

async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::new(), vec![0; KEPT]);
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        kept.extend_from_slice(&buffer[..length]);
        if let Some(over @ 1..) = kept.len().checked_sub(KEPT) {
            // Whole words go, since the rest of a secret could not be masked.
            let space = kept[over..].iter().position(u8::is_ascii_whitespace);
            kept.drain(..space.map_or(kept.len(), |at| over + at));
        }
    }
    kept
}
