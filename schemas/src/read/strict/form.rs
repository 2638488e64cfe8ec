//! Holds a file against its JSON Schema, for the keys that the reader lets be and the settings that
//! it does not read. Patterns are left to the checks that can say what is wrong in words.

use serde_json::Value as Form;

use crate::Severity;
use crate::read::check::{Check, error_if, meant};
use crate::read::node::Node;
use crate::read::settings::check_spelling;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// Only unknown keys, since the reader checks every value.
    Keys,
    Values,
    /// Values too, and an unknown key is an error even when it is no slip.
    Closed,
}

pub(super) fn check(check: &mut Check<'_>, node: &Node, form: &Form, depth: Depth) {
    if depth != Depth::Keys && !value(check, node, form) {
        return;
    }
    for item in node.items().unwrap_or_default() {
        self::check(check, item, &form["items"], depth);
    }
    let known: Vec<&str> =
        form["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
    for entry in node.entries() {
        match form["properties"].get(&entry.key).unwrap_or(&form["additionalProperties"]) {
            Form::Bool(false) => {
                let fails = depth == Depth::Closed || meant(&entry.key, &known).is_some();
                check.unknown_key(error_if(fails), entry, &known);
            }
            Form::Null => {}
            inner => self::check(check, entry, inner, depth),
        }
    }
}

/// Whether the node is of the right type.
fn value(check: &mut Check<'_>, node: &Node, form: &Form) -> bool {
    let types = words(&form["type"]);
    let choices = words(&form["enum"]);
    // The reader checks these, and takes any plain spelling of a no.
    let is_opt_out = matches!(node.key.as_str(), "attended" | "unattended" | "usageReport");
    if is_opt_out || types.is_empty() || (node.is_null() && types.contains(&"null")) {
        return false;
    }
    if !choices.is_empty() {
        return check.choice(Severity::Error, node, &choices).is_some();
    }
    let flag = node.text().and_then(|_| crate::yes_or_no(&node.to_json()));
    let (fits, wanted, help) = match types[0] {
        "object" => (node.is_map(), "a mapping", "write it as `key: value` lines"),
        "array" => {
            (node.items().is_some(), "a list", "write `[a, b]`, or start each item with `- `")
        }
        "boolean" => (flag.is_some(), "true or false", "write `true` or `false`, without quotes"),
        _ => (node.text().is_some(), "text", "write one value, in quotes"),
    };
    if !fits {
        check.mismatch(node, wanted, help);
    } else if types[0] == "boolean" {
        check_spelling(check, node, &flag.into());
    } else if form.get("minItems").is_some() && node.items().is_some_and(<[Node]>::is_empty) {
        check.error(node, format!("`{}` is empty", node.key), "list at least one");
    } else {
        for key in words(&form["required"]) {
            check.present(node, key);
        }
    }
    fits
}

/// One word, or the words of a list.
fn words(form: &Form) -> Vec<&str> {
    let words = form.as_array().map_or(std::slice::from_ref(form), Vec::as_slice);
    words.iter().filter_map(Form::as_str).collect()
}
