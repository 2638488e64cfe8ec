//! Chooses the fewest skill folders that reach every tool.

use std::path::PathBuf;

use itertools::Itertools;

use super::Served;
use crate::Facts;
use crate::layout::AGENTS_SKILLS;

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
pub(super) fn choose(tools: &[Served], staying: &[PathBuf], facts: &Facts<'_>) -> Vec<SkillFolder> {
    let tools = tools.iter().filter_map(|(tool, own)| Some((tool.id, own.skills.as_ref().ok()?)));
    let tools = tools.collect_vec();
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
    let is_open = |f: &usize| *f == neutral || own.contains(f) || staying.contains(f);
    let mut reads: Vec<Vec<usize>> = Vec::new();
    for ((_, skills), &first) in tools.iter().zip(&own) {
        let others = skills.also.iter().map(&mut number).filter(|f| *f != first && is_open(f));
        reads.push([first].into_iter().chain(others).collect());
    }
    let readers = |folder: &usize| reads.iter().filter(|read| read.contains(folder)).count();
    let shared = (0..folders.len()).filter(|f| readers(f) > 1).take(MOST_SHARED).collect_vec();

    // The folder that each tool counts on, if those of `shared` are used whose bit is set.
    let with = |bits: u32| -> Vec<usize> {
        let place = |folder: &usize| shared.iter().position(|f| f == folder);
        let on = |f: &usize| staying.contains(f) || place(f).is_some_and(|at| bits >> at & 1 == 1);
        let pick = |read: &Vec<usize>| {
            let rank = |f: &usize| (!staying.contains(f), *f != read[0], *f != neutral);
            read.iter().copied().filter(on).min_by_key(rank).unwrap_or(read[0])
        };
        reads.iter().map(pick).collect()
    };
    let cost = |picks: &Vec<usize>| {
        let twice = |read: &&Vec<usize>| read.iter().filter(|f| picks.contains(f)).count() > 1;
        let away = || picks.iter().zip(&own).filter(|(pick, own)| pick != own);
        let (used, borrowed) = (picks.iter().unique(), away().filter(|(f, _)| **f != neutral));
        (used.count(), reads.iter().filter(twice).count(), borrowed.count(), away().count())
    };
    let picks = &(0..1u32 << shared.len()).map(with).min_by_key(cost).unwrap_or_default();

    let folder = |(number, (path, _)): (usize, (PathBuf, PathBuf))| {
        let seeing = || (0..tools.len()).filter(|&tool| reads[tool].contains(&number));
        let ids = |counts| seeing().filter(move |&at| counts == (picks[at] == number));
        let [tools, also_seen_by] = [true, false].map(|it| ids(it).map(|at| tools[at].0).collect());
        SkillFolder { path, tools, also_seen_by }
    };
    folders.into_iter().enumerate().map(folder).filter(|it| !it.tools.is_empty()).collect()
}
