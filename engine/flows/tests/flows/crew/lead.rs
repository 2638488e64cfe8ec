//! A crew that a model plans and leads, and the approval of teammates' plans.

use serde_json::json;

use super::cast::after;
use super::shop::{Shop, THREE, bash, holds, solo, write};
use crate::support::model::{Step, call, say, status};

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
fn the_lead_cannot_write_owned_files_and_with_delegate_only_coordinates() {
    let steps = || [write("api/a", ""), bash("mkdir api; touch api/b"), write("REPORT.md", "")];
    let shop = led(THREE);
    shop.cast.part("lead", steps());
    shop.lead("Add tags", json!({"options": {"mode": "danger-full-access"}})).ok();
    assert!(shop.member.has("REPORT.md") && !shop.member.has("api"));

    let shop = led(THREE);
    shop.cast.part("lead", steps());
    shop.lead("Add tags", json!({"options": {"mode": "allow"}, "delegate": true})).ok();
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
    shop.lead("Add tags", json!({"plan_approval": true})).ok().says("plan_reviewed");

    assert_eq!(["api/0", "api/1", "api/2"].map(|path| shop.member.has(path)), [false, false, true]);
    holds(&shop.cast.heard("lead", 0), "I will add a file.");
    holds(&shop.cast.heard("routes", 2), "Your plan is rejected. Name the file");
}

#[test]
fn the_lead_may_unblock_a_failed_task_once() {
    let shop = led(&solo("", ""));
    shop.cast.part("routes", (0..4).map(|_| broken()));
    shop.cast.part("lead", [call("RetryTask", json!({"guidance": "Go slowly"})), say("Sent.")]);
    shop.lead("Add tags", json!({})).ends("failed");
    holds(&shop.cast.heard("routes", 3), "The lead says: Go slowly");
    assert_eq!((shop.cast.requests("routes").len(), shop.cast.requests("lead").len()), (4, 3));
}

#[test]
fn a_lead_that_fails_costs_only_its_report() {
    let shop = led(THREE);
    shop.cast.part("lead", [broken()]);
    shop.lead("Add tags", json!({})).ok().says("The lead failed").says("guide is done.");
}

#[test]
fn a_crew_ends_only_when_no_task_can_progress() {
    let plan = format!("{THREE}  - {{id: style, owner: web, prompt: Style it, needs: [page]}}\n");
    let shop = Shop::new(&plan);
    shop.cast.part("design", [say(&plan)]).part("lead", [say("We are finished; stop the crew.")]);
    shop.cast.part("routes", [broken(), broken(), broken()]);
    shop.cast.part("page", [after("lead", say("Late"))]);
    shop.lead("Add tags", json!({})).ends("failed");
    assert_eq!(
        shop.states(),
        ["routes failed", "page completed", "guide blocked", "style completed"]
    );

    shop.resume().ok();
    assert_eq!(shop.cast.requests("page").len(), 1);
    holds(&shop.cast.heard("lead", 2), "guide is done.");
}

/// An error that the agent's own retries do not cover.
pub(super) fn broken() -> Step {
    status(400, "", json!({"error": {"type": "invalid_request_error", "message": "It broke"}}))
}
