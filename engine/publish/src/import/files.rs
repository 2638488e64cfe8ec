//! Lists and reads the member's files.

use std::io;
use std::path::{Path, PathBuf};

use teamai_base::real_path;
use teamai_core::plan::read_file;
use teamai_plans::Found;
use teamai_schemas::is_left_out;

/// Real skills go five folders deep.
const DEEPEST: usize = 16;

/// A file's bytes, and whether it is executable.
pub(super) type Content = (Vec<u8>, bool);

pub(super) fn read(path: &Path) -> io::Result<Content> {
    match read_file(&real_path(path))? {
        (observed, content) if matches!(observed.found, Found::Content(_)) => Ok(content),
        _ => Err(io::Error::other("it is no plain file, or too large")),
    }
}

/// All below `folder` but the folders that are `opened`, sorted, each with its name from there.
pub(super) fn below(
    folder: &Path,
    opened: &dyn Fn(&Path) -> bool,
) -> io::Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    let mut open = vec![(folder.to_owned(), String::new(), vec![real_path(folder)])];
    while let Some((folder, prefix, above)) = open.pop() {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let (path, name) =
                (entry.path(), prefix.clone() + &entry.file_name().to_string_lossy());
            if is_left_out(&name) || entry.file_name() == ".git" {
                continue;
            }
            if !path.is_dir() || above.len() > DEEPEST || !opened(&path) {
                found.push((name, path));
                continue;
            }
            // A link may lead back up.
            let real = real_path(&path);
            if !above.iter().any(|folder| folder.starts_with(&real)) {
                open.push((path, name + "/", [&above[..], &[real]].concat()));
            }
        }
    }
    found.sort();
    Ok(found)
}

pub(super) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
