//! Keeps a file's owner, mode and ACL through a write that goes by a new file and a rename.

use std::fs::{self, File};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::Path;

use tempfile::NamedTempFile;

/// Replaces or creates a member's file, whole or not at all. A new one gets the mode `bits`, less
/// the umask.
pub fn replace_file(path: &Path, bytes: &[u8], bits: u32) -> io::Result<()> {
    stage(path, bytes, bits)?.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Replaces or creates a file, whole or not at all, with the access of the file `like`. `fill`
/// writes it in `staging`, which must be on the same disk.
pub fn replace_like(
    path: &Path,
    like: &Path,
    staging: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut new = tempfile::Builder::new().prefix(".teamai-").tempfile_in(staging)?;
    keep_access(like, &new).and_then(|()| fill(new.as_file_mut()))?;
    Ok(new.into_temp_path().persist(path)?)
}

/// The same for a symbolic link to `target`.
pub fn replace_link(path: &Path, target: &Path, staging: &Path) -> io::Result<()> {
    let new = tempfile::Builder::new().make_in(staging, |at| symlink(target, at))?;
    Ok(new.into_temp_path().persist(path)?)
}

/// Creates a file, whole or not at all. False if there is one already: of two processes that race,
/// exactly one succeeds.
pub fn create_file(path: &Path, bytes: &[u8], bits: u32) -> io::Result<bool> {
    match stage(path, bytes, bits)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true).map_err(|failure| failure.error),
    }
}

/// Whether nothing can be made in the folder, or where it would have to be created.
pub fn is_read_only_folder(folder: &Path) -> bool {
    let nearest = folder.ancestors().find_map(|it| Some((it, it.metadata().ok()?)));
    #[cfg(unix)]
    return nearest.is_some_and(|(folder, about)| {
        about.is_dir()
            && (about.permissions().readonly()
                || rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_err())
    });
    // Windows sets the attribute on folders that can be written.
    #[cfg(not(unix))]
    return nearest.is_none();
}

/// A file beside `path` that holds `bytes`, to be renamed to it.
fn stage(path: &Path, bytes: &[u8], bits: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let (mut builder, exists) = (tempfile::Builder::new(), path.exists());
    #[cfg_attr(not(unix), allow(unused))]
    let bits = if exists { 0o600 } else { bits };
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(bits));
    let mut new = builder.prefix(".teamai-").suffix(".tmp").tempfile_in(folder)?;
    if exists {
        keep_access(path, &new)?;
    }
    new.write_all(bytes).and_then(|()| new.as_file().sync_data())?;
    Ok(new)
}

/// Gives a file that is still empty, and its owner's alone, the owner, group, mode, ACL and
/// extended attributes of `old`.
fn keep_access(old: &Path, new: &NamedTempFile) -> io::Result<()> {
    copy_access(old, (new.as_file(), new.path()), |bits| bits)
}

/// The same, with the mode that `change` makes of the old one.
#[cfg(unix)]
pub(crate) fn copy_access(
    old: &Path,
    (new, path): (&File, &Path),
    change: impl FnOnce(u32) -> u32,
) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let about = old.metadata()?;
    let mut bits = change(about.mode()) & 0o7777;
    // Only root can give a file away, but anyone can hand it to a group of their own.
    let owned = fchown(new, Some(about.uid()), Some(about.gid()));
    if owned.or_else(|_| fchown(new, None, Some(about.gid()))).is_err() {
        // The new group is other people, who get only what everyone had.
        let shared = if has_acl(old) { 0 } else { bits & bits >> 3 & 0o7 };
        bits = bits & 0o700 | shared << 3 | shared;
    }
    copy_attributes(old, (new, path), bits)?;
    new.set_permissions(fs::Permissions::from_mode(bits))
}

#[cfg(not(unix))]
pub(crate) fn copy_access(
    old: &Path,
    (new, _): (&File, &Path),
    _: impl FnOnce(u32) -> u32,
) -> io::Result<()> {
    new.set_permissions(old.metadata()?.permissions())
}

/// A file's permission bits, on a system that has them.
pub fn mode(#[cfg_attr(not(unix), allow(unused))] path: &Path) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o7777);
    #[cfg(not(unix))]
    return None;
}

/// The mode under which a file with no ACL is open to no one to whom this one is closed.
pub fn plain_mode(path: &Path) -> Option<u32> {
    Some(mode(path)? & if has_acl(path) { 0o700 } else { 0o777 })
}

#[cfg(target_os = "linux")]
const ACL: &str = "system.posix_acl_access";

#[cfg(target_os = "linux")]
fn has_acl(path: &Path) -> bool {
    rustix::fs::getxattr_query(path, ACL).is_ok()
}

#[cfg(target_os = "linux")]
fn copy_attributes(old: &Path, (new, _): (&File, &Path), bits: u32) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr, listxattr, listxattr_query};
    /// No list and no value is longer.
    const LONGEST: usize = 64 << 10;
    /// They vouch for the old content.
    const STALE: [&str; 3] = ["security.capability", "security.evm", "security.ima"];

    // The folder's default ACL may name people whom the old file did not.
    _ = fremovexattr(new, ACL);
    if listxattr_query(old).unwrap_or(0) == 0 {
        return Ok(());
    }
    let (mut list, mut value) = (vec![0; LONGEST], vec![0; LONGEST]);
    let length = listxattr(old, &mut list[..])?;
    let names = String::from_utf8_lossy(&list[..length]);
    let mut names = Vec::from_iter(names.split_terminator('\0').filter(|it| !STALE.contains(it)));
    // An ACL may take away the right to set the others.
    names.sort_by_key(|name| *name == ACL);
    for name in names {
        let copied = getxattr(old, name, &mut value[..]).and_then(|length| {
            if name == ACL {
                limit_acl(&mut value[..length], bits);
            }
            fsetxattr(new, name, &value[..length], XattrFlags::empty())
        });
        // Without its ACL, the mode would open the file to the whole group.
        if name.starts_with("system.") {
            copied?;
        }
    }
    Ok(())
}

/// Makes an ACL's mask, and its entry for everyone else, those of the mode `bits`.
#[cfg(target_os = "linux")]
fn limit_acl(acl: &mut [u8], bits: u32) {
    // A version, then entries of a 16-bit tag, 16 bits of rights and an id, all little-endian.
    for entry in acl.get_mut(4..).unwrap_or_default().chunks_exact_mut(8) {
        match entry[0] {
            0x10 => entry[2] = (bits >> 3 & 0o7) as u8,
            0x20 => entry[2] = (bits & 0o7) as u8,
            _ => {}
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn has_acl(_: &Path) -> bool {
    false
}

/// On macOS, a copy onto an existing file brings the ACL and the extended attributes along.
#[cfg(all(unix, not(target_os = "linux")))]
fn copy_attributes(old: &Path, (new, path): (&File, &Path), _: u32) -> io::Result<()> {
    fs::copy(old, path).and_then(|_| new.set_len(0))
}
