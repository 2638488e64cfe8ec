//! Holds a file against its JSON Schema, for the keys that the reader lets be and the settings that
//! it does not read. Patterns are left to the checks that can say what is wrong in words.

use serde_json::Value as Form;

use crate::Severity;
use crate::read::check::{Field, error_if, meant};
use crate::read::settings::check_spelling;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// Only unknown keys, since the reader checks every value.
    Keys,
    Values,
    /// Values too, and an unknown key is an error even when it is no slip.
    Closed,
}

pub(super) fn check(node: Field<'_>, form: &Form, depth: Depth) {
    if depth != Depth::Keys && !value(node, form) {
        return;
    }
    for item in node.items() {
        check(item, &form["items"], depth);
    }
    let known: Vec<&str> =
        form["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    for entry in node.entries() {
        match form["properties"].get(entry.key).unwrap_or(&form["additionalProperties"]) {
            Form::Bool(false) => {
                let fails = depth == Depth::Closed || meant(entry.key, &known).is_some();
                entry.unknown_key(error_if(fails), &known);
            }
            Form::Null => {}
            inner => check(entry, inner, depth),
        }
    }
}

/// Whether the node is of the right type.
fn value(node: Field<'_>, form: &Form) -> bool {
    let types = words(&form["type"]);
    let choices = words(&form["enum"]);
    // The reader checks these, and takes any plain spelling of a no.
    let is_opt_out = matches!(node.key, "attended" | "unattended" | "usageReport");
    if is_opt_out || types.is_empty() || (node.is_null() && types.contains(&"null")) {
        return false;
    }
    if !choices.is_empty() {
        return node.choice(Severity::Error, &choices).is_some();
    }
    let flag = node.text().and_then(|_| crate::yes_or_no(&node.to_json()));
    let (fits, wanted, help) = match types[0] {
        "object" => (node.is_map(), "a mapping", "write it as `key: value` lines"),
        "array" => (node.is_list(), "a list", "write `[a, b]`, or start each item with `- `"),
        "boolean" => (flag.is_some(), "true or false", "write `true` or `false`, without quotes"),
        _ => (node.text().is_some(), "text", "write one value, in quotes"),
    };
    if !fits {
        node.mismatch(wanted, help);
    } else if types[0] == "boolean" {
        check_spelling(node, &flag.into());
    } else if form.get("minItems").is_some() && node.one_or_more().next().is_none() {
        node.error(format!("`{}` is empty", node.key), "list at least one");
    } else {
        for key in words(&form["required"]) {
            node.present(key);
        }
    }
    fits
}

/// One word, or the words of a list.
fn words(form: &Form) -> Vec<&str> {
    let words = form.as_array().map_or(std::slice::from_ref(form), Vec::as_slice);
    words.iter().filter_map(Form::as_str).collect()
}
