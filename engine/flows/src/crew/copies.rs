//! Copies of the member's files, made before a file tool, a command or a merge may change them.
//!
//! No one can tell the member's edit from a teammate's, so each version that git lacks is copied.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use teamai_base::disk::paths_in;
use teamai_base::threads::locked;
use teamai_base::{Error, Result};

use super::StoredCrew;
use super::checkout::Checkout;

/// In bytes, for one start or resume.
const ROOM: u64 = 1 << 30;
/// Of the files and folders under one folder.
const MOST_VISITS: usize = 200_000;

/// A file's size and time.
type SizeAndTime = (u64, SystemTime);

pub(super) struct Copies {
    root: PathBuf,
    /// `1/PATH` is the first version of a file, `2/PATH` the next.
    folder: PathBuf,
    checkout: Option<Checkout>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The version of each file that git or a copy has.
    safe: HashMap<PathBuf, SizeAndTime>,
    /// The newest copy of each.
    newest: HashMap<PathBuf, PathBuf>,
    used: u64,
}

/// What a tool can make again.
fn is_cache(folder: &Path) -> bool {
    ["node_modules", "__pycache__"].iter().any(|name| folder.ends_with(name))
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| folder.join(mark).is_file())
}

fn are_same(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| Some(path.symlink_metadata().ok().filter(|it| it.is_file())?.len());
    let digest = |path: &Path| {
        let mut hash = Sha256::new();
        io::copy(&mut File::open(path).ok()?, &mut hash).ok()?;
        Some(hash.finalize())
    };
    size(one).is_some_and(|it| size(other) == Some(it))
        && digest(one).is_some_and(|it| digest(other) == Some(it))
}

impl Copies {
    pub(super) fn new(stored: &StoredCrew, checkout: Option<Checkout>) -> Self {
        let (root, folder) = (stored.root().to_owned(), stored.copies_folder());
        Self { root, folder, checkout, state: Mutex::default() }
    }

    /// `places` are files and folders under the root. Gives those that must not be changed, each
    /// with a sentence that says why.
    pub(super) fn keep(&self, places: &[PathBuf]) -> Vec<(PathBuf, String)> {
        let (state, in_git) = (&mut *locked(&self.state), OnceCell::new());
        let ask_git = || self.checkout.as_ref().map(|it| it.unchanged(places)).unwrap_or_default();
        let mut keep = |place: &Path| {
            let mut files = self.files(place)?;
            files.retain(|(file, stamp)| state.safe.get(file) != Some(stamp));
            let is_due = |file: &PathBuf| !in_git.get_or_init(ask_git).contains(file);
            let due: Vec<_> = files.iter().filter(|(file, _)| is_due(file)).collect();
            if due.iter().fold(state.used, |sum, (_, stamp)| sum.saturating_add(stamp.0)) > ROOM {
                return Err(format!("the crew's copies would take over {} GiB", ROOM >> 30));
            }
            for (file, stamp) in due {
                let copied = self.copy(file, *stamp, state);
                copied.map_err(|error| format!("{}: {error}", self.inside(file).display()))?;
            }
            state.safe.extend(files);
            Ok(())
        };
        let refusal = |place: &PathBuf| {
            let (why, path) = (keep(place).err()?, self.inside(place));
            let shown = if path == Path::new("") { Path::new(".") } else { path }.display();
            Some((place.clone(), format!("no copy of `{shown}` can be kept first: {why}")))
        };
        places.iter().filter_map(refusal).collect()
    }

    /// Before a command that may write the whole root. Gives why it must not run.
    pub(super) fn keep_all(&self) -> Result<Option<String>> {
        let places = match &self.checkout {
            Some(checkout) => checkout.uncommitted()?,
            None => {
                let listing = fs::read_dir(&self.root).map_err(Error::io("read", &self.root))?;
                let paths = listing.flatten().map(|entry| entry.path());
                paths.filter(|it| !it.ends_with(".teamai") && !is_cache(it)).collect()
            }
        };
        Ok(self.keep(&places).pop().map(|(_, why)| why))
    }

    fn inside<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Those with something in them. No link is followed.
    fn files(&self, place: &Path) -> Result<Vec<(PathBuf, SizeAndTime)>, String> {
        let (mut open, mut files, mut visits) = (vec![place.to_owned()], Vec::new(), 0);
        while let Some(path) = open.pop() {
            visits += 1;
            if visits > MOST_VISITS {
                return Err(format!("it has over {MOST_VISITS} files"));
            }
            let Ok(about) = path.symlink_metadata() else { continue };
            if about.is_file() && about.len() > 0 {
                files.push((path, (about.len(), about.modified().map_err(|it| it.to_string())?)));
            } else if about.is_dir() && (path == place || !is_cache(&path)) {
                open.extend(paths_in(&path));
            }
        }
        Ok(files)
    }

    fn copy(&self, file: &Path, (size, time): SizeAndTime, state: &mut State) -> io::Result<()> {
        let path = file.strip_prefix(&self.root).map_err(io::Error::other)?;
        let mut version = 0;
        let copy = loop {
            version += 1;
            let copy = self.folder.join(version.to_string()).join(path);
            match copy.symlink_metadata() {
                Ok(_) if are_same(file, &copy) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::NotFound => break copy,
                // What is a folder now may have been a file then.
                Err(error) if error.kind() != ErrorKind::NotADirectory => return Err(error),
                _ => {}
            }
        };
        let mut from = match File::open(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
        teamai_base::access::replace_like(&copy, file, &self.folder, |new| {
            io::copy(&mut from, new).and_then(|_| new.set_modified(time))
        })?;
        state.used += size;
        state.newest.insert(file.to_owned(), copy);
        Ok(())
    }

    /// Removes the copies of files that nothing has changed since. No teammate may be at work.
    pub(super) fn prune(&self) {
        for (file, copy) in std::mem::take(&mut *locked(&self.state)).newest {
            if are_same(&file, &copy) && fs::remove_file(&copy).is_ok() {
                let mut above =
                    copy.ancestors().skip(1).take_while(|at| at.starts_with(&self.folder));
                _ = above.try_for_each(fs::remove_dir);
            }
        }
    }
}
