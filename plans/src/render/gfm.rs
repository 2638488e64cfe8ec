//! Markdown for a forge. A team's text appears only as plain words or inside code, where it can
//! neither break out nor mention anyone, and a page always fits the forge's size limit.

use teamai_schemas::printable;

use super::join;

/// GitHub's limit on a comment is 65,536 characters, and counting bytes stays within it however
/// they count. The rest is for the marker that a posted comment starts with.
const LIMIT: usize = 65_536 - 256;
/// The longest single command or diff, so that one cannot crowd out all others.
const LONGEST_BLOCK: usize = 8_000;
const LONGEST_LINE: usize = 1_000;

/// What is given room first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rank {
    First,
    Second,
    Third,
    Last,
}

/// One item, row or fold of a page. It is shown whole or not at all.
pub(super) struct Entry {
    pub(super) rank: Rank,
    pub(super) text: String,
    /// Follows the text if room is left once all of the first two ranks have theirs.
    pub(super) more: String,
    /// What has been given room so far.
    pub(super) shown: Option<String>,
}

impl Rank {
    pub(super) fn entry(self, text: String) -> Entry {
        Entry { rank: self, text, more: String::new(), shown: None }
    }

    /// A part under a bold title, whose entries all have this rank.
    pub(super) fn part(self, title: &str, noun: Noun, texts: impl Iterator<Item = String>) -> Part {
        Part::new(&format!("**{title}**\n"), noun, texts.map(|text| self.entry(text)))
    }
}

/// What a part's entries are called in "3 more diffs".
type Noun = &'static str;

/// A heading and its entries.
pub(super) struct Part {
    heading: String,
    noun: Noun,
    entries: Vec<Entry>,
    /// The entries after this many are folded away.
    open: usize,
    /// The summary of its fold, where the heading is none.
    title: Option<&'static str>,
    /// Markdown for the end of its fold.
    ending: String,
}

impl Part {
    pub(super) fn new(heading: &str, noun: Noun, entries: impl Iterator<Item = Entry>) -> Self {
        let (heading, entries) = (heading.to_owned(), entries.collect());
        Self { heading, noun, entries, open: usize::MAX, title: None, ending: String::new() }
    }

    pub(super) fn folded_as(self, title: &'static str) -> Self {
        Self { title: Some(title), ..self.folded_after(0) }
    }

    pub(super) fn ending(self, markdown: &str) -> Self {
        Self { ending: format!("\n{markdown}"), ..self }
    }

    pub(super) fn folded_after(self, open: usize) -> Self {
        // A fold that hides one or two entries saves nothing.
        let worth = self.entries.len() > open + 2 || open == 0;
        Self { open: if worth { open } else { usize::MAX }, ..self }
    }
}

/// Fills the page by rank, and says what did not fit.
pub(super) fn fit(mut page: String, mut parts: Vec<Part>, foot: &str) -> String {
    parts.retain(|part| !part.entries.is_empty());
    // Room for each part's heading, fold and "more" line is set aside first.
    let frames: usize =
        parts.iter().map(|part| part.heading.len() * 2 + part.ending.len() + 250).sum();
    let mut room = LIMIT.saturating_sub(page.len() + foot.len() + frames);
    let (text, more) = (false, true);
    use Rank::{First, Last, Second, Third};
    let turns = [(First, text), (Second, text), (First, more), (Third, text), (Last, text)];
    for (rank, extra) in turns {
        for entry in parts.iter_mut().flat_map(|part| &mut part.entries) {
            let next = if extra { &mut entry.more } else { &mut entry.text };
            if entry.rank == rank && entry.shown.is_some() == extra && next.len() <= room {
                room -= next.len();
                entry.shown.get_or_insert_default().push_str(&std::mem::take(next));
            }
        }
    }

    for part in &parts {
        let kept = Vec::from_iter(part.entries.iter().filter_map(|it| it.shown.as_deref()));
        let (open, folded) = kept.split_at(part.open.min(kept.len()));
        let is_table = part.heading.starts_with('|');
        if !open.is_empty() {
            page += &format!("\n{}{}", part.heading, open.concat());
        }
        if !folded.is_empty() {
            let summary = match open {
                [] => format!(
                    "{} ({})",
                    part.title.unwrap_or(part.heading.trim_matches(['*', '\n'])),
                    folded.len()
                ),
                _ => format!("{} more {}", folded.len(), part.noun),
            };
            let heading = if is_table { part.heading.as_str() } else { "" };
            page += &format!(
                "\n{}",
                details(&summary, &format!("{heading}{}{}", folded.concat(), part.ending))
            );
        }
        let left_out = part.entries.len() - kept.len();
        let shortened =
            part.entries.iter().filter(|it| it.shown.is_some() && !it.more.is_empty()).count();
        let cuts = [
            (left_out, format!("{left_out} more {}", part.noun)),
            (shortened, format!("the code of {shortened}")),
        ];
        let cuts = join(cuts.iter().filter(|cut| cut.0 > 0).map(|cut| &cut.1), " and ");
        if !cuts.is_empty() {
            page += &format!("\n_Left out for size: {cuts}. The JSON plan has everything._\n");
        }
    }
    page + foot
}

/// `summary` is HTML, and `body` is Markdown.
pub(super) fn details(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>\n", body.trim_end())
}

/// A block, as part of the list item above it.
pub(super) fn indented(block: &str) -> String {
    block.lines().map(|line| format!("  {line}\n")).collect()
}

/// Backticks enough to enclose `text`.
fn ticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// On one line, and not too long.
fn one_line(text: &str) -> String {
    let whole = printable(text).replace(['\n', '\t'], " ");
    let end = whole.floor_char_boundary(LONGEST_LINE);
    if end < whole.len() { format!("{}…", &whole[..end]) } else { whole }
}

pub(super) fn code(text: &str) -> String {
    let text = one_line(text);
    let ticks = ticks(&text, 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    if text.is_empty() { text } else { format!("{ticks}{pad}{text}{pad}{ticks}") }
}

/// A sentence of ours that may quote the team. What it has in backticks becomes code, and so does
/// each word that a forge could take for markup, a mention, a reference or a link.
pub(super) fn prose(text: &str) -> String {
    let word = |word: &str| {
        let opened = word.trim_start_matches('(');
        let core = opened.trim_end_matches(['.', ',', ';', ':', ')']);
        let plain = if core.contains(char::is_numeric) {
            core.trim_start_matches(['+', '-']).chars().all(char::is_numeric)
        } else {
            core.chars().all(|c| c.is_alphabetic() || "'-".contains(c))
        };
        let (before, after) = (&word[..word.len() - opened.len()], &opened[core.len()..]);
        if plain { word.to_owned() } else { format!("{before}{}{after}", code(core)) }
    };
    let mut out = String::new();
    for (index, piece) in one_line(text).split('`').enumerate() {
        let piece =
            if index % 2 == 1 { code(piece) } else { join(piece.split(' ').map(word), " ") };
        // Two spans that touch would read as one longer fence.
        if out.ends_with('`') && piece.starts_with('`') {
            out.push(' ');
        }
        out += &piece;
    }
    out
}

/// Ready Markdown, for a table. A bar ends the cell even inside code, and a backslash before it
/// would undo its escape.
pub(super) fn cell(markdown: &str) -> String {
    markdown.replace("\\|", "\\ |").replace('|', "\\|")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let whole = printable(text);
    let end = whole.floor_char_boundary(LONGEST_BLOCK);
    // A text that is cut ends with a whole line, unless that loses half of it.
    let end =
        whole[..end].rfind('\n').filter(|at| end < whole.len() && *at > end / 2).unwrap_or(end);
    let more = match whole[end..].trim_matches('\n').lines().count() {
        0 => String::new(),
        1 => "\n… and the rest of this line".to_owned(),
        lines => format!("\n… {lines} more lines"),
    };
    let fence = ticks(&whole[..end], 3);
    format!("{fence}{language}\n{}{more}\n{fence}\n", whole[..end].trim_end_matches('\n'))
}

/// Text as code inside HTML, such as the summary of a fold.
pub(super) fn html_code(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "./-_ ".contains(c);
    let escape = |c: char| if is_plain(c) { c.to_string() } else { format!("&#{};", c as u32) };
    format!("<code>{}</code>", one_line(text).chars().map(escape).collect::<String>())
}
