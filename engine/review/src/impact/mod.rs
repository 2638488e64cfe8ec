//! The pull-request plan: what a change of the team repo does to everyone. It needs no install.
//!
//! 1. `focus` sets aside each resource that is unchanged and has the same paths to it in the graph.
//! 2. `audiences` and `mixes` list the cases: all that a member could choose, and the team's people.
//! 3. `received` walks the base's graph and the head's for each case, as a member's plan would.
//! 4. `tools` puts what differs through the providers.
//! 5. `settings` and `files` add what belongs to no resource.
//! 6. `tally` joins equal effects. The cases whose walks led to an effect are its reach.

mod audiences;
mod cause;
mod context;
mod effect;
mod files;
mod focus;
mod lines;
mod mixes;
mod reach;
mod received;
mod renames;
mod risks;
mod settings;
mod steps;
mod tally;
mod texts;
mod tools;

use teamai_base::Error;
use teamai_core::{Audience, Snapshot, TeamRepo};
use teamai_plans::{Notice, Revision, TeamPlan, TeamSummary};
use teamai_providers::add_built_ins;
use teamai_schemas::{About, Problem, Resource, Team};

use self::audiences::{AudienceCase, Who};
pub(crate) use self::lines::in_team as suspicious_lines;
use self::reach::Cases;
pub(crate) use self::received::Side;
use self::tally::Tally;
use self::tools::Tools;
pub(crate) use self::tools::loadings;
use crate::roster::{self, RosterEntry};

/// How many commits before a broken base are searched for the last one that members could apply.
const LOOK_BACK: usize = 30;

/// What to compare, and for whom.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub base: String,
    /// The default is the working tree.
    pub head: Option<String>,
    /// One member's roles, projects and tags. The default is every role and project.
    pub audience: Option<Audience>,
    /// Tool ids. The default is every tool.
    pub tools: Vec<String>,
    /// Whether to plan for the workspace scope alone, or the user scope alone. The default is both.
    pub workspace: Option<bool>,
}

/// The base and the head of a change, read.
pub struct Versions<'a> {
    repo: &'a TeamRepo,
    snapshots: [Snapshot<'a>; 2],
    /// The learnings and wiki pages of each.
    knowledge: [Snapshot<'a>; 2],
    roster: Vec<RosterEntry>,
    /// The sources and submodules that could not be compared.
    unseen: Vec<Problem>,
    pub base: Team,
    pub head: Team,
}

/// Reads the head, and the commit at which it left the base.
pub fn read_versions<'a>(
    repo: &'a TeamRepo,
    comparison: &Comparison,
) -> Result<Versions<'a>, Error> {
    let head = comparison.head.as_deref();
    let fork = repo.merge_base(&comparison.base, head.unwrap_or("HEAD"))?;
    // Whichever has a teamai.yaml tells the other where the team's folder is.
    let (base, head) = match head {
        Some(head) => repo.at(head).and_then(|head| Ok((repo.at_commit(fork)?, head)))?,
        None => (repo.at_commit(fork)?, repo.working_tree()?),
    };
    let snapshots = [base, head];
    let (mut base, mut head, (knowledge, roster)) = std::thread::scope(|scope| {
        let base = scope.spawn(|| snapshots[0].team());
        let rest = scope
            .spawn(|| (snapshots.each_ref().map(|it| repo.knowledge(it)), roster::at_hand(repo)));
        let head = snapshots[1].team();
        (joined(base), head, joined(rest))
    });
    let [old, new] = knowledge;
    let knowledge = [old?, new?];
    if !snapshots.iter().any(Snapshot::is_team)
        && [&base, &head].iter().all(|team| team.resources.is_empty())
    {
        return Err(Error::failed(
            format!("{} is no team repo: it has no teamai.yaml", repo.top().display()),
            "Run this in a checkout of the team repo, or name one with --repo DIR.",
        ));
    }
    let unseen = teamai_core::graph::compare(&snapshots, &mut base, &head);
    [&mut base, &mut head].into_iter().for_each(add_built_ins);
    Ok(Versions { repo, snapshots, knowledge, roster, unseen, base, head })
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Versions<'_> {
    pub fn plan(&self, comparison: &Comparison) -> TeamPlan {
        let (whole, asked) = ([&self.base, &self.head], comparison.audience.as_ref());
        let mut cases = audiences::all(whole, &self.roster, asked);
        let opt_in = self.recall_is_opt_in();
        let narrow = |names| {
            let mut teams = focus::narrow(&names, &self.base, &self.head);
            teams.iter_mut().filter(|_| opt_in).for_each(|team| team.settings.recall = Some(true));
            teams
        };
        let mut teams = narrow(focus::between(&self.base, &self.head));
        let broken =
            |at: usize| broken_parts(&Side::new(&self.snapshots[at], &teams[at]), &cases, at);
        let (was, is) = (broken(0), broken(1));
        // A hold stops a whole type, whether or not the change touches it.
        if was != is {
            teams = narrow(None);
        }
        let repaired: Vec<&About> = was.iter().filter(|about| !is.contains(about)).collect();
        let sound = (!repaired.is_empty()).then(|| self.last_sound(&repaired, &cases)).flatten();

        let [base, head] = [0, 1].map(|at| Side::new(&self.snapshots[at], &teams[at]));
        let fallback = sound.as_ref().map(|(snapshot, team)| Side::new(snapshot, team));
        let mut plan = TeamPlan { format_version: TeamPlan::FORMAT_VERSION, ..TeamPlan::default() };
        plan.problems = self.problems();
        let mut people = cases.partition_point(|case| !matches!(case.who, Who::Members { .. }));
        if asked.is_none() {
            let mixes = mixes::of([&base, &head]).map_err(|problem| plan.problems.push(*problem));
            let mixes =
                mixes.unwrap_or_default().into_iter().map(|it| audiences::of_mix(it, whole));
            // Before the people, who are named only where no audience stands for them.
            let at = people;
            people += mixes.len();
            cases.splice(at..at, mixes);
        }
        let cases = Cases { all: &cases, has_roster: !self.roster.is_empty() };
        let tools = Tools::new(comparison, [&base, &head]);
        plan.tools = tools.ids().into_iter().map(str::to_owned).collect();
        let mut tally = Tally::new(cases, tools);
        // People first, since an effect is explained as its first case meets it.
        for index in (people..cases.all.len()).chain(0..people) {
            tally.add(index, [&base, &head], fallback.as_ref());
        }
        if opt_in {
            tally.mark_recall_as_opt_in();
        }

        // Some settings take effect even while an error elsewhere holds every resource.
        let before = fallback.as_ref().filter(|_| was.contains(&About::Team)).unwrap_or(&base);
        let sides = [before, &head];
        if self.head.settings.opt_outs.is_some() || !is.contains(&About::Team) {
            let mut effects = settings::compare(sides, self.repo);
            effects.extend(files::post_pull(sides, !effects.is_empty() || tally.has_changes()));
            effects.into_iter().for_each(|effect| tally.add_for_everyone(effect));
        }
        files::knowledge(&self.knowledge).into_iter().for_each(|it| tally.add_for_everyone(it));
        tally.finish([&base, &head], &self.head, &mut plan);

        let names = [&self.head, &self.base].map(|team| &team.settings.name);
        plan.team = names.into_iter().find(|name| !name.is_empty()).cloned().unwrap_or_default();
        let commit = |at: usize| self.snapshots[at].commit.clone();
        plan.base = Revision { name: Some(comparison.base.clone()), commit: commit(0) };
        plan.head = Revision { name: comparison.head.clone(), commit: commit(1) };
        let all = cases.everyone();
        (plan.roles, plan.projects, plan.people) = (all.roles, all.projects, all.people);
        if !repaired.is_empty() {
            plan.notices.push(repair_notice(sound.as_ref().map(|(snapshot, _)| snapshot)));
        }
        for problem in &mut plan.problems {
            problem.source.path.insert_str(0, &self.snapshots[1].prefix);
        }
        plan.risks.sort_by(|a, b| (a.kind, &a.resource).cmp(&(b.kind, &b.resource)));
        plan.summary = TeamSummary::of(&plan.changes);
        tracing::debug!(cases = cases.all.len(), summary = ?plan.summary, "compared");
        plan
    }

    /// Whether the team has a recall agent of its own, and leaves recall off. Members can turn it
    /// on, so a change of that agent, which may run code, is reviewed as they would receive it.
    fn recall_is_opt_in(&self) -> bool {
        let teams = [&self.base, &self.head];
        let own = |resource: &Resource| resource.address.is_recall() && !resource.is_built_in();
        teams.iter().all(|team| team.settings.recall != Some(true))
            && teams.iter().any(|team| team.resources.iter().any(own))
    }

    /// Every error of the head, and the warnings that the change brings.
    fn problems(&self) -> Vec<Problem> {
        let key = |problem: &Problem| (problem.source.path.clone(), problem.message.clone());
        let old: std::collections::HashSet<_> = self.base.problems.iter().map(key).collect();
        let told = |problem: &&Problem| problem.is_error() || !old.contains(&key(problem));
        self.head.problems.iter().filter(told).chain(&self.unseen).cloned().collect()
    }

    /// What is broken in the base holds what it last delivered, so that is what members have.
    fn last_sound(
        &self,
        repaired: &[&About],
        cases: &[AudienceCase],
    ) -> Option<(Snapshot<'_>, Team)> {
        let base = &self.snapshots[0];
        let earlier = self.repo.earlier(base.commit.as_ref()?, &base.prefix, LOOK_BACK);
        earlier.into_iter().find_map(|commit| {
            let snapshot = self.repo.at_commit(commit).ok()?;
            let [mut team, _] = focus::narrow(&None, &snapshot.team(), &self.head);
            add_built_ins(&mut team);
            let broken = broken_parts(&Side::new(&snapshot, &team), cases, 0);
            repaired.iter().all(|about| !broken.contains(about)).then_some((snapshot, team))
        })
    }
}

/// What the errors that real members would meet are about. `at` is 0 for the base, 1 for the head.
fn broken_parts(side: &Side<'_>, cases: &[AudienceCase], at: usize) -> Vec<About> {
    let taken = cases.iter().filter(|case| case.is_taken);
    let errors =
        taken.flat_map(|case| case.select(&side.graph, at).problems).filter(Problem::is_error);
    // A lost role holds its own members alone.
    let is_of_team = |it: &Problem| {
        it.about != About::Team || side.team.problems.iter().any(|own| own.message == it.message)
    };
    let mut broken = Vec::new();
    for Problem { about, .. } in errors.filter(is_of_team) {
        broken.extend((!broken.contains(&about)).then_some(about));
    }
    broken
}

fn repair_notice(sound: Option<&Snapshot<'_>>) -> Notice {
    let how = match sound.and_then(|snapshot| snapshot.commit.as_ref()?.get(..7)) {
        Some(commit) => &format!("compared with {commit}, which they still have"),
        None => "listed as new",
    };
    Notice::new(format!("this repairs the base; what members could not apply is {how}"))
}
