//! Recognises a resource that leaves under one name and arrives under another.

use std::collections::HashSet;

use itertools::{Itertools, iproduct};
use teamai_plans::{Action, Content, TeamChange};
use teamai_schemas::{Blobs, Kind};

use super::effect::{Effect, diffs};
use super::received::Item;
use super::texts;

/// As in git: at least half of the content is shared.
const ALIKE: f64 = 0.5;
/// With more candidates than this, the two lists are left as they are.
const MOST_PAIRS: usize = 1_000_000;

/// The lines of an item's main text, without its name, and the ids of its other files.
fn pieces(item: &Item<'_>) -> HashSet<String> {
    let name = item.resource.address.name().rsplit('/').next().unwrap_or_default();
    let mut pieces = HashSet::new();
    for (file, content) in texts::of(item) {
        let bytes = match content {
            Content::Blob { id, .. } if !["", "SKILL.md"].contains(&file) => {
                String::from(id).into_bytes()
            }
            Content::Blob { id, .. } => item.side.snapshot.read(&id).unwrap_or_default(),
            Content::Bytes { bytes, .. } => bytes.to_vec(),
            Content::Entry { .. } => continue,
        };
        let text = String::from_utf8_lossy(&bytes);
        // Headings, fences and a hook's event are alike in resources that have nothing in common.
        let telling = text.lines().map(str::trim).filter(|line| {
            line.contains(char::is_alphanumeric)
                && !["name:", "event:", "matcher:", "timeout:"].iter().any(|k| line.starts_with(k))
        });
        let is_variable = item.resource.address.kind() == Kind::Env;
        let unnamed = |it: &str| if is_variable { it.replacen(name, "", 1) } else { it.to_owned() };
        pieces.extend(telling.map(unnamed));
    }
    pieces
}

/// Marks each pair, and gives the arriving one the diff between the two. They need their reach.
pub(super) fn find(effects: &mut [Effect<'_>]) {
    let only = |action: Action, at: usize| -> Vec<usize> {
        let is_plain = |it: &TeamChange| it.action == action && it.detail.is_none();
        effects.iter().positions(|it| is_plain(&it.change) && it.copies[1 - at].is_none()).collect()
    };
    let (leaving, arriving) = (only(Action::Delete, 0), only(Action::Create, 1));
    if !(1..=MOST_PAIRS).contains(&(leaving.len() * arriving.len())) {
        return;
    }
    let read = |indices: Vec<usize>, at: usize| -> Vec<(usize, HashSet<String>)> {
        let of = |index: usize| Some((index, pieces(&effects[index].copies[at].as_ref()?.item)));
        indices.into_iter().filter_map(of).collect()
    };
    let (leaving, arriving) = (read(leaving, 0), read(arriving, 1));
    let size = |pieces: &mut dyn Iterator<Item = &String>| pieces.map(String::len).sum::<usize>();
    let mut candidates = Vec::new();
    for ((from, old), (to, new)) in iproduct!(&leaving, &arriving) {
        let (was, is) = (&effects[*from].change, &effects[*to].change);
        if (was.resource.kind(), &was.reach) == (is.resource.kind(), &is.reach) {
            let larger = size(&mut old.iter()).max(size(&mut new.iter())).max(1);
            let share = size(&mut old.intersection(new)) as f64 / larger as f64;
            candidates.extend((share >= ALIKE).then_some((share, *from, *to)));
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, from, to) in candidates {
        if effects[from].change.renamed_to.is_some() || effects[to].change.renamed_from.is_some() {
            continue;
        }
        let copies = [effects[from].copies[0].clone(), effects[to].copies[1].clone()];
        let items = copies.each_ref().map(|copies| copies.as_ref().map(|copies| &copies.item));
        effects[to].change.diffs = diffs(&texts::pairs(items));
        effects[to].change.renamed_from = Some(effects[from].change.resource.clone());
        effects[from].change.renamed_to = Some(effects[to].change.resource.clone());
    }
}
