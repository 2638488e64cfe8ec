//! Undoes what a command did to protected links and missing paths, which no mount can cover.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use teamai_base::real_path;

use super::private::Private;
use super::repos::{Controls, Survey};
use crate::Setup;

/// The end of the name of what a command made and may not keep in that place.
const ASIDE: &str = "set-aside";

pub(crate) struct Watch {
    own: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    tops: Vec<PathBuf>,
    closed: Vec<PathBuf>,
    /// Each link with its target, and each place that must stay empty.
    places: BTreeMap<PathBuf, Option<PathBuf>>,
    _stand_ins: Vec<StandIn>,
}

impl Watch {
    pub(super) fn start(
        setup: &Setup,
        own: &[PathBuf],
        survey: &Survey,
        controls: &Controls,
        private: &Private,
    ) -> Self {
        let is_own = |path: &PathBuf| own.iter().any(|folder| path.starts_with(folder));
        let stores = private.named.iter().filter(|path| path.symlink_metadata().is_ok());
        let named: Vec<&PathBuf> = controls.all().chain(stores).collect();
        let folders = controls.folders.iter().map(|folder| real_path(folder));
        // Elsewhere a mount for each would slow every command, and they are dealt with afterwards.
        let near = |folder: &PathBuf| folder.parent() == Some(&setup.root);
        let stand_ins = folders.filter(is_own).filter(near).filter_map(StandIn::at).collect();
        let missing = controls.all().map(|path| real_path(path)).filter(|path| !path.exists());
        let mut places = BTreeMap::from_iter(missing.map(|path| (path, None)));
        for step in named.iter().flat_map(|path| path.ancestors()) {
            if let (Ok(target), Some(folder), Some(name)) =
                (step.read_link(), step.parent(), step.file_name())
            {
                places.insert(real_path(folder).join(name), Some(target));
            }
        }
        places.retain(|path, _| is_own(path));
        let (own, hidden, tops) = (own.to_vec(), private.hidden.clone(), survey.tops.clone());
        Self { own, hidden, tops, closed: survey.closed.clone(), places, _stand_ins: stand_ins }
    }

    /// Whether it walks through all of `folder`.
    pub(crate) fn covers(&self, folder: &Path) -> bool {
        self.own.iter().any(|own| folder.starts_with(own))
    }

    /// Puts those places back as they were, and deletes nothing. Says what it did, for the model.
    pub(crate) fn end(mut self, setup: &Setup) -> Vec<String> {
        let tops = loop {
            // The command may have closed a folder, to hide a repo in it.
            let Survey { tops, mut closed } = Survey::of(setup, &self.own, &self.hidden);
            closed.retain(|folder| !self.closed.contains(folder));
            if closed.is_empty() {
                break tops;
            }
            closed.iter().for_each(|folder| reopen(folder));
            self.closed.extend(closed);
        };
        let new = tops.iter().filter(|top| !self.tops.contains(top)).map(|top| top.join(".git"));
        // Another command's stand-in is no repo.
        self.places.extend(new.filter(|path| !StandIn::is_at(path)).map(|path| (path, None)));
        let mut notes = Vec::new();
        for (path, target) in &self.places {
            let is_there = path.symlink_metadata().is_ok();
            if path.read_link().ok() == *target && is_there == target.is_some() {
                continue;
            }
            let mut outcome = Ok(String::new());
            if is_there {
                outcome = set_aside(path).map(|to| format!("; what it made is {}", to.display()));
            }
            #[cfg(unix)]
            if let Some(target) = target {
                _ = path.parent().map(fs::create_dir_all);
                outcome = std::os::unix::fs::symlink(target, path).and(outcome);
            }
            let path = path.display();
            notes.push(match outcome {
                Ok(aside) => format!("[undone, since no command may change {path}{aside}]"),
                Err(error) => format!("[{path} was changed, and cannot be put back: {error}]"),
            });
        }
        notes
    }
}

fn set_aside(path: &Path) -> std::io::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut names = (1..).map(|number| path.with_file_name(format!("{name}.{ASIDE}-{number}")));
    let free = names.find(|it| it.symlink_metadata().is_err()).unwrap_or_default();
    path.parent().into_iter().for_each(reopen);
    fs::rename(path, &free).map(|()| free)
}

/// Gives its owner every right to it.
fn reopen(folder: &Path) {
    #[cfg(unix)]
    if let Ok(about) = folder.metadata() {
        use std::os::unix::fs::PermissionsExt;

        let open = fs::Permissions::from_mode(about.permissions().mode() | 0o700);
        _ = fs::set_permissions(folder, open);
    }
    #[cfg(not(unix))]
    let _ = folder;
}

/// An empty folder to mount over, known by its date of 1970. Removing it would undo the mount of
/// another command that still runs, so each holds a shared lock, and the last one removes it.
struct StandIn(PathBuf, File);

impl StandIn {
    fn at(path: PathBuf) -> Option<Self> {
        // The last command may be removing it just now.
        (0..3).filter(|_| cfg!(unix)).find_map(|_| {
            let is_new = fs::create_dir(&path).is_ok();
            let folder = path.is_dir().then(|| File::open(&path).ok())??;
            if is_new {
                folder.set_modified(SystemTime::UNIX_EPOCH).ok()?;
            }
            _ = folder.lock_shared();
            path.is_dir().then(|| Self(path.clone(), folder))
        })
    }

    fn is_at(path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|it| it.modified().ok() == Some(SystemTime::UNIX_EPOCH))
            && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        _ = self.1.unlock();
        if Self::is_at(&self.0) && !matches!(self.1.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            _ = fs::remove_dir(&self.0);
        }
    }
}
