//! Properties over generated documents: edits can be undone to the byte, and nothing panics.

use crate::{File, block, field, first, hook, item, key};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use teamai_documents::{Entry, Format, Marks, Select, parse, read};

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn trivia(comments: bool) -> impl Strategy<Value = String> + Clone {
    let mut pieces = vec!["", "", " ", "\n", "\r\n", "\n  ", "\n\t", "\r\n    ", "\r"];
    if comments {
        pieces.extend([
            " // note, \"}\n",
            "//note \r\n",
            "/* note */",
            "/* note\n */",
            "// note\r",
        ]);
    }
    vec(select(pieces), 0..3).prop_map(|pieces| pieces.concat())
}

/// A container of some of `members`, with trivia wherever it may stand.
fn container(
    brackets: &'static str,
    members: Vec<BoxedStrategy<String>>,
    lenient: bool,
) -> BoxedStrategy<String> {
    let members: Vec<_> = members
        .into_iter()
        .map(|it| (any::<bool>(), trivia(lenient), it, trivia(lenient)))
        .collect();
    (members, any::<bool>(), trivia(lenient))
        .prop_map(move |(members, comma, tail)| {
            let members = members.into_iter().filter(|it| it.0);
            let members: Vec<_> =
                members.map(|(_, lead, member, gap)| lead + &member + &gap).collect();
            let comma = if lenient && comma && !members.is_empty() { "," } else { "" };
            format!("{}{}{comma}{tail}{}", &brackets[..1], members.join(","), &brackets[1..])
        })
        .boxed()
}

fn json_document(lenient: bool) -> impl Strategy<Value = String> {
    let fixed = |text: &str| Just(text.to_owned()).boxed();
    let named = |name: &'static str, value: BoxedStrategy<String>| {
        (trivia(lenient), value)
            .prop_map(move |(gap, value)| format!("\"{name}\":{gap}{value}"))
            .boxed()
    };
    let object = |members| container("{}", members, lenient);
    let array = |members| container("[]", members, lenient);
    let group = object(vec![named("hooks", array(vec![fixed(r#"{"command": "mine"}"#)]))]);
    let root = object(vec![
        named(
            "servers",
            object(vec![named("m", fixed("1e999")), named("n", fixed(r#""//\ud83d""#))]),
        ),
        named("hooks", object(vec![named("Stop", array(vec![group]))])),
        named("list", array(vec![fixed("\"m\""), fixed("null")])),
    ]);
    (trivia(lenient), prop::option::weighted(0.9, root), trivia(lenient))
        .prop_map(|(above, root, below)| above + &root.unwrap_or_default() + &below)
}

fn json_entries() -> Vec<Entry> {
    vec![
        key(&["top"]),
        key(&["servers", "a"]),
        key(&["servers", "b"]),
        key(&["x", "y", "z"]),
        item(&["list"], "a"),
        item(&["list"], "b"),
        first(&["list"], &json!("c")),
        first(&["list"], &json!("d")),
        field(&["list"], "id", "e"),
        hook("Stop", "first"),
        hook("Stop", "second"),
        hook("Start", "first"),
    ]
}

/// Joins lines with blank lines, comments and either ending, the last perhaps with none.
fn text_of(lines: Vec<&'static str>) -> impl Strategy<Value = String> {
    let ends =
        select(vec!["\n", "\n", "\r\n", "\n\n", " # note\n", "\r\n\r\n# note\r\n", "\n  \n"]);
    (vec(ends, lines.len() + 1), any::<bool>(), any::<bool>()).prop_map(
        move |(ends, bare_top, bare_end)| {
            let mut text = if bare_top { String::new() } else { ends[lines.len()].to_owned() };
            text.extend(lines.iter().zip(ends).flat_map(|(line, end)| [*line, end]));
            if bare_end { text.trim_end_matches(['\r', '\n']).into() } else { text }
        },
    )
}

fn toml_document() -> impl Strategy<Value = String> {
    let servers = select(vec![
        ("", ""),
        ("", "[s]"),
        ("", "[s]\n  m.x = 1"),
        ("", "[ 's' . m ]\nx = 1\n[s.m.env]"),
        ("s.m.x = 1", ""),
        ("s.m.x = 1", "[s.n]"),
        ("s = {}", ""),
        ("s = {  }", ""),
        ("s={m.x=1,n={}}", ""),
        ("s = { # note\n}", ""),
        ("s = {\n\tm = 1 # note\n}", ""),
    ]);
    let pairs = subsequence(vec!["m = '''\n# [x]\n'''", "hooks.m = 1979-05-27"], 0..=2);
    let tables = subsequence(vec!["[[t]]\nx = [\n1, # note\n]", "[f.g]", "[f]"], 0..=3);
    (servers, pairs, tables).prop_flat_map(|((pair, table), pairs, tables)| {
        let lines = [pairs, vec![pair, table], tables].concat();
        text_of(lines.into_iter().filter(|line| !line.is_empty()).collect())
    })
}

fn toml_entries() -> Vec<Entry> {
    vec![
        key(&["model"]),
        key(&["s", "a"]),
        key(&["s", "b c"]),
        key(&["f", "on"]),
        key(&["hooks", "state", "/h.json:stop:0:0"]),
        key(&["hooks", "state", "/h.json:stop:1:0"]),
    ]
}

/// It has the keys of `json_document`, so that the same entries serve.
fn yaml_document() -> impl Strategy<Value = String> {
    let servers = select(vec![
        "",
        "servers:",
        "servers: ~",
        "servers:  { }",
        "servers:\n  # m: note",
        "servers:\n  {}",
        "servers: {m: 1, ? 'n' : [a, \"]\"]}",
        "servers: { # note\n    m: it's,\n  }",
        "\"servers\" :\n    m: # note\n        x: folded\n          - text\n      # note",
        "servers:\n m: |+ # note\n   # text\n\n n: 'a\n  # b'",
        "servers:\n  m: >-\n    a: b\n  # note",
    ]);
    let list = select(vec![
        "",
        "list:",
        "list: []",
        "list: [m, {id: m}]",
        "list: [\n  m, # note\n  n\n ]",
        "list:\n- m\n-\n- - n",
        "list:\n    # note\n    -   id: m # note\n        x: 1",
    ]);
    let hooks = select(vec![
        "",
        "hooks: {Stop: }",
        "hooks: {Stop: null, Start: []}",
        "hooks:\n  Stop:\n  - hooks:\n    - command: mine # note",
    ]);
    let other = select(vec!["", "base: &base {k: !!str 1}\ncopy:\n  <<: *base", "? long\n: key"]);
    let blocks = (servers, list, hooks, other).prop_map(|(a, b, c, d)| vec![a, b, c, d]);
    let flow = select(vec!["{}", "null", "{list: [m], servers: {}}"]).prop_map(|root| vec![root]);
    let body = prop_oneof![9 => blocks.prop_shuffle(), 1 => flow];
    (select(vec!["", "", "---"]), body, select(vec!["", "", "..."])).prop_flat_map(
        |(start, mut lines, end)| {
            lines.insert(0, start);
            lines.retain(|line| !line.is_empty());
            lines.extend(Some(end).filter(|end| !end.is_empty() && !lines.is_empty()));
            text_of(lines)
        },
    )
}

fn text_document() -> impl Strategy<Value = String> {
    let lines =
        vec!["Intro", "# [teamai:m:start]\n# [teamai:m:end]", "<!-- [teamai:m:end] -->", "\r"];
    (subsequence(lines, 0..=4).prop_flat_map(text_of), select(vec!["", "", "\r"]))
        .prop_map(|(text, end)| text + end)
}

fn block_entries() -> Vec<Entry> {
    vec![block("a"), block("rule.web/b"), block("文化")]
}

fn value_for(entry: &Entry, choice: Index) -> Value {
    let values = match entry {
        Entry::Key(_) => vec![
            json!("#//\n"),
            json!([]),
            json!({}),
            json!({"c": 0.1, "env": {"K": "v"}}),
            json!({"args": [1, {"a.b": true}], "env": {}}),
        ],
        Entry::Item { select: Select::Equals(text), .. } => vec![json!(text)],
        Entry::Item { select: Select::Mentions(text), .. } => {
            vec![json!({"command": text}), json!({"command": format!("run {text}"), "timeout": 5})]
        }
        Entry::Item { select: Select::Field { key, value }, .. } => vec![
            json!({key: value}),
            json!({"on": "no", key: value, "args": ["1.10"]}),
            json!({key: value, "args": ["a", "b"]}),
        ],
        Entry::Block(_) => ["", "\n", "x\n\n", "# [teamai:a:end]\n<!-- [teamai:a:end] -->\n"]
            .map(Value::from)
            .into(),
    };
    choice.get(&values).clone()
}

/// Calls of `edit`, each with some entries to set or to remove.
type Calls = Vec<Vec<(Index, Option<Index>)>>;

fn calls() -> impl Strategy<Value = Calls> {
    vec(vec((any::<Index>(), prop::option::weighted(0.75, any::<Index>())), 1..4), 1..6)
}

fn edits_of(call: &[(Index, Option<Index>)], entries: &[Entry]) -> Vec<(Entry, Option<Value>)> {
    let edits = call.iter().map(|(entry, choice)| (entry.get(entries), choice));
    edits.map(|(entry, choice)| (entry.clone(), choice.map(|it| value_for(entry, it)))).collect()
}

/// A document, perhaps with a byte order mark, or a missing file.
fn on_disk(document: impl Strategy<Value = String>) -> impl Strategy<Value = Option<String>> {
    let marked =
        (select(vec!["", "", "\u{feff}"]), document).prop_map(|(bom, text)| format!("{bom}{text}"));
    prop::option::weighted(0.95, marked)
}

/// Makes the calls, and then removes `entries`, `batch` at a time.
fn assert_undone(
    format: Format,
    before: Option<String>,
    calls: &Calls,
    entries: &[Entry],
    batch: usize,
) {
    let mut file = File { bytes: before.clone().map(String::into_bytes), ..File::missing(format) };
    for call in calls {
        let edits = edits_of(call, entries);
        file.edit(&edits).unwrap();
        let (entry, value) = edits.last().unwrap();
        assert_eq!(file.get(entry), *value);
        let bytes = file.bytes.clone();
        file.edit(&edits[edits.len() - 1..]).unwrap();
        assert_eq!(file.bytes, bytes, "a repeated edit changes nothing");
    }
    for entries in entries.chunks(batch) {
        file.edit(&entries.iter().map(|entry| (entry.clone(), None)).collect::<Vec<_>>()).unwrap();
    }
    assert_eq!(file.bytes.map(|bytes| String::from_utf8(bytes).unwrap()), before);
    assert_eq!(file.marks, Marks::default());
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "=",
        ".",
        "\"",
        "'",
        "\\",
        "\\ud83d",
        "\\u",
        "/",
        "//",
        "/*",
        "*/",
        "#",
        "\n",
        "\r",
        " ",
        "é",
        "1",
        "s",
        "\"servers\"",
        "\u{feff}",
        "# [teamai:a:start]\n",
        "# [teamai:a:end]\n",
    ];
    prop_oneof![
        vec(any::<u8>(), 0..12),
        vec(select(pieces.to_vec()), 0..8).prop_map(|it| it.concat().into())
    ]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn json_edits_are_undone(
        before in on_disk(json_document(false)),
        calls in calls(),
        entries in Just(json_entries()).prop_shuffle(),
        batch in 1..5_usize,
    ) {
        assert_undone(Format::Json, before, &calls, &entries, batch);
    }

    #[test]
    fn jsonc_edits_are_undone(
        before in on_disk(json_document(true)),
        calls in calls(),
        entries in Just(json_entries()).prop_shuffle(),
        batch in 1..5_usize,
    ) {
        assert_undone(Format::Jsonc, before, &calls, &entries, batch);
    }

    #[test]
    fn toml_edits_are_undone(
        before in on_disk(toml_document()),
        calls in calls(),
        entries in Just(toml_entries()).prop_shuffle(),
        batch in 1..5_usize,
    ) {
        assert_undone(Format::Toml, before, &calls, &entries, batch);
    }

    #[test]
    fn yaml_edits_are_undone(
        before in on_disk(yaml_document()),
        calls in calls(),
        entries in Just(json_entries()).prop_shuffle(),
        batch in 1..5_usize,
    ) {
        assert_undone(Format::Yaml, before, &calls, &entries, batch);
    }

    #[test]
    fn plain_json5_edits_are_undone(
        before in on_disk(json_document(false)),
        calls in calls(),
        entries in Just(json_entries()).prop_shuffle(),
    ) {
        assert_undone(Format::Json5, before, &calls, &entries, 3);
    }

    #[test]
    fn a_members_yaml_entries_change_alone(text in yaml_document(), calls in calls()) {
        let entries =
            [key(&["servers", "m"]), key(&["hooks"]), item(&["list"], "m"), field(&["list"], "id", "m")];
        let mut file = File::new(Format::Yaml, &text);
        let others = [key(&["servers", "n"]), key(&["copy"]), item(&["list"], "n")];
        let before = others.each_ref().map(|entry| file.get(entry));
        for call in &calls {
            file.edit(&edits_of(call, &entries)).unwrap();
            assert_eq!(others.each_ref().map(|entry| file.get(entry)), before);
            assert_eq!(file.text().matches("note").count(), text.matches("note").count());
        }
    }

    #[test]
    fn damaged_yaml_is_edited_or_left_alone(
        base in yaml_document(),
        noise in vec((any::<Index>(), select(b"-?:,[]{}#&*!|>'\"\\% \t\n\ra".to_vec())), 1..4),
        calls in calls(),
    ) {
        let mut bytes = base.into_bytes();
        for (at, byte) in noise {
            bytes.insert(at.index(bytes.len() + 1), byte);
        }
        let mut file = File::new(Format::Yaml, &bytes);
        for call in &calls {
            let edits = edits_of(call, &json_entries());
            match (file.edit(&edits), edits.last().unwrap()) {
                (Ok(()), (entry, value)) => assert_eq!(file.get(entry), *value),
                (Err(error), _) => assert!(!error.help.is_empty() && !error.by_hand),
            }
        }
    }

    #[test]
    fn any_text_is_written_as_text(text in "(?s).{0,12}", noise in noise()) {
        let text = text + &String::from_utf8_lossy(&noise);
        let (entry, value) = (key(&["s", &text]), json!({"args": [text]}));
        for format in [Format::Json, Format::Toml, Format::Yaml] {
            let mut file = File::new(format, "");
            assert_eq!(file.set(&entry, value.clone()).get(&entry).as_ref(), Some(&value));
            assert_eq!(file.remove(&entry).text(), "");
        }
    }

    #[test]
    fn block_edits_are_undone(
        format in select(vec![Format::Markdown, Format::Lines]),
        before in on_disk(text_document()),
        calls in calls(),
        entries in Just(block_entries()).prop_shuffle(),
        batch in 1..4_usize,
    ) {
        assert_undone(format, before, &calls, &entries, batch);
    }

    #[test]
    fn comments_survive_any_edit(json in json_document(true), toml in toml_document(), calls in calls()) {
        let in_json = [key(&["servers"]), key(&["list"]), hook("Stop", "mine")];
        let in_toml = [key(&["s", "m"]), key(&["t"]), key(&["f"]), key(&["m"])];
        for (format, text, entries) in [(Format::Jsonc, json, &in_json[..]), (Format::Toml, toml, &in_toml)] {
            let mut file = File::new(format, &text);
            for call in &calls {
                file.edit(&edits_of(call, entries)).unwrap();
                assert_eq!(file.text().matches("note").count(), text.matches("note").count());
            }
        }
    }

    #[test]
    fn damaged_documents_are_edited_or_refused(
        base in prop_oneof![Just(String::new()), json_document(true), toml_document(), text_document()],
        noise in noise(),
        at in any::<Index>(),
        calls in calls(),
        from_end in 0..40_usize,
    ) {
        let mut bytes = base.into_bytes();
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..at, noise);
        // Marks that belong to some other state of the file.
        let stale = json!({
            "containers": [[], ["s"], ["servers"], ["list", "x"]],
            "padding": [{"path": ["servers"], "space": " "}, {"path": ["s"], "space": "x"}],
            "newline": {"from_end": from_end},
        });
        for (format, entries) in [
            (Format::Json, json_entries()),
            (Format::Jsonc, json_entries()),
            (Format::Toml, toml_entries()),
            (Format::Markdown, block_entries()),
            (Format::Lines, block_entries()),
        ] {
            let readable = read(format, &bytes, &entries.iter().collect::<Vec<_>>()).is_ok();
            if readable && !matches!(format, Format::Markdown | Format::Lines) {
                assert!(parse(format, &bytes).is_some());
            }
            let marks = serde_json::from_value(stale.clone()).unwrap();
            let mut file = File { marks, ..File::new(format, &bytes) };
            for call in &calls {
                let result = file.edit(&edits_of(call, &entries));
                assert!(result.is_ok() || !readable, "{format:?} was read but not edited: {result:?}");
            }
        }
    }
}
