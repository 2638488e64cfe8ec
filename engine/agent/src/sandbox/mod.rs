//! Confines a command with what the operating system offers.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod keys;
#[cfg(target_os = "linux")]
mod landlock;
mod process;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use teamai_core::{is_program, real_path};
use teamai_schemas::Limit;

pub(crate) use keys::variables;
pub(crate) use process::{End, Finished};

use crate::{Cancel, Setup};

enum Kind {
    #[cfg(target_os = "linux")]
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock,
    Seatbelt,
}

/// One command, and how it is started.
pub(crate) struct Job {
    /// The program, as an absolute path, and its arguments.
    pub(crate) argv: Vec<OsString>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) directory: PathBuf,
    pub(crate) cancel: Cancel,
}

/// How far a command may reach. Every path has its links followed.
pub(crate) struct Reach {
    writable: Vec<PathBuf>,
    /// Exceptions to `writable`.
    read_only: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    network: bool,
}

impl Reach {
    pub(crate) fn reading(setup: &Setup) -> Self {
        let network = setup.outfit.policy.allows(Limit::Network);
        Self { writable: Vec::new(), read_only: Vec::new(), hidden: hidden(setup), network }
    }

    pub(crate) fn writing(setup: &Setup, mut writable: Vec<PathBuf>, temporary: &Path) -> Self {
        writable.push(temporary.to_owned());
        Self { writable, read_only: protected(setup), ..Self::reading(setup) }
    }
}

impl Job {
    /// `launcher` is a program with arguments that runs the rest of its arguments.
    fn command(&self, launcher: &[OsString]) -> Command {
        let argv = [launcher, self.argv.as_slice()].concat();
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).env_clear().envs(&self.variables).current_dir(&self.directory);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// The folders that decide what later runs and git may do, so that the agent must not change them.
pub(crate) fn protected(setup: &Setup) -> Vec<PathBuf> {
    let folders = [setup.root.join(".git"), setup.root.join(".teamai")];
    let data = (!setup.has_lent_root()).then(|| setup.machine.data());
    folders.iter().chain(&data).map(|folder| real_path(folder)).collect()
}

/// The folders that hold secrets, or copies of text that may.
pub(crate) fn hidden(setup: &Setup) -> Vec<PathBuf> {
    let data = setup.machine.data();
    ["secrets", "runs", "crews", "backups"].iter().map(|it| real_path(&data.join(it))).collect()
}

/// The first on `PATH` that is outside the root, where the agent could have put it.
pub(crate) fn program(name: &str, setup: &Setup) -> Option<PathBuf> {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::split_paths(setup.machine.variable("PATH")?);
    folders.filter(|folder| folder.is_absolute()).find_map(|folder| {
        let file = folder.join(&name);
        let is_outside = |path: &Path| !real_path(path).starts_with(&setup.root);
        (is_program(&file) && is_outside(&folder) && is_outside(&file)).then_some(file)
    })
}

/// Looked for once, since trying bubblewrap takes a process.
fn kind(setup: &Setup) -> Option<&'static Kind> {
    static KIND: OnceLock<Option<Kind>> = OnceLock::new();
    let find = || {
        if cfg!(debug_assertions) && setup.machine.switched_on("TEAMAI_TEST_NO_SANDBOX") {
            return None;
        }
        #[cfg(target_os = "linux")]
        if let Some(program) = program("bwrap", setup).filter(|it| bubblewrap::works(it)) {
            return Some(Kind::Bubblewrap(program));
        } else if landlock::works() {
            return Some(Kind::Landlock);
        }
        seatbelt::works().then_some(Kind::Seatbelt)
    };
    KIND.get_or_init(find).as_ref()
}

/// The sandbox that commands would get here, such as `bubblewrap`.
pub(crate) fn available(setup: &Setup) -> Option<&'static str> {
    kind(setup).map(|kind| match kind {
        #[cfg(target_os = "linux")]
        Kind::Bubblewrap(_) => "bubblewrap",
        #[cfg(target_os = "linux")]
        Kind::Landlock => "landlock",
        Kind::Seatbelt => "seatbelt",
    })
}

impl Setup {
    /// Whether this machine can confine a command.
    pub fn has_sandbox(&self) -> bool {
        available(self).is_some()
    }
}

/// Why this sandbox cannot let a command write the root, if it cannot.
pub(crate) fn check_root(setup: &Setup) -> Result<(), String> {
    let data = real_path(&setup.machine.data());
    let overlaps = data.starts_with(&setup.root) || setup.root.starts_with(&data);
    if overlaps && !setup.has_lent_root() && available(setup) == Some("landlock") {
        return Err("Landlock cannot protect ~/.teamai from a command that may write this root. \
            Work in a project's folder, or install bubblewrap."
            .to_owned());
    }
    Ok(())
}

/// Runs it to its end, or until `job.cancel` is due. It is confined if there is a `reach` and a
/// sandbox.
pub(crate) fn run(job: &Job, reach: Option<&Reach>, setup: &Setup) -> io::Result<Finished> {
    keys::conceal();
    match reach.and_then(|reach| Some((kind(setup)?, reach))) {
        #[cfg(target_os = "linux")]
        Some((Kind::Bubblewrap(program), reach)) => {
            bubblewrap::run(program, job, reach, &setup.root)
        }
        #[cfg(target_os = "linux")]
        Some((Kind::Landlock, reach)) => landlock::run(job, reach),
        Some((Kind::Seatbelt, reach)) => {
            process::guarded(job.command(&seatbelt::launcher(reach)), &job.cancel, Command::spawn)
        }
        None => process::guarded(job.command(&[]), &job.cancel, Command::spawn),
    }
}

/// Restrictions bind the thread that takes them on, and what it starts. Ours stay free.
#[cfg(target_os = "linux")]
fn on_own_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
