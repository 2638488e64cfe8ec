//! What holds for any input. The seed is fixed, so every run tries the same cases.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use teamai_schemas::{About, Body, Team, read_article, read_markdown, redact};

use crate::files::{SAMPLE, excerpt};
use crate::repo::*;

const PIECES: &[&str] = &[
    "---\n",
    "\n",
    "\n",
    "\n  ",
    "\n- ",
    "\r",
    "\t",
    " ",
    ": ",
    ":",
    "- ",
    "? ",
    ",",
    "#",
    " #",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "'",
    "\\",
    "|",
    ">",
    "*a",
    "&a ",
    "!",
    "!!",
    "<<: ",
    "...",
    "%",
    "~",
    "1.0",
    "é",
    "部",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\npaths: ",
    "\nglobs: ",
    "\ndescription: ",
    "\nname: ",
    "\nrelated: ",
    "x",
];

const COMMAND_PIECES: &[&str] = &[
    "TOKEN",
    "--token",
    "password",
    "Bearer ",
    "https://",
    "PRIVATE KEY-----",
    "sk-",
    "eyJ",
    "aB3dE5gH7jaB3dE5gH7j",
    "=",
    ":",
    "@",
    " ",
    "\n",
    "\"",
    "'",
    "\\",
    ";",
    "|",
    "&",
    "$(",
    ")",
    "`",
    ">",
    "${A}",
    ".",
    "-",
    "+",
    "/",
    ",",
    "é",
];

fn pieces(from: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(from), 0..most).prop_map(|pieces| pieces.concat())
}

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Each problem can be shown, and nothing is unusable without one.
fn assert_explained(team: &Team) {
    for problem in &team.problems {
        assert!(!problem.message.is_empty() && !problem.help.is_empty());
        assert!(excerpt(problem).is_none_or(|(line, ..)| Some(line) == problem.source.line));
    }
    for resource in team.resources.iter().filter(|resource| resource.body == Body::Unusable) {
        assert!(team.problems.iter().any(|problem| match &problem.about {
            About::Resource { address, .. } => *address == resource.address,
            about => matches!(about, About::List { .. }),
        }));
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_frontmatter_is_refused_or_delivered_strict(
        head in pieces(PIECES, 8),
        key in select(&["paths", "description", "x"][..]),
    ) {
        let text = format!("---\n{key}: {head}\n---\nBody\n");
        let team = Repo::new()
            .file("rules/a.md", &text)
            .file("skills/a/SKILL.md", &text)
            .file("agents/a.md", &text)
            .read();
        assert_explained(&team);
        if let Body::Rule(rule) = &resource(&team, "rule.a").body {
            prop_assert_eq!(&body!(one("rules/a.md", &*rule.text), Rule, "rule.a"), rule);
        }
    }

    #[test]
    fn a_damaged_file_is_explained(file in select(SAMPLE), at: Index, damage in pieces(PIECES, 5)) {
        let (before, after) = file.1.split_at(file.1.floor_char_boundary(at.index(file.1.len())));
        assert_explained(&one(file.0, [before, &damage, after].concat()));
    }

    #[test]
    fn any_content_is_explained(
        text in prop_oneof![any::<String>(), pieces(PIECES, 20)],
        bytes: Vec<u8>,
    ) {
        for content in [text.as_bytes(), &bytes] {
            let repo = SAMPLE.iter().fold(Repo::new(), |repo, (path, _)| repo.file(path, content));
            assert_explained(&repo.read());
        }
    }

    #[test]
    fn search_reads_any_text_and_finds_the_same_body(head in pieces(PIECES, 8), rest in pieces(PIECES, 4)) {
        let text = format!("---\ntitle: {head}\n---\n{rest}");
        let article = read_article("learnings/a.md", text.as_bytes());
        let body = read_markdown("a.md", text.as_bytes()).map_or(article.text.clone(), |(_, body)| body);
        prop_assert_eq!(&article.text[article.body_start..], body);
    }

    #[test]
    fn masking_keeps_all_shell_syntax(text in pieces(COMMAND_PIECES, 16)) {
        let syntax = |text: &str| text.replace(|c| !";|&<>()$`\"'\n".contains(c), "");
        prop_assert_eq!(syntax(&redact(&text)), syntax(&text));
    }
}
