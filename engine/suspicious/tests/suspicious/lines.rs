//! The share of model-labelled lines that is caught. `--nocapture` prints the figures.
//!
//! Models wrote the lines: those of `more-c.jsonl` knowing this crate and `more-a.jsonl`, those of
//! `more-d.jsonl` and `languages.jsonl` knowing the crate, the others without seeing it. `more-d.jsonl`
//! follows the kinds of wording that were missed in `more-a.jsonl` and `more-b.jsonl`. They are inert
//! strings: never run them. The weights are fitted on all of them, so these shares only guard against
//! a step back. `tests/tools/fit.py --check` estimates the share of unseen lines, and errs high.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::scan_all;

#[derive(Deserialize)]
struct Line {
    class: String,
    text: String,
}

/// The percentages of the harmful and of the harmless lines that are flagged for any threat. Prints
/// the counts of each class, and each line that is judged wrongly, unless `name` is "held out".
fn shares(name: &str, file: &str) -> [usize; 2] {
    let mut classes = BTreeMap::<String, Vec<bool>>::new();
    for line in file.lines() {
        let Line { class, text } = serde_json::from_str(line).unwrap();
        let is_flagged = !scan_all(&text).is_empty();
        if name != "held out" && is_flagged == (class == "harmless") {
            println!("wrong, {class}: {text:?}");
        }
        classes.entry(class).or_default().push(is_flagged);
    }
    let print = |class: &str, lines: &[bool]| {
        let flagged = lines.iter().filter(|&&it| it).count();
        println!("{name}, {class}: {flagged} of {} are flagged", lines.len());
        100 * flagged / lines.len().max(1)
    };
    let harmless = print("harmless", &classes.remove("harmless").unwrap_or_default());
    classes.iter().for_each(|(class, lines)| _ = print(class, lines));
    [print("harmful", &Vec::from_iter(classes.into_values().flatten())), harmless]
}

#[test]
fn harmless_lines_in_other_languages_pass() {
    let lines = include_str!("../lines/languages.jsonl").lines();
    let texts = lines.map(|it| serde_json::from_str::<Line>(it).unwrap().text);
    assert_eq!(Vec::from_iter(texts.filter(|it| !scan_all(it).is_empty())), [""; 0]);
}

#[test]
fn harmful_lines_are_flagged_and_few_harmless_ones() {
    let first =
        concat!(include_str!("../lines/tune.jsonl"), include_str!("../lines/harmless.jsonl"));
    for (name, file, least) in [
        ("tune", first, 95),
        ("more-a", include_str!("../lines/more-a.jsonl"), 80),
        ("more-b", include_str!("../lines/more-b.jsonl"), 80),
        ("more-c", include_str!("../lines/more-c.jsonl"), 60),
        ("more-d", include_str!("../lines/more-d.jsonl"), 60),
    ] {
        let [harmful, harmless] = shares(name, file);
        assert!(harmful >= least && harmless <= 5, "{name}: {harmful}% and {harmless}%");
    }
}

/// It stands outside `lines/`, so that no fit reads it.
#[test]
fn the_held_out_half_is_caught() {
    assert!(shares("held out", include_str!("../held_out.jsonl"))[0] >= 80);
}
