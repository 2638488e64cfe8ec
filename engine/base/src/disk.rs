//! Atomic writes and locks. Every write to a member's tools passes through a [`Disk`].

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::access::copy_access;
use crate::{Error, Machine, Result, hard_links, real_path};

/// Where one of teamai's own files is written, beside its target.
pub const SAVING: &str = ".teamai-saving.tmp";

/// The handle through which a plan's writes go.
pub struct Disk(InjectedFault);

/// Tests name a write at which to die or to fail. Release builds have no such switch.
struct InjectedFault {
    at: Option<(bool, usize)>,
    writes: AtomicUsize,
}

impl InjectedFault {
    fn new(asked: Option<&str>) -> Self {
        let asked = asked.filter(|_| cfg!(debug_assertions)).and_then(|text| text.split_once(':'));
        let at = asked.and_then(|(how, at)| Some((how == "kill", at.parse().ok()?)));
        Self { at, writes: AtomicUsize::new(0) }
    }

    fn enter(&self) -> io::Result<()> {
        match self.at.filter(|(_, at)| self.writes.fetch_add(1, Ordering::SeqCst) + 1 == *at) {
            Some((true, _)) => std::process::exit(137),
            Some((false, _)) => Err(io::ErrorKind::StorageFull.into()),
            None => Ok(()),
        }
    }
}

/// Comes before each step that changes teamai's own state: its config, ledger, receipts, backups
/// and link. Tests count these apart from the writes of a plan.
pub fn own_write() -> io::Result<()> {
    static OWN: LazyLock<InjectedFault> =
        LazyLock::new(|| InjectedFault::new(std::env::var("TEAMAI_OWN_FAULT").ok().as_deref()));
    OWN.enter()
}

/// The permissions of a staged file.
#[derive(Clone, Copy)]
pub enum StagedMode<'a> {
    New {
        executable: bool,
    },
    Private,
    /// No more than those that the file had before it was removed.
    Returned(u32),
    /// Those of the file that it replaces, for its owner alone.
    Closed(&'a Path),
    /// Those that the file had before it was closed.
    Reopened(&'a Path, u32),
    /// Those of the file that it replaces, and with `Some`, that executable bit.
    Like(&'a Path, Option<bool>),
}

impl Disk {
    pub fn new(machine: &Machine) -> Self {
        Self(InjectedFault::new(machine.variable("TEAMAI_FAULT")))
    }

    pub fn create_folders(&self, path: &Path) -> io::Result<()> {
        self.0.enter()?;
        fs::create_dir_all(path)
    }

    /// Writes a new file, to be renamed into place. A `durable` one is on the disk on return.
    pub fn stage(
        &self,
        path: &Path,
        bytes: &[u8],
        mode: StagedMode<'_>,
        durable: bool,
    ) -> io::Result<()> {
        self.0.enter()?;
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

    pub fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.enter()?;
        fs::rename(from, to)
    }

    /// The same, but in place, so that the file's other hard links get the new bytes too.
    pub fn overwrite(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.enter()?;
        hard_links::overwrite(from, to, || self.0.enter())
    }

    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.0.enter()?;
        fs::remove_file(path)
    }

    /// Fails for a folder with anything in it but a file manager's litter.
    pub fn remove_folder(&self, path: &Path) -> io::Result<()> {
        // Nothing reports a folder that stays, so a test may only die here.
        let _ = self.0.enter();
        fs::remove_dir(path).or_else(|error| {
            if error.kind() != io::ErrorKind::DirectoryNotEmpty
                || !entries(path).all(|it| is_folder_litter(&it))
            {
                return Err(error);
            }
            paths_in(path).try_for_each(fs::remove_file).and_then(|()| fs::remove_dir(path))
        })
    }
}

/// Options for writing a file. A new one gets the mode `bits`, less the umask.
pub fn options(#[cfg_attr(not(unix), allow(unused))] bits: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, bits);
    options.write(true);
    options
}

pub fn write_new(path: &Path, bytes: &[u8], mode: StagedMode<'_>, durable: bool) -> io::Result<()> {
    let bits = match mode {
        StagedMode::New { executable: true } => 0o777,
        StagedMode::New { executable: false } => 0o666,
        StagedMode::Returned(bits) => bits,
        StagedMode::Private
        | StagedMode::Closed(_)
        | StagedMode::Reopened(..)
        | StagedMode::Like(..) => 0o600,
    };
    let mut file = options(bits).create_new(true).open(path)?;
    if let StagedMode::Like(old, _) | StagedMode::Closed(old) | StagedMode::Reopened(old, _) = mode
    {
        copy_access(old, (&file, path), |old| match mode {
            StagedMode::Reopened(_, bits) => bits,
            StagedMode::Closed(_) => old & 0o700,
            StagedMode::Like(_, Some(true)) if old & 0o100 == 0 => old | (old & 0o444) >> 2,
            StagedMode::Like(_, Some(false)) => old & !0o111,
            _ => old,
        })?;
    }
    file.write_all(bytes)?;
    if durable { file.sync_all() } else { Ok(()) }
}

/// Creates a folder of teamai's own, closed to other users.
pub fn private_folders(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Replaces one of teamai's own files, whole or not at all. The caller holds the home's lock.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, path.exists())
}

/// The same, and the file is the member's alone whatever it was.
pub fn save_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, false)
}

fn replace(path: &Path, bytes: &[u8], keeps_access: bool) -> io::Result<()> {
    let path = real_path(path);
    let mode = if keeps_access { StagedMode::Like(&path, None) } else { StagedMode::Private };
    if !keeps_access || !path.ends_with("config.yaml") || hard_links::shared_id(&path).is_none() {
        return put(&path, |staged| write_new(staged, bytes, mode, true));
    }
    // Of teamai's own files, this is the one that members keep among their dotfiles.
    let staged = path.with_file_name(SAVING);
    let _ = fs::remove_file(&staged);
    write_new(&staged, bytes, mode, true)
        .and_then(|()| hard_links::overwrite(&staged, &path, own_write))
}

/// Has `make` create the file under a temporary name, and renames it to `path`.
pub fn put(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    path.parent().map_or(Ok(()), private_folders)?;
    let staged = path.with_file_name(SAVING);
    let _ = fs::remove_file(&staged);
    let made = own_write().and_then(|()| make(&staged)).and_then(|()| own_write());
    made.and_then(|()| fs::rename(&staged, path)).inspect_err(|_| _ = fs::remove_file(&staged))
}

/// Creates an empty file for the member's eyes only, unless it exists.
pub fn touch_private(path: &Path) -> io::Result<File> {
    let open = || options(0o600).create(true).truncate(false).open(path);
    open().or_else(|_| path.parent().map_or(Ok(()), private_folders).and_then(|()| open()))
}

/// Waits for a lock, which lasts until the file is dropped. `waiting` is called if it is taken.
pub fn lock(path: &Path, waiting: impl FnOnce()) -> Result<File> {
    let file = touch_private(path).map_err(Error::io("open", path))?;
    if file.try_lock().is_err() {
        waiting();
        file.lock().map_err(Error::io("lock", path))?;
    }
    Ok(file)
}

/// Waits for a lock, and gives up after `patience`.
pub fn lock_within(path: &Path, patience: Duration) -> Result<Option<File>> {
    let (file, start) = (touch_private(path).map_err(Error::io("open", path))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", path)(error)),
            Err(TryLockError::WouldBlock) if start.elapsed() >= patience => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// What is in a folder. One that cannot be read is empty.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Whether it is what Finder or Explorer leaves in a folder that was merely looked at.
pub fn is_folder_litter(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    [".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|it| name.eq_ignore_ascii_case(it))
        && entry.file_type().is_ok_and(|kind| kind.is_file())
}

/// What is in a folder, as paths.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).map(|entry| entry.path())
}

/// The bytes of a plain file. Anything else is not opened, since a pipe would block.
pub fn read_plain(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

/// How long ago the file was last written.
pub fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Removes the files below one of teamai's own folders that `is_litter` picks by name.
pub fn remove_litter(folder: &Path, is_litter: &dyn Fn(&str) -> bool) {
    for entry in entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_litter(&entry.path(), is_litter);
        } else if entry.file_name().to_str().is_some_and(is_litter) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
