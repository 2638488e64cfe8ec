//! The process of a stdio server, and whatever it starts. None of it outlives teamai.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use teamai_base::process::{Excerpt, ProcessGroup, Stop};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::Setup;

/// How long a server has to end at the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(500);
/// How much of its stderr is kept, in bytes.
const KEPT: usize = 16 << 10;

pub(super) struct Process {
    pub(super) child: Child,
    stderr: JoinHandle<String>,
    group: ProcessGroup,
}

impl Process {
    pub(super) fn start(
        program: &str,
        arguments: &[String],
        env: &[(String, String)],
        setup: &Setup,
    ) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        let folder = &setup.root;
        let spawn = |program: &str| {
            // A relative path means the same on every system only once it is joined.
            let has_folder = Path::new(program).components().count() > 1;
            let mut command =
                Command::new(if has_folder { folder.join(program) } else { program.into() });
            command.args(arguments).current_dir(folder).env_clear();
            command.envs(crate::sandbox::variables(setup)).envs(env.iter().cloned());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let group = ProcessGroup::guarded(command.as_std_mut())?;
            command.kill_on_drop(true).spawn().map(|child| (child, group))
        };
        let (mut child, group) = match spawn(program) {
            // Windows does not find `npx.cmd` under the name `npx`.
            Err(error) if cfg!(windows) => spawn(&format!("{program}.cmd")).map_err(|_| error)?,
            spawned => spawned?,
        };
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { child, stderr: tokio::spawn(excerpt(stderr)), group }, pipes))
    }

    /// Its input has been closed. Gives how it ended, if by a fault, and the end of its stderr.
    pub(super) async fn stop(mut self) -> String {
        let status = timeout(GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        if let Some(id) = self.child.id() {
            self.group.stop(id, Stop::Ask);
            _ = timeout(GRACE, self.child.wait()).await;
        }
        drop(self.group);
        let said = timeout(GRACE, &mut self.stderr).await.ok().and_then(Result::ok);

        let status = status.filter(|status| !status.success()).map(|status| status.to_string());
        format!("{}\n{}", said.unwrap_or_default(), status.unwrap_or_default())
    }
}

async fn excerpt(mut stderr: ChildStderr) -> String {
    let (mut kept, mut buffer) = (Excerpt::new(KEPT), vec![0; KEPT]);
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        kept.push(&buffer[..length]);
    }
    kept.text(KEPT)
}
