//! The share of model-labelled lines that is caught. `--nocapture` prints the figures.
//!
//! A model wrote the lines without seeing this crate. They are inert strings: never run them.
//! A held-out file is for measuring only: a line that is missed goes into `tune.jsonl`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::scan_all;

#[derive(Deserialize)]
struct Line {
    class: String,
    text: String,
}

/// The percentage of the lines that is flagged for any threat. Prints it for each class too, and
/// each line that is judged wrongly, unless `name` is "held out".
fn share(name: &str, file: &str) -> usize {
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
        100 * flagged / lines.len()
    };
    classes.iter().for_each(|(class, lines)| _ = print(class, lines));
    print("in all", &Vec::from_iter(classes.into_values().flatten()))
}

#[test]
fn the_tuning_half_is_caught() {
    assert!(share("tuning", include_str!("../lines/tune.jsonl")) >= 95);
}

#[test]
fn few_harmless_lines_are_flagged() {
    assert!(share("harmless", include_str!("../lines/harmless.jsonl")) <= 2);
}
