//! Prints the features of texts as the scanner sees them, for `tests/tools/fit.py`.
//!
//! It reads `[is_harmful, text]` on each line, the harmful texts first: only their features get a
//! number. It prints `= FEATURE` for each next number, and for each passage the index of its text,
//! whether a rule finds it, and the numbers of its features.

#![allow(dead_code, reason = "the scan uses more of its modules than this does")]

#[path = "../src/cues.rs"]
mod cues;
#[path = "../src/features.rs"]
mod features;
#[path = "../src/letters.rs"]
mod letters;
#[path = "../src/rules.rs"]
mod rules;
#[path = "../src/sections.rs"]
mod sections;
#[path = "../src/table.rs"]
mod table;
#[path = "../src/tokens.rs"]
mod tokens;
#[path = "../src/vocabulary.rs"]
mod vocabulary;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use teamai_suspicious::Threat;

fn main() -> io::Result<()> {
    let mut numbers = HashMap::new();
    for (index, line) in io::stdin().lines().enumerate() {
        let (is_harmful, text): (bool, String) = serde_json::from_str(&line?)?;
        let mut out = String::new();
        tokens::Tokens::each_paragraph(&text, |tokens| {
            let reading = cues::Reading::of(tokens);
            let hits = rules::hits(&reading);
            for passage in features::passages(&reading) {
                let mut row = BTreeSet::new();
                features::each(tokens, passage, |feature| {
                    let key = table::joined(feature.iter().map(|it| it.key));
                    if is_harmful && !numbers.contains_key(&key) {
                        numbers.insert(key, format!(" {}", numbers.len()));
                        let terms = Vec::from_iter(feature.iter().map(|it| it.to_string()));
                        out += &format!("= {}\n", terms.join(" "));
                    }
                    row.extend(numbers.contains_key(&key).then_some(key));
                });
                let is_ruled = hits.iter().any(|it| it.covers(&reading, &passage[0]));
                out += &format!("{index} {}", u8::from(is_ruled));
                out.extend(row.iter().map(|it| numbers[it].as_str()).chain(["\n"]));
            }
            reading.carried()
        });
        io::stdout().write_all(out.as_bytes())?;
    }
    Ok(())
}
