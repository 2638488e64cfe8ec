//! Configs that are too large or too deep to be edited.

use teamai_documents::Format::{Json, Toml, Yaml};

use crate::{key, refusal};

fn wide_aliases() -> String {
    format!("a: &a [{}]\nb: [{}]\n", "x,".repeat(5000), "*a,".repeat(999))
}

fn nested_aliases() -> String {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    "a0: &a0 [x]\n".to_owned() + &(1..12).map(level).collect::<String>()
}

#[test]
fn a_config_over_a_limit_is_refused_by_name() {
    let deep = "[".repeat(1_000_000);
    let flat = format!("[{}0]", "0,".repeat(3_000_000));
    for (format, text, cause) in [
        (Json, deep.clone(), "128 levels"),
        (Json, format!("{{\"a\": {flat}}}"), "more than the limit"),
        (Toml, format!("a = {deep}"), "128 levels"),
        (Toml, format!("a = {flat}"), "4 MiB"),
        (Yaml, format!("a: {deep}"), "128 levels"),
        (Yaml, format!("a: 1\n---\nb: {deep}"), "more than one"),
        (Yaml, format!("a: {flat}"), "4 MiB"),
        (Yaml, wide_aliases(), "aliases"),
        (Yaml, nested_aliases(), "aliases"),
    ] {
        let message = refusal(format, text, &key(&["a"])).message;
        assert!(message.contains(cause), "{format:?}: {message}");
    }
}
