//! The files that one teammate may write, as globs and as the paths that a sandbox needs.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::GlobMatcher;
use teamai_base::real_path;
use teamai_schemas::Teammate;

use super::overlap::witness;

/// Beyond these, a command is given less than its teammate owns. The file tools are not affected.
const MOST_VISITS: usize = 50_000;
const MOST_GRANTS: usize = 1_000;

/// A teammate's `owns`, less its `excludes`.
#[derive(Clone, Debug)]
pub(super) struct WriteScope {
    owns: Vec<GlobMatcher>,
    excludes: Vec<GlobMatcher>,
}

/// Whatever a glob says, these decide what git and later runs do.
fn is_protected(path: &Path) -> bool {
    path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
        || path.iter().next().is_some_and(|name| name.eq_ignore_ascii_case(".teamai"))
}

/// The folders or the file before the first wildcard, and what follows.
fn split(glob: &GlobMatcher) -> (PathBuf, String) {
    let parts: Vec<&str> = glob.glob().glob().split('/').collect();
    let plain = parts.iter().take_while(|it| !it.contains(['*', '?', '[', '{', '\\'])).count();
    (parts[..plain].iter().collect(), parts[plain..].join("/"))
}

impl WriteScope {
    pub(super) fn of(teammate: &Teammate) -> Self {
        let compiled = |globs: &[String]| {
            let globs = globs.iter().filter_map(|text| Teammate::glob(text).ok());
            globs.map(|glob| glob.compile_matcher()).collect()
        };
        Self { owns: compiled(&teammate.owns), excludes: compiled(&teammate.excludes) }
    }

    /// `path` starts at the crew's root.
    pub(super) fn holds(&self, path: &Path) -> bool {
        let any = |globs: &[GlobMatcher]| globs.iter().any(|glob| glob.is_match(path));
        any(&self.owns) && !any(&self.excludes) && !is_protected(path)
    }

    /// Whether it holds every file that could ever be under `folder`.
    fn holds_all_under(&self, folder: &Path) -> bool {
        let takes_all = |glob: &GlobMatcher| {
            let is_open = format!("/{}", glob.glob().glob()).ends_with("/**");
            is_open && glob.is_match(folder.join("x"))
        };
        self.owns.iter().any(takes_all) && {
            let names = folder.iter().map(|name| globset::escape(&name.to_string_lossy()) + "/");
            let under = names.collect::<String>() + "**";
            self.excludes.iter().all(|glob| witness(glob.glob().glob(), &under).is_none())
        }
    }

    /// The folders that it wholly owns, and its other files. A sandbox can only open what exists, so
    /// a folder or a file that it owns by name is created, and added to `made`.
    pub(super) fn reach(&self, root: &Path, made: &mut Vec<PathBuf>) -> Vec<PathBuf> {
        let starts: Vec<(PathBuf, String)> = self.owns.iter().map(split).collect();
        for (start, rest) in &starts {
            let (path, is_file) = (root.join(start), rest.is_empty() && self.holds(start));
            let is_folder = rest == "**" && !is_protected(start) && self.holds_all_under(start);
            if (is_file || is_folder) && real_path(&path) == path {
                stand_in(&path, is_file, made);
            }
        }
        let (mut open, mut grants, mut visits) = (VecDeque::from([PathBuf::new()]), Vec::new(), 0);
        // Where there is no sandbox, nothing closes a part of a folder that is open.
        let is_guarded = [".git", ".teamai"].iter().any(|name| root.join(name).exists());
        while let Some(folder) = open.pop_front().filter(|_| visits < MOST_VISITS) {
            if self.holds_all_under(&folder) && !(is_guarded && folder == Path::new("")) {
                grants.push(root.iter().chain(&folder).collect());
                continue;
            }
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let Ok(kind) = entry.file_type() else { continue };
                let path = folder.join(entry.file_name());
                visits += 1;
                let leads_in =
                    |(it, _): &(PathBuf, _)| it.starts_with(&path) || path.starts_with(it);
                if kind.is_dir() && !is_protected(&path) && starts.iter().any(leads_in) {
                    open.push_back(path);
                } else if kind.is_file() && self.holds(&path) {
                    grants.push(root.join(path));
                }
            }
        }
        grants.truncate(MOST_GRANTS);
        grants
    }
}

/// A file is dated 1970, so that even a `touch` shows that the command wanted it.
fn stand_in(path: &Path, is_file: bool, made: &mut Vec<PathBuf>) {
    let missing = path.ancestors().take_while(|at| at.symlink_metadata().is_err());
    for at in missing.collect::<Vec<_>>().into_iter().rev() {
        let created = match is_file && at == path {
            true => File::create_new(at).and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH)),
            false => fs::create_dir(at),
        };
        made.extend(created.ok().map(|()| at.to_owned()));
    }
}

/// Removes what [`WriteScope::reach`] made and the command did not use.
pub(super) fn clear(made: Vec<PathBuf>) {
    for path in made.iter().rev() {
        let is_unused = path.metadata().is_ok_and(|it| {
            it.is_file() && it.len() == 0 && it.modified().ok() == Some(SystemTime::UNIX_EPOCH)
        });
        _ = if is_unused { fs::remove_file(path) } else { fs::remove_dir(path) };
    }
}
