//! The real Claude Code, Codex and OpenCode as teammates, with loopback as its only network.
#![cfg(target_os = "linux")]

use std::process::Command;

use serde_json::json;

use super::cast::after;
use super::{Shop, THREE, ends, holds, write};
use crate::clients::programs::{CLIENTS, Client};
use crate::clients::turn::Turn;
use crate::support::eventually;
use crate::support::model::{Step, call, say};

/// The model lives in the test's process, so the test runs itself again without a network.
fn offline(test: fn(Shop)) {
    const INSIDE: &str = "CREW_TEST_IS_OFFLINE";
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    if std::env::var_os(INSIDE).is_none() {
        let mut again = Command::new("timeout");
        again.args([
            "400",
            "unshare",
            "-rn",
            "sh",
            "-c",
            r#"ip link set lo up && exec "$@""#,
            "sh",
        ]);
        again.arg(std::env::current_exe().unwrap()).env(INSIDE, "1").env("PATH", path);
        let output = again
            .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
            .output()
            .unwrap();
        return holds(
            &String::from_utf8_lossy(&[output.stdout, output.stderr].concat()),
            "ok. 1 passed",
        );
    }
    let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/node_modules/.bin");
    let mut shop = Shop::new(&THREE.replace("name: web,", "name: web, tool: claude,"));
    shop.member = shop.member.with("PATH", format!("{programs}:{path}"));
    shop.member = shop.member.with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    test(shop);
}

#[test]
#[ignore = "needs tests/clients/install"]
fn three_teammates_finish_a_graph_with_claude_code_among_them() {
    offline(|shop| {
        // Neither is answered until the other has asked.
        shop.cast.part("routes", [after("page", write("api/a.rs", "routes\n"))]);
        shop.cast.part("page", [after("routes", write("web/a.ts", "page\n"))]);
        shop.cast.part(
            "page",
            [write("api/stolen.rs", ""), say("The page is up.\n@docs: It is at /tags")],
        );
        let read = call("Read", json!({"file_path": "web/a.ts"}));
        shop.cast.part("guide", [read, write("docs/a.md", "guide\n")]);
        shop.run(&[])
            .ok()
            .says("web does not own api/stolen.rs")
            .says("3 of 3 tasks, 8 model calls");

        holds(&shop.cast.requests("page")[0]["system"].to_string(), "Claude");
        holds(&shop.cast.heard("guide", 0), r"Message from web:\n  It is at /tags");
        holds(&shop.cast.results("guide")[0], "page");
        let changed = shop.member.git(&["status", "--short", "--untracked-files=all"]);
        assert_eq!(changed, "?? api/a.rs\n?? docs/a.md\n?? web/a.ts");
    });
}

#[test]
#[ignore = "needs tests/clients/install"]
fn claude_code_is_stopped_and_killed_and_goes_on_in_its_session() {
    offline(|shop| {
        let in_worktree = || {
            let entries = std::fs::read_dir("/proc").unwrap().flatten();
            let mut folders = entries.filter_map(|it| it.path().join("cwd").read_link().ok());
            folders.any(|folder| folder.starts_with(shop.member.path("~/.teamai/worktrees")))
        };
        shop.cast.part("page", [write("web/a.ts", "page\n"), Step::Hang, Step::Hang]);
        let child = shop.spawn(&[]);
        shop.cast.awaits("page", 2);
        eventually("the first task", || shop.states()[0] == "routes completed");
        assert!(in_worktree());
        shop.crew(&["stop", &shop.id()]).ok();
        ends(child, 130);
        assert!(!in_worktree() && !shop.member.has("web"));

        let mut child = shop.member.command(&["crew", "resume", &shop.id()]).spawn().unwrap();
        shop.cast.awaits("page", 3);
        child.kill().and_then(|()| child.wait()).unwrap();
        eventually("the end of Claude Code", || !in_worktree());

        shop.crew(&["resume", &shop.id()]).ok();
        assert_eq!((shop.cast.requests("routes").len(), shop.cast.results("page").len()), (1, 1));
        assert_eq!(shop.member.read("web/a.ts"), "page\n");
    });
}

#[test]
#[ignore = "needs tests/clients/install"]
fn claude_code_only_reads_until_its_plan_is_approved() {
    offline(|shop| {
        shop.cast.part("page", [write("web/early", ""), say("My plan"), write("web/late", "")]);
        shop.run(&["--plan-approval"]).exits(3).says("My plan");
        shop.crew(&["approve", &shop.id(), "--all"]).ok();
        shop.crew(&["resume", &shop.id()]).exits(3).says("web completed page");
        assert!(shop.member.has("web/late") && !shop.member.has("web/early"));
    });
}

#[test]
#[ignore = "needs tests/clients/install"]
fn only_their_own_files_are_merged_from_codex_and_opencode() {
    let command = r#"MOCK_KEY=dummy-key npm_config_offline=true OPENCODE_DISABLE_MODELS_FETCH=1 \
        OPENCODE_DISABLE_AUTOUPDATE=1 "$PROMPT" crew --plan ../plan.yaml"#;
    for client in CLIENTS.iter().filter(|it| ["codex", "opencode"].contains(&it.id)) {
        let shop =
            Shop::solo(&format!("tool: {}, mode: acceptEdits", client.id), "check: cat api/a");
        (client.configure)(&shop.member);
        let (client, calls) = (Client { command, ..*client }, ["api/a", "web/a"].map(client.write));
        let turn = Turn::run(&shop.member, &client, env!("CARGO_BIN_EXE_teamai"), &calls);
        turn.printed.says("api does not own web/a");
        assert_eq!(shop.member.git(&["status", "--short", "--untracked-files=all"]), "?? api/a");
    }
}
