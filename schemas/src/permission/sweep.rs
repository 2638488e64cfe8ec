//! The files that a call takes without naming each: through a glob, or as part of a folder.

use std::path::PathBuf;

use serde_json::Value;

/// What to look for on the disk, to learn which files a call takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sweep {
    /// A file or a folder. Any part of it may be a glob.
    pub path: PathBuf,
    /// The files are changed, and not read.
    pub edits: bool,
    /// A folder stands for all the files below it.
    pub recursive: bool,
    pub skips_hidden: bool,
    /// It leaves out what git ignores.
    pub skips_ignored: bool,
    /// Globs that choose among a folder's files. One that starts with `!` excludes.
    pub filters: Vec<String>,
    /// Only lines that match one of these are shown. Empty if any line may be.
    pub patterns: Vec<String>,
}

pub(super) fn is_glob(word: &str) -> bool {
    word.contains(['*', '?', '[', '{'])
}

/// The search of a `Grep` tool, under any host's names for its arguments.
pub(super) fn of_tool(input: &Value) -> Sweep {
    let texts = |keys: &[&str]| -> Vec<String> {
        let values = keys.iter().map(|key| &input[key]);
        let values = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
        values.filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let globs = texts(&["glob", "include", "include_pattern", "includePattern", "file_glob"]);
    // Hosts disagree on where these start, so each is tried at any depth.
    let anywhere = |glob: &str| match glob.trim_start_matches("./") {
        glob if glob.starts_with('!') => vec![glob.to_owned()],
        glob if glob.starts_with(['/', '~']) || glob.contains([':', '\\']) => vec!["*".to_owned()],
        glob => vec![format!("**/{glob}"), format!("**/{}/**", glob.trim_end_matches('/'))],
    };
    let listed = globs.iter().flat_map(|list| {
        list.split(|c: char| c == ' ' || (c == ',' && !list.contains('{')))
            .filter(|it| !it.is_empty())
    });
    Sweep {
        recursive: true,
        filters: listed.flat_map(anywhere).collect(),
        patterns: texts(&["pattern", "query", "queries"]),
        ..Sweep::default()
    }
}

/// The search of `grep`, `rg` or `git grep`, and the paths that it starts from.
pub(super) fn of_command(program: &str, arguments: &[String]) -> Option<(Sweep, Vec<String>)> {
    let (is_rg, is_git) = (program == "rg", program == "git");
    let arguments = match program {
        "git" => arguments.split_first().filter(|(verb, _)| *verb == "grep")?.1,
        "rg" | "grep" | "egrep" | "fgrep" => arguments,
        _ => return None,
    };
    let mut sweep = Sweep {
        recursive: is_rg || is_git,
        skips_hidden: is_rg,
        skips_ignored: is_rg || is_git,
        ..Sweep::default()
    };
    let (options, mut operands) =
        split(arguments, if is_rg { "ABCEMTdefgjmrt" } else { "ABCDdefm" });
    let (mut shows_any, mut has_pattern) = (false, false);
    for (option, value) in options {
        has_pattern |= matches!(option.as_str(), "e" | "regexp" | "f" | "file");
        match option.as_str() {
            "files" => return None,
            "e" | "regexp" => sweep.patterns.push(value),
            "f" | "file" | "v" | "invert-match" | "passthru" | "z" | "search-zip" => {
                shows_any = true
            }
            "r" | "R" | "d" | "recursive" | "dereference-recursive" => sweep.recursive = true,
            "." | "hidden" => sweep.skips_hidden = false,
            // A second `-u` adds hidden files.
            "u" | "unrestricted" if !sweep.skips_ignored => sweep.skips_hidden = false,
            "u" | "unrestricted" | "no-index" | "untracked" => sweep.skips_ignored = false,
            name if name.starts_with("no-ignore") => sweep.skips_ignored = false,
            "g" | "glob" | "iglob" | "include" => sweep.filters.push(value),
            "exclude" | "exclude-dir" => sweep.filters.push(format!("!{value}")),
            _ => {}
        }
    }
    if !has_pattern && !operands.is_empty() {
        sweep.patterns.push(operands.remove(0));
    }
    if shows_any {
        sweep.patterns.clear();
    }
    if operands.is_empty() && sweep.recursive {
        operands.push(".".to_owned());
    }
    Some((sweep, operands))
}

/// The long options of the search programs that take a value.
#[rustfmt::skip]
const VALUED: &[&str] = &[
    "after-context", "before-context", "context", "encoding", "exclude", "exclude-dir", "file",
    "glob", "iglob", "include", "max-columns", "max-count", "max-depth", "max-filesize", "regexp",
    "replace", "sort", "threads", "type", "type-not",
];

/// Each option with its value, and the operands. `valued` has the short options that take one.
fn split(arguments: &[String], valued: &str) -> (Vec<(String, String)>, Vec<String>) {
    let (mut options, mut operands) = (Vec::new(), Vec::new());
    let mut words = arguments.iter().cloned();
    while let Some(word) = words.next() {
        if word == "--" {
            operands.extend(words.by_ref());
        } else if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').unzip();
            let name = name.unwrap_or(long);
            let next = || VALUED.contains(&name).then(|| words.next()).flatten();
            options
                .push((name.to_owned(), value.map(Into::into).or_else(next).unwrap_or_default()));
        } else if let Some(short) = word.strip_prefix('-') {
            for (at, letter) in short.char_indices() {
                if valued.contains(letter) {
                    let rest = Some(&short[at + 1..]).filter(|rest| !rest.is_empty());
                    let value = rest.map(Into::into).or_else(|| words.next());
                    options.push((letter.into(), value.unwrap_or_default()));
                    break;
                }
                options.push((letter.into(), String::new()));
            }
        } else {
            operands.push(word);
        }
    }
    (options, operands)
}
