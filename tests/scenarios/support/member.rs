use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use teamai_providers::provider;

use super::team::{git, write};
use super::{Output, Team, Tree};

/// The tools that most scenarios run with.
pub(crate) static TOOLS: [&str; 5] = ["claude", "codex", "copilot", "cursor", "opencode"];

/// `tests/clients`, from whichever crate is being tested.
pub(crate) fn clients() -> PathBuf {
    let mut above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    above.find_map(|top| Some(top.join("tests/clients")).filter(|it| it.is_dir())).unwrap()
}

/// A home folder, a working directory and an environment.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) home: PathBuf,
    pub(crate) cwd: PathBuf,
    pub(crate) remote: String,
    variables: Vec<(String, String)>,
    root: PathBuf,
}

impl Member {
    pub(super) fn new(team: &Team, tools: &[&str]) -> Self {
        // The space is there to catch a path that is not quoted.
        let home = (1..)
            .map(|number| team.root.join(format!("home {number}")))
            .find(|home| !home.exists())
            .unwrap();
        fs::create_dir(&home).unwrap();
        for tool in tools {
            fs::create_dir_all(home.join(provider(tool).unwrap().usual_home())).unwrap();
        }
        let remote = team.remote.to_str().unwrap().to_owned();
        Self { cwd: home.clone(), home, remote, variables: Vec::new(), root: team.root.clone() }
    }

    /// The same member with one more variable.
    pub(crate) fn with(&self, name: &str, value: impl AsRef<Path>) -> Self {
        let mut member = self.clone();
        member.variables.push((name.to_owned(), value.as_ref().to_str().unwrap().to_owned()));
        member
    }

    pub(crate) fn with_first_on_path(&self, folder: &Path) -> Self {
        let own = self.variables.iter().rev().find(|(name, _)| name == "PATH");
        let rest = own.map_or_else(|| std::env::var("PATH").unwrap(), |(_, path)| path.clone());
        self.with("PATH", format!("{}:{rest}", folder.display()))
    }

    /// The same member with bubblewrap, which only an ignored test may ask for.
    #[cfg(target_os = "linux")]
    pub(crate) fn sandboxed(&self) -> Self {
        let folder = clients().join("conda/bin");
        assert!(folder.join("bwrap").exists(), "run tests/clients/install");
        self.with_first_on_path(&folder)
    }

    /// The same member in another directory, which is created.
    pub(crate) fn at(&self, path: &str) -> Self {
        fs::create_dir_all(self.path(path)).unwrap();
        Self { cwd: self.path(path), ..self.clone() }
    }

    /// The same member, whose home now has this name.
    pub(crate) fn in_home(&self, name: &str) -> Self {
        let home = self.root.join(name);
        let cwd = home.components().chain(self.cwd.strip_prefix(&self.home).unwrap().components());
        Self { cwd: cwd.collect(), home, ..self.clone() }
    }

    /// The same member in a new git repo with one commit, under their home.
    pub(crate) fn in_project(&self, name: &str) -> Self {
        let member = self.at(&format!("~/{name}"));
        member.write("README.md", "A project.\n");
        member.git(&["init", "--quiet"]);
        member.git(&["add", "--all"]);
        member.git(&["commit", "--quiet", "--message", "Start"]);
        member
    }

    /// Any program, in the member's environment.
    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.cwd)
            .env_clear()
            .env("HOME", &self.home)
            .env("USER", "ana")
            .env("TZ", "UTC");
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("TEAMAI_TEST_SYSTEM_ROOT", self.home.join("system"))
            // A link stands in for the copy of the large debug build. guards/scopes.rs has the copy.
            .env("TEAMAI_LINK_PROGRAM", "1")
            .envs(self.variables.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command to its end, with this text on its stdin.
    pub(crate) fn finish(&self, mut command: Command, input: Option<&str>) -> Output {
        let mut child = command
            .stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() })
            .spawn()
            .unwrap();
        if let Some(mut stdin) = child.stdin.take() {
            let _ = stdin.write_all(input.unwrap().as_bytes());
        }
        Output::new(child.wait_with_output().unwrap(), &self.home, &self.root)
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        git(&self.cwd, arguments)
    }

    /// `~/x` is under the home, and anything else under the working directory.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.cwd.join(path), |inside| self.home.join(inside))
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.path(path), content.as_ref());
    }

    pub(crate) fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Makes `path` a symbolic link to `target`.
    pub(crate) fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
    }

    /// Everything in the home, `~/.teamai` included.
    pub(crate) fn tree(&self) -> Tree {
        Tree::of(&self.home)
    }
}
