//! Splits Markdown into frontmatter and body. It reads leniently, and hands back strict YAML.

use std::ops::Range;

use teamai_documents::yaml::{Content, Parsed};

use super::check::Field;
use super::document::Document;
use super::loose::{self, GLOB_KEYS, Statement};
use super::page::{Page, line_starts, quoted};
use super::size;
use super::yaml::{self, YamlCause, YamlError};
use crate::Fallible;

/// Keys that hold text even when it looks like a list, as in `argument-hint: [env]`.
const TEXT_KEYS: &[&str] = &["description", "argument-hint"];

/// Each repair costs a parse, so their number shrinks as the frontmatter grows.
const REPAIR_BUDGET: usize = 2 << 20;

/// A Markdown file, as its frontmatter and its body.
pub(super) struct Markdown {
    /// Its root is null or a mapping. Its YAML starts with the opening `---`, or is empty.
    pub(super) document: Document,
    body_start: usize,
    /// The statements that had to be quoted.
    loose: Vec<Statement>,
}

/// Where the opening `---` would be. After blank lines it is a horizontal rule, unless a key follows.
fn opening(text: &str) -> usize {
    let rest = without_blank_lines(text);
    let mut lines = rest.lines();
    let is_key = |line| loose::split_key(line).is_some_and(|(key, _)| !key.contains([' ', '*']));
    let opens = lines.next().is_some_and(is_fence) && lines.next().is_some_and(is_key);
    if opens { text.len() - rest.len() } else { 0 }
}

/// Where the closing `---` line is, with its newline.
pub(super) fn closing_fence(text: &str) -> Option<Range<usize>> {
    let open = opening(text);
    let mut lines = text[open..].split_inclusive('\n');
    lines.next().filter(|line| is_fence(line))?;
    let starts = text[open..].match_indices('\n').map(|(at, _)| open + at + 1);
    let (start, line) = starts.zip(lines).find(|(_, line)| is_fence(line))?;
    Some(start..start + line.len())
}

/// The fix for a skill or an agent that has no frontmatter.
pub(super) fn help_to_add(name: &str) -> String {
    format!("start the file with `name: {name}` and a `description:`, between two `---` lines")
}

fn is_fence(line: &str) -> bool {
    line.trim_end() == "---"
}

impl Markdown {
    pub(super) fn parse(mut page: Page) -> Fallible<Self> {
        let Some(fence) = closing_fence(&page.text) else { return Self::all_body(page) };
        size::YAML.check(&page.path, fence.start)?;
        let (blank, rest) = page.text[..fence.start].split_at(opening(&page.text));
        // The blank lines stay for now, so that a fault is shown on its own line.
        let blank = "\n".repeat(blank.matches('\n').count());
        let inside = rest.split_once('\n').unwrap_or_default().1;
        let (mut head, mut loose) = (format!("{blank}---\n{inside}"), Vec::new());
        page.was_odd |= !blank.is_empty();
        let root = parse_leniently(&mut head, &mut loose).map_err(|fault| {
            let offset = page.place_of(&line_starts(&head), fault.offset..fault.offset).start;
            page.fault(YamlError { offset, ..fault })
        })?;
        let document = Document::new(page, root, Some(head));
        let root = document.root();
        if !root.is_null() && !root.is_map() {
            let message = format!("the frontmatter must be a mapping, but is {}", root.sort());
            let help = "write `key: value` lines between the two `---`, or remove the first `---`";
            return Err(root.problem(&message, help).into());
        }
        Ok(Self { document, body_start: fence.end, loose })
    }

    /// A leading `---` is a horizontal rule, unless keys follow it.
    fn all_body(page: Page) -> Fallible<Self> {
        let mut lines = page.text.lines();
        if lines.next().is_some_and(is_fence) && lines.next().and_then(loose::split_key).is_some() {
            let message = "the frontmatter is never closed";
            return Err(Box::new(page.error(0..3, message, "add a `---` line after its last key")));
        }
        let document = Document::new(page, Parsed::default(), Some(String::new()));
        Ok(Self { document, body_start: 0, loose: Vec::new() })
    }

    /// The frontmatter.
    pub(super) fn root(&self) -> Field<'_> {
        self.document.root()
    }

    /// Warns of some bytes of the file.
    pub(super) fn warn(&self, range: Range<usize>, message: &str, help: &str) {
        let page = &self.document.page;
        page.found.report(page.error(range, message, help).into_warning());
    }

    /// Where a byte of [`Self::body`] is in the file.
    pub(super) fn in_file(&self, offset: usize) -> usize {
        self.document.page.text.len() - self.body().len() + offset
    }

    pub(super) fn has_frontmatter(&self) -> bool {
        self.body_start > 0
    }

    pub(super) fn was_loose(&self) -> bool {
        !self.loose.is_empty()
    }

    /// The text after the frontmatter, without leading blank lines.
    pub(super) fn body(&self) -> &str {
        without_blank_lines(&self.document.page.text[self.body_start..])
    }

    /// The whole file, with frontmatter that is strict YAML.
    pub(super) fn strict(&self) -> String {
        self.with_head(self.document.yaml())
    }

    /// The whole file, with `head` for everything before the closing `---`.
    pub(super) fn with_head(&self, head: &str) -> String {
        let fence = if self.has_frontmatter() { "---\n" } else { "" };
        [head.trim_start_matches('\n'), fence, &self.document.page.text[self.body_start..]].concat()
    }

    /// Warns of each value that had to be quoted, but for the keys that are `let_off`. Globs always
    /// are: Cursor wants them bare.
    pub(super) fn warn_of_repairs(&self, let_off: &[&str]) {
        let is_let_off = |key: &str| GLOB_KEYS.contains(&key) || let_off.contains(&key);
        for loose in self.loose.iter().filter(|loose| !is_let_off(&loose.key)) {
            let (line, key) = (self.document.page.line(loose.lines.start), quoted(&loose.key));
            let message =
                format!("the value of {key} is not YAML text, and some tools would skip the file");
            let help = "put the value in quotes; until then it is delivered in quotes";
            self.warn(line.start + loose.column..line.end, &message, help);
        }
    }
}

pub(super) fn without_blank_lines(text: &str) -> &str {
    let blank = text.len() - text.trim_start().len();
    match text[..blank].rfind('\n') {
        _ if blank == text.len() => "",
        Some(newline) => &text[newline + 1..],
        None => text,
    }
}

/// Quotes the statement that the parser stops at, until it parses.
fn parse_leniently(head: &mut String, repaired: &mut Vec<Statement>) -> Result<Parsed, YamlError> {
    let mut parsed = yaml::parse(head);
    if parsed.as_ref().is_ok_and(|root| misread_text(root).next().is_none()) {
        return parsed;
    }
    let mut lines: Vec<String> = head.split('\n').map(str::to_owned).collect();
    let mut untouched = loose::statements(&lines);
    let most = REPAIR_BUDGET / head.len();
    loop {
        let culprit = match &parsed {
            Ok(root) => untouched.iter().position(|statement| {
                statement.is_top_level
                    && misread_text(root).any(|key| key == statement.key)
                    && lines[statement.lines.start][statement.column..].starts_with(['[', '{'])
            }),
            Err(YamlError { offset, cause: YamlCause::Syntax, .. }) => {
                let line = head.bytes().take(*offset).filter(|&byte| byte == b'\n').count();
                untouched.iter().position(|statement| statement.lines.contains(&line))
            }
            Err(_) => None,
        };
        match culprit.map(|at| untouched.remove(at)) {
            Some(statement) if repaired.len() < most && statement.quote(&mut lines) => {
                repaired.push(statement);
            }
            _ => return parsed,
        }
        *head = lines.join("\n");
        parsed = yaml::parse(head);
    }
}

/// The keys that should hold text, and were parsed as something else.
fn misread_text(root: &Parsed) -> impl Iterator<Item = &str> {
    let is_nested = |it: &&Parsed| matches!(it.content, Content::List(_) | Content::Map(_));
    let keys = root.children().iter().filter(is_nested).map(|entry| entry.key.as_str());
    keys.filter(|key| TEXT_KEYS.contains(key))
}
