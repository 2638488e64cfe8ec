//! What the nine workspace tools have in common.

use serde_json::{Value, json};

use super::{CAP, Class, Output, Spec, Tool, Workspace, paths};

type Step<T> = fn(&Value, &Workspace<'_>) -> Result<T, String>;

type Translate = fn(&Value) -> Value;

pub(super) struct Builtin {
    pub(super) spec: Spec,
    pub(super) check: Step<()>,
    pub(super) call: Step<Output>,
    pub(super) preview: Option<Step<String>>,
    /// The tool of Claude Code that does the same, and the arguments that it would take.
    pub(super) claude: Option<(&'static str, Translate)>,
    pub(super) needs_a_person: fn(&Workspace<'_>) -> bool,
}

impl Builtin {
    pub(super) fn new(spec: Spec, check: Step<()>, call: Step<Output>) -> Self {
        Self { spec, check, call, preview: None, claude: None, needs_a_person: |_| false }
    }
}

impl Tool for Builtin {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn as_claude(&self, input: &Value, workspace: &Workspace<'_>) -> (String, Value) {
        let (name, mut input) = match self.claude {
            Some((name, translate)) => (name, translate(input)),
            None => (self.spec.name.as_str(), input.clone()),
        };
        for key in ["file_path", "path"] {
            if let Some(Value::String(path)) = input.get_mut(key) {
                *path = paths::absolute(path, workspace).to_string_lossy().into_owned();
            }
        }
        (name.to_owned(), input)
    }

    fn check(&self, input: &Value, workspace: &Workspace<'_>) -> Result<(), String> {
        (self.check)(input, workspace)
    }

    fn needs_a_person(&self, workspace: &Workspace<'_>) -> bool {
        (self.needs_a_person)(workspace)
    }

    fn preview(&self, input: &Value, workspace: &Workspace<'_>) -> String {
        let own = self.preview.and_then(|preview| preview(input, workspace).ok());
        own.unwrap_or_else(|| format!("{input:#}"))
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        (self.call)(input, workspace).unwrap_or_else(Output::error)
    }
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
    Spec {
        name: name.to_owned(),
        description: description.to_owned(),
        input: object(input),
        output: Some(object(output)),
        class,
        destructive: class != Class::Read,
        idempotent: class == Class::Read,
    }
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
