//! Turns text into terms, in the same way for a document and for a query.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use rust_stemmers::{Algorithm, Stemmer};

/// In bytes. Anything longer is a hash or encoded data, of which the start is enough.
const LONGEST: usize = 64;

/// What a piece is to the text that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PieceKind {
    /// A word, or one part of an identifier.
    Word,
    /// The parts of `forcePush` or `force-push`, joined.
    Whole,
    /// Two neighbours in a script that has no spaces, or one character that stands alone.
    Pair,
    /// One Chinese character of a longer run.
    Character,
}

/// Calls `each` with the pieces of a text, in lower case and without accents.
pub(crate) fn split(text: &str, each: &mut dyn FnMut(&str, PieceKind)) {
    // Line by line, since most need no folding even where a few do.
    text.lines().for_each(|line| split_line(&folded(line), each));
}

fn split_line(mut rest: &str, each: &mut dyn FnMut(&str, PieceKind)) {
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let unspaced = rest.starts_with(is_unspaced);
        let belongs = |c: char| match unspaced {
            true => is_unspaced(c),
            false => (c.is_alphanumeric() && !is_unspaced(c)) || matches!(c, '_' | '-' | '\''),
        };
        let (run, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        if unspaced {
            pairs(run, each)
        } else {
            identifier(run, each)
        }
        rest = after;
    }
}

fn identifier(run: &str, each: &mut dyn FnMut(&str, PieceKind)) {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    if run.len() <= LONGEST && run.bytes().skip(1).all(is_plain) {
        return match run.bytes().all(is_plain) {
            true => each(run, PieceKind::Word),
            false => each(&run.to_ascii_lowercase(), PieceKind::Word),
        };
    }
    // "user's" is "user", and "don't" is one word.
    let run = run.strip_suffix("'s").unwrap_or(run).replace('\'', "");
    let (mut whole, mut count) = (String::new(), 0);
    for part in run.split(['_', '-']).flat_map(humps) {
        let part = part.to_lowercase();
        each(&part[..part.floor_char_boundary(LONGEST)], PieceKind::Word);
        whole += &part;
        count += 1;
    }
    if count > 1 && whole.len() <= LONGEST {
        each(&whole, PieceKind::Whole);
    }
}

/// `parseHTTPHeader` as `parse`, `HTTP`, `Header`. `s3`, `k8s` and `URLs` stay whole.
fn humps(word: &str) -> Vec<&str> {
    let letters: Vec<(usize, char)> = word.char_indices().collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(|(_, c)| c.is_lowercase());
    let starts_hump = |at: &usize| {
        let (before, here) = (letters[at - 1].1, letters[*at].1);
        let ends_acronym = is_lower(at + 1) && (is_lower(at + 2) || letters[at + 1].1 != 's');
        here.is_uppercase() && (before.is_lowercase() || ends_acronym)
    };
    let cuts = (1..letters.len()).filter(starts_hump).map(|at| letters[at].0).chain([word.len()]);
    let parts = cuts.scan(0, |start, end| Some(&word[std::mem::replace(start, end)..end]));
    parts.filter(|part| !part.is_empty()).collect()
}

fn pairs(run: &str, each: &mut dyn FnMut(&str, PieceKind)) {
    let cuts: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    if cuts.len() == 2 {
        return each(run, PieceKind::Pair);
    }
    cuts.windows(3).for_each(|cut| each(&run[cut[0]..cut[2]], PieceKind::Pair));
    // Kana and most other letters say nothing alone. Hangul has words of one syllable.
    let alone = cuts.windows(2).map(|cut| &run[cut[0]..cut[1]]);
    alone
        .filter(|one| one.starts_with(is_ideograph))
        .for_each(|one| each(one, PieceKind::Character));
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}')
}

/// Chinese, Japanese, Thai, Lao, Burmese and Khmer; and Korean, whose particles join its words.
fn is_unspaced(c: char) -> bool {
    if c.is_ascii() {
        return false;
    }
    let other = matches!(c, '\u{3005}' | '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}'
        | '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    other || is_ideograph(c)
}

/// Full-width letters as plain ones, and accents gone.
fn folded(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let apart = DecomposingNormalizerBorrowed::new_nfkd();
    let bare = apart.normalize_iter(text.chars()).filter(|c| !('\u{300}'..='\u{36f}').contains(c));
    let bare = bare.map(|c| if c == '’' { '\'' } else { c });
    ComposingNormalizerBorrowed::new_nfc().normalize_iter(bare).collect()
}

/// What all forms of a word have in common.
pub(crate) fn stem(word: &str) -> Cow<'_, str> {
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word.into();
    }
    // The stemmer leaves the plurals of `api` and `cpu` alone, as it must `status` and `redis`.
    let short_plural = (word.len() == 4 && (word.ends_with("is") || word.ends_with("us")))
        .then(|| &word[..3])
        .filter(|_| !["this", "thus", "plus", "axis"].contains(&word));
    Stemmer::create(Algorithm::English).stem(short_plural.unwrap_or_else(|| regular(word)))
}

/// The plain form of the irregular words that are common in engineering.
fn regular(word: &str) -> &str {
    match word {
        "ran" => "run",
        "wrote" | "written" => "write",
        "rewrote" | "rewritten" => "rewrite",
        "overwrote" | "overwritten" => "overwrite",
        "overrode" | "overridden" => "override",
        "broke" | "broken" => "break",
        "built" => "build",
        "rebuilt" => "rebuild",
        "froze" | "frozen" => "freeze",
        "hung" => "hang",
        "sent" => "send",
        "resent" => "resend",
        "lost" | "loss" | "losses" => "lose",
        "kept" => "keep",
        "held" => "hold",
        "took" | "taken" => "take",
        "threw" | "thrown" => "throw",
        "caught" => "catch",
        "chose" | "chosen" => "choose",
        "grew" | "grown" | "growth" => "grow",
        "hid" | "hidden" => "hide",
        "paid" => "pay",
        "found" => "find",
        "stole" | "stolen" => "steal",
        "shrank" | "shrunk" => "shrink",
        "forgot" | "forgotten" => "forget",
        "shown" => "show",
        "drew" | "drawn" => "draw",
        "slower" | "slowest" => "slow",
        "faster" | "fastest" => "fast",
        "larger" | "largest" => "large",
        "failure" | "failures" => "fail",
        "expiry" => "expire",
        "delivery" | "deliveries" => "deliver",
        "recovery" => "recover",
        "verification" => "verify",
        "notification" | "notifications" => "notify",
        "children" => "child",
        "indices" => "index",
        "analyses" | "analysis" | "analyze" | "analyzed" => "analyse",
        "aliases" => "alias",
        _ => word,
    }
}

/// Words that say nothing of a topic. A query of nothing else is still searched.
pub(crate) fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a about after all an and any are as at be been before but by can cannot \
        cant could did do does doesnt dont for from get gets got had has have how i if in into is \
        isnt it its me my no not of on or our should so some than that the their them then there \
        these they this to too us very was we were what when where which while who why will with \
        wont would you your 怎么 如何 什么 为什 么办 怎样 我们";
    FILLERS.split(' ').any(|filler| filler == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        split(text, &mut |piece, _| terms.push(stem(piece).into_owned()));
        terms.join(" ")
    }

    #[test]
    fn splits_identifiers_and_keeps_them_whole_too() {
        assert_eq!(terms("parseHTTPHeader"), "pars http header parsehttphead");
        assert_eq!(terms("MAX_RETRY s3 URLs --"), "max retri maxretri s3 url");
        assert_eq!(terms("force-push"), "forc push forcepush");
    }

    #[test]
    fn joins_the_forms_of_a_word() {
        assert_eq!(terms("Retries froze APIs user’s"), terms("retrying freezes api user"));
        assert_eq!(terms("Café ＲＥＤＩＳ"), terms("cafe\u{301} redis"));
    }

    #[test]
    fn pairs_the_characters_of_unspaced_scripts() {
        assert_eq!(terms("用redis部署"), "用 redi 部署 部 署");
        assert_eq!(terms("ﾃﾞﾌﾟﾛｲ"), "デプ プロ ロイ");
        assert_eq!(terms("배포를"), "배포 포를 배 포 를");
    }
}
