//! Text with `{{ }}` in it. What is filled in is never read as a template again.

use std::fmt;

use serde_json::Value;

use super::expression::{Expression, ROOTS, is_in_name};

const FUNCTIONS: [&str; 4] = ["length", "any", "all", "filter"];

/// A text or a YAML value with `{{ }}` expressions in it.
#[derive(Clone, Debug)]
pub struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Value(Value),
    Hole(Expression),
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
            pieces.extend((!plain.is_empty()).then(|| Piece::Value(plain.split_off(0).into())));
            pieces.push(Piece::Hole(expression));
        }
        plain += rest;
        pieces.extend((!plain.is_empty() || pieces.is_empty()).then(|| Piece::Value(plain.into())));
        Ok(Self(pieces))
    }

    pub(crate) fn of_value(value: Value) -> Self {
        Self(vec![Piece::Value(value)])
    }

    pub(crate) fn of_list(items: Vec<Self>) -> Self {
        Self(vec![Piece::List(items)])
    }

    pub(crate) fn of_object(fields: Vec<(String, Self)>) -> Self {
        Self(vec![Piece::Object(fields)])
    }

    pub fn expressions(&self) -> Vec<&Expression> {
        let each = self.0.iter().flat_map(|piece| match piece {
            Piece::Value(_) => Vec::new(),
            Piece::Hole(expression) => vec![expression],
            Piece::List(items) => items.iter().flat_map(Self::expressions).collect(),
            Piece::Object(fields) => fields.iter().flat_map(|(_, it)| it.expressions()).collect(),
        });
        each.collect()
    }

    /// One that is a single `{{ }}` keeps the type of its value.
    pub fn value(&self, scope: &Value) -> Value {
        match &self.0[..] {
            [piece] => piece.value(scope),
            _ => self.text(scope).into(),
        }
    }

    pub fn text(&self, scope: &Value) -> String {
        self.0.iter().map(|piece| Self::show(&piece.value(scope))).collect()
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
        let each = self.0.iter().map(|piece| match (piece, scope) {
            (Piece::Value(value), _) => Self::show(value),
            (Piece::Hole(hole), Some(scope)) if hole.is_of_inputs() => {
                Self::show(&hole.value(scope))
            }
            (Piece::Hole(hole), _) => format!("{{{{ {hole} }}}}"),
            (Piece::List(items), _) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| it.preview(scope))).join(", "))
            }
            (Piece::Object(fields), _) => {
                let each = fields.iter().map(|(key, it)| format!("{key}: {}", it.preview(scope)));
                format!("{{ {} }}", Vec::from_iter(each).join(", "))
            }
        });
        each.collect()
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.preview(None))
    }
}

impl Piece {
    fn value(&self, scope: &Value) -> Value {
        match self {
            Self::Value(value) => value.clone(),
            Self::Hole(expression) => expression.value(scope),
            Self::List(items) => items.iter().map(|item| item.value(scope)).collect(),
            Self::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), field.value(scope))).collect()
            }
        }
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
