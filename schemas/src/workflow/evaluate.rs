//! The value of an expression. What is not there, as in a skipped step's outputs, is null.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

use super::expression::Term;

/// `item` is what `.` stands for.
pub(super) fn value<'a>(tree: &'a Term, scope: &'a Value, item: &'a Value) -> Cow<'a, Value> {
    let of = |tree| value(tree, scope, item);
    Cow::Owned(match tree {
        Term::Value(value) => return Cow::Borrowed(value),
        Term::Scope => return Cow::Borrowed(scope),
        Term::Item => return Cow::Borrowed(item),
        Term::Field(holder, name) => match of(holder) {
            holder if name == "length" && (holder.is_array() || holder.is_string()) => {
                length(&holder).into()
            }
            Cow::Borrowed(holder) => return Cow::Borrowed(&holder[name]),
            Cow::Owned(holder) => holder[name].clone(),
        },
        Term::Index(pair) => {
            let (holder, index) = (of(&pair[0]), of(&pair[1]));
            let found = match (&*holder, index.as_i64()) {
                (Value::Array(items), Some(at)) => {
                    let at = if at < 0 { at.saturating_add(items.len() as i64) } else { at };
                    usize::try_from(at).ok().and_then(|at| items.get(at))
                }
                (holder, _) => index.as_str().and_then(|name| holder.get(name)),
            };
            found.cloned().unwrap_or_default()
        }
        Term::Not(tree) => (!is_true(&of(tree))).into(),
        Term::Length(tree) => length(&of(tree)).into(),
        // These give an operand, so that `a || 'none'` names a default.
        Term::Pair(sign @ ("&&" | "||"), pair) => {
            let left = of(&pair[0]);
            return if is_true(&left) == (*sign == "||") { left } else { of(&pair[1]) };
        }
        Term::Pair(sign, pair) => compare(sign, &of(&pair[0]), &of(&pair[1])).into(),
        Term::Over(function, pair) => {
            let list = of(&pair[0]);
            let mut items = list.as_array().into_iter().flatten();
            let passes = |item: &Value| is_true(&value(&pair[1], scope, item));
            match *function {
                "any" => items.any(passes).into(),
                // A step that failed has no list, and must not pass for one with no faults.
                "all" => (list.is_array() && items.all(passes)).into(),
                _ => items.filter(|item| passes(item)).cloned().collect(),
            }
        }
    })
}

pub(super) fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(_) | Value::Object(_) => true,
    }
}

fn length(value: &Value) -> usize {
    match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => 0,
    }
}

/// Nothing is converted: values of two types are unequal, and neither is the greater.
fn compare(sign: &str, left: &Value, right: &Value) -> bool {
    let order = match (left, right) {
        (Value::Number(a), Value::Number(b)) => match (a.as_i128(), b.as_i128()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => a.as_f64().partial_cmp(&b.as_f64()),
        },
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        _ => None,
    };
    let is_equal = || order.map_or_else(|| left == right, Ordering::is_eq);
    match sign {
        "==" => is_equal(),
        "!=" => !is_equal(),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        _ => order.is_some_and(Ordering::is_ge),
    }
}
