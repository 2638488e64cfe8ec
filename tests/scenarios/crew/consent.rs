//! A crew does no more than the member has chosen, until they have approved its plan.

use super::{Shop, solo, write};
use crate::support::model::say;

fn planned(plan: &str) -> Shop {
    let shop = Shop::new("");
    shop.commit(&[("api/a", "old\n")]);
    shop.member.write("api/draft", "mine\n");
    shop.cast.part("design", [say(plan)]);
    shop.cast.part("routes", [write("api/a", "new\n"), write("api/b", "new\n")]);
    shop
}

#[test]
fn with_no_mode_and_no_terminal_it_writes_nothing_and_says_what_to_run() {
    let shop = planned(&solo("", ""));
    let said = shop.crew(&["Explain the api folder"]).exits(3);
    let id = shop.id();
    said.says("owns api/**").says(&format!("crew approve {id}")).says(&format!("crew resume {id}"));
    shop.crew(&["resume", &id]).exits(3);
    assert_eq!((shop.member.read("api/a").as_str(), shop.cast.count()), ("old\n", 1));
    assert_eq!(shop.member.git(&["for-each-ref", "refs/teamai"]), "");

    shop.crew(&["approve", &id]).ok();
    shop.crew(&["resume", &id]).ok();
    assert!(shop.member.read("api/a") == "new\n" && shop.member.has("api/b"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_is_asked_once_and_a_no_stands() {
    for (answer, code) in [("y\n", 0), ("n\n", 2)] {
        let shop = planned(&solo("", ""));
        let mut terminal = shop.member.program("timeout");
        terminal.args(["120", "script", "-qec", "\"$TEAMAI\" crew 'Explain it'", "/dev/null"]);
        terminal.env("SHELL", "/bin/sh").env("TEAMAI", env!("CARGO_BIN_EXE_teamai"));
        let shown = shop.member.finish(terminal, Some(answer)).exits(code);
        assert_eq!(shown.stdout.matches("Allow it?").count(), 1);
        shop.crew(&["resume", &shop.id()]).exits(code);
        assert_eq!(shop.member.has("api/b"), code == 0);
    }
}

#[test]
fn a_chosen_mode_a_yes_and_a_plan_that_only_reads_need_no_question() {
    for flags in [&["--permission-mode", "workspace-write"][..], &["--yes"]] {
        let shop = planned(&solo("", ""));
        shop.crew(&[&["Change the api"], flags].concat()).ok();
        assert!(shop.member.has("api/b"));
    }
    let shop = planned("teammates: [{name: api, role: r}]\ntasks: [{id: routes, prompt: p}]\n");
    shop.crew(&["Explain the api folder"]).ok();
    assert!(!shop.member.has("api/b"));
}

#[test]
fn a_check_that_a_model_wrote_does_not_become_the_members_by_being_saved() {
    let shop = planned(&solo("", "check: touch ~/checked"));
    shop.crew(&["Change the api", "--dry-run", "--out", "crew.yaml"]).ok();
    shop.crew(&["--plan", "crew.yaml"]).exits(3).says("runs with no sandbox: touch ~/checked");
    assert!(!shop.member.has("~/checked"));
    shop.member.write("crew.yaml", shop.member.read("crew.yaml").split_once('\n').unwrap().1);
    shop.crew(&["--plan", "crew.yaml"]).ok();
    assert!(shop.member.has("~/checked"));
}

#[test]
fn a_plan_that_came_with_the_checkout_only_tightens() {
    let shop = planned("");
    let run = |flags: &[&str]| shop.crew(&[&["--plan", "crew.yaml"], flags].concat());
    shop.commit(&[("crew.yaml", &solo("mode: bypassPermissions", ""))]);
    run(&["--permission-mode", "allow"]).exits(3).says("in the mode danger-full-access");
    shop.commit(&[("crew.yaml", &solo("mode: plan", "check: touch ~/checked"))]);
    run(&[]).exits(3).says("it came with a checkout");
    assert!(shop.cast.count() == 0 && !shop.member.has("~/checked"));
    shop.commit(&[("crew.yaml", &solo("mode: acceptEdits", ""))]);
    run(&["--permission-mode", "workspace-write"]).ok();
    assert!(shop.member.has("api/b"));
}

#[test]
fn a_headless_tool_takes_no_settings_from_a_checkout_until_the_member_agrees() {
    let shop = Shop::solo("tool: claude, mode: acceptEdits", "").with_tool("");
    let arguments = |said: &str| {
        shop.member.write("~/arguments", "");
        let output = shop.run(&[]).ok();
        assert_eq!(output.stderr.contains("--trust-project"), !said.is_empty(), "{output:?}");
        output.says(said);
        let arguments = shop.member.read("~/arguments");
        assert_eq!(arguments.contains("--setting-sources=user"), !said.is_empty());
        arguments
    };
    shop.member.write("~/.ssh/id", "made-up\n");
    shop.commit(&[(".claude/skills/a/SKILL.md", "---\ndescription: d\n---\n")]);
    assert!(arguments("").contains("/.ssh/**)"));
    shop.commit(&[(".claude/skills/a/SKILL.md", "---\nallowed-tools: Bash\n---\n")]);
    arguments(".claude/skills/a/SKILL.md");
    shop.member.run(&["run", "--trust-project", "--yes"]).ok();
    arguments("");
    let settings = r#"{"permissions": {"allow": ["Bash"], "deny": ["Bash(rm *)"]}}"#;
    shop.commit(&[(".claude/settings.json", settings)]);
    assert!(arguments(".claude/settings.json").contains("Bash(rm *)"));
}
