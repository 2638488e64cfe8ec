//! Where the home and each project were last seen, by which a move or a copy is recognised.
//!
//! A project is known by marks that travel with its folder, so nothing is written into it. Each
//! mark names a file in `~/.teamai/locations`, which lists the folders that have had that mark.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};

use crate::access::replace_file;
use crate::real_path;

/// A folder that has a new path, with all that is in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
    /// Whether the original is still in use with this home.
    pub is_copy: bool,
}

impl Move {
    /// Where a path is now. One that has been moved already stays, even if `to` is inside `from`.
    pub fn apply(&self, path: &Path) -> PathBuf {
        let is_done = self.to.starts_with(&self.from) && path.starts_with(&self.to);
        match path.strip_prefix(&self.from) {
            Ok(rest) if !is_done => self.to.components().chain(rest.components()).collect(),
            _ => path.to_owned(),
        }
    }
}

/// What a folder is known by.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// Its time of birth, which outlasts a rename.
    Birth,
    /// Something of its `.git` that a copy has, and another clone has not.
    Lineage,
    /// Its git `origin`, which any clone has.
    Origin,
}

/// The folder `~/.teamai/locations`.
pub struct Locations(pub(crate) PathBuf);

impl Locations {
    /// The home in which teamai's state was last written.
    pub fn home(&self) -> Option<PathBuf> {
        lines(&self.0.join("home")).pop().filter(|home| home.is_absolute())
    }

    pub fn note_home(&self, home: &Path) -> io::Result<()> {
        if self.home().as_deref() == Some(home) {
            Ok(())
        } else {
            write(&self.0.join("home"), [home])
        }
    }

    /// How the folder came from an earlier one that `counts`, unless it has been seen here before.
    pub fn earlier(&self, folder: &Path, counts: impl Fn(&Path) -> bool) -> Option<Move> {
        self.files(folder).find_map(|(mark, file)| {
            let listed = Some(lines(&file)).filter(|all| all.iter().all(|it| it != folder))?;
            let moves = listed.into_iter().filter(|old| counts(old)).filter_map(|from| {
                let is_there = from.exists() && real_path(&from) == from;
                let is_copy = is_there && self.files(&from).any(|(_, other)| other == file);
                let is_other = is_there && mark == Mark::Origin || is_copy && mark == Mark::Birth;
                (!is_other).then(|| Move { from, to: folder.to_owned(), is_copy })
            });
            moves.min_by_key(|it| it.is_copy)
        })
    }

    /// Lists the folder under each of its marks. `stays` says which others are still of use.
    pub fn note(&self, folder: &Path, stays: impl Fn(&Path) -> bool) -> io::Result<()> {
        self.files(folder).try_for_each(|(_, file)| {
            let listed = lines(&file);
            if listed.iter().any(|it| it == folder) {
                return Ok(());
            }
            write(&file, listed.iter().map(PathBuf::as_path).filter(|it| stays(it)).chain([folder]))
        })
    }

    /// Drops the lists that name this folder alone. In any other it stays, or a copy that has left
    /// its team would pass for a new one.
    pub fn forget(&self, folder: &Path) {
        let alone = self.files(folder).filter(|(_, file)| lines(file).len() < 2);
        alone.for_each(|(_, file)| _ = fs::remove_file(file));
    }

    /// Brings every list of projects up to date.
    pub fn follow(&self, moved: &Move) -> io::Result<()> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|it| it.path());
        files.filter(|file| !file.ends_with("home")).try_for_each(|file| {
            let old = lines(&file);
            let mut new = if moved.is_copy { old.clone() } else { Vec::new() };
            for path in old.iter().map(|it| moved.apply(it)) {
                new.extend((!new.contains(&path)).then_some(path));
            }
            if new == old { Ok(()) } else { write(&file, new.iter().map(PathBuf::as_path)) }
        })
    }

    /// The surest mark first.
    fn files(&self, folder: &Path) -> impl Iterator<Item = (Mark, PathBuf)> {
        let digest = |text: &str, ending| hex::encode(&Sha256::digest(text)[..16]) + ending;
        let origin = origin(folder);
        let names = [
            (Mark::Birth, birth(folder)),
            (Mark::Lineage, lineage(folder, origin.as_deref()).map(|it| digest(&it, ".lineage"))),
            (Mark::Origin, origin.map(|url| digest(&url, ".origin"))),
        ];
        names.into_iter().filter_map(|(mark, name)| Some((mark, self.0.join(name?))))
    }
}

fn lines(file: &Path) -> Vec<PathBuf> {
    fs::read_to_string(file).unwrap_or_default().lines().map(PathBuf::from).collect()
}

fn write<'a>(file: &Path, paths: impl IntoIterator<Item = &'a Path>) -> io::Result<()> {
    let lines = Vec::from_iter(paths.into_iter().map(Path::to_string_lossy));
    replace_file(file, lines.join("\n").as_bytes(), 0o600)
}

fn nanos(time: io::Result<SystemTime>) -> Option<u128> {
    Some(time.ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos())
}

fn birth(folder: &Path) -> Option<String> {
    let about = folder.metadata().ok()?;
    let born = nanos(about.created())?.to_string();
    #[cfg(unix)]
    let born = format!("{born}-{}", std::os::unix::fs::MetadataExt::ino(&about));
    Some(born)
}

fn origin(folder: &Path) -> Option<String> {
    let config = fs::read_to_string(folder.join(".git/config")).ok()?;
    let mut lines = config.split_once("[remote \"origin\"]")?.1.lines();
    lines.find_map(|line| line.trim().strip_prefix("url = ")).map(str::to_owned)
}

/// For a clone, the first line of its log, which has the time of cloning. For a linked worktree,
/// where its git folder is. For any other repo, the time of a file that git writes only once.
fn lineage(folder: &Path, origin: Option<&str>) -> Option<String> {
    let git = folder.join(".git");
    if let Some(origin) = origin {
        let first = BufReader::new(fs::File::open(git.join("logs/HEAD")).ok()?).lines().next()?;
        return Some(format!("{origin}\n{}", first.ok()?));
    }
    if git.metadata().ok()?.is_file() {
        let own = fs::read_to_string(git).ok()?;
        let path = Path::new(own.strip_prefix("gitdir:")?.trim());
        return (path.is_absolute() && path.parent()?.ends_with("worktrees")).then_some(own);
    }
    // An image or an archive may give all its files one time, in whole seconds.
    let time = nanos(git.join("description").metadata().ok()?.modified())?;
    (time % 1_000_000_000 != 0).then(|| time.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_can_be_applied_twice() {
        for (from, to) in [("/a", "/b"), ("/a", "/a/in"), ("/a/in", "/a")] {
            let moved = Move { from: from.into(), to: to.into(), is_copy: false };
            let once = moved.apply(&Path::new(from).join("x"));
            assert_eq!([&once, &moved.apply(&once)], [&Path::new(to).join("x"); 2]);
            assert_eq!(moved.apply(Path::new("/ab")), Path::new("/ab"));
        }
    }
}
