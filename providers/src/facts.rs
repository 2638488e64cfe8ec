//! What a provider may know about a machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_documents::Format;
use teamai_schemas::{Address, Settings};

/// A place, or why the tool has none. The reason ends up in the plan.
pub(crate) type Slot<T> = Result<T, &'static str>;

pub(crate) const USER_ONLY: &str = "reads none from a project; join in the user scope to get it";

/// Where an install delivers: to the member's home, or to one project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    Workspace {
        /// This checkout of the project.
        root: PathBuf,
        /// The project's main checkout. It differs from `root` in a linked worktree.
        main: PathBuf,
    },
}

/// Questions about files. A member's machine answers from the disk.
pub trait Files {
    fn exists(&self, path: &Path) -> bool;
    fn is_folder(&self, path: &Path) -> bool;
    /// Whether the member's `PATH` has it.
    fn has_program(&self, name: &str) -> bool;
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
    /// What is in a folder.
    fn list(&self, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
    /// A value in the `state.vscdb` of an editor that is built on VS Code.
    fn editor_state(&self, _database: &Path, _key: &str) -> Option<String> {
        None
    }
    /// The path with every symbolic link followed.
    fn real(&self, path: &Path) -> PathBuf;
    /// Whether the project's git repo tracks the file.
    fn tracked(&self, path: &Path) -> bool;
    /// Whether no git repo tracks the file or would add it. That includes a repo of dotfiles.
    fn may_hold_secret(&self, _path: &Path) -> bool {
        false
    }
    /// Whether this is a workspace with repos set up inside it.
    fn has_repos(&self) -> bool {
        false
    }
    /// The folders in which a copy of this skill has to stay, as when the member has edited it.
    fn staying_copies(&self, _skill: &Address) -> &[PathBuf] {
        &[]
    }
    /// The operating system, as `std::env::consts::OS` names it.
    fn system(&self) -> &str {
        std::env::consts::OS
    }
    /// What a source of managed policy holds. Only a member's machine has any.
    fn policy(&self, _source: &PolicySource) -> Vec<PolicyFile> {
        Vec::new()
    }
}

/// The machine, the scope and the team's settings, as a provider sees them.
pub struct Facts<'a> {
    pub home: &'a Path,
    /// The member's environment, for the variables that move a tool's home.
    pub variables: &'a BTreeMap<String, String>,
    pub scope: &'a Scope,
    /// This install's own folder under `~/.teamai`.
    pub data: &'a Path,
    /// The ids of all tools that are served here.
    pub tools: &'a [&'static str],
    pub settings: &'a Settings,
    /// Whether delivered files are kept out of the project's git repo.
    pub git_exclude: bool,
    pub files: &'a dyn Files,
}

impl Facts<'_> {
    /// The project's checkout, in workspace scope.
    pub(crate) fn project(&self) -> Option<&Path> {
        match self.scope {
            Scope::User => None,
            Scope::Workspace { root, .. } => Some(root),
        }
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.files.system() == "windows"
    }

    /// The folder that this variable names on Windows.
    pub(crate) fn on_windows(&self, variable: &str) -> Option<PathBuf> {
        self.path_in(variable).filter(|_| self.is_windows())
    }

    /// The one of two values that is for this scope.
    pub(crate) fn by_scope<T>(&self, user: T, project: T) -> T {
        if self.project().is_none() { user } else { project }
    }

    /// Fails in a workspace, for what a tool reads only from its home.
    pub(crate) fn in_user_scope(&self) -> Slot<()> {
        self.by_scope(Ok(()), Err(USER_ONLY))
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.files.exists(path) && !self.files.is_folder(path)
    }

    /// Whether the member's home has this folder.
    pub(crate) fn has_folder(&self, name: &str) -> bool {
        self.files.is_folder(&self.home.join(name))
    }

    /// Where the scope's relative paths start.
    pub(crate) fn root(&self) -> &Path {
        self.project().unwrap_or(self.home)
    }

    /// The path in a variable. A relative one would name another folder in each directory, so it
    /// counts from the home.
    pub(crate) fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.path(self.variables.get(variable)?)
    }

    /// A path that the member wrote, from the home. `None` if it is blank.
    pub(crate) fn path(&self, text: &str) -> Option<PathBuf> {
        let path = self.home.join(text.strip_prefix("~/").unwrap_or(text));
        (!text.trim().is_empty()).then(|| path.components().collect())
    }

    /// A path from the home or the project.
    pub(crate) fn under(&self, relative: &str) -> PathBuf {
        self.root().join(relative).components().collect()
    }

    pub(crate) fn config_home(&self) -> PathBuf {
        self.path_in("XDG_CONFIG_HOME").unwrap_or_else(|| self.home.join(".config"))
    }

    /// A desktop app's data folder at `path`, if the app has made it.
    pub(crate) fn app_data(&self, path: &str) -> Option<PathBuf> {
        let tops = [self.home.join("Library/Application Support"), self.config_home()];
        let mut folders = self.path_in("APPDATA").into_iter().chain(tops).map(|top| top.join(path));
        folders.find(|folder| self.files.is_folder(folder))
    }

    pub(crate) fn serves(&self, tool: &str) -> bool {
        self.tools.contains(&tool)
    }

    /// A config as it is now. Null if it is missing or does not parse.
    pub(crate) fn parse(&self, path: &Path, format: Format) -> Value {
        let bytes = self.files.read(path);
        bytes.and_then(|bytes| teamai_documents::parse(format, &bytes)).unwrap_or_default()
    }

    /// The first of `names` that is a file in `folder`, or else the last.
    pub(crate) fn first_in(&self, folder: &Path, names: &[impl AsRef<Path>]) -> PathBuf {
        let mut paths = names.iter().map(|name| folder.join(name));
        let last = paths.next_back().unwrap_or_else(|| folder.to_owned());
        paths.find(|path| self.is_file(path)).unwrap_or(last)
    }

    /// Whether a tool that has a local scope keeps the project's servers there: out of git, or
    /// out of sessions in the repos inside.
    pub(crate) fn prefers_local_scope(&self) -> bool {
        self.git_exclude || self.files.has_repos()
    }

    /// Whether teammates may get this file through the project's repo.
    pub(crate) fn reaches_git(&self, path: &Path) -> bool {
        self.project().is_some_and(|root| path.starts_with(root))
            && (!self.git_exclude || self.files.tracked(path))
    }
}

/// Whether a variable's value turns a tool's switch on.
pub(crate) fn is_on(text: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&&*text.trim().to_lowercase())
}

/// The id of the tool that this one is a build or a regional edition of, or else its own.
pub(crate) fn family(id: &str) -> &str {
    match id {
        "tclaude" | "tcodex" => &id[1..],
        _ => id.trim_end_matches("-internal").trim_end_matches("-cn"),
    }
}

/// The name of a tool's profile, unless it is the default one or could lead out of its folder.
pub(crate) fn profile(name: &str) -> Option<&str> {
    Some(name.trim())
        .filter(|name| !["", "default", ".", ".."].contains(name) && !name.contains(['/', '\\']))
}

/// A place that may hold policy. Paths are the system's own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PolicySource {
    File(PathBuf),
    /// Its `*.json` files, by name.
    Folder(PathBuf),
    /// A macOS property list, to be read as JSON.
    Profile(PathBuf),
    /// The value `Settings` of this key of the Windows registry.
    Registry(&'static str),
}

/// A source's name, with its bytes or why they cannot be read.
pub type PolicyFile = (String, Result<Vec<u8>, String>);
