use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_base::Machine;
use teamai_core::{Install, LockedState, Network, Request};
use teamai_plans::Plan;

use super::team::{Team, git, write};

/// A machine with its own home folder.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) machine: Machine,
    pub(crate) remote: String,
}

impl Member {
    pub(super) fn new(team: &Team, tools: &[&str]) -> Self {
        let mut homes = (1..).map(|number| team.root.join(format!("home {number}")));
        let home = homes.find(|home| fs::create_dir(home).is_ok()).unwrap();
        for tool in tools {
            let folder = teamai_providers::provider(tool).unwrap().usual_home();
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        let machine = Machine { cwd: home.clone(), home, variables: Default::default() };
        let member = Self { machine, remote: team.remote.to_str().unwrap().to_owned() };
        let member = member.with("HOME", &member.machine.home);
        let member = member.with("TEAMAI_TEST_SYSTEM_ROOT", member.path("~/system"));
        member.with("PATH", std::env::var("PATH").unwrap()).with("TEAMAI_LINK_PROGRAM", "1")
    }

    /// The same member with one more variable.
    pub(crate) fn with(&self, name: &str, value: impl AsRef<Path>) -> Self {
        let mut member = self.clone();
        member.machine.variables.insert(name.into(), value.as_ref().to_str().unwrap().into());
        member
    }

    /// The same member in another directory, which is created.
    pub(crate) fn at(&self, path: &str) -> Self {
        fs::create_dir_all(self.path(path)).unwrap();
        Self { machine: Machine { cwd: self.path(path), ..self.machine.clone() }, ..self.clone() }
    }

    /// The same member in a new git repo under their home.
    pub(crate) fn in_project(&self, name: &str) -> Self {
        let member = self.at(&format!("~/{name}"));
        git(&member.machine.cwd, &["init", "--quiet"]);
        member
    }

    /// Joins as `ana` and pulls: in the user scope at home, and elsewhere as a workspace.
    pub(crate) fn joined(self) -> Self {
        self.joined_with(json!({}))
    }

    /// The same, with these keys in config.yaml.
    pub(crate) fn joined_with(self, keys: Value) -> Self {
        let (machine, mut config) = (&self.machine, json!({"username": "ana", "scope": "user"}));
        let mut data = machine.data();
        if machine.cwd != machine.home {
            let workspace = machine.new_workspace(&machine.cwd);
            write(&workspace.data.join("anchor"), workspace.main.to_str().unwrap().as_bytes());
            (config["scope"], config["projectRoot"]) = (json!("workspace"), json!(workspace.main));
            data = workspace.data;
        }
        config["repo"] = json!({"remote": self.remote, "kind": "git"});
        let pairs = config.as_object().unwrap().iter().chain(keys.as_object().unwrap());
        let keys: serde_json::Map<_, _> = pairs.map(|(a, b)| (a.clone(), b.clone())).collect();
        let text: String = keys.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        write(&data.join("config.yaml"), text.as_bytes());
        self.pull();
        self
    }

    pub(crate) fn install(&self) -> Install {
        Install::find(&self.machine).unwrap()
    }

    pub(crate) fn fetch(&self) -> Install {
        let install = self.install();
        install.fetch(&self.machine, Network::Unattended).unwrap();
        install.fetch_sources(&self.machine, Network::Unattended).unwrap();
        install
    }

    pub(crate) fn locked(&self) -> LockedState<'_> {
        LockedState::open(&self.machine, &self.install(), &|_| {}).unwrap()
    }

    /// Fetches, and applies the plan for this request.
    pub(crate) fn apply(&self, request: Request) -> Plan {
        self.fetch();
        let state = self.locked();
        state.apply(state.plan(&Request { shown: true, ..request }).unwrap(), "pull").unwrap().plan
    }

    pub(crate) fn pull(&self) -> Plan {
        self.apply(Request::default())
    }

    /// `~/x` is under the home, and anything else under the working directory.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        let Machine { home, cwd, .. } = &self.machine;
        path.strip_prefix("~/").map_or_else(|| cwd.join(path), |inside| home.join(inside))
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
}
