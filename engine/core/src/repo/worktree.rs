//! Lists a working tree as git would commit it, without touching the index or the object store.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{ObjectType, Oid};
use teamai_base::{Error, Result, is_executable};
use teamai_schemas::{BlobId, FileMode, TreeFile};

use super::clone::{check_extent, check_size, is_read};
use super::program::Git;
use super::sources::SETTINGS;
use super::team_repo::{Keep, listed_file};

/// The files of a working tree.
pub(crate) struct Listing {
    pub files: Vec<TreeFile>,
    /// The files that are new or edited, by the id that their content would get.
    pub(crate) unstored: HashMap<BlobId, PathBuf>,
}

/// With `tracked`, git says which files there are and which of them were edited.
pub(crate) fn list_team(root: &Path, tracked: bool) -> Result<Listing> {
    let listing = list(root, tracked, is_read)?;
    // The folder may be one that the repo around it ignores.
    let ignored = tracked
        && !listing.files.iter().any(|file| file.path == SETTINGS)
        && root.join(SETTINGS).is_file();
    if ignored { list(root, false, is_read) } else { Ok(listing) }
}

pub(super) fn list(root: &Path, tracked: bool, keep: Keep) -> Result<Listing> {
    let mut files: BTreeMap<String, TreeFile> = BTreeMap::new();
    let mut edited = BTreeSet::new();
    if tracked && root.is_dir() {
        let ls_files = |flags: &[&str]| {
            let listed = Git::in_folder(root).ls_files(flags);
            listed.map_err(|why| Error::io("list", root)(io::Error::other(why)))
        };
        for line in ls_files(&["-z", "--stage"])?.split_terminator('\0') {
            let Some((about, path)) = line.split_once('\t').filter(|(_, path)| keep(path)) else {
                continue;
            };
            match about.split(' ').collect::<Vec<_>>()[..] {
                [mode, id, "0"] => {
                    files.extend(listed_file(mode, id, path).map(|file| (path.to_owned(), file)))
                }
                // A merge is under way, and the file on the disk is the one that counts.
                _ => _ = edited.insert(path.to_owned()),
            }
        }
        let others = ls_files(&["-z", "--modified", "--others", "--exclude-standard"])?;
        edited.extend(others.split_terminator('\0').map(str::to_owned));
    } else if root.is_dir() {
        walk(root, "", keep, &mut edited)?;
    }

    let mut unstored = HashMap::new();
    for path in edited.into_iter().filter(|path| keep(path)) {
        let on_disk = root.join(&path);
        let staged = files.remove(&path);
        let mode = match on_disk.symlink_metadata() {
            Ok(file) if file.is_symlink() => FileMode::Symlink,
            Ok(file) if file.is_file() && cfg!(not(unix)) => {
                staged.map_or(FileMode::Regular, |staged| staged.mode)
            }
            Ok(file) if file.is_file() && is_executable(&file) => FileMode::Executable,
            Ok(file) if file.is_file() => FileMode::Regular,
            Ok(_) => {
                let submodule = staged.filter(|staged| staged.mode == FileMode::Submodule);
                files.extend(submodule.map(|file| (path, file)));
                continue;
            }
            Err(_) => continue,
        };
        // A file that cannot be read gets an id too, so that the reader names it.
        let bytes = content(&on_disk).unwrap_or_else(|_| format!("\0{path}").into_bytes());
        let id = Oid::hash_object(ObjectType::Blob, &bytes).ok();
        if let Some(id) = id.and_then(|id| BlobId::new(id.as_bytes())) {
            unstored.insert(id, on_disk);
            files.insert(path.clone(), TreeFile { path, id, mode });
        }
    }
    for (index, path) in files.keys().enumerate() {
        check_extent(index, path.matches('/').count(), path)?;
    }
    Ok(Listing { files: files.into_values().collect(), unstored })
}

/// What git would store for the file: its bytes, or the target of a link.
pub fn content(path: &Path) -> io::Result<Vec<u8>> {
    let file = path.symlink_metadata()?;
    if file.is_symlink() {
        return Ok(path.read_link()?.into_os_string().into_encoded_bytes());
    }
    check_size(file.len()).and_then(|()| fs::read(path))
}

fn walk(root: &Path, prefix: &str, keep: Keep, paths: &mut BTreeSet<String>) -> Result<()> {
    let folder = root.join(prefix);
    for entry in folder.read_dir().map_err(Error::io("read", &folder))?.flatten() {
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        check_extent(paths.len(), prefix.matches('/').count(), &path)?;
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            paths.insert(path);
        } else if entry.file_name() != ".git" && keep(&format!("{path}/")) {
            walk(root, &format!("{path}/"), keep, paths)?;
        }
    }
    Ok(())
}
