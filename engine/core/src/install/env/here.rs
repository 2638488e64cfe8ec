//! The variables of the current directory. They come from applied state, so a fetch changes none.

use std::collections::BTreeMap;
use std::path::Path;

use teamai_base::state::StateFile;
use teamai_base::{Checkout, Error, Machine, Result, real_path};
use teamai_providers::applied;
use teamai_schemas::is_reserved_variable;

use super::loaded::Loaded;
use super::{ValueOrigin, Values};
use crate::repo::Git;

/// One variable. It has no `Debug`, which could print a secret.
pub struct Setting {
    pub value: String,
    /// Whether it is a secret, or the member's own value.
    pub private: bool,
}

/// The variables that a command or a shell gets in one directory.
#[derive(Default)]
pub struct Environment {
    pub settings: BTreeMap<String, Setting>,
    /// The declared secrets that have no value, each with where to get one.
    pub missing: Vec<(String, Option<String>)>,
}

impl Environment {
    /// What `env exec` gives a command. `None` where no pull has left any.
    pub fn for_command(machine: &Machine) -> Result<Option<Self>> {
        Self::gather(machine, false)
    }

    /// What a shell loads. Where it is in doubt which project this is, that is nothing.
    pub fn for_shell(machine: &Machine) -> Result<Self> {
        let found = Self::gather(machine, true)?.filter(|found| !found.settings.is_empty());
        Ok(found.filter(|_| is_certain(machine)).unwrap_or_default())
    }

    pub fn values(&self) -> BTreeMap<&str, &str> {
        self.settings.iter().map(|(key, setting)| (&**key, &*setting.value)).collect()
    }

    fn gather(machine: &Machine, for_shell: bool) -> Result<Option<Self>> {
        let read =
            |data: &Path| Ok::<_, Error>(read(data)?.filter(|env| env.scope.shell || !for_shell));
        let workspace = machine.workspace_of(&machine.cwd);
        let data = workspace.as_ref().map_or_else(|| machine.data(), |own| own.data.clone());
        let Some(env) = read(&data)? else { return Ok(None) };
        let mut found = Self::default();
        if env.scope.inherits
            && let Some(user) = read(&machine.data())?
        {
            found.add(machine, applied::Env { secrets: BTreeMap::new(), ..user })?;
        }
        found.add(machine, env)?;
        found.settings.retain(|key, own| !is_reserved_variable(key) && !own.value.contains('\0'));
        Ok(Some(found))
    }

    fn add(&mut self, machine: &Machine, env: applied::Env) -> Result<()> {
        let values = Values::of_id(machine, &env.scope.team)?;
        for (key, value) in env.variables() {
            let own = values.own_value(key);
            let setting =
                Setting { private: own.is_some(), value: own.unwrap_or(value.to_owned()) };
            self.settings.insert(key.to_owned(), setting);
        }
        for (key, secret) in env.secrets {
            self.settings.remove(&key);
            match (values.origin(&key), values.secret(&key)) {
                (Some(ValueOrigin::Environment), _) => {}
                (_, Some(value)) => _ = self.settings.insert(key, Setting { value, private: true }),
                (_, None) => self.missing.push((key, secret.url)),
            }
        }
        Ok(())
    }
}

fn read(data: &Path) -> Result<Option<applied::Env>> {
    let (version, help) = (applied::FORMAT_VERSION.into(), "Delete it, then run `teamai pull`.");
    StateFile { version, holds: "the applied variables", help }.read(&applied::env_file(data))
}

/// Whether the directory is outside any repo, or in one that git can read and that is no team's
/// project still waiting for its first pull.
fn is_certain(machine: &Machine) -> bool {
    let cwd = real_path(&machine.cwd);
    let found =
        cwd.ancestors().find_map(|root| Some((root, root.join(".git").symlink_metadata().ok()?)));
    let Some((root, entry)) = found else { return true };
    let readable = Checkout::at(root).is_some_and(|own| own.common.join("HEAD").is_file());
    // A team's own PATH must not hide git.
    let path = Loaded::of(machine).exported("PATH").unwrap_or_default();
    let program = format!("git{}", std::env::consts::EXE_SUFFIX);
    let has_git = std::env::split_paths(path).any(|folder| folder.join(&program).is_file());
    let waiting =
        root.join(".teamai").join("teamai.yaml").is_file() && machine.workspace_of(root).is_none();
    // Only git knows its `safe.directory`, and only another's repo makes that worth a process.
    let trusted = || {
        is_own(&entry) && root.metadata().is_ok_and(|folder| is_own(&folder))
            || Git::in_folder(root).env("PATH", path).run(&["rev-parse", "--git-dir"]).is_ok()
    };
    readable && has_git && !waiting && trusted()
}

fn is_own(file: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(file) == rustix::process::geteuid().as_raw();
    #[cfg(not(unix))]
    return file.is_symlink();
}
