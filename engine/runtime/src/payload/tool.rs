//! Gives a host's tool call the name and arguments that it would have in Claude Code.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};
use teamai_schemas::call_path;

use super::acts::{self, CallAction};
use super::names::{ARGUMENTS, BATCHES, FILE, PATCHES, TOOLS};
use super::{Object, mcp, patch, selectors};
use crate::host::Host;

/// One tool call, with Claude Code's name and arguments.
pub(super) struct ToolUse {
    pub(super) name: String,
    /// Other names that a matcher may know it by.
    pub(super) aliases: Vec<String>,
    pub(super) input: Value,
}

impl ToolUse {
    pub(super) fn new(name: &str, aliases: &[&str], input: Value) -> Self {
        let aliases = aliases.iter().map(|alias| (*alias).to_owned()).collect();
        Self { name: name.to_owned(), aliases, input }
    }

    fn of(act: CallAction, locate: impl Fn(&str) -> String) -> Self {
        let (name, input) = match act {
            CallAction::Run { command, cwd: None } => ("Bash", json!({"command": command})),
            CallAction::Run { command, cwd } => ("Bash", json!({"command": command, "cwd": cwd})),
            CallAction::Read(path) => ("Read", json!({"file_path": locate(&path)})),
            CallAction::Edit(path) => ("Edit", json!({"file_path": locate(&path)})),
            CallAction::Fetch(url) => ("WebFetch", json!({"url": url})),
        };
        Self::new(name, if name == "Edit" { &["Write"] } else { &[] }, input)
    }

    /// Its command, file or URL.
    fn object(&self) -> Option<&str> {
        let key = match self.name.as_str() {
            "Bash" => "command",
            "WebFetch" => "url",
            _ => "file_path",
        };
        self.input[key].as_str()
    }
}

/// The file that a call is about.
pub(super) fn target(input: &Value) -> Option<&str> {
    ["file_path"].iter().chain(FILE).find_map(|key| input[key].as_str())
}

/// The call in Claude Code's terms, which is never empty. For a tool that Claude Code lacks, also
/// what its arguments imply.
pub(super) fn uses(host: Host, fields: &Object, home: &Path) -> (Vec<ToolUse>, Vec<ToolUse>) {
    let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
    let (own, cwd) = (text("tool_name"), Path::new(text("cwd")));
    let mut input = fields.get("tool_input").cloned().unwrap_or_else(|| json!({}));
    if let Some(object) = input.as_str().and_then(|text| serde_json::from_str(text).ok()) {
        input = Value::Object(object);
    }
    // Cline takes what these two act on without its key too.
    match own {
        "read_files" if !input.is_object() => input = json!({"files": input}),
        "run_commands" if !input.is_object() => input = json!({"commands": input}),
        _ => {}
    }
    // Claude Code's paths are always absolute and have no `..`, and hooks rely on it.
    let locate = |path: &str| {
        let path = path.strip_prefix('@').filter(|_| host.mentions).unwrap_or(path);
        call_path(path, cwd, home).to_string_lossy().into_owned()
    };
    let Some(name) = known(own).filter(|_| !mcp::is_of_server(fields)) else {
        let mut names = mcp::names(host, own, &input, fields);
        // A server's name says nothing of what its tool does.
        let verb = names.first().and_then(|name| name.splitn(3, "__").nth(2));
        let verb = verb.filter(|_| !host.hides_servers()).unwrap_or(own);
        let mut seen = HashSet::new();
        let found = acts::of(verb, &input).into_iter().filter(|act| seen.insert(act.clone()));
        let implied = found.map(|act| ToolUse::of(act, locate)).chain(subagents(own));
        let implied = implied.chain(search(verb, &input, locate)).collect();
        names.push(own.to_owned());
        return (vec![ToolUse { name: names.remove(0), aliases: names, input }], implied);
    };
    let patched = if name == "Edit" { patched_files(own, &input, locate) } else { Vec::new() };
    if !patched.is_empty() {
        return (patched, Vec::new());
    }
    // Cline has one tool for both.
    let creates = own == "editor" && input["old_text"].is_null() && input["insert_line"].is_null();
    let name = if creates { "Write" } else { name };
    let implied =
        if host.selectors { selectors::implied(name, &input, locate) } else { Vec::new() };
    let found = nested(name, own, &input);
    let mut uses = renamed(name, own, input, locate);
    let mut seen: HashSet<String> =
        uses.iter().filter_map(ToolUse::object).map(Into::into).collect();
    let mut more: Vec<ToolUse> = found.into_iter().map(|act| ToolUse::of(act, locate)).collect();
    more.retain(|one| one.object().is_some_and(|object| seen.insert(object.to_owned())));
    if !more.is_empty() {
        uses.retain(|one| one.object().is_some());
    }
    more.iter_mut().for_each(|one| one.aliases.push(own.to_owned()));
    uses.append(&mut more);
    if host.edits_by_write && name == "Write" {
        uses.iter_mut().for_each(|one| one.aliases.push("Edit".to_owned()));
    }
    (uses, implied)
}

/// An unknown tool that searches files for a pattern is a `Grep`.
fn search(name: &str, input: &Value, locate: impl Fn(&str) -> String) -> Vec<ToolUse> {
    let searches = acts::words(name).iter().any(|word| word == "grep" || word == "search");
    let has = |keys: &[&str]| keys.iter().any(|key| input[key].is_string());
    let is_it = searches && has(&["pattern", "regex"]) && has(&["path", "dir_path"]);
    if is_it { renamed("Grep", name, input.clone(), locate) } else { Vec::new() }
}

/// Cline has a tool for each agent, and calls that of `my-helper` `subagent_my_helper`.
fn subagents(own: &str) -> impl Iterator<Item = ToolUse> {
    let spellings = |name: &str| [name.replace('_', "-"), name.to_owned()];
    let names = own.strip_prefix("subagent_").into_iter().flat_map(spellings);
    names.map(|name| ToolUse::new("Agent", &[], json!({"subagent_type": name})))
}

/// Claude Code's name for a tool.
pub(super) fn known(own: &str) -> Option<&'static str> {
    let found = TOOLS.iter().find(|(name, others)| *name == own || others.contains(&own));
    found.map(|(name, _)| *name)
}

/// What a known tool acts on, wherever in its arguments that is.
fn nested(name: &str, own: &str, input: &Value) -> Vec<CallAction> {
    let is_its = |act: &CallAction| match act {
        CallAction::Run { .. } => name == "Bash",
        CallAction::Read(_) | CallAction::Fetch(_) => matches!(name, "Read" | "WebFetch"),
        CallAction::Edit(_) => matches!(name, "Edit" | "Write"),
    };
    let mut found = acts::of(own, input);
    found.retain(is_its);
    // Gemini CLI fetches each URL in its prompt.
    if let ("WebFetch", [], Some(prompt)) = (name, &found[..], input["prompt"].as_str()) {
        let words = prompt.split(|c: char| c.is_whitespace() || "\"'<>(),;".contains(c));
        found.extend(
            words.filter(|word| word.contains("://")).map(|url| CallAction::Fetch(url.into())),
        );
    }
    found
}

/// Each part of the call, with Claude Code's names for its arguments.
fn renamed(name: &str, own: &str, input: Value, locate: impl Fn(&str) -> String) -> Vec<ToolUse> {
    let Value::Object(arguments) = input else { return vec![ToolUse::new(name, &[own], input)] };
    let one = |mut arguments: Object| {
        for (_, key, others) in ARGUMENTS.iter().filter(|(tools, ..)| tools.contains(&name)) {
            if let Some(value) = others.iter().find_map(|other| arguments.get(*other)).cloned() {
                arguments.entry(*key).or_insert(value);
            }
        }
        let whole = arguments.get("command").and_then(|command| acts::line(command, &arguments));
        if let Some(line) = whole.filter(|_| name == "Bash") {
            arguments.insert("command".to_owned(), line.into());
        }
        if let Some(Value::String(path)) = arguments.get_mut("file_path") {
            *path = locate(path);
        }
        ToolUse::new(name, &[own], arguments.into())
    };
    unbatched(arguments).into_iter().map(one).collect()
}

/// The arguments of each part of a batch, or else of the whole call.
fn unbatched(mut arguments: Object) -> Vec<Object> {
    let batch = |key: &&'static str| {
        let parts: Vec<Value> = match arguments.get(*key)? {
            // Cline sends every argument as text.
            Value::String(text) => {
                serde_json::from_str(text).unwrap_or_else(|_| vec![text.as_str().into()])
            }
            value => value.as_array()?.clone(),
        };
        (!parts.is_empty()).then_some((*key, parts))
    };
    let Some((key, parts)) = BATCHES.iter().find_map(batch) else { return vec![arguments] };
    arguments.shift_remove(key);
    let whole = |part: Value| {
        let mut whole = arguments.clone();
        match part {
            Value::Object(fields) => fields.into_iter().for_each(|(key, value)| {
                whole.entry(key).or_insert(value);
            }),
            command => _ = whole.insert("command".to_owned(), command),
        }
        whole
    };
    // A host with no batches would run this one.
    let lone = arguments.contains_key("command").then(|| arguments.clone());
    parts.into_iter().map(whole).chain(lone).collect()
}

/// Empty unless the input is a patch that names a file.
fn patched_files(own: &str, input: &Value, locate: impl Fn(&str) -> String) -> Vec<ToolUse> {
    let held = || PATCHES.iter().find_map(|key| input[key].as_str());
    let one = |file: patch::PatchedFile<'_>| {
        let path = locate(file.path);
        let (name, input) = if file.created {
            ("Write", json!({"file_path": path, "content": file.new}))
        } else {
            ("Edit", json!({"file_path": path, "old_string": file.old, "new_string": file.new}))
        };
        let own = if own == "Edit" { "apply_patch" } else { own };
        ToolUse::new(name, &["apply_patch", own], input)
    };
    let mut files = patch::files(input.as_str().or_else(held).unwrap_or_default());
    // Hermes takes a path or a patch, and its `mode` says which of the two counts.
    if let Some(path) = target(input).filter(|_| !files.is_empty())
        && files.iter().all(|file| locate(file.path) != locate(path))
    {
        files.push(patch::PatchedFile { path, ..patch::PatchedFile::default() });
    }
    files.into_iter().map(one).collect()
}
