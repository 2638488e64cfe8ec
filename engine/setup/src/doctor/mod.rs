//! Finds out why something that the team shares does not reach a tool. It writes to no tool.
//!
//! Each family of checks is one file. [`examine`] runs them in the order of the report.

mod configs;
mod delivery;
mod dispatcher;
mod effects;
mod gates;
mod guards;
mod inventory;
mod learnings;
mod managed;
mod remote;
mod report;
mod sessions;
mod shell;
mod team;
mod trial;
mod twice;

use std::path::PathBuf;

use teamai_base::{Error, Machine, Result};
use teamai_core::plan::{PlanContext, Step};
use teamai_core::{Graph, Install, LockedState, Progress, Request, Selection};
use teamai_plans::Plan;
use teamai_providers::{Facts, Provider};

pub use self::inventory::{ToolInfo, ToolState};
pub use self::report::{Check, Diagnosis, Guard, GuardStatus, Note, NoteKind};

const PULL: &str = "Run `teamai pull`.";
const CONFIG: &str = "a team is set up here";
const CLONE: &str = "the copy of the team repo can be read";
const STATE: &str = "teamai's own records can be read";

type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

/// What the families look at: a plan that is never applied, and what it was made from.
struct CheckContext<'a> {
    machine: &'a Machine,
    install: &'a Install,
    state: &'a LockedState<'a>,
    site: &'a PlanContext<'a>,
    selection: &'a Selection<'a>,
    facts: &'a Facts<'a>,
    /// Those that are served.
    tools: &'a [&'static Provider],
    plan: &'a Plan,
    steps: &'a [Step],
}

impl CheckContext<'_> {
    /// The places that this tool reads, or did.
    fn steps_of(&self, tool: &'static str) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.subject().tools.iter().any(|id| id == tool))
    }

    fn real(&self, path: PathBuf) -> PathBuf {
        self.site.real_root(&path.into()).to_path_buf()
    }
}

/// Checks the install that governs the current directory. What cannot be read is a failed check.
pub fn diagnose(machine: &Machine, offline: bool, progress: OnProgress<'_>) -> Diagnosis {
    let mut report = Diagnosis::default();
    if let Err((name, error)) = run_checks(machine, offline, progress, &mut report) {
        report.stopped(name, &error);
    }
    report
}

/// Fails with the check after which nothing more can be checked.
fn run_checks(
    machine: &Machine,
    offline: bool,
    progress: OnProgress<'_>,
    report: &mut Diagnosis,
) -> Result<(), (&'static str, Error)> {
    let install = Install::find(machine).map_err(|error| (CONFIG, error))?;
    report.scope = Some(install.scope_name());
    report.check(CONFIG, []);
    if !offline {
        remote::check(machine, &install, report);
    }
    learnings::check(machine, &install, report);
    install.team().map_err(|error| (CLONE, error))?;
    report.check(CLONE, []);
    let checked =
        LockedState::open(machine, &install, progress).and_then(|it| examine(&it, report));
    checked.map_err(|it| (if matches!(it, Error::DamagedClone(_)) { CLONE } else { STATE }, it))
}

fn examine(state: &LockedState<'_>, report: &mut Diagnosis) -> Result<()> {
    let (machine, install) = (state.machine, &state.install);
    // As a session start would pull, so that code which awaits approval is seen as that. With hooks
    // turned off, as the member's own pull would, which leaves them out.
    let automatic = !machine.switched_on("TEAMAI_HOOKS_DISABLED");
    let prepared = state.plan(&Request { automatic, ..Request::default() })?;
    let revision = prepared.revision.map_or_else(|| install.team(), Ok)?;
    let team = &revision.team;
    let site = PlanContext::new(machine, install, &state.ledger().owners()?);
    let tools = site.served_tools(&team.settings);
    let ids: Vec<&'static str> = tools.iter().map(|tool| tool.id()).collect();
    let graph = Graph::new(team);
    let context = CheckContext {
        machine,
        install,
        state,
        site: &site,
        selection: &install.select(machine, &graph, team),
        facts: &site.facts(&team.settings, &ids),
        tools: &tools,
        plan: &prepared.plan,
        steps: prepared.parts.first().map_or(&[], |part| &part.steps),
    };
    team::check(&context, report);
    configs::check(&context, report)?;
    dispatcher::check(&context, report)?;
    delivery::check(&context, report);
    shell::check(&context, report);
    gates::check(&context, report);
    managed::check(&context, report);
    guards::check(&context, report);
    twice::check(&context, report);
    effects::check(&context, report);
    sessions::check(&context, report);
    Ok(())
}
