//! Bubblewrap: namespaces in which the machine is mounted read-only.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use teamai_base::Cancel;
use teamai_base::process::ProcessGroup;

use super::reach::Access;
use super::seccomp::{self, Sockets};
use super::{Finished, Job, Reach, on_own_thread, process};

const ALWAYS: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid \
    --unshare-ipc --cap-drop ALL --die-with-parent --new-session";

/// Containers and some distributions forbid the namespaces that it needs.
pub(super) fn works(program: &Path) -> bool {
    let job = Job {
        argv: ["/bin/sh", "-c", ":"].map(OsString::from).into(),
        variables: Default::default(),
        directory: "/".into(),
        cancel: Cancel::default().within(Some(Duration::from_secs(10))),
    };
    run(program, &job, &Reach::default()).is_ok_and(|finished| finished.code == Some(0))
}

pub(super) fn run(program: &Path, job: &Job, reach: &Reach) -> io::Result<Finished> {
    // Programs take an empty config for none, and many fail on one that they may not open.
    let empty = tempfile::Builder::new().prefix("teamai-hidden-").tempfile()?;
    let mut words: Vec<OsString> = vec![program.into()];
    words.extend(ALWAYS.split_whitespace().map(OsString::from));
    words.extend((!reach.network).then(|| "--unshare-net".into()));
    for (path, access) in reach.layers.iter().filter(|(path, _)| path.exists()) {
        let mount: &[&Path] = match access {
            Access::Write => &["--bind".as_ref(), path, path],
            Access::Read => &["--ro-bind".as_ref(), path, path],
            Access::Hidden if path.is_dir() => &["--tmpfs".as_ref(), path],
            Access::Hidden => &["--ro-bind".as_ref(), empty.path(), path],
        };
        words.extend(mount.iter().map(OsString::from));
    }
    for (path, other) in &reach.stand_ins {
        words.extend(["--ro-bind".into(), other.into(), path.into()]);
    }
    // Last, since what is shown inside one needs a place to be mounted at.
    for path in reach.with(Access::Hidden).filter(|path| path.is_dir()) {
        words.extend(["--remount-ro".into(), path.into()]);
    }
    words.extend(["--chdir".into(), job.directory.clone().into(), "--".into()]);
    // It dies with the thread that started it, and takes its whole namespace along.
    on_own_thread(|| {
        seccomp::restrict(if reach.network { Sockets::Any } else { Sockets::Namespaced })?;
        let child = job.command(&words).process_group(0).spawn()?;
        process::watch(child, &ProcessGroup::default(), &job.cancel)
    })
}
