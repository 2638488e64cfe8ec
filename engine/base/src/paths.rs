//! Questions about paths and file names.

use std::path::{Path, PathBuf};

/// Each run of characters outside `A-Za-z0-9._-` as one dash, and none at the ends.
pub fn dashed(text: &str) -> String {
    let parts = text
        .split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c))
        .filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").trim_matches('-').to_owned()
}

/// Whether a search of `PATH` would stop at this file.
pub fn is_program(file: &Path) -> bool {
    file.is_file() && crate::access::mode(file).is_none_or(|bits| bits & 0o111 != 0)
}

/// The path with every symbolic link followed, even one whose target does not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    fn follow(path: &Path, hops: u8) -> PathBuf {
        if let Ok(real) = dunce::canonicalize(path) {
            return real;
        }
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let parent = follow(parent, hops);
        match parent.join(name).read_link() {
            Ok(target) if hops > 0 => follow(&parent.join(target), hops - 1),
            _ => parent.join(name),
        }
    }
    follow(path, 8)
}

/// Whether a path from the team's root stays below it, and out of git's own folder.
pub fn is_inside(path: &str) -> bool {
    let odd = |part: &str| {
        ["", ".", "..", ".git"].iter().any(|name| part.eq_ignore_ascii_case(name))
            || part.contains(['\\', '\0'])
            || (cfg!(windows) && part.contains(':'))
    };
    !path.split('/').any(odd)
}
