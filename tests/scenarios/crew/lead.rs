//! A crew that a model plans and leads, and the approval of teammates' plans.

use serde_json::json;

use super::{POLICY, Shop, THREE, holds, solo, write};
use crate::support::model::{call, say};

/// With a mode chosen, so that the plan is not asked about.
fn led(plan: &str) -> Shop {
    let shop = Shop::new("");
    shop.cast.part("design", [say(plan)]);
    shop.member.write("~/.teamai/agent.yaml", "permission_mode: workspace-write\n");
    shop
}

#[test]
fn the_lead_plans_answers_mail_and_sums_up() {
    let shop = led(THREE);
    let ask = call("SendMessage", json!({"to": "lead", "text": "Which path?", "wait_seconds": 60}));
    shop.cast.part("routes", [ask, say("GET /v2/tags")]);
    shop.cast.part("lead", [super::send("api", "Use /v2"), say("Answered."), say("Tags are in.")]);
    let output = shop.crew(&["Add tags to orders", "--roles", "3"]).ok();
    output.says("Ownership").says("The lead's report\nTags are in.").says("8 model calls");

    holds(&shop.cast.heard("lead", 0), "Which path?");
    holds(&shop.cast.heard("routes", 1), r"Message from lead:\n  Use /v2");
    holds(&shop.cast.heard("lead", 2), "GET /v2/tags");
    assert_eq!(shop.status()["summary"], "Tags are in.");
}

#[test]
fn with_no_lead_or_no_verdict_the_user_approves() {
    let shop = Shop::solo("mode: acceptEdits", "");
    shop.cast.part("routes", [say("Plan A"), say("Plan B"), write("api/a", "")]);
    shop.run(&["--plan-approval"]).exits(3).says("Plan A");
    let id = shop.id();
    shop.crew(&["resume", &id]).exits(3);
    shop.crew(&["approve", &id, "--deny", "--feedback", "Smaller"]).ok();
    shop.crew(&["resume", &id]).exits(3).says("Plan B");
    holds(&shop.cast.heard("routes", 1), "Smaller");
    shop.crew(&["approve", &id]).ok();
    shop.crew(&["resume", &id]).ok();
    assert!(shop.member.has("api/a") && shop.cast.count() == 4);

    let shop = led(&solo("", ""));
    shop.crew(&["Add tags", "--plan-approval"]).exits(3).says("the lead gave no verdict");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_check_that_a_model_wrote_is_asked_about_sandboxed_and_under_the_rules() {
    let shop = led(&solo("", "check: 'touch ~/outside; touch checked'")).sandboxed();
    shop.crew(&["Add tags"]).exits(3).says("The check of api waits for approval");
    assert!(!shop.member.has("checked"));
    shop.crew(&["approve", &shop.id()]).ok();
    shop.crew(&["resume", &shop.id()]).ok();
    assert!(shop.member.has("checked") && !shop.member.has("~/outside"));

    let shop = Shop::in_team(&[(POLICY, "deny: ['Bash(touch *)']\n")], "");
    shop.cast.part("design", [say(&solo("", "check: touch checked"))]);
    shop.crew(&["Add tags", "--permission-mode", "allow"]).exits(1).says("deny Bash(touch *)");
    assert!(!shop.member.has("checked"));
}
