//! Confines a command with what the operating system offers.
//!
//! `private` and `denied` say what may not be read, and `repos` what may not be written. The file tools ask them
//! directly, and a command gets them as a `reach`, which each back end enforces.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod denied;
mod git_view;
mod keys;
#[cfg(target_os = "linux")]
mod landlock;
mod logins;
mod places;
mod private;
mod process;
mod reach;
mod repos;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod tool_places;
mod watch;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use teamai_base::{Cancel, is_program, real_path};
use teamai_schemas::Limit;

use crate::{AgentMode, Setup};

pub(crate) use denied::Denied;
pub(crate) use git_view::{GitView, is_gits_place};
pub(crate) use keys::variables;
pub(crate) use places::{Places, folded};
pub(crate) use private::Private;
pub use private::private_paths;
pub(crate) use process::Finished;
pub(crate) use reach::Reach;
pub use repos::protected_paths;
pub(crate) use repos::{Controls, learn_secrets};

enum Kind {
    #[cfg(target_os = "linux")]
    Bubblewrap(PathBuf),
    /// It does not count as a sandbox, and is better than none.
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
    match kind(setup)? {
        #[cfg(target_os = "linux")]
        Kind::Bubblewrap(_) => Some("bubblewrap"),
        #[cfg(target_os = "linux")]
        Kind::Landlock => None,
        Kind::Seatbelt => Some("seatbelt"),
    }
}

/// How the member gets a sandbox, where there is none.
pub(crate) fn advice(setup: &Setup) -> &'static str {
    match (cfg!(target_os = "linux"), program("bwrap", setup)) {
        (true, None) => "Install bubblewrap to get one, as with `apt install bubblewrap`.",
        (true, Some(_)) => {
            "bubblewrap is installed, but may not make user namespaces here: \
            `bwrap --unshare-user --ro-bind / / true` says why."
        }
        (false, _) => "Run teamai in WSL 2 with bubblewrap to get one.",
    }
}

/// Whether this machine can confine a command.
pub fn has_sandbox(setup: &Setup) -> bool {
    available(setup).is_some()
}

/// Tells the member that Bash will be refused, since they may not see what the model is told.
pub fn sandbox_warning(setup: &Setup, mode: AgentMode) -> Option<String> {
    let is_needed = mode == AgentMode::Allow && !setup.resources.policy.allows(Limit::Unsandboxed);
    let lack = "There is no sandbox here, so Bash is refused in the mode allow.";
    (is_needed && !has_sandbox(setup)).then(|| format!("{lack} {}", advice(setup)))
}

/// Runs it to its end, or until `job.cancel` is due. With a `reach`, it is confined as far as this
/// machine can.
pub(crate) fn run(job: &Job, reach: Option<&Reach>, setup: &Setup) -> io::Result<Finished> {
    keys::conceal();
    tracing::debug!(program = ?job.argv.first(), confined = reach.is_some(), "run a command");
    match reach.and_then(|reach| Some((kind(setup)?, reach))) {
        #[cfg(target_os = "linux")]
        Some((Kind::Bubblewrap(program), reach)) => bubblewrap::run(program, job, reach),
        #[cfg(target_os = "linux")]
        Some((Kind::Landlock, reach)) => landlock::run(job, reach),
        Some((Kind::Seatbelt, reach)) => {
            process::guarded(job.command(&seatbelt::launcher(reach)), &job.cancel)
        }
        None => process::guarded(job.command(&[]), &job.cancel),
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
