//! Plans the removal of what was delivered. The ledger is enough, so it works offline and with
//! a broken team repo.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use teamai_base::Result;
use teamai_documents::{Entry, Select};
use teamai_plans::{Action, Found, Notice, Place, Reason};
use teamai_providers::Support;
use teamai_schemas::{Address, Kind};

use super::Planner;
use super::prepared::PreparedPlan;
use super::pull::check_server_files;
use crate::ledger::Record;
use crate::plan::{
    Judge, PlanContext, PlanPart, Request, ResourceFlags, Step, Texts, displace, exclude, guard,
    moves, observe, pair, together, withdraw,
};
use crate::repo::tracked_files;

/// What a removal takes out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    /// All that the install delivered, in every worktree.
    Everything,
    /// The shares of these tools, in every worktree.
    Tools(Vec<String>),
    /// Team hooks and built-in ones, but not what enforces denies.
    Hooks,
    Servers,
    /// The copies of these, here.
    Resources(Vec<Address>),
}

impl Removal {
    fn takes(&self, record: &Record) -> bool {
        match self {
            Removal::Everything => true,
            Removal::Tools(tools) => record.tools.iter().any(|tool| tools.contains(tool)),
            Removal::Hooks => {
                record.resource.kind() == Kind::Hook
                    || Support::of(&record.resource) == Some(Support::Hooks)
            }
            Removal::Servers => record.resource.kind() == Kind::Mcp,
            Removal::Resources(addresses) => addresses.contains(&record.resource),
        }
    }
}

/// Whether it is a hook entry, or Codex's trust in one, that no tool call waits for.
fn is_for_another_event(place: &Place) -> bool {
    match &place.entry {
        Some(Entry::Item { select: Select::Mentions(call), .. }) => {
            call.contains(" hook-dispatch ") && !call.contains(" pre-tool-use ")
        }
        Some(Entry::Key(keys)) => {
            matches!(&keys[..], [_, state, hook] if state == "state" && !hook.contains(":pre_tool_use:"))
        }
        _ => false,
    }
}

impl Planner<'_> {
    pub(crate) fn plan_removal(&self, removal: &Removal) -> Result<PreparedPlan> {
        let context = &self.context()?;
        let everywhere = matches!(removal, Removal::Everything | Removal::Tools(_));
        let of_install = || context.owners.iter().filter(|it| it.install == context.shared.install);
        let mut own: Vec<_> = of_install().map(|owner| owner.id).collect();
        own.retain(|id| everywhere || context.owner_ids().contains(id));

        let excluded = Support::GitExclude.address();
        let records = moves::records(context, self.ledger, &own)?;
        let (exclusions, mut records): (Vec<_>, Vec<_>) =
            records.into_iter().partition(|(_, r, _)| r.resource == excluded);
        let mut observer = self.observer();
        // Tools call the dispatcher for denies too, and those are not the member's to remove.
        let applied = self.install.applied_folder();
        let guarded: BTreeSet<String> = (records.iter())
            .filter(|(place, record, _)| {
                record.resource.kind() == Kind::Permission && place.path.starts_with(&applied)
            })
            .flat_map(|(_, record, _)| record.tools.iter().cloned())
            .filter(|_| *removal == Removal::Hooks)
            .collect();
        if !guarded.is_empty() {
            observer.notices.push(Notice::new(format!(
                "the entry that checks the team's denies stays in {}; `teamai uninstall` takes it out",
                teamai_schemas::listed(&guarded)
            )));
        }
        let stays = |place: &Place, record: &Record| {
            record.tools.iter().any(|tool| guarded.contains(tool))
                && !place.path.starts_with(&applied)
                && !is_for_another_event(place)
        };
        records.retain(|(_, record, _)| removal.takes(record));
        let mut steps = pair(Vec::new(), records);
        steps.extend(self.unrecorded(context, removal, &steps));
        steps.retain(|step| !stays(&step.place, step.subject()));
        observe(&mut steps, &mut observer);

        let checkouts = of_install().filter_map(|owner| owner.checkout.as_deref());
        let checkouts = checkouts.filter(|root| root.join(".git").exists());
        let listed: Vec<(&Path, Option<HashSet<PathBuf>>)> =
            checkouts.map(|root| (root, tracked_files(root).ok())).collect();
        let tracked = |path: &Path| {
            listed.iter().any(|(root, files)| {
                path.starts_with(root) && files.as_ref().is_none_or(|files| files.contains(path))
            })
        };
        let texts = Texts { ledger: self.ledger, blobs: None };
        let judge = Judge { context, texts, own: &own, tracked: &tracked };
        for step in &mut steps {
            let readers = &step.subject().tools;
            if let Removal::Tools(leaving) = removal
                && readers.iter().any(|tool| !leaving.contains(tool))
            {
                let tools =
                    readers.iter().filter(|tool| !leaving.contains(tool)).cloned().collect();
                step.after = Some(Record { tools, ..step.subject().clone() });
                continue;
            }
            judge.judge(step, ResourceFlags::default(), &mut observer)?;
            displace::give_back(step);
        }
        together::constrain(&mut steps, self.ledger, &mut observer)?;
        let moves = match removal {
            Removal::Tools(leaving) => self.moves(context, leaving, &steps),
            _ => Vec::new(),
        };
        let commit = context.local.applied.clone().filter(|_| !moves.is_empty());
        let moving: HashSet<_> = moves.iter().map(|step| &step.place).collect();
        steps.retain(|step| !moving.contains(&step.place));
        steps.extend(moves);
        withdraw::take_out_values(&judge, &mut steps)?;
        let listed = exclusions.iter().any(|(place, ..)| !guard::is_guard(place));
        steps.extend(exclude::plan(&judge, &steps, exclusions, listed, &mut observer)?);
        for step in &mut steps {
            if matches!(step.decision, Some((Action::Delete, reason)) if reason != Reason::Moved) {
                step.decision = Some((Action::Delete, Reason::Requested));
            }
        }

        let settings =
            self.install.team().map(|revision| revision.team.settings).unwrap_or_default();
        if *removal == Removal::Servers {
            check_server_files(context, &settings, &mut observer);
        }
        let part = PlanPart { commit, ..PlanPart::new(context, steps) };
        Ok(PreparedPlan::of_part(context, &settings.name, part, observer))
    }

    /// Text that a leaving tool shares with others may be in its own folder, so it moves. Without
    /// the team at hand, it stays until the next pull.
    fn moves(&self, context: &PlanContext<'_>, leaving: &[String], steps: &[Step]) -> Vec<Step> {
        let shared = steps.iter().map(Step::subject).filter(|record| {
            matches!(record.resource.kind(), Kind::Skill | Kind::Rule | Kind::Instructions)
                && record.tools.iter().any(|tool| !leaving.contains(tool))
        });
        let mut resources: BTreeSet<_> = shared.map(|record| record.resource.clone()).collect();
        resources.insert(Support::SharedHome.address());
        let mut install = self.install.clone();
        install.config.disabled_agents.extend_from_slice(leaving);
        let applied = context.local.applied.clone().filter(|_| !context.local.undone);
        let request = Request { commit: applied, automatic: true, ..Request::default() };
        let delivery = request.commit.is_some().then(|| self.plan_scope(&install, &request, None));
        let Some(Ok(mut prepared)) = delivery else { return Vec::new() };
        let mut moves = prepared.parts.pop().unwrap_or_default().steps;
        moves.retain(|step| {
            let tools = [step.before.as_ref(), step.desired()].map(|r| r.map(|r| &r.tools));
            resources.contains(step.resource()) && tools[0] != tools[1]
        });
        if moves.iter().any(Step::is_held) { Vec::new() } else { moves }
    }

    /// After the ledger was lost, what a delivery would recognise as teamai's.
    pub(crate) fn unrecorded(
        &self,
        context: &PlanContext<'_>,
        removal: &Removal,
        known: &[Step],
    ) -> Vec<Step> {
        let delivery = context.local.applied.is_none().then(|| self.plan(&Request::default()));
        let Some(Ok(prepared)) = delivery else { return Vec::new() };
        let known: HashSet<_> = known.iter().map(|step| &step.place).collect();
        let rebuilds = prepared.parts.first().is_some_and(|part| part.rebuilds);
        let steps = prepared.parts.into_iter().take(1).flat_map(|part| part.steps);
        let recognised = steps.filter_map(|step| {
            let record = match (step.decision, step.found()) {
                (Some((_, Reason::AlreadyThere | Reason::EarlierVersion)), Some(found)) => {
                    Record { fingerprint: found, ..step.after? }
                }
                (Some((Action::Delete, _)), _) => step.before?,
                // A delivery would hold it, because its source is broken.
                (None, _) if step.inferred => step.before?,
                // It may hold something of teamai's, so the removal cannot be called complete.
                (Some(_), _) if rebuilds && step.observed.found == Found::Unreadable => {
                    step.want?.0
                }
                _ => return None,
            };
            let ours =
                !record.members_first && removal.takes(&record) && !known.contains(&step.place);
            ours.then(|| Step::inferred(step.place, record))
        });
        recognised.collect()
    }
}
