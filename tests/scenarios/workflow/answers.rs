//! Steps that ask a person.

use serde_json::json;

use super::{done, resume, scene, start, states};

const GATES: &str = r#"
steps:
  - { id: draft, command: echo 'the draft' }
  - { id: share, needs: [draft], approve: "Share {{ steps.draft.outputs.text }}?", command: touch shared }
  - { id: ship, needs: [share], approve: { message: Ship?, required: true }, command: touch shipped }
  - { id: aside, needs: [], command: "true" }"#;

#[test]
fn with_nobody_to_ask_a_run_waits_and_a_yes_covers_only_what_was_shown() {
    let (_team, member) = scene(GATES);
    let output = start(&member, &[]).exits(3).says("Share the draft?").says("--confirmed");
    let question = json!({ "kind": "approve", "message": "Share the draft?", "required": false });
    assert_eq!(
        output.json()["data"]["waiting"]["steps"],
        json!([{ "step": "share", "question": question }])
    );
    assert_eq!(states(&member), "draft=succeeded share=waiting ship=pending aside=succeeded");

    resume(&member, &[]).exits(3);
    assert!(!member.has("~/shared"));
    resume(&member, &["--confirmed"]).exits(3).says("Ship?");
    assert!(member.has("~/shared") && !member.has("~/shipped"));
    resume(&member, &["--decline"]).ok().says("ship is skipped: it was declined");
    assert!(!member.has("~/shipped"));
}

#[test]
fn auto_approve_stops_at_what_is_required_and_confirmed_does_not() {
    let (_team, member) = scene(GATES);
    start(&member, &["--auto-approve"]).exits(3).says("Ship?");
    assert!(member.has("~/shared") && !member.has("~/shipped"));
    start(&member, &["--confirmed"]).ok();
    assert!(member.has("~/shipped"));
}

const CHOICE: &str = r#"
steps:
  - { id: find, command: 'echo [\"b\", \"c\"]', output: [string] }
  - id: pick
    needs: [find]
    choose: { message: Which?, options: [a, "{{ steps.find.outputs }}"] }
    command: printf "$TEAMAI_CHOICE" > picked
outputs: { choice: "{{ steps.pick.outputs.choice }}" }"#;

#[test]
fn a_choice_is_one_of_the_options() {
    let (_team, member) = scene(CHOICE);
    start(&member, &["--confirmed"]).exits(3).says("3. c").says("--choose pick=OPTION");
    resume(&member, &["--choose", "pik=a"]).exits(1).says("no step `pik` has a `choose`");
    resume(&member, &["--tools", "critic=codex"]).exits(1).says("no step has `agent: critic`");
    resume(&member, &["--choose", "pick=d"]).exits(1).says("Choose from a, b and c");
    assert_eq!(done(&resume(&member, &["--choose", "pick=c"]).ok())["outputs"]["choice"], "c");
    assert_eq!(member.read("~/picked"), "c");
}

#[test]
#[ignore = "needs `script`, from util-linux"]
fn a_person_at_a_terminal_is_asked() {
    let typed = |rest: &str, answers: &str| {
        let (team, member) = scene(rest);
        let mut command = member.with("TEAMAI", env!("CARGO_BIN_EXE_teamai")).program("script");
        command.args(["-qec", "\"$TEAMAI\" workflow start w", "/dev/null"]);
        member.finish(command, Some(answers)).ok();
        (team, member)
    };
    let (_team, member) = typed(GATES, "y\nn\n");
    assert!(member.has("~/shared") && !member.has("~/shipped"));
    let (_team, member) = typed(CHOICE, "9\n2\n");
    assert_eq!(member.read("~/picked"), "b");
}
