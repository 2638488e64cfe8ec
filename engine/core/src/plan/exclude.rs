//! Keeps delivered files out of the project's git repo, by listing them in `.git/info/exclude`.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use teamai_base::Result;
use teamai_documents::{Entry, Format};
use teamai_plans::{Claim, Content, Document, Place};
use teamai_providers::Support;

use super::judge::{Judge, ResourceFlags};
use super::observe::Observer;
use super::step::{Step, observe, pair};
use super::{guard, together};
use crate::ledger::{Ledger, Record, Records};

/// The steps that bring the block in line with `steps`, or remove it if it is not `wanted`. With
/// them come those of the guards, which no setting turns off.
pub(crate) fn plan(
    judge: &Judge<'_>,
    steps: &[Step],
    records: Records,
    wanted: bool,
    observer: &mut Observer,
) -> Result<Vec<Step>> {
    let context = judge.context;
    let (guards, records): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|(place, ..)| guard::is_guard(place));
    let standing = Vec::from_iter(guards.iter().map(|(place, ..)| place));
    let wants = guard::wants(judge, steps, &standing)?;
    let mut own = judged(judge, pair(wants, guards), observer)?;
    let all = || Vec::from_iter(steps.iter().chain(&own));
    let claim = if wanted { claim(judge, &all())? } else { None };
    let want =
        claim.and_then(|claim| context.want(claim, &context.shared, &Arc::from([]), None).ok());
    own.extend(judged(judge, pair(want.into_iter().collect(), records), observer)?);
    Ok(own)
}

fn judged(judge: &Judge<'_>, mut own: Vec<Step>, observer: &mut Observer) -> Result<Vec<Step>> {
    observe(&mut own, observer);
    let flags = ResourceFlags { earlier_version: true, ours: true, ..ResourceFlags::default() };
    for step in own.iter_mut().filter(|step| !step.is_settled()) {
        judge.judge(step, flags, observer)?;
    }
    together::constrain(&mut own, judge.texts.ledger, observer)?;
    Ok(own)
}

/// The block for what this plan leaves delivered, here and in the install's other checkouts, which
/// share the file. A file that the member had first is theirs to commit, and is not listed.
fn claim(judge: &Judge<'_>, steps: &[&Step]) -> Result<Option<Claim>> {
    let (context, ledger) = (judge.context, judge.texts.ledger);
    let Some(git_dir) = context.install.workspace.as_ref().and_then(|w| w.git_dir.as_ref()) else {
        return Ok(None);
    };
    // A worktree that was removed has no files left to hide.
    let others = context.owners.iter().filter(|it| {
        it.install == context.local.install && it.id != context.local.id && !it.is_gone()
    });
    let checkouts = others.chain([&context.local]);
    let checkouts = Vec::from_iter(checkouts.filter_map(|it| Some((it.id, it.checkout.as_ref()?))));
    let planned: HashSet<&Place> = steps.iter().map(|step| &step.place).collect();
    let stored = ledger.records(&Vec::from_iter(checkouts.iter().map(|(id, _)| *id)))?;
    let unplanned = stored.iter().filter(|(place, ..)| !planned.contains(place));
    let unplanned = unplanned.map(|(place, record, _)| (place, record));
    let outcomes = steps.iter().filter_map(|step| Some((&step.place, step.outcome()?)));

    let mut patterns = BTreeSet::new();
    for (place, record) in unplanned.chain(outcomes) {
        if let Some((_, root)) = checkouts.iter().find(|(id, _)| *id == record.owner)
            && let Ok(inside) = place.path.strip_prefix(root)
            && is_wholly_ours(place, record, ledger)?
        {
            patterns.insert(pattern(inside));
        }
    }
    let path = context.real_root(&git_dir.join("info").join("exclude").into()).to_path_buf();
    let place = Place { path, entry: Some(Entry::Block("delivered".to_owned())) };
    Ok((!patterns.is_empty()).then(|| block(place, patterns.into_iter().collect())))
}

/// A claim on a block of patterns in one of git's ignore files.
pub(super) fn block(place: Place, lines: String) -> Claim {
    let document = Arc::new(Document::new(Format::Lines));
    let content = Content::Entry { value: lines.into(), document };
    let root = place.path.as_path().into();
    Claim { resource: Support::GitExclude.address(), root, place, content }
}

fn is_wholly_ours(place: &Place, record: &Record, ledger: &Ledger) -> Result<bool> {
    Ok(match place.entry {
        None => !record.members_first,
        Some(_) => !place.path.exists() || ledger.marks(&place.path)?.created_file(),
    })
}

/// A line that matches this one path and nothing else.
pub(crate) fn pattern(path: &Path) -> String {
    let mut line = String::new();
    for part in path {
        line.push('/');
        for c in part.to_string_lossy().chars() {
            line.extend("\\*?[] ".contains(c).then_some('\\'));
            line.push(c);
        }
    }
    line + "\n"
}
