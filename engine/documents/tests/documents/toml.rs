//! TOML.

use crate::{File, assert_round_trip, item, key, refusal};
use serde_json::json;
use teamai_documents::Format::Toml;
use teamai_documents::parse;

#[test]
fn a_map_is_a_table_with_inline_tables_inside() {
    let value =
        json!({"args": ["-y", 1.5, true], "env": {"HTTP.PROXY": "C:\\x\n\"\"\"'''\u{7f}\u{1b}"}});
    let after = r#"[mcp_servers.a]
args = ["-y", 1.5, true]
env = { "HTTP.PROXY" = "C:\\x\n\"\"\"'''\u007f\u001b" }
"#;
    assert_round_trip(Toml, "", &key(&["mcp_servers", "a"]), value, after);
    let after = "[hooks.state.\"/h.json:stop:0:0\"]\nhash = \"x\"\n";
    assert_round_trip(
        Toml,
        "",
        &key(&["hooks", "state", "/h.json:stop:0:0"]),
        json!({"hash": "x"}),
        after,
    );
}

#[test]
fn a_new_entry_suits_the_spelling_of_its_parent() {
    for (before, after) in [
        ("m = 1", "m = 1\n\n[s.a]\nx = 1\n"),
        ("\u{feff}['s'.m]\r\n# c\r\n", "\u{feff}['s'.m]\r\n# c\r\n\r\n[s.a]\r\nx = 1\r\n"),
        ("s = {}\n", "s = { a = { x = 1 } }\n"),
        ("s = { }\n", "s = { a = { x = 1 } }\n"),
        ("s = { m = 1 } # c", "s = { m = 1, a = { x = 1 } } # c"),
        ("s = {\n  m = 1, # c\n}\n", "s = {\n  m = 1, # c\n  a = { x = 1 },\n}\n"),
        ("s.m.x = 1 # c\nz = 1\n", "s.m.x = 1 # c\ns.a = { x = 1 }\nz = 1\n"),
    ] {
        assert_round_trip(Toml, before, &key(&["s", "a"]), json!({"x": 1}), after);
    }
}

#[test]
fn a_scalar_lands_in_its_own_section() {
    for (before, after) in [
        ("m = 1\n\n[t]\n", "m = 1\nmodel = \"x\"\n\n[t]\n"),
        ("# about t\n[t]\n", "model = \"x\"\n# about t\n[t]\n"),
        ("#:schema s\n[[t]]", "#:schema s\nmodel = \"x\"\n[[t]]"),
        ("# c", "# c\nmodel = \"x\"\n"),
    ] {
        assert_round_trip(Toml, before, &key(&["model"]), "x", after);
    }
    let entry = key(&["f", "on"]);
    assert_round_trip(Toml, "[f]\n[t]\n", &entry, true, "[f]\non = true\n[t]\n");
    assert_round_trip(Toml, "[f.g]\n", &entry, true, "[f.g]\n\n[f]\non = true\n");
}

#[test]
fn every_spelling_is_read_updated_and_removed() {
    let (entry, old) = (key(&["s", "a"]), json!({"x": 1, "env": {"K": "v"}}));
    for (text, removed) in [
        ("[\"s\".'a']\nx = 1\n\n[s.m]\n\n[s.a.env]\nK = 'v'\n", "[s.m]\n"),
        ("[s.a.env]\nK = 'v'\n[s.m]\n[s.a]\nx = 1\n", "[s.m]\n"),
        ("s.a.x = 1\ns.m = {}\ns . a.env.K = \"v\"\n", "s.m = {}\n"),
        ("[s]\na = { x = 1, env.K = 'v' }\nm = {}\n", "[s]\nm = {}\n"),
        ("s = { a.x = 1, m = {}, a.env = { K = 'v' } }", "s = { m = {} }"),
        ("s = { m = {}, 'a' = { x = 1, env = { K = 'v' } } }", "s = { m = {} }"),
    ] {
        let mut file = File::new(Toml, text);
        assert_eq!(file.get(&entry).as_ref(), Some(&old));
        assert_eq!(file.set(&entry, old.clone()).text(), text);
        assert_eq!(file.remove(&entry).text(), removed);
        for new in [
            json!({"y": [2], "env": {"L": "w"}}),
            json!({"env": {}}),
            json!({"env": 1}),
            json!({}),
            json!(1),
        ] {
            let mut file = File::new(Toml, text);
            file.set(&entry, new.clone());
            assert_eq!(
                parse(Toml, file.text().as_bytes()),
                Some(json!({"s": {"m": {}, "a": new}}))
            );
        }
    }
}

#[test]
fn comments_around_and_in_a_table_stay() {
    let text = "# above\n[s.a] # head\nx = [ # in\n  '#', \"\"\"\n# text\"\"\"\",\n]\n# between\ny = 1 # beside\n# after\n[t]\n";
    let entry = key(&["s", "a"]);
    assert_eq!(
        File::new(Toml, text).remove(&entry).text(),
        "# above\n# head\n# in\n# between\n# beside\n# after\n[t]\n"
    );
    assert_eq!(
        File::new(Toml, text).set(&entry, json!({"x": [], "z": 2})).text(),
        "# above\n[s.a] # head\n# in\nx = []\n# between\n# beside\nz = 2\n# after\n[t]\n"
    );
}

#[test]
fn what_the_member_added_stays_with_its_final_newline() {
    let entry = key(&["s", "a"]);
    let mut file = File::new(Toml, "m = 1");
    file.set(&entry, json!({"x": 1})).retype("x = 1\n", "x = 1\n\n[t]\n").remove(&entry);
    assert_eq!(file.text(), "m = 1\n\n[t]\n");
    assert!(file.marks.is_empty());

    let entry = key(&["f", "on"]);
    let mut file = File::missing(Toml);
    file.set(&entry, true).retype("true\n", "true\nm = 1\n").remove(&entry);
    assert_eq!(file.text(), "[f]\nm = 1\n");
}

#[test]
fn errors_give_the_place_and_not_the_text() {
    let entry = key(&["s", "a"]);
    assert_eq!(refusal(Toml, "m = 1\ntoken = s3cret\n", &entry).position, Some((2, 9)));
    assert!(refusal(Toml, "s3cret = 1\ns3cret = 2\n", &entry).message.contains("duplicate"));
    assert!(refusal(Toml, "m = 's3cret\n", &entry).message.contains("invalid TOML"));
    for text in ["\ns = 's3cret'", "\n[[s]]"] {
        let error = refusal(Toml, text, &entry);
        assert_eq!((&*error.message, error.position.unwrap().0), ("`s` is not a table", 2));
    }
    assert!(refusal(Toml, "", &item(&["s"], "x")).message.contains("kind of entry"));
    let error = File::missing(Toml).edit(&[(entry, Some(json!({"x": null})))]).unwrap_err();
    assert_eq!(error.message, "TOML has no null value");
}

#[test]
fn a_cause_that_cannot_be_seen_is_named() {
    let help = |format, text| refusal(format, text, &key(&["a"])).help;
    assert!(help(Toml, "m =\u{a0}1\n").contains("line 1 has U+00A0"));
    assert!(help(Toml, "m = 1\rn = 2\r").contains("line endings"));
    assert!(
        help(teamai_documents::Format::Yaml, "m:\u{a0}1\nn: 2\n").contains("line 1 has U+00A0")
    );
}

#[test]
fn deep_nesting_is_refused() {
    let dotted = format!("{}a = {{ ", "a.".repeat(70));
    let product = format!("{}{}", dotted.repeat(70), "}".repeat(70));
    for text in
        [format!("a = {}", "[".repeat(100_000)), format!("[{}a]", "a.".repeat(100_000)), product]
    {
        assert!(refusal(Toml, text, &key(&["a"])).message.contains("nested"));
    }
    let wide = format!("m = [{}]\n", "[1.5, { a.b = 1.5 }], ".repeat(500));
    assert_eq!(File::new(Toml, wide).get(&key(&["a"])), None);
}
