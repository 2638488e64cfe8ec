//! Lists the files in a folder of documents.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// How many folders may be above a file.
const DEEPEST: usize = 12;

/// The regular files under a folder, each with its path from there. Links are not followed.
pub(crate) fn files_on_disk(folder: &Path) -> Vec<(String, PathBuf)> {
    let walk = WalkDir::new(folder).follow_root_links(false).min_depth(1).max_depth(DEEPEST + 1);
    let named = |file: DirEntry| {
        let parts = file.path().strip_prefix(folder).ok()?.iter().map(|it| it.to_string_lossy());
        Some((Vec::from_iter(parts).join("/"), file.path().to_owned()))
    };
    let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut files = Vec::from_iter(files.filter_map(named));
    files.sort();
    files
}
