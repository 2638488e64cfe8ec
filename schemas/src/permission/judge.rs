//! Finds the rule that decides a tool call.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::programs::{self, Arguments};
use super::shell::{self, DEEPEST};
use super::sweep::{self, Sweep, is_glob};
use super::{Anchor, PathPattern, Permission, RuleEffect, Subject, family};
use crate::call_path::tidy;
use crate::wildcard::matches;

const KEYWORDS: &[&str] = &["!", "{", "if", "then", "elif", "else", "while", "until", "do"];
/// Programs that run the command in their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "command", "doas", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "sudo",
    "time", "timeout", "xargs",
];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "fish"];
/// How many readings of one simple command are tried.
const MOST_FORMS: usize = 64;

/// One call, with the name and the arguments that it has in Claude Code.
pub struct ToolCall<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    /// Where relative paths start.
    pub directory: &'a Path,
    pub project: &'a Path,
    pub home: &'a Path,
    /// Follows the symbolic links in a path.
    pub real: &'a dyn Fn(&Path) -> PathBuf,
}

/// All that a call is seen to do.
#[derive(Default)]
struct Acts {
    /// Each simple command as it was written.
    written: Vec<String>,
    /// Each way to read them: without quotes, variables, wrappers or the program's folder.
    forms: Vec<String>,
    reads: Vec<PathBuf>,
    edits: Vec<PathBuf>,
    sweeps: Vec<Sweep>,
    /// Those that a shell command goes to.
    folders: Vec<PathBuf>,
    /// Each of those paths, as it is and with its links followed, as one text in lower case.
    names: OnceCell<String>,
    /// A redirection names a file.
    redirects: bool,
    unread: bool,
}

impl<'a> ToolCall<'a> {
    /// The first deny that applies, or else ask, or else allow.
    ///
    /// A deny or an ask applies if it covers any part of a shell command. A shell command is
    /// allowed only if each part is, as it was written, and none is redirected to a file.
    pub fn judge<'r>(&self, rules: &'r [Permission]) -> Option<&'r Permission> {
        let acts = self.acts();
        let of = |effect| rules.iter().filter(move |rule| rule.effect == effect);
        let mut strict = of(RuleEffect::Deny).chain(of(RuleEffect::Ask));
        if let Some(rule) = strict.find(|rule| self.falls_under(rule, &acts)) {
            return Some(rule);
        }
        let allowing = |text: &String| {
            of(RuleEffect::Allow)
                .find(|rule| matches!(&rule.subject, Subject::Command(own) if matches(own, text)))
        };
        of(RuleEffect::Allow).find(|rule| self.falls_under(rule, &acts)).or_else(|| {
            let all: Option<Vec<_>> = acts.written.iter().map(allowing).collect();
            all?.first().copied().filter(|_| !acts.redirects && !acts.unread)
        })
    }

    /// The files that the call is seen to read and not to change.
    pub fn reads(&self) -> Vec<PathBuf> {
        let Acts { mut reads, edits, .. } = self.acts();
        reads.retain(|path| !edits.contains(path));
        reads
    }

    /// The folders that a shell command goes to.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.acts().folders
    }

    /// Every folder and file that the call is seen to name.
    pub fn places(&self) -> Vec<PathBuf> {
        let Acts { folders, reads, edits, .. } = self.acts();
        [folders, reads, edits].concat()
    }

    /// What the call takes through a glob or as part of a folder, which [`Self::judge`] cannot see.
    pub fn sweeps(&self) -> Vec<Sweep> {
        self.acts().sweeps
    }

    /// The folders from which a pattern counts.
    pub fn bases(&self, pattern: &PathPattern, widely: bool) -> Vec<PathBuf> {
        let root = self.directory.ancestors().last().unwrap_or(self.directory);
        let bases = match pattern.anchor {
            Anchor::Root => vec![root],
            Anchor::Home => vec![self.home],
            Anchor::Project => vec![self.project],
            Anchor::Directory if widely => vec![self.directory, self.project],
            Anchor::Directory => vec![self.directory],
        };
        bases.into_iter().flat_map(|base| self.ends(base, widely)).collect()
    }

    fn ends(&self, path: &Path, widely: bool) -> impl Iterator<Item = PathBuf> + use<> {
        [(self.real)(path)].into_iter().chain(widely.then(|| tidy(path)))
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        self.input.get(key)?.as_str()
    }

    /// An allow of commands never applies here, since it takes all of them together.
    fn falls_under(&self, rule: &Permission, acts: &Acts) -> bool {
        let widely = rule.effect != RuleEffect::Allow;
        let paths = |pattern, paths: &[PathBuf]| {
            (widely || self.tool != "Bash")
                && !paths.is_empty()
                && self.may_name(pattern, acts)
                && self.has_path(pattern, paths, widely)
        };
        match &rule.subject {
            Subject::Tool(tool) => tool == self.tool || tool == family(self.tool),
            Subject::Command(pattern) if widely && self.tool == "Bash" => {
                // Only the whole line can match a pattern such as `curl * | sh`.
                let whole = self.text("command").filter(|_| pattern.contains(['|', '&', ';']));
                let parts = acts.written.iter().chain(&acts.forms).map(String::as_str);
                acts.unread || parts.chain(whole).any(|text| matches(pattern, text.trim()))
            }
            Subject::Command(_) => false,
            Subject::Read(pattern) => paths(pattern, &acts.reads),
            Subject::Edit(pattern) => paths(pattern, &acts.edits),
            Subject::Domain(pattern) => {
                let url = self.text("url").filter(|_| self.tool == "WebFetch");
                url.is_some_and(|url| matches(pattern, &host(url)))
            }
            Subject::Mcp { server, tool } => (self.tool.strip_prefix("mcp__"))
                .and_then(|name| name.split_once("__"))
                .is_some_and(|name| matches(server, name.0) && matches(tool, name.1)),
            Subject::Named { tool, name } => {
                let called = self.text(if tool == "Skill" { "skill" } else { "subagent_type" });
                tool == family(self.tool) && called.is_some_and(|called| matches(name, called))
            }
        }
    }

    /// Whether the call's paths hold the pattern's plain words. This rules out nearly every rule,
    /// which saves compiling its glob and following its links.
    fn may_name(&self, pattern: &PathPattern, acts: &Acts) -> bool {
        let names = acts.names.get_or_init(|| {
            let ends =
                acts.reads.iter().chain(&acts.edits).flat_map(|it| [(self.real)(it), tidy(it)]);
            ends.map(|path| path.to_string_lossy().to_ascii_lowercase()).collect()
        });
        let plain = pattern.glob.split(['[', '{', '\\']).next().unwrap_or_default();
        let plain = plain.to_ascii_lowercase();
        plain.split(|c: char| !c.is_ascii() || "*?/".contains(c)).all(|word| names.contains(word))
    }

    /// A link is refused if either of its ends is, and allowed only by where it leads.
    fn has_path(&self, pattern: &PathPattern, paths: &[PathBuf], widely: bool) -> bool {
        let (bases, fits) = (self.bases(pattern, widely), pattern.matcher(widely));
        (paths.iter().flat_map(|path| self.ends(path, widely)))
            .any(|path| bases.iter().any(|base| path.strip_prefix(base).is_ok_and(&fits)))
    }

    fn acts(&self) -> Acts {
        let mut acts = Acts::default();
        let named = ["file_path", "notebook_path", "path"].into_iter().filter_map(|k| self.text(k));
        let paths = named.map(|path| self.resolve(self.directory, path));
        match (family(self.tool), self.text("command")) {
            ("Bash", Some(text)) => self.script(text, self.directory, 0, &mut acts),
            ("Read", _) => acts.reads.extend(paths),
            ("Edit", _) => acts.edits.extend(paths),
            _ => {}
        }
        if self.tool == "Grep" {
            let path = acts.reads.first().map_or(self.directory, |path| path).to_owned();
            acts.sweeps.push(Sweep { path, ..sweep::of_tool(self.input) });
        } else if self.tool == "Read" && self.text("file_path").is_some_and(is_glob) {
            let globs = acts.reads.iter().cloned();
            acts.sweeps.extend(globs.map(|path| Sweep { path, ..Sweep::default() }));
        }
        acts
    }

    fn resolve(&self, directory: &Path, path: &str) -> PathBuf {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        tidy(&match first {
            "~" | "$HOME" | "${HOME}" => self.home.join(rest),
            "$PWD" | "${PWD}" => directory.join(rest),
            _ => directory.join(path),
        })
    }

    fn script(&self, text: &str, start: &Path, depth: usize, acts: &mut Acts) {
        let script = shell::split(text, depth);
        acts.unread |= script.unread || depth > DEEPEST;
        // The directory of each subshell that is open and has run a command, by its level.
        let mut directories = vec![(0, start.to_owned())];
        let mut feeds_a_shell = false;
        for command in &script.commands {
            directories.retain(|(level, _)| *level <= command.lowest);
            let directory = directories.last().map_or(start, |(_, path)| path).to_owned();
            if depth == 0 {
                acts.written.push(command.text.clone());
            }
            let files = command.writes.iter().chain(&command.reads);
            acts.redirects |= files.into_iter().any(|file| file != "/dev/null");
            let mut files = vec![
                (Sweep::default(), command.reads.clone()),
                (Sweep { edits: true, ..Sweep::default() }, command.writes.clone()),
            ];
            let mut nested = None;
            let all = forms(&command.words);
            acts.unread |= all.len() >= MOST_FORMS;
            for words in all {
                let Some((program, arguments)) = words.split_first() else { continue };
                let name = program.rsplit('/').next().unwrap_or(program);
                acts.forms.push(words.join(" "));
                for rest in after_options(name, arguments) {
                    acts.forms.push([&[name.to_owned()], rest].concat().join(" "));
                }
                acts.folders
                    .extend(working_folder(arguments).map(|it| self.resolve(&directory, it)));
                let given = || Arguments::split(arguments, "");
                match name {
                    "cd" | "pushd" => {
                        let to =
                            self.resolve(&directory, given().operands.first().map_or("~", |to| to));
                        directories.retain(|(level, _)| *level < command.level);
                        directories.push((command.level, to.clone()));
                        acts.folders.push(to);
                    }
                    "eval" => nested = Some(arguments.join(" ")),
                    _ if SHELLS.contains(&name) && given().has(&["c"]) => {
                        nested = Some(given().operands.join("\n"));
                    }
                    _ if SHELLS.contains(&name) => feeds_a_shell = true,
                    _ => files.extend(programs::files(name, arguments)),
                }
            }
            // A `cd` may have failed, so the first directory still counts.
            for from in [start, &directory].into_iter().skip(usize::from(start == directory)) {
                for (sweep, words) in &files {
                    for word in words {
                        let path = self.resolve(from, word);
                        if sweep.recursive || is_glob(word) {
                            acts.sweeps.push(Sweep { path: path.clone(), ..sweep.clone() });
                        }
                        if sweep.edits { acts.edits.push(path) } else { acts.reads.push(path) }
                    }
                }
            }
            if let Some(text) = nested.filter(|_| !acts.unread) {
                self.script(&text, &directory, depth + 1, acts);
            }
        }
        let directory = directories.last().map_or(start, |(_, path)| path);
        for input in script.inputs.iter().filter(|_| feeds_a_shell) {
            self.script(input, directory, depth + 1, acts);
        }
    }
}

/// The command itself, and each that it may run through keywords, variables and wrappers.
fn forms(words: &[String]) -> Vec<&[String]> {
    let is_variable = |word: &str| {
        word.split_once('=')
            .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
    };
    let mut starts = vec![0];
    let mut done = 0;
    while let Some(&at) = starts.get(done).filter(|_| starts.len() < MOST_FORMS) {
        done += 1;
        let Some(word) = words.get(at) else { continue };
        let name = word.rsplit('/').next().unwrap_or(word);
        let mut found = Vec::new();
        if KEYWORDS.contains(&name) || is_variable(word) {
            found.push(at + 1);
        } else if name == "function" {
            found.push(at + 2);
        } else if name == "find" {
            let runs = |index: &usize| matches!(words[*index].as_str(), "-exec" | "-execdir");
            found.extend((at..words.len()).filter(runs).map(|index| index + 1));
        } else if WRAPPERS.contains(&name)
            && !words[at..].starts_with(&["command", "-v"].map(String::from))
        {
            for (index, word) in words.iter().enumerate().skip(at + 1) {
                if !word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
                    found.push(index);
                    // After an option, it may be that option's value.
                    if !words[index - 1].starts_with('-') {
                        break;
                    }
                }
            }
        }
        found.retain(|index| !starts.contains(index));
        starts.extend(found);
    }
    starts.into_iter().take(MOST_FORMS).filter_map(|at| words.get(at..)).collect()
}

/// The arguments, and what may be left of them after the options that come before a subcommand.
fn after_options<'w>(program: &str, arguments: &'w [String]) -> Vec<&'w [String]> {
    let mut starts = vec![0];
    for (at, option) in arguments.iter().enumerate().take(MOST_FORMS) {
        if starts.contains(&at) && option.starts_with('-') {
            let is_gits = matches!(option.as_str(), "-C" | "-c" | "--git-dir" | "--work-tree");
            let may_have_value = !option.contains('=') && (program != "git" || is_gits);
            starts.extend([at + 1].into_iter().chain(may_have_value.then_some(at + 2)));
        }
    }
    starts.retain(|at| *at == 0 || *at < arguments.len());
    starts.dedup();
    starts.into_iter().map(|at| &arguments[at..]).collect()
}

/// The folder of `git -C`, `make -C` or `terraform -chdir=`.
fn working_folder(arguments: &[String]) -> Option<&str> {
    match arguments {
        [option, folder, ..] if option == "-C" => Some(folder),
        _ => arguments.first()?.strip_prefix("-chdir="),
    }
}

fn host(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default().split(':').next();
    host.unwrap_or_default().trim().trim_end_matches('.').to_lowercase()
}
