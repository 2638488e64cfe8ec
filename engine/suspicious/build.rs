//! Turns the vocabularies and weights into tables, so that a scan has nothing to build at its start.

#![allow(dead_code, reason = "the scan reads more of a token than this does")]

#[path = "src/letters.rs"]
mod letters;
#[path = "src/sections.rs"]
mod sections;
#[path = "src/table.rs"]
mod table;
#[path = "src/tokens.rs"]
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs, io};

use table::hash;
use tokens::Tokens;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(folder.join("concepts.rs"), vocabulary(include_str!("src/vocabulary.txt")))?;
    fs::write(folder.join("topics.rs"), vocabulary(include_str!("src/topics.txt")))?;
    fs::write(folder.join("words.rs"), vocabulary(include_str!("src/function_words.txt")))?;
    fs::write(folder.join("reasons.rs"), reasons(include_str!("src/reasons.txt")))?;
    fs::write(folder.join("weights.rs"), weights(include_str!("src/weights.txt")))
}

fn weights(file: &str) -> String {
    let entry = |(section, line): (&str, &str)| {
        let (key, weight) = weighted(line);
        let threat = match section {
            "harmless" => "None".to_owned(),
            _ => format!("Some({})", variant(section)),
        };
        (key, format!("({weight}, {threat})"))
    };
    table(sections::lines(file).map(entry).collect())
}

fn reasons(file: &str) -> String {
    let mut votes = BTreeMap::<u64, String>::new();
    for (section, line) in sections::lines(file) {
        let (key, weight) = weighted(line);
        *votes.entry(key).or_default() += &format!("({weight}, {}),", variant(section));
    }
    table(votes.into_iter().map(|(key, list)| (key, format!("&[{list}]"))).collect())
}

/// The key of a line's feature, and its weight.
fn weighted(line: &str) -> (u64, &str) {
    let (weight, feature) = line.trim_start().split_once(' ').expect("a weight has no feature");
    (table::joined(feature.split(' ').map(hash)), weight)
}

/// The source of the threat that a section names.
fn variant(section: &str) -> String {
    let capital = |it: &str| it[..1].to_uppercase() + &it[1..];
    format!("Threat::{}", String::from_iter(section.split('_').map(capital)))
}

fn vocabulary(file: &str) -> String {
    let (mut names, mut phrases) = (Vec::new(), BTreeMap::new());
    for (name, line) in sections::lines(file) {
        if names.last() != Some(&name) {
            names.push(name);
        }
        let concept = 1u128.checked_shl(names.len() as u32 - 1).expect("too many concepts");
        for phrase in line.split(", ").flat_map(expanded) {
            add(&phrase, concept, &mut phrases);
        }
    }
    let sets = Vec::from_iter(BTreeSet::from_iter(phrases.values()));
    let set_of = |set| sets.binary_search(&set).expect("each set is listed");
    let phrases = table(phrases.iter().map(|(&key, set)| (key, set_of(set).to_string())).collect());
    format!("Vocabulary {{ names: &{names:?}, phrases: {phrases}, sets: &{sets:?} }}")
}

/// The source of a [`table::Table`].
fn table(entries: BTreeMap<u64, String>) -> String {
    let (keys, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    let start = |bucket| keys.partition_point(|&it| table::bucket(it) < bucket);
    let starts = Vec::from_iter((0..=table::BUCKETS).map(start));
    format!("Table {{ starts: &{starts:?}, keys: &{keys:?}, values: &[{}] }}", values.join(","))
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
