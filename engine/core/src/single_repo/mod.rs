//! Single-repo mode: the team lives under `.teamai/` in the product's own repo.

mod layout;

use std::path::{Path, PathBuf};

use serde_json::json;
use teamai_base::{Error, Machine, Workspace};
use teamai_plans::{Notice, Reason};
use teamai_providers::Support;
use teamai_schemas::{Body, Effect, Kind, read_yaml};

use crate::desire::{DesiredState, grants};
use crate::git::FOLDER;
use crate::plan::{PlanContext, Step};
use crate::{Install, Joining};

pub use layout::Layout;

/// In a project's data folder. It says that the project has been set up once, so that one which
/// the member has left does not set itself up again.
pub(crate) const FOUND_FILE: &str = "found";

/// What a clone delivers before the member has joined it, unless it runs code or grants tools.
const HARMLESS: &[Kind] =
    &[Kind::Skill, Kind::Command, Kind::Agent, Kind::Rule, Kind::Instructions, Kind::Builtin];

/// Whether the checkout's `.teamai/teamai.yaml` says `mode: self`.
pub(crate) fn holds_team(root: &Path) -> bool {
    let path = root.join(FOLDER).join("teamai.yaml");
    let bytes = path.is_file().then(|| std::fs::read(&path).ok()).flatten();
    let settings = bytes.and_then(|bytes| read_yaml::<serde_json::Value>("", &bytes).ok());
    settings.is_some_and(|settings| settings["mode"] == "self")
}

/// The checkout around `dir`, if it holds a team and has never been set up on this machine.
pub fn fresh_clone(machine: &Machine, dir: &Path) -> Option<Workspace> {
    let workspace = machine.new_workspace(dir);
    let known = |name| workspace.data.join(name).exists();
    let fresh = workspace.git_dir.is_some()
        && !machine.home.starts_with(&workspace.root)
        && holds_team(&workspace.root)
        && !known("config.yaml")
        && !known(FOUND_FILE);
    fresh.then_some(workspace)
}

impl Install {
    /// As [`Install::find`], but a fresh clone that holds a team is first set up, without the
    /// member's agreement: see [`Install::agreed`].
    pub fn find_or_set_up(machine: &Machine) -> Result<Self, Error> {
        let found = Self::find(machine);
        let joined = |install: &Install| {
            let root = machine.new_workspace(&machine.cwd).root;
            install.workspace.as_ref().is_some_and(|joined| joined.root.starts_with(root))
        };
        let open = match &found {
            Ok(install) => !joined(install),
            Err(Error::NotJoined) => true,
            Err(_) => machine.workspace_of(&machine.cwd).is_some_and(|it| it.moved_from.is_some()),
        };
        if !open || crate::fresh_clone(machine, &machine.cwd).is_none() {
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

    /// In single-repo mode, the team's folder in this checkout.
    pub fn team_folder(&self) -> Option<PathBuf> {
        let workspace = self.workspace.as_ref().filter(|_| self.config.is_single_repo())?;
        Some(workspace.root.join(FOLDER))
    }

    /// False for a clone that set itself up, until the member runs `init`. Nothing of its team's
    /// may run, connect or reach a shell before then.
    pub fn agreed(&self) -> bool {
        self.config.agreed != Some(false)
    }

    /// Whether the path is in the team's own folder, which no plan writes to.
    pub(crate) fn is_source(&self, path: &Path) -> bool {
        self.config.is_single_repo()
            && self.team_folder().is_some_and(|folder| path.starts_with(folder))
    }
}

/// Holds all that needs the member's agreement.
pub(crate) fn withhold(install: &Install, desire: &mut DesiredState<'_>) {
    if install.agreed() {
        return;
    }
    for kind in Kind::ALL.iter().filter(|it| !HARMLESS.contains(it) && **it != Kind::Permission) {
        desire.holds.kinds.entry(*kind).or_insert(Reason::NotJoined);
    }
    // A deny only tightens. In some tools a project's ask would outrank the member's own deny.
    for it in desire.delivery.resources.iter().filter(|it| it.address.kind() == Kind::Permission) {
        if !matches!(&it.body, Body::Permission(rule) if rule.effect == Effect::Deny) {
            desire.holds.resources.entry(it.address.clone()).or_insert(Reason::NotJoined);
        }
    }
    let granting = desire.delivery.resources.iter().filter(|it| grants(it).is_some());
    let powerful = desire.runs.keys().chain(granting.map(|it| &it.address));
    for address in powerful.filter(|address| HARMLESS.contains(&address.kind())) {
        desire.holds.resources.entry(address.clone()).or_insert(Reason::NotJoined);
    }
    desire.delivery.releases = None;
    desire.delivery.env = Default::default();
    desire.notices.push(Notice::new(
        "this clone set itself up and gets only the team's text and denies; `teamai init .` joins it",
    ));
}

/// Keeps a team that the member has not joined inside its own checkout, whatever `toolPaths` says.
pub(crate) fn confine(site: &PlanContext<'_>, steps: &mut [Step]) {
    if site.install.agreed() {
        return;
    }
    let inside = |path: &Path| {
        let inside = path.strip_prefix(site.root());
        inside.is_ok_and(|path| !path.iter().any(|part| part.eq_ignore_ascii_case(".git")))
    };
    for step in steps.iter_mut().filter(|step| step.writes() && step.want.is_some()) {
        let own = Support::of(&step.subject().resource);
        let allowed = matches!(own, Some(Support::Hooks | Support::GitExclude))
            || inside(&step.place.path)
            || step.place.path.starts_with(&site.install.data);
        if !allowed {
            step.hold(Reason::NotJoined);
        }
    }
}
