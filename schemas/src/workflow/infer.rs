//! Finds before a run what an expression cannot mean: a name that nothing has, or a comparison that
//! can never hold. At run time both would quietly be null or false.

use serde_json::Value;

use super::expression::Term;
use super::types::{Mistake, Type};
use crate::{did_you_mean, listed};

/// The type of an expression, given those of its scope and of `.`.
pub(super) fn infer(tree: &Term, scope: &Type, item: &Type) -> Result<Type, Mistake> {
    let of = |tree| infer(tree, scope, item);
    Ok(match tree {
        Term::Value(_) => Type::Any,
        Term::Scope => scope.clone(),
        Term::Item => item.clone(),
        Term::Field(holder, name) => field(&of(holder)?, name, &written(holder))?,
        Term::Index(pair) => match (of(&pair[0])?, of(&pair[1])?) {
            (Type::List(item), _) => *item,
            _ => Type::Any,
        },
        Term::Not(tree) => of(tree).map(|_| Type::Boolean)?,
        Term::Length(tree) => of(tree).map(|_| Type::Number)?,
        Term::Pair("&&" | "||", pair) => of(&pair[0]).and(of(&pair[1])).map(|_| Type::Any)?,
        Term::Pair(_, pair) => {
            for (one, other) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
                let kind = of(one)?;
                // Anything may be null, since its step may have been skipped.
                if let Term::Value(value @ (Value::String(_) | Value::Number(_) | Value::Bool(_))) =
                    other
                    && kind.admit(value, "").is_err()
                {
                    let message = format!("{} is never {value}", written(one));
                    return Err((message, format!("it is {kind}, and nothing is converted")));
                }
            }
            Type::Boolean
        }
        Term::Over(function, pair) => {
            let list = of(&pair[0])?;
            let item = match &list {
                Type::List(item) => &**item,
                Type::Any | Type::Union(_) => &Type::Any,
                other => {
                    let message = format!("`{function}` needs a list");
                    return Err((message, format!("{} is {other}", written(&pair[0]))));
                }
            };
            infer(&pair[1], scope, item)?;
            if *function == "filter" { list } else { Type::Boolean }
        }
    })
}

fn field(holder: &Type, name: &str, called: &str) -> Result<Type, Mistake> {
    let help = match holder {
        Type::Any | Type::Union(_) => return Ok(Type::Any),
        Type::List(_) | Type::String if name == "length" => return Ok(Type::Number),
        Type::Object(fields) => {
            if let Some((_, kind)) = fields.iter().find(|(own, _)| own == name) {
                return Ok(kind.clone());
            }
            let names = || fields.iter().map(|(own, _)| own.as_str());
            match did_you_mean(name, names().filter(|_| name.len() < 100)) {
                Some(near) => format!("did you mean `{near}`?"),
                None if fields.is_empty() => "it has no fields; declare this one".to_owned(),
                None => format!("it has {}", listed(names().map(|own| format!("`{own}`")))),
            }
        }
        other => format!("it is {other}"),
    };
    Err((format!("{called} has no `{name}`"), help))
}

fn written(tree: &Term) -> String {
    fn path(tree: &Term) -> Option<String> {
        match tree {
            Term::Field(holder, name) if matches!(**holder, Term::Scope) => Some(name.clone()),
            Term::Field(holder, name) => Some(format!("{}.{name}", path(holder)?)),
            Term::Item => Some(String::new()),
            _ => None,
        }
    }
    match path(tree) {
        Some(path) if path.is_empty() => "the item".to_owned(),
        Some(path) => format!("`{path}`"),
        None => "the value".to_owned(),
    }
}
