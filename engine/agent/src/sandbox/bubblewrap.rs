//! Bubblewrap: namespaces in which the machine is mounted read-only.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use super::seccomp::{self, Sockets};
use super::{End, Finished, Job, Reach, on_own_thread, process};
use crate::Cancel;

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
    let reach = Reach { writable: vec![], read_only: vec![], hidden: vec![], network: false };
    start(program, &job, &reach).is_ok_and(|finished| finished.end == End::Exited(0))
}

pub(super) fn run(program: &Path, job: &Job, reach: &Reach, root: &Path) -> io::Result<Finished> {
    // Only what exists can be mounted over, and a command must not be the one to create this.
    let settings = root.join(".teamai");
    let made = !reach.writable.is_empty() && fs::create_dir(&settings).is_ok();
    let finished = start(program, job, reach);
    if made {
        _ = fs::remove_dir(&settings);
    }
    finished
}

fn start(program: &Path, job: &Job, reach: &Reach) -> io::Result<Finished> {
    let mut words: Vec<OsString> = vec![program.into()];
    words.extend(ALWAYS.split_whitespace().map(OsString::from));
    words.extend((!reach.network).then(|| "--unshare-net".into()));
    for (option, paths) in [("--bind", &reach.writable), ("--ro-bind", &reach.read_only)] {
        for path in paths.iter().filter(|path| path.exists()) {
            words.extend([option.into(), path.into(), path.into()]);
        }
    }
    for path in reach.hidden.iter().filter(|path| path.is_dir()) {
        words.extend(["--tmpfs".into(), path.into(), "--remount-ro".into(), path.into()]);
    }
    words.extend(["--chdir".into(), job.directory.clone().into(), "--".into()]);
    // It dies with the thread that started it, and takes its whole namespace along.
    on_own_thread(|| {
        seccomp::restrict(if reach.network { Sockets::Any } else { Sockets::Namespaced })?;
        let child = job.command(&words).process_group(0).spawn()?;
        let group = child.id();
        process::watch(child, &job.cancel, |is_running| {
            if is_running {
                process::kill_group(group);
            }
        })
    })
}
