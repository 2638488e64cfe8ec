//! The machine's files, as providers read them.

use std::path::{Path, PathBuf};

use teamai_base::{Machine, disk, real_path};
use teamai_providers::{Facts, Files, Scope};

/// The machine's files, apart from any install.
pub struct MachineFiles<'a> {
    pub machine: &'a Machine,
    /// A tool's home that is taken to exist.
    pub assumed: Option<&'a Path>,
}

impl MachineFiles<'_> {
    /// Calls `with` on the facts of this scope, for a team with no settings.
    pub fn facts<T>(&self, scope: &Scope, with: impl FnOnce(&Facts<'_>) -> T) -> T {
        let Machine { home, variables, .. } = self.machine;
        let (data, settings, tools) = (&self.machine.data(), &Default::default(), &[]);
        let (git_exclude, files) = (false, self);
        with(&Facts { home, variables, scope, data, tools, settings, git_exclude, files })
    }
}

impl Files for MachineFiles<'_> {
    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.assumed == Some(path) || path.is_dir()
    }

    fn has_program(&self, name: &str) -> bool {
        self.machine.has_program(name)
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        disk::read_plain(path)
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        disk::entries(folder).map(|it| it.path()).collect()
    }

    fn real(&self, path: &Path) -> PathBuf {
        real_path(path)
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }
}
