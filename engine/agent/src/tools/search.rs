//! Glob and Grep.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use globset::{GlobBuilder, GlobMatcher};
use regex_lite::RegexBuilder;
use serde_json::{Value, json};
use teamai_base::{Cancel, TICK};

use super::builtin::{Field, Page, answer, number, reader, spec, text};
use super::paths::{self, Withheld};
use super::read::Lines;
use super::{Outcome, Tool, Workspace};
use crate::spec::Class;

const TIME: Duration = Duration::from_secs(30);
/// Of a matching line, in bytes. One line of a minified file would fill the answer.
const WIDTH: usize = 2000;

const PATH: Field = ("path?", "string", "Where to search. The working directory by default");
const FOUND: [Field; 3] = [
    ("content", "string", "What was found, one to a line"),
    ("lines", "integer", "How many lines that is"),
    ("truncated", "boolean", "Whether a limit cut it short"),
];

pub(super) fn glob() -> Tool {
    let about = "Lists the files whose paths fit a pattern, in order of name. Honours .gitignore.";
    let pattern = ("pattern", "string", "Such as src/**/*.rs. With no slash it fits at any depth");
    reader(spec("Glob", Class::Read, about, &[pattern, PATH], &FOUND), "path", Arc::new(list))
}

pub(super) fn grep() -> Tool {
    let about = "Searches text files for a regular expression, and prints path:line:text. Honours .gitignore.";
    let input = [
        ("pattern", "string", "A regular expression, matched within each line"),
        PATH,
        ("glob?", "string", "Only files that fit this, such as *.{ts,tsx}"),
        ("output_mode?", "string", "content by default"),
        ("-i?", "boolean", "Ignore case"),
        ("-n?", "boolean", "Print line numbers, as by default"),
        ("-A?", "integer", "Lines to show after each match"),
        ("-B?", "integer", "Lines to show before each match"),
        ("-C?", "integer", "Lines to show on both sides"),
        ("head_limit?", "integer", "The most lines to print"),
    ];
    let mut spec = spec("Grep", Class::Read, about, &input, &FOUND);
    spec.input["properties"]["output_mode"]["enum"] =
        json!(["content", "files_with_matches", "count"]);
    reader(spec, "path", Arc::new(search))
}

fn list(input: &Value, workspace: &Workspace<'_>) -> Outcome {
    walk(input, "pattern", workspace, &mut |_, shown, page, _| _ = page.push(shown))
}

fn search(input: &Value, workspace: &Workspace<'_>) -> Outcome {
    let fits = line_matcher(text(input, "pattern"), input["-i"] == true)?;
    let [before, after] = ["-B", "-A"].map(|key| number(input, key).or(number(input, "-C")));
    let (before, after) = (before.unwrap_or(0).min(1000), after.unwrap_or(0));
    let limit = number(input, "head_limit").filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let push = |page: &mut Page, line: &str| {
        page.truncated |= page.lines >= limit;
        page.push(line);
    };
    walk(input, "glob", workspace, &mut |file, shown, page, cancel| {
        workspace.setup.redactor.learn_in_passing(file);
        let Ok(mut lines) = Lines::open(shown, file, cancel) else { return };
        let row = |at: usize, mark: char, line: &str| {
            let place = if input["-n"] == false { String::new() } else { format!("{at}{mark}") };
            let cut = if line.len() > WIDTH { " [truncated]" } else { "" };
            format!("{shown}{mark}{place}{}{cut}", &line[..line.floor_char_boundary(WIDTH)])
        };
        let (mut at, mut count, mut owed) = (0, 0, 0);
        let mut earlier: VecDeque<(usize, String)> = VecDeque::new();
        while !page.truncated
            && let Ok(Some(line)) = lines.line()
        {
            at += 1;
            match (fits(&line), text(input, "output_mode")) {
                (true, "files_with_matches") => return push(page, shown),
                (true, "count") => count += 1,
                (true, _) => {
                    earlier.drain(..).for_each(|(at, line)| push(page, &row(at, '-', &line)));
                    push(page, &row(at, ':', &line));
                    owed = after;
                }
                (false, _) if owed > 0 => {
                    push(page, &row(at, '-', &line));
                    owed -= 1;
                }
                (false, _) => {
                    earlier.push_back((at, line));
                    earlier.drain(..earlier.len().saturating_sub(before));
                }
            }
        }
        if count > 0 {
            push(page, &format!("{shown}:{count}"));
        }
    })
}

type Fits = Box<dyn Fn(&str) -> bool>;

/// Plain text is found far faster without the regex engine, and in either case of any script.
fn line_matcher(pattern: &str, any_case: bool) -> Result<Fits, String> {
    if pattern.contains(|c| r"\.+*?()|[]{}^$".contains(c)) {
        let regex = RegexBuilder::new(pattern).case_insensitive(any_case).build();
        let regex =
            regex.map_err(|error| format!("`{pattern}` is no regular expression: {error}."))?;
        Ok(Box::new(move |line: &str| regex.is_match(line)))
    } else if any_case {
        let pattern = pattern.to_lowercase();
        Ok(Box::new(move |line: &str| line.to_lowercase().contains(&pattern)))
    } else {
        let pattern = pattern.to_owned();
        Ok(Box::new(move |line: &str| line.contains(&pattern)))
    }
}

/// For paths from `base`.
fn path_matcher(pattern: &str, base: &Path) -> Result<GlobMatcher, String> {
    let inside = Path::new(pattern).strip_prefix(base).ok().and_then(Path::to_str);
    let whole = match inside.unwrap_or(pattern) {
        "" => "**".to_owned(),
        rest if Path::new(rest).has_root() || rest.starts_with("../") => {
            let help = "Give `path` too.";
            return Err(format!("`{pattern}` leaves the folder that is searched. {help}"));
        }
        rest if pattern.contains('/') => rest.trim_start_matches("./").to_owned(),
        rest => format!("**/{rest}"),
    };
    let glob = GlobBuilder::new(&whole).literal_separator(true).build();
    Ok(glob.map_err(|error| format!("{error}."))?.compile_matcher())
}

/// Takes a file and the name to show it by, and adds to the page until time is up.
type Visit<'a> = &'a mut dyn FnMut(&Path, &str, &mut Page, &Cancel);

/// Visits each file that fits the pattern in the argument `key`, until the page is full.
fn walk(input: &Value, key: &str, workspace: &Workspace<'_>, visit: Visit<'_>) -> Outcome {
    let (given, cancel) = (text(input, "path"), workspace.cancel.within(TIME));
    let base = paths::readable(given, workspace)?;
    base.metadata().map_err(|error| format!("Cannot search {given}: {error}."))?;
    let (glob, withheld) = (path_matcher(text(input, key), &base)?, Withheld::new(workspace.setup));
    let (files, mut page) = (files_in(base.clone())?, Page::default());
    while !page.truncated && !cancel.is_due() {
        let file = match files.recv_timeout(TICK) {
            Ok(file) => file,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        // A file that the call names has been authorized.
        let fits = || glob.is_match(file.strip_prefix(&base).unwrap_or(&file));
        if file == base || (fits() && !withheld.covers(&file)) {
            visit(&file, &paths::shown(&file, workspace), &mut page, &cancel);
        }
    }
    let Page { text: content, lines, truncated } = page;
    let truncated = truncated || cancel.is_due();
    let note = match lines {
        _ if truncated => "[truncated: narrow the search to see the rest]",
        0 => "Nothing matches.",
        _ => "",
    };
    let fields = json!({"content": content, "lines": lines, "truncated": truncated});
    Ok(answer(content + note, fields))
}

/// Regular files; no link is followed. On a thread, since an ignore file that is a FIFO blocks it.
fn files_in(base: PathBuf) -> Result<mpsc::Receiver<PathBuf>, String> {
    let (sender, files) = mpsc::sync_channel(256);
    let walk = move || {
        let mut walk = ignore::WalkBuilder::new(base);
        walk.hidden(false).require_git(false).sort_by_file_name(|a, b| a.cmp(b));
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
        let mut files = entries.filter(|entry| entry.file_type().is_some_and(|it| it.is_file()));
        files.try_for_each(|file| sender.send(file.into_path()))
    };
    let thread = std::thread::Builder::new().spawn(walk);
    thread.map(|_| files).map_err(|error| format!("Cannot search: {error}."))
}
