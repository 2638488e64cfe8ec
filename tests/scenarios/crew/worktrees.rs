//! Teammates in worktrees, and what is merged from them. A script stands in for a headless tool.

use std::os::unix::fs::PermissionsExt;

use super::{Shop, holds};

const TOOL: &str = "tool: claude, mode: acceptEdits";

fn kept(shop: &Shop, path: &str) -> String {
    let name = shop.status()["tasks"][0]["kept"].as_str().unwrap().to_owned();
    shop.member.git(&["show", &format!("{name}:{path}")])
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
