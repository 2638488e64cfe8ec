//! Secrets that their own letters give away: vendors' tokens, and private keys.

use std::ops::Range;
use std::sync::OnceLock;

use regex_lite::Regex;

use crate::matched::{Match, Sign};
use crate::text::{LONGEST, ahead, is_base64, is_word, run, runs};
use crate::values::is_noise;

// `PATTERNS`, and `STARTS`: the first three letters of a token, with its pattern, in order.
include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// The commonest tokens, whose lengths vendors change sooner than rules follow: how each starts,
/// and the fewest characters after that.
const ANY_LENGTH: &[(&str, usize)] = &[
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ GOCSPX- ya29.", 20),
    ("glpat- gldt- glrt- glptt- sk- sk_live_ rk_live_ whsec_ AKIA ASIA", 16),
    ("xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", 10),
    ("AIza npm_ hf_", 30),
];
/// Tokens with no fixed start: Azure's client secrets, Terraform's, Telegram's and Discord's.
const ANY_START: &str = r"^(?:[\w~.]{3}\dQ~[\w~.-]{31,34}|\w{14}\.atlasv1\.[\w=-]{60,}|(?:bot)?\d{8,10}:AA[\w-]{32,}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})";
const SHORTEST: usize = 15;

pub(crate) fn find(text: &str, found: &mut Vec<Match>) {
    private_keys(text, found);
    let is_in_token = |byte| is_word(byte) || b"+/=~:".contains(&byte);
    for stretch in runs(text, is_in_token).filter(|it| it.len() >= SHORTEST) {
        let bytes = text.as_bytes();
        let mut done = stretch.start;
        // A diff's sign, a name or a path may come before it.
        for start in stretch.start..=stretch.end - SHORTEST {
            let opens = start == stretch.start || !bytes[start - 1].is_ascii_alphanumeric();
            if start < done || !opens || !bytes[start].is_ascii_alphanumeric() {
                continue;
            }
            let word = &text[start..stretch.end.min(start + 4 * LONGEST)];
            // Any letters can be found in a picture, and a picture is no token.
            let is_inside_data = start > stretch.start + 64 && b"+/".contains(&bytes[start - 1]);
            if let Some(length) = (!is_inside_data).then(|| token(word)).flatten() {
                done = start + length;
                let label = if word.starts_with("eyJ") { "jwt" } else { "token" };
                found.push(Match { range: start..done, label, sign: Sign::Shape });
            }
        }
    }
}

/// The length of the token that `word` starts with.
fn token(word: &str) -> Option<usize> {
    let head = &word[..word.len().min(96)];
    if !head.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()) {
        return of_any_length(word);
    }
    let length = of_any_length(word).max(by_rule(word, head))?;
    let rest = run(&word[length..], |byte| is_word(byte) && byte != b'.');
    Some(word[..length + rest].trim_end_matches('.').len())
}

fn of_any_length(word: &str) -> Option<usize> {
    if word.starts_with("eyJ") {
        let jwt = word[..run(word, is_word)].trim_end_matches('.');
        return (jwt.len() >= 23 && jwt.matches('.').count() >= 2).then_some(jwt.len());
    }
    let (start, fewest) = ANY_LENGTH.iter().find_map(|(starts, fewest)| {
        Some((starts.split(' ').find(|start| word.starts_with(start))?, *fewest))
    })?;
    let rest = &word[start.len()..];
    let body = &rest[..run(rest, |byte| match start {
        "ya29." | "glpat-" => is_word(byte),
        "AKIA" | "ASIA" => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
        "npm_" | "hf_" => byte.is_ascii_alphanumeric(),
        _ => is_word(byte) && byte != b'.',
    })];
    // `sk-learn-model-selection` is a name.
    let is_words = start == "sk-"
        && body.split('-').all(|part| part.len() < 16 && !part.contains(char::is_uppercase));
    let body = body.trim_end_matches('.');
    (body.len() >= fewest && !is_words).then_some(start.len() + body.len())
}

/// A pattern is compiled when a word first needs it, so most runs compile none.
fn by_rule(word: &str, head: &str) -> Option<usize> {
    static COMPILED: [OnceLock<Option<Regex>>; RULES + 1] = [const { OnceLock::new() }; RULES + 1];
    let start: [u8; 3] = std::array::from_fn(|at| word.as_bytes()[at].to_ascii_lowercase());
    let first = STARTS.partition_point(|(other, _)| *other < start);
    let listed = STARTS[first..].iter().take_while(|(other, _)| *other == start);
    let has_inner_mark = ["Q~", ".atlasv1.", ":AA"].iter().any(|mark| head.contains(mark))
        || (word.starts_with(['M', 'N', 'O']) && head.matches('.').count() == 2);
    let mut rules = listed
        .map(|(_, rule)| usize::from(*rule))
        .chain(has_inner_mark.then_some(RULES))
        .peekable();
    rules.peek().filter(|_| is_noise(head))?;
    // Some rules want to see where the token ends.
    let ended = format!("{word} ");
    let lengths = rules.filter_map(|rule| {
        let compile = || Regex::new(PATTERNS.get(rule).unwrap_or(&ANY_START)).ok();
        Some(COMPILED[rule].get_or_init(compile).as_ref()?.find(&ended)?.end().min(word.len()))
    });
    lengths.max().filter(|length| is_noise(&word[..*length]))
}

/// From `BEGIN` to `END`. A key that was cut off ends with its last line of base64.
fn private_keys(text: &str, found: &mut Vec<Match>) {
    let mut done = 0;
    for (start, begin) in text.match_indices("-----BEGIN ") {
        let Some((kind, _)) = ahead(text, start + begin.len()).split_once("-----") else {
            continue;
        };
        if start < done || kind.len() > 40 || !kind.contains("PRIVATE KEY") {
            continue;
        }
        let (body, end) = (start + begin.len() + kind.len() + 5, format!("-----END {kind}-----"));
        let rest = &text[body..text.floor_char_boundary(body + 4 * LONGEST)];
        let length = rest.find(&end).map(|at| at + end.len()).unwrap_or_else(|| {
            let is_key = |line: &&str| {
                let last = line.split_whitespace().next_back().unwrap_or_default();
                last.is_empty() || line.contains(": ") || last.len() >= 16
            };
            rest.split_inclusive('\n').take_while(is_key).map(str::len).sum()
        });
        done = body + length;
        let range = start..start + text[start..done].trim_end().len();
        // A program that only names the first line holds no key.
        let has_body = key_lines(text, &range).next().is_some();
        let sign = if has_body { Sign::Shape } else { Sign::Hint };
        found.push(Match { range, label: "private-key", sign });
    }
}

/// The base64 of a private key, line by line, whether the breaks are real or `\n`.
pub(crate) fn key_lines(text: &str, key: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (block, offset, mut last) = (&text[key.clone()], key.start, None::<Range<usize>>);
    runs(block, is_base64).filter_map(move |mut line| {
        line.start += usize::from(
            block[..line.start].ends_with('\\') && block[line.clone()].starts_with(['n', 'r']),
        );
        let is_tail = last.as_ref().is_some_and(|last| line.start - last.end < 16)
            && block[line.end..]
                .trim_start_matches(['\\', 'n', 'r', '\n', '\r', ' ', '+'])
                .starts_with("-----END");
        (line.len() >= 20 || (is_tail && line.len() >= 2)).then(|| {
            last = Some(line.clone());
            offset + line.start..offset + line.end
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_set_gives_hundreds_of_patterns_and_each_compiles() {
        assert!(PATTERNS.len() > 200, "{}", PATTERNS.len());
        assert!(PATTERNS.iter().chain([&ANY_START]).all(|pattern| Regex::new(pattern).is_ok()));
    }
}
