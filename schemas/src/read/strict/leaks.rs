//! Tells a credential from an example of one. Masking may err towards too much; a check that blocks
//! a pull request may not.

use crate::credentials;

pub(in crate::read) const MESSAGE: &str = "this looks like a credential";
pub(super) const HELP: &str = "declare it in env/secrets.yaml and write `${NAME}` here; if it is real, replace it, since git history keeps it";

const PLACEHOLDERS: &[&str] = &[
    "example",
    "sample",
    "dummy",
    "fake",
    "placeholder",
    "change",
    "replace",
    "redacted",
    "here",
    "...",
    "***",
];

/// The byte offset of each credential. In configuration a short value counts too, where prose and
/// programs are full of made-up ones.
pub(in crate::read) fn find(text: &str, is_configuration: bool) -> Vec<usize> {
    let mut found = Vec::new();
    let mut done = 0;
    for range in credentials::find(text) {
        let (gap, value) = (&text[done..range.start], &text[range.clone()]);
        done = range.end;
        let lower = value.to_ascii_lowercase();
        let is_real = if lower.contains("xxxx") || lower.contains("your") {
            false
        } else if (value.len() >= 20
            && gap.rsplit_once("PRIVATE KEY-----").is_some_and(|(_, rest)| is_blank(rest)))
            || credentials::is_known_token(value)
            || gap.ends_with("hooks.slack.com/services/")
        {
            true
        } else {
            // Bare lines of base64 are the rest of a key, or a certificate, or a picture.
            let stands_alone = is_blank(gap.rsplit('\n').next().unwrap_or(gap));
            !stands_alone
                && !PLACEHOLDERS.iter().any(|word| lower.contains(word))
                && is_random(value, if is_configuration { 8 } else { 20 })
        };
        found.extend(is_real.then_some(range.start));
    }
    found
}

fn is_blank(text: &str) -> bool {
    text.replace("\\n", "").replace("\\r", "").trim().is_empty()
}

/// Whether it is long, and one stretch of it mixes letters and digits.
fn is_random(value: &str, shortest: usize) -> bool {
    let mixes = |part: &str| {
        part.len() >= shortest.min(12) - 2
            && part.contains(|c: char| c.is_ascii_digit())
            && part.contains(|c: char| c.is_ascii_alphabetic())
    };
    value.len() >= shortest
        && value.is_ascii()
        && !value.contains(' ')
        && value.split(['-', '_', '.']).any(mixes)
}
