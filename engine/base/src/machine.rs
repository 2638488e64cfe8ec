//! The member's machine, read from the environment once so that nothing else has to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::checkout::Checkout;
use crate::workspace::slug;
use crate::{Error, Locations, Move, Result, Workspace, real_path};

/// The member's home, working directory and variables.
#[derive(Clone, Debug)]
pub struct Machine {
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Machine {
    pub fn from_env() -> Result<Self> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let home =
            std::env::home_dir().filter(|home| home.is_absolute() && home.to_str().is_some());
        let help = "Set HOME to an absolute path in UTF-8.";
        let home =
            home.ok_or_else(|| Error::failed("cannot tell where your home folder is", help))?;
        // A deleted working directory belongs to no project.
        let cwd = std::env::current_dir().unwrap_or_else(|_| home.clone());
        let variables = std::env::vars_os().filter_map(text).collect();
        Ok(Self { home: real_path(&home), cwd, variables })
    }

    /// The operating system, as `std::env::consts::OS` names it. A test of a debug build can name another.
    pub fn system(&self) -> &str {
        let named = cfg!(debug_assertions).then(|| self.variables.get("TEAMAI_TEST_SYSTEM"));
        named.flatten().map_or(std::env::consts::OS, String::as_str)
    }

    pub fn is_windows(&self) -> bool {
        self.system() == "windows"
    }

    /// `~/.teamai`, which is also the data folder of the user scope.
    pub fn data(&self) -> PathBuf {
        self.home.join(".teamai")
    }

    /// The copy of teamai that hooks call.
    pub fn program_copy(&self) -> PathBuf {
        let name = format!("teamai{}", std::env::consts::EXE_SUFFIX);
        self.data().join("bin").join("hooks").join(name)
    }

    /// What starts that copy for MCP servers and for the member's own scripts.
    pub fn program_link(&self) -> PathBuf {
        self.data().join("bin").join(format!("teamai{}", std::env::consts::EXE_SUFFIX))
    }

    /// A variable that is set and not empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let value = if self.is_windows() {
            // Names have no case there, and `PATH` is usually spelled `Path`.
            let same = self.variables.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
            same.map(|(_, value)| value)
        } else {
            self.variables.get(name)
        };
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether a variable is set to anything but `0` or a plain no.
    pub fn switched_on(&self, name: &str) -> bool {
        let is_no = |value: &str| teamai_schemas::yes_or_no(&value.into()) == Some(false);
        self.variable(name).is_some_and(|value| value != "0" && !is_no(value))
    }

    /// Whether this is a job of a CI system.
    pub fn is_ci(&self) -> bool {
        ["CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TF_BUILD"]
            .iter()
            .any(|name| self.switched_on(name))
    }

    pub fn unattended(&self) -> bool {
        match self.variable("TEAMAI_MODE").map(|mode| mode.trim().to_lowercase()).as_deref() {
            Some("attended") => false,
            Some("unattended") => true,
            _ => self.switched_on("CI"),
        }
    }

    pub fn has_program(&self, name: &str) -> bool {
        let suffixes = if self.is_windows() { &["", ".exe", ".cmd", ".bat"][..] } else { &[""] };
        std::env::split_paths(self.variable("PATH").unwrap_or_default()).any(|folder| {
            suffixes.iter().any(|suffix| folder.join(format!("{name}{suffix}")).is_file())
        })
    }

    /// The nearest project at or above `dir` that has joined a team. It starts no process and
    /// parses no config, since it runs before every tool call.
    pub fn workspace_of(&self, dir: &Path) -> Option<Workspace> {
        real_path(dir).ancestors().find_map(|root| self.joined_at(root))
    }

    /// That project and every such project around it, the nearest first. A worktree inside its main
    /// checkout comes with both.
    pub fn workspaces_of(&self, dir: &Path) -> Vec<Workspace> {
        if !self.data().join("projects").exists() {
            return Vec::new();
        }
        real_path(dir).ancestors().filter_map(|root| self.joined_at(root)).collect()
    }

    fn joined_at(&self, root: &Path) -> Option<Workspace> {
        let has_config = |data: &Path| data.join("config.yaml").symlink_metadata().is_ok();
        let is_joined =
            |data: &Path| data.is_dir() && (has_config(data) || data.join("applied").is_dir());
        let workspace = self.workspace_at(root);
        if is_joined(&workspace.data) {
            return Some(workspace);
        }
        let (locations, main) = (self.locations(), &workspace.main);
        let had_joined = |old: &Path| is_joined(&self.project_data(old));
        let with_home = || {
            let from = locations.home().filter(|old| *old != self.home)?;
            let from = from.join(main.strip_prefix(&self.home).ok()?).components().collect();
            Some(Move { from, to: main.clone(), is_copy: false }).filter(|it| had_joined(&it.from))
        };
        // A worktree in a copied home still names the main checkout in the original.
        let alone = || locations.earlier(main, had_joined).filter(|it| !it.is_copy || root == main);
        let moved = main.starts_with(&self.home).then(with_home).flatten().or_else(alone)?;
        Some(Workspace { data: self.project_data(&moved.from), moved: Some(moved), ..workspace })
    }

    /// The data folder of the project with this main checkout.
    pub fn project_data(&self, main: &Path) -> PathBuf {
        self.data().join("projects").join(slug(main))
    }

    pub fn locations(&self) -> Locations {
        Locations(self.data().join("locations"))
    }

    /// The project that `init` would set up here: the checkout around `dir`, or else `dir` itself.
    pub fn new_workspace(&self, dir: &Path) -> Workspace {
        let dir = real_path(dir);
        // A home that is itself a repo, as for dotfiles, is not the project.
        let inside = dir.ancestors().take_while(|root| *root != self.home);
        let mut checkouts =
            inside.map(|root| self.workspace_at(root)).filter(|found| found.git_dir.is_some());
        checkouts.next().unwrap_or_else(|| self.workspace_at(&dir))
    }

    pub fn workspace_at(&self, root: &Path) -> Workspace {
        let checkout = Checkout::at(root);
        let main = checkout.as_ref().map_or(root, |checkout| &checkout.main).to_owned();
        let data = self.project_data(&main);
        let git_dir = checkout.map(|checkout| checkout.common);
        Workspace { root: root.to_owned(), main, git_dir, data, moved: None }
    }

    /// The project that a folder is part of: the main checkout around it, or else the folder.
    pub fn project_of(&self, folder: &Path) -> PathBuf {
        self.new_workspace(folder).main
    }

    /// The top of the checkout around a folder, which may be a linked worktree.
    pub fn checkout_of(&self, folder: &Path) -> Option<PathBuf> {
        Some(self.new_workspace(folder)).filter(|it| it.git_dir.is_some()).map(|it| it.root)
    }
}
