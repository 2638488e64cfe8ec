//! A TOML document as its meaning and a flat list of where each header and pair stands.
//!
//! With full paths, every spelling of a table is the same thing: the statements below its path.

use super::syntax;
use crate::buffer::{line_end, line_start};
use crate::{Error, Result, encoding};
use serde_json::{Number, Value};
use std::ops::Range;
use toml_edit::{Document, Item, Table, TableLike};

pub(super) struct Outline {
    pub(super) text: String,
    pub(super) value: Value,
    /// Headers, and pairs outside inline tables, in the order of the text.
    pub(super) statements: Vec<Statement>,
}

pub(super) struct Statement {
    pub(super) path: Vec<String>,
    /// How many keys of the path are spelt in a header or by an inline table around it.
    pub(super) base: usize,
    /// A header's brackets, or a pair's value.
    pub(super) span: Range<usize>,
    /// The pairs of its value, if that is an inline table.
    pub(super) inline: Option<Vec<Statement>>,
}

impl Statement {
    pub(super) fn is_header(&self) -> bool {
        self.base == self.path.len()
    }
}

impl Outline {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = encoding::utf8(bytes)?;
        syntax::check_depth(text)?;
        // Only the message: the error's `Display` prints the line, which may hold a token.
        let document = Document::parse(text).map_err(|error| {
            let message = format!("invalid TOML: {}", error.message());
            let at = error.span().map_or(0, |span| span.start);
            Error::new(message, "correct the TOML at this place").of_syntax(text, at)
        })?;
        let statements = statements(document.as_table(), &[]);
        Ok(Outline { text: text.into(), value: table_value(document.as_table()), statements })
    }

    pub(super) fn get(&self, path: &[String]) -> Result<Option<&Value>> {
        let mut value = &self.value;
        for (depth, key) in path.iter().enumerate() {
            let Value::Object(table) = value else {
                let parent = &path[..depth];
                let error = Error::wrong_type(parent, "a table");
                return Err(error.at(&self.text, offset_of(&self.statements, parent)));
            };
            let Some(child) = table.get(key) else { return Ok(None) };
            value = child;
        }
        Ok(Some(value))
    }

    /// The whole lines of a statement outside inline tables.
    pub(super) fn lines(&self, statement: &Statement) -> Range<usize> {
        let bytes = self.text.as_bytes();
        line_start(bytes, statement.span.start)..line_end(bytes, statement.span.end)
    }

    pub(super) fn header(&self, path: &[String]) -> Option<&Statement> {
        self.statements.iter().find(|it| it.is_header() && it.path == path)
    }

    /// The last statement under the header of this path, or else that header.
    pub(super) fn section_end(&self, path: &[String]) -> Option<&Statement> {
        self.statements.iter().rfind(|it| it.path[..it.base] == *path)
    }

    /// The innermost inline table that `path` leads into.
    pub(super) fn inline_around(&self, path: &[String]) -> Option<&Statement> {
        let is_above = |it: &Statement| it.path.len() < path.len() && path.starts_with(&it.path);
        let is_around = |it: &&Statement| it.inline.is_some() && is_above(it);
        let outermost = self.statements.iter().find(is_around);
        std::iter::successors(outermost, |it| it.inline.as_ref()?.iter().find(is_around)).last()
    }
}

fn offset_of(statements: &[Statement], path: &[String]) -> usize {
    let found = statements.iter().find_map(|it| match &it.inline {
        _ if it.path == path => Some(it.span.start),
        Some(pairs) if path.starts_with(&it.path) => Some(offset_of(pairs, path)),
        _ => None,
    });
    found.unwrap_or(0)
}

fn statements(table: &dyn TableLike, path: &[String]) -> Vec<Statement> {
    let mut found = Vec::new();
    collect(table, path, path.len(), &mut found);
    found.sort_by_key(|statement| statement.span.start);
    found
}

fn collect(table: &dyn TableLike, parent: &[String], base: usize, found: &mut Vec<Statement>) {
    for (key, item) in table.iter() {
        let path = [parent, &[key.to_owned()]].concat();
        match item {
            Item::Table(table) if !table.is_implicit() => section(table, &path, found),
            Item::Table(table) => collect(table, &path, base, found),
            Item::ArrayOfTables(tables) => {
                tables.iter().for_each(|table| section(table, &path, found))
            }
            Item::Value(toml_edit::Value::InlineTable(table)) if table.is_dotted() => {
                collect(table, &path, base, found);
            }
            Item::Value(value) => {
                let inline = value.as_inline_table().map(|table| statements(table, &path));
                found.extend(value.span().map(|span| Statement { path, base, span, inline }));
            }
            Item::None => {}
        }
    }
}

fn section(table: &Table, path: &[String], found: &mut Vec<Statement>) {
    let base = path.len();
    let header = |span| Statement { path: path.to_vec(), base, span, inline: None };
    found.extend(table.span().map(header));
    collect(table, path, base, found);
}

fn table_value(table: &dyn TableLike) -> Value {
    let item_value = |item: &Item| match item {
        Item::Value(value) => plain_value(value),
        Item::Table(table) => table_value(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_value(table)).collect(),
        Item::None => Value::Null,
    };
    table.iter().map(|(key, item)| (key, item_value(item))).collect()
}

/// What JSON lacks (dates, infinity) is read as text.
fn plain_value(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(string) => string.value().as_str().into(),
        Toml::Integer(integer) => (*integer.value()).into(),
        Toml::Float(float) => Number::from_f64(*float.value())
            .map_or_else(|| float.value().to_string().into(), Value::Number),
        Toml::Boolean(boolean) => (*boolean.value()).into(),
        Toml::Datetime(date) => date.value().to_string().into(),
        Toml::Array(array) => array.iter().map(plain_value).collect(),
        Toml::InlineTable(table) => table_value(table),
    }
}
