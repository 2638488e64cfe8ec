//! Makes the table of token shapes from the gitleaks and Kingfisher rules that `secrets_scanner`
//! bundles. Doing so here keeps that crate, and the parsing of its rules, out of the program.
//!
//! A rule is taken if it knows a token by its own first letters. Those that need a name beside the
//! value are left to `named.rs`.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

/// Words of a rule's description that mark what is public, or no token.
const NOT_SECRET: &[&str] = &[
    " id ",
    "confidence: low",
    "connection string",
    "domain",
    "endpoint",
    "hash",
    "host",
    "public",
    "publishable",
    "uri",
    "url",
    "username",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let set = toml_edit::Document::parse(secrets_scanner::rules::BUNDLED_RULES)?;
    let (mut patterns, mut starts) = (Vec::new(), BTreeSet::new());
    for rule in set["rules"].as_array_of_tables().ok_or("the rule set has no rules")? {
        let text = |key: &str| rule.get(key).and_then(|item| item.as_str()).unwrap_or_default();
        // The descriptions of gitleaks are sentences, and its ids say what a rule is for.
        let is_kingfisher = text("id").starts_with("kingfisher.");
        let about = text(if is_kingfisher { "description" } else { "id" }).to_lowercase();
        let pattern = format!("^(?:{})", text("regex"));
        if NOT_SECRET.iter().any(|word| about.contains(word))
            || about.starts_with("curl")
            || regex_lite::Regex::new(&pattern).is_err()
        {
            continue;
        }
        if let Some(own) = first_letters(text("regex")) {
            starts.extend(own.into_iter().map(|start| (start, patterns.len())));
            patterns.push(pattern);
        }
    }
    let (count, starts) = (patterns.len(), Vec::from_iter(starts));
    let table = format!(
        "const RULES: usize = {count};\nstatic PATTERNS: [&str; RULES] = {patterns:?};\n\
         static STARTS: &[([u8; 3], u16)] = &{starts:?};\n"
    );
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("rules.rs"), table)?)
}

/// Each way in which the rule's tokens start, in lower case. `None` if they may start anyhow.
fn first_letters(pattern: &str) -> Option<BTreeSet<[u8; 3]>> {
    let whole = ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok()?;
    let is_whole = whole.properties().explicit_captures_len() == 0;
    if !(is_whole || opens_with_secret(&whole)) || whole.properties().minimum_len()? < 16 {
        return None;
    }
    let literals = Extractor::new().limit_literal_len(3).extract(&whole);
    let starts = literals.literals()?.iter().map(|it| it.as_bytes().to_ascii_lowercase());
    let starts: BTreeSet<[u8; 3]> = starts.map(|it| it.try_into().ok()).collect::<Option<_>>()?;
    (starts.len() <= 8).then_some(starts)
}

fn opens_with_secret(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Capture(_) => true,
        HirKind::Concat(parts) => parts
            .iter()
            .find(|part| !matches!(part.kind(), HirKind::Look(_)))
            .is_some_and(opens_with_secret),
        _ => false,
    }
}
