//! What the workspace tools have in common.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Outcome, Output, Step, Tool, Workspace, paths};
use crate::spec::{CAP, Class, Spec, object_schema};

/// A tool that reads the file or the folder which its argument `key` names.
pub(super) fn reader(spec: Spec, key: &'static str, run: Step<Outcome>) -> Tool {
    let name = spec.name.clone();
    Tool {
        as_claude: Arc::new(move |input, it| (name.clone(), absolute_paths(input.clone(), it))),
        check: Arc::new(move |input, it| paths::readable(text(input, key), it).map(drop)),
        ..Tool::new(spec, run)
    }
}

/// The arguments as rules and hooks see them.
pub(super) fn absolute_paths(mut input: Value, workspace: &Workspace<'_>) -> Value {
    for key in ["file_path", "path"] {
        if let Some(Value::String(path)) = input.get_mut(key) {
            *path = paths::absolute(path, workspace).to_string_lossy().into_owned();
        }
    }
    input
}

/// A name, a JSON type and a description. A name that ends in `?` is optional.
pub(super) type Field = (&'static str, &'static str, &'static str);

pub(super) fn spec(name: &str, class: Class, about: &str, input: &[Field], out: &[Field]) -> Spec {
    Spec { output: Some(object(out)), ..Spec::new(name, class, about, object(input)) }
}

fn object(fields: &[Field]) -> Value {
    let required = Vec::from_iter(fields.iter().map(|it| it.0).filter(|it| !it.ends_with('?')));
    let mut schema = object_schema(json!({}), &required);
    schema["additionalProperties"] = false.into();
    for (name, kind, description) in fields {
        let field = &mut schema["properties"][name.trim_end_matches('?')];
        *field = json!({"type": kind, "description": description});
        if *kind == "integer" && *name != "exit_code?" {
            field["minimum"] = 0.into();
        }
    }
    schema
}

pub(super) fn text<'a>(input: &'a Value, key: &str) -> &'a str {
    input[key].as_str().unwrap_or_default()
}

pub(super) fn number(input: &Value, key: &str) -> Option<usize> {
    input[key].as_u64().map(|number| usize::try_from(number).unwrap_or(usize::MAX))
}

pub(super) fn answer(text: String, structured: Value) -> Output {
    Output { text, structured: Some(structured), ..Output::default() }
}

/// Lines of output, up to [`CAP`] bytes.
#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    pub(super) lines: usize,
    pub(super) truncated: bool,
}

impl Page {
    /// False once it is full. Only a first line is ever cut.
    pub(super) fn push(&mut self, line: &str) -> bool {
        self.truncated |= self.text.len() + line.len() >= CAP;
        if !self.truncated || self.lines == 0 {
            self.text += &line[..line.floor_char_boundary(CAP - 1)];
            self.text.push('\n');
            self.lines += 1;
        }
        !self.truncated
    }
}
