//! One team, joined in one scope.

mod approved;
mod baseline;
mod config;
mod env;
mod files;
mod gate;
mod npm;
mod opt_out;
mod publisher;
mod remote;
mod select;
mod single_repo;
mod sources;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::{Error, Machine, Result, Workspace, disk, lists, older_slug, real_path};
use teamai_providers::Scope;
use teamai_schemas::{Problem, Team};

use crate::graph::Audience;
use crate::repo::{Fetched, Network, Remote, Revision, Store, fetch, mirror};

pub(crate) use self::approved::Approved;
pub(crate) use self::baseline::{
    Baseline, LAST, OWN, digest, is_known, restrain_settings, settings_address, settings_version,
};
pub(crate) use self::config::{Approvals, edit_unmarked};
pub use self::config::{Config, ConfigEdit, FORMAT_VERSION};
pub use self::env::here::Environment;
pub use self::env::loaded::Loaded;
pub use self::env::secrets::{SecretStorage, Secrets};
pub use self::env::{ValueOrigin, Values};
pub use self::files::MachineFiles;
pub use self::gate::{env_files, masking_gate, read_credentials, sending_gate};
pub use self::npm::{older_config, read_json};
pub use self::opt_out::PublishingConsent;
pub use self::publisher::Publisher;
pub use self::single_repo::{FOUND_FILE, fresh_clone};

/// A team joined in one scope: the member's home, or one project.
#[derive(Clone, Debug)]
pub struct Install {
    /// `None` in the user scope.
    pub workspace: Option<Workspace>,
    pub data: PathBuf,
    pub config: Config,
    pub remote: Remote,
    /// The bare clone, which all installs of one team share.
    pub clone: PathBuf,
    /// Whether the config is on disk. It is not while a dry run of `init` is planned.
    pub saved: bool,
}

/// The receipt of each checkout that has had an apply, in an install's data folder.
pub(crate) fn receipts(data: &Path) -> Vec<PathBuf> {
    let files = disk::entries(&data.join("applied"));
    let is_receipt = |it: &fs::DirEntry| it.file_name().to_string_lossy().starts_with("receipt-");
    files.filter(is_receipt).map(|file| file.path()).collect()
}

/// The main checkout of the project that has this data folder.
pub(crate) fn project_root(data: &Path) -> Option<PathBuf> {
    let anchor = fs::read_to_string(data.join("anchor"))
        .ok()
        .map(|it| it.trim_end_matches(['\r', '\n']).to_owned());
    anchor
        .or_else(|| Config::read(&data.join("config.yaml")).ok()??.project_root)
        .map(PathBuf::from)
}

/// The data folder of a project, or else of the user scope.
fn data_folder(machine: &Machine, workspace: Option<&Workspace>) -> PathBuf {
    workspace.map_or_else(|| machine.data(), |workspace| workspace.data.clone())
}

/// The user scope's name in the ledger.
pub(crate) const USER_ID: &str = "user";

impl Install {
    /// Who offers and contributions are from.
    pub fn username(&self) -> &str {
        self.config.username.as_deref().filter(|name| !name.is_empty()).unwrap_or("member")
    }

    /// The install that governs the current directory: its workspace's, or else the user's.
    /// It only reads.
    pub fn find(machine: &Machine) -> Result<Self> {
        let (workspace, here) =
            (machine.workspace_of(&machine.cwd), machine.new_workspace(&machine.cwd));
        if workspace.as_ref().is_none_or(|joined| !joined.root.starts_with(&here.root))
            && let Some((_, config)) = npm::older_config(machine, &here)?
            && let Some(install) = Self::with_config(machine, Some(here), config)?
        {
            return Ok(Self { saved: false, ..install });
        }
        let Some(workspace) = workspace else {
            return Self::governing_user(machine)?.ok_or(Error::NotJoined);
        };
        // Falling back to the user scope would deliver the wrong team.
        workspace.check()?;
        let path = workspace.data.join("config.yaml");
        let help = "Run `teamai init REPO` in this project.";
        let unnamed = || Error::failed(format!("{} names no team repo", path.display()), help);
        Self::load(machine, Some(workspace))?.ok_or_else(unnamed)
    }

    /// The user scope's install, whichever governs the current directory.
    pub fn user(machine: &Machine) -> Result<Option<Self>> {
        Self::load(machine, None)
    }

    /// The same, but it fails if the config is lost while the last apply still governs.
    pub fn governing_user(machine: &Machine) -> Result<Option<Self>> {
        let install = Self::load(machine, None)?;
        if install.is_none() && !receipts(&machine.data()).is_empty() {
            let config = machine.data().join("config.yaml");
            let message = format!(
                "{} names no team, so your home keeps what it last received and gets nothing new",
                config.display()
            );
            let help = "Restore it, or run `teamai init REPO --scope user`.";
            return Err(Error::failed(message, help));
        }
        Ok(install)
    }

    /// Every install on the machine, the user scope's first.
    pub fn all(machine: &Machine) -> Vec<Result<Self>> {
        let user = Self::user(machine).transpose();
        user.into_iter().chain(Self::workspaces(machine, None)).collect()
    }

    /// The installs that govern the current directory besides the nearest: the user scope's, then each
    /// project's from the outside in. One that cannot be read hides none of the others.
    pub fn enclosing(machine: &Machine) -> Vec<Result<Install>> {
        let mut around = machine.workspaces_of(&machine.cwd);
        if around.is_empty() {
            return Vec::new();
        }
        around.dedup_by(|outer, inner| outer.data == inner.data);
        let scopes = [None].into_iter().chain(around.into_iter().skip(1).rev().map(Some));
        let load = |scope: Option<Workspace>| match scope {
            Some(project) => project.check().and_then(|()| Self::load(machine, Some(project))),
            None => Self::governing_user(machine),
        };
        scopes.filter_map(|scope| load(scope).transpose()).collect()
    }

    /// The readable installs of projects below `root`.
    pub fn under(machine: &Machine, root: &Path) -> Vec<Self> {
        Self::workspaces(machine, Some(root)).into_iter().flatten().collect()
    }

    fn workspaces(machine: &Machine, under: Option<&Path>) -> Vec<Result<Self>> {
        let mut folders = Vec::from_iter(disk::paths_in(&machine.data().join("projects")));
        folders.sort();
        // Every pull asks, so no config is parsed that the anchor rules out.
        let elsewhere = |data: &PathBuf, root: &Path| {
            fs::read_to_string(data.join("anchor")).is_ok_and(|path| {
                Path::new(path.trim_end()).parent().is_none_or(|above| !above.starts_with(root))
            })
        };
        folders.retain(|data| under.is_none_or(|root| !elsewhere(data, root)));
        let workspaces = folders.into_iter().map(|data| {
            let config = Config::read(&data.join("config.yaml"))?;
            let Some(root) = config.and_then(|config| config.project_root) else { return Ok(None) };
            // The folder of an older npm release counts once its config has been taken over.
            let workspace = machine.workspace_at(&project_root(&data).unwrap_or(root.into()));
            if workspace.data != data && data.ends_with(older_slug(&workspace.main)) {
                return Ok(None);
            }
            Self::load(machine, Some(Workspace { data, ..workspace }))
        });
        workspaces.filter_map(Result::transpose).collect()
    }

    pub fn load(machine: &Machine, workspace: Option<Workspace>) -> Result<Option<Self>> {
        let data = data_folder(machine, workspace.as_ref());
        let Some(config) = Config::read(&data.join("config.yaml"))? else { return Ok(None) };
        Self::with_config(machine, workspace, config)
    }

    pub fn with_config(
        machine: &Machine,
        workspace: Option<Workspace>,
        mut config: Config,
    ) -> Result<Option<Self>> {
        let data = data_folder(machine, workspace.as_ref());
        let repo = config.repo.clone().unwrap_or_default();
        let Some(remote) = repo.remote else { return Ok(None) };
        let product = workspace.as_ref().filter(|_| config.is_single_repo());
        if let Some(kind) = repo.kind.filter(|kind| kind != "git" && product.is_none()) {
            let message = format!("{} has repo.kind `{kind}`", data.join("config.yaml").display());
            let help = "teamai reads a team from git: `kind: git`, or in a project `kind: self`.";
            return Err(Error::failed(message, help));
        }
        if workspace.is_some() {
            config.inherit(Config::read(&machine.data().join("config.yaml"))?.unwrap_or_default());
        }
        let remote = match (Remote::parse(&remote, machine), product) {
            // Nothing is fetched from it, so an address that cannot be used stops nothing.
            (Err(_), Some(product)) => Remote::parse(&product.main.to_string_lossy(), machine)?,
            (remote, _) => remote?,
        };
        let checkout = workspace.as_ref().filter(|it| it.git_dir.is_some());
        let remote = remote.used_in(checkout.map(|it| &*it.root));
        let name = format!("{}{}.git", remote.team_id(), product.map_or("", |_| "-self"));
        let clone = machine.data().join("repos").join(name);
        Ok(Some(Self { workspace, data, config, remote, clone, saved: true }))
    }

    /// The user scope's install, if this is a workspace that inherits from it.
    pub fn inherited(&self, machine: &Machine) -> Result<Option<Self>> {
        if self.inherits() { Self::user(machine) } else { Ok(None) }
    }

    pub(crate) fn inherits(&self) -> bool {
        self.workspace.is_some() && self.config.inherit_user_scope == Some(true)
    }

    /// The install that governs a folder.
    pub fn governing(machine: &Machine, folder: &Path) -> Result<Option<Self>> {
        Self::load(machine, machine.workspace_of(folder))
    }

    pub fn scope_name(&self) -> &'static str {
        if self.workspace.is_some() { "workspace" } else { "user" }
    }

    /// Notes where the home and the project are, so that a move can be followed.
    pub fn note_location(&self, machine: &Machine) -> Result<()> {
        let locations = machine.locations();
        let stays = |other: &Path| other.exists() || machine.project_data(other).exists();
        let mut folders =
            lists::distinct(self.workspace.iter().flat_map(|it| [&it.main, &it.root])).into_iter();
        let noted = locations.note_home(&machine.home);
        noted
            .and_then(|()| folders.try_for_each(|it| locations.note(it, stays)))
            .map_err(Error::io("write in", &machine.data()))
    }

    /// Where a pull puts the team's workflows.
    pub fn workflows(&self) -> PathBuf {
        teamai_providers::applied::workflows(&self.data)
    }

    /// The real path of the folder of applied state.
    pub(crate) fn applied_folder(&self) -> PathBuf {
        real_path(&self.data.join("applied"))
    }

    pub fn config_file(&self) -> PathBuf {
        self.data.join("config.yaml")
    }

    pub fn scope(&self) -> Scope {
        self.workspace.as_ref().map_or(Scope::User, |w| Scope::Workspace {
            root: w.root.clone(),
            main: w.main.clone(),
        })
    }

    /// Its name in the ledger.
    pub fn id(&self) -> String {
        let folder = self.workspace.as_ref().and(self.data.file_name());
        folder.map_or_else(|| USER_ID.to_owned(), |name| name.to_string_lossy().into_owned())
    }

    /// Asks the remote for its newest commit. That changes nothing that a tool reads.
    pub fn fetch(&self, machine: &Machine, network: Network) -> Result<Fetched> {
        if self.config.is_single_repo() {
            self.fetch_data(machine);
            return Ok(Fetched::Current);
        }
        fetch(&self.remote, &self.clone, machine, network, false)
    }

    /// Replaces the clone with a fresh one.
    pub fn fetch_anew(&self, machine: &Machine, network: Network) -> Result<Fetched> {
        if self.config.is_single_repo() {
            let _ = fs::remove_dir_all(&self.clone);
            return self.fetch(machine, network);
        }
        fetch(&self.remote, &self.clone, machine, network, true)
    }

    pub fn store(&self) -> Result<Store> {
        if let (Some(workspace), Some(folder)) = (&self.workspace, self.team_folder()) {
            // As on a branch from before the team. Read as empty, it would remove everything.
            if !folder.join("teamai.yaml").is_file() {
                return Err(Error::failed(
                    format!("{} has no teamai.yaml, so nothing is changed", folder.display()),
                    "Check out a branch that has it, or leave the team with `teamai uninstall`.",
                ));
            }
            return mirror(&workspace.root, &self.clone);
        }
        if !self.clone.exists() {
            let message = format!("{} has not been fetched yet", self.remote);
            let help = "Run `teamai pull` while the remote can be reached.";
            return Err(Error::failed(message, help));
        }
        Store::open(&self.clone)
    }

    pub fn last_fetched(&self) -> Option<String> {
        self.store().and_then(|store| store.head()).ok()
    }

    /// Whether the last fetched commit has a `teamai.yaml`, or has lost or misnamed one. A new file
    /// would then put the defaults in the place of what the team meant.
    pub fn has_settings(&self) -> Result<bool> {
        let store = self.store()?;
        let head = store.head()?;
        let is_about_it = |it: &Problem| {
            it.is_error() && (it.source.path == "teamai.yaml" || it.help.ends_with("`teamai.yaml`"))
        };
        Ok(!store.some_files(&head, &|path| path == "teamai.yaml", None)?.is_empty()
            || Revision::read(&store, head)?.team.problems.iter().any(is_about_it))
    }

    /// The team at the last fetched commit, without the settings that wait for the member.
    pub fn team(&self) -> Result<Revision> {
        let store = self.store()?;
        let mut revision = Revision::read(&store, store.head()?)?;
        self.restrain(&store, &mut revision.team).map(|()| revision)
    }

    /// Whom the member counts as. `manifest/members.yaml` overrules their own choice of roles.
    pub fn audience(&self, team: &Team) -> Audience {
        let config = &self.config;
        let roles = match &team.members {
            Some(members) => {
                let own = config.username.as_ref().and_then(|name| members.roles.get(name));
                own.unwrap_or(&members.default).clone()
            }
            None => config.primary_role.iter().chain(&config.additional_roles).cloned().collect(),
        };
        Audience {
            roles,
            projects: config.projects.clone(),
            tags: config.subscribed_tags.clone(),
            excluded: config.exclusions(),
        }
    }

    /// Changes the config, under the lock that every writer holds. `edit` sees it as it is then.
    /// A `dry_run` changes only this value.
    pub fn configure(
        &mut self,
        machine: &Machine,
        dry_run: bool,
        edit: impl FnOnce(&Config) -> Vec<(&'static str, Value)>,
    ) -> Result<()> {
        let _lock = disk::lock(&machine.data().join("lock"), || {})?;
        let path = self.config_file();
        let edit = edit(&Config::read(&path)?.unwrap_or_default());
        if dry_run {
            return self.take_config(machine, Config::edited(&path, &edit)?.0);
        }
        self.write_config(machine, &edit)
    }

    /// The same for what the member excludes in every scope.
    pub fn exclude_everywhere(
        &mut self,
        machine: &Machine,
        dry_run: bool,
        edit: impl FnOnce(&[String]) -> Vec<String>,
    ) -> Result<()> {
        let _lock = disk::lock(&machine.data().join("lock"), || {})?;
        let path = machine.data().join("config.yaml");
        let old = Config::read(&path)?.unwrap_or_default().excluded;
        let new = edit(&old);
        if !dry_run && new != old {
            Config::write(&path, &[("excluded", (!new.is_empty()).then(|| new.clone()).into())])?;
        }
        self.config.excluded.retain(|it| !old.contains(it));
        self.config.excluded.extend(new);
        Ok(())
    }

    pub fn write_config(&mut self, machine: &Machine, edit: &ConfigEdit<'_>) -> Result<()> {
        self.take_config(machine, Config::write(&self.config_file(), edit)?)
    }

    fn take_config(&mut self, machine: &Machine, config: Config) -> Result<()> {
        let new = Self::with_config(machine, self.workspace.clone(), config)?;
        *self = new.ok_or(Error::NotJoined)?;
        Ok(())
    }
}

/// The file in an install's data folder that holds one line for the member, when the last
/// automatic pull needs their attention.
pub const ATTENTION_FILE: &str = "attention.txt";
