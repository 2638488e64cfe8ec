//! A project directory, and the name of its data folder.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Error, Move, Result, dashed};

/// A project directory, and where its install keeps its data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    /// This checkout.
    pub root: PathBuf,
    /// The main checkout, which names the install for all its worktrees.
    pub main: PathBuf,
    /// The git folder that the worktrees share. `None` outside git.
    pub git_dir: Option<PathBuf>,
    pub data: PathBuf,
    /// Set from a move or a copy until the next command follows it. `data` is then the original's.
    pub moved: Option<Move>,
}

impl Workspace {
    /// Fails if the last apply still governs here, and no pull can bring it up to date.
    pub fn check(&self) -> Result<()> {
        let config = self.data.join("config.yaml");
        if let Some(Move { from, to, .. }) = &self.moved {
            let message = format!("this project has come from {}", from.display());
            return Err(Error::failed(message, format!("Run `teamai pull` in {}.", to.display())));
        }
        if config.symlink_metadata().is_ok() {
            return Ok(());
        }
        let (config, root) = (config.display(), self.root.display());
        Err(Error::failed(
            format!(
                "{config} is lost, so the project keeps what it last received and gets nothing new"
            ),
            format!("Run `teamai init REPO` in {root}, which carries on from there."),
        ))
    }
}

/// The name of a project's data folder, spelled as the npm release of teamai spells it.
pub(crate) fn slug(main: &Path) -> String {
    slug_with(main, |path| {
        let words = dashed(path);
        let end = &words[words.len().saturating_sub(180)..];
        // A word that was cut goes whole.
        let whole = end.split_once('-').filter(|_| end.len() < words.len());
        whole.map_or(end, |(_, rest)| rest).to_owned()
    })
}

/// The same, as that release's earlier versions spelled it.
pub fn older_slug(main: &Path) -> String {
    slug_with(main, |path| {
        let name = Path::new(path).file_name().unwrap_or_default();
        dashed(&name.to_string_lossy()).chars().take(40).collect()
    })
}

fn slug_with(main: &Path, words: fn(&str) -> String) -> String {
    let path = main.to_string_lossy();
    let ignores_case = cfg!(any(target_os = "macos", windows));
    let path = if ignores_case { path.to_lowercase() } else { path.into_owned() };
    let words = Some(words(&path)).filter(|words| !words.is_empty());
    let hash = hex::encode(&Sha256::digest(&path)[..8]);
    format!("{}-{hash}", words.as_deref().unwrap_or("project"))
}
