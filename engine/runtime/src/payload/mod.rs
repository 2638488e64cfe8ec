//! Turns a host's payload into Claude Code's, which is what a team hook reads.

mod acts;
mod lenient;
mod mcp;
mod names;
pub(crate) mod patch;
mod selectors;
mod tool;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use teamai_base::Machine;
use teamai_schemas::{Event, Matcher};

use crate::host::{Folder, Host, Prompts};

pub(crate) use lenient::parse;
pub(crate) use mcp::{is_unnamed, respelled};

pub(crate) type Object = Map<String, Value>;

/// One occasion for a hook to run. A patch is one call for each file in it.
#[derive(Debug)]
pub(crate) struct Call<'a> {
    pub(crate) fields: Object,
    /// What a matcher is tried on: Claude Code's name first, then any other that the call goes by.
    pub(crate) subjects: Vec<String>,
    /// Claude Code's own bytes, which pass untouched.
    original: Option<&'a [u8]>,
    pub(crate) origin: Origin,
}

/// How a call is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The host said so.
    Host,
    /// From the arguments of an unknown tool with this name. A hook that matches the name has
    /// seen the whole call already.
    Tool(String),
    /// From the arguments of one of Claude Code's own tools. Its matchers keep their meaning, so
    /// no hook runs.
    Claude,
    /// From the arguments of an MCP tool, which is not `Bash` to a hook or to a rule about all of
    /// `Bash`. Only rules with a pattern apply.
    Server,
}

impl Call<'_> {
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    /// The arguments of a tool call.
    pub(crate) fn input(&self) -> &Value {
        self.fields.get("tool_input").unwrap_or(&Value::Null)
    }

    /// The stdin of a hook with this matcher, if the hook is to run.
    pub(crate) fn input_for(&self, matcher: &Matcher) -> Option<Cow<'_, [u8]>> {
        match &self.origin {
            Origin::Host => {}
            Origin::Tool(name) if !matcher.matches(name) => {}
            _ => return None,
        }
        let matched = match &self.subjects[..] {
            [] => None,
            subjects => Some(subjects.iter().find(|subject| matcher.matches(subject))?),
        };
        if let Some(original) = self.original {
            return Some(original.into());
        }
        let mut fields = self.fields.clone();
        // The hook's author knows where the server's name ends, which we could only guess.
        if let Some(name) = matched.filter(|name| name.starts_with("mcp__")) {
            fields.insert("tool_name".to_owned(), name.as_str().into());
        }
        Some(format!("{}\n", Value::Object(fields)).into_bytes().into())
    }
}

/// Adds what the host keeps under other keys. Its own stay, for hooks written for that host.
pub(crate) fn renamed(host: Host, fields: Object) -> Object {
    let whole = Value::Object(fields);
    let found =
        |(pointer, key): &(&str, &'static str)| Some((*key, whole.pointer(pointer)?.clone()));
    let added: Vec<_> = host.fields.iter().filter_map(found).collect();
    let Value::Object(mut fields) = whole else { return Object::new() };
    // Some hosts send every key on every event.
    fields.retain(|key, value| !value.is_null() || !key.starts_with("tool_"));
    for (key, value) in added {
        fields.entry(key).or_insert(value);
    }
    fields
}

/// The events that one call of an entry stands for, in order.
pub(crate) fn events(host: Host, event: Event, fields: &Object) -> Vec<Event> {
    let at = |pointer: &str| {
        let mut keys = pointer.split('/').skip(1);
        let top = fields.get(keys.next()?)?;
        keys.try_fold(top, |value, key| value.get(key))
    };
    match host.prompts {
        _ if event != Event::PROMPT_SUBMIT => vec![event],
        Prompts::StartIf(first) if at(first).is_some_and(|first| first == true) => {
            vec![Event::SESSION_START, event]
        }
        Prompts::NotEmpty if at("/prompt").is_some_and(|prompt| prompt == "") => Vec::new(),
        // A count of 0 may be left out.
        Prompts::Counted(count) if at(count).is_some_and(|count| count != 0) => Vec::new(),
        _ => vec![event],
    }
}

/// The directory of the session. `None` if an editor has no folder open.
pub(crate) fn directory(host: Host, fields: &Object, machine: &Machine) -> Option<PathBuf> {
    let absolute = |text: Option<&str>| text.map(PathBuf::from).filter(|path| path.is_absolute());
    let cwd = absolute(fields.get("cwd").and_then(Value::as_str));
    let named = |variable| absolute(machine.variable(variable));
    let found = match host.folder {
        Folder::Cwd => cwd,
        Folder::CwdOrProject => cwd.or_else(|| host.project.and_then(named)),
        Folder::Variable(variable) => named(variable).or(cwd),
        // Here `cwd` is only that of one shell command.
        Folder::Roots(key) => {
            let roots = fields.get(key).and_then(Value::as_array).into_iter().flatten();
            let roots: Vec<PathBuf> = roots.filter_map(|root| absolute(root.as_str())).collect();
            let target = absolute(fields.get("tool_input").and_then(tool::target));
            let target = target.or_else(|| cwd.clone()).unwrap_or_default();
            let root = roots.iter().find(|root| target.starts_with(root)).or(roots.first());
            return root.cloned().or_else(|| host.project.and_then(named)).or(cwd);
        }
    };
    found.or_else(|| Some(machine.cwd.clone()))
}

/// Never empty. `fields` have been [`renamed`].
pub(crate) fn calls<'a>(
    host: Host,
    event: Event,
    mut fields: Object,
    original: &'a [u8],
    directory: &Path,
    home: &Path,
) -> Vec<Call<'a>> {
    let whole = |fields: Object, original| Call {
        subjects: subjects(event, &fields),
        fields,
        original,
        origin: Origin::Host,
    };
    let own = fields.get("tool_name").and_then(Value::as_str);
    if host.native && (event != Event::PRE_TOOL_USE || own.and_then(tool::known).is_some()) {
        return vec![whole(fields, Some(original))];
    }
    let native = host.native.then(|| whole(fields.clone(), Some(original)));
    let cwd = fields.get("cwd").and_then(Value::as_str).map(Path::new);
    if !cwd.is_some_and(Path::is_absolute) || matches!(host.folder, Folder::Variable(_)) {
        fields.insert("cwd".to_owned(), directory.to_string_lossy().into());
    }
    fields.insert("hook_event_name".to_owned(), event.name().into());
    if event == Event::STOP {
        fields.entry("stop_hook_active").or_insert(false.into());
    }
    if event == Event::SESSION_START && fields.get("source").is_none_or(|source| source == "new") {
        fields.insert("source".to_owned(), "startup".into());
    }
    if !fields.contains_key("tool_name") {
        return vec![native.unwrap_or_else(|| whole(fields, None))];
    }
    let (uses, mut implied) = tool::uses(host, &fields, home);
    // Only a guard gains from a guess. A formatter would run on a file that was only read.
    implied.retain(|_| event == Event::PRE_TOOL_USE);
    let origin = match uses.first() {
        Some(first) if first.name.starts_with("mcp__") => Origin::Server,
        Some(first) if !host.native => Origin::Tool(first.name.clone()),
        _ => Origin::Claude,
    };
    fields.insert("tool_input".to_owned(), Value::Null);
    let call = |tool: tool::ToolUse, origin| {
        let mut fields = fields.clone();
        fields.insert("tool_name".to_owned(), tool.name.into());
        fields.insert("tool_input".to_owned(), tool.input);
        let mut subjects = subjects(event, &fields);
        subjects.extend(tool.aliases);
        Call { fields, subjects, original: None, origin }
    };
    let mut calls: Vec<Call<'_>> = match native {
        Some(call) => vec![call],
        None => uses.into_iter().map(|tool| call(tool, Origin::Host)).collect(),
    };
    calls.extend(implied.into_iter().map(|tool| call(tool, origin.clone())));
    calls
}

/// Empty for an event that ignores matchers.
fn subjects(event: Event, fields: &Object) -> Vec<String> {
    let text = |key: &&str| fields.get(*key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut subjects: Vec<String> = event.matched_fields().iter().map(text).collect();
    // Claude Code renamed this tool, and still honours matchers with the old name.
    if fields.get("tool_name").is_some_and(|name| name == "Agent") {
        subjects.push("Task".to_owned());
    }
    subjects
}

#[cfg(all(test, unix))]
mod tests;
