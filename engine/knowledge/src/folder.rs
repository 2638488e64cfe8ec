//! Lists the files in a folder of documents.

use std::fs;
use std::path::{Path, PathBuf};

const DEEPEST: usize = 12;

/// The regular files under a folder, each with its path from there. Links are not followed.
pub(crate) fn files_on_disk(folder: &Path) -> Vec<(String, PathBuf)> {
    let (mut files, mut folders) = (Vec::new(), vec![(String::new(), folder.to_owned())]);
    while let Some((prefix, folder)) = folders.pop() {
        if folder.is_symlink() {
            continue;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            match entry.file_type() {
                Ok(kind) if kind.is_file() => files.push((name, entry.path())),
                Ok(kind) if kind.is_dir() && name.matches('/').count() < DEEPEST => {
                    folders.push((name + "/", entry.path()));
                }
                _ => {}
            }
        }
    }
    files.sort();
    files
}
