//! What the workspace tools have in common.

use serde_json::{Value, json};
use teamai_base::json::merged;

use super::{Output, Tool, Workspace, paths};
use crate::spec::{CAP, Class, Spec};

type Step<T> = fn(&Value, &Workspace<'_>) -> Result<T, String>;

pub(super) struct Builtin {
    pub(super) spec: Spec,
    pub(super) check: Step<()>,
    pub(super) call: Step<Output>,
    /// For a tool that runs a command: that command. Rules and hooks see a call of Bash.
    pub(super) command: Option<fn(&Value) -> &str>,
    pub(super) needs_a_person: fn(&Workspace<'_>) -> bool,
}

impl Builtin {
    pub(super) fn new(spec: Spec, check: Step<()>, call: Step<Output>) -> Self {
        Self { spec, check, call, command: None, needs_a_person: |_| false }
    }
}

impl Tool for Builtin {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn as_claude(&self, input: &Value, workspace: &Workspace<'_>) -> (String, Value) {
        let Some(command) = self.command else {
            return (self.spec.name.clone(), with_absolute_paths(input.clone(), workspace));
        };
        ("Bash".to_owned(), merged(input.clone(), json!({"command": command(input)})))
    }

    fn check(&self, input: &Value, workspace: &Workspace<'_>) -> Result<(), String> {
        (self.check)(input, workspace)
    }

    fn needs_a_person(&self, workspace: &Workspace<'_>) -> bool {
        (self.needs_a_person)(workspace)
    }

    fn preview(&self, input: &Value, _: &Workspace<'_>) -> String {
        self.command.map_or_else(|| format!("{input:#}"), |command| command(input).to_owned())
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        (self.call)(input, workspace).unwrap_or_else(Output::error)
    }
}

/// The arguments as rules and hooks see them.
pub(super) fn with_absolute_paths(mut input: Value, workspace: &Workspace<'_>) -> Value {
    for key in ["file_path", "path"] {
        if let Some(Value::String(path)) = input.get_mut(key) {
            *path = paths::absolute(path, workspace).to_string_lossy().into_owned();
        }
    }
    input
}

/// A name, a JSON type and a description. A name that ends in `?` is optional.
pub(super) type Field = (&'static str, &'static str, &'static str);

pub(super) fn spec(
    name: &str,
    class: Class,
    description: &str,
    input: &[Field],
    output: &[Field],
) -> Spec {
    Spec { output: Some(object(output)), ..Spec::new(name, class, description, object(input)) }
}

fn object(fields: &[Field]) -> Value {
    let required: Vec<&str> =
        fields.iter().map(|it| it.0).filter(|it| !it.ends_with('?')).collect();
    let mut schema = json!({
        "type": "object", "properties": {}, "required": required, "additionalProperties": false,
    });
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
    Output { text, structured: Some(structured), is_error: false }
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
