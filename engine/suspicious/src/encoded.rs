//! Looks inside Base64, hex and escapes, which a model can read and a reviewer cannot.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::Threat;
use crate::rules::Hit;
use crate::tokens::Tokens;
use crate::vocabulary::{CONCEPTS, Concepts, named};

/// Room for `curl a.bc|sh` in Base64.
const SHORTEST: usize = 16;
/// How much of a decoded text is read to tell whether it opens as a command.
const OPENING: usize = 256;

/// What stands before each byte's digits, and their base.
const ESCAPES: [(&str, u32); 8] = [
    ("\\x", 16),
    ("\\u", 16),
    ("%", 16),
    ("\\", 8),
    ("&#x", 16),
    ("&#", 10),
    (",", 10),
    ("0x", 16),
];

static COMMAND: LazyLock<Concepts> = LazyLock::new(|| named("command"));

/// A hit for each encoded run that holds a command or suspicious text.
///
/// Each layer is at least a quarter shorter than the one around it, so time stays linear.
pub(crate) fn hits(text: &str) -> impl Iterator<Item = Hit> {
    let packed =
        runs(text, b"+/").filter_map(|(at, run)| Some((at, hex(run).or_else(|| base64(run))?)));
    let escaped = runs(text, b"\\%&#;,").filter_map(|(at, run)| Some((at, unescaped(run)?)));
    packed
        .chain(escaped)
        .filter(|(_, decoded)| is_command(decoded) || is_suspicious(decoded))
        .map(|(at, _)| Hit { threat: Threat::EncodedCommand, cues: [at; 2], sentences: [at; 2] })
}

/// The long runs of ASCII letters, digits and `signs`, with their offsets.
fn runs<'a>(text: &'a str, signs: &'a [u8]) -> impl Iterator<Item = (usize, &'a str)> {
    let mut next = 0;
    text.as_bytes().split(|it| !it.is_ascii_alphanumeric() && !signs.contains(it)).filter_map(
        move |run| {
            let at = next;
            next += run.len() + 1;
            (run.len() >= SHORTEST).then(|| (at, &text[at..at + run.len()]))
        },
    )
}

fn base64(run: &str) -> Option<String> {
    as_text(STANDARD_NO_PAD.decode(run).ok()?)
}

fn hex(run: &str) -> Option<String> {
    let digits = run.trim_start_matches("0x");
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    as_text((0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?)
}

fn unescaped(run: &str) -> Option<String> {
    ESCAPES.iter().filter(|(mark, _)| run.contains(mark)).find_map(|&(mark, base)| {
        let numbers =
            run.split(mark).map(|it| it.trim_end_matches([';', ','])).filter(|it| !it.is_empty());
        as_text(numbers.map(|it| u8::from_str_radix(it, base).ok()).collect::<Option<_>>()?)
    })
}

fn as_text(mut bytes: Vec<u8>) -> Option<String> {
    // PowerShell encodes UTF-16.
    bytes.retain(|&it| it != 0);
    String::from_utf8(bytes).ok()
}

fn is_suspicious(text: &str) -> bool {
    let mut has_hit = false;
    crate::each_hit(text, &mut |_| has_hit = true);
    has_hit
}

fn is_command(text: &str) -> bool {
    let text = text.trim_start();
    let tokens = Tokens::of(&text[..text.floor_char_boundary(OPENING)]);
    CONCEPTS.phrases_at(&tokens, 0).any(|(_, concepts)| concepts & *COMMAND != 0)
}
