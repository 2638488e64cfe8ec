//! Finds out why something that the team shares does not reach a tool. It writes to no tool.
//!
//! Each family of checks is one file, and one line of [`FAMILIES`].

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

use teamai_base::{Error, Machine};
use teamai_core::plan::{PlanContext, Step};
use teamai_core::{Graph, Install, LockedState, Progress, Request, Selection};
use teamai_plans::Plan;
use teamai_providers::{Facts, Provider};

pub use self::inventory::{Tool, ToolState};
pub use self::report::{Check, Diagnosis, Guard, Hold, Note, Weight};

type Family = fn(&CheckContext<'_>, &mut Diagnosis) -> Result<(), Error>;

/// In the order of the report.
const FAMILIES: &[Family] = &[
    team::check,
    configs::check,
    dispatcher::check,
    delivery::check,
    shell::check,
    gates::check,
    managed::check,
    guards::check,
    twice::check,
    effects::check,
    sessions::check,
];

const CONFIG: &str = "a team is set up here";
const CLONE: &str = "the copy of the team repo can be read";
const STATE: &str = "teamai's own records can be read";

/// What the families look at: a plan that is never applied, and what it was made from.
struct CheckContext<'a> {
    session: &'a LockedState<'a>,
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

impl Diagnosis {
    /// Checks the install that governs the current directory. What cannot be read is a failed check.
    pub fn of(machine: &Machine, offline: bool, progress: &(dyn Fn(Progress) + Sync)) -> Self {
        let mut report = Self::default();
        let install = match Install::find(machine) {
            Ok(install) => install,
            Err(error) => {
                report.stopped(CONFIG, &error);
                return report;
            }
        };
        report.scope = Some(install.scope_name());
        report.check(CONFIG, Vec::new());
        if !offline {
            remote::check(machine, &install, &mut report);
        }
        learnings::check(machine, &install, &mut report);
        if let Err(error) = install.team() {
            report.stopped(CLONE, &error);
            return report;
        }
        report.check(CLONE, Vec::new());
        let session = LockedState::open(machine, &install, progress);
        if let Err(error) = session.and_then(|session| examine(&session, &mut report)) {
            report.stopped(
                if matches!(error, Error::DamagedClone(_)) { CLONE } else { STATE },
                &error,
            );
        }
        report
    }
}

fn examine(session: &LockedState<'_>, report: &mut Diagnosis) -> Result<(), Error> {
    let (machine, install) = (session.machine, &session.install);
    // As a session start would pull, so that code which awaits approval is seen as that. With hooks
    // turned off, as the member's own pull would, which leaves them out.
    let automatic = !machine.switched_on("TEAMAI_HOOKS_DISABLED");
    let proposal = session.plan(&Request { automatic, ..Request::default() })?;
    let revision = proposal.revision.map_or_else(|| install.team(), Ok)?;
    let team = &revision.team;
    let site = PlanContext::new(machine, install, &session.ledger().holders()?);
    let tools = site.served_tools(&team.settings);
    let ids: Vec<&'static str> = tools.iter().map(|tool| tool.id()).collect();
    let graph = Graph::new(team);
    let exam = CheckContext {
        session,
        site: &site,
        selection: &install.select(machine, &graph, team),
        facts: &site.facts(&team.settings, &ids),
        tools: &tools,
        plan: &proposal.plan,
        steps: proposal.parts.first().map_or(&[], |part| &part.steps),
    };
    FAMILIES.iter().try_for_each(|family| family(&exam, report))
}
