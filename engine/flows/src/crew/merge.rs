//! Takes a teammate's own changes from its worktree into the member's files, and no others.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use teamai_base::access::{replace_like, replace_link};
use teamai_base::{Error, Result};

use super::checkout::{Checkout, Worktree};
use super::copies::Copies;
use super::scope::WriteScope;

const ABSENT: &str = "000000";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// One worktree, from the commit at which a task began.
#[derive(Clone)]
pub(super) struct TaskWorktree {
    pub(super) checkout: Checkout,
    pub(super) worktree: Worktree,
    pub(super) base: String,
    /// What its teammate may change.
    pub(super) scope: WriteScope,
}

struct Change {
    /// From the checkout's top.
    path: Vec<u8>,
    old_mode: String,
    new_mode: String,
    old_blob: String,
}

#[derive(PartialEq)]
enum Content {
    Absent,
    File(Vec<u8>),
    Link(PathBuf),
    /// A folder, or anything else.
    Other,
}

impl Change {
    fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

impl TaskWorktree {
    /// Where the teammate works.
    pub(super) fn root(&self) -> PathBuf {
        self.worktree.folder.iter().chain(&self.checkout.prefix).collect()
    }

    fn holds(&self, path: &[u8]) -> bool {
        let inside =
            str::from_utf8(path).map(|it| Path::new(it).strip_prefix(&self.checkout.prefix));
        inside.is_ok_and(|path| path.is_ok_and(|path| self.scope.holds(path)))
    }

    fn changes(&self, tree: &str) -> Result<Vec<Change>> {
        let raw =
            self.worktree.git(&["diff-tree", "-r", "-z", "--no-renames", &self.base, tree])?;
        let fields: Vec<&[u8]> = raw.split(|byte| *byte == 0).collect();
        let change = |pair: &[&[u8]]| {
            let words = str::from_utf8(pair[0]).ok()?.trim_start_matches(':').split(' ');
            let mut words = words.map(str::to_owned);
            let (old_mode, new_mode, old_blob) = (words.next()?, words.next()?, words.next()?);
            Some(Change { path: pair[1].to_vec(), old_mode, new_mode, old_blob })
        };
        Ok(fields.chunks_exact(2).filter_map(change).collect())
    }

    pub(super) fn has_changes(&self, tree: &str) -> Result<bool> {
        Ok(!self.changes(tree)?.is_empty())
    }

    /// Undoes, in the worktree, each change that is not the teammate's to make, and gives the tree
    /// that is left. `refuse` is first given the tree with all changes, and those files.
    pub(super) fn sift(
        &self,
        refuse: impl FnOnce(&str, Vec<String>) -> Result<()>,
    ) -> Result<String> {
        let whole = self.worktree.capture()?;
        let mut strays = self.changes(&whole)?;
        strays.retain(|it| !self.may_merge(it));
        if strays.is_empty() {
            return Ok(whole);
        }
        refuse(&whole, strays.iter().map(Change::name).collect())?;
        let paths: Vec<&[u8]> = strays.iter().map(|it| &it.path[..]).collect();
        let list = tempfile::NamedTempFile::new()
            .and_then(|mut file| file.write_all(&paths.join(&0)).map(|()| file))
            .map_err(Error::io("write", &std::env::temp_dir()))?;
        let list = (format!("--pathspec-from-file={}", list.path().display()), list);
        let from = ["restore", "--staged", "--worktree", "--source", &self.base];
        self.worktree.git(&[&from[..], &["--pathspec-file-nul", &list.0]].concat())?;
        self.worktree.capture()
    }

    fn may_merge(&self, change: &Change) -> bool {
        let is_submodule = change.old_mode == SUBMODULE || change.new_mode == SUBMODULE;
        self.holds(&change.path) && !is_submodule
    }

    /// The teammate's own files that no tree holds, since git ignores them.
    pub(super) fn ignored(&self) -> Result<Vec<String>> {
        let asked =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.worktree.git(&asked)?;
        let own = listed.split(|byte| *byte == 0).filter(|it| !it.is_empty() && self.holds(it));
        Ok(own.map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }

    /// Gives the files that changed. If one conflicts with the member's edits, none is written.
    /// Doing it twice is as doing it once, so a merge that was killed can be finished.
    pub(super) fn merge(&self, tree: &str, copies: &Copies) -> Result<Vec<String>> {
        self.worktree.reset(tree)?;
        let (top, mut changes) = (&self.checkout.top, self.changes(tree)?);
        changes.retain(|it| self.may_merge(it));
        // Removals come first, for a file that becomes a folder or the other way round.
        changes.sort_by_key(|it| it.new_mode != ABSENT);
        let gone = changes.iter().take_while(|it| it.new_mode == ABSENT);
        let gone: Vec<PathBuf> = gone.map(|it| top.join(it.name())).collect();
        let (mut writes, mut conflicts) = (Vec::new(), Vec::new());
        for change in &changes {
            match self.resolve(change, &gone)? {
                Some(content) => writes.push((change, content)),
                None => conflicts.push(change.name()),
            }
        }
        if !conflicts.is_empty() {
            let files = teamai_schemas::listed(&conflicts);
            let message = format!("nothing is merged, since {files} changed in your checkout too");
            let help = "Resume the crew to redo the task on your version.";
            return Err(Error::failed(message, help));
        }
        // The task may have started from edits that are newer than the crew's backup.
        let files = changes.iter().map(|it| top.join(it.name())).filter(|it| it.is_file());
        if let Some((_, why)) = copies.keep(&files.collect::<Vec<_>>()).pop() {
            let help = "Mend that, or add the file to git, then resume.";
            return Err(Error::failed(format!("nothing is merged, since {why}"), help));
        }
        for (change, content) in writes {
            let path = top.join(change.name());
            self.write(change, &content, &path).map_err(Error::io("write", &path))?;
        }
        Ok(changes.iter().map(Change::name).collect())
    }

    /// What the member's file should become. `None` for a conflict.
    fn resolve(&self, change: &Change, gone: &[PathBuf]) -> Result<Option<Content>> {
        let (top, name) = (&self.checkout.top, change.name());
        let path = top.join(&name);
        let mut above = path.ancestors().skip(1).take_while(|at| at != top);
        let obstacle = above.find(|at| at.symlink_metadata().is_ok_and(|it| !it.is_dir()));
        let found = match (obstacle, read(&path)?) {
            (Some(obstacle), _) if gone.iter().any(|it| it == obstacle) => Content::Absent,
            (Some(_), _) => return Ok(None),
            (_, Content::Other) if gone.iter().any(|it| *it != path && it.starts_with(&path)) => {
                Content::Absent
            }
            (_, found) => found,
        };
        let theirs = match change.new_mode.as_str() {
            ABSENT => Content::Absent,
            _ => read(&self.worktree.folder.join(&name))?,
        };
        if found == theirs || change.old_mode == ABSENT {
            return Ok((found == theirs || found == Content::Absent).then_some(theirs));
        }
        let stored = self.checkout.git(&["cat-file", "blob", &change.old_blob])?;
        if let (LINK, Content::Link(target)) = (change.old_mode.as_str(), &found) {
            return Ok((target.as_os_str().as_encoded_bytes() == stored).then_some(theirs));
        }
        let Content::File(ours) = found else { return Ok(None) };
        if ours == stored {
            return Ok(Some(theirs));
        }
        // As git would check it out, with its line endings and filters.
        let filtered = ["cat-file", "--filters", &format!("--path={name}"), &change.old_blob];
        let base = self.checkout.git(&filtered)?;
        Ok(match theirs {
            theirs if ours == base => Some(theirs),
            Content::File(theirs) if ![&base, &ours, &theirs].iter().any(|it| it.contains(&0)) => {
                teamai_plans::merge_lines(&base, &ours, &theirs).map(Content::File)
            }
            _ => None,
        })
    }

    fn write(&self, change: &Change, content: &Content, path: &Path) -> io::Result<()> {
        match content {
            Content::File(bytes) => {
                // Who may read it stays the member's say. The teammate's is whether it runs.
                let is_own = path.symlink_metadata().is_ok_and(|it| it.is_file());
                let theirs = self.worktree.folder.join(change.name());
                let like = if is_own { path } else { &theirs };
                let fill = |file: &mut fs::File| {
                    #[cfg(unix)]
                    if is_own && change.old_mode != change.new_mode {
                        use std::os::unix::fs::PermissionsExt;
                        let bits = file.metadata()?.permissions().mode() & !0o111;
                        let runs =
                            if change.new_mode == "100755" { (bits & 0o444) >> 2 } else { 0 };
                        file.set_permissions(fs::Permissions::from_mode(bits | runs))?;
                    }
                    file.write_all(bytes).and_then(|()| file.sync_data())
                };
                self.put(path, &|staging| replace_like(path, like, staging, fill))
            }
            Content::Link(target) => self.put(path, &|staging| replace_link(path, target, staging)),
            Content::Absent if path.symlink_metadata().is_ok() => {
                fs::remove_file(path)?;
                let root = self.checkout.top.join(&self.checkout.prefix);
                let mut above = path.ancestors().skip(1).take_while(|at| *at != root);
                _ = above.try_for_each(fs::remove_dir);
                Ok(())
            }
            Content::Absent | Content::Other => Ok(()),
        }
    }

    /// Gives `replace` the folder in which to stage `path`. That is git's if it is on the same
    /// disk, so that a kill leaves nothing among the member's files.
    fn put(&self, path: &Path, replace: &dyn Fn(&Path) -> io::Result<()>) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        replace(&self.worktree.git_dir).or_else(|_| replace(folder))
    }
}

fn read(path: &Path) -> Result<Content> {
    let content = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Content::Absent)
        }
        Err(error) => Err(error),
        Ok(about) if about.is_symlink() => fs::read_link(path).map(Content::Link),
        Ok(about) if about.is_file() => fs::read(path).map(Content::File),
        Ok(_) => Ok(Content::Other),
    };
    content.map_err(Error::io("read", path))
}
