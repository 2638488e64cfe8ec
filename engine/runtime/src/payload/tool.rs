//! Gives a host's tool call the name and arguments that it would have in Claude Code.

use std::path::Path;

use serde_json::{Value, json};
use teamai_schemas::call_path;

use super::names::{ARGUMENTS, BATCHES, FILE, NOT_MCP, PATCHES, TOOLS};
use super::{Object, patch};
use crate::host::{Host, Mcp};

pub(super) struct Use {
    pub(super) name: String,
    /// Other names that a matcher may know it by.
    pub(super) aliases: Vec<String>,
    pub(super) input: Value,
}

/// The file that a call is about.
pub(super) fn target(input: &Value) -> Option<&str> {
    ["file_path"].iter().chain(FILE).find_map(|key| input[key].as_str())
}

/// Never empty.
pub(super) fn uses(host: Host, fields: &Object, home: &Path) -> Vec<Use> {
    let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
    let (own, cwd) = (text("tool_name"), Path::new(text("cwd")));
    let mut input = fields.get("tool_input").cloned().unwrap_or_else(|| json!({}));
    if let Some(object) = input.as_str().and_then(|text| serde_json::from_str(text).ok()) {
        input = Value::Object(object);
    }
    let known = TOOLS.iter().find(|(name, others)| *name == own || others.contains(&own));
    let Some(&(name, _)) = known else {
        let mut names = mcp_names(host, own).into_iter().chain([own.to_owned()]);
        let name = names.next().unwrap_or_default();
        return vec![Use { name, aliases: names.collect(), input }];
    };
    // Claude Code's paths are always absolute and have no `..`, and hooks rely on it.
    let locate = |path: &str| {
        let path = path.strip_prefix('@').filter(|_| host.mentions).unwrap_or(path);
        call_path(path, cwd, home).to_string_lossy().into_owned()
    };
    if name == "Edit"
        && let Some(uses) = patched_files(own, &input, locate)
    {
        return uses;
    }
    let Value::Object(arguments) = input else {
        return vec![Use { name: name.to_owned(), aliases: vec![own.to_owned()], input }];
    };
    let one = |mut arguments: Object| {
        for (_, key, others) in ARGUMENTS.iter().filter(|(tools, ..)| tools.contains(&name)) {
            if let Some(value) = others.iter().find_map(|other| arguments.get(*other)).cloned() {
                arguments.entry(*key).or_insert(value);
            }
        }
        if let Some(Value::String(path)) = arguments.get_mut("file_path") {
            *path = locate(path);
        }
        Use { name: name.to_owned(), aliases: vec![own.to_owned()], input: arguments.into() }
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

/// `None` unless the input is a patch that names a file.
fn patched_files(own: &str, input: &Value, locate: impl Fn(&str) -> String) -> Option<Vec<Use>> {
    let held = || PATCHES.iter().find_map(|key| input[key].as_str());
    let one = |file: patch::File<'_>| {
        let path = locate(file.path);
        let (name, input) = if file.created {
            ("Write", json!({"file_path": path, "content": file.new}))
        } else {
            ("Edit", json!({"file_path": path, "old_string": file.old, "new_string": file.new}))
        };
        let own = if own == "Edit" { "apply_patch" } else { own };
        Use {
            name: name.to_owned(),
            aliases: vec!["apply_patch".to_owned(), own.to_owned()],
            input,
        }
    };
    let mut files = patch::files(input.as_str().or_else(held)?);
    // Hermes takes a path or a patch, and its `mode` says which of the two counts.
    if let Some(path) = target(input).filter(|_| !files.is_empty())
        && files.iter().all(|file| locate(file.path) != locate(path))
    {
        files.push(patch::File { path, ..patch::File::default() });
    }
    (!files.is_empty()).then(|| files.into_iter().map(one).collect())
}

/// Each way to read `own` as a server and a tool, the likeliest first. Servers tend to have dashes
/// in their names, and tools underscores.
fn mcp_names(host: Host, own: &str) -> Vec<String> {
    let Mcp::Joined(prefix, separator) = host.mcp else { return Vec::new() };
    let is_other = own.starts_with("mcp__") || NOT_MCP.contains(&own);
    let Some(both) = own.strip_prefix(prefix).filter(|_| !is_other) else { return Vec::new() };
    let name =
        |(at, _): (usize, &str)| format!("mcp__{}__{}", &both[..at], &both[at + separator.len()..]);
    // The bound keeps a huge name from costing the square of its length.
    match separator {
        "-" => both.rmatch_indices(separator).take(16).map(name).collect(),
        _ => both.match_indices(separator).take(16).map(name).collect(),
    }
}
