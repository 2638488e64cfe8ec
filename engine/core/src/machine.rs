//! The member's machine, read from the environment once so that nothing else has to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use teamai_providers::Files;

use crate::git::Checkout;
use crate::{Error, Install};

#[derive(Clone, Debug)]
pub struct Machine {
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub variables: BTreeMap<String, String>,
}

/// A project directory, and where its install keeps its data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    /// This checkout.
    pub root: PathBuf,
    /// The main checkout, which names the install for all its worktrees.
    pub main: PathBuf,
    /// The git folder that the worktrees share. `None` outside git.
    pub git_dir: Option<PathBuf>,
    pub data: PathBuf,
    /// Where the project was when it joined, if it has moved since. `data` is then of that place.
    pub moved_from: Option<PathBuf>,
}

impl Workspace {
    /// Fails if the last apply still governs here, and no pull can bring it up to date.
    pub fn check(&self) -> Result<(), Error> {
        let config = self.data.join("config.yaml");
        let cause = match &self.moved_from {
            Some(old) => format!("this project was moved from {}", old.display()),
            None if config.symlink_metadata().is_err() => format!("{} is lost", config.display()),
            None => return Ok(()),
        };
        Err(Error::failed(
            format!("{cause}, so it keeps what it last received and gets nothing new"),
            format!("Run `teamai init REPO` in {}.", self.root.display()),
        ))
    }
}

impl Machine {
    pub fn from_env() -> Result<Self, Error> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let home =
            std::env::home_dir().filter(|home| home.is_absolute() && home.to_str().is_some());
        let home = home.ok_or_else(|| {
            Error::failed(
                "cannot tell where your home folder is",
                "Set HOME to an absolute path in UTF-8.",
            )
        })?;
        // A deleted working directory belongs to no project.
        let cwd = std::env::current_dir().unwrap_or_else(|_| home.clone());
        Ok(Self {
            home: real_path(&home),
            cwd,
            variables: std::env::vars_os().filter_map(text).collect(),
        })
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
        let value = if cfg!(windows) {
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

    pub fn unattended(&self) -> bool {
        match self.variable("TEAMAI_MODE").map(|mode| mode.trim().to_lowercase()).as_deref() {
            Some("attended") => false,
            Some("unattended") => true,
            _ => self.switched_on("CI"),
        }
    }

    pub(crate) fn has_program(&self, name: &str) -> bool {
        let suffixes = if cfg!(windows) { &["", ".exe", ".cmd", ".bat"][..] } else { &[""] };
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

    /// The installs that govern the current directory besides the nearest: the user scope's, then each
    /// project's from the outside in. One that cannot be read hides none of the others.
    pub fn enclosing_installs(&self) -> Vec<Result<Install, Error>> {
        let mut around = self.workspaces_of(&self.cwd);
        if around.is_empty() {
            return Vec::new();
        }
        around.dedup_by(|outer, inner| outer.data == inner.data);
        let scopes = [None].into_iter().chain(around.into_iter().skip(1).rev().map(Some));
        let load = |scope: Option<Workspace>| {
            scope.as_ref().map_or(Ok(()), Workspace::check)?;
            Install::load(self, scope)
        };
        let installs = scopes.filter_map(|scope| load(scope).transpose());
        installs.map(|install| install?.ready_for_takeover()).collect()
    }

    fn joined_at(&self, root: &Path) -> Option<Workspace> {
        let is_joined = |data: &Path| {
            data.is_dir()
                && (data.join("config.yaml").symlink_metadata().is_ok()
                    || data.join("applied").is_dir())
        };
        let workspace = self.workspace_at(root);
        if is_joined(&workspace.data) {
            return Some(workspace);
        }
        let file = self.location_file(&workspace.main)?;
        let old = PathBuf::from(std::fs::read_to_string(&file).ok()?);
        let data = self.data().join("projects").join(slug(&old));
        let has_moved = is_joined(&data) && self.location_file(&old) != Some(file);
        has_moved.then_some(Workspace { data, moved_from: Some(old), ..workspace })
    }

    /// The file that says where this folder last was. Its name outlasts a rename of the folder, and
    /// is not that of a later one. `None` on a disk that keeps no time of birth.
    pub(crate) fn location_file(&self, folder: &Path) -> Option<PathBuf> {
        let about = folder.metadata().ok()?;
        let born = about.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
        #[cfg(unix)]
        let born = format!("{born}-{}", std::os::unix::fs::MetadataExt::ino(&about));
        Some(self.data().join("locations").join(born.to_string()))
    }

    /// The project that `init` would set up here: the checkout around `dir`, or else `dir` itself.
    pub(crate) fn new_workspace(&self, dir: &Path) -> Workspace {
        let dir = real_path(dir);
        // A home that is itself a repo, as for dotfiles, is not the project.
        let inside = dir.ancestors().take_while(|root| *root != self.home);
        let mut checkouts =
            inside.map(|root| self.workspace_at(root)).filter(|found| found.git_dir.is_some());
        checkouts.next().unwrap_or_else(|| self.workspace_at(&dir))
    }

    pub(crate) fn workspace_at(&self, root: &Path) -> Workspace {
        let checkout = Checkout::at(root);
        let main = checkout.as_ref().map_or(root, |checkout| &checkout.main).to_owned();
        let data = self.data().join("projects").join(slug(&main));
        Workspace {
            root: root.to_owned(),
            main,
            git_dir: checkout.map(|checkout| checkout.common),
            data,
            moved_from: None,
        }
    }
}

/// The machine's files, apart from any install.
pub(crate) struct Disk<'a> {
    pub(crate) machine: &'a Machine,
    /// A tool's home that is taken to exist.
    pub(crate) assumed: Option<&'a Path>,
}

impl Files for Disk<'_> {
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

/// The name of a project's data folder, spelled as the npm release of teamai spells it.
fn slug(main: &Path) -> String {
    slug_with(main, |path| {
        let words = dashed(path);
        let end = &words[words.len().saturating_sub(180)..];
        // A word that was cut goes whole.
        let whole = end.split_once('-').filter(|_| end.len() < words.len());
        whole.map_or(end, |(_, rest)| rest).to_owned()
    })
}

/// The same, as that release's earlier versions spelled it.
pub(crate) fn older_slug(main: &Path) -> String {
    slug_with(main, |path| {
        let name = Path::new(path).file_name().unwrap_or_default();
        dashed(&name.to_string_lossy()).chars().take(40).collect()
    })
}

fn slug_with(main: &Path, words: fn(&str) -> String) -> String {
    let path = main.to_string_lossy();
    let path = if cfg!(any(target_os = "macos", windows)) {
        path.to_lowercase()
    } else {
        path.into_owned()
    };
    let words = Some(words(&path)).filter(|words| !words.is_empty());
    let hash = hex::encode(&Sha256::digest(&path)[..8]);
    format!("{}-{hash}", words.as_deref().unwrap_or("project"))
}

/// Each run of characters outside `A-Za-z0-9._-` as one dash, and none at the ends.
pub(crate) fn dashed(text: &str) -> String {
    let parts = text
        .split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c))
        .filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").trim_matches('-').to_owned()
}

/// Whether a search of `PATH` would stop at this file.
pub fn is_program(file: &Path) -> bool {
    let Ok(about) = file.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&about) & 0o111 == 0 {
        return false;
    }
    about.is_file()
}

/// The path with every symbolic link followed, even one whose target does not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    fn follow(path: &Path, hops: u8) -> PathBuf {
        if let Ok(real) = dunce::canonicalize(path) {
            return real;
        }
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let parent = follow(parent, hops);
        match parent.join(name).read_link() {
            Ok(target) if hops > 0 => follow(&parent.join(target), hops - 1),
            _ => parent.join(name),
        }
    }
    follow(path, 8)
}
