//! The values in a workflow: types, templates and expressions.

use std::collections::BTreeSet;

use teamai_documents::yaml::Content;

use super::flow::Reader;
use crate::read::check::{Field, error_if, meant, suggestion_or};
use crate::workflow::{Expression, Step, Template, Type};

pub(super) const NAME_HELP: &str = "use at most 100 letters, digits, `-` and `_`";

pub(super) fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && !name.starts_with('-')
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}

/// A slip holds the last good version. Another key may be a newer teamai's, so it does not fail
/// the pull, although the workflow cannot run with it.
pub(super) fn known_keys(map: Field<'_>, known: &[&str]) {
    for entry in map.others(known) {
        entry.unknown_key(error_if(meant(entry.key, known).is_some()), known);
    }
}

pub(super) fn fields(map: Field<'_>) -> Vec<(String, Type)> {
    map.expect_map().map(|entry| (entry.key.to_owned(), kind(entry))).collect()
}

pub(super) fn kind(node: Field<'_>) -> Type {
    let parsed = match (node.text(), &Vec::from_iter(node.items())[..]) {
        (Some(text), _) => Type::parse(text),
        (_, &[item]) => Ok(Type::List(kind(item).into())),
        _ if node.is_map() => Ok(Type::Object(fields(node))),
        _ if node.is_list() => Err((
            "a list type has one item".to_owned(),
            "write `[string]` for a list, or `a | b` for a choice".to_owned(),
        )),
        _ => Err(("a type is missing".to_owned(), "write one, such as `string`".to_owned())),
    };
    parsed.map_err(|(message, help)| _ = node.error(message, help)).unwrap_or(Type::Any)
}

/// What the expressions in one place may read.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) with: &'a [String],
    /// The ids of all the steps beside it.
    pub(super) ids: &'a [&'a str],
    /// Those that have ended by then. One that could not be read is `None`.
    pub(super) ended: &'a [(&'a str, Option<&'a Step>)],
}

impl Scope<'_> {
    pub(super) fn condition(&self, node: Field<'_>) -> Option<Expression> {
        let text = node.expect_text()?.trim();
        let inside = text.trim_start_matches('$').strip_prefix("{{");
        let parsed = Expression::parse(inside.and_then(|it| it.strip_suffix("}}")).unwrap_or(text));
        let help = "write an expression, such as `steps.test.outcome == 'failed'`";
        let expression = parsed.map_err(|fault| _ = node.error(fault, help)).ok()?;
        self.check(node, &expression);
        Some(expression)
    }

    pub(super) fn text(&self, node: Field<'_>) -> Option<Template> {
        if node.entries().next().is_some_and(|first| first.key.starts_with('{')) {
            return node.refuse("YAML reads this as a mapping", "put quotes around the `{{ }}`");
        }
        let text = node.expect_text()?;
        self.template(node, text)
    }

    /// `text` is the node's own, or that of the file which it names.
    pub(super) fn template(&self, node: Field<'_>, text: &str) -> Option<Template> {
        let help = "correct what is inside `{{ }}`, or write `\\{{` to keep it as text";
        let template = Template::parse(text).map_err(|it| _ = node.error(it, help)).ok()?;
        template.expressions().into_iter().for_each(|it| self.check(node, it));
        Some(template)
    }

    /// Any YAML value, with templates in its texts.
    pub(super) fn value(&self, node: Field<'_>) -> Option<Template> {
        Some(match node.content() {
            Content::Text(_) => self.text(node)?,
            Content::List(_) => {
                Template::List(node.items().filter_map(|it| self.value(it)).collect())
            }
            Content::Map(_) => Template::Object(self.values(Some(node))),
            Content::Null | Content::Typed(..) => Template::Value(node.to_json()),
        })
    }

    pub(super) fn values(&self, map: Option<Field<'_>>) -> Vec<(String, Template)> {
        let entries = map.into_iter().flat_map(Field::expect_map);
        entries.filter_map(|it| Some((it.key.to_owned(), self.value(it)?))).collect()
    }

    fn check(&self, node: Field<'_>, expression: &Expression) {
        let read = expression.reads("steps");
        let has_ended = |id: &str| self.ended.iter().any(|(own, _)| *own == id);
        let checked = match read.iter().find(|id| !has_ended(id)) {
            Some(id) if self.ids.contains(id) => Err((
                format!("the step `{id}` may not have ended when this is read"),
                format!("add `{id}` to `needs`"),
            )),
            Some(id) => Err((
                format!("there is no step `{id}`"),
                suggestion_or(id, self.ids, "name a step that this one needs"),
            )),
            None => expression.check(&self.kind(&read)),
        };
        if let Err((message, help)) = checked {
            node.error(message, help);
        }
    }

    fn kind(&self, read: &BTreeSet<&str>) -> Type {
        let object = |fields: &[(&str, Type)]| {
            Type::Object(fields.iter().map(|it| (it.0.to_owned(), it.1.clone())).collect())
        };
        let outcomes = ["success", "failed", "skipped"].map(|word| Type::Word(word.to_owned()));
        let steps = self.ended.iter().filter(|(id, _)| read.contains(id)).map(|(id, step)| {
            let fields = [
                ("outcome", Type::Union(outcomes.to_vec())),
                ("outputs", step.map_or(Type::Any, Step::outputs)),
                ("pr", Type::String),
                ("branch", Type::String),
            ];
            (id.to_string(), object(&fields))
        });
        object(&[
            ("inputs", Type::Object(self.reader.inputs.to_vec())),
            ("run", object(&[("id", Type::String)])),
            ("steps", Type::Object(steps.collect())),
            ("with", Type::Object(self.with.iter().map(|it| (it.clone(), Type::Any)).collect())),
        ])
    }
}
