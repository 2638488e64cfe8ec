//! Landlock for files and signals, with seccomp for sockets. It needs no other program.
//!
//! It is no sandbox: it cannot protect a part of a folder that it opens, nor the mode of any file.
//! It only narrows what runs without one anyway.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use teamai_base::process::ProcessGroup;

use super::reach::Access;
use super::seccomp::{self, Sockets};
use super::{Finished, Job, Reach, on_own_thread, process};

/// Waits for its input to close. Until the thread that started it has ended, that thread is in the
/// same sandbox, and the command could read teamai's memory through it.
const LAUNCHER: [&str; 4] = ["/bin/sh", "-c", r#"read -r _; exec "$@" </dev/null"#, "sh"];

const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

pub(super) fn works() -> bool {
    on_own_thread(|| restrict(&Reach::default())).is_ok()
}

pub(super) fn run(job: &Job, reach: &Reach) -> io::Result<Finished> {
    let mut command = job.command(&LAUNCHER.map(OsString::from));
    command.stdin(Stdio::piped());
    let group = ProcessGroup::guarded(&mut command)?;
    let child = on_own_thread(|| restrict(reach).and_then(|()| command.spawn()))?;
    process::watch(child, &group, &job.cancel)
}

fn restrict(reach: &Reach) -> io::Result<()> {
    restrict_files(reach).map_err(io::Error::other)?;
    seccomp::restrict(if reach.network { Sockets::Any } else { Sockets::None })
}

fn restrict_files(reach: &Reach) -> Result<(), RulesetError> {
    // Before version 3, which is Linux 6.2, any file could still be emptied.
    let handled: BitFlags<AccessFs> = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile;
    let writing = handled & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let hidden: Vec<PathBuf> = reach.with(Access::Hidden).cloned().collect();
    let mut readable = Vec::new();
    for start in reach.with(Access::Read).map(PathBuf::as_path).chain([Path::new("/")]) {
        all_but(start, &hidden, &mut readable);
    }
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(handled)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(&readable, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(DEVICES, writing))?
        .add_rules(path_beneath_rules(reach.with(Access::Write), writing))?
        .restrict_self()
        .map(drop)
}

/// Landlock can only allow, so a folder is hidden by allowing all that is beside the way to it.
fn all_but(path: &Path, hidden: &[PathBuf], found: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|it| it.starts_with(path)) {
        found.push(path.to_owned());
    } else if !hidden.iter().any(|it| it == path) {
        let entries = path.read_dir().into_iter().flatten().flatten();
        // A rule for a link would be one for where it leads.
        for entry in entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            all_but(&entry.path(), hidden, found);
        }
    }
}
