use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Expression, Template, Type};

fn scope() -> Value {
    json!({
        "inputs": { "name": "Zoë", "count": 2, "none": null, "tags": ["a", "", "b"], "x": "{{ run.id }}" },
        "run": { "id": "r1" },
        "steps": { "run-tests": { "outcome": "failed", "outputs": {
            "cases": [{ "ok": true, "ms": 1.5 }, { "ok": false, "ms": 30 }],
        } } },
    })
}

#[test]
fn expressions_have_these_values() {
    for (text, expected) in [
        ("inputs.count == 2.0", json!(true)),
        ("inputs.count == '2'", json!(false)),
        ("inputs.count != '2'", json!(true)),
        ("inputs.count < '3' || inputs.count >= '1'", json!(false)),
        ("inputs.none == false", json!(false)),
        ("inputs.none || 0 || '' || false || 'it''s'", json!("it's")),
        ("inputs.name && inputs.count", json!(2)),
        ("!inputs.count == 3", json!(true)),
        ("true || false && false", json!(true)),
        ("(true || false) && false", json!(false)),
        ("'b' > 'a' && -1 <= 0", json!(true)),
        ("steps.run-tests.outcome", json!("failed")),
        ("steps['run-tests'].outputs.cases[-1].ms", json!(30)),
        ("steps.run-tests.outputs.cases[7].ms", json!(null)),
        ("length(inputs.name) == inputs.tags.length", json!(true)),
        ("any(steps.run-tests.outputs.cases, !.ok && .ms > 10)", json!(true)),
        ("all(steps.run-tests.outputs.cases, .ok)", json!(false)),
        ("all(inputs.none, .ok)", json!(false)),
        ("filter(inputs.tags)", json!(["a", "b"])),
        ("filter(inputs.tags, . != 'a')[1]", json!("b")),
        ("9007199254740993 == 9007199254740992", json!(false)),
    ] {
        assert_eq!(Expression::parse(text).unwrap().value(&scope()), expected, "{text}");
    }
}

#[test]
fn a_wrong_expression_says_what_is_wrong() {
    let (deep, long) = ("(".repeat(50), "!".repeat(5000));
    for (text, expected) in [
        ("inputs.a = 1", "`==` compares"),
        ("inputs.a == yes", "text stands in quotes"),
        ("inputs.a == 'x", "never closed"),
        ("inputs.a inputs.b", "an operator is missing before `inputs`"),
        ("inputs.", "a name is missing"),
        (".ok", "only inside"),
        ("", "a value is missing"),
        (&deep, "nested more than"),
        (&long, "more than 400 parts"),
    ] {
        let fault = Expression::parse(text).unwrap_err();
        assert!(fault.contains(expected), "{text}: {fault}");
    }
}

#[test]
fn templates_fill_in_only_what_is_ours() {
    for (text, expected) in [
        ("{{inputs.name}}/{{ inputs.none }}/{{ inputs.tags }}", r#"Zoë//["a","","b"]"#),
        ("${{ inputs.name }} \\{{ inputs.name }}", "${{ inputs.name }} {{ inputs.name }}"),
        (
            "{{ .State }} {{ user.name }} {{ with .x }} {{",
            "{{ .State }} {{ user.name }} {{ with .x }} {{",
        ),
        ("{{ inputs.none || '}}' }}", "}}"),
        ("{{{ length(inputs.tags) }}}", "{3}"),
        ("{{ inputs.x }}", "{{ run.id }}"),
    ] {
        assert_eq!(Template::parse(text).unwrap().text(&scope()), expected);
    }
    assert_eq!(Template::parse("{{ inputs.count }}").unwrap().value(&scope()), json!(2));
    assert!(Template::parse("{{ inputs.count").is_err());
}

#[test]
fn an_input_holds_nothing_extra_and_an_output_loses_it() {
    let level = Type::parse("low | high | null").unwrap();
    let kind =
        Type::Object(vec![("level".into(), level), ("n".into(), Type::parse("[number]").unwrap())]);
    let extra = json!({ "n": [1], "more": 1 });
    assert_eq!(kind.admit(&extra, "x").unwrap_err(), "`x` has no field `more`");
    assert_eq!(kind.extract(&extra, "x").unwrap(), json!({ "level": null, "n": [1] }));
    assert_eq!(
        kind.admit(&json!({ "n": [1, "2"] }), "x").unwrap_err(),
        "`x.n[1]` must be number, but is the string \"2\""
    );
    assert!(kind.admit(&json!({ "level": "mid", "n": [] }), "x").is_err());
    assert_eq!(Type::parse("strng | null").unwrap_err().1, "did you mean `string`?");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_template_reads_back_from_how_it_is_shown(
        text in r#"(\{\{ inputs\.(tags|name|é)( ?(\.|\[|\]|\(|\)|-1|'a'|==|\|\||!|any|,|inputs)){0,4} \}\}|[ a}é]){0,6}"#
    ) {
        if let Ok(template) = Template::parse(&text) {
            let again = Template::parse(&template.to_string()).unwrap();
            prop_assert_eq!(again.text(&scope()), template.text(&scope()));
        }
    }
}
