//! Compares what each audience receives, and joins the audiences that fare alike.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use teamai_core::graph::{Verdict, definitions};
use teamai_plans::{Action, Notice, Reason, Risk, RiskKind, TeamChange, TeamPlan, Unreached};
use teamai_schemas::{Address, Axis, Body, Kind, Problem, Resource, Team};

use super::audiences::{AudienceCase, Who};
use super::effect::{self, Effect, Transition};
use super::focus::is_unchanged;
use super::reach::{CaseSet, Cases};
use super::received::{Item, Received, Side};
use super::steps::Steps;
use super::tools::{Copies, Tools};
use super::{cause, context, renames};

/// Collects the effects on all audience cases.
#[derive(Default)]
pub(super) struct Tally<'a, 't> {
    cases: Cases<'t>,
    tools: Tools<'a>,
    effects: Vec<(Effect<'a>, CaseSet)>,
    by_address: HashMap<Address, Vec<usize>>,
    /// The effects of each transition that some audience has, by its two forms and whether it is held.
    transitions: HashMap<([Option<*const Copies<'a>>; 2], bool), Vec<usize>>,
    notices: Vec<Notice>,
    steps: Steps,
    /// Clashes of the head, by their message, with the audiences that newly meet them.
    clashes: BTreeMap<String, (Problem, Address, CaseSet)>,
    errors: Vec<Problem>,
    /// The definitions of the base and of the head that someone receives.
    reached: [HashSet<*const Resource>; 2],
    refusals: HashMap<Address, String>,
}

impl<'a, 't> Tally<'a, 't> {
    pub(super) fn new(cases: Cases<'t>, tools: Tools<'a>) -> Self {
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
        let case = &self.cases.all[index];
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
        let clashes = self.note_clashes(index, &old, &new);
        self.note_reached([&old, &new]);

        // Any text of a role or a project shows in its own plan, and joined they only repeat it.
        let joined = matches!(case.who, Who::Both(_) | Who::Mix(_));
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
        let mut felt = Vec::new();
        for address in &changed {
            let items = [before.get(address), new.items.get(address)];
            let step = items.map(|item| self.tools.copies(item?));
            let key = (step.each_ref().map(|c| c.as_ref().map(Rc::as_ptr)), new.holds(address));
            if !self.transitions.contains_key(&key) {
                let effects = match &step {
                    [was, _] if key.1 => {
                        was.iter().map(|it| effect::held(it.clone(), &self.tools)).collect()
                    }
                    _ => self.effects_of(&step, [&old, &new]),
                };
                let indices = effects.into_iter().map(|effect| self.intern(effect)).collect();
                self.transitions.insert(key, indices);
            }
            for &effect in &self.transitions[&key] {
                self.effects[effect].1.insert(index);
            }
            felt.extend((!key.1 && !self.transitions[&key].is_empty()).then_some(address));
        }
        self.steps.add((index, case), &before, [&old, &new], felt.into_iter());
        if !new.desire.holds.kinds.contains_key(&Kind::Builtin) {
            self.note_knowledge(index, [&old, &new]);
        }
    }

    /// Namespaces of learnings and wiki pages deliver nothing, and decide what recall finds.
    fn note_knowledge(&mut self, index: usize, sides: [&Received<'a>; 2]) {
        let [was, is] = sides.map(|side| {
            let all = side.selection.namespaces.iter();
            BTreeSet::from_iter(all.filter(|it| matches!(it.0, Axis::Learnings | Axis::Wiki)))
        });
        for namespace @ (axis, name) in was.symmetric_difference(&is) {
            let folder = if *axis == Axis::Wiki { "teamwiki" } else { "learnings" };
            let address = Address::new(Kind::Knowledge, &format!("{folder}/{name}"));
            let (change, when) = match is.contains(namespace) {
                true => (TeamChange::new(address, Action::Create, Reason::New), "now"),
                false => {
                    (TeamChange::new(address, Action::Delete, Reason::NotDelivered), "no longer")
                }
            };
            let detail = Some(format!("recall {when} searches this namespace"));
            let effect = self.intern(Effect::of(TeamChange { detail, ..change }, Vec::new()));
            self.effects[effect].1.insert(index);
        }
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.effects.is_empty()
    }

    /// Adds a change that belongs to no audience.
    pub(super) fn add_for_everyone(&mut self, effect: Effect<'a>) {
        self.effects.push((effect, (0..self.cases.all.len()).collect()));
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
        let mut effects = effect::between(step, sides[0].side, cause, &self.tools);
        effects.iter_mut().for_each(|effect| context::weigh(effect, &self.tools.loadings));
        effects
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
            if self.cases.all[index].is_taken && !known {
                self.errors.push(problem.clone());
            }
            // Any two roles may be chosen together, and most never are.
            if !before.contains(address) && !matches!(self.cases.all[index].who, Who::Mix(_)) {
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
        for (effect, _) in self.effects.iter_mut().filter(|it| it.0.change.resource.is_recall()) {
            let cause = effect.change.detail.take().map(|cause| cause + "; ").unwrap_or_default();
            effect.change.detail = Some(cause + "only for members who turn recall on");
            effect.change.context_tokens = 0;
            effect.tokens.clear();
        }
    }

    /// `whole` is the head with all its resources.
    pub(super) fn finish(self, [base, head]: [&Side<'a>; 2], whole: &Team, plan: &mut TeamPlan) {
        plan.problems.extend(self.errors.iter().cloned());
        if !plan.incomplete() {
            plan.context =
                context::sizes(&self.effects, self.cases.all, whole, &self.tools.loadings);
            plan.unreached = self.unreached(base, head);
        }
        for (problem, address, cases) in self.clashes.into_values() {
            let others = problem.message.split_once(" at ").map_or("", |(_, rest)| rest);
            let others = others.trim_end_matches(", and both are active");
            let (source, kinds) = (&problem.source, address.kind().plural());
            let message = format!(
                "is defined at `{source}` and `{others}`, so their {kinds} stay as they are"
            );
            let (resource, reach) = (Some(address), self.cases.reach(&cases));
            let risk = Risk::new(RiskKind::Clash, message);
            plan.risks.push(Risk { resource, action: Action::Hold, reach, ..risk });
        }

        // Thousands of changes have only a few sets of cases between them.
        let sets = self.effects.iter().map(|(_, cases)| cases).chain(self.steps.cases()).unique();
        let reaches: HashMap<CaseSet, _> =
            sets.map(|it| (it.clone(), self.cases.reach(it))).collect();
        let is_felt = reaches.values().any(|reach| reach.people > Some(0));
        let felt = reaches.iter().filter(|(_, reach)| !is_felt || reach.people > Some(0));
        plan.affected = self.cases.reach(&felt.flat_map(|(cases, _)| cases).copied().collect());
        let removals = self.effects.iter().filter(|it| it.0.change.action == Action::Delete);
        let losing = self.cases.reach(&removals.flat_map(|(_, cases)| cases).copied().collect());
        plan.losing = Some(losing).filter(|it| *it != Default::default() && !it.is_vacant());
        self.steps.finish(self.cases, plan);

        let mut effects = Vec::new();
        for (mut effect, cases) in self.effects {
            effect.change.reach = reaches[&cases].clone();
            effects.extend((effect.change.reach != Default::default()).then_some(effect));
        }
        effects.sort_by_key(|effect| (effect.change.resource.clone(), effect.change.action));
        renames::find(&mut effects);
        let is_loss =
            |it: &Effect<'_>| it.change.action == Action::Delete && it.change.renamed_to.is_none();
        plan.losing.take_if(|_| !effects.iter().any(is_loss));
        for Effect { change, risks, .. } in effects {
            plan.risks
                .extend(risks.into_iter().map(|it| Risk { reach: change.reach.clone(), ..it }));
            plan.changes.push(change);
        }
        plan.risks = std::mem::take(&mut plan.risks).into_iter().unique().collect();
        let key = |n: &Notice| (n.resource.clone(), n.message.clone(), n.tools.clone());
        plan.notices = self.notices.into_iter().sorted_by_cached_key(key).dedup().collect();
        plan.notices.extend(self.cases.all.iter().filter_map(AudienceCase::move_notice));
    }

    /// What the change adds, edits or cuts off, and no one receives.
    fn unreached(&self, base: &Side<'a>, head: &Side<'a>) -> Vec<Unreached> {
        if self.cases.all.iter().any(|case| case.who == Who::Asked) {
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
