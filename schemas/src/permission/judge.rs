//! Finds the rule that decides a tool call.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::shell::{self, DEEPEST};
use super::sweep::{self, Sweep, is_glob};
use super::wildcard::matches;
use super::{Anchor, Effect, PathPattern, Permission, Subject, family};
use crate::call_path::tidy;

const KEYWORDS: &[&str] = &["!", "{", "if", "then", "elif", "else", "while", "until", "do"];
/// Programs that run the command in their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "command", "doas", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "sudo",
    "time", "timeout", "xargs",
];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "fish"];
/// Programs that read the files in their arguments.
const READERS: &[&str] = &[
    ".", "base64", "bat", "cat", "cp", "cut", "diff", "head", "less", "more", "nl", "od", "sort",
    "source", "strings", "tac", "tail", "xxd",
];
/// The same, after a first argument that is a program.
const FILTERS: &[&str] = &["awk", "jq", "sed"];
/// Programs that change the files in their arguments.
const WRITERS: &[&str] = &["tee", "touch", "truncate"];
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
        let mut strict = of(Effect::Deny).chain(of(Effect::Ask));
        if let Some(rule) = strict.find(|rule| self.falls_under(rule, &acts)) {
            return Some(rule);
        }
        let allowing = |text: &String| {
            of(Effect::Allow)
                .find(|rule| matches!(&rule.subject, Subject::Command(own) if matches(own, text)))
        };
        of(Effect::Allow).find(|rule| self.falls_under(rule, &acts)).or_else(|| {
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
        let widely = rule.effect != Effect::Allow;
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
        let home =
            ["~/", "$HOME/", "${HOME}/"].into_iter().find_map(|home| path.strip_prefix(home));
        tidy(&home.map_or_else(|| directory.join(path), |inside| self.home.join(inside)))
    }

    fn script(&self, text: &str, start: &Path, depth: usize, acts: &mut Acts) {
        let script = shell::split(text, depth);
        acts.unread |= script.unread || depth > DEEPEST;
        let mut directory = start.to_owned();
        let mut feeds_a_shell = false;
        for command in &script.commands {
            if depth == 0 {
                acts.written.push(command.text.clone());
            }
            let files = command.writes.iter().chain(&command.reads);
            acts.redirects |= files.into_iter().any(|file| file != "/dev/null");
            let (mut reads, mut edits) = (command.reads.clone(), command.writes.clone());
            let (mut nested, mut searches, mut whole) = (None, Vec::new(), false);
            // Of a folder that is written into, the other files stay. Of these, none does.
            let mut moved = Vec::new();
            let all = forms(&command.words);
            acts.unread |= all.len() >= MOST_FORMS;
            for words in all {
                let Some((program, arguments)) = words.split_first() else { continue };
                let name = program.rsplit('/').next().unwrap_or(program);
                acts.forms.push(words.join(" "));
                acts.forms.push(plain(name, arguments));
                let operands: Vec<String> =
                    arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect();
                let has = |flag: char| {
                    let short = |word: &&String| word.starts_with('-') && !word.starts_with("--");
                    arguments.iter().filter(short).any(|word| word.contains(flag))
                };
                match name {
                    "cd" | "pushd" => {
                        directory =
                            self.resolve(&directory, operands.first().map_or("~/", |to| to));
                    }
                    "eval" => nested = Some(arguments.join(" ")),
                    _ if SHELLS.contains(&name) && has('c') => nested = Some(operands.join("\n")),
                    _ if SHELLS.contains(&name) => feeds_a_shell = true,
                    "sed" if has('i') => edits.extend(operands.iter().skip(1).cloned()),
                    "cp" | "mv" => {
                        moved.extend(
                            operands.iter().rev().skip(1).filter(|_| name == "mv").cloned(),
                        );
                        edits.extend(operands.last().cloned());
                    }
                    "rm" => moved.extend(operands.iter().cloned()),
                    _ if WRITERS.contains(&name) => edits.extend(operands.iter().cloned()),
                    _ => {}
                }
                whole |= name == "mv" || (matches!(name, "cp" | "rm") && "rRa".chars().any(has));
                if let Some(search) = sweep::of_command(name, arguments) {
                    searches.push(search);
                } else if READERS.contains(&name) || FILTERS.contains(&name) {
                    let end = operands.len().saturating_sub(usize::from(name == "cp"));
                    let files = operands.into_iter().take(end);
                    reads.extend(files.skip(usize::from(FILTERS.contains(&name))));
                }
            }
            // A `cd` may have been in a subshell, so the first directory still counts.
            for from in [start, &directory].into_iter().skip(usize::from(start == directory)) {
                acts.reads.extend(reads.iter().map(|path| self.resolve(from, path)));
                acts.edits.extend(edits.iter().chain(&moved).map(|path| self.resolve(from, path)));
                let mut add = |sweep: &Sweep, words: &[String]| {
                    let wide = words.iter().filter(|word| sweep.recursive || is_glob(word));
                    let paths = wide.map(|word| self.resolve(from, word));
                    acts.sweeps.extend(paths.map(|path| Sweep { path, ..sweep.clone() }));
                };
                add(&Sweep { recursive: whole, ..Sweep::default() }, &reads);
                add(&Sweep { edits: true, ..Sweep::default() }, &edits);
                add(&Sweep { edits: true, recursive: whole, ..Sweep::default() }, &moved);
                searches.iter().for_each(|(sweep, words)| add(sweep, words));
                let searched = searches.iter().flat_map(|(_, words)| words);
                acts.reads.extend(searched.map(|path| self.resolve(from, path)));
            }
            if let Some(text) = nested.filter(|_| !acts.unread) {
                self.script(&text, &directory, depth + 1, acts);
            }
        }
        for input in script.inputs.iter().filter(|_| feeds_a_shell) {
            self.script(input, &directory, depth + 1, acts);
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

/// The command by its program's name. For git, also without the options before its subcommand.
fn plain(name: &str, mut arguments: &[String]) -> String {
    while let ("git", [option, rest @ ..]) = (name, arguments)
        && option.starts_with('-')
    {
        let has_value = matches!(option.as_str(), "-C" | "-c" | "--git-dir" | "--work-tree");
        arguments = rest.get(usize::from(has_value)..).unwrap_or_default();
    }
    [name].into_iter().chain(arguments.iter().map(String::as_str)).collect::<Vec<_>>().join(" ")
}

fn host(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default().split(':').next();
    host.unwrap_or_default().trim().trim_end_matches('.').to_lowercase()
}
