//! Joins a team: everything that `init` does before the first plan.

use std::path::Path;

use serde_json::{Value, json};
use teamai_base::{Error, Machine, Result, dashed, disk};
use teamai_core::install::{FORMAT_VERSION, Publisher};
use teamai_core::{Config, ConfigEdit, Git, Install, Network, Remote};

/// The member's choices, which mean nothing in another team.
const SELECTION: [&str; 4] = ["primaryRole", "additionalRoles", "projects", "subscribedTags"];

/// A file for a new team repo: its path, its bytes, and whether it is executable.
pub type NewFile = (String, Vec<u8>, bool);

/// An install in the making. Its config is not on disk until [`Joining::save`].
pub struct Joining {
    pub install: Install,
    /// The other team that this scope had joined before, if any.
    pub earlier: Option<Remote>,
    /// The address that this same team had before, if that was another.
    pub former: Option<Remote>,
    edit: Vec<(&'static str, Value)>,
    /// Holds the clone of a dry run.
    scratch: Option<tempfile::TempDir>,
}

impl Joining {
    /// With `dry_run`, not even teamai's own folder is created.
    pub fn start(
        machine: &Machine,
        remote: &Remote,
        workspace: bool,
        dry_run: bool,
    ) -> Result<Self> {
        Self::begin(machine, remote, "git", workspace, dry_run)
    }

    /// For single-repo mode: the team is the one in the checkout around the current directory.
    pub fn start_here(machine: &Machine, dry_run: bool) -> Result<Self> {
        let workspace = machine.new_workspace(&machine.cwd);
        if workspace.git_dir.is_none() {
            let help = "Run it in your project's checkout, or run `git init` first.";
            return Err(Error::failed("single-repo mode needs a git repo", help));
        }
        let origin = Git::in_folder(&workspace.root).text(&["config", "remote.origin.url"]).ok();
        let at_top = Machine { cwd: workspace.main.clone(), ..machine.clone() };
        let remote = match origin.and_then(|origin| Remote::parse(&origin, &at_top).ok()) {
            Some(origin) => origin,
            None => Remote::parse(&workspace.main.to_string_lossy(), machine)?,
        };
        Self::begin(machine, &remote, "self", true, dry_run)
    }

    fn begin(
        machine: &Machine,
        remote: &Remote,
        kind: &str,
        workspace: bool,
        dry_run: bool,
    ) -> Result<Self> {
        let workspace = workspace.then(|| machine.new_workspace(&machine.cwd));
        if workspace.as_ref().is_some_and(|workspace| machine.home.starts_with(&workspace.root)) {
            let help = "Run it inside a project, or add `--scope user` to set up your home for all projects.";
            return Err(Error::failed("your home folder is not a project", help));
        }
        if let Some(odd) =
            workspace.iter().flat_map(|it| [&it.root, &it.main]).find(|it| it.to_str().is_none())
        {
            let message = format!(
                "the path of {} is not UTF-8, so tools cannot be told of it",
                odd.display()
            );
            return Err(Error::failed(message, "Rename the folder, or add `--scope user`."));
        }
        let data =
            workspace.as_ref().map_or_else(|| machine.data(), |workspace| workspace.data.clone());
        if let Some(workspace) = workspace.as_ref().filter(|_| !dry_run) {
            crate::migrate::adopt_config(machine, workspace)?;
        }
        let old = Config::read(&data.join("config.yaml"))?.unwrap_or_default();
        let earlier =
            old.repo.as_ref().and_then(|repo| Remote::parse(repo.remote.as_ref()?, machine).ok());

        let mut edit = vec![("formatVersion", json!(FORMAT_VERSION)), ("agreed", Value::Null)];
        let same_kind = old.is_single_repo() == (kind == "self");
        // A checkout's team is the same one wherever its origin has moved.
        let same = |earlier: &Remote| same_kind && (kind == "self" || earlier.is_same_repo(remote));
        if !same_kind || earlier.as_ref() != Some(remote) {
            let mut repo = json!({"remote": remote.as_str(), "kind": kind});
            if let Some(clone) = old.old_clone().filter(|_| earlier.as_ref().is_some_and(same)) {
                repo["localPath"] = json!(clone);
            }
            edit.push(("repo", repo));
        }
        let earlier = earlier
            .filter(|earlier| earlier != remote || !same_kind)
            .filter(|_| old.agreed != Some(false));
        let former = earlier.clone().filter(same);
        let earlier = earlier.filter(|earlier| !same(earlier));
        if earlier.is_some() {
            edit.extend(SELECTION.map(|key| (key, Value::Null)));
        }
        edit.push(("username", json!(old.username.unwrap_or_else(|| username(machine)))));
        // The npm release knows a workspace only by its older name.
        if old.scope.as_deref() != Some("project") {
            edit.push(("scope", json!(if workspace.is_some() { "workspace" } else { "user" })));
        }
        edit.extend(workspace.as_ref().map(|workspace| ("projectRoot", json!(workspace.main))));

        let scratch = dry_run.then(tempfile::tempdir).transpose();
        let scratch = scratch.map_err(Error::io("create a folder in", Path::new("TMPDIR")))?;
        let config = Config::edited(&data.join("config.yaml"), &edit)?.0;
        let install = Install::with_config(machine, workspace, config)?.ok_or(Error::NotJoined)?;
        if !dry_run {
            crate::migrate::read_old_clone(&install, false)?;
        }
        let mut joining = Self { install, earlier, former, edit, scratch };
        joining.set(machine, &[])?;
        Ok(joining)
    }

    /// Takes the new repo for the earlier team at a new address, if its history has the last commit
    /// that was fetched from the old one. Call it once the new one is fetched.
    pub fn recognise_move(&mut self, machine: &Machine) -> Result<()> {
        let was = Install::load(machine, self.install.workspace.clone()).ok().flatten();
        let last = was.filter(|it| !it.config.is_single_repo()).and_then(|it| it.last_fetched());
        if self.earlier.is_some()
            && last
                .zip(self.install.store().ok())
                .is_some_and(|(last, store)| store.comes_after(&last))
        {
            self.former = self.earlier.take();
            self.edit.retain(|(key, _)| !SELECTION.contains(key));
        }
        self.set(machine, &[])
    }

    /// Adds to the config that will be saved.
    pub fn set(&mut self, machine: &Machine, edit: &ConfigEdit<'static>) -> Result<()> {
        self.edit.extend_from_slice(edit);
        let config = Config::edited(&self.install.config_file(), &self.edit)?.0;
        self.install = Install::with_config(machine, self.install.workspace.clone(), config)?
            .ok_or(Error::NotJoined)?;
        self.install.saved = false;
        if let Some(scratch) = &self.scratch {
            self.install.clone = scratch.path().join("team.git");
        }
        Ok(())
    }

    pub fn save(mut self, machine: &Machine) -> Result<Install> {
        let _lock = disk::lock(&machine.data().join("lock"), || {})?;
        if let Some(workspace) = &self.install.workspace {
            let anchor = workspace.data.join("anchor");
            disk::save(&anchor, workspace.main.to_string_lossy().as_bytes())
                .map_err(Error::io("write", &anchor))?;
        }
        // What was recorded in one team must not be sent to the next.
        if let Some(earlier) = &self.earlier {
            teamai_knowledge::Credit::of(machine, &self.install).leave(earlier)?;
        }
        if let Some(former) = &self.former {
            crate::new_address::carry_over(machine, &self.install, former)?;
        }
        self.install.write_config(machine, &self.edit)?;
        self.install.note_location(machine)?;
        tracing::debug!(data = %self.install.data.display(), "joined");
        if self.install.config.is_single_repo() {
            let found = self.install.data.join(teamai_core::install::FOUND_FILE);
            disk::touch_private(&found).map_err(Error::io("write", &found))?;
        }
        Ok(self.install)
    }

    /// Removes what a join that failed had fetched, unless another install uses it.
    pub fn abandon(self, machine: &Machine) {
        let clone = &self.install.clone;
        let others = Install::all(machine);
        if others.iter().all(|other| other.as_ref().is_ok_and(|other| other.clone != *clone)) {
            let _ = std::fs::remove_dir_all(clone);
            let _ = std::fs::remove_file(clone.with_extension("lock"));
            let _ = [machine.data().join("repos"), machine.data()].map(std::fs::remove_dir);
        }
    }
}

/// Pushes those of `files` that the default branch lacks. Fails with git's reason.
pub fn seed_team_repo(
    install: &Install,
    machine: &Machine,
    network: Network,
    files: &[NewFile],
) -> Result<(), String> {
    let publisher = Publisher { install, clone: &install.clone, machine, network };
    publisher.commit(&publisher.default_branch()?, "Set up the team repo\n", &|read| {
        files.iter().filter(|(path, ..)| read(path).is_none()).cloned().collect()
    })
}

/// git's `user.name`, or else the login name, as one path segment.
fn username(machine: &Machine) -> String {
    let configured = Git::in_folder(&machine.cwd).text(&["config", "user.name"]).ok();
    let names = [configured.as_deref(), machine.variable("USER"), machine.variable("USERNAME")];
    let mut names = names.into_iter().flatten().map(dashed);
    names.find(|name| !name.is_empty()).unwrap_or_else(|| "member".to_owned())
}

/// As [`Install::find`], but a fresh clone that holds a team is first set up, without the
/// member's agreement: see [`Install::agreed`].
pub fn find_or_set_up(machine: &Machine) -> Result<Install> {
    let found = Install::find(machine);
    let joined = |install: &Install| {
        let root = machine.new_workspace(&machine.cwd).root;
        install.workspace.as_ref().is_some_and(|joined| joined.root.starts_with(root))
    };
    let open = match &found {
        Ok(install) => !joined(install),
        Err(Error::NotJoined) => true,
        Err(_) => false,
    };
    if !open || teamai_core::fresh_clone(machine, &machine.cwd).is_none() {
        return found;
    }
    let mut joining = Joining::start_here(machine, false)?;
    let mut edit = vec![("agreed", json!(false))];
    if let [only] = &joining.install.team()?.team.roles[..] {
        edit.push(("primaryRole", json!(only.id)));
    }
    joining.set(machine, &edit)?;
    joining.save(machine)
}
