//! Teammates in worktrees, and what is merged from them. A script stands in for a headless tool.

use serde_json::json;

use super::shop::{Shop, THREE, holds, solo, write};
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
    shop.run(json!({})).ok();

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
fn the_members_edits_during_a_task_are_merged_with_or_stop_the_merge() {
    // The member edits the first line meanwhile.
    let edit = |theirs| {
        format!(
            "printf 'mine\\r\\n2\\r\\n3\\r\\n' > ~/shop/api/a; printf '{theirs}' > api/a; touch api/b"
        )
    };
    let shop = Shop::solo(TOOL, "").with_tool(&edit(r"1\r\n2\r\ntheirs\r\n"));
    shop.commit(&[("api/a", "1\r\n2\r\n3\r\n")]);
    shop.run(json!({})).ok();
    assert_eq!(shop.member.read("api/a"), "mine\r\n2\r\ntheirs\r\n");

    let shop = Shop::solo(TOOL, "").with_tool(&edit(r"theirs\r\n2\r\n3\r\n"));
    shop.commit(&[("api/a", "1\r\n2\r\n3\r\n")]);
    shop.run(json!({}))
        .ends("failed")
        .says("nothing is merged, since api/a changed in your checkout too");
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
    shop.run(json!({})).ends("failed").says("api/a and api/env changed in your checkout too");
    assert_eq!(["api/a", "api/env"].map(|path| shop.member.read(path)), ["mine\n"; 2]);
}

#[test]
fn a_replacement_starts_from_a_clean_worktree_and_failed_work_is_kept() {
    let shop = Shop::solo(TOOL, "").with_tool("mkdir -p api; echo x >> api/a; exit 3");
    shop.run(json!({})).ends("failed").says("Claude Code failed with exit code 3");
    assert!(!shop.member.has("api") && kept(&shop, "api/a") == "x");
}

#[test]
fn a_worktree_has_the_agents_files_even_if_git_ignores_them() {
    let script = "cat .mcp.json .claude/rules/a.md .env > ~/seen 2> /dev/null";
    let shop = Shop::solo(TOOL, "").with_tool(script);
    shop.commit(&[(".gitignore", ".claude/\n.mcp.json\n.env\n")]);
    [".mcp.json", ".claude/rules/a.md", ".env"].iter().for_each(|it| shop.member.write(it, it));
    shop.run(json!({})).ok().omits("changes_refused");
    assert_eq!(shop.member.read("~/seen"), ".mcp.json.claude/rules/a.md");
}

#[test]
fn the_locks_of_a_killed_git_do_not_stop_the_next_task() {
    let plan = solo(TOOL, "") + "  - {id: more, owner: api, prompt: p}\n";
    let script = r#"mkdir -p api; echo x >> api/a; cd "$(git rev-parse --git-dir)"; touch index.lock HEAD.lock"#;
    let shop = Shop::new(&plan).with_tool(script);
    shop.run(json!({})).ok();
    assert_eq!(shop.member.read("api/a"), "x\nx\n");

    for _ in 0..2 {
        shop.resume().ok();
    }
    assert_eq!(shop.status()["backups"].as_array().unwrap().len(), 1, "the same work is kept once");
}
