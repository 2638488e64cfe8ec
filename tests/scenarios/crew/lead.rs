//! A crew that a model plans and leads, and the approval of teammates' plans.

use serde_json::json;

use super::{POLICY, Shop, THREE, bash, broken, holds, solo, write};
use crate::support::model::{Step, call, say};

/// With a mode chosen, so that the plan is not asked about.
fn led(plan: &str) -> Shop {
    let shop = Shop::new("");
    shop.cast.part("design", [say(plan)]);
    shop.member.write("~/.teamai/agent.yaml", "permission_mode: workspace-write\n");
    shop
}

fn review(approve: bool, feedback: &str) -> [Step; 2] {
    [call("ReviewPlan", json!({"approve": approve, "feedback": feedback})), say("Reviewed.")]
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
fn the_lead_cannot_write_owned_files_and_with_delegate_only_coordinates() {
    let steps = || [write("api/a", ""), bash("mkdir api; touch api/b"), write("REPORT.md", "")];
    let shop = led(THREE);
    shop.cast.part("lead", steps());
    shop.crew(&["Add tags", "--permission-mode", "danger-full-access"]).ok();
    assert!(shop.member.has("REPORT.md") && !shop.member.has("api"));

    let shop = led(THREE);
    shop.cast.part("lead", steps());
    shop.crew(&["Add tags", "--permission-mode", "allow", "--delegate"]).ok();
    assert_eq!(shop.cast.tools("lead"), ["SendMessage", "TaskList", "ReviewPlan", "RetryTask"]);
    assert_eq!(shop.member.git(&["status", "--short"]), "");
}

#[test]
fn a_teammate_only_reads_until_the_lead_approves_its_plan() {
    let shop = led(&solo("", ""));
    let early = |path| [write(path, ""), say("I will add a file.")];
    shop.cast
        .part("routes", early("api/0"))
        .part("routes", early("api/1"))
        .part("routes", [write("api/2", "")]);
    shop.cast.part("lead", review(false, "Name the file")).part("lead", review(true, ""));
    shop.crew(&["Add tags", "--plan-approval"]).ok().says("is rejected. Name the file");

    assert_eq!(["api/0", "api/1", "api/2"].map(|path| shop.member.has(path)), [false, false, true]);
    holds(&shop.cast.heard("lead", 0), "I will add a file.");
    holds(&shop.cast.heard("routes", 2), "Your plan is rejected. Name the file");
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
fn the_lead_may_unblock_a_failed_task_once() {
    let shop = led(&solo("", ""));
    shop.cast.part("routes", (0..4).map(|_| broken()));
    shop.cast.part("lead", [call("RetryTask", json!({"guidance": "Go slowly"})), say("Sent.")]);
    shop.crew(&["Add tags"]).exits(1);
    holds(&shop.cast.heard("routes", 3), "The lead says: Go slowly");
    assert_eq!((shop.cast.requests("routes").len(), shop.cast.requests("lead").len()), (4, 3));
}

#[test]
fn a_lead_that_fails_costs_only_its_report() {
    let shop = led(THREE);
    shop.cast.part("lead", [broken()]);
    shop.crew(&["Add tags"]).ok().says("The lead failed").says("guide is done.");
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
