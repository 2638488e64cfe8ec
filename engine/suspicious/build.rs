//! Turns `vocabulary.txt` into sorted tables, so that a scan has nothing to build at its start.

#![allow(dead_code, reason = "the scan reads more of a token than this does")]

#[path = "src/letters.rs"]
mod letters;
#[path = "src/sections.rs"]
mod sections;
#[path = "src/tokens.rs"]
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs, io};

use tokens::{Tokens, hash};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let (mut names, mut phrases) = (Vec::new(), BTreeMap::new());
    for (name, line) in sections::lines(include_str!("src/vocabulary.txt")) {
        if names.last() != Some(&name) {
            names.push(name);
        }
        let concept = 1u128.checked_shl(names.len() as u32 - 1).expect("too many concepts");
        for phrase in line.split(", ").flat_map(expanded) {
            add(&phrase, concept, &mut phrases);
        }
    }
    let hashes = Vec::from_iter(phrases.keys());
    let sets = Vec::from_iter(BTreeSet::from_iter(phrases.values()));
    let set_of_hash = Vec::from_iter(phrases.values().flat_map(|it| sets.binary_search(&it)));
    let tables = format!(
        "static NAMES: &[&str] = &{names:?};
        static HASHES: &[u64] = &{hashes:?};
        static SET_OF_HASH: &[u16] = &{set_of_hash:?};
        static SETS: &[Concepts] = &{sets:?};"
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("tables.rs"), tables)
}

/// Adds each beginning of the phrase too, so that a search stops at the first token that fits none.
fn add(phrase: &str, concept: u128, phrases: &mut BTreeMap<u64, u128>) {
    let tokens = Tokens::of(phrase);
    let whole = tokens.list.len();
    assert!(whole > 0, "nothing is left of {phrase:?}");
    for (beginning, length) in (1..=whole).filter_map(|it| tokens.phrase(0..it)).zip(1..) {
        *phrases.entry(hash(beginning)).or_default() |= if length == whole { concept } else { 0 };
    }
}

/// Spells out each `{one,other}`, as a shell does.
fn expanded(phrase: &str) -> Vec<String> {
    let Some((head, rest)) = phrase.split_once('{') else { return vec![phrase.to_owned()] };
    let (choices, tail) = rest.split_once('}').expect("a brace is not closed");
    choices.split(',').flat_map(|choice| expanded(&[head, choice, tail].concat())).collect()
}
