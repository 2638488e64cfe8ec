//! Teammates in worktrees, and what is merged from them. A script stands in for a headless tool.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Shop, THREE, holds, write};
use crate::support::model::call;

const TOOL: &str = "tool: claude, mode: acceptEdits";

fn kept(shop: &Shop, path: &str) -> String {
    let name = shop.status()["tasks"][0]["kept"].as_str().unwrap().to_owned();
    shop.member.git(&["show", &format!("{name}:{path}")])
}

#[test]
fn worktrees_are_merged_in_the_order_of_the_graph_and_leave_git_as_it_was() {
    let shop = Shop::new(&THREE.replace("mode:", "isolation: worktree, mode:"));
    shop.member.write("README.md", "Staged\n");
    shop.member.git(&["add", "README.md"]);
    shop.member.write("README.md", "Unstaged\n");
    shop.member.write("draft.md", "Untracked\n");
    let git = || {
        [
            &["diff", "--cached"][..],
            &["log", "--branches"],
            &["branch"],
            &["stash", "list"],
            &["worktree", "list"],
        ]
        .map(|it| shop.member.git(it))
    };
    let before = git();
    let read = |path| call("Read", json!({"file_path": path}));
    shop.cast
        .part("routes", [write("api/a.rs", "routes\n")])
        .part("page", [write("web/a.ts", "page\n")]);
    shop.cast.part("guide", ["api/a.rs", "web/a.ts", "README.md", "draft.md"].map(read));
    shop.run(&[]).ok();

    for (result, text) in
        shop.cast.results("guide").iter().zip(["routes", "page", "Unstaged", "Untracked"])
    {
        holds(result, text);
    }
    holds(&shop.cast.requests("guide")[0]["system"].to_string(), ".teamai/worktrees/");
    assert_eq!(
        shop.member.git(&["status", "--short"]),
        "MM README.md\n?? api/\n?? draft.md\n?? web/"
    );
    assert_eq!(git(), before);
    assert!(!shop.member.has("~/.teamai/worktrees"));
}

#[test]
fn a_tools_changes_to_others_files_are_never_merged() {
    let script = r#"echo new > api/a; rm api/gone; chmod +x api/run; ln -s a api/link; echo x > 'api/名 "*'
        rm api/was-file; mkdir api/was-file; echo x > api/was-file/x; echo x > api/out.log
        echo stolen > web/a; rm README.md; echo x > top
        git add -A; git -c user.name=a -c user.email=a@example.com commit -qm Mine; rm .git"#;
    let shop = Shop::solo(TOOL, "check: grep old web/a && touch api/litter").with_tool(script);
    shop.commit(&["api/a", "api/gone", "api/run", "api/was-file", "web/a"].map(|it| (it, "old\n")));
    shop.commit(&[(".gitignore", "*.log\n")]);
    let head = shop.member.git(&["rev-parse", "HEAD"]);
    shop.run(&[])
        .ok()
        .says("api does not own README.md, top and web/a")
        .says("git ignores api/out.log");

    assert_eq!(shop.member.git(&["status", "--short", "--", ":!api"]), "");
    assert_eq!(
        ["api/a", "api/link", "api/was-file/x"].map(|it| shop.member.read(it)),
        ["new\n", "new\n", "x\n"]
    );
    assert!(
        shop.member.has("api/名 \"*")
            && !shop.member.has("api/gone")
            && !shop.member.has("api/litter")
    );
    assert_ne!(shop.member.path("api/run").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!(
        (kept(&shop, "web/a"), shop.member.git(&["rev-parse", "HEAD"])),
        ("stolen".to_owned(), head)
    );
    assert_eq!(shop.member.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn the_members_edits_during_a_task_are_merged_with_or_stop_the_merge() {
    // The member edits the first line meanwhile.
    let edit = |theirs| {
        format!(
            "printf 'mine\\r\\n2\\r\\n3\\r\\n' > ~/shop/api/a; printf '{theirs}' > api/a; touch api/b"
        )
    };
    let shop = Shop::solo(TOOL, "").with_tool(&edit(r"1\r\n2\r\ntheirs\r\n"));
    shop.commit(&[("api/a", "1\r\n2\r\n3\r\n")]);
    shop.run(&[]).ok();
    assert_eq!(shop.member.read("api/a"), "mine\r\n2\r\ntheirs\r\n");

    let shop = Shop::solo(TOOL, "").with_tool(&edit(r"theirs\r\n2\r\n3\r\n"));
    shop.commit(&[("api/a", "1\r\n2\r\n3\r\n")]);
    shop.run(&[]).exits(1).says("nothing is merged, since api/a changed in your checkout too");
    assert!(shop.member.read("api/a") == "mine\r\n2\r\n3\r\n" && !shop.member.has("api/b"));
    holds(&kept(&shop, "api/a"), "theirs");
}

#[test]
fn a_file_that_git_does_not_see_is_not_overwritten() {
    let shop = Shop::solo(TOOL, "")
        .with_tool("echo theirs | tee api/a api/env > /dev/null; : > api/.gitignore");
    shop.commit(&[("api/a", "old\n"), ("api/.gitignore", "env\n")]);
    shop.member.git(&["update-index", "--assume-unchanged", "api/a"]);
    ["api/a", "api/env"].iter().for_each(|path| shop.member.write(path, "mine\n"));
    shop.run(&[]).exits(1).says("api/a and api/env changed in your checkout too");
    assert_eq!(["api/a", "api/env"].map(|path| shop.member.read(path)), ["mine\n"; 2]);
}

#[test]
fn a_root_below_the_top_and_a_repo_with_no_commit_both_work() {
    let mut shop = Shop::solo(TOOL, "").with_tool("mkdir api; touch api/a ../above");
    shop.member = shop.member.at("~/fresh");
    shop.run(&[]).exits(2).says("is in no git project");
    shop.member.git(&["init", "--quiet"]);
    shop.member.write("part/own.txt", "");
    shop.run(&["--root", "part"]).ok().says("does not own above");
    assert!(shop.member.has("part/api/a") && !shop.member.has("above"));

    shop.member.at("empty");
    shop.run(&["--root", "empty"]).ok();
    assert!(shop.member.has("empty/api/a"));
}

#[test]
fn a_tool_sends_and_gets_mail_and_keeps_notes() {
    let script = r#"if [ ! -e ~/asked ]; then touch ~/asked
        TEAMAI_TEAMMATE= "$TEAMAI" crew send "$TEAMAI_CREW" api 'Use tabs' > /dev/null
        answer='First.\n@web: It is /v2\n@memory: Tests are slow\n@Override: no one'; fi"#;
    let mut shop = Shop::solo(&format!("{TOOL}, memory: user, maxTurns: 7, model: opus"), "")
        .with_tool(script);
    shop.member = shop.member.with("TEAMAI", env!("CARGO_BIN_EXE_teamai"));
    shop.run(&[])
        .ok()
        .says("✉ api → web: It is /v2")
        .says("web had no turn left in which to read 1 message");

    holds(&shop.member.read("~/prompts"), "Message from user:\n  Use tabs");
    let arguments = shop.member.read("~/arguments");
    for part in ["--model=opus", "--max-turns=7", "--max-turns=6", "--resume=s1"] {
        holds(&arguments, part);
    }
    holds(&shop.member.read("~/.teamai/memory/teammates/api.md"), "- Tests are slow\n");
    assert_eq!(shop.status()["spent"]["iterations"], 2);
}

#[test]
fn a_replacement_starts_from_a_clean_worktree_and_failed_work_is_kept() {
    let shop = Shop::solo(TOOL, "").with_tool("mkdir -p api; echo x >> api/a; exit 3");
    shop.run(&[]).exits(1).says("Claude Code failed with exit code 3");
    assert!(!shop.member.has("api") && kept(&shop, "api/a") == "x");
}

#[test]
fn a_worktree_has_the_agents_files_even_if_git_ignores_them() {
    let script = "cat .mcp.json .claude/rules/a.md .env > ~/seen 2> /dev/null";
    let shop = Shop::solo(TOOL, "").with_tool(script);
    shop.commit(&[(".gitignore", ".claude/\n.mcp.json\n.env\n")]);
    [".mcp.json", ".claude/rules/a.md", ".env"].iter().for_each(|it| shop.member.write(it, it));
    shop.run(&[]).ok().omits("⚠");
    assert_eq!(shop.member.read("~/seen"), ".mcp.json.claude/rules/a.md");
}

#[test]
fn the_locks_of_a_killed_git_do_not_stop_the_next_task() {
    let plan = super::solo(TOOL, "") + "  - {id: more, owner: api, prompt: p}\n";
    let script = r#"mkdir -p api; echo x >> api/a; cd "$(git rev-parse --git-dir)"; touch index.lock HEAD.lock"#;
    let shop = Shop::new(&plan).with_tool(script);
    shop.run(&[]).ok();
    assert_eq!(shop.member.read("api/a"), "x\nx\n");

    for _ in 0..2 {
        shop.crew(&["resume", &shop.id()]).ok();
    }
    assert_eq!(shop.status()["backups"].as_array().unwrap().len(), 1, "the same work is kept once");
}
