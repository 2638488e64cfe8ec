//! Finds what a call does from its arguments alone, for tools and shapes that no table knows.
//!
//! Only the key makes a value a command, a path or a URL. Prose is never searched for one.

use serde_json::Value;

use super::{Object, patch};

/// One thing that a call does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum CallAction {
    Run { command: String, cwd: Option<String> },
    Read(String),
    Edit(String),
    Fetch(String),
}

/// Keys that hold text or data, whatever that looks like.
#[rustfmt::skip]
const PROSE: &[&str] = &[
    "body", "choices", "code", "comment", "comments", "content", "contents", "description",
    "example", "examples", "explanation", "message", "messages", "note", "notes", "plan", "prompt",
    "query", "question", "questions", "reason", "schema", "str", "string", "summary", "text",
    "thought", "title", "todo", "todos",
];
const COMMANDS: &[&str] = &["command", "commands", "cmd", "cmds", "commandline", "cmdline"];
const FOLDERS: &[&str] = &["cwd", "workdir", "dir", "directory", "folder"];
const FILES: &[&str] =
    &["path", "paths", "file", "files", "filename", "filenames", "filepath", "filepaths"];
const URLS: &[&str] = &["url", "urls", "uri", "uris", "href"];
/// What a tool with one of [`SHELLS`] in its name types or runs.
const TYPED: &[&str] = &["input", "chars", "script"];
const SHELLS: &[&str] = &["bash", "shell", "powershell", "terminal", "stdin", "command", "exec"];
/// The two ends of a tool with one of [`MOVING`] in its name.
const SOURCES: &[&str] = &["source", "sources", "src", "from"];
const DESTINATIONS: &[&str] = &["destination", "dest", "dst", "to", "target"];
const MOVING: &[&str] = &["move", "copy", "rename", "relocate"];
/// A tool may write, unless its name has one of these words and none of [`WRITING`].
#[rustfmt::skip]
const READING: &[&str] = &[
    "analyze", "cat", "check", "describe", "diagnostics", "diff", "find", "get", "glob", "grep",
    "inspect", "list", "load", "look", "ls", "lsp", "open", "outline", "preview", "read", "search",
    "show", "stat", "test", "tests", "tree", "upload", "usages", "view",
];
#[rustfmt::skip]
const WRITING: &[&str] = &[
    "append", "apply", "create", "delete", "download", "edit", "fix", "insert", "modify", "move",
    "output", "patch", "remove", "rename", "replace", "save", "set", "update", "write",
];

/// What the arguments of the tool `name` say that it does.
pub(super) fn of(name: &str, input: &Value) -> Vec<CallAction> {
    let mut search = ArgumentScan { name: words(name), acts: Vec::new() };
    search.value(&["input".to_owned()], input, &Object::new(), 0);
    search.acts
}

/// The command of `{command, args}`, or of `{command: [program, ...]}`, as one line of shell.
pub(super) fn line(command: &Value, beside: &Object) -> Option<String> {
    let quoted = |word: &Value| {
        let word = word.as_str().map_or_else(|| word.to_string(), str::to_owned);
        let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,@+%".contains(c);
        match !word.is_empty() && word.chars().all(is_plain) {
            true => word,
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    };
    let more = ["args", "arguments", "Args"].into_iter().find_map(|key| beside.get(key));
    // Some hosts send each argument as JSON in a string.
    let unpacked = more.and_then(Value::as_str).and_then(|text| serde_json::from_str(text).ok());
    let more = unpacked.as_ref().filter(|list: &&Value| list.is_array()).or(more);
    let parts = [command].into_iter().chain(more).flat_map(|part| match part {
        Value::String(text) => vec![text.clone()],
        Value::Array(words) => words.iter().map(quoted).collect(),
        _ => Vec::new(),
    });
    Some(parts.collect::<Vec<_>>().join(" ")).filter(|line| !line.is_empty())
}

/// The words of `filePath`, `file_path` or `FILE-PATH`, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn has(words: &[String], any: &[&str]) -> bool {
    words.iter().any(|word| any.contains(&word.as_str()))
}

/// Whether the key, or its last word, is one of these.
fn is(key: &[String], any: &[&str]) -> bool {
    key.last().is_some_and(|last| any.contains(&last.as_str())) || any.contains(&&*key.concat())
}

struct ArgumentScan {
    name: Vec<String>,
    acts: Vec<CallAction>,
}

impl ArgumentScan {
    /// `beside` is the object that has the key. The parser has bounded the depth.
    fn value(&mut self, key: &[String], value: &Value, beside: &Object, depth: usize) {
        match value {
            _ if is(key, PROSE) || key.concat() == "todolist" => {}
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.value(&words(key), value, fields, depth + 1);
                }
            }
            Value::Array(items) => {
                let is_one = (is(key, &["argv"]) || is(key, &["command", "cmd"]))
                    && items.iter().all(Value::is_string);
                if is_one {
                    return self.run(value, beside);
                }
                items.iter().for_each(|item| self.value(key, item, beside, depth + 1));
            }
            Value::String(text) => {
                // Some hosts send each argument as JSON in a string.
                let is_packed = depth <= 1 && text.starts_with(['[', '{']);
                match is_packed.then(|| serde_json::from_str(text).ok()).flatten() {
                    Some(inner) => self.value(key, &inner, beside, depth + 1),
                    None => self.text(key, text, beside),
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, key: &[String], text: &str, beside: &Object) {
        if is(key, COMMANDS) || (is(key, TYPED) && has(&self.name, SHELLS)) {
            if operation(beside) != Some(text) {
                self.run(&text.into(), beside);
            }
        } else if is(key, &["patch", "input", "diff"]) {
            self.acts
                .extend(patch::files(text).iter().map(|file| CallAction::Edit(file.path.into())));
        } else if is(key, URLS) || self.is_path(key, beside) {
            match text.split_once("://") {
                _ if text.is_empty() => {}
                Some(("file", path)) => self.path(key, &decoded(path), beside),
                None if !is(key, &["url", "urls"]) => self.path(key, text, beside),
                _ => self.acts.push(CallAction::Fetch(text.to_owned())),
            }
        }
    }

    fn is_path(&self, key: &[String], beside: &Object) -> bool {
        let is_end = || has(&self.name, MOVING) && (is(key, SOURCES) || is(key, DESTINATIONS));
        // Beside a command, a folder is where that runs.
        let runs = || beside.keys().any(|key| is(&words(key), COMMANDS));
        let is_folder = || is(key, FOLDERS) && !is(key, &["cwd", "workdir"]) && !runs();
        let is_listed = key == ["include"] && self.name.last().is_some_and(|word| word == "files");
        is(key, FILES) || is_listed || is_end() || is_folder()
    }

    fn run(&mut self, command: &Value, beside: &Object) {
        let folder = beside.iter().find(|(key, _)| is(&words(key), FOLDERS));
        let cwd = folder.and_then(|(_, folder)| folder.as_str()).map(str::to_owned);
        self.acts.extend(line(command, beside).map(|command| CallAction::Run { command, cwd }));
    }

    fn path(&mut self, key: &[String], path: &str, beside: &Object) {
        let verbs = operation(beside).map_or_else(|| self.name.clone(), words);
        let only_reads = has(&verbs, READING) && !has(&verbs, WRITING) && !has(key, WRITING);
        let is_copied = has(&verbs, &["copy"]) && has(key, SOURCES);
        self.acts.push(CallAction::Read(path.to_owned()));
        if !only_reads && !is_copied {
            self.acts.push(CallAction::Edit(path.to_owned()));
        }
    }
}

/// The `view` of `{command: "view", path}`, which is no shell command.
fn operation(arguments: &Object) -> Option<&str> {
    let word = arguments.get("command")?.as_str().filter(|_| arguments.contains_key("path"))?;
    let is_word = word.len() < 20 && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let is_verb = || [READING, WRITING].iter().any(|verbs| has(&words(word), verbs));
    (is_word && !arguments.contains_key("args") && is_verb()).then_some(word)
}

/// The path of a `file://` URL, from what follows the slashes.
fn decoded(rest: &str) -> String {
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    // `/C:/a` is `C:/a`.
    path[usize::from(cfg!(windows) && path.starts_with('/'))..].to_owned()
}
