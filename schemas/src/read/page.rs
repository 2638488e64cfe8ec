//! A decoded file, which turns a byte range into a problem with a line and a column.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::found::Collector;
use super::size::SizeLimit;
use super::yaml::{YamlCause, YamlError};
use crate::{Fallible, Problem, Source, redact};

/// Characters are counted once per block, so that one huge line does not make columns slow.
const BLOCK: usize = 1024;

/// A file's text, with LF line endings and no byte order mark.
#[derive(Default)]
pub(super) struct Page {
    pub(super) path: String,
    pub(super) text: String,
    /// Whether the bytes would hide frontmatter from a tool: they began with a byte order mark, as
    /// UTF-16 always does here, or with a blank line, or their first line ended in a lone CR.
    pub(super) was_odd: bool,
    /// Where its problems go: to the team that it is read with, or else to a collector of its own.
    pub(super) found: Rc<Collector>,
    index: OnceCell<Index>,
}

struct Index {
    line_starts: Vec<usize>,
    characters_before_block: Vec<usize>,
}

impl Page {
    /// Reads the bytes of a file, which must be text and within the `limit`.
    pub(super) fn decode(path: &str, bytes: &[u8], limit: SizeLimit) -> Fallible<Self> {
        limit.check(path, bytes.len())?;
        let (text, is_invalid) = teamai_secrets::decode(bytes);
        let lone_cr = text.starts_with("---\r") && !text.starts_with("---\r\n");
        let page = Self { was_odd: lone_cr || text.as_bytes() != bytes, ..Self::new(path, &text) };
        let (culprit, message) = match is_invalid {
            true => ('\u{fffd}', "the file is not valid UTF-8"),
            false => ('\0', "the file is not UTF-8 text: it holds a NUL byte, as UTF-16 does"),
        };
        let Some(at) = page.text.find(culprit) else { return Ok(page) };
        Err(Problem::error(page.source(at), message, "save the file as UTF-8").into())
    }

    /// Takes text as it is, but for its line endings. A lone CR ends a line too.
    pub(super) fn new(path: &str, text: &str) -> Self {
        // A program that takes a byte order mark for text saves the file with one more.
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { path: path.to_owned(), text, ..Self::default() }
    }

    /// Whether any of its text may be a secret, whatever its shape.
    pub(super) fn is_private(&self) -> bool {
        let name = self.path.rsplit(['/', '\\']).next();
        matches!(name, Some("env.yaml" | "secrets.yaml" | "models.yaml"))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut total = 0;
            let totals = self.text.as_bytes().chunks(BLOCK).map(|block| {
                total += characters(block);
                total
            });
            Index {
                characters_before_block: [0].into_iter().chain(totals).collect(),
                line_starts: line_starts(&self.text),
            }
        })
    }

    /// The range of a line, counted from 0, without its newline.
    pub(super) fn line(&self, number: usize) -> Range<usize> {
        let starts = &self.index().line_starts;
        let end = starts.get(number + 1).map_or(self.text.len(), |next| next - 1);
        starts.get(number).copied().unwrap_or(end)..end
    }

    /// Where a range of a respelt copy is in the page. The copy's lines begin at `starts`.
    pub(super) fn place_of(&self, starts: &[usize], range: Range<usize>) -> Range<usize> {
        let number = starts.partition_point(|&start| start <= range.start) - 1;
        let line = self.line(number);
        // Respelling leaves the key alone, so a value starts where it did.
        let start = (line.start + range.start - starts[number]).min(line.end);
        start..(start + range.len()).min(line.end)
    }

    fn line_number(&self, offset: usize) -> usize {
        self.index().line_starts.partition_point(|&start| start <= offset) - 1
    }

    pub(super) fn source(&self, offset: usize) -> Source {
        let offset = self.text.floor_char_boundary(offset);
        let before = |at: usize| {
            self.index().characters_before_block[at / BLOCK]
                + characters(&self.text.as_bytes()[at / BLOCK * BLOCK..at])
        };
        let number = self.line_number(offset);
        let column = before(offset) - before(self.line(number).start) + 1;
        Source { path: self.path.clone(), line: Some(number + 1), column: Some(column) }
    }

    /// An error that underlines `range`, as far as its first line goes.
    pub(super) fn error(&self, range: Range<usize>, message: &str, help: &str) -> Problem {
        let help = self.odd_space_near(range.start).unwrap_or_else(|| help.into());
        let problem = Problem::error(self.source(range.start), message, help);
        if self.is_private() {
            return problem;
        }
        let start = self.text.floor_char_boundary(range.start);
        let line = self.line(self.line_number(start));
        let end = range.end.clamp(start, line.end);
        problem.with_excerpt(&self.text[line.clone()], start - line.start..end - line.start)
    }

    /// Text pasted from a web page has spaces that YAML takes for letters. Nobody can see that, and
    /// the fault often shows on the next line, so it is named in place of the usual help.
    fn odd_space_near(&self, offset: usize) -> Option<String> {
        let number = self.line_number(self.text.floor_char_boundary(offset));
        (number.saturating_sub(1)..=number).find_map(|number| {
            let line = self.text[self.line(number)].trim_start_matches([' ', '-']);
            let after_key =
                line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
            let next = after_key.strip_prefix(':').unwrap_or(line).chars().next()?;
            let code = u32::from(Some(next).filter(|c| c.is_whitespace() && !c.is_ascii())?);
            let line = number + 1;
            Some(format!("line {line} has U+{code:04X} where YAML needs a plain space: retype it"))
        })
    }

    pub(super) fn fault(&self, fault: YamlError) -> Box<Problem> {
        let message = match fault.cause {
            YamlCause::Repeated(key) if !self.is_private() => {
                format!("{} {}", fault.message, quoted(&key))
            }
            YamlCause::Type if self.is_private() => {
                "a key or a value is not as expected".to_owned()
            }
            YamlCause::Type => redact(&fault.message).into_owned(),
            _ => fault.message,
        };
        let start = self.text.floor_char_boundary(fault.offset);
        let word = self.text[start..].split([' ', '\n']).next().unwrap_or_default();
        Box::new(self.error(start..start + word.len(), &message, &fault.help))
    }
}

pub(super) fn line_starts(text: &str) -> Vec<usize> {
    [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect()
}

fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

/// A team's text as a message quotes it: masked, on one line, and short.
pub(super) fn quoted(text: &str) -> String {
    let masked = redact(text);
    let end = masked.floor_char_boundary(120);
    let shown = crate::printable(&masked[..end]).replace('\n', "\\n");
    format!("`{shown}{}`", if end < masked.len() { "..." } else { "" })
}
