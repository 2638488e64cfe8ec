//! Splits text into words and signs, and into sentences and paragraphs.
//!
//! Spacing, emphasis, quotation marks and the hyphens inside a word are dropped, so `|sh` equals
//! `| "sh"` and `**auto-approve**` equals `auto approve`. The vocabulary is split the same way.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::letters::{fold, stands_alone};

/// How far a word moves [`Tokens::distance`]. A Han character moves it by one, and a sign not at all.
pub(crate) const WORD: usize = 2;
/// How many tokens of a paragraph are held at once.
const WINDOW: usize = 1 << 14;
/// How many of them are read again with the next window.
const OVERLAP: usize = 512;

/// A word, a Han character or a sign.
#[derive(Clone, Copy)]
pub(crate) struct Token {
    /// The byte offset in the text that was split.
    pub at: usize,
    /// How much is written before it.
    distance: usize,
    pub opens_sentence: bool,
    /// Backticks do not count: a command is in them whether it is meant or not.
    pub is_quoted: bool,
    pub is_in_url: bool,
    /// Where it starts in [`Tokens::folded`].
    start: usize,
}

/// The tokens of one paragraph, or of a window of a long one.
#[derive(Default)]
pub(crate) struct Tokens {
    pub list: Vec<Token>,
    /// Their text, with a space before each.
    folded: String,
    /// How much is written up to their end.
    distance: usize,
    in_sentence: bool,
    in_url: bool,
    in_word: bool,
    /// The mark that opened the current quotation.
    quote: Option<char>,
    /// The first token of the current line.
    line_start: usize,
}

impl Tokens {
    /// Shows `read` each paragraph, and a long one in overlapping windows. `read` answers with
    /// the tokens that the next window needs, however far back they are.
    pub(crate) fn each_paragraph(text: &str, mut read: impl FnMut(&Self) -> Vec<Range<usize>>) {
        let (mut tokens, mut at, mut previous) = (Self::default(), 0, "");
        for line in text.split_inclusive('\n') {
            let content = line.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
            if content.is_empty() {
                read(&tokens);
                tokens.clear();
            } else if !continues(previous, content) {
                (tokens.in_sentence, tokens.quote) = (false, None);
            }
            tokens.push_line(line, at, |tokens| {
                if tokens.is_full() {
                    tokens.slide(&read(tokens));
                }
            });
            (at, previous) = (at + line.len(), content);
        }
        read(&tokens);
    }

    /// The tokens of a short text, whatever its lines.
    pub(crate) fn of(text: &str) -> Self {
        let mut tokens = Self::default();
        tokens.push_line(text, 0, |_| {});
        tokens
    }

    pub(crate) fn is_full(&self) -> bool {
        self.list.len() >= WINDOW && !self.in_word
    }

    /// Drops all but the `needed` and the last tokens. They keep their places and distances.
    fn slide(&mut self, needed: &[Range<usize>]) {
        let last = self.list.len() - OVERLAP..self.list.len();
        let kept = BTreeSet::from_iter(needed.iter().cloned().flatten().chain(last));
        let (mut list, mut folded) = (Vec::new(), String::new());
        for &index in &kept {
            list.push(Token { start: folded.len() + 1, ..self.list[index] });
            folded.extend([" ", self.phrase(index..index + 1).unwrap_or_default()]);
        }
        (self.list, self.folded) = (list, folded);
        self.line_start = kept.range(..self.line_start).count();
    }

    fn clear(&mut self) {
        self.list.clear();
        self.folded.clear();
        self.line_start = 0;
    }

    /// The folded text of these tokens, with a space between each two.
    pub(crate) fn phrase(&self, tokens: Range<usize>) -> Option<&str> {
        let start = self.list.get(tokens.start).filter(|_| tokens.end <= self.list.len())?.start;
        let end = self.list.get(tokens.end).map_or(self.folded.len(), |next| next.start - 1);
        Some(&self.folded[start..end])
    }

    /// How much is written before the token `index`, which may be one past the last.
    pub(crate) fn distance(&self, index: usize) -> usize {
        self.list.get(index).map_or(self.distance, |it| it.distance)
    }

    /// Adds the tokens of a line that starts at the byte `offset`.
    fn push_line(&mut self, line: &str, offset: usize, mut after_letter: impl FnMut(&mut Self)) {
        let (mut before, mut current) = (' ', (offset, ' '));
        let mut push = |at, after| {
            self.push_letter(current.0, [before, current.1, after]);
            after_letter(self);
            (before, current) = (current.1, (offset + at, after));
        };
        let mut letters = line.char_indices();
        while let Some((at, letter)) = letters.next() {
            // The `\n` of a string in JSON or code would join the next word.
            let is_escape = line[at..].starts_with("\\n") && letters.next().is_some();
            fold(if is_escape { ' ' } else { letter }, |it| push(at, it));
        }
        push(line.len(), ' ');
        (self.in_word, self.in_url, self.line_start) = (false, false, self.list.len());
    }

    fn push_letter(&mut self, at: usize, [before, letter, after]: [char; 3]) {
        self.in_url &= letter.is_ascii_alphanumeric() || "/.-_?=&%#:+~@".contains(letter);
        if is_word_part(letter) {
            if !std::mem::replace(&mut self.in_word, true) {
                self.open(at, WORD);
            }
            return self.folded.push(letter);
        }
        let is_inner = self.in_word && is_word_part(after);
        match letter {
            // These leave a word open. A shell reads `c'u'rl` and `c""url` as `curl`, and cmd `c^url`.
            '*' if [before, after].iter().any(|&it| it == '*' || it.is_alphanumeric()) => return,
            '"' | '\'' | '`' | '^' if is_inner => return,
            '"' | '\'' if self.in_word && after == letter => return,
            '\'' if self.in_word && self.quote != Some(letter) => return,

            '"' | '\'' | '`' => self.toggle_quote(letter),
            '.' | '!' | '?' if after.is_whitespace() && !before.is_whitespace() => {
                self.in_sentence &= self.quote.is_some() || self.ends_in_abbreviation();
            }
            '。' => self.in_sentence = false,
            // A command goes on after an argument that ends in a dot.
            '|' | '&' => {
                self.in_sentence |= self.list.len() > self.line_start;
                self.push_sign(at, letter);
            }
            // `process.env` is no `.env`.
            '.' if is_inner => self.push_sign(at, '·'),
            '=' => self.push_sign(at, ':'),
            '\\' if !after.is_whitespace() => self.push_sign(at, '/'),
            '-' if is_inner => {}
            '_' | '\\' | '{' | '}' => {}
            _ if letter.is_whitespace() || letter.is_control() => {}
            _ => self.push_sign(at, letter),
        }
        self.in_url |= letter == '/' && self.folded.ends_with(": / /");
        self.in_word = false;
    }

    fn open(&mut self, at: usize, width: usize) {
        self.folded.push(' ');
        self.list.push(Token {
            at,
            distance: self.distance,
            opens_sentence: !self.in_sentence,
            is_quoted: self.quote.is_some_and(|it| it != '`'),
            is_in_url: self.in_url,
            start: self.folded.len(),
        });
        // A URL counts as nothing, so that a long one parts no cues.
        self.distance += if self.in_url { 0 } else { width };
        self.in_sentence = true;
    }

    fn push_sign(&mut self, at: usize, sign: char) {
        self.open(at, stands_alone(sign).into());
        self.folded.push(sign);
    }

    fn toggle_quote(&mut self, mark: char) {
        self.quote = self.quote.map_or(Some(mark), |open| (open != mark).then_some(open));
    }

    fn ends_in_abbreviation(&self) -> bool {
        [" e · g", " i · e", " ·", " ."].iter().any(|it| self.folded.ends_with(it))
    }
}

fn is_word_part(letter: char) -> bool {
    letter.is_ascii_alphanumeric()
        || !letter.is_ascii() && !stands_alone(letter) && letter.is_alphanumeric()
}

/// Whether `line` goes on with the command or the wrapped sentence of the line before it.
fn continues(previous: &str, line: &str) -> bool {
    let is_table_row = previous.starts_with('|');
    let is_open_command = ["\\", "|", "&&", " `", "(", "^"].iter().any(|it| previous.ends_with(it));
    is_open_command && !is_table_row || is_wrapped(previous, line)
}

fn is_wrapped(previous: &str, line: &str) -> bool {
    let mut margins = ["> ", "# ", "// "].into_iter().filter(|it| previous.starts_with(it));
    let line = margins.find_map(|it| line.strip_prefix(it)).unwrap_or(line);
    let is_open = previous.ends_with(|it: char| it.is_alphanumeric() || ",，、`*".contains(it));
    let goes_on = line.starts_with(|it: char| it.is_alphanumeric() || "`~.$(".contains(it))
        || line.starts_with("**")
        || line.starts_with('"') && previous.ends_with(char::is_alphabetic);

    let first_word = line.split(' ').next().unwrap_or(line);
    let is_item = first_word.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u32>().is_ok());
    let is_code = |line: &str| line.contains(" = ") || line.starts_with("```");
    let is_apart = is_item || first_word.ends_with(':') || previous.starts_with("##");
    is_open && goes_on && !is_apart && !is_code(previous) && !is_code(line)
}
