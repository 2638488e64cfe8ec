//! How items relate: as they declare, as they link, and as a rule's globs meet a wiki's sources.

use std::collections::{BTreeSet, HashMap};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rusqlite::{Connection, params};
use teamai_knowledge::KnowledgeKind;

use crate::store::ItemRow;

const SUPERSEDES: &str = "SUPERSEDES";
/// The most telling first.
const NAMES: [&str; 4] = [SUPERSEDES, "CONFLICTS_WITH", "MAPS_TO", "REFERENCES"];
const MOST_SHOWN: usize = 5;
/// A superseded item scores at most this share of its successor.
const OUTDATED: f32 = 0.8;

/// Both ends are items of the index, so the member can see them.
pub(crate) fn store(db: &Connection, entries: &[ItemRow]) -> rusqlite::Result<()> {
    db.execute("DELETE FROM relations", [])?;
    let mut insert = db.prepare("INSERT OR IGNORE INTO relations VALUES (?, ?, ?)")?;
    for (source, name, target) in declared(entries).into_iter().chain(mapped(entries)) {
        insert.execute(params![source, name, target])?;
    }
    Ok(())
}

fn declared(entries: &[ItemRow]) -> Vec<(u32, &str, u32)> {
    let mut numbers = HashMap::new();
    for ItemRow { number, entry, .. } in entries {
        let stem = entry.path.strip_suffix("/SKILL.md").or(entry.path.strip_suffix(".md"));
        numbers.insert((entry.inherited, stem.unwrap_or(&entry.path).to_owned()), *number);
        if entry.shelf == KnowledgeKind::Skills {
            numbers.insert((entry.inherited, format!("skills/{}", entry.id)), *number);
        }
    }
    let mut relations: Vec<(u32, &str, u32)> = Vec::new();
    for ItemRow { number, entry, .. } in entries {
        let start = relations.len();
        for (name, target) in &entry.related {
            // A workspace's item stands in for the inherited one that it hides.
            let find = |inherited| numbers.get(&(inherited, target.clone())).copied();
            let target = find(entry.inherited).or_else(|| find(false));
            // A link to what it supersedes adds nothing.
            let is_new =
                |to: &u32| name != NAMES[3] || relations[start..].iter().all(|r| r.2 != *to);
            if let Some(target) = target.filter(|to| to != number && is_new(to)) {
                relations.push((*number, name, target));
            }
        }
    }
    relations
}

/// A glob maps its rule to the pages about the files that it matches. One that matches in two
/// codebases, as `**/*.ts` may, says nothing.
fn mapped(entries: &[ItemRow]) -> Vec<(u32, &'static str, u32)> {
    let (mut builder, mut globs) = (GlobSetBuilder::new(), Vec::new());
    let rules = entries.iter().filter(|kept| kept.entry.shelf == KnowledgeKind::Rules);
    for (rule, text) in rules.flat_map(|rule| rule.entry.globs.iter().map(move |glob| (rule, glob)))
    {
        let text = text.trim_start_matches("./").trim_start_matches('/');
        let text = if text.ends_with('/') { format!("{text}**") } else { text.to_owned() };
        if let Ok(glob) = GlobBuilder::new(&text).literal_separator(true).build() {
            builder.add(glob);
            globs.push((rule, text, BTreeSet::new()));
        }
    }
    let mut pages = entries.iter().filter(|page| !page.entry.sources.is_empty()).peekable();
    let set = pages.peek().and_then(|_| builder.build().ok()).unwrap_or_else(GlobSet::empty);
    for page in pages {
        let Some((slug, _)) = page.entry.in_codebase() else { continue };
        for source in page.entry.sources.iter().map(|source| source.trim_start_matches("./")) {
            let mut matches = set.matches(source);
            if source.ends_with('/') {
                // A folder holds what a glob names inside it.
                matches.extend((0..globs.len()).filter(|&at| globs[at].1.starts_with(source)));
            }
            for at in matches {
                if globs[at].0.entry.inherited == page.entry.inherited {
                    globs[at].2.insert((slug, page.number));
                }
            }
        }
    }
    globs.retain(|(.., pages)| pages.first().map(|page| page.0) == pages.last().map(|page| page.0));
    let relations = globs.into_iter().flat_map(|(rule, _, pages)| {
        pages.into_iter().map(|(_, page)| (rule.number, "MAPS_TO", page))
    });
    relations.collect()
}

/// An item's relations from either end: the name, whether it starts here, and the other item.
pub(crate) fn of(db: &Connection, number: u32) -> rusqlite::Result<Vec<(String, bool, u32)>> {
    let mut query = db.prepare_cached(
        "SELECT name, 1, target FROM relations WHERE source = ?1
         UNION ALL SELECT name, 0, source FROM relations WHERE target = ?1",
    )?;
    let rows = query.query_map([number], |row| row.try_into())?;
    let mut relations: Vec<(String, bool, u32)> = rows.collect::<Result<_, _>>()?;
    relations.sort_by_key(|(name, outgoing, other)| {
        (NAMES.iter().position(|known| known == name), !outgoing, *other)
    });
    relations.truncate(MOST_SHOWN);
    Ok(relations)
}

/// A successor answers whatever the item that it replaces does, and ranks above it. `slot` finds
/// an item in `scores`. Items that supersede each other in a ring are left level.
pub(crate) fn supersede(
    db: &Connection,
    scores: &mut [f32],
    slot: &dyn Fn(u32) -> Option<usize>,
) -> rusqlite::Result<()> {
    let (mut graph, mut nodes) = (DiGraph::<usize, ()>::new(), HashMap::new());
    let mut query = db.prepare("SELECT source, target FROM relations WHERE name = ?")?;
    for ends in query.query_map([SUPERSEDES], |row| Ok([row.get(0)?, row.get(1)?]))? {
        if let [Some(new), Some(old)] = ends?.map(slot) {
            let [new, old] =
                [new, old].map(|at| *nodes.entry(at).or_insert_with(|| graph.add_node(at)));
            graph.add_edge(new, old, ());
        }
    }
    // The oldest come first.
    let rings = kosaraju_scc(&graph);
    let older = |ring: &[NodeIndex]| -> Vec<usize> {
        let targets = ring.iter().flat_map(|node| graph.neighbors(*node));
        targets.filter(|old| !ring.contains(old)).map(|old| graph[old]).collect()
    };
    for ring in &rings {
        let best = older(ring).into_iter().map(|old| scores[old]).fold(0.0, f32::max);
        ring.iter().for_each(|new| scores[graph[*new]] = scores[graph[*new]].max(best));
    }
    for ring in rings.iter().rev() {
        let least = ring.iter().map(|new| scores[graph[*new]]).fold(f32::MAX, f32::min);
        older(ring).into_iter().for_each(|old| scores[old] = scores[old].min(least * OUTDATED));
    }
    Ok(())
}
