//! Clears teamai's content out of places where it no longer belongs. Nothing there has a record, so
//! the evidence is the content: it must be the team's, of now or of an earlier commit.

use std::collections::{BTreeSet, HashSet};

use teamai_base::Result;
use teamai_plans::Fingerprint;
use teamai_schemas::{Address, Kind};

use super::context::{DesiredEntry, Retired};
use super::history::earlier_wants;
use super::judge::Judge;
use super::observe::Observer;
use super::step::{Step, observe};
use crate::ledger::Search;
use crate::repo::Store;

/// Adds a step for each retired copy that is teamai's. Returns what to remember of a search of the
/// history that found nothing, so that the next plan need not repeat it.
pub(crate) fn gather(
    judge: &Judge<'_>,
    store: &Store,
    commit: &str,
    retired: Retired,
    steps: &mut Vec<Step>,
) -> Result<Option<Search>> {
    let Retired { mut found, forms } = retired;
    let ours = add_matches(forms, steps);
    found.retain(|(resource, _)| !ours.contains(resource));
    if found.is_empty() {
        return Ok(None);
    }
    let mut listing = Vec::new();
    for (resource, path) in &found {
        listing.extend(resource.to_string().bytes());
        listing.extend(Fingerprint::of_bytes(&std::fs::read(path).unwrap_or_default()).0);
    }
    let search = (Address::new(Kind::Builtin, "retired"), Fingerprint::of_bytes(&listing));
    let seen = judge.texts.ledger.searched(judge.context.local.id, &search)?;
    if seen.as_deref() == Some(commit) {
        return Ok(None);
    }
    let resources = found.into_iter().map(|(resource, _)| resource).collect();
    let earlier = earlier_wants(judge.context, store, &resources, commit, seen.as_deref())?;
    Ok(add_matches(earlier.retired.forms, steps).is_empty().then_some(search))
}

/// Returns the resources of which a form was found.
fn add_matches(forms: Vec<DesiredEntry>, steps: &mut Vec<Step>) -> BTreeSet<Address> {
    let mut old = Vec::from_iter(forms.into_iter().map(|it| Step::inferred(it.place, it.record)));
    observe(&mut old, &mut Observer::default());
    old.retain(|step| step.finds(step.subject()));
    if old.is_empty() {
        return BTreeSet::new();
    }
    let ours = old.iter().map(|step| step.resource().clone()).collect();
    let mut places: HashSet<_> = steps.iter().map(|step| step.place.clone()).collect();
    steps.extend(old.into_iter().filter(|step| places.insert(step.place.clone())));
    ours
}
