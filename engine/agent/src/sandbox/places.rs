//! A set of files and folders, in which a path is found however it is spelt.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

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

/// Each name as the loosest file system reads it. Windows drops trailing dots and spaces and what
/// follows a colon, and macOS drops invisible characters.
pub(crate) fn folded(path: &Path) -> impl Iterator<Item = String> {
    let is_invisible = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    path.iter().map(move |name| {
        let name = name.to_string_lossy().replace(is_invisible, "").to_uppercase().to_lowercase();
        name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']).to_owned()
    })
}
