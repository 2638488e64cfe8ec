//! Text with `{{ }}` in it. What is filled in is never read as a template again.

use std::fmt;

use serde_json::Value;

use super::expression::{Expression, ROOTS, is_in_name};

const FUNCTIONS: [&str; 4] = ["length", "any", "all", "filter"];

/// A text or a YAML value with `{{ }}` expressions in it.
#[derive(Clone, Debug)]
pub enum Template {
    Value(Value),
    Hole(Expression),
    /// Text and holes in turn, which together are one text.
    Joined(Vec<Template>),
    /// As written under `with:` or `outputs:`.
    List(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (mut pieces, mut plain, mut rest) = (Vec::new(), String::new(), text);
        while let Some(at) = rest.find("{{") {
            // In `{{{ x }}}` the first brace is text.
            let at = at + rest[at + 2..].bytes().take_while(|byte| *byte == b'{').count();
            let (before, inside) = (&rest[..at], &rest[at + 2..]);
            if before.ends_with(['$', '\\']) || !is_ours(inside) {
                plain.extend([before.strip_suffix('\\').unwrap_or(before), "{{"]);
                rest = inside;
                continue;
            }
            let (expression, after) = Expression::parse_start(inside)?;
            rest = after.strip_prefix("}}").ok_or("`{{` is never closed")?;
            plain += before;
            pieces.extend((!plain.is_empty()).then(|| Self::Value(plain.split_off(0).into())));
            pieces.push(Self::Hole(expression));
        }
        plain += rest;
        pieces.extend((!plain.is_empty() || pieces.is_empty()).then(|| Self::Value(plain.into())));
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { Self::Joined(pieces) })
    }

    pub fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Value(_) => Vec::new(),
            Self::Hole(expression) => vec![expression],
            Self::Joined(all) | Self::List(all) => all.iter().flat_map(Self::expressions).collect(),
            Self::Object(fields) => fields.iter().flat_map(|(_, it)| it.expressions()).collect(),
        }
    }

    /// One that is a single `{{ }}` keeps the type of its value.
    pub fn value(&self, scope: &Value) -> Value {
        match self {
            Self::Value(value) => value.clone(),
            Self::Hole(expression) => expression.value(scope),
            Self::Joined(all) => all.iter().map(|it| it.text(scope)).collect::<String>().into(),
            Self::List(items) => items.iter().map(|item| item.value(scope)).collect(),
            Self::Object(fields) => fields.iter().map(|(key, it)| (key, it.value(scope))).collect(),
        }
    }

    pub fn text(&self, scope: &Value) -> String {
        Self::show(&self.value(scope))
    }

    /// A string as it is, null as nothing, and all else as JSON.
    pub fn show(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    /// Before a run: with what the inputs alone decide filled in, and the rest as written.
    pub fn preview(&self, scope: Option<&Value>) -> String {
        let each = |all: &[Self]| Vec::from_iter(all.iter().map(|it| it.preview(scope)));
        match (self, scope) {
            (Self::Value(value), _) => Self::show(value),
            (Self::Hole(hole), Some(scope)) if hole.is_of_inputs() => self.text(scope),
            (Self::Hole(hole), _) => format!("{{{{ {hole} }}}}"),
            (Self::Joined(pieces), _) => each(pieces).concat(),
            (Self::List(items), _) => format!("[{}]", each(items).join(", ")),
            (Self::Object(fields), _) => {
                let each = fields.iter().map(|(key, it)| format!("{key}: {}", it.preview(scope)));
                format!("{{ {} }}", Vec::from_iter(each).join(", "))
            }
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.preview(None))
    }
}

/// Whether what follows `{{` starts with one of our names. Go's and Jinja's templates do not.
fn is_ours(inside: &str) -> bool {
    let mut rest = inside;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '!' || c == '(');
        let (name, after) = rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()));
        if !FUNCTIONS.contains(&name) || !after.starts_with('(') {
            // Go has `{{ with .x }}`.
            let is_whole = name != "with" && after.trim_start().starts_with("}}");
            return ROOTS.contains(&name) && (is_whole || after.starts_with(['.', '[', ')']));
        }
        rest = after;
    }
}
