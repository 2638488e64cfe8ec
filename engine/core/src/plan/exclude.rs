//! Keeps delivered files out of the project's git repo, by listing them in `.git/info/exclude`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use teamai_base::{Error, FileStat};
use teamai_documents::{Entry, Format};
use teamai_plans::{Claim, Content, Document, Place};
use teamai_providers::Support;

use super::context::PlanContext;
use super::judge::{Judge, ResourceFlags};
use super::observe::Observer;
use super::step::{Step, observe, pair};
use super::{guard, together};
use crate::ledger::{Ledger, Owner, Record};

/// The steps that bring the block in line with `steps`, or remove it if it is not `wanted`. With
/// them come those of the guards, which no setting turns off.
pub(crate) fn plan(
    context: &PlanContext<'_>,
    judge: &Judge<'_>,
    steps: &[Step],
    records: Vec<(Place, Record, Option<FileStat>)>,
    wanted: bool,
    observer: &mut Observer,
) -> Result<Vec<Step>, Error> {
    let ledger = judge.texts.ledger;
    let (guards, records): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|(place, ..)| guard::is_guard(place));
    let standing = Vec::from_iter(guards.iter().map(|(place, ..)| place));
    let wants = guard::wants(context, (ledger, judge.own), steps, &standing)?;
    let mut own = judged(judge, pair(wants, guards), observer)?;
    let all = || Vec::from_iter(steps.iter().chain(&own));
    let claim = if wanted { claim(context, ledger, judge.owners, &all())? } else { None };
    let want =
        claim.and_then(|claim| context.want(claim, &context.shared, &Arc::from([]), None).ok());
    own.extend(judged(judge, pair(want.into_iter().collect(), records), observer)?);
    Ok(own)
}

fn judged(
    judge: &Judge<'_>,
    mut own: Vec<Step>,
    observer: &mut Observer,
) -> Result<Vec<Step>, Error> {
    observe(&mut own, observer);
    for step in own.iter_mut().filter(|step| !step.is_settled()) {
        judge.judge(
            step,
            ResourceFlags { earlier_version: true, ours: true, ..ResourceFlags::default() },
            observer,
        )?;
    }
    together::constrain(&mut own, judge.texts.ledger, observer)?;
    Ok(own)
}

/// The block for what this plan leaves delivered, here and in the install's other checkouts, which
/// share the file. A file that the member had first is theirs to commit, and is not listed.
fn claim(
    context: &PlanContext<'_>,
    ledger: &Ledger,
    owners: &[Owner],
    steps: &[&Step],
) -> Result<Option<Claim>, Error> {
    let Some(git_dir) = context.install.workspace.as_ref().and_then(|w| w.git_dir.as_ref()) else {
        return Ok(None);
    };
    let checkouts: Vec<&Owner> = owners
        .iter()
        .filter(|h| h.install == context.local.install && h.id != context.local.id)
        // A worktree that was removed has no files left to hide.
        .filter(|h| {
            h.checkout.as_ref().is_none_or(|root| {
                root.exists() || root.parent().is_none_or(|parent| !parent.exists())
            })
        })
        .chain([&context.local])
        .collect();
    let ids: Vec<_> =
        checkouts.iter().filter(|owner| owner.checkout.is_some()).map(|owner| owner.id).collect();
    let planned: std::collections::HashSet<&Place> = steps.iter().map(|step| &step.place).collect();
    let stored = ledger.records(&ids)?;
    let unplanned = stored
        .iter()
        .filter(|(place, ..)| !planned.contains(place))
        .map(|(place, record, _)| (place, record));
    let outcomes = steps.iter().filter_map(|step| Some((&step.place, step.outcome()?)));

    let mut patterns = BTreeSet::new();
    for (place, record) in unplanned.chain(outcomes) {
        let root = checkouts
            .iter()
            .find(|owner| owner.id == record.owner)
            .and_then(|owner| owner.checkout.as_ref());
        if let Some(inside) = root.and_then(|root| place.path.strip_prefix(root).ok())
            && is_wholly_ours(place, record, ledger)?
        {
            patterns.insert(pattern(inside));
        }
    }
    let root: Arc<Path> = context.real_root(&git_dir.join("info").join("exclude").into());
    Ok((!patterns.is_empty()).then(|| Claim {
        resource: Support::GitExclude.address(),
        place: Place {
            path: root.to_path_buf(),
            entry: Some(Entry::Block("delivered".to_owned())),
        },
        content: Content::Entry {
            value: patterns.into_iter().collect::<String>().into(),
            document: Arc::new(Document::new(Format::Lines)),
        },
        root,
    }))
}

fn is_wholly_ours(place: &Place, record: &Record, ledger: &Ledger) -> Result<bool, Error> {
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
            if "\\*?[] ".contains(c) {
                line.push('\\');
            }
            line.push(c);
        }
    }
    line + "\n"
}
