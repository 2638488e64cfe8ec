//! The machine's files, as providers read them.

use std::path::{Path, PathBuf};

use teamai_base::{Machine, real_path};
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
        let (data, settings) = (&self.machine.data(), &Default::default());
        with(&Facts {
            home,
            variables,
            scope,
            data,
            tools: &[],
            settings,
            git_exclude: false,
            files: self,
        })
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
        path.is_file().then(|| std::fs::read(path).ok()).flatten()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect()
    }

    fn real(&self, path: &Path) -> PathBuf {
        real_path(path)
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }
}
