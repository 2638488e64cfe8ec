//! The values in a workflow: types, templates and expressions.

use std::collections::BTreeSet;

use crate::read::check::{Check, error_if, meant, suggestion_or};
use crate::read::node::{Node, Value};
use crate::workflow::{Expression, Step, Template, Type};

pub(super) const NAME_HELP: &str = "use at most 100 letters, digits, `-` and `_`";

pub(super) fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && !name.starts_with('-')
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}

/// A slip holds the last good version. Another key may be a newer teamai's, so it does not fail
/// the pull, although the workflow cannot run with it.
pub(super) fn known_keys(check: &mut Check<'_>, map: &Node, known: &[&str]) {
    for entry in map.others(known) {
        check.unknown_key(error_if(meant(&entry.key, known).is_some()), entry, known);
    }
}

pub(super) fn fields(check: &mut Check<'_>, map: &Node) -> Vec<(String, Type)> {
    check.map(map).iter().map(|entry| (entry.key.clone(), kind(check, entry))).collect()
}

pub(super) fn kind(check: &mut Check<'_>, node: &Node) -> Type {
    let parsed = match (node.text(), node.items()) {
        (Some(text), _) => Type::parse(text),
        (_, Some([item])) => Ok(Type::List(kind(check, item).into())),
        _ if node.is_map() => Ok(Type::Object(fields(check, node))),
        (_, Some(_)) => Err((
            "a list type has one item".to_owned(),
            "write `[string]` for a list, or `a | b` for a choice".to_owned(),
        )),
        _ => Err(("a type is missing".to_owned(), "write one, such as `string`".to_owned())),
    };
    parsed.map_err(|(message, help)| _ = check.error(node, message, help)).unwrap_or(Type::Any)
}

/// What the expressions in one place may read.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) inputs: &'a [(String, Type)],
    pub(super) with: &'a [String],
    /// The ids of all the steps beside it.
    pub(super) ids: &'a [&'a str],
    /// Those that have ended by then. One that could not be read is `None`.
    pub(super) ended: &'a [(&'a str, Option<&'a Step>)],
}

impl Scope<'_> {
    pub(super) fn condition(&self, check: &mut Check<'_>, node: &Node) -> Option<Expression> {
        let text = check.text(node)?.trim();
        let inside = text.trim_start_matches('$').strip_prefix("{{");
        let parsed = Expression::parse(inside.and_then(|it| it.strip_suffix("}}")).unwrap_or(text));
        let help = "write an expression, such as `steps.test.outcome == 'failed'`";
        let expression = parsed.map_err(|fault| _ = check.error(node, fault, help)).ok()?;
        self.check(check, node, &expression);
        Some(expression)
    }

    pub(super) fn text(&self, check: &mut Check<'_>, node: &Node) -> Option<Template> {
        if node.entries().first().is_some_and(|first| first.key.starts_with('{')) {
            check.error(node, "YAML reads this as a mapping", "put quotes around the `{{ }}`");
            return None;
        }
        let text = check.text(node)?;
        self.template(check, node, text)
    }

    /// `text` is the node's own, or that of the file which it names.
    pub(super) fn template(
        &self,
        check: &mut Check<'_>,
        node: &Node,
        text: &str,
    ) -> Option<Template> {
        let help = "correct what is inside `{{ }}`, or write `\\{{` to keep it as text";
        let template = Template::parse(text).map_err(|it| _ = check.error(node, it, help)).ok()?;
        template.expressions().into_iter().for_each(|it| self.check(check, node, it));
        Some(template)
    }

    /// Any YAML value, with templates in its texts.
    pub(super) fn value(&self, check: &mut Check<'_>, node: &Node) -> Option<Template> {
        match &node.value {
            Value::Text(_) => self.text(check, node),
            Value::List(items) => {
                let items = items.iter().filter_map(|item| self.value(check, item));
                Some(Template::of_list(items.collect()))
            }
            Value::Map(_) => Some(Template::of_object(self.values(check, Some(node)))),
            Value::Null | Value::Typed { .. } => Some(Template::of_value(node.to_json())),
        }
    }

    pub(super) fn values(
        &self,
        check: &mut Check<'_>,
        map: Option<&Node>,
    ) -> Vec<(String, Template)> {
        let entries = map.map_or(&[][..], |map| check.map(map));
        entries.iter().filter_map(|it| Some((it.key.clone(), self.value(check, it)?))).collect()
    }

    fn check(&self, check: &mut Check<'_>, node: &Node, expression: &Expression) {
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
            check.error(node, message, help);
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
            ("inputs", Type::Object(self.inputs.to_vec())),
            ("run", object(&[("id", Type::String)])),
            ("steps", Type::Object(steps.collect())),
            ("with", Type::Object(self.with.iter().map(|it| (it.clone(), Type::Any)).collect())),
        ])
    }
}
