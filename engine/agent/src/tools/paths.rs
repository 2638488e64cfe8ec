//! Which files a tool may read and write.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use teamai_base::real_path;
use teamai_schemas::call_path;

use super::Workspace;
use crate::Setup;
use crate::sandbox::{Controls, Denied, Places, Private, folded};

/// `..` is taken out before links are followed, as the team's rules do, so both see one file.
pub(super) fn absolute(given: &str, workspace: &Workspace<'_>) -> PathBuf {
    let machine = &workspace.setup.machine;
    call_path(given, &machine.cwd, &machine.home)
}

/// From the working directory, if it is inside that.
pub(super) fn shown(path: &Path, workspace: &Workspace<'_>) -> String {
    path.strip_prefix(&workspace.setup.machine.cwd).unwrap_or(path).to_string_lossy().into_owned()
}

fn resolve(given: &str, workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    let real = real_path(&absolute(given, workspace));
    // What `real_path` gave up on could still lead anywhere.
    if real.components().any(|it| it == Component::ParentDir)
        || real.ancestors().any(Path::is_symlink)
    {
        return Err(format!("{given} has links that cannot be followed to an end."));
    }
    Ok(real)
}

/// The file that `given` leads to, if it may be read.
pub(super) fn readable(given: &str, workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    let real = resolve(given, workspace)?;
    may_read(given, &real, &Private::of(workspace.setup), workspace).map(|()| real)
}

pub(super) fn may_read(
    given: &str,
    real: &Path,
    private: &Private,
    workspace: &Workspace<'_>,
) -> Result<(), String> {
    // A team may have its docs put elsewhere in `~/.teamai`.
    if workspace.shared.is_granted(real) && !private.is_login(real) {
        return Ok(());
    } else if let Some(why) = private.refusal(real) {
        return Err(format!("{given} {why}."));
    }
    confine(given, real, workspace)
}

/// The file that `given` leads to, if it may be written.
pub(super) fn writable(given: &str, workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    let (setup, real) = (workspace.setup, resolve(given, workspace)?);
    let controls = Controls::of(setup, real.ancestors().skip(1));
    let mut protected: Vec<PathBuf> = controls.all().cloned().collect();
    if !(setup.works_in_own_folder() && real.starts_with(&setup.root)) {
        protected.push(setup.machine.data());
    }
    protected.extend(protected.iter().map(|path| real_path(path)).collect::<Vec<_>>());
    let protected = Places::new(&protected);
    let is_protected = |path: &Path| {
        let inside = path.strip_prefix(&setup.root).unwrap_or(path);
        folded(inside).any(|name| name == ".git" || name == "git~1") || protected.hold(path)
    };
    if is_protected(&real) || is_protected(&absolute(given, workspace)) {
        return Err(format!(
            "{given} is protected: no file tool writes in .git, in git's hooks and config, or in \
            teamai's own files."
        ));
    } else if let Some(why) = Private::of(setup).refusal(&real) {
        return Err(format!("{given} {why}."));
    }
    confine(given, &real, workspace)?;
    setup.constraints.iter().try_for_each(|constraints| constraints.before_write(&real))?;
    Ok(real)
}

fn confine(given: &str, real: &Path, workspace: &Workspace<'_>) -> Result<(), String> {
    let root = &workspace.setup.root;
    if workspace.mode.is_confined() && !real.starts_with(root) {
        return Err(format!("{given} is outside the root, {}.", root.display()));
    }
    Ok(())
}

/// The files that a search passes over, since no rule sees their names.
pub(crate) struct Withheld<'a> {
    root: &'a Path,
    denied: Denied<'a>,
    pub(super) private: Private,
}

impl<'a> Withheld<'a> {
    pub(crate) fn new(setup: &'a Setup) -> Self {
        Self { root: &setup.root, denied: Denied::of(setup), private: Private::of(setup) }
    }

    /// Whether a search of the whole root could meet one.
    pub(super) fn may_be_in_root(&self) -> bool {
        !self.denied.is_empty() || self.private.is_under(self.root)
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        let spellings =
            || [call_path(&path.to_string_lossy(), self.root, self.root), real_path(path)];
        self.private.refusal(path).is_some()
            || (!self.denied.is_empty() && spellings().iter().any(|it| self.denied.covers(it)))
    }
}

/// Opens a regular file. A FIFO or a device could block for ever.
pub(super) fn open(given: &str, real: &Path) -> Result<File, String> {
    let cannot = |error: std::io::Error| format!("Cannot read {given}: {error}.");
    let about = real.metadata().map_err(cannot)?;
    if about.is_dir() {
        return Err(format!("{given} is a folder. Glob lists its files."));
    } else if !about.is_file() {
        return Err(format!("{given} is not a regular file."));
    }
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;

        let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags);
    }
    options.read(true).open(real).map_err(cannot)
}
