//! Scores items for a query: BM25 over three fields, then votes, then what supersedes what.

use std::path::Path;

use rusqlite::Connection;
use teamai_knowledge::KnowledgeKind;

use crate::hit::{self, Hit, SearchResults};
use crate::postings::{self, Counts};
use crate::query::{Query, QueryPart};
use crate::relations;
use crate::store::{ItemRow, Result, state};
use crate::words::PieceKind::{Character, Pair, Whole, Word};

/// The score from which a hit is likely to be about the query.
pub const THRESHOLD: f32 = 2.0;

/// BM25's usual constants: how fast repeats stop counting, and how much length is held against a text.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What a word counts for in a title and in tags, beside one in the body.
const TITLE: f32 = 3.0;
const TAGS: f32 = 2.0;
/// Votes move a score by less than this share, so they settle near ties and never outweigh a topic.
const VOTES: f32 = 0.3;
/// The number of votes that gives half of that.
const HALF_VOTES: f32 = 3.0;

/// What to search for, and among which items.
#[derive(Clone, Debug)]
pub struct Search {
    /// Plain text. Nothing in it is an operator.
    pub query: String,
    pub limit: usize,
    /// Empty for all of them. [`KnowledgeKind::Docs`] includes the wiki.
    pub kinds: Vec<KnowledgeKind>,
    pub depth: Depth,
}

/// Which wiki pages are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Only `router.md`.
    Route,
    /// Each codebase's overview, modules and docs.
    Context,
    Lookup,
}

/// Each sort of item that a search can leave out. The census holds an index into this.
const SORTS: [(KnowledgeKind, Option<Depth>); 7] = [
    (KnowledgeKind::Skills, None),
    (KnowledgeKind::Learnings, None),
    (KnowledgeKind::Docs, None),
    (KnowledgeKind::Rules, None),
    (KnowledgeKind::Wiki, Some(Depth::Route)),
    (KnowledgeKind::Wiki, Some(Depth::Context)),
    (KnowledgeKind::Wiki, Some(Depth::Lookup)),
];

/// Every item's number, length and sort, packed so that a search reads them at once.
pub(crate) fn census(entries: &[ItemRow]) -> Vec<u8> {
    let packed = entries.iter().flat_map(|ItemRow { number, length, entry }| {
        let depth = match entry.in_codebase().map(|(_, page)| page.split('/').next()) {
            _ if entry.shelf != KnowledgeKind::Wiki => None,
            Some(Some("overview.md" | "modules" | "docs")) => Some(Depth::Context),
            _ if entry.id == "router" => Some(Depth::Route),
            _ => Some(Depth::Lookup),
        };
        let sort = SORTS.iter().position(|sort| *sort == (entry.shelf, depth));
        [*number, *length, sort.unwrap_or_default() as u32]
    });
    packed.flat_map(u32::to_le_bytes).collect()
}

/// What a search needs to know of every item.
struct ItemStats {
    /// Ascending. An item's place here is its slot in every other list.
    numbers: Vec<u32>,
    /// What one word of its body counts for.
    shares: Vec<f32>,
    searched: Vec<bool>,
}

impl ItemStats {
    fn read(db: &Connection, search: &Search) -> rusqlite::Result<Self> {
        let bytes: Vec<u8> = state(db, "census")?.unwrap_or_default();
        let items = bytes.as_chunks::<4>().0.as_chunks::<3>().0;
        let items = || items.iter().map(|item| item.map(u32::from_le_bytes));
        let usual = items().map(|[_, length, _]| length as f32).sum::<f32>() / items().len() as f32;
        let searched = SORTS.map(|(shelf, depth)| {
            let chosen = |one: &KnowledgeKind| {
                *one == shelf || (*one, shelf) == (KnowledgeKind::Docs, KnowledgeKind::Wiki)
            };
            (search.kinds.is_empty() || search.kinds.iter().any(chosen))
                && depth.is_none_or(|depth| [depth, Depth::Lookup].contains(&search.depth))
        });
        let share = |[_, length, _]: [u32; 3]| 1.0 / (1.0 - B + B * length as f32 / usual.max(1.0));
        let is_searched = |[.., sort]: [u32; 3]| searched.get(sort as usize) == Some(&true);
        Ok(Self {
            numbers: items().map(|[number, ..]| number).collect(),
            shares: items().map(share).collect(),
            searched: items().map(is_searched).collect(),
        })
    }

    fn slot(&self, number: u32) -> Option<usize> {
        // Until an item is replaced, numbers have no gaps.
        let likely = number.wrapping_sub(*self.numbers.first()?) as usize;
        let is_there = self.numbers.get(likely) == Some(&number);
        if is_there { Some(likely) } else { self.numbers.binary_search(&number).ok() }
    }

    /// How much it tells that an item holds a term which this many do.
    fn rarity(&self, holders: usize) -> f32 {
        let (all, holders) = (self.numbers.len(), holders.clamp(1, self.numbers.len().max(1)));
        (1.0 + (all as f32 - holders as f32 + 0.5) / (holders as f32 + 0.5)).ln()
    }

    /// From 0 towards 1.
    fn strength(&self, slot: usize, counts: Counts) -> f32 {
        let [title, tags, body] = counts.map(f32::from);
        let count = TITLE * title + TAGS * tags + self.shares[slot] * body;
        count / (count + K1)
    }
}

/// Each item's score for one part of the query, and the score that none can reach.
fn score(db: &Connection, census: &ItemStats, part: &QueryPart) -> Result<(Vec<f32>, f32)> {
    let (mut scores, mut ceiling) = (vec![0.0f32; census.numbers.len()], None);
    for form in &part.forms {
        let in_slot = |(number, counts)| Some((census.slot(number)?, counts));
        let found = postings::scan(db, &form.term, form.longer)?;
        let holders: Vec<_> = found.into_iter().filter_map(in_slot).collect();
        if holders.is_empty() {
            continue;
        }
        // A rare stand-in tells no more than the word itself would.
        let own = census.rarity(holders.len());
        let rarity = own.min(*ceiling.get_or_insert(own));
        for (slot, counts) in holders {
            let score = part.weight * form.worth * rarity * census.strength(slot, counts);
            scores[slot] = scores[slot].max(score);
        }
    }
    // Most pairs of a sentence straddle two words, so one that nothing holds is not missed.
    let is_missed = if part.role == Word { 1.0 } else { 0.25 };
    Ok((scores, part.weight * ceiling.unwrap_or(is_missed * census.rarity(1))))
}

pub(crate) fn search(db: &Connection, folder: &Path, search: &Search) -> Result<SearchResults> {
    let (census, query) = (ItemStats::read(db, search)?, Query::read(db, &search.query)?);
    let by_part = query.parts.iter().map(|part| score(db, &census, part));
    let by_part: Vec<(Vec<f32>, f32)> = by_part.collect::<Result<_, _>>()?;
    let ceiling: f32 = by_part.iter().map(|(_, ceiling)| ceiling).sum();
    let parts = || query.parts.iter().zip(by_part.iter().map(|(scores, _)| scores));

    // Out of ten, so that one threshold serves a knowledge base of any size.
    let total = |slot: usize| {
        // A shared character is not yet a shared word.
        let matches = parts().any(|(part, of)| part.role != Character && of[slot] > 0.0);
        if matches { 10.0 * parts().map(|(_, of)| of[slot]).sum::<f32>() / ceiling } else { 0.0 }
    };
    let mut scores: Vec<f32> = (0..census.numbers.len()).map(total).collect();
    let mut votes = vec![0i64; scores.len()];
    let mut counted = db.prepare("SELECT number, count FROM votes")?;
    for row in counted.query_map([], |row| <(u32, i64)>::try_from(row))? {
        let (number, count) = row?;
        if let Some(slot) = census.slot(number) {
            votes[slot] = count;
            scores[slot] *= 1.0 + VOTES * count as f32 / ((count as f32).abs() + HALF_VOTES);
        }
    }
    relations::supersede(db, &mut scores, &|number| census.slot(number))?;

    let mut slots: Vec<usize> = (0..scores.len()).collect();
    slots.retain(|&slot| scores[slot] > 0.0 && census.searched[slot]);
    let matching = slots.len();
    tracing::debug!(terms = query.parts.len(), matching, "search");
    let order = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(b.cmp(a));
    if matching > search.limit {
        slots.select_nth_unstable_by(search.limit, order);
        slots.truncate(search.limit);
    }
    slots.sort_unstable_by(order);

    let hits = slots.into_iter().map(|slot| {
        let holds = |word: usize| {
            let own = parts().filter(|(part, _)| part.word == word);
            let roles = Vec::from_iter(own.map(|(part, of)| (part.role, of[slot] > 0.0)));
            let held = |role| roles.iter().filter(|it| **it == (role, true)).count();
            let all = roles.iter().filter(|it| matches!(it.0, Word | Pair)).count();
            held(Whole) > 0 || held(Word) + 2 * held(Pair) >= all.max(1)
        };
        let words = |held: bool| {
            let words = query.words.iter().enumerate().filter(|(at, _)| holds(*at) == held);
            words.map(|(_, word)| word.clone()).collect()
        };
        let (matched, missing) = (words(true), words(false));
        let hit = hit::read(db, folder, &query, census.numbers[slot])?;
        Ok(Hit { score: scores[slot], votes: votes[slot], matched, missing, ..hit })
    });
    let hits = hits.collect::<Result<_>>()?;
    Ok(SearchResults { hits, matching, indexed: census.numbers.len(), stale: None })
}
