//! A set of files and folders, in which a path is found however it is spelt.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use teamai_base::real_path;

pub(crate) struct Places(HashSet<Vec<String>>);

impl Places {
    pub(crate) fn new<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(paths.into_iter().map(|path| folded(path).collect()).collect())
    }

    /// Whether it is one of them, or inside one.
    pub(crate) fn hold(&self, path: &Path) -> bool {
        let names: Vec<String> = folded(path).collect();
        (1..=names.len()).any(|length| self.0.contains(&names[..length]))
    }
}

/// Follows the links in many paths, most of which share their folders or do not exist.
#[derive(Default)]
pub(super) struct Follower(HashMap<OsString, (PathBuf, bool)>);

impl Follower {
    /// As `real_path`, and whether something is there.
    pub(super) fn follow(&mut self, path: &Path) -> (PathBuf, bool) {
        if let Some(known) = self.0.get(path.as_os_str()) {
            return known.clone();
        }
        let near = path.parent().zip(path.file_name()).and_then(|(folder, name)| {
            let (folder, has_folder) = self.follow(folder);
            let path = folder.join(name);
            match has_folder.then(|| path.symlink_metadata().ok()).flatten() {
                Some(about) if about.is_symlink() => None,
                about => Some((path, about.is_some())),
            }
        });
        let found = near.unwrap_or_else(|| (real_path(path), path.exists()));
        self.0.insert(path.into(), found.clone());
        found
    }
}

/// Each name as the loosest file system reads it. Windows drops trailing dots and spaces and what
/// follows a colon, and macOS drops invisible characters.
pub(crate) fn folded(path: &Path) -> impl Iterator<Item = String> {
    let is_invisible = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    path.iter().map(move |name| {
        let name = match name.to_string_lossy() {
            name if name.is_ascii() => name.to_ascii_lowercase(),
            name => name.replace(is_invisible, "").to_uppercase().to_lowercase(),
        };
        name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']).to_owned()
    })
}
