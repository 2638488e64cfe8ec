//! Compares what each audience receives, and joins the audiences that fare alike.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use teamai_core::graph::{Verdict, definitions};
use teamai_core::{Audience, Graph};
use teamai_plans::{
    Action, ContextSize, NeededSecret, Notice, Risk, RiskKind, TeamPlan, Unreached,
};
use teamai_schemas::{Address, Body, Kind, Problem, Resource, Team};

use super::audiences::{AudienceCase, Who, reach};
use super::context::always_on;
use super::effect::{self, Effect, Transition};
use super::focus::is_unchanged;
use super::received::{Filled, Item, Received, Side};
use super::tools::{Copies, Tools};
use super::{cause, renames};

/// By a secret's name: where to get it, and the servers that need it.
type Needed = BTreeMap<String, (Option<String>, Vec<Address>)>;
type CaseSet = BTreeSet<usize>;

/// Collects the effects on all audience cases.
#[derive(Default)]
pub(super) struct Tally<'a, 't> {
    cases: &'t [AudienceCase],
    tools: Tools<'a>,
    effects: Vec<(Effect<'a>, CaseSet)>,
    by_address: HashMap<Address, Vec<usize>>,
    /// The effects of each step that some audience took, by its two forms and whether it is held.
    steps: HashMap<([Option<*const Copies<'a>>; 2], bool), Vec<usize>>,
    notices: Vec<Notice>,
    secrets: BTreeMap<String, (Option<String>, BTreeSet<Address>, CaseSet)>,
    /// Clashes of the head, by their message, with the audiences that newly meet them.
    clashes: BTreeMap<String, (Problem, Address, CaseSet)>,
    errors: Vec<Problem>,
    /// The definitions of the base and of the head that someone receives.
    reached: [HashSet<*const Resource>; 2],
    refusals: HashMap<Address, String>,
}

impl<'a, 't> Tally<'a, 't> {
    pub(super) fn new(cases: &'t [AudienceCase], tools: Tools<'a>) -> Self {
        Self { cases, tools, ..Self::default() }
    }

    /// Adds one case. `sound` is the last version before a broken base that members could apply.
    pub(super) fn add(
        &mut self,
        index: usize,
        sides: [&'a Side<'a>; 2],
        sound: Option<&'a Side<'a>>,
    ) {
        let [base, head] = sides;
        let case = &self.cases[index];
        let earlier =
            |side: &'a Side<'a>| Received::new(side, case.select(&side.graph, 0), &|_| true);
        let (mut old, mut older) = (earlier(base), sound.map(earlier));
        let had = |address: &Address| old.items.contains_key(address) || old.holds(address);
        let mut new = Received::new(head, case.select(&head.graph, 1), &had);
        if let Some(older) = &mut older {
            older.items.retain(|address, _| old.holds(address));
        }
        let mut before: BTreeMap<Address, Item<'a>> = old.items.clone();
        before.extend(older.iter().flat_map(|older| older.items.clone()));
        self.note_secrets(index, secrets(&before), &new);
        let clashes = self.note_clashes(index, &old, &new);
        self.note_reached([&old, &new]);

        // Any text of a role or a project shows in its own plan, and joined they only repeat it.
        let joined = matches!(case.who, Who::Both(_));
        let differs = |address: &&Address| match (before.get(address), new.items.get(address)) {
            _ if address.kind() == Kind::Instructions && joined => false,
            // For members who may not exist, naming the clash is enough.
            _ if clashes && !case.is_taken && (old.holds(address) || new.holds(address)) => false,
            _ if new.holds(address) => !old.holds(address),
            (Some(was), Some(is)) => !was.is_like(is),
            _ => true,
        };
        let changed: BTreeSet<Address> =
            before.keys().chain(new.items.keys()).filter(differs).cloned().collect();
        for received in [Some(&mut old), older.as_mut(), Some(&mut new)].into_iter().flatten() {
            self.tools.render(received, &changed);
        }
        for address in &changed {
            let items = [before.get(address), new.items.get(address)];
            let step = items.map(|item| self.tools.copies(item?));
            let key = (step.each_ref().map(|c| c.as_ref().map(Rc::as_ptr)), new.holds(address));
            if !self.steps.contains_key(&key) {
                let effects = match &step {
                    [was, _] if key.1 => was.iter().cloned().map(effect::held).collect(),
                    _ => self.effects_of(&step, [&old, &new]),
                };
                let indices = effects.into_iter().map(|effect| self.intern(effect)).collect();
                self.steps.insert(key, indices);
            }
            for &effect in &self.steps[&key] {
                self.effects[effect].1.insert(index);
            }
        }
    }

    fn effects_of(&mut self, step: &Transition<'a>, sides: [&Received<'a>; 2]) -> Vec<Effect<'a>> {
        let cause = match step {
            [Some(was), Some(is)] => cause::changed(&was.item, &is.item, sides[1]),
            [None, Some(is)] => cause::presence(&is.item, true, sides),
            [Some(was), None] => cause::presence(&was.item, false, sides),
            [None, None] => None,
        };
        let [known, said] = step.each_ref().map(|c| c.as_ref().map_or(&[][..], |c| &c.notices));
        self.notices.extend(said.iter().filter(|notice| !known.contains(notice)).cloned());
        effect::between(step, sides[0].side, cause)
    }

    /// Two steps have one effect when a reviewer would read the same of both.
    fn intern(&mut self, effect: Effect<'a>) -> usize {
        let (change, known) = (&effect.change, &self.effects);
        let alike = |index: &&usize| {
            let (other, risks) = (&known[**index].0.change, &known[**index].0.risks);
            let arrives = change.action == Action::Create && change.diffs.is_empty();
            (change.action, &change.tools, &change.diffs, &effect.risks)
                == (other.action, &other.tools, &other.diffs, risks)
                && (!arrives || change.source == other.source)
        };
        let indices = self.by_address.entry(change.resource.clone()).or_default();
        if let Some(&index) = indices.iter().find(alike) {
            return index;
        }
        indices.push(self.effects.len());
        self.effects.push((effect, CaseSet::new()));
        self.effects.len() - 1
    }

    fn note_secrets(&mut self, case: usize, had: Needed, new: &Received<'a>) {
        let news = secrets(&new.items).into_iter().filter(|(key, _)| !had.contains_key(key));
        for (key, (url, servers)) in news {
            let entry = self.secrets.entry(key).or_insert((url, BTreeSet::new(), CaseSet::new()));
            entry.1.extend(servers);
            entry.2.insert(case);
        }
    }

    /// Whether either side has a clash.
    fn note_clashes(&mut self, index: usize, old: &Received<'a>, new: &Received<'a>) -> bool {
        let clashing = |received: &Received<'a>| -> BTreeSet<&Address> {
            let clashing = received.selection.with(|verdict| matches!(verdict, Verdict::Clash(_)));
            clashing.map(|resource| &resource.address).collect()
        };
        let (before, now) = (clashing(old), clashing(new));
        for &address in &now {
            let said = format!("{address} is also defined");
            let mut problems = new.selection.problems.iter();
            let Some(problem) = problems.find(|p| p.message.starts_with(&said)) else { continue };
            let known = self.errors.iter().any(|error| error.message == problem.message);
            if self.cases[index].is_taken && !known {
                self.errors.push(problem.clone());
            }
            if !before.contains(address) {
                let clash = (problem.clone(), address.clone(), CaseSet::new());
                self.clashes.entry(problem.message.clone()).or_insert(clash).2.insert(index);
            }
        }
        !(before.is_empty() && now.is_empty())
    }

    fn note_reached(&mut self, sides: [&Received<'a>; 2]) {
        for (reached, received) in self.reached.iter_mut().zip(sides) {
            // In a team with roles, getting everything for want of a role is not being reached.
            if !received.selection.filtered && received.side.has_roles {
                continue;
            }
            let arrived = |verdict| matches!(verdict, Verdict::Delivered | Verdict::Clash(_));
            for resource in received.selection.with(arrived) {
                match received.refusal(&resource.address) {
                    Some(why) => _ = self.refusals.insert(resource.address.clone(), why),
                    None => _ = reached.insert(resource),
                }
            }
        }
    }

    pub(super) fn mark_recall_as_opt_in(&mut self) {
        let changes = self.effects.iter_mut().map(|(effect, _)| &mut effect.change);
        for change in changes.filter(|change| change.resource.is_recall()) {
            let cause = change.detail.take().map(|cause| cause + "; ").unwrap_or_default();
            change.detail = Some(cause + "only for members who turn recall on");
            change.context_tokens = 0;
        }
    }

    /// `whole` is the head with all its resources.
    pub(super) fn finish(self, [base, head]: [&Side<'a>; 2], whole: &Team, plan: &mut TeamPlan) {
        plan.problems.extend(self.errors.iter().cloned());
        if !plan.incomplete() {
            plan.context = self.context(whole);
            plan.unreached = self.unreached(base, head);
        }
        for (problem, address, cases) in self.clashes.into_values() {
            let others = problem.message.split_once(" at ").map_or("", |(_, rest)| rest);
            let others = others.trim_end_matches(", and both are active");
            let (source, kinds) = (&problem.source, address.kind().plural());
            let message = format!(
                "is defined at `{source}` and `{others}`, so their {kinds} stay as they are"
            );
            let (resource, reach) = (Some(address), reach(self.cases, &cases));
            let risk = Risk::new(RiskKind::Clash, message);
            plan.risks.push(Risk { resource, action: Action::Hold, reach, ..risk });
        }
        for (key, (url, servers, cases)) in self.secrets {
            let (needed_by, reach) = (servers.into_iter().collect(), reach(self.cases, &cases));
            plan.secrets.push(NeededSecret { key, url, needed_by, reach });
        }

        let mut effects = Vec::new();
        for (mut effect, cases) in self.effects {
            effect.change.reach = reach(self.cases, &cases);
            effects.extend((effect.change.reach != Default::default()).then_some(effect));
        }
        effects.sort_by_key(|effect| (effect.change.resource.clone(), effect.change.action));
        renames::find(&mut effects);
        for Effect { change, risks, .. } in effects {
            for mut risk in risks {
                risk.reach = change.reach.clone();
                let mut known =
                    plan.risks.iter().rev().take_while(|it| it.resource == risk.resource);
                if !known.any(|it| *it == risk) {
                    plan.risks.push(risk);
                }
            }
            plan.changes.push(change);
        }
        let key = |n: &Notice| (n.resource.clone(), n.message.clone(), n.tools.clone());
        plan.notices = self.notices.into_iter().sorted_by_cached_key(key).dedup().collect();
    }

    fn context(&self, whole: &Team) -> Vec<ContextSize> {
        let mut changes = vec![0; self.cases.len()];
        for (effect, cases) in &self.effects {
            cases.iter().for_each(|&case| changes[case] += effect.change.context_tokens);
        }
        let bare = self.cases.iter().position(|it| it.who == Who::Bare).map_or(0, |it| changes[it]);
        let has_roles = self.cases.iter().any(|case| matches!(case.who, Who::Role(_)));
        let graph = std::cell::LazyCell::new(|| Graph::new(whole));
        let size = |(case, change): (&AudienceCase, i64)| {
            let shown = match case.who {
                Who::Role(_) | Who::Asked => true,
                Who::NoRole => !has_roles,
                Who::Project(_) => change != bare,
                _ => false,
            };
            (shown && change != 0).then(|| {
                let after: i64 = case.select(&graph, 1).delivered().map(always_on).sum();
                let Audience { roles, projects, .. } = &case.audiences[1];
                let (role, project) = (roles.first().cloned(), projects.first().cloned());
                ContextSize { role, project, before: after - change, after }
            })
        };
        self.cases.iter().zip(changes).filter_map(size).collect()
    }

    /// What the change adds, edits or cuts off, and no one receives.
    fn unreached(&self, base: &Side<'a>, head: &Side<'a>) -> Vec<Unreached> {
        if self.cases.iter().any(|case| case.who == Who::Asked) {
            return Vec::new();
        }
        let is_news = |resource: &&Resource| {
            let earlier = &base.team.resources[definitions(base.team, &resource.address)];
            let same = earlier.iter().find(|old| is_unchanged(old, resource));
            !self.reached[1].contains(&std::ptr::from_ref(*resource))
                && resource.body != Body::Unusable
                && !resource.is_built_in()
                && (!resource.address.is_recall() || head.team.settings.recall == Some(true))
                && same.is_none_or(|old| self.reached[0].contains(&std::ptr::from_ref(old)))
        };
        let unreached = |resource: &Resource| {
            let message = match (self.refusals.get(&resource.address), &resource.namespace) {
                (Some(why), _) => why.clone(),
                (_, None) if resource.address.kind() == Kind::Skill => {
                    "a root skill needs a tag once the team has roles or projects; \
                     tag it, or move it into a namespace"
                        .to_owned()
                }
                (_, None) => "every role and project overrides it, or is left out".to_owned(),
                (_, Some(name)) => format!("no role or project has namespace `{name}`"),
            };
            Unreached { resource: resource.address.clone(), source: head.source(resource), message }
        };
        head.team.resources.iter().filter(is_news).map(unreached).collect()
    }
}

/// Each value that a member must supply, with where to get it and the servers that need it.
fn secrets(items: &BTreeMap<Address, Item<'_>>) -> Needed {
    let mut needed = Needed::new();
    for (address, item) in items {
        match (&item.resource.body, &item.filled) {
            (Body::Secret(secret), _) => {
                needed.entry(address.name().to_owned()).or_default().0 = secret.url.clone()
            }
            (_, Filled::Server(server)) => {
                for name in server.transport.variables() {
                    needed.entry(name).or_default().1.push(address.clone());
                }
            }
            _ => {}
        }
    }
    needed
}
