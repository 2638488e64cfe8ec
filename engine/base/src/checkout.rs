//! Recognises a project's git checkout from its `.git` entry alone.

use std::fs;
use std::path::{Path, PathBuf};

use crate::real_path;

/// The git folders of a checkout.
pub struct Checkout {
    /// The main checkout. For a worktree of a bare repo, that repo.
    pub main: PathBuf,
    /// The git folder that all worktrees share.
    pub common: PathBuf,
}

impl Checkout {
    /// `Some` if `root` is the top of a checkout.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if dot_git.metadata().ok()?.is_dir() {
            return Some(Self { main: root.to_owned(), common: dot_git });
        }
        let own = root.join(fs::read_to_string(&dot_git).ok()?.strip_prefix("gitdir:")?.trim());
        // Only a linked worktree has this file; a submodule is a project of its own.
        let Ok(common) = fs::read_to_string(own.join("commondir")) else {
            return Some(Self { main: root.to_owned(), common: real_path(&own) });
        };
        let common = real_path(&own.join(common.trim()));
        let main =
            common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common).to_owned();
        Some(Self { main, common })
    }
}
