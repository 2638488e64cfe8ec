//! What `stat` says of a file, by which an unchanged one is known without reading it.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

/// Size, modification time, change time and inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStat(pub [u8; 32]);

impl FileStat {
    pub fn of(file: &Metadata) -> Self {
        let mut bytes = [0; 32];
        for (field, value) in bytes.chunks_exact_mut(8).zip(fields(file)) {
            field.copy_from_slice(&value.to_le_bytes());
        }
        Self(bytes)
    }

    pub fn size(self) -> u64 {
        self.0.first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    /// That of a file that is about to be read, if no later edit could leave it the same. An
    /// edit within one tick of the file system's clock could.
    pub fn before_reading(file: &Metadata) -> Option<Self> {
        let [_, modified, changed, _] = fields(file);
        let latest = modified.max(changed);
        let tick = Duration::from_millis(if latest % 1_000_000_000 == 0 { 2000 } else { 50 });
        let age = (SystemTime::UNIX_EPOCH + Duration::from_nanos(latest)).elapsed().ok()?;
        (age > tick).then(|| Self::of(file))
    }

    /// That of a file that we have just renamed into place. If the clock ticked between our
    /// write and the rename, any edit gets a later modification time.
    pub fn after_renaming(file: &Metadata) -> Option<Self> {
        let [_, modified, changed, _] = fields(file);
        (changed > modified).then(|| Self::of(file))
    }
}

#[cfg(unix)]
fn fields(file: &Metadata) -> [u64; 4] {
    use std::os::unix::fs::MetadataExt;
    let nanos = |seconds: i64, nanos: i64| {
        seconds.saturating_mul(1_000_000_000).saturating_add(nanos).max(0) as u64
    };
    let modified = nanos(file.mtime(), file.mtime_nsec());
    [file.size(), modified, nanos(file.ctime(), file.ctime_nsec()), file.ino()]
}

#[cfg(not(unix))]
fn fields(file: &Metadata) -> [u64; 4] {
    let since =
        file.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    let modified = since.map_or(0, |since| since.as_nanos() as u64);
    [file.len(), modified, modified, 0]
}

pub fn is_executable(file: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return !file.is_file();
}
