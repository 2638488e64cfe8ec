//! The types of inputs and outputs.

use std::fmt;

use serde_json::{Map, Value};

use crate::did_you_mean;

/// What is wrong, and the fix.
pub(crate) type Mistake = (String, String);

/// The type of a workflow's input or of a step's output.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    /// Known only once the workflow runs. It cannot be written.
    Any,
    Null,
    String,
    Number,
    Boolean,
    /// This very string.
    Word(String),
    List(Box<Type>),
    Object(Vec<(String, Type)>),
    Union(Vec<Type>),
}

impl Type {
    /// Reads `string`, or a union such as `low | high | null`. Fails with a message and the fix.
    pub(crate) fn parse(text: &str) -> Result<Self, Mistake> {
        let parts: Vec<&str> = text.split('|').map(str::trim).collect();
        let types = parts.iter().map(|part| Self::parse_one(part, parts.len() > 1));
        let mut types = types.collect::<Result<Vec<_>, _>>()?;
        Ok(if types.len() == 1 { types.remove(0) } else { Self::Union(types) })
    }

    fn parse_one(text: &str, in_union: bool) -> Result<Self, Mistake> {
        let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        if let Some(word) = inside('\'', '\'').or(inside('"', '"')) {
            return Ok(Self::Word(word.to_owned()));
        }
        if let Some(item) = inside('[', ']').filter(|item| !item.contains('[')) {
            return Ok(Self::List(Self::parse_one(item.trim(), false)?.into()));
        }
        let is_word =
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let near = did_you_mean(text, ["string", "number", "boolean"]).filter(|_| text.len() < 20);
        let help = match (text, near) {
            ("string", _) => return Ok(Self::String),
            ("number", _) => return Ok(Self::Number),
            ("boolean" | "true" | "false", _) => return Ok(Self::Boolean),
            ("null", _) => return Ok(Self::Null),
            (_, Some(near)) => format!("did you mean `{near}`?"),
            _ if in_union && is_word => return Ok(Self::Word(text.to_owned())),
            _ => "use `string`, `number`, `boolean`, a union such as `low | high`, a list such as \
                  `[string]`, or a mapping of types"
                .to_owned(),
        };
        Err((format!("`{text}` is no type"), help))
    }

    /// An object with these fields, whose types are not known.
    pub(crate) fn of_names<T>(fields: &[(String, T)]) -> Self {
        Self::Object(fields.iter().map(|(name, _)| (name.clone(), Self::Any)).collect())
    }

    /// The value, if it is of this type and holds nothing else. `name` is what the message calls it.
    pub fn admit(&self, value: &Value, name: &str) -> Result<Value, String> {
        self.fit(value, name, true)
    }

    /// The same, but fields that the type does not name are dropped: a program may print more.
    pub fn extract(&self, value: &Value, name: &str) -> Result<Value, String> {
        self.fit(value, name, false)
    }

    fn fit(&self, value: &Value, name: &str, strict: bool) -> Result<Value, String> {
        let misfit = || format!("`{name}` must be {self}, but is {}", sort(value));
        match (self, value) {
            (Self::Any, _)
            | (Self::Null, Value::Null)
            | (Self::String, Value::String(_))
            | (Self::Number, Value::Number(_))
            | (Self::Boolean, Value::Bool(_)) => Ok(value.clone()),
            (Self::Word(word), Value::String(text)) if word == text => Ok(value.clone()),
            (Self::List(kind), Value::Array(items)) => (items.iter().enumerate())
                .map(|(at, item)| kind.fit(item, &format!("{name}[{at}]"), strict))
                .collect(),
            (Self::Object(fields), Value::Object(given)) => {
                let is_extra = |key: &&String| strict && fields.iter().all(|(own, _)| own != *key);
                if let Some(extra) = given.keys().find(is_extra) {
                    return Err(format!("`{name}` has no field `{extra}`"));
                }
                let field = |(key, kind): &(String, Self)| {
                    let name = format!("{name}.{key}");
                    let fitted = match given.get(key) {
                        Some(value) => kind.fit(value, &name, strict),
                        None => (kind.fit(&Value::Null, &name, strict))
                            .map_err(|_| format!("`{name}` ({kind}) is missing")),
                    };
                    Ok((key.clone(), fitted?))
                };
                fields.iter().map(field).collect::<Result<Map<_, _>, _>>().map(Value::Object)
            }
            (Self::Union(kinds), _) => {
                kinds.iter().find_map(|kind| kind.fit(value, name, strict).ok()).ok_or_else(misfit)
            }
            _ => Err(misfit()),
        }
    }
}

/// A value in the words of a message. Text is shown only if it is too short to be a secret.
pub(super) fn sort(value: &Value) -> String {
    match value {
        Value::String(text) if text.chars().count() < 8 => format!("the string {value}"),
        Value::String(_) => "a string".to_owned(),
        Value::Number(_) => format!("the number {value}"),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::Null | Value::Bool(_) => value.to_string(),
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "\"{word}\""),
            Self::List(item) => write!(f, "[{item}]"),
            Self::Object(fields) => {
                let fields = fields.iter().map(|(name, kind)| format!("{name}: {kind}"));
                write!(f, "{{ {} }}", Vec::from_iter(fields).join(", "))
            }
            Self::Union(kinds) => {
                f.write_str(&Vec::from_iter(kinds.iter().map(Self::to_string)).join(" | "))
            }
            plain => f.write_str(plain.into()),
        }
    }
}
