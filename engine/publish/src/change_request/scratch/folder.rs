//! The clone on disk: making it, and reading what a step left in it, byte for byte.

use std::path::Path;
use std::{fs, io};

use git2::build::CheckoutBuilder;
use git2::{DiffOptions, Oid, Repository};
use teamai_base::{Error, Result, disk, is_executable};
use teamai_schemas::listed;

use super::ScratchClone;
use crate::change_request::Upstream;
use crate::change_request::upstream::{Files, paths};

/// What a step may change. `teamai.yaml` and the manifests decide who gets what, so they are not here.
const RESOURCES: &[&str] = &[
    "agents",
    "benchmarks",
    "claudemd",
    "commands",
    "docs",
    "env",
    "hooks",
    "learnings",
    "mcp",
    "models",
    "permissions",
    "prompts",
    "rules",
    "scorers",
    "skills",
    "team-scripts",
    "teamwiki",
    "workflows",
];
/// Outranks `.gitattributes` and `core.autocrlf`.
const AS_THEY_ARE: &str = "* -text -filter -ident -working-tree-encoding\n";

pub(super) fn make(upstream: &Upstream<'_>, scratch: &ScratchClone) -> Result<()> {
    let (folder, git) = (&scratch.folder, scratch.folder.join(".git"));
    let failed = |error: git2::Error| Error::io("clone into", folder)(io::Error::other(error));
    Repository::init(folder).map_err(failed)?;
    let lock = disk::lock(&upstream.clone.with_extension("lock"), || {})?;
    link_all(&upstream.clone.join("objects"), &git.join("objects"))
        .and_then(|()| fs::create_dir_all(git.join("info")))
        .and_then(|()| fs::write(git.join("info").join("attributes"), AS_THEY_ARE))
        .map_err(Error::io("clone into", folder))?;
    drop(lock);
    let check_out = || {
        let (repo, branch) = (Repository::open(folder)?, format!("refs/heads/{}", scratch.branch));
        repo.remote("origin", upstream.install.remote.as_str())?;
        // The member's own list is for their projects, and often has `env/` in it.
        repo.config()?
            .set_str("core.excludesFile", &git.join("info").join("none").to_string_lossy())?;
        repo.reference(&format!("refs/remotes/origin/{}", scratch.base), upstream.head, true, "")?;
        repo.reference(&branch, Oid::from_str(&scratch.start)?, true, "")?;
        repo.set_head(&branch)?;
        repo.checkout_head(Some(CheckoutBuilder::new().force().disable_filters(true)))
    };
    check_out().map_err(failed)
}

/// Objects never change, so two repos can share their files.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        let linked = match entry.file_type()?.is_dir() {
            true => link_all(&from, &to),
            false => fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)),
        };
        // Another process's temporary file may go meanwhile.
        linked.or_else(|error| if from.exists() { Err(error) } else { Ok(()) })?;
    }
    Ok(())
}

/// The files that differ from `start`, stored in teamai's clone. Litter, and what the repo ignores, stay out.
pub(super) fn changes(upstream: &Upstream<'_>, folder: &Path, start: Oid) -> Result<Files> {
    let (mut files, mut outside) = (Files::new(), Vec::new());
    for path in touched(folder, start).map_err(|error| {
        let message = format!("the step's clone cannot be read: {}", error.message());
        Error::failed(message, "A step must leave its `.git` in place.")
    })? {
        let path = String::from_utf8(path).map_err(|bad| {
            refusal(&String::from_utf8_lossy(bad.as_bytes()), "has a name that is not UTF-8")
        })?;
        let (full, old) = (folder.join(&path), upstream.file(start, &path));
        if old.is_none() && crate::private_files::is_litter(&path) {
            continue;
        }
        // Behind a folder that became a link, a file is gone, whatever the link leads to.
        let mut above = full.ancestors().skip(1).take_while(|it| *it != folder);
        let found = fs::symlink_metadata(&full).ok().filter(|_| !above.any(Path::is_symlink));
        let new = match found {
            Some(found) if found.is_symlink() => return Err(refusal(&path, "is a symlink")),
            Some(_) if full.join(".git").exists() => return Err(refusal(&path, "is a git repo")),
            Some(found) if found.is_file() => {
                teamai_core::repo::check_size(found.len())
                    .map_err(|why| refusal(&path, &format!("is too large: {why}")))?;
                let bytes = fs::read(&full).map_err(Error::io("read", &full))?;
                // Other systems have no executable bit, so there a file keeps the mode that it had.
                let kept = old.filter(|_| !cfg!(unix)).map(|old| old.mode);
                let mode = if is_executable(&found) { 0o100755 } else { 0o100644 };
                upstream.store(&path, &bytes, kept.unwrap_or(mode))?
            }
            _ => None,
        };
        if new != old {
            let top = path.strip_prefix(upstream.prefix).and_then(|path| path.split_once('/'));
            if !top.is_some_and(|(top, _)| RESOURCES.contains(&top)) {
                outside.push(path.clone());
            }
            files.insert(path, new);
        }
    }
    if outside.is_empty() {
        return Ok(files);
    }
    let outside = listed(outside);
    Err(Error::refused(
        format!("nothing was sent: the step changed {outside}, outside the resource folders"),
        "Keep it to folders such as docs/ and skills/, and its own files to $TEAMAI_RUN_DIR.",
    ))
}

/// The paths that may differ, whether or not the step staged or committed them.
fn touched(folder: &Path, start: Oid) -> Result<Vec<Vec<u8>>, git2::Error> {
    let (repo, mut options) = (Repository::open(folder)?, DiffOptions::new());
    repo.set_workdir(folder, false)?;
    options.include_untracked(true).recurse_untracked_dirs(true).include_typechange(true);
    let tree = repo.find_commit(start)?.tree()?;
    Ok(paths(&repo.diff_tree_to_workdir_with_index(Some(&tree), Some(&mut options))?))
}

fn refusal(path: &str, why: &str) -> Error {
    let message = format!("nothing was sent: {} {why}", path.trim_end_matches('/'));
    Error::refused(message, "Have the step leave ordinary files.")
}
