//! The machine's files, as providers read them.

use std::path::{Path, PathBuf};

use teamai_base::{Machine, real_path};
use teamai_providers::Files;

/// The machine's files, apart from any install.
pub struct MachineFiles<'a> {
    pub machine: &'a Machine,
    /// A tool's home that is taken to exist.
    pub assumed: Option<&'a Path>,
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

    fn real(&self, path: &Path) -> PathBuf {
        real_path(path)
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }
}
