//! Has git ignore each file that holds one of the member's values, in any repo that is or comes to
//! be around it. A `.gitignore` beside the file outranks all others, and moves with its folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_base::{Checkout, Result};
use teamai_documents::Entry;
use teamai_plans::Place;

use super::context::DesiredEntry;
use super::exclude::{block, pattern};
use super::judge::Judge;
use super::step::Step;
use crate::ledger::{Owner, OwnerId};
use crate::repo::{Git, would_commit};

/// Starts the name of a guard's block.
const NAME: &str = "secret ";
const IGNORE: &str = ".gitignore";

pub(crate) fn is_guard(place: &Place) -> bool {
    matches!(&place.entry, Some(Entry::Block(name)) if name.starts_with(NAME))
}

/// Whether git leaves the file alone now, and would if a repo were made around it.
pub(crate) fn is_guarded(file: &Path) -> bool {
    let line = pattern(Path::new(file.file_name().unwrap_or_default()));
    let is_listed = || {
        let lines = std::fs::read(file.with_file_name(IGNORE)).unwrap_or_default();
        String::from_utf8_lossy(&lines).lines().any(|it| it == line.trim_end())
    };
    !would_commit(file, false) && (repo_around(file).is_some() || is_listed())
}

fn repo_around(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).find(|root| root.join(".git").exists())
}

/// The places that can guard a file, each with the path that it lists: beside the file, and in the
/// repo around it.
fn places(file: &Path) -> impl Iterator<Item = (Place, &Path)> {
    let beside = file.file_name().map(|name| (file.with_file_name(IGNORE), Path::new(name)));
    let in_repo = std::iter::once(()).filter_map(move |()| {
        let root = repo_around(file)?;
        let list = Checkout::at(root)?.common.join("info").join("exclude");
        Some((teamai_base::real_path(&list), file.strip_prefix(root).ok()?))
    });
    beside.into_iter().chain(in_repo).map(|(path, listed)| {
        let name = format!("{NAME}{}", pattern(listed).trim_end());
        (Place { path, entry: Some(Entry::Block(name)) }, listed)
    })
}

/// Files that hold a value, each with its owner.
type Files = BTreeMap<PathBuf, OwnerId>;

/// The files that hold a value once `steps` are applied, as far as `steps` tell.
fn planned(steps: &[Step]) -> Files {
    let holding = steps.iter().filter_map(|step| {
        let record = step.outcome().filter(|record| record.holds_secret())?;
        Some((step.place.path.clone(), record.owner))
    });
    holding.collect()
}

/// The same, for the entries of the judge's owners that `steps` are not about.
fn unplanned(judge: &Judge<'_>, steps: &[Step]) -> Result<Files> {
    let mut records = judge.texts.ledger.records_with_values()?;
    records.retain(|(place, record)| {
        judge.own.contains(&record.owner) && steps.iter().all(|step| step.place != *place)
    });
    Ok(records.into_iter().map(|(place, record)| (place.path, record.owner)).collect())
}

/// A guard for each file that holds a value after `steps`. One that is `standing` keeps its place.
pub(crate) fn wants(
    judge: &Judge<'_>,
    steps: &[Step],
    standing: &[&Place],
) -> Result<Vec<DesiredEntry>> {
    let (context, ledger, mut files) = (judge.context, judge.texts.ledger, planned(steps));
    let is_needed = |guard: &Place, file| places(file).any(|(place, _)| place == *guard);
    if !standing.iter().all(|guard| files.keys().any(|file| is_needed(guard, file))) {
        files.extend(unplanned(judge, steps)?);
    }
    let mut wants = Vec::new();
    for (file, owner) in &files {
        let folder = file.parent().unwrap_or(file);
        // A repo's own `.gitignore` is not teamai's to write.
        let is_the_repos = || {
            repo_around(file).is_some_and(|root| {
                root == folder
                    || folder.join(IGNORE).is_symlink()
                    || Git::in_folder(folder).ls_files(&["--error-unmatch", IGNORE]).is_ok()
            })
        };
        let kept = places(file).find(|(place, _)| standing.contains(&place));
        let chosen = kept.or_else(|| places(file).nth(is_the_repos().into()));
        // Git follows no link to a `.gitignore`.
        let Some((place, listed)) = chosen.filter(|(it, _)| !it.path.is_symlink()) else {
            continue;
        };
        // A run that is killed may leave the file's next version beside it.
        let staged = pattern(listed.parent().unwrap_or(listed));
        let mut lines = format!("{}{}/.teamai-*.tmp\n", pattern(listed), staged.trim_end());
        let is_in_project = context.local.checkout.as_ref().zip(folder.parent());
        if is_in_project.is_some_and(|(root, above)| above.starts_with(root))
            && place.path.ends_with(IGNORE)
            && (!place.path.exists() || ledger.marks(&place.path)?.created_file())
        {
            lines += "/.gitignore\n";
        }
        let owner = Owner { id: *owner, ..context.local.clone() };
        wants.extend(context.want(block(place, lines), &owner, &Arc::from([]), None));
    }
    Ok(wants)
}

/// For an undo: a guard stays for as long as its file holds a value.
pub(crate) fn keep_needed(judge: &Judge<'_>, steps: &mut [Step]) -> Result<()> {
    let mut files = planned(steps);
    files.extend(unplanned(judge, steps)?);
    for step in steps.iter_mut().filter(|step| step.deletes()) {
        if files.keys().flat_map(|file| places(file)).any(|(place, _)| place == step.place) {
            step.stay(None);
        }
    }
    Ok(())
}
