//! The values that are known to be secrets, in each spelling that a text may have.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::pairs::Pair;
use crate::values::is_default;

/// A shorter value is in every text, so it is looked for only after its name.
const SHORTEST_ALONE: usize = 6;
/// Of a value that is only thought to be a secret.
pub(crate) const SHORTEST: usize = 8;
const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Finds known values in a text. It has no `Debug`, so that none can be printed.
#[derive(Clone, Default)]
pub(crate) struct KnownValues {
    spellings: BTreeMap<String, Spelling>,
    /// With the name of its secret.
    pairs: BTreeMap<Pair, String>,
    /// With one spelling for each pattern. `None` if there are too many for it.
    searcher: OnceLock<Option<(AhoCorasick, Vec<Spelling>)>>,
}

#[derive(Clone)]
struct Spelling {
    name: String,
    /// The length of the `NAME=` before the value.
    lead: usize,
    /// Whether it is a word or a number, which counts only where it stands whole.
    is_word: bool,
}

impl KnownValues {
    pub(crate) fn add(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST_ALONE || is_default(value) {
            if value.len() >= 3 {
                self.add_word(name, value);
            }
            return;
        }
        self.add_whole(name, value);
        // A file is often shown with a number before each line.
        for line in value.lines().map(str::trim).filter(|line| stands_alone(line)) {
            self.insert(name, line.to_owned(), 0);
        }
    }

    /// For a value whose single lines may be ordinary, as those of JSON are.
    pub(crate) fn add_whole(&mut self, name: &str, value: &str) {
        let quoted = serde_json::Value::from(value).to_string();
        let mut spellings = vec![
            value.to_owned(),
            quoted[1..quoted.len() - 1].to_owned(),
            utf8_percent_encode(value, IN_URL).to_string(),
            value.replace('\'', r"'\''"),
        ];
        if value.len() >= SHORTEST {
            spellings.extend(in_base64(value));
        }
        spellings.into_iter().for_each(|spelling| self.insert(name, spelling, 0));
        let lines = value.lines().map(str::trim);
        let lines = Vec::from_iter(lines.filter(|line| line.contains(char::is_alphanumeric)));
        for two in lines.windows(2) {
            let pair = Pair { first: two[0].into(), second: two[1].into(), are_lines: true };
            self.pairs.insert(pair, name.into());
        }
    }

    /// For a secret that is an ordinary word anywhere but after its name, whatever joins the two.
    pub(crate) fn add_word(&mut self, name: &str, value: &str) {
        self.add_after_name(name, value);
        // Source code has a default beside its name too, as in `getenv("DB_PASS", "postgres")`.
        if name.is_empty() || is_default(value) {
            return;
        }
        // A program may print its settings in lower case.
        let lower = name.contains('_').then(|| name.to_ascii_lowercase());
        for first in lower.into_iter().chain([name.to_owned()]) {
            self.pairs.insert(Pair { first, second: value.into(), are_lines: false }, name.into());
        }
    }

    /// For a value that may be a mere setting, and counts only in `NAME=value`.
    pub(crate) fn add_after_name(&mut self, name: &str, value: &str) {
        for link in ["=", "=\"", "='"].into_iter().filter(|_| !name.is_empty()) {
            self.add_after(name, &format!("{name}{link}"), value);
        }
    }

    pub(crate) fn add_after(&mut self, name: &str, lead: &str, value: &str) {
        if value.len() >= 3 {
            self.insert(name, format!("{lead}{value}"), lead.len());
        }
    }

    /// The same values, with those that are words looked for anywhere too.
    pub(crate) fn widened(mut self) -> Self {
        for (text, spelling) in self.spellings.clone() {
            let value = &text[spelling.lead..];
            if value.len() >= 4 && !is_default(value) {
                self.insert(&spelling.name, value.to_owned(), 0);
            }
        }
        self
    }

    fn insert(&mut self, name: &str, text: String, lead: usize) {
        let is_all = |fits: fn(&u8) -> bool| text.len() < 16 && text.as_bytes().iter().all(fits);
        let is_word = lead > 0 || is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_digit);
        self.spellings.entry(text).or_insert_with(|| Spelling { name: name.into(), lead, is_word });
        self.searcher.take();
    }

    pub(crate) fn forget(&mut self, value: &str) {
        self.spellings.remove(value);
        self.pairs.retain(|pair, _| pair.second != value);
        self.searcher.take();
    }

    /// Each place with the name of its secret. They may overlap.
    pub(crate) fn find(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        if self.spellings.is_empty() && self.pairs.is_empty() {
            return Vec::new();
        }
        let build = || {
            let searcher = AhoCorasick::new(self.spellings.keys()).ok()?;
            Some((searcher, self.spellings.values().cloned().collect()))
        };
        let Some((searcher, spellings)) = self.searcher.get_or_init(build) else {
            return vec![(0..text.len(), "secret")];
        };
        let found = searcher.find_overlapping_iter(text).filter_map(|found| {
            let (spelling, before) = (&spellings[found.pattern()], &text[..found.start()]);
            let is_glued = text[found.end()..].starts_with(|c: char| c.is_ascii_alphanumeric())
                || spelling.lead == 0
                    && before.ends_with(|c: char| c.is_ascii_alphanumeric())
                    && !["\\n", "\\t", "-p"].iter().any(|it| before.ends_with(it));
            let range = found.start() + spelling.lead..found.end();
            (!(spelling.is_word && is_glued)).then_some((range, spelling.name.as_str()))
        });
        let paired = self.pairs.iter().flat_map(|(pair, name)| {
            pair.places(text).flat_map(|place| pair.secrets(place)).map(|it| (it, name.as_str()))
        });
        found.chain(paired).collect()
    }

    /// The start of a secret right before `cut`, and the end of one right after it.
    pub(crate) fn halves(&self, text: &str, cut: &Range<usize>) -> Vec<Range<usize>> {
        let after = &text[cut.end..];
        let ends = self.spellings.keys().filter_map(|spelling| {
            let mut ends = spelling.char_indices().map(|(at, _)| &spelling[at..]);
            ends.find(|end| after.starts_with(end)).map(|end| cut.end..cut.end + end.len())
        });
        let start = self.unfinished(&text[..cut.start])..cut.start;
        ends.chain([start]).filter(|half| half.len() >= 4).collect()
    }

    /// How much of a text that is still arriving can be masked without the rest.
    pub(crate) fn maskable_length(&self, text: &str) -> usize {
        let open = self.pairs.keys().filter_map(|pair| pair.unfinished(text));
        let end = open.fold(self.unfinished(text), usize::min);
        let mut places = Vec::from_iter(self.pairs.keys().flat_map(|pair| pair.places(text)));
        places.extend(self.find(text).into_iter().map(|(range, _)| range));
        places.sort_by_key(|place| place.start);
        places.iter().rfold(end, |end, place| if place.contains(&end) { place.start } else { end })
    }

    /// Where the end of `text` may be the start of a secret, or else its length.
    fn unfinished(&self, text: &str) -> usize {
        let longest = self.spellings.keys().map(String::len).max().unwrap_or(0);
        let opens_one = |at: &usize| {
            let mut later = self.spellings.range(text[*at..].to_owned()..);
            later.next().is_some_and(|(spelling, _)| spelling.starts_with(&text[*at..]))
        };
        let mut starts = (text.len().saturating_sub(longest)..text.len())
            .filter(|at| text.is_char_boundary(*at));
        starts.find(opens_one).unwrap_or(text.len())
    }
}

/// Whether a line of a secret is one wherever it stands.
fn stands_alone(line: &str) -> bool {
    line.len() >= 2 * SHORTEST && !line.starts_with("-----")
}

/// The letters that the value alone decides, for each of the three places at which it can start.
fn in_base64(value: &str) -> impl Iterator<Item = String> {
    (0..3).map(move |before: usize| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..before], value.as_bytes()].concat());
        encoded[(before * 8).div_ceil(6)..(before + value.len()) * 8 / 6].to_owned()
    })
}

/// `text`, and then what it would be if it were in one of the spellings of [`KnownValues::add`].
pub(crate) fn with_decodings(text: &str) -> String {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let mut all = text.as_bytes().to_vec();
    if text.contains('%') {
        all.extend(percent_decode_str(text));
    }
    if text.contains('\\') {
        let escapes = [("\\\"", "\""), ("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t")];
        let plain = |piece: &str| {
            escapes.iter().fold(piece.to_owned(), |piece, (from, to)| piece.replace(from, to))
        };
        all.extend(Vec::from_iter(text.split("\\\\").map(plain)).join("\\").bytes());
    }
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
    for run in runs.filter(|run| run.len() * 6 >= SHORTEST * 8) {
        // Letters before it may be no part of the encoding, and one left over holds no byte.
        for rest in (0..4).map(|skipped| &run[skipped..]) {
            let whole = &rest[..rest.len() - usize::from(rest.len() % 4 == 1)];
            all.extend(BASE64.decode(whole).unwrap_or_default());
        }
    }
    String::from_utf8_lossy(&all).into_owned()
}

/// The ranges in order, with those that overlap as one. Each has the index of the first in it.
pub(crate) fn merged(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<(Range<usize>, usize)> {
    let mut merged = Vec::from_iter(ranges.into_iter().zip(0..));
    merged.sort_by_key(|(range, _)| range.start);
    merged.dedup_by(|(later, other), (earlier, first)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            (earlier.end, *first) = (earlier.end.max(later.end), usize::min(*first, *other));
        }
        overlaps
    });
    merged
}

/// `text` with `mask` of its label in place of each span. Spans that overlap become one, with the
/// label of the one that is listed first.
pub(crate) fn replace<L: Copy>(
    text: &str,
    spans: Vec<(Range<usize>, L)>,
    mut mask: impl FnMut(L) -> String,
) -> String {
    let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
    for (range, first) in merged(spans.iter().map(|(range, _)| range.clone())) {
        clean += &text[done..range.start];
        clean += &mask(spans[first].1);
        done = range.end;
    }
    clean + &text[done..]
}
