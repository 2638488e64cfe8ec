//! Finds a known value that counts only beside another text: a word after its name, and a short
//! line of a longer value next to the line above or below it.

use std::ops::Range;

use crate::text::{BLANKS, is_among, without_escapes};

/// In bytes. How far apart the two texts may be.
const WIDEST_GAP: usize = 120;
/// What programs print between a name and its value, besides signs. The letters are those of
/// escapes and of Python's `b'…'`.
const JOINING_WORDS: &str = "value is str string b n r t u";

/// Two texts that give a secret away where the second follows the first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pair {
    pub(crate) first: String,
    pub(crate) second: String,
    /// Whether they are two lines of a value. Otherwise the first is the name of the second.
    pub(crate) are_lines: bool,
}

impl Pair {
    /// Each place, from the start of the first text to the end of the second.
    pub(crate) fn places(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        text.match_indices(&self.first).filter_map(|(start, first)| {
            let rest = &text[start + first.len()..];
            let mut gaps = (1..=WIDEST_GAP).filter_map(|length| rest.split_at_checked(length));
            let after = gaps.find_map(|(gap, rest)| {
                rest.strip_prefix(&self.second).filter(|after| self.fits(gap, after))
            })?;
            Some(start..text.len() - after.len())
        })
    }

    /// The secret parts of one of the [`Self::places`].
    pub(crate) fn secrets(&self, place: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let is_secret = |line: &str| !line.starts_with("-----");
        let first = place.start..place.start + self.first.len();
        let second = place.end - self.second.len()..place.end;
        let first = (self.are_lines && is_secret(&self.first)).then_some(first);
        first.into_iter().chain((!self.are_lines || is_secret(&self.second)).then_some(second))
    }

    /// Where a place may start that `text` does not have to its end yet.
    pub(crate) fn unfinished(&self, text: &str) -> Option<usize> {
        let longest = self.first.len() + WIDEST_GAP + self.second.len();
        (text.len().saturating_sub(longest)..text.len()).find(|at| {
            let rest = text.get(*at..);
            rest.is_some_and(|rest| rest.starts_with(&self.first) || self.first.starts_with(rest))
        })
    }

    /// Whether `gap` joins the two texts, and the second ends before `after`.
    fn fits(&self, gap: &str, after: &str) -> bool {
        let gap = without_escapes(gap);
        // As `secret` does in `secret_of(user)` and `secret.value`.
        let goes_on = after.starts_with(|c: char| c.is_alphanumeric() || "_([".contains(c))
            || after.strip_prefix('.').is_some_and(|it| it.starts_with(char::is_alphabetic));
        let joins = if self.are_lines {
            // A tool puts a number before a line, and `grep` the file's name too.
            let is_grep = gap.trim_end_matches(BLANKS).ends_with([':', '-']);
            gap.contains('\n') && (is_grep || !gap.contains(char::is_alphabetic))
        } else {
            let mut words = gap.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
            words.all(|word| is_among(word, JOINING_WORDS))
                && !gap.ends_with(char::is_alphanumeric)
                && (!gap.contains('\n') || gap.to_ascii_lowercase().contains("value"))
        };
        joins && !goes_on
    }
}
