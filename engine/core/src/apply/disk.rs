//! The one door to the disk. Every write to a member's tools passes through a [`Disk`].

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::machine::real_path;
use crate::{Error, Machine};

pub(super) struct Disk {
    /// Tests name a write at which to die or to fail. Release builds have no such switch.
    fault: Option<(bool, usize)>,
    writes: AtomicUsize,
}

/// The permissions of a staged file.
#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(super) enum Mode<'a> {
    New {
        executable: bool,
    },
    Private,
    /// Those of the file that it replaces, for its owner alone.
    Closed(&'a Metadata),
    /// Those that the file had before it was closed.
    Reopened(&'a Metadata, u32),
    /// Those of the file that it replaces, and with `Some`, that executable bit.
    Like(&'a Metadata, Option<bool>),
}

impl Disk {
    pub(super) fn new(machine: &Machine) -> Self {
        let asked = machine
            .variable("TEAMAI_FAULT")
            .filter(|_| cfg!(debug_assertions))
            .and_then(|text| text.split_once(':'));
        Self {
            fault: asked.and_then(|(how, at)| Some((how == "kill", at.parse().ok()?))),
            writes: AtomicUsize::new(0),
        }
    }

    fn enter(&self) -> io::Result<()> {
        match self.fault.filter(|(_, at)| self.writes.fetch_add(1, Ordering::SeqCst) + 1 == *at) {
            Some((true, _)) => std::process::exit(137),
            Some((false, _)) => Err(io::ErrorKind::StorageFull.into()),
            None => Ok(()),
        }
    }

    pub(super) fn create_folders(&self, path: &Path) -> io::Result<()> {
        self.enter()?;
        fs::create_dir_all(path)
    }

    /// Writes a new file, to be renamed into place. A `durable` one is on the disk on return.
    pub(super) fn stage(
        &self,
        path: &Path,
        bytes: &[u8],
        mode: Mode<'_>,
        durable: bool,
    ) -> io::Result<()> {
        self.enter()?;
        let write = || write_new(path, bytes, mode, durable);
        let staged = write().or_else(|error| match error.kind() {
            // Left by an interrupted run of a ledger that has been lost since.
            io::ErrorKind::AlreadyExists => fs::remove_file(path).and_then(|()| write()),
            _ => Err(error),
        });
        if staged.is_err() {
            let _ = fs::remove_file(path);
        }
        staged
    }

    pub(super) fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.enter()?;
        fs::rename(from, to)
    }

    pub(super) fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.enter()?;
        fs::remove_file(path)
    }

    /// Fails for a folder with anything in it.
    pub(super) fn remove_folder(&self, path: &Path) -> io::Result<()> {
        // Nothing reports a folder that stays, so a test may only die here.
        let _ = self.enter();
        fs::remove_dir(path)
    }
}

fn options(#[cfg_attr(not(unix), allow(unused))] bits: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, bits);
    options.write(true);
    options
}

fn write_new(path: &Path, bytes: &[u8], mode: Mode<'_>, durable: bool) -> io::Result<()> {
    let bits = match mode {
        Mode::New { executable: true } => 0o777,
        Mode::New { executable: false } => 0o666,
        Mode::Private | Mode::Closed(_) | Mode::Reopened(..) | Mode::Like(..) => 0o600,
    };
    let mut file = options(bits).create_new(true).open(path)?;
    file.write_all(bytes)?;
    #[cfg(unix)]
    if let Mode::Like(old, _) | Mode::Closed(old) | Mode::Reopened(old, _) = mode {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let bits = match mode {
            Mode::Reopened(_, bits) => bits,
            Mode::Closed(_) => old.mode() & 0o700,
            Mode::Like(_, Some(true)) if old.mode() & 0o100 == 0 => {
                old.mode() | (old.mode() & 0o444) >> 2
            }
            Mode::Like(_, Some(false)) => old.mode() & !0o111,
            _ => old.mode(),
        };
        // Only root can give a file away, and only root needs to.
        let _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
        file.set_permissions(fs::Permissions::from_mode(bits & 0o7777))?;
    }
    if durable { file.sync_all() } else { Ok(()) }
}

/// Creates a folder of teamai's own, closed to other users.
pub(crate) fn private_folders(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Replaces one of teamai's own files, whole or not at all. The caller holds the home's lock.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, path.metadata().ok())
}

/// The same, and the file is the member's alone whatever it was.
pub(crate) fn save_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, None)
}

fn replace(path: &Path, bytes: &[u8], old: Option<Metadata>) -> io::Result<()> {
    let path = real_path(path);
    path.parent().map_or(Ok(()), private_folders)?;
    let staged = path.with_file_name(".teamai-saving.tmp");
    let _ = fs::remove_file(&staged);
    let mode = old.as_ref().map_or(Mode::Private, |old| Mode::Like(old, None));
    write_new(&staged, bytes, mode, true).and_then(|()| fs::rename(&staged, &path)).inspect_err(
        |_| {
            let _ = fs::remove_file(&staged);
        },
    )
}

/// Creates an empty file for the member's eyes only, unless it exists.
pub(crate) fn touch_private(path: &Path) -> io::Result<File> {
    let open = || options(0o600).create(true).truncate(false).open(path);
    open().or_else(|_| path.parent().map_or(Ok(()), private_folders).and_then(|()| open()))
}

/// Waits for a lock, which lasts until the file is dropped. `waiting` is called if it is taken.
pub(crate) fn lock(path: &Path, waiting: impl FnOnce()) -> Result<File, Error> {
    let file = touch_private(path).map_err(Error::io("open", path))?;
    if file.try_lock().is_err() {
        waiting();
        file.lock().map_err(Error::io("lock", path))?;
    }
    Ok(file)
}

/// How the script starts that stands in for the link.
const RELAY: &str = "#!/bin/sh\n# Starts teamai. A link here would let teamai-cli overwrite it.\n";

pub(crate) fn is_relay(link: &Path) -> bool {
    link.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < 8192)
        && fs::read(link).is_ok_and(|bytes| bytes.starts_with(RELAY.as_bytes()))
}

/// Puts a script that starts this program where the link belongs. The npm release writes to that
/// path at each pull, and through a link it would write over the program.
pub(super) fn relay_program(link: &Path) -> io::Result<()> {
    let program = std::env::current_exe().and_then(dunce::canonicalize)?;
    let quoted = program.to_str().and_then(|path| shlex::try_quote(path).ok());
    let Some(quoted) = quoted.filter(|_| cfg!(unix)) else { return link_anew(link, &program) };
    let script =
        format!("{RELAY}[ -x {quoted} ] || exit 0\nTEAMAI_RELAYED=$$ exec {quoted} \"$@\"\n");
    if is_relay(link) && fs::read(link)? == script.as_bytes() {
        return Ok(());
    }
    let staged = link.with_file_name(".teamai-saving.tmp");
    let _ = fs::remove_file(&staged);
    write_new(&staged, script.as_bytes(), Mode::New { executable: true }, true)?;
    fs::rename(&staged, link)
}

/// Points the link that tools call at this program.
pub(super) fn link_program(link: &Path) -> io::Result<()> {
    let program = std::env::current_exe().and_then(dunce::canonicalize)?;
    if real_path(link) == program {
        return Ok(());
    }
    if cfg!(unix) && link.symlink_metadata().is_ok_and(|file| file.is_file()) {
        return relay_program(link);
    }
    link_anew(link, &program)
}

fn link_anew(link: &Path, program: &Path) -> io::Result<()> {
    link.parent().map_or(Ok(()), private_folders)?;
    let staged = link.with_file_name(".teamai-saving.tmp");
    let _ = fs::remove_file(&staged);
    #[cfg(unix)]
    std::os::unix::fs::symlink(program, &staged)?;
    // Windows lets few users make a link. A copy keeps the program's time, which tells if it is old.
    #[cfg(not(unix))]
    match [link, program].map(|path| path.metadata().and_then(|file| file.modified()).ok()) {
        [copied, own] if copied == own => return Ok(()),
        _ => _ = fs::copy(program, &staged)?,
    }
    fs::rename(&staged, link)
}
