//! A scratch machine for tests, with nothing from the real environment but `PATH`.

use std::fs;
use std::path::{Path, PathBuf};

use teamai_base::Machine;

use crate::host::Host;

pub(crate) struct Home {
    pub(crate) machine: Machine,
    /// An empty folder beside the home.
    pub(crate) project: PathBuf,
    _folder: tempfile::TempDir,
}

impl Home {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, project) = (root.join("home"), root.join("project"));
        for path in [&home, &project] {
            fs::create_dir(path).unwrap();
        }
        let variables = [
            ("HOME".to_owned(), home.display().to_string()),
            ("PATH".to_owned(), std::env::var("PATH").unwrap()),
        ];
        let machine = Machine { cwd: home.clone(), home, variables: variables.into() };
        Self { machine, project, _folder: folder }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.machine.variables.insert(name.to_owned(), value.to_owned());
        self
    }
}

pub(crate) fn host(id: &str) -> Host {
    Host::from_id(id).unwrap()
}

pub(crate) fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// Waits for a process that nobody joins to bring something about.
pub(crate) fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("never happened: {what}");
}

pub(crate) fn write(path: &Path, text: impl ToString) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text.to_string()).unwrap();
}
