//! Where agent teams are known to fall short, one test for each.

use serde_json::json;

use super::cast::after;
use super::{POLICY, Shop, THREE, bash, ends, holds, send, solo, write};
use crate::support::eventually;
use crate::support::model::{Step, say};

#[test]
fn a_killed_crew_resumes_with_its_teammates_tasks_and_mail() {
    let shop = Shop::new(&THREE.replace("'web/**'],", "'web/**'], isolation: worktree,"));
    shop.cast.part("routes", [send("docs", "The path is /v2"), say("GET /tags")]);
    shop.cast.part("page", [write("web/a.ts", "w\n"), Step::Hang]);
    let mut child = shop.spawn(&[]);
    shop.cast.awaits("page", 2);
    eventually("the first task", || shop.states()[0] == "routes completed");
    let id = shop.id();
    shop.crew(&["resume", &id]).exits(1).says("is still running");
    child.kill().and_then(|()| child.wait()).unwrap();

    assert_eq!(shop.status()["status"], "stalled");
    assert_eq!(shop.states(), ["routes completed", "page in_progress", "guide blocked"]);
    // What a kill can leave of a line.
    shop.member.append(&format!("~/.teamai/crews/{id}/steps.jsonl"), "{\"at\":\"20");
    shop.member.append(&format!("~/.teamai/crews/{id}/mail.jsonl"), "{\"at\":\"20");
    shop.crew(&["send", &id, "web", "Use tabs"]).ok();
    shop.member.at("~/elsewhere").run(&["crew", "resume", &id]).ok().says("web continues page");

    assert_eq!(shop.cast.requests("routes").len(), 2, "a finished task is not done again");
    holds(&shop.cast.heard("page", 2), "Use tabs");
    assert_eq!(
        shop.cast.results("page").len(),
        1,
        "it has its earlier call, and does not repeat it"
    );
    holds(&shop.cast.heard("guide", 0), "The path is /v2");
    holds(&shop.cast.heard("guide", 0), "GET /tags");
    assert_eq!(shop.member.read("web/a.ts"), "w\n");
    let count = shop.cast.count();
    shop.crew(&["resume", &id]).ok();
    assert_eq!(shop.cast.count(), count);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn stop_leaves_no_process_behind() {
    let plan = "teammates:
  - {name: a, role: r, owns: ['a/**'], mode: auto}
  - {name: b, role: r, owns: ['b/**'], mode: acceptEdits, tool: claude}
  - {name: c, role: r}
  - {name: d, role: r}
tasks:
  - {id: shell, owner: a, prompt: p}
  - {id: tool, owner: b, prompt: p}
  - {id: checked, owner: c, prompt: p, check: 'touch ~/checking; sleep 600'}
  - {id: model, owner: d, prompt: p}
";
    let mut shop = Shop::new(plan)
        .sandboxed()
        .with_tool("trap '' TERM; setsid sleep 600 & touch ~/deaf; sleep 600");
    let mark = uuid::Uuid::new_v4().to_string();
    shop.member = shop.member.with("CREW_MARK", &mark);
    shop.cast
        .part("shell", [bash("sleep 600 & touch a/up; sleep 600")])
        .part("model", [Step::Hang]);
    let marked = || {
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        let all = entries.map(|it| std::fs::read(it.path().join("environ")).unwrap_or_default());
        all.filter(|variables| String::from_utf8_lossy(variables).contains(&mark)).count()
    };
    let child = shop.spawn(&[]);
    shop.cast.awaits("model", 1);
    eventually("the work", || {
        ["a/up", "~/deaf", "~/checking"].iter().all(|it| shop.member.has(it))
    });
    assert!(marked() >= 5);

    shop.crew(&["stop", &shop.id()]).ok().says("Stopped crew");
    holds(&ends(child, 130), "cancelled; 0 of 4 tasks");
    assert_eq!(marked(), 0);
    assert!(shop.states().iter().all(|state| state.ends_with("in_progress")));
    shop.crew(&["stop", &shop.id()]).ok().says("is not running");
}

#[test]
fn many_crews_run_at_once_each_by_its_id() {
    let shop = Shop::solo("", "");
    shop.cast.part("routes", [Step::Hang.into(), after("go", say("Second"))]);
    let first = shop.spawn(&[]);
    shop.cast.awaits("routes", 1);
    let (first_id, second) = (shop.id(), shop.spawn(&[]));
    shop.cast.awaits("routes", 2);
    let states = || {
        let crews = shop.crew(&["list", "--json"]).ok().json()["crews"].clone();
        [0, 1].map(|at| crews[at]["status"].clone())
    };
    assert_eq!(states(), ["running", "running"]);
    shop.crew(&["stop", &first_id[first_id.len() - 5..]]).ok();
    ends(first, 130);
    assert_eq!(states(), ["running", "cancelled"]);
    shop.cast.cue("go");
    holds(&ends(second, 0), &format!("Crew {first_id} is running here too"));
    shop.crew(&["list"]).ok().says("completed  1 of 1 task").says("cancelled  0 of 1 task");
}

#[test]
fn bypass_is_never_inherited_and_modes_are_changeable_and_capped() {
    let shop = Shop::solo("", "");
    shop.cast.part("routes", [write("~/outside", "x")]);
    shop.run(&["--permission-mode", "bypassPermissions"]).ok().says("No one inherits");
    assert!(!shop.member.has("~/outside") && shop.status()["teammates"][0]["mode"] == "allow");

    let shop =
        Shop::in_team(&[(POLICY, "maxMode: acceptEdits\n")], &solo("mode: bypassPermissions", ""));
    let steps = [
        bash("touch api/0").into(),
        after("1", write("api/1", "")),
        after("2", write("api/2", "")),
    ];
    shop.cast.part("routes", steps);
    let child = shop.spawn(&[]);
    shop.cast.awaits("routes", 2);
    shop.crew(&["mode", &shop.id(), "api", "plan"]).ok();
    shop.cast.cue("1");
    shop.cast.awaits("routes", 3);
    shop.crew(&["mode", &shop.id(), "api", "auto"])
        .ok()
        .says("caps the mode allow at workspace-write");
    shop.cast.cue("2");
    holds(&ends(child, 0), "caps the mode danger-full-access of `api` at workspace-write");
    assert_eq!(["api/0", "api/1", "api/2"].map(|path| shop.member.has(path)), [false, false, true]);

    holds(&shop.cast.requests("routes")[2]["system"].to_string(), "The mode is read-only");

    let inside = shop.member.with("TEAMAI_TEAMMATE", "api");
    inside.run(&["crew", "mode", &shop.id(), "api", "auto"]).exits(2).says("is a teammate");
}

#[test]
fn the_policy_approves_what_it_can_and_the_rest_is_one_queue() {
    let policy = [(POLICY, "allow: ['Edit(/api/free/**)']\n")];
    let shop = Shop::in_team(&policy, &THREE.replace("acceptEdits", "default"));
    shop.cast.part("routes", [write("api/free/a", ""), write("api/b", "")]);
    shop.cast.part("page", [write("web/a", "")]);
    shop.run(&[]).exits(3).says("The Write of web waits for approval");
    let (id, status) = (shop.id(), shop.status());
    holds(&shop.cast.results("routes")[0], "Created api/free/a");
    assert!(!shop.member.has("api/b"));
    assert_eq!([0, 1].map(|at| status["approvals"][at]["teammate"].clone()), ["api", "web"]);

    shop.crew(&["resume", &id]).exits(3);
    assert_eq!(
        (shop.status()["approvals"].clone(), shop.cast.count()),
        (status["approvals"].clone(), 3)
    );
    shop.crew(&["approve", &id]).exits(1).says("2 requests wait");
    let request = &status["approvals"][1]["id"].as_str().unwrap()[..8];
    shop.crew(&["approve", &id, request, "--deny", "--feedback", "Not yet"]).ok();
    shop.crew(&["approve", &id, "--all"]).ok();
    shop.crew(&["approve", &id, request]).exits(1);
    shop.crew(&["resume", &id]).ok();
    assert!(shop.member.has("api/b") && !shop.member.has("web/a"));
    holds(&shop.cast.heard("page", 1), "Not yet");
}

#[test]
fn a_running_crew_takes_up_a_decision_at_once() {
    let shop = Shop::new(&THREE.replacen("acceptEdits", "default", 1));
    shop.cast.part("routes", [write("api/a", "")]).part("page", [after("go", say("Late"))]);
    let child = shop.spawn(&[]);
    shop.cast.awaits("page", 1);
    eventually("the request", || shop.status()["approvals"] != json!([]));
    shop.crew(&["approve", &shop.id()]).ok();
    eventually("the write", || shop.member.has("api/a"));
    shop.cast.cue("go");
    ends(child, 0);
}
