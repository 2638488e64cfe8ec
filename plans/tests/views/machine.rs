//! A plan for one machine.
#![cfg(unix)]

use insta::assert_snapshot;
use teamai_plans::Action::{Create, Delete, Hold, Keep, Update};
use teamai_plans::{
    Action, Approval, Change, Code, Effect, EffectKind, EffectState, Fingerprint, Notice, Plan,
    Reason, Target, effects_outcome, markdown, outcome, text,
};

use crate::{address, plain, style};

fn change(resource: &str, action: Action, reason: Reason) -> Change {
    let change = Change::new(address(resource), action, reason, ["claude".to_owned()].into());
    Change { path: Some(format!("/home/.claude/{resource}").into()), ..change }
}

fn plan(changes: Vec<Change>) -> Plan {
    let target = Target {
        team: "acme".into(),
        commit: Some("3f2a1bc9d".into()),
        scope: "user".into(),
        root: "/home".into(),
        tools: vec!["claude".into(), "codex".into()],
        ..Target::default()
    };
    Plan::new(target, changes, Fingerprint::of_bytes(b""))
}

/// One change of each sort.
fn mixed() -> Plan {
    let mut plan = plan(vec![
        Change { runs_code: true, ..change("hook.guard", Create, Reason::New) },
        Change {
            diff: Some("-old\n+new\n".into()),
            ..change("rule.a", Update, Reason::TeamChanged)
        },
        change("rule.b", Delete, Reason::NotDelivered),
        change("rule.c", Keep, Reason::Edited),
        change("mcp.db", Hold, Reason::NeedsApproval),
    ]);
    let (when, runs) = ("on stop".into(), "make lint".into());
    plan.code.push(Code { resource: address("hook.guard"), when, runs });
    plan.notices.push(Notice::skipping(&address("hook.guard"), "has no hooks").in_tool("codex"));
    let mut install = Effect::new(
        address("package.x"),
        EffectKind::InstallPackage,
        &["npm".into(), "a b".into()],
    );
    install.directory = Some("/home/app".into());
    plan.effects.push(install);
    plan
}

#[test]
fn what_runs_comes_first_and_what_stays_has_its_hint() {
    assert_snapshot!(plain(&text(&mixed(), &style(false))));
}

#[test]
fn markdown_says_the_same() {
    assert_snapshot!(markdown(&mixed(), &style(false)));
}

#[test]
fn an_apply_that_was_not_shown_first_gives_an_account() {
    assert_snapshot!(plain(&outcome(&mixed(), &style(false), true)));
    assert_eq!(outcome(&mixed(), &style(false), false).lines().count(), 1);
}

#[test]
fn a_plan_without_writes_says_what_else_it_does() {
    let ends = |plan: &Plan| {
        let texts = [text(plan, &style(false)), outcome(plan, &style(false), false)];
        texts.map(|text| plain(&text).lines().last().unwrap().to_owned())
    };
    let mut plan = plan(Vec::new());
    let synced = "✔ [user] Already synced at 3f2a1bc, skipping";
    assert_eq!(ends(&plan), ["No changes. Everything is up to date.", synced]);
    plan.approvals.push(Approval { resource: address("mcp.db"), what: "x".into(), held: false });
    let approved = "✔ [user] Approved at 3f2a1bc; no file changed";
    assert_eq!(ends(&plan), ["Plan: no file changes.", approved]);
    plan.effects = mixed().effects;
    plan.target.commit = None;
    assert_eq!(ends(&plan), ["Plan: 1 command to run.", "✔ [user] Nothing to change"]);
}

#[test]
fn many_alike_share_a_line_but_commands_never_do() {
    let many = |kind: &'static str| {
        (0..20).map(move |n| Change {
            runs_code: true,
            ..change(&format!("{kind}.n{n}"), Create, Reason::New)
        })
    };
    let plan = plan(many("skill").chain(many("hook")).collect());
    let [short, long] = [false, true].map(|verbose| plain(&text(&plan, &style(verbose))));
    assert!(short.contains("+ 20 skills") && !short.contains("skill.n19"), "{short}");
    assert!(short.contains("hook.n19") && short.contains("Add -v"), "{short}");
    assert!(long.contains("create ~/.claude/skill.n19") && !long.contains("Add -v"), "{long}");
}

#[test]
fn a_long_diff_is_cut_unless_it_is_of_code() {
    let diff = Some("+line\n".repeat(100).into());
    let shown = |runs_code| {
        let update = change("hook.a", Update, Reason::TeamChanged);
        plain(&text(
            &plan(vec![Change { diff: Clone::clone(&diff), runs_code, ..update }]),
            &style(false),
        ))
    };
    assert_eq!([false, true].map(|it| shown(it).matches("+line").count()), [30, 100]);
    assert!(shown(false).contains("(70 more diff lines)"));
}

#[test]
fn a_failed_install_shows_its_output_with_escapes_spelt_out() {
    let mut plan = mixed();
    plan.effects[0].set(EffectState::Failed, "exit 1");
    plan.effects[0].output = Some("no\x1b[2J".into());
    assert_eq!(
        plain(&effects_outcome(&plan, &style(false))),
        "✖ package.x is not installed: in ~/app; exit 1\n    no\\u{1b}[2J\n"
    );
}
