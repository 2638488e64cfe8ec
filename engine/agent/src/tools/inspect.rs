//! Turns a command line into an argv that only reads, or says why it is not one.

use teamai_base::real_path;

use super::Workspace;
use super::paths::{self, Withheld};

const PROGRAMS: [&str; 9] = ["pwd", "ls", "cat", "head", "tail", "wc", "grep", "rg", "find"];
const GIT_COMMANDS: [&str; 6] = ["status", "diff", "log", "show", "branch", "grep"];

/// Turns off what a config could have git run, and keeps it from taking a folder that the agent
/// wrote for a repository.
const GIT_OPTIONS: &str = "--no-pager --no-optional-locks -c core.fsmonitor=false \
    -c core.hooksPath=/dev/null -c safe.bareRepository=explicit -c log.showSignature=false \
    -c core.useReplaceRefs=true -c diff.submodule=short -c gpg.program=false -c gpg.ssh.program=false -c gpg.x509.program=false";

const FIND_REFUSED: &str = "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls \
    -follow -files0-from";
const GIT_REFUSED: &str =
    "output ext-diff textconv open-files-in-pager show-signature submodule help";
/// The options of `git branch` that make its other arguments patterns, and not names to create.
const BRANCH_LISTS: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
const BRANCH_SHOWS: &str = "--all --remotes --verbose --show-current --color --no-color";

/// Some of a program's options.
struct Options {
    /// Names without dashes. Any start of one counts, since programs take abbreviations.
    long: &'static str,
    short: &'static str,
    /// The letters after which the rest of a bundle is a value.
    valued: &'static str,
}

impl Options {
    fn has(&self, word: &str) -> bool {
        if let Some(long) = word.strip_prefix("--") {
            let name = long.split('=').next().unwrap_or_default();
            // `--text` is an option of its own.
            return !["", "text"].contains(&name)
                && self.long.split_whitespace().any(|it| it.starts_with(name));
        }
        let letters = word.strip_prefix('-').unwrap_or_default().chars();
        letters.take_while(|c| !self.valued.contains(*c)).any(|c| self.short.contains(c))
    }
}

/// Those that write, run a program, never end, or read files that the command does not name.
fn refused(program: &str) -> Options {
    let (long, short, valued) = match program {
        "ls" => ("dereference", "L", ""),
        "tail" => ("follow retry", "fF", ""),
        "wc" => ("files0-from", "", ""),
        "grep" => ("dereference-recursive", "RS", "efmABCdD"),
        "rg" => ("pre hostname-bin search-zip follow", "zL", "efgmrtABCEMT"),
        "git status" => ("verbose help", "v", "u"),
        "git grep" => (GIT_REFUSED, "O", "efmABC"),
        "git diff" | "git log" | "git show" => (GIT_REFUSED, "", ""),
        _ => ("", "", ""),
    };
    Options { long, short, valued }
}

/// The program's name, and its arguments.
pub(super) fn argv(line: &str, workspace: &Workspace<'_>) -> Result<Vec<String>, String> {
    let refusal = |what: String| format!("Inspect refuses {what}. Use Bash for that.");
    let words = split(line).map_err(refusal)?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (program, arguments) = match words.as_slice() {
        ["git", "--no-pager", command, rest @ ..] | ["git", command, rest @ ..] => {
            if !GIT_COMMANDS.contains(command) {
                return Err(refusal(format!("`git {command}`")));
            }
            (format!("git {command}"), rest)
        }
        [program, rest @ ..] if PROGRAMS.contains(program) => ((*program).to_owned(), rest),
        [program, ..] => return Err(refusal(format!("`{program}`"))),
        [] => return Err("The command is empty.".to_owned()),
    };
    if let Some(word) = refused_word(&program, arguments) {
        return Err(refusal(format!("`{word}` with `{program}`")));
    }
    check_files(&program, arguments, workspace)?;
    let start = match program.strip_prefix("git ") {
        Some(name @ ("diff" | "log" | "show")) => {
            format!("git {GIT_OPTIONS} {name} --no-ext-diff --no-textconv")
        }
        Some(name) => format!("git {GIT_OPTIONS} {name}"),
        None if program == "rg" => "rg --no-config".to_owned(),
        None => program.clone(),
    };
    Ok(start.split_whitespace().chain(arguments.iter().copied()).map(str::to_owned).collect())
}

/// Into words, as a shell would, if a shell would do no more than that.
fn split(line: &str) -> Result<Vec<String>, String> {
    let (mut quote, mut chars) = (None, line.trim().chars().peekable());
    while let Some(c) = chars.next() {
        let starts_name = |c: &char| c.is_alphanumeric() || "_({".contains(*c);
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = chars.next(),
            _ if c == '`' || (c == '$' && chars.peek().is_some_and(starts_name)) => {
                return Err("substitution".to_owned());
            }
            (None, '\'' | '"') => quote = Some(c),
            (None, '|' | '&' | ';' | '<' | '>' | '(' | ')' | '\n') => {
                return Err(format!("the operator `{}`", c.escape_debug()));
            }
            _ => {}
        }
    }
    shlex::split(line.trim()).ok_or_else(|| "a quote that is not closed".to_owned())
}

/// Words after `--` are looked at too, since that may be the value of an option.
fn refused_word<'a>(program: &str, arguments: &[&'a str]) -> Option<&'a str> {
    let among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    let is_bundle = |word: &str, letters: &str| {
        let bundle = word.strip_prefix('-').unwrap_or_default();
        !bundle.is_empty() && bundle.chars().all(|c| letters.contains(c))
    };
    let lists = |word: &str| among(BRANCH_LISTS, word.split('=').next().unwrap_or_default());
    arguments.iter().copied().find(|word| match program {
        "find" => among(FIND_REFUSED, word) || (is_bundle(word, "EHLPXdsx") && word.contains('L')),
        "git branch" if !word.starts_with('-') => !arguments.iter().any(|it| lists(it)),
        "git branch" => {
            let is_valued = ["--sort=", "--format="].iter().any(|it| word.starts_with(it));
            !(is_valued || lists(word) || among(BRANCH_SHOWS, word) || is_bundle(word, "ailrv"))
        }
        _ => refused(program).has(word),
    })
}

/// Any word, or any value in an option, that names an existing file is taken to be one.
fn check_files(program: &str, arguments: &[&str], workspace: &Workspace<'_>) -> Result<(), String> {
    let (setup, withheld) = (workspace.setup, Withheld::new(workspace.setup));
    let recursive = Options { long: "recursive directories", short: "rd", valued: "efmABC" };
    let reads_all = match program {
        "grep" => arguments.iter().any(|word| recursive.has(word)),
        "git diff" => arguments.contains(&"--no-index"),
        other => other == "rg" || other == "git grep",
    };
    let why = "which would open files that may not be read";
    let too_wide = || format!("Inspect refuses this `{program}`, {why}. Use Grep.");
    // A repo of dotfiles may track logins.
    let shows_home = ["git diff", "git log", "git show"].contains(&program)
        && setup.machine.home.starts_with(&setup.root);
    if shows_home || (reads_all && withheld.may_be_in_root()) {
        return Err(too_wide());
    }
    for name in arguments.iter().flat_map(|word| names_in(word)) {
        let path = setup.machine.cwd.join(name);
        if path.symlink_metadata().is_ok() {
            let real = real_path(&path);
            let may = paths::may_read(name, &real, &withheld.private, workspace);
            may.map_err(|why| format!("Inspect refuses a path: {why}"))?;
            // Given a path outside its repo, `git diff` compares folders.
            let opens_all = reads_all || (program == "git diff" && !real.starts_with(&setup.root));
            if opens_all && withheld.private.is_under(&real) {
                return Err(too_wide());
            }
        } else if !program.starts_with("git ") {
            continue;
        }
        if withheld.covers(&path) || withheld.covers(&real_path(&path)) {
            let why = "which a rule of the team covers";
            return Err(format!("Inspect refuses {name}, {why}. Use Read."));
        }
    }
    Ok(())
}

/// The word, and what may be a value in it: `--file=NAME`, `-nfNAME`, and git's `HEAD:NAME`.
fn names_in(word: &str) -> Vec<&str> {
    let mut names = vec![word];
    match word.strip_prefix('-') {
        Some(long) if long.starts_with('-') => names.extend(long.split_once('=').map(|it| it.1)),
        Some(bundle) => {
            let letters = bundle.bytes().take_while(u8::is_ascii_alphanumeric).count();
            names.extend((1..=letters).map(|at| &bundle[at..]));
        }
        None => {}
    }
    names.extend(word.rsplit_once(':').map(|it| it.1).filter(|it| !it.starts_with('/')));
    names.retain(|name| !name.is_empty());
    names
}
