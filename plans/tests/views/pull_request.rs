//! A pull-request plan.

use teamai_plans::Action::{Create, Delete};
use teamai_plans::{
    Action, Combination, Deny, FileDiff, Reach, Reason, Risk, RiskKind, TeamChange, TeamPlan,
    TeamSummary, team_markdown, team_text,
};

use crate::{address, plain, style};

fn names(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn change(resource: &str, action: Action) -> TeamChange {
    TeamChange::new(address(resource), action, Reason::TeamChanged)
}

fn risk(kind: RiskKind, resource: &str, code: &str) -> Risk {
    let risk = Risk::new(kind, "runs").showing(code);
    Risk { resource: Some(address(resource)), action: Create, ..risk }
}

fn plan(changes: Vec<TeamChange>, risks: Vec<Risk>) -> TeamPlan {
    let (roles, summary) = (names("a b c d"), TeamSummary::of(&changes));
    TeamPlan { roles, summary, changes, risks, ..TeamPlan::default() }
}

#[test]
fn a_huge_change_fits_a_comment_and_keeps_its_risks() {
    let long = "+A line of 部署 guidance that goes on for a while.\n".repeat(60);
    let mut changes = vec![change("hook.guard", Create), change("skill.style", Delete)];
    let mut risks = vec![risk(RiskKind::Hook, "hook.guard", "echo last of all")];
    for n in 0..300 {
        let diffs = vec![FileDiff { name: String::new(), diff: long.clone() }];
        changes.push(TeamChange { diffs, ..change(&format!("rule.r{n}"), Create) });
        changes.push(change(&format!("skill.s{n}"), Create));
        risks.push(risk(RiskKind::Script, &format!("skill.s{n}"), &long));
    }
    let page = team_markdown(&plan(changes, risks));
    assert!(page.len() <= 65_536, "{}", page.len());
    assert_eq!(page.matches("<details>").count(), page.matches("</details>").count());
    assert!((0..300).all(|n| page.contains(&format!("\n  s{n}\n"))), "a skill is not named");
    let totals = "601 to add, 0 to change, 1 to remove";
    for part in [totals, "echo last of all", "`skill.style`", "Left out for size"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn who_is_reached_is_said_in_the_fewest_words() {
    let both = vec![Combination { role: "a".into(), project: "p".into() }];
    for (reach, words) in [
        (Reach { everyone: true, ..Reach::default() }, "everyone"),
        (Reach { roles: names("a b"), ..Reach::default() }, "roles a, b"),
        (Reach { roles: names("a b c d"), ..Reach::default() }, "every role"),
        (
            Reach { roles: names("a b c"), no_role: true, ..Reach::default() },
            "everyone except role d",
        ),
        (Reach { no_role: true, ..Reach::default() }, "members with no role"),
        (
            Reach { members: names("ana *"), ..Reach::default() },
            "member ana; members who are not listed",
        ),
        (
            Reach { combinations: both, tags: names("t"), ..Reach::default() },
            "role a with project p; subscribers of tag t",
        ),
    ] {
        let plan = plan(vec![TeamChange { reach, ..change("rule.r", Create) }], Vec::new());
        let text = plain(&team_text(&plan, &style(false)));
        assert!(text.contains(&format!("+ rule.r  {words}\n")), "{text}");
    }
}

#[test]
fn a_long_script_is_cut_and_a_long_command_is_not() {
    let shown = |kind| {
        let plan = plan(Vec::new(), vec![risk(kind, "hook.a", &"echo\n".repeat(50))]);
        plain(&team_text(&plan, &style(false))).matches("echo").count()
    };
    assert_eq!([RiskKind::Script, RiskKind::Hook].map(shown), [20, 50]);
}

#[test]
fn each_deny_names_what_it_refuses() {
    let changes = vec![change("rule.back/new", Create), change("skill.old", Delete)];
    let plan = plan(changes, vec![risk(RiskKind::Hook, "hook.guard", "x")]);
    for (deny, refused) in [
        ("runs-code", "hook.guard"),
        ("delete", "skill.old"),
        ("rule.*", "rule.back/new"),
        ("*", "rule.back/new skill.old"),
        ("policy", ""),
    ] {
        let denial = deny.parse::<Deny>().unwrap().check(&plan);
        assert_eq!(denial.map(|it| it.matches).unwrap_or_default(), names(refused), "{deny}");
    }
}

#[test]
fn a_misspelt_deny_is_an_error() {
    for (deny, help) in [("runs_code", "`runs-code`?"), ("hooks.*", "`hook.*`?"), ("all", "give")] {
        assert!(deny.parse::<Deny>().unwrap_err().contains(help), "{deny}");
    }
}
