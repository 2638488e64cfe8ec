//! Every tool that teamai knows, and its state on this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use teamai_base::Machine;
use teamai_core::Install;
use teamai_core::install::MachineFiles;
use teamai_core::plan::PlanContext;
use teamai_providers::{Facts, PROVIDERS, Provider, Route, Scope, moved_by, routes};
use teamai_schemas::Settings;

/// One AI tool, as `teamai tools` lists it.
#[derive(Debug, Serialize)]
pub struct ToolInfo {
    pub id: &'static str,
    pub name: &'static str,
    pub state: ToolState,
    /// The state in words.
    pub reason: String,
    pub home: PathBuf,
    /// The variables that move its home here.
    pub moved_by: Vec<String>,
    /// Those that could.
    pub variables: Vec<&'static str>,
    /// For a tool that is not active: as they would be if it were.
    #[serde(skip)]
    pub routes: Vec<Route>,
}

/// Whether a tool is served on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolState {
    Active,
    /// Where no team is set up.
    Installed,
    TurnedOff,
    LeftOut,
    NotInstalled,
}

impl ToolInfo {
    /// The home of every tool: the usual one, and where a variable moves it.
    pub fn homes(machine: &Machine) -> Vec<PathBuf> {
        of_each(machine, &Scope::User, |tool, facts| Some(tool.home(facts)))
    }

    /// Every file in which some tool may keep its servers, for the member or for one project.
    pub fn server_files(machine: &Machine, project: Option<&Path>) -> Vec<PathBuf> {
        let scope = project.map_or(Scope::User, |root| Scope::Workspace {
            root: root.to_owned(),
            main: root.to_owned(),
        });
        of_each(machine, &scope, |tool, facts| Some(tool.server_file(facts)?.0))
    }

    /// For an install and its team's settings. Without one, as they would be in the user scope.
    pub fn all(machine: &Machine, joined: Option<(&Install, &Settings)>) -> Vec<Self> {
        let (defaults, data) = (Settings::default(), machine.data());
        let site =
            joined.map(|(install, settings)| (PlanContext::new(machine, install, &[]), settings));
        let facts = match &site {
            Some((site, settings)) => site.facts(settings, &[]),
            None => Facts {
                home: &machine.home,
                variables: &machine.variables,
                scope: &Scope::User,
                data: &data,
                tools: &[],
                settings: &defaults,
                git_exclude: false,
                files: &MachineFiles { machine, assumed: None },
            },
        };
        let site = site.as_ref().map(|(site, _)| site);
        let states =
            Vec::from_iter(PROVIDERS.iter().map(|&tool| (tool, state(tool, &facts, site))));
        let served = states.iter().filter(|(_, (state, _))| *state <= ToolState::Installed);
        let served: Vec<&'static str> = served.map(|(tool, _)| tool.id()).collect();
        let mut known = routes(&Facts { tools: &served, ..facts });
        let describe = |(tool, (state, reason)): (&'static Provider, _)| {
            let (id, home) = (tool.id(), tool.home(&facts));
            let alone = || {
                let files = &MachineFiles { machine, assumed: Some(&home) };
                routes(&Facts { tools: &[id], files, ..facts }).remove(id)
            };
            Self {
                id,
                name: tool.name(),
                state,
                reason,
                routes: known.remove(id).or_else(alone).unwrap_or_default(),
                home,
                moved_by: moved_by(tool, &facts),
                variables: tool.variables().to_vec(),
            }
        };
        states.into_iter().map(describe).collect()
    }
}

fn state(
    tool: &Provider,
    facts: &Facts<'_>,
    site: Option<&PlanContext<'_>>,
) -> (ToolState, String) {
    if !tool.is_installed(facts) {
        let why = match facts.files.is_folder(&tool.home(facts)) {
            true => "its home exists, but only for other tools",
            false => "its home does not exist",
        };
        return (ToolState::NotInstalled, why.to_owned());
    }
    let Some(site) = site else {
        return (ToolState::Installed, "no team is set up here".to_owned());
    };
    let among = |tools: Vec<&Provider>| tools.iter().any(|other| other.id() == tool.id());
    if among(site.served_tools(facts.settings)) {
        return (ToolState::Active, "it is installed".to_owned());
    }
    if among(site.chosen_tools()) {
        return (ToolState::LeftOut, "toolPaths in teamai.yaml leaves it out".to_owned());
    }
    let disabled = site.install.config.disabled_agents.iter().any(|id| id == tool.id());
    let why = if disabled { "disabledAgents lists it" } else { "enabledAgents leaves it out" };
    (ToolState::TurnedOff, format!("{why}, in {}", site.install.config_file().display()))
}

/// Of every tool, with the member's variables and without, and whatever the team's settings.
fn of_each(
    machine: &Machine,
    scope: &Scope,
    place: fn(&Provider, &Facts<'_>) -> Option<PathBuf>,
) -> Vec<PathBuf> {
    let (settings, data, none) = (&Settings::default(), &machine.data(), BTreeMap::new());
    let (home, files, mut places) =
        (&machine.home, &MachineFiles { machine, assumed: None }, BTreeSet::new());
    for variables in [&machine.variables, &none] {
        for git_exclude in [false, true] {
            let facts =
                Facts { home, variables, scope, data, tools: &[], settings, git_exclude, files };
            places.extend(PROVIDERS.iter().filter_map(|&tool| place(tool, &facts)));
        }
    }
    places.into_iter().collect()
}
