use crate::{File, assert_round_trip, field, item, key, refusal};
use serde_json::json;
use teamai_documents::{Entry, Format, Select, parse};

#[test]
fn a_new_entry_follows_the_files_habits() {
    for (before, after) in [
        ("", "s:\n  a:\n    args:\n      - x\n"),
        ("# Mine", "# Mine\ns:\n  a:\n    args:\n      - x\n"),
        ("s: {} # None\nl:\n- m\n", "s: # None\n  a:\n    args:\n    - x\nl:\n- m\n"),
        ("s:\n  # m: 1\n\nz: 1\n", "s:\n  # m: 1\n  a:\n    args:\n      - x\n\nz: 1\n"),
        ("s:\r\n    m: 1\r\n", "s:\r\n    m: 1\r\n    a:\r\n        args:\r\n            - x\r\n"),
        ("\u{feff}---\ns: {m: 1}\n", "\u{feff}---\ns: {m: 1, a: {args: [x]}}\n"),
    ] {
        assert_round_trip(Format::Yaml, before, &key(&["s", "a"]), json!({"args": ["x"]}), after);
    }
}

#[test]
fn a_list_may_be_the_whole_file() {
    let select = Select::Field { key: "id".into(), value: "a".into() };
    let entry = Entry::Item { array: vec![], group: Some("insert".into()), select, front: false };
    for (before, after) in [
        ("", "- insert:\n    - id: a\n"),
        ("- insert:\n  - id: m\n", "- insert:\n  - id: m\n- insert:\n  - id: a\n"),
        ("[]\n", "[{insert: [{id: a}]}]\n"),
    ] {
        assert_round_trip(Format::Yaml, before, &entry, json!({"id": "a"}), after);
    }
}

#[test]
fn text_stays_text_in_both_versions_of_yaml() {
    for text in
        ["no", "On", "y", "12:30", "1.10", "1_000", "2026-01-01", "~", "", "a: b", "a #b", "//"]
    {
        assert_round_trip(Format::Yaml, "", &key(&[text]), text, &format!("{text:?}: {text:?}\n"));
    }
    assert_round_trip(Format::Yaml, "", &key(&["a"]), "\n\u{85}", "a: \"\\n\\u0085\"\n");
    assert_round_trip(Format::Yaml, "", &key(&["a"]), 1e21, "a: 1.0e+21\n");
}

#[test]
fn only_the_fields_that_differ_are_written() {
    let text = "v:\n  # First\n  - key: 'A'\n    value:   old # Why\n    tags:\n      - 'a'\n      - 'b' # B\n    gone: 1\n  - key: B\n";
    let mut file = File::new(Format::Yaml, text);
    file.set(&field(&["v"], "key", "A"), json!({"key": "A", "value": "new", "tags": ["b", "c"]}));
    let expected = "v:\n  # First\n  - key: 'A'\n    value:   new # Why\n    tags:\n      - 'b' # B\n      - c\n  - key: B\n";
    assert_eq!(file.text(), expected);
}

#[test]
fn a_members_last_item_leaves_an_empty_list_and_its_comments() {
    let mut file = File::new(Format::Yaml, "v:\n  - key: A # Why\n    value: |\n      # x\nz: 1\n");
    assert_eq!(file.remove(&field(&["v"], "key", "A")).text(), "v: []\n  # Why\nz: 1\n");
}

#[test]
fn what_cannot_be_edited_safely_is_refused_by_line() {
    for (text, words, line) in [
        ("s3cret: 1\nb: 2\ns3cret: 3\n", "twice", 3),
        ("a: 1\n---\nb: 2\n", "more than one", 2),
        ("z: 1\ns: &x\n  m: 1\n", "anchor", 2),
        ("z: &x {a: 1}\ns: *x\n", "anchor", 2),
        ("z: &x {a: 1}\ns:\n  <<: *x\n", "anchor", 3),
        ("z: 1\ns: s3cret\n", "not a map", 2),
        ("s:\n\ta: s3cret\n", "invalid YAML", 2),
        (&"[".repeat(100_000), "deep", 1),
    ] {
        let error = refusal(Format::Yaml, text, &key(&["s", "a"]));
        assert!(error.message.contains(words), "{error:?}");
        assert_eq!(error.position.unwrap().0, line, "{error:?}");
    }
}

#[test]
fn an_anchor_is_read_but_not_removed() {
    let text = "a: &x {k: 1}\nb: {<<: *x}\n";
    assert_eq!(parse(Format::Yaml, text.as_bytes()), Some(json!({"a": {"k": 1}, "b": {"k": 1}})));
    let error = File::new(Format::Yaml, text).edit(&[(key(&["a"]), None)]).unwrap_err();
    assert_eq!(error.position, Some((1, 4)));
}

#[test]
fn aliases_cannot_fill_the_memory() {
    let text = format!("a: &x [{}]\nb: [{}]\n", "1,".repeat(2000), "*x,".repeat(2000));
    assert!(refusal(Format::Yaml, text, &key(&["s"])).message.contains("aliases"));
}

#[test]
fn an_unended_block_of_text_keeps_its_value() {
    let mut file = File::new(Format::Yaml, "a: |\n  text");
    let error = file.edit(&[(item(&["l"], "x"), Some(json!("x")))]).unwrap_err();
    assert_eq!(error.help, "end the file with a line break");
}

#[test]
fn a_unicode_line_separator_stops_an_edit() {
    let error =
        File::new(Format::Yaml, "---\u{2028}").edit(&[(key(&["a"]), Some(json!(1)))]).unwrap_err();
    assert!(error.message.contains("line separator") && error.position == Some((1, 4)));
}

#[test]
fn a_doubled_byte_order_mark_stays() {
    let marks = "\u{feff}\u{feff}";
    assert_round_trip(Format::Yaml, marks, &key(&["a"]), 1, &format!("{marks}a: 1\n"));
}
