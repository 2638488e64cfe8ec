//! What common programs do with the files in their arguments.

use std::path::PathBuf;

use super::sweep::Sweep;

/// Programs that read the files in their arguments.
const READERS: &[&str] = &[
    ".", "base64", "bat", "cat", "cut", "diff", "head", "less", "more", "nl", "od", "sort",
    "source", "strings", "tac", "tail", "xxd",
];
/// Programs that change the files in their arguments.
const WRITERS: &[&str] = &["tee", "touch", "truncate"];
/// The options with which `git diff` and `git show` print no content.
const SUMMARIES: &[&str] =
    &["s", "stat", "numstat", "shortstat", "name-only", "name-status", "no-patch", "quiet"];
/// The long options of these programs that take a value.
const VALUED: &[&str] = &[
    "after-context",
    "before-context",
    "context",
    "encoding",
    "exclude",
    "exclude-dir",
    "expression",
    "file",
    "glob",
    "iglob",
    "include",
    "max-columns",
    "max-count",
    "max-depth",
    "max-filesize",
    "regexp",
    "replace",
    "sort",
    "target-directory",
    "threads",
    "type",
    "type-not",
];

/// Paths as they were written, and how the program takes them. The sweep's own path is unset.
pub(super) type Operands = (Sweep, Vec<String>);

fn taking(edits: bool, recursive: bool, paths: Vec<String>) -> Operands {
    (Sweep { edits, recursive, ..Sweep::default() }, paths)
}

pub(super) fn files(program: &str, arguments: &[String]) -> Vec<Operands> {
    match (program, arguments) {
        ("git", _) => git(arguments),
        ("find", _) if arguments.iter().any(|word| word == "-delete") => vec![deleted(arguments)],
        ("dd", _) => {
            let named = |key| arguments.iter().filter_map(move |it| it.strip_prefix(key));
            let paths = |key| named(key).map(str::to_owned).collect();
            vec![taking(true, false, paths("of=")), taking(false, false, paths("if="))]
        }
        ("rg" | "grep" | "egrep" | "fgrep", _) => search(program, arguments),
        ("cp" | "mv", _) => {
            let Arguments { options, operands: mut sources } = Arguments::split(arguments, "tS");
            let named = options.iter().find(|(name, _)| name == "t" || name == "target-directory");
            let target = named.map(|(_, folder)| folder.clone()).or_else(|| sources.pop());
            let inside = |source: &String| {
                Some(format!("{}/{}", target.as_ref()?, source.rsplit('/').next()?))
            };
            let written = sources.iter().filter_map(inside).chain(target.clone()).collect();
            let whole = ["r", "R", "a", "recursive", "archive"];
            let whole = options.iter().any(|(name, _)| whole.contains(&name.as_str()));
            let mut all = vec![taking(true, false, written), taking(false, whole, sources.clone())];
            all.extend((program == "mv").then(|| taking(true, true, sources)));
            all
        }
        ("rm", _) => {
            let given = Arguments::split(arguments, "");
            vec![taking(true, given.has(&["r", "R", "recursive"]), given.operands)]
        }
        ("sed" | "perl", _) => {
            let (valued, scripts) = if program == "sed" { ("ef", "f") } else { ("eEIMm", "E") };
            let given = Arguments::split(arguments, valued);
            let script = usize::from(!given.has(&["e", scripts, "expression", "file"]));
            let paths: Vec<String> = given.operands.iter().skip(script).cloned().collect();
            let edited = given.has(&["i", "in-place"]).then(|| taking(true, false, paths.clone()));
            edited.into_iter().chain([taking(false, false, paths)]).collect()
        }
        ("awk" | "jq", _) => {
            let operands = Arguments::split(arguments, "").operands.into_iter();
            vec![taking(false, false, operands.skip(1).collect())]
        }
        _ if READERS.contains(&program) || WRITERS.contains(&program) => {
            let operands = Arguments::split(arguments, "").operands;
            vec![taking(WRITERS.contains(&program), false, operands)]
        }
        _ => Vec::new(),
    }
}

fn git(arguments: &[String]) -> Vec<Operands> {
    let (mut words, mut folder) = (arguments.iter(), PathBuf::new());
    let verb = loop {
        match words.next().map_or("", String::as_str) {
            "-C" => folder.extend(words.next()),
            "-c" | "--git-dir" | "--work-tree" | "--namespace" => _ = words.next(),
            option if option.starts_with('-') => {}
            verb => break verb,
        }
    };
    let rest = words.as_slice();
    let mut all = match verb {
        "rm" | "mv" => files(verb, rest),
        "grep" => search("git", rest),
        "checkout" | "restore" => {
            let (sweep, paths) = taking(true, true, restored(verb, rest));
            vec![(Sweep { skips_ignored: true, ..sweep }, paths)]
        }
        _ => vec![taking(false, false, shown(verb, rest))],
    };
    // The shell makes a path that starts with `~` or `$HOME` absolute.
    for path in all.iter_mut().flat_map(|it| &mut it.1).filter(|it| !it.starts_with(['~', '$'])) {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
    all
}

/// The paths that `git checkout` or `git restore` overwrites.
fn restored(verb: &str, arguments: &[String]) -> Vec<String> {
    let given = Arguments::split(arguments, "bBs");
    match (verb, arguments.iter().position(|word| word == "--")) {
        ("restore", _) if given.has(&["S", "staged"]) && !given.has(&["W", "worktree"]) => {
            Vec::new()
        }
        ("restore", _) => given.operands,
        (_, Some(dashes)) => arguments[dashes + 1..].to_vec(),
        // Without `--`, the first is taken for a branch.
        (_, None) => given.operands.into_iter().skip(1).collect(),
    }
}

/// The paths whose content a git command prints.
fn shown(verb: &str, arguments: &[String]) -> Vec<String> {
    let given = Arguments::split(arguments, "GLS");
    let is_patch = given.has(&["p", "u", "U", "L", "patch", "unified", "patch-with-stat"]);
    let shows = match verb {
        "blame" | "annotate" => true,
        "cat-file" => !given.has(&["e", "s", "t"]),
        "diff" | "show" => is_patch || !given.has(SUMMARIES),
        "log" => is_patch,
        _ => false,
    };
    // As in `REV:PATH`, which `show` prints whatever its options, and in `-L 1,5:PATH`.
    let ranges = given.options.iter().filter(|(name, _)| name == "L").map(|(_, range)| range);
    let named = given.operands.iter().chain(ranges).filter(|_| shows || verb == "show");
    let after_colon =
        named.filter_map(|it| Some(it.rsplit_once(':')?.1.trim_start_matches('/').into()));
    after_colon.chain(given.operands.iter().filter(|_| shows).cloned()).collect()
}

/// What `find ... -delete` removes.
fn deleted(arguments: &[String]) -> Operands {
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let starts = words.iter().skip_while(|word| ["-H", "-L", "-P"].contains(word));
    let starts = starts.take_while(|word| !word.starts_with(['-', '(', '!']));
    let starts: Vec<String> = starts.map(|start| start.to_string()).collect();
    let name = |tests: &[&str]| {
        let before = tests.split(|word| *word == "-delete").next()?;
        Some(format!("**/{}", before.windows(2).find(|pair| pair[0] == "-name")?[1]))
    };
    // Names narrow it only if each alternative has one, and none is negated.
    let names: Option<_> =
        words.split(|word| ["-o", "-or", ","].contains(word)).map(name).collect();
    let filters = names.filter(|_| !words.contains(&"!") && !words.contains(&"-not"));
    let (sweep, paths) =
        taking(true, true, if starts.is_empty() { vec![".".into()] } else { starts });
    (Sweep { filters: filters.unwrap_or_default(), ..sweep }, paths)
}

/// The search of `grep`, `rg` or `git grep`.
fn search(program: &str, arguments: &[String]) -> Vec<Operands> {
    let (is_rg, is_git) = (program == "rg", program == "git");
    let mut sweep = Sweep {
        recursive: is_rg || is_git,
        skips_hidden: is_rg,
        skips_ignored: is_rg || is_git,
        ..Sweep::default()
    };
    let Arguments { options, mut operands } =
        Arguments::split(arguments, if is_rg { "ABCEMTdefgjmrt" } else { "ABCDdefm" });
    let (mut shows_any, mut has_pattern) = (false, false);
    for (option, value) in options {
        has_pattern |= matches!(option.as_str(), "e" | "regexp" | "f" | "file");
        match option.as_str() {
            "files" => return Vec::new(),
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
    vec![(sweep, operands)]
}

/// A command's arguments, as getopt reads them.
pub(super) struct Arguments {
    /// Each without its dashes, and with its value.
    options: Vec<(String, String)>,
    pub(super) operands: Vec<String>,
}

impl Arguments {
    pub(super) fn has(&self, any: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| any.contains(&name.as_str()))
    }

    /// `valued` has the short options that take one.
    pub(super) fn split(arguments: &[String], valued: &str) -> Self {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut words = arguments.iter().cloned();
        while let Some(word) = words.next() {
            if word == "--" {
                operands.extend(words.by_ref());
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) = long.split_once('=').unzip();
                let name = name.unwrap_or(long);
                let next = || VALUED.contains(&name).then(|| words.next()).flatten();
                let value = value.map(Into::into).or_else(next);
                options.push((name.to_owned(), value.unwrap_or_default()));
            } else if let Some(short) = word.strip_prefix('-') {
                let at = short.find(|letter| valued.contains(letter)).unwrap_or(short.len());
                options.extend(short[..at].chars().map(|letter| (letter.into(), String::new())));
                if let Some(letter) = short[at..].chars().next() {
                    let rest = Some(&short[at + 1..]).filter(|rest| !rest.is_empty());
                    let value = rest.map(Into::into).or_else(|| words.next());
                    options.push((letter.into(), value.unwrap_or_default()));
                }
            } else {
                operands.push(word);
            }
        }
        Self { options, operands }
    }
}
