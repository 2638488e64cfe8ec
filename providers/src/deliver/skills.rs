//! Chooses the fewest skill folders that reach every tool.

use std::path::PathBuf;

use crate::Facts;
use crate::layout::{AGENTS_SKILLS, Skills};

/// Every choice among this many folders is tried. Tools share three or four.
const MOST_SHARED: usize = 8;

/// A folder that gets a copy of each skill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkillFolder {
    pub path: PathBuf,
    /// The tools that count on this copy. Each counts on one.
    pub tools: Vec<&'static str>,
    /// The tools that count on another copy, and see this one too.
    pub also_seen_by: Vec<&'static str>,
}

/// Of equally few folders, it takes those that fewest tools see twice, then those that depend least
/// on one tool reading another's, and then each tool's own. A tool that reads one of the
/// `staying` folders counts on that.
pub(crate) fn choose(
    tools: &[(&'static str, &Skills)],
    staying: &[PathBuf],
    facts: &Facts<'_>,
) -> Vec<SkillFolder> {
    // Two names of one folder are one folder, under the first of them.
    let mut folders: Vec<(PathBuf, PathBuf)> = Vec::new();
    let mut number = |path: &PathBuf| {
        folders.iter().position(|(name, _)| name == path).unwrap_or_else(|| {
            let real = facts.files.real(path);
            folders.iter().position(|(_, other)| *other == real).unwrap_or_else(|| {
                folders.push((path.clone(), real));
                folders.len() - 1
            })
        })
    };
    let own: Vec<usize> = tools.iter().map(|(_, skills)| number(&skills.own)).collect();
    let neutral = number(&facts.under(AGENTS_SKILLS));
    let staying: Vec<usize> = staying.iter().map(&mut number).collect();
    // The folder of a tool that is not here must not be created for the sake of another.
    let reads: Vec<Vec<usize>> = (tools.iter().zip(&own))
        .map(|((_, skills), &first)| {
            let others = skills.also.iter().map(&mut number);
            let mut all = vec![first];
            let open = |f: &usize| *f == neutral || own.contains(f) || staying.contains(f);
            all.extend(others.filter(|f| *f != first && open(f)));
            all
        })
        .collect();
    let readers = |folder: &usize| reads.iter().filter(|read| read.contains(folder)).count();
    let shared: Vec<usize> =
        (0..folders.len()).filter(|f| readers(f) > 1).take(MOST_SHARED).collect();

    let with = |bits: u32| -> Vec<usize> {
        let on = |folder: &usize| {
            staying.contains(folder)
                || shared.iter().position(|f| f == folder).is_some_and(|at| bits >> at & 1 == 1)
        };
        let pick = |read: &Vec<usize>| {
            read.iter()
                .copied()
                .filter(on)
                .min_by_key(|f| (!staying.contains(f), *f != read[0], *f != neutral))
                .unwrap_or(read[0])
        };
        reads.iter().map(pick).collect()
    };
    let cost = |picks: &Vec<usize>| {
        let used: std::collections::BTreeSet<usize> = picks.iter().copied().collect();
        let twice =
            reads.iter().filter(|read| read.iter().filter(|f| used.contains(f)).count() > 1);
        let away = || picks.iter().zip(&own).filter(|(pick, own)| pick != own);
        (used.len(), twice.count(), away().filter(|(f, _)| **f != neutral).count(), away().count())
    };
    let picks = (0..1u32 << shared.len()).map(with).min_by_key(cost).unwrap_or_default();

    let folder = |(number, (path, _)): (usize, (PathBuf, PathBuf))| {
        let seeing = (0..tools.len()).filter(|&tool| reads[tool].contains(&number));
        let (counting, others): (Vec<usize>, Vec<usize>) =
            seeing.partition(|&t| picks[t] == number);
        let ids = |indices: Vec<usize>| indices.into_iter().map(|tool| tools[tool].0).collect();
        (!counting.is_empty()).then(|| SkillFolder {
            path,
            tools: ids(counting),
            also_seen_by: ids(others),
        })
    };
    folders.into_iter().enumerate().filter_map(folder).collect()
}
