//! Holds a branch's changes in single-repo mode: without approval they may only tighten.
//!
//! Until the member agrees, the default branch's version stands in, and what that lacks is held.
//! The default branch is read only when the checkout differs from what was last let through.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use teamai_schemas::{Address, Body, Kind, Resource, Team};

use super::consent::Consent;
use crate::graph::{Graph, Selection, tighten};
use crate::install::{
    Baseline, LAST, OWN, digest, is_known, restrain_settings, settings_address, settings_version,
};
use crate::repo::Store;

/// The version of a guard that the checkout lacks.
const ABSENT: &str = "absent";

/// The resources that can run, loosen or redirect anything, each with its version.
fn powers<'a>(selection: &Selection<'a>) -> BTreeMap<&'a Address, (String, Vec<&'a Resource>)> {
    let mut all: BTreeMap<_, (String, Vec<_>)> = BTreeMap::new();
    for resource in selection.delivered().filter(|it| !it.is_built_in()) {
        if let Some(power) = tighten::power(selection.team, resource) {
            let (version, resources) = all.entry(&resource.address).or_default();
            *version = digest(&format!("{version}{power}"));
            resources.push(resource);
        }
    }
    all
}

impl<'a> Consent<'a> {
    pub(crate) fn baseline(&self, store: &'a Store) -> Baseline<'a> {
        Baseline::new(self.install, store, self.approved.state.clone())
    }

    pub(crate) fn adopt_state(&mut self, commit: String, selection: &Selection<'_>) {
        if self.install.config.is_single_repo() {
            self.approved.state = Some(commit);
            self.approved.set(&settings_address(), LAST, &settings_version(selection.team));
            for (address, (version, _)) in powers(selection) {
                self.approved.set(address, LAST, &version);
            }
        }
    }

    /// Asks about one difference, and says whether it may pass.
    fn ask(&mut self, base: &Baseline<'_>, address: &Address, version: &str, what: String) -> bool {
        let agrees = self.request_for(address).is_some_and(|request| request.overrules(base));
        // All of a team is new to one who joins it.
        if !agrees || base.revision().is_some() {
            self.list(address, what, !agrees);
        }
        if agrees {
            self.takes_branch = true;
            self.approved.set(address, OWN, version);
        } else if self.approved.get(address, LAST).is_none() {
            self.approved.set(address, LAST, "");
        }
        self.waits |= !agrees;
        agrees
    }

    /// The first step, since the settings decide what is selected.
    pub(crate) fn restrain_settings(&mut self, baseline: &Baseline<'_>, team: &mut Team) {
        if !self.install.config.is_single_repo() {
            return;
        }
        let (address, version) = (settings_address(), settings_version(team));
        self.is_first = self.approved.get(&address, LAST).is_none();
        // Everything is held, and the settings say nothing.
        if team.problems.iter().any(|it| it.is_error() && it.about == teamai_schemas::About::Team) {
            self.waits = true;
            return;
        }
        if !is_known(&self.approved, &address, &version)
            && let Some(base) = baseline.revision()
        {
            let written = (team.settings.clone(), team.builtins.clone(), team.scoring.clone());
            let keys = restrain_settings(team, &base.team).join(", ");
            let what =
                format!("this checkout's settings differ from {} in {keys}", baseline.name());
            if !keys.is_empty() && !self.ask(baseline, &address, &version, what) {
                return;
            }
            (team.settings, team.builtins, team.scoring) = written;
        }
        self.approved.set(&address, LAST, &version);
    }

    /// The second step. `commit` is the state of the checkout.
    pub(crate) fn restrain<'t>(
        &mut self,
        baseline: &'t Baseline<'_>,
        commit: &str,
        graph: &Graph<'t>,
        selection: &mut Selection<'t>,
    ) {
        if let Some(named) = &mut self.named {
            named.extend(Vec::from_iter(named.iter().flat_map(|it| graph.required_by(it))));
        }
        if !self.install.config.is_single_repo() {
            return;
        }
        let own = powers(selection);
        let mut addresses: BTreeSet<Address> = own.keys().copied().cloned().collect();
        addresses.extend(self.approved.with(LAST).filter(|it| tighten::may_guard(it)).cloned());
        let (install, machine) = (self.install, self.context.machine);
        let base = LazyCell::new(|| {
            let team = &baseline.revision()?.team;
            let selection = install.select(machine, &Graph::new(team), team);
            Some((team, powers(&selection), Vec::from_iter(selection.delivered())))
        });
        // A guard that never came here is news of the default branch, which a merge will bring.
        if let Some((_, powers, _)) = self.is_first.then(|| base.as_ref()).flatten() {
            addresses.extend(powers.keys().copied().filter(|it| tighten::may_guard(it)).cloned());
        }
        let version = |address: &Address| own.get(address).map_or(ABSENT, |it| it.0.as_str());
        let (known, new): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|it| is_known(&self.approved, it, version(it)));
        let base = if new.is_empty() { None } else { base.as_ref() };
        known.iter().for_each(|address| self.approved.set(address, LAST, version(address)));

        let broken = crate::graph::unreadable(selection, &|_| true);
        for address in new {
            let ours = own.get(&address).map_or(&[][..], |it| &it.1);
            let theirs = base.and_then(|(_, powers, _)| powers.get(&address));
            let same = theirs.is_some_and(|it| it.0 == version(&address));
            if broken.of(&address).is_some() {
                self.waits = true;
                continue;
            }
            let all = base.iter().flat_map(|(.., all)| all).filter(|it| it.address == address);
            let theirs: Vec<&Resource> = if same { Vec::new() } else { all.copied().collect() };
            let what = || match (ours, &theirs[..]) {
                ([], _) => format!("this checkout drops it, and {} has it", baseline.name()),
                ([first, ..], []) => format!("only this checkout has it{}", tighten::about(first)),
                ([first, ..], _) => format!("this checkout changes it{}", tighten::about(first)),
            };
            if same
                || tighten::tightens(ours, &theirs)
                || self.ask(baseline, &address, version(&address), what())
            {
                self.approved.set(&address, LAST, version(&address));
            } else if let Some((team, ..)) = base.filter(|_| !theirs.is_empty()) {
                selection.replace(&address, team, theirs);
            } else if let (Some((team, ..)), Kind::Alias | Kind::Model) = (base, address.kind()) {
                // Other resources are made from these, so a hold would not keep them out.
                selection.replace(&address, team, Vec::new());
            } else {
                self.foreign.insert(address);
            }
        }
        let is_foreign = |name: &String| self.foreign.contains(&Address::new(Kind::Env, name));
        let filled_in = selection.delivered().filter(
            |it| matches!(&it.body, Body::Server(own) if own.transport.variables().iter().any(is_foreign)),
        );
        self.foreign.extend(Vec::from_iter(filled_in.map(|it| it.address.clone())));
        if !self.waits {
            self.approved.state = Some(commit.to_owned());
        }
    }
}
