//! A config as people save it gets its entry, or is refused with the cause.

use serde_json::json;
use teamai_documents::Format::{self, Json, Lines, Markdown, Toml, Yaml};

use crate::{File, block, key, refusal};

/// With the file when it holds only a comment.
const CONFIGS: [(Format, &str, &str); 5] = [
    (Json, "{\n  \"note\": \"café\"\n}\n", "// Mine\n"),
    (Toml, "[mine]\n  note = 'café'\n", "# Mine"),
    (Yaml, "mine:\n  note: café\n", "# Mine"),
    (Markdown, "Mine:\n  café\n", "<!-- Mine -->"),
    (Lines, "if true; then\n  A=café\nfi\n", "# Mine"),
];

/// Sets an entry and removes it again, or gives the refusal with its help.
#[track_caller]
fn round_trip(format: Format, bytes: &[u8]) -> Result<(), String> {
    let entry = if matches!(format, Markdown | Lines) { block("b") } else { key(&["s", "a"]) };
    let mut file = File::new(format, bytes);
    let set = file.edit(&[(entry.clone(), Some(json!("x\n")))]);
    set.map_err(|error| format!("{error}; {}", error.help))?;
    assert_eq!(file.get(&entry), Some(json!("x\n")));
    assert_eq!(file.remove(&entry).bytes.as_deref(), Some(bytes));
    Ok(())
}

#[test]
fn a_byte_order_mark_crlf_and_an_empty_file_are_edited_and_come_back() {
    for (format, text, _) in CONFIGS {
        for saved in [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), String::new()] {
            assert_eq!(round_trip(format, saved.as_bytes()), Ok(()), "{saved:?}");
        }
    }
}

#[test]
fn utf16_is_always_left() {
    for (format, text, _) in CONFIGS {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order));
            assert!(round_trip(format, &bytes).unwrap_err().contains("UTF-16"));
        }
    }
}

#[test]
fn tabs_a_legacy_encoding_and_a_lone_comment_are_left_only_where_the_tool_refuses_them() {
    for (format, text, comment) in CONFIGS {
        for (bytes, cause, refused_in) in [
            (text.replace("\n  ", "\n\t").into_bytes(), "tab", &[Yaml][..]),
            (text.chars().map(|c| c as u8).collect(), "UTF-8", &[Json, Toml, Yaml]),
            (comment.into(), "comment", &[Json]),
        ] {
            let said = round_trip(format, &bytes).err();
            assert_eq!(said.is_some(), refused_in.contains(&format), "{format:?} {cause}");
            assert!(said.is_none_or(|said| said.contains(cause)), "{format:?} {cause}");
        }
    }
}

#[test]
fn a_broken_json_config_is_left() {
    let cases: [&[u8]; 6] = [
        b"{\"mcpServers\": {",
        b"[]",
        b"{\"mcpServers\": 3}",
        b"{\"mcpServers\": {}, \"mcpServers\": {}}",
        b"\xff\xfe{\0}\0",
        b"\0\0\0\0",
    ];
    for bytes in cases {
        assert!(refusal(Json, bytes, &key(&["mcpServers", "fmt"])).position.is_some());
    }
}

#[test]
fn text_around_a_block_keeps_its_bytes() {
    let (mut file, rules) = (File::new(Markdown, "Intro \t\n"), block("rules"));
    file.set(&rules, "A.\n").retype(":end] -->\n", ":end] -->\nOutro  ");
    let before = file.text().to_owned();
    assert_eq!(file.set(&rules, "Changed.\n").text(), before.replace("A.\n", "Changed.\n"));
    assert_eq!(file.remove(&rules).text(), "Intro \t\nOutro  ");
}
